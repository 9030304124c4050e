"""The rule that links a rat's signal to a recorded response, for simulation and for likelihoods.

    carried = carry_over * the last unit's + (1 - carry_over) * signal,  or the signal at a session's start
    mean = baseline + scale * carried

A proportion or a rating is normal about the mean, cut off at its bounds. A count, or the count behind a rate, is
negative binomial. Counts of a rat's own choices are Dirichlet-multinomial about its mean probabilities.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from habitsim.compiling.marks import compiled
from habitsim.design.recorded import COUNT_NOISE, ROLES, Recorded
from habitsim.design.scoring import Scoring
from habitsim.design.timeline import changes
from habitsim.minds.streams import uniform_at

BOUNDED, COUNTED, CHOICES = range(3)  # families of noise
BASELINE, SCALE, CARRY_OVER, NOISE = range(4)  # columns of a rule's parameters
LEAST_NOISE, LEAST_CHANCE = 1e-6, 1e-9
UNIT = np.dtype(
    [
        ("reading", "i8"),  # the last unit of the recorded number that it is part of, or -1
        ("share", "f8"),  # of that number's trials
        ("opens", "?"),  # a session
        ("parts", "f8"),  # in a reading's last unit: how many units it has
        ("exposure", "f8"),  # and what turns its mean into an expected count
    ],
    align=True,
)


class Family(NamedTuple):
    """The noise of a response."""

    kind: int
    low: float = 0.0
    high: float = 0.0
    step: float = 0.0  # to which a bounded response is scored
    softness: float = 0.0  # of the bend that keeps a count's mean above 0

    @classmethod
    def of(cls, recorded: Recorded | None) -> Family:
        if recorded is None:
            return cls(CHOICES)
        if recorded.is_counted:
            return cls(COUNTED, softness=recorded.parameters()[f"{recorded.name}_baseline"].fit[1] / 1000)  # type: ignore[index]
        return cls(BOUNDED, recorded.low, recorded.high, recorded.step)


def rule_names(recorded: Recorded | None) -> list[str]:
    """The parameter for each column of a rule. One that does not exist is 0, but counts have a scale of 1."""
    return [f"{recorded.name}_{role}" for role in ROLES] if recorded else ["", "", "", COUNT_NOISE.name]


def rule_values(recorded: Recorded | None, parameters: Mapping[str, Any]) -> list[Any]:
    return [
        parameters.get(name, float(place == SCALE and not recorded)) for place, name in enumerate(rule_names(recorded))
    ]


@compiled
def expect(signals: np.ndarray, units: np.ndarray, rule: np.ndarray, family: Family, means: np.ndarray) -> None:
    """From unit x column of signals, write each reading's means at its last unit."""
    for column in range(signals.shape[1]):
        carried = 0.0
        for unit in range(len(units)):
            means[unit, column] = 0.0
        for unit in range(len(units)):
            kept = 0.0 if units[unit]["opens"] else rule[CARRY_OVER]
            carried = kept * carried + (1 - kept) * signals[unit, column]
            mean = rule[BASELINE] + rule[SCALE] * carried
            if family.kind == COUNTED and mean < 30 * family.softness:
                mean = family.softness * max(math.log1p(math.exp(mean / family.softness)), 1e-3)
            if units[unit]["reading"] >= 0:
                means[units[unit]["reading"], column] += units[unit]["share"] * mean


@compiled
def probability(values: np.ndarray, means: np.ndarray, unit: Any, noise: float, family: Family) -> float:
    """Of one reading. Noise is for one unit, so a reading of several has less."""
    noise = max(noise, LEAST_NOISE) / math.sqrt(unit["parts"])
    if family.kind == BOUNDED:
        return _bounded(values[0], means[0], noise, family.step / unit["parts"], family)
    if family.kind == COUNTED:
        count, mean, shape = values[0], means[0] * unit["exposure"], noise**-2
        log_p = _log_rising(shape, count) - math.lgamma(count + 1) - shape * math.log1p(mean / shape)
        return math.exp(log_p + count * math.log(mean / (shape + mean)))
    total, log_p, weight = 0.0, 0.0, noise**-2 - 1
    for action in range(len(values)):
        total += values[action]
        log_p += _log_rising(weight * max(means[action], LEAST_CHANCE), values[action])
        log_p -= math.lgamma(values[action] + 1)
    return math.exp(log_p + math.lgamma(total + 1) - _log_rising(weight, total))


