"""Finds all that an object's methods can reach: the other objects, their fields, and the code.

Attributes of `self` are followed exactly. An attribute of any other variable counts on every object that has it.
"""

import inspect
import sys
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from habitsim.compiling.long_tuples import MAX_TUPLE_LENGTH, LongTuple, is_uniform_tuple
from habitsim.compiling.marks import is_ours
from habitsim.compiling.rewriting import Reading, read
from habitsim.fingerprint import Fingerprint

LIBRARIES = {"numpy", "numba", "scipy", "pandas", *sys.stdlib_module_names}  # Numba has its own versions, or none
ALLOCATORS = {"empty", "zeros", "ones", "copy"}  # all that our own compiled code uses
Place = tuple[int, str]  # an object's number, and an attribute


class _Binding(NamedTuple):
    read_value: Callable[[], Any]
    value: Any
    array_copy: np.ndarray | None

    def has_changed(self) -> bool:
        current = self.read_value()
        if isinstance(current, MethodType):  # each access makes a new one
            return bool(current != self.value)
        if current is not self.value:
            return True
        return self.array_copy is not None and self.array_copy.tobytes() != current.tobytes()


class Survey:
    """The structure of an object. An object with a `_shared` namespace has that one's attributes too."""

    def __init__(self, root: object, entries: Iterable[str] = ("run",)) -> None:
        self.objects: list[Any] = [root]
        self.links: dict[Place, int] = {}  # to other objects
        self.slots: dict[Place, int] = {}  # the number of each field among the `homes`
        self.homes: list[Place] = []  # where each field is kept
        self.lists: dict[int, np.dtype] = {}  # the slots that hold lists
        self.methods: dict[Place, Any] = {}  # functions, static methods and properties, as their copies
        self.copies: dict[FunctionType, FunctionType] = {}  # each function, as Numba should see it
        self.python: list[str] = []  # the methods that nobody asked to compile
        self.patched = False  # whether one was replaced on a single object
        self._originals: dict[Place, Any] = {}
        self.uniform_tuples: set[int] = set()  # the slots that hold a constant tuple whose items have one type
        self._seen: set[Place] = set()
        self._anywhere, self._assigned = set[str](), set[str]()
        self._constants: list[Any] = []  # what the copies are made of
        self._bindings: list[_Binding] = []  # the users' globals that are compiled in as constants
        for name in entries:
            self._follow(0, name)
        while waiting := [
            (number, name)
            for number, thing in enumerate(self.objects)
            for name in sorted(self._anywhere & (_members(thing) | _members(vars(thing).get("_shared", thing))))
            if (number, name) not in self._seen
        ]:
            for place in waiting:
                self._follow(*place)
        self.changing = [at for at, (_, name) in enumerate(self.homes) if name in self._assigned or at in self.lists]
        self.uniform_tuples -= {*self.changing}
        self.users = [function for function in self.copies if not is_ours(function)]
        self.allocates = any(ALLOCATORS & {*each.__code__.co_names} for each in self.copies if is_ours(each))
        self.classes = [type(thing) for thing in self.objects]
        del self.objects

    def key(self) -> str:
        """Changes whenever the machine code would, for fields of the same types and one version of the package."""
        methods = [(place, type(member).__name__) for place, member in self.methods.items()]
        structure = repr((self.links, self.slots, self.lists, self.changing, methods))
        return Fingerprint(structure, self._constants).digest()

    def _follow(self, number: int, name: str, *further: str) -> None:
        if (number, name) not in self._seen:
            self._seen.add((number, name))
            self._resolve(number, name)
        if further and (number, name) in self.links:
            self._follow(self.links[number, name], *further)
        elif (number, name) in self.methods:  # a property may give an object
            self._anywhere.update(further)

    def _resolve(self, number: int, name: str) -> None:
        thing, place = self.objects[number], (number, name)
        member = inspect.getattr_static(type(thing), name, None)
        if (shared := vars(thing).get("_shared")) and name in vars(shared) and not _is_data(vars(thing).get(name, ...)):
            self._hold(place, (self._link((number, "_shared"), shared), name), getattr(shared, name))
        elif isinstance(member, property | staticmethod) and name not in vars(thing):
            self._method(place, member)
        elif isinstance(member, cached_property) and name not in vars(thing):
            pass  # asking for it now would fix its value too early
        elif isinstance(value := getattr(thing, name, Ellipsis), MethodType) and value.__self__ is thing:
            self._originals[place] = value.__func__
            self._method(place, value.__func__)
        elif isinstance(member, FunctionType):
            self.python.append(name)
            self.patched = True
        else:
            self._hold(place, place, value)

    def _link(self, place: Place, thing: object) -> int:
        if not any(thing is each for each in self.objects):
            self.objects.append(thing)
        self.links[place] = number = next(at for at, each in enumerate(self.objects) if each is thing)
        return number

    def _hold(self, place: Place, home: Place, value: Any) -> None:
        """A value that compiled code cannot hold is left out, and is an error only if it is used."""
        numbers = isinstance(value, list) and all(
            isinstance(each, int | float | np.number | np.bool_) for each in value
        )
        is_uniform = is_uniform_tuple(value)
        if numbers or is_uniform or _is_data(value):
            if home not in self.homes:
                self.homes.append(home)
            self.slots[place] = slot = self.homes.index(home)
            if is_uniform:
                self.uniform_tuples.add(slot)
            if numbers:
                kind = np.array(value or [0]).dtype
                self.lists[slot] = kind if kind == np.bool_ else np.result_type(np.int64, kind)
        elif hasattr(value, "__dict__") and not _is_library(type(value).__module__):
            self._link(place, value)

    def _method(self, place: Place, member: Any) -> None:
        thing = self.objects[number := place[0]]
        function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        if not isinstance(function := getattr(function, "py_func", function), FunctionType):
            self.python.append(place[1])
            return
        if not _was_asked_for(type(thing), member, function):
            self.python.append(function.__qualname__)
        copy = self._copy(function, is_method=not isinstance(member, staticmethod))
        self.methods[place] = type(member)(copy) if isinstance(member, property | staticmethod) else copy
        reading, owner, prefix = _reading(function)
        bases = type(thing).__mro__
        for name in reading.inherited if owner in bases else ():
            above = [vars(base)[name] for base in bases[bases.index(owner) + 1 :] if name in vars(base)]
            if above and (number, prefix + name) not in self._seen:
                self._seen.add((number, prefix + name))
                self._method((number, prefix + name), above[0])
        for name in reading.emptied:
            if not self.python and not hasattr(thing, name):
                setattr(thing, name, [])
                self._seen.discard((number, name))
        for chain in filter(None, reading.own):
            self._follow(number, *chain)

    def _copy(self, function: FunctionType, is_method: bool = False) -> FunctionType:
        """The function as Numba should see it, calling copies of the functions that it calls."""
        reading, code = _reading(function)[0], function.__code__
        self._anywhere.update(reading.others, *(() if is_method else reading.own))
        if function not in self.copies:
            namespace: dict[str, Any] = {"__name__": __name__}
            cells = {name: CellType(None) for name in code.co_freevars}
            self.copies[function] = FunctionType(
                reading.code, namespace, None, function.__defaults__, (*cells.values(),)
            )
            self._assigned |= reading.assigned
            ours = is_ours(function)
            if ours:
                self._constants += [function.__module__, code.co_qualname]
            else:  # a guard reports the function's name, and a line relative to its first
                self._constants += [reading.code, function.__defaults__, code.co_qualname, code.co_linetable]
            enclosed = zip(code.co_freevars, function.__closure__ or (), strict=True)
            known = {name: cell for name, cell in enclosed if cell != CellType()}
            for name, attributes in reading.globals.items():
                if name in known:
                    read_cell = partial(getattr, known[name], "cell_contents")
                    cells[name].cell_contents = self._translated(read_cell, attributes, ours)
                elif name in function.__globals__:
                    namespace[name] = self._translated(partial(function.__globals__.get, name), attributes, ours)
        self._constants.append([*self.copies].index(function))
        return self.copies[function]

    def _translated(self, read_value: Callable[[], Any], attributes: set[str], ours: bool) -> Any:
        """A global as Numba should see it. A module or a class becomes a namespace of what is taken from it."""
        value = read_value()
        if not ours:
            self._bindings.append(_Binding(read_value, value, value.copy() if isinstance(value, np.ndarray) else None))
        if callable(value):
            value = getattr(value, "py_func", value)
        if isinstance(value, FunctionType) and not _is_library(value.__module__):
            return self._copy(value)
        if (
            isinstance(value, ModuleType | type)
            and attributes
            and not _is_library(getattr(value, "__module__", value.__name__))
        ):
            namespace = ModuleType(value.__name__)
            for name in sorted(attributes):
                if hasattr(value, name):
                    read_attribute = partial(getattr, value, name, None)
                    setattr(namespace, name, self._translated(read_attribute, attributes - {name}, ours))
            return namespace
        if not ours:
            self._constants.append(value)
        return value

    def has_stale_constants(self) -> bool:
        """Whether a global that a user's compiled code reads has been rebound or modified since the survey."""
        return not self.python and any(binding.has_changed() for binding in self._bindings)

    def gather(self, root: object) -> tuple[list[Any], list[Any]] | None:
        """The objects and the fields' values of another root, or None if its structure is not this one's."""
        objects = [root]
        if type(root) is not self.classes[0] or self.has_stale_constants():
            return None
        try:
            for (number, name), to in self.links.items():
                thing = getattr(objects[number], name)
                if to == len(objects):
                    objects.append(thing)
                if objects[to] is not thing or type(thing) is not self.classes[to]:
                    return None
            for (number, name), function in self._originals.items():
                method = getattr(objects[number], name)
                if method.__func__ is not function or method.__self__ is not objects[number]:
                    return None
            if self.python:
                return objects, []
            values = [getattr(objects[number], name) for number, name in self.homes]
        except AttributeError:
            return None
        for slot in self.uniform_tuples:
            if isinstance(values[slot], tuple) and len(values[slot]) > MAX_TUPLE_LENGTH:
                values[slot] = LongTuple(values[slot])
        arrays = {id(values[at]): np.array(values[at] or np.empty(0, kind)) for at, kind in self.lists.items()}
        for at, kind in self.lists.items():
            if not np.can_cast(arrays[key := id(values[at])].dtype, kind):
                return None
            values[at] = arrays[key] = arrays[key].astype(kind, copy=False)
        return objects, values


