"""Refuses whatever a user's theory says that would have no effect."""

import difflib
from collections.abc import Iterable
from typing import Any

from habitsim.compiling.marks import is_ours
from habitsim.compiling.survey import Survey
from habitsim.errors import HabitsimError
from habitsim.fingerprint import names_used
from habitsim.minds.parts import Part, ResponseRule, Shared

IN_TRIALS = ("begin_trial", "action_probabilities", "observe", "observe_choice", "end_trial", "report")
CALLED = ("setup", *IN_TRIALS, "columns", "summary")


def require_heeded(mind: Any) -> None:
    classes = [base for cls in (type(mind), *mind.parts.values()) for base in cls.__mro__ if issubclass(base, Part)]
    ours = [cls for cls in classes if is_ours(cls)]
    theirs = [cls for cls in classes if cls not in ours]
    _require_parts_used(mind, ours)
    _require_values_used(mind, ours, theirs)
    _require_assignments_heard(mind)


def _require_parts_used(mind: Any, ours: list[type[Part]]) -> None:
    survey = Survey(mind, CALLED)
    reached = {name: number for (_, name), number in survey.links.items()}
    for name, part in mind.parts.items():
        if any(cls.parts.get(name) is part for cls in ours):
            continue
        needed = ["probabilities"] if issubclass(part, ResponseRule) else []
        needed += [
            hook
            for hook in ("begin_trial", "note_choice")
            if needed and getattr(part, hook) is not getattr(ResponseRule, hook)
        ]
        unused = [method for method in needed if (reached.get(name), method) not in survey.methods]
        if unused or name not in reached:
            what = f"self.{name}.{unused[0]}" if unused else f"self.{name}"
            raise HabitsimError(f"it would never use its {name}, {part.__name__}: nothing calls on {what}.")


def _require_values_used(mind: Any, ours: list[type[Part]], theirs: list[type[Part]]) -> None:
    """A plain value that no code mentions, and that looks like a parameter, was meant to set one."""
    parameters, mentioned = mind.parameters(), {name for cls in theirs for name in names_used(cls)}
    known = [*parameters, *(name for cls in ours for name in (*cls.parameters(), *cls.fixed))]
    for cls in theirs:
        for name, value in vars(cls).items():
            idle = isinstance(value, int | float | str) and name not in (*parameters, *mentioned) and name[0] != "_"
            if (idle or name in cls.fixed) and (meant := difflib.get_close_matches(name, known, 1, 0.8)):
                hint = "It has no such parameter." if meant[0] == name else f"Did you mean {meant[0]}?"
                raise HabitsimError(f"{cls.__name__}.{name} would have no effect. {hint}")


def _require_assignments_heard(mind: Any) -> None:
    """Compiled code cannot change a parameter that only Python reads."""
    shared = mind._shared
    in_setup, shared._used = shared._used, set()
    survey = Survey(mind, IN_TRIALS)
    in_constants, shared._used = shared._used, in_setup
    for number, name in (survey.homes[slot] for slot in survey.changing if not survey.python):
        parameter = survey.classes[number] is Shared and shared._declaration(name)
        if parameter and (name in in_constants or not parameter.assignable):
            raise HabitsimError(f"compiled code cannot change {name}, which is read before the trials.")


def require_changeable(mind: Any, names: Iterable[str]) -> None:
    """A phase can change only what the trials read."""
    shared = mind._shared
    in_setup, shared._used = shared._used, set()
    survey = Survey(mind, IN_TRIALS)
    heard, shared._used = shared._used | {name for _, name in survey.homes} | {*mind._given()}, in_setup
    for name in names:
        if name not in heard | in_setup and mind.parameters()[name].assignable:
            raise HabitsimError(f"it never reads {name}, so a phase's change to it would have no effect.")
        if name not in heard or not mind.parameters()[name].assignable:
            raise HabitsimError(
                f"{name} shapes how a rat is set up, so a phase cannot change it. Use model_parameters()."
            )
