"""Take the scenario's measures from recorded trials. One that hangs on what the data leave open is left empty."""

import numpy as np
import pandas as pd

from habitsim.analysis.records import Records, Subject
from habitsim.analysis.scores import Scores
from habitsim.analysis.yoked_sets import PAIR_COLUMN
from habitsim.lab.apparatus import ENDS_TRIAL, KIND, MOVE, NEXT_STATE, SESSION, TIME
from habitsim.lab.log import StepLog
from habitsim.lab.protocol import Protocol
from habitsim.lab.responses import CHOICES
from habitsim.lab.tables import measure_table, steps_table

STEPS_AT_ONCE = 500_000
FAR_OFF = 1e6  # stands for a response that the data lack, to show which scores hang on one


def recorded_scores(protocol: Protocol, records: Records) -> pd.DataFrame:
    """A row for each subject, and a column for each measure that some subject has."""
    subjects, arms = records.subjects, np.array([subject.arm for subject in records.subjects])
    if not (subjects[0].readings and subjects[0].readings.gaps):
        played = np.concatenate([subject.rows for subject in subjects])
        steps = records.steps.iloc[played].reset_index(drop=True)
        steps["rat"] = np.repeat(np.arange(len(arms)), [len(subject.rows) for subject in subjects])
        versions = [steps]
        if (
            (scoring := protocol.blueprint.scoring)
            and (name := scoring.recorded.name) in steps
            and subjects[0].readings
        ):
            unread = np.concatenate([_unread(protocol, each, each.script, _trials(each.script)) for each in subjects])
            versions.append(steps.assign(**{name: steps[name].mask(unread, FAR_OFF)}))
        tables = [measure_table(each, protocol.blueprint, np.arange(len(arms)), arms, True) for each in versions]
        return _agreed(tables).dropna(axis=1, how="all")
    size = STEPS_AT_ONCE // protocol.steps_per_rat + 1
    parts = (_from_blocks(protocol, subjects[first : first + size]) for first in range(0, len(subjects), size))
    return pd.concat(parts, ignore_index=True).dropna(axis=1, how="all")


def as_scores(protocol: Protocol, records: Records) -> Scores:
    scores, blueprint = recorded_scores(protocol, records), protocol.blueprint
    arms = np.array([subject.arm for subject in records.subjects])
    rats = pd.DataFrame({"rat": [subject.name for subject in records.subjects], **protocol.levels_of(arms)})
    if records.pair_labels is not None:
        rats[PAIR_COLUMN] = records.pair_labels
    wanted = pd.DataFrame([dict.fromkeys(blueprint.arms[arm].measures, True) for arm in arms]).notna()
    lacking = wanted & scores.reindex(columns=wanted.columns).isna()
    remarks = [
        f"The data do not give {_listed(names)}."
        for names in [wanted.columns.difference(scores.columns, sort=False)]
        if len(names)
    ]
    if (partly := lacking[list(scores)]).any(axis=None):
        remarks.append(
            f"{partly.any(axis=1).sum():,} of the subjects have no score for {_listed(partly.columns[partly.any()])}."
        )
    return Scores.of(rats.join(scores), protocol, records.files, records.remarks + remarks)


def _listed(names: pd.Index) -> str:
    return " or ".join(names[:6]) + f", or {len(names) - 6:,} more" * (len(names) > 6)


def _from_blocks(protocol: Protocol, subjects: list[Subject]) -> pd.DataFrame:
    """The scores on which three very different fillings agree."""
    blueprint, arms, tables = protocol.blueprint, np.array([subject.arm for subject in subjects]), []
    roster = pd.DataFrame({"rat": np.arange(len(subjects)), **protocol.levels_of(arms)})
    for filled in zip(*(_extremes(protocol, subject) for subject in subjects), strict=True):
        trial, script, response = map(np.concatenate, zip(*filled, strict=True))
        log = StepLog(blueprint.layout, None, np.empty(0, bool), len(script), 0)
        log.size, rat = len(script), roster["rat"].repeat([len(each[0]) for each in filled])
        log.codes[:] = np.column_stack([rat, trial, script[:, [KIND, MOVE, NEXT_STATE]]])
        log.clock[:] = (script[:, [SESSION, TIME]] / [1, 1e6])[: len(log.clock)]
        steps = steps_table(log, protocol, roster).drop(columns="p_action")
        steps = steps.assign(**{blueprint.scoring.recorded.name: response}) if blueprint.scoring else steps
        tables.append(measure_table(steps, blueprint, roster["rat"].to_numpy(), arms, True))
    return _agreed(tables)


