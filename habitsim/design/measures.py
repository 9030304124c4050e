"""Measures turn each rat's decisions into one number."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from habitsim import limits
from habitsim.design.layout import Layout
from habitsim.design.parameters import whole_number
from habitsim.design.phases import Phase
from habitsim.design.trials import NO_ACTION, names
from habitsim.errors import HabitsimError, require


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One number for each rat, from its trials of the given phases and types (by default, all).

    `session` keeps one session of those, counted from 1, or from -1 for the last. `first` or `last` then keeps that
    many trials. ``by="session"`` gives a number for each session, and ``by=10`` for each block of 10 trials.
    A rat with nothing to measure gets NaN.
    Measures can be added and subtracted. To write your own, subclass this and give `score`, or use `Custom`.
    """

    scale: ClassVar[str] = ""  # the label of its axis. Measures on one scale can share a figure
    bounds: ClassVar[tuple[float, float]] = (-np.inf, np.inf)  # of a score in users' data

    phase: str | Sequence[str] | None = None
    trial_type: str | Sequence[str] | None = None
    first: int | None = None
    last: int | None = None
    session: int | None = None
    by: str | int | None = None
    part: int = field(default=0, repr=False)  # which session or block this column is, of a measure taken `by` them

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        """The measure, indexed by rat, from the selected rows of many rats' steps."""
        raise NotImplementedError

    def __add__(self, other: Measure) -> Measure:
        return Combination(self, "+", other) if isinstance(other, Measure) else NotImplemented

    def __sub__(self, other: Measure) -> Measure:
        return Combination(self, "-", other) if isinstance(other, Measure) else NotImplemented

    @property
    def reads_model(self) -> bool:
        """Whether `score` needs the columns after ``p_action``, which are otherwise left out to save time."""
        return True

    def size(self, reward: float) -> float:
        """The measure's scale in a task whose smallest reward or cost is `reward`, or 0 if the design fixes none."""
        return 0.0

    def checked(self, layout: Layout, trial_types: Collection[tuple[str, str]]) -> Self:
        """This measure in a hashable form, once its names are found among the (phase, trial type) pairs."""
        phases, types = names(self.phase), names(self.trial_type)
        known_phases = dict(trial_types) if phases else {}
        known_types = {kind: None for phase, kind in trial_types if phase in phases or not phases} if types else {}
        for kind, wanted, known in (("phase", phases, known_phases), ("trial type", types, known_types)):
            for name in wanted:
                require(kind, name, known)
        for side, count in (("first", self.first), ("last", self.last)):
            if count is not None:
                whole_number(side, count, 1)
        if self.first and self.last:
            raise HabitsimError("Give first= or last=, not both.")
        if (
            self.by is not None
            and self.by != "session"
            and (isinstance(self.by, bool) or not isinstance(self.by, Integral) or self.by < 1)
        ):
            raise HabitsimError(f"by must be 'session' or a number of trials, not {self.by!r}.")
        if self.session is not None and not whole_number("session", self.session, -limits.TRIALS):
            raise HabitsimError("Sessions count from 1, or from -1 for the last.")
        return replace(self, phase=phases, trial_type=types)

    def columns(self, name: str, phases: Sequence[Phase]) -> dict[str, Self]:
        """Its column in the rats table; or, if it is taken `by` sessions or blocks, one for each of those."""
        sizes, last_session, session = list[int](), 0, 0  # the most trials that it covers in each session
        for number, phase in enumerate(phases):
            session += not number or phase.delay is not None
            if count := phase.repeat * sum(each.count for each in phase.trials if self.covers(*phase.label(each))):
                sizes += [count + (sizes.pop() if session == last_session else 0), *[count] * (phase.sessions - 1)]
                last_session = session + phase.sessions - 1
            session += phase.sessions - 1
        if self.session is not None:
            if abs(self.session) > len(sizes):
                raise HabitsimError(f"its trials have {len(sizes)} sessions, so there is no session {self.session}.")
            sizes = [sizes[self.session - (self.session > 0)]]
        if self.by is None:
            return {name: self}
        parts = (
            len(sizes)
            if isinstance(self.by, str)
            else -(-min(sum(sizes), self.first or self.last or sum(sizes)) // self.by)
        )
        return {f"{name}_{part}": replace(self, part=part) for part in range(1, min(parts, limits.MEASURES + 1) + 1)}

    def parts(self, steps: pd.DataFrame) -> pd.Series:
        """The session or block of each selected row, from 1."""
        rank = steps.groupby("rat")["session" if self.by == "session" else "trial"].rank("dense").astype(int)
        return rank if self.by == "session" else (rank - 1) // self.by + 1

    def text(self) -> str:
        """The measure as its author might have written it."""
        given = {
            name: getattr(value, "__name__", value) for name, value in vars(self).items() if value and name != "part"
        }
        listed = (f"{name}={'/'.join(map(str, v)) if isinstance(v, tuple) else v}" for name, v in given.items())
        return f"{type(self).__name__}({', '.join(listed)})"

    def covers(self, phase: str, trial_type: str) -> bool:
        """Whether `select` may keep trials of this phase and type."""
        by_name = phase in (names(self.phase) or [phase]) and trial_type in (names(self.trial_type) or [trial_type])
        return by_name or type(self).select is not Measure.select

    def select(self, steps: pd.DataFrame) -> pd.DataFrame:
        """The rows that the measure is about."""
        for column, wanted in (("phase", names(self.phase)), ("trial_type", names(self.trial_type))):
            if wanted:
                labels = steps[column].astype("category").cat
                steps = steps[labels.categories.isin(wanted)[labels.codes]]
        if self.session is not None:
            steps = steps[
                steps.groupby("rat")["session"].rank("dense", ascending=self.session > 0) == abs(self.session)
            ]
        if count := self.first or self.last:
            trials = steps.groupby(["rat", "session"] if self.by == "session" else "rat")["trial"]
            steps = steps[trials.rank("dense", ascending=bool(self.first)) <= count]
        return steps


@dataclass(frozen=True)
class _OfAction(Measure):
    action: str

    def checked(self, layout: Layout, trial_types: Collection[tuple[str, str]]) -> Self:
        require("action", self.action, layout.actions)
        return super().checked(layout, trial_types)


class Rate(_OfAction):
    """How often the rat took an action, as a share of its decisions in the states that have that action."""

    scale = "Proportion of choices"
    bounds = (0, 1)
    reads_model = False

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        chances = steps["state"].isin([state for state, action in layout.moves if action == self.action])
        return (steps["action"] == self.action)[chances].groupby(steps["rat"][chances]).mean()


class Count(_OfAction):
    """How many times the rat took an action."""

    scale = "Responses"
    bounds = (0, np.inf)
    reads_model = False

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        return (steps["action"] == self.action).groupby(steps["rat"]).sum()


class Propensity(_OfAction):
    """The rat's mean probability of an action: `Rate` without the noise of choosing."""

    scale = "Probability of the action"
    bounds = (0, 1)

    def size(self, reward: float) -> float:
        return 1.0

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        return Mean(f"p_choose_{self.action}").score(steps, layout)


@dataclass(frozen=True)
class Expectation(_OfAction):
    """The mean reward that the rat expects from an action; by default, from doing nothing: the conditioned response."""

    action: Any = None

    scale = "Expected reward"

    def size(self, reward: float) -> float:
        return reward

    def checked(self, layout: Layout, trial_types: Collection[tuple[str, str]]) -> Self:
        if self.action is None and layout.passive is None and (np.diff(layout.first_move) > 1).all():
            raise HabitsimError("no action is doing nothing. Name one, or give the Task a passive= action.")
        return (Measure if self.action is None else _OfAction).checked(self, layout, trial_types)

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        if self.action is None:
            return Mean("expectation").score(_once_a_trial(steps), layout)
        return Mean(f"value_{self.action}").score(steps, layout)


@dataclass(frozen=True)
class PerMinute(Measure):
    """Responses, or outcomes, for each minute of the trials' durations."""

    event: str  # an action or a state

    scale = "Rate a minute"
    bounds = (0, np.inf)
    reads_model = False

    def checked(self, layout: Layout, trial_types: Collection[tuple[str, str]]) -> Self:
        require(
            "action or state", self.event, [name for name in (*layout.actions, *layout.states) if name != NO_ACTION]
        )
        return super().checked(layout, trial_types)

    def columns(self, name: str, phases: Sequence[Phase]) -> dict[str, Self]:
        for phase in phases:
            if any(self.covers(*phase.label(trial)) and not trial.duration for trial in phase.trials):
                raise HabitsimError(
                    f"a rate needs a clock. Give the trials of {phase.name!r} a duration=, such as '1 s'."
                )
        return super().columns(name, phases)

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        events = (steps["action" if self.event in layout.actions else "next_state"] == self.event).groupby(steps["rat"])
        return 60 * events.sum() / _once_a_trial(steps).groupby("rat")["duration"].sum()


def _once_a_trial(steps: pd.DataFrame) -> pd.DataFrame:
    return steps[(steps["trial"].diff() != 0) | (steps["rat"].diff() != 0)]


class TrialCount(Measure):
    """The number of trials: in a phase with a `Criterion`, the trials to criterion."""

    scale = "Trials"
    bounds = (0, np.inf)
    reads_model = False

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        return steps.groupby("rat")["trial"].nunique()


@dataclass(frozen=True)
class Mean(Measure):
    """The mean of a numeric column of the steps table, such as ``reward`` or ``p_cause_1``."""

    column: str

    @property
    def scale(self) -> str:  # type: ignore[override]
        return self.column.replace("_", " ").capitalize()

    def size(self, reward: float) -> float:
        if self.column.startswith("p_"):
            return 1.0
        return reward if self.column == "expectation" or "value" in self.column.split("_") else 0.0

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        require("column of steps", self.column, list(steps.select_dtypes(np.number)))
        return steps.groupby("rat")[self.column].mean()


@dataclass(frozen=True)
class Custom(Measure):
    """Any function from one rat's selected steps to a number, at Python speed."""

    function: Callable[[pd.DataFrame], float]

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        return self._score_groups(steps, steps["rat"].to_numpy())

    def _score_groups(self, steps: pd.DataFrame, keys: np.ndarray) -> pd.Series:
        """Call `function` on the rows of each distinct value in `keys`, and index the scores by that value."""
        scores = {key: self.function(rows) for key, rows in steps.groupby(keys)}
        if strays := [score for score in scores.values() if not isinstance(score, int | float | np.number | np.bool_)]:
            raise HabitsimError(f"its function must return one number, not a {type(strays[0]).__name__}.")
        return pd.Series(scores, dtype=float)


@dataclass(frozen=True)
class Combination(Measure):
    """The sum or difference of two measures, each on its own trials."""

    left: Measure
    sign: str
    right: Measure

    @property
    def reads_model(self) -> bool:
        return self.left.reads_model or self.right.reads_model

    def size(self, reward: float) -> float:
        return max(self.left.size(reward), self.right.size(reward))

    def checked(self, layout: Layout, trial_types: Collection[tuple[str, str]]) -> Self:
        return replace(self, left=self.left.checked(layout, trial_types), right=self.right.checked(layout, trial_types))

    def columns(self, name: str, phases: Sequence[Phase]) -> dict[str, Self]:
        if any([*each.columns(name, phases)] != [name] for each in (self.left, self.right)):
            raise HabitsimError("measures that are taken by= sessions or blocks cannot be added or subtracted.")
        return {name: self}

    def text(self) -> str:
        right = f"({self.right.text()})" if isinstance(self.right, Combination) else self.right.text()
        return f"{self.left.text()} {self.sign} {right}"

    def covers(self, phase: str, trial_type: str) -> bool:
        return self.left.covers(phase, trial_type) or self.right.covers(phase, trial_type)

    def score(self, steps: pd.DataFrame, layout: Layout) -> pd.Series:
        left, right = (each.score(each.select(steps), layout) for each in (self.left, self.right))
        return left + right if self.sign == "+" else left - right
