"""A chunk is some rats of one condition. A worker runs the same rats of several conditions as one Mesa batch."""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import mesa
import numpy as np
import pandas as pd

from habitsim.lab.cohort import Cohort
from habitsim.runs.shipping import unpack
from habitsim.runs.start_method import preserve_start_method
from habitsim.runs.study import Condition

SELDOM = 200_001  # new objects between collections


class Chunk(NamedTuple):
    """Places `start` up to `stop` (from 0) in each group of one condition."""

    condition: int
    start: int
    stop: int


class Finished(NamedTuple):
    chunk: Chunk
    rats: pd.DataFrame
    steps: pd.DataFrame | bytes | None  # bytes are Parquet
    seconds: float


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A batch makes enough agents and rows to set off full garbage collections, which cost more than the rats do."""
    usual = gc.get_threshold()
    gc.set_threshold(SELDOM)
    try:
        yield
    finally:
        if usual[0] != SELDOM:  # or another thread will
            gc.set_threshold(*usual)
            gc.collect(1)


@_collecting_seldom()
def run_chunks(
    conditions: Sequence[Condition] | bytes, chunks: Sequence[Chunk], keep: str, encode: bool
) -> list[Finished]:
    """With `encode`, the steps come back ready to write, so that workers do that work too."""
    labels, protocols = zip(*(unpack(conditions) if isinstance(conditions, bytes) else conditions), strict=True)
    began, (_, start, stop) = time.perf_counter(), chunks[0]
    grid = {"experiment": protocols, "rats": stop - start, "skip_rats": start, "keep": keep}
    with preserve_start_method():
        rows = mesa.batch_run(Cohort, grid | {"stride": "experiment", "keep_minds": False}, display_progress=False)
    tables = []
    for own_labels, protocol in zip(labels, protocols, strict=True):
        count = (stop - start) * len(protocol.groups)
        own, rows = rows[:count], rows[count:]
        template, steps = own[0]["tables"].take()
        rats = _build_rats_table(own, template.dtypes)
        for table in (rats,) if steps is None else (rats, steps):
            for place, (name, value) in enumerate(own_labels.items(), start=1):
                column = pd.Categorical([value]).repeat(len(table)) if isinstance(value, str) else value
                if name in table:  # a parameter called time or duration takes the place of ours
                    del table[name]
                table.insert(place, name, column)
        if encode and steps is not None:
            steps = steps.to_parquet(index=False, use_dictionary=list(steps.select_dtypes(exclude=float)))
        tables.append((rats, steps))
    seconds = (time.perf_counter() - began) / len(chunks)
    return [Finished(chunk, *each, seconds) for chunk, each in zip(chunks, tables, strict=True)]


def _build_rats_table(rows: list[dict[str, Any]], dtypes: pd.Series) -> pd.DataFrame:
    """Convert `mesa.batch_run` rows to a table. The float columns are built as one block, for speed."""
    is_float = dtypes == "float64"
    float_names = dtypes.index[is_float].tolist()
    floats = pd.DataFrame(np.array([[row[name] for name in float_names] for row in rows], float), columns=float_names)
    others = {name: pd.Series([row[name] for row in rows], dtype=dtype) for name, dtype in dtypes[~is_float].items()}
    return pd.concat([pd.DataFrame(others), floats], axis=1)[dtypes.index]


def joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Chunks' tables end to end. Text stays categorical even where conditions have different names in it."""
    table = pd.concat(tables, ignore_index=True)
    for name in tables[0].select_dtypes("category"):
        if table[name].dtype != "category":
            categories = dict.fromkeys(label for part in tables for label in part[name].cat.categories)
            table[name] = pd.Categorical(table[name], list(categories))
    return table
