"""The scenario's measures in the data: each subject's scores, or only the groups' means."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from habitsim.analysis.forms import MEANS, PARTS, SERIES, series_of
from habitsim.analysis.ordering import session_ranks, subject_numbers
from habitsim.analysis.pair_labels import read_pair_labels
from habitsim.analysis.readings import OVERSHOOT
from habitsim.analysis.records import arms_of
from habitsim.analysis.rows import Rows
from habitsim.analysis.statistics import summarise
from habitsim.analysis.yoked_sets import PAIR_COLUMN
from habitsim.design.measures import Mean
from habitsim.errors import HabitsimError
from habitsim.fingerprint import Fingerprint
from habitsim.lab.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Scores:
    """`summary` is as a run's. `rats` has each subject's name, levels and measures, unless the data are only means."""

    rats: pd.DataFrame | None
    summary: pd.DataFrame
    files: list[Path]
    remarks: list[str]

    @classmethod
    def of(cls, rats: pd.DataFrame, protocol: Protocol, files: list[Path], remarks: list[str]) -> Scores:
        blueprint = protocol.blueprint
        scored_columns = set(rats.columns[rats.notna().any()])
        if not (measures := [name for name in blueprint.measures if name in scored_columns]):
            raise HabitsimError(f"The data give none of the measures of {protocol.scenario.name}.")
        rats = rats[[*rats.columns.difference(blueprint.measures, sort=False), *measures]]
        summary = summarise(rats.sort_values(list(blueprint.factors), kind="stable"), list(blueprint.factors), measures)
        return cls(rats, summary[summary["n"] > 0].reset_index(drop=True), files, remarks)

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(self.summary["measure"]))

    def digest(self) -> str:
        return Fingerprint([each.to_csv() for each in (self.rats, self.summary) if each is not None]).digest()


def read_scores(rows: Rows, protocol: Protocol, reads_pairs: bool = False) -> Scores:
    """With `reads_pairs`, the rats table keeps the data's PAIR_COLUMN."""
    blueprint, arms = protocol.blueprint, arms_of(rows, protocol, needed=False)
    levels = pd.DataFrame(protocol.levels_of(arms), rows.table.index)[list(blueprint.factors)]
    for name in (name for name in PARTS if name in rows.table and name not in levels):
        raise HabitsimError(
            f"A measure's name and number say which trials it covers, so a column {name} cannot. Number sessions "
            f"through all the phases that the measure covers, and add --column {name}= to leave the column out."
        )
    if rows.form == MEANS:
        return Scores(None, _means(rows, protocol, arms, levels), rows.files, rows.remarks)
    cells = _series(rows, protocol) if rows.form == SERIES else _columns(rows, protocol)
    when = cells.groupby("row")["when"].first().reindex(rows.table.index, fill_value=0).to_numpy()
    subject = subject_numbers(rows, arms, when, False)
    rows.refuse(pd.DataFrame([subject, when]).T.duplicated(), "rat {rat!r} has another row for the same scores")
    _require_possible(rows, protocol, arms, cells := cells.dropna())
    scores = cells.assign(subject=subject[cells["row"]]).pivot_table("score", "subject", "measure", "first")
    rats = levels.assign(rat=rows.table["rat"].astype(str))[["rat", *levels]].groupby(subject).first()
    if reads_pairs:
        subject_rows = [np.flatnonzero(subject == index) for index in rats.index]
        pair_labels = read_pair_labels(rows, blueprint, subject_rows, [arms[indices[0]] for indices in subject_rows])
        if pair_labels is not None:
            rats[PAIR_COLUMN] = pair_labels
    return Scores.of(rats.join(scores), protocol, rows.files, rows.remarks)


def _columns(rows: Rows, protocol: Protocol) -> pd.DataFrame:
    names = [name for name in protocol.blueprint.measures if name in rows.table]
    row_indices = np.tile(rows.table.index, len(names))
    scores = np.concatenate([rows.numbers(name) for name in names])
    return pd.DataFrame({"row": row_indices, "measure": np.repeat(names, len(rows.table)), "when": 0, "score": scores})


