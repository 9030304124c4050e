"""The network rat as a `Model`: its response rule, its parts, its structure and what it refuses."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import drive, scenario, situation

import habitsim as hs
from habitsim.minds.network.planner import Planner

SHORT = {"sound_trials": 6, "blocks": 2, "block_trials": 15, "test_trials": 2, "particles": 20}
QUICK_CHAINS = {"inference": "mcmc", "chains": 2, "warmup": 5, "draws": 10}
REWARDS = {"nothing": 0, "grain": 1, "sugar": 2}


def make_layout(actions=("press", "wait"), rewards=REWARDS, cues=("tone", "lever"), **options):
    options = {"passive": "wait", "manipulanda": cues[1:2]} | options
    return hs.Layout(hs.Task({"box": dict.fromkeys(actions, next(iter(rewards)))}, rewards, cues, **options))


def steps(model=None, stride="experiment", **settings):
    cohort = hs.Cohort("pit", model, rats=2, stride=stride, **SHORT | settings)
    cohort.run_model()
    return cohort.tables.steps


def with_part(name, part):
    return type("Changed", (hs.NetworkModel,), {name: part})


@pytest.mark.parametrize(
    ("response", "lesion", "specific", "general"),
    [  # the press advantage alone is (0.3, 0.1), so grain is 3/4 the lever's own and sugar 1/4
        ("two_part", "none", 0.75 * 0.9 + 0.25 * 0.5 * 2, 0.25 * 0.6 + 0.75 * 0.2 * 2),
        ("two_part", "specific", 0.75 * 0.4 + 0.25 * 0.1 * 2, 0.25 * 0.6 + 0.75 * 0.2 * 2),
        ("two_part", "general", 0.75 * 0.9 + 0.25 * 0.5 * 2, 0.25 * 0.1),
        ("total_food", "none", 0.75 * 0.9 + 0.25 * 0.5 * 2, 0.25 * 0.9 + 0.75 * 0.5 * 2),
        ("press_advantage", "none", 0.75 * 0.3 + 0.25 * 0.3 * 2, 0.25 * 0.3 + 0.75 * 0.3 * 2),
    ],
)
def test_drives_by_hand(response, lesion, specific, general):
    layout = make_layout()
    planner = Planner(layout, response=response, lesion=lesion)
    drives = planner.drives(np.array([[0.9, 0.5], [0.6, 0.2]]), np.array([[0.4, 0.1], [0.1, 0]]), np.array([1.0, 2]))
    np.testing.assert_allclose(drives, [[specific, general], [0, 0]])


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ([0, 3], [0.45, 0.55]),
        ([1, 3], [0.9, 0.1]),  # the ceiling
        ([2, 3], [0, 1]),  # a feared outcome
        ([0, 1, 3], [0.225, 0.45, 0.325]),
        ([0, 1], [1 / 3, 2 / 3]),
        ([2], [1]),
        ([3], [1]),
    ],
)
def test_probabilities_by_hand(moves, expected):
    layout = make_layout(("press", "pull", "poke", "wait"))
    drives = np.array([0.4, 2, -3, 7])
    np.testing.assert_allclose(Planner(layout).action_probabilities(drives, np.array(moves)), expected)


@pytest.mark.calibration
def test_replay_and_fit_recover_the_response_rule():
    settings = SHORT | {"sound_trials": 40, "test_trials": 150, "particles": 64}
    data = hs.run("pit", rats=1, jobs=1, floor=0.1, gain=0.7, **settings).steps
    assert hs.replay("pit", data, jobs=1, **settings).steps["drive"].corr(data["drive"]) > 0.9
    fit = hs.fit("pit", data, jobs=1, **settings).fits.iloc[0]
    assert (fit["floor"], fit["gain"]) == (pytest.approx(0.1, abs=0.08), pytest.approx(0.7, abs=0.15))


def test_the_steps_show_the_rule():
    table = steps(floor=0.1, gain=2, ceiling=0.7)
    choices, pavlovian = table[table["phase"] != "pavlovian"], table[table["phase"] == "pavlovian"]
    np.testing.assert_allclose(choices["p_choose_press"], np.minimum(0.1 + 2 * choices["drive"], 0.7))
    np.testing.assert_allclose(choices["drive"], choices["drive_specific"] + choices["drive_general"])
    np.testing.assert_allclose(table["expectation"], table.filter(like="_if_wait").sum(axis=1))
    assert pavlovian["drive"].isna().all() and (table["surprise"] > 0).all()


@pytest.mark.slow
def test_given_the_choices_the_rule_changes_nothing_but_their_probabilities():
    layout, rng = make_layout(), np.random.default_rng(0)
    minds = [hs.NetworkModel.create(layout, **rule) for rule in ({}, {"floor": 0.05, "gain": 0.1, "ceiling": 0.2})]
    for _ in range(40):
        trial, path = situation(layout, rng.integers(0, 2, 2), 0), [(rng.integers(2), rng.integers(1, 4))]
        (first, report), (second, same_report) = (drive(mind, trial, path) for mind in minds)
        assert first != second and report == same_report


def test_outcomes_count_by_their_rewards():
    layout = make_layout()
    mind, trial = hs.NetworkModel.create(layout), situation(layout, [1, 1], 0, learn=False)
    plain, doubled = (drive(mind, t, [(0, 1)])[1]["drive"] for t in (trial, trial._replace(rewards=2 * trial.rewards)))
    assert doubled == pytest.approx(2 * plain) and plain > 0


def test_every_stride_gives_the_same_table():
    for stride in ("trial", "phase"):
        pd.testing.assert_frame_equal(steps(stride=stride), steps(), check_exact=True)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, QUICK_CHAINS])
@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("world_model", "log_likelihood"),
        ("world_model", "predict"),
        ("particle_filter", "resample"),
        ("planner", "drives"),
    ],
)
def test_a_python_part_is_called_and_gives_the_same_table(name, method, settings):
    stock, calls = hs.NetworkModel.parts[name], []

    def counted(self, *arguments):
        calls.append(method)
        return getattr(stock, method)(self, *arguments)

    changed = with_part(name, type("Counting", (stock,), {method: counted}))
    pd.testing.assert_frame_equal(steps(changed, **settings), steps(**settings), check_exact=True)
    assert calls


def test_both_samplers_follow_a_replaced_likelihood():
    class Blind(hs.NetworkModel.parts["world_model"]):
        def log_likelihood(self, particles, observations, counts, gradient):
            gradient[:] = 0
            return np.zeros(particles.shape[1])

    settings = SHORT | {"sound_trials": 40, "particles": 64, "inference": "mcmc", "warmup": 20, "draws": 20}
    for model, learns in ((hs.NetworkModel, True), (with_part("world_model", Blind), False)):
        cohort = hs.Cohort("pit", model, rats=1, **settings)
        cohort.advance("phase")
        for probe in (False, True):
            assert (cohort.rats[0].mind.activations("sound_1", probe=probe)["food_1"] > 0.5) == learns


@pytest.mark.parametrize("settings", [{}, QUICK_CHAINS])
def test_copies_carry_on_alike_and_probes_leave_no_trace(settings):
    layout, rng = make_layout(), np.random.default_rng(0)
    trials = [(situation(layout, rng.integers(0, 2, 2), 0), [(rng.integers(2), rng.integers(1, 4))]) for _ in range(40)]
    mind = hs.NetworkModel.create(layout, **settings)
    for trial in trials[:20]:
        drive(mind, *trial)
    probed, pickled = copy.deepcopy(mind), pickle.loads(pickle.dumps(mind))
    for trial, path in trials[20:]:
        drive(probed, trial._replace(learn=False), [(0, 3)])
        assert drive(mind, trial, path) == drive(probed, trial, path) == drive(pickled, trial, path)
    assert mind.weights(probe=True) == probed.weights(probe=True) == pickled.weights(probe=True)


def test_a_naive_rat_believes_the_prior_and_it_treats_foods_alike():
    mind = hs.NetworkModel.create(make_layout(), particles=20_000)
    into_foods = [link for link in mind.weights() if link.parent != "bias" and link.child in REWARDS]
    assert len(into_foods) == 6
    for link in into_foods:
        assert link[2:] == (
            pytest.approx(0, abs=0.06),
            pytest.approx(4 * 0.2**0.5, abs=0.1),
            pytest.approx(0.2, abs=0.015),
        )


def test_blocking_needs_no_declarations():
    def phases(self):
        first = hs.Trial("box", "light", {"wait": "food" if self.group == "blocked" else "nothing"}, name="light")
        gap = hs.Trial("box", name="gap")
        compound = hs.Trial("box", ["light", "tone"], {"wait": "food"}, name="compound")
        test = hs.Phase("test", hs.Trial("box", "tone"), learn=False)
        return [hs.Phase("one", first, gap, repeat=30), hs.Phase("two", compound, gap, repeat=30), test]

    measures, group = {"tone": hs.Expectation("wait", phase="test")}, hs.Factor("blocked", "control")
    design = scenario({"box": {"wait": "nothing"}}, {"nothing": 0, "food": 1}, phases, measures, group=group)
    means = hs.run(design, "network", rats=3, jobs=1).summary.set_index("group")["mean"]
    assert means["blocked"] < means["control"] / 2


def test_many_kinds_of_trial_are_all_remembered():
    layout, rng = make_layout(("press", "pull", "wait"), cues=tuple("abcdef")), np.random.default_rng(0)
    mind, seen = hs.NetworkModel.create(layout, particles=4), set()
    for cues, move in zip(rng.integers(0, 2, (80, 6)), rng.integers(0, 3, 80), strict=True):
        report = drive(mind, situation(layout, cues, 0), [(move, 1)])[1]
        seen.add((*cues, 0, 0, move))
    history = mind.particle_filter.history
    assert {*map(tuple, history.observations())} == seen and history.counts().sum() == pytest.approx(80)
    assert {"drive_press", "drive_general_pull", "p_sugar_if_pull"} <= report.keys()


def test_a_users_structure_is_the_one_that_learns():
    class NoAction(hs.NetworkModel):
        def links(self):
            return {link: prior for link, prior in super().links().items() if link[0] != "press"}

    table = steps(NoAction).dropna(subset="drive")
    assert (table["p_food_1_if_press"] == table["p_food_1_if_wait"]).all()
    table = steps(particles=64)
    assert (table["p_food_1_if_press"] != table["p_food_1_if_wait"]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({("cause_tonne", "grain"): hs.Prior(0, 1)}, "Did you mean 'cause_tone'"),
        ({("press", "tone"): hs.Prior(0, 1)}, "Unknown outcome 'tone'"),
        ({("wait", "grain"): hs.Prior(0, 1)}, "Unknown cause or response 'wait'"),
        ({("cause_tone", "cause_lever"): hs.Prior(0, 1)}, "Unknown cue or outcome"),
        ({("bias", "grian"): hs.Prior(0, 1)}, "'grian' has a bias"),
        ({("bias", "grain"): None}, "'grain' needs a bias"),
        ({("bias", "grain"): (0, 1)}, "must return"),
    ],
)
def test_a_bad_structure_is_refused(change, message):
    class Changed(hs.NetworkModel):
        def links(self):
            return {link: prior for link, prior in (super().links() | change).items() if prior}

    with pytest.raises(hs.HabitsimError, match=message):
        Changed.create(make_layout())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: hs.run("devaluation", "network"), "network model cannot run devaluation: the task has 3 states"),
        (lambda: hs.NetworkModel.create(make_layout(passive=None)), "needs passive="),
        (lambda: hs.NetworkModel.create(make_layout(cues=tuple("abcdefghijk"))), "11 hidden causes; the limit is 10"),
        (lambda: hs.NetworkModel.create(make_layout(rewards={"nothing": 0})), "no outcome"),
        (lambda: hs.NetworkModel.create(make_layout(rewards={"miss": 0, "click": 0})), "miss and click have no reward"),
        (lambda: hs.NetworkModel.create(make_layout(cues=("grain", "lever"))), "'grain' would name two nodes"),
        (lambda: hs.NetworkModel.create(make_layout(), inference="mcmc", chains=1000, draws=10**6), "GiB"),
        (lambda: hs.Prior(0, 0), "sd must be"),
        (lambda: hs.Prior(float("nan"), 1), "mean must be"),
        (lambda: make_layout(passive="wiat"), "Did you mean 'wait'"),
        (lambda: make_layout(manipulanda="leaver"), "Did you mean 'lever'"),
    ],
)
def test_refusals_give_the_reason(attempt, message):
    with pytest.raises(hs.HabitsimError, match=message):
        attempt()


def test_a_run_says_whether_its_sampler_converged():
    def run(**settings):
        return hs.run("pit", rats=1, jobs=1, **SHORT | {"particles": 64} | settings)

    assert run().info["remarks"] == []
    assert "particle filter has not converged in 1 of 1" in run(moves=0).info["remarks"][0]
    short, long = run(**QUICK_CHAINS), run(inference="mcmc")
    assert "MCMC has not converged in 1 of 1" in short.info["remarks"][0] and not short.rats["converged"].any()
    assert "MCMC converged" in long.info["remarks"][0] and long.rats["r_hat"].max() < 1.05
