"""Tests on yoked sets, against SciPy, statsmodels, closed forms and enumeration."""

import itertools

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
from habitsim.analysis.statistics import bind, contrast_table
from habitsim.judging.verdicts import judge
from habitsim.lab.protocol import Protocol

PAIR = ("master", "yoked")
TRIAD = ("master", "yoked", "yoked_2")
WITH_CONTROL = ("master", "yoked", "control")
DIFFERENCE = hs.Difference("score", group=PAIR)
seeded_examples = settings(derandomize=True, deadline=None, max_examples=8)


def build_design(contrasts, groups=PAIR, **declarations):
    """Groups whose name starts with "yoked" follow the master in training, and have their own test trials."""

    def build_phases(self):
        partner = {"group": "master"} if self.group.startswith("yoked") else None
        return [
            hs.Phase("training", hs.Trial("box"), repeat=30, yoked_to=partner),
            hs.Phase("test", hs.Trial("box"), repeat=3 if partner else 6),
        ]

    return scenario(
        {"box": {"press": hs.chance(0.9, "food", "nothing"), "wait": "nothing"}},
        {"food": 1, "nothing": 0},
        build_phases,
        {"score": hs.Custom(lambda steps: steps["reward"].sum() + np.sin(steps["rat"].iloc[0]))},
        contrasts,
        model="chance",
        group=hs.Factor(*groups),
        **declarations,
    )


def draw_rats(seed, set_count, groups=PAIR, surgeries=("sham",)):
    """Scores share a random effect within a yoked set."""
    rng = np.random.default_rng(seed)
    rats = pd.DataFrame(itertools.product(range(set_count), surgeries, groups), columns=["index", "surgery", "group"])
    rats["set"] = rats.groupby(["index", "surgery"]).ngroup()
    shared = np.where(rats["group"] == "control", rng.normal(size=len(rats)), rng.normal(size=len(rats))[rats["set"]])
    return rats.assign(score=3 * shared + rng.normal(size=len(rats)))


def resolve_contrasts(contrast, rats):
    factors = {"surgery": hs.Factor(*rats["surgery"].unique())}
    return Protocol(build_design([contrast], rats["group"].unique().tolist(), **factors)).blueprint.contrasts


def run_contrast(contrast, rats, level=0):
    """At level 0 no p is replaced by the cautious one."""
    return contrast_table(rats, resolve_contrasts(contrast, rats), level=level)


def get_scores(rats, group):
    return rats.loc[rats["group"] == group, "score"].to_numpy()


def assert_matches(actual, expected):
    expected_values = [expected.statistic, expected.df, expected.pvalue, *expected.confidence_interval()]
    assert actual[["statistic", "df", "p", "ci_low", "ci_high"]].iloc[0].tolist() == pytest.approx(expected_values)


@seeded_examples
@given(st.integers(0, 10**6), st.integers(5, 12), st.sampled_from(list(itertools.permutations(TRIAD, 2))))
def test_any_two_members_of_a_set_get_a_paired_t_on_complete_pairs(seed, set_count, levels):
    rats = draw_rats(seed, set_count, TRIAD, ("sham", "lesion"))
    rats.loc[[0, 4, 8], "score"] = np.nan
    actual = run_contrast(hs.Difference("score", group=levels), rats)
    assert_matches(actual, stats.ttest_rel(*(get_scores(rats, level) for level in levels), nan_policy="omit"))
    assert actual[["test", "n"]].iloc[0].tolist() == ["paired t", 2 * set_count - 2]
    assert actual["note"].item().endswith("partner's score: 2.")


