"""Score the columns of one measure: a single column, or one for each session or block."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from habitsim.design.layout import Layout
from habitsim.design.measures import Count, Custom, Expectation, Mean, Measure, PerMinute, Propensity, Rate, TrialCount

# These methods use the rat column only as a grouping key. A subclass that overrides `score` may use it otherwise.
GROUPWISE_SCORE_METHODS = frozenset(
    measure_type.score for measure_type in (Count, Expectation, Mean, PerMinute, Propensity, Rate, TrialCount)
)


def score_columns(measures: Sequence[Measure], steps: pd.DataFrame, layout: Layout, rats: np.ndarray) -> np.ndarray:
    """Return a measure x rat array of scores. `measures` differ only in `part`, and `steps` has their selected rows."""
    measure = measures[0]
    if not measure.part:
        return np.tile(measure.score(steps, layout).reindex(rats).to_numpy(float), (len(measures), 1))
    if type(measure).score in GROUPWISE_SCORE_METHODS or type(measure).score is Custom.score:
        return _score_in_one_call(measures, steps, layout, rats)
    scores = np.full((len(measures), len(rats)), np.nan)
    steps_by_part = dict(iter(steps.groupby(measure.parts(steps))))
    for row, column_measure in zip(scores, measures, strict=True):
        if column_measure.part in steps_by_part:
            row[:] = column_measure.score(steps_by_part[column_measure.part], layout).reindex(rats).to_numpy(float)
    return scores


def _score_in_one_call(
    measures: Sequence[Measure], steps: pd.DataFrame, layout: Layout, rats: np.ndarray
) -> np.ndarray:
    """Group the rows by a key for each (part, rat) pair, so that one groupby scores every part."""
    measure = measures[0]
    stride = int(rats.max()) + 1
    row_keys = measure.parts(steps).to_numpy() * stride + steps["rat"].to_numpy()
    if isinstance(measure, Custom):
        # Its function may read the rat column. A copy has consolidated blocks, which makes slicing faster.
        scores = measure._score_groups(steps.copy(), row_keys)
    else:
        scores = measure.score(steps.assign(rat=row_keys), layout)
    keys = np.add.outer([column_measure.part * stride for column_measure in measures], rats)
    return scores.reindex(keys.ravel()).to_numpy(float).reshape(keys.shape)
