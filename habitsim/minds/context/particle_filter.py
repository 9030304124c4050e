"""Uncertainty about which trials share a cause.

A hypothesis sorts all past trials into causes. It is stored as the list of its causes' rows in the world model,
padded with row 0, the cause that has seen nothing. Particles with the same hypothesis are stored once, with a weight,
so the cost depends on how much the particles disagree and not on their number.

During a trial, Bayes' rule over the pairs (hypothesis h, its cause c) is

    P(h, c) = scale[h] * score[c]

where `score` is the cause's prior weight times the likelihood of each observation so far, and `scale` is the
hypothesis's weight over the total prior weight of its causes. A cause's `support` sums `scale` over its hypotheses.
"""

import math
from typing import NamedTuple

import numpy as np

from habitsim import (
    BaseParticleFilter,
    CausePrior,
    Parameter,
    compiled,
    constant,
    draw_binomial,
    draw_event,
    is_steered,
)
from habitsim.minds.context.duplicates import HashTable, first_equal_rows
from habitsim.minds.context.world_model import FIRST_ROOM
from habitsim.minds.inactivity import InactivityRule

FIRST_PLACES = 10  # for a hypothesis's causes. Without a limit, more are added as they fill
LIKELY, OPENING, UNLIKELY, REMOTE = range(4)  # pools of (hypothesis, cause) pairs


class Generation(NamedTuple):
    """Hypotheses and their weights."""

    causes: np.ndarray  # hypothesis x place
    weights: np.ndarray


class Posterior(NamedTuple):
    """P(h, c) within a trial."""

    scale: np.ndarray
    score: np.ndarray
    support: np.ndarray
    belief: np.ndarray  # P(c) = score * support


class Pools(NamedTuple):
    """The particles that are to be dealt, and the pairs' probability, in each of the pools."""

    masses: np.ndarray
    counts: np.ndarray


