"""The benchmarks' baselines compute the same models as habitsim, so that the ratios compare like with like."""

import itertools

import baseline_context as context
import baseline_network as network
import baseline_two_step as two_step
import numpy as np
import pandas as pd
import pytest
from helpers import scenario
from scipy.special import expit

import habitsim as hs

GROUP = {"training": "moderate", "context": "same", "pairing": "paired"}


def context_steps(trials, alpha):
    """A NumPy rat's decisions as data for `hs.replay`, with the probability that it gave each."""
    particles, rng, rows = context.Particles(alpha), np.random.default_rng(2), []
    for number, trial in enumerate(trials, 1):
        for state, action, next_state, probabilities in context.run_trial(particles, trial, rng, beta=6.0):
            names = context.STATES[state], context.ACTIONS[action], context.STATES[next_state]
            rows.append((1, number, *names, probabilities[context.OFFERED[state].index(action)]))
    return pd.DataFrame(rows, columns=["rat", "trial", "state", "action", "next_state", "p_baseline"])


@pytest.mark.calibration
def test_the_numpy_rat_with_one_cause_matches_a_replay_of_its_choices():
    trials = context.devaluation_trials()
    data = context_steps(trials, alpha=0)
    phases = hs.run("devaluation", rats=1, jobs=1, settings=GROUP).steps.groupby("trial")["phase"].first()
    assert len(trials) == len(phases)
    data["phase"] = data["trial"].map(phases)
    steps = hs.replay("devaluation", data, alpha=0, beta=6, histories=2, jobs=1, settings=GROUP).steps
    assert data["p_baseline"].to_numpy() == pytest.approx(steps["p_action"].to_numpy(), abs=2e-3)

    starts = steps.drop_duplicates("trial")
    expected = starts[["p_choose_press", "p_choose_eat", "p_choose_remain"]].sum(axis=1).to_numpy()
    assert context.run_rat(trials, np.random.default_rng(2), alpha=0) == pytest.approx(expected, abs=2e-3)


def test_the_numpy_rat_with_many_causes_is_near_exact_inference():
    cues = np.array(hs.cue_set("cue", 6))
    benign, toxic = (("pellet", "nothing", meal, "nothing", "nothing") for meal in ("fed", "ill"))
    kinds = {  # these reach all six states, since habitsim drops any that no trial reaches
        "safe": context.Trial("lever", np.arange(6) < 4, benign),
        "toxic": context.Trial("pellet", np.arange(6) > 2, toxic),
        "rest": context.Trial("exposure", np.arange(6) > 3, benign),
    }
    choices = {
        "lever": {"press": "pellet", "wait": "nothing"},
        "pellet": {"eat": "fed", "leave": "nothing"},
        "exposure": {"remain": "nothing"},
    }
    types = [hs.Trial(t.start, cues[t.cues].tolist(), {"eat": t.leads_to[2]}, name=name) for name, t in kinds.items()]
    design = scenario(choices, {"nothing": 0, "fed": 1, "ill": -3}, [hs.Phase("mixed", *types, repeat=3)])
    data = context_steps([*kinds.values()] * 3, alpha=1)
    data["trial_type"] = [[*kinds][(number - 1) % 3] for number in data["trial"]]
    exact, one_cause = (
        hs.replay(design, data, alpha=alpha, beta=6, inference="enumerate", hypotheses=5000, jobs=1).steps["p_action"]
        for alpha in (1, 0)
    )
    assert (data["p_baseline"] - exact).abs().max() < 0.01
    assert (one_cause - exact).abs().max() > 0.1  # so the test can tell the two apart


@pytest.mark.parametrize("values", [(0.3, 0.6, 0.2, 4, 2.5, 0.8, 0.4), (0.9, 0.1, 0.9, 30, 45, 0.2, -3)])
def test_the_two_step_loop_matches_replay(values):
    names = "weight", "learning_rate", "later_learning_rate", "beta", "later_beta", "trace", "perseveration"
    steps = hs.run("two-step", rats=1, jobs=1).steps[["rat", "trial", "state", "action", "next_state", "reward"]]
    actions = steps["action"].tolist()
    doors, options = map(["left", "right"].index, actions[::2]), map(["a1", "a2", "b1", "b2"].index, actions[1::2])
    trials = np.column_stack([list(doors), list(options), steps["reward"][1::2]])
    replayed = hs.replay("two-step", steps, jobs=1, settings=dict(zip(names, values, strict=True)))
    found = two_step.log_likelihood(np.array(values, float), trials.astype(int))
    assert found == pytest.approx(replayed.likelihoods["log_likelihood"].sum(), rel=1e-10)


def enumerated(weights, observation):
    """An observation's probability, summed over the causes one joint state at a time."""
    total = 0.0
    for causes in itertools.product((0, 1), repeat=5):
        p_on = expit(weights @ [*causes, observation[8] == network.PRESS, 1])
        total += np.where([*observation[:8], *causes], p_on, 1 - p_on).prod()
    return total


@pytest.fixture
def weights():
    rng = np.random.default_rng(2)
    table = rng.normal(size=(13, 7)) * (rng.random((13, 7)) < 0.7)
    table[network.VISIBLE :, : network.BIAS] = 0  # causes have no parents
    return table


@pytest.mark.parametrize("actions", [[network.WAIT] * 6, [network.WAIT, network.PRESS] * 3])
def test_the_network_likelihood_and_its_gradient(weights, actions):
    rng, tables, gradient = np.random.default_rng(3), network.new_tables(), np.empty_like(weights)
    history = np.column_stack([rng.integers(2, size=(6, 8)), actions]).astype(np.uint8), rng.uniform(0.5, 9, 6)
    expected = history[1] @ np.log([enumerated(weights, row) for row in history[0]])
    assert network.log_likelihood(weights, *history, tables, gradient) == pytest.approx(expected, rel=1e-10)
    for node, parent in np.ndindex(weights.shape):
        nudge = np.zeros_like(weights)
        nudge[node, parent] = 1e-5
        above, below = (network.log_likelihood(weights + each, *history, tables, None) for each in (nudge, -nudge))
        assert gradient[node, parent] == pytest.approx((above - below) / 2e-5, abs=1e-6)


@pytest.mark.parametrize("action", [network.PRESS, network.WAIT])
def test_the_network_predicts_foods_as_enumeration_does(weights, action):
    foods = np.array(list(itertools.product((0, 1), repeat=3)))
    rows = np.array([[0, 1, 0, 1, 0, *each, action] for each in foods], np.uint8)
    joint = np.array([enumerated(weights, row) for row in rows])
    found = network.food_probabilities(weights[None], rows[0], network.new_tables())
    assert found[0] == pytest.approx(joint @ foods / joint.sum())


@pytest.mark.slow
def test_a_trained_network_rat_has_the_whole_history_and_shows_transfer():
    rat = network.trained_rat(0)
    observations, counts = rat.history()
    assert observations.dtype == np.uint8 and counts.sum() == pytest.approx(2600)
    assert counts @ observations[:, :5] == pytest.approx([100, 100, 100, 1000, 1000])
    assert observations[observations[:, 8] == 0, 3:5].any(axis=1).all()  # a press needs a lever
    baseline, same, different, general = (rat.drives(0) + rat.drives(1)) / 2
    assert min(same, general) > max(baseline, different) + 0.1
