"""The context rat's likelihood against exact enumeration, on random small tasks: python batch/likelihood_coverage.py"""

import importlib
import sys
from typing import Any

import numpy as np
import pandas as pd
from publishing import DOCS

import habitsim as hs

ALPHAS = (1e-13, 1e-9, 1e-5, 1e-3, 0.1, 1.0, 10.0)
TRIALS_FOR_PARTICLES = {1: 7, 2: 5, 3: 4}  # as many as can be enumerated quickly


class TwoPlaces(hs.Scenario):
    cues = hs.Parameter(2, "Cues that mark each place")

    def task(self) -> hs.Task:
        odds = hs.chance(0.5, "food", "ill")
        return hs.Task({"s": {"press": odds, "wait": odds}}, {"food": 1, "ill": -1})

    def phases(self) -> list[hs.Phase]:
        return [hs.Phase("p", *(hs.Trial("s", hs.cue_set(name, self.cues), name=name) for name in "ab"))]


def case(number: int, alpha: float, seeds: int) -> pd.DataFrame:
    """Choices made at random, under a slope that may be steep enough for a rare history to explain them."""
    references: Any = importlib.import_module("references")  # the tests' own equations
    rng = np.random.default_rng(number)
    particles, cues, beta = int(rng.integers(1, 4)), int(rng.choice([1, 3, 8])), float(rng.choice([3, 15, 80]))
    count = TRIALS_FOR_PARTICLES[particles]
    columns = {"trial_type": ["a", "b"], "action": ["press", "wait"], "next_state": ["food", "ill"]}
    data = pd.DataFrame({name: rng.choice(options, count) for name, options in columns.items()})
    layout = hs.Cohort(TwoPlaces, cues=cues).protocol.blueprint.layout
    history = [
        ((place == "a",) * cues + (place == "b",) * cues, 0, [(layout.actions.index(action), layout.state(outcome))])
        for place, action, outcome in data.itertuples(index=False)
    ]
    exact = np.log(references.likelihood_of_choices(history, layout, particles, alpha, beta)).sum()
    data, settings = data.assign(rat=1, trial=range(count), state="s"), {"cues": cues, "particles": particles}
    found = (hs.replay(TwoPlaces, data, seed=seed, alpha=alpha, beta=beta, settings=settings) for seed in range(seeds))
    table = pd.concat([each.likelihoods for each in found])
    return table.assign(case=number, alpha=alpha, off=table["log_likelihood"] - exact)


def main() -> None:
    sys.path.append(str(DOCS.parent / "tests"))
    found = pd.concat([case(number, alpha, 3) for alpha in ALPHAS for number in range(120)])
    found = found.assign(covered=found["off"].abs() <= 1.96 * found["mc_error"], off=found["off"].abs())
    rows = [
        {
            "alpha": f"{alpha:g}",
            "given no number": int(own["off"].isna().sum()),
            "within 1.96 errors": f"{own['covered'][own['off'].notna()].mean():.1%}",
            "the same, where the error is above 0.01": f"{own['covered'][own['mc_error'] > 0.01].mean():.1%}",
            "largest miss": f"{own['off'].max():.2f}",
        }
        for alpha, own in found.groupby("alpha")
    ]
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
