"""The summary and stats tables, from a rats table."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from habitsim.analysis.paired_tests import YokedDesign
from habitsim.analysis.rounding import estimate_rounding_error
from habitsim.analysis.significance import Cells, Outcome, Standard, anova_terms
from habitsim.analysis.yoked_sets import PAIR_COLUMN, find_yoked_sets
from habitsim.design.contrasts import Anova, Contrast

# As fractions of a measure's `size`, which the design fixes.
ROUNDING = 1e-12
NEGLIGIBLE = 1e-3
UNPAIRED_NOTE = f"Yoked groups are treated as independent: pairing needs each subject's {PAIR_COLUMN} in the data."


def split(table: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[dict[str, object], pd.DataFrame]]:
    """Each combination of the columns' values in order of appearance, with its rows. No columns give the whole."""
    if not by:
        yield {}, table
    else:
        for key, rows in table.groupby(list(by), sort=False):
            yield dict(zip(by, key, strict=True)), rows


def pooled(rats: pd.DataFrame, groups: Sequence[str], measures: Sequence[str], size: int) -> pd.DataFrame:
    """The means of each `size` consecutive rats in a group, for a paper whose unit of analysis is such a mean."""
    places = rats.groupby(list(groups) or np.zeros(len(rats))).cumcount()
    by = [*groups, (places // size + 1).rename("simulation")]
    return rats.groupby(by, sort=False)[list(measures)].mean().reset_index()


def summarise(rats: pd.DataFrame, groups: Sequence[str], measures: Sequence[str], unit: str = "rat") -> pd.DataFrame:
    """Each group's mean of each measure, with its standard error and 95% t interval."""
    columns = [*groups, "measure", "n", "mean", "sem", "ci_low", "ci_high", "unit", "note"]
    if not measures:
        return pd.DataFrame(columns=columns)
    grouped = rats.groupby(list(groups) or np.zeros(len(rats), int), sort=False)[list(measures)]
    n, mean, sem = grouped.count(), grouped.mean().to_numpy().ravel(), grouped.sem().to_numpy().ravel()
    tolerance = np.tile(estimate_rounding_error(rats[list(measures)].to_numpy(float)), len(n))
    sem = np.where(sem * np.sqrt(n.to_numpy().ravel()) <= tolerance, 0.0, sem)
    table = n.index.repeat(len(measures)).to_frame(index=False)[list(groups)]
    table = table.assign(measure=np.tile(measures, len(n)), n=n.to_numpy().ravel(), mean=mean, sem=sem)
    reach = stdtrit(np.maximum(table["n"] - 1, 1), 0.975) * sem
    notes = np.select(
        [table["n"] == 0, table["n"] == 1, sem == 0],
        ["No rat has this measure.", "One score gives no interval.", "No variance: every score is the same."],
        "",
    )
    return table.assign(ci_low=mean - reach, ci_high=mean + reach, unit=unit, note=notes)[columns]


class BoundContrast:
    """A contrast, with its scores and cells worked out for one table, so that subsets can be tested quickly."""

    def __init__(self, contrast: Contrast, rats: pd.DataFrame, level: float, is_recorded: bool = False) -> None:
        self.contrast = contrast
        self.cell = np.full(len(rats), -1)  # of each rat; -1 if it takes no part
        self.cells = len(cells := contrast.cells())
        for number, levels in enumerate(cells):
            member = np.ones(len(rats), bool)
            for factor, wanted in levels.items():
                member &= (rats[factor] == wanted).to_numpy()
            self.cell[member] = number
        pair_labels = rats.get(PAIR_COLUMN) if is_recorded else None
        self.yoked_sets = find_yoked_sets(contrast, rats, self.cell, pair_labels)
        self.lacks_pair_labels = is_recorded and pair_labels is None and self.yoked_sets is not None
        if self.lacks_pair_labels:
            self.yoked_sets = None
        measured = np.column_stack([rats[name].to_numpy(float) for name in contrast.weights])
        self.cell[~np.isfinite(measured).all(axis=1)] = -1
        measured = measured[self.cell >= 0]
        self.standard = _standard(contrast, measured, level)
        self.scores = np.full(len(rats), np.nan)
        self.scores[self.cell >= 0] = _compute_weighted_scores(contrast, measured)
        self.terms = [tuple(range(len(contrast.compared)))]
        self.names = [contrast.name]
        if isinstance(contrast, Anova):
            factors = list(contrast.compared)
            self.terms = anova_terms(len(factors), bool(contrast.within_term))
            terms = [[factors[index] for index in term] for term in self.terms]
            self.names = [contrast.label(" x ".join([*contrast.within_term, *term])) for term in terms]

    def test(self, experiments: int | None = None, first: int | None = None) -> list[Outcome]:
        """One outcome for each of `names`: of all the rats, or of the `first` in each of so many `experiments`."""
        level_counts = [len(levels) for levels in self.contrast.compared.values()]
        test_names = _get_test_names(self.contrast)
        if self.yoked_sets is not None:
            strata, excluded_counts = self.yoked_sets.build_strata(self.scores, experiments or 1, first)
            design = YokedDesign(strata, level_counts, self.standard, is_single=experiments is None)
            outcomes = [design.test_term(term, *test_names) for term in self.terms]
            if experiments is not None:
                return outcomes
            note = "A yoked set counts once in n."
            if excluded_counts[0]:
                note += f" Scores excluded for lack of a partner's score: {excluded_counts[0]}."
            return _append_note(outcomes, note)
        shape = (-1,) if experiments is None else (experiments, -1)
        scores, cell = (np.reshape(each, shape)[..., :first] for each in (self.scores, self.cell))
        members = (cell == number for number in range(self.cells))
        samples = [np.where(each, scores, np.nan)[..., np.atleast_2d(each).any(axis=0)] for each in members]
        cells = Cells(samples, level_counts, self.standard)
        outcomes = [cells.test(term, *test_names) for term in self.terms]
        if self.lacks_pair_labels:
            return _append_note(outcomes, UNPAIRED_NOTE)
        return outcomes


def _append_note(outcomes: list[Outcome], note: str) -> list[Outcome]:
    return [outcome._replace(note=f"{outcome.note} {note}".lstrip()) for outcome in outcomes]


def _get_test_names(contrast: Contrast) -> tuple[str, str]:
    """Return the names of the test and of its effect size, for independent rats."""
    if isinstance(contrast, Anova):
        return "ANOVA F", "partial eta squared"
    if contrast.compared:
        return "Welch t", "Cohen's d"
    return "paired t" if len(contrast.weights) > 1 else "one-sample t", "Cohen's dz"


def _compute_weighted_scores(contrast: Contrast, measured: np.ndarray) -> np.ndarray:
    """Weight a rat x measure array. An offset that the test cancels is subtracted first, to avoid losing precision."""
    weights = list(contrast.weights.values())
    weights_cancel = abs(math.fsum(weights)) <= ROUNDING * max(map(abs, weights))
    if measured.size and (contrast.compared or weights_cancel):
        measured = measured - np.clip(0, measured.min(), measured.max())
    return (measured * weights).sum(axis=1)


def _standard(contrast: Contrast, measured: np.ndarray, level: float) -> Standard:
    """The negligible difference comes from the design alone, so that shifting or rescaling scores cannot change it."""
    weights = np.abs(list(contrast.weights.values()))
    size = float(np.max(weights * [contrast.sizes.get(name, 0) for name in contrast.weights]))
    rounding = max(float(np.max(weights * estimate_rounding_error(measured))), ROUNDING * size)
    return Standard(level, rounding, NEGLIGIBLE * size if contrast.negligible is None else contrast.negligible)


def bind(
    contrasts: Sequence[Contrast], rats: pd.DataFrame, level: float = 0.05, is_recorded: bool = False
) -> list[BoundContrast]:
    """The contrasts whose groups are all in the table.

    Simulated yoked rats are paired by their order within each group. With `is_recorded`, only PAIR_COLUMN pairs them.
    """
    factors = list(dict.fromkeys(name for contrast in contrasts for name in (*contrast.compared, *contrast.where)))
    groups = rats[factors].drop_duplicates().to_dict("records") if factors else [{}]
    return [BoundContrast(contrast, rats, level, is_recorded) for contrast in contrasts if contrast.applies_to(groups)]


def contrast_table(
    rats: pd.DataFrame,
    contrasts: Sequence[Contrast] | Callable[[dict[str, object]], Sequence[Contrast]],
    by: Sequence[str] = (),
    unit: str = "rat",
    level: float = 0.05,
    is_recorded: bool = False,
) -> pd.DataFrame:
    """Every contrast, tested apart for each combination of the `by` columns. Each row of `rats` is one `unit`.

    `contrasts` may be a function of that combination. A p below `level` must be confirmed by a more cautious test.
    `is_recorded` is passed to `bind`.
    """
    columns = ["contrast", "measure", *Outcome._fields[:-1], "unit", "expected", "note"]
    rows = [
        (*labels.values(), name, bound.contrast.score, *outcome[:-1], unit, bound.contrast.expect or "", outcome.note)
        for labels, part in split(rats, by)
        for bound in bind(contrasts(labels) if callable(contrasts) else contrasts, part, level, is_recorded)
        for name, outcome in zip(bound.names, bound.test(), strict=True)
    ]
    return pd.DataFrame(rows, columns=[*by, *columns])


def with_every_size(stats: pd.DataFrame) -> pd.DataFrame:
    """A term of several degrees of freedom has no estimate, so its effect size stands in, under a name that says so."""
    several = (stats["df_effect"] > 1) & stats["p"].notna()
    names = stats["contrast"].where(~several, stats["contrast"].astype(str) + " [partial eta squared]")
    return stats.assign(contrast=names, estimate=stats["estimate"].where(~several, stats["effect_size"].fillna(0)))
