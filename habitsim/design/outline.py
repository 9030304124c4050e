"""A design in words: the tables that a paper's methods section would have."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from habitsim.design.arms import Arm
from habitsim.design.blueprint import Blueprint
from habitsim.design.durations import in_words
from habitsim.design.parameters import Parameter
from habitsim.design.phases import Criterion, Earned, Phase, Times
from habitsim.design.rules import Rule, Schedule, named_states
from habitsim.design.trials import NO_ACTION, Trial, names

MOST_SESSIONS = 10_000  # of a phase, in a table


def design_table(blueprint: Blueprint, arms: Iterable[int]) -> pd.DataFrame:
    """A row for each distinct type of trial in the given arms, with the groups that get it."""
    chosen = [blueprint.arms[index] for index in arms]
    users: dict[tuple[Any, ...], list[int]] = {}
    place: dict[tuple[Any, ...], int] = {}
    for index, arm in enumerate(chosen):
        earlier: Counter[str] = Counter()  # phases may share a name
        for number, phase in enumerate(arm.phases):
            counts: Counter[tuple[Any, ...]] = Counter()
            for trial in phase.trials:
                what = (
                    *phase.label(trial),
                    trial.start,
                    _cue_text(trial),
                    _differences(phase, trial, arm.parameters, number),
                )
                counts[what] += phase.sessions * phase.repeat * trial.count
            for what, count in counts.items():
                users.setdefault(key := (what, count, earlier[phase.name]), []).append(index)
                place[key] = max(place.get(key, 0), number)
            earlier[phase.name] += 1
    everyone = [arm.levels for arm in chosen]
    who = functools.cache(lambda members: _who([everyone[index] for index in members], everyone))
    rows = []
    for key in sorted(users, key=place.__getitem__):
        (name, trial_type, start, cues, details), count, _ = key
        rows.append((name, trial_type, who(tuple(users[key])), count, start, cues, details))
    return pd.DataFrame(rows, columns=["phase", "trial_type", "groups", "trials", "start", "cues", "details"])


def task_table(blueprint: Blueprint) -> pd.DataFrame:
    """A row for each action in each state."""

    def rows(arm: Arm) -> list[tuple[str, str, str]]:
        moves = ((state, action, rule) for state, rules in arm.task.choices.items() for action, rule in rules.items())
        choices = [(state, action, rule_text(rule)) for state, action, rule in moves if action != NO_ACTION]
        return choices + [(state, "", f"reward {reward:g}") for state, reward in arm.task.rewards.items()]

    return _by_arm(blueprint, rows, ["state", "action", "leads_to"])


def measures_table(blueprint: Blueprint) -> pd.DataFrame:
    """With any recorded response first."""
    first = []
    if blueprint.scoring:
        own = blueprint.scoring.recorded
        first = [(own.name, f"recorded: a {own.kind} for each {own.per}, from {' or '.join(own.reflects)}")]
    return _by_arm(
        blueprint, lambda arm: first + [(name, each.text()) for name, each in arm.measures.items()], ["measure", "is"]
    )


def _by_arm(
    blueprint: Blueprint, rows_of: Callable[[Arm], Sequence[tuple[str, ...]]], columns: list[str]
) -> pd.DataFrame:
    """Each distinct row once. Where the arms differ, a last column says whose each row is."""
    users: dict[tuple[str, ...], dict[tuple[str, ...], list[dict[str, Any]]]] = {}
    for arm in blueprint.arms:
        for row in rows_of(arm):
            users.setdefault(row[:-1], {}).setdefault(row, []).append(arm.levels)
    everyone = [arm.levels for arm in blueprint.arms]
    rows = [(*row, _who(members, everyone)) for versions in users.values() for row, members in versions.items()]
    table = pd.DataFrame(rows, columns=[*columns, "groups"])
    return table[columns] if (table["groups"] == "all").all() else table


def transition_table(blueprint: Blueprint) -> pd.DataFrame:
    """Every transition that some trial allows. It is `usual` if the task's own rule has it."""
    layout, plan, task = blueprint.layout, blueprint.plan, blueprint.arms[0].task
    rows = []
    for move, (state, action) in enumerate(layout.moves):
        rules = [rule for rule in np.unique(plan.rule_of[:, move]) if rule not in blueprint.functions]
        named = {name for arm in blueprint.arms for name in named_states(arm.task.choices[state][action])}
        usual = layout.states if action == NO_ACTION else named
        targets = [layout.states[number] for number in np.flatnonzero(plan.chances[rules].any(axis=0))] or [
            "(Python rule)"
        ]
        starts = layout.state(state) in plan.kinds["start"]
        rows += [
            (state, "" if action == NO_ACTION else action, to, task.rewards.get(to, 0.0), to in usual, starts)
            for to in targets
        ]
    return pd.DataFrame(rows, columns=["state", "action", "next_state", "reward", "usual", "starts_trials"])


