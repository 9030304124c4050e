"""Measures with by= are scored in one call, and equal the same measure scored block by block."""

import numpy as np
import pandas as pd
import pytest
from helpers import scenario

import habitsim as hs
from habitsim.lab.protocol import Protocol

MEASURE_TYPES = [
    (hs.Rate, ["eat"]),
    (hs.Count, ["press"]),
    (hs.Propensity, ["press"]),
    (hs.Expectation, []),
    (hs.Expectation, ["eat"]),
    (hs.PerMinute, ["fed"]),
    (hs.TrialCount, []),
    (hs.Mean, ["reward"]),
    (hs.Custom, [lambda steps: steps["rat"].iloc[0] + steps["reward"].sum()]),
]


def build_design(measure, trial_count=5):
    """Trials have one or two steps, and sessions end early for some rats."""
    choices = {"box": {"press": "food", "wait": "nothing"}, "food": {"eat": "fed", "wait": "nothing"}}
    phase = hs.Phase("training", hs.Trial("box", duration=2), repeat=trial_count, sessions=2, until=hs.Earned(2, "fed"))
    design = scenario(choices, {}, [phase], {"score": measure}, model="model-free", group=hs.Factor("a", "b"))
    design.task = lambda self: hs.Task(choices, {"fed": 1, "nothing": 0}, passive="wait")
    return design


@pytest.mark.parametrize("by", [1, 3, "session"])
@pytest.mark.parametrize(("measure_type", "arguments"), MEASURE_TYPES)
def test_columns_equal_separately_scored_blocks(measure_type, arguments, by):
    design = build_design(measure_type(*arguments, by=by))
    result = hs.run(design, rats=3, jobs=1)
    steps = result.steps
    blocks = steps["session"] if by == "session" else (steps["trial"] - 1) // by + 1
    layout = Protocol(design).blueprint.layout
    actual = result.rats.set_index("rat").filter(like="score_")
    expected = pd.DataFrame(np.nan, actual.index, actual.columns)
    for block, rows in steps.groupby(blocks):
        expected[f"score_{block}"] = measure_type(*arguments).score(rows, layout).astype(float)
    assert expected.notna().any(axis=None)
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(("measure_type", "arguments"), MEASURE_TYPES[:-1])
def test_the_number_of_series_built_does_not_grow_with_the_columns(measure_type, arguments, monkeypatch):
    """A pandas call for each column would construct at least one Series for each."""
    series_count = 0
    construct = pd.core.generic.NDFrame.__init__

    def count_construction(self, *args, **kwargs):
        nonlocal series_count
        series_count += 1
        construct(self, *args, **kwargs)

    monkeypatch.setattr(pd.core.generic.NDFrame, "__init__", count_construction)
    counts = []
    for trial_count in (10, 210):
        cohort = hs.Cohort(build_design(measure_type(*arguments, by=1), trial_count), rats=1)
        series_count = 0
        cohort.run_model()
        counts.append(series_count)
    assert 0 < counts[1] < counts[0] + 40  # there are 400 more columns


def test_a_subclass_that_overrides_score_gets_the_rat_column_unchanged():
    class RatIndex(hs.Count):
        def score(self, steps, layout):
            return steps.groupby("rat")["rat"].first() * 1.0 + 100 * self.part

    cohort = hs.Cohort(build_design(RatIndex("press", by=1)), rats=1)
    cohort.run_model()
    assert cohort.tables.rats[["score_1", "score_2"]].to_numpy().tolist() == [[101, 201], [102, 202]]
