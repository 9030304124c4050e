"""Calls an object's `run` method: as machine code if all that it reaches is marked `compiled`, and else as Python."""

import threading
from collections import deque
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba.core import config
from numba.core.errors import NumbaError

from habitsim.compiling.cache import compile_cached
from habitsim.compiling.lowering import GuardFailure
from habitsim.compiling.marks import OPTIONS, is_ours
from habitsim.compiling.objects import closed, declare
from habitsim.compiling.pipeline import Pipeline, built_in_pipeline, cause, entry_pipeline, refusal
from habitsim.compiling.strictness import Retype
from habitsim.compiling.survey import Survey
from habitsim.fingerprint import Fingerprint, names_used

_entries: dict[str, Any] = {}
_recent: deque[tuple[Survey, Any]] = deque(maxlen=8)
_entries_lock = threading.Lock()


class Driver:
    """Runs one object after another. It surveys again only when one's structure differs from the last's."""

    def __init__(self, compile: bool = True) -> None:
        self.compile = compile and not config.DISABLE_JIT
        self.survey: Survey | None = None
        self._entry: Any = None

    def load(self, root: object) -> Loaded:
        own = [(self.survey, self._entry)] if self.survey and not self.survey.patched else []
        for survey, entry in (*own, *(_recent if self.compile else ())):  # noqa: B007
            if found := survey.gather(root):
                break
        else:
            survey = Survey(root)
            entry, found = _entry_for(survey) if self.compile and not survey.python else None, survey.gather(root)
            if entry and not survey.users:  # only a user's code can be edited
                _recent.appendleft((survey, entry))
        assert found is not None
        self.survey, self._entry = survey, entry
        return Loaded(survey, entry, *found)


class Loaded:
    """An object's fields, ready to pass."""

    def __init__(self, survey: Survey, entry: Any, objects: list[Any], values: list[Any]) -> None:
        self.survey, self.entry, self.objects, self.values = survey, entry, objects, tuple(values)
        self._retype()

    def _retype(self) -> None:
        """Lists that are one stay one."""
        for slot, convert in self.entry.retyped.items() if self.entry else ():
            old, new = self.values[slot], convert(self.values[slot])
            same = (at == slot or (value is old and at in self.survey.lists) for at, value in enumerate(self.values))
            self.values = tuple(new if chosen else value for chosen, value in zip(same, self.values, strict=True))

    def run(self, *arguments: Any, keep: bool = True) -> Any:
        """Without `keep`, the objects do not get their fields' new values. Their arrays change all the same."""
        if self.entry is None:
            return self.objects[0].run(*arguments)
        survey = self.survey
        try:
            answer, changed = self.entry(self.values, arguments)
        except Retype as needed:
            self.entry.retyped[needed.slot] = needed.convert
            self._retype()
            return self.run(*arguments, keep=keep)
        except NumbaError as error:
            if not survey.users:
                raise
            raise refusal(
                survey.users[0], None, f"it, or another method, gives the wrong kind of value ({cause(error)})"
            ) from None
        for slot, value in zip(survey.changing, changed, strict=True) if keep else ():
            if isinstance(value, np.ndarray) and value.base is None and not value.flags.owndata:
                fixed = [each for at, each in enumerate(self.values) if at not in survey.changing]  # it views one
                value = np.asarray(SimpleNamespace(__array_interface__=value.__array_interface__, owners=fixed))
            number, name = survey.homes[slot]
            vars(self.objects[number])[name] = value
        return answer

    def reals(self) -> np.ndarray:
        """For `rewind`: each slot's value if it is a number, and a spare entry."""
        return np.array([*(value if isinstance(value, int | float) else 0.0 for value in self.values), 0.0])

    def slot(self, home: object, name: str | None) -> int:
        """The entry of `reals` for an object's field: the spare one if no code reads it."""
        homes = (self.objects[number] is home and name == field for number, field in self.survey.homes)
        return [*homes, True].index(True)

    def has_equal_user_fields(self, other: Loaded) -> bool:
        """Whether the fields of users' objects have the same values in `other`. Uninitialised arrays do not count."""
        if other.entry is not self.entry:
            return False
        user_classes = {cls for cls in self.survey.classes if not is_ours(cls)}
        may_be_uninitialised = any({"empty", "empty_like"} & names_used(cls) for cls in user_classes)
        for (number, _), value, other_value in zip(self.survey.homes, self.values, other.values, strict=True):
            if self.survey.classes[number] not in user_classes or value is other_value:
                continue
            if may_be_uninitialised and isinstance(value, np.ndarray):
                continue
            if Fingerprint(value).digest() != Fingerprint(other_value).digest():
                return False
        return True

    def list_shared_arrays(self, other: Loaded) -> list[np.ndarray]:
        """The arrays whose memory also belongs to a field of `other`."""
        other_ids = {id(_owner(array)) for array in _list_arrays(other.values)}
        return [array for array in _list_arrays(self.values) if id(_owner(array)) in other_ids]

    def describe_failure(self, error: Exception) -> str:
        """Why machine code stopped, with the user's file and line if a guard gives them."""
        if isinstance(error, GuardFailure):
            for function in self.survey.users:
                if (code := function.__code__).co_qualname == error.function_name:
                    return f"{code.co_filename}, line {code.co_firstlineno + error.line_offset}: {error}"
        return f"Compiled code raised {type(error).__name__}: {error}"


