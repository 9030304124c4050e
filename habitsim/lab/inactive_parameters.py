"""Finds the parameters that a user has set, varied or freed, but that have no effect given the other parameters."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from habitsim.compiling.marks import is_ours
from habitsim.design.arms import changed
from habitsim.design.phases import Times
from habitsim.lab.protocol import Protocol
from habitsim.minds.inactivity import InactivityRule, collect_inactivity_rules


class Assignment(NamedTuple):
    """One place at which the user gives a parameter a value."""

    model: str
    parameter: str
    origin: str  # such as " in phase 'test'". Empty for a setting, which applies to the whole experiment
    value: str = ""  # distinguishes the values that different groups assign


class PhaseParameters(NamedTuple):
    """The parameters in one phase of one arm."""

    values: dict[str, Any]  # only those that are the same for all rats
    assignments: dict[str, list[Assignment]]  # on which each parameter's value depends


def describe_inactive_parameters(
    protocols: Iterable[Protocol], free: Mapping[str, Collection[str]] | None = None, per_rat: Collection[str] = ()
) -> list[str]:
    """Return a remark for each assignment that has no effect in any condition, group or phase that it applies to.

    `free` has each model's fitted parameters, and `per_rat` those that the data give. Both may take any value.
    """
    reasons: dict[Assignment, list[str]] = defaultdict(list)
    effective: set[Assignment] = set()
    for protocol in protocols:
        rules = _collect_rules(protocol)
        unknown_names = {*(free or {}).get(protocol.model.name, ()), *per_rat}
        assigned_names = {*protocol.settings, *unknown_names, *_find_subclass_assignments(protocol)}
        settings = {
            name: [Assignment(protocol.model.name, name, "")] for name in protocol.parameters if name in assigned_names
        }
        for (assignment,) in settings.values():
            reasons.setdefault(assignment, [])
        for phases in _resolve_arms(protocol, settings, unknown_names):
            for phase in phases:
                for name, assignments in phase.assignments.items():
                    if rule := _find_matching_rule(rules, name, phase, phases):
                        for assignment in assignments:
                            reasons[assignment].append(_format_conditions(rule))
                    else:
                        effective.update(assignments)
    remarks = (
        _format_remark(assignment, conditions)
        for assignment, conditions in reasons.items()
        if assignment not in effective
    )
    return list(dict.fromkeys(remarks))


def find_unidentifiable_parameters(protocol: Protocol) -> set[str]:
    """Return the parameters that the protocol's explicit settings make inactive, whatever values the others take."""
    rules = _collect_rules(protocol)
    names = {name for rule in rules for name in rule.parameters}
    for phases in _resolve_arms(protocol, {}, protocol.parameters.keys() - protocol.settings.keys()):
        names = {name for name in names if all(_find_matching_rule(rules, name, phase, phases) for phase in phases)}
    return names


def _collect_rules(protocol: Protocol) -> list[InactivityRule]:
    rules = collect_inactivity_rules(protocol.model.cls)
    if scoring := protocol.blueprint.scoring:
        response = scoring.recorded.name
        rules.append(InactivityRule((f"{response}_carry_over",), {f"{response}_scale": 0}))
    return rules


def _find_subclass_assignments(protocol: Protocol) -> list[str]:
    """The parameters to which a user's subclass of the model, or of a part, assigns a plain value."""
    model = protocol.model.cls
    user_classes = [base for cls in (model, *model.parts.values()) for base in cls.__mro__ if not is_ours(base)]
    return [
        name
        for name in protocol.of_mind
        if protocol.declared[name].is_assigned and any(name in vars(cls) for cls in user_classes)
    ]


def _resolve_arms(
    protocol: Protocol, settings: dict[str, list[Assignment]], unknown_names: Collection[str]
) -> Iterator[list[PhaseParameters]]:
    """Yield the parameters of each phase, for each arm that the protocol runs."""
    model_name = protocol.model.name
    values = {
        name: value
        for name, value in protocol.parameters.items()
        if name not in unknown_names and name not in protocol.drawn
    }
    base = PhaseParameters(values | dict(protocol.model.cls.fixed), settings)

    def apply_changes(parameters: PhaseParameters, changes: Mapping[str, Any], origin: str) -> PhaseParameters:
        result = PhaseParameters(dict(parameters.values), dict(parameters.assignments))
        for name in (name for name in changes if name in protocol.parameters):  # `chance` ignores the others
            change = changes[name]
            assignment = Assignment(model_name, name, origin, repr(change))
            if isinstance(change, Times) and change.factor != 0:
                result.assignments[name] = [*result.assignments.get(name, []), assignment]
            else:
                result.assignments[name] = [assignment]
            if name in result.values or not isinstance(change, Times) or change.factor == 0:
                result.values.update(changed({name: result.values.get(name, 0.0)}, {name: change}, protocol.declared))
        return result

    for index in protocol.arms_of(protocol.rat_numbers(len(protocol.versions))):
        arm = protocol.blueprint.arms[index]
        group = apply_changes(base, arm.parameters, " in model_parameters()")
        yield [apply_changes(group, phase.parameters, f" in phase {phase.name!r}") for phase in arm.phases]


def _find_matching_rule(
    rules: list[InactivityRule], name: str, phase: PhaseParameters, phases: list[PhaseParameters]
) -> InactivityRule | None:
    """The first rule that makes `name` inactive in `phase`, which is one of an arm's `phases`."""
    for rule in rules:
        scope = phases if rule.spans_phases else [phase]
        if name in rule.parameters and all(rule.matches(parameters.values) for parameters in scope):
            return rule
    return None


def _format_conditions(rule: InactivityRule) -> str:
    return " and ".join(f"{name}={value}" for name, value in rule.conditions.items())


def _format_remark(assignment: Assignment, conditions: list[str]) -> str:
    subject = f"In {assignment.model}, the value of {assignment.parameter}{assignment.origin}"
    if not conditions:
        return f"{subject} has no effect, because model_parameters() or the phases replace it in every trial."
    return f"{subject} has no effect on choices or values, because {' or '.join(dict.fromkeys(conditions))}."
