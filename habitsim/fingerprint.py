"""What a user's class or function amounts to, as text that changes when it, or anything that it refers to, does."""

import ast
import functools
import hashlib
import inspect
import itertools
import random
import re
import sys
import types
from collections.abc import Callable, Collection, Iterable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np

from habitsim.errors import is_users_file

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)  # their state differs in every process


class Fingerprint:
    """The `texts` that stand for some values, and the users' source `files` that their code came from.

    Installed code stands for itself by name. Comments and line numbers do not count, and `opaque` is not looked into.
    """

    def __init__(self, *things: object, opaque: object = None) -> None:
        self.texts: list[str] = []
        self.files: set[Path] = set()
        self.scripts: set[Path] = set()  # the running program, if some of the code is its own
        self._seen = {id(opaque): (0, opaque)}  # each is held, so that its id is not used again
        self.add(*things)

    def add(self, *things: Any) -> None:
        waiting = list(things)
        while waiting:
            thing = waiting.pop()
            if isinstance(thing, str | int | float | None):
                self.texts.append(repr(thing))
            elif isinstance(thing, bytes):
                self.texts.append(digest(thing))
            elif id(thing) in self._seen:
                self.texts.append(f"#{self._seen[id(thing)][0]}")
            else:
                self._seen[id(thing)] = len(self._seen), thing
                waiting += self._parts(thing)

    def digest(self) -> str:
        return digest("\0".join(self.texts).encode())

    def _parts(self, thing: Any) -> list[Any]:
        if isinstance(thing, np.ndarray):
            if thing.dtype.names:  # a record's padding holds arbitrary bytes
                return [{name: thing[name] for name in thing.dtype.names}]
            return [thing.dtype.str, thing.shape, thing.tolist() if thing.dtype.kind in "OT" else thing.tobytes()]
        if isinstance(thing, list):  # saved results hold digests of lists and sets of bytes, so their parts are fixed
            return [len(thing), *thing]
        if isinstance(thing, tuple):
            return ["tuple", getattr(thing, "_fields", None), len(thing), *thing]
        if isinstance(thing, set | frozenset):
            return sorted(Fingerprint(member).digest() for member in thing)
        if isinstance(thing, dict):
            return ["dict", [item for item in thing.items() if not _is_bookkeeping(*item)]]
        if isinstance(thing, types.CodeType):
            signature = [inspect.getargs(thing), thing.co_posonlyargcount, thing.co_kwonlyargcount]
            return [thing.co_code, thing.co_names, thing.co_consts, thing.co_exceptiontable, signature]
        if isinstance(thing, types.ModuleType):
            return [vars(thing) if self._is_users(vars(thing)) else thing.__name__]
        if isinstance(thing, types.MethodType | classmethod | staticmethod):
            return [type(thing).__name__, thing.__func__, getattr(thing, "__self__", None)]
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if isinstance(thing, type):
            home = sys.modules.get(thing.__module__)
            if home is not None and not self._is_users(vars(home)):
                return [thing.__module__, thing.__qualname__]
            return [thing.__bases__, dict(vars(thing))]
        if isinstance(thing, types.FunctionType):
            return self._parts_of_function(thing)
        if isinstance(thing, functools.cached_property):
            return [thing.func]
        if callable(thing) and hasattr(thing, "__wrapped__"):  # such as a cached or a compiled function
            return [thing.__wrapped__]
        return [type(thing), None if isinstance(thing, GENERATORS) else _state(thing)]

    def _parts_of_function(self, function: types.FunctionType) -> list[Any]:
        if not self._is_users(function.__globals__):
            return [function.__module__, function.__qualname__, getattr(function, "__wrapped__", None)]
        used = [function.__globals__.get(name) for name in _names(function.__code__)]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, used, _enclosed(function)]

    def _is_users(self, namespace: dict[str, Any]) -> bool:
        """A running script is not among the `files`, since it has to be edited to say ``resume=True``."""
        file = namespace.get("__file__")
        if namespace.get("__name__") == "__main__" and isinstance(file, str) and is_users_file(file):
            self.scripts.add(Path(file).resolve())
        if namespace.get("__name__") == "__main__" or (file is None and namespace.get("__spec__") is None):
            return True
        if users := isinstance(file, str) and file.endswith(".py") and is_users_file(file):
            self.files.add(Path(str(file)))
        return users


def imported_files(files: Iterable[Path]) -> set[Path]:
    """These source files, and the users' modules that they import anywhere, even in a function that has not run."""
    found, waiting = set(), [file.resolve() for file in files]
    while waiting:
        if (file := waiting.pop()) in found or not file.is_file():
            continue
        found.add(file)
        for name in _imports(file):
            spec = PathFinder.find_spec(name.partition(".")[0], [str(file.parent), *sys.path])
            packages = (Path(folder).rglob("[!.]*.py") for folder in spec and spec.submodule_search_locations or ())
            if spec and is_users_file(spec.origin or next(iter(spec.submodule_search_locations or ()))):
                waiting += [each.resolve() for each in (Path(spec.origin or ""), *itertools.chain(*packages))]
    return found


def _imports(file: Path) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError, ValueError:
        return []
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return plain + [
        node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level
    ]


def names_used(cls: type, skipped: Callable[[type], bool] = lambda base: False) -> set[str]:
    """The attributes and globals that a class's functions mention, but for those of `skipped` bases."""
    members = (getattr(each, "fget", each) for base in cls.__mro__ if not skipped(base) for each in vars(base).values())
    codes = (getattr(getattr(each, "__func__", each), "__code__", None) for each in members)
    return {name for code in codes if isinstance(code, types.CodeType) for name in _names(code)}


def digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def list_package_sources(excluded_packages: Collection[str] = ()) -> list[str]:
    """The text of each of habitsim's modules, in one order and with one line ending on every system and install."""
    root = Path(__file__).parent
    files = sorted(root.rglob("[!.]*.py"), key=Path.as_posix)
    excluded = {*excluded_packages, "gallery"}  # it is outside the package in a clone, and inside it in a wheel
    return [file.read_text("utf-8") for file in files if file.relative_to(root).parts[0] not in excluded]


@functools.cache
def package_digest() -> str:
    """Stands for habitsim's own source."""
    return digest("".join(list_package_sources()).encode())


def _is_bookkeeping(name: object, value: object) -> bool:
    if not isinstance(name, str) or isinstance(value, types.FunctionType):
        return False
    return bool(re.fullmatch(r"__\w+__|_abc_impl", name))


def _state(thing: object) -> list[Any] | None:
    """What pickle would save of an object, if it can."""
    try:
        return [list(part) if hasattr(part, "__next__") else part for part in thing.__reduce_ex__(4)]
    except Exception:  # each type refuses in its own way
        return None


def _enclosed(function: types.FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]


def _names(code: types.CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]
