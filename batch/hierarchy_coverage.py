"""Do hierarchical intervals cover the truth? python batch/hierarchy_coverage.py [model-free|context]...

Each study has its own true means. Its rats' parameters are normal, or lognormal for alpha, which is not the fit's own
family. Two groups are drawn from the same population, so every difference that is found is a false one.
"""

import sys
from typing import Any

import loky
import numpy as np
import pandas as pd

import habitsim as hs

PATH = ["rat", "trial", "phase", "state", "action", "next_state"]
SPREADS = {  # the range of a study's mean, and the SD among its rats
    "learning_rate": (0.3, 0.7, 0.1),
    "trace": (0.3, 0.7, 0.1),
    "beta": (4, 8, 1.2),
    "alpha": (-18, -14, 1),  # of its logarithm
}
STUDIES: dict[str, tuple[int, str, int, dict[str, Any]]] = {  # how many, scenario, rats in each of its groups, settings
    "model-free": (120, "two-step", 20, {"trials": 100}),
    "context": (25, "devaluation", 10, {"pairing": "paired", "training": "moderate"}),
}


def study(model: str, number: int) -> pd.DataFrame:
    _, scenario, rats, settings = STUDIES[model]
    rng, declared = np.random.default_rng(number), hs.describe(scenario, model).parameters["parameter"].tolist()
    names = [name for name in SPREADS if name in declared]
    means = {name: rng.uniform(*SPREADS[name][:2]) for name in names}
    drawn = {name: (hs.LogNormal if name == "alpha" else hs.Normal)(means[name], SPREADS[name][2]) for name in names}
    steps = hs.run(scenario, model, rats, number, settings=settings | drawn, jobs=1).steps
    data = steps[[*PATH, *steps.filter(["context"])]].assign(half=(steps["rat"].rank(method="dense") - 1) // 2 % 2)
    table = hs.fit(scenario, data, model, number, hierarchical=True, by="half", settings=settings, jobs=1).population
    truth = table["parameter"].map(means | {"alpha": np.exp(means.get("alpha", 0))}).where(table["term"] == "mean", 0)
    return table.assign(covers=truth.between(table["ci_low"], table["ci_high"]))[table["term"] != "sd"]


def main() -> None:
    for model in sys.argv[1:] or STUDIES:
        count = STUDIES[model][0]
        first = study(model, 0)  # it compiles for the workers
        with loky.ProcessPoolExecutor(env={"OMP_NUM_THREADS": "1"}) as pool:
            found = pd.concat([first, *pool.map(study, [model] * (count - 1), range(1, count))])
        shares = found.pivot_table("covers", "parameter", "term", sort=False)
        shares.loc["all"] = shares.mean()
        table = pd.DataFrame({"mean covered": shares["mean"], "null difference found": 1 - shares["half"]})
        print(model, table.map("{:.1%}".format).to_string(), sep="\n")


if __name__ == "__main__":
    main()
