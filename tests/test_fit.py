"""Fitting against closed forms and SciPy, on the published data, and on simulated subjects."""

import math

import authors
import benchmark_fit as plain
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, command, public, scenario, tosses
from scipy import optimize

import habitsim as hs

COIN = scenario(
    {"s": {"press": "end", "wait": "end"}},
    {"end": 0},
    [hs.Phase("p", hs.Trial("s"), repeat=80)],
    {"rate": hs.Rate("press")},
)


class Biased(hs.Model):
    bias = hs.Parameter(0.5, minimum=0.001, maximum=0.999, fit=(0.001, 0.999))

    def action_probabilities(self, trial, moves):
        return [self.bias, 1 - self.bias]


class Idle(Biased):
    unused = hs.Parameter(1.0, fit=(0, 2))


DATA = tosses(*[1, 0, 0] * 20, *[0] * 20)  # 20 of the first 60, and 20 of all 80


def test_estimate_interval_and_criteria_of_a_coin():
    result = hs.fit(COIN, DATA, [Biased, Idle], starts=2)
    coin, idle = result.fits.iloc[0], result.fits.iloc[1]
    likelihood = 20 * math.log(0.25) + 60 * math.log(0.75)
    ends = [
        optimize.brentq(lambda p: 20 * math.log(p) + 60 * math.log(1 - p) - likelihood + 1.92, 0.25, far)
        for far in (0.01, 0.9)
    ]
    assert coin[["bias", "bias_ci_low", "bias_ci_high"]].tolist() == pytest.approx([0.25, *ends], abs=1e-3)
    assert coin[["log_likelihood", "aic", "bic"]].tolist() == pytest.approx(
        [likelihood, 2 - 2 * likelihood, math.log(80) - 2 * likelihood]
    )
    assert coin["held_out_log_likelihood"] == pytest.approx(20 * math.log(2 / 3), abs=0.02)
    assert (coin["flag"], idle["flag"]) == ("", "no effect: unused")
    assert math.isnan(idle["unused"]) and idle[["free_parameters", "bic"]].tolist() == pytest.approx([1, coin["bic"]])
    chance = result.comparison.set_index("model").loc["chance"]
    assert chance[["log_likelihood", "held_out_log_likelihood"]].tolist() == pytest.approx(
        np.log(0.5) * np.array([80, 20])
    )
    assert result.behaviour["mean"].tolist() == pytest.approx([0.25] * 3, abs=0.04)


def test_priors_and_bounds():
    assert hs.fit(COIN, DATA, Biased, method="map").fits["bias"][0] == pytest.approx(21 / 82, abs=1e-3)
    peak = optimize.brentq(lambda p: 20 / p - 60 / (1 - p) - (p - 0.6) / 0.05**2, 0.1, 0.9)
    assert hs.fit(COIN, DATA, Biased, priors={"bias": hs.Normal(0.6, 0.05)}).fits["bias"][0] == pytest.approx(
        peak, abs=1e-3
    )
    bounded = hs.fit(COIN, DATA, Biased, priors={"bias": "uniform(0.4,0.9)"}).fits.iloc[0]
    assert (bounded["bias"], bounded["flag"]) == (0.4, "at bound: bias")


def test_an_interval_reaches_the_bound_where_the_likelihood_goes_flat():
    class Capped(hs.Model):
        cap = hs.Parameter(0.5, fit=(0.01, 1))

        def action_probabilities(self, trial, moves):
            return [min(self.cap, 0.3), 1 - min(self.cap, 0.3)]

    fitted = hs.fit(COIN, DATA, Capped).fits.iloc[0]  # 0.3 fits nearly as well as 0.25, so any higher cap does too
    assert fitted[["cap", "cap_ci_high"]].tolist() == pytest.approx([0.25, 1], abs=1e-3)


def test_a_column_fixes_a_parameter_only_when_it_is_mapped():
    data = DATA.assign(bias=0.1)
    fixed = hs.fit(COIN, data, Biased, columns={"bias": "bias"}).fits.iloc[0]
    assert (fixed["bias"], fixed["free_parameters"]) == (0.1, 0)
    assert hs.fit(COIN, data, Biased).fits["bias"][0] == pytest.approx(0.25, abs=1e-3)
    with pytest.raises(hs.HabitsimError, match="fixed by --column"):
        hs.fit(COIN, data, Biased, columns={"bias": "bias"}, free=["bias"])


def test_a_subject_with_no_responses_casts_no_vote():
    silent = DATA.assign(rat="b", action=None, next_state=None)
    result = hs.fit(COIN, pd.concat([silent, DATA]), ["chance", Biased], starts=1)
    assert result.fits["flag"].tolist() == ["no choices", ""] * 2 and result.fits["bias"].count() == 1
    assert result.comparison["best_for"].tolist() == [0, 1] and result.behaviour["n"].tolist() == [1, 1, 1]


