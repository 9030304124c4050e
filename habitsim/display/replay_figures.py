"""How well a replayed model foresaw the choices."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from habitsim.analysis.statistics import split
from habitsim.display.charts import Chart, group_names, legend_above, paged, panels, stroke, title
from habitsim.display.palette import GREY, INK, colour
from habitsim.display.text import words
from habitsim.runs.saved import Saved


def draw(result: Saved) -> list[Chart]:
    (steps,) = result.step_chunks()
    if "p_recorded" in steps:
        return _readings(steps, list(result.info["factors"]))
    choices = steps[steps.filter(like="p_choose_").notna().sum(axis=1) > 1]
    if choices.empty:
        return []
    figure, ((course, subjects),) = panels(1, 2, 4.4, 3.1)
    width = int(np.ptp(choices["trial"]) // 60 + 1)
    for index, (labels, rows) in enumerate(split(choices, ["model"] * ("model" in choices))):
        means = rows.groupby(rows["trial"] // width)[["trial", "p_action"]].mean()
        course.plot(
            means["trial"], means["p_action"], marker=".", ms=3, lw=1.2, label=labels.get("model"), **stroke(index)
        )
    course.set(xlabel="Trial", ylabel="Probability of the recorded choice", ylim=(0, 1.02))
    for index, (_, rows) in enumerate(split(result.tables["likelihoods"], ["model"])):
        gain = np.sort(rows["log_likelihood"] - rows["chance_log_likelihood"])
        subjects.plot(np.arange(1, len(gain) + 1), gain, "o", ms=3.5, color=colour(index))
    subjects.axhline(0, color=GREY, linewidth=0.6)
    subjects.set(xlabel="Subjects, from worst to best", ylabel="Log likelihood above chance")
    legend_above(figure, course)
    return [Chart("replay", "How well the model foresaw the free choices, over trials and for each subject.", figure)]


def _readings(steps: pd.DataFrame, factors: list[str]) -> list[Chart]:
    """For each group, the mean of what was recorded beside what each model expected."""
    names = [name.removeprefix("expected_") for name in steps if name.startswith("expected_")]
    factors, by_model = [each for each in factors if steps[each].nunique() > 1], ["model"] * ("model" in steps)

    def draw_group(axes: Axes, item: tuple[str, pd.DataFrame]) -> None:
        name, rows = item
        reading = rows.groupby(["rat", *by_model])["trial"].rank("dense")
        bins = (reading - 1) // (reading.max() // 60 + 1)
        for index, (labels, own) in enumerate(split(rows, by_model)):
            means = own.groupby(bins)[["trial", name, f"expected_{name}"]].mean()
            if not index:
                axes.plot(means["trial"], means[name], "o", ms=3, color=INK, label="data")
            axes.plot(
                means["trial"],
                means[f"expected_{name}"],
                marker=".",
                lw=0.8,
                label=labels.get("model", "model"),
                **stroke(index),
            )
        axes.set(xlabel="Trial", ylabel=words(name).capitalize())
        title(axes, *group_names(rows.head(1), factors))

    items = [
        (name, rows)
        for name in names
        if name in steps
        for _, rows in split(steps.dropna(subset=name), factors)
        if len(rows)
    ]
    caption = "Means over subjects of what was recorded, and of what the model expected."
    return paged(
        "replay", caption, items, draw_group, (max(3.7, 7 / max(len(items), 1)), 2.8), scale=lambda item: item[0]
    )
