"""Fits of the two-step example data, and what can be recovered: python batch/fitting_results.py [ts_exampleData.txt]"""

import sys

import pandas as pd
from publishing import publish_figure, publish_table
from timing import fetched

import habitsim as hs
from habitsim.display.text import readable

PAGE = "fitting-methods.md"
COLUMNS = ["parameter", "pearson_r", "spearman_r", "interval_coverage"]
COMPARED = ["model", "log_likelihood", "bic", "held_out_below_best", "below_best_se"]


def main() -> None:
    data = sys.argv[1] if len(sys.argv) > 1 else fetched("two-step")[0]
    fitted = hs.fit("two-step", data, ["hybrid", "model-free", "model-based", "context"])
    publish_table(readable(fitted.comparison[COMPARED].round(1)), "case-studies.md", "comparison")
    publish_figure(fitted.figures["behaviour"], "two-step-fit")

    two_step = hs.recover("two-step", ["hybrid", "model-free", "model-based"], rats=200)
    publish_table(readable(two_step.recovery.query("model == 'hybrid'")[COLUMNS].round(2)), PAGE, "hybrid")
    print(two_step.confusion.round(2).to_string(index=False))
    publish_figure(two_step.figures["recovery"], "two-step-recovery")

    usual = hs.recover("devaluation", rats=10)
    counts = {"particles": hs.Uniform(10, 10**6), "alpha": hs.Uniform(1e-10, 1e-4)}
    both = hs.recover(
        "devaluation", rats=10, priors=counts, context="same", histories=30, free=["alpha", "particles", "beta"]
    )
    tables = [usual.recovery.assign(free="alpha, beta"), both.recovery.assign(free="alpha, beta, particles")]
    print(pd.concat(tables)[["free", *COLUMNS]].round(2).to_string(index=False))

    group = {"context": "same", "pairing": "paired", "training": "moderate"}
    steps = hs.run("devaluation", rats=100, settings=group).steps
    surface = {
        (alpha, particles): hs.replay("devaluation", steps, alpha=alpha, particles=particles, histories=3000)
        .likelihoods["log_likelihood"]
        .sum()
        for alpha in (1e-8, 1e-7, 1e-6)
        for particles in (300, 3000, 30_000)
    }
    drops = (pd.Series(surface) - max(surface.values())).unstack().round(1).rename(index="{:g}".format)
    publish_table(drops.rename_axis("alpha \\ particles").reset_index(), PAGE, "ridge")


if __name__ == "__main__":
    main()
