"""Power: how often each contrast is significant when the whole experiment is repeated."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from habitsim.analysis.statistics import bind
from habitsim.design.contrasts import Contrast

SIGNS = {"positive": 1, "negative": -1}


def power_table(
    units: pd.DataFrame, contrasts: Sequence[Contrast], sizes: Sequence[int], experiments: int, level: float
) -> pd.DataFrame:
    """A row for each contrast and group size.

    `units` holds `experiments` equal blocks, in each of which the groups take turns. A smaller experiment is the start
    of a block. An experiment that cannot be tested, such as for lack of scores, counts as not significant.
    So does one that goes against a contrast's expected direction.
    """
    groups = len(units) // experiments // max(sizes)
    rows = []
    for bound in bind(contrasts, units, level):
        expected, tested = bound.contrast.expect or "", [bound.test(experiments, size * groups) for size in sizes]
        for place, name in enumerate(bound.names):
            for size, outcome in zip(sizes, (each[place] for each in tested), strict=True):
                found = (outcome.p < level) & (
                    np.sign(outcome.estimate) == SIGNS[expected] if expected in SIGNS else True
                )
                interval = _wilson(found.mean(), experiments)
                rows.append(
                    (name, size, experiments, found.mean(), *interval, pd.Series(outcome.estimate).mean(), expected)
                )
    return pd.DataFrame(
        rows, columns=["contrast", "rats", "experiments", "power", "ci_low", "ci_high", "mean_estimate", "expected"]
    )


def _wilson(share: float, count: int) -> np.ndarray:
    """Wilson's 95% interval. SciPy's takes half a second to import."""
    added = ndtri(0.975) ** 2 / count
    reach = np.sqrt(added * share * (1 - share) + added**2 / 4)
    return ((share + added / 2 + np.array([-reach, reach])) / (1 + added)).round(12).clip(0, 1)


def smallest_sizes(power: pd.DataFrame, by: Sequence[str], target: float) -> pd.DataFrame:
    """For each contrast, the smallest size tried from which power stays at or above the target."""
    rows = []
    for key, curve in power.groupby([*by, "contrast"], sort=False):
        enough = curve[(curve["power"] >= target)[::-1].cummin()[::-1]]
        row = enough.iloc[0] if len(enough) else curve.iloc[-1]
        note = "" if len(enough) else f"Not reached with {row['rats']:,} rats, whose power is shown."
        rows.append((*key, row["rats"] if len(enough) else None, row["power"], row["ci_low"], row["ci_high"], note))
    table = pd.DataFrame(rows, columns=[*by, "contrast", "rats", "power", "ci_low", "ci_high", "note"])
    return table.astype({"rats": "Int64"})
