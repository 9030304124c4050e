"""Recorded responses: what simulated rats give, and the likelihood of what real ones gave."""

import numpy as np
import pandas as pd
import pytest
from helpers import scenario
from scipy import stats

import habitsim as hs

PAID = [1, 1, 1, 0, 1, 0, 0, 0]
RULE = {"baseline": 0.2, "scale": 0.7, "carry_over": 0.4, "noise": 0.2}


def conditioning(recorded, reward=-2, **more):
    tones = [hs.Pavlovian("tone", "shock" if each else None, duration="30 s", name="tone") for each in PAID]
    phases = [hs.Phase("first", *tones[:5]), hs.Phase("second", *tones[5:], delay="1 day")]
    return scenario({}, {"shock": reward}, phases, {"late": hs.Mean("y", last=3)}, y=recorded, **more)


def means(baseline, scale, carry_over=0.0, rate=0.4):
    """Rescorla-Wagner, with the carry-over starting afresh on the second day."""
    value, carried, found = 0.0, 0.0, []
    for trial, paid in enumerate(PAID):
        carried = value if trial in (0, 5) else carry_over * carried + (1 - carry_over) * value
        found.append(baseline + scale * carried)
        value += rate * (paid - value)
    return np.array(found)


def scored(trials, values):
    return pd.DataFrame({"rat": "a", "trial": trials, "y": values})


def log_likelihood(design, data, **settings):
    return hs.replay(design, data, "model-free", **settings).likelihoods["log_likelihood"].item()


@pytest.mark.parametrize("reward", [-2, 100])
def test_the_mean_follows_the_signal_in_units_of_the_outcome(reward):
    steps = hs.run(conditioning(hs.Recorded("proportion", **RULE), reward), "model-free", rats=1).steps
    assert steps["expected_y"].to_numpy() == pytest.approx(means(0.2, 0.7, 0.4))


def test_simulated_proportions_are_normal_and_cut_off():
    steps = hs.run(conditioning(hs.Recorded("proportion", **RULE)), "model-free", rats=4000).steps
    first, fourth = (steps["y"][steps["trial"] == trial] for trial in (1, 4))
    assert (first == 0).mean() == pytest.approx(stats.norm.cdf(0.005, 0.2, 0.2), abs=0.02)
    assert fourth.quantile([0.16, 0.84]).to_numpy() == pytest.approx(
        means(0.2, 0.7, 0.4)[3] + np.array([-0.2, 0.2]), abs=0.02
    )
    assert abs(np.corrcoef(first, fourth)[0, 1]) < 0.05 and steps["y"].between(0, 1).all()


@pytest.mark.parametrize(("kind", "exposure"), [("count", 1), ("rate", 0.5)])
def test_simulated_counts_are_negative_binomial(kind, exposure):
    steps = hs.run(conditioning(hs.Recorded(kind, baseline=20, scale=10, noise=0.3)), "model-free", rats=4000).steps
    counts, mean = steps["y"][steps["trial"] == 1] * exposure, 20 * exposure
    assert (counts % 1 == 0).all()
    assert (counts.mean(), counts.var()) == pytest.approx((mean, mean + (0.3 * mean) ** 2), rel=0.06)


def test_a_rat_has_the_same_responses_by_every_route_and_rats_differ():
    many = hs.run("gradual-extinction", "model-free", rats=5)
    few = hs.run("gradual-extinction", "model-free", rats=2, keep="rats", extinction="reverse").rats
    assert few["return_of_fear"].tolist() == many.rats.set_index("rat")["return_of_fear"][few["rat"]].tolist()
    cohort = hs.Cohort("gradual-extinction", "model-free", numbers=[3], stride="trial")
    for _ in range(6):
        cohort.step()
    assert cohort.steps_so_far()["freezing"].tolist() == many.steps.query("rat == 3")["freezing"][:6].tolist()
    assert many.rats["freezing_baseline"].std() > 0.05


def test_a_proportion_on_some_trials_has_a_censored_normal_likelihood():
    mean = means(0.2, 0.7, 0.4)
    chances = [
        stats.norm.cdf(0.005, mean[1], 0.2),
        np.diff(stats.norm.cdf([0.545, 0.555], mean[3], 0.2))[0],
        stats.norm.sf(0.995, mean[6], 0.2),
    ]
    design, data = conditioning(hs.Recorded("proportion", **RULE)), scored([7, 2, 4], [1.04, 0, 0.55])
    assert log_likelihood(design, data) == pytest.approx(np.log(chances).sum())
    assert hs.replay(design, data, "model-free").steps["expected_y"].to_numpy() == pytest.approx(mean[[6, 1, 3]])
    assert hs.Likelihood(design, data, "model-free", free=["y_noise"])(0.2) == pytest.approx(np.log(chances).sum())


