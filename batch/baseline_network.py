"""The speed baseline for the network rat: a Numba particle filter with a dense likelihood, on the PIT design.

It follows the equations in docs/network-rat.md, without habitsim. An observation is a row of sounds 1 to 3, levers 1
and 2, foods 1 to 3, and the action. A particle is a table of weights, in which an absent link is 0. Its rows are those
eight visible nodes, then the five causes. Its columns are the parents: the causes, the press and the bias.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

PARTICLES, LEAPS = 64, 20
SOUNDS, CUES, FOODS, VISIBLE, CAUSES = 3, 5, 3, 8, 5
NODES, STATES = VISIBLE + CAUSES, 2**CAUSES
PRESS, WAIT = 0, 1  # an observation's last entry
PRESS_LINK, BIAS, PARENTS = CAUSES, CAUSES + 1, CAUSES + 2
CAUSE_IS_ON = (np.arange(STATES) >> np.arange(CAUSES)[:, None] & 1).astype(float)  # cause x joint state of the causes

compiled = njit(cache=True, error_model="numpy", fastmath={"arcp", "contract", "reassoc"})


def priors() -> np.ndarray:
    """Each weight's mean, SD and chance of being present."""
    table, cues = np.zeros((NODES, PARENTS, 3)), np.arange(CUES)
    table[cues, cues] = 10, 2, 1
    table[:CUES, BIAS] = -6, 1, 1
    table[CUES:VISIBLE, :BIAS] = 0, 4, 0.2
    table[CUES:VISIBLE, BIAS] = -5, 1, 1
    table[VISIBLE:, BIAS] = -2, 1, 1
    return table.transpose(2, 0, 1).copy()


MEAN, SD, INCLUSION = priors()


class Tables(NamedTuple):
    """Working space, reused between calls. The last axis is the joint state of the causes."""

    odds: np.ndarray  # action x visible node: the odds that the node is on
    all_off: np.ndarray  # action: the probability of the state with every visible node off
    visits: np.ndarray  # action: the expected number of bins spent in the state
    joint: np.ndarray


def new_tables() -> Tables:
    return Tables(np.empty((2, VISIBLE, STATES)), np.empty((2, STATES)), np.empty((2, STATES)), np.empty(STATES))


@compiled
def tabulate(weights: np.ndarray, first_action: int, tables: Tables) -> None:
    """Fill `odds` and `all_off` for waiting, and for pressing too if `first_action` is PRESS."""
    odds, all_off, _, cause_odds = tables
    cause_odds[0] = normaliser = 1.0
    for cause in range(CAUSES):  # each cause doubles the states, and multiplies the odds of the new half
        factor, half = np.exp(weights[VISIBLE + cause, BIAS]), 1 << cause
        normaliser *= 1 + factor
        for state in range(half):
            cause_odds[half + state] = cause_odds[state] * factor
    for node in range(VISIBLE):
        odds[WAIT, node, 0] = np.exp(weights[node, BIAS])
        for cause in range(CAUSES):
            factor, half = np.exp(weights[node, cause]) if weights[node, cause] else 1.0, 1 << cause
            for state in range(half):
                odds[WAIT, node, half + state] = odds[WAIT, node, state] * factor
        if first_action == PRESS:
            factor = np.exp(weights[node, PRESS_LINK]) if weights[node, PRESS_LINK] else 1.0
            for state in range(STATES):
                odds[PRESS, node, state] = odds[WAIT, node, state] * factor
    for action in range(first_action, 2):
        for state in range(STATES):
            divisor = normaliser
            for node in range(VISIBLE):
                divisor *= 1 + odds[action, node, state]
            all_off[action, state] = cause_odds[state] / divisor