@seeded_examples
@given(st.integers(0, 10**6), st.integers(3, 12))
def test_between_set_contrasts_use_one_score_per_pair(seed, set_count):
    rats = draw_rats(seed, set_count, PAIR, ("sham", "lesion"))
    scores = rats["score"].to_numpy().reshape(set_count, 2, 2)
    interaction = hs.Difference("score", group=PAIR, surgery=("sham", "lesion"))
    expected = stats.ttest_ind(*(scores[..., 0] - scores[..., 1]).T, equal_var=False)
    assert_matches(run_contrast(interaction, rats), expected)
    pooled = hs.Difference("score", surgery=("sham", "lesion"))
    assert_matches(run_contrast(pooled, rats), stats.ttest_ind(*scores.mean(axis=2).T, equal_var=False))
    assert_matches(run_contrast(hs.Difference("score"), rats), stats.ttest_1samp(scores.mean(axis=2).ravel(), 0))
    masters = hs.Difference("score", surgery=("sham", "lesion"), group="master")
    assert_matches(run_contrast(masters, rats), stats.ttest_ind(*scores[..., 0].T, equal_var=False))


@pytest.mark.parametrize("groups", [PAIR, TRIAD])
def test_a_one_way_anova_equals_repeated_measures(groups):
    rats = draw_rats(0, 9, groups)
    expected = AnovaRM(rats, "score", "set", ["group"]).fit().anova_table
    actual = run_contrast(hs.Anova("score", "group"), rats)
    assert actual[["statistic", "df_effect", "df", "p"]].to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize("groups", [PAIR, TRIAD])
@pytest.mark.parametrize("factors", [("group", "surgery"), ("surgery", "group")])
def test_a_factorial_anova_equals_the_split_plot_analysis(groups, factors):
    rats = draw_rats(1, 6, groups, ("sham", "lesion", "naive"))
    rats.loc[0, "score"] = np.nan
    actual = run_contrast(hs.Anova("score", *factors), rats).set_index("contrast")
    complete = rats[rats["set"] != rats["set"][0]]
    set_means = complete.groupby(["surgery", "set"])["score"].mean()
    between = stats.f_oneway(*(means for _, means in set_means.groupby("surgery")))
    assert actual.loc["score: surgery", ["statistic", "p"]].tolist() == pytest.approx(list(between))
    # Centring within sets leaves the within-set sums of squares, with one degree of freedom fewer per set.
    centred = complete.assign(score=complete["score"] - complete.groupby("set")["score"].transform("mean"))
    table = anova_lm(ols("score ~ C(group, Sum) * C(surgery, Sum)", centred).fit(), typ=3)
    error_df = (len(groups) - 1) * (len(set_means) - 3)
    for name, index in (("score: group", 1), (f"score: {' x '.join(factors)}", 3)):
        squares, effect_df = table.iloc[index][["sum_sq", "df"]]
        f = squares / effect_df / (table["sum_sq"]["Residual"] / error_df)
        expected = [f, error_df, stats.f.sf(f, effect_df, error_df)]
        assert actual.loc[name, ["statistic", "df", "p"]].tolist() == pytest.approx(expected)


