"""The house style, and the marks that figures share."""

import io
import textwrap
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from habitsim.display.palette import INK, SERIES, colour
from habitsim.display.text import words

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "habitsim",
    "text.parse_math": False,  # users' names stay text
}
MOST_DOTS = 100  # on one bar
WIDEST = 11.4  # inches. The report shows a figure of this width at its full size
PANELS_IN_A_FIGURE, MOST_FIGURES = 24, 10  # of one kind
LETTER = 0.07  # inches, on average
HATCHES = ("", "//", "..", "xx")  # these and the dashes tell apart series that have one colour
DASHES = ("-", "--", ":", "-.")


class Chart(NamedTuple):
    """A figure, with its file name and caption."""

    name: str
    caption: str
    figure: Figure

    def render(self, kind: str, dpi: int = 200) -> bytes:
        """The figure as "png" or "svg"."""
        buffer = io.BytesIO()
        options: Any = {"metadata": {"Date": None}} if kind == "svg" else {"pil_kwargs": {"compress_level": 3}}
        with mpl.rc_context(STYLE):
            if layout := self.figure.get_layout_engine():  # lay it out once, not at every save
                layout.execute(self.figure)
                self.figure.set_layout_engine(None)
            self.figure.savefig(buffer, format=kind, dpi=dpi, **options)
        return buffer.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.render("png"), {"width": int(100 * self.figure.get_figwidth())}


