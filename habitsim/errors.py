"""The one exception that bad input raises, and helpers that word it."""

import difflib
import functools
import os
import re
import reprlib
import sysconfig
import traceback
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class HabitsimError(ValueError):
    """Something is wrong with the input. The message is one line and names the cause."""


class Placed(HabitsimError):
    """An error that already names its file and line."""


def unknown(kind: str, name: object, known: Collection[str]) -> HabitsimError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if nearest:
        hint = f"Did you mean {by_lower_case[nearest[0]]!r}?"
    elif known:
        hint = f"Choose from: {', '.join(list(known)[:30])}{', ...' * (len(known) > 30)}."
    else:
        hint = "There are none."
    return HabitsimError(f"Unknown {kind} {name!r}. {hint}")


def require(kind: str, name: object, known: Collection[str]) -> None:
    """Raise `unknown` unless the name is known."""
    if not isinstance(name, str) or name not in known:
        raise unknown(kind, name, known)


def require_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """Refuse an argument of another type. `wanted` says in words what it should be."""
    if not isinstance(value, kind):
        raise HabitsimError(f"{name} must be {wanted}, not {reprlib.repr(value)}.")


def require_unused(names: Iterable[str], columns: Iterable[str]) -> None:
    """Refuse a user's name that would hide a column of the results."""
    if clashes := {*names} & {*columns}:
        raise HabitsimError(f"The name {min(clashes)!r} is already a column of the results. Choose another.")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Start any input error raised inside with the place at fault, such as a phase."""
    try:
        yield
    except HabitsimError as error:
        raise type(error)(f"{place}: {error}") from error.__cause__


@functools.lru_cache(maxsize=4096)
def is_users_file(path: str) -> bool:
    """Whether a source file is neither habitsim's, Python's nor an installed package's."""
    if (
        path.startswith(("<frozen", "<string>"))
        or path.endswith(".pyx")
        or re.search(r"\b(site|dist)-packages\b", path)
    ):
        return False
    # Homebrew and others reach the standard library through links.
    homes = Path(__file__).parent, Path(os.__file__).parent, Path(sysconfig.get_path("stdlib"))
    places = Path(path).absolute(), Path(path).resolve()
    return not any(place.is_relative_to(home) for place in places for home in (*homes, *map(Path.resolve, homes)))


@contextmanager
def users_code() -> Iterator[None]:
    """Report an exception that passed through a user's code in one line, with the file and line at fault."""
    try:
        yield
    except SyntaxError as error:
        raise HabitsimError(f"{error.filename}, line {error.lineno}: {error.msg}") from error
    except Exception as error:
        # Code that has travelled to a worker knows its file by its globals alone.
        steps = traceback.walk_tb(error.__traceback__)
        places = [(str(frame.f_globals.get("__file__") or frame.f_code.co_filename), line) for frame, line in steps]
        frames = [(file, line) for file, line in places if is_users_file(file)]
        if not frames or isinstance(error, Placed):
            raise
        cause = str(error) if isinstance(error, HabitsimError) else f"{type(error).__name__}: {error}"
        raise Placed(f"{frames[-1][0]}, line {frames[-1][1]}: {' '.join(cause.split())}") from error
