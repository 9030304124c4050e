"""t tests and ANOVA in which the independent unit is a yoked set, which has scores in one or more cells.

A *within* factor is one whose levels differ among the members of a set. The design is *split-plot* if every set spans
all combinations of the within factors, and gets the classical tests. Any other design, such as master, yoked and an
independent control, gets the ANOVA-type statistic with Box's degrees of freedom.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from habitsim.analysis.significance import (
    Cells,
    Outcome,
    Standard,
    Statistic,
    compute_log_unmixed_probability,
    compute_term_weights,
    rank_with_tolerance,
)


class Stratum(NamedTuple):
    """The yoked sets that span the same cells."""

    cell_indices: list[int]  # ascending
    rat_counts: list[int]  # per set, in each of those cells
    scores: np.ndarray  # experiment x set x cell. NaN is no score


class YokedDesign:
    """Tests the terms of a factorial design of this `shape`."""

    def __init__(self, strata: Sequence[Stratum], shape: Sequence[int], standard: Standard, is_single: bool) -> None:
        """With `is_single`, there is one experiment, and outcomes hold scalars."""
        self.shape = tuple(shape)
        self.standard = standard
        self.is_single = is_single
        self.strata = sorted(strata, key=lambda stratum: stratum.cell_indices)
        cell_levels = np.array(list(np.ndindex(self.shape)), int)  # cell x factor
        is_within = np.any([np.ptp(cell_levels[stratum.cell_indices], axis=0) > 0 for stratum in strata], axis=0)
        self.within_factors = np.flatnonzero(is_within).tolist()
        self.between_factors = np.flatnonzero(~is_within).tolist()
        within_cell_count = math.prod(self.shape[factor] for factor in self.within_factors)
        self.is_split_plot = len(strata) * within_cell_count == len(cell_levels) and all(
            len(stratum.cell_indices) == within_cell_count for stratum in strata
        )

    def test_term(self, term: tuple[int, ...], name: str, effect_size_name: str) -> Outcome:
        """`name` and `effect_size_name` are those of the corresponding test on independent rats."""
        is_f = name.endswith("F")
        if not self.is_split_plot:
            name = "partially paired F" if is_f else "partially paired t"
        elif self.within_factors and is_f:
            name = "repeated-measures F"
        elif self.within_factors and self.between_factors:
            name = "Welch t of paired differences"
        elif self.within_factors:
            name = "paired t"
            effect_size_name = "Cohen's dz"
        if not self.is_split_plot:
            outcome = CorrelatedCells(self, None).test(term, name, effect_size_name)
        elif len(within_weights := self._compute_within_weights(term)) > 1:
            outcome = CorrelatedCells(self, len(within_weights)).test(term, name, effect_size_name)
        else:  # one score per set reduces the term to a test on independent samples
            samples = [stratum.scores @ within_weights[0] for stratum in self.strata]
            between_term, between_shape = self._restrict_term(term, self.between_factors)
            cells = Cells([sample[0] if self.is_single else sample for sample in samples], between_shape, self.standard)
            outcome = cells.test(between_term, name, effect_size_name)
        return outcome

    def _compute_within_weights(self, term: tuple[int, ...]) -> np.ndarray:
        return compute_term_weights(*self._restrict_term(term, self.within_factors))

    def _restrict_term(self, term: tuple[int, ...], factors: list[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the term and the shape in a design that has only these `factors`."""
        return (
            tuple(index for index, factor in enumerate(factors) if factor in term),
            tuple(self.shape[factor] for factor in factors),
        )


