"""The page's fields, made from what the scenario and the model declare. Each changes a key of the address."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from habitsim.design.parameters import Parameter, declared
from habitsim.design.phases import Times
from habitsim.display.text import words
from habitsim.errors import HabitsimError, require
from habitsim.lab.catalogue import file_in
from habitsim.lab.protocol import model_parameters
from habitsim.viewer.address import BESIDE, SET, Address
from habitsim.viewer.menu import label
from habitsim.viewer.opening import Opening
from habitsim.viewer.recordings import CHOICES
from habitsim.viewer.source import Source
from habitsim.viewer.subject import Subject

Field = dict[str, Any]

GROUP = "group:"  # a field that is no key: a rat's number says which group it is in
COMPANIONS = {"": "nothing", "rat": "another rat", "theory": "another theory", "own": "its model alone"}
# These lists can load a file or discard settings. A change to one needs an explicit choice, and can be undone.
NAVIGATION_KEYS = ("scenario", "model", "beside", BESIDE + "model")
RIVALS = ("model-free", "hybrid")  # the first other theory to show. They run any scenario


def sections(
    address: Address, subjects: Sequence[Subject], opening: Opening, usual_models: Iterable[str]
) -> list[Field]:
    """With no rats to describe, only the lists are left."""
    scenarios = [(each, label(each)) for each in opening.scenarios.entries()]
    models = [(each, label(each)) for each in dict.fromkeys([*opening.models.entries(), *usual_models])]
    about = subjects[0].blueprint.description if subjects else ""
    selected = address.get("scenario", opening.address["scenario"])
    if subjects and selected not in dict(scenarios):  # the address names a file, and the list names its class
        selected = subjects[0].protocol.scenario.address
    scenario = _field("scenario", selected, about, scenarios)
    if not subjects:
        return [_section("Experiment", [scenario, _field("model", address.get("model", ""), "", models)])]
    (first, *others), source = subjects, opening.source
    seed = _field("seed", first.protocol.seed, "With the rat's number, the seed fixes everything that it does.")
    companions = [(key, text) for key, text in COMPANIONS.items() if key != "own" or source.subjects()]
    help = "A second rat, at the same trial. It is like the first, but for what you change."
    beside = _field("beside", address.get("beside") or "rat" * len(others), help, companions)
    model, *rat = _of_rat(first, source, models)
    found = [_section("Experiment", [scenario, model, seed, *rat, beside])]
    for other in others:
        found.append(_section("Beside it", _beside(_of_rat(other, source, models))))
        found.append(_section("Its parameters", _beside(sum(_of_model(other).values(), [])), False))
    found += [
        _section(title, fields, not (place or others)) for place, (title, fields) in enumerate(_of_model(first).items())
    ]
    of_scenario = declared(first.protocol.scenario.cls, Parameter).items()
    fields = [_parameter(SET + name, each, first.blueprint.parameters[name]) for name, each in of_scenario]
    return [each for each in (*found, _section("Scenario parameters", fields, False)) if each["fields"]]


def _of_rat(subject: Subject, source: Source, models: list[tuple[str, str]]) -> list[Field]:
    model = subject.protocol.model
    fields = [_field("model", model.address, (model.cls.__doc__ or "").partition("\n")[0], models)]
    if names := source.subjects():
        return fields + [
            _field("rat", subject.recorded_name, "A subject of the data.", [(name, name) for name in names]),
            _field("choices", CHOICES[not subject.is_recorded], "The subject's, or the model's own.", _listed(CHOICES)),
        ]
    fields.append(_field("rat", subject.number, "Its number in a batch. Rats are dealt to the groups in turn."))
    for name, factor in subject.blueprint.factors.items():
        fields.append(_field(GROUP + name, subject.arm.levels[name], factor.help, _listed(factor.labels), name))
    return fields


@functools.lru_cache(maxsize=4)
def _of_model(subject: Subject) -> dict[str, list[Field]]:
    """By the title of their section."""
    protocol = subject.protocol
    usual, options, of_response = list[Field](), list[Field](), list[Field]()
    for name, each in model_parameters(protocol.scenario, protocol.model).items():
        own = of_response if name not in protocol.of_mind else usual if each.is_usual else options
        own.append(
            _parameter(
                f"{name}@{protocol.model.address}", each, _of_group(subject).get(name, protocol.parameters[name])
            )
        )
    return {"Model parameters": usual, "More options of the model": options, "Recorded response": of_response}


def _of_group(subject: Subject) -> dict[str, Any]:
    """The parameters that its group fixes."""
    return {name: value for name, value in subject.arm.parameters.items() if not isinstance(value, Times)}


def _beside(fields: list[Field]) -> list[Field]:
    return [field | {"key": BESIDE + field["key"], "name": BESIDE + field["name"]} for field in fields]


def changed(address: Address, subjects: Sequence[Subject], source: Source, key: str, value: str) -> Address:
    """The address that a changed field asks for. An empty one goes back to its default."""
    if key == "scenario":
        return Address().changed({"scenario": value, "seed": address.get("seed")})
    if key == "beside":
        require("companion", value, COMPANIONS)
        differences = _companion(subjects[0], source, value)
        return address.without(BESIDE).changed(
            {"beside": value or None} | {BESIDE + k: v for k, v in differences.items()}
        )
    prefix, is_group, name = key.partition(GROUP)
    if is_group and prefix in ("", BESIDE):  # the rat keeps its place in its group
        subject = subjects[bool(prefix)]
        factors, groups = subject.blueprint.factors, subject.blueprint.groups
        require("factor", name, factors)
        levels = {each: subject.arm.levels[each] for each in factors} | {name: factors[name].parse(value)}
        return address.changed({prefix + "rat": subject.place * len(groups) + groups.index(levels) + 1})
    name, is_of_model, _ = key.removeprefix(BESIDE).partition("@")
    if is_of_model and value and subjects and name in _of_group(subjects[-key.startswith(BESIDE)]):
        raise HabitsimError(f"The scenario's model_parameters() fixes {name} for this rat's group.")
    return address.changed({key: value or None})


def _companion(subject: Subject, source: Source, kind: str) -> dict[str, object]:
    if kind == "theory":
        others = (each for each in (*source.models.values(), *RIVALS) if each != subject.protocol.model.address)
        return {"model": next(others)}
    if kind == "rat" and (names := source.subjects()):
        return {"rat": names[(names.index(subject.recorded_name) + 1) % len(names)]}
    if kind == "rat":
        return {"rat": subject.number + len(subject.blueprint.groups)}
    return {"choices": kind} if kind else {}


def _section(title: str, fields: list[Field], is_open: bool = True) -> Field:
    return {"title": title, "open": is_open, "fields": fields}


def _field(key: str, value: object, help: str, options: Sequence[tuple[str, str]] = (), name: str = "") -> Field:
    name, value = name or key, f"{value:.8g}" if isinstance(value, float) and not options else value
    is_navigation = key in NAVIGATION_KEYS
    return {
        "key": key,
        "name": name,
        "label": words(name),
        "value": str(value),
        "help": help,
        "options": options,
        "is_navigation": is_navigation,
        "file_options": [option for option, _ in options if is_navigation and file_in(option)],
    }


def _listed(values: Iterable[object]) -> list[tuple[str, str]]:
    return [(str(value), words(value)) for value in values]


def _parameter(key: str, parameter: Parameter, value: object) -> Field:
    options = _listed((True, False) if parameter.type is bool else parameter.choices)
    help = f"{parameter.help} ({parameter.allowed}; by default {parameter.default}).".strip()
    return _field(key, value, help, options, parameter.name) | {"changed": value != parameter.default}