def is_surveyed_copy(function: object) -> bool:
    """Whether it is one of a survey's `copies`, as opposed to a library's function."""
    return isinstance(function, FunctionType) and function.__module__ == __name__


def _reading(function: FunctionType) -> tuple[Reading, type, str]:
    """What a function mentions, the class that its ``super()`` starts from, and the prefix that stands for that."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    owner = cells["__class__"].cell_contents if "__class__" in cells else object
    prefix = f"above_{owner.__name__}{len(owner.__mro__)}_"
    return read(function.__code__, function.__code__.co_filename, prefix), owner, prefix


def _members(thing: object) -> set[str]:
    return {name for holder in (thing, *type(thing).__mro__[:-1]) for name in vars(holder)}


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


def _is_data(value: object) -> bool:
    if isinstance(value, tuple):
        return len(value) < 1000 and all(map(_is_data, value))
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biufcV"
    return value is None or isinstance(value, int | float | str | np.number | np.bool_ | np.random.Generator)


def _was_asked_for(cls: type, member: object, function: FunctionType) -> bool:
    """Whether a marked class has this method, as its own or inherited. A plain helper's class needs no mark."""
    marked = [base for base in cls.__mro__ if "_compiled" in vars(base)]
    asking = [base for base in marked if is_ours(function) or not is_ours(base)]
    members = (each for base in asking for ancestor in base.__mro__ for each in vars(ancestor).values())
    return not marked or any(each is member for each in members)
