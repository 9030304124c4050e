"""The Mesa agent."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

import difflib
from typing import TYPE_CHECKING, Any

import mesa

from habitsim.design.arms import Arm
from habitsim.errors import HabitsimError
from habitsim.lab.apparatus import Apparatus
from habitsim.lab.partners import following
from habitsim.lab.running import Equipment
from habitsim.minds.model import Model

if TYPE_CHECKING:
    from habitsim.lab.cohort import Cohort

# The agent's own attributes. Any other whose name is close to a parameter's or a part's was meant for the mind.
_OWN = {"index", "number", "arm", "pos", "finished", "summary", "model", "unique_id", "_equipment"}


def _part(name: str, doc: str) -> Any:
    return property(lambda rat: getattr(rat.mind, name), lambda rat, part: setattr(rat.mind, name, part), doc=doc)


class Rat(mesa.Agent):
    """One virtual rat: a mind, and the apparatus that it sits in. Its parts can be read or replaced at any trial."""

    particle_filter = _part("particle_filter", "The rat's uncertainty over what it cannot see.")
    world_model = _part("world_model", "How likely the rat finds each observation, and what it expects of its actions.")
    planner = _part("planner", "How the rat turns predictions into the values of moves.")
    cause_prior = _part("cause_prior", "Which cause the rat expects behind a trial.")
    response_rule = _part("response_rule", "How the rat turns values into action probabilities.")

    finished = False
    summary: dict[str, Any] = {}  # the theory's own columns of the rats table, once it has finished
    _equipment: Equipment | None = None

    def __init__(self, cohort: Cohort, index: int, number: int, arm: Arm) -> None:
        super().__init__(cohort)
        self.index, self.number, self.arm = index, number, arm

    @property
    def mind(self) -> Model:
        """The model instance that owns the rat's parts."""
        return self._equipped()[0]

    @property
    def apparatus(self) -> Apparatus:
        """The rat's place in the experiment."""
        return self._equipped()[1]

    def _equipped(self) -> Equipment:
        """Made on first use, so that a batch holds one mind at a time."""
        self._equipment = self._equipment or self.naive()
        return self._equipment

    def naive(self, shuffled: bool = True) -> Equipment:
        """The rat's mind and apparatus, as they are before its first trial."""
        cohort, index = self.model, self.index
        protocol = cohort.protocol
        parameters = protocol.parameters | {name: values[index] for name, values in cohort.drawn.items()}
        arm = following(protocol, self.arm, self.number) if self.arm.partners else self.arm
        apparatus = cohort.new_apparatus(arm, index)
        if shuffled:
            apparatus.shuffle()
        return protocol.mind(arm, parameters, cohort.mind_streams[index].copy()), apparatus

    def step(self, stride: str = "trial") -> None:
        """Run one "trial", the rest of the "phase", or the rest of the "experiment"."""
        if self.finished:
            return
        if stride == "experiment":
            self.run_to(len(self.apparatus.sequence))
        else:
            self.run_to(self.apparatus.position + 1 if stride == "trial" else self.apparatus.phase_end())

    def run_to(self, position: int) -> None:
        """Run the trials before this position in its sequence."""
        cohort, (mind, apparatus) = self.model, self._equipped()
        for name in sorted(vars(self).keys() - _OWN):
            known_names = {known.lower(): known for known in (*cohort.protocol.parameters, *mind.parts)}
            if matches := difflib.get_close_matches(name.lower(), known_names, 1, 0.85):
                raise HabitsimError(f"rat.{name} would have no effect. Assign rat.mind.{known_names[matches[0]]}.")
        cohort.runner.run((mind, apparatus), self.index, position)
        cohort.trial = max(cohort.trial, apparatus.trial_number - 1)
        if apparatus.position == len(apparatus.sequence):
            self.finished, self.summary = True, mind.summary()
            if not cohort.keep_minds:
                self._equipment = None
                mind._shared._dissolve()
