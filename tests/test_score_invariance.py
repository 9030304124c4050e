"""Shifting or rescaling every score leaves each test's result unchanged."""

import numpy as np
import pandas as pd
import pytest
from helpers import scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import habitsim as hs
from habitsim.analysis.statistics import contrast_table, summarise
from habitsim.judging.verdicts import judge
from habitsim.lab.protocol import Protocol

CHOICES = {"box": {"press": "food", "wait": "nothing"}}
REWARDS = {"food": 1, "nothing": 0}


def build_factorial(is_yoked):
    def build_phases(self):
        partner = {"group": "a"} if is_yoked and self.group != "a" else None
        return [hs.Phase("test", hs.Trial("box"), yoked_to=partner)]

    contrasts = [
        hs.Difference("x", group=("a", "b")),
        hs.Difference("x", group=("a", "b"), drug=("on", "off")),
        hs.Difference(("x", "y")),
        hs.Difference({"x": 0.1, "y": 0.2, "z": -0.3}),
        hs.Difference({"x": 1, "y": 2}, drug=("on", "off")),
        hs.Anova("x", "group", "drug"),
    ]
    measures = dict.fromkeys("xyz", hs.Custom(len))
    factors = {"group": hs.Factor("a", "b", "c"), "drug": hs.Factor("on", "off")}
    return scenario(CHOICES, REWARDS, build_phases, measures, contrasts, model="chance", **factors)


def build_scores(seed, distribution):
    """Scores are multiples of 1/64, so that adding an offset is exact."""
    rats = pd.DataFrame({"rat": range(36), "group": [*"aabbcc"] * 6, "drug": ["on", "off"] * 18})
    rng = np.random.default_rng(seed)
    is_a = (rats["group"] == "a").to_numpy()
    for name in "xyz":
        rats[name] = {
            "normal": np.round(64 * rng.normal(is_a)) / 64,
            "binary": 1.0 * (rng.random(36) < 0.2 + 0.5 * is_a),
            "constant": 1.0 * is_a + (name == "x"),
        }[distribution]
    return rats


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["normal", "binary", "constant"]),
    st.sampled_from([(300, 1), (-1e6, 1), (1e12, 1), (0, 1e-20), (0, 1e-7), (0, 3e15), (5e4, 0.37)]),
    st.booleans(),
)
def test_every_contrast_is_invariant(seed, distribution, transform, is_yoked):
    offset, scale = transform
    contrasts = Protocol(build_factorial(is_yoked)).blueprint.contrasts
    rats = build_scores(seed, distribution)
    expected = contrast_table(rats, contrasts)
    actual = contrast_table(rats.assign(**{name: offset + scale * rats[name] for name in "xyz"}), contrasts)
    assert actual["note"].tolist() == expected["note"].tolist()
    for column in ("p", "statistic", "df", "effect_size"):
        assert actual[column].to_numpy() == pytest.approx(expected[column], rel=1e-6, abs=1e-8, nan_ok=True)


@pytest.mark.parametrize("offset", [0, 500, 1e11])
def test_recorded_scores_and_means_match_scipy(offset):
    rats = build_scores(0, "normal")
    expected = stats.ttest_ind(*(rats.loc[rats["group"] == level, "x"] for level in "ab"), equal_var=False).pvalue
    contrasts = [hs.Difference("x", group=("a", "b"))]
    phases = [hs.Phase("test", hs.Trial("box"))]
    design = scenario(CHOICES, REWARDS, phases, {"x": hs.Custom(len)}, contrasts, group=hs.Factor("a", "b", "c"))
    shifted = rats[["rat", "group"]].assign(x=rats["x"] + offset)
    for data in (shifted, summarise(shifted, ["group"], ["x"])):
        actual = hs.compare(design, data, "chance", rats=2).stats.query("source == 'data'")
        assert actual["p"].item() == pytest.approx(expected, rel=1e-3)


def test_power_and_verdicts_ignore_an_offset():
    def build_design(offset):
        def build_phases(self):
            return [hs.Phase("test", hs.Trial("box"), repeat=20 if self.group == "long" else 14)]

        measures = {"presses": hs.Custom(lambda steps: offset + steps["reward"].sum())}
        contrasts = [hs.Phenomenon("more", "presses", expect="positive", source="", group=("long", "short"))]
        return scenario(
            CHOICES, REWARDS, build_phases, measures, contrasts, model="chance", group=hs.Factor("long", "short")
        )

    expected, actual = (hs.power(build_design(offset), [8], 20, jobs=1).power for offset in (0, 1e13))
    assert 0 < expected["power"].item() < 1
    pd.testing.assert_frame_equal(actual, expected)
    expected, actual = (judge(Protocol(build_design(offset)), 30, 30)["more"] for offset in (0, 1e13))
    assert actual.verdict == expected.verdict == "right"
    assert actual.ci_low == pytest.approx(expected.ci_low)


def test_a_score_that_is_only_cancellation_error_is_zero():
    measures = {"residue": hs.Custom(lambda steps: 0.1 + 0.2 - 0.3)}
    design = scenario(CHOICES, REWARDS, [hs.Phase("test", hs.Trial("box"))], measures, [hs.Difference("residue")])
    assert hs.run(design, "chance").stats[["estimate", "p"]].to_numpy().tolist() == [[0, 1]]


def test_a_summary_keeps_its_standard_error_under_a_large_offset():
    summary = summarise(pd.DataFrame({"x": 1e13 + np.array([1.0, 2, 6])}), [], ["x"])
    assert summary["sem"].item() == pytest.approx(stats.sem([1, 2, 6]), rel=1e-3)