def timeline_table(blueprint: Blueprint) -> pd.DataFrame:
    """Each arm's phases, with the trials `before` each and in it."""
    rows = []
    for arm in blueprint.arms:
        group, ends = ", ".join(map(str, arm.levels.values())) or "all", np.cumsum([each.length for each in arm.phases])
        rows += [
            (group, phase.name, end - phase.length, phase.length) for phase, end in zip(arm.phases, ends, strict=True)
        ]
    return pd.DataFrame(rows, columns=["group", "phase", "before", "trials"])


def sessions_table(blueprint: Blueprint) -> pd.DataFrame:
    """Each arm's part of a phase in each session, at its longest: when it begins and ends, and the `wait` before it."""
    rows = []
    for arm in blueprint.arms:
        group, now, session, interval = ", ".join(map(str, arm.levels.values())) or "all", 0.0, 1, 0.0
        for number, phase in enumerate(arm.phases):
            for day in range(min(phase.sessions, MOST_SESSIONS)):
                wait = phase.gap if day else phase.delay if number else None
                now, session = now + (interval if wait is None else wait), session + (wait is not None)
                interval = phase.trials[-1].interval or 0.0
                length = min(phase.session_seconds, phase.lasts or np.inf)
                rows.append((group, phase.name, session, wait, now, now := now + length))
    return pd.DataFrame(rows, columns=["group", "phase", "session", "wait", "begins", "ends"]).astype({"wait": float})


def parameter_table(owners: Mapping[str, Mapping[str, Parameter]]) -> pd.DataFrame:
    """A row for each parameter of each owner."""
    rows = [
        (name, owner, str(parameter.default), parameter.allowed, parameter.help)
        for owner, parameters in owners.items()
        for name, parameter in parameters.items()
    ]
    return pd.DataFrame(rows, columns=["parameter", "of", "default", "allowed", "meaning"])


def rule_text(rule: Rule) -> str:
    if isinstance(rule, str):
        return rule
    if isinstance(rule, Mapping):
        return " or ".join(f"{state} ({probability:.3g})" for state, probability in rule.items() if probability)
    if isinstance(rule, Schedule):
        settings = ", ".join(f"{name}={value}" for name, value in list(vars(rule).items())[2:] if value is not None)
        return f"{rule.outcome} on {type(rule).__name__}({settings}), else {rule.otherwise}"
    return f"the Python rule {getattr(rule, '__name__', type(rule).__name__)}"


def _cue_text(trial: Trial) -> str:
    if not isinstance(items := trial.cues, tuple):
        return str(items)
    return ", ".join(items) if len(items) <= 8 else f"{', '.join(items[:6])} and {len(items) - 6} more"


def _differences(phase: Phase, trial: Trial, of_group: Mapping[str, Any], number: int) -> str:
    moves = {move: "" if move == NO_ACTION else " ".join(names(move)) + " " for move in trial.leads_to}
    notes = [f"{moves[move]}-> {rule_text(rule)}" for move, rule in trial.leads_to.items()]
    if phase.yoked_to is not None:
        notes = [f"yoked to {', '.join(map(str, phase.yoked_to.values()))}"]
    notes += [f"no {action}" for action in names(trial.without)]
    notes += [f"{state} is worth {reward:g}" for state, reward in phase.rewards.items()]
    if isinstance(until := phase.until, Criterion):
        notes.append(f"until {until.action} in {until.times} of {until.of_last}")
    elif isinstance(until, Earned):
        notes.append(f"until {until.count} {' or '.join(until.outcomes)} in a session")
    for name, value in (*of_group.items(), *phase.parameters.items()):
        notes.append(f"{name} x {value.factor:g}" if isinstance(value, Times) else f"{name} = {value}")
    notes += [f"after {in_words(phase.delay or 0)}"] * bool(number and phase.delay is not None)
    notes += [f"{phase.sessions} sessions, {in_words(phase.gap)} apart"] * (phase.sessions > 1)
    notes += [f"a session lasts {in_words(phase.lasts)}"] * bool(phase.lasts)
    notes += [f"{name} {in_words(each)}" for name in ("duration", "interval") if (each := getattr(trial, name))]
    if not (trial.learn and phase.learn):
        notes.append("no learning")
    if len(phase.trials) > 1:
        notes.append(phase.order.replace("_", " "))
    return "; ".join(notes)


def _who(members: list[dict[str, Any]], everyone: list[dict[str, Any]]) -> str:
    """Name a set of arms by the levels that set it apart."""
    used = {name: list(dict.fromkeys(levels[name] for levels in members)) for name in everyone[0]}
    telling = {name: kept for name, kept in used.items() if any(levels[name] not in kept for levels in everyone)}
    if sum(all(levels[name] in kept for name, kept in telling.items()) for levels in everyone) <= len(members):
        return ", ".join("/".join(map(str, kept)) for kept in telling.values()) or "all"
    return "; ".join(", ".join(map(str, levels.values())) for levels in members)
