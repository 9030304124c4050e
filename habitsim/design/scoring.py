"""Which trials of a design a recorded response is taken from. Those that give one number make a *unit*."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from habitsim.design.arms import Arm
from habitsim.design.layout import Layout
from habitsim.design.measures import Measure
from habitsim.design.plan import Plan
from habitsim.design.recorded import Recorded
from habitsim.design.signal_unit import find_signal_unit
from habitsim.design.timeline import Timeline, block_starts
from habitsim.errors import HabitsimError, require


class Scoring:
    """`signals` has each kind of trial's column of a log, or "" if it is not scored."""

    def __init__(
        self, recorded: Recorded, layout: Layout, plan: Plan, labels: Sequence[tuple[str, str]], arms: Sequence[Arm]
    ) -> None:
        self.recorded, self.plan = recorded, plan
        scope = Measure(phase=recorded.phases, trial_type=recorded.trial_types).checked(layout, labels)
        self.actions = [_action_of(column, layout) for column in recorded.reflects]
        self.signals = [self._signal(layout, kind) * scope.covers(*label) for kind, label in enumerate(labels)]
        self.is_scored, self.label_numbers = np.array(self.signals) != "", pd.factorize(pd.Series(labels))[0]
        if not self.is_scored.any():
            hint = " Name another signal, or give the Task a passive= action." * ("expectation" in recorded.reflects)
            raise HabitsimError(f"no scored trial has {' or '.join(recorded.reflects)} at its start.{hint}")
        if recorded.kind == "rate" and not plan.kinds["duration"][self.is_scored].all():
            raise HabitsimError("a rate needs a clock. Give its trials a duration=, such as '1 s'.")
        for phase in (phase for arm in arms for phase in arm.phases if recorded.per == "block"):
            broken = (each.count > 1 and scope.covers(*phase.label(each)) for each in phase.trials)
            if phase.order.startswith("shuffled") and len(phase.trials) > 1 and any(broken):
                raise HabitsimError(f"the shuffling of {phase.name!r} would break up its blocks.")
        self.signal_unit = find_signal_unit(recorded, self.signals, layout, plan, arms)
        timelines = (Timeline.of(arm, plan) for arm in arms)
        units = (self.units(each.kind, np.append(True, np.diff(each.session) > 0)) for each in timelines)
        self.longest = max(np.bincount(each[each >= 0], minlength=1).max() for each in units)

    @property
    def needs_theory(self) -> bool:
        """Whether some signal is a theory's own column."""
        return any(each and not each.startswith(("p_action", "p_choose_", "value_")) for each in self.signals)

    def _signal(self, layout: Layout, kind: int) -> str:
        start, offered = self.plan.kinds["start"][kind], self.plan.offered[kind]
        open_to = [layout.actions[each] for each in layout.move_action[offered & (layout.move_state == start)]]
        found = []
        for column, action in zip(self.recorded.reflects, self.actions, strict=True):
            if column == "expectation":
                idle = idle_actions(layout)[start]
                found += [f"value_{layout.actions[idle]}"] * bool(idle >= 0 and layout.actions[idle] in open_to)
            elif action is None or action in open_to:
                found.append(column)
        if len(found) > 1:
            raise HabitsimError(f"a trial has both {found[0]} and {found[1]}. It can reflect one at a time.")
        return "".join(found)

    def units(self, kind: np.ndarray, opens: np.ndarray) -> np.ndarray:
        """Each trial's unit, or -1. `opens` marks the first trial of a rat or a session."""
        if self.recorded.per == "session":
            keys = np.cumsum(opens) * len(self.signals) + self.label_numbers[kind]
        else:
            keys = np.cumsum(block_starts(kind, opens, self.plan.kinds["count"]) | (self.recorded.per == "trial"))
        scored, units = self.is_scored[kind], np.full(len(kind), -1)
        units[scored] = pd.factorize(keys[scored])[0]
        return units

    def exposures(self, kind: np.ndarray) -> np.ndarray:
        """What each trial adds to a count, as a share of the mean: a count is for the longest unit."""
        if self.recorded.kind == "rate":
            return self.plan.kinds["duration"][kind] / self.recorded.seconds
        return np.full(len(kind), 1 / self.longest)


def idle_actions(layout: Layout) -> np.ndarray:
    """For each state with actions, the one that is doing nothing: its only one, or the passive one; or else -1."""
    passive = layout.actions.index(layout.passive) if layout.passive else -1
    return np.where(np.diff(layout.first_move) == 1, layout.move_action[layout.first_move[:-1]], passive)


def _action_of(column: str, layout: Layout) -> str | None:
    """The action that a signal is about. The others are `expectation` and a theory's own columns."""
    if column in layout.actions:
        raise HabitsimError(f"it reflects a signal, not an action. Write 'p_choose_{column}' or 'value_{column}'.")
    for stem in ("p_choose_", "value_"):
        if column.startswith(stem):
            require("action", action := column.removeprefix(stem), layout.named_actions)
            return action
    return None
