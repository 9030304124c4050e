"""Learned values stay on the scale of the reward, and follow the source equations where those do."""

from collections import defaultdict

import numpy as np
import pytest
from helpers import scenario
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import habitsim as hs

REWARDS = st.sampled_from([1.0, -1.0, 100.0, 0.01, -3.0])
RATES = st.floats(0, 1)
MAX_VALUE = {"pearce-hall": 1.5, "mackintosh": 2.0}  # as a multiple of the reward
QUICK = settings(max_examples=15, deadline=None, derandomize=True)


def run_steps(design, model, **parameters):
    return hs.run(design, model, rats=1, jobs=1, **parameters).steps


def simulate_expectations(model, trials, reward=1.0, **parameters):
    """`trials` is a list of (cues, is_reinforced)."""
    pavlovian_trials = [hs.Pavlovian(list(cues), "outcome" if paid else None) for cues, paid in trials]
    phases = [hs.Phase(f"trial_{index}", trial) for index, trial in enumerate(pavlovian_trials)]
    return run_steps(scenario({}, {"outcome": reward}, phases), model, **parameters)["expectation"].to_numpy()


def compute_pearce_hall(trials, reward):
    """The unlimited equations at the default parameters. Also return the largest overshoot, relative to `reward`."""
    weights = defaultdict(float)
    attention = defaultdict(lambda: 0.4)
    expectations = []
    max_overshoot = 0.0
    for cues, paid in trials:
        target = reward * paid
        expectation = sum(weights[cue] for cue in cues)
        expectations.append(expectation)
        is_excitatory = target * (target - expectation) > 0
        for cue in cues:
            weights[cue] += attention[cue] * (0.4 * target if is_excitatory else 0.3 * (target - expectation))
            attention[cue] = min(max(0.7 * attention[cue] + 0.3 * abs(target - expectation), 0.1), 1.0)
        if is_excitatory:
            max_overshoot = max(max_overshoot, sum(weights[cue] for cue in cues) / reward - 1)
    return expectations, max_overshoot


def compute_mackintosh(trials, reward):
    """The unclipped sum at the default parameters."""
    weights = defaultdict(float)
    attention = defaultdict(lambda: 0.4)
    expectations = []
    for cues, paid in trials:
        expectations.append(sum(weights[cue] for cue in cues))
        errors = {cue: reward * paid - weights[cue] for cue in cues}
        for cue, error in errors.items():
            best_other = min((abs(errors[other]) for other in cues if other != cue), default=abs(reward * paid))
            weights[cue] += attention[cue] * 0.4 * error
            attention[cue] = min(max(attention[cue] + 0.06 * (best_other - abs(error) - 0.1), 0.1), 1.0)
    return expectations


def make_trial_lists(compounds):
    return st.lists(st.tuples(st.sampled_from(compounds), st.booleans()), min_size=2, max_size=25)


@QUICK
@given(make_trial_lists(["A", "B", "AB", "BC", "ABC"]), REWARDS)
def test_pearce_hall_equals_the_source_equations_without_large_overshoot(trials, reward):
    expected, max_overshoot = compute_pearce_hall(trials, reward)
    assume(max_overshoot < 0.5)
    assert simulate_expectations("pearce-hall", trials, reward) == pytest.approx(expected, abs=1e-12)


@QUICK
@given(make_trial_lists(["A", "B", "AB", "BC"]), REWARDS)
def test_mackintosh_equals_the_source_equations_with_up_to_two_cues(trials, reward):
    expected = compute_mackintosh(trials, reward)
    assert simulate_expectations("mackintosh", trials, reward) == pytest.approx(expected, abs=1e-12)


def test_mackintosh_weights_equal_the_source_equations_with_many_cues():
    trials = [("A", True)] * 5 + [("ABCDEF", True), ("BCG", False)] * 5
    for cue in "ABF":
        probed = [*trials, (cue, False)]
        assert simulate_expectations("mackintosh", probed)[-1] == pytest.approx(compute_mackintosh(probed, 1)[-1])


def test_many_cues_give_the_closed_form_values():
    trials = [(hs.cue_set("cue", 100), True)] * 30
    assert simulate_expectations("pearce-hall", trials) == pytest.approx([0, 1.5] + [1] * 28)
    mackintosh = simulate_expectations("mackintosh", trials, attention_rate=0)
    assert mackintosh == pytest.approx(2 * (1 - 0.84 ** np.arange(30)))


@QUICK
@given(st.integers(1, 60), st.floats(0, 1))
def test_the_first_pearce_hall_step_increases_with_associability_up_to_its_limit(cue_count, attention):
    trials = [(hs.cue_set("cue", cue_count), True)] * 2
    actual = simulate_expectations("pearce-hall", trials, first_attention=attention)[1]
    assert actual == pytest.approx(min(0.4 * attention * cue_count, 1.5))


