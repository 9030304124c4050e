"""Tables as people read them: rounded, with each estimate beside its interval. For the terminal and the report."""

from collections.abc import Iterable, Iterator

import pandas as pd

from habitsim.runs.saved import Saved

TITLES = {  # the tables worth reading, in order
    "standings": "Phenomena that each theory gets right",
    "cells": "Verdicts at the defaults, and the share of the typical range that is right",
    "verdicts": "The paper's claims, in a large cohort",
    "published": "The paper's statistics beside ours",
    "claims": "The paper's claims beside our estimates",
    "beside": "The data beside each theory",
    "summary": "Group means",
    "stats": "Contrasts",
    "sizes": "Smallest group that reaches the target",
    "power": "Power",
    "likelihoods": "Log likelihood of each subject",
    "recovery": "Recovery of parameters",
    "confusion": "Share of simulated subjects that each model fits best (BIC)",
    "population": "The group",
    "comparison": "Models compared",
    "fits": "Fitted parameters",
    "behaviour": "The data beside the fitted models' behaviour",
    "particles": "Devaluation effect by particle count",
    "effects": "Transfer in each variant: the rise over baseline",
    "samplers": "Drive from the particle filter and from MCMC on the same history",
    "large_cohort": "Group means of the large cohort",
    "factors": "Factors",
    "task": "Task",
    "design": "Design",
    "measures": "Measures",
    "parameters": "Parameters",
}


def shown_tables(result: Saved) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for name, title in TITLES.items():
        if name in result.tables and len(table := result.tables[name]):
            if name == "fits":  # the intervals are in its figure and its file
                table = table.drop(
                    columns=table.filter(regex="_ci_(low|high)$|^(choices|free_parameters|chance_log_likelihood)$")
                )
            for varied in result.info["vary"].keys() & set(table):
                table = table.assign(**{varied: distinctly(table[varied])})
            units = table["unit"].unique() if "unit" in table else []
            yield name, f"{title} (unit: {', '.join(units)})" if len(units) else title, table


def words(name: object) -> str:
    """A name or level as a label."""
    return f"{name:g}" if isinstance(name, float) else str(name).replace("_", " ")


def distinctly(values: Iterable[object]) -> list[str]:
    """Settings as labels, with enough digits that different ones read differently."""
    values = list(values)
    reals = {value for value in values if isinstance(value, float)}
    digits = next(count for count in range(4, 18) if len({f"{value:.{count}g}" for value in reals}) == len(reals))
    return [f"{value:.{digits}g}" if isinstance(value, float) else str(value) for value in values]


def number(value: object) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.2g}" if abs(value) < 0.01 else f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3f}"


def p_value(p: float | str) -> str:
    if isinstance(p, str):
        return p
    return "" if pd.isna(p) else "<.001" if p < 0.001 else f"{p:.3f}".lstrip("0")


def statistic(test: str, value: float, df_effect: float, df: float) -> str:
    """A test as papers print it, such as t(26.71) = -6.16."""
    if pd.isna(value):
        return ""
    freedom = f"{df:.2f}".removesuffix(".00")
    return f"F({df_effect:g}, {freedom}) = {value:.2f}" if test.endswith("F") else f"t({freedom}) = {value:.2f}"


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """The table as text. Columns that share a prefix are folded together, and empty ones are left out."""
    tests = "df_effect" in table and "test" in table  # in other tables, such names are users' own
    folded = {"unit", *(["test", "effect_size_name", "measure", "n"] if tests else [])}
    columns = {}
    for name in table:
        if name.endswith("ci_low") and f"{(prefix := name.removesuffix('ci_low'))}ci_high" in table:
            pairs = zip(table[name], table[f"{prefix}ci_high"], strict=True)
            columns[f"{prefix}95% interval"] = ["" if pd.isna(a) else f"{number(a)} to {number(b)}" for a, b in pairs]
            folded.add(f"{prefix}ci_high")
        elif tests and name.endswith("statistic") and (df := name.removesuffix("statistic") + "df") in table:
            columns[name] = list(map(statistic, table["test"], table[name], table["df_effect"], table[df], strict=True))
            folded |= {"df_effect", df}
        elif tests and name == "effect_size" and "effect_size_name" in table:
            symbols = table["effect_size_name"].str.removeprefix("Cohen's ").replace("partial eta squared", "ηp²")
            columns[name] = [f"{a} = {b:.2f}" if pd.notna(b) else "" for a, b in zip(symbols, table[name], strict=True)]
        else:
            columns[name] = list(map(p_value if tests and name in ("p", "our_p") else number, table[name]))
    return pd.DataFrame({n.replace("_", " "): cells for n, cells in columns.items() if n not in folded and any(cells)})
