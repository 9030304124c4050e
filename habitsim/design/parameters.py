"""Settings that a scenario or a model declares as class attributes."""

import copy
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from habitsim.errors import HabitsimError, require


class Distribution:
    """A model parameter that differs between rats: each draws its own value once."""

    def quantile(self, share: np.ndarray, minimum: float, maximum: float) -> np.ndarray:
        """The values below which these shares of rats lie, within the parameter's bounds."""
        raise NotImplementedError

    def draw(self, shares: np.ndarray, rats: Mapping[str, Any], minimum: float, maximum: float) -> np.ndarray:
        """A value for each rat, given its random share and the columns that say who it is."""
        return self.quantile(shares, minimum, maximum)

    @property
    def centre(self) -> float:
        """A typical value."""
        raise NotImplementedError


@dataclass(frozen=True)
class Normal(Distribution):
    """A normal distribution, cut off at the parameter's bounds. On the command line: ``normal(6,1)``."""

    mean: float
    sd: float

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 < self.sd < math.inf):
            raise HabitsimError(f"{self} needs a finite mean and an SD above 0.")

    def quantile(self, share: np.ndarray, minimum: float, maximum: float) -> np.ndarray:
        from scipy.special import ndtr, ndtri

        low, high = ndtr((np.array([minimum, maximum]) - self.mean) / self.sd)
        return np.clip(self.mean + self.sd * ndtri(low + share * (high - low)), minimum, maximum)

    @property
    def centre(self) -> float:
        return self.mean

    def __str__(self) -> str:
        return f"normal({self.mean},{self.sd})"


@dataclass(frozen=True)
class Uniform(Distribution):
    """A uniform distribution, cut off at the parameter's bounds. On the command line: ``uniform(0,1)``."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise HabitsimError(f"{self} needs two finite numbers, the smaller first.")

    def quantile(self, share: np.ndarray, minimum: float, maximum: float) -> np.ndarray:
        low, high = max(self.low, minimum), min(self.high, maximum)
        return low + share * (high - low)

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2

    def __str__(self) -> str:
        return f"uniform({self.low},{self.high})"


@dataclass(frozen=True)
class LogNormal(Distribution):
    """A number whose natural logarithm is normal, cut off at the parameter's bounds: ``lognormal(0,1)``."""

    log_mean: float
    log_sd: float

    def __post_init__(self) -> None:
        if not (abs(self.log_mean) < 100 and 0 < self.log_sd < 50):
            raise HabitsimError(f"{self} needs a logarithm's mean from -100 to 100, and an SD between 0 and 50.")

    def quantile(self, share: np.ndarray, minimum: float, maximum: float) -> np.ndarray:
        bounds = np.log(np.maximum([minimum, maximum], 1e-300))
        return np.exp(Normal(self.log_mean, self.log_sd).quantile(share, *bounds)).clip(minimum, maximum)

    @property
    def centre(self) -> float:
        return math.exp(self.log_mean)

    def __str__(self) -> str:
        return f"lognormal({self.log_mean},{self.log_sd})"


class Setting:
    """A declaration on a class. On an instance, the same attribute holds the chosen value."""

    name: str

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else instance.__getattr__(self.name)  # type: ignore[attr-defined]


