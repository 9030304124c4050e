"""The task: named states, the actions open in each, and rewards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from habitsim.design.trials import NO_ACTION, NOTHING, PAVLOVIAN, names
from habitsim.errors import HabitsimError, require_type


@dataclass(frozen=True)
class Task:
    """The states of an experiment, and what each action leads to unless a trial says otherwise.

    `choices` maps each state in which the rat acts to its actions and their rules. A task whose trials are all
    `Pavlovian` has none.
    `rewards` gives the reward for entering a state. A state that has no actions ends the trial, and must be listed.
    `cues` names every cue, which catches misspellings. Without it, the cues are those that any group's trials show.
    `instructed` names actions whose odds the subject is told beforehand. A theory may use that, or learn them anyway.
    For theories of response vigour, `passive` names the action that is doing nothing, and `manipulanda` the cues
    that mark what the rat acts on, such as levers.
    """

    choices: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # state -> action -> Rule
    rewards: Mapping[str, float] = field(default_factory=dict)
    cues: Sequence[str] | None = None
    instructed: Sequence[str] = ()
    passive: str | None = None
    manipulanda: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        require_type("A Task's choices", self.choices, Mapping, "{state: {action: next state}}")
        require_type("A Task's rewards", self.rewards, Mapping, "{state: reward}")
        for state, actions in self.choices.items():
            if not isinstance(actions, Mapping) or not actions:
                raise HabitsimError(f"State {state!r} needs its actions, as in {{'press': 'pellet'}}.")
        cues = None if self.cues is None else names(self.cues)
        vars(self).update(cues=cues, instructed=names(self.instructed), manipulanda=names(self.manipulanda))

    def with_pavlovian_state(self) -> Task:
        if PAVLOVIAN in (*self.choices, *self.rewards):
            raise HabitsimError(f"Pavlovian trials start in a state called {PAVLOVIAN!r}. Give yours another name.")
        rewards = {**self.rewards} if NOTHING in (*self.choices, *self.rewards) else {**self.rewards, NOTHING: 0}
        return replace(self, choices={**self.choices, PAVLOVIAN: {NO_ACTION: NOTHING}}, rewards=rewards)


def cue_set(name: str, count: int) -> list[str]:
    """A stimulus made of several binary cues: ``cue_set("lever", 2)`` is ``["lever_1", "lever_2"]``."""
    return [f"{name}_{number}" for number in range(1, count + 1)]