def test_a_within_factor_crosses_with_yoking():
    design = build_design([hs.Anova("rate", "group", "stage")], stage=hs.Within("training", "test"))
    design.measures = lambda self: {"rate": hs.Rate("press", phase=self.stage)}
    rats = hs.run(design, rats=10).rats
    long = rats.assign(set=(rats["rat"] - 1) // 2).melt(["set", "group"], ["rate_training", "rate_test"])
    expected = AnovaRM(long.astype({"group": str}), "value", "set", ["group", "variable"]).fit().anova_table
    actual = contrast_table(rats, Protocol(design).blueprint.contrasts)
    assert actual["statistic"].to_numpy() == pytest.approx(expected["F Value"])


def test_the_cautious_p_has_the_greenhouse_geisser_correction():
    rats = draw_rats(2, 8, TRIAD)
    rats["score"] += np.where(rats["group"] == "master", 3 * np.cos(rats["set"]) + 2, 0)
    usual = run_contrast(hs.Anova("score", "group"), rats).iloc[0]
    centring = np.eye(3) - 1 / 3
    eigenvalues = np.linalg.eigvalsh(centring @ np.cov(rats["score"].to_numpy().reshape(8, 3).T) @ centring)
    epsilon = eigenvalues.sum() ** 2 / (2 * (eigenvalues**2).sum())
    expected = stats.f.sf(usual["statistic"], 2 * epsilon, 14 * epsilon)
    actual = run_contrast(hs.Anova("score", "group"), rats, level=(usual["p"] + expected) / 2).iloc[0]
    assert actual["note"].startswith("Not confirmed") and actual["p"] == pytest.approx(expected)


def test_an_independent_control_is_not_paired():
    rats = draw_rats(3, 7, WITH_CONTROL)
    actual = run_contrast(hs.Difference("score", group=("yoked", "control")), rats)
    assert_matches(actual, stats.ttest_ind(get_scores(rats, "yoked"), get_scores(rats, "control"), equal_var=False))
    assert actual[["test", "note"]].iloc[0].tolist() == ["Welch t", ""]


def test_a_partially_paired_anova_equals_the_anova_type_statistic():
    rats = draw_rats(3, 7, WITH_CONTROL)
    scores = rats["score"].to_numpy().reshape(7, 3)
    covariance = np.cov(scores.T) / 7 * [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    centring = np.eye(3) - 1 / 3
    expected = scores.mean(axis=0) @ centring @ scores.mean(axis=0) / np.trace(centring @ covariance)
    actual = run_contrast(hs.Anova("score", "group"), rats).iloc[0]
    assert actual["test"] == "partially paired F" and actual["statistic"] == pytest.approx(expected)


@pytest.mark.parametrize("groups", [PAIR, TRIAD, WITH_CONTROL])
def test_true_nulls_hold_their_level_and_batches_equal_single_experiments(groups):
    rats = draw_rats(4, 4000 * 8, groups)
    contrasts = resolve_contrasts(hs.Anova("score", "group"), rats)
    [outcome] = bind(contrasts, rats)[0].test(4000, 6 * len(groups))
    assert 0.025 < np.mean(outcome.p < 0.05) < 0.05 + 3 * (0.05 * 0.95 / 4000) ** 0.5 + 0.01  # Box's is approximate
    second_experiment = rats[8 * len(groups) : 14 * len(groups)]
    assert outcome.p[1] == pytest.approx(contrast_table(second_experiment, contrasts)["p"].item())


@pytest.mark.parametrize("values", [(1, 0), (1, 0, 0), (2, 1, 0)])
def test_without_variance_p_is_the_share_of_permutations_within_sets(values):
    rats = draw_rats(0, 3, TRIAD[: len(values)])
    rats["score"] = np.tile(values, 3) + 10.0 * rats["set"]
    permutations = itertools.product(itertools.permutations(values), repeat=3)
    expected = np.mean([len(set(sets)) == 1 for sets in permutations])
    assert run_contrast(hs.Anova("score", "group"), rats)["p"].item() == pytest.approx(expected)


@pytest.mark.slow
def test_run_sweep_power_and_verdicts_are_paired():
    phenomenon = hs.Phenomenon("yoking", "score", expect="positive", source="", group=PAIR)
    design = build_design([phenomenon], side=hs.Counterbalance("left", "right"), unused=hs.Parameter(0))
    result = hs.run(design, rats=60, jobs=1)
    master, yoked = (get_scores(result.rats, level) for level in PAIR)
    expected = stats.ttest_rel(master, yoked)
    assert_matches(result.stats, expected)
    assert_matches(hs.sweep(design, {"unused": [0, 1]}, rats=60, jobs=1).stats[1:], expected)
    assert_matches(hs.sweep(design, {"group": PAIR[::-1]}, rats=60, jobs=1).stats, expected)
    assert judge(Protocol(design), 60, 60)["yoking"].ci_low == pytest.approx(expected.confidence_interval().low)
    for unit in (1, 2):
        differences = (master - yoked).reshape(5, -1, unit).mean(axis=2)
        tests = [stats.ttest_1samp(differences[:, : size // unit], 0, axis=1) for size in (6, 12)]
        expected_power = [np.mean((test.pvalue < 0.05) & (test.statistic > 0)) for test in tests]
        assert hs.power(design, [6, 12], 5, unit=unit, jobs=1).power["power"].tolist() == expected_power
    assert hs.run(design, rats=3, group="yoked").stats.empty


@pytest.fixture(scope="module")
def recorded():
    return draw_rats(5, 8).rename(columns={"set": "box"})[["box", "group", "score"]].sample(frac=1, random_state=0)


def compare_scores(data, **options):
    return hs.compare(build_design([DIFFERENCE]), data, rats=3, jobs=1, **options).stats


def test_recorded_scores_are_paired_only_by_their_labels(recorded):
    samples = [get_scores(recorded.sort_values("box"), level) for level in PAIR]
    unpaired = compare_scores(recorded)
    assert_matches(unpaired, stats.ttest_ind(*samples, equal_var=False))
    assert unpaired["test"].tolist() == ["Welch t", "paired t"] and "yoked_pair" in unpaired["note"][0]
    assert_matches(compare_scores(recorded, columns={"yoked_pair": "box"}), stats.ttest_rel(*samples))
    partly_labelled = recorded.assign(yoked_pair=recorded["box"].where(recorded["box"] > 1))
    assert_matches(compare_scores(partly_labelled), stats.ttest_rel(samples[0][2:], samples[1][2:]))
    with pytest.raises(hs.HabitsimError, match="must identify one rat in each group"):
        compare_scores(recorded.assign(yoked_pair=recorded["box"] // 2))


@pytest.mark.parametrize(("master_format", "yoked_format"), [("a{}", "A{}"), ("{}", "{}.0"), ("0{}", "{}")])
def test_labels_match_in_any_letter_case_or_number_format(recorded, master_format, yoked_format):
    formats = recorded["group"].map({"master": master_format, "yoked": yoked_format})
    labelled = recorded.assign(yoked_pair=list(map(str.format, formats, recorded["box"], strict=True)))
    samples = [get_scores(recorded.sort_values("box"), level) for level in PAIR]
    assert_matches(compare_scores(labelled), stats.ttest_rel(*samples))


def test_a_pooled_contrast_excludes_a_set_that_lacks_a_member():
    rats = draw_rats(0, 8, TRIAD, ("sham", "lesion"))
    rats.loc[0, "score"] = np.nan
    actual = contrast_table(rats, resolve_contrasts(hs.Difference("score", surgery=("sham", "lesion")), rats)).iloc[0]
    means = rats[rats["set"] != rats["set"][0]].groupby(["surgery", "set"])["score"].mean()
    assert actual["n"] == 15 and "partner's score: 2." in actual["note"]
    assert actual["estimate"] == pytest.approx(means["sham"].mean() - means["lesion"].mean())


def test_recorded_means_are_not_paired():
    actual = compare_scores(pd.DataFrame({"group": PAIR, "mean": [3, 1], "sd": [1, 2], "n": 8})).iloc[0]
    assert actual["p"] == pytest.approx(stats.ttest_ind_from_stats(3, 1, 8, 1, 2, 8, equal_var=False).pvalue)
    assert "treated as independent" in actual["note"]


def test_recorded_decisions_and_blocks_are_paired_by_their_labels():
    design = build_design([DIFFERENCE])
    design.measures = lambda self: {"score": hs.Count("press", phase="training")}
    result = hs.run(design, rats=6)
    expected = stats.ttest_rel(*(get_scores(result.rats, level) for level in PAIR))
    steps = result.steps[["rat", "group", "trial", "phase", "state", "action", "next_state"]]
    steps = steps.assign(yoked_pair=(steps["rat"] - 1) // 2)
    counts = steps.assign(press=steps["action"] == "press", food=steps["next_state"] == "food")
    blocks = counts.groupby(["rat", "group", "yoked_pair", "phase"])[["press", "food"]].sum().reset_index()
    for data in (steps, blocks):
        assert_matches(hs.compare(design, data, rats=2).stats, expected)
    with pytest.raises(hs.HabitsimError, match="rat '1' has yoked_pair '1' and '2'"):
        hs.compare(design, steps.assign(yoked_pair=steps["trial"]), rats=2)
