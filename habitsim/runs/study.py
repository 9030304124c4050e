"""A study: every combination of models and varied settings, each with the same number of rats."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from habitsim import limits, shell
from habitsim.design.blueprint import Blueprint
from habitsim.design.contrasts import Contrast
from habitsim.design.parameters import Counterbalance, Distribution, Factor, Setting, Within, declared, whole_number
from habitsim.errors import HabitsimError, require, require_type, require_unused
from habitsim.lab.catalogue import Found, ModelLike, ScenarioLike, find_model, find_scenario
from habitsim.lab.cohort import KEEP
from habitsim.lab.protocol import RESERVED, Protocol, model_parameters
from habitsim.runs.grids import spaced
from habitsim.runs.record import StudyRecord

Models = ModelLike | Sequence[ModelLike | Found] | None
IN_STATS = (
    "contrast",
    "test",
    "estimate",
    "statistic",
    "df_effect",
    "df",
    "p",
    "effect_size",
    "effect_size_name",
    "expected",
)


class Condition(NamedTuple):
    """One model at one point of the grid. `labels` are the columns that tell its rows from the others'."""

    labels: dict[str, Any]
    protocol: Protocol


class Study:
    """Checks everything that can be checked before a rat runs. A setting goes to each model that has it."""

    def __init__(
        self,
        scenario: ScenarioLike | Found,
        model: Models = None,
        rats: int = 20,
        seed: int = 0,
        keep: str = "steps",
        settings: Mapping[str, Any] | None = None,
        vary: Mapping[str, Sequence[Any] | str] | None = None,
        fitting: bool = False,
        counts: bool = False,  # as a `Protocol` takes it
        blueprints: dict[str, Blueprint] | None = None,  # those of another study of the scenario
    ) -> None:
        self.scenario = find_scenario(scenario)
        self.models = found_models(model or self.scenario.cls.model, fitting)
        require("value of keep", keep, KEEP)
        self.rats, self.keep = whole_number("rats", rats, 1), keep
        settings = dict(settings or {})
        vary = {name: [each] if isinstance(each, int | float) else each for name, each in (vary or {}).items()}
        of_scenario = {
            n: each for n, each in declared(self.scenario.cls, Setting).items() if not isinstance(each, Within)
        }
        owned = [of_scenario | model_parameters(self.scenario, found, counts) for found in self.models]
        known: dict[str, Any] = {name: setting for each in owned for name, setting in each.items()}
        for name in (*settings, *vary):
            require("parameter", name, known)
            if name in vary and (fixing := [each.name for each in self.models if name in each.settings]):
                raise HabitsimError(f"{name} cannot be varied, since {fixing[0]} fixes it.")
            if all(
                name not in own or name in (*each.settings, *each.free)
                for each, own in zip(self.models, owned, strict=True)
            ):
                raise HabitsimError(
                    f"Setting {name} would have no effect: each model that has it gives it in brackets."
                )
        self.settings = {name: known[name].parse(value) for name, value in settings.items()}
        vary = {name: spaced(known[name], text) if isinstance(text, str) else text for name, text in vary.items()}
        if (count := len(self.models) * math.prod(map(len, vary.values()))) > limits.CONDITIONS:
            raise HabitsimError(f"The sweep has {count:,} conditions; the limit is {limits.CONDITIONS:,}.")
        self.vary = {name: self._grid(known[name], values) for name, values in vary.items()}
        factors = declared(self.scenario.cls, Factor)  # a varied factor is a column already
        self.labels = ["model"] * (len(self.models) > 1) + [name for name in self.vary if name not in factors]
        groups = math.prod(len(each.levels) for name, each in factors.items() if name not in (*settings, *vary))
        if (total := self.rats * groups * count) > limits.RATS:
            raise HabitsimError(f"The study has {total:,} rats in all; the limit is {limits.RATS:,}.")

        self.shared = blueprints = {} if blueprints is None else blueprints
        self.conditions = []
        for (found, own), point in itertools.product(zip(self.models, owned, strict=True), self._points()):
            open_to = own.keys() - {*found.settings, *found.free}
            chosen = {name: value for name, value in (self.settings | point).items() if name in open_to}
            labels = {name: point.get(name, found.name) for name in self.labels}
            self.conditions.append(Condition(labels, Protocol(self.scenario, found, chosen, seed, blueprints, counts)))
        self.first = self.conditions[0].protocol
        self.blueprints = list(blueprints.values())  # a varied parameter may change the measures and contrasts
        arms = (arm for blueprint in self.blueprints for arm in blueprint.arms)
        self.measures = {name: measure.scale for arm in arms for name, measure in arm.measures.items()}
        of_models = (name for _, protocol in self.conditions for name in protocol.model_columns)
        require_unused(self.vary.keys() - factors.keys(), [*self.measures, *of_models, *RESERVED, *IN_STATS])

    def _grid(self, setting: Any, values: Sequence[Any]) -> list[Any]:
        name, parsed = setting.name, list(dict.fromkeys(map(setting.parse, values)))
        if isinstance(setting, Counterbalance):
            raise HabitsimError(f"{name} is counterbalanced, so every run has all its levels. Vary a parameter.")
        if name in self.settings:
            raise HabitsimError(f"{name} is both set and varied.")
        if not parsed or any(isinstance(value, Distribution) for value in parsed):
            raise HabitsimError(f"To vary {name}, give one or more plain values.")
        return parsed

    def _points(self) -> list[dict[str, Any]]:
        return [dict(zip(self.vary, point, strict=True)) for point in itertools.product(*self.vary.values())]

    def contrasts_at(self, labels: Mapping[str, object]) -> list[Contrast]:
        """The contrasts of the condition with these labels."""
        return self._by_labels[tuple(labels.values())].blueprint.contrasts

    @cached_property
    def _by_labels(self) -> dict[tuple[object, ...], Protocol]:
        return {tuple(labels.values()): protocol for labels, protocol in self.conditions}

    @property
    def protocols(self) -> list[Protocol]:
        return [protocol for _, protocol in self.conditions]

    @property
    def total_rats(self) -> int:
        return self.rats * len(self.first.groups) * len(self.conditions)

    @property
    def total_steps(self) -> int:
        """An estimate from above."""
        return sum(self.rats * len(protocol.groups) * protocol.steps_per_rat for _, protocol in self.conditions)

    def record(self) -> StudyRecord:
        """The study as plain values, for ``run.json``."""
        blueprint = self.first.blueprint

        def fixed(parameters: Mapping[str, Any]) -> dict[str, Any]:
            return {name: _plain(value) for name, value in parameters.items() if name not in self.vary}

        of_model = {protocol.model.name: fixed(protocol.parameters) for _, protocol in self.conditions}
        shared = next(iter(of_model.values())) if len(of_model) == 1 else {}
        return {
            "scenario": self.scenario.address,
            "scenario_name": self.scenario.name,
            "description": blueprint.description,
            "models": {found.name: found.address for found in self.models},
            "seed": self.first.seed,
            "rats": self.rats,
            "keep": self.keep,
            "settings": fixed(self.settings),
            "vary": self.vary,
            "parameters": fixed(blueprint.parameters) | shared,
            "scenario_parameters": fixed(blueprint.parameters),
            "model_parameters": of_model,
            "steps_per_rat": self.first.steps_per_rat,
            "factors": {name: list(factor.levels) for name, factor in blueprint.factors.items()},
            "measures": self.measures,
            "series": self._series(),
            "response": blueprint.scoring.recorded.name if blueprint.scoring else "",
        }

    def _series(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, measure in (item for each in self.blueprints for arm in each.arms for item in arm.measures.items()):
            if measure.part:
                series = found.setdefault(name.rpartition("_")[0], {"by": str(measure.by), "columns": {}})
                series["columns"][name] = measure.part
        return found

    def command(self, name: str, *words: object) -> str:
        """The shell command that repeats the study, with the command's own `words` at the end."""
        line = ["habitsim", name, self.scenario.address]
        for found in self.models:
            line += ["--model", found.address]
        line += ["--seed", str(self.first.seed)]
        for setting, value in self.settings.items():
            line += ["--set", f"{setting}={value}"]
        for setting, values in self.vary.items():
            line += ["--vary", f"{setting}={','.join(map(str, values))}"]
        return shell.join([*line, *words])


def found_models(model: Any, fitting: bool = False) -> list[Found]:
    """From one model, or a list."""
    models = [find_model(each) for each in (model if isinstance(model, list | tuple) else [model])]
    if len({found.name for found in models}) < len(models):
        raise HabitsimError("Two of the models have the same name.")
    if not fitting and (free := [found for found in models if found.free]):
        raise HabitsimError(f"{free[0].name}: only a fit can leave {free[0].free[0]} free. Give it a value.")
    return models


def merged(settings: Mapping[str, Any] | None, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A command's ``settings=`` and its other keywords, as one."""
    require_type("settings", settings, Mapping | None, "a dict")
    if twice := [name for name, value in keywords.items() if (settings or {}).get(name, value) != value]:
        raise HabitsimError(f"{twice[0]} is given twice: in settings, and as a keyword.")
    return {**(settings or {}), **keywords}


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, Distribution) else value
