"""From predicted outcomes to a drive for each response. This does not maximise reward.

A response's *own* outcomes are those that it makes more likely when no signal is on. A signal is any cue that the
task does not list among its manipulanda. The drive to respond has a specific part, from the own outcomes, and a
general part, from the rest. A lesion hides the signals from one part.
"""

import numpy as np

from habitsim import BasePlanner, Parameter, Vigour, compiled, constant
from habitsim.minds.network.structure import task_nodes

RESPONSES = ("two_part", "total_food", "press_advantage")
LESIONS = ("none", "specific", "general")
TWO_PART, TOTAL, ADVANTAGE = range(3)
SPECIFIC, GENERAL = range(2)  # columns of the drives


@compiled
class Planner(BasePlanner):
    """Turns predictions into a drive for each response. It learns nothing."""

    parts = {"response_rule": Vigour}

    lesion = Parameter("none", "The part of the drive that ignores Pavlovian signals", choices=LESIONS)
    response = Parameter("two_part", "How predicted outcomes make the drive", choices=RESPONSES)

    def setup(self) -> None:
        nodes = task_nodes(self.layout)
        self.manipulanda, self.passive = (
            self.layout.cue_vector(self.layout.manipulanda),
            nodes.actions.index(nodes.passive),
        )

    @constant
    def rule(self) -> int:
        return RESPONSES.index(self.response)

    @constant
    def lesioned(self) -> int:
        """The part that is deaf to signals, or -1."""
        return LESIONS.index(self.lesion) - 1

    def without_signals(self, cues: np.ndarray) -> tuple[np.ndarray, bool]:
        """The cues with every signal off, and whether any was on."""
        return _without_signals(cues, self.manipulanda)

    def drives(self, expected: np.ndarray, expected_alone: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """Each action's specific and general drive, from P(outcome) as action x outcome, with and without signals.

        specific = sum of r(f) c(f) P(f | cues, act), and general = sum of r(f) (1 - c(f)) P(f | cues, wait),
        where c(f) is how far outcome f is the action's own.
        """
        return _drives(expected, expected_alone, rewards, self.passive, self.rule, self.lesioned)


@compiled
def _without_signals(cues: np.ndarray, manipulanda: np.ndarray) -> tuple[np.ndarray, bool]:
    alone, signalled = cues.copy(), False
    for cue in range(len(cues)):
        if cues[cue] and not manipulanda[cue]:
            alone[cue], signalled = False, True
    return alone, signalled


@compiled
def _drives(
    expected: np.ndarray, alone: np.ndarray, rewards: np.ndarray, passive: int, rule: int, lesioned: int
) -> np.ndarray:
    drives, advantage = np.zeros((len(expected), 2)), np.empty(len(rewards))
    for action in range(len(expected)):
        if action == passive:
            continue
        total = 0.0
        for outcome in range(len(rewards)):  # with no advantage at all, the outcomes count alike
            advantage[outcome] = max(alone[action, outcome] - alone[passive, outcome], 1e-12)
            total += advantage[outcome]
        for part in range(2):
            heard = alone if part == lesioned else expected
            for outcome in range(len(rewards)):
                own, acting, waiting = advantage[outcome] / total, heard[action, outcome], heard[passive, outcome]
                if rule == ADVANTAGE:
                    chance = acting - waiting
                else:
                    chance = waiting if rule == TWO_PART and part == GENERAL else acting
                drives[action, part] += (own if part == SPECIFIC else 1 - own) * chance * rewards[outcome]
    return drives
