"""Declarations of the parameter values at which a built-in theory's other parameters have no effect."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from habitsim.compiling.marks import is_ours
from habitsim.fingerprint import names_used


class InactivityRule(NamedTuple):
    """The `parameters` cannot affect choices or values while every parameter in `conditions` has the given value.

    A model or a part lists its rules in `_inactivity_rules`, and inherits those of its bases. A rule that
    `spans_phases` concerns learned state that outlasts a phase, so its conditions must hold in every phase.
    """

    parameters: tuple[str, ...]
    conditions: Mapping[str, Any]
    spans_phases: bool = False

    def matches(self, values: Mapping[str, Any]) -> bool:
        """Whether the conditions hold. A parameter that is missing from `values` may have any value."""
        return all(name in values and values[name] == value for name, value in self.conditions.items())


def collect_inactivity_rules(model: Any) -> list[InactivityRule]:
    """Return the rules of a model class and its parts, except those that user-defined methods could invalidate."""
    classes = (model, *model.parts.values())
    user_names = {cls: names_used(cls, is_ours) for cls in classes}
    all_user_names = set().union(*user_names.values())
    rules = []
    for cls in classes:
        has_user_methods = bool(all_user_names if cls is model else user_names[cls])
        if not has_user_methods:
            rules += [rule for base in cls.__mro__ for rule in vars(base).get("_inactivity_rules", ())]
    return [rule for rule in rules if all_user_names.isdisjoint([*rule.parameters, *rule.conditions])]
