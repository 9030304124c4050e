"""The context rat's parts, and how they work together in a trial."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from habitsim import CausePrior, HabitsimError, Model, Situation, Softmax, compiled, constant, limits
from habitsim.minds.context.particle_filter import ParticleFilter
from habitsim.minds.context.planner import Planner
from habitsim.minds.context.time_and_memory import Collapse, FadingPrior, Forgetting
from habitsim.minds.context.world_model import WorldModel
from habitsim.minds.inactivity import InactivityRule

FEW_HYPOTHESES = 100
NAMED_CAUSES = 10  # that have a column of their own in the steps table, when there is no limit
# These matter only to the choice among several causes.
CAUSE_PARAMETERS = (
    "particles",
    "hypotheses",
    "inference",
    "collapse",
    "cue_prior",
    "start_prior",
    "fading",
    "lasting_weight",
    "trial_seconds",
    "stickiness",
)


@compiled
class ContextModel(Model):
    """A model-based planner that infers which latent cause each trial belongs to (Garrett, Allan and Daw)."""

    parts = {
        "cause_prior": CausePrior,
        "response_rule": Softmax,
        "particle_filter": ParticleFilter,
        "world_model": WorldModel,
        "planner": Planner,
        "fading_prior": FadingPrior,
        "delta_rule": Forgetting,
        "overnight": Collapse,
    }
    response_parameters: ClassVar[tuple[str, ...]] = ("beta",)

    _inactivity_rules = (
        InactivityRule(("beta",), {"lapse": 1}),
        InactivityRule(CAUSE_PARAMETERS, {"alpha": 0}, spans_phases=True),
        InactivityRule(("alpha", *CAUSE_PARAMETERS), {"max_causes": 1}, spans_phases=True),
        InactivityRule(("collapse",), {"inference": "enumerate", "hypotheses": 1}, spans_phases=True),
        InactivityRule(("collapse",), {"inference": "particles", "particles": 1}, spans_phases=True),
    )

    particle_filter: ParticleFilter
    world_model: WorldModel
    planner: Planner
    fading_prior: FadingPrior
    delta_rule: Forgetting
    overnight: Collapse

    def setup(self) -> None:
        self._trace = self.world_model.add_columns(1)
        self._prior_weights = np.zeros(len(self.world_model.table))
        self._foreseen = 1.0  # the probability that the rat gave to the latest outcome

    def begin_trial(self, trial: Situation) -> None:
        self.overnight.begin_trial(trial)
        self.fading_prior.begin_trial(trial)
        world, prior = self.world_model, self.particle_filter.cause_prior
        traces, prior_weights = world.columns(self._trace), self._prior_weights[: world.causes]
        for cause in range(1, len(traces)):
            prior_weights[cause] = prior.old_weight(self.fading_prior.trials(cause), traces[cause, 0])
        world.note_start(trial.cues, trial.start)
        self.particle_filter.begin_trial(prior_weights, world.start_log_likelihood(trial.cues, trial.start))
        self.planner.response_rule.begin_trial(trial)

    @constant
    def planned_values(self) -> Callable[[Situation], np.ndarray]:
        """Plans on the transitions that the rat expects. They are written out in full only for a part that looks."""
        theirs = self.world_model.transitions, self.planner.action_values
        stock = [getattr(method, "__func__", None) for method in theirs] == [
            WorldModel.transitions,
            Planner.action_values,
        ]
        return self._plan_on_forecast if stock else self._plan_on_table

    def _plan_on_forecast(self, trial: Situation) -> np.ndarray:
        return self.planner.plan(self.world_model.predict(self.particle_filter.belief()), trial)

    def _plan_on_table(self, trial: Situation) -> np.ndarray:
        return self.planner.action_values(self.world_model.transitions(self.particle_filter.belief()), trial)

    def action_values(self, trial: Situation) -> np.ndarray:
        """The values that choice follows."""
        return self.planned_values(trial)

    def action_probabilities(self, trial: Situation, moves: np.ndarray) -> np.ndarray:
        values = self.action_values(trial)
        for move in moves:
            self.values[move] = values[move]
        return self.planner.action_probabilities(values, moves)

    def observe(self, trial: Situation, move: int, next_state: int) -> None:
        """Weigh the causes by how well they foresaw a transition, and count it."""
        self.planner.response_rule.note_choice(trial, move)
        self._foreseen = self.particle_filter.update(self.world_model.move_likelihood(move, next_state))
        self.world_model.note_move(move, next_state)

    def observe_choice(self, trial: Situation, move: int) -> None:
        self.planner.response_rule.note_choice(trial, move)

    def end_trial(self, trial: Situation) -> None:
        """Credit the trial to causes, keep each hypothesis once, and forget the causes that none holds."""
        if trial.learn:
            world, first_joined = self.world_model, self.world_model.causes
            world.learn(self.particle_filter.resample(self.stream))
            self.fading_prior.learn(trial, first_joined)
            self.delta_rule.learn(trial, first_joined)
            self.learn_in_causes(trial, first_joined)
            if self.particle_filter.held > 1:
                self.particle_filter.merge(world.duplicates())
            world.keep(self.particle_filter.causes_in_use())

    def learn_in_causes(self, trial: Situation, first_joined: int) -> None:
        """Update what is kept for each cause besides its counts. The trial has joined those from `first_joined` on."""
        traces = self.world_model.columns(self._trace)
        for cause in range(1, len(traces)):
            traces[cause, 0] = self.particle_filter.cause_prior.next_trace(traces[cause, 0], cause >= first_joined)

    def columns(self) -> list[str]:
        causes = [f"p_cause_{number}" for number in range(1, (self.max_causes or NAMED_CAUSES) + 1)]
        causes += [] if self.max_causes else ["p_cause_later"]
        return ["surprise", *causes, "p_new_cause", "distinct_hypotheses"]

    def report(self, row: np.ndarray) -> None:
        places = self.particle_filter.max_causes or NAMED_CAUSES + 1
        row[0] = -math.log(self._foreseen)
        self.particle_filter.cause_posterior(row[1 : 1 + places])
        row[1 + places] = self.particle_filter.belief()[0]
        row[2 + places] = len(self.particle_filter.weights())

    def summary(self) -> dict[str, Any]:
        return {"dropped_mass": 1 - self.particle_filter.kept_mass} if self.particle_filter.enumerated else {}

    @classmethod
    def remarks(cls, rats: Mapping[str, np.ndarray]) -> list[str]:
        if np.isnan(dropped := rats.get("dropped_mass", np.nan)).all():
            return []
        mean, most = np.nanmean(dropped), np.nanmax(dropped)
        return [f"Enumeration dropped {mean:.2g} of a rat's posterior mass on average, and {most:.2g} at most."]

    @classmethod
    def lacks(cls, parameters: Mapping[str, Any]) -> tuple[str, float, str] | None:
        if not parameters.get("alpha") or parameters.get("max_causes") == 1:
            return None
        meaning = (
            "opened a second cause. With one cause, a rat ignores all cues, so it cannot learn A+ against B- or tell "
            f"contexts apart. A larger alpha than {parameters['alpha']}, or more cues, makes a new cause likelier."
        )
        return "p_cause_1", 0.5, meaning

    def has_room(self) -> bool:
        (hypotheses, places), room = self.particle_filter.room_needed(), self.particle_filter.current.causes.shape
        return hypotheses <= room[0] and places <= room[1] and self.world_model.has_room()

    def make_room(self) -> None:
        hypotheses, places = self.particle_filter.room_needed()
        ahead = 2 if self.has_room() else 1  # asked before there is any need
        hypotheses = max(int(hypotheses * 1.5), ahead * len(self.particle_filter.current.weights))
        causes = max(3 * self.world_model.causes, ahead * len(self.world_model.table))
        if soon := min(self.particle_filter.enumerated, FEW_HYPOTHESES):  # enumeration fills up in a few trials
            hypotheses, causes = max(hypotheses, soon * places), max(causes, 8 * soon)
        if hypotheses * 8 * (places + 3) + causes * self.world_model.this_trial.nbytes > limits.BYTES_IN_A_MIND:
            raise HabitsimError(
                f"One rat's {len(self.particle_filter.weights()):,} distinct hypotheses need more than the limit of "
                f"{limits.BYTES_IN_A_MIND / 2**30:g} GiB. Lower particles, hypotheses or alpha, or set max_causes."
            )
        self.particle_filter.make_room(hypotheses, places, causes)
        self.world_model.make_room(causes)
        self._prior_weights = np.zeros(causes)
