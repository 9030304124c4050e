"""What a result's tables come to, in the sentence or two that its report opens with."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from habitsim.analysis.power import SIGNS
from habitsim.analysis.statistics import split, with_every_size

LEVEL, WELL_RECOVERED, MOST_NAMED = 0.05, 0.7, 4


def named(items: Iterable[object], most: int = MOST_NAMED) -> str:
    """Such as "a; b; and 3 more". A contrast's name may have commas of its own."""
    texts = list(map(str, items))
    texts = texts[:most] + [f"{len(texts) - most:,} more"] * (len(texts) > most)
    joint = "; " if any("," in each for each in texts) else ", "
    return joint.join(texts[:-2] + [(" and " if joint == ", " else "; and ").join(texts[-2:])])


def _estimate(row: Any, value: str = "estimate") -> str:
    interval = f" (95% interval {row['ci_low']:.3g} to {row['ci_high']:.3g})" if pd.notna(row["ci_low"]) else ""
    return f"{row[value]:.3g}{interval}"


def _where(row: Any, columns: Sequence[str]) -> str:
    return ", ".join(
        f"{name} = {row[name]:g}" if isinstance(row[name], float) else f"{name} = {row[name]}" for name in columns
    )


def of_run(summary: pd.DataFrame, stats: pd.DataFrame) -> list[str]:
    """Which contrasts show; or else how the first measure ranges."""
    if (tested := stats.dropna(subset="p")).empty:
        others = summary["measure"].nunique() - 1
        more = [f"That is the first of {others + 1:,} measures, and no contrast is tested."] * (others > 0)
        return [*(_range_of(summary, "measure", "mean") or ["No measure has a value, so see the steps."]), *more]
    wanted, differs = tested["expected"].map(SIGNS), tested["p"] < LEVEL
    against = differs & wanted.notna() & (np.sign(tested["estimate"]) != wanted)
    shown, count = differs & ~against, tested["contrast"].nunique()
    way = " in the expected direction" * bool(wanted.notna().any())
    way = f" ({way.strip()}, where one is given)" if way and wanted.isna().any() else way
    if len(tested) == 1:
        row = tested.iloc[0]
        size = f" is {_estimate(row)}, which" * bool(pd.notna(row["estimate"]))
        verdict = f"{'not ' * (not differs.any())}significant (p = {row['p']:.2g})"
        return [f"{row['contrast']}{size} is {verdict}{', but against the expected direction' * bool(against.any())}."]
    who = _contrasts_under(tested) if count > 1 else tested["model"]
    reversals = [f"Significant against the expected direction: {named(who[against])}."] * bool(against.any())
    if count == 1:
        rest = f", but not for {named(who[~shown], 8)}" * bool(shown.any() and not shown.all())
        verdict = f"is significant{way} for {named(who[shown], 8) or 'no model'}{rest}"
        return [f"{tested['contrast'].iloc[0]} {verdict}.", *reversals]
    if "model" in tested:
        counts = shown.groupby(tested["model"], sort=False).sum().sort_values(ascending=False)
        told = named((f"{own} for {model}" for model, own in counts.items()), 20)
        return [f"Of the {count} contrasts, those with p < {LEVEL}{way} number {told}.", *reversals]
    fewer, word = (who[shown], "They are") if shown.sum() <= count / 2 else (who[~shown], "Not so")
    listing = [f"{word}: {named(fewer, 3)}."] * bool(len(fewer))
    return [f"Of the {count} contrasts, {shown.sum() or 'none'} came out at p < {LEVEL}{way}.", *(reversals or listing)]


def _contrasts_under(table: pd.DataFrame) -> pd.Series:
    return table["contrast"] + (" under " + table["model"].astype(str) if "model" in table else "")


def _range_of(table: pd.DataFrame, name: str, value: str) -> list[str]:
    if (table := table.dropna(subset=value)).empty:
        return []
    rows, labels = table[table[name] == table[name].iloc[0]], list(table.loc[:, :name])[:-1]
    low, high = (rows.loc[index] for index in (rows[value].idxmin(), rows[value].idxmax()))
    if len(rows) == 1 or low[value] == high[value]:
        return [f"{low[name]} is {_estimate(low, value)}{' throughout' * (len(rows) > 1)}."]
    labels = [each for each in labels if rows[each].nunique() > 1]
    ends = (f"{each[value]:.3g} ({_where(each, labels)})" for each in (low, high))
    return [f"{low[name]} ranges from {' to '.join(ends)}."]


