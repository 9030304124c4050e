"""A response rule for how much a rat acts, rather than which action it prefers."""

import numpy as np

from habitsim import HabitsimError, Layout, Parameter, ResponseRule, compiled
from habitsim.minds.inactivity import InactivityRule


@compiled
class Vigour(ResponseRule):
    """P(response) = floor + gain * value, kept between 0 and ceiling. Otherwise the rat does the passive action.

    Among several responses it turns to one at random, and makes it with that probability. If it cannot rest, it tries
    again.
    """

    floor = Parameter(
        0.25, "Probability of responding with no drive", minimum=0, maximum=1, fit=(0, 1), typical=(0.1, 0.4)
    )
    gain = Parameter(
        0.5,
        "Rise in that probability for each unit of drive",
        minimum=0,
        maximum=1e6,
        fit=(0, 10),
        typical=(0.1, 0.8),
        per_reward=True,
    )
    ceiling = Parameter(0.9, "Highest probability of responding", minimum=0, maximum=1)

    _inactivity_rules = (InactivityRule(("floor", "gain"), {"ceiling": 0}),)

    @staticmethod
    def require_passive(layout: Layout) -> None:
        if layout.passive is None and len(layout.named_actions) > 1:
            raise HabitsimError(
                "its response rule weighs acting against doing nothing, so the Task needs passive= to say which "
                f"of {', '.join(layout.named_actions)} is doing nothing."
            )

    def setup(self) -> None:
        layout = self.layout
        self.require_passive(layout)
        self.is_passive = np.array([layout.passive in (action, None) for _, action in layout.moves])
        self.chances = np.zeros(len(layout.moves))

    def probabilities(self, values: np.ndarray, moves: np.ndarray) -> np.ndarray:
        chances, total, rest = self.chances[: len(moves)], 0.0, -1
        for index in range(len(moves)):
            if self.is_passive[moves[index]]:
                rest = index
            else:
                chances[index] = min(max(self.floor + self.gain * values[moves[index]], 0.0), self.ceiling)
                total += chances[index]
        turns = max(len(moves) - 1, 1)
        for index in range(len(moves)):
            if rest >= 0:
                chances[index] = 1 - total / turns if index == rest else chances[index] / turns
            else:
                chances[index] = chances[index] / total if total else 1 / len(moves)
        return chances
