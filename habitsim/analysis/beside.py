"""The data's means and contrasts beside each theory's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from habitsim.analysis.rounding import estimate_rounding_error
from habitsim.analysis.scores import Scores
from habitsim.analysis.statistics import contrast_table, split
from habitsim.design.contrasts import Contrast

DATA = "data"
UNTESTED = ["ci_low", "ci_high", "statistic", "df", "p", "effect_size"]


def data_contrasts(scores: Scores, contrasts: Sequence[Contrast], factors: Sequence[str]) -> pd.DataFrame:
    """Those whose measures the data have. From means alone, only a contrast of one measure between groups is tested."""
    contrasts = [each for each in contrasts if {*each.weights} <= {*scores.measures}]
    if scores.rats is not None:
        return contrast_table(scores.rats, contrasts, is_recorded=True)
    table, rats = scores.summary, []
    for labels, rows in split(table, factors):  # stand-ins that have each mean and error
        sizes, errors = rows["n"].fillna(2).clip(2, 10**5).astype(int), rows["sem"].fillna(0)
        spreads = [ndtri((np.arange(size) + 0.5) / size) for size in sizes]
        columns = zip(rows["measure"], rows["mean"], errors * np.sqrt(sizes), spreads, strict=True)
        own = {name: pd.Series(mean + sd * each / each.std(ddof=1)) for name, mean, sd, each in columns}
        rats.append(pd.DataFrame(own).assign(**labels))
    stand_ins, parts = pd.concat(rats, ignore_index=True), [contrast_table(rats[0], [])]
    for contrast in contrasts:
        own = table[table["measure"].isin(contrast.weights)]
        if len(contrast.weights) > 1:  # their scores have no common number
            flat = own.pivot_table("mean", list(factors) or np.zeros(len(own)), "measure").reset_index()
            estimates = contrast_table(flat, [contrast], is_recorded=True)
            parts.append(_untested(estimates, "means do not say how a rat's scores go together"))
        elif (own["sem"].isna() | ~(own["n"] > 1).fillna(False)).any():
            estimates = contrast_table(stand_ins, [contrast], is_recorded=True)
            parts.append(_untested(estimates, "it needs each mean's error and n"))
        else:
            # level=0 skips the cautious test, which needs the real scores.
            parts.append(contrast_table(stand_ins, [contrast], level=0, is_recorded=True))
    return pd.concat([each for each in parts if len(each)] or parts, ignore_index=True)


def _untested(table: pd.DataFrame, reason: str) -> pd.DataFrame:
    return table.assign(**dict.fromkeys([*UNTESTED, "n"], np.nan), note=f"Not tested: {reason}.")


def beside_table(summary: pd.DataFrame, stats: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """A row for each mean and contrast that the data have, with their interval, and a column for each theory."""
    shown = [name for name in factors if summary[name].nunique() > 1]
    groups = pd.Series(map(", ".join, summary[shown].astype(str).to_numpy()), summary.index)
    means = summary.assign(what=summary["measure"] + (" (" + groups + ")" if shown else ""), estimate=summary["mean"])
    rows = pd.concat(
        [means.assign(kind="mean"), stats.assign(what=stats["contrast"], kind="contrast")], ignore_index=True
    )
    rows["again"] = rows.groupby(["source", "kind", "what"]).cumcount()
    rows = rows.dropna(subset="estimate").set_index(["kind", "what", "again"])
    own = rows[rows["source"] == DATA][["estimate", "ci_low", "ci_high"]]
    table = own.set_axis([DATA, f"{DATA}_ci_low", f"{DATA}_ci_high"], axis=1)
    for source in (each for each in dict.fromkeys(summary["source"]) if each != DATA):
        table[source] = rows[rows["source"] == source]["estimate"]
    return table.reset_index().drop(columns="again")


def verdicts(table: pd.DataFrame) -> list[str]:
    """A sentence for each theory, the nearest first."""
    low, high = (table[f"{DATA}_ci_{end}"] for end in ("low", "high"))
    judged, sentences = table[low.notna()], {}
    for name in table.columns[5:] if len(judged) else ():
        tolerance = estimate_rounding_error(judged[[DATA, name]].to_numpy(float).T)
        outside = ~judged[name].between(low[judged.index] - tolerance, high[judged.index] + tolerance)
        missed = judged["what"][outside & (judged["kind"] == "contrast")].tolist()
        sentence = (
            f"{name} is within the data's 95% interval on {(~outside).sum()} of {len(judged)} means and contrasts."
        )
        more = f", and {len(missed) - 3} more" * (len(missed) > 3)
        sentences[sentence + f" Of the contrasts, it misses {'; '.join(missed[:3])}{more}." * bool(missed)] = (
            outside.sum()
        )
    return sorted(sentences, key=sentences.__getitem__)
