"""A sweep's measures and contrasts: curves over one parameter, heat maps over two."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from habitsim.analysis.statistics import split, with_every_size
from habitsim.display import cohort_figures
from habitsim.display.charts import Chart, band, group_names, lines_and_panels, log_axis, paged, title
from habitsim.display.palette import GREY, INK
from habitsim.display.text import distinctly, words
from habitsim.runs.saved import Saved


def draw(result: Saved) -> list[Chart]:
    info, charts = result.info, []
    varied = [name for name in info["vary"] if name not in info["factors"]]
    if not varied:
        return cohort_figures.draw(result)
    varied = [name for name in varied if len(info["vary"][name]) > 1] or varied[:1]
    for table, kind, value in (
        (result.tables["summary"], "measure", "mean"),
        (with_every_size(result.tables["stats"]), "contrast", "estimate"),
    ):
        if len(table := table.dropna(subset=value)):
            others = [*info["factors"], "model", *varied[2:]]
            charts += (curves if len(varied) == 1 else heat_maps)(table, kind, value, varied, others)
    return charts


def curves(table: pd.DataFrame, kind: str, value: str, varied: Sequence[str], others: Sequence[str]) -> list[Chart]:
    """Panels for each measure or contrast, with lines for some of the `others`."""
    (across,), (lines, apart) = varied, lines_and_panels(table, others)
    is_numeric = pd.api.types.is_numeric_dtype(table[across]) and table[across].dtype != bool
    table = table.assign(_line=pd.factorize(group_names(table, lines))[0])

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        for index, line in rows.groupby("_line"):
            line = line.sort_values(across) if is_numeric else line.astype({across: str})
            label = group_names(line.head(1), lines).iloc[0]
            band(axes, line[across], line[value], line["ci_low"], line["ci_high"], index, label)
        if is_numeric and 0 < 30 * table[across].min() < table[across].max():
            log_axis(axes, "x")
        elif is_numeric and len(grid := sorted(table[across].unique())) <= 4:
            axes.set_xticks(grid, distinctly(grid))
        elif is_numeric:
            axes.locator_params(axis="x", nbins=4)
            axes.xaxis.set_major_formatter("{x:g}")
        if value == "estimate":
            axes.axhline(0, color=GREY, linewidth=0.6)
        title(axes, rows[kind].iloc[0], *group_names(rows.head(1), apart))

    parts = _parts(table, kind, apart)
    caption, size = f"The {kind}s against {across}, with 95% intervals.", (3.7, 3.0) if len(parts) < 4 else (2.85, 2.3)
    return paged(
        f"{kind}s", caption, parts, draw, size, (words(across), value.capitalize()), lambda rows: rows[kind].iloc[0]
    )


def heat_maps(table: pd.DataFrame, kind: str, value: str, varied: Sequence[str], others: Sequence[str]) -> list[Chart]:
    """A map for each measure or contrast, and each combination of the `others`. Maps of one measure share a scale."""
    (across, up, *_), apart = varied, [name for name in others if name in table and table[name].nunique() > 1]

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        alike = table.filter(["measure", "df_effect"])
        peers = table[value][(alike == alike.loc[rows.index[0]]).all(axis=1)]
        reach = peers.abs().max() or 1
        scale = ("PuOr", -reach, reach) if value == "estimate" else ("viridis", peers.min(), peers.max())
        heat_map(axes, rows.pivot(index=up, columns=across, values=value), *scale)
        title(axes, rows[kind].iloc[0], *group_names(rows.head(1), apart))

    parts = _parts(table, kind, apart)
    caption = f"Each {kind}'s {value} against {across} and {up}."
    return paged(f"{kind}s", caption, parts, draw, (4.6, 3.7) if len(parts) < 3 else (3.7, 2.9))


def _parts(table: pd.DataFrame, kind: str, apart: Sequence[str]) -> list[pd.DataFrame]:
    return [rows for _, own in split(table, [kind]) for _, rows in split(own, apart)]


def heat_map(axes: Axes, grid: pd.DataFrame, colours: str, low: float, high: float, most: int = 8) -> None:
    """One map. Up to `most` cells a side, each has its label and its number; a larger one has a colour bar."""
    values = grid.to_numpy(float)
    image = axes.imshow(values, colours, vmin=low, vmax=high, origin="lower", aspect="auto")
    for axis, labels in ((axes.xaxis, grid.columns), (axes.yaxis, grid.index)):
        step = -(-len(labels) // most)
        axis.set_ticks(range(0, len(labels), step), distinctly(labels)[::step], size=8)
        axis.set_label_text(words(labels.name))
    if max(map(len, distinctly(grid.columns))) * min(grid.shape[1], most) > 32:
        for label in axes.get_xticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
    if max(grid.shape) > most:
        axes.figure.colorbar(image, ax=axes)
        return
    decimals = max(2 - math.ceil(math.log10(max(abs(low), abs(high)) or 1)), 0)
    for (row, column), number in np.ndenumerate(values):
        if np.isfinite(number):
            shade = "white" if sum(image.cmap(image.norm(number))[:3]) < 1.45 else INK
            text = f"{number:.{decimals}f}" if decimals < 5 else f"{number:.0e}"
            axes.text(column, row, text, ha="center", va="center", size=7.5, color=shade)
