"""Group statistics against SciPy, statsmodels' formula interface and closed forms."""

import itertools
import math

import false_positives
import numpy as np
import pandas as pd
import pytest
from helpers import scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

import habitsim as hs
from habitsim.analysis.significance import Standard, anova, one_sample, welch
from habitsim.analysis.statistics import summarise

UNCHECKED = Standard(level=0)  # nothing is significant, so no p is replaced by a more cautious one


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(2, 30))
def test_t_tests_equal_scipys(seed, first, second):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(1, 2, first), rng.normal(0, 1, second)
    for ours, theirs in (
        (welch(a, b, standard=UNCHECKED), stats.ttest_ind(a, b, equal_var=False)),
        (one_sample(a, "t", UNCHECKED), stats.ttest_1samp(a, 0)),
    ):
        expected = theirs.statistic, theirs.df, theirs.pvalue, *theirs.confidence_interval()
        assert (ours.statistic, ours.df, ours.p, ours.ci_low, ours.ci_high) == pytest.approx(expected)


def test_effect_sizes_by_hand():
    assert welch(np.array([1.0, 3, 5]), np.array([-2.0, 0, 2])).effect_size == pytest.approx(1.5)
    assert one_sample(np.array([1.0, 3, 5]), "t").effect_size == pytest.approx(1.5)


def test_unbalanced_anova_equals_type_three_sums_of_squares():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.integers(2, size=90), "b": rng.integers(3, size=90)})
    table["y"] = rng.normal(size=90) + table["a"] * table["b"]
    theirs = anova_lm(ols("y ~ C(a, Sum) * C(b, Sum)", table).fit(), typ=3)
    ours = anova([cell.to_numpy() for _, cell in table.groupby(["a", "b"])["y"]], (2, 3))
    for outcome, (_, row) in zip(ours, theirs[1:4].iterrows(), strict=True):
        size = row["sum_sq"] / (row["sum_sq"] + theirs["sum_sq"]["Residual"])
        assert (outcome.statistic, outcome.df_effect, outcome.p, outcome.effect_size) == pytest.approx(
            (row["F"], row["df"], row["PR(>F)"], size)
        )


def test_within_subject_anova_equals_repeated_measures():
    result = hs.run("two-step", rats=12)
    long = result.rats.melt("rat", list(result.info["measures"]))
    long[["outcome", "transition"]] = long["variable"].str.split("_", expand=True)[[1, 2]]
    theirs = AnovaRM(long, "value", "rat", ["outcome", "transition"]).fit().anova_table
    assert result.stats[["statistic", "df", "p"]].to_numpy() == pytest.approx(theirs[["F Value", "Den DF", "Pr > F"]])


def test_a_mixed_anova_is_built_from_each_rats_mean_and_difference():
    trials = [
        hs.Trial("s", name, {"press": hs.chance(p, "food", "no")}, name=name) for name, p in (("a", 0.9), ("b", 0.2))
    ]
    design = scenario(
        {"s": {"press": "food", "wait": "no"}},
        {"food": 1, "no": 0},
        [hs.Phase("p", *trials, repeat=30)],
        group=hs.Factor("x", "y"),
        cue=hs.Within("a", "b"),
    )
    design.measures = lambda self: {"rate": hs.Rate("press", trial_type=self.cue)}
    design.contrasts = lambda self: [hs.Anova("rate", "group", "cue"), hs.Difference("rate", cue=("a", "b"), group="x")]
    result = hs.run(design, "model-free", rats=9)
    table = result.stats.set_index("contrast")["statistic"]
    x, y = (rows for _, rows in result.rats.groupby("group"))
    assert table["rate: group"] == pytest.approx(stats.f_oneway(x.rate_a + x.rate_b, y.rate_a + y.rate_b).statistic)
    assert table["rate: cue x group"] == pytest.approx(
        stats.f_oneway(x.rate_a - x.rate_b, y.rate_a - y.rate_b).statistic
    )
    assert table["rate: a - b (x)"] == pytest.approx(stats.ttest_rel(x.rate_a, x.rate_b).statistic)


def test_no_variance_gives_a_stated_result():
    ones, zeros = np.ones(4), np.zeros(4)
    apart, alike, signs = welch(zeros, ones), welch(ones * 0.1 * 3, ones * 0.3), one_sample(ones, "paired t")
    assert (apart.statistic, apart.estimate, apart.p) == pytest.approx((-math.inf, -1, 2 / 70))
    assert (alike.statistic, alike.p, signs.p) == (0, 1, 1 / 8)
    first, second, both = anova([ones, ones, zeros, zeros], (2, 2))
    assert (first.statistic, first.p, second.statistic, both.p) == pytest.approx((math.inf, (2 / 70) ** 2, 0, 1))
    assert all("No variance" in outcome.note for outcome in (apart, alike, signs, first, both))
    assert welch(ones, np.array([0.0, 1, 0, 1])).df == pytest.approx(3)


def test_every_missing_number_is_explained():
    result = hs.run("devaluation", rats=1)
    assert (
        result.stats["note"].str.startswith("Not tested").all()
        and result.summary["note"].str.contains("One score").all()
    )