def panels(rows: int, columns: int, width: float = 3.4, height: float = 2.9, **options: Any) -> tuple[Figure, Any]:
    """A figure with a 2-D array of axes, each about this many inches."""
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def paged[T](
    name: str,
    caption: str,
    items: Sequence[T],
    draw: Callable[[Axes, T], object],
    size: tuple[float, float],
    labels: tuple[str, str] = ("", ""),
    scale: Callable[[T], Hashable] | None = None,
    columns: int = 4,
    **options: Any,
) -> list[Chart]:
    """A panel of this `size` for each item, in as many figures as it takes to keep them legible.

    `labels` are for all the panels' x and y. Items with one `scale` share a y axis. Labelled marks make one legend.
    """
    fitting = max(min(columns, int(WIDEST / size[0]), len(items)), 1)
    columns = next((each for each in range(fitting, fitting // 2, -1) if not len(items) % each), fitting)
    count, charts = PANELS_IN_A_FIGURE // columns * columns, list[Chart]()
    shown = items[: count * MOST_FIGURES]
    for first in range(0, len(shown), count):
        own, leaders = shown[first : first + count], dict[Hashable, Axes]()
        figure, grid = panels(-(-len(own) // columns), min(columns, len(own)), *size, **options)
        for unused in grid.flat[len(own) :]:
            unused.remove()
        for axes, item in zip(grid.flat, own, strict=False):
            if scale and (leader := leaders.setdefault(scale(item), axes)) is not axes:
                axes.sharey(leader)
            draw(axes, item)
        for add, text in zip((figure.supxlabel, figure.supylabel), labels, strict=True):
            add(text, size=9) if text else None
        legend_above(figure, *(axes for axes in figure.axes if not axes.get_legend()))
        figure.set_figheight(figure.get_figheight() + 0.25 * (bool(labels[0]) + len(figure.legends)))
        part = f" Panels {first + 1} to {first + len(own)} of {len(items):,}." * (len(own) < len(items))
        rest = " The tables have the rest." * (first + len(own) == len(shown) < len(items))
        charts.append(Chart(name + f"-{len(charts) + 1}" * bool(charts), caption + part + rest, figure))
    return charts


def title(axes: Axes, *parts: object) -> None:
    """Title a panel, in lines that fit over it."""
    grid = axes.get_gridspec()
    room = axes.figure.bbox.width / axes.figure.dpi / (grid.ncols if grid else 1) - 0.5
    axes.set_title(textwrap.fill(": ".join(filter(None, map(words, parts))), int(room / LETTER)), size=9)


def letter(axes: Axes, mark: str, title: str) -> None:
    """Title a panel, with its letter."""
    axes.set_title(f"{mark}   {title}", loc="left", fontweight="bold")


def group_names(table: pd.DataFrame, columns: Sequence[str], joint: str = ", ") -> pd.Series:
    """A label for each row, from its values in these columns."""
    labels = pd.Series("", table.index, dtype=object)
    for number, name in enumerate(columns):
        prefix = f"{words(name)} " if pd.api.types.is_numeric_dtype(table[name]) else ""
        labels += (
            joint * (number > 0) + prefix + table[name].map({v: words(v) for v in table[name].unique()}).astype(str)
        )
    return labels


def lines_and_panels(table: pd.DataFrame, columns: Sequence[str], most: int = 4) -> tuple[list[str], list[str]]:
    """Of the columns that vary, those that get lines, and those that get panels so that no more than `most` bands meet.

    One column alone may have a line of each colour.
    """
    varying, lines = [name for name in columns if name in table and table[name].nunique() > 1], list[str]()
    for name in varying:
        lines += [name] * (len(table[[*lines, name]].drop_duplicates()) <= (most if lines else len(SERIES)))
    return lines, [name for name in varying if name not in lines]


def legend_above(figure: Figure, *slots: Axes) -> None:
    """One legend for the whole figure, from these panels' labels."""
    keys = {label: mark for axes in slots for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    if len(keys) > 1:
        fitting = max(int(figure.get_figwidth() / (0.65 + LETTER * max(map(len, keys)))), 1)  # in inches
        figure.legend(keys.values(), keys, loc="outside upper center", ncols=min(len(keys), fitting))
        figure.set_figheight(figure.get_figheight() + 0.18 * ((len(keys) - 1) // fitting))


def fill(index: int) -> dict[str, Any]:
    """The look of a series' bars."""
    return {"color": colour(index), "hatch": HATCHES[index // len(SERIES) % len(HATCHES)]}


def stroke(index: int) -> dict[str, Any]:
    """The look of a series' line."""
    return {"color": colour(index), "linestyle": DASHES[index // len(SERIES) % len(DASHES)]}


def bars(
    axes: Axes,
    summary: pd.DataFrame,
    across: Sequence[str],
    hue: str | None = None,
    scores: pd.DataFrame | None = None,
    error: str = "interval",
) -> None:
    """A bar for each row of a summary table, clustered by the `across` columns and coloured by `hue`.

    `scores` is a rats table, whose first rats are drawn as dots. `error` is "interval" or "sem".
    """
    places, clusters = pd.factorize(group_names(summary, across, "\n"))
    shades, hues = pd.factorize(group_names(summary, [hue] if hue else []))
    width = 0.8 / len(hues)
    centres = places + (shades - (len(hues) - 1) / 2) * width
    for shade, label in enumerate(hues):
        mine = shades == shade
        axes.bar(centres[mine], summary["mean"][mine], width * 0.9, alpha=0.8, label=label or None, **fill(shade))
    if scores is not None:
        keys = [name for name in dict.fromkeys([*across, hue]) if name and name in scores]
        shown = scores.groupby(keys).head(MOST_DOTS) if keys else scores.head(MOST_DOTS)
        owners = group_names(shown, keys)
        values = [
            shown[measure][owners == owner].to_numpy(float)
            for owner, measure in zip(group_names(summary, keys), summary["measure"], strict=True)
        ]
        spread = np.concatenate(
            [centre + fan(each) * width * 0.7 for centre, each in zip(centres, values, strict=True)]
        )
        axes.scatter(spread, np.concatenate(values), 7, "white", edgecolors=INK, linewidths=0.4, alpha=0.7, zorder=2)
    reach = summary[["sem", "sem"]] if error == "sem" else summary[["ci_low", "ci_high"]].sub(summary["mean"], axis=0)
    axes.errorbar(
        centres,
        summary["mean"],
        reach.abs().fillna(0).to_numpy(float).T,
        fmt="none",
        color=INK,
        linewidth=1.3,
        capsize=3,
        zorder=3,
    )
    axes.set_xticks(range(len(clusters)), list(clusters))
    axes.set_xlim(-0.6, len(clusters) - 0.4)
    axes.tick_params(axis="x", length=0)


def wrap_ticks(axes: Axes) -> None:
    """Put each word of the labels under the bars on its own line."""
    axes.set_xticks(axes.get_xticks(), [label.get_text().replace(" ", "\n") for label in axes.get_xticklabels()])


def log_axis(axes: Axes, which: str) -> None:
    """A log scale on "x", "y" or both, with plain labels: the style turns mathematical text off."""
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        axis = axes.xaxis if name == "x" else axes.yaxis
        axis.set_major_formatter("{x:g}")
        axis.get_major_locator().set_params(numticks=5)  # type: ignore[call-arg]
    axes.minorticks_off()


def fan(values: np.ndarray) -> np.ndarray:
    """Sideways offsets within +-0.5 that keep close values apart."""
    offsets = np.zeros(len(values))
    known = np.isfinite(values)
    if known.any():
        bins = pd.Series(np.round(30 * values[known] / (np.ptp(values[known]) or 1)))
        rank, size = bins.groupby(bins).cumcount(), bins.groupby(bins).transform("size")
        offsets[known] = (rank - (size - 1) / 2) / np.maximum(size, 8)
    return offsets


def band(axes: Axes, x: Any, mean: Any, low: Any, high: Any, index: int, label: str | None, marker: str = "o") -> None:
    """A line with its interval."""
    axes.plot(x, mean, marker=marker, markersize=3.5, linewidth=1.4, label=label, **stroke(index))
    axes.fill_between(x, low, high, color=colour(index), alpha=0.15, linewidth=0)
