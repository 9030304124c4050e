"""What makes a comparison fair: variants, the options of responding, conversions, and random-effects selection."""

import math

import hbayesdm_model
import numpy as np
import pytest
from helpers import ROOT, scenario, tosses
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import habitsim as hs
from habitsim.fitting.comparison import random_effects
from habitsim.minds import MODELS

CHOICES, PHASES = {"s": {"press": "end", "wait": "end"}}, [hs.Phase("p", hs.Trial("s"), repeat=80)]
COIN = scenario(CHOICES, {"end": 0}, PHASES)


def test_variants_run_under_their_own_names_and_win_over_set():
    names = ["hybrid", "hybrid(weight=0, beta=normal(3,1))"]
    result = hs.run("two-step", names, rats=3, weight=1)
    assert result.summary["model"].unique().tolist() == names
    for name, alone in zip(names, ({"weight": 1}, {"weight": 0, "beta": hs.Normal(3, 1)}), strict=True):
        assert (
            result.steps["p_action"][result.steps["model"] == name].tolist()
            == hs.run("two-step", rats=3, **alone).steps["p_action"].tolist()
        )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("hybrid(wieght=0)", {}, "Did you mean 'weight'"),
        ("hybrid(weight=2)", {}, "from 0 to 1"),
        ("hybrid(weight)", {}, "NAME=VALUE"),
        ("hybrid(weight=0,weight=1)", {}, "each parameter once"),
        ("hybrid(lapse=free)", {}, "only a fit"),
        ("hybrid(weight=0)", {"weight": 1}, "no effect"),
    ],
)
def test_bad_variants_are_refused(model, options, message):
    with pytest.raises(hs.HabitsimError, match=message):
        hs.run("two-step", model, **options)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_bias_perseveration_and_lapses(model):
    steps = hs.run("pit", model, rats=1, blocks=1, block_trials=10, sound_trials=2, test_trials=1).steps.query(
        "rat == 1 and phase != 'pavlovian'"
    )
    options = {"blocks": 1, "histories": 8, "columns": {"beta": None} if "beta" in steps else None}
    options |= {"particles": 400} if model == "network" else {}
    plain, changed = (
        hs.replay("pit", steps, model, **options, bias=b, perseveration=p, lapse=q).steps
        for b, p, q in [(0, 0, 0), (0.7, 1.2, 0.2)]
    )
    odds = plain.filter(like="p_choose_").rename(columns=lambda name: name.removeprefix("p_choose_"))
    last = steps["action"].astype(str).where(~steps["phase"].str.contains("test")).ffill().shift()
    odds *= np.exp(
        0.7 * (odds.columns == odds.columns[0])
        + 1.2 * (last.to_numpy(object)[:, None] == odds.columns.to_numpy(object))
    )
    expected = 0.8 * odds.div(odds.sum(axis=1), axis=0).to_numpy() + 0.2 / odds.count(axis=1).to_numpy()[:, None]
    assert changed.filter(like="p_choose_").to_numpy() == pytest.approx(
        expected, abs=0.05 if model == "network" else 1e-9, nan_ok=True
    )


def test_a_theory_or_a_scenario_that_uses_an_options_name_keeps_it():
    class Own(hs.Model):
        lapse = hs.Parameter(0.2)

        def setup(self):
            self.bias = np.zeros(3)

        def action_probabilities(self, trial, moves):
            return [self.lapse, 1 - self.lapse]

    class Sloppy(hs.Chance):
        bias = math.log(3)

    def pressing(design, model, **options):
        return hs.run(design, model, rats=1, **options).steps["p_choose_press"].unique().tolist()

    assert pressing(COIN, Own) == [0.2] and pressing(COIN, Sloppy) == pytest.approx([0.75])
    assert pressing(scenario(CHOICES, {"end": 0}, PHASES, bias=hs.Parameter(1.0)), "chance", bias=3) == [0.5]


