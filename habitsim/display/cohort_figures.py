"""Figures for a run of any scenario: its measures, and its course."""

import itertools
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from habitsim.analysis.statistics import split
from habitsim.display import course_figures
from habitsim.display.charts import (
    MOST_DOTS,
    WIDEST,
    Chart,
    band,
    bars,
    group_names,
    lines_and_panels,
    paged,
    title,
    wrap_ticks,
)
from habitsim.display.text import words
from habitsim.runs.saved import Saved


def draw(result: Saved) -> list[Chart]:
    return [*measures_charts(result), *series_charts(result), *course_figures.draw(result)]


def series_charts(result: Saved) -> list[Chart]:
    """A panel for each model and each measure that is taken by session or block, with a line for each group."""
    summary, series = result.tables["summary"], result.info.get("series", {})
    lines, apart = lines_and_panels(summary, list(result.info["factors"]))
    apart = ["model"] * ("model" in summary) + apart

    def draw(axes: Axes, item: tuple[str, pd.DataFrame]) -> None:
        name, part = item
        own, columns = series[name], series[name]["columns"]
        for index, (_, rows) in enumerate(split(part[part["measure"].isin(columns)], lines)):
            label, marker = group_names(rows.head(1), lines).iloc[0] or None, "o" if len(rows) < 40 else ""
            band(
                axes, rows["measure"].map(columns), rows["mean"], rows["ci_low"], rows["ci_high"], index, label, marker
            )
        title(axes, *group_names(part.head(1), apart), name)
        axes.set(xlabel="Session" if own["by"] == "session" else f"Block of {own['by']} trials")
        axes.set(ylabel=result.info["measures"][min(columns)])
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]

    items = list(itertools.product(series, [part for _, part in split(summary, apart)]))
    caption = "Group means by session or block, with 95% intervals."
    return paged("series", caption, items, draw, (3.7, 2.7), scale=lambda item: item[0])


def measures_charts(result: Saved) -> list[Chart]:
    """Models side by side. Few groups share a panel for each scale; many get a panel for each measure."""
    rats, summary, info = result.tables["rats"], result.tables["summary"], result.info
    in_series = {name for each in info.get("series", {}).values() for name in each["columns"]}
    if (summary := summary[~summary["measure"].isin(in_series)]).empty:
        return []
    factors = [name for name in info["factors"] if rats[name].nunique() > 1]
    hue, across = factors[0] if factors else None, factors[1:] or ["measure"]
    family = summary["measure"].map(lambda name: len(factors) < 2 and info["measures"][name] or name)
    clusters = group_names(summary, across, "\n")
    longest = max(len(word) for label in clusters for word in label.split())
    each = max(0.55, 0.085 * longest, 0.16 * rats[hue].nunique() if hue else 0)  # a cluster's width
    place = clusters.groupby(family).transform(lambda own: pd.factorize(own)[0]).astype(int)
    fitting = max(int((WIDEST - 0.8) / each), 1)
    parts = summary.groupby([family, place // fitting], sort=False)
    items = [(name, *own) for (name, _), rows in parts for own in split(rows, ["model"] * ("model" in rows))]

    def draw(axes: Axes, item: tuple[str, dict[str, Any], pd.DataFrame]) -> None:
        _, labels, rows = item
        bars(axes, rows, across, hue, rats[rats["model"] == labels["model"]] if labels else rats)
        wrap_ticks(axes)
        measure = rows["measure"].iloc[0]
        title(axes, *labels.values(), measure * (len(factors) > 1))
        axes.set_ylabel(info["measures"][measure] or words(measure))

    width = min(max(2.6, 0.8 + min(place.max() + 1, fitting) * each), WIDEST)
    caption = f"Group means with 95% intervals. Dots are rats (up to {MOST_DOTS} a group)."
    return paged(
        "measures",
        caption,
        items,
        draw,
        (width, 2.9),
        scale=lambda item: item[0],
        columns=_columns(len(info["models"]), width),
    )


def _columns(models: int, width: float) -> int:
    """Where it can be had, a row has one measure."""
    fitting = max(int(WIDEST / width), 1)
    return next((each for each in range(fitting, 1, -1) if not models % each), fitting)
