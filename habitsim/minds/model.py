"""The contract between a theory and the laboratory."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from habitsim.compiling.marks import compiled, is_ours
from habitsim.design.arms import changed
from habitsim.design.layout import Layout
from habitsim.design.parameters import Parameter
from habitsim.errors import HabitsimError
from habitsim.minds.heeding import require_heeded
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.parts import Part, Shared
from habitsim.minds.streams import make_streams
from habitsim.minds.tendencies import OPTIONS, Tendencies


class Unsettled(HabitsimError):
    """A theory has no answer with these parameters. That stops a simulation; a fit looks elsewhere."""


class Situation(NamedTuple):
    """What a rat knows of the current trial. States, cues and moves are numbered as in its `Layout`."""

    cues: np.ndarray  # whether each cue is on, at any point
    start: int
    rewards: np.ndarray  # for entering each state
    offered: np.ndarray  # whether each move is available
    learn: bool  # False in a probe trial, which must leave no trace
    time: float = math.nan  # seconds from the first trial's start to this one's. NaN where there is no clock
    session: int = 1
    duration: float = 0.0  # seconds
    strengths: np.ndarray = np.empty((1, 0))  # part of the trial x cue. Most trials have one part, of 0s and 1s


@compiled
class Model(Part):
    """A theory of learning. Each instance is one rat's mind.

    Declare `Parameter`s as class attributes, make the rat's memory in `setup`, and give `action_probabilities`.
    The laboratory calls `begin_trial`, then `action_probabilities` and `observe` for each decision, then `end_trial`.
    It makes the choices itself, so the same code serves for simulation and for replay of recorded choices.

    To change one part of a theory, name your class for it: ``planner = MyPlanner``. A part may declare parameters too.
    """

    response_parameters: ClassVar[tuple[str, ...]] = ()  # those that only its response rule reads
    draws_approximate: ClassVar[bool] = False  # its draws only stand in for a sum, so readings follow its mean signal
    uses: ClassVar[tuple[str, ...]] = ()  # of "strengths" and "sequences". It refuses cues that have any other

    _inactivity_rules: ClassVar[tuple[InactivityRule, ...]] = (
        InactivityRule(("bias", "perseveration", "later_beta", "floor", "gain", "ceiling"), {"lapse": 1}),
    )

    values: np.ndarray  # each move's value at the latest decision, for the value_<action> columns

    def __init__(self, layout: Layout, parameters: Mapping[str, Any], stream: np.ndarray) -> None:
        self.values = np.full(len(layout.moves), np.nan)
        shared = Shared(self, {**parameters, **self.fixed}, stream)
        self._tendencies = Tendencies(layout, shared=shared)
        self._changes: Mapping[str, Any] = {}  # that the present phase makes to its parameters
        self._unchanged: dict[str, Any] = {}
        super().__init__(layout, shared=shared)

    @classmethod
    def _given(cls) -> dict[str, Parameter]:
        return {**OPTIONS}

    def _enter_phase(self, changes: Mapping[str, Any]) -> None:
        """Take on a phase's parameters, and give up the last one's."""
        if changes is not self._changes:
            usual = {name: getattr(self, name) for name in changes} | self._unchanged
            for name, value in (usual | changed(usual, changes, self.parameters() if changes else {})).items():
                setattr(self, name, value)
            self._changes, self._unchanged = changes, {name: usual[name] for name in changes}

    @classmethod
    def create(cls, layout: Layout, seed: int = 0, **settings: Any) -> Any:
        """One mind on its own, outside a cohort. A parameter that rats would draw takes its central value."""
        values = cls.central(settings)
        for feature, what in {"strengths": "a cue's strength", "sequences": "cues that follow each other"}.items():
            if feature in layout.features and feature not in cls.uses:
                raise HabitsimError(f"it cannot use {what}. A theory that can has {feature!r} in its `uses`.")
        cls.check(layout, values)
        mind = cls(layout, values, make_streams("alone", np.array([seed]))[0])
        if not cls.is_built_in():
            require_heeded(mind)
        return mind

    @classmethod
    def is_built_in(cls) -> bool:
        """Whether it and all its parts are habitsim's own."""
        return all(is_ours(each) for each in (cls, *cls.parts.values()))

    @classmethod
    def check(cls, layout: Layout, parameters: Mapping[str, Any]) -> None:
        """Raise `HabitsimError`, with the reason, if the theory cannot represent this task."""

    def begin_trial(self, trial: Situation) -> None:
        """See the cues and the start state."""

    def action_probabilities(self, trial: Situation, moves: np.ndarray) -> np.ndarray:
        """The probability of each of these moves, which are the ones available in the current state."""
        raise NotImplementedError("A model needs an action_probabilities() method")

    def observe(self, trial: Situation, move: int, next_state: int) -> None:
        """See what a move led to. The reward is ``trial.rewards[next_state]``."""

    def observe_choice(self, trial: Situation, move: int) -> None:
        """In a replay, takes the place of `observe` where the data do not say what a move led to.

        The trial stops there. If that was its first move, there is nothing to learn, and `end_trial` is not called.
        """

    def end_trial(self, trial: Situation) -> None:
        """Finish learning from the trial, if ``trial.learn``."""

    def columns(self) -> list[str]:
        """The names of the theory's own columns in the steps table."""
        return []

    def report(self, row: np.ndarray) -> None:
        """Write the values of `columns` into `row`. Called after `observe`, if anyone will read them."""

    def summary(self) -> dict[str, Any]:
        """The theory's own columns in the rats table, read when the experiment ends."""
        return {}

    @classmethod
    def remarks(cls, rats: Mapping[str, np.ndarray]) -> list[str]:
        """Sentences for the report about the quality of inference, given the columns of a run's rats table."""
        return []

    @classmethod
    def lacks(cls, parameters: Mapping[str, Any]) -> tuple[str, float, str] | None:
        """A column of the steps, a value that it must sometime fall below, and what it means if it never does."""
        return None

    def has_room(self) -> bool:
        """Whether the mind's arrays can take another trial. If not, `make_room` is called, from Python."""
        return True

    def make_room(self) -> None:
        """Enlarge the mind's arrays."""
