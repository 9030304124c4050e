"""Read data of any form."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from habitsim.analysis.blocks import read_blocks
from habitsim.analysis.forms import BLOCKS, DECISIONS
from habitsim.analysis.given import OUR_MARK, given_parameters
from habitsim.analysis.pair_labels import read_pair_labels
from habitsim.analysis.readings import response_values
from habitsim.analysis.records import Records
from habitsim.analysis.rows import Rows
from habitsim.analysis.scores import Scores, read_scores
from habitsim.analysis.sheets import Data
from habitsim.analysis.subjects import read_decisions
from habitsim.analysis.yoked_sets import PAIR_COLUMN
from habitsim.design.parameters import Parameter
from habitsim.errors import HabitsimError
from habitsim.lab.protocol import Protocol


def read_data(
    data: Data,
    protocol: Protocol,
    columns: Mapping[str, str | None] | None = None,
    parameters: Mapping[str, Parameter] | None = None,
    settings: Collection[str] = (),
    purpose: str = "fit",
    by: Sequence[str] = (),
) -> Records | Scores:
    """Read and check the data, to "fit", "replay" or "compare". Any fault is reported with its row."""
    parameters = parameters or {}
    optional_columns = [*parameters, OUR_MARK, "model", "source", "time"]
    reads_pairs = purpose == "compare" and bool(protocol.blueprint.yoked_groups)
    if reads_pairs:
        optional_columns.append(PAIR_COLUMN)
    rows = Rows(data, protocol.blueprint, by, optional_columns, columns or {})
    is_ours = OUR_MARK in rows.table or rows.form not in (DECISIONS, BLOCKS)
    for name in ("model", "source") if is_ours else ():
        if name in rows.table and name not in protocol.blueprint.factors and rows.table[name].nunique() > 1:
            raise HabitsimError(
                f"These rows are from several {name}s, whose rats share numbers. Keep one {name}'s rows."
            )
    if rows.form not in (DECISIONS, BLOCKS):
        if mapped := [name for name in parameters if rows.mapped.get(name)]:
            raise HabitsimError(f"A column can set {mapped[0]} only for data that have trials or blocks.")
        return read_scores(rows, protocol, reads_pairs)
    given = functools.partial(
        given_parameters, rows, parameters=parameters, settings=settings, replaying=purpose == "replay"
    )
    if rows.form == DECISIONS and not _are_scored_trials(rows, protocol):
        records = read_decisions(rows, protocol, given, by)
    else:
        if "time" in rows.table:
            rows.remarks.append("The column time is not read: the design gives these rows their times.")
        records = read_blocks(rows, protocol, given, by, purpose != "compare")
    if not reads_pairs:
        return records
    subject_rows = [subject.rows for subject in records.subjects]
    arms = [subject.arm for subject in records.subjects]
    return replace(records, pair_labels=read_pair_labels(rows, protocol.blueprint, subject_rows, arms))


def _are_scored_trials(rows: Rows, protocol: Protocol) -> bool:
    """Steps that have a response, and leave trials out. Those were not scored, but the subject still had them."""
    blueprint = protocol.blueprint
    if not blueprint.scoring or blueprint.scoring.recorded.per != "trial" or blueprint.longest_trials.max() > 1:
        return False
    if response_values(rows, blueprint) is None:
        return False
    for kinds in (np.unique(arm.sequence).tolist() for arm in blueprint.arms):  # only their numbers tell some apart
        if len({(blueprint.labels[each], blueprint.likenesses[each]) for each in kinds}) > len(
            {blueprint.labels[each] for each in kinds}
        ):
            return True
    trials = rows.table.assign(trial=rows.numbers("trial", whole=True))
    by_session = trials.groupby([name for name in ("rat", *blueprint.factors, "session") if name in trials])["trial"]
    ends = by_session.agg(["min", "max", "size"]).sort_values("min")
    before = ends["max"].groupby(level=list(range(ends.index.nlevels - ("session" in trials)))).shift().fillna(0)
    return bool(
        np.any(ends["max"] - ends["min"] >= ends["size"]) or np.any((ends["min"] > 1) & (ends["min"] > before + 1))
    )
