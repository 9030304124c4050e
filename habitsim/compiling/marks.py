"""The decorators that say what to compile."""

import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numpy as np
from numba.core import config, event

from habitsim.compiling.cache import compile_cached
from habitsim.errors import HabitsimError

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = str(Path(__file__).parents[1] / "_")[:-1]


def compiled[T](code: T) -> T:
    """Run a model's or a part's class as machine code, with the functions that it calls.

    The class stays an ordinary one, and gives the same results without this. `setup` always runs as Python, and the
    numbers, arrays and lists of numbers that it makes are the fields that the other methods can read and assign.
    """
    if isinstance(code, type):
        cast(Any, code)._compiled = [True]  # its own object: cloudpickle drops an attribute that a base also has
    elif not isinstance(code, FunctionType):
        raise HabitsimError(f"@compiled goes on a class or a function, not on {code!r}.")
    elif is_ours(code) and config.DISABLE_JIT:
        wrapper: Any = np.errstate(all="ignore")(code)  # the random streams rely on integers that wrap around
        wrapper.py_func = code
        return wrapper
    elif is_ours(code):  # it stays quick when a Python class calls it. Only our own code cannot change under its cache
        return compile_cached(code, code.__globals__, code.__qualname__, boundscheck=True, **OPTIONS)
    return code


class constant:
    """A property that always runs as Python. Compiled code sees the value that it had when the trials began."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function, self.__doc__ = function, function.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self.function(instance)


def is_ours(code: Any) -> bool:
    """Whether a class or a function is habitsim's own."""
    if isinstance(code, type):
        return code.__module__.startswith("habitsim.")
    return code.__code__.co_filename.startswith(_PACKAGE)


class _Announcer(event.Listener):
    """Explains the wait, once, when something is not in the cache."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        if not (self.announced or multiprocessing.parent_process()) and is_ours(compilation.data["dispatcher"].py_func):
            self.announced = True
            print("Compiling the simulator. This happens once; later runs start at once.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