@compiled
def log_likelihood(
    weights: np.ndarray, observations: np.ndarray, counts: np.ndarray, tables: Tables, gradient: np.ndarray | None
) -> float:
    """Sum out the causes. If given, `gradient` is filled for every link into a visible node, present or not."""
    odds, all_off, visits, joint = tables
    first_action, total = WAIT, 0.0
    for row in range(len(counts)):
        first_action = min(first_action, observations[row, VISIBLE])
    tabulate(weights, first_action, tables)
    if gradient is not None:
        gradient.fill(0.0)
        visits.fill(0.0)
    for row, count in enumerate(counts):
        action, probability = observations[row, VISIBLE], 0.0
        for state in range(STATES):
            joint[state] = all_off[action, state]
        for node in range(VISIBLE):
            if observations[row, node]:
                for state in range(STATES):
                    joint[state] *= odds[action, node, state]
        for state in range(STATES):
            probability += joint[state]
        total += count * np.log(probability)
        if gradient is not None:  # a weight's slope is how often its parent and child were both on, ...
            for state in range(STATES):
                joint[state] *= count / probability
                visits[action, state] += joint[state]
            for cause in range(CAUSES):
                active = 0.0
                for state in range(STATES):
                    active += joint[state] * CAUSE_IS_ON[cause, state]
                gradient[VISIBLE + cause, BIAS] += active
                for node in range(VISIBLE):
                    if observations[row, node]:
                        gradient[node, cause] += active
            for node in range(VISIBLE):
                if observations[row, node]:
                    gradient[node, BIAS] += count
                    gradient[node, PRESS_LINK] += count if action == PRESS else 0.0
    if gradient is not None:  # ... less how often the network expects that
        bins = counts.sum()
        for node in range(VISIBLE, NODES):
            gradient[node, BIAS] -= bins / (1 + np.exp(-weights[node, BIAS]))
        for action in range(first_action, 2):
            for node in range(VISIBLE):
                expected = 0.0
                for state in range(STATES):
                    joint[state] = visits[action, state] * odds[action, node, state] / (1 + odds[action, node, state])
                    expected += joint[state]
                gradient[node, BIAS] -= expected
                gradient[node, PRESS_LINK] -= expected if action == PRESS else 0.0
                for cause in range(CAUSES):
                    expected = 0.0
                    for state in range(STATES):
                        expected += joint[state] * CAUSE_IS_ON[cause, state]
                    gradient[node, cause] -= expected
    return total if np.isfinite(total) else -1e300  # weights so wild that the odds overflow are never accepted


@compiled
def log_likelihoods(particles: np.ndarray, observation: np.ndarray, tables: Tables) -> np.ndarray:
    """Each particle's log likelihood of a table with one row."""
    found, once = np.empty(len(particles)), np.ones(1)
    for index in range(len(particles)):
        found[index] = log_likelihood(particles[index], observation, once, tables, None)
    return found


@compiled
def food_probabilities(particles: np.ndarray, observation: np.ndarray, tables: Tables) -> np.ndarray:
    """Particle x food, given an observation's cues and action."""
    odds, all_off, _, _ = tables
    found, action = np.zeros((len(particles), FOODS)), np.int64(observation[VISIBLE])
    for index in range(len(particles)):
        tabulate(particles[index], action, tables)
        p_cues = 0.0
        for state in range(STATES):
            joint = all_off[action, state]
            for node in range(VISIBLE):
                if node >= CUES:  # the foods are summed out
                    joint *= 1 + odds[action, node, state]
                elif observation[node]:
                    joint *= odds[action, node, state]
            p_cues += joint
            for food in range(FOODS):
                found[index, food] += joint * odds[action, CUES + food, state] / (1 + odds[action, CUES + food, state])
        for food in range(FOODS):
            found[index, food] /= p_cues
    return found


@compiled
def hamiltonian_move(
    weights: np.ndarray,
    observations: np.ndarray,
    counts: np.ndarray,
    tables: Tables,
    step: float,
    rng: np.random.Generator,
) -> float:
    """Move the links that are present, in place. Return the chance that the trajectory had of being accepted."""
    proposal, gradient = weights.copy(), np.empty((NODES, PARENTS))
    links = [(node, parent) for node in range(NODES) for parent in range(PARENTS) if weights[node, parent]]
    momenta = rng.standard_normal(len(links))
    step *= 0.5 + rng.random()
    first_energy = energy = 0.0
    for leap in range(LEAPS + 1):
        energy = -log_likelihood(proposal, observations, counts, tables, gradient)
        for index, link in enumerate(links):
            z = (proposal[link] - MEAN[link]) / SD[link]
            half_kick = step / 2 * (gradient[link] - z / SD[link])
            if leap > 0:  # finish the last leap
                momenta[index] += half_kick
            energy += (z**2 + momenta[index] ** 2) / 2
            if leap < LEAPS:  # begin the next
                momenta[index] += half_kick
                proposal[link] += step * momenta[index]
        if leap == 0:
            first_energy = energy
    acceptance = np.exp(min(first_energy - energy, 0.0)) if np.isfinite(energy) else 0.0
    if rng.random() < acceptance:
        for link in links:
            weights[link] = proposal[link]
    return acceptance


@compiled
def toggle_links(
    weights: np.ndarray, observations: np.ndarray, counts: np.ndarray, tables: Tables, rng: np.random.Generator
) -> None:
    """Propose to remove each optional link, or to add it with a weight from its prior."""
    current = log_likelihood(weights, observations, counts, tables, None)
    for food in range(CUES, VISIBLE):
        for parent in range(BIAS):
            link = food, parent
            before, prior_log_odds = weights[link], np.log(INCLUSION[link] / (1 - INCLUSION[link]))
            weights[link] = 0.0 if before else MEAN[link] + SD[link] * rng.standard_normal()
            proposed = log_likelihood(weights, observations, counts, tables, None)
            if np.log(rng.random()) < proposed - current + (-prior_log_odds if before else prior_log_odds):
                current = proposed
            else:
                weights[link] = before


