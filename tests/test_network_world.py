"""The network's probabilities against brute-force summation, and its gradients against finite differences."""

import itertools

import numpy as np
import pytest
from helpers import network_mind
from scipy.special import expit

import habitsim as hs
from habitsim.minds.network.structure import Nodes, build_network, standard_links

NO_GRADIENT = np.empty((0, 0))


def random_network(seed):
    """Seed 0 is the paper's shape. The others have any links that are allowed, and sometimes no cue."""
    rng = np.random.default_rng(seed)
    cues, outcomes, actions = (5, 3, 2) if seed == 0 else (seed % 4, *rng.integers(1, 4, 2))
    acts = tuple(hs.cue_set("act", actions))
    nodes = Nodes(tuple(hs.cue_set("cue", cues)), tuple(hs.cue_set("food", outcomes)), acts, acts[seed % actions])
    if seed == 0:
        return build_network(nodes, standard_links(nodes, hs.Prior(0, 4, 0.2)))
    causes, visible = hs.cue_set("hidden", seed % 5), nodes.cues + nodes.outcomes
    links = [("bias", node) for node in (*causes, *visible)] + [(cause, nodes.outcomes[0]) for cause in causes]
    optional = [*itertools.product(causes, visible), *itertools.product(nodes.responses, nodes.outcomes)]
    links += [link for link in optional if rng.random() < 0.5]
    return build_network(nodes, {links[index]: hs.Prior(0, 1) for index in rng.permutation(len(links))})


def random_case(seed, particles):
    network, rng = random_network(seed), np.random.default_rng(seed)
    nodes, shape = network.nodes, (len(network.links), particles)
    weights = rng.normal(0, 3, shape) * (rng.random(shape) < 0.7)
    values = rng.integers(0, 2, (6, len(nodes.cues + nodes.outcomes)))
    observations = np.column_stack([values, rng.integers(0, len(nodes.actions), 6)]).astype(np.uint8)
    return network, weights, observations, rng.uniform(0.1, 20, 6)


def brute_force(network, weights, known, action):
    """P(the known nodes | action) for each particle, summed over every value of every other node."""
    nodes = network.nodes
    free = [node for node in network.causes + nodes.cues + nodes.outcomes if node not in known]
    total = 0
    for values in itertools.product((0, 1), repeat=len(free)):
        drawn = known | dict(zip(free, values, strict=True))
        on, joint = drawn | {"bias": 1, action: 1}, 1
        for node, value in drawn.items():
            inputs = [on.get(parent, 0) * (child == node) for parent, child in network.links] @ weights
            joint = joint * expit(inputs if value else -inputs)
        total = total + joint
    return total


@pytest.mark.parametrize("seed", range(12))
def test_likelihood_matches_brute_force(seed):
    network, weights, observations, counts = random_case(seed, particles=(70, 1, 64, 65)[seed % 4])
    nodes = network.nodes
    chances = [
        brute_force(network, weights, dict(zip(nodes.cues + nodes.outcomes, row, strict=True)), nodes.actions[action])
        for *row, action in observations.tolist()
    ]
    found = network_mind(network).world_model.log_likelihood(weights, observations, counts, NO_GRADIENT)
    np.testing.assert_allclose(found, counts @ np.log(chances), rtol=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_gradient_matches_finite_differences(seed):
    network, weights, observations, counts = random_case(seed, particles=19)
    world, gradient = network_mind(network).world_model, np.empty_like(weights)
    world.log_likelihood(weights, observations, counts, gradient)
    for link, nudge in enumerate(1e-5 * np.eye(len(weights))[:, :, None]):
        up, down = (world.log_likelihood(weights + s * nudge, observations, counts, NO_GRADIENT) for s in (1, -1))
        np.testing.assert_allclose(gradient[link], (up - down) / 2e-5, atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_predictions_match_brute_force(seed):
    network, weights, observations, _ = random_case(seed, particles=70)
    nodes, world, shares = (
        network.nodes,
        network_mind(network).world_model,
        np.random.default_rng(seed).dirichlet(np.ones(70)),
    )
    cues = observations[0, : len(nodes.cues)].astype(bool)
    known = dict(zip(nodes.cues, cues.tolist(), strict=True))

    def given_cues(node, action):
        joint, whole = (brute_force(network, weights, known | more, action) for more in ({node: 1}, {}))
        return shares @ (joint / whole)

    expected = [[given_cues(outcome, action) for outcome in nodes.outcomes] for action in nodes.actions]
    np.testing.assert_allclose(world.predict(weights, shares, cues), expected, atol=1e-12)
    causes = [given_cues(cause, nodes.passive) for cause in network.causes]
    np.testing.assert_allclose(world.cause_probabilities(weights, shares, cues), causes, atol=1e-12)


def test_what_is_kept_between_calls_changes_no_result():
    network, weights, observations, counts = random_case(0, particles=90)
    used, rng = network_mind(network).world_model, np.random.default_rng(0)
    for _ in range(60):
        weights[rng.integers(len(weights)), rng.integers(90, size=3)] = rng.choice([0, rng.normal(), 1e4, np.nan])
        some = weights[:, : rng.integers(1, 91)].copy()
        found, fresh = (
            w.log_likelihood(some, observations, counts, NO_GRADIENT) for w in (used, network_mind(network).world_model)
        )
        assert np.isfinite(found).all() and (found == fresh).all()


def test_particles_of_another_network_are_refused():
    network, weights, observations, counts = random_case(0, particles=3)
    with pytest.raises(ValueError, match="one row for each"):
        network_mind(network).world_model.log_likelihood(weights[1:], observations, counts, NO_GRADIENT)
