"""What an action can lead to: a state, a lottery over states, a schedule, or a Python function."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from habitsim.design import durations
from habitsim.design.parameters import whole_number
from habitsim.errors import HabitsimError


class Step(NamedTuple):
    """One past decision of a rat, as a Python rule sees it."""

    trial: int
    phase: str
    trial_type: str
    state: str
    action: str
    next_state: str


@dataclass(frozen=True)
class Schedule:
    """A rule with a memory. It leads to `outcome` when the schedule pays, and to `otherwise` when it does not.

    Each rat has one count or clock per action, shared by all states that give that action an equal schedule.
    The clock runs during the trials in which the rule is in force, and during the pauses after them.
    A response is timed at the end of its trial's duration. Counts and clocks reset at the start of each session.
    """

    outcome: str
    otherwise: str


@dataclass(frozen=True)
class FixedRatio(Schedule):
    """Pays on every `responses`-th response."""

    responses: int

    def __post_init__(self) -> None:
        whole_number("responses", self.responses, 1)


@dataclass(frozen=True)
class Interval(Schedule):
    """A schedule on the clock. Its interval is a number of `trials` or of `seconds`, or text such as "60 s"."""

    trials: Any = None
    seconds: Any = None

    def __post_init__(self) -> None:
        name = type(self).__name__
        if (self.trials is None) == (self.seconds is None):
            raise HabitsimError(f"A {name} needs one interval: trials=5, or a time such as '60 s'.")
        if not isinstance(self.trials, Real):
            given = self.seconds if self.trials is None else self.trials
            vars(self).update(trials=None, seconds=durations.seconds(f"A {name}'s interval", given, positive=True))
        elif not 1 <= float(self.trials) < math.inf:
            raise HabitsimError(f"A {name}'s trials must be at least 1, not {self.trials}.")


@dataclass(frozen=True)
class FixedInterval(Interval):
    """Pays on the first response that comes at least an interval after the last payment."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.trials is not None:
            whole_number("trials", self.trials, 1)


@dataclass(frozen=True)
class RandomInterval(Interval):
    """Sets up a payment with probability (elapsed time / interval) per trial, and holds it until the next response.

    The elapsed time is the trial's duration plus the pause before it.
    """


@dataclass(frozen=True)
class Drift(Schedule):
    """Pays with a chance that starts anywhere from `low` to `high` and takes a Gaussian step each trial.

    The bounds reflect. An action has an independent walk in each state.
    """

    sd: float = 0.025
    low: float = 0.25
    high: float = 0.75

    def __post_init__(self) -> None:
        if not (0 <= self.low < self.high <= 1 and 0 <= self.sd < math.inf):
            raise HabitsimError(f"A Drift needs 0 <= low < high <= 1 and an sd of at least 0, not {self}.")


Lottery = str | Mapping[str, float]
Rule = Lottery | Schedule | Callable[[Sequence[Step]], Lottery]


def named_states(rule: Rule) -> list[str]:
    """The states that a rule mentions. A Python function mentions none."""
    if isinstance(rule, Schedule):
        return [rule.outcome, rule.otherwise]
    return [rule] if isinstance(rule, str) else list(rule) if isinstance(rule, Mapping) else []


def chance(probability: float, outcome: str, otherwise: str) -> dict[str, float]:
    """`outcome` with this probability, else `otherwise`. A random-ratio 10 schedule is ``chance(1 / 10, ...)``."""
    return {outcome: 1.0} if outcome == otherwise else {outcome: probability, otherwise: 1 - probability}
