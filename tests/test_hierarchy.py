"""Hierarchical fits against quadrature and Stan's posterior, and their inputs and files."""

import json
import math
import warnings

import hbayesdm_model
import numpy as np
import pandas as pd
import pytest
from helpers import Insight, command, insight_likelihood, public, scenario, tosses
from scipy import special, stats

import habitsim as hs
from habitsim.fitting.hierarchy import chain, fit

PHASES, MEASURES = [hs.Phase("p", hs.Trial("s"), repeat=20)], {"rate": hs.Rate("press")}
COIN = scenario({"s": {"press": "end", "wait": "end"}}, {"end": 0}, PHASES, MEASURES)
PRESSES = np.array([2, 5, 6, 9, 9, 12, 14, 19])  # of 20
DATA = pd.concat(
    [tosses(*[1] * n, *[0] * (20 - n)).assign(rat=f"r{rat}") for rat, n in enumerate(PRESSES)], ignore_index=True
)
SCORES = np.linspace(-12, 12, 961)


@hs.compiled
class Keen(hs.Model):
    keenness = hs.Parameter(0.5, minimum=0, maximum=1, fit=(0, 1))

    def action_probabilities(self, trial, moves):
        return np.array([self.keenness, 1 - self.keenness])


def by_quadrature(likelihoods, log_prior=lambda centre, spread: -(centre**2 + spread**2) / 2):
    """From subject x score: a grid of centres and spreads, its posterior, and each subject's held-out likelihood."""
    centre, spread = (each.ravel() for each in np.meshgrid(np.arange(-4, 4, 0.04), np.arange(0.02, 5, 0.04)))
    density = np.exp(-(((SCORES - centre[:, None]) / spread[:, None]) ** 2) / 2)
    each = density / density.sum(axis=1, keepdims=True) @ likelihoods.T + 1e-300
    posterior = special.softmax(np.log(each).sum(axis=1) + log_prior(centre, spread))
    return centre, spread, posterior, -np.log(posterior @ (1 / each))


def assert_matches(draws, values, posterior):
    """The exact posterior's quantiles have their share of the draws below them, to four standard errors."""
    order = np.argsort(values)
    for share in (0.05, 0.3, 0.5, 0.7, 0.95):
        quantile = np.interp(share, posterior[order].cumsum(), values[order])
        assert (draws < quantile).mean() == pytest.approx(share, abs=4 * math.sqrt(share * (1 - share) / 1500) + 0.01)


COIN_LIKELIHOODS = special.ndtr(SCORES) ** PRESSES[:, None] * special.ndtr(-SCORES) ** (20 - PRESSES[:, None])


def test_the_posterior_and_held_out_scores_of_coins_match_quadrature():
    result = hs.fit(COIN, DATA, Keen, hierarchical=True, ess=1500, jobs=1)
    centre, spread, posterior, held_out = by_quadrature(COIN_LIKELIHOODS)
    values = special.ndtr(centre[:, None] + spread[:, None] * special.ndtri((np.arange(200) + 0.5) / 200))
    assert_matches(result.draws["Keen"]["keenness_mean"], values.mean(axis=1), posterior)
    assert_matches(result.draws["Keen"]["keenness_sd"], values.std(axis=1), posterior)
    assert result.fits["held_out_log_likelihood"].tolist() == pytest.approx(held_out, abs=0.2)
    shrunk = result.fits["keenness"]
    assert 0.1 < shrunk[0] < 0.2 and 0.85 < shrunk[7] < 0.95
    comparison = result.comparison.set_index("model")
    gaps = result.fits["held_out_log_likelihood"] - 20 * math.log(0.5)
    assert comparison.loc["chance", ["held_out_below_best", "below_best_se"]].tolist() == pytest.approx(
        [gaps.sum(), gaps.std() * 8**0.5]
    )
    data, predicted = result.behaviour.to_dict("records")
    assert predicted["ci_low"] < data["mean"] < predicted["ci_high"] < data["ci_high"]


def test_priors_on_the_centre_and_the_spread_are_those_given():
    priors = {"keenness": "normal(0.8,0.1)", "keenness.sd": "normal(0,0.3)"}
    draws = hs.fit(COIN, DATA, Keen, hierarchical=True, priors=priors, ess=1500, jobs=1).draws["Keen"]

    def log_prior(centre, spread):
        return stats.norm.logpdf(special.ndtr(centre), 0.8, 0.1) + stats.norm.logpdf(centre) - (spread / 0.3) ** 2 / 2

    centre, _, posterior, _ = by_quadrature(COIN_LIKELIHOODS, log_prior)
    assert_matches(draws["keenness_median"], special.ndtr(centre), posterior)