@compiled
class ParticleFilter(BaseParticleFilter):
    """Holds weighted hypotheses about past trials, and the belief about the cause of the current one."""

    parts = {"cause_prior": CausePrior}

    particles = Parameter(
        3000, "Particles. Fewer make a rat slower to open a cause", minimum=1, maximum=10**9, log=True
    )
    inference = Parameter("particles", "Sample particles, or keep the heaviest", choices=("particles", "enumerate"))
    hypotheses = Parameter(500, "Hypotheses kept by inference=enumerate", minimum=1, maximum=10**6)
    max_causes = Parameter(0, "Most causes in one hypothesis; 0 for no limit", minimum=0, maximum=200, assignable=False)

    _inactivity_rules = (
        InactivityRule(("hypotheses",), {"inference": "particles"}),
        InactivityRule(("particles",), {"inference": "enumerate"}),
    )

    cause_prior: CausePrior

    def setup(self) -> None:
        self.held, self.causes = 1, 1  # hypotheses, and the world model's rows that they use
        self.kept_mass = 1.0  # the product over trials of the posterior mass that enumeration kept
        places, self.pools = self.max_causes or FIRST_PLACES, Pools(np.zeros(4), np.zeros(4, np.int64))
        self.current = Generation(np.zeros((1, places), np.int32), np.ones(1))
        self.make_room(FIRST_ROOM // 2 * places, places, FIRST_ROOM)

    @constant
    def enumerated(self) -> int:
        """The number of hypotheses to keep at their true weights; 0 to sample particles."""
        return self.hypotheses if self.inference == "enumerate" else 0

    def distinct(self) -> np.ndarray:
        """The distinct hypotheses: each row lists rows of the world model, in the order that the causes arose."""
        return self.current.causes[: self.held]

    def weights(self) -> np.ndarray:
        """The probability of each hypothesis at the end of the last trial."""
        return self.current.weights[: self.held]

    def belief(self) -> np.ndarray:
        """During a trial, the probability that it belongs to each row of the world model."""
        return self.posterior.belief[: self.causes]

    def begin_trial(self, prior_weights: np.ndarray, log_likelihood: np.ndarray) -> None:
        """Combine the old causes' prior weights, and a new one's, with the evidence of the cues and the start state."""
        if not len(prior_weights) == len(log_likelihood) == self.causes:
            raise IndexError("the prior weights and the likelihood need one entry for each cause")
        new_weight = self.cause_prior.new_weight() if self.causes > 1 else 1.0  # the first trial opens a cause
        _apply_prior(self.posterior, self.distinct(), self.weights(), prior_weights, new_weight)
        _apply_bayes_rule(self.posterior, _relative_likelihood(self.posterior, log_likelihood))

    def update(self, likelihood: np.ndarray) -> float:
        """Apply Bayes' rule to an observation, and return the probability that it had."""
        if len(likelihood) != self.causes:
            raise IndexError("the likelihood needs one entry for each cause")
        return _apply_bayes_rule(self.posterior, likelihood)

    def cause_posterior(self, out: np.ndarray) -> None:
        """During a trial, write the probability that it belongs to the first cause, the second, and so on.

        The last entry of `out` takes any that come later.
        """
        _posterior_by_order(self.distinct(), self.posterior, out)

    def resample(self, stream: np.ndarray) -> np.ndarray:
        """Assign the trial to a cause in each new hypothesis, and return the causes that it joins."""
        particles, new_numbers = 0 if self.enumerated else self.particles, self.new_numbers[: self.causes]
        pooled = _fill_pools(self.pools, self.distinct(), self.posterior, particles, stream)
        self.held, joined = _extend(
            self.current,
            self.held,
            self.offspring,
            self.posterior,
            new_numbers,
            self.old_numbers,
            (self.pools, particles, pooled),
            stream,
        )
        self.causes += joined
        return self.old_numbers[:joined]

    def merge(self, duplicates: np.ndarray) -> None:
        """Keep equal hypotheses once, given which causes are equal. When enumerating, drop the lightest."""
        self.held = _merge(self.distinct(), self.weights(), duplicates, self.hash_table)
        if 0 < self.enumerated < self.held:
            self.kept_mass *= 1 - _keep_heaviest(self.distinct(), self.weights(), self.enumerated)
            self.held = self.enumerated

    def keep_best(self) -> None:
        """Drop all hypotheses but the most probable."""
        _keep_heaviest(self.distinct(), self.weights(), 1)
        self.held = 1

    def causes_in_use(self) -> np.ndarray:
        """Renumber the causes that some hypothesis still holds, and return their old numbers."""
        self.causes = _renumber(self.distinct(), self.new_numbers[: self.causes], self.old_numbers)
        return self.old_numbers[: self.causes]

    def room_needed(self) -> tuple[int, int]:
        """The most hypotheses, and places in one, that the next trial can need."""
        places = self.current.causes.shape[1]
        if not self.max_causes and _any_full(self.distinct()):
            places = places * 3 // 2
        return (self.held * places if self.enumerated else min(self.held * places, self.particles)), places

    def make_room(self, hypotheses: int, places: int, causes: int) -> None:
        """Allow this many hypotheses, places in each, and causes."""
        held, weights = self.distinct(), self.weights()
        self.current, self.offspring = (
            Generation(np.zeros((hypotheses, places), np.int32), np.zeros(hypotheses)) for _ in range(2)
        )
        self.distinct()[:, : held.shape[1]], self.weights()[:] = held, weights
        self.posterior = Posterior(np.zeros(hypotheses), *np.zeros((3, causes)))
        self.hash_table = HashTable.for_rows(hypotheses)
        self.new_numbers, self.old_numbers = np.zeros((2, causes), np.int64)


@compiled
def _apply_prior(
    posterior: Posterior, hypotheses: np.ndarray, weights: np.ndarray, prior_weights: np.ndarray, new_weight: float
) -> None:
    scale, score, support, _ = posterior
    for cause in range(len(prior_weights)):
        score[cause], support[cause] = prior_weights[cause] if cause else new_weight, 0.0
        if not 0 <= score[cause] < math.inf:
            raise ValueError("a cause's prior weight must be a finite number, and not negative")
    for index in range(len(hypotheses)):
        total = 0.0
        for cause in hypotheses[index]:
            total += score[cause]
            if cause == 0:
                break
        scale[index] = weights[index] / total
        for cause in hypotheses[index]:
            support[cause] += scale[index]
            if cause == 0:
                break


@compiled
def _relative_likelihood(posterior: Posterior, log_likelihood: np.ndarray) -> np.ndarray:
    """Each cause's likelihood over that of the best one that is possible, so that it cannot underflow."""
    best, likelihood = -math.inf, posterior.belief[: len(log_likelihood)]
    for cause in range(len(likelihood)):
        possible = posterior.score[cause] * posterior.support[cause] > 1e-300
        likelihood[cause] = log_likelihood[cause] if possible else -math.inf
        best = max(best, likelihood[cause])
    for cause in range(len(likelihood)):
        likelihood[cause] = math.exp(likelihood[cause] - best) if likelihood[cause] != best else 1.0
    return likelihood


@compiled
def _apply_bayes_rule(posterior: Posterior, likelihood: np.ndarray) -> float:
    _, score, support, belief = posterior
    evidence = 0.0
    for cause in range(len(likelihood)):
        score[cause] *= likelihood[cause]
        evidence += score[cause] * support[cause]
    for cause in range(len(likelihood)):
        score[cause] /= evidence
        belief[cause] = score[cause] * support[cause]
    return evidence


@compiled
def _posterior_by_order(hypotheses: np.ndarray, posterior: Posterior, out: np.ndarray) -> None:
    for place in range(len(out)):
        out[place] = 0
    for index in range(len(hypotheses)):
        for place in range(hypotheses.shape[1]):
            out[min(place, len(out) - 1)] += posterior.scale[index] * posterior.score[hypotheses[index, place]]
            if hypotheses[index, place] == 0:
                break


@compiled
def _pool_of(cause: int, expected_copies: float) -> int:
    if cause == 0:
        return OPENING
    return LIKELY if expected_copies > 0.05 else UNLIKELY if expected_copies > 2e-4 else REMOTE


@compiled
def _fill_pools(pools: Pools, hypotheses: np.ndarray, posterior: Posterior, particles: int, stream: np.ndarray) -> bool:
    """A replay first draws how many particles take each rare turn, which it can steer. Otherwise all are `LIKELY`.

    Return whether the other pools are in use.
    """
    (masses, counts), pooled = pools, particles > 0 and is_steered(stream)
    for pool in range(len(masses)):
        masses[pool], counts[pool] = 0.0, 0
    for index in range(len(hypotheses)):
        for cause in hypotheses[index]:
            mass = posterior.scale[index] * posterior.score[cause]
            masses[_pool_of(cause, mass * particles) if pooled else LIKELY] += mass
            if cause == 0:
                break
    if not masses[LIKELY] + masses[OPENING] + masses[UNLIKELY] + masses[REMOTE] > 0:
        raise ValueError("the trial is impossible under every cause")
    for pool in range(REMOTE if pooled else LIKELY, LIKELY, -1):
        others = 0.0
        for other in range(pool):
            others += masses[other]
        counts[pool] = draw_event(stream, particles, masses[pool] / (masses[pool] + others) if masses[pool] else 0.0)
        particles -= counts[pool]
    counts[LIKELY] = particles
    return pooled


@compiled
def _extend(
    current: Generation,
    held: int,
    offspring: Generation,
    posterior: Posterior,
    extended_as: np.ndarray,
    joined: np.ndarray,
    deal: tuple[Pools, int, bool],
    stream: np.ndarray,
) -> tuple[int, int]:
    """Deal each pool's particles over its (hypothesis, cause) pairs in one multinomial draw; with 0, keep them all.

    Return the numbers of new hypotheses and of causes that the trial has `joined`.
    """
    parents, children, scale, score = current.causes, offspring.causes, posterior.scale, posterior.score
    for cause in range(len(extended_as)):
        extended_as[cause] = 0
    born, grown, ((mass_left, left), particles, pooled) = 0, 0, deal
    for parent in range(held):
        for place in range(parents.shape[1]):
            cause = parents[parent, place]
            mass = weight = scale[parent] * score[cause]
            if particles and mass > 0:
                pool = _pool_of(cause, mass * particles) if pooled else LIKELY
                copies = left[pool]
                if mass < mass_left[pool] and (copies or not pooled):
                    copies = draw_binomial(stream, copies, mass / mass_left[pool])
                mass_left[pool], left[pool], weight = mass_left[pool] - mass, left[pool] - copies, copies / particles
            if weight > 0:
                if extended_as[cause] == 0:
                    extended_as[cause], joined[grown] = len(extended_as) + grown, cause
                    grown += 1
                for column in range(parents.shape[1]):
                    children[born, column] = parents[parent, column]
                children[born, place], offspring.weights[born] = extended_as[cause], weight
                born += 1
            if cause == 0:
                break
    for pool in range(len(left)):
        if left[pool]:  # only rounding leaves any
            offspring.weights[born - 1] += left[pool] / particles
    for child in range(born):
        current.weights[child] = offspring.weights[child]
        for column in range(parents.shape[1]):
            parents[child, column] = children[child, column]
    return born, grown


@compiled
def _any_full(hypotheses: np.ndarray) -> bool:
    full = False
    for index in range(len(hypotheses)):
        full |= hypotheses[index, hypotheses.shape[1] - 1] != 0
    return full


@compiled
def _move_up(hypotheses: np.ndarray, weights: np.ndarray, source: int, target: int) -> None:
    weights[target] = weights[source]
    for place in range(hypotheses.shape[1]):
        hypotheses[target, place] = hypotheses[source, place]


@compiled
def _translate(hypotheses: np.ndarray, new_numbers: np.ndarray) -> None:
    for index in range(len(hypotheses)):
        for place in range(hypotheses.shape[1]):
            if hypotheses[index, place] == 0:
                break
            hypotheses[index, place] = new_numbers[hypotheses[index, place]]


@compiled
def _merge(hypotheses: np.ndarray, weights: np.ndarray, equal_causes: np.ndarray, scratch: HashTable) -> int:
    _translate(hypotheses, equal_causes)
    firsts, kept = first_equal_rows(hypotheses, hypotheses.shape[1], scratch), 0
    for index in range(len(firsts)):
        if firsts[index] != index:
            weights[firsts[index]] += weights[index]
    for index in range(len(firsts)):
        if firsts[index] == index:
            _move_up(hypotheses, weights, index, kept)
            kept += 1
    return kept


@compiled
def _count_from(values: np.ndarray, least: float) -> int:
    count = 0
    for index in range(len(values)):
        count += values[index] >= least
    return count


@compiled
def _keep_heaviest(hypotheses: np.ndarray, weights: np.ndarray, count: int) -> float:
    """Move the `count` heaviest hypotheses to the top, renormalised, and return the mass of the rest."""
    cut, above = 0.0, math.inf  # np.partition is slow to compile, so narrow in on the cut, in a scattered order
    for index in range(len(weights)):
        pivot = weights[index * 2654435761 % len(weights)]
        if cut < pivot < above:
            cut, above = (pivot, above) if _count_from(weights, pivot) >= count else (cut, pivot)
    ties, kept, dropped, total = count - _count_from(weights, above), 0, 0.0, 0.0
    for index in range(len(weights)):
        if weights[index] > cut or (weights[index] == cut and ties > 0):
            ties -= weights[index] == cut
            total += weights[index]
            _move_up(hypotheses, weights, index, kept)
            kept += 1
        else:
            dropped += weights[index]
    for index in range(count):
        weights[index] /= total
    return dropped


@compiled
def _renumber(hypotheses: np.ndarray, new_numbers: np.ndarray, old_numbers: np.ndarray) -> int:
    for cause in range(len(new_numbers)):
        new_numbers[cause] = 0
    for index in range(len(hypotheses)):
        for cause in hypotheses[index]:
            if cause == 0:
                break
            new_numbers[cause] = 1
    kept, old_numbers[0] = 1, 0
    for cause in range(1, len(new_numbers)):
        if new_numbers[cause]:
            new_numbers[cause], old_numbers[kept] = kept, cause
            kept += 1
    _translate(hypotheses, new_numbers)
    return kept