class CorrelatedCells(Cells):
    """Cells whose means covary. The inherited `sizes` and `means` have a column for each stratum."""

    def __init__(self, design: YokedDesign, within_df: int | None) -> None:
        """`within_df` is a split-plot term's degrees of freedom within a set, or None for any other design."""
        self.strata = design.strata
        self.within_df = within_df
        super().__init__([stratum.scores.mean(axis=2) for stratum in self.strata], design.shape, design.standard)
        self.is_one = design.is_single
        rat_totals = np.zeros((len(self.sizes), math.prod(self.shape)))
        for stratum, set_counts in zip(self.strata, self.sizes.T, strict=True):
            rat_totals[:, stratum.cell_indices] += np.outer(set_counts, stratum.rat_counts)
        self.cell_means = np.zeros(rat_totals.shape)
        self.cell_variances = np.zeros(rat_totals.shape)
        self.stratum_means = []  # experiment x cell of the stratum
        self.scaled_residuals = []  # experiment x set x cell. Their cross product is the cell means' covariance
        for stratum, set_counts in zip(self.strata, self.sizes.T[..., None], strict=True):
            shares = set_counts * stratum.rat_counts / np.maximum(rat_totals[:, stratum.cell_indices], 1)
            means = np.nansum(stratum.scores, axis=1) / np.where(set_counts, set_counts, np.nan)
            residuals = np.nan_to_num(stratum.scores - means[:, None])
            residual_df = np.maximum(set_counts - 1, 1)
            self.cell_means[:, stratum.cell_indices] += shares * means
            self.cell_variances[:, stratum.cell_indices] += shares * (residuals**2).sum(axis=1) / residual_df
            self.stratum_means.append(means)
            self.scaled_residuals.append(residuals * (shares / np.sqrt(residual_df * (residual_df + 1)))[:, None])

    def compute_estimates(self, weights: np.ndarray) -> np.ndarray:
        return self.cell_means @ weights.T

    def compute_max_deviation(self, weights: np.ndarray) -> np.ndarray:
        variances = np.diagonal(self._compute_covariances(weights, slice(None)), axis1=2, axis2=3).max(axis=2)
        return np.sqrt((variances * self.sizes.T).max(axis=0))

    def _compute_covariances(self, weights: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """Return each stratum's contribution to the covariance of the estimates: stratum x experiment x row x row."""
        covariances = []
        for stratum, residuals in zip(self.strata, self.scaled_residuals, strict=True):
            projected = residuals[rows] @ weights[:, stratum.cell_indices].T
            covariances.append(projected.mT @ projected)
        return np.array(covariances)

    def _compute_box_statistic(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return F and its two degrees of freedom. With one stratum, this is the Greenhouse-Geisser correction."""
        basis = np.linalg.qr(weights.T).Q.T
        covariances = self._compute_covariances(basis, rows)
        total = covariances.sum(axis=0)
        trace = np.linalg.trace(total)
        f = ((self.cell_means[rows] @ basis.T) ** 2).sum(axis=1) / trace
        effect_df = trace**2 / (total**2).sum(axis=(1, 2))
        error_df = trace**2 / ((covariances**2).sum(axis=(2, 3)) / (self.sizes[rows].T - 1)).sum(axis=0)
        return f, effect_df, error_df

    def _compute_split_plot_statistic(
        self, weights: np.ndarray, rows: np.ndarray, within_df: int
    ) -> tuple[np.ndarray, ...]:
        """Return the Type III F and its degrees of freedom, assuming sphericity and equal variances in the strata."""
        set_counts = self.sizes[rows]
        error_df = within_df * (set_counts - 1).sum(axis=1)
        error_squares = np.zeros(len(set_counts))
        unit_covariance = np.zeros((len(set_counts), len(weights), len(weights)))
        for stratum, residuals, count in zip(self.strata, self.scaled_residuals, set_counts.T, strict=True):
            stratum_weights = weights[:, stratum.cell_indices]
            basis = np.linalg.svd(stratum_weights, full_matrices=False).Vh[:within_df]
            error_squares += ((residuals[rows] @ basis.T) ** 2).sum(axis=(1, 2)) * count * (count - 1)
            unit_covariance += stratum_weights @ stratum_weights.T / count[:, None, None]
        estimates = self.compute_estimates(weights)[rows]
        effect_squares = (estimates * np.linalg.solve(unit_covariance, estimates[..., None])[..., 0]).sum(axis=1)
        effect_df = np.full(len(set_counts), len(weights))
        return effect_squares / effect_df / (error_squares / error_df), effect_df, error_df

    def compute_statistic(self, weights: np.ndarray, rows: np.ndarray, is_f: bool) -> Statistic:
        if self.within_df is None:
            f, effect_df, error_df = self._compute_box_statistic(weights, rows)
        else:
            f, effect_df, error_df = self._compute_split_plot_statistic(weights, rows, self.within_df)
        variances = self._compute_covariances(weights, rows).sum(axis=0).diagonal(axis1=1, axis2=2)
        deviation = np.sqrt(self.cell_variances[rows].mean(axis=1))
        return Statistic(f, effect_df, error_df, np.sqrt(variances.max(axis=1)), deviation)

    def _cautious_p(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        f, effect_df, error_df = self._compute_box_statistic(weights, rows)
        return fdtrc(effect_df, error_df, f)

    def compute_permutation_p(self, row: int, term: tuple[int, ...]) -> float:
        """The largest probability over the term's factors. A test against 0 flips the signs of whole sets."""
        if not term:
            return super().compute_permutation_p(row, term)
        return min(1.0, max(math.exp(self._compute_log_permutation_p(row, factor)) for factor in term))

    def _compute_log_permutation_p(self, row: int, factor: int) -> float:
        """Of leaving no variance, when scores are permuted along `factor` within sets, and sets between strata."""
        log_probability = 0.0
        exchangeable = defaultdict(list)  # the strata that span the same levels of the other factors
        for stratum, means, set_count in zip(self.strata, self.stratum_means, self.sizes[row].tolist(), strict=True):
            slices = defaultdict(list)
            for cell_index, mean in zip(stratum.cell_indices, means[row], strict=True):
                slices[tuple(np.delete(np.unravel_index(cell_index, self.shape), factor))].append(mean)
            for values in slices.values():
                tie_counts = Counter(rank_with_tolerance(np.array(values), self.standard.rounding)).values()
                log_ties = sum(math.lgamma(count + 1) for count in tie_counts)
                log_probability += (set_count - 1) * (log_ties - math.lgamma(len(values) + 1))
            exchangeable[tuple(slices)].append(([np.mean(values) for values in slices.values()], set_count))
        for strata in exchangeable.values():
            slice_means, set_counts = map(np.array, zip(*strata, strict=True))
            ranks = [rank_with_tolerance(column, self.standard.rounding) for column in slice_means.T]
            profiles = np.unique(ranks, axis=1, return_inverse=True)[1].ravel()
            log_probability += compute_log_unmixed_probability(profiles, set_counts)
        return log_probability
