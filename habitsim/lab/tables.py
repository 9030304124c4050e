"""Turn a cohort's log into the rats and steps tables."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from habitsim.design.blueprint import Blueprint
from habitsim.design.measures import Measure
from habitsim.design.scoring import idle_actions
from habitsim.design.trials import NO_ACTION
from habitsim.errors import HabitsimError, located, users_code
from habitsim.lab.log import KIND, MOVE, NEXT_STATE, RAT, TRIAL, StepLog
from habitsim.lab.measure_columns import score_columns
from habitsim.lab.protocol import Protocol
from habitsim.lab.responses import rule_values, simulated_responses


@dataclass(eq=False)
class Tables:
    """A finished cohort's results. `steps` is None if they were not kept."""

    rats: pd.DataFrame
    steps: pd.DataFrame | None

    def take(self) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """Hand the tables over. Mesa's reference cycles would otherwise hold them until a full collection."""
        taken, self.rats, self.steps = (self.rats, self.steps), pd.DataFrame(), None
        return taken

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self  # Mesa's DataCollector copies whatever it collects


def steps_table(log: StepLog, protocol: Protocol, roster: pd.DataFrame) -> pd.DataFrame:
    """The log so far, sorted by rat, with each of the roster's columns repeated on that rat's rows."""
    codes, numbers, clock = log.codes[: log.size].T, log.numbers[: log.size], log.clock[: log.size]
    if (codes[RAT, 1:] < codes[RAT, :-1]).any():
        order = np.argsort(codes[RAT], kind="stable")
        codes, numbers, clock = codes[:, order], numbers[order], clock[order] if len(clock) else clock
    blueprint, layout = protocol.blueprint, protocol.blueprint.layout
    rows_each = np.diff(np.searchsorted(codes[RAT], np.arange(len(roster) + 1, dtype=np.int32)))
    kind, move, next_state = codes[[KIND, MOVE, NEXT_STATE]].astype(np.intp)
    of_rat = {name: roster[name].array.repeat(rows_each) for name in roster}
    labels = {
        name: of_rat.pop(name) for name in ("rat", *blueprint.factors, *blueprint.counterbalanced) if name in roster
    }
    phases, trial_types = zip(*blueprint.labels, strict=True)
    events: dict[str, Any] = {
        "trial": codes[TRIAL].astype(np.int64),
        **{name: each for name, each in clock_columns(blueprint, kind, *clock.T).items() if name not in roster},
        "phase": _named(phases, tuple(dict.fromkeys(phases)), kind),
        "trial_type": _named(trial_types, tuple(dict.fromkeys(trial_types)), kind),
        "state": _named(tuple(state for state, _ in layout.moves), layout.states, move),
        "action": _named(tuple(action for _, action in layout.moves), layout.named_actions, move),
        "next_state": _named(layout.states, layout.states, next_state),
        "reward": blueprint.plan.rewards.take(kind * len(layout.states) + next_state),
    }
    own = dict(zip(log.columns, numbers.T, strict=True))
    if log.detailed:
        starts = np.ones(len(kind), bool)
        starts[1:] = (events["trial"][1:] != events["trial"][:-1]) | (codes[RAT, 1:] != codes[RAT, :-1])
        trials = {"rat": codes[RAT], "trial": codes[TRIAL], "session": events.get("session", 0 * kind), "kind": kind}
        own = with_expectation(own, blueprint, kind, starts, _responses(own, protocol, roster, trials, starts))
    return pd.DataFrame(labels | events | {name: own[name] for name in own if name not in roster} | of_rat, copy=False)


def clock_columns(
    blueprint: Blueprint, kind: np.ndarray, session: np.ndarray, time: np.ndarray
) -> dict[str, np.ndarray]:
    """Without sessions and times, there is one session and no time."""
    if len(session) < len(kind):
        return {"session": np.ones(len(kind), np.int32), "time": np.full(len(kind), np.nan)}
    durations = {"duration": blueprint.plan.kinds["duration"].take(kind)} if blueprint.layout.has_clock else {}
    return {"session": session.astype(np.int32), "time": time} | durations


