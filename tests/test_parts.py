"""A replaced part or a changed parameter is honoured or refused."""

import ast
import inspect
import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, drive, situation
from pandas.testing import assert_frame_equal

import habitsim as hs
from habitsim.minds import MODELS


def steps(model, experiment="devaluation", **settings):
    return hs.run(experiment, model, rats=1, **settings).steps


def passing_through(base):
    """A Python subclass that overrides every public method, and changes nothing."""

    def forward(name):
        return lambda self, *arguments: getattr(base, name)(self, *arguments)

    names = [name for name, _ in inspect.getmembers(base, inspect.isfunction) if name[0] != "_"]
    return type("Same", (base,), {name: forward(name) for name in names})


@pytest.mark.parametrize("base", [*hs.ContextModel.parts.values(), hs.ContextModel, hs.Hybrid])
def test_a_subclass_that_changes_nothing_gives_the_stock_table(base):
    stock, options = ("hybrid", {}) if base is hs.Hybrid else ("context", {"alpha": 0.3})
    assert_frame_equal(steps(passing_through(base), **options), steps(stock, **options), check_exact=True)


@pytest.mark.parametrize("name", hs.ContextHybrid.parts)
def test_an_empty_subclass_of_any_part_changes_nothing(name):
    model = type("Same", (hs.ContextHybrid,), {name: type("Empty", (hs.ContextHybrid.parts[name],), {})})
    assert_frame_equal(steps(model), steps("context-hybrid"))


class Stubborn(hs.Planner):
    share = hs.Parameter(0.75)

    def action_probabilities(self, values, moves):
        return [self.share, 1 - self.share] if len(moves) == 2 else [1]


class Coin(hs.ResponseRule):
    def probabilities(self, values, moves):
        return np.full(len(moves), 1 / len(moves))


class Loyal(Coin):
    def note_choice(self, trial, move):
        self.last = move


def test_a_replaced_part_is_honoured_however_it_is_given():
    class Named(hs.ContextModel):
        planner = Stubborn

    for model in (Stubborn, Named):
        assert set(steps(model, share=0.625)["p_choose_press"].dropna()) == {0.625}
    cohort = hs.Cohort(rats=3, training="moderate", context="same", pairing="paired")
    cohort.step()
    patched, swapped, cooled = cohort.rats
    patched.planner.action_probabilities = lambda values, moves: np.eye(len(moves))[0]
    swapped.planner, cooled.planner.beta = Stubborn(swapped.mind.layout, share=0.25), 0
    cohort.run_model()
    assert cohort.tables.steps.query("phase == 'lever_test'")["p_choose_press"].tolist() == [1, 0.25, 0.5]


@pytest.mark.parametrize("base", [hs.ContextModel, hs.Hybrid, hs.NetworkModel])
def test_any_theory_takes_any_response_rule(base):
    model = type("Tossing", (base,), {"response_rule": Coin})
    assert set(steps(model, "pit", blocks=1, sound_trials=2, test_trials=1)["p_action"]) == {0.5, 1}
    assert not {"beta", "gain"} & {*model.parameters()}


def test_a_part_can_name_a_part_of_its_own():
    assert {*steps(type("Tossing", (hs.Planner,), {"response_rule": Coin}), "two-step")["p_action"]} == {0.5}


def test_a_whole_model_can_own_a_part():
    class Constant(hs.Model):
        response_rule = hs.Softmax

        def action_probabilities(self, trial, moves):
            return self.response_rule.probabilities(np.arange(6.0), moves)

    assert steps(Constant, "two-step", beta=2)["p_choose_right"][0] == pytest.approx(1 / (1 + np.exp(-2)))


