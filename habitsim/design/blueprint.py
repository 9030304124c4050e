"""A scenario with its parameters chosen, checked and laid out for every group."""

import copy
import inspect
import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from habitsim import limits
from habitsim.design.arms import Arm, laid_out
from habitsim.design.contrasts import Contrast, measure_name
from habitsim.design.layout import Layout
from habitsim.design.measures import Measure
from habitsim.design.parameters import Counterbalance, Distribution, Factor, Parameter, Within, declared
from habitsim.design.phases import Phase
from habitsim.design.plan import PlanBuilder
from habitsim.design.reach import unreached_states, without_states
from habitsim.design.recorded import recorded_of
from habitsim.design.scenario import Scenario
from habitsim.design.scoring import Scoring
from habitsim.design.task import Task
from habitsim.design.trials import names
from habitsim.design.yoking import find_partners, find_yoked_groups
from habitsim.errors import HabitsimError, located, require_type, users_code
from habitsim.fingerprint import Fingerprint


class Written(NamedTuple):
    """What a scenario's methods return for one arm."""

    task: Task
    phases: list[Phase]
    measures: dict[str, Measure]
    parameters: dict[str, Any]


class Blueprint:
    """Everything about an experiment that does not depend on the model or on chance."""

    def __init__(self, scenario: type[Scenario], parameters: Mapping[str, Any] | None = None) -> None:
        self.scenario = scenario
        self.description = inspect.cleandoc(scenario.__doc__ or "")
        self.factors, self.counterbalanced = declared(scenario, Factor), declared(scenario, Counterbalance)
        example = scenario(**(parameters or {}))
        self.parameters = {name: getattr(example, name) for name in declared(scenario, Parameter)}
        for name, value in self.parameters.items():
            if isinstance(value, Distribution):
                raise HabitsimError(f"{name} belongs to the scenario, so it takes one value, not {value}.")
        arms = math.prod(len(each.levels) for each in (*self.factors.values(), *self.counterbalanced.values()))
        if arms > limits.ARMS:
            raise HabitsimError(f"The design has {arms:,} groups and versions; the limit is {limits.ARMS:,}.")
        self.groups, self.versions = _combinations(self.factors), _combinations(self.counterbalanced)

        levels = [group | version for group in self.groups for version in self.versions]
        written = _written_for_all(scenario, [self.parameters | each for each in levels])
        phases = [phase for each in written for phase in each.phases]
        trials = [trial for phase in phases for trial in phase.trials]
        self.has_pavlovian, self.unreached = any(trial.is_pavlovian for trial in trials), list[str]()
        self.unreached = unreached_states([self.as_run(each.task, each.phases) for each in written])
        written = [Written(*self.as_run(each.task, each.phases), *each[2:]) for each in written]
        parts = [trial.serial.parts for trial in trials if not isinstance(trial.cues, tuple)]
        features = {
            "clock": any(phase.has_clock for phase in phases),
            "strengths": any(strength < 1 for each in parts for part in each for strength in part.values()),
            "sequences": any(len(each) > 1 for each in parts),
        }
        cues = (cue for trial in trials for cue in names(trial.cues))
        self.layout = Layout(written[0].task, cues, filter(features.get, features))
        self.layouts = [self.layout]  # the arms' distinct ones
        builder = PlanBuilder(self.layout)
        self.arms = [self._arm(builder, each, *parts) for each, parts in zip(levels, written, strict=True)]
        self.plan, self.functions = builder.finish(), builder.functions
        find_partners(self.arms, self.factors, self.plan)
        self.yoked_groups = find_yoked_groups(self.arms, self.factors)
        self.changes = [phase.parameters for arm in self.arms for phase in arm.phases for _ in phase.trials]  # by kind
        self.labels, self.longest_trials = builder.labels, np.array(builder.longest_trials)
        self.scoring: Scoring | None = None
        if recorded := recorded_of(scenario):
            with located(f"The response {recorded.name!r}"):
                self.scoring = Scoring(recorded, self.layout, self.plan, self.labels, self.arms)
        self.measures = list(dict.fromkeys(name for arm in self.arms for name in arm.measures))
        with users_code():
            contrasts = _all_of(Contrast, example.contrasts(), "contrasts()")
        within = declared(scenario, Within)
        reward = min(np.abs(self.plan.rewards[self.plan.rewards != 0]).tolist(), default=0.0)
        sizes = {name: measure.size(reward) for arm in self.arms for name, measure in arm.measures.items()}
        self.contrasts = [each for c in contrasts for each in c.resolved(self.factors, within, sizes)]
        for contrast in self.contrasts:
            contrast.yoked_groups = self.yoked_groups

    def for_chance(self, known: Collection[str]) -> Blueprint:
        """For a model that learns nothing: no treatment changes a parameter that it lacks, and no signal matters."""

        def kept(changes: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in changes.items() if name in known}

        plain = copy.copy(self)
        plain.arms = [replace(arm, parameters=kept(arm.parameters)) for arm in self.arms]
        plain.changes, plain.scoring = list(map(kept, self.changes)), copy.copy(self.scoring)
        if plain.scoring:
            plain.scoring.signals = ["p_action" * bool(each) for each in plain.scoring.signals]
        return plain

    @cached_property
    def likenesses(self) -> np.ndarray:
        """A number for each kind of trial, which is the same for those that a rat could not tell apart."""
        plan, found = self.plan, dict[Any, int]()
        arrays = (
            plan.rewards,
            plan.offered,
            plan.rule_of,
            *(plan.kinds[name] for name in ("start", "learn", "duration")),
        )
        serials = (plan.strengths[first:end] for first, end in plan.kinds[["first_part", "end_part"]].tolist())
        traits = zip(map(repr, self.changes), serials, *arrays, strict=True)
        keys = ((changes, *(each.tobytes() for each in own)) for changes, *own in traits)
        return np.array([found.setdefault(key, len(found)) for key in keys])

    def are_alike(self, kinds: Any) -> bool:
        return len({*self.likenesses[kinds].tolist()}) == 1

    def as_run(self, task: Task, phases: Sequence[Phase]) -> tuple[Task, list[Phase]]:
        """What a scenario wrote, with a state for any Pavlovian trials, and without those that no trial reaches."""
        task = task.with_pavlovian_state() if self.has_pavlovian else task
        return without_states(task, list(phases), self.unreached) if self.unreached else (task, list(phases))

    def _arm(
        self,
        builder: PlanBuilder,
        levels: dict[str, Any],
        task: Task,
        phases: list[Phase],
        measures: dict[str, Measure],
        parameters: dict[str, Any],
    ) -> Arm:
        layout = self._layout_of(task, levels)
        with located("The task's"):
            task_rules = builder.task_rules(task)
        first_kind, first_kinds = len(builder.labels), []
        if phases[0].has_own_delay:
            raise HabitsimError(f"Phase {phases[0].name!r} comes first, so there is nothing for its delay= to follow.")
        for number, phase in enumerate(phases):
            with located(f"Phase {phase.name!r}"):
                first_kinds.append([builder.add(trial, phase, number, task, task_rules) for trial in phase.trials][0])
        for move in np.flatnonzero(~layout.uninstructed).tolist():
            if not builder.uses(move, task_rules[move], first_kind):
                raise HabitsimError(
                    f"The odds of {layout.moves[move][1]!r} are instructed, but every trial{_of(levels)} replaces "
                    "them. A subject is told the odds in task(), so put the true ones there."
                )
        labels, checked = builder.labels[first_kind:], dict[str, Measure]()
        for name, measure in measures.items():
            with located(f"Measure {name!r}"):
                columns = (measure := measure.checked(self.layout, labels)).columns(name, phases)
            if twice := columns.keys() & (checked.keys() | measures.keys() - {name}):
                raise HabitsimError(f"Two measures would be called {min(twice)!r}. Rename one.")
            checked |= columns
            if len(checked) > max(limits.MEASURES, len(measures)):
                raise HabitsimError(f"The design has over {limits.MEASURES:,} measures, which is the limit.")
        order = laid_out(phases, first_kinds, layout.has_clock)
        return Arm(levels, task, layout, phases, checked, parameters, first_kinds, *order)

    def _layout_of(self, task: Task, levels: dict[str, Any]) -> Layout:
        own, first = Layout(task, self.layout.cues, self.layout.features), self.layout
        if (own.states, own.moves, own.cues) != (first.states, first.moves, first.cues):
            raise HabitsimError(f"All groups need the same states, actions and cues, but {levels} differs.")
        if (own.passive, own.manipulanda) != (first.passive, first.manipulanda):
            raise HabitsimError(f"All groups need the same passive action and manipulanda, but {levels} differs.")
        if (known := next(filter(own.tells_the_same, self.layouts), None)) is None:
            self.layouts.append(own)
        return known or own


