"""Reports open with their answer, and their figures neither drop nor pool what they claim to show."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from helpers import scenario
from hypothesis import given
from hypothesis import strategies as st
from pages import LEVER, REWARDS, text

import habitsim as hs
from habitsim.analysis import answers
from habitsim.display import charts
from habitsim.display.text import distinctly

QUICK = ["model-free", "hybrid", "hybrid(weight=1)", "kalman", "chance"]


def panels(result, name):
    """By title, over all the figures of one kind."""
    own = (chart for key, chart in result.figures.items() if re.fullmatch(rf"{name}(-\d+)?", key))
    return {axes.get_title().replace("\n", " "): axes for chart in own for axes in chart.figure.axes}


def curves(axes):
    return {line.get_label(): line.get_ydata()[~np.isnan(line.get_ydata())] for line in axes.lines}


def report(folder):
    return (folder / "report.html").read_text("utf-8")


def assert_legible(chart):
    """It is shown at full size, and no name under a panel or in the legend meets another or leaves the figure."""
    chart.render("png", dpi=20)
    figure = chart.figure
    assert figure.get_figwidth() <= charts.WIDEST + 0.01
    for axes in figure.axes:
        labels = [each for each in axes.get_xticklabels() if each.get_text()]
        if labels and labels[0].get_rotation():
            places = axes.transData.transform([(each.get_position()[0], 0) for each in labels])[:, 0]
            assert np.diff(places).min() / figure.dpi > 0.18
        else:
            boxes = [each.get_window_extent() for each in labels]
            assert not any(first.overlaps(second) for first, second in itertools.pairwise(boxes))
    for legend in figure.legends:
        assert 0 <= legend.get_window_extent().x0 < legend.get_window_extent().x1 <= figure.bbox.x1


def test_every_model_and_group_has_its_curve():
    result = hs.run("devaluation", QUICK, rats=2)
    assert len(drawn := panels(result, "learning")) == 40
    pressed = result.steps.query("model == 'chance' and rat in (8, 16) and phase == 'acquisition' and state == 'lever'")
    shares = (pressed["action"] == "press").groupby((pressed["trial"] - 1) // 2).mean()
    assert curves(drawn["chance, unpaired, different, extensive"])["press"][:30].tolist() == shares.tolist()
    assert "Panels 25 to 40 of 40" in result.figures["learning-2"].caption


def test_a_figure_that_must_leave_panels_out_says_so(monkeypatch):
    monkeypatch.setattr(charts, "PANELS_IN_A_FIGURE", 2)
    drawn = charts.paged("many", "Dots.", range(25), lambda axes, item: None, (5, 1), columns=2)
    assert drawn[-1].caption == "Dots. Panels 19 to 20 of 25. The tables have the rest."


def test_counterbalanced_rats_are_not_pooled_and_an_action_that_is_not_offered_has_no_curve():
    result = hs.run("satiety", "hybrid(weight=1)", rats=20)
    for food, devalued, valued in (("grain", "left", "right"), ("sugar", "right", "left")):
        lines = curves(panels(result, "learning")[f"prefed {food}"])
        assert lines[devalued].mean() < 0.2 < 0.7 < lines[valued].mean()
        assert lines.keys() == {"left", "right", "left (no right)", "right (no left)"}
    measures = hs.describe("satiety").measures.query("measure == 'devalued'")
    assert [("left" in each, who) for each, who in measures[["is", "groups"]].to_numpy()] == [
        (True, "grain"),
        (False, "sugar"),
    ]


def test_rats_are_lined_up_at_each_phase_and_its_name_can_be_read():
    for reversals in (8, 60):
        result = hs.run("serial-reversal", "model-free", rats=5, reversals=reversals)
        assert_legible(result.figures["learning"])
    result = hs.run("serial-reversal", "model-free", rats=5, reversals=2)
    (axes,) = panels(result, "learning").values()
    firsts = result.steps.query("phase == 'reversal_2'").groupby("rat").head(1)
    heights = axes.lines[0].get_ydata()
    assert heights[np.flatnonzero(np.isnan(axes.lines[0].get_xdata()))[-1] + 1] == (firsts["action"] == "left").mean()
    solid, faint = (np.isfinite(line.get_ydata()).sum() for line in axes.lines)
    lengths = result.steps.groupby(["phase", "rat"]).size().groupby("phase")
    assert faint - solid == (lengths.max() - lengths.median()).sum() > 0


@pytest.mark.slow
def test_a_sweep_keeps_its_values_apart_and_its_bands_few(tmp_path):
    result = hs.sweep("devaluation", {"lapse": [0.0006, 0.001, 0.0014]}, QUICK[:2], rats=2, keep="rats", out=tmp_path)
    assert all(f">{value}<" in report(tmp_path) for value in ("0.0006", "0.001", "0.0014"))
    drawn = panels(result, "measures")
    assert [len(axes.lines) for axes in drawn.values()] == [4] * 8  # two measures, two models and eight groups
    assert_legible(result.figures["measures"])


@given(st.lists(st.floats(allow_nan=False), unique=True))
def test_different_settings_read_differently(values):
    assert len({*distinctly(values)}) == len(values)


def test_measures_by_session_and_very_many_measures_are_all_drawn():
    measures = {f"rate_of_{count}": hs.Rate("press", last=count) for count in range(1, 31)}
    phases = [hs.Phase("training", hs.Trial("box"), repeat=30)]
    result = hs.run(scenario(LEVER, REWARDS, phases, measures | {"course": hs.Rate("press", by=10)}), QUICK[:2], 3)
    figure = result.figures["measures"].figure
    heights = sorted(bar.get_height() for axes in figure.axes for bar in axes.patches)
    assert heights == sorted(result.summary.query("measure in @measures")["mean"])
    assert_legible(result.figures["measures"])
    (line,) = panels(result, "series")["hybrid: course"].lines
    assert line.get_ydata().tolist() == result.summary.query("model == 'hybrid'")["mean"].tail(3).tolist()


def test_a_fit_and_a_recovery_open_with_their_answer(tmp_path):
    options = {"model": "model-free", "free": ["beta"], "starts": 1, "jobs": 1, "trials": 60}
    fitted = hs.fit("two-step", hs.run("two-step", "model-free", 3, trials=60).steps, out=tmp_path / "fit", **options)
    page = report(tmp_path / "fit")
    first = re.search(r"</h1>\s*<p[^>]*>(.*?)</p>", page)[1]
    assert text(first).endswith(f"the median estimates are beta {fitted.fits['beta'].median():.3g}.")
    assert "beta&nbsp;is&nbsp;fitted" in page and "trace&nbsp;=&nbsp;0.6" in page
    recovered = hs.recover("two-step", rats=60, out=tmp_path / "recover", **options)
    page = report(tmp_path / "recover")
    assert f"the lowest is {recovered.recovery['spearman_r'][0]:.2f}" in recovered.info["answer"]
    assert page.index("Recovery of parameters") < page.index("<img") < page.index("<details><summary>60 rows")
    assert "beta&nbsp;is&nbsp;fitted" in page


def test_an_effect_in_the_wrong_direction_is_not_counted():
    stats = pd.DataFrame({"model": [*"abc"], "contrast": "blocking", "estimate": [-1, 1, -1], "p": [0.01, 0.01, 0.5]})
    assert answers.of_run(pd.DataFrame(), stats.assign(expected="negative")) == [
        "blocking is significant in the expected direction for a, but not for b and c.",
        "Significant against the expected direction: b.",
    ]


@pytest.mark.parametrize("measures", [{}, {"rate": hs.Rate("press")}])
def test_a_run_and_a_sweep_without_contrasts_still_answer(measures):
    design = scenario(LEVER, REWARDS, [hs.Phase("training", hs.Trial("box"), repeat=40)], measures)
    swept = hs.sweep(design, {"beta": [0, 9]}, "model-free", rats=9)
    if measures:
        low, high = swept.summary["mean"]
        assert swept.info["answer"] == f"rate ranges from {low:.3g} (beta = 0) to {high:.3g} (beta = 9)."
    assert hs.run(design, "model-free", 1).info["answer"].startswith("rate is " if measures else "No measure")


def test_a_sweep_shows_a_factor_of_three_levels():
    def phases(self):
        return [hs.Phase("training", hs.Trial("box"), repeat=30, rewards={"food": 1 - self.harm * self.dose})]

    declared = {"dose": hs.Factor(0, 1, 2), "sex": hs.Factor("f", "m"), "harm": hs.Parameter(0.0)}
    design = scenario(LEVER, REWARDS, phases, {"rate": hs.Rate("press")}, [hs.Anova("rate", "dose", "sex")], **declared)
    result = hs.sweep(design, {"harm": [0, 1]}, "model-free", rats=8)
    low, high = result.stats.query("contrast == 'rate: dose'")["effect_size"]
    assert (
        f"dose [partial eta squared] ranges from {low:.3g} (harm = 0) to {high:.3g} (harm = 1)" in result.info["answer"]
    )
    assert len(drawn := panels(result, "contrasts")) == 3
    assert drawn["rate: dose [partial eta squared]"].lines[0].get_ydata().tolist() == [low, high]