@pytest.mark.parametrize(
    ("base", "parts", "message"),
    [
        (hs.Hybrid, {"planner": Stubborn}, "never use its planner, Stubborn"),
        (hs.Hybrid, {"planner": hs.Planner}, "never use its planner, Planner"),
        (hs.ContextModel, {"plannner": Stubborn}, "never use its plannner"),
        (hs.ContextModel, {"planner": Stubborn, "response_rule": Coin}, "never use its response_rule, Coin"),
        (hs.ContextModel, {"planner": Coin}, "cannot use Coin as its planner"),
        (hs.ContextModel, {"cause_prior": Coin}, "cannot use Coin as its cause_prior"),
        (hs.NetworkModel, {"planner": Stubborn}, "cannot use Stubborn as its planner"),
        (hs.Hybrid, {"learnig_rate": 0.9}, "Mine.learnig_rate would have no effect. Did you mean learning_rate"),
        (hs.ModelFree, {"later_learning_rate": 0.9}, "no such parameter"),
        (hs.Hybrid, {"response_rule": hs.Softmax, "later_beta": 3.0}, "no such parameter"),
        (hs.ContextModel, {"end_trial": lambda self, trial: setattr(self, "max_causes", 1)}, "cannot change later"),
        (hs.Hybrid, {"begin_trial": lambda self, trial: trial.rewards.fill(0)}, "read-only"),
        (hs.Hybrid, {"setup": lambda self: self.layout.instructions.fill(0)}, "read-only"),
        (
            hs.ContextModel,
            {"response_rule": Loyal, "observe": lambda *_: 0, "observe_choice": lambda *_: 0},
            "note_choice",
        ),
        (hs.Hybrid, {"beta": property(lambda self: 0.0)}, "beta must be a number"),
    ],
)
def test_what_would_be_ignored_is_refused(base, parts, message):
    with pytest.raises(hs.HabitsimError, match=message):
        steps(type("Mine", (base,), parts), "pit")


def test_a_rival_says_which_parts_it_has():
    (rat,) = hs.Cohort("two-step", rats=1).rats
    with pytest.raises(hs.HabitsimError, match="Hybrid has no world_model. Its parts are: response_rule."):
        _ = rat.world_model
    with pytest.raises(hs.HabitsimError, match="has no planner"):
        rat.planner = Stubborn(rat.mind.layout)
    assert not hasattr(rat, "planner")


def test_a_change_between_steps_is_honoured_or_refused():
    (rat,) = (cohort := hs.Cohort("pit", rats=1, blocks=1)).rats
    for name, value in {
        "particles": 5,
        "link_sd": 1,
        "lesion": "genral",
        "response_rule": Coin,
        "planner": Coin(rat.mind.layout),
    }.items():
        with pytest.raises(hs.HabitsimError, match=name):
            setattr(rat.mind, name, value)
    for name in ("gain", "gainn", "Gain"):
        setattr(rat, name, 2)
        with pytest.raises(hs.HabitsimError, match="Assign rat.mind.gain[.]"):
            cohort.step()
        delattr(rat, name)
    (rat,) = (cohort := hs.Cohort("two-step", rats=1)).rats
    rat.response_rule = Coin(rat.mind.layout)
    cohort.run_model()
    assert {*cohort.tables.steps["p_action"]} == {0.5}


def test_a_parameter_has_one_home():
    class Careless(hs.Hybrid):
        def begin_trial(self, trial):
            self.beta = self.later_beta = self.perseveration = 0
            super().begin_trial(trial)

    class Cold(hs.Planner):
        beta = 0.0

    class Squatter(hs.Planner):
        def setup(self):
            super().setup()
            self.alpha = 0.3

    assert {*steps(Careless, "two-step")["p_action"]} == {*steps(Cold, "two-step")["p_action"]} == {0.5}
    assert_frame_equal(steps(Cold, beta=3), steps("context", beta=3))
    with pytest.raises(hs.HabitsimError, match="alpha already belongs"):
        steps(Squatter)


class Sticky(hs.CausePrior):
    def old_weight(self, trials, trace):
        return trials + 3 * trace

    def next_trace(self, trace, joined):
        return float(joined)


class Fading(hs.CausePrior):
    def old_weight(self, trials, trace):
        return trace

    def next_trace(self, trace, joined):
        return 0.6 * (trace + joined)