def test_a_ratings_probabilities_sum_to_one():
    design = conditioning(hs.Recorded("rating", bounds=(1, 7)))
    data = pd.DataFrame({"rat": range(1, 8), "trial": 3, "y": range(1, 8)})
    assert np.exp(hs.replay(design, data, "model-free").likelihoods["log_likelihood"]).sum() == pytest.approx(1)


@pytest.mark.parametrize("noise", [0.0, 0.01, 0.5])
@pytest.mark.parametrize(("kind", "exposure"), [("count", 1), ("rate", 0.5)])
def test_counts_have_a_negative_binomial_likelihood(kind, exposure, noise):
    counts, mean = np.array([0, 31, 12]), means(20, 10)[[0, 2, 7]] * exposure
    family = stats.nbinom(noise**-2, 1 / (1 + mean * noise**2)) if noise else stats.poisson(mean)
    design = conditioning(hs.Recorded(kind, baseline=20, scale=10, noise=noise))
    assert log_likelihood(design, scored([1, 3, 8], counts / exposure)) == pytest.approx(family.logpmf(counts).sum())


def test_a_row_for_a_whole_session_has_the_mean_of_its_trials_and_less_noise():
    design = conditioning(hs.Recorded("count", baseline=20, scale=10, noise=0.5))
    data, mean = pd.DataFrame({"rat": "a", "session": [2], "y": [60]}), means(20, 10)[5:].sum()
    assert log_likelihood(design, data) == pytest.approx(stats.nbinom.logpmf(60, 12, 12 / (12 + mean)))
    assert hs.compare(design, data, "model-free", 2).summary["mean"][0] == pytest.approx(20)


def test_every_way_of_naming_a_trial_gives_the_same_likelihood():
    design = conditioning(hs.Recorded("proportion", **RULE))
    steps = hs.run(design, "model-free", rats=1).steps.iloc[[1, 2, 5, 7]]
    afresh = steps.assign(trial=[2, 3, 1, 3])
    forms = [steps, steps[["rat", "trial", "y"]], steps[["rat", "phase", "trial", "y"]]]
    forms += [afresh[["rat", place, "trial", "y"]] for place in ("phase", "session")]
    whole = hs.run(design, "model-free", rats=1).steps
    forms.append(whole.assign(y=steps["y"]))
    assert np.ptp([log_likelihood(design, each) for each in forms]) < 1e-9


def test_rows_give_a_shuffled_order_and_outcomes():
    trials = hs.Pavlovian("a", hs.chance(0.5, "food", "nothing"), name="plus"), hs.Pavlovian("b", name="minus")
    design = scenario(
        {}, {"food": 1}, [hs.Phase("p", *trials, repeat=10, order="shuffled")], y=hs.Recorded("proportion", **RULE)
    )
    steps = hs.run(design, "model-free", rats=3).steps
    found = hs.replay(design, steps[["rat", "trial", "trial_type", "next_state", "y"]], "model-free").steps
    assert found["expected_y"].to_numpy() == pytest.approx(steps["expected_y"].to_numpy())
    with pytest.raises(hs.HabitsimError, match="Row 1: its phase is shuffled, so it needs a trial_type"):
        hs.replay(design, steps[["rat", "trial", "y"]], "model-free")
    by_type = steps.assign(trial=steps.groupby(["rat", "trial_type"]).cumcount() + 1)[
        ["rat", "trial", "trial_type", "y"]
    ]
    with pytest.raises(hs.HabitsimError, match="order of shuffled trials"):
        hs.replay(design, by_type, "model-free")


def test_unrecorded_outcomes_are_averaged_over():
    trial = hs.Pavlovian("a", hs.chance(0.3, "food", "nothing"))
    design = scenario({}, {"food": 1}, [hs.Phase("p", trial * 20)], y=hs.Recorded("proportion", baseline=0, scale=1))
    found = hs.replay(design, scored([4, 20], [0.3, 0.3]), "model-free", histories=400)
    assert found.steps["expected_y"].to_numpy() == pytest.approx(0.3 * (1 - 0.6 ** np.array([3, 19])), abs=0.015)
    assert 0 < found.likelihoods["mc_error"].item() < 0.1


def test_unrecorded_choices_are_the_models_own():
    """Either it pressed in the first trial, and now values pressing at 0.4, or it did not."""
    recorded = hs.Recorded("proportion", "value_press", baseline=0.1, scale=1, noise=0.1)
    design = scenario(
        {"s": {"press": "food", "wait": "rest"}}, {"food": 1, "rest": 0}, [hs.Phase("p", hs.Trial("s") * 2)], y=recorded
    )
    either = np.diff(stats.norm.cdf([[0.445], [0.455]], [0.5, 0.1], 0.1), axis=0)[0]
    found = log_likelihood(design, scored([2], [0.45]), bias=1, histories=4000)
    assert found == pytest.approx(np.log(either @ [1, np.exp(-1)] / (1 + np.exp(-1))), abs=0.04)


