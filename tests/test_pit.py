"""The transfer experiment, and its reproduction. ``batch/pit_seeds.py`` checks the pattern with more rats."""

import math
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, load_script, needs_shared

import habitsim as hs
from habitsim.commands.papers import pit
from habitsim.commands.papers.pit_claims import judge
from habitsim.lab.protocol import Protocol
from habitsim.library import SCENARIOS, gallery


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, count in {"RATS": 10, "RATS_IN_A_CONTROL": 10, "RATS_IN_A_SWEEP": 10, "RATS_WITH_CHAINS": 1}.items():
            patch.setattr(pit, name, count)
        return hs.reproduce("pit", tmp_path_factory.mktemp("pit") / "out", jobs=1)


def rises(result, variant):
    return result.effects[result.effects["variant"] == variant]["estimate"].tolist()  # same, different, general


def test_the_design(result):
    steps = result.steps
    counts = steps[steps["rat"] == 1].groupby("trial_type").size()
    assert counts[["silence", "sound_3", "lever_1", "lever_2", "different_2"]].tolist() == [300, 100, 1000, 1000, 50]
    training = steps[steps["phase"] == "instrumental"]
    assert training.groupby("rat")["trial_type"].first().tolist() == ["lever_1", "lever_2"] * 5
    paid = training.groupby("action")["reward"].mean()
    assert paid["wait"] == 0 and paid["press"] == pytest.approx(0.1, abs=0.015)
    assert (steps[steps["phase"] == "test"]["reward"] == 0).all()
    same = steps[steps["trial_type"].isin(["same_1", "same_2"])]
    np.testing.assert_allclose((same["action"] == "press").groupby(same["rat"]).mean(), result.rats["same"])


@pytest.mark.parametrize("name", [*SCENARIOS, *gallery()])
def test_no_scenario_forces_an_action_that_does_nothing_and_is_a_choice_elsewhere(name):
    """A forced "wait" would be credited with a Pavlovian outcome."""
    blueprint = Protocol(name, "chance").blueprint
    layout = blueprint.layout
    for offered, start in zip(blueprint.plan.offered, blueprint.plan.kinds["start"], strict=True):
        moves = np.flatnonzero(layout.move_state == start)
        actions = [layout.moves[move][1] for move in moves if offered[move]]
        assert len(moves) == 1 or actions not in (["wait"], [layout.passive])


@pytest.mark.parametrize("model", ["model-free", "hybrid", "kalman", "pearce-hall", "mackintosh"])
def test_pavlovian_food_does_not_change_the_value_of_an_action(model):
    steps = hs.run("pit", model, rats=1, jobs=1, blocks=1, sound_trials=20, test_trials=1).steps
    test_steps = steps.query("phase == 'test'")
    assert steps.query("phase == 'pavlovian'")["reward"].sum() > 0
    assert (test_steps["value_wait"] == 0).all()
    assert test_steps.groupby(test_steps["trial_type"].str[-1])["value_press"].nunique().tolist() == [1, 1]


def test_the_passive_action_in_a_pavlovian_row_is_read_as_no_action():
    settings = {"blocks": 1, "sound_trials": 5, "test_trials": 1}
    steps = hs.run("pit", "model-free", rats=1, jobs=1, **settings).steps
    recorded = steps[["rat", "first_lever", "trial", "phase", "trial_type", "next_state"]].assign(
        state="chamber", action=steps["action"].astype(object).fillna("wait")
    )
    replayed = hs.replay("pit", recorded, "model-free", jobs=1, **settings).steps
    np.testing.assert_allclose(replayed["p_action"], steps["p_action"])
    recorded.loc[0, "action"] = "press"
    with pytest.raises(hs.HabitsimError, match="cannot start in state 'chamber'"):
        hs.replay("pit", recorded, "model-free", jobs=1, **settings)


def test_the_pattern(result):
    same, different, general = rises(result, "intact")
    assert min(same, general) >= 0.15 and abs(different) < min(same, general) / 3


def test_the_inhibition_is_learned_from_the_other_lever(result):
    weights = result.links[result.links["parent"] == "cause_lever_1"].groupby(["stage", "child"])["mean"].mean()
    assert weights["instrumental", "food_2"] < weights["instrumental", "food_3"] - 3
    for stage in ("pavlovian", "one_lever"):
        assert weights[stage, "food_2"] == pytest.approx(weights[stage, "food_3"], abs=1)


