"""t tests and factorial ANOVA on arrays of scores. Each asks whether some weighted sums of the cells' means are 0.

Simulated scores are often binary, constant or nearly so, which the textbook tests do not expect. So all tests share
three rules: for a negligible difference, for no variance, and for a result that a more cautious test does not confirm.

A cell's scores are one experiment's, or experiment x score for many at once. NaN is no score.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtrit

TOO_FEW = "Not tested: each group needs at least 2 scores."
UNEVEN = 1.5  # groups whose sizes differ by more than this factor get the most cautious check


class Standard(NamedTuple):
    """What counts as a finding."""

    level: float = 0.05
    rounding: float = 1e-12  # scores closer than this are equal
    negligible: float = 0.0  # a difference up to this size does not matter


class Outcome(NamedTuple):
    """One row of the stats table, or arrays for many experiments. `df` is a t test's, or an F test's denominator."""

    test: str
    n: Any
    estimate: Any = math.nan
    ci_low: Any = math.nan
    ci_high: Any = math.nan
    statistic: Any = math.nan
    df_effect: int = 1
    df: Any = math.nan
    p: Any = math.nan
    effect_size: Any = math.nan
    effect_size_name: str = ""
    note: Any = ""


class Statistic(NamedTuple):
    """A term's test statistic, with an entry for each experiment."""

    f: np.ndarray
    effect_df: np.ndarray
    error_df: np.ndarray
    standard_error: np.ndarray  # the largest of the term's estimates
    standard_deviation: np.ndarray  # the denominator of Cohen's d


USUAL = Standard()


def welch(*cells: np.ndarray, standard: Standard = USUAL) -> Outcome:
    """Welch's test of first minus second, with Cohen's d on the root mean variance.

    For four or eight cells, it is the same test of the difference of their differences.
    """
    factors = len(cells).bit_length() - 1
    return Cells(cells, [2] * factors, standard).test(tuple(range(factors)), "Welch t", "Cohen's d")


def one_sample(scores: np.ndarray, test: str, standard: Standard = USUAL) -> Outcome:
    """A t test of the mean against 0. On differences within rats, it is the paired test."""
    return Cells([scores], [], standard).test((), test, "Cohen's dz")


def anova_terms(factors: int, grand_mean: bool = False) -> list[tuple[int, ...]]:
    """The main effects, then the interactions, as tuples of factor numbers. The grand mean is the empty term."""
    return [
        term for order in range(not grand_mean, factors + 1) for term in itertools.combinations(range(factors), order)
    ]


def anova(
    cells: Sequence[np.ndarray], shape: Sequence[int], grand_mean: bool = False, standard: Standard = USUAL
) -> list[Outcome]:
    """A factorial ANOVA with Type III sums of squares: one outcome for each of `anova_terms`.

    `cells` has the scores of each combination of levels, with the last factor changing fastest. A term with one degree
    of freedom is estimated as first level minus second (of such differences, for an interaction).
    """
    scores = Cells(cells, shape, standard)
    return [scores.test(term, "ANOVA F", "partial eta squared") for term in anova_terms(len(shape), grand_mean)]


