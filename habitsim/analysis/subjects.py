"""Turn recorded choices into scripts that a model can replay."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from habitsim.analysis.agreement import Decisions, check_agreement
from habitsim.analysis.clock import recorded_clock
from habitsim.analysis.covariates import read_covariates
from habitsim.analysis.given import Given
from habitsim.analysis.ordering import right_through, subject_numbers, trial_numbers
from habitsim.analysis.readings import response_readings, response_values
from habitsim.analysis.records import Records, Subject, arms_of, origins_of
from habitsim.analysis.rows import Rows
from habitsim.design.blueprint import Blueprint
from habitsim.design.timeline import changes
from habitsim.errors import HabitsimError
from habitsim.lab.apparatus import ENDS_TRIAL, KIND, SESSION, script_of
from habitsim.lab.protocol import Protocol
from habitsim.lab.tables import clock_columns


def read_decisions(rows: Rows, protocol: Protocol, given_to: Given, by: Sequence[str]) -> Records:
    """Check rows that are decisions. Any fault is reported with its row, and no row is dropped."""
    blueprint = protocol.blueprint
    variables = blueprint.factors | blueprint.counterbalanced
    sessions = "session" in rows.table and "session" not in variables
    trial, arms = trial_numbers(rows), arms_of(rows, protocol)
    subject = subject_numbers(rows, arms, trial, sessions)
    trial = right_through(rows, subject, trial) if sessions else trial
    kind = _kinds(rows, blueprint, arms)
    state, move, after = _moves(rows, blueprint, kind)
    stray = (np.bincount(subject)[subject] == 1) & (move < 0)
    rows.refuse(stray, "{rat!r} has no other row and no response. If this is a total or a note, delete it")
    order = np.lexsort((trial, subject))
    decisions = Decisions(order, *(column[order] for column in (subject, arms, trial, kind, state, move, after)))
    clock, place = recorded_clock(rows, decisions, blueprint, sessions), np.argsort(order)
    check_agreement(rows, decisions, blueprint, clock)
    given = given_to(subject)

    layout, acted = blueprint.layout, (move >= 0) & (move != blueprint.layout.pavlovian)
    phases, types = (pd.Categorical(names, list(dict.fromkeys(names))) for names in zip(*blueprint.labels, strict=True))
    events = {
        "trial": trial,
        **{
            n: each
            for n, each in clock_columns(blueprint, kind, *(c[place] for c in clock)).items()
            if n not in variables
        },
        "phase": phases[kind],
        "trial_type": types[kind],
        "state": pd.Categorical.from_codes(state, layout.states),
        "action": pd.Categorical.from_codes(np.where(acted, layout.move_action[move], -1), layout.named_actions),
        "next_state": pd.Categorical.from_codes(after, layout.states),
        "reward": np.where((move >= 0) & (after >= 0), blueprint.plan.rewards[kind, after], np.nan),
    }
    labels = {"rat": rows.table["rat"].astype(str)} | protocol.levels_of(arms)
    steps = pd.DataFrame(labels | events)
    origins, subjects = origins_of(rows), _subjects(rows, decisions, clock, blueprint, given)
    if sessions and (rows.table["session"] != steps["session"].astype(str)).any():
        origins.insert(origins.shape[1] - 1, "recorded_session", rows.table["session"].astype(str))
    if blueprint.scoring and (values := response_values(rows, blueprint)) is not None:
        steps[name := blueprint.scoring.recorded.name] = values
        rows.refuse((move < 0) & ~np.isnan(values), f"it has {name}, but no decision. Give its state and next_state")
        subjects = [_with_readings(each, rows, blueprint, values) for each in subjects]
        rows.remarks += [
            f"The likelihood is of {name}, given the choices. --column {name}= scores those instead."
        ] * bool(layout.named_actions)
    return Records(
        steps,
        origins,
        subjects,
        rows.files,
        _missed(decisions, blueprint) + _skipped(decisions, blueprint) + rows.remarks,
        read_covariates(rows, subject, by, protocol.levels_of(arms)),
    )


def _kinds(rows: Rows, blueprint: Blueprint, arms: np.ndarray) -> np.ndarray:
    """Each row's kind of trial, from its group and whichever of its phase and trial type it gives."""
    labels, wanted = blueprint.labels, pd.DataFrame({"arm": arms})
    for column, names in zip(("phase", "trial_type"), zip(*labels, strict=True), strict=True):
        known = np.array([*dict.fromkeys(names), ""], object)
        wanted[column] = known[rows.coded(column, known[:-1].tolist())] if column in rows.table else ""
    fitting = defaultdict(list)
    for arm in np.unique(arms):
        for kind in np.unique(blueprint.arms[arm].sequence):
            for phase, trial_type in ((a, b) for a in (labels[kind][0], "") for b in (labels[kind][1], "")):
                fitting[arm, phase, trial_type].append(kind)
    kinds = np.zeros(len(arms), int)
    for key, positions in wanted.groupby(list(wanted), sort=False).indices.items():
        if not (found := fitting[key]):
            raise rows.error(positions[0], "its group has no such phase and trial type")
        for place, column in enumerate(("phase", "trial_type")):
            if len(options := dict.fromkeys(labels[kind][place] for kind in found)) > 1:
                raise rows.error(positions[0], f"it needs a {column}: one of {', '.join(list(options)[:30])}")
        if not blueprint.are_alike(found):
            raise rows.error(positions[0], "different trials share its phase and trial type")
        kinds[positions] = found[0]
    return kinds


