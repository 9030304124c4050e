"""What the classic theories of conditioning share. Each of them says only how its weights change."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from habitsim import Model, ResponseRule, Situation, Softmax, compiled
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.rivals.habits import cue_strength


@compiled
class Associative(Model):
    """Each move has a weight for each element, and is worth their sum over the elements that are present.

    The elements are the cues and, last, the action itself, which a Pavlovian trial lacks. A subclass gives `learn`.
    """

    parts: ClassVar[Mapping[str, type]] = {"response_rule": Softmax}
    uses = ("strengths", "sequences")
    _inactivity_rules: ClassVar[tuple[InactivityRule, ...]] = (InactivityRule(("beta",), {"lapse": 1}),)

    response_rule: ResponseRule

    def setup(self) -> None:
        layout = self.layout
        self.weights, self.present = np.zeros((len(layout.moves), len(layout.cues) + 1)), np.zeros(len(layout.cues) + 1)
        self.first_move, self.pavlovian = layout.first_move, layout.pavlovian
        # The extremes of the summed reward over consecutive steps of a trial: ever, and ending at the latest step.
        self._min_return = 0.0
        self._max_return = 0.0
        self._min_running_return = 0.0
        self._max_running_return = 0.0

    def learn(self, move: int, present: np.ndarray, target: float, expected: float) -> None:
        """Change `weights[move]`. `present` has each element's strength, and `target` is what followed."""
        raise NotImplementedError("An associative theory needs a learn() method")

    def value(self, trial: Situation, move: int, part: int) -> float:
        """Leaves the strengths of that part of the trial in `present`."""
        cues = len(trial.cues)
        self.present[cues] = move != self.pavlovian
        total = self.present[cues] * self.weights[move, cues]
        for cue in range(cues):
            self.present[cue] = cue_strength(trial, part, cue)
            total += self.present[cue] * self.weights[move, cue]
        return total

    def _compute_bootstrap_value(self, trial: Situation, move: int, part: int) -> float:
        """The value that a move, or a part of a sequence, contributes to the target of the step before it."""
        return self.value(trial, move, part)

    def begin_trial(self, trial: Situation) -> None:
        self.response_rule.begin_trial(trial)
        if trial.learn:
            self._min_running_return = 0.0
            self._max_running_return = 0.0

    def _update_return_range(self, reward: float) -> None:
        self._min_running_return = min(self._min_running_return, 0.0) + reward
        self._max_running_return = max(self._max_running_return, 0.0) + reward
        self._min_return = min(self._min_return, self._min_running_return)
        self._max_return = max(self._max_return, self._max_running_return)

    def action_probabilities(self, trial: Situation, moves: np.ndarray) -> np.ndarray:
        last = len(trial.strengths) - 1  # any decision comes after a sequence of cues
        for move in moves:
            self.values[move] = self.value(trial, move, 0 if move == self.pavlovian else last)
        return self.response_rule.probabilities(self.values, moves)

    def observe_choice(self, trial: Situation, move: int) -> None:
        self.response_rule.note_choice(trial, move)

    def observe(self, trial: Situation, move: int, next_state: int) -> None:
        """A move learns from its reward and the best move that follows. A part of a sequence learns from the next."""
        self.response_rule.note_choice(trial, move)
        if trial.learn:
            self._update_return_range(trial.rewards[next_state])
            last, best = len(trial.strengths) - 1, -math.inf
            if next_state < len(self.first_move) - 1:
                for later in range(self.first_move[next_state], self.first_move[next_state + 1]):
                    if trial.offered[later]:
                        best = max(best, self._compute_bootstrap_value(trial, later, last))
            outcome = trial.rewards[next_state] + (best if best > -math.inf else 0.0)
            for part in range(0 if move == self.pavlovian else last, last + 1):
                target = outcome if part == last else self._compute_bootstrap_value(trial, move, part + 1)
                expected = self.value(trial, move, part)
                self.learn(move, self.present, target, expected)
