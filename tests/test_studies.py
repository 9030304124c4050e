"""Sweeps, power, and saved results."""

import json
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from helpers import scenario
from pandas.testing import assert_frame_equal
from statsmodels.stats.power import TTestIndPower

import habitsim as hs
from habitsim.runs import collect, storage


def test_each_point_of_a_sweep_is_a_run():
    swept = hs.sweep("devaluation", {"alpha": "1e-8:1e-4:3:log", "moderate_trials": "5:10:2"}, rats=4, context="same")
    assert swept.info["vary"] == {"alpha": [1e-8, 1e-6, 1e-4], "moderate_trials": [5, 10]}
    alone = hs.run("devaluation", rats=4, context="same", alpha=1e-6, moderate_trials=10)
    for name in ("rats", "steps", "summary", "stats"):
        point = swept[name].query("alpha == 1e-6 and moderate_trials == 10").drop(columns=["alpha", "moderate_trials"])
        assert_frame_equal(point.reset_index(drop=True), alone[name])
    assert len(swept.figures["measures"].figure.axes) == 8 and swept.figures["contrasts"].figure.axes[0].images


@pytest.mark.slow
@pytest.mark.parametrize(
    "vary", [{"beta": np.array([1, 3.0])}, {"inference": "particles,enumerate"}, {"pairing": ["paired", "unpaired"]}]
)
def test_sweeps_of_any_kind_of_setting_save_and_load_exactly(vary, tmp_path):
    few = {"training": "moderate", "context": "same", "hypotheses": 3}
    swept = hs.sweep("devaluation", vary, ["context", "model-free"], rats=2, settings=few)
    hs.sweep("devaluation", vary, ["context", "model-free"], rats=2, settings=few, out=tmp_path)
    loaded = hs.load(tmp_path)
    for name in ("rats", "steps", "summary", "stats"):
        assert_frame_equal(loaded[name], swept[name], check_exact=True)
    assert len(swept.stats) == (4 if "pairing" in vary else 8) and len(pd.read_csv(tmp_path / "steps.csv")) == len(
        swept.steps
    )


def coin_tosses():
    """Scores are means of 30 tosses of a coin whose bias is the group's: nearly normal, with known variance."""

    def phases(self):
        rule = hs.chance(0.56 if self.group == "high" else 0.5, "heads", "tails")
        return [hs.Phase("tosses", hs.Trial("table", leads_to={"toss": rule}), repeat=30)]

    contrasts = [hs.Difference("score", group=(first, "low"), name=first) for first in ("high", "null")]
    task = {"table": {"toss": "tails"}}, {"heads": 1, "tails": 0}
    return scenario(*task, phases, {"score": hs.Mean("reward")}, contrasts, group=hs.Factor("high", "low", "null"))


def test_power_matches_the_noncentral_t_and_a_true_null_is_rejected_one_time_in_twenty():
    result = hs.power(coin_tosses(), [10, 25, 50], experiments=1000, model="model-free", jobs=1)
    power = result.power.set_index(["contrast", "rats"])["power"]
    size = 0.06 / np.sqrt((0.25 + 0.56 * 0.44) / 2 / 30)
    for rats in (10, 25, 50):  # tolerances are three standard errors
        assert power["high", rats] == pytest.approx(TTestIndPower().power(size, rats, 0.05), abs=0.047)
        assert power["null", rats] == pytest.approx(0.05, abs=0.021)
    assert result.sizes["rats"].tolist() == [50, pd.NA] and "Not reached" in result.sizes["note"][1]
    assert len(result.figures["power"].figure.axes) == 2


def test_one_experiment_of_a_power_study_is_the_ordinary_run():
    power = hs.power("devaluation", 8, experiments=1, unit=4).power
    assert power["mean_estimate"].to_numpy() == pytest.approx(hs.run("devaluation", rats=8).stats["estimate"])
    assert power["unit"].eq("mean of 4 rats").all() and power["rats"].eq(8).all()


def test_large_steps_are_saved_as_parquet_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "CSV_ROWS", 100)
    result = hs.run("two-step", rats=30, out=tmp_path)
    assert not (tmp_path / "steps.csv").exists() and len(list(result.step_chunks())) > 1
    assert_frame_equal(hs.load(tmp_path).steps, hs.run("two-step", rats=30).steps)


def test_a_result_in_memory_can_be_saved_later(tmp_path):
    result = hs.run("two-step", rats=2).save(tmp_path)
    assert_frame_equal(hs.load(tmp_path).steps, result.steps)
    assert "stay_rewarded_common" in result._repr_html_()


def test_damaged_or_newer_results_are_refused(tmp_path):
    hs.run("two-step", rats=5, out=tmp_path)
    part = sorted(tmp_path.glob("parquet/steps/*"))[-1]
    part.write_bytes(part.read_bytes()[:100])
    with pytest.raises(hs.HabitsimError, match="damaged"):
        _ = hs.load(tmp_path).steps
    part.unlink()
    with pytest.raises(hs.HabitsimError, match="incomplete"):
        hs.load(tmp_path)
    record = tmp_path / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 99}))
    with pytest.raises(hs.HabitsimError, match="newer habitsim"):
        hs.load(tmp_path)


def test_a_study_too_large_is_refused_with_its_size(tmp_path, monkeypatch):
    with pytest.raises(hs.HabitsimError, match=r"about [\d.]+ TB of memory"):
        hs.run("two-step", rats=10**6, trials=10**5)
    monkeypatch.setattr(collect.shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(10**6))
    with pytest.raises(hs.HabitsimError, match=r"about [\d.]+ GB of disk, and 1.0 MB is free"):
        hs.run("devaluation", rats=20_000, out=tmp_path)


def test_a_sweep_has_every_points_measures_and_contrasts():
    design = scenario(
        {"s": {"press": "end", "wait": "end"}},
        {"end": 0},
        lambda self: [hs.Phase(f"d{day}", hs.Trial("s"), repeat=5) for day in range(self.days)],
        days=hs.Parameter(2),
        n=hs.Parameter(2),
    )
    design.measures = lambda self: {f"d{day}": hs.Rate("press", phase=f"d{day}") for day in range(self.days)}
    design.contrasts = lambda self: [hs.Difference((f"d{self.days - 1}", "d0"))]
    result = hs.sweep(design, {"days": [2, 3]}, "model-free", rats=3)
    assert result.summary["n"].tolist() == [3, 3, 0, 3, 3, 3] and result.stats["contrast"].tolist() == [
        "d1 - d0",
        "d2 - d0",
    ]
    with pytest.raises(hs.HabitsimError, match="'n' is already a column"):
        hs.sweep(design, {"n": [2, 3]})
    with pytest.raises(hs.HabitsimError, match="days is given twice"):
        hs.run(design, settings={"days": 2}, days=3)
