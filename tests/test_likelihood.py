"""Likelihoods of random models against enumeration and closed forms, and the public function."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, Insight, insight_likelihood, scenario, tosses
from likelihood_coverage import ALPHAS, case
from scipy import optimize, stats

import habitsim as hs
from habitsim.minds import events, streams

COIN = scenario({"s": {"press": "end", "wait": "end"}}, {"end": 0}, [hs.Phase("p", hs.Trial("s"), repeat=80)])


@pytest.mark.slow
def test_the_context_rat_matches_enumeration_at_every_alpha_and_its_error_covers():
    found = pd.concat([case(number, alpha, seeds=2) for alpha in ALPHAS for number in range(6)])
    assert (found["off"].abs() < 1.96 * found["mc_error"]).mean() > 0.88
    assert (found["off"].abs() < 5 * found["mc_error"]).all() and found["mc_error"].median() < 0.03


def devalued(eats, acquisition=12):
    trials = [("acquisition", [("lever", "press", "pellet"), ("pellet", "eat", "fed")])] * acquisition
    trials += [("aversion", [("pellet", "eat", "ill")])] * eats + [("aversion", [("pellet", "leave", "nothing")])] * (
        15 - eats
    )
    rows = [(1, number, *step, phase) for number, (phase, steps) in enumerate(trials) for step in steps]
    return pd.DataFrame(rows, columns=["rat", "trial", "state", "action", "next_state", "phase"])


def likelihood(data, **settings):
    group = {"pairing": "paired", "context": "same", "training": "moderate"}
    return hs.replay("devaluation", data, **group, **settings).likelihoods.iloc[0]


def test_a_rare_split_costs_its_probability_and_no_more():
    """Where one split explains the choices, the likelihood is in proportion to alpha."""
    usual, rarer = (likelihood(devalued(1), alpha=alpha, seed=seed) for seed, alpha in enumerate([1e-8, 1e-13]))
    assert usual["log_likelihood"] - rarer["log_likelihood"] == pytest.approx(math.log(1e5), abs=0.25)
    assert rarer["log_likelihood"] > likelihood(devalued(1), alpha=0)["log_likelihood"] + 10


def test_a_rare_failure_to_split_is_found():
    """This rat never stops eating, so no particle opened a cause. The log of that chance is in proportion to alpha."""
    never, seldom, hardly = (likelihood(devalued(15, 60), alpha=alpha)["log_likelihood"] for alpha in (0, 1e-7, 1e-6))
    assert hardly - never == pytest.approx(10 * (seldom - never), abs=1) and hardly < never - 20


@pytest.mark.slow
@pytest.mark.parametrize("rate", [1e-12, 1e-4, 0.05, 0.999])
def test_a_users_rare_event_has_its_closed_form(rate):
    pressed = [0] * 8 + [1] * 30
    result = hs.replay(COIN, tosses(*pressed), Insight, rate=rate)
    row, so_far = result.likelihoods.iloc[0], [insight_likelihood(pressed[:n], rate) for n in range(len(pressed) + 1)]
    assert row["log_likelihood"] == pytest.approx(so_far[-1], abs=3 * row["mc_error"]) and row["mc_error"] < 0.1
    assert np.log(result.steps["p_action"]).tolist() == pytest.approx(np.diff(so_far), abs=0.3)
    assert np.log(result.steps["p_action"]).sum() == pytest.approx(row["log_likelihood"])


@hs.compiled
class Flicker(hs.Model):
    """A hidden Markov model with no steered event, so that only resampling can follow it."""

    switch = hs.Parameter(0.2)

    def setup(self):
        self.keen = False

    def flips(self):
        return hs.draw_uniform(self.stream) < self.switch

    def action_probabilities(self, trial, moves):
        self.keen = self.keen != self.flips()
        return np.array([0.9, 0.1] if self.keen else [0.1, 0.9])


@hs.compiled
class FlickerByNumPy(Flicker):
    def flips(self):
        return self.rng.random() < self.switch


@pytest.mark.calibration
@pytest.mark.parametrize(("model", "trials"), [(Flicker, 60), (FlickerByNumPy, 20)])
def test_resampling_matches_the_forward_algorithm(model, trials):
    pressed = hs.run(COIN, Flicker, rats=1).steps["action"][:trials] == "press"
    exact = forward(pressed, 0.2)
    row = hs.replay(COIN, tosses(*pressed), model, histories=3000 if trials > 20 else 500).likelihoods.iloc[0]
    assert row["log_likelihood"] == pytest.approx(exact, abs=3 * row["mc_error"])


@hs.compiled
class FlickerByEvent(Flicker):
    def flips(self):
        hs.draw_event(self.stream, 1, 0.5)  # common, and of no account
        return hs.draw_event(self.stream, 1, self.switch) > 0


@hs.compiled
class FlickerByTwoHits(Flicker):
    def flips(self):
        return hs.draw_event(self.stream, 2, self.switch**0.5) == 2


def forward(pressed, switch):
    belief = np.array([1.0, 0])
    for each in pressed:
        belief = ((1 - switch) * belief + switch * belief[::-1]) * ([0.1, 0.9] if each else [0.9, 0.1])
    return math.log(belief.sum())


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("model", "switch", "blocks"),
    [
        (FlickerByEvent, 1e-2, 6),
        (FlickerByEvent, 1e-5, 6),
        (FlickerByEvent, 1e-5, 2),
        (FlickerByTwoHits, 1e-4, 3),
    ],
)
def test_choices_that_need_several_rare_events_are_explained(model, switch, blocks):
    pressed = (np.arange(13 * blocks) // 13 % 2).tolist()
    row = hs.replay(COIN, tosses(*pressed), model, switch=switch).likelihoods.iloc[0]
    assert row["log_likelihood"] == pytest.approx(forward(pressed, switch), abs=3 * row["mc_error"])


def test_choices_that_need_several_rare_plain_draws_get_the_right_number_or_none():
    pressed = (np.arange(39) // 13 % 2).tolist()
    row = hs.replay(COIN, tosses(*pressed), Flicker, switch=2e-3).likelihoods.iloc[0]
    assert math.isnan(found := row["log_likelihood"]) or abs(found - forward(pressed, 2e-3)) < 3 * row["mc_error"]


def test_a_rare_draw_in_setup_gives_no_number():
    class Born(Flicker):
        def setup(self):
            self.keen = self.rng.random() < 1e-9

        def flips(self):
            return False

    assert hs.replay(COIN, tosses(*[1] * 20), Born, histories=20).likelihoods["log_likelihood"].isna().all()


@pytest.mark.parametrize("model", [Flicker, FlickerByNumPy])
def test_an_unsteered_rare_event_gives_no_number_and_draws_that_do_nothing_give_an_exact_one(model):
    result = hs.replay(COIN, tosses(*[1] * 20), model, switch=1e-9)
    assert (
        result.likelihoods[["log_likelihood", "mc_error"]].isna().all(axis=None)
        and result.steps["p_action"].isna().all()
    )
    assert "left empty" in result.info["remarks"][-1]
    exact = hs.replay(COIN, tosses(*[1] * 20), model, switch=0).likelihoods.iloc[0]
    assert exact[["log_likelihood", "mc_error"]].tolist() == pytest.approx([20 * math.log(0.1), 0])


@pytest.mark.parametrize(("tries", "chance"), [(1, 0.3), (3, 0.6), (3000, 5e-4), (40, 0.5)])
def test_fair_dice_give_the_binomial(tries, chance):
    rng, stream, counts = np.random.default_rng(0), events.steerable(np.uint64(0)), []
    for trial in range(4000):
        events.cast_dice(stream, np.uint64(1), trial, rng.standard_exponential(events.EVENTS))
        counts.append(hs.draw_event(stream, tries, chance))
    values = np.arange(max(counts) + 1)
    assert abs(np.bincount(counts).cumsum() / 4000 - stats.binom.cdf(values, tries, chance)).max() < 1.63 / 4000**0.5


def test_the_extreme_states_are_extreme_for_both_generators():
    for place, word in enumerate(streams.states_before_extremes()):
        (draw, greatest), stream, rng = divmod(place, 2), np.array([word]), streams.generator(int(word))
        ours = [hs.draw_uniform(stream) for _ in range(8)]
        assert [ours[draw], rng.random(8)[draw]] == pytest.approx([greatest] * 2, abs=1e-15)


def test_the_public_function_serves_scipy_and_agrees_with_replay_and_fit():
    steps = hs.run("two-step", "model-free", rats=3).steps
    function = hs.Likelihood("two-step", steps, "model-free", free=["beta", "learning_rate"])
    assert function.names == ["beta", "learning_rate"] and function.subjects == ["1", "2", "3"]
    replayed = hs.replay("two-step", steps, "model-free", beta=3, learning_rate=0.2).likelihoods["log_likelihood"]
    assert function.each([3, 0.2])["log_likelihood"].tolist() == pytest.approx(replayed.tolist())
    for copy in (function, pickle.loads(pickle.dumps(function))):
        assert copy(learning_rate=0.2, beta=3) == copy([3, 0.2]) == pytest.approx(replayed.sum())
    assert function([[3, 0.2], [0, 0.5], [3, 1.5]]).tolist() == pytest.approx(
        [replayed.sum(), 1200 * math.log(0.5), -math.inf]
    )
    second = function.of(2)
    best = optimize.minimize(lambda values: -second(values), second.start, bounds=second.bounds)
    fits = hs.fit("two-step", steps, "model-free", free=function.names).fits
    assert -best.fun == pytest.approx(fits["log_likelihood"][1], abs=0.01)
    assert function.each(fits[::-1])["log_likelihood"].tolist() == pytest.approx(fits["log_likelihood"].tolist())
    for wrong in ([1], {"beta": 1}, {"beta": 1, "learning_rate": 0.1, "trace": 1}, "ab"):
        with pytest.raises(hs.HabitsimError):
            function(wrong)


def test_the_public_function_can_be_pickled_with_a_users_file():
    file = ROOT / "scenarios" / "serial_reversal.py"
    function = hs.Likelihood(file, hs.run(file, "model-free", rats=1).steps, "model-free")
    assert pickle.loads(pickle.dumps(function))(function.start) == function(function.start)


def test_the_public_function_of_a_random_model_repeats():
    function = hs.Likelihood(COIN, tosses(0, 0, 1, 1, 1), Insight)
    assert function(1e-3) == function(1e-3) == pytest.approx(insight_likelihood([0, 0, 1, 1, 1], 1e-3), abs=0.05)
