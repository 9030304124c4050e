"""Cohorts: strides, streams and pickling."""

import copy
import gc
import pickle
import weakref

import mesa
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import habitsim as hs
from habitsim.lab.catalogue import find_model
from habitsim.library import SCENARIOS
from habitsim.minds import MODELS
from habitsim.runs.shipping import ship

GALLERY = ["contingency-degradation", "drug-as-context", "latent-inhibition", "omission", "serial-reversal", "blocking"]


def finished(*arguments, **options):
    cohort = hs.Cohort(*arguments, **options)
    cohort.run_model()
    return cohort.tables


def assert_same(first, second):
    assert_frame_equal(first.rats, second.rats, check_exact=True)
    assert_frame_equal(first.steps, second.steps, check_exact=True)


@pytest.mark.parametrize("stride", ["trial", "phase"])
def test_the_stride_changes_nothing(stride):
    options = {"rats": 2, "alpha": 0.5, "particles": 50}
    assert_same(
        finished("devaluation", cohort_seed=4, stride=stride, **options), hs.run("devaluation", seed=4, **options)
    )


def test_a_rat_is_the_same_in_any_cohort():
    large = hs.run("devaluation", rats=300).steps
    for small in (
        hs.run("devaluation", rats=3),
        hs.run("devaluation", rats=5, context="different"),
        finished(numbers=[17]),
    ):
        assert_frame_equal(large[large["rat"].isin(small.rats["rat"])].reset_index(drop=True), small.steps)
    assert not hs.run("devaluation", rats=3, seed=1).rats["beta"].isin(large["beta"]).any()


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_keeping_only_rats_changes_no_score(model):
    design = {"scenario": "pit", "rats": 2, "blocks": 1} if model == "network" else {"scenario": "devaluation"}
    assert_frame_equal(hs.run(model=model, keep="rats", **design).rats, hs.run(model=model, **design).rats)


@pytest.mark.slow
@pytest.mark.parametrize("model", sorted({*MODELS} - {"network"}))
@pytest.mark.parametrize(
    "experiment", ["devaluation", "two-step", *GALLERY[:4]], ids=lambda name: name.rpartition("/")[2]
)
def test_rats_that_take_turns_with_one_mind_are_those_with_their_own(experiment, model):
    own = {"discount", "memory", "learning_rate", "diffusion"} & find_model(model).cls.parameters().keys()
    options = {"rats": 6, min(own, default="lapse"): "uniform(0.5,1)", "bias": "normal(0,1)"}
    options |= {"alpha": 0.01} if "context" in model else {}
    assert_same(hs.run(experiment, model, **options), finished(experiment, model, **options))


def test_beta_is_drawn_once_for_each_rat_unless_it_is_set():
    beta = hs.run("devaluation", rats=500, keep="rats").rats["beta"]
    assert (beta.mean(), beta.std()) == pytest.approx((6, 1), abs=0.06)
    assert hs.run("devaluation", keep="rats", beta="normal(0.1,5)").rats["beta"].min() > 0
    assert set(hs.run("devaluation", beta=0).steps["p_action"]) == {0.5, 1}


def test_parts_can_be_read_mid_run():
    cohort = hs.Cohort(rats=1, context="different", training="moderate", pairing="paired")
    cohort.step()
    (rat,) = cohort.agents
    assert isinstance(rat, mesa.Agent) and rat.planner.beta == cohort.roster["beta"][0]
    assert rat.world_model.visits().tolist() == [0, 30] and rat.particle_filter.weights().tolist() == [1]
    assert rat.world_model.predictions(1)[0] == pytest.approx(31 / 32)
    assert cohort.datacollector.get_model_vars_dataframe()["trial"].tolist() == [30]


def test_a_finished_cohort_is_freed():
    cohort = hs.Cohort(rats=1)
    cohort.run_model()
    watcher = weakref.ref(cohort)
    del cohort
    gc.collect()
    assert watcher() is None


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("experiment", [*SCENARIOS, *GALLERY], ids=lambda name: name.rpartition("/")[2])
def test_every_scenario_with_every_model_is_deterministic_and_pickles(experiment, model):
    few = {"particles": 8} if model == "network" else {}
    try:
        cohort = hs.Cohort(experiment, model, rats=1, **few)
    except hs.HabitsimError as refusal:
        assert model == "network" and "cannot run" in str(refusal)
        return
    cohort.advance("trial")
    assert not cohort.runner.driver.survey.python
    for rat in cohort.rats:  # the rest of the experiment runs on restored copies
        rat._equipment = pickle.loads(pickle.dumps(copy.deepcopy(rat._equipment)))
    cohort.run_model()
    assert_same(cohort.tables, finished(pickle.loads(ship(cohort.protocol)), rats=1, stride="experiment"))
    assert cohort.tables.steps["p_action"].between(0, 1, inclusive="right").all()
    assert not pd.isna(cohort.tables.rats[cohort.protocol.blueprint.measures]).any(axis=None)
