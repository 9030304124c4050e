"""Types of trial: what the rat meets, and for how long."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from habitsim import limits
from habitsim.design.durations import Duration, seconds
from habitsim.design.parameters import whole_number
from habitsim.design.rules import Rule, named_states
from habitsim.errors import HabitsimError, require_type

SWITCH = bool | np.bool_
# A Pavlovian trial has a state and a move of its own, so that no instrumental action is credited with its outcome.
PAVLOVIAN, NO_ACTION, NOTHING = "pavlovian", "(none)", "nothing"
Cues = str | Sequence[str] | Mapping[str, float]


def names(value: str | Iterable[str] | None) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    if value is None or isinstance(value, str):
        return () if value is None else (value,)
    if isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise HabitsimError(f"Expected a name or a list of names, not {value!r}.")
    found = tuple(sorted(value, key=str) if isinstance(value, set | frozenset) else value)
    if strays := [name for name in found if not isinstance(name, str)]:
        raise HabitsimError(f"States, actions, cues and phases are named with text, not {strays[0]!r}.")
    return found


class Serial:
    """Cues that follow each other within a Pavlovian trial: ``Serial("light", ["tone", "click"])``."""

    def __init__(self, *parts: Cues) -> None:
        if not 0 < len(parts) <= limits.PARTS_OF_A_TRIAL:
            raise HabitsimError(f"A Serial has from 1 to {limits.PARTS_OF_A_TRIAL:,} parts, not {len(parts):,}.")
        self.parts = tuple(map(_strengths, parts))

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(cue for part in self.parts for cue in part))

    def __repr__(self) -> str:
        texts = (
            " + ".join(cue if size == 1 else f"{cue} {size:g}" for cue, size in part.items()) for part in self.parts
        )
        return " then ".join(text or "no cue" for text in texts)


def _strengths(cues: Cues) -> dict[str, float]:
    if isinstance(cues, Serial):
        raise HabitsimError("A Serial's parts are cues, not other Serials.")
    if not isinstance(cues, Mapping):
        return dict.fromkeys(names(cues), 1.0)
    for cue, strength in zip(names(list(cues)), cues.values(), strict=True):
        if not isinstance(strength, Real) or not 0 <= float(strength) <= 1:
            raise HabitsimError(f"The strength of {cue!r} must be from 0 to 1, not {strength!r}.")
    return {cue: float(strength) for cue, strength in cues.items() if strength}


@dataclass(frozen=True)
class Trial:
    """A type of trial: a start state and the cues that are on. A dict gives each cue a strength from 0 to 1.

    `leads_to` replaces the task's rule for an action, or for a ``(state, action)`` pair.
    `without` withdraws actions. ``learn=False`` makes a probe, in which the rat chooses but learns nothing.
    `name` fills the ``trial_type`` column, and defaults to the phase's name where the phase has one type.
    It takes its `duration`, and its `interval` passes before the next. ``trial * 3`` stands for three in a row.
    """

    start: str
    cues: Any = ()  # names; or, if they have strengths or an order, a `Serial`
    leads_to: Mapping[Any, Rule] = field(default_factory=dict)
    _: KW_ONLY
    name: str | None = None
    without: str | Sequence[str] = ()
    learn: bool = True
    count: int = 1
    duration: Any = None
    interval: Any = None

    def __post_init__(self) -> None:
        require_type("A Trial's start", self.start, str, "a state's name")
        require_type("leads_to", self.leads_to, Mapping, "a dict such as {'press': 'food'}")
        require_type("learn", self.learn, SWITCH, "True or False")
        cues = self.cues if isinstance(self.cues, Serial) else Serial(self.cues)
        if len(cues.parts) > 1 and not self.is_pavlovian:
            raise HabitsimError("Cues can follow each other only in a Pavlovian trial.")
        is_plain = len(cues.parts) == 1 and {*cues.parts[0].values()} <= {1}
        times = {
            name: seconds(name, each) for name in ("duration", "interval") if (each := getattr(self, name)) is not None
        }
        count = whole_number("A trial's count", self.count, 0)
        vars(self).update(times, cues=tuple(cues) if is_plain else cues, without=names(self.without), count=count)

    def __mul__(self, count: int) -> Trial:
        return replace(self, count=self.count * whole_number("A trial's count", count, 0, limits.TRIALS))

    __rmul__ = __mul__

    @property
    def is_pavlovian(self) -> bool:
        return NO_ACTION in self.leads_to

    @property
    def serial(self) -> Serial:
        return self.cues if isinstance(self.cues, Serial) else Serial(self.cues)

    def text(self) -> str:
        """A Pavlovian trial in a few words."""
        outcomes = [state for state in named_states(self.leads_to[NO_ACTION]) if state != NOTHING]
        return f"{self.serial}" + f" -> {' or '.join(outcomes)}" * bool(outcomes)


def Pavlovian(
    cues: Cues | Serial = (),
    outcome: Rule | None = None,
    *,
    name: str | None = None,
    learn: bool = True,
    duration: Duration | None = None,
    interval: Duration | None = None,
) -> Trial:
    """A `Trial` in which the rat does nothing: it meets the cues, and then an outcome, by any rule, or "nothing"."""
    rules = {NO_ACTION: NOTHING if outcome is None else outcome}
    return Trial(PAVLOVIAN, cues, rules, name=name, learn=learn, duration=duration, interval=interval)
