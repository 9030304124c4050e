"""What each group did through the experiment: its choices, its recorded response and what it expected."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from habitsim.analysis.statistics import split
from habitsim.display.charts import LETTER, Chart, paged, title
from habitsim.display.palette import GREY, PALE, SERIES, colour
from habitsim.display.text import words
from habitsim.runs.saved import Saved

POINTS = 120  # across a panel
NAMED_SHARE = 0.7  # the most of a panel that is shared out to fit the phases' names. The rest goes by their trials
SMALL_LETTER = 0.85 * LETTER
MOST_TYPES, MOST_SESSIONS = 32, 60


def draw(result: Saved) -> list[Chart]:
    if (steps := result.first_steps()) is None:
        return []
    course = Course(steps := steps.reset_index(drop=True), ["model", *result.info["factors"]])
    caption = "How often each action is taken where it is offered"
    charts = course.charts("learning", caption, _choices(steps, course.types))
    if (name := result.info.get("response")) and name in steps:
        responses = _by_type(steps[name], course.types)
        charts += course.charts("response", "The recorded response", responses, words(name).capitalize())
    if "expectation" in steps:
        expected = _by_type(steps["expectation"][steps["action"].isna()], course.types)
        charts += course.charts("expectation", "The reward expected in Pavlovian trials", expected, "Expected reward")
    return charts


def _by_type(values: pd.Series, types: pd.Series) -> dict[str, pd.Series]:
    return dict(iter(values.dropna().groupby(types, sort=False)))


def _choices(steps: pd.DataFrame, types: pd.Series) -> dict[str, pd.Series]:
    """Whether each action was taken, at the steps that offered it. The last on offer is what the others leave."""
    chances, series = steps.filter(regex="^p_choose_"), {}
    offered, actions = chances.notna().to_numpy(bool), [name.removeprefix("p_choose_") for name in chances]
    drawn = offered & (offered[:, ::-1].cumsum(axis=1)[:, ::-1] > 1)
    for action, rows, open_rows in zip(actions, drawn.T, offered.T, strict=True):
        taken, states = steps["action"][open_rows] == action, steps["state"][open_rows]
        wanted = {*zip(steps["state"][rows], types[rows], strict=True)} if rows.any() else set()
        for (state, kind), own in taken.groupby([states, types[open_rows]], sort=False):
            if (state, kind) in wanted:
                where = ", ".join(filter(None, [words(state) * (states.nunique() > 1), kind]))
                series[words(action) + f" ({where})" * bool(where)] = own
    return series


class Course:
    """Places every step in its phase, since a criterion may end a phase at another trial for each rat."""

    def __init__(self, steps: pd.DataFrame, factors: Sequence[str]) -> None:
        """Each combination of the columns before ``trial`` has a panel. Those not among `factors` need their names."""
        labels = [name for name in steps.loc[:, :"trial"].columns.drop(["rat", "trial"]) if steps[name].nunique() > 1]
        self.panels = {
            ", ".join(
                words(level if name in factors and isinstance(level, str) else f"{name} {words(level)}")
                for name, level in own.items()
            ): rows.index
            for own, rows in split(steps[labels], labels)
        }
        is_new = steps["trial"].diff().fillna(-1) < 0
        for name in ("rat", *labels):
            is_new |= steps[name] != steps[name].shift()
        begins = is_new | (steps["phase"] != steps["phase"].shift())
        self.steps = steps[["rat", "phase"]].assign(
            stage=(count := begins.cumsum()) - count.where(is_new).ffill(),
            within=steps["trial"] - steps["trial"].where(begins).ffill(),
            session=steps["session"] if "duration" in steps and steps["session"].max() <= MOST_SESSIONS else 1,
        )
        kinds = steps["trial_type"].astype("category")
        # A type gets a line of its own where a phase has several.
        is_mixed = kinds.groupby(steps["phase"]).transform("nunique") > 1
        self.pools_types = kinds[is_mixed].nunique() > MOST_TYPES
        self.types = kinds.map(words).astype(object).where(is_mixed & (not self.pools_types), "").astype("category")
        self.steps["type"] = self.types

    def charts(self, name: str, caption: str, series: dict[str, pd.Series], label: str = "") -> list[Chart]:
        """Each series has a value for some of the steps. A panel has one group, and a line for each colour."""
        sets = [list(series)[first : first + len(SERIES)] for first in range(0, len(series), len(SERIES))]
        width = 5.4 if len(self.panels) * len(sets) > 1 else 7.5

        def draw(axes: Axes, item: tuple[str, list[str]]) -> None:
            group, names = item
            places = _phase_axis(axes, self.steps.loc[self.panels[group]], width - 0.7 - 1.5 * (len(sets) > 1))
            for index, each in enumerate(names):
                if len(values := places.join(series[each].astype(float).rename("value"), how="inner")):
                    _line(axes, values, colour(index), each or "other trials")
            title(axes, group)
            if not label:
                axes.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1])
            if len(sets) > 1 and axes.get_legend_handles_labels()[0]:
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)

        rats = min(self.steps["rat"][rows].nunique() for rows in self.panels.values())
        caption += f", as a mean over {rats:,} rats a panel. Rats are lined up at the start of each phase"
        caption += ", whose most trials are in brackets. A short one is widened, and a long one is averaged in bins."
        caption += " A line is faint once most rats have finished the phase."
        caption += " Dotted lines part the sessions." * bool(self.steps["session"].max() > 1)
        caption += f" There are over {MOST_TYPES} types of trial, so they are pooled." * self.pools_types
        label_y = label or (f"Proportion: {next(iter(series))}" if len(series) == 1 else "Proportion of choices")
        items = [(group, names) for names in sets for group in self.panels]
        return paged(name, caption, items, draw, (width, 2.3), ("", label_y), sharey=True)


def _phase_axis(axes: Axes, rows: pd.DataFrame, inches: float) -> pd.DataFrame:
    """Shade and name the phases. Return each step's place from 0 to 1, with the stretch and the point that it is in."""
    stages = rows.groupby("stage").agg(name=("phase", "first"), trials=("within", "max"), types=("type", "nunique"))
    trials, names = stages["trials"].to_numpy() + 1, list(map(words, stages["name"]))
    least = np.array([max(map(len, f"{name} (0000)".split())) + 1.0 for name in names]) * SMALL_LETTER / inches
    least *= min(1, NAMED_SHARE / least.sum())
    shares = least + (1 - least.sum()) * trials / trials.sum()
    bounds = np.append(0, shares.cumsum())
    stage = rows["stage"].to_numpy(int)
    x = bounds[stage] + shares[stage] * (rows["within"] + 0.5) / trials[stage]
    bins = np.ceil(trials / np.ceil(shares * POINTS / stages["types"].to_numpy()))
    places = pd.DataFrame({"stage": stage, "session": rows["session"], "bin": rows["within"] // bins[stage], "x": x})
    lasted = rows.groupby(["stage", "rat"])["within"].max().groupby("stage").median().to_numpy()
    places["is_late"] = rows["within"] > lasted[stage]
    axes.set_xlim(0, 1)
    if len(trials) == 1:
        ticks = [each for each in MaxNLocator(6, integer=True).tick_values(0, trials[0]) if 0 < each <= trials[0]]
        axes.set_xticks((np.array(ticks) - 0.5) / trials[0], [f"{each:,.0f}" for each in ticks])
        axes.set_xlabel("Trial")
    else:
        spans = list(zip(bounds[1::2], shares[1::2], strict=False))
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), color=PALE, linewidth=0, zorder=0)
        _name_phases(axes, names, trials, bounds, inches)
    starts = (x - shares[stage] / trials[stage] / 2).groupby([rows["rat"], rows["session"]]).min()
    for start in starts.groupby("session").median().iloc[1:]:
        axes.axvline(start, color=GREY, linewidth=0.6, linestyle=":")
    return places


