"""Markov chain moves that leave the posterior over the weights unchanged. Both samplers use them.

A move is one Hamiltonian trajectory over the links that a particle has, then a proposal to add or remove
optional links in turn. An absent link is a weight of exactly 0. The likelihood comes from the world model alone.

With *stratified* moves the particles share their random numbers, so that the number that gain or lose a link is
close to its expectation. Each particle's own chances are unchanged, and averages over particles are less noisy.
"""

import math

import numpy as np

from habitsim import compiled, draw_normal, draw_uniform
from habitsim.minds.network.structure import Network
from habitsim.minds.network.world_model import WorldModel

MEAN, SD, INCLUSION = range(3)  # columns of `priors`
STEP_SIZE, ACCEPTANCE = range(2)  # entries of `tuning`
TARGET_ACCEPTANCE = 0.75
PROPOSAL_SCALE = 0.6  # of a logistic distribution that is close to the standard normal
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2  # steps of this size cover the unit interval evenly


@compiled
class Mover:
    """Moves particles in place, and tunes its steps to the posterior's width along each weight."""

    def __init__(self, network: Network, leaps: int = 7, stratified: bool = True, turns: int = 2) -> None:
        """A move tries to add or remove one in `turns` of the optional links."""
        self.stratified, self.turns, self.made = stratified, turns, 0
        self.priors = np.array([(prior.mean, prior.sd, prior.inclusion) for prior in network.priors], float)
        self.optional = np.flatnonzero(self.priors[:, INCLUSION] % 1)
        self.curvature, self.tuning, self.leaps = self.priors[:, SD] ** -2, np.array([0.5, 1.0]), leaps

    def draw(self, count: int, stream: np.ndarray) -> np.ndarray:
        """Particles from the prior, as link x particle."""
        return _draw(self.priors, count, stream)

    def move(
        self,
        particles: np.ndarray,
        world: WorldModel,
        observations: np.ndarray,
        counts: np.ndarray,
        adaptation: float,
        stream: np.ndarray,
    ) -> None:
        """Move each particle once. `adaptation`, from 0 to 1, is how far this move retunes the next."""
        place, gradient = particles.copy(), np.empty(particles.shape)
        current = world.log_likelihood(particles, observations, counts, gradient)
        start_gradient, proposed = gradient.copy(), current
        momentum, steps = _launch(particles, self.curvature, self.tuning[STEP_SIZE], stream)
        energy = _energy(particles, momentum, current, self.priors, self.curvature)
        for leap in range(self.leaps):
            _kick(momentum, place, gradient, self.priors, steps, 1.0 if leap else 0.5)
            _drift(place, momentum, self.curvature, steps)
            proposed = world.log_likelihood(place, observations, counts, gradient)
        _kick(momentum, place, gradient, self.priors, steps, 0.5)
        new_energy = _energy(place, momentum, proposed, self.priors, self.curvature)
        _estimate_curvature(self.curvature, particles, start_gradient, self.priors, adaptation)
        _settle(particles, current, energy, place, proposed, new_energy, self.tuning, adaptation, stream)

        self.made += 1
        for link in self.optional[self.made % self.turns :: self.turns]:
            before = _toggle(particles[link], self.priors[link], self.stratified, stream)
            proposed = world.log_likelihood(particles, observations, counts, gradient[:0])
            _keep_or_restore(particles[link], before, current, proposed, self.priors[link], self.stratified, stream)


@compiled
def _draw(priors: np.ndarray, count: int, stream: np.ndarray) -> np.ndarray:
    particles = np.zeros((len(priors), count))
    for link in range(len(priors)):
        for particle in range(count):
            if draw_uniform(stream) < priors[link, INCLUSION]:
                particles[link, particle] = priors[link, MEAN] + priors[link, SD] * draw_normal(stream)
    return particles


@compiled
def _two_normals(stream: np.ndarray) -> tuple[float, float]:
    """Marsaglia's polar method."""
    while True:
        across, up = 2 * draw_uniform(stream) - 1, 2 * draw_uniform(stream) - 1
        square = across * across + up * up
        if square < 1:
            scale = math.sqrt(-2 * math.log(square) / square)
            return across * scale, up * scale


