"""Mesa's batch runner and data collector, as a Mesa user would use them."""

import mesa
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import habitsim as hs

OLD = mesa.__version__.startswith("3.3.")
GROUP = {"rats": 3, "training": "moderate", "context": "same", "pairing": "paired"}
PHASES = 5
pytestmark = pytest.mark.filterwarnings("ignore:The `iterations` keyword")


def batch(grid=(), **options):
    return pd.DataFrame(mesa.batch_run(hs.Cohort, GROUP | dict(grid), display_progress=False, **options))


def test_a_batch_has_a_row_for_each_rat_of_each_point():
    rows = batch({"pairing": ["paired", "unpaired"], "cohort_seed": [1, 2], "inference": "enumerate"})
    assert len(rows) == 12
    for (pairing, seed), own in rows.groupby(["pairing", "cohort_seed"]):
        direct = hs.run("devaluation", seed=seed, inference="enumerate", **GROUP | {"pairing": pairing})
        assert own[direct.rats.columns].to_dict("list") == direct.rats.to_dict("list")
        assert_frame_equal(own["tables"].iloc[0].steps, direct.steps)
        assert {*own["trial"]} == {62} and {*own["Step"]} == {PHASES}


@pytest.mark.parametrize("grid", [{}, {"cohort_seed": [0, 1, 2]}])
def test_iterations_differ_and_can_be_repeated(grid):
    rows = batch(grid, iterations=3)
    assert rows["beta"].is_unique and rows["beta"].equals(batch(grid, iterations=3)["beta"])
    last = rows.iloc[-1]
    assert hs.run("devaluation", seed=last["seed"], **GROUP).rats["beta"].iloc[-1] == last["beta"]


def test_rng_is_a_seed():
    rows = batch({"rng": [5, 6]}) if OLD else batch(rng=[5, 6])
    assert rows["beta"].tolist() == [b for s in (5, 6) for b in hs.run("devaluation", seed=s, **GROUP).rats["beta"]]
    with pytest.raises(hs.HabitsimError, match="must be seeds"):
        hs.Cohort(rng="five")


@pytest.mark.parametrize("period", [1, 2, 3, 5, 7])
def test_every_period_ends_with_the_measures(period):
    rows, final = batch(data_collection_period=period, max_steps=PHASES), batch()
    assert rows["Step"].max() == PHASES
    assert rows.tail(3)[["lever_test", "beta"]].to_numpy().tolist() == final[["lever_test", "beta"]].to_numpy().tolist()
    early = rows[rows["Step"] < PHASES]
    assert early["Step"].unique().tolist() == [*range(0, PHASES, period)] and early["lever_test"].isna().all()
    assert early["trial"].tolist() == [[0, 30, 45, 60, 61][int(step)] for step in early["Step"]]


def test_max_steps_is_enough_or_an_error():
    assert batch(max_steps=PHASES)["lever_test"].notna().all()
    for grid, most in (({}, PHASES - 1), ({}, 0), ({"stride": "trial", "moderate_trials": 1000}, 1000)):
        with pytest.raises(hs.HabitsimError, match=f"max_steps={most} would stop"):
            batch(grid, max_steps=most)
    with pytest.raises(hs.HabitsimError, match="data_collection_period"):
        batch(data_collection_period=0)


def test_a_cohort_inside_a_users_own_model_is_not_the_batchs():
    class Colony(mesa.Model):
        def __init__(self, rng=None):
            super().__init__(rng=rng)
            self.cohort = hs.Cohort(**GROUP)
            self.datacollector = mesa.DataCollector({"seed": lambda colony: colony.cohort.protocol.seed})

        def step(self):
            self.cohort.step()
            self.datacollector.collect(self)

    assert {row["seed"] for row in mesa.batch_run(Colony, {}, iterations=2, max_steps=2, display_progress=False)} == {0}


def test_the_collector_has_the_rats_table():
    cohort = hs.Cohort(inference="enumerate", **GROUP)
    cohort.run_model()
    last = cohort.datacollector.get_agent_vars_dataframe().xs(PHASES, level="Step")
    assert last.to_dict("list") == cohort.tables.rats.to_dict("list")


def test_a_sweeps_conditions_are_mesas_grid(monkeypatch):
    grids, real = [], mesa.batch_run
    monkeypatch.setattr(mesa, "batch_run", lambda cls, grid, **more: grids.append(grid) or real(cls, grid, **more))
    swept = hs.sweep("devaluation", {"beta": "1:20:20"}, jobs=1, **GROUP).rats
    assert max(len(grid["experiment"]) for grid in grids) > 1
    assert swept["lever_test"].tail(3).tolist() == hs.run("devaluation", beta=20, **GROUP).rats["lever_test"].tolist()
