"""The sigmoid belief network: how likely each observation is under given weights, and which outcomes to expect.

Every method takes many sets of weights at once, as an array of link x particle. An *observation* is a row of small
integers: whether each cue is on, whether each outcome came, and the action's number.
"""

import math
from typing import NamedTuple

import numpy as np

from habitsim import Part, compiled
from habitsim.minds.network.circuit import Circuit, build_circuit, differentiate, evaluate
from habitsim.minds.network.lanes import LANES, add_to, each, lane_table, load, store

KEPT_BYTES = 2**26  # at most, for tables that last from one call to the next
TINY = 1e-300  # stands in for a probability that underflows
TOTAL, CHANCE = range(2)  # rows of `sums`


class Workspace(NamedTuple):
    """Lane tables. What they keep between calls saves time and changes no result."""

    held: np.ndarray  # table x link: the weights that it was last filled for
    tables: np.ndarray  # table x the circuit's rows
    slopes: np.ndarray  # the circuit's rows
    joint: np.ndarray  # state
    sums: np.ndarray
    on: np.ndarray  # not a lane table: the numbers of the visible nodes that are on


@compiled
class WorldModel(Part):
    """Sums the hidden causes out exactly. Calls may have any number of particles."""

    def setup(self) -> None:
        self.network = network = self.mind.network
        self.once = np.ones(1)
        self.circuit = circuit = build_circuit(network.nodes, network.causes, network.links)
        rows = len(network.links) + 1 + len(circuit.steps)
        tables = max(1, min(math.ceil(self.particles / LANES), KEPT_BYTES // (8 * LANES * rows)))
        held = lane_table(tables, len(network.links), fill=np.nan)
        scratch = map(lane_table, (rows, len(circuit.cues_off), 2))
        self.work = Workspace._make(
            [held, lane_table(tables, rows), *scratch, np.zeros(circuit.odds.shape[1], np.uint32)]
        )

    def log_likelihood(
        self, particles: np.ndarray, observations: np.ndarray, counts: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        """Each particle's log probability of the observations, given their actions, each seen `counts` times.

        Unless `gradient` is empty, the derivatives by the weights are written into it.
        """
        return _log_likelihood(self.circuit, self.work, particles, observations, counts, gradient)

    def log_likelihood_of(self, particles: np.ndarray, observation: np.ndarray) -> np.ndarray:
        """`log_likelihood`, of one observation."""
        return self.log_likelihood(particles, observation.reshape(1, -1), self.once, particles[:0])

    def predict(self, particles: np.ndarray, importance: np.ndarray, cues: np.ndarray) -> np.ndarray:
        """P(outcome | cues, action) as action x outcome, averaged over particles with these importance."""
        return _infer(self.circuit, self.work, particles, importance, cues, np.zeros(0))

    def cause_probabilities(self, particles: np.ndarray, importance: np.ndarray, cues: np.ndarray) -> np.ndarray:
        """P(cause | cues) for each cause, averaged likewise."""
        states = np.zeros(len(self.circuit.cues_off))
        _infer(self.circuit, self.work, particles, importance, cues, states)
        return states @ (np.arange(len(states))[:, None] >> np.arange(len(self.network.causes)) & 1)


@compiled
def _table_for(circuit: Circuit, work: Workspace, particles: np.ndarray, first: int) -> np.ndarray:
    slot = first // LANES % len(work.tables)
    evaluate(circuit.steps, particles, first, work.held[slot], work.tables[slot])
    return work.tables[slot]


@compiled
def _nodes_on(values: np.ndarray, work: Workspace) -> np.ndarray:
    found = 0
    for node in range(len(values)):
        if values[node]:
            work.on[found] = node
            found += 1
    return work.on[:found]


@compiled
def _join(start: np.ndarray, odds: np.ndarray, on: np.ndarray, table: np.ndarray, work: Workspace) -> None:
    """Multiply each state's `start` row by the `odds` of the nodes that are `on`, and sum over the states."""
    total = each(0.0)
    for state in range(len(start)):
        joint = load(table, start[state])
        for place in range(len(on)):
            joint = joint * load(table, odds[on[place], state])
        store(work.joint, state, joint)
        total = total + joint
    store(work.sums, TOTAL, total)


@compiled
def _credit(start: np.ndarray, odds: np.ndarray, on: np.ndarray, count: float, work: Workspace) -> None:
    """After `_join`, add each state's expected count to the slope of each of its factors."""
    scale = each(count) / load(work.sums, TOTAL)
    for state in range(len(start)):
        expected = load(work.joint, state) * scale
        add_to(work.slopes, start[state], expected)
        for place in range(len(on)):
            add_to(work.slopes, odds[on[place], state], expected)


@compiled
def _log_likelihood(
    circuit: Circuit,
    work: Workspace,
    particles: np.ndarray,
    observations: np.ndarray,
    counts: np.ndarray,
    gradient: np.ndarray,
) -> np.ndarray:
    result, total, visible = np.zeros(particles.shape[1]), work.sums[TOTAL], observations.shape[1] - 1
    for first in range(0, len(result), LANES):
        table, lanes = _table_for(circuit, work, particles, first), min(LANES, len(result) - first)
        for row in range(len(table) if len(gradient) else 0):
            store(work.slopes, row, each(0.0))
        for index in range(len(counts)):
            on, action = _nodes_on(observations[index, :visible], work), observations[index, visible]
            _join(circuit.all_off[action], circuit.odds[action], on, table, work)
            for lane in range(lanes):
                probability = total[lane] if TINY < total[lane] < 2 else TINY
                result[first + lane] += counts[index] * math.log(probability)
            if len(gradient):
                _credit(circuit.all_off[action], circuit.odds[action], on, counts[index], work)
        if len(gradient):
            differentiate(circuit.steps, table, work.slopes)
            for link in range(len(gradient)):
                for lane in range(lanes):
                    gradient[link, first + lane] = work.slopes[link, lane]
    return result


@compiled
def _infer(
    circuit: Circuit,
    work: Workspace,
    particles: np.ndarray,
    importance: np.ndarray,
    cues: np.ndarray,
    states: np.ndarray,
) -> np.ndarray:
    """Given the cues alone, the probability of each outcome after each action. Each state's is added to `states`."""
    actions, outcomes = circuit.outcome_off.shape[:2]
    expected, scale = np.zeros((actions, outcomes)), work.sums[TOTAL]
    for first in range(0, len(importance), LANES):
        table, lanes = _table_for(circuit, work, particles, first), min(LANES, len(importance) - first)
        _join(circuit.cues_off, circuit.odds[0], _nodes_on(cues, work), table, work)
        for lane in range(lanes):
            scale[lane] = importance[first + lane] / max(scale[lane], TINY)
        for state in range(len(states)):
            for lane in range(lanes):
                states[state] += work.joint[state, lane] * scale[lane]
        for action in range(actions):
            for outcome in range(outcomes):
                chance, off, mean = each(0.0), circuit.outcome_off[action, outcome], 0.0
                for state in range(len(off)):
                    chance = chance + load(work.joint, state) * (each(1.0) - load(table, off[state]))
                store(work.sums, CHANCE, chance)
                for lane in range(lanes):
                    mean += work.sums[CHANCE, lane] * scale[lane]
                expected[action, outcome] += mean
    return expected