@compiled
def _launch(
    particles: np.ndarray, curvature: np.ndarray, step_size: float, stream: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Momenta, and a step size for each particle. Varied steps keep a trajectory from returning to its start."""
    momentum, steps = np.zeros(particles.shape), np.empty(particles.shape[1])
    for link in range(len(particles)):
        spread, spare = math.sqrt(curvature[link]), 0.0
        for particle in range(len(steps)):
            if particles[link, particle]:
                draw, spare = (spare, 0.0) if spare else _two_normals(stream)
                momentum[link, particle] = spread * draw
    for particle in range(len(steps)):
        steps[particle] = step_size * (0.5 + draw_uniform(stream))
    return momentum, steps


@compiled
def _kick(
    momentum: np.ndarray, place: np.ndarray, gradient: np.ndarray, priors: np.ndarray, steps: np.ndarray, portion: float
) -> None:
    for link in range(len(place)):
        mean, precision = priors[link, MEAN], 1 / priors[link, SD] ** 2
        for particle in range(len(steps)):
            weight = place[link, particle]
            slope = gradient[link, particle] + (mean - weight) * precision
            momentum[link, particle] += portion * steps[particle] * (slope if weight else 0.0)


@compiled
def _drift(place: np.ndarray, momentum: np.ndarray, curvature: np.ndarray, steps: np.ndarray) -> None:
    for link in range(len(place)):
        lightness = 1 / curvature[link]
        for particle in range(len(steps)):
            place[link, particle] += steps[particle] * lightness * momentum[link, particle]


@compiled
def _energy(
    place: np.ndarray, momentum: np.ndarray, log_likelihood: np.ndarray, priors: np.ndarray, curvature: np.ndarray
) -> np.ndarray:
    """The Hamiltonian. An absent link adds the same amount at both ends of a trajectory."""
    energy = np.empty(len(log_likelihood))
    for particle in range(len(energy)):
        energy[particle] = -log_likelihood[particle]
    for link in range(len(place)):
        mean, precision, lightness = priors[link, MEAN], 1 / priors[link, SD] ** 2, 1 / curvature[link]
        for particle in range(len(energy)):
            gap, push = place[link, particle] - mean, momentum[link, particle]
            energy[particle] += (gap * gap * precision + push * push * lightness) / 2
    return energy


@compiled
def _estimate_curvature(
    curvature: np.ndarray, particles: np.ndarray, gradient: np.ndarray, priors: np.ndarray, adaptation: float
) -> None:
    """Under the posterior, the mean squared slope equals the mean curvature."""
    for link in range(len(particles)):
        mean, precision, total, present = priors[link, MEAN], 1 / priors[link, SD] ** 2, 0.0, 0
        for particle in range(particles.shape[1]):
            square = (gradient[link, particle] + (mean - particles[link, particle]) * precision) ** 2
            if particles[link, particle] and square < 1e100:
                total, present = total + square, present + 1
        if present:
            estimate = max(total / present, precision)
            curvature[link] += adaptation * present / (present + 8) * (estimate - curvature[link])


@compiled
def _settle(
    particles: np.ndarray,
    current: np.ndarray,
    energy: np.ndarray,
    place: np.ndarray,
    proposed: np.ndarray,
    new_energy: np.ndarray,
    tuning: np.ndarray,
    adaptation: float,
    stream: np.ndarray,
) -> None:
    """Accept or reject each trajectory, and retune the step size."""
    acceptance = 0.0
    for particle in range(len(current)):
        drop = energy[particle] - new_energy[particle]
        chance = math.exp(min(drop, 0.0)) if math.isfinite(drop) else 0.0
        acceptance += chance / len(current)
        if draw_uniform(stream) < chance:
            current[particle] = proposed[particle]
            for link in range(len(particles)):
                particles[link, particle] = place[link, particle]
    tuning[ACCEPTANCE] = acceptance
    tuning[STEP_SIZE] = min(tuning[STEP_SIZE] * math.exp(adaptation * (acceptance - TARGET_ACCEPTANCE)), 2.0)


@compiled
def _toggle(weights: np.ndarray, prior: np.ndarray, stratified: bool, stream: np.ndarray) -> np.ndarray:
    """Remove a link where it is present, and propose a weight where it is not. Return the old weights."""
    before, quantile = weights.copy(), draw_uniform(stream)
    for particle in range(len(weights)):
        weights[particle] = 0.0
        if not before[particle]:
            quantile = (quantile + GOLDEN_RATIO) % 1 if stratified else draw_uniform(stream)
            weights[particle] = prior[MEAN] + prior[SD] * PROPOSAL_SCALE * math.log(quantile / (1 - quantile))
    return before


@compiled
def _acceptance(gain: float, weight: float, prior: np.ndarray, death: int) -> float:
    """The Metropolis-Hastings ratio for adding or removing this weight, which raises the log likelihood by `gain`.

    For a birth it is: likelihood ratio * prior odds of the link * normal density / the proposal's logistic density.
    """
    distance = abs(weight - prior[MEAN]) / prior[SD]
    tail = math.exp(-distance / PROPOSAL_SCALE)
    factor = prior[INCLUSION] / (1 - prior[INCLUSION]) * PROPOSAL_SCALE / math.sqrt(2 * math.pi) * (1 + tail) ** 2
    exponent = distance / PROPOSAL_SCALE - distance**2 / 2
    return math.exp(gain - exponent) / factor if death else math.exp(gain + exponent) * factor


@compiled
def _keep_or_restore(
    weights: np.ndarray,
    before: np.ndarray,
    current: np.ndarray,
    proposed: np.ndarray,
    prior: np.ndarray,
    stratified: bool,
    stream: np.ndarray,
) -> None:
    """The Metropolis-Hastings test. Stratified, the chances add up in turn and each whole unit accepts a proposal."""
    for death in range(2):
        running = draw_uniform(stream)
        for particle in range(len(weights)):
            if (before[particle] != 0) == death:
                gain, weight = proposed[particle] - current[particle], before[particle] + weights[particle]
                running = (running if stratified else draw_uniform(stream)) + min(
                    _acceptance(gain, weight, prior, death), 1.0
                )
                if running >= 1:
                    running, current[particle] = running - 1, proposed[particle]
                else:
                    weights[particle] = before[particle]
