"""The network rat's three parts, and how they work together in a trial."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from habitsim import Layout, Model, Parameter, Situation, compiled, limits
from habitsim.errors import HabitsimError, require
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.network.inference import ChainInference, Inference, sampler_remarks
from habitsim.minds.network.particle_filter import ParticleFilter, log_evidence
from habitsim.minds.network.planner import GENERAL, SPECIFIC, Planner
from habitsim.minds.network.structure import Link, Prior, build_network, standard_links, task_nodes
from habitsim.minds.network.world_model import WorldModel


class Weight(NamedTuple):
    """The posterior of one link. The mean and SD count an absent link as 0. A bias has the parent "bias"."""

    parent: str
    child: str
    mean: float
    sd: float
    inclusion: float


@compiled
class NetworkModel(Model):
    """Learns which hidden causes and actions bring which outcomes, in a sigmoid belief network (Cartoni et al.)."""

    link_probability = Parameter(
        0.2, "Prior chance that a link into an outcome exists", minimum=0, maximum=1, assignable=False
    )
    link_sd = Parameter(4.0, "Prior SD of such a link's weight", minimum=1e-3, maximum=10, assignable=False)
    inference = Parameter(
        "particles", "What probe trials consult: the filter, or chains", choices=("particles", "mcmc"), assignable=False
    )
    chains = Parameter(16, "Chains, with inference=mcmc", minimum=2, maximum=1000, assignable=False)
    warmup = Parameter(500, "Moves that each chain discards", minimum=1, maximum=10**6, assignable=False)
    draws = Parameter(1000, "Moves that each chain keeps", minimum=8, maximum=10**6, assignable=False)

    _inactivity_rules = (InactivityRule(("chains", "warmup", "draws"), {"inference": "particles"}),)

    parts = {
        "particle_filter": ParticleFilter,
        "world_model": WorldModel,
        "planner": Planner,
    }

    response_parameters: ClassVar[tuple[str, ...]] = ("floor", "gain", "ceiling")

    draws_approximate = True
    particle_filter: ParticleFilter
    world_model: WorldModel
    planner: Planner

    @classmethod
    def check(cls, layout: Layout, parameters: Mapping[str, Any]) -> None:
        task_nodes(layout)

    def links(self) -> dict[Link, Prior]:
        """The prior of each (parent, child) link. Override this for a structure or priors of your own."""
        return standard_links(self.nodes, Prior(0, self.link_sd, self.link_probability))

    def setup(self) -> None:
        layout, self.pavlovian = self.layout, self.layout.pavlovian
        self.nodes = nodes = task_nodes(layout)
        self.network = build_network(nodes, self.links())
        self.consult(self.inference)
        self.outcome_states = np.array([layout.state(outcome) for outcome in nodes.outcomes], np.int64)
        self.response_moves = np.array(
            [nodes.actions.index(action) for action in nodes.responses], np.int64
        )  # there is one state
        self.latest = np.full(len(self.columns()), np.nan)  # the values of `columns` at the latest decision

    def consult(self, inference: str) -> None:
        """Choose the sample that probe trials use: "particles" or "mcmc"."""
        self.consulted: Inference = Inference()
        if inference == "mcmc":
            if 24 * len(self.network.links) * self.chains * (self.warmup + self.draws) > limits.BYTES_IN_A_MIND:
                raise HabitsimError(
                    f"one rat's chains need over {limits.BYTES_IN_A_MIND / 2**30:g} GiB. Use fewer chains or draws."
                )
            self.consulted = ChainInference(self.network, self.chains, self.warmup, self.draws, int(self.stream[0]))

    def begin_trial(self, trial: Situation) -> None:
        self.planner.response_rule.begin_trial(trial)

    def action_probabilities(self, trial: Situation, moves: np.ndarray) -> np.ndarray:
        world, rewards = self.world_model, np.empty(len(self.outcome_states))
        for outcome in range(len(rewards)):
            rewards[outcome] = trial.rewards[self.outcome_states[outcome]]
        particles, importance = self.consulted.sample(self.particle_filter, world, not trial.learn)
        expected = world.predict(particles, importance, trial.cues)
        alone, signalled = self.planner.without_signals(trial.cues)
        drives = self.planner.drives(
            expected, world.predict(particles, importance, alone) if signalled else expected, rewards
        )
        for move in moves:
            if move < len(drives):
                self.values[move] = drives[move, SPECIFIC] + drives[move, GENERAL]
        passive = self.planner.passive  # it has no drive, so its value is the reward that it is expected to bring
        self.values[passive] = 0.0
        for outcome in range(len(rewards)):
            self.values[passive] += expected[passive, outcome] * rewards[outcome]
        if moves[0] == self.pavlovian:
            self.values[moves[0]] = self.values[passive]
        self.note(trial, expected, drives)
        return self.planner.action_probabilities(self.values, moves)

    def note(self, trial: Situation, expected: np.ndarray, drives: np.ndarray) -> None:
        """Keep what went into a decision for the steps table. An action that is not on offer has no entries."""
        latest, column = self.latest, 1
        latest[:], acts = math.nan, trial.start == 0  # a Pavlovian trial has a state of its own
        for move in self.response_moves:
            if trial.offered[move] and acts:
                latest[column] = self.values[move]
                latest[column + 1], latest[column + 2] = drives[move, SPECIFIC], drives[move, GENERAL]
            column += 3
        for move in range(len(expected)):
            for outcome in range(expected.shape[1]):
                if trial.offered[move] and acts or move == self.planner.passive and not acts:
                    latest[column] = expected[move, outcome]
                column += 1

    def observe(self, trial: Situation, move: int, next_state: int) -> None:
        self.planner.response_rule.note_choice(trial, move)
        world, cues = self.world_model, len(trial.cues)
        observation = np.empty(cues + len(self.outcome_states) + 1, np.uint8)
        for cue in range(cues):
            observation[cue] = trial.cues[cue]
        for outcome in range(len(self.outcome_states)):
            observation[cues + outcome] = self.outcome_states[outcome] == next_state
        observation[-1] = self.planner.passive if move == self.pavlovian else move
        if trial.learn:
            self.particle_filter.update(world, observation, self.stream)
            self.latest[0] = self.particle_filter.surprise
        else:
            particles, importance = self.consulted.sample(self.particle_filter, world, True)
            self.latest[0] = -log_evidence(importance, world.log_likelihood_of(particles, observation))

    def observe_choice(self, trial: Situation, move: int) -> None:
        self.planner.response_rule.note_choice(trial, move)

    def columns(self) -> list[str]:
        nodes = self.nodes
        suffixes = [f"_{action}" * (len(nodes.responses) > 1) for action in nodes.responses]
        drives = [f"drive{part}{suffix}" for suffix in suffixes for part in ("", "_specific", "_general")]
        return ["surprise", *drives, *(f"p_{outcome}_if_{act}" for act in nodes.actions for outcome in nodes.outcomes)]

    def report(self, row: np.ndarray) -> None:
        for column in range(len(self.latest)):
            row[column] = self.latest[column]

    def summary(self) -> dict[str, Any]:
        return self.consulted.summary(self.particle_filter, self.world_model)

    @classmethod
    def remarks(cls, rats: Mapping[str, np.ndarray]) -> list[str]:
        return sampler_remarks(rats)

    def has_room(self) -> bool:
        return self.particle_filter.history.has_room()

    def make_room(self) -> None:
        self.particle_filter.history.make_room()

    def weights(self, probe: bool = False) -> list[Weight]:
        """What the rat now believes about each link. With `probe`, from the sample that a probe trial consults."""
        particles, importance = self.consulted.sample(self.particle_filter, self.world_model, probe)
        mean = particles @ importance
        sd, inclusion = (
            np.sqrt((particles - mean[:, None]) ** 2 @ importance),
            np.minimum((particles != 0) @ importance, 1),
        )
        rows = np.column_stack([mean, sd, inclusion]).tolist()
        return [Weight(*link, *row) for link, row in zip(self.network.links, rows, strict=True)]

    def activations(
        self, cues: str | Iterable[str], action: str | None = None, probe: bool = False
    ) -> dict[str, float]:
        """The probability of every node, given these cues and this action (by default, the passive one)."""
        nodes, world = self.nodes, self.world_model
        action = nodes.passive if action is None else action
        require("action", action, nodes.actions)
        shown = self.layout.cue_vector([cues] if isinstance(cues, str) else cues)
        sample = self.consulted.sample(self.particle_filter, world, probe)
        found = {
            self.network.causes: world.cause_probabilities(*sample, shown),
            nodes.cues: shown,
            nodes.responses: [response == action for response in nodes.responses],
            nodes.outcomes: world.predict(*sample, shown)[nodes.actions.index(action)],
        }
        return {node: float(p) for group, values in found.items() for node, p in zip(group, values, strict=True)}