def test_lesions_and_controls(result):
    removed, kept = pytest.approx(0, abs=0.1), pytest.approx(0.35, abs=0.17)
    assert rises(result, "specific_lesion") == [removed, removed, kept]
    assert rises(result, "general_lesion") == [kept, removed, removed]
    assert rises(result, "one_lever") == [kept] * 3
    assert rises(result, "total_food") == [kept] * 3
    assert rises(result, "press_advantage")[0] == removed
    assert rises(result, "context_rat") == [removed] * 3


def test_specific_transfer_shrinks_as_reward_becomes_certain(result):
    means = result.certainty.groupby("reward_probability")[["drive_same", "drive_baseline"]].mean()
    effect = means["drive_same"] - means["drive_baseline"]
    assert effect.is_monotonic_decreasing and effect.iloc[0] > 0.7 and effect.iloc[-1] < 0.05


def test_the_samplers_agree_on_a_full_history(result):
    online, chains = result.samplers.filter(like="drive").to_numpy()
    assert 0 < abs(online - chains).max() < 0.1


def test_claims_are_read_off_the_rats(result):
    claims, rats = result.claims.set_index("claim"), result.rats
    assert claims.loc["General PIT", "estimate"] == pytest.approx((rats["general"] - rats["baseline"]).mean())
    assert claims.loc["A lever's cause inhibits the other's food", "holds"] == "yes"
    assert claims.loc["A lever's cause excites its food", "holds"] == "no"


@pytest.mark.parametrize(
    ("bounds", "holds"), [((0, math.inf), "yes"), ((1, math.inf), "no"), ((0, 4), "yes"), ((0, 3), "no"), (None, "no")]
)
def test_a_claim_needs_its_whole_interval(bounds, holds):
    assert judge("", "", "", pd.Series([1.5, 2, 2.5]), bounds)["holds"] == holds  # the interval is 0.76 to 3.24


def test_the_report_is_redrawn_from_saved_tables(result, monkeypatch):
    before = (result.folder / "report.html").read_text()
    shutil.rmtree(result.folder / "figures")
    monkeypatch.delattr(hs.Cohort, "advance")
    hs.report(result.folder)
    assert (result.folder / "report.html").read_text() == before and before.count("<figure>") == 6
    assert len(list((result.folder / "figures").iterdir())) == 12


@needs_shared
def test_drives_match_the_prototype_given_the_same_weights(monkeypatch):
    monkeypatch.setattr("numba.njit", lambda **options: lambda function: function)  # too little work to compile for
    monkeypatch.setattr("os.environ", {})  # it sets thread counts
    prototype = load_script(SHARED / "baselines" / "transfer_numba.py")
    monkeypatch.undo()
    cohort = hs.Cohort("pit", rats=1, particles=4, blocks=2, test_trials=1)
    cohort.advance("experiment")
    mind, theirs = cohort.rats[0].mind, prototype.Rat(np.random.default_rng(0), n=4)
    rows, columns = [*mind.nodes.cues, *mind.nodes.outcomes], [*mind.network.causes, "press", None, "bias"]
    theirs.filter.particles[:], theirs.filter.weights = 0, mind.particle_filter.weights()
    for (parent, child), weights in zip(mind.network.links, mind.particle_filter.samples, strict=True):
        place = 8 * rows.index(child) + columns.index(parent) if child in rows else 64 + columns.index(child)
        theirs.filter.particles[:, place] = weights
    ours = cohort.tables.steps.groupby("trial_type")["drive"].mean()
    np.testing.assert_allclose(ours[["baseline_1", "same_1", "different_1", "general_1"]], theirs.test(), rtol=1e-9)


@pytest.mark.slow
def test_both_papers_come_out_the_same_with_a_spare_core(tmp_path):
    shared = hs.reproduce(out=tmp_path, jobs=2)
    assert [hs.load(tmp_path / name).info["answer"] for name in shared] == [
        each.info["answer"] for each in shared.values()
    ]
    alone = hs.run("pit", rats=20, keep="rats", jobs=1, lesion="general").rats["same"]
    assert shared["pit"].variants.query("variant == 'general_lesion'")["same"].tolist() == alone.tolist()