def _agreed(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return tables[0].where(np.all([np.isclose(tables[0], each, 1e-9, 1e-12) for each in tables], axis=0))


def _trials(script: np.ndarray) -> np.ndarray:
    """Each decision's trial, from 0."""
    return np.cumsum(script[:, ENDS_TRIAL]) - script[:, ENDS_TRIAL]


def _unread(protocol: Protocol, subject: Subject, script: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Whether each step is of a trial that the design scores, and for which the data have no response."""
    readings, scoring = subject.readings, protocol.blueprint.scoring
    if not (scoring and readings and readings.family.kind != CHOICES):
        return np.zeros(len(script), bool)
    reading = np.append(readings.units["reading"], -1)[readings.unit_of[trials]]
    return scoring.is_scored[script[:, KIND]] & (reading < 0)


def _extremes(protocol: Protocol, subject: Subject) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each filling, every step's trial, row of a script, and response. The second is bent where it may be."""
    blueprint, readings, found = protocol.blueprint, subject.readings, []
    assert readings is not None and readings.gaps is not None
    gaps, layout = readings.gaps, blueprint.layout
    for number, (script, slots) in enumerate(zip(*gaps.extremes(blueprint), strict=True)):
        trial, response = np.arange(len(script)) + 1, _responses(protocol, subject, is_bent=number == 1)[slots]
        if number == 1:  # a session may have been shorter, and a trial may have gone on with any later move
            is_idle = ~np.isin(layout.move_action[script[:, MOVE]], gaps.counted_actions)
            is_idle &= ~np.isin(script[:, NEXT_STATE], gaps.states) & np.isnan(response)
            kept = ~(gaps.may_be_absent[slots] & is_idle)
            response[_unread(protocol, subject, script, slots)] = FAR_OFF
            open_ = np.flatnonzero(blueprint.longest_trials[script[:, KIND]] > 1)
            open_ = open_[np.unique(np.column_stack([script[open_, KIND], gaps.part[slots][open_]]), True, axis=0)[1]]
            rows, moves = np.nonzero(layout.move_state != layout.move_state[script[open_, MOVE]][:, None])
            later = script[open_[rows]]
            later[:, MOVE] = moves
            later[:, NEXT_STATE] = blueprint.plan.chances[blueprint.plan.rule_of[later[:, KIND], moves]].argmax(axis=1)
            order = np.argsort(trial := np.append(trial[kept], trial[open_[rows]]), kind="stable")
            trial, script = trial[order], np.vstack([script[kept], later])[order]
            response = np.append(response[kept], np.full(len(later), np.nan))[order]
        found.append((trial, script, response))
    return found


def _responses(protocol: Protocol, subject: Subject, is_bent: bool) -> np.ndarray:
    """On each unit's last trial. A reading of several units is spread evenly, or if bent is all in the last."""
    readings, scoring = subject.readings, protocol.blueprint.scoring
    assert readings is not None
    response, units = np.full(len(readings.unit_of), np.nan), readings.units
    if scoring and readings.family.kind != CHOICES and len(known := np.flatnonzero(units["reading"] >= 0)):
        reading, lasts = units["reading"][known], np.zeros(len(units) + 1, int)
        lasts[readings.unit_of] = np.arange(len(response))
        per = {"rate": units["exposure"], "count": units["parts"]}.get(scoring.recorded.kind, np.ones(len(units)))
        spread = units["parts"][known] * (known == reading) if is_bent else 1
        response[lasts[known]] = readings.values[reading, 0] / per[known] * spread
    return response
