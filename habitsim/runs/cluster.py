"""A Dask cluster, and the ways in which one can let a study down."""

import logging
import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from typing import Any

import cloudpickle

from habitsim.errors import HabitsimError
from habitsim.fingerprint import package_digest

MISMATCH = "A worker of the cluster has another version of habitsim, or none. Install this one on every worker."


class Cluster(Executor):
    """An executor on the scheduler at `address`, connected until `stack` closes."""

    def __init__(self, address: str, stack: ExitStack) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise HabitsimError('--cluster needs Dask. In habitsim\'s folder, run: pip install ".[cluster]"') from None
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):  # we report failures in one line
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            self.client = stack.enter_context(Client(address, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise HabitsimError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        self.address, self._executor, self._said_waiting = address, self.client.get_executor(pure=False), False

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **more: Any) -> Future[Any]:
        expected = package_digest()

        def checked(call: bytes) -> Any:  # it travels by value, so a worker needs no habitsim to run it
            try:
                from habitsim.fingerprint import package_digest
            except ImportError:
                raise ImportError(MISMATCH) from None
            if package_digest() != expected:
                raise ImportError(MISMATCH)
            function, arguments, more = cloudpickle.loads(call)
            return function(*arguments, **more)

        return self._executor.submit(checked, cloudpickle.dumps((function, arguments, more)))

    def threads(self) -> int:
        """How many jobs can run at once. A cluster may grow, or wait in a queue, while the study runs."""
        if self.is_lost():
            raise ConnectionError
        count = sum(self.client.nthreads().values())
        if not count and not self._said_waiting:
            print(
                f"The scheduler at {self.address} has no workers. Waiting for one; Ctrl-C stops.",
                file=sys.stderr,
                flush=True,
            )
        self._said_waiting = not count
        return count

    def is_lost(self) -> bool:
        return self.client.status != "running"

    def explain(self, error: Exception) -> str:
        """The cause of a failure, if it lies with the cluster."""
        if isinstance(error, ImportError) and str(error) == MISMATCH:
            return MISMATCH
        if self.is_lost() or isinstance(error, OSError):
            return f"The connection to the Dask scheduler at {self.address} was lost."
        return ""
