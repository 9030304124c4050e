"""Fitted models side by side, with chance among them."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

CHANCE = "chance"


def with_chance(fits: pd.DataFrame) -> pd.DataFrame:
    """The fits, and rows for the model that chooses at random, which needs no fitting."""
    if (fits["model"] == CHANCE).any():
        return fits
    rows = fits[fits["model"] == fits["model"].iloc[0]]
    deviance = -2 * rows["chance_log_likelihood"]
    own = {"model": CHANCE, "log_likelihood": -deviance / 2, "aic": deviance, "bic": deviance}
    own |= {"free_parameters": 0, "mc_error": 0.0}
    return pd.concat(
        [fits, rows.assign(**{name: each for name, each in own.items() if name in rows})], ignore_index=True
    )


def compare(fits: pd.DataFrame, held_out: pd.DataFrame | None) -> pd.DataFrame:
    """Each model's criteria summed over subjects, and how the subjects vote. A sum that lacks a term is left empty.

    `held_out` is independent unit x model: log likelihoods out of sample. Subjects vote by BIC, or else by those.
    """
    grouped = (fits := with_chance(fits)).groupby("model", sort=False)
    table = grouped[["free_parameters"]].max()
    for name in (name for name in ("log_likelihood", "mc_error", "aic", "bic") if name in fits):
        table[name] = grouped[name].agg(np.linalg.norm if name == "mc_error" else lambda own: own.to_numpy().sum())
    if held_out is not None and len(held_out):
        totals, root = held_out.sum(skipna=False), math.sqrt(len(held_out))
        gaps = held_out.rsub(held_out[totals.idxmax()], axis=0)
        table["held_out_log_likelihood"], table["held_out_se"] = totals, held_out.std(skipna=False) * root
        table["held_out_below_best"], table["below_best_se"] = totals.max() - totals, gaps.std(skipna=False) * root
    if "bic" in fits:
        table["bic_above_best"] = table["bic"] - table["bic"].min()
        voters = fits[fits["choices"] > 0]
        evidence = pd.DataFrame({name: -own.to_numpy() / 2 for name, own in voters.groupby("model", sort=False)["bic"]})
    else:
        assert held_out is not None
        evidence = held_out
    evidence = evidence[table.index].dropna()
    table["best_for"] = evidence.idxmax(axis=1).value_counts().reindex(table.index, fill_value=0)
    if len(evidence) > 1 and len(table) > 1:
        table["frequency"], table["protected_exceedance"] = random_effects(evidence.to_numpy())
    return table.reset_index()


def best_models(fits: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    """For each subject, the model with the lowest BIC. One that made no choices, or lacks a BIC, has none."""
    subjects = fits.groupby(list(keys), sort=False)["bic"]
    fits = fits[(fits["choices"] > 0) & (subjects.transform("count") == subjects.transform("size"))]
    best = fits.loc[fits.groupby(list(keys), sort=False)["bic"].idxmin()]
    return best.set_index(list(keys))["model"]


def random_effects(log_evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From subject x model: the share of subjects that use each model, and the probability that it is the commonest.

    The shares have a flat Dirichlet prior and a variational posterior. The probability is *protected*: it allows, at
    even prior odds, that all the models are equally common.
    """
    size, evidence = log_evidence.shape[1], log_evidence - log_evidence.max(axis=1, keepdims=True)
    counts = np.ones(size)
    for _ in range(10_000):
        log_shares = special.digamma(counts) - special.digamma(counts.sum())
        before, counts = counts, 1 + special.softmax(evidence + log_shares, axis=1).sum(axis=0)
        if abs(counts - before).max() < 1e-9:
            break
    divergence = special.gammaln(counts.sum()) - special.gammaln([*counts, size]).sum() + (counts - 1) @ log_shares
    unequal = special.logsumexp(evidence + log_shares, axis=1).sum() - divergence
    equal = special.expit(special.logsumexp(evidence - math.log(size), axis=1).sum() - unequal)

    # The shares are in proportion to independent gamma variables. Average over each one's quantiles.
    quantiles = special.gammaincinv(counts[:, None], (np.arange(400) + 0.5) / 400)
    below = special.gammainc(counts[:, None, None], quantiles)  # other model x model x quantile
    commonest = np.where(np.eye(size, dtype=bool)[:, :, None], 1, below).prod(axis=0).mean(axis=1)
    return counts / counts.sum(), (1 - equal) * commonest / commonest.sum() + equal / size


def verdicts(table: pd.DataFrame, subjects: int) -> list[str]:
    """What a comparison says, in sentences."""
    if len(table) < 2:
        return []
    if "held_out_below_best" not in table:
        return [f"{table['model'][0]} beats chance by BIC for {table['best_for'][0]:,} of {subjects:,} subjects."] * (
            len(table) == 2 and subjects > 1
        )
    ranked = table.dropna(subset="held_out_below_best").sort_values("held_out_below_best", kind="stable")
    if len(ranked) < len(table):
        return ["No model is named the best, since some lack a held-out score."]
    best, (name, gap, error) = (
        ranked["model"].iloc[0],
        ranked[["model", "held_out_below_best", "below_best_se"]].iloc[1],
    )
    margin = f"{gap:,.1f} in log likelihood" + f" (standard error {error:,.1f})" * bool(pd.notna(error))
    if gap > 2 * error:
        return [f"Out of sample, {best} predicts best. The next is {name}, which trails by {margin}."]
    return [f"Out of sample, {best} and {name} predict best and cannot be told apart: {best} leads by {margin}."]
