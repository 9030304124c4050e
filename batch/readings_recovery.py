"""Recover parameters from proportions, block counts and group means: python batch/readings_recovery.py"""

from typing import Any

import numpy as np
import pandas as pd
from publishing import publish_table
from scipy.stats import spearmanr

import habitsim as hs

PAGE = "fitting-methods.md"
TRUTH: dict[str, Any] = {"learning_rate": hs.Uniform(0.03, 0.4), "beta": hs.Uniform(2, 7)}


class Relearning(hs.Scenario):
    """A press pays, then does not, five times over. It always costs a little."""

    model = "model-free"

    def task(self) -> hs.Task:
        choices = {"box": {"press": hs.chance(0.8, "food", "effort"), "wait": "rest"}}
        return hs.Task(choices, {"food": 0.7, "effort": -0.3, "rest": 0})

    def phases(self) -> list[hs.Phase]:
        trials = hs.Trial("box"), hs.Trial("box", leads_to={"press": "effort"})
        return [hs.Phase(f"stage_{number}", trials[number % 2], repeat=60) for number in range(10)]

    def measures(self) -> dict[str, hs.Measure]:
        return {"pressing": hs.Rate("press", by=20)}


def in_blocks(steps: pd.DataFrame, size: int) -> pd.DataFrame:
    counts = steps.assign(
        block=(steps["trial"] - 1) // size + 1,
        trials=1,
        press=steps["action"] == "press",
        food=steps["next_state"] == "food",
    )
    return counts.groupby(["rat", "block"])[["trials", "press", "food"]].sum().reset_index()


def row(data: str, name: str, true: Any, fits: pd.DataFrame, other: Any = None) -> dict[str, str]:
    found, true = fits[name].to_numpy(), np.asarray(true)
    covered = (fits[f"{name}_ci_low"].to_numpy() <= true) & (true <= fits[f"{name}_ci_high"].to_numpy())
    beside = (
        "" if other is None else f"r = {spearmanr(found, other)[0]:.2f}; median ratio {np.median(found / other):.2f}"
    )
    cells = (
        f"{spearmanr(found, true)[0]:.2f}",
        f"{np.median(found / true):.2f}",
        f"{covered.mean():.0%}",
    )
    names = "rank correlation", "median ratio to the truth", "intervals that cover it"
    return {
        "data": data,
        "parameter": f"`{name}`",
        **dict(zip(names, cells, strict=True)),
        "against full choices": beside,
    }


def proportions() -> list[dict[str, str]]:
    own = hs.recover("gradual-extinction", "model-free", 17).estimates.rename(
        columns={"ci_low": "fitted_ci_low", "ci_high": "fitted_ci_high"}
    )
    label = "proportions: 102 rats of `gradual-extinction`, each alone"
    return [
        row(label, "fitted", each["true"], each) | {"parameter": f"`{name}`"}
        for name, each in own.groupby("parameter", sort=False)
    ]


def blocks() -> list[dict[str, str]]:
    run = hs.run(Relearning, rats=100, settings=TRUTH)
    full = hs.fit(Relearning, run.steps).fits
    rows = [row("full choices: 100 rats, 600 trials", name, run.rats[name], full) for name in TRUTH]
    for size, more in ((10, {}), (20, {}), (20, {"bias": 0}), (60, {})):
        fits = hs.fit(Relearning, in_blocks(run.steps, size), settings=more).fits.query("model != 'chance'")
        label = f"counts in blocks of {size}" + ", `bias` 0" * bool(more)
        rows += [row(label, name, run.rats[name], fits, full[name].to_numpy()) for name in TRUTH]
    one, other = (hs.fit(Relearning, in_blocks(run.steps, 20), seed=seed).fits[:100] for seed in (0, 1))
    for name in TRUTH:
        change = abs(one[name] - other[name]) / (one[f"{name}_ci_high"] - one[f"{name}_ci_low"])
        print(f"Other fillings move {name} by {change.median():.1%} of its interval, and at most {change.max():.1%}.")
    print(f"The median mc_error is {one['mc_error'].median():.2f}.")
    return rows


def means(studies: int = 20) -> list[dict[str, str]]:
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({name: each.quantile(rng.random(studies), 0, 10) for name, each in TRUTH.items()})
    summaries = (
        hs.run(Relearning, rats=16, seed=100 + n, settings=own).summary
        for n, own in enumerate(truth.to_dict("records"))
    )
    fits = pd.concat(hs.fit(Relearning, summary, jobs=1).fits[:1] for summary in summaries)
    return [row(f"group means: {studies} studies of 16 rats", name, truth[name], fits) for name in TRUTH]


def in_short(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each kind of data, with each learning parameter's correlation and coverage."""
    cells = table.assign(cell=table["rank correlation"] + ", " + table["intervals that cover it"])
    wide = cells.pivot_table("cell", "data", "parameter", aggfunc="first", sort=False)
    return wide[[f"`{name}`" for name in TRUTH]].fillna("").reset_index()


if __name__ == "__main__":
    found = pd.DataFrame(proportions() + blocks() + means())
    print(found.to_string(index=False))
    publish_table(in_short(found), PAGE, "recovery")