class Cells:
    """Its arrays are experiment x cell."""

    def __init__(self, cells: Sequence[np.ndarray], shape: Sequence[int], standard: Standard) -> None:
        self.shape, self.standard, self.is_one = tuple(shape), standard, np.ndim(cells[0]) == 1
        self.cells = [np.atleast_2d(cell) for cell in cells]
        self.sizes = np.column_stack([(~np.isnan(cell)).sum(axis=1) for cell in self.cells])
        sums = np.column_stack([np.nansum(cell, axis=1) for cell in self.cells])
        self.means = sums / np.where(self.sizes, self.sizes, np.nan)
        offsets = (cell - mean[:, None] for cell, mean in zip(self.cells, self.means.T, strict=True))
        self.squares = np.column_stack([np.nansum(each**2, axis=1) for each in offsets])

    def test(self, term: tuple[int, ...], name: str, effect_size_name: str) -> Outcome:
        weights = compute_term_weights(term, self.shape)
        standard = self.standard
        is_f = name.endswith("F")
        estimates = self.compute_estimates(weights)
        enough = self.sizes.min(axis=1) >= 2
        largest = np.abs(estimates).max(axis=1)
        constant = enough & (self.compute_max_deviation(weights) <= standard.rounding)
        usual, error = enough & ~constant, np.zeros(len(enough))
        numbers = {field: np.full(len(enough), np.nan) for field in ("ci_low", "ci_high", "statistic", "df", "p")}
        numbers |= {"estimate": estimates[:, 0] * (1 if len(weights) == 1 else np.nan), "effect_size": error * np.nan}
        found = Outcome(
            name, self.sizes.sum(axis=1), df_effect=len(weights), effect_size_name=effect_size_name, **numbers
        )
        found = found._replace(note=np.where(enough, "", TOO_FEW).astype(object))
        if usual.any():
            error[usual] = self._textbook(found, usual, weights, is_f)
        for row in np.flatnonzero(constant).tolist():
            self._without_variance(found, row, term, largest[row], is_f)
        negligible = enough & (found.statistic != 0) & (np.maximum(largest, error) <= standard.negligible)
        found.statistic[negligible], found.p[negligible], found.effect_size[negligible] = math.nan, 1.0, math.nan
        found.note[negligible] = f"Negligible: the difference is under {standard.negligible:.2g}, so p is 1."
        if len(doubted := np.flatnonzero(usual & ~negligible & (found.p < standard.level))):
            cautious = self._cautious_p(doubted, weights)
            for row, p in zip(doubted[cautious >= standard.level], cautious[cautious >= standard.level], strict=True):
                why = "but this one allows for tied or uneven scores."
                found.note[row], found.p[row] = f"Not confirmed: the usual p is {found.p[row]:.2g}, {why}", p
        fields: Any = (each.item() if self.is_one and isinstance(each, np.ndarray) else each for each in found)
        return Outcome(*fields)

    def compute_estimates(self, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sums of the cell means: experiment x row of `weights`."""
        return self.means @ weights.T

    def compute_max_deviation(self, weights: np.ndarray) -> np.ndarray:
        """Return each experiment's largest standard deviation among the scores that the term's error comes from."""
        return np.sqrt((self.squares / np.maximum(self.sizes - 1, 1)).max(axis=1))

    def compute_statistic(self, weights: np.ndarray, rows: np.ndarray, is_f: bool) -> Statistic:
        """For the experiments in `rows`: with pooled variance if `is_f`, and otherwise Welch's t squared."""
        sizes = self.sizes[rows]
        squares = self.squares[rows]
        estimates = self.compute_estimates(weights)[rows]
        variances = squares / (sizes - 1)
        within_df = (sizes - 1).sum(axis=1)
        noise = (squares.sum(axis=1) / within_df)[:, None] if is_f else variances
        covariance = weights * (noise / sizes)[:, None] @ weights.T
        f = (estimates * np.linalg.solve(covariance, estimates[..., None])[..., 0]).sum(axis=1) / len(weights)
        error_df = within_df if is_f else _unequal_variances(weights, self.means[rows], variances, sizes)[2]
        standard_error = np.sqrt(covariance.diagonal(axis1=1, axis2=2).max(axis=1))
        return Statistic(f, np.full(len(f), len(weights)), error_df, standard_error, np.sqrt(variances.mean(axis=1)))

    def compute_permutation_p(self, row: int, term: tuple[int, ...]) -> float:
        """Return p for an experiment with no variance."""
        means = tuple(self.means[row].tolist())
        return _permutation_p(means, tuple(self.sizes[row].tolist()), self.shape, term, self.standard.rounding)

    def _textbook(self, found: Outcome, rows: np.ndarray, weights: np.ndarray, is_f: bool) -> np.ndarray:
        """Fill in these experiments' outcomes, and return their standard errors."""
        f, effect_df, error_df, standard_error, standard_deviation = self.compute_statistic(weights, rows, is_f)
        estimate = found.estimate[rows]
        half_width = stdtrit(error_df, 0.975) * standard_error
        found.ci_low[rows] = estimate - half_width
        found.ci_high[rows] = estimate + half_width
        found.statistic[rows] = f if is_f else estimate / standard_error
        found.df[rows] = error_df
        found.p[rows] = fdtrc(effect_df, error_df, f)
        found.effect_size[rows] = f / (f + error_df / effect_df) if is_f else estimate / standard_deviation
        if len(weights) > 1:
            found.note[rows] = "A term with several degrees of freedom has no single estimate."
            if self.is_one and effect_df[0] != len(weights):
                found.note[rows] += f" Box's approximation gives it {effect_df[0]:.4g} degrees of freedom."
        return standard_error

    def _without_variance(self, found: Outcome, row: int, term: tuple[int, ...], largest: float, is_f: bool) -> None:
        if largest <= self.standard.rounding:
            found.estimate[row] = 0.0 if found.df_effect == 1 else math.nan
            size, p, note = 0.0, 1.0, "no difference either, so p is 1."
        else:
            size = math.inf if is_f else math.copysign(math.inf, found.estimate[row])
            p = self.compute_permutation_p(row, term)
            note = "p is from a permutation test."
        found.statistic[row], found.effect_size[row], found.p[row] = size, min(size, 1.0) if is_f else size, p
        found.ci_low[row] = found.ci_high[row] = found.estimate[row]
        found.df[row], found.note[row] = found.n[row] - len(self.cells), f"No variance within groups: {note}"

    def _cautious_p(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A p that does not assume equal variances.

        Binary scores and uneven groups can hide a cell's variance altogether. Then two lowest and two highest scores
        are first shared out among the cells, as Agresti and Caffo do for proportions.
        """
        sizes, means, squares = self.sizes[rows], self.means[rows], self.squares[rows]
        scores = np.hstack([cell[rows] for cell in self.cells])
        ends = np.array([np.nanmin(scores, axis=1), np.nanmax(scores, axis=1)])[..., None]
        binary = np.nanmax(np.abs(scores - ends).min(axis=0), axis=1) <= self.standard.rounding
        hidden = binary | (sizes.max(axis=1) > UNEVEN * sizes.min(axis=1))
        extra = hidden[:, None] * 2 / len(self.cells) * (len(self.cells) > 1)
        wider = (sizes * means + extra * ends.sum(axis=0)) / (more := sizes + 2 * extra)
        squares = squares + sizes * (means - wider) ** 2 + extra * ((ends - wider) ** 2).sum(axis=0)
        f, df_effect, df = _unequal_variances(weights, wider, squares / (more - 1), more)
        return fdtrc(df_effect, df, f)


def _unequal_variances(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """F and its two degrees of freedom, by Box's approximation. For one row of weights, this is Welch's t squared."""
    projection, errors = weights.T @ np.linalg.solve(weights @ weights.T, weights), variances / sizes
    total = (own := projection.diagonal() * errors).sum(axis=1)
    df_effect, df = (
        total**2 / (errors @ projection**2 * errors).sum(axis=1),
        total**2 / (own**2 / (sizes - 1)).sum(axis=1),
    )
    return ((means @ projection) ** 2).sum(axis=1) / total, df_effect, df


@functools.lru_cache(maxsize=1024)
def _permutation_p(
    means: tuple[float, ...], sizes: tuple[int, ...], shape: tuple[int, ...], term: tuple[int, ...], rounding: float
) -> float:
    """The chance that shuffling leaves every cell without variance.

    Scores are shuffled between a factor's levels, at each level of the others. An interaction takes the largest of
    its factors' chances. A test against 0 shuffles the scores' signs.
    """
    counts = np.array(sizes)
    if not term:
        return 0.5 ** int((counts - 1)[np.abs(means) > rounding].sum())
    values = rank_with_tolerance(np.array(means), rounding)
    chances = []
    for factor in term:
        strata = np.moveaxis(np.arange(len(values)).reshape(shape), factor, -1).reshape(-1, shape[factor])
        chances.append(math.exp(sum(compute_log_unmixed_probability(values[row], counts[row]) for row in strata)))
    return min(max(chances), 1.0)


def rank_with_tolerance(values: np.ndarray, rounding: float) -> np.ndarray:
    """Whole numbers that are equal where the values differ by rounding alone."""
    order = np.argsort(values)
    return np.cumsum(np.diff(values[order], prepend=-math.inf) > rounding)[np.argsort(order)]


def compute_log_unmixed_probability(values: np.ndarray, sizes: np.ndarray) -> float:
    """Of dealing constant cells' scores out again, and getting constant cells. Cells of one size may change places."""

    def log_factorials(counts: Sequence[int] | np.ndarray) -> float:
        return sum(math.lgamma(count + 1) for count in counts)

    swaps = log_factorials([*Counter(sizes).values()]) - log_factorials(
        [*Counter(zip(sizes, values, strict=True)).values()]
    )
    return swaps + log_factorials(np.bincount(values, sizes)) - log_factorials([sizes.sum()])


@functools.lru_cache(maxsize=256)
def compute_term_weights(term: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    """Weights on the cell means: differences along the term's factors, averages along the others."""
    blocks = [
        -np.diff(np.eye(levels), axis=0) if factor in term else np.full((1, levels), 1 / levels)
        for factor, levels in enumerate(shape)
    ]
    return functools.reduce(np.kron, blocks or [np.ones((1, 1))])