def of_sweep(summary: pd.DataFrame, stats: pd.DataFrame, varied: Sequence[str]) -> list[str]:
    """The contrast, or else the measure, that the varied parameters move most, for its uncertainty."""
    sized = with_every_size(stats)
    table, name, value = (
        (sized, "contrast", "estimate") if sized["estimate"].notna().any() else (summary, "measure", "mean")
    )
    labels = [each for each in table.loc[:, :name] if each not in varied]
    if not varied or (table := table.dropna(subset=value)).empty:
        return of_run(summary, stats)
    grouped = table.groupby(labels, sort=False)
    spread = grouped[value].transform("max") - grouped[value].transform("min")
    width = grouped["ci_high"].transform("mean") - grouped["ci_low"].transform("mean")
    clarity = spread / (width.fillna(0) + 1e-12)
    if name == "contrast":  # a term with no interval: the root of its chi-squared is on the scale of a t
        roots = np.sqrt((table["statistic"] * table["df_effect"]).fillna(0).clip(0, 1e24)).groupby(grouped.ngroup())
        clarity = clarity.where(table["df_effect"] == 1, (roots.transform("max") - roots.transform("min")) / 4)
    row = table.loc[clarity.idxmax()]
    rows = table[(table[labels] == row[labels]).all(axis=1)]
    others = [each for each in labels[:-1] if table[each].nunique() > 1]
    where = f", at {_where(row, others)}" * bool(others)
    lead = f"The clearest change{where}: " if len(grouped) > 1 and spread.any() else ""
    overlap = rows["ci_low"].max() <= rows["ci_high"].min() and spread.any()
    return [lead + _range_of(rows, name, value)[0], *["Those points' intervals overlap."] * bool(overlap)]


def of_power(sizes: pd.DataFrame, most: int, target: float) -> list[str]:
    enough, short = sizes.dropna(subset="rats"), sizes[sizes["rats"].isna()]
    what = "pairs of a model and a contrast" if "model" in sizes else "contrasts"
    if len(sizes) == 1:
        row = sizes.iloc[0]
        reach = (
            f"reaches a power of {target:g} with {row['rats']:,}"
            if len(enough)
            else f"has a power of only {row['power']:.2f} with {most:,}"
        )
        return [f"{row['contrast']} {reach} rats a group."]
    if enough.empty:
        return [f"None of the {len(sizes)} {what} reaches a power of {target:g} with {most:,} rats a group."]
    size = f"With {enough['rats'].max():,} rats a group"
    first = f"{size}, {len(enough)} of the {len(sizes)} {what} reach a power of {target:g}."
    return [first, *[f"{most:,} are too few for {named(_contrasts_under(short), 2)}."] * bool(len(short))]


def of_replay(likelihoods: pd.DataFrame) -> list[str]:
    sums = likelihoods.reindex(columns=["log_likelihood", "chance_log_likelihood"]).groupby(
        likelihoods["model"], sort=False
    )
    totals = sums.agg(lambda own: own.to_numpy().sum()).sort_values("log_likelihood", ascending=False)
    (name, (total, by_chance)), *_ = totals.iterrows()
    if np.isnan(total):
        return ["No model has a total log likelihood, since some subject's is left empty."]
    rank = f", the highest of the {totals['log_likelihood'].count()} models" * (len(totals) > 1)
    chance = [f"Choosing at random would give {by_chance:,.2f}."] * bool(pd.notna(by_chance))
    return [f"The total log likelihood of {name} is {total:,.2f}{rank}.", *chance]


def of_fits(fits: pd.DataFrame, comparison: pd.DataFrame, free: Mapping[str, Sequence[str]]) -> list[str]:
    """The estimates of the best of the models that have any."""
    loss = comparison.set_index("model").filter(["held_out_below_best", "bic"]).iloc[:, 0]
    for model in loss.sort_values(kind="stable").index:
        own = fits[fits["model"] == model].reindex(columns=free.get(model, [])).astype(float).dropna(axis=1, how="all")
        if own.size:
            estimates = named((f"{name} {value:.3g}" for name, value in own.median().items()), 12)
            return [f"Under {model}, the {'median ' * (len(own) > 1)}estimates are {estimates}."]
    return []


def of_recovery(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    said = []
    if "recovery" in tables:
        table = tables["recovery"].fillna({"spearman_r": 0.0}).sort_values("spearman_r")
        worst, good = table.iloc[0], int((table["spearman_r"] >= WELL_RECOVERED).sum())
        said.append(
            f"{good} of {len(table)} parameters are recovered with a rank correlation of {WELL_RECOVERED} or more; "
            f"the lowest is {worst['spearman_r']:.2f}, for {worst['model']}'s {worst['parameter']}."
        )
    if "confusion" in tables:
        own = {
            labels["simulated"]: row[labels["simulated"]].iloc[0]
            for labels, row in split(tables["confusion"], ["simulated"])
        }
        low, *_, high = sorted(own, key=own.__getitem__)
        said.append(
            f"A model fits its own subjects best in {own[low]:.0%} of cases ({low}) to {own[high]:.0%} ({high})."
        )
    return said or ["No parameter could be estimated."]
