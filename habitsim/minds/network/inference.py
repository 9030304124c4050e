"""Which sample of the weights a rat consults, and how far that sample can be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from habitsim import compiled
from habitsim.minds.network.chains import LEAST_EFFECTIVE_DRAWS, MOST_R_HAT, Diagnostics, diagnose, run_chains
from habitsim.minds.network.particle_filter import ParticleFilter
from habitsim.minds.network.structure import Network
from habitsim.minds.network.world_model import WorldModel
from habitsim.minds.streams import make_streams

LEAST_EFFECTIVE_PARTICLES = 10
CONSULTED_DRAWS = 2000  # the chains are thinned to about this many


@compiled
class Inference:
    """The rat consults its particle filter in every trial."""

    def sample(self, online: ParticleFilter, world: WorldModel, probe: bool) -> tuple[np.ndarray, np.ndarray]:
        """Sets of weights, as link x particle, and their importance."""
        return online.samples, online.importance

    def summary(self, online: ParticleFilter, world: WorldModel) -> dict[str, Any]:
        return {"effective_particles": online.effective_size()}


class ChainInference(Inference):
    """Train, fit, then test, as in the paper: probe trials consult MCMC chains fitted to the whole history.

    The paper has no way to choose while learning, so the particle filter still guides the other trials.
    """

    def __init__(self, network: Network, chains: int, warmup: int, draws: int, key: int) -> None:
        self.network, self.chains, self.warmup, self.draws, self.key = network, chains, warmup, draws, key
        self.fitted_to = -1  # observations
        self.particles, self.importance = np.empty((0, 0)), np.empty(0)
        self.worst = Diagnostics(0.0, np.inf)  # over every fit so far

    def sample(self, online: ParticleFilter, world: WorldModel, probe: bool) -> tuple[np.ndarray, np.ndarray]:
        if not probe:
            return super().sample(online, world, probe)
        if self.fitted_to != online.seen:
            # A stream of its own, so that a probe leaves no trace.
            stream = make_streams((self.key, "chains"), np.array([online.seen]))[0]
            draws = run_chains(self.network, world, online.history, self.chains, self.warmup, self.draws, stream)
            thinned = draws[:, :, :: max(1, self.chains * self.draws // CONSULTED_DRAWS)]
            self.particles, self.fitted_to = thinned.reshape(len(draws), -1).copy(), online.seen
            self.importance = np.full(thinned[0].size, 1 / thinned[0].size)
            r_hat, size = diagnose(draws)
            self.worst = Diagnostics(max(r_hat, self.worst.r_hat), min(size, self.worst.effective_draws))
        return self.particles, self.importance

    def summary(self, online: ParticleFilter, world: WorldModel) -> dict[str, Any]:
        self.sample(online, world, True)
        return super().summary(online, world) | self.worst._asdict() | {"converged": self.worst.converged}


def sampler_remarks(rats: Mapping[str, np.ndarray]) -> list[str]:
    """What to tell the user about the samplers, given the columns of a rats table."""
    said = []
    particles, r_hat, size = (
        np.asarray(rats.get(name, ()), float) for name in ("effective_particles", *Diagnostics._fields)
    )
    if thin := np.count_nonzero(particles < LEAST_EFFECTIVE_PARTICLES):
        said.append(
            f"The particle filter has not converged in {thin:,} of {len(particles):,} rats: they end with under "
            f"{LEAST_EFFECTIVE_PARTICLES} effective particles. Raise particles or moves."
        )
    if fits := [Diagnostics(*pair) for pair in zip(r_hat, size, strict=True) if not np.isnan(pair[0])]:
        figures = (
            f"R-hat is at most {np.nanmax(r_hat):.3f} and the effective sample size at least {np.nanmin(size):,.0f}"
        )
        if failed := sum(not fit.converged for fit in fits):
            said.append(
                f"MCMC has not converged in {failed:,} of {len(fits):,} rats: {figures}, where every weight needs "
                f"{MOST_R_HAT} and {LEAST_EFFECTIVE_DRAWS}. Raise warmup and draws."
            )
        else:
            said.append(f"MCMC converged in every rat: {figures}.")
    return said