@pytest.mark.calibration
def test_a_random_models_posterior_matches_quadrature():
    choices = [[0] * n + [1] * (20 - n) for n in (1, 2, 3, 8, 15, 20, 20, 20)]
    data = pd.concat([tosses(*each).assign(rat=rat) for rat, each in enumerate(choices)])
    result = hs.fit(COIN, data, Insight, hierarchical=True, ess=1500, jobs=1)
    rates = 1e-4 * (0.9 / 1e-4) ** special.ndtr(SCORES)
    centre, spread, posterior, held_out = by_quadrature(np.exp([insight_likelihood(each, rates) for each in choices]))
    assert_matches(
        result.draws["Insight"]["rate_mean"], 1e-4 * 9000 ** special.ndtr(centre / np.hypot(1, spread)), posterior
    )
    assert result.comparison["held_out_log_likelihood"][0] == pytest.approx(held_out.sum(), abs=1.2)


@pytest.mark.calibration
def test_a_pool_of_histories_gives_the_posterior_that_moving_histories_do(monkeypatch):
    steps, settings = hs.run("two-step", "context", rats=4, trials=25).steps, {"alpha": 1.0, "particles": 3}
    moved = hs.fit("two-step", steps, "context", hierarchical=True, jobs=1, **settings).draws["context"]["beta_mean"]
    monkeypatch.setattr(fit, "COSTLY", 0)
    pooled = hs.fit("two-step", steps, "context", hierarchical=True, jobs=1, **settings).draws["context"]["beta_mean"]
    assert np.median(pooled) == pytest.approx(np.median(moved), abs=0.3 * moved.std())


def population(n=40, trials=60):
    """Treated rats press 0.3 more. Nothing depends on their cage, and keenness rises by 0.01 with each gram."""
    rng = np.random.default_rng(0)
    about = pd.DataFrame(
        {"Drug": ["vehicle", "Treated"] * (n // 2), "cage": rng.integers(0, 3, n), "weight": rng.normal(300, 8, n)}
    )
    keenness = 0.35 + 0.3 * (about["Drug"] == "Treated") + 0.01 * (about["weight"] - 300)
    rats = [tosses(*rng.random(trials) < each).assign(rat=rat, **about.iloc[rat]) for rat, each in enumerate(keenness)]
    return pd.concat(rats, ignore_index=True).assign(cage=lambda table: "c" + table["cage"].astype(str))


@pytest.mark.slow
def test_differences_and_slopes_are_on_the_parameters_own_scale_however_the_columns_are_written():
    data = population()
    result = hs.fit(COIN, data, Keen, hierarchical=True, by=["drug", "weight", "cage"], jobs=1)
    table = result.population.set_index("term")
    assert list(table.index) == ["mean", "sd", "drug", "weight", "cage: c1", "cage: c2"]
    assert table["note"]["drug"] == "vehicle minus Treated"
    for term, truth in {"drug": -0.3, "weight": 0.01, "cage: c1": 0}.items():
        assert table["ci_low"][term] < truth < table["ci_high"][term] < table["ci_low"][term] + (abs(truth) or 0.15)
    assert "vehicle minus Treated" in result.info["answer"] and next(iter(result.figures)) == "effect-1"
    untidy = data.assign(Drug=data["Drug"].where(data["trial"] == 0, data["Drug"].str.upper()))
    untidy["weight"] = data["weight"].where(data["trial"] == 3)
    again = hs.fit(COIN, untidy, Keen, hierarchical=True, by=["drug", "weight", "cage"], jobs=1)
    pd.testing.assert_frame_equal(again.population, result.population)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"rat": "r0", "trial": range(160)}, {}, "two or more subjects"),
        ({"g": range(160)}, {"by": "g"}, "Row 2: --by needs one value for each subject, but g varies"),
        ({}, {"by": "action"}, "action varies"),
        ({"g": np.repeat(["TT", "Tt", "wt", "wt"], 40)}, {"by": "g"}, "both TT and Tt"),
        ({"g": "a"}, {"by": "g"}, "all have a"),
        ({}, {"by": "sex"}, "Unknown column for --by 'sex'"),
        ({}, {"by": "rat"}, "too many for 8 subjects"),
        ({"g": np.repeat([1, 2, 3, 4, 5, 6, 7, "old"], 20)}, {"by": "g"}, "g is old, which is not a number"),
        ({"g": np.repeat([*"aaabbbb", None], 20)}, {"by": "g"}, "'r7' has no g"),
        ({"g": np.repeat([*"ab"], 80), "h": np.repeat([1, 0], 80)}, {"by": ["g", "h"]}, "cannot be told apart"),
        ({}, {"priors": {"keenness": "normal(3,1)"}}, "outside the range of keenness"),
        ({}, {"priors": {"keenness": "uniform(0,2)"}}, "outside the range of keenness"),
        ({}, {"priors": {"keenness.sd": "uniform(0,1)"}}, "must be normal"),
        ({}, {"priors": {"keenness.age": "normal(0,1)"}}, "not for keenness.age"),
        ({}, {"pooled": True}, "--pooled cannot go with --hierarchical"),
        ({}, {"hierarchical": False, "by": "rat"}, "--by needs --hierarchical"),
        ({}, {"hierarchical": False, "priors": {"keenness.sd": "normal(0,1)"}}, "needs --hierarchical"),
    ],
)
def test_bad_input_is_refused_before_any_work(changes, options, message, tmp_path):
    with pytest.raises(hs.HabitsimError, match=message):
        hs.fit(COIN, DATA.assign(**changes), Keen, out=tmp_path / "out", **{"hierarchical": True} | options)
    assert not (tmp_path / "out").exists()


