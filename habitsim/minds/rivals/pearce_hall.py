"""Attention to the cues whose outcome was surprising."""

import math

import numpy as np

from habitsim import Associative, Parameter, Situation, compiled
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.rivals.hybrid import proportion

MAX_OVERSHOOT = 0.5  # of the target, in one excitatory update
# Relative to the target. The excitatory update does not shrink with the error, so rounding error must not trigger it.
ERROR_TOLERANCE = 1e-9


@compiled
class PearceHall(Associative):
    """Learns fastest about cues that were lately followed by a surprise (Pearce and Hall; Pearce, Kaye and Hall)."""

    learning_rate = proportion(0.4, "Rate of learning from an outcome that is larger than expected")
    inhibition_rate = proportion(0.3, "Rate of learning from one that is smaller")
    attention_rate = proportion(0.3, "Weight of the latest surprise in a cue's associability")
    first_attention = Parameter(0.4, "A new cue's associability", minimum=0, maximum=1, assignable=False)
    least_attention = Parameter(0.1, "The lowest associability", minimum=0, maximum=1)

    _inactivity_rules = (
        InactivityRule(
            ("inhibition_rate", "attention_rate", "first_attention", "least_attention"),
            {"learning_rate": 0},
            spans_phases=True,
        ),
        InactivityRule(("attention_rate",), {"least_attention": 1}),
    )

    def setup(self) -> None:
        super().setup()
        self.attention = np.full(self.weights.shape, self.first_attention)

    def _compute_bootstrap_value(self, trial: Situation, move: int, part: int) -> float:
        """Clip the value to the range of observed returns, so that overshoot cannot compound over steps."""
        return min(max(self.value(trial, move, part), self._min_return), self._max_return)

    def learn(self, move: int, present: np.ndarray, target: float, expected: float) -> None:
        """Apply the Pearce-Kaye-Hall update, scaled down if the elements' summed steps would exceed `max_step`."""
        error = target - expected
        gain = 0.0  # the derivative of the expectation with respect to `change`
        for element in range(len(present)):
            gain += present[element] ** 2 * self.attention[move, element]
        if error * target > ERROR_TOLERANCE * target**2:
            change = self.learning_rate * target
            max_step = abs(error) + MAX_OVERSHOOT * abs(target)
        else:
            change = self.inhibition_rate * error
            max_step = abs(error)
        if gain * abs(change) > max_step:
            change = math.copysign(max_step / gain, change)
        for element in range(len(present)):
            if present[element]:
                attention = self.attention[move, element]
                self.weights[move, element] += present[element] * attention * change
                attention += present[element] * self.attention_rate * (abs(error) - attention)
                self.attention[move, element] = min(max(attention, self.least_attention), 1.0)
