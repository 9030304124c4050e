"""The speed baseline for the context rat: a vectorised NumPy particle filter, with a row for each particle.

It follows the equations in docs/context-rat.md, on the devaluation task's states and actions, without habitsim.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

PARTICLES, CAUSES, CUES = 3000, 10, 6
TOLERANCE = 1e-3  # where value iteration stops, as in the authors' code

STATES = ("lever", "pellet", "exposure", "nothing", "fed", "ill")
REWARDS = np.array([0.0, 0.0, 0.0, 0.0, 1.0, -3.0])
ACTIONS = ("press", "wait", "eat", "leave", "remain")
OFFERED = {0: [0, 1], 1: [2, 3], 2: [4]}  # the actions of each state that has any


class Trial(NamedTuple):
    start: str
    cues: np.ndarray  # six booleans
    leads_to: Sequence[str]  # the next state for each of ACTIONS


class Step(NamedTuple):
    """One decision. States and actions are indices into STATES and ACTIONS."""

    state: int
    action: int
    next_state: int
    probabilities: np.ndarray  # of the actions that the state offers


class Particles:
    """Each particle's counts under each cause, and the weight of each (particle, cause) pair in the current trial."""

    pairs: np.ndarray
    transitions: np.ndarray  # particle x cause x action x next state

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha
        self.trial_counts = np.zeros((PARTICLES, CAUSES), np.int16)
        self.cue_counts = np.zeros((PARTICLES, CAUSES, CUES), np.int16)
        self.start_counts = np.zeros((PARTICLES, CAUSES, len(STATES)), np.int16)
        self.step_counts = np.zeros((PARTICLES, CAUSES, len(ACTIONS), len(STATES)), np.int16)

    def prior(self) -> np.ndarray:
        """Old causes in proportion to their trials, and the first unused one in proportion to alpha."""
        mass = self.trial_counts.astype(float)
        unused = np.count_nonzero(mass, axis=1)
        growing = np.flatnonzero(unused < CAUSES)
        mass[growing, unused[growing]] = self.alpha if unused[0] else 1.0  # the first trial needs a cause at alpha=0
        return mass / mass.sum(axis=1, keepdims=True)

    def begin_trial(self, start: int, cues: np.ndarray) -> None:
        trials = self.trial_counts.astype(float)
        agreeing = np.where(cues, self.cue_counts, trials[:, :, None] - self.cue_counts)
        p_cues = np.prod((agreeing + 1) / (trials[:, :, None] + 2), axis=2)
        p_start = (self.start_counts[:, :, start] + 1) / (trials + len(STATES))
        self.pairs = self.prior()
        self.weigh(p_cues * p_start)
        self.transitions = (self.step_counts + 1.0) / (self.step_counts.sum(axis=3, keepdims=True) + len(STATES))

    def weigh(self, likelihood: np.ndarray) -> None:
        self.pairs = self.pairs * likelihood
        self.pairs /= self.pairs.sum()

    def end_trial(self, cues: np.ndarray, steps: Sequence[Step], rng: np.random.Generator) -> None:
        """Draw the next particles from the pairs, and count the trial under each one's cause."""
        drawn = rng.choice(PARTICLES * CAUSES, size=PARTICLES, p=self.pairs.ravel())
        parents, causes = np.divmod(drawn, CAUSES)
        self.trial_counts = self.trial_counts[parents]
        self.cue_counts = self.cue_counts[parents]
        self.start_counts = self.start_counts[parents]
        self.step_counts = self.step_counts[parents]
        rows = np.arange(PARTICLES)
        self.trial_counts[rows, causes] += 1
        self.cue_counts[rows, causes] += cues
        self.start_counts[rows, causes, steps[0].state] += 1
        for step in steps:
            self.step_counts[rows, causes, step.action, step.next_state] += 1


def action_values(transitions: np.ndarray) -> np.ndarray:
    """Q by value iteration, from a table of action x next state."""
    worth, change = REWARDS, np.inf
    while change >= TOLERANCE:
        values, updated = transitions @ worth, REWARDS.copy()
        for state, actions in OFFERED.items():
            updated[state] += values[actions].max()
        worth, change = updated, np.abs(updated - worth).max()
    return transitions @ worth


def run_trial(particles: Particles, trial: Trial, rng: np.random.Generator, beta: float) -> list[Step]:
    state, steps = STATES.index(trial.start), []
    particles.begin_trial(state, trial.cues)
    while actions := OFFERED.get(state):
        values = action_values(np.tensordot(particles.pairs, particles.transitions, axes=2))
        probabilities = np.exp(beta * values[actions])
        probabilities /= probabilities.sum()
        action = actions[0] if rng.random() < probabilities[0] else actions[-1]  # no state offers more than two
        next_state = STATES.index(trial.leads_to[action])
        particles.weigh(particles.transitions[:, :, action, next_state])
        steps.append(Step(state, action, next_state, probabilities))
        state = next_state
    particles.end_trial(trial.cues, steps, rng)
    return steps


def run_rat(trials: Iterable[Trial], rng: np.random.Generator, alpha: float = 1e-7, beta: float = 6.0) -> np.ndarray:
    """Each trial's probability of the first action that its start offers (press, eat or remain), taken or not."""
    particles = Particles(alpha)
    return np.array([run_trial(particles, trial, rng, beta)[0].probabilities[0] for trial in trials])


def devaluation_trials() -> list[Trial]:
    """The paired group with moderate training, whose aversion is learned in the training chamber."""
    with_lever, chamber_alone = np.ones(CUES, bool), np.arange(CUES) < 3
    acquisition = Trial("lever", with_lever, ("pellet", "nothing", "fed", "nothing", "nothing"))
    aversion = Trial("pellet", chamber_alone, ("pellet", "nothing", "ill", "nothing", "nothing"))
    exposure = Trial("exposure", chamber_alone, acquisition.leads_to)
    lever_test = Trial("lever", with_lever, ("nothing", "nothing", "fed", "nothing", "nothing"))
    consumption_test = aversion
    return [acquisition] * 30 + [aversion] * 15 + [exposure] * 15 + [lever_test, consumption_test]
