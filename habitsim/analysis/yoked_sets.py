"""Arrange a contrast's scores by yoked set: a master and the rats that are yoked to it."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from habitsim.analysis.paired_tests import Stratum
from habitsim.design.contrasts import Contrast

PAIR_COLUMN = "yoked_pair"  # in recorded data: a label that the members of one yoked set share


class YokedSets(NamedTuple):
    """A rats table as a replicate x group grid. Within a component, the rats of one replicate are a yoked set."""

    group_indices: np.ndarray  # of each rat
    replicate_indices: np.ndarray  # of each rat
    group_cells: np.ndarray  # each group's cell in the contrast, or -1
    components: list[list[int]]  # the groups in the contrast that yoking connects. An independent group is alone

    def build_strata(
        self, scores: np.ndarray, experiment_count: int, rat_limit: int | None
    ) -> tuple[list[Stratum], np.ndarray]:
        """Group the sets by the cells that they span. `rat_limit` keeps the first rats of each experiment.

        A set that lacks a member's score is excluded. Also return each experiment's count of the scores lost that way.
        """
        group_count = len(self.group_cells)
        grid = np.full((self.replicate_indices.max() + 1, group_count), np.nan)
        grid[self.replicate_indices, self.group_indices] = scores
        replicate_limit = None if rat_limit is None else rat_limit // group_count
        experiments = grid.reshape(experiment_count, -1, group_count)[:, :replicate_limit]
        scores_by_signature = defaultdict(list)
        excluded_counts = np.zeros(experiment_count, int)
        for component in self.components:
            cells = self.group_cells[component]
            signature = tuple(sorted(Counter(cells.tolist()).items()))
            is_missing = np.isnan(experiments[..., component])
            is_incomplete = is_missing.any(axis=2, keepdims=True)
            excluded_counts += (is_incomplete & ~is_missing).sum(axis=(1, 2))
            set_scores = np.where(is_incomplete, np.nan, experiments[..., component])
            cell_scores = [set_scores[..., cells == cell].mean(axis=2) for cell, _ in signature]
            scores_by_signature[signature].append(np.stack(cell_scores, axis=-1))
        strata = [
            Stratum([cell for cell, _ in signature], [count for _, count in signature], np.hstack(set_scores))
            for signature, set_scores in scores_by_signature.items()
        ]
        return strata, excluded_counts


def find_yoked_sets(
    contrast: Contrast, rats: pd.DataFrame, cell_indices: np.ndarray, pair_labels: pd.Series | None
) -> YokedSets | None:
    """Return None unless yoking connects two of the contrast's groups. `cell_indices` has each rat's cell, or -1.

    Rats with equal `pair_labels` are a set, and "" is no label. Without labels, rats are matched by their index within
    their group, as the simulator yokes them.
    """
    if not contrast.yoked_groups:
        return None
    factors = list(contrast.yoked_groups[0][0])
    grouped = rats.groupby(factors, sort=False)
    group_indices = grouped.ngroup().to_numpy()
    first_rows = np.unique(group_indices, return_index=True)[1]
    group_cells = cell_indices[first_rows]
    component_indices = {
        tuple(levels.values()): index for index, groups in enumerate(contrast.yoked_groups) for levels in groups
    }
    components = defaultdict(list)
    for group_index, levels in enumerate(rats[factors].iloc[first_rows].itertuples(index=False, name=None)):
        if group_cells[group_index] >= 0:
            components[component_indices.get(levels, -1 - group_index)].append(group_index)
    paired_groups = [group for groups in components.values() if len(groups) > 1 for group in groups]
    if not paired_groups:
        return None
    replicate_indices = grouped.cumcount().to_numpy()
    if pair_labels is not None:
        is_labelled = np.isin(group_indices, paired_groups) & (pair_labels != "").to_numpy()
        replicate_indices = np.where(is_labelled, pd.factorize(pair_labels)[0], len(rats) + np.arange(len(rats)))
    return YokedSets(group_indices, replicate_indices, group_cells, list(components.values()))
