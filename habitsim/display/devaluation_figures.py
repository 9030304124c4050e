"""The devaluation paper's Figures 3 to 5, and the effect of the particle count."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from habitsim.display.charts import Chart, band, bars, letter, panels
from habitsim.display.palette import colour
from habitsim.display.text import words
from habitsim.runs.saved import Saved

UNITS = "Bars are means of 20 simulations of 4 rats, dots are simulations, and error bars are standard errors."


def draw(result: Saved) -> list[Chart]:
    tables = result.tables
    steps = result.first_steps()
    assert steps is not None
    return [_context(tables, steps), _aversion(steps), _training(tables, steps), _particles(tables["particles"])]


def _only(table: pd.DataFrame, **levels: str) -> pd.DataFrame:
    return table[np.logical_and.reduce([table[name] == level for name, level in levels.items() if name in table])]


def _test(axes: Axes, tables: dict[str, pd.DataFrame], measure: str, across: str, **levels: str) -> None:
    summary = _only(tables["summary"], measure=measure, **levels)
    bars(axes, summary, [across], "pairing", _only(tables["simulations"], **levels), error="sem")
    axes.set_xlabel("Aversion context" if across == "context" else "Training")
    axes.set_ylabel("Proportion pressing" if measure == "lever_test" else "Proportion eating")
    axes.set(ylim=(-0.03, 1.22), yticks=np.linspace(0, 1, 5))
    axes.legend(loc="upper center", ncols=2, borderaxespad=0, columnspacing=1, handlelength=1.2)


def _causes(axes: Axes, steps: pd.DataFrame, across: str) -> None:
    """Stack the end-of-trial posterior over causes."""
    ends = steps.drop_duplicates(["rat", "trial"], keep="last")
    means = ends.groupby(across)[["p_cause_1", "p_cause_2"]].mean()
    shares = {"cause 1": means["p_cause_1"], "cause 2": means["p_cause_2"], "later": 1 - means.sum(axis=1)}
    bottom = np.zeros(len(means))
    labels = [words(name).replace(" ", "\n") for name in means.index]
    for index, (label, share) in enumerate(shares.items()):
        axes.bar(labels, share, 0.72, bottom=bottom, color=colour((2, 5, 7)[index]), label=label)
        bottom += share.to_numpy()
    axes.set(ylabel="Posterior probability", ylim=(0, 1.22), yticks=np.linspace(0, 1, 5))
    axes.tick_params(axis="x", length=0, labelsize=7.5 if len(means) > 2 else 9)
    axes.legend(loc="upper center", ncols=3, borderaxespad=0, columnspacing=0.8, handlelength=0.9, handletextpad=0.4)


def _context(tables: dict[str, pd.DataFrame], steps: pd.DataFrame) -> Chart:
    figure, grid = panels(2, 2, 4.0, 2.8)
    for axes, mark, measure in zip(grid[0], "ab", ("lever_test", "consumption_test"), strict=True):
        _test(axes, tables, measure, "context", training="moderate")
        letter(axes, mark, words(measure).capitalize())
    for axes, mark, context in zip(grid[1], "cd", ("same", "different"), strict=True):
        _causes(axes, _only(steps, training="moderate", pairing="paired", context=context), "phase")
        letter(axes, mark, f"Causes: {context} context")
    caption = f"Figure 3. Aversion context, after moderate training. (a, b) {UNITS} (c, d) The cause that paired rats"
    return Chart("figure_3", f"{caption} assign to each phase's trials.", figure)


def _aversion(steps: pd.DataFrame) -> Chart:
    figure, ((axes,),) = panels(1, 1, 4.6, 3.0)
    for index, context in enumerate(("same", "different")):
        rows = _only(steps, training="moderate", pairing="paired", context=context, phase="aversion")
        ate = (rows["action"] == "eat").groupby(rows["trial"] - rows["trial"].min() + 1).agg(["mean", "sem"])
        low, high = ate["mean"] - ate["sem"], ate["mean"] + ate["sem"]
        band(axes, ate.index, ate["mean"], low, high, 3 + index, f"{context} context")
    axes.set(xlabel="Aversion trial", ylabel="Proportion eating", ylim=(-0.03, 1.03), xticks=[1, 5, 10, 15])
    axes.legend()
    caption = "Figure 4. Eating during aversion conditioning: paired, moderately trained rats, with standard errors."
    return Chart("figure_4", caption, figure)


def _training(tables: dict[str, pd.DataFrame], steps: pd.DataFrame) -> Chart:
    figure, ((lever, causes, consumption),) = panels(1, 3, 3.1, 3.0)
    _test(lever, tables, "lever_test", "training", context="same")
    _test(consumption, tables, "consumption_test", "training", context="same")
    conditioning = steps[steps["phase"].isin(["aversion", "exposure"])]
    _causes(causes, _only(conditioning, pairing="paired", context="same"), "training")
    causes.set_xlabel("Training")
    letter(lever, "a", "Lever test")
    letter(causes, "b", "Causes in aversion")
    letter(consumption, "c", "Consumption test")
    caption = f"Figure 5. Length of training, in one context. (a, c) {UNITS} (b) The cause that paired rats assign to"
    return Chart("figure_5", f"{caption} the aversion and exposure trials.", figure)


def _particles(table: pd.DataFrame) -> Chart:
    figure, ((levels, effect),) = panels(1, 2, 4.2, 3.0)
    sampled, exact = table[table["inference"] == "particles"], table[table["inference"] == "enumerate"]
    place, beyond = np.log10(sampled["particles"].to_numpy(float)), 7.2
    for axes, name, index in ((levels, "paired", 0), (levels, "unpaired", 1), (effect, "effect", 7)):
        reach = table[f"{name}_margin"]
        low, high = table[name] - reach, table[name] + reach
        band(axes, place, sampled[name], low[sampled.index], high[sampled.index], index, name)
        axes.errorbar(
            [beyond + 0.1 * (index == 1)], exact[name], reach[exact.index], fmt="D", ms=4, color=colour(index)
        )
    for axes in (levels, effect):
        axes.axvline(np.log10(3000), color=colour(7), linestyle=":", linewidth=1)
        axes.set_xticks([2, 3, 4, 5, 6, beyond], ["10²", "10³", "10⁴", "10⁵", "10⁶", "enumerate"])
        axes.set(xlabel="Particles", xlim=(1.8, 7.8))
    effect.axhline(0, color=colour(7), linewidth=0.6)
    levels.set(ylabel="Probability of pressing", ylim=(0, 1))
    effect.set(ylabel="Unpaired minus paired")
    levels.legend(loc="lower right")
    letter(levels, "a", "Lever test")
    letter(effect, "b", "Devaluation effect")
    caption = "Not in the paper: the devaluation effect against the number of particles (moderate training, same"
    return Chart("particles", f"{caption} context), with 95% intervals. The dotted line is the paper's 3,000.", figure)
