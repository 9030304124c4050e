"""Restore the process-wide multiprocessing start method, which `mesa.batch_run` forces to "spawn"."""

import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_active_count = 0
_saved_method: str | None = None


@contextmanager
def preserve_start_method() -> Iterator[None]:
    """Restore the start method, or its unset state, on exit. Across threads, the last context to exit does so."""
    global _active_count, _saved_method
    with _lock:
        if _active_count == 0:
            _saved_method = multiprocessing.get_start_method(allow_none=True)
        _active_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_count -= 1
            if _active_count == 0:
                multiprocessing.set_start_method(_saved_method, force=True)
