"""Both samplers against numerical integration, on a network with one cause, one cue and one food."""

import numpy as np
import pytest
from helpers import network_mind
from scipy.special import expit

import habitsim as hs
from habitsim.minds.network.chains import diagnose, run_chains
from habitsim.minds.network.history import History
from habitsim.minds.network.structure import Nodes, build_network
from habitsim.minds.streams import make_streams

NODES = Nodes(("tone",), ("food",), ("press", "wait"), "wait")
LINKS = {
    ("bias", "cause"): hs.Prior(-0.5, 0.4),
    ("bias", "tone"): hs.Prior(-2, 0.001),
    ("cause", "tone"): hs.Prior(4, 0.001),
    ("bias", "food"): hs.Prior(-2, 1),
    ("cause", "food"): hs.Prior(0, 2, 0.3),
    ("press", "food"): hs.Prior(0.5, 1.5, 0.6),
}
FREE = [0, 3, 4, 5]  # the other two are all but fixed, which leaves four dimensions to integrate
NETWORK = build_network(NODES, LINKS)
COUNTS = {(1, 1, 0): 4, (1, 0, 0): 3, (1, 1, 1): 3, (1, 0, 1): 4, (0, 1, 0): 2, (0, 0, 0): 9, (0, 0, 1): 10}


@pytest.fixture(scope="module")
def exact():
    """Mean, SD and inclusion of each free weight, on a grid with one more point for the absent link."""
    points, masses = [], []
    for prior in (NETWORK.priors[link] for link in FREE):
        z = np.linspace(-5, 5, 36)
        points.append(np.append(prior.mean + prior.sd * z, 0))
        masses.append(np.append(prior.inclusion * np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum(), 1 - prior.inclusion))
    cause_bias, food_bias, from_cause, from_press = grid = np.ix_(*points)
    a, b, c, d = np.ix_(*masses)
    posterior = a * b * c * d
    for (tone, food, action), count in COUNTS.items():
        chance = 0
        for cause in (0, 1):
            inputs = cause_bias, -2 + 4 * cause, food_bias + cause * from_cause + (action == 0) * from_press
            of_cause, of_tone, of_food = (
                expit(x if on else -x) for x, on in zip(inputs, (cause, tone, food), strict=True)
            )
            chance = chance + of_cause * of_tone * of_food
        posterior = posterior * chance**count
    posterior /= posterior.sum()
    return moments(np.array([np.broadcast_to(axis, posterior.shape).ravel() for axis in grid]), posterior.ravel())


def moments(weights, shares):
    mean = weights @ shares
    return np.array([mean, np.sqrt(weights**2 @ shares - mean**2), (weights != 0) @ shares])


def assert_close(found, exact, samples):
    """Within four standard errors of this many independent samples."""
    _, sd, inclusion = exact
    errors = np.array([sd, sd, np.sqrt(np.maximum(inclusion * (1 - inclusion), 1e-9))]) / np.sqrt(samples)
    assert (abs(found - exact) < 4 * errors).all(), (found, exact)


def stream(seed):
    return make_streams("test", np.array([seed]))[0]


def filtered(seed, particles, **options):
    mind = network_mind(NETWORK, seed, particles=particles, **options)
    numbers, world, online = mind.stream, mind.world_model, mind.particle_filter
    trials = np.repeat(np.array(list(COUNTS), np.uint8), list(COUNTS.values()), axis=0)
    for observation in np.random.default_rng(seed).permutation(trials):
        online.update(world, observation, numbers)
    return online


def test_the_integral_leaves_both_optional_links_in_doubt(exact):
    assert ((exact[2, 2:] > 0.2) & (exact[2, 2:] < 0.95)).all()


@pytest.mark.parametrize("seed", range(3))
def test_particle_filter_matches_integration(exact, seed):
    online = filtered(seed, 20_000)
    assert_close(moments(online.samples[FREE], online.importance), exact, samples=5000)
    history = dict(zip(map(tuple, online.history.observations().tolist()), online.history.counts(), strict=True))
    assert history == pytest.approx(COUNTS)


def test_stratified_moves_keep_a_small_filter_on_the_posterior(exact):
    online, world, numbers, visited = filtered(0, 64), network_mind(NETWORK).world_model, stream(1), []
    for _ in range(600):
        online.mover.move(online.samples, world, online.history.observations(), online.history.counts(), 0.0, numbers)
        visited.append(online.samples[FREE])
    pooled = np.hstack(visited[50:])
    assert_close(moments(pooled, np.full(pooled.shape[1], 1 / pooled.shape[1])), exact, samples=10_000)


def test_chains_match_integration(exact):
    draws = run_chains(NETWORK, network_mind(NETWORK).world_model, filtered(0, 1).history, 16, 300, 2000, stream(0))
    assert diagnose(draws).converged
    assert_close(moments(draws[FREE].reshape(4, -1), np.full(32_000, 1 / 32_000)), exact, samples=10_000)


def test_chains_without_data_return_the_prior():
    draws = run_chains(NETWORK, network_mind(NETWORK).world_model, History(NODES), 16, 100, 1000, stream(0))
    mean, sd, inclusion = np.array([(p.mean, p.sd, p.inclusion) for p in NETWORK.priors]).T
    prior = np.array([inclusion * mean, np.sqrt(inclusion * (sd**2 + (1 - inclusion) * mean**2)), inclusion])
    assert_close(moments(draws.reshape(6, -1), np.full(16_000, 1 / 16_000)), prior, samples=5000)


def test_a_surprise_is_tempered_in_and_counted_once():
    network = build_network(
        NODES, dict(LINKS) | {("bias", "food"): hs.Prior(-20, 4), ("cause", "food"): hs.Prior(0, 1, 0)}
    )
    mind, fractions = network_mind(network, particles=5000, moves=4), []
    numbers, online = mind.stream, mind.particle_filter
    add = online.history.add
    online.history.add = lambda observation, count: (fractions.append(count), add(observation, count))
    online.update(mind.world_model, np.array([0, 1, 1], np.uint8), numbers)
    assert len(fractions) > 2 and online.history.counts().tolist() == [1]
    bias = np.linspace(-50, 20, 2000)
    posterior = np.exp(-(((bias + 20) / 4) ** 2) / 2) * expit(bias)  # four prior SDs away
    assert online.samples[3] @ online.importance == pytest.approx(bias @ posterior / posterior.sum(), abs=0.3)


def test_diagnostics_tell_good_chains_from_bad():
    good = np.random.default_rng(0).normal(size=(3, 4, 500))
    good[2] = 0  # a link that no draw has
    assert diagnose(good) == (pytest.approx(1, abs=0.01), pytest.approx(2000, rel=0.2))
    apart, frozen = good + (np.arange(4) == 0)[:, None], np.broadcast_to(good[:, :, :1], good.shape)
    for bad in (apart, frozen, good.cumsum(axis=2), np.ones_like(good)):
        assert not diagnose(bad).converged