def test_simulated_behaviour_has_the_recorded_trials_unless_the_rat_decides_how_many():
    phases = [
        hs.Phase("fixed", hs.Trial("s"), repeat=300),
        hs.Phase("earned", hs.Trial("s"), repeat=50, until=hs.Criterion("press", 1, of_last=1)),
    ]
    measures = {phase.name: hs.TrialCount(phase=phase.name) for phase in phases}
    design = scenario({"s": {"press": "end", "wait": "end"}}, {"end": 0}, phases, measures)
    data = tosses(*[0] * 14, 1).assign(phase=["fixed"] * 10 + ["earned"] * 5)
    scores = hs.fit(design, data, Biased, bias=0.999).scores
    assert scores[["fixed", "earned"]].to_numpy().tolist() == [[10, 5], [10, 1]]


def test_hybrid_fits_are_as_good_as_scipys_and_the_same_on_workers():
    steps = hs.run("two-step", rats=3).steps
    fits = hs.fit("two-step", steps, jobs=1).fits
    theirs = [plain.fit(plain.trials_of(rows), plain.STARTS[:2]) for _, rows in steps.groupby("rat")]
    assert (-fits["log_likelihood"] < np.array(theirs) + 0.05).all()
    pd.testing.assert_frame_equal(hs.fit("two-step", steps, jobs=2).fits, fits, check_exact=True)


def test_rescoring_gives_the_fit_that_full_replays_do():
    class Unchanged(hs.Planner):
        def action_probabilities(self, values, moves):
            return super().action_probabilities(values, moves)

    steps = hs.run("two-step", "context", rats=1, beta=7, trials=60).steps
    quick, slow = (hs.fit("two-step", steps, model, alpha=0, starts=1).fits.iloc[0] for model in ("context", Unchanged))
    columns = ["beta", "beta_ci_low", "log_likelihood"]
    assert quick[columns].tolist() == pytest.approx(slow[columns].tolist(), rel=1e-3)


@pytest.mark.calibration
def test_a_noisy_fit_finds_the_side_that_alpha_is_on():
    file, group = ROOT / "scenarios" / "renewal.py", {"contexts": "ABA"}
    for alpha in (1e-10, 1.0):
        steps = hs.run(file, rats=6, alpha=alpha, beta=6, **group).steps
        fitted = hs.fit(file, steps, pooled=True, histories=10).fits.iloc[0]
        assert fitted["alpha_ci_low"] <= alpha <= fitted["alpha_ci_high"] < fitted["alpha_ci_low"] * 1e10
        assert fitted["beta"] == pytest.approx(6, abs=1.5)


@pytest.mark.calibration
def test_one_beta_for_the_authors_rats_is_near_six():
    fits = hs.fit("devaluation", authors.steps().drop(columns="beta"), pooled=True, alpha=1e-7, histories=20).fits
    assert fits["beta"][0] == pytest.approx(6, abs=0.3)


def test_hybrid_reaches_the_known_likelihood_on_the_example_data(tmp_path):
    assert command(f"fit two-step {public('two-step')[0]} --model hybrid --out {tmp_path}") == 0
    fits = pd.read_csv(tmp_path / "fits.csv")
    assert len(fits) == 11 and 1930 < -fits["log_likelihood"].sum() <= 1945


@pytest.mark.calibration
def test_beta_and_the_weight_are_recovered_and_models_told_apart(tmp_path):
    assert (
        command(
            f"recover two-step --model hybrid --model model-free --rats 30 --set trials=600 "
            f"--starts 3 --jobs 1 --out {tmp_path}"
        )
        == 0
    )
    result = hs.load(tmp_path)
    recovery = result.recovery.set_index(["model", "parameter"])
    assert recovery["spearman_r"]["hybrid"][["beta", "weight"]].min() > 0.6
    assert recovery["interval_coverage"].mean() > 0.85
    assert np.diag(result.confusion.set_index("simulated")).min() > 0.7
    assert {*result.figures} == {"recovery", "confusion"}


class Bandit(hs.Scenario):
    points = hs.Parameter(1.0)

    def task(self):
        odds = hs.Drift("win", "lose", 0.1, 0.1, 0.9)
        return hs.Task({"s": {"l": odds, "r": odds}}, rewards={"win": self.points, "lose": 0})

    def phases(self):
        return [hs.Phase("t", hs.Trial("s"), repeat=150)]


PATH = ["rat", "trial", "state", "action", "next_state"]


