"""Fitted parameters, the comparison of models, and their behaviour beside the data's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from habitsim.display.charts import LETTER, Chart, log_axis, paged, panels, title
from habitsim.display.compare_figures import beside_charts
from habitsim.display.palette import GREY, colour
from habitsim.display.population_figures import population_charts
from habitsim.runs.saved import Saved

CRITERIA = {
    "aic": "AIC above the best",
    "bic": "BIC above the best",
    "held_out_below_best": "Held-out log likelihood lost",
}


def draw(result: Saved) -> list[Chart]:
    tables, charts = result.tables, []
    if "population" in tables:
        charts += population_charts(tables["population"], tables["fits"])
    if len(tables["comparison"]) > 1:
        charts.append(_comparison(tables["comparison"]))
    if "behaviour" in tables:
        charts += _behaviour(result)
    fits = tables["fits"]
    free = [
        (model, name)
        for model, names in result.info["free"].items()
        for name in names
        if f"{name}_ci_low" in fits and fits[f"{name}_ci_low"][fits["model"] == model].notna().any()
    ]
    return charts + _estimates(fits, free)


def _comparison(table: pd.DataFrame) -> Chart:
    if "held_out_log_likelihood" in table:
        table = table.assign(held_out_below_best=-table["held_out_log_likelihood"])
    criteria = [name for name in CRITERIA if name in table]
    figure, (slots,) = panels(1, len(criteria), 3.1, 1.0 + 0.3 * len(table), sharey=True)
    figure.set_figwidth(figure.get_figwidth() + LETTER * table["model"].str.len().max())
    for axes, name in zip(slots, criteria, strict=True):
        shades, loss = [colour(index) for index in range(len(table))], table[name] - table[name].min()
        errors = table["below_best_se"].fillna(0) if name not in ("aic", "bic") and "below_best_se" in table else None
        drawn = axes.barh(table["model"], loss.fillna(0), 0.6, xerr=errors, color=shades)
        axes.bar_label(drawn, ["no number" if pd.isna(each) else f"{each:,.1f}" for each in loss], padding=3)
        axes.set_xlabel(CRITERIA[name])
        axes.margins(x=0.25)
    slots[0].invert_yaxis()
    caption = "The models' criteria, summed over subjects. Shorter is better."
    return Chart(
        "comparison", caption + " Lines are standard errors of the difference." * ("below_best_se" in table), figure
    )


def _behaviour(result: Saved) -> list[Chart]:
    caption = "The data (black) beside rats simulated with the fitted parameters: 95% intervals."
    if "population" in result.info:
        caption = "The data (black) beside posterior predictions, whose intervals hold 95% of groups."
    scores = result.tables.get("scores")
    caption += " Grey dots are subjects." * (scores is not None)
    return beside_charts("behaviour", caption, result.tables["behaviour"], scores, result.info)


def _estimates(fits: pd.DataFrame, free: list[tuple[str, str]]) -> list[Chart]:
    def draw(axes: Axes, item: tuple[str, str]) -> None:
        model, name = item
        rows = fits[fits["model"] == model].sort_values(name)
        places, low, high = np.arange(1, len(rows) + 1), rows[f"{name}_ci_low"], rows[f"{name}_ci_high"]
        axes.vlines(places, low, high, color=GREY, linewidth=0.7)
        axes.plot(places, rows[name], "o", ms=3.5, color=colour([*fits["model"].unique()].index(model)))
        if 0 < 1e4 * low.min() < high.max():
            log_axis(axes, "y")
        axes.set_xticks([])
        title(axes, model, name)

    caption = "Each subject's estimates, with 95% intervals."
    return paged("estimates", caption, free, draw, (2.7, 2.1), ("Subjects, in order of their estimate", ""))
