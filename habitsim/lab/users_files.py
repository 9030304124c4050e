"""Run a user's file, with the helper modules beside it and no other experiment's."""

import builtins
import importlib.machinery
import sys
import threading
import types
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from habitsim.errors import HabitsimError, is_users_file, users_code

_imports_lock = threading.RLock()
_trusted: set[Path] = set()  # files that the user has named or confirmed


class Unconfirmed(HabitsimError):
    """Something other than the user, such as a saved result, has named a Python file."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        super().__init__(f"This needs to run {self.path}, which can do anything that you can.")


def trust(path: Path) -> None:
    _trusted.add(path.expanduser().resolve())


class UsersFile:
    """A file, run afresh into `module`.

    It and its `helpers` stay out of `sys.modules`. So they shadow nothing, an edit to any of them takes effect the
    next time, and their classes travel to workers by value. One that the user has not `named` must be trusted already.
    """

    def __init__(self, path: Path, named: bool = True) -> None:
        if not named and path.is_file() and path.resolve() not in _trusted:
            raise Unconfirmed(path)
        try:
            source = path.read_bytes()
        except OSError as error:
            raise HabitsimError(f"Cannot read {path}: {error.strerror}.") from None
        trust(path)
        self.path, self.folder = path.resolve(), path.resolve().parent
        self.module = module = types.ModuleType(f"habitsim_file_{path.stem}")
        vars(module).update(__file__=str(path), __builtins__=vars(builtins) | {"__import__": self._import})
        self.helpers = {module.__name__: module}  # dataclasses look their module up while they are defined
        with users_code(), self._visible():
            exec(compile(source, str(path), "exec"), vars(module))

    @property
    def files(self) -> tuple[Path, ...]:
        """The source files that it has used."""
        return tuple(sorted(file for module in self.helpers.values() if (file := users_source(module))))

    def _import(self, name: str, *details: Any, **more: Any) -> Any:
        """The file's own ``import``, which finds its helpers from inside a method too."""
        top = name.partition(".")[0]
        if top not in self.helpers and not self._beside(top):
            return builtins.__import__(name, *details, **more)
        with self._visible():
            module = builtins.__import__(name, *details, **more)
            found, beside = getattr(sys.modules[top], "__file__", None), self._beside(top)
            if beside and beside != self.path and beside.parent == self.folder and not users_source(sys.modules[top]):
                raise HabitsimError(f"{beside.name} has the name of an installed module ({found or top}). Rename it.")
        return module

    def _beside(self, name: str) -> Path | None:
        """The source of the module of this name in the file's folder."""
        spec = importlib.machinery.PathFinder.find_spec(name, [str(self.folder)]) if name else None
        return Path(spec.origin).resolve() if spec and spec.origin else None

    @contextmanager
    def _visible(self) -> Iterator[None]:
        """Let imports find this file's helpers, in place of any user's modules of the same names."""
        with _imports_lock:
            users = {name: file for name, module in list(sys.modules.items()) if (file := users_source(module))}
            rivals = {
                name for name, file in users.items() if "." not in name and self._beside(name) not in (None, file)
            }
            hidden = {name: sys.modules.pop(name) for name in users if name.partition(".")[0] in rivals}
            hidden |= {name: sys.modules.pop(name) for name in self.helpers if name in sys.modules}
            before, path, bytecode = {*sys.modules}, sys.path[:], sys.dont_write_bytecode
            installed = [entry for entry in path if not is_users_file(str(Path(entry).absolute()))]
            sys.path[:] = searched = list(dict.fromkeys([*installed, str(self.folder), *path]))
            sys.modules.update(self.helpers)
            sys.dont_write_bytecode = True  # cached bytecode misses an edit within the same second
            try:
                yield
            finally:
                added = list(Counter(sys.path) - Counter(searched))  # by the user's own code
                folders = {self.folder, *(Path(entry).resolve() for entry in added)}
                fresh = {name: sys.modules[name] for name in sys.modules.keys() - before}
                own = {name for name, module in fresh.items() if name in self.helpers or _is_in(module, folders)}
                self.helpers |= {name: sys.modules.pop(name) for name in fresh if name.partition(".")[0] in own}
                sys.modules.update(hidden)
                sys.path[:], sys.dont_write_bytecode = dict.fromkeys(path + added), bytecode


def users_source(module: object) -> Path | None:
    """A module's file, if it is a user's own."""
    file = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
    return Path(file).resolve() if isinstance(file, str) and file.endswith(".py") and is_users_file(file) else None


def _is_in(module: types.ModuleType, folders: set[Path]) -> bool:
    """Whether a top-level module or package was found directly in one of these folders."""
    namespace = getattr(module, "__dict__", {})  # a lazy module would act on a missing attribute
    places = [*namespace.get("__path__", ())] or [namespace.get("__file__")]
    return any(place and is_users_file(place) and Path(place).resolve().parent in folders for place in places)
