"""Value iteration, in a time that grows with the transitions that a rat has seen.

    Q(s, a) = sum over s' of T(s' | s, a) * (r(s') + discount * max Q(s', a'))

The bracket is the *worth* of entering s'. A Dirichlet prior gives every s' some probability, so T is kept as a floor
under all states, and a short list of the states that rise above it.
"""

import math
from typing import NamedTuple

import numpy as np

from habitsim import Layout, Situation, Unsettled, compiled

MOST_SWEEPS = 100_000
UNSETTLED = (
    "planning does not converge, because the rat expects a loop of states to pay or cost almost for ever. "
    "Set discount below 1."
)


class Forecast(NamedTuple):
    """T(s' | move), with a row for each move."""

    floor: np.ndarray  # the probability of each state that is not listed
    listed: np.ndarray  # how many are
    successors: np.ndarray  # those states
    chances: np.ndarray  # their probabilities

    @classmethod
    def blank(cls, layout: Layout) -> Forecast:
        moves, states = shape = len(layout.moves), len(layout.states)
        return cls(np.zeros(moves), np.zeros(moves, np.uint16), np.zeros(shape, np.uint16), np.zeros((moves, states)))

    @classmethod
    def of_instructions(cls, layout: Layout) -> Forecast:
        """The odds that the subject is told. Other moves lead nowhere."""
        told = layout.instructions
        successors = np.argsort(told == 0, axis=1, kind="stable")
        listed, chances = np.count_nonzero(told, axis=1), np.take_along_axis(told, successors, axis=1)
        return cls(np.zeros(len(told)), listed.astype(np.uint16), successors.astype(np.uint16), chances)


class Sweeps(NamedTuple):
    """The task's shape, and the arrays that value iteration works in."""

    first_move: np.ndarray
    values: np.ndarray  # Q
    worth: np.ndarray
    slope: np.ndarray  # of each state's worth, against the total over all states

    @classmethod
    def blank(cls, layout: Layout) -> Sweeps:
        states = len(layout.states)
        return cls(layout.first_move.astype(np.uint16), np.zeros(len(layout.moves)), np.zeros(states), np.zeros(states))


@compiled
def as_table(forecast: Forecast, out: np.ndarray) -> np.ndarray:
    """Write a forecast out in full, as move x next state."""
    for move in range(len(out)):
        for state in range(out.shape[1]):
            out[move, state] = forecast.floor[move]
        for place in range(forecast.listed[move]):
            out[move, forecast.successors[move, place]] = forecast.chances[move, place]
    return out


@compiled
def from_table(table: np.ndarray, out: Forecast) -> Forecast:
    """The reverse of `as_table`."""
    if table.shape != out.chances.shape:
        raise ValueError("the transitions need a row for each move, and a column for each state")
    for move in range(len(table)):
        floor, listed = math.inf, 0
        for chance in table[move]:
            floor = min(floor, chance)
        for state in range(table.shape[1]):
            if table[move, state] != floor:
                out.successors[move, listed], out.chances[move, listed] = state, table[move, state]
                listed += 1
        out.floor[move], out.listed[move] = floor, listed
    return out


@compiled
def value_iteration(
    forecast: Forecast, trial: Situation, discount: float, tolerance: float, sweeps: Sweeps
) -> np.ndarray:
    """Sweep until no state's worth changes by `tolerance`, and return Q.

    Three shortcuts reach the same fixed point in fewer sweeps. States are updated in place, last first. A move that may
    return to its own state is valued as if repeated until it leaves. And the floor ties all states together only
    through their total worth, which is solved for after each sweep.
    """
    first_move, values, worth, slope = sweeps
    if _backward_induction(forecast, trial, discount, sweeps):
        return values
    choice_states, total = len(first_move) - 1, 0.0
    for state in range(len(worth)):
        worth[state], slope[state] = trial.rewards[state], 0.0
        total += worth[state]
    for _ in range(MOST_SWEEPS):
        endless, settled, surplus, slopes = False, True, 0.0, 0.0
        for state in range(choice_states - 1, -1, -1):
            best, best_slope, stuck = -math.inf, 0.0, False
            for move in range(first_move[state], first_move[state + 1]):
                floor = forecast.floor[move]
                value, rise, stays = floor * total, floor, 0.0
                for place in range(forecast.listed[move]):
                    target, chance = forecast.successors[move, place], forecast.chances[move, place] - floor
                    if target == state:
                        stays = chance
                    else:
                        value, rise = value + chance * worth[target], rise + chance * slope[target]
                values[move] = value + stays * worth[state] if stays else value
                value, rise = trial.rewards[state] + discount * value, discount * rise
                if stays:
                    repeats = 1 / max(1 - discount * stays, 1e-15)
                    value, rise = value * repeats, rise * repeats
                if trial.offered[move] and value > best:
                    best, best_slope, stuck = value, rise, discount * stays > 1 - 1e-12 and value != 0
            best = best if best > -math.inf else trial.rewards[state]
            settled &= not abs(best - worth[state]) > tolerance + 1e-14 * abs(best)
            surplus, slopes, endless = surplus + best - worth[state], slopes + best_slope, endless | stuck
            worth[state], slope[state] = best, best_slope
        if endless:
            break
        shift = surplus / max(1 - slopes, 1e-15)
        total += shift
        for state in range(choice_states):
            worth[state] += slope[state] * shift
            settled &= not abs(slope[state] * shift) > tolerance + 1e-14 * abs(worth[state])
        if settled:
            return values
    raise Unsettled(UNSETTLED)


@compiled
def _backward_induction(forecast: Forecast, trial: Situation, discount: float, sweeps: Sweeps) -> bool:
    """Where moves lead only to later states, one sweep is exact. Return whether they do."""
    first_move, values, worth, _ = sweeps
    choice_states = len(first_move) - 1
    for state in range(choice_states - 1, -1, -1):
        best = -math.inf
        for move in range(first_move[state], first_move[state + 1]):
            value, goes_back = 0.0, forecast.floor[move] != 0
            for place in range(forecast.listed[move]):
                target = forecast.successors[move, place]
                value += forecast.chances[move, place] * (
                    worth[target] if target < choice_states else trial.rewards[target]
                )
                goes_back |= target <= state
            if goes_back:
                return False
            values[move] = value
            best = max(best, value) if trial.offered[move] else best
        worth[state] = trial.rewards[state] + (discount * best if best > -math.inf else 0.0)
    return True