@pytest.mark.parametrize(
    ("prior", "weight"),
    [
        (Sticky, lambda ages: len(ages) + 3 * (1 in ages)),
        (Fading, lambda ages: sum(0.6**age for age in ages)),
    ],
)
def test_a_users_prior_equals_brute_force_over_partitions(prior, weight):
    cues, alpha = [1, 1, 0, 1, 0, 0], 0.7
    layout = hs.Layout(hs.Task({"s": {"a": "end"}}, {"end": 0}), ["tone"])
    mind = type("Mine", (hs.ContextModel,), {"cause_prior": prior}).create(layout, alpha=alpha, inference="enumerate")
    report = [drive(mind, situation(layout, [cue], 0), [(0, 1)]) for cue in cues][-1][1]
    masses = {}
    for causes in itertools.product(range(6), repeat=6):
        if all(cause <= max(causes[:now], default=-1) + 1 for now, cause in enumerate(causes)):
            masses[causes] = 1
            for now, cause in enumerate(causes):
                weights = {old: weight([now - t for t in range(now) if causes[t] == old]) for old in causes[:now]}
                past = [cues[t] for t in range(now) if causes[t] == cause]
                likelihood = (past.count(cues[now]) + 1) * (len(past) + 1) ** 2 / (len(past) + 2) ** 3
                masses[causes] *= weights.get(cause, alpha) / (sum(weights.values()) + alpha) * likelihood
    expected = pd.Series(masses).groupby(level=5).sum() / sum(masses.values())
    assert [report[f"p_cause_{n}"] for n in range(1, 7)] == pytest.approx(expected.tolist())


def test_a_whole_model_in_python():
    class Counter(hs.Model):
        def setup(self):
            self.count, self.noise = 0, self.rng.random()

        def action_probabilities(self, trial, moves):
            return np.full(len(moves), 1 / len(moves))

        def end_trial(self, trial):
            self.count += 1

        def columns(self):
            return ["count", "noise"]

        def report(self, row):
            row[:] = self.count, self.noise

    table = hs.run("two-step", Counter, rats=3).steps
    assert (table["count"] == table["trial"] - 1).all() and table["noise"].nunique() == 3
    assert_frame_equal(table, hs.run("two-step", Counter, rats=3).steps)


@pytest.mark.parametrize("answer", [[0.5], [0.9, 0.9], [1.5, -0.5], [np.nan, 1], None])
def test_bad_probabilities_are_refused(answer):
    class Wrong(hs.Planner):
        def action_probabilities(self, values, moves):
            return answer

    with pytest.raises(hs.HabitsimError, match="Trial 1: .* must sum to 1"):
        steps(Wrong, "two-step")


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_every_built_in_passes_the_checks(model):
    short = {"scenario": "pit", "blocks": 1, "sound_trials": 5, "block_trials": 20, "test_trials": 2}
    found = hs.check_model(model, **short if model == "network" else {"scenario": "devaluation"})
    assert found["finding"].str.contains("It runs compiled").sum() == 1


class Sound(hs.Model):
    def setup(self):
        self.count = 0

    def action_probabilities(self, trial, moves):
        odds = 1.0 + self.count * np.arange(len(moves))
        return odds / odds.sum()


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"setup": lambda self: setattr(self, "count", np.random.default_rng().random())}, "a seed gives different"),
        ({"end_trial": lambda self, trial: np.random.random()}, "global generator"),
        ({"end_trial": lambda self, trial: setattr(self, "count", self.count + 1)}, "probe trials change"),
        ({"report": lambda self, row: setattr(self, "count", self.count + 1)}, "a replay of its own choices"),
        ({"end_trail": lambda self, trial: None}, "nothing calls Flawed.end_trail. Did you mean end_trial"),
        ({"action_probabilities": lambda self, trial, moves: [1.0]}, "must sum to 1"),
    ],
)
def test_check_model_finds_each_flaw(methods, message):
    assert len(hs.check_model(Sound, "two-step")) == 5
    for check in (lambda model: hs.check_model(model, "two-step"), lambda model: hs.check("two-step", model)):
        with pytest.raises(hs.HabitsimError, match=message):
            check(type("Flawed", (Sound,), methods))


def test_theories_import_only_public_names_and_each_other():
    theories = [
        file for name in ("context", "network", "rivals") for file in (ROOT / "habitsim/minds" / name).glob("*.py")
    ]
    allowed = ("habitsim.minds.context", "habitsim.minds.network", "habitsim.minds.rivals", "habitsim.minds.planning")
    allowed += ("habitsim.minds.inactivity",)  # declarations for remarks, which no trial reads
    outside = {
        f"{file.name}: {node.module}.{alias.name}"
        for file in theories
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom)
        and node.module.startswith("habitsim")
        and not node.module.startswith(allowed)
        for alias in node.names
        if alias.name not in (*hs.__all__, "limits") and node.module != "habitsim.errors"
    }
    # The paper's own MCMC runs apart from the trials.
    assert outside == {
        "chains.py: habitsim.compiling.driver.Driver",
        "inference.py: habitsim.minds.streams.make_streams",
    }
