"""How often each test calls a true null significant: python batch/false_positives.py"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from publishing import publish_table

from habitsim.analysis.significance import Outcome, anova, one_sample, welch

Draw = Callable[[int], np.ndarray]
SIZES, EXPERIMENTS = (2, 3, 4, 5, 8, 20), 10_000

SCORES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "normal": lambda rng, size: rng.normal(size=size),
    "binary": lambda rng, size: rng.binomial(1, 0.5, size) * 1.0,
    "binary, 90% ones": lambda rng, size: rng.binomial(1, 0.9, size) * 1.0,
    "rate of 10, near ceiling": lambda rng, size: rng.binomial(10, 0.95, size) / 10,
    "constant, with rounding": lambda rng, size: 0.3 + 1e-16 * rng.integers(-1, 2, size),
}
TESTS: dict[str, Callable[[Draw, int], Outcome]] = {
    "Welch": lambda draw, n: welch(draw(n), draw(n)),
    "Welch, against 40": lambda draw, n: welch(draw(n), draw(40)),
    "paired": lambda draw, n: one_sample(draw(n) - draw(n), "paired t"),
    "one-way, 3 groups": lambda draw, n: anova([draw(n), draw(n), draw(n)], [3])[0],
    "2 x 2 main effect": lambda draw, n: anova([draw(n) for _ in range(4)], [2, 2])[0],
    "2 x 2 interaction, two cells constant": lambda draw, n: anova([draw(n), draw(n), *np.ones((2, n))], [2, 2])[2],
    "mixed, within factor": lambda draw, n: anova([draw(n) - draw(n) for _ in range(2)], [2], grand_mean=True)[0],
    "mixed, interaction": lambda draw, n: anova([draw(n) - draw(n) for _ in range(2)], [2], grand_mean=True)[1],
}


def rate(test: str, scores: str, size: int, experiments: int = EXPERIMENTS) -> float:
    rng = np.random.default_rng(0)
    return float(np.mean([TESTS[test](lambda n: SCORES[scores](rng, n), size).p < 0.05 for _ in range(experiments)]))


def main() -> None:
    rows = [[test, *(f"{max(rate(test, kind, size) for size in SIZES):.1%}" for kind in SCORES)] for test in TESTS]
    publish_table(pd.DataFrame(rows, columns=["test", *SCORES]), "statistics.md", "false_positives")


if __name__ == "__main__":
    main()
