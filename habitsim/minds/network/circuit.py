"""The network's probabilities as a list of multiplications, in which each shared product appears once.

    P(node on | parents) = 1 / (1 + exp(-sum of the weights from its active parents)) = odds / (1 + odds)

So a node's odds are the product of exp(weight) over its active parents. The probability of the causes together with
an observation is that of the causes with every visible node off, times the odds of each node that is on.
A node has only as many distinct odds as its own parents allow, so a sparse network makes a short list.

Each result is a row of a table with a column for each particle: first exp(weight) for each link, then a row of ones,
then a row for each step.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from habitsim import compiled
from habitsim.minds.network.lanes import LANES, add_to, each, load, store
from habitsim.minds.network.structure import BIAS, Link, Nodes


class Circuit(NamedTuple):
    """The steps, and the rows that hold each result. A *state* has a bit for each cause."""

    steps: np.ndarray  # step x 2 rows to multiply. The same row twice asks for 1 / (1 + odds) instead
    cues_off: np.ndarray  # state: P(state, no cue)
    all_off: np.ndarray  # action x state: P(state, no cue, no outcome)
    odds: np.ndarray  # action x visible node x state. Cues come before outcomes
    outcome_off: np.ndarray  # action x outcome x state: P(the outcome does not come)


@functools.lru_cache(maxsize=8)
def build_circuit(nodes: Nodes, causes: tuple[str, ...], links: tuple[Link, ...]) -> Circuit:
    """Lay out the steps. Rats with the same structure share the result."""
    one, link_rows = len(links), {link: row for row, link in enumerate(links)}
    steps: dict[tuple[int, int], int] = {}

    def step(left: int, right: int) -> int:
        return steps.setdefault((left, right), one + 1 + len(steps))

    def product(rows: list[int]) -> int:
        return functools.reduce(step, [row for row in rows if row != one] or [one])

    def odds(node: str, parents: list[str]) -> int:
        return product([link_rows.get((parent, node), one) for parent in (BIAS, *parents)])

    def off(node: str, parents: list[str]) -> int:
        return step(row := odds(node, parents), row)

    # A cue joins the product straight after its last parent, so states that agree so far share the work.
    last_parent = {cue: [BIAS, *(cause for cause in causes if (cause, cue) in link_rows)][-1] for cue in nodes.cues}
    visible, states = (*nodes.cues, *nodes.outcomes), 2 ** len(causes)
    cues_off, all_off = np.empty(states, np.uint32), np.empty((len(nodes.actions), states), np.uint32)
    node_odds = np.empty((len(nodes.actions), len(visible), states), np.uint32)
    outcome_off = np.empty((len(nodes.actions), len(nodes.outcomes), states), np.uint32)
    for state in range(states):
        active = [cause for bit, cause in enumerate(causes) if state >> bit & 1]
        factors = [off(cause, []) for cause in causes]
        for parent in (BIAS, *causes):
            factors += [odds(parent, [])] if parent in active else []
            factors += [off(cue, active) for cue in nodes.cues if last_parent[cue] == parent]
        cues_off[state] = product(factors)
        for number, action in enumerate(nodes.actions):
            parents = active if action == nodes.passive else [*active, action]
            node_odds[number, :, state] = [odds(node, parents) for node in visible]
            outcome_off[number, :, state] = offs = [off(outcome, parents) for outcome in nodes.outcomes]
            all_off[number, state] = product([int(cues_off[state]), *offs])
    return Circuit(np.array(list(steps), np.uint32), cues_off, all_off, node_odds, outcome_off)


@compiled
def evaluate(steps: np.ndarray, particles: np.ndarray, first: int, held: np.ndarray, table: np.ndarray) -> None:
    """Fill the table for `LANES` particles from the `first`, redoing only the rows that depend on a changed weight.

    `held` has the weights that the table was last filled for.
    """
    if len(particles) != len(held):
        raise ValueError("The particles need one row for each of the network's links.")
    links, stale, anything = len(particles), np.zeros(len(table), np.bool_), False
    for link in range(links):
        weights, changes = particles[link, first : first + LANES], 0
        for lane in range(len(weights)):
            changes += weights[lane] != held[link, lane]
        if changes:
            stale[link] = anything = True
            for lane in range(len(weights)):
                if weights[lane] != held[link, lane]:
                    held[link, lane] = weights[lane]
                    table[link, lane] = math.exp(weights[lane]) if weights[lane] else 1.0
    for step in range(len(steps) if anything else 0):
        left, right, row = steps[step, 0], steps[step, 1], np.uint32(links + 1 + step)
        if stale[left] or stale[right]:
            stale[row] = True
            if left == right:  # the sigmoid, as P(node off) = 1 / (1 + odds)
                store(table, row, each(1.0) / (each(1.0) + load(table, left)))
            else:
                store(table, row, load(table, left) * load(table, right))


@compiled
def differentiate(steps: np.ndarray, table: np.ndarray, slopes: np.ndarray) -> None:
    """Run the chain rule backwards. `slopes` are derivatives by the log of each row: for a link, by its weight."""
    for step in range(len(steps) - 1, -1, -1):
        left, right, row = steps[step, 0], steps[step, 1], len(table) - len(steps) + step
        slope = load(slopes, row)
        if left == right:
            add_to(slopes, left, slope * (load(table, row) - each(1.0)))
        else:
            add_to(slopes, left, slope)
            add_to(slopes, right, slope)