@pytest.mark.parametrize("model", ["model-free", "hybrid", "model-based"])
@pytest.mark.parametrize("points", [0.001, 1000])
def test_the_size_of_rewards_only_rescales_the_slope(model, points):
    steps = hs.run(Bandit, "model-free", rats=3).steps[PATH]
    usual, scaled = (hs.fit(Bandit, steps, model, points=each).fits for each in (1, points))
    assert scaled["log_likelihood"].tolist() == pytest.approx(usual["log_likelihood"].tolist(), abs=0.01)
    assert (scaled["beta_ci_low"] * points).tolist() == pytest.approx(usual["beta_ci_low"].tolist(), rel=0.02)


def test_parameters_that_a_task_or_a_variant_idles_are_not_charged():
    fits = hs.fit(Bandit, hs.run(Bandit, "hybrid", rats=1).steps[PATH], ["model-free", "model-free(beta=0)"]).fits
    assert fits["free_parameters"].tolist() == [2, 0]
    fits = hs.fit("two-step", hs.run("two-step", rats=1).steps, "hybrid(weight=1)").fits
    assert fits["free_parameters"][0] == 4 and "no effect: learning_rate" in fits["flag"][0]
    assert "trace" not in fits  # weight=1 switches it off, so it is not free


def test_data_with_no_choices_are_refused():
    design = scenario({"s": {"stay": "end"}}, {"end": 1}, [hs.Phase("p", hs.Trial("s"), repeat=5)])
    with pytest.raises(hs.HabitsimError, match="no choices"):
        hs.fit(design, hs.run(design, rats=2).steps, ["context", "model-free"])


def test_fixing_a_parameter_at_its_limit_costs_the_profiles_drop():
    steps = hs.run("two-step", rats=6, weight=0.3, trials=125).steps
    for (_, own), fitted in zip(steps.groupby("rat"), hs.fit("two-step", steps).fits.to_dict("records"), strict=True):
        for name, limit, bound in (("weight", "low", 0), ("weight", "high", 1), ("later_learning_rate", "high", 1)):
            value = fitted[f"{name}_ci_{limit}"]
            drop = fitted["log_likelihood"] - hs.fit("two-step", own, **{name: value}).fits["log_likelihood"][0]
            assert -0.01 < drop < 2.1 and (value == bound or drop > 1.7)


SATIETY = ROOT / "scenarios" / "satiety.py"


@pytest.mark.parametrize("model", ["model-based", "hybrid(weight=1)"])
def test_a_sated_foods_value_is_recovered(model):
    steps = hs.run(SATIETY, model, rats=40, sated_reward=0.5, beta=6).steps.drop(columns="reward")
    result = hs.fit(SATIETY, steps, model, free=["sated_reward", "beta"], pooled=True, starts=2)
    fitted = result.fits.iloc[0]
    assert 0.25 < fitted["sated_reward_ci_low"] < 0.5 < fitted["sated_reward_ci_high"] < 0.75
    again = hs.replay(SATIETY, steps, model, **fitted[["sated_reward", "beta"]].to_dict()).likelihoods
    assert again["log_likelihood"].sum() == pytest.approx(fitted["log_likelihood"])
    rates = result.behaviour.query("measure == 'devalued'")["mean"]
    assert rates.iloc[1] == pytest.approx(rates.iloc[0], abs=0.05)


def test_a_parameter_of_the_instructions_is_fitted_and_one_of_the_design_is_refused():
    steps = hs.run("two-step", rats=1, weight=1).steps
    function = hs.Likelihood("two-step", steps, free=["common_probability"], weight=1)
    for odds in (0.65, 0.75):
        told = hs.replay("two-step", steps, weight=1, common_probability=odds).likelihoods["log_likelihood"][0]
        assert function(odds) == pytest.approx(told)
    assert hs.fit("two-step", steps, free=["drift_sd"]).fits["flag"][0] == "no effect: drift_sd"
    with pytest.raises(hs.HabitsimError, match="lever_cues changes the states, actions or cues"):
        hs.fit("devaluation", steps, free=["lever_cues"], priors={"lever_cues": "uniform(1,5)"})


@pytest.mark.slow
def test_a_parameter_that_acts_in_steps_is_scanned():
    @hs.compiled
    class Turn(hs.Model):
        when = hs.Parameter(30.0, fit=(0, 80))
        accuracy = hs.Parameter(0.8, minimum=0, maximum=1, fit=(0.5, 0.999))

        def action_probabilities(self, trial, moves):
            chance = self.accuracy if self.seen > self.when else 1 - self.accuracy
            return np.array([chance, 1 - chance])

        def setup(self):
            self.seen = 0

        def end_trial(self, trial):
            self.seen += 1

    pressed = (np.arange(80) > 61) != (np.arange(80) % 10 == 5)
    fitted = hs.fit(COIN, tosses(*pressed), Turn).fits.iloc[0]
    assert fitted["log_likelihood"] == pytest.approx(72 * math.log(0.9) + 8 * math.log(0.1), abs=1e-3)
    assert fitted[["when_ci_low", "when_ci_high"]].tolist() == pytest.approx([61, 62], abs=0.35)
