"""A hierarchical fit's answer: each parameter's group mean among its subjects, and its differences and slopes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from habitsim.display.charts import LETTER, WIDEST, Chart, log_axis, paged, title
from habitsim.display.palette import GREY, INK, colour


def population_charts(population: pd.DataFrame, fits: pd.DataFrame) -> list[Chart]:
    """The effects come first, since they are what was asked."""
    shades = {name: colour(place) for place, name in enumerate(fits["model"].unique())}
    models = [name for name in shades if (population["model"] == name).any()]

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        name, term = rows[["parameter", "term"]].iloc[0]
        for row in rows.itertuples():
            place = models.index(row.model)
            axes.plot([row.ci_low, row.ci_high], [place, place], color=shades[row.model], linewidth=2)
            axes.plot(row.estimate, place, "o", color=shades[row.model])
            own = fits[name][(fits["model"] == row.model) & (term == "mean")]
            axes.plot(
                own, place + 0.2 + 0.2 * (np.arange(len(own)) * 0.618 % 1), ".", ms=2.5, color=INK, alpha=0.4, mew=0
            )
        title(axes, name)
        axes.set_ylim(len(models) - 0.4, -0.6)
        axes.set_yticks(range(len(models)), models)
        axes.locator_params(axis="x", nbins=4)
        if term != "mean":
            axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
        elif (rows["note"] == "geometric").any() and rows["ci_high"].max() > 10 * rows["ci_low"].min():
            log_axis(axes, "x")

    def charts_of(name: str, caption: str, rows: pd.DataFrame, label: str = "") -> list[Chart]:
        parts = [own for _, own in rows.groupby("parameter", sort=False)]
        width = min(2.4 + (1.2 * (len(parts) == 1) + LETTER * max(map(len, models))) / min(len(parts), 4), WIDEST)
        return paged(name, caption, parts, draw, (width, 0.9 + 0.35 * len(models)), (label, ""), sharey=True)

    charts: list[Chart] = []
    for place, (term, rows) in enumerate(
        population[~population["term"].isin(["mean", "sd"])].groupby("term", sort=False)
    ):
        caption = f"The effect of {term} on each parameter's group mean, with 95% intervals."
        charts += charts_of(f"effect-{place + 1}", caption, rows, f"Effect of {term}: {rows['note'].iloc[0]}")
    caption = "Each parameter's group mean, with its 95% interval. The small dots are subjects, shrunk toward it."
    return charts + charts_of("population", caption, population[population["term"] == "mean"])