LINE = "fit two-step data.csv --model model-free --model model-free(trace=1,lapse=free) --hierarchical --by sex"


@pytest.fixture
def data_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = hs.run("two-step", "model-free", rats=6, trials=60, beta="uniform(2,8)").steps
    steps.assign(sex=np.where(steps["rat"] % 2, "f", "m")).drop(columns="beta").to_csv("data.csv")


@pytest.mark.slow
def test_chains_that_fail_say_so_then_resume_to_what_workers_give_and_arviz_opens_it(data_file, monkeypatch, capsys):
    assert command(f"{LINE} --jobs 2 --out whole") == 0
    monkeypatch.setattr(chain, "SECONDS_IN_A_STRETCH", 0.02)
    assert command(f"{LINE} --jobs 1 --max-draws 160 --out out") == 1
    said = capsys.readouterr().err
    assert "have not converged after 160 draws" in said and "--resume" in said
    assert command(f"{LINE} --jobs 1 --out out --resume") == 0
    whole, resumed = hs.load("whole"), hs.load("out")
    for name, table in whole.tables.items():
        pd.testing.assert_frame_equal(resumed[name], table)
    assert whole.population["r_hat"].max() <= 1.01 and whole.population["ess"].min() >= 400
    with warnings.catch_warnings(action="ignore"):  # it announces its next version
        import arviz

        posterior = arviz.from_netcdf("whole/draws/model-free-trace=1-lapse=free.nc").posterior.load()
    row = whole.population.query("parameter == 'lapse' and term == 'sex'").iloc[0]
    assert float(posterior["lapse_sex"].mean()) == pytest.approx(row["estimate"])
    assert posterior["lapse"].dims == ("chain", "draw", "rat") and posterior["rat"].values.tolist() == list("123456")
    assert np.array_equal(whole.save("copy").draws["model-free"]["beta"], hs.load("copy").draws["model-free"]["beta"])
    assert command("report whole") == 0


@pytest.mark.slow
def test_power_draws_rats_like_the_population_and_its_groups(tmp_path):
    contrasts = [hs.Difference("rate", drug=("treated", "vehicle"))]
    design = scenario(
        {"s": {"press": "end", "wait": "end"}},
        {"end": 0},
        PHASES,
        MEASURES,
        contrasts,
        drug=hs.Factor("treated", "vehicle"),
    )
    hs.fit(COIN, population(), Keen, hierarchical=True, by="drug", jobs=1, out=tmp_path)
    json.loads((tmp_path / "run.json").read_text("utf-8"), parse_constant=pytest.fail)
    fitted = hs.load(tmp_path).population.set_index("term")["estimate"]
    found = hs.power(design, [4], 600, Keen, population=tmp_path).power.iloc[0]
    assert found["mean_estimate"] == pytest.approx(-fitted["drug"], abs=0.02)
    rng = np.random.default_rng(0)
    groups = [
        rng.binomial(20, rng.normal(fitted["mean"] + way * fitted["drug"] / 2, fitted["sd"], (4, 5000)).clip(0, 1))
        for way in (-1, 1)
    ]
    with warnings.catch_warnings(action="ignore"):  # a few groups have four equal scores
        assert found["power"] == pytest.approx(
            (stats.ttest_ind(*groups, equal_var=False).pvalue < 0.05).mean(), abs=0.1
        )
    for options, message in [({}, "not built in"), ({"model": "hybrid"}, "Unknown model of the fit")]:
        with pytest.raises(hs.HabitsimError, match=message):
            hs.power(design, population=tmp_path, **options)
    given = hs.fit(COIN, DATA.assign(slips=0.1), Keen, hierarchical=True, columns={"lapse": "slips"}, jobs=1)
    with pytest.raises(hs.HabitsimError, match="lapse from a column"):
        hs.power(design, model=Keen, population=given)
    with pytest.raises(hs.HabitsimError, match="needs the result of fit --hierarchical"):
        hs.power(design, model=Keen, population=hs.fit(COIN, DATA, Keen))


@pytest.mark.calibration
def test_hbayesdms_model_and_priors_give_stans_posterior():
    data, model = public("two-step")[0], hbayesdm_model.SevenParameters
    draws = hs.fit("two-step", data, model, priors=hbayesdm_model.PRIORS, hierarchical=True, jobs=1).draws[
        model.__name__
    ]
    for name, (mean, low, high) in hbayesdm_model.STAN.items():
        own = draws[f"{name}_median"]
        assert own.mean() == pytest.approx(mean, abs=0.2 * own.std())
        assert np.quantile(own, [0.025, 0.975]) == pytest.approx([low, high], abs=0.6 * own.std())
