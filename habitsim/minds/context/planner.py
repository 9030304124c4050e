"""From predicted transitions to the values of moves."""

import numpy as np

from habitsim import BasePlanner, Parameter, Situation, Softmax, compiled
from habitsim.minds.planning import Forecast, Sweeps, from_table, value_iteration


@compiled
class Planner(BasePlanner):
    """Plans afresh before every choice. It stores nothing between choices, so it cannot form a habit."""

    parts = {"response_rule": Softmax}

    discount = Parameter(1.0, "Weight of the next decision's value", minimum=0, maximum=1)
    tolerance = Parameter(1e-6, "Change in value at which planning stops", minimum=1e-14, maximum=1)

    def setup(self) -> None:
        self._sweeps, self._forecast = Sweeps.blank(self.layout), Forecast.blank(self.layout)

    def action_values(self, transitions: np.ndarray, trial: Situation) -> np.ndarray:
        """The expected reward from each move to the end of the trial, given a table of move x next state."""
        return self.plan(from_table(transitions, self._forecast), trial)

    def plan(self, forecast: Forecast, trial: Situation) -> np.ndarray:
        """`action_values`, from the short form of the table."""
        return value_iteration(forecast, trial, self.discount, self.tolerance, self._sweeps)
