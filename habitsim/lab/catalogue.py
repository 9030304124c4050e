"""Find a scenario or a model by its name, its file or its class."""

import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from habitsim.design.scenario import Scenario
from habitsim.errors import HabitsimError, require, unknown
from habitsim.fingerprint import Fingerprint, imported_files
from habitsim.lab.users_files import UsersFile
from habitsim.library import SCENARIOS, gallery
from habitsim.minds import MODELS
from habitsim.minds.context.prior import CausePrior
from habitsim.minds.model import Model
from habitsim.minds.parts import ResponseRule

ScenarioLike = str | os.PathLike[str] | type[Scenario]
ModelLike = str | os.PathLike[str] | type
VARIANT = r"(.*\.py(?::\w+)?\s*|[^(]+)\((.*)\)"  # a path may have brackets of its own


class Found(NamedTuple):
    """A class, with its short name and the argument that finds it again."""

    cls: Any
    name: str
    address: str
    files: tuple[Path, ...] = ()  # the user's source files, if it was loaded from one
    settings: Mapping[str, Any] = {}  # of a variant, such as hybrid(weight=0)
    free: tuple[str, ...] = ()  # the parameters that a variant has fitted besides the usual ones


def find_scenario(scenario: ScenarioLike | Found, named: bool = True) -> Found:
    """A built-in's name, ``file.py``, ``file.py:Class`` or the class itself. See `UsersFile` for `named`."""
    return _find("scenario", scenario, SCENARIOS | gallery(), (Scenario,), named)


def find_model(model: ModelLike | Found, named: bool = True) -> Found:
    """Like `find_scenario`. A subclass of one part stands for the built-in model with that part replaced.

    A name or a file may be followed by settings in brackets, which make a variant: ``hybrid(weight=0, lapse=free)``.
    """
    if isinstance(model, str) and model.endswith(")") and (match := re.fullmatch(VARIANT, model)):
        return _variant(find_model(match[1].strip(), named), match[2])
    if isinstance(model, str) and model in MODELS:
        return _find("model", model, MODELS, (Model,), named)
    owners: dict[type, tuple[Any, str]] = {}
    for theory in map(pkgutil.resolve_name, reversed(MODELS.values())):
        owners |= {part: (theory, name) for name, part in theory.parts.items()}
    owners[ResponseRule] = owners[CausePrior][0], "response_rule"
    found = _find("model", model, MODELS, (Model, *owners), named)
    if issubclass(found.cls, Model):
        return found
    theory, name = next(owners[base] for base in found.cls.__mro__ if base in owners)
    namespace = {name: found.cls, "__doc__": found.cls.__doc__, "__module__": found.cls.__module__}
    return found._replace(cls=type(f"With{found.name}", (theory,), namespace))


def file_in(address: str) -> str:
    """The path that an address starts with, or ""."""
    match = re.fullmatch(r"(.*?\.py)(:\w+)?\s*(\(.*\))?", address)
    return match[1] if match else ""


def sources_of(address: str) -> set[Path]:
    """The file that an address names, even if it is missing, and the user's modules that it imports."""
    named = [Path(file).expanduser().resolve() for file in filter(None, [file_in(address)])]
    return {*named, *imported_files(named)}


def source_digest(address: str) -> str:
    """Stands for the text of those files, with any system's line ends."""
    return Fingerprint(
        {file.read_bytes().replace(b"\r", b"") for file in sources_of(address) if file.is_file()}
    ).digest()


def _variant(found: Found, text: str) -> Found:
    settings: dict[str, str] = {}
    for item in re.split(r",(?![^(]*\))", text):  # not the comma in normal(6,1)
        name, _, value = map(str.strip, item.partition("="))
        if not (name and value) or name in settings:
            raise HabitsimError(f"A variant gives each parameter once, as in {found.name}(NAME=VALUE), not ({text}).")
        settings[name] = value.strip("'\"")
    free = tuple(name for name, value in settings.items() if value.lower() == "free")
    given = {name: value for name, value in settings.items() if name not in free}
    return found._replace(name=f"{found.name}({text})", address=f"{found.address}({text})", settings=given, free=free)


def _find(kind: str, wanted: object, built_in: Mapping[str, str], bases: tuple[type, ...], named: bool) -> Found:
    if isinstance(wanted, Found):
        return wanted
    if isinstance(wanted, type) and issubclass(wanted, bases):
        for name, path in built_in.items():
            if path == f"{wanted.__module__}:{wanted.__name__}":
                return Found(wanted, name, name)
        file = getattr(sys.modules.get(wanted.__module__), "__file__", None)
        return Found(wanted, wanted.__name__, f"{file}:{wanted.__name__}" if file else wanted.__name__)
    if not isinstance(wanted, str | os.PathLike):
        raise HabitsimError(f"A {kind} is a name, a file or a subclass of {bases[0].__name__}, not {wanted!r}.")
    address = str(wanted)
    if address in built_in:
        return Found(pkgutil.resolve_name(built_in[address]), address, address)
    file, _, class_name = (address, "", "") if address.endswith(".py") else address.rpartition(":")
    if not file.endswith(".py"):
        raise unknown(kind, address, built_in)
    loaded = UsersFile(Path(file).expanduser(), named)
    classes = {
        name: cls
        for name, cls in vars(loaded.module).items()
        if inspect.isclass(cls) and cls.__module__ == loaded.module.__name__ and issubclass(cls, bases)
    }
    if not class_name:  # a whole model wins over the parts that it is made of
        classes = {name: cls for name, cls in classes.items() if issubclass(cls, bases[0])} or classes
    if class_name:
        require(f"{kind} in {file}:", class_name, classes)
    elif len(classes) == 1:
        (class_name,) = classes
    elif classes:
        raise HabitsimError(f"{file} has several {kind}s: {', '.join(classes)}. Name one, as in {file}:{min(classes)}.")
    else:
        raise HabitsimError(f"{file} defines no subclass of {bases[0].__name__}.")
    return Found(classes[class_name], class_name, f"{file}:{class_name}", loaded.files)
