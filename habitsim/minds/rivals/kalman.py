"""Conditioning as Bayesian inference about drifting weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from habitsim import Associative, HabitsimError, Layout, Parameter, Situation, compiled

MOST_COVARIANCES = 10_000_000


def variance(default: float, help: str, typical: tuple[float, float]) -> Parameter:
    return Parameter(default, help, minimum=1e-9, maximum=1e6, fit=(1e-4, 100), typical=typical, log=True)


@compiled
class Kalman(Associative):
    """Learns most about the weights that it is least sure of, even of absent cues (Dayan and Kakade; Gershman)."""

    diffusion = variance(0.01, "Variance of a weight's drift in each trial", (0.001, 0.1))
    outcome_variance = variance(1.0, "Variance of an outcome around its expectation", (0.1, 10))
    prior_variance = Parameter(1.0, "Variance of a new cue's weight", minimum=0, maximum=1e6, assignable=False)

    @classmethod
    def check(cls, layout: Layout, parameters: Mapping[str, Any]) -> None:
        if (count := len(layout.moves) * (len(layout.cues) + 1) ** 2) > MOST_COVARIANCES:
            raise HabitsimError(f"its moves and cues need {count:,} covariances; the limit is {MOST_COVARIANCES:,}.")

    def setup(self) -> None:
        super().setup()
        moves, elements = self.weights.shape
        self.covariance = np.tile(self.prior_variance * np.eye(elements), (moves, 1, 1))
        self.shared = np.zeros(elements)  # each weight's covariance with the expectation

    def _compute_bootstrap_value(self, trial: Situation, move: int, part: int) -> float:
        """Limit the magnitude to that of the observed returns. Parts of a sequence that share a cue can diverge."""
        limit = max(self._max_return, -self._min_return)
        return min(max(self.value(trial, move, part), -limit), limit)

    def learn(self, move: int, present: np.ndarray, target: float, expected: float) -> None:
        covariance, shared, spread = self.covariance[move], self.shared, self.outcome_variance
        for row in range(len(present)):
            covariance[row, row] += self.diffusion
            shared[row] = 0.0
            for column in range(len(present)):
                shared[row] += covariance[row, column] * present[column]
            spread += shared[row] * present[row]
        for row in range(len(present)):
            self.weights[move, row] += shared[row] / spread * (target - expected)
            for column in range(len(present)):
                covariance[row, column] -= shared[row] * shared[column] / spread