@compiled
def move_all(
    particles: np.ndarray,
    observations: np.ndarray,
    counts: np.ndarray,
    tables: Tables,
    step: float,
    rng: np.random.Generator,
) -> float:
    """Move each particle once. Return the trajectories' mean chance of acceptance."""
    acceptance = 0.0
    for index in range(len(particles)):
        acceptance += hamiltonian_move(particles[index], observations, counts, tables, step, rng)
        toggle_links(particles[index], observations, counts, tables, rng)
    return acceptance / len(particles)


def observation_of(nodes_on: Sequence[int], action: int) -> bytes:
    """A row as bytes, so that it can be a dictionary's key."""
    row = bytearray(VISIBLE + 1)
    for node in nodes_on:
        row[node] = 1
    row[VISIBLE] = action
    return bytes(row)


def as_rows(*observations: bytes) -> np.ndarray:
    return np.array([list(observation) for observation in observations], np.uint8)


class Rat:
    """A resample-move particle filter over the weights, and the two-part response rule."""

    def __init__(self, rng: np.random.Generator) -> None:
        shape = PARTICLES, NODES, PARENTS
        self.particles = np.where(rng.random(shape) < INCLUSION, rng.normal(MEAN, SD, shape), 0.0)
        self.shares = np.full(PARTICLES, 1 / PARTICLES)
        self.rng, self.step, self.tables = rng, 0.5, new_tables()
        self.counts: dict[bytes, float] = {}
        # Each particle's answers, which hold until the particles move.
        self.scores: dict[bytes, np.ndarray] = {}
        self.forecasts: dict[tuple[tuple[int, ...], int], np.ndarray] = {}

    def history(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct observations, and how often each was seen."""
        return as_rows(*self.counts), np.array(list(self.counts.values()))

    def learn(self, nodes_on: Sequence[int], action: int) -> None:
        """Reweight by one bin, a fraction at a time if all of it would leave too few effective particles."""
        observation, remaining = observation_of(nodes_on, action), 1.0
        fraction = remaining
        while remaining:
            if observation not in self.scores:
                self.scores[observation] = log_likelihoods(self.particles, as_rows(observation), self.tables)
            scores = self.scores[observation]
            shares = self.shares * np.exp(fraction * (scores - scores.max()))
            shares /= shares.sum()
            effective = 1 / (shares @ shares) / PARTICLES
            if effective < 0.35:
                fraction /= 2
                continue
            self.shares = shares
            self.counts[observation] = self.counts.get(observation, 0.0) + fraction
            fraction = remaining = remaining - fraction
            if remaining or effective < 0.5:
                self.resample_and_move()

    def resample_and_move(self) -> None:
        comb = (np.arange(PARTICLES) + self.rng.random()) / PARTICLES
        self.particles = self.particles[self.shares.cumsum()[:-1].searchsorted(comb)]
        self.shares = np.full(PARTICLES, 1 / PARTICLES)
        acceptance = move_all(self.particles, *self.history(), self.tables, self.step, self.rng)
        self.step *= np.exp(acceptance - 0.8)  # steers toward 80% acceptance
        self.scores, self.forecasts = {}, {}

    def expected_foods(self, cues: tuple[int, ...], action: int) -> np.ndarray:
        if (cues, action) not in self.forecasts:
            row = as_rows(observation_of(cues, action))[0]
            self.forecasts[cues, action] = food_probabilities(self.particles, row, self.tables)
        return self.shares @ self.forecasts[cues, action]

    def drive(self, lever: int, *sounds: int) -> float:
        alone, cues = (SOUNDS + lever,), (SOUNDS + lever, *sounds)
        credit = np.maximum(self.expected_foods(alone, PRESS) - self.expected_foods(alone, WAIT), 1e-12)
        credit /= credit.sum()
        return credit @ self.expected_foods(cues, PRESS) + (1 - credit) @ self.expected_foods(cues, WAIT)

    def drives(self, lever: int) -> np.ndarray:
        """The drive at lever 0 or 1 in each test condition: baseline, same, different and general."""
        return np.array([self.drive(lever), *(self.drive(lever, sound) for sound in (lever, 1 - lever, 2))])


def trained_rat(seed: int) -> Rat:
    """A rat after the Pavlovian and instrumental phases. Sound i and lever i bring food i."""
    rng = np.random.default_rng(seed)
    rat = Rat(rng)
    for round_number in range(1, 101):
        for sound in rng.permutation(SOUNDS).tolist():
            rat.learn([sound, CUES + sound] if rng.random() < 0.8 else [sound], WAIT)
            rat.learn([], WAIT)
        if round_number % 20 == 0:
            rat.resample_and_move()
    for lever in (0, 1) * 10:
        for _ in range(100):
            action = PRESS if rng.random() < min(0.25 + 0.5 * rat.drive(lever), 0.9) else WAIT
            fed = action == PRESS and rng.random() < 0.1
            rat.learn([SOUNDS + lever, CUES + lever] if fed else [SOUNDS + lever], action)
        rat.resample_and_move()
    return rat
