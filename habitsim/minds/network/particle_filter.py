"""Uncertainty about the network's weights: resample-move sequential Monte Carlo.

A particle is one value for every weight, and its *importance* is its probability, which each observation updates.
When a few particles hold most of it, the particles are resampled and then moved by MCMC on the whole history.
An observation that would leave too few is tempered in: learned a fraction at a time, with moves in between.
"""

import math

import numpy as np

from habitsim import BaseParticleFilter, Parameter, compiled, draw_uniform
from habitsim.minds.network.history import History
from habitsim.minds.network.moves import Mover
from habitsim.minds.network.world_model import WorldModel

RESAMPLE_BELOW, TEMPER_BELOW = 0.3, 0.2  # effective sample size, over the number of particles
LONGEST_REST = 100  # observations between moves, however even the particles' importance is
SMALLEST_FRACTION = 2.0**-10  # of an observation, so that tempering always ends


@compiled
class ParticleFilter(BaseParticleFilter):
    """Holds weighted samples from the posterior over the weights, and updates them one observation at a time."""

    particles = Parameter(64, "Particles: samples of all the weights", minimum=1, maximum=100_000, assignable=False)
    moves = Parameter(1, "MCMC moves after each resampling", minimum=0, maximum=1000)

    def setup(self) -> None:
        network = self.mind.network
        self.history, self.mover, self.seen = History(network.nodes), Mover(network), 0
        self.surprise = math.nan  # -log P(the latest observation)
        self.samples = self.mover.draw(self.particles, self.stream)  # link x particle
        self.importance = np.full(self.particles, 1 / self.particles)

    def weights(self) -> np.ndarray:
        return self.importance

    def update(self, world: WorldModel, observation: np.ndarray, stream: np.ndarray) -> None:
        """Learn from one observation."""
        self.seen += 1
        left = 1.0
        while left > 0:
            log_likelihood = world.log_likelihood_of(self.samples, observation)
            fraction, evenness, evidence = _reweight(self.importance, log_likelihood, left)
            if left == 1:
                self.surprise = -evidence
            self.history.add(observation, fraction)
            left -= fraction
            if left > 0 or evenness < RESAMPLE_BELOW or self.seen % LONGEST_REST == 0:
                self.resample(stream)
                self.rejuvenate(world, stream)

    def resample(self, stream: np.ndarray) -> None:
        """Copy each particle in proportion to its importance, and make them equally important."""
        _resample(self.samples, self.importance, stream)

    def rejuvenate(self, world: WorldModel, stream: np.ndarray) -> None:
        """Spread the copies out again."""
        for _ in range(self.moves):
            self.mover.move(self.samples, world, self.history.observations(), self.history.counts(), 1.0, stream)

    def effective_size(self) -> float:
        """The effective number of particles, counting identical ones once."""
        equal = np.unique(self.samples, axis=1, return_inverse=True)[1].ravel()
        return float(1 / np.square(np.bincount(equal, self.importance)).sum())


@compiled
def _tilt(importance: np.ndarray, log_likelihood: np.ndarray, fraction: float, out: np.ndarray) -> tuple[float, float]:
    """Bayes' rule for a fraction of an observation. Return the log evidence and the relative effective size."""
    best, total, squares = -math.inf, 0.0, 0.0
    for particle in range(len(importance)):
        if importance[particle] > 0:
            best = max(best, log_likelihood[particle])
    for particle in range(len(importance)):
        out[particle] = importance[particle] * math.exp(fraction * min(log_likelihood[particle] - best, 0.0))
        total += out[particle]
    for particle in range(len(importance)):
        out[particle] *= 1 / total
        squares += out[particle] * out[particle]
    return fraction * best + math.log(total), 1 / (squares * len(importance))


@compiled
def log_evidence(importance: np.ndarray, log_likelihood: np.ndarray) -> float:
    """The log of the particles' mean likelihood."""
    return _tilt(importance, log_likelihood, 1.0, np.empty(len(importance)))[0]


@compiled
def _reweight(importance: np.ndarray, log_likelihood: np.ndarray, left: float) -> tuple[float, float, float]:
    """Take in as much of what is `left` as the particles can bear.

    Return that fraction, the relative effective size, and the log evidence of all that was left.
    """
    before, fraction = importance.copy(), left
    evidence, evenness = _tilt(before, log_likelihood, fraction, importance)
    while evenness < TEMPER_BELOW and fraction > SMALLEST_FRACTION:
        fraction /= 2
        evenness = _tilt(before, log_likelihood, fraction, importance)[1]
    return fraction, evenness, evidence


@compiled
def _resample(particles: np.ndarray, importance: np.ndarray, stream: np.ndarray) -> None:
    """Systematic resampling: equally spaced pointers into the cumulative importance."""
    parents, count = particles.copy(), len(importance)
    offset, parent, reach = draw_uniform(stream), 0, importance[0]
    for child in range(count):
        while reach < (child + offset) / count and parent < count - 1:
            parent += 1
            reach += importance[parent]
        for link in range(len(particles)):
            particles[link, child] = parents[link, parent]
    importance[:] = 1 / count
