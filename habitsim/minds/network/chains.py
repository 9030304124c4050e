"""The paper's own method: MCMC over the whole history at once, in several chains that check each other."""

from typing import NamedTuple

import numpy as np

from habitsim import compiled
from habitsim.compiling.driver import Driver
from habitsim.minds.network.history import History
from habitsim.minds.network.moves import Mover
from habitsim.minds.network.structure import Network
from habitsim.minds.network.world_model import WorldModel

LEAPS = 16
MOST_R_HAT, LEAST_EFFECTIVE_DRAWS = 1.05, 100  # for every weight, if the chains are to count as converged
BATCH = 100  # moves in one compiled call, which cannot see Ctrl-C


class Diagnostics(NamedTuple):
    """The worst values over the weights."""

    r_hat: float
    effective_draws: float

    @property
    def converged(self) -> bool:
        return self.r_hat <= MOST_R_HAT and self.effective_draws >= LEAST_EFFECTIVE_DRAWS


def run_chains(
    network: Network, world: WorldModel, history: History, chains: int, warmup: int, draws: int, stream: np.ndarray
) -> np.ndarray:
    """Draws from the posterior, as link x chain x draw. Each chain starts from its own draw from the prior."""
    sampler = _Chains(Mover(network, LEAPS, stratified=False, turns=1), world, history, chains, stream)
    # The first half of the warm-up lets the data in gradually. Tuning fades in the second, and then stops.
    progress = np.arange(warmup + draws) / warmup
    powers = max(history.counts().sum(), 1.0) ** np.minimum(2 * progress - 1, 0)
    adaptations = np.clip(1 - progress, 0, 0.5)
    trace, driver = np.empty((warmup + draws, *sampler.particles.shape)), Driver()
    for first in range(0, len(trace), BATCH):
        batch = slice(first, first + BATCH)
        driver.load(sampler).run(powers[batch], adaptations[batch], trace[batch])
    return np.ascontiguousarray(trace[warmup:].transpose(1, 2, 0))


@compiled
class _Chains:
    def __init__(self, mover: Mover, world: WorldModel, history: History, chains: int, stream: np.ndarray) -> None:
        self.mover, self.world, self.history, self.stream = mover, world, history, stream
        self.particles, self.tempered = mover.draw(chains, stream), history.counts().copy()

    def run(self, powers: np.ndarray, adaptations: np.ndarray, trace: np.ndarray) -> None:
        particles, observations, counts = self.particles, self.history.observations(), self.history.counts()
        for index in range(len(trace)):
            for row in range(len(counts)):
                self.tempered[row] = counts[row] * powers[index]
            self.mover.move(particles, self.world, observations, self.tempered, adaptations[index], self.stream)
            for link in range(len(particles)):
                for chain in range(particles.shape[1]):
                    trace[index, link, chain] = particles[link, chain]


def diagnose(draws: np.ndarray) -> Diagnostics:
    """Rank-normalised split R-hat and bulk effective sample size, leaving out links that no draw has."""
    from arviz_stats.base import array_stats

    varying = draws[draws.any(axis=(1, 2))]
    if not len(varying):
        return Diagnostics(1.0, float(draws[0].size))
    with np.errstate(divide="ignore", invalid="ignore"):  # a chain that never moves has no variance
        r_hat, size = array_stats.rhat(varying, method="rank"), array_stats.ess(varying, method="bulk")
    return Diagnostics(float(np.nan_to_num(r_hat, nan=np.inf, posinf=np.inf).max()), float(np.nan_to_num(size).min()))