def test_options_are_fitted_on_request_and_stickiness_is_not_credited_to_planning():
    fitted = hs.fit(COIN, tosses(*[1, 0, 0, 0] * 20), "chance(bias=free)").fits
    assert fitted["bias"][0] == pytest.approx(math.log(1 / 3), abs=0.01)
    steps = hs.run("two-step", "model-free", rats=8, perseveration=1.5).steps
    unfair = hs.fit("two-step", steps, ["hybrid", "model-free"], starts=2)
    fair = hs.fit("two-step", steps, ["hybrid", "model-free"], starts=2, also="perseveration")
    assert unfair.comparison["best_for"].idxmax() == 0 and any(
        "--also perseveration" in each for each in unfair.info["remarks"]
    )
    assert fair.comparison["best_for"].tolist() == [0, 8, 0] and not any(
        "--also" in each for each in fair.info["remarks"]
    )
    held = fair.fits.pivot(index="rat", columns="model", values="held_out_log_likelihood")
    assert fair.comparison["below_best_se"][:2].max() == pytest.approx(
        (held["hybrid"] - held["model-free"]).std() * 8**0.5
    )


@pytest.mark.slow
def test_the_options_are_rescored_as_they_are_replayed():
    file = ROOT / "scenarios" / "serial_reversal.py"
    steps = hs.run(file, "context", rats=1, lapse=0.2, perseveration=1, beta=6).steps
    fitted = hs.fit(file, steps, "context", free=["beta", "lapse", "perseveration"]).fits.iloc[0]
    function = hs.Likelihood(file, steps, "context", free=["beta", "lapse", "perseveration"])
    best = fitted[function.names].to_numpy(float)
    assert (function(best + 0.05 * np.vstack([np.eye(3), -np.eye(3)])) < fitted["log_likelihood"] + 0.02).all()


def test_random_effects_selection_has_its_closed_form_where_each_subject_is_certain():
    frequency, exceedance = random_effects(np.where(np.arange(10)[:, None] < 8, [0, -500.0], [-500.0, 0]))
    equal = 0.5**10 / (0.5**10 + special.beta(9, 3))
    assert frequency == pytest.approx([9 / 12, 3 / 12])
    assert exceedance[0] == pytest.approx((1 - equal) * stats.beta.sf(0.5, 9, 3) + equal / 2, abs=1e-3)
    assert np.array(random_effects(np.zeros((20, 3)))) == pytest.approx(np.full((2, 3), 1 / 3))
    assert random_effects(np.array([[0, -3.0]] * 15 + [[-1000, 0]]))[1][0] > 0.95  # one outlier does not decide


STEPS = hs.run("two-step", rats=1, trials=40).steps
SHARE, SLOPE = st.floats(0, 1), st.floats(0.1, 12)


@pytest.mark.slow
@settings(max_examples=20, derandomize=True, deadline=None)
@given(SHARE, SLOPE, SHARE, SLOPE, SHARE, SHARE, SHARE)
def test_the_conversions_to_daws_and_hbayesdms_parameters(a1, beta1, a2, beta2, p, w, lambda_):
    ours = hs.Likelihood("two-step", STEPS, "hybrid")
    same = {"learning_rate": a1, "beta": beta1, "later_learning_rate": a2, "later_beta": beta2, "weight": w}
    theirs = hs.Likelihood("two-step", STEPS, hbayesdm_model.SevenParameters)
    assert ours(**same, perseveration=p, trace=lambda_ * (1 - a2)) == pytest.approx(
        theirs([a1, beta1, a2, beta2, p, w, lambda_])
    )

    first, second, last, total = np.zeros(2), np.zeros((2, 2)), np.zeros(2), 0.0
    for (_, start), (_, room) in zip(STEPS[::2].iterrows(), STEPS[1::2].iterrows(), strict=True):
        door, place, option = (
            int(start["action"] == "right"),
            int(room["state"] == "room_b"),
            int(room["action"][1]) - 1,
        )
        net = w * np.array([[0.7, 0.3], [0.3, 0.7]]) @ second.max(axis=1) + (1 - w) * first
        total += (
            special.log_softmax(beta1 * (net + p * last))[door] + special.log_softmax(beta2 * second[place])[option]
        )
        errors, last = (second[place, option] - first[door], room["reward"] - second[place, option]), np.eye(2)[door]
        first[door] += a1 * (errors[0] + lambda_ * errors[1])
        second[place, option] += a2 * errors[1]
    assert ours(**same, perseveration=p * beta1, trace=lambda_) == pytest.approx(total)