class Snapshot:
    """A copy of the state that a failed or unkept call changes: the fields' arrays, and any generators."""

    def __init__(self, loaded: Loaded, excluded_arrays: Iterable[np.ndarray]) -> None:
        excluded_ids = {id(_owner(array)) for array in excluded_arrays}
        owners = {id(owner): owner for owner in map(_owner, _list_arrays(loaded.values))}
        self._copies = [
            (owner, owner.copy("K"))
            for owner_id, owner in owners.items()
            if owner_id not in excluded_ids and owner.flags.writeable
        ]
        self._generator_states = [
            (value, value.bit_generator.state) for value in loaded.values if isinstance(value, np.random.Generator)
        ]

    def restore(self) -> None:
        for array, copy in self._copies:
            array[...] = copy
        for generator, state in self._generator_states:
            generator.bit_generator.state = state

    def build_address_table(self) -> np.ndarray:
        """For `rewind`, which restores the arrays from machine code. It is valid while this snapshot exists."""
        rows = [(array.ctypes.data, copy.ctypes.data, array.nbytes) for array, copy in self._copies]
        return np.array(rows, np.int64).reshape(-1, 3)


def _list_arrays(values: tuple[Any, ...]) -> list[np.ndarray]:
    """The arrays among `values`, and in their nested tuples."""
    inner = [array for value in values if isinstance(value, tuple) for array in _list_arrays(value)]
    return inner + [value for value in values if isinstance(value, np.ndarray)]


def _owner(array: np.ndarray) -> np.ndarray:
    return array.base if isinstance(array.base, np.ndarray) else array


def _entry_for(survey: Survey) -> Any:
    with _entries_lock:
        if (key := survey.key()) not in _entries:
            # Wherever a user's code takes part, every index is checked, even in ours: it may have come from theirs.
            # Large functions that make arrays gain nothing from being inlined, and take longer to compile.
            options = OPTIONS | {"forceinline": not survey.allocates, "boundscheck": bool(survey.users)}
            options["pipeline_class"] = Pipeline if survey.users else built_in_pipeline(survey.allocates)
            namespace = {"__name__": __name__, "closed": closed, "opened": declare(survey, key, options)}
            # Most theories' loops go round two or three times, and vectorising those costs more than it gains.
            pipeline = entry_pipeline(vectorise=survey.allocates)
            _entries[key] = compile_cached(_enter, namespace, key, nogil=True, pipeline_class=pipeline, **OPTIONS)
            _entries[key].retyped = {}
        return _entries[key]


def _enter(values: tuple[Any, ...], arguments: tuple[Any, ...]) -> Any:
    root = opened(values)  # type: ignore[name-defined]  # noqa: F821
    return root.run(*arguments), closed(root)
