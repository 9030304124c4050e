"""Data with a row for each block or session."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, load_script, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import habitsim as hs
from habitsim.analysis.data import read_data
from habitsim.lab.apparatus import KIND, MOVE, NEXT_STATE
from habitsim.lab.protocol import Protocol


class Operant(hs.Scenario):
    model = "model-free"
    group = hs.Factor("sham", "lesion")

    def task(self):
        lever = {"press": hs.RandomInterval("pellet", "effort", "5 s"), "wait": "rest"}
        return hs.Task({"box": lever}, {"pellet": 1, "effort": -0.1, "rest": 0}, passive="wait")

    def model_parameters(self):
        return {"learning_rate": hs.Times(0.5)} if self.group == "lesion" else {}

    def phases(self):
        second = hs.Trial("box", duration="1 s")
        extinction = hs.Trial("box", leads_to={"press": "effort"}, duration="1 s")
        return [
            hs.Phase("training", second, sessions=3, lasts="1 min"),
            hs.Phase("test", extinction, sessions=1, repeat=30),
        ]

    def measures(self):
        return {
            "rate": hs.PerMinute("press", by="session"),
            "pellets": hs.PerMinute("pellet", phase="training"),
            "start": hs.Count("press", first=10),
        }


def sessions(rats=2):
    run = hs.run(Operant, rats=rats)
    steps = run.steps.assign(press=run.steps["action"] == "press", pellet=run.steps["next_state"] == "pellet")
    return run.rats, steps.groupby(["rat", "group", "session"])[["press", "pellet"]].sum().reset_index()


def scores(data, design=Operant, **options):
    return hs.compare(design, data, rats=2, **options).rats.query("source == 'data'").set_index("rat")


def test_counts_give_the_measures_that_they_determine_and_no_others():
    rats, table = sessions()
    found = scores(table)
    assert "start" not in found and found.loc[:, "rate_1":].to_numpy() == pytest.approx(
        rats.loc[:, "rate_1":"pellets"].to_numpy()
    )
    assert "pellets" not in scores(table.drop(columns="pellet"))
    lost = scores(table.drop(index=1)).loc["1"]
    assert lost[["rate_2", "pellets"]].isna().all() and lost["rate_3"] == rats["rate_3"][0]


def test_tables_as_people_save_them_give_the_same_scores(tmp_path):
    table = sessions()[1].drop(columns="pellet")
    clean = scores(table)
    wide = table.pivot_table("press", ["rat", "group"], "session").add_prefix("Day ").reset_index()
    (tmp_path / "wide.csv").write_text("Presses by day\n\n" + wide.to_csv(sep=";", index=False).upper())
    by_phase = table.assign(
        phase=np.where(table["session"] < 4, "Training", "Test"), session=(table["session"] - 1) % 3 + 1
    )
    renamed = table.rename(columns={"rat": "Animal", "press": "Presses", "session": "Day"})
    renamed.assign(Weight=300).to_excel(tmp_path / "lab.xlsx", index=False)
    series = table.assign(rate=table.pop("press") * np.where(table["session"] < 4, 1, 2))
    for found in (
        scores(tmp_path / "wide.csv"),
        scores(by_phase.sample(frac=1, random_state=0)).sort_index(),
        scores(tmp_path / "lab.xlsx", columns={"rat": "Animal"}),
        scores(series),
    ):
        pd.testing.assert_frame_equal(found, clean)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("press", -3, "press is -3, which is negative"),
        ("press", 2.5, "not a whole number"),
        ("press", 61, "61 of 'press', but 60 trials"),
        ("pellet", 59, "more of 'pellet' than its actions can lead to"),
        ("press", np.nan, "counts outcomes, but not the actions"),
        ("session", 5, "has no session 5"),
        ("session", 1, "another row for the same trials"),
        ("group", "shan", "Did you mean 'sham'"),
    ],
)
def test_a_fault_is_reported_with_its_row(column, value, message):
    table = sessions()[1].astype(object)
    table.loc[1, column] = value
    with pytest.raises(hs.HabitsimError, match=f"Row 2: .*{message}"):
        hs.compare(Operant, table)


@pytest.mark.slow
def test_counts_of_choices_are_beta_binomial():
    table = sessions(1)[1]
    trials, share = np.where(table["session"] < 4, 60, 30), 1 / (1 + np.exp(-0.4))
    for noise, family in (
        (0, stats.binom(trials, share)),
        (0.2, stats.betabinom(trials, 24 * share, 24 * (1 - share))),
    ):
        found = hs.replay(Operant, table, "chance", bias=0.4, count_noise=noise)
        assert found.likelihoods["log_likelihood"].sum() == pytest.approx(family.logpmf(table["press"]).sum())
        assert found.steps["expected_press"].to_numpy() == pytest.approx(trials * share)
    with pytest.raises(hs.HabitsimError, match="count_noise is for counts"):
        hs.replay(Operant, hs.run(Operant, rats=1).steps, count_noise=0.1)


@pytest.mark.slow
def test_blocks_of_one_trial_give_the_likelihood_of_the_choices():
    steps = hs.run(Operant, rats=1).steps
    blocks = steps[["rat", "group"]].assign(
        block=steps["trial"], trials=1, press=steps["action"] == "press", pellet=steps["next_state"] == "pellet"
    )
    whole, counted = (hs.replay(Operant, each).likelihoods["log_likelihood"] for each in (steps, blocks))
    assert counted.to_numpy() == pytest.approx(whole.to_numpy())


def test_the_signal_is_the_mean_over_all_orders():
    """Two presses in three trials, of which one is paid: six orders."""
    choices = {"s": {"press": hs.chance(0.5, "food", "rest"), "wait": "rest"}}
    design, chances = scenario(choices, {"food": 1, "rest": 0}, [hs.Phase("p", hs.Trial("s") * 3)]), []
    for order in ("FPw", "FwP", "PFw", "PwF", "wFP", "wPF"):
        value = 0.0
        for event in order:
            chances.append(1 / (1 + np.exp(-5 * value)))
            value += 0.4 * ((event == "F") - value) * (event != "w")
    data = pd.DataFrame({"rat": ["a"], "block": 1, "press": 2, "food": 1})
    found = [
        hs.replay(design, data, "model-free", seed, histories=500).steps["expected_press"].item() for seed in (0, 1)
    ]
    assert found == pytest.approx([3 * np.mean(chances)] * 2, abs=0.01) and found[0] != found[1]


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([1, 4, 12]), st.booleans())
def test_every_filling_has_the_recorded_counts(seed, size, by_type):
    lottery = {"food": 0.3, "drink": 0.3, "rest": 0.4}
    choices = {"s": {"left": lottery, "right": hs.chance(0.5, "food", "rest"), "wait": "rest"}}
    trials = hs.Trial("s", "light", name="light"), hs.Trial("s", name="dark")
    design = scenario(
        choices, {"food": 1, "drink": 1, "rest": 0}, [hs.Phase("p", *trials, repeat=12, order="shuffled")]
    )
    steps, keys = hs.run(design, "chance", 1, seed).steps, ["rat", *["trial_type"] * by_type]
    steps["block"] = steps.groupby(keys).cumcount() // size + 1
    counts = pd.concat([pd.get_dummies(steps[name]) for name in ("action", "next_state")], axis=1)[
        ["left", "right", "food", "drink"]
    ]
    table = counts.assign(trials=1).groupby([steps[name] for name in (*keys, "block")]).sum().reset_index()
    protocol = Protocol(design, "chance")
    [subject], layout = read_data(table, protocol).subjects, protocol.blueprint.layout
    gaps = subject.readings.gaps
    for script, slots in zip(
        *gaps.scripts(protocol.blueprint, gaps.draws(np.random.default_rng(seed), 4)), strict=True
    ):
        assert np.bincount(script[:, KIND]).tolist() == [12, 12]
        assert (
            protocol.blueprint.plan.chances[
                protocol.blueprint.plan.rule_of[script[:, KIND], script[:, MOVE]], script[:, NEXT_STATE]
            ]
            > 0
        ).all()
        events = [
            script[:, MOVE] == 0,
            script[:, MOVE] == 1,
            *(script[:, NEXT_STATE] == layout.state(each) for each in ("food", "drink")),
        ]
        found = [np.bincount(gaps.part[slots], each).tolist() for each in events]
        assert found == table[["left", "right", "food", "drink"]].T.to_numpy().tolist()


@pytest.mark.slow
def test_block_counts_give_nearly_the_estimates_of_full_choices(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "batch")
    study = load_script(ROOT / "batch" / "readings_recovery.py")
    steps = hs.run(study.Relearning, rats=8, settings=study.TRUTH).steps
    full, counted = (hs.fit(study.Relearning, each, jobs=1).fits[:8] for each in (steps, study.in_blocks(steps, 10)))
    for name in study.TRUTH:
        assert np.median(abs(np.log(counted[name] / full[name]))) < 0.2


def test_sessions_that_end_early_need_their_length_for_a_fit():
    phases = [hs.Phase("p", hs.Trial("s", duration="1 s"), sessions=2, lasts="1 min", until=hs.Earned(10, "food"))]
    measures = {"presses": hs.Count("press"), "rate": hs.PerMinute("press")}
    design = scenario(
        {"s": {"press": "food", "wait": "rest"}}, {"food": 1, "rest": 0}, phases, measures, model="model-free"
    )
    table = pd.DataFrame({"rat": "a", "session": [1, 2], "press": 10})
    assert scores(table, design).columns.tolist() == ["source", "presses"]
    assert scores(table.assign(duration=["40 s", 20]), design)["rate"].item() == pytest.approx(20)
    with pytest.raises(hs.HabitsimError, match="Row 1: 'p' may end early"):
        hs.fit(design, table)


@pytest.mark.slow
def test_a_fit_of_sessions_has_a_baseline_and_a_fitted_chance(tmp_path):
    table = sessions()[1].drop(index=1, columns="pellet")
    result = hs.fit(Operant, table, jobs=1, starts=2, out=tmp_path)
    assert result.info["free"] == {
        "model-free": ["learning_rate", "beta", "trace", "bias", "count_noise"],
        "chance": ["bias", "count_noise"],
    }
    chance, own = result.fits.query("model == 'chance' and rat == '2'"), table.query("rat == 2")

    def cost(values):
        share, weight = 1 / (1 + np.exp(-values[0])), values[1] ** -2 - 1
        return -stats.betabinom.logpmf(own["press"], [60, 60, 60, 30], weight * share, weight * (1 - share)).sum()

    best = optimize.minimize(cost, [0, 0.2], bounds=[(-5, 5), (0.003, 0.9)])
    assert chance["log_likelihood"].item() == pytest.approx(-best.fun, abs=0.01)
    assert "nearest like row" in " ".join(result.info["remarks"])


def test_later_decisions_and_python_rules_are_left_to_the_model_and_the_rule():
    def pays(history):
        return "pellet" if len(history) % 2 else "rest"

    choices = {"lever": {"press": pays, "wait": "rest"}, "pellet": {"eat": "fed", "leave": "rest"}}
    measures = {"pressing": hs.Count("press"), "eating": hs.Count("eat")}
    design = scenario(
        choices, {"fed": 1, "rest": 0}, [hs.Phase("p", hs.Trial("lever") * 6)], measures, model="model-free"
    )
    table = pd.DataFrame({"rat": ["a"], "phase": "p", "press": 4})
    assert scores(table, design).iloc[0, 1:].to_dict() == {"pressing": 4}
    found = hs.replay(design, table, beta=0, count_noise=0, histories=8).likelihoods["log_likelihood"].item()
    assert found == pytest.approx(stats.binom.logpmf(4, 6, 0.5))