def _series(rows: Rows, protocol: Protocol) -> pd.DataFrame:
    """Measures that are taken by session or block, with a row for each of those."""
    found = []
    for name, by in series_of(protocol.blueprint).items():
        if name in rows.table:
            part = session_ranks(rows.table[by]) if by in rows.table else None
            if part is None or not (part > 0).all():
                raise HabitsimError(f"{name} is taken by {by}, so the data need a column {by}, numbered from 1.")
            found.append(_cells(rows, name, [f"{name}_{each:g}" for each in part], part))
    return pd.concat(found)


def _cells(rows: Rows, column: str, measure: object, when: object) -> pd.DataFrame:
    return pd.DataFrame({"row": rows.table.index, "measure": measure, "when": when, "score": rows.numbers(column)})


def _require_possible(rows: Rows, protocol: Protocol, arms: np.ndarray, cells: pd.DataFrame) -> None:
    """Each score is of a measure that its group has, and is one that the measure can take."""
    blueprint = protocol.blueprint
    row_indices = cells["row"].to_numpy()
    scores = cells["score"].to_numpy()
    cell_groups = cells.groupby([arms[row_indices], "measure"], sort=False).indices
    for (arm, name), cell_indices in sorted(cell_groups.items(), key=lambda item: item[1][0]):
        places = row_indices[cell_indices]
        if (measure := blueprint.arms[arm].measures.get(name)) is None:
            raise rows.error(places[0], f"its group has no measure {name}")
        low, high = measure.bounds
        if (
            blueprint.scoring
            and isinstance(measure, Mean)
            and measure.column == (kind := blueprint.scoring.recorded).name
        ):
            slack = OVERSHOOT * (kind.kind == "proportion")
            low, high = kind.low - slack, kind.high + slack
        if (stray := (scores[cell_indices] < low) | (scores[cell_indices] > high)).any():
            score = scores[cell_indices][stray][0]
            raise rows.error(
                places[stray][0], f"{name} is {score:g}, which is {'below' if score < low else 'above'} what it can be"
            )


def _means(rows: Rows, protocol: Protocol, arms: np.ndarray, levels: pd.DataFrame) -> pd.DataFrame:
    """The error is the `sem`; or else follows from the `sd` or the 95% interval, with `n`."""
    measures = protocol.blueprint.measures
    if "measure" not in rows.table and len(measures) != 1:
        raise HabitsimError(f"Group means need a column measure, with one of: {', '.join(measures[:30])}.")
    names = pd.Series(measures)[rows.coded("measure", measures, False) if "measure" in rows.table else 0 * arms]
    mean, n = rows.numbers("mean"), rows.numbers("n", whole=True, least=0)
    sem, sd = (rows.numbers(name, least=0) for name in ("sem", "sd"))
    low, high = rows.numbers("ci_low"), rows.numbers("ci_high")
    half, slack = (high - low) / 2, 1e-9 * abs(mean)
    rows.refuse(half < 0, "its ci_high is below its ci_low")
    rows.refuse((mean < low - slack) | (mean > high + slack), "its mean is not between its ci_low and its ci_high")
    rows.refuse(np.isnan(sem) & (sd >= 0) & ~(n > 0), "its sd needs an n")
    reach, from_sd = stdtrit(np.where(np.isnan(n), np.inf, np.maximum(n - 1, 1)), 0.975), sd / np.sqrt(np.maximum(n, 1))
    rows.refuse(
        abs(sem - from_sd) > 0.25 * np.fmax(sem, from_sd) + 0.005, "its sem is not its sd over the root of its n"
    )
    sem = np.where(np.isnan(sem), np.where(np.isnan(sd), half / reach, from_sd), sem)
    table = levels.assign(measure=names.to_numpy(), n=pd.array(n, "Int64"), mean=mean, sem=sem)
    rows.refuse(table.duplicated([*levels, "measure"]), "its group has another row for this measure")
    _require_possible(rows, protocol, arms, _cells(rows, "mean", table["measure"], 0).dropna())
    if not len(known := np.flatnonzero(~np.isnan(mean))):
        raise HabitsimError("The data has no means: every cell is empty.")
    table = table.assign(ci_low=mean - reach * sem, ci_high=mean + reach * sem, unit="rat", note="").iloc[known]
    order = table.assign(place=table["measure"].map(measures.index)).sort_values([*levels, "place"]).index
    return table.loc[order].reset_index(drop=True)
