"""Power against the size of a group."""

import pandas as pd
from matplotlib.axes import Axes

from habitsim.analysis.statistics import split
from habitsim.display.charts import Chart, band, paged, title
from habitsim.display.palette import GREY
from habitsim.runs.saved import Saved


def draw(result: Saved) -> list[Chart]:
    def draw_contrast(axes: Axes, rows: pd.DataFrame) -> None:
        for index, (labels, curve) in enumerate(split(rows, ["model"] * ("model" in rows))):
            label = str(labels.get("model", ""))
            band(axes, curve["rats"], curve["power"], curve["ci_low"], curve["ci_high"], index, label)
        axes.axhline(result.info["target"], color=GREY, linestyle=":", linewidth=1)
        axes.set(ylim=(-0.02, 1.03), xlim=(0, None))
        title(axes, rows["contrast"].iloc[0])

    parts = [rows for _, rows in split(result.tables["power"], ["contrast"])]
    caption = "Each contrast's power, with 95% intervals. The dotted line is the target."
    size = (2.85, 2.3) if len(parts) > 2 else (4.4, 3.0)
    return paged("power", caption, parts, draw_contrast, size, ("Rats in each group", "Power"), sharey=True)