class Parameter(Setting):
    """A number, switch or choice that ``--set NAME=VALUE`` can change.

    The default's type is the parameter's: write ``1.0`` for a real number and ``1`` for a whole one.
    A model's real-valued parameter may also be a `Normal` or `Uniform`, from which each rat draws.

    Giving `fit` bounds makes a model's parameter free in `habitsim.fit`. `typical` is the range of starting points,
    and of simulated subjects in `habitsim.recover`; `log` searches both on a log scale. Mark a slope that
    multiplies values as `per_reward`: those ranges are then for rewards of 1, and follow the size of the task's.
    One that shapes what `setup` makes is not `assignable`: a rat cannot change it afterwards.
    """

    is_usual = True  # whether `fit` bounds make it free without being asked
    is_assigned = False  # whether a subclass has given it a plain value

    def __init__(
        self,
        default: float | str | bool | Distribution,
        help: str = "",
        *,
        minimum: float = -math.inf,
        maximum: float = math.inf,
        choices: tuple[Any, ...] = (),
        fit: tuple[float, float] | None = None,
        typical: tuple[float, float] | None = None,
        log: bool = False,
        per_reward: bool = False,
        assignable: bool = True,
    ) -> None:
        self.name, self.help = "the default", help
        self.minimum, self.maximum, self.choices = minimum, maximum, tuple(choices)
        self.type: type = float if isinstance(default, Distribution) else type(default)
        if self.type not in (float, int, str, bool):
            raise HabitsimError(f"A Parameter's default must be a number, text, True or False, not {default!r}.")
        self.default = self.parse(default)
        self.fit, self.typical, self.log = fit, typical, log
        self.per_reward, self.assignable = per_reward, assignable

    def named(self, name: str) -> Parameter:
        """This parameter on its own, outside a class, to check an argument of that name."""
        self.name = name
        return self

    def with_default(self, value: object) -> Parameter:
        changed = copy.copy(self)
        changed.default, changed.is_assigned = self.parse(value), True
        return changed

    def parse(self, value: object) -> Any:
        """Check a value, which may be text from the command line, and return it in the parameter's type."""
        if self.type is bool:
            require(f"value of {self.name}", str(value).lower(), ("true", "false"))
            return str(value).lower() == "true"
        if self.type is str:
            text = "none" if value is None else str(value)
            if self.choices:
                require(f"value of {self.name}", text, self.choices)
            return text
        if self.type is float and (spread := parse_distribution(value)):
            self.parse(spread.centre)
            return spread
        number = self._number(value)
        if not self.minimum <= number <= self.maximum or (self.choices and number not in self.choices):
            raise HabitsimError(f"{self.name} must be {self.allowed}, not {value}.")
        return number

    def _number(self, value: object) -> float:
        try:
            if isinstance(value, bool) or not isinstance(value, str | Real):
                raise ValueError
            number = float(value)
        except ValueError, OverflowError:
            raise HabitsimError(f"{self.name} must be a number, not {value!r}.") from None
        if not math.isfinite(number):
            raise HabitsimError(f"{self.name} must be a finite number, not {value}.")
        if self.type is float:
            return number
        if not number.is_integer():
            raise HabitsimError(f"{self.name} must be a whole number, not {value}.")
        return int(value) if isinstance(value, Integral) else int(number)

    @property
    def allowed(self) -> str:
        """The valid values, in words."""
        if self.choices or self.type is bool:
            return " or ".join(map(str, self.choices or ("true", "false")))
        low, high = (f"{bound:,}" if self.type is int else f"{bound:g}" for bound in (self.minimum, self.maximum))
        if self.minimum > -math.inf:
            return f"from {low} to {high}" if self.maximum < math.inf else f"at least {low}"
        return f"at most {high}" if self.maximum < math.inf else "anything"


class Option(Parameter):
    """A parameter of a part that does nothing at its default. A fit frees it only on request.

    A theory or a scenario that has its own use for the name keeps it, and the part then stays at the default.
    """

    is_usual = False

    def usually(self, value: float) -> Option:
        """For a theory that is built on this option: with another default, and free in a fit."""
        option = copy.copy(self)
        option.default, option.is_usual = self.parse(value), True
        return option


class _Levels(Setting):
    def __init__(self, *levels: str | float, help: str = "") -> None:
        self.levels, self.help = levels, help
        self.labels = tuple(map(str, levels))
        if not levels or len(set(self.labels)) < len(levels):
            raise HabitsimError(f"A {type(self).__name__} needs one or more distinct levels, not {levels}.")
        self.is_text = all(isinstance(level, str) for level in levels)
        if not self.is_text and not all(isinstance(level, Real) and math.isfinite(level) for level in levels):
            raise HabitsimError(f"A {type(self).__name__}'s levels must be all text or all numbers, not {levels}.")

    def parse(self, value: object) -> Any:
        """The level that a value, or its text, names."""
        if value in self.levels:
            return self.levels[self.levels.index(value)]
        require(f"level of {self.name}", str(value), self.labels)
        return self.levels[self.labels.index(str(value))]


class Factor(_Levels):
    """A between-subject factor. Each combination of the factors' levels is a group."""


class Counterbalance(_Levels):
    """A nuisance variable whose levels are dealt in turn to the rats of each group, and pooled in the statistics."""


class Within(_Levels):
    """A within-subject factor: every rat is measured at each level.

    ``self.<name>`` has a level in `measures` alone. A measure that depends on it becomes one column for each level,
    named ``<measure>_<level>``, and contrasts can use the factor as they would a `Factor`.
    """

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is not None:
            raise HabitsimError(f"{self.name} varies within each rat, so it has a level in measures() only.")
        return self


def declared[T](owner: type, kind: type[T]) -> dict[str, T]:
    """A class's declarations of one kind, inherited ones first.

    A subclass changes an inherited parameter's default by assigning a plain value to its name.
    """
    found: dict[str, Any] = {}
    for base in reversed(owner.__mro__):
        for name, value in vars(base).items():
            if isinstance(value, Setting):
                found[name] = value
            elif isinstance(inherited := found.pop(name, None), Parameter):
                found[name] = inherited.with_default(value)
    return {name: value for name, value in found.items() if isinstance(value, kind)}


def whole_number(name: str, value: object, minimum: int, maximum: float = math.inf) -> int:
    """Check an argument such as a count of rats or trials."""
    return Parameter(minimum, minimum=minimum, maximum=maximum).named(name).parse(value)


def parse_distribution(value: object) -> Distribution | None:
    """The distribution that a value or its text stands for, if any."""
    if isinstance(value, Distribution):
        return value
    number = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
    families = {"normal": Normal, "lognormal": LogNormal, "uniform": Uniform}
    match = re.fullmatch(rf"({'|'.join(families)})\({number},{number}\)", str(value).strip().lower())
    return families[match[1]](float(match[2]), float(match[3])) if match else None