def _responses(
    columns: dict[str, Any], protocol: Protocol, roster: pd.DataFrame, steps: dict[str, Any], starts: np.ndarray
) -> dict[str, np.ndarray]:
    """The columns of the scenario's recorded response, if it has one. Each unit's is on its last trial's first row."""
    if not (scoring := protocol.blueprint.scoring):
        return {}
    rows, recorded = np.flatnonzero(starts), scoring.recorded
    trials, signal = {name: np.asarray(each)[rows] for name, each in steps.items()}, np.zeros(len(rows))
    for name in {*scoring.signals} - {""}:
        mine = (np.array(scoring.signals) == name)[trials["kind"]]
        signal[mine] = columns[name][rows[mine]]
    if np.isnan(signal).any():
        raise HabitsimError(f"{protocol.model.name} gives no {recorded.reflects[0]} for {recorded.name} to reflect.")
    values = rule_values(recorded, protocol.parameters | {name: roster[name].to_numpy() for name in roster})
    rules = np.column_stack([np.broadcast_to(each, len(roster)) for each in values]).astype(float)
    streams, found = protocol.streams(roster["rat"].to_numpy(), "response"), np.full((2, len(starts)), np.nan)
    found[:, rows] = simulated_responses(scoring, trials, signal, rules, streams)
    return {recorded.name: found[0], f"expected_{recorded.name}": found[1]}


def with_expectation(
    columns: dict[str, Any], blueprint: Blueprint, kind: np.ndarray, starts: np.ndarray, more: dict[str, Any]
) -> dict[str, Any]:
    """A log's columns, with the value of doing nothing at each trial's start, and then some `more`.

    `starts` marks each trial's first row.
    """
    layout, names = blueprint.layout, list(columns)
    idle, expectation = idle_actions(layout)[blueprint.plan.kinds["start"]], np.full(len(kind), np.nan)
    for action in np.unique(idle[idle >= 0]):
        rows = np.flatnonzero((idle == action).take(kind))
        firsts = np.maximum.accumulate(rows * starts.take(rows))
        expectation[rows] = columns[f"value_{layout.actions[action]}"][firsts]
    place, columns = 1 + 2 * len(layout.actions), {"expectation": expectation} | columns | more
    names[place:place] = ["expectation", *more]
    return {name: columns[name] for name in names if not name.endswith(f"_{NO_ACTION}") or "_if_" in name}


def _named(names: tuple[str, ...], categories: tuple[str, ...], index: np.ndarray) -> pd.Categorical:
    lookup = pd.Categorical([None if name == NO_ACTION else name for name in names], categories)
    return pd.Categorical.from_codes(lookup.codes.take(index), dtype=lookup.dtype, validate=False)


def measure_table(
    steps: pd.DataFrame, blueprint: Blueprint, rats: np.ndarray, arms: np.ndarray, are_recorded: bool = False
) -> pd.DataFrame:
    """A column for each measure and a row for each of `rats`, whose indices in the blueprint's arms are `arms`.

    Steps that `are_recorded` lack a model's columns, so a measure that asks for one is left empty.
    """
    arm_indices: dict[tuple[str, Measure], list[int]] = defaultdict(list)
    for index in np.unique(arms):
        for named_measure in blueprint.arms[index].measures.items():
            arm_indices[named_measure].append(index)
    # The columns of a measure with by= differ only in `part`, and are scored together.
    series: dict[tuple[Measure, tuple[int, ...]], list[tuple[str, Measure]]] = defaultdict(list)
    for (name, measure), indices in arm_indices.items():
        series[replace(measure, part=0) if measure.part else measure, tuple(indices)].append((name, measure))
    column_indices = {name: index for index, name in enumerate(blueprint.measures)}
    table = np.full((len(column_indices), len(rats)), np.nan)
    for (measure, selected_arms), columns in series.items():
        selected = np.isin(arms, selected_arms)
        column_measures = [column_measure for _, column_measure in columns]
        ignored_errors = [HabitsimError] if are_recorded and measure.reads_model else []
        with suppress(*ignored_errors), located(f"Measure {columns[0][0]!r}"), users_code():
            rows = column_measures[0].select(steps if selected.all() else steps[steps["rat"].isin(rats[selected])])
            scores = score_columns(column_measures, rows, blueprint.layout, rats[selected])
            table[np.ix_([column_indices[name] for name, _ in columns], selected)] = scores
    return pd.DataFrame(table.T, columns=blueprint.measures)