def test_a_rule_is_recovered_from_proportions_and_beats_chance():
    truth = {
        "learning_rate": 0.25,
        "freezing_baseline": 0.15,
        "freezing_scale": 0.7,
        "freezing_carry_over": 0.5,
        "freezing_noise": 0.1,
    }
    steps = hs.run("gradual-extinction", "model-free", rats=8, settings=truth).steps
    result = hs.fit(
        "gradual-extinction", steps[["rat", "extinction", "probe", "trial", "freezing"]], "model-free", pooled=True
    )
    own, chance = result.fits.to_dict("records")
    assert {name: own[name] for name in truth} == pytest.approx(truth, rel=0.1)
    assert own["chance_log_likelihood"] == chance["log_likelihood"] < own["log_likelihood"] - 500
    assert chance["freezing_baseline"] == pytest.approx(steps["freezing"].mean(), abs=0.02)


@pytest.mark.slow
def test_a_hierarchical_fit_of_a_response_gives_rats_for_power_and_compare():
    spread = {"freezing_baseline": hs.Normal(0.3, 0.05), "freezing_scale": 0.5, "freezing_noise": 0.1}
    fixed = {"learning_rate": 0.3, "freezing_carry_over": 0.0}
    data = hs.run("gradual-extinction", "model-free", rats=4, settings=spread | fixed).steps
    fitted = hs.fit("gradual-extinction", data, "model-free", hierarchical=True, ess=100, jobs=1, settings=fixed)
    found = fitted.population.query("model == 'model-free'").set_index(["parameter", "term"])["estimate"]
    assert found[:, "mean"].to_numpy() == pytest.approx([0.3, 0.5, 0.1], abs=0.03)
    assert fitted.comparison["held_out_below_best"].tolist()[1] > 100
    beside = hs.compare("gradual-extinction", data, population=fitted).beside.query("kind == 'mean'")
    assert abs(beside["model-free"] - beside["data"]).mean() < 0.04 < abs(beside["chance"] - beside["data"]).mean()
    assert len(hs.power("gradual-extinction", [4], 3, population=fitted).power)


def test_a_subjects_fit_does_not_depend_on_its_company():
    steps = hs.run("gradual-extinction", "model-free", rats=1).steps[
        ["rat", "extinction", "probe", "trial", "freezing"]
    ]
    steps = steps[steps["trial"] <= 20 + 2 * steps["rat"]]
    together = hs.fit("gradual-extinction", steps, "model-free").fits.query("rat == '2'")
    alone = hs.fit("gradual-extinction", steps.query("rat == 2"), "model-free").fits
    pd.testing.assert_frame_equal(together.reset_index(drop=True), alone, check_exact=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hs.Recorded("count"), "rough baseline= and scale="),
        (lambda: hs.Recorded("rating"), "bounds must be"),
        (lambda: hs.Recorded("proportion", unit="1 s"), "unit= is for a rate"),
        (lambda: hs.Recorded("proportion", per="session", carry_over=0.5), "no carry_over"),
        (lambda: hs.run(conditioning(hs.Recorded("proportion", "surprize")), "context"), "Did you mean 'surprise'"),
        (lambda: hs.run(conditioning(hs.Recorded("proportion", phase="third"))), "Unknown phase 'third'"),
        (lambda: hs.run(conditioning(hs.Recorded("proportion"), z=hs.Recorded("proportion"))), "one response"),
        (
            lambda: hs.fit(conditioning(hs.Recorded("count", baseline=1, scale=1)), scored([1, 2], [500, 600])),
            "Check the units",
        ),
    ],
)
def test_a_response_that_cannot_work_is_refused(make, message):
    with pytest.raises(hs.HabitsimError, match=message):
        make()


@pytest.mark.parametrize(
    ("trial", "value", "message"),
    [
        (9, 0.5, "has no trial 9"),
        (0, 0.5, "has no trial 0"),
        (2, 45, "runs from 0 to 1"),
        (2, "high", "not a number"),
        (1, 0.3, "another row"),
    ],
)
def test_a_bad_response_is_reported_with_its_row(trial, value, message):
    with pytest.raises(hs.HabitsimError, match=f"Row 2: .*{message}"):
        log_likelihood(conditioning(hs.Recorded("proportion")), scored([1, trial], [0.2, value]))
