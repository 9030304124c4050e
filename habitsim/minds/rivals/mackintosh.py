"""Attention to the cues that predict best."""

import math

import numpy as np

from habitsim import Associative, Parameter, Situation, compiled
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.rivals.hybrid import proportion

MAX_SUMMATION = 2.0  # the limit on a compound's value, as a multiple of its strongest element's prediction


@compiled
class Mackintosh(Associative):
    """Learns fastest about cues that predict the outcome better than the others present (Mackintosh)."""

    learning_rate = proportion(0.4, "Learning rate")
    attention_rate = Parameter(
        0.06, "Rate at which associability changes", minimum=0, maximum=1, fit=(0, 1), typical=(0.01, 0.3)
    )
    margin = Parameter(0.1, "How much better a cue must predict, to keep attention", minimum=0, maximum=1e6)
    first_attention = Parameter(0.4, "A new cue's associability", minimum=0, maximum=1, assignable=False)
    least_attention = Parameter(0.1, "The lowest associability", minimum=0, maximum=1)

    _inactivity_rules = (
        InactivityRule(
            ("attention_rate", "margin", "first_attention", "least_attention"), {"learning_rate": 0}, spans_phases=True
        ),
        InactivityRule(("attention_rate", "margin"), {"least_attention": 1}),
        InactivityRule(("margin",), {"attention_rate": 0}),
    )

    def setup(self) -> None:
        super().setup()
        self.attention = np.full(self.weights.shape, self.first_attention)

    def value(self, trial: Situation, move: int, part: int) -> float:
        """Every element learns the whole target, so an unclipped sum would grow with the number of elements."""
        return self._clip_sum(super().value(trial, move, part), move, MAX_SUMMATION)

    def _compute_bootstrap_value(self, trial: Situation, move: int, part: int) -> float:
        """Exclude summation, which would compound over steps."""
        return self._clip_sum(self.value(trial, move, part), move, 1.0)

    def _clip_sum(self, total: float, move: int, multiple: float) -> float:
        """Clip `total` to `multiple` times the range of 0 and the predictions of the elements in `present`."""
        min_prediction = 0.0
        max_prediction = 0.0
        for element in range(len(self.present)):
            prediction = self.present[element] * self.weights[move, element]
            min_prediction = min(min_prediction, prediction)
            max_prediction = max(max_prediction, prediction)
        return min(max(total, multiple * min_prediction), multiple * max_prediction)

    def learn(self, move: int, present: np.ndarray, target: float, expected: float) -> None:
        weights, least, runner_up = self.weights[move], math.inf, math.inf  # the two smallest errors
        for element in range(len(present)):
            if present[element]:
                error = abs(target - present[element] * weights[element])
                least, runner_up = min(least, error), min(runner_up, max(least, error))
        for element in range(len(present)):
            if present[element]:
                attention, error = self.attention[move, element], target - present[element] * weights[element]
                rival = least if abs(error) > least else runner_up if runner_up < math.inf else abs(target)
                weights[element] += present[element] * attention * self.learning_rate * error
                attention += present[element] * self.attention_rate * (rival - abs(error) - self.margin)
                self.attention[move, element] = min(max(attention, self.least_attention), 1.0)
