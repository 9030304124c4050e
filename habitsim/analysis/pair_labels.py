"""Read the column of recorded data that identifies each subject's yoked set."""

from collections.abc import Sequence

import numpy as np

from habitsim.analysis.rows import Rows
from habitsim.analysis.yoked_sets import PAIR_COLUMN
from habitsim.design.blueprint import Blueprint


def read_pair_labels(
    rows: Rows, blueprint: Blueprint, subject_rows: Sequence[np.ndarray], arms: Sequence[int]
) -> list[str] | None:
    """Return each subject's label ("" if it has none), or None if the data have no PAIR_COLUMN.

    `subject_rows` and `arms` have each subject's row indices and arm index. Letter case is ignored, and 1.0 is 1.
    """
    if PAIR_COLUMN not in rows.table:
        return None
    normalized_labels = rows.table[PAIR_COLUMN].str.casefold().str.replace(r"^0*(\d+)([.,]0*)?$", r"\1", regex=True)
    cells = np.where(rows.missing(PAIR_COLUMN), "", normalized_labels.to_numpy())
    yoked_groups = [levels for component in blueprint.yoked_groups for levels in component]
    labels = []
    subject_names: dict[tuple[int, str], str] = {}
    for row_indices, arm in zip(subject_rows, arms, strict=True):
        labelled_rows = row_indices[cells[row_indices] != ""]
        group_index = arm // len(blueprint.versions)
        if not len(labelled_rows) or blueprint.groups[group_index] not in yoked_groups:
            labels.append("")
            continue
        label = cells[labelled_rows[0]]
        name = rows.table["rat"][labelled_rows[0]]
        if len(conflicts := labelled_rows[cells[labelled_rows] != label]):
            raise rows.error(conflicts[0], f"rat {name!r} has {PAIR_COLUMN} {label!r} and {cells[conflicts[0]]!r}")
        if (group_index, label) in subject_names:
            raise rows.error(
                labelled_rows[0],
                f"rats {subject_names[group_index, label]!r} and {name!r} are in the same group, and both have "
                f"{PAIR_COLUMN} {label!r}. A label must identify one rat in each group",
            )
        subject_names[group_index, label] = name
        labels.append(label)
    return labels
