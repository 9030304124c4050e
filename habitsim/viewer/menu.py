"""The scenarios and models that the page offers. It opens nothing else, whatever a browser asks for."""

import ast
import functools
import inspect
import pkgutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from habitsim.lab.catalogue import Found, file_in, find_model, find_scenario
from habitsim.library import SCENARIOS, gallery
from habitsim.minds import MODELS
from habitsim.runs.disk import Stamp, stamp

FOLDERS = (".", "scenarios")  # searched for users' files, relative to where the page was started


class Menu:
    """The built-ins, those that the page was started with, and those in nearby files, which run only once chosen."""

    def __init__(self, kind: str, opened: Iterable[str | Found] = ()) -> None:
        self.kind, self._find = kind, find_model if kind == "model" else find_scenario
        self._built_in: Mapping[str, str] = MODELS if kind == "model" else SCENARIOS | gallery()
        classes = [pkgutil.resolve_name(path) for path in self._built_in.values()]
        self._listed = {Path(inspect.getfile(each)).resolve() for each in classes}
        classes += [part for each in classes for part in getattr(each, "parts", {}).values()]
        self._bases = frozenset(base.__name__ for each in classes for base in each.__mro__[:-1]) - {"Part"}
        # A class that came from a file is kept as its address, so that an edit takes effect.
        self._opened: dict[str, str | Found] = {}
        for each in opened:
            address = each if isinstance(each, str) else each.address
            self._opened[address] = address if isinstance(each, Found) and each.files else each
        self._seen: dict[Path, list[str]] = {}
        self._unparsed_addresses: set[str] = set()  # files that have been listed without a class name

    def entries(self) -> dict[str, str | Found]:
        """A file that does not parse keeps its classes, or stands for them, so that choosing it names the mistake."""
        nearby = []
        for file in (file for folder in FOLDERS for file in sorted(Path(folder).glob("*.py"))):
            if file.resolve() not in self._listed:
                if (names := _subclasses(file, stamp(file), self._bases)) is not None:
                    self._seen[file] = [f"{file}:{name}" for name in names]
                elif file not in self._seen:
                    self._unparsed_addresses.add(str(file))
                nearby += self._seen.get(file, [str(file)])
        return {address: address for address in (*self._built_in, *nearby)} | self._opened

    def can_load(self, address: str) -> bool:
        """A file that was listed with a syntax error keeps that address after the error is fixed."""
        return address in self.entries() or address in self._unparsed_addresses

    def load(self, address: str) -> Found:
        """A file that the user has not named, chosen or confirmed raises `Unconfirmed`."""
        entries = {unparsed: unparsed for unparsed in self._unparsed_addresses} | self.entries()
        return self._find(entries[address], named=False)


def label(address: str) -> str:
    """Such as "Mine (mine.py)"."""
    file = file_in(address)
    name = address.removeprefix(file).removeprefix(":")
    return f"{name} ({Path(file).name})" if file and name else address


@functools.lru_cache(maxsize=1024)
def _subclasses(file: Path, version: Stamp, bases: frozenset[str]) -> list[str] | None:
    """The names of a file's classes that derive from one of these names, found without running it."""
    try:
        statements = ast.parse(file.read_bytes()).body
    except OSError, SyntaxError, ValueError:
        return None
    found: list[str] = []
    for statement in statements:
        if isinstance(statement, ast.ClassDef):
            parents = {ast.unparse(base).rpartition(".")[2] for base in statement.bases}
            found += [statement.name] * bool(parents & {*bases, *found})
    return found