@pytest.mark.parametrize("cue_count", [0, 1, 3, 6, 12, 40, 200])
def test_pearce_hall_converges_to_the_reward_of_a_press(cue_count):
    phase = hs.Phase("training", hs.Trial("box", hs.cue_set("cue", cue_count)), repeat=300)
    design = scenario({"box": {"press": "food", "wait": "nothing"}}, {"food": 1, "nothing": 0}, [phase])
    assert run_steps(design, "pearce-hall")["value_press"].tail(50).to_numpy() == pytest.approx(1, abs=0.01)


def make_chain(step_count, cue_count, reward, probability, has_loop):
    """Only the last of `step_count` steps can pay. With `has_loop`, each state can also return to the first."""
    states = [f"state_{index}" for index in range(step_count)]
    successors = [*states[1:], hs.chance(probability, "outcome", "nothing")]
    choices = {state: {"forward": successor} for state, successor in zip(states, successors, strict=True)}
    if has_loop:
        choices[states[-1]]["back"] = hs.chance(0.8, states[0], "nothing")
    phase = hs.Phase("training", hs.Trial(states[0], hs.cue_set("cue", cue_count)), repeat=120)
    return scenario(choices, {"outcome": reward, "nothing": 0}, [phase])


def get_max_value(steps):
    return np.nanmax(np.abs(steps.filter(regex="^value_|^expectation$").to_numpy()))


@pytest.mark.slow
@pytest.mark.parametrize("model", MAX_VALUE)
@QUICK
@given(
    step_count=st.integers(1, 12),
    cue_count=st.sampled_from([0, 1, 2, 6, 30, 120]),
    reward=REWARDS,
    probability=st.sampled_from([0.5, 1.0]),
    has_loop=st.booleans(),
    rates=st.tuples(RATES, RATES, RATES),
)
def test_values_are_bounded_in_chains_and_loops(model, step_count, cue_count, reward, probability, has_loop, rates):
    parameters = {"learning_rate": rates[0], "attention_rate": rates[1]}
    if model == "pearce-hall":
        parameters["inhibition_rate"] = rates[2]
    steps = run_steps(make_chain(step_count, cue_count, reward, probability, has_loop), model, **parameters)
    assert get_max_value(steps) <= MAX_VALUE[model] * abs(reward) * (1 + 1e-9)


@pytest.mark.parametrize("model", MAX_VALUE)
def test_values_in_devaluation_are_bounded_by_the_outcomes(model):
    values = hs.run("devaluation", model, rats=2, jobs=1).steps.filter(like="value_")
    limit = MAX_VALUE[model] * (1 + 1e-9)
    assert -3 * limit <= values.min().min() < -1
    assert 0.9 < values.max().max() <= limit


def make_sequence(part_count, cue_count, reward):
    parts = (["box", *hs.cue_set(f"part_{index}", cue_count)] for index in range(part_count))
    phase = hs.Phase("training", hs.Pavlovian(hs.Serial(*parts), "outcome"), repeat=200)
    return scenario({}, {"outcome": reward}, [phase])


@pytest.mark.parametrize("model", ["pearce-hall", "mackintosh", "kalman", "model-free"])
@settings(QUICK, max_examples=10)
@given(st.integers(2, 40), st.sampled_from([1, 5]), REWARDS, RATES, RATES)
def test_values_are_bounded_in_serial_compounds(model, part_count, cue_count, reward, learning_rate, trace):
    parameters = {"kalman": {}, "model-free": {"learning_rate": learning_rate, "trace": trace}}
    design = make_sequence(part_count, cue_count, reward)
    steps = run_steps(design, model, **parameters.get(model, {"learning_rate": learning_rate}))
    assert get_max_value(steps) <= 2 * abs(reward) * (1 + 1e-9)


@pytest.mark.parametrize("parameters", [{}, {"diffusion": 0.1, "outcome_variance": 0.1}, {"outcome_variance": 1e-4}])
def test_kalman_does_not_diverge_on_a_long_serial_compound(parameters):
    assert get_max_value(run_steps(make_sequence(100, 1, 1.0), "kalman", **parameters)) <= 2


@pytest.mark.parametrize("trace", [0.6, 1.0])
def test_model_free_converges_on_a_long_serial_compound(trace):
    steps = run_steps(make_sequence(30, 1, 1.0), "model-free", trace=trace)
    assert steps["expectation"].iloc[-1] == pytest.approx(1, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    ["context", "model-free", "hybrid", "context-hybrid", "timed-causes", "lcm", "arbitration", "repetition", "kalman"],
)
def test_the_other_theories_are_bounded_with_many_cues_and_steps(model):
    steps = run_steps(make_chain(8, 40, 100.0, 0.5, has_loop=True), model)
    assert 10 < get_max_value(steps) <= 150