@compiled
def _bounded(value: float, mean: float, sd: float, step: float, family: Family) -> float:
    """The normal mass within half a step of a value. One at or past a bound has all the mass beyond it."""
    value = min(max(value, family.low), family.high)
    below = -math.inf if value - step / 2 < family.low else (value - step / 2 - mean) / sd
    above = math.inf if value + step / 2 > family.high else (value + step / 2 - mean) / sd
    if value < mean:  # the upper tail is the precise one
        below, above = -above, -below
    return (math.erfc(below / math.sqrt(2)) - math.erfc(above / math.sqrt(2))) / 2


@compiled
def _log_rising(base: float, count: float) -> float:
    """log Gamma(base + count) - log Gamma(base). Stirling's series keeps the digits that a large base would lose."""
    if base < 100:
        return math.lgamma(base + count) - math.lgamma(base)
    top = base + count
    return (base - 0.5) * math.log1p(count / base) + count * (math.log(top) - 1) - count / (12 * base * top)


def simulated_responses(
    scoring: Scoring, trials: Mapping[str, np.ndarray], signal: np.ndarray, rules: np.ndarray, streams: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, the response of any unit that it ends, and that response's mean.

    `trials` has each one's ``rat``, ``session``, ``trial`` and ``kind``. A rat has a row of `rules` and of `streams`.
    """
    recorded, opens = scoring.recorded, changes(trials["rat"], trials["session"])
    unit, (found, means) = scoring.units(trials["kind"], opens), np.full((2, len(signal)), np.nan)
    if not len(scored := np.flatnonzero(unit >= 0)):
        return found, means
    unit, family = unit[scored], Family.of(recorded)
    (firsts, lasts), units = np.empty((2, unit.max() + 1), int), np.zeros(unit.max() + 1, UNIT)
    firsts[unit[::-1]], lasts[unit] = scored[::-1], scored
    rat, sizes = trials["rat"][firsts], np.bincount(unit)
    units["share"], units["opens"] = 1, changes(rat, trials["session"][firsts])
    bounds, mean = np.flatnonzero(np.append(changes(rat), True)), np.empty((len(units), 1))
    units["reading"] = np.arange(len(units)) - bounds[:-1].repeat(np.diff(bounds))
    signals = (np.bincount(unit, signal[scored]) / sizes / scoring.signal_unit)[:, None]
    _expect_each(signals, units, bounds, np.ascontiguousarray(rules[rat[bounds[:-1]]]), family, mean)
    shares, noise = uniform_at(streams[rat], trials["trial"][firsts]), rules[rat, NOISE]
    exposure = np.bincount(unit, scoring.exposures(trials["kind"][scored]))
    found[lasts], means[lasts] = _drawn(recorded, shares, mean[:, 0], noise, exposure)
    return found, means


@compiled
def _expect_each(
    signals: np.ndarray, units: np.ndarray, bounds: np.ndarray, rules: np.ndarray, family: Family, means: np.ndarray
) -> None:
    for rat in range(len(rules)):
        start, end = bounds[rat], bounds[rat + 1]
        expect(signals[start:end], units[start:end], rules[rat], family, means[start:end])


def _drawn(
    recorded: Recorded, shares: np.ndarray, mean: np.ndarray, noise: np.ndarray, exposure: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Responses at these quantiles, and their means. A rat's luck is then the same at any parameters."""
    from scipy import special

    if not recorded.is_counted:
        steps = np.round((mean + noise * special.ndtri(shares) - recorded.low) / recorded.step)
        found = np.round(recorded.low + steps * recorded.step, 12)
        return found.clip(recorded.low, recorded.high), mean.clip(recorded.low, recorded.high)
    from scipy import stats

    shape, expected = np.maximum(noise, 1e-4) ** -2, mean * exposure
    counts = stats.nbinom.ppf(shares, shape, shape / (shape + expected))
    return (counts / exposure, mean) if recorded.kind == "rate" else (counts, expected)
