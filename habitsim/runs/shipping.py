"""Send users' code to workers that do not have it."""

import functools
import pickle
import sys
import threading
from typing import Any

import cloudpickle

from habitsim.errors import HabitsimError
from habitsim.lab.users_files import users_source

_registry_lock = threading.Lock()


def ship(thing: object) -> bytes:
    """Pickle something, with the source of every module that is not installed."""
    with _registry_lock:
        already = cloudpickle.list_registry_pickle_by_value()
        modules = {m for name, m in list(sys.modules.items()) if users_source(m) and m.__name__ == name not in already}
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(thing)
        except (pickle.PicklingError, TypeError) as error:
            raise HabitsimError(f"The scenario or model cannot be sent to workers ({error}). Use jobs=1.") from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


@functools.lru_cache(maxsize=4)
def unpack(shipped: bytes) -> Any:
    """In a worker, open what `ship` made. Many jobs share it, so it is opened once."""
    return pickle.loads(shipped)
