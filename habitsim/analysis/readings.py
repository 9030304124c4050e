"""A subject's recorded numbers, arranged for a likelihood. Each is a *reading*, of one or more units of trials."""

from typing import NamedTuple

import numpy as np

from habitsim.analysis.filling import Gaps, choice_actions
from habitsim.analysis.rows import Rows
from habitsim.design.blueprint import Blueprint
from habitsim.design.timeline import changes
from habitsim.lab.responses import UNIT, Family

OVERSHOOT = 0.25  # by which a scored proportion may pass 0 or 1


class Readings(NamedTuple):
    family: Family
    units: np.ndarray  # UNIT records, up to the last reading
    values: np.ndarray  # unit x column: at a reading's last unit, its response or counts. Otherwise NaN
    unit_of: np.ndarray  # each trial's, or -1
    trials: np.ndarray  # for each unit, those that have been run when it is over, in whatever order they came
    rows: np.ndarray  # of the data, for each unit that ends a reading. Otherwise -1
    gaps: Gaps | None = None  # what the data leave open
    is_open: bool = False  # whether its fillings can differ
    is_ordered: bool = True  # whether the order of the units is known

    @property
    def scored(self) -> np.ndarray:
        return ~np.isnan(self.values[:, 0])

    def up_to(self, unit: int) -> Readings:
        """Without the readings that end after this unit."""
        values = self.values.copy()
        values[unit + 1 :] = np.nan
        return self._replace(values=values)


def response_values(rows: Rows, blueprint: Blueprint) -> np.ndarray | None:
    """Each row's recorded response, if the data have any."""
    if not blueprint.scoring:
        return None
    recorded = blueprint.scoring.recorded
    values = rows.numbers(recorded.name, recorded.kind == "count", 0 if recorded.is_counted else -np.inf)
    slack = OVERSHOOT if recorded.kind == "proportion" else recorded.step / 2
    hint = " For percentages, declare a rating with bounds=(0, 100)" * (recorded.kind == "proportion")
    rows.refuse(
        (values < recorded.low - slack) | (values > recorded.high + slack),
        lambda row: f"{recorded.name} is {values[row]:g}, but runs from {recorded.low:g} to {recorded.high:g}.{hint}",
    )
    return None if np.isnan(values).all() else values


def response_readings(
    rows: Rows,
    blueprint: Blueprint,
    values: np.ndarray,
    kind: np.ndarray,
    session: np.ndarray,
    row: np.ndarray,
    unit: np.ndarray,
    latest: np.ndarray | None = None,
) -> Readings:
    """From each trial's `kind`, `session`, `row` of the data and `unit`."""
    assert blueprint.scoring is not None
    recorded, row = blueprint.scoring.recorded, np.where(np.isnan(values[row]), -1, row)
    unscored = np.setdiff1d(row, np.append(row[unit >= 0], -1))
    rows.refuse(unscored >= 0, f"the scenario does not score {recorded.name} there", unscored)
    row_of = np.full(unit.max(initial=-1) + 2, -1)
    np.maximum.at(row_of, unit, np.where(unit >= 0, row, -1))
    advice = f"the scenario has one {recorded.name} for each {recorded.per}, and this row is only part of one"
    rows.refuse(row != np.where(unit >= 0, row_of[unit], row), advice, row_of[unit])
    units, unit, unit_rows, trials = _arranged(unit, row, session, blueprint.scoring.exposures(kind), latest)
    own = np.where(unit_rows >= 0, values[unit_rows], np.nan)
    own = own * units["exposure"] if recorded.kind == "rate" else own
    return Readings(Family.of(recorded), units, own[:, None], unit, trials, unit_rows)


def count_readings(
    blueprint: Blueprint, counts: np.ndarray, session: np.ndarray, row: np.ndarray, latest: np.ndarray
) -> Readings:
    """The same for row x action of `counts`. `row` is -1 for a trial whose choice was not counted."""
    unit = np.where(row >= 0, np.unique(np.append(row, -1), return_inverse=True)[1][:-1] - 1, -1)
    units, unit, unit_rows, trials = _arranged(unit, row, session, np.ones(len(row)), latest)
    return Readings(Family.of(None), units, counts[unit_rows][:, choice_actions(blueprint)], unit, trials, unit_rows)


def _arranged(
    unit: np.ndarray, row: np.ndarray, session: np.ndarray, exposure: np.ndarray, latest: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Units in the order that they end; each trial's; the row that each one ends, or -1; and the trials until then.

    `latest` is the last place that each trial may take in a shuffle.
    """
    scored, count = np.flatnonzero(unit >= 0), unit.max(initial=-1) + 1
    ends, lasts = np.zeros((2, count), int)
    np.maximum.at(ends, unit[scored], scored if latest is None else latest[scored])
    lasts[unit[scored]] = scored
    order = np.lexsort((lasts, ends))
    order = order[: np.flatnonzero(row[lasts[order]] >= 0).max(initial=-1) + 1]
    place = np.full(count + 1, -1)
    place[order] = np.arange(len(order))
    unit, own_row, units = place[unit], row[lasts[order]], np.zeros(len(order), UNIT)
    used, reading = np.unique(own_row, return_inverse=True)
    closing = np.zeros(len(used), int)
    closing[reading] = np.arange(len(order))
    exposures = np.bincount(unit[unit >= 0], exposure[unit >= 0])
    units["reading"], units["opens"] = np.where(own_row >= 0, closing[reading], -1), changes(session[lasts[order]])
    units["share"] = exposures / np.bincount(reading, exposures)[reading]
    units["parts"], units["exposure"] = np.bincount(reading)[reading], np.bincount(reading, exposures)[reading]
    return units, unit, np.where(units["reading"] == np.arange(len(order)), own_row, -1), ends[order] + 1