def _of(levels: Mapping[str, Any]) -> str:
    return f" of the group {', '.join(map(str, levels.values()))}" * bool(levels)


def _combinations(variables: Mapping[str, Factor | Counterbalance | Within]) -> list[dict[str, Any]]:
    levels = itertools.product(*(variable.levels for variable in variables.values()))
    return [dict(zip(variables, each, strict=True)) for each in levels]


def _written_for_all(scenario: type[Scenario], arms: list[dict[str, Any]]) -> list[Written]:
    """Call the user's methods for each arm, and stop as soon as the design is past a limit."""
    written, types = [], 0
    for values in arms:
        with users_code():
            instance = scenario(**values)
            task, phases = instance.task(), _all_of(Phase, instance.phases(), "phases()")
            require_type(
                "What model_parameters() returns", parameters := instance.model_parameters(), Mapping, "a dict"
            )
        if not isinstance(task, Task):
            raise HabitsimError("task() must return Task({state: {action: next state}}, rewards={state: reward}).")
        if not phases:
            raise HabitsimError("phases() returned no phases.")
        if (trials := sum(phase.length for phase in phases)) > limits.TRIALS:
            raise HabitsimError(f"A rat would have {trials:,} trials; the limit is {limits.TRIALS:,}.")
        if (types := types + sum(len(phase.trials) for phase in phases)) > limits.TRIAL_TYPES:
            raise HabitsimError(f"The design has over {limits.TRIAL_TYPES:,} types of trial, which is the limit.")
        written.append(Written(task, phases, _measures(instance), dict(parameters)))
    return written


