"""The data beside each theory's rats."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from habitsim.analysis.statistics import split
from habitsim.display.charts import MOST_DOTS, WIDEST, Chart, fan, group_names, paged, title
from habitsim.display.palette import GREY, INK, PALE, colour
from habitsim.display.text import words
from habitsim.runs.record import Record
from habitsim.runs.saved import Saved

MARKERS = "osD^vP"


def draw(result: Saved) -> list[Chart]:
    caption = "The data (black) beside each theory's rats: group means with 95% intervals. Grey dots are subjects."
    return beside_charts("compare", caption, result.tables["summary"], result.tables["rats"], result.info)


def beside_charts(
    name: str, caption: str, summary: pd.DataFrame, scores: pd.DataFrame | None, info: Record
) -> list[Chart]:
    """Measures on one scale share a panel for each group. One that stands alone has a panel with every group."""
    factors = [each for each in info["factors"] if summary[each].nunique() > 1]
    scores = scores if scores is None else scores[scores["source"] == "data"]
    series = {column: own for own, each in info.get("series", {}).items() for column in each["columns"]}
    families = summary["measure"].map(
        lambda each: f"{series[each]} " if each in series else info["measures"][each] or each
    )
    sources = list(dict.fromkeys(summary["source"]))
    each, panels = max(0.75, 0.13 * len(sources)), []  # the width of one measure or group
    for family, rows in summary.groupby(families, sort=False):
        is_alone = rows["measure"].nunique() == 1 and rows["measure"].iloc[0] not in series
        for _, part in split(rows, [] if is_alone else factors):
            places = pd.factorize(group_names(part, factors if is_alone else ["measure"]))[0] * ~part["measure"].isin(
                series
            )
            pieces = part.groupby(places // max(int((WIDEST - 0.8) / each), 1))
            panels += [(str(family), piece, is_alone) for _, piece in pieces]

    def draw_panel(axes: Axes, item: tuple[str, pd.DataFrame, bool]) -> None:
        _, rows, is_alone = item
        measure, group = rows["measure"].iloc[0], group_names(rows.head(1), factors).iloc[0]
        if measure in series:
            _curves(axes, rows, sources, info["series"][series[measure]])
        else:
            _points(axes, rows, sources, factors if is_alone else [], scores)
        title(axes, *([measure] if is_alone else [series.get(measure, ""), group]))
        axes.set_ylabel(info["measures"][measure] or words(measure).capitalize())

    most = max((((rows["source"] == "data") & ~rows["measure"].isin(series)).sum() for _, rows, _ in panels), default=0)
    width = min(max(3.2, 0.8 + most * each, 5.5 / max(len(panels), 1)), WIDEST)
    return paged(name, caption, panels, draw_panel, (width, 3.1), scale=lambda item: item[0])


def _style(index: int) -> dict[str, Any]:
    return {"color": colour(index - 1) if index else INK, "marker": MARKERS[index % len(MARKERS)]}


def _points(
    axes: Axes, rows: pd.DataFrame, sources: list[str], factors: list[str], scores: pd.DataFrame | None
) -> None:
    places, labels = pd.factorize(group_names(rows, factors or ["measure"], "\n"))
    reach = rows[["ci_low", "ci_high"]].sub(rows["mean"], axis=0).abs().fillna(0).to_numpy(float)
    for index, source in enumerate(sources):
        mine, shift = (rows["source"] == source).to_numpy(), 0.7 * ((index + 0.5) / len(sources) - 0.5)
        axes.errorbar(
            places[mine] + shift,
            rows["mean"][mine],
            reach[mine].T,
            ls="",
            ms=4.5,
            lw=1.4,
            label=source,
            zorder=3,
            **_style(index),
        )
        for place, (_, row) in zip(places[mine], rows[mine].iterrows(), strict=True) if not index else ():
            if pd.notna(row["ci_low"]):
                axes.fill_between(
                    [place - 0.42, place + 0.42], row["ci_low"], row["ci_high"], color=PALE, lw=0, zorder=0
                )
            if scores is not None:
                keys = list(rows.loc[:, :"measure"].columns.drop(["source", "measure"]))
                values = scores[(scores[keys] == row[keys]).all(axis=1)][row["measure"]].to_numpy(float)[:MOST_DOTS]
                axes.scatter(place + shift + fan(values) * 0.2, values, 5, GREY, alpha=0.45, linewidths=0)
    axes.set_xticks(range(len(labels)), [each.replace(" ", "\n") for each in labels])
    axes.set_xlim(-0.55, len(labels) - 0.45)
    axes.tick_params(axis="x", length=0)


def _curves(axes: Axes, rows: pd.DataFrame, sources: list[str], series: dict[str, Any]) -> None:
    for index, source in enumerate(sources):
        own, style = rows[rows["source"] == source], _style(index)
        parts = own["measure"].map(series["columns"])
        axes.plot(parts, own["mean"], ms=3.5 * (len(own) < 40), lw=1.4, label=source, **style)
        axes.fill_between(
            parts, own["ci_low"].astype(float), own["ci_high"].astype(float), color=style["color"], alpha=0.15, lw=0
        )
    axes.set_xlabel("Session" if series["by"] == "session" else f"Block of {series['by']} trials")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
