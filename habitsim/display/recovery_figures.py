"""Fitted parameters against the true ones, and the confusion between models."""

import pandas as pd
from matplotlib.axes import Axes

from habitsim.analysis.statistics import split
from habitsim.display.charts import Chart, log_axis, paged, panels, title
from habitsim.display.palette import GREY, colour
from habitsim.display.sweep_figures import heat_map
from habitsim.runs.saved import Saved


def draw(result: Saved) -> list[Chart]:
    def draw_parameter(axes: Axes, item: tuple[pd.DataFrame, float]) -> None:
        rows, rank = item
        span, (model, name) = [rows["true"].min(), rows["true"].max()], rows[["model", "parameter"]].iloc[0]
        axes.plot(span, span, color=GREY, linewidth=0.8)
        axes.plot(
            rows["true"], rows["fitted"], "o", ms=3, alpha=0.8, color=colour([*result.info["models"]].index(model))
        )
        title(axes, model, name)
        axes.set_title(f"{axes.get_title()}\nrank r = {rank:.2f}", size=9)
        if rows["log_scale"].iloc[0]:
            log_axis(axes, "xy")

    tables, charts = result.tables, []
    if "estimates" in tables:
        parts = (rows for _, rows in split(tables["estimates"], ["model", "parameter"]))
        items = list(zip(parts, tables["recovery"]["spearman_r"], strict=True))
        caption = "Each simulated subject's estimate against its true value. The line is equality."
        charts += paged("recovery", caption, items, draw_parameter, (2.7, 2.5), ("True value", "Fitted value"))
    if "confusion" in tables:
        shares = tables["confusion"].set_index("simulated").rename_axis(columns="best by BIC")[::-1]
        figure, ((axes,),) = panels(1, 1, 3.4 + 0.35 * len(shares), 2.8 + 0.3 * len(shares))
        heat_map(axes, shares, "viridis", 0, 1, most=len(shares))
        charts.append(
            Chart("confusion", "The share of each model's simulated subjects that each model fits best.", figure)
        )
    return charts
