"""A scenario, a model and their settings, checked together: everything that decides what a rat does."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from habitsim import limits
from habitsim.design.arms import Arm, changed
from habitsim.design.blueprint import Blueprint
from habitsim.design.layout import Layout
from habitsim.design.parameters import Counterbalance, Distribution, Factor, Option, Parameter, declared, whole_number
from habitsim.design.phases import Times
from habitsim.design.recorded import COUNT_NOISE, recorded_of
from habitsim.errors import HabitsimError, located, require, require_unused, users_code
from habitsim.fingerprint import names_used
from habitsim.lab.catalogue import Found, ModelLike, ScenarioLike, find_model, find_scenario
from habitsim.lab.log import log_columns
from habitsim.minds.heeding import require_changeable
from habitsim.minds.model import Model
from habitsim.minds.rivals.chance import Chance
from habitsim.minds.streams import make_streams, uniform_each

CLOCK_COLUMNS = ("session", "time", "duration", "expectation")
VALUES = (int, float, str, Distribution)  # that a parameter can take
RESERVED_IN_STEPS = {
    "rat",
    "trial",
    "phase",
    "trial_type",
    "state",
    "action",
    "next_state",
    "reward",
    "p_action",
    "model",
}
RESERVED = RESERVED_IN_STEPS | {
    "measure",
    "n",
    "mean",
    "sem",
    "ci_low",
    "ci_high",
    "unit",
    "note",
}  # and in the summary


class CannotRun(HabitsimError):
    """A model has refused a task."""


def model_parameters(scenario: Found, model: Found, counts: bool = False) -> dict[str, Parameter]:
    """A model's parameters, less any option whose name the scenario has taken; then those of its recorded response.

    Where the data are `counts` of choices, those have a parameter of their own.
    """
    found, recorded = model.cls.parameters(), recorded_of(scenario.cls)
    of_response = (recorded.parameters() if recorded else {}) | ({COUNT_NOISE.name: COUNT_NOISE} if counts else {})
    if recorded and model.cls is Chance:  # it has no signal
        of_response = {name: each for name, each in of_response.items() if name.endswith(("_baseline", "_noise"))}
    if clashes := found.keys() & of_response.keys():
        raise HabitsimError(f"{min(clashes)} belongs to the recorded response, so {model.name} must rename its own.")
    return {
        name: each for name, each in found.items() if not (isinstance(each, Option) and hasattr(scenario.cls, name))
    } | of_response


class Protocol:
    """What to run. `settings` may name model parameters, scenario parameters, and factors (to keep one level).

    Rats are dealt to the groups in turn: of 8 groups, the first has rats 1, 9, 17 and so on. A rat's number
    therefore says which group it is in, and stays the same whatever the cohort's size or the groups kept.
    """

    def __init__(
        self,
        scenario: ScenarioLike | Found,
        model: ModelLike | Found | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        blueprints: dict[str, Blueprint] | None = None,  # shared by a study's protocols, to build each once
        counts: bool = False,  # whether it is for data that are counts of choices
    ) -> None:
        self.scenario = find_scenario(scenario)
        self.model = find_model(self.scenario.cls.model if model is None else model)
        self.seed = whole_number("seed", seed, 0, limits.SEED)
        of_scenario = declared(self.scenario.cls, Parameter)
        of_design: dict[str, Any] = declared(self.scenario.cls, Factor) | declared(self.scenario.cls, Counterbalance)
        self.counts, of_model = counts, model_parameters(self.scenario, self.model, counts)
        self.of_mind = of_model.keys() & self.model.cls.parameters().keys()
        if clashes := of_model.keys() & (of_scenario | of_design).keys():
            raise HabitsimError(
                f"Both {self.scenario.name} and {self.model.name} declare {min(clashes)!r}. Rename one."
            )
        assigned = {name for name in of_model if isinstance(getattr(self.scenario.cls, name, None), VALUES)}
        if idle := assigned and assigned - names_used(self.scenario.cls):
            name = min(idle)
            raise HabitsimError(
                f"{self.scenario.name} assigns {name}, which is the model's and would have no effect there. "
                f"Use --set {name}=..., or assign it in a subclass of the model."
            )
        known = of_model | of_scenario | of_design
        for name in settings or {}:
            require("parameter", name, known)
        self.settings = {name: known[name].parse(value) for name, value in (settings or {}).items()}
        self.declared = of_model | of_scenario
        with located(self.model.name):
            for name in (*self.model.settings, *self.model.free):
                require("parameter", name, self.declared)
            for name, value in self.model.settings.items():
                if self.settings.setdefault(name, own := known[name].parse(value)) != own:
                    raise HabitsimError(f"its {name} cannot also be {self.settings[name]}.")

        self.parameters = {name: self.settings.get(name, each.default) for name, each in of_model.items()}
        self.drawn = {name: of_model[name] for name, v in self.parameters.items() if isinstance(v, Distribution)}
        self.central_parameters = self.parameters | {name: float(self.parameters[name].centre) for name in self.drawn}
        chosen = {name: value for name, value in self.settings.items() if name in of_scenario}
        blueprints = {} if blueprints is None else blueprints
        if repr(chosen) not in blueprints:
            blueprints[repr(chosen)] = Blueprint(self.scenario.cls, chosen)
        self.blueprint = self.designed = blueprints[repr(chosen)]
        if self.model.cls is Chance:
            self.blueprint = self.blueprint.for_chance(self.of_mind)
        self.groups = self._kept(self.blueprint.groups)  # as indices
        self.versions = self._kept(self.blueprint.versions)
        try:
            with users_code():
                self.model_columns, *others = (self.new_mind(layout).columns() for layout in self.blueprint.layouts)
                self._check_changes({name: each for name, each in of_model.items() if name in self.of_mind})
                self._check_signals()
            if any(columns != self.model_columns for columns in others):
                raise HabitsimError("its columns would differ between groups, whose tasks have different rewards.")
        except HabitsimError as error:
            raise CannotRun(
                f"The {self.model.name} model cannot run {self.scenario.name}: {error}"
            ) from error.__cause__
        self._check_column_names()

    def _kept(self, combinations: list[dict[str, Any]]) -> list[int]:
        return [
            i for i, levels in enumerate(combinations) if all(self.settings.get(n, v) == v for n, v in levels.items())
        ]

    def _check_changes(self, of_model: Mapping[str, Parameter]) -> None:
        """Those that groups and phases make to the model's parameters."""
        arms = self.blueprint.arms
        for changes in (*(arm.parameters for arm in arms), *self.blueprint.changes):
            for name, value in changes.items():
                require("parameter", name, of_model)
                parameter, is_multiple = of_model[name], isinstance(value, Times)
                if parameter.type is not float if is_multiple else isinstance(parameter.parse(value), Distribution):
                    raise HabitsimError(f"a group or a phase gives {name} one value, or Times() a real one.")
                if is_multiple:
                    with located(f"Times({value.factor:g})"):
                        parameter.parse(self.central_parameters[name] * value.factor)
        if names := {name for each in self.blueprint.changes for name in each}:
            require_changeable(self.new_mind(), sorted(names))
        for arm in {repr(arm.parameters): arm for arm in arms if arm.parameters}.values():
            own = changed(self.central_parameters, arm.parameters, of_model)
            if self.new_mind(arm.layout, own).columns() != self.model_columns:
                raise HabitsimError(f"its columns would differ between groups, because of {', '.join(own)}.")

    def _check_signals(self) -> None:
        known = log_columns(self.blueprint.layout, self.model_columns)
        for name in filter(None, self.blueprint.scoring.signals if self.blueprint.scoring else ()):
            require("signal", name, known)

    def mind(self, arm: Arm, parameters: Mapping[str, Any], stream: np.ndarray, layout: Layout | None = None) -> Model:
        """A naive mind with these parameters, as its group changes them."""
        own = {**parameters, **changed(parameters, arm.parameters, self.declared)} if arm.parameters else parameters
        return self.model.cls(layout or arm.layout, own, stream)

    def _check_column_names(self) -> None:
        labels = [*self.blueprint.factors, *self.blueprint.counterbalanced]
        taken = RESERVED_IN_STEPS | {*self.drawn}
        if self.blueprint.layout.has_clock or self.blueprint.has_pavlovian:  # otherwise, theirs take the place of ours
            require_unused([*labels, *self.drawn, *self.model_columns], CLOCK_COLUMNS)
        of_actions = log_columns(self.blueprint.layout, [])
        require_unused(labels, [*taken, *RESERVED, *self.model_columns, *of_actions])
        require_unused(self.blueprint.measures, ["rat", "model", *self.drawn, *labels])
        require_unused(self.model_columns, [*taken, *of_actions])
        require_unused(self.drawn, RESERVED_IN_STEPS)
        if scoring := self.blueprint.scoring:
            name, layout = scoring.recorded.name, self.blueprint.layout
            others = [*labels, *RESERVED, *CLOCK_COLUMNS, "block", "trials", *self.model_columns, *of_actions]
            require_unused([name, f"expected_{name}"], [*others, *layout.actions, *layout.states])
        require_unused([*labels, *self.blueprint.measures, *self.drawn], ["tables"])  # of Mesa's rows

    def new_mind(self, layout: Layout | None = None, changes: Mapping[str, Any] | None = None) -> Model:
        """A naive mind outside any cohort, with the central value of each drawn parameter."""
        own = {name: value for name, value in self.parameters.items() if name in self.of_mind} | {**(changes or {})}
        return self.model.cls.create(layout or self.blueprint.layout, self.seed, **own)

    def rat_numbers(self, rats: int, first: int = 1) -> np.ndarray:
        """The numbers of `rats` rats from each kept group, starting with the `first` of each."""
        places = np.arange(first - 1, first - 1 + rats)
        return (places[:, None] * len(self.blueprint.groups) + np.array(self.groups) + 1).ravel()

    def arms_of(self, numbers: np.ndarray) -> np.ndarray:
        """Each rat's index in the blueprint's arms."""
        place, group = np.divmod(numbers - 1, len(self.blueprint.groups))
        return group * len(self.blueprint.versions) + np.array(self.versions)[place % len(self.versions)]

    def streams(self, numbers: np.ndarray, purpose: str) -> np.ndarray:
        """Each rat's random stream for one purpose, from the seed, its group and its place in the group."""
        place, group = np.divmod(numbers - 1, len(self.blueprint.groups))
        streams = np.empty((len(numbers), 1), np.uint64)
        for index in np.unique(group):
            levels = sorted((name, str(level)) for name, level in self.blueprint.groups[index].items())
            streams[group == index] = make_streams((self.seed, levels, purpose), place[group == index])
        return streams

    def levels_of(self, arms: np.ndarray) -> dict[str, Any]:
        """A column for each factor and counterbalanced variable, with the levels of these arms."""
        columns = {}
        for name, variable in (self.blueprint.factors | self.blueprint.counterbalanced).items():
            codes = np.array([variable.levels.index(arm.levels[name]) for arm in self.blueprint.arms])
            levels = pd.Categorical(variable.levels, variable.levels) if variable.is_text else np.array(variable.levels)
            columns[name] = levels[codes[arms]]
        return columns

    def numbers_in(self, arms: np.ndarray, copies: int) -> np.ndarray:
        """Distinct rats' numbers, `copies` in a row from each of these arms."""
        group, version = np.divmod(np.repeat(arms, copies), len(self.blueprint.versions))
        place = np.arange(len(group)) * len(self.versions) + np.searchsorted(self.versions, version)
        return place * len(self.blueprint.groups) + group + 1

    def roster(self, numbers: np.ndarray) -> pd.DataFrame:
        """The rats' numbers, levels and drawn parameters."""
        rats = {"rat": numbers} | self.levels_of(self.arms_of(numbers))
        for name, parameter in self.drawn.items():
            shares = uniform_each(self.streams(numbers, f"parameter {name}"))
            rats[name] = self.parameters[name].draw(shares, rats, parameter.minimum, parameter.maximum)
        return pd.DataFrame(rats)

    @cached_property
    def measured_kinds(self) -> np.ndarray:
        """Whether some measure may look at each kind of trial."""
        wanted = np.zeros(len(self.blueprint.labels), bool)
        for arm in self.blueprint.arms:
            for kind in np.unique(arm.sequence).tolist():
                wanted[kind] |= any(measure.covers(*self.blueprint.labels[kind]) for measure in arm.measures.values())
        return wanted | self.blueprint.scoring.is_scored if self.blueprint.scoring else wanted

    @property
    def bytes_per_step(self) -> int:
        """About what one row of the steps table takes in memory."""
        return 8 * (10 + 2 * len(self.blueprint.layout.actions) + len(self.model_columns) + len(self.drawn))

    @cached_property
    def steps_per_rat(self) -> int:
        """An estimate of the most decisions that one rat makes: an upper bound, unless a trial can loop."""
        longest = np.minimum(self.blueprint.longest_trials, 2 * self.blueprint.layout.choice_states)
        arms = self.arms_of(self.rat_numbers(len(self.versions)))
        return max(int(longest[self.blueprint.arms[arm].sequence].sum()) for arm in arms)
