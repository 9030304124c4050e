"""Which design best tells a context rat from a hybrid one: python batch/best_design.py"""

from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from publishing import GALLERY, publish_figure

import habitsim as hs
from habitsim.display.charts import STYLE, Chart, legend_above, panels
from habitsim.display.palette import colour
from habitsim.display.text import words

MODELS = ["context", "hybrid"]
FILES = (
    "renewal",
    "partial_reinforcement",
    "contingency_degradation",
    "specific_devaluation",
    "satiety",
    "serial_reversal",
)


def evidence(scenario: str | Path) -> pd.DataFrame:
    """For each simulated subject, how far the true model's BIC is below the other's."""
    fits = hs.recover(scenario, MODELS, starts=4, histories=10).fits
    bic = fits.pivot(index=["simulated", "rat"], columns="model", values="bic").reset_index()
    return bic.assign(margin=(bic["hybrid"] - bic["context"]) * np.where(bic["simulated"] == "context", 1, -1))


def main() -> None:
    designs: dict[str, str | Path] = {"devaluation": "devaluation", "two-step": "two-step"}
    designs |= {name: GALLERY / f"{name}.py" for name in FILES}
    table = pd.concat({name: evidence(scenario) for name, scenario in designs.items()}, names=["design"])
    right = (table["margin"] > 0).groupby(["design", table["simulated"]]).mean().unstack()
    right = right.loc[right.mean(axis=1).sort_values().index]
    print(right.assign(both=right.mean(axis=1)).round(2))
    with mpl.rc_context(STYLE):
        figure, ((axes,),) = panels(1, 1, 7, 3.8)
        for index, model in enumerate(MODELS):
            bars = axes.barh(
                np.arange(len(right)) + 0.2 - 0.4 * index,
                right[model],
                0.37,
                color=colour(index),
                label=f"{model} rats",
            )
            axes.bar_label(bars, fmt="{:.0%}", padding=3, size=8)
        axes.set_yticks(range(len(right)), list(map(words, right.index)))
        axes.set(xlabel="Share of about 40 simulated subjects that BIC assigns to their own model", xlim=(0, 1.1))
        legend_above(figure, axes)
    publish_figure(Chart("", "", figure), "best-design")


if __name__ == "__main__":
    main()