def _measures(instance: Scenario) -> dict[str, Measure]:
    """An arm's measures. One that changes with the within-subject factors is named for each of their levels."""
    variants: dict[str, dict[str, tuple[Measure, Scenario]]] = {}
    for levels in _combinations(declared(type(instance), Within)):
        at_level = copy.copy(instance)
        vars(at_level).update(levels)
        with users_code():
            measures = at_level.measures()
        if not isinstance(measures, Mapping):
            raise HabitsimError("measures() must return a dict, such as {'test': Rate('press', phase='test')}.")
        for name, measure in zip(measures, _all_of(Measure, measures.values(), "measures()"), strict=True):
            require_type("A measure's name", name, str, "text")
            variants.setdefault(name, {})[measure_name(name, levels.values())] = measure, at_level
    found: dict[str, Measure] = {}
    for name, by_level in variants.items():
        columns = {column: measure for column, (measure, _) in by_level.items()}
        if len(by_level) > 1 and len({_meaning(*each) for each in by_level.values()}) == 1:
            columns = {name: next(iter(columns.values()))}
        if twice := found.keys() & columns:
            raise HabitsimError(f"Two measures would be called {min(twice)!r}. Rename one.")
        found |= columns
    return found


def _meaning(measure: Measure, instance: Scenario) -> str:
    """Equal for measures that do the same: their functions, and whatever those look up on the scenario, are alike."""
    fingerprint, unread = Fingerprint(type(measure), vars(measure), opaque=instance), dir(instance)
    while mentioned := sorted({*unread} & {text.strip("'") for text in fingerprint.texts}):
        unread = [name for name in unread if name not in mentioned]
        fingerprint.add(*(inspect.getattr_static(instance, name) for name in mentioned))
    return fingerprint.digest()


def _all_of(kind: type, items: Any, method: str) -> list[Any]:
    found = list(items) if hasattr(items, "__iter__") else None
    if found is None or not all(isinstance(item, kind) for item in found):
        raise HabitsimError(f"{method} must return a collection of {kind.__name__} objects.")
    return found
