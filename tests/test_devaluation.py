"""The devaluation paper: population means, the authors' rats and their statistics."""

import authors
import numpy as np
import pandas as pd
import pytest
from devaluation_results import WithCause
from helpers import SHARED, load_script, needs_shared
from scipy import stats

import habitsim as hs
from habitsim.analysis.statistics import contrast_table, pooled
from habitsim.commands.papers.devaluation_claims import PUBLISHED, verdict
from habitsim.lab.protocol import Protocol

# Lever test, consumption test and P(cause 1) on the last exposure trial: 100,000 rats of an independent prototype.
POPULATION = {
    ("moderate", "same", "paired"): (0.397, 0.174, 0.895),
    ("moderate", "same", "unpaired"): (0.780, 0.973, 0.989),
    ("moderate", "different", "paired"): (0.711, 0.022, 0.000),
    ("moderate", "different", "unpaired"): (0.710, 0.971, 0.000),
    ("extensive", "same", "paired"): (0.799, 0.103, 0.280),
    ("extensive", "same", "unpaired"): (0.906, 0.984, 0.948),
}


@pytest.mark.parametrize("group", POPULATION, ids="-".join)
def test_population_means(group):
    levels = dict(zip(("training", "context", "pairing"), group, strict=True))
    summary = hs.run(WithCause, rats=20_000, keep="rats", jobs=1, **levels).summary
    assert summary["mean"].to_numpy() == pytest.approx(POPULATION[group], abs=0.015)


@pytest.mark.slow
def test_the_effect_vanishes_with_a_million_particles():
    result = hs.run(
        "devaluation", rats=20_000, keep="rats", jobs=1, particles=10**6, training="moderate", context="same"
    )
    means = result.rats.groupby("pairing")["lever_test"].mean()
    assert means.to_numpy() == pytest.approx([0.71, 0.72], abs=0.015)


def test_new_cause_posterior_matches_the_authors():
    recorded = authors.trials()
    # With no resampling noise at all, a rat holds the one hypothesis that theirs did until their particles disagreed.
    ours = hs.replay("devaluation", authors.steps(), inference="enumerate", hypotheses=1, jobs=1).steps
    ours = ours.drop_duplicates(["rat", "trial"], keep="last").reset_index(drop=True)
    disagreed = (recorded["post_final_c3"] > 0).groupby(recorded["rat"]).cummax()
    compared = ~disagreed & (recorded["trial"] > 1)
    assert compared.sum() > 26_000
    assert ours["p_new_cause"][compared].to_numpy() == pytest.approx(
        recorded["post_final_c2"][compared], rel=0.006, abs=0
    )


def test_statistics_give_the_published_values_from_the_authors_rats():
    table, groups = authors.trials(), ["pairing", "context", "training"]
    rats = table[table["phase"] == "lever_test"].rename(columns={"press_lever": "lever_test"})
    rats = rats.assign(consumption_test=table["consume_pellet"][table["phase"] == "consumption_test"].to_numpy())
    units = pooled(rats.sort_values(["simulation", "animal"]), groups, ["lever_test", "consumption_test"], 4)
    found = contrast_table(units, Protocol("devaluation").blueprint.contrasts).set_index("contrast")
    for name, (_, sign, statistic, df, _) in PUBLISHED.items():
        expected = 1.39 if statistic == 1.36 else statistic  # the paper's 1.36 does not follow from its own file
        assert (found["statistic"][name], found["df"][name]) == pytest.approx((expected, df), abs=0.0051), name
        assert sign == np.sign(found["estimate"][name]) * (found["p"][name] < 0.05), name


@pytest.mark.parametrize(
    ("sign", "low", "high", "expected"),
    [
        (-1, -0.3, -0.2, "replicates"),
        (-1, 0.2, 0.3, "does not replicate"),
        (1, 0.01, 0.03, "does not replicate"),
        (1, 0.01, 0.3, "undecided"),
        (0, -0.02, 0.04, "replicates"),
        (0, -0.12, -0.09, "does not replicate"),
        (0, -0.02, 0.08, "undecided"),
    ],
)
def test_a_claims_verdict_follows_from_the_interval(sign, low, high, expected):
    assert verdict(sign, low, high) == expected


@needs_shared
def test_choice_probabilities_match_the_numpy_prototype():
    prototype = load_script(SHARED / "baselines" / "devaluation_numpy.py")
    group = {"pairing": "paired", "context": "same", "training": "moderate"}
    steps = hs.run("devaluation", rats=1, beta=5, inference="enumerate", tolerance=1e-10, **group).steps
    picks = iter(steps["action"].isin(["wait", "leave"]).astype(int))
    lived = prototype.live(prototype.Exact(), prototype.schedule(30, True, True), 5, lambda *_: next(picks))
    first = steps.drop_duplicates("trial")[["p_choose_press", "p_choose_eat", "p_choose_remain"]].max(axis=1)
    assert first.to_numpy() == pytest.approx([trial[1] for trial in lived], abs=1e-4)


@pytest.mark.slow
def test_reproduce_saves_every_figure_and_can_be_redrawn(tmp_path):
    result = hs.reproduce("devaluation", tmp_path, jobs=1)
    assert result.summary["n"].eq(20).all() and result.stats["unit"].eq("mean of 4 rats").all()
    assert list(result.published["contrast"]) == list(PUBLISHED)
    verdicts = result.verdicts.set_index("contrast")
    overtrained = verdicts.loc["lever_test: paired - unpaired (same, extensive)"]
    paired, unpaired = (POPULATION["extensive", "same", pairing][0] for pairing in ("paired", "unpaired"))
    assert (overtrained["verdict"], overtrained["estimate"]) == (
        "does not replicate",
        pytest.approx(paired - unpaired, abs=0.015),
    )
    error = np.sqrt(
        (paired * (1 - paired) + unpaired * (1 - unpaired)) / 80
    )  # of a difference between two groups of 80
    assert overtrained["design_agrees"] == pytest.approx(
        stats.nct.cdf(stats.t.ppf(0.975, 38), 38, (unpaired - paired) / error), abs=0.11
    )
    assert result.info["answer"].startswith(
        "7 of the paper's 7 effects replicate, and 1 of its 5 findings of no effect."
    )
    curve = result.particles.set_index("particles")["effect"]
    assert curve[100] > 0.3 and abs(curve[10**6]) < 0.1 and abs(curve[np.nan]) < 0.2
    report = (tmp_path / "report.html").read_text("utf-8")
    assert report.count("<img") == len(list(tmp_path.glob("figures/*.svg"))) == 4 and "t(26.71) = -6.16" in report
    pd.testing.assert_frame_equal(hs.report(tmp_path).published, result.published)
    assert (tmp_path / "report.html").read_text("utf-8") == report