def _moves(rows: Rows, blueprint: Blueprint, kind: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's state, move and next state. A forced move need not be written."""
    layout, plan = blueprint.layout, blueprint.plan
    action = rows.coded("action", layout.actions)
    state, after = (rows.coded(column, layout.states) for column in ("state", "next_state"))
    if layout.pavlovian >= 0:  # such a trial needs only its outcome
        start = plan.kinds["start"][kind]
        if layout.passive is not None:  # the passive action in a Pavlovian trial means that there was no action
            is_passive = (start == layout.move_state[-1]) & (action == layout.actions.index(layout.passive))
            is_passive &= (state < layout.choice_states) & (after >= 0)
            state[is_passive] = -1
            action[is_passive] = -1
        state = np.where((state < 0) & (action < 0) & (after >= 0) & (start == layout.move_state[-1]), start, state)
    rows.refuse((action >= 0) & (state < 0), "action {action!r} needs a state and a next_state")
    move_of = np.full((len(layout.states), len(layout.actions) + 1), -1)
    move_of[layout.move_state, layout.move_action] = np.arange(len(layout.moves))
    move = move_of[state, action]
    unavailable = (action >= 0) & ((move < 0) | ~plan.offered[kind, move])
    rows.refuse(unavailable, "{action!r} is not available in state {state!r}")
    silent = np.flatnonzero((action < 0) & (after >= 0) & (state >= 0) & (state < layout.choice_states))
    forced = silent[plan.menu_end[kind[silent], state[silent]] - plan.first_move[state[silent]] == 1]
    move[forced] = plan.menu[kind[forced], plan.first_move[state[forced]]]
    return state, move, after


def _subjects(
    rows: Rows, decisions: Decisions, clock: tuple[np.ndarray, ...], blueprint: Blueprint, given: dict[str, list[Any]]
) -> list[Subject]:
    played = Decisions(*(column[decisions.move >= 0] for column in decisions))
    ends = np.roll(played.starts, -1)[: len(played.row)]
    script = script_of(played.kind, played.move, played.after, ends, *(each[decisions.move >= 0] for each in clock))
    bounds = np.searchsorted(played.subject, np.arange(decisions.subject.max() + 2))
    subjects = []
    for index, first in enumerate(np.unique(decisions.subject, return_index=True)[1]):
        mine, arm = slice(*bounds[index : index + 2]), int(decisions.arm[first])
        name, own = rows.table["rat"][decisions.row[first]], {name: values[index] for name, values in given.items()}
        subjects.append(Subject(name, blueprint.arms[arm].levels, arm, own, script[mine], played.row[mine]))
    return subjects


def _with_readings(subject: Subject, rows: Rows, blueprint: Blueprint, values: np.ndarray) -> Subject:
    """A unit's response may be on any of its rows, or on all."""
    assert blueprint.scoring is not None
    script, name = subject.script, blueprint.scoring.recorded.name
    ends = script[:, ENDS_TRIAL] != 0
    kind, session = script[ends][:, [KIND, SESSION]].T
    unit, has = blueprint.scoring.units(kind, changes(session)), ~np.isnan(values[subject.rows])
    units, own = unit[np.cumsum(ends) - ends][has], subject.rows[has]
    rows.refuse(units < 0, f"the scenario does not score {name} in this trial", own)
    row_of = np.full(unit.max(initial=0) + 2, -1)
    row_of[units] = own
    rows.refuse(
        values[own] != values[row_of[units]], f"its {blueprint.scoring.recorded.per} has another {name} too", own
    )
    return replace(subject, readings=response_readings(rows, blueprint, values, kind, session, row_of[unit], unit))


def _missed(decisions: Decisions, blueprint: Blueprint) -> list[str]:
    last = np.roll(decisions.starts, -1)
    short = int((last & ((decisions.move < 0) | (decisions.after < blueprint.layout.choice_states))).sum())
    if not (decisions.move >= 0).any():
        raise HabitsimError("The data has no responses: every action is missing.")
    return [f"{short:,} of {int(last.sum()):,} trials end in a missed response. The choices before it count."] * (
        short > 0
    )


def _skipped(decisions: Decisions, blueprint: Blueprint) -> list[str]:
    """Phases that subjects lack, though they have a later one."""
    seen = pd.DataFrame({"subject": decisions.subject, "arm": decisions.arm, "kind": decisions.kind}).drop_duplicates()
    lacking: Counter[str] = Counter()
    for (_, arm), kinds in seen.groupby(["subject", "arm"])["kind"] if blueprint.plan.kinds["phase"].any() else ():
        earlier = blueprint.arms[arm].phases[: blueprint.plan.kinds["phase"][kinds].max()]
        lacking.update({phase.name for phase in earlier} - {blueprint.labels[kind][0] for kind in kinds})
    return [
        f"{count:,} subjects have no rows for {phase!r}, so the model meets their later phases without it."
        for phase, count in sorted(lacking.items())
    ]
