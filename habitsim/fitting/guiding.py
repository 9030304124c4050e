"""Find the rare histories that explain a subject's choices, and sort all histories into strata that hold them.

A *plan* says, for each of a mind's events, whether it is forced, prevented or left free. A stratum is refined by its
next departure from the usual: a child for each event at which that may come first, and a trunk for none. The strata
always cover every history once, so any of them give an unbiased likelihood. This search only makes it a precise one.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from habitsim.minds.events import EVENTS

FREE, PREVENTED, FORCED = -1, 0, 1
RARE = 0.05  # an outcome less likely than this cannot be left to chance
NEGLIGIBLE = 7.0  # in log probability, below the total
SHORT = 15  # trials. So short a task is searched to the end
MOST_ROUNDS, MOST_WINDOWS, MOST_REPEATS = 8, 24, 64


class Tried(NamedTuple):
    """Histories that followed some plans."""

    curves: np.ndarray  # history x (trials + 1): log P(its plan, and the choices before each trial and after the last)
    hazards: np.ndarray  # history x event, with `EVENTS` for each trial


class Strata(NamedTuple):
    plans: np.ndarray  # stratum x event
    shares: np.ndarray  # how much each matters, to the likelihood or to the probability of some choice
    missed: float  # the share of the likelihood that was found in histories too slight to get a stratum


@dataclass(eq=False)
class _Stratum:
    plan: np.ndarray
    start: int  # the first event after its departure
    curve: np.ndarray = field(init=False)
    hazard: np.ndarray = field(init=False)
    events: np.ndarray | None = None  # once refined: those at which its children depart
    usual: np.ndarray = field(init=False)  # the trunk's outcome in each of them
    quiet: range = range(0)  # those of them that are a spell without events
    parts: list[_Stratum] = field(default_factory=list)  # the children, and then the trunk

    def learn(self, tried: Tried) -> None:
        self.curve = log_sum(tried.curves) - math.log(len(tried.curves))
        self.hazard = -np.log(np.exp(-np.minimum(tried.hazards, 700)).mean(axis=0))
        self.hazard = np.where(self.hazard < 1e-8, tried.hazards.mean(axis=0), self.hazard)
        self.hazard[np.isinf(tried.hazards).all(axis=0)] = math.inf

    def leaves(self) -> Iterator[_Stratum]:
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()


def log_sum(logs: np.ndarray, axis: int = 0) -> np.ndarray:
    """Like SciPy's logsumexp for finite numbers, whose checks take longer than a replay."""
    top = logs.max(axis=axis, keepdims=True)
    return np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)


def log_chance(happens: np.ndarray | bool, hazards: np.ndarray) -> np.ndarray:
    """The log probability that each event goes this way."""
    return np.where(happens, np.log(np.maximum(-np.expm1(-hazards), 1e-300)), -np.minimum(hazards, 1e5))