def test_summary_intervals_skip_missing_scores():
    table = summarise(pd.DataFrame({"g": ["a"] * 4, "m": [1, 2, 6, np.nan]}), ["g"], ["m"]).iloc[0]
    assert (table["n"], table["mean"], table["unit"]) == (3, 3, "rat")
    assert (table["ci_low"], table["ci_high"]) == pytest.approx(stats.t.interval(0.95, 2, 3, stats.sem([1, 2, 6])))


@pytest.mark.parametrize("sizes", [(2, 2), (3, 5), (2, 2, 3), (2, 2, 2)])
def test_without_variance_p_is_the_share_of_shuffles_that_also_have_none(sizes):
    scores = np.repeat([1.0, 0, 0][: len(sizes)], sizes)
    shuffles = [np.split(np.array(each), np.cumsum(sizes)[:-1]) for each in {*itertools.permutations(scores)}]
    share = np.mean([not any(map(np.ptp, cells)) for cells in shuffles])
    cells = np.split(scores, np.cumsum(sizes)[:-1])
    assert anova(cells, [len(sizes)])[0].p == pytest.approx(share)
    assert len(sizes) > 2 or welch(*cells).p == pytest.approx(share)


@pytest.mark.parametrize("size", [2, 4, 8])
@pytest.mark.parametrize("chance", [0.2, 0.5])
def test_binary_scores_hold_their_level_exactly(size, chance):
    """Every outcome is enumerated. The plain t test reaches 0.077 at two groups of 8, and 0.6 at 2 against 30."""

    def rate(first, second):
        return sum(
            stats.binom.pmf(a, first, chance) * stats.binom.pmf(b, second, chance)
            for a, b in itertools.product(range(first + 1), range(second + 1))
            if welch(1.0 * (np.arange(first) < a), 1.0 * (np.arange(second) < b)).p < 0.05
        )

    assert max(rate(size, size), rate(size, 30)) <= 0.05


@pytest.mark.calibration
@pytest.mark.parametrize("test", false_positives.TESTS)
def test_true_nulls_are_seldom_findings(test):
    rates = [false_positives.rate(test, kind, size, 300) for kind in false_positives.SCORES for size in (2, 5)]
    assert max(rates) < 0.05 + 3.5 * math.sqrt(0.05 * 0.95 / 300) and np.mean(rates) < 0.05


def test_real_effects_are_still_found():
    pressing, waiting = np.array([1.0] * 9 + [0]), np.array([0.0] * 8 + [1, 1])
    assert welch(pressing, waiting).p == pytest.approx(stats.ttest_ind(pressing, waiting, equal_var=False).pvalue)


def two_cues(food=1.0, **contrast):
    """A rat without choices or noise, for which the light is slightly better than the tone."""
    light, tone = (hs.Trial("box", name, {"stay": name}, name=name) for name in ("light", "tone"))
    phases = [hs.Phase("train", light, tone, repeat=200), hs.Phase("test", light, tone, learn=False)]
    measures = {name: hs.Expectation("stay", phase="test", trial_type=name) for name in ("light", "tone")}
    contrasts = [hs.Difference(("light", "tone"), **contrast)]
    return scenario(
        {"box": {"stay": "tone"}}, {"light": food, "tone": 1}, phases, measures, contrasts, model="model-free"
    )


def test_rounding_error_and_negligible_differences_are_never_findings():
    rounding, slight, real = (hs.run(two_cues(food)).stats.iloc[0] for food in (1 + 2e-16, 1.00002, 1.01))
    assert (rounding["estimate"], rounding["p"]) == (0, 1)
    assert (slight["estimate"], slight["p"]) == pytest.approx((2e-5, 1)) and slight["note"].startswith("Negligible")
    assert real["p"] == hs.run(two_cues(1.00002, negligible=0)).stats["p"][0] == 0.5**19
    assert hs.run(two_cues(1.01, negligible=0.1)).stats["p"][0] == 1


def test_power_counts_the_expected_direction_alone():
    found = [hs.power(two_cues(2.0, expect=way), [8], 3).power["power"][0] for way in ("positive", "negative", None)]
    assert found == [1, 0, 1]


@pytest.mark.parametrize("binary", [True, False])
def test_many_experiments_at_once_are_tested_as_each_would_be_alone(binary):
    rng = np.random.default_rng(0)
    cells = rng.random((4, 300, 4)) + np.array([0.4, -0.4, 0, 0.3])[:, None, None]
    cells = np.where(rng.random(cells.shape) < 0.15, np.nan, cells > 0.5 if binary else cells)
    for test in (
        lambda *each: welch(*each[:2]),
        lambda *each: anova(each, (2, 2))[2],
        lambda *each: anova(each, [4])[0],
    ):
        together = pd.DataFrame(test(*cells)._asdict())
        alone = pd.DataFrame([test(*(cell[~np.isnan(cell)] for cell in each)) for each in cells.swapaxes(0, 1)])
        assert alone["note"].nunique() > 2
        pd.testing.assert_frame_equal(together, alone, check_dtype=False, atol=1e-12)
