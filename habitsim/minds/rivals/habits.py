"""Cached action values, learned by temporal differences with eligibility traces: SARSA(lambda).

Each move has a value of its own and a weight for each cue, and is worth their sum over the cues that are on.
With no cues this is the usual table; on Pavlovian trials it is the Rescorla-Wagner rule. A cue counts, and learns, in
proportion to its strength. Cues that follow each other are steps of the same move, so each learns from the next.
"""

import numpy as np

from habitsim import Layout, Situation, compiled, limits


@compiled
class Path:
    """The moves of the current trial, and where they led."""

    def __init__(self, layout: Layout) -> None:
        self.moves, self.next_states = np.empty((2, limits.STEPS_IN_A_TRIAL), np.uint16)
        self.length, self.choice_states = 0, layout.choice_states
        self.part_values = np.zeros(limits.PARTS_OF_A_TRIAL * ("sequences" in layout.features))
        self.max_target = 0.0  # the largest magnitude that the target of a trial's first move has had

    def add(self, move: int, next_state: int) -> None:
        self.moves[self.length], self.next_states[self.length] = move, next_state
        self.length += 1

    def teach(
        self,
        own: np.ndarray,
        by_cue: np.ndarray,
        trial: Situation,
        rates: tuple[float, float],
        trace: float,
        discount: float,
    ) -> None:
        """Move each value on the path toward its lambda-return, which is what traces add up to over a trial.

        `rates` are the learning rates of a trial's first decision and of its later ones. Where a missed response cut
        the path short, its last move has no target, and keeps its value.
        """
        later, last_part = 0.0, len(trial.strengths) - 1
        target = 0.0
        for part in range(last_part):  # before any of them learns, since they share weights
            self.part_values[part] = habit_value(own, by_cue, self.moves[0], trial, part)
        for step in range(self.length - 1, -1, -1):
            move, next_state, rate = self.moves[step], self.next_states[step], rates[1] if step else rates[0]
            value = habit_value(own, by_cue, move, trial, last_part)
            target = trial.rewards[next_state] + discount * later
            if step == self.length - 1 and next_state < self.choice_states:
                target = value
            later = value + trace * (target - value)
            if by_cue.shape[1]:
                teach_cues(own, by_cue, move, trial, last_part, rate * (target - value))
            else:
                own[move] += rate * (target - value)
        self.max_target = max(self.max_target, abs(target))
        can_diverge = rates[0] * len(trial.strengths) > 1  # the parts share weights, so their updates add up
        for part in range(last_part - 1, -1, -1):
            if can_diverge:
                later = min(max(later, -self.max_target), self.max_target)
            value, target = self.part_values[part], discount * later
            later = value + trace * (target - value)
            change = rates[0] * (target - value)
            if can_diverge:
                remaining_error = target - habit_value(own, by_cue, self.moves[0], trial, part)
                change = min(max(change, min(remaining_error, 0.0)), max(remaining_error, 0.0))
            teach_cues(own, by_cue, self.moves[0], trial, part, change)


@compiled
def cue_strength(trial: Situation, part: int, cue: int) -> float:
    """A `Situation` that was made by hand has no strengths."""
    return trial.strengths[part, cue] if trial.strengths.shape[1] else 1.0 * trial.cues[cue]


@compiled
def teach_cues(own: np.ndarray, by_cue: np.ndarray, move: int, trial: Situation, part: int, change: float) -> None:
    """Share out a change in a move's value among its weights."""
    total = 1.0
    for cue in range(by_cue.shape[1]):
        total += cue_strength(trial, part, cue)
    for cue in range(by_cue.shape[1]):
        by_cue[move, cue] += change / total * cue_strength(trial, part, cue)
    own[move] += change / total


@compiled
def habit_value(own: np.ndarray, by_cue: np.ndarray, move: int, trial: Situation, part: int) -> float:
    value = own[move]
    for cue in range(by_cue.shape[1]):
        if trial.cues[cue]:
            value += by_cue[move, cue] * cue_strength(trial, part, cue)
    return value
