"""The space of a fit's free parameters, scaled so that each runs from 0 to 1."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from habitsim.design.parameters import Distribution, LogNormal, Normal, Parameter, Uniform
from habitsim.errors import HabitsimError

REACH = 5  # SDs of a prior that the bounds take in, where they come from it


class Axis(NamedTuple):
    """One free parameter."""

    name: str
    low: float
    high: float
    typical: tuple[float, float]
    log: bool
    whole: bool
    prior: Normal | LogNormal | str | None  # "weak" is Beta(2, 2) over the range

    @classmethod
    def of(
        cls,
        parameter: Parameter,
        prior: Distribution | None = None,
        weak: bool = False,
        reward: float = 1.0,
        otherwise: tuple[float, float] | None = None,
    ) -> Axis:
        """`reward` is the size of the task's rewards. Bounds may come `otherwise` than from the parameter or prior."""
        name, unit = parameter.name, 1 / reward if parameter.per_reward else 1.0
        least, most = parameter.minimum, parameter.maximum
        if parameter.type not in (int, float) or parameter.choices:
            raise HabitsimError(f"{name} is not a number with a range, so it cannot be fitted.")
        bounds = (parameter.fit[0] * unit, parameter.fit[1] * unit) if parameter.fit else None
        bounds = bounds or ((least, most) if most - least <= 1e3 else None)
        if isinstance(prior, Uniform):
            bounds = prior.low, prior.high
        elif isinstance(prior, LogNormal):
            bounds = math.exp(prior.log_mean - REACH * prior.log_sd), math.exp(prior.log_mean + REACH * prior.log_sd)
        elif isinstance(prior, Normal) and not (bounds and bounds[0] <= prior.mean <= bounds[1]):
            ends = *(bounds or ()), prior.mean - REACH * prior.sd, prior.mean + REACH * prior.sd
            bounds = min(ends), max(ends)
        if not (bounds := bounds or otherwise):
            raise HabitsimError(f"To fit {name}, give its bounds: --prior {name}='uniform(LOW,HIGH)'.")
        low, high = max(bounds[0], least), min(bounds[1], most)
        if prior and not (low < high and (isinstance(prior, Uniform) or least <= prior.centre <= most)):
            raise HabitsimError(f"The prior {prior} is outside the range of {name}, which is {parameter.allowed}.")
        if not -math.inf < low < high < math.inf:
            raise HabitsimError(
                f"The bounds for fitting {name} must be finite, in rising order and {parameter.allowed}."
            )
        log = (parameter.log and low > 0) or isinstance(prior, LogNormal)
        typical = np.clip(np.multiply(parameter.typical, unit) if parameter.typical else (low, high), low, high)
        if isinstance(prior, LogNormal) and not parameter.typical:
            typical = prior.quantile(np.array([0.1, 0.9]), low, high)
        usual = (float(typical[0]), float(typical[1])) if typical[0] < typical[1] else (low, high)
        shape = prior if isinstance(prior, Normal | LogNormal) else "weak" if weak and prior is None else None
        return cls(name, low, high, usual, log, parameter.type is int, shape)

    def value(self, shares: np.ndarray) -> np.ndarray:
        low, high = self.low, self.high
        values = np.where(shares >= 1, high, low * (high / low) ** shares if self.log else low + (high - low) * shares)
        return values.round() if self.whole else values

    def share(self, value: float) -> float:
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def log_prior(self, shares: np.ndarray) -> np.ndarray:
        if isinstance(self.prior, Normal):
            return -0.5 * ((self.value(shares) - self.prior.mean) / self.prior.sd) ** 2
        if isinstance(self.prior, LogNormal):
            return -0.5 * ((np.log(self.value(shares)) - self.prior.log_mean) / self.prior.log_sd) ** 2
        return np.log((shares + 1e-3) * (1 + 1e-3 - shares)) if self.prior else np.zeros(len(shares))


class Space:
    """Some free parameters. A *point* has a share from 0 to 1 for each, and points come in rows."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes, self.names = list(axes), tuple(axis.name for axis in axes)
        self.typical = np.array([list(map(axis.share, axis.typical)) for axis in axes]).reshape(-1, 2).T
        self.with_priors = [(index, axis) for index, axis in enumerate(axes) if axis.prior]
        self._low, self._high = np.array([axis[1:3] for axis in axes], float).reshape(-1, 2).T
        self._curved = [(index, axis) for index, axis in enumerate(axes) if axis.log or axis.whole]

    def __len__(self) -> int:
        return len(self.axes)

    def table(self, points: np.ndarray) -> np.ndarray:
        """Point x parameter: the values."""
        values = self._low * (1 - points) + self._high * points
        for index, axis in self._curved:
            values[:, index] = axis.value(points[:, index])
        return values

    def values(self, point: np.ndarray) -> dict[str, float]:
        pairs = zip(self.axes, self.table(point[None])[0].tolist(), strict=True)
        return {axis.name: int(value) if axis.whole else value for axis, value in pairs}

    def log_prior(self, points: np.ndarray) -> np.ndarray | float:
        return sum(axis.log_prior(points[:, index]) for index, axis in self.with_priors)

    def spread(self, shares: np.ndarray) -> np.ndarray:
        """Points in the typical range, from points in the unit cube."""
        return self.typical[0] + shares * (self.typical[1] - self.typical[0])

    def starts(self, count: int) -> np.ndarray:
        """The middle of the typical range, then a fixed low-discrepancy sample of it."""
        return self.spread(even_sample(len(self), count))


@functools.cache
def even_sample(dimensions: int, count: int) -> np.ndarray:
    rest = qmc.Halton(dimensions, seed=0).random(count - 1) if dimensions else np.empty((count - 1, 0))
    return np.vstack([np.full(dimensions, 0.5), rest])