def _name_phases(axes: Axes, names: list[str], trials: np.ndarray, bounds: np.ndarray, inches: float) -> None:
    """Level where they fit, and else at a slant. Of very many, every few are named."""
    centres, room = (bounds[:-1] + bounds[1:]) / 2, np.diff(bounds) * inches / SMALL_LETTER
    lines = [
        textwrap.wrap(f"{name} ({count:,.0f})", max(int(own), 1), break_long_words=False)
        for name, count, own in zip(names, trials, room, strict=True)
    ]
    if all(len(each) <= 3 and max(map(len, each)) <= own for each, own in zip(lines, room, strict=True)):
        axes.set_xticks(centres, ["\n".join(each) for each in lines], size=8)
    else:
        step = math.ceil(0.2 / (inches * np.diff(centres).min(initial=1)))
        axes.set_xticks(
            centres[::step],
            [" ".join(each) for each in lines][::step],
            size=8,
            rotation=35,
            ha="right",
            rotation_mode="anchor",
        )
    axes.tick_params(axis="x", length=0)


def _line(axes: Axes, values: pd.DataFrame, shade: str, label: str) -> None:
    """It breaks between phases and between sessions, and is faint once most rats have left a phase."""
    means = values.groupby(["stage", "session", "bin"])[["x", "value", "is_late"]].mean()
    breaks = np.flatnonzero(np.diff(pd.factorize(means.index.droplevel("bin"))[0])) + 1
    x, y, late = np.insert(means.to_numpy(float), breaks, np.nan, axis=0).T
    look: dict[str, Any] = {"ms": 5 if len(means) < 60 else 3.5, "lw": 1.2, "color": shade}
    axes.plot(x, np.where(late == 1, np.nan, y), ".-", label=label, **look)
    if (late == 1).any():
        axes.plot(x, y, ".-", alpha=0.25, **look)