def find_strata(
    attempt: Callable[[np.ndarray], Tried], free: Tried, effort: int, histories: int, rng: np.random.Generator
) -> Strata:
    """Start from some `free` histories, and `attempt` about `effort` more in each round. `histories` will follow."""
    trials = free.curves.shape[1] - 1
    root = _Stratum(np.full(trials * EVENTS, FREE, np.int8), 0)
    root.learn(free)
    total = root.curve
    for depth in range(MOST_ROUNDS):
        waiting = sorted(
            (each for each in root.leaves() if each.events is None), key=lambda s: -_promise(s, root, total)
        )
        born: list[_Stratum] = []
        for stratum in waiting:  # a short task can afford to look further
            if len(born) >= effort or _promise(stratum, root, total) < -NEGLIGIBLE - 400 / trials:
                break
            born += _refine(stratum, total[-1], attempt, effort, rng)
        if not born:
            break
        repeats = min(max(effort // len(born), 1), MOST_REPEATS)
        curves, hazards = attempt(np.repeat([each.plan for each in born], repeats, axis=0))
        for place, stratum in enumerate(born):
            mine = slice(place * repeats, (place + 1) * repeats)
            stratum.learn(Tried(curves[mine], hazards[mine]))
        before, total = total, log_sum(np.array([each.curve for each in root.leaves()]))
        if depth and (total - before).max() < 0.3 and trials > SHORT:
            break
    missed: list[float] = []
    plans, shares = zip(*_kept(root, root.plan, total, histories, missed), strict=True)
    return Strata(np.array(plans), np.array(shares), abs(sum(missed)))


def _promise(stratum: _Stratum, root: _Stratum, total: np.ndarray) -> float:
    """Its log share. Where one departure has helped to explain the choices, another may help as much."""
    gain = stratum.curve[-1] - stratum.curve[0] - root.curve[-1]
    return float((stratum.curve - total).max() + max(gain, 0))


def _refine(
    stratum: _Stratum, total: float, attempt: Callable[[np.ndarray], Tried], effort: int, rng: np.random.Generator
) -> list[_Stratum]:
    hazard, ahead = stratum.hazard, np.arange(len(stratum.plan)) >= stratum.start
    open_to_chance = ahead & (hazard > 0) & (hazard < math.inf)
    usual = hazard > -math.log(RARE)
    departs = log_chance(~usual, hazard)
    # No later choice can have a probability above 1, which bounds what a departure can be worth.
    hopeful = open_to_chance & (stratum.curve[1:].repeat(EVENTS) + departs > total - NEGLIGIBLE)
    chances = np.exp(departs) * hopeful  # the trunk has to stay likely, so later common departures are left to chance
    candidates = np.flatnonzero(hopeful & ((chances < RARE / 5) | (np.cumsum(chances) < 2)))
    chosen = np.zeros(len(hazard), bool)
    chosen[candidates[np.argsort(-departs[candidates], kind="stable")[: 2 * effort]]] = True
    quiet = _quiet_spell(stratum, np.flatnonzero(hopeful & (hazard > RARE)), attempt, effort, rng)
    chosen[quiet], usual[quiet] = open_to_chance[quiet], False
    stratum.quiet = range(len(hazard))[quiet]
    stratum.events = events = np.flatnonzero(chosen)
    stratum.usual, plan = usual[events].astype(np.int8), stratum.plan.copy()
    for event, outcome in zip(events.tolist(), stratum.usual.tolist(), strict=True):
        stratum.parts.append(child := _Stratum(plan.copy(), event + 1))
        child.plan[event], plan[event] = 1 - outcome, outcome
    if stratum.parts:
        stratum.parts.append(_Stratum(plan, len(plan), events[:0]))
    return stratum.parts


def _quiet_spell(
    stratum: _Stratum, starts: np.ndarray, attempt: Callable[[np.ndarray], Tried], effort: int, rng: np.random.Generator
) -> slice:
    """A stretch of trials without one kind of event, if that outweighs the stratum. One trial may gain nothing."""
    if not len(starts):
        return slice(0)
    count = min(MOST_WINDOWS, effort, 4 * len(starts))
    firsts = np.resize(starts[np.argsort(-stratum.hazard[starts].clip(max=1), kind="stable")], count)
    lengths = np.ceil(((len(stratum.plan) - firsts) / EVENTS) ** rng.uniform(0.3, 1.5, count)).astype(int)
    spells = [slice(first, first + EVENTS * length, EVENTS) for first, length in zip(firsts, lengths, strict=True)]
    plans = np.tile(stratum.plan, (count, 1))
    for plan, spell in zip(plans, spells, strict=True):
        plan[spell] = PREVENTED
    masses = attempt(plans).curves[:, -1]
    return spells[masses.argmax()] if masses.max() > stratum.curve[-1] - 2 else slice(0)


def _kept(
    stratum: _Stratum, plan: np.ndarray, total: np.ndarray, histories: int, missed: list[float]
) -> Iterator[tuple[np.ndarray, float]]:
    """Plans and shares. The event of a child that chance alone would sample well enough is set free again."""
    leaves = [np.array([leaf.curve for leaf in part.leaves()]) - total for part in stratum.parts or [stratum]]
    parts = np.array([log_sum(each) for each in leaves])
    onward = np.logaddexp.accumulate(parts[::-1])[::-1]  # each part with all that follow it
    needed = np.array([_needs_steering(each, onward[0], histories).any() for each in leaves])
    needed_later = np.logical_or.accumulate((needed | _needs_steering(onward, onward[0], histories))[::-1])[::-1]
    plan, rest = plan.copy(), np.exp(parts[-1])
    for place, event in enumerate(stratum.events.tolist() if stratum.events is not None else ()):
        if needed[place] or (
            needed_later[place + 1] and event in stratum.quiet and parts[place, 0] > onward[place, 0] + math.log(RARE)
        ):
            plan[event] = 1 - stratum.usual[place]
            yield from _kept(stratum.parts[place], plan, total, histories, missed)
            plan[event] = stratum.usual[place]
        else:
            rest = rest + (shares := np.exp(parts[place]))
            chance = math.exp(parts[place, 0] - onward[0, 0])  # within this stratum
            whole = math.exp(onward[0, -1])
            missed.append((shares[-1] - chance * whole) * math.exp(-histories * whole * chance))
    yield plan, float(rest[-1] + 0.2 * rest.max())


def _needs_steering(parts: np.ndarray, whole: np.ndarray, histories: int) -> np.ndarray:
    """Whether free sampling of a stratum would add much error, through each of its parts. These are log shares."""
    excess = parts - whole - (parts[:, :1] - whole[0])  # of a part's weight, over how often it is sampled
    matters = (parts + excess > math.log(0.002 * histories)) | (excess > 4)
    return (matters & (parts > math.log(0.03 / histories))).any(axis=1)
