"""Where chunks run: in this process, in local processes, on a user's executor, or on a Dask cluster."""

import gc
import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import ExitStack, contextmanager
from typing import Any

import loky
import psutil
from tqdm.auto import tqdm

from habitsim.design.parameters import whole_number
from habitsim.errors import HabitsimError
from habitsim.runs.cluster import Cluster

Call = tuple[Any, ...]  # a function and its arguments
SECONDS_WORTH_SHARING = 6  # starting workers takes about two
MOST_WORKERS = 60 if os.name == "nt" else 4096  # Windows cannot wait on more
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Workers:
    """The user's choice of workers. With none given, all cores are used once the job proves long enough."""

    def __init__(self, jobs: int | None = None, executor: Executor | None = None, cluster: str | None = None) -> None:
        if executor is not None and cluster is not None:
            raise HabitsimError("Give an executor or a cluster, not both.")
        if jobs is not None and cluster is not None:
            raise HabitsimError("A cluster has its own workers, so leave out --jobs.")
        if executor is not None and not hasattr(executor, "submit"):
            raise HabitsimError(f"executor must be a concurrent.futures executor, not {executor!r}.")
        self.jobs = None if jobs is None else whole_number("jobs", jobs, 1, 4096)
        self.executor, self.cluster = executor, cluster
        self._pool: Executor | None = None

    def connect(self, stack: ExitStack) -> Executor | None:
        """The user's executor or the cluster's, if there is one."""
        return self.executor if self.cluster is None else Cluster(self.cluster, stack)

    def wanted(self, seconds_left: float) -> bool:
        """Whether to start local workers for a job of this length."""
        return self.jobs > 1 if self.jobs else seconds_left > SECONDS_WORTH_SHARING and loky.cpu_count() > 1

    def later[T](self, stack: ExitStack, call: Callable[[], T]) -> Callable[[], T]:
        """Have a spare core make a long call while this process goes on, if there is one. Return what waits for it."""
        if not self.wanted(math.inf):
            return call
        future = (pool := self._pool or self.start(stack, busy=1)).submit(call)
        return _failures(pool)(lambda: future.result())

    def start(self, stack: ExitStack, busy: int = 0) -> Executor:
        """Start local workers on all but `busy` cores. They end when `stack` closes or this process dies."""
        count = min((self.jobs or loky.cpu_count()) - busy, 4 * loky.cpu_count(), MOST_WORKERS)
        warnings.filterwarnings("ignore", "A worker was restarted")  # loky takes compiled models for a leak
        self._pool = pool = loky.ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD)
        stack.callback(pool.shutdown, kill_workers=True)
        return pool

    def results(self, executor: Executor, take: Callable[[int], Call | None]) -> Iterator[Any]:
        """Keep the workers busy, and yield each result as it comes. `take` is told how many can run at once."""
        running: set[Future[Any]] = set()
        try:
            while True:
                with _failures(executor):
                    count = max(1, self._count(executor))
                    while len(running) < 2 * count and (call := take(count)):
                        running.add(executor.submit(*call))
                    if not running:
                        return
                    ended, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)
                for future in sorted(ended, key=lambda each: each.cancelled() or bool(each.exception())):  # save first
                    with _failures(executor):
                        result = future.result()
                    yield result
        finally:
            for future in running if self._pool is None else ():  # another's executor outlives the study
                future.cancel()

    def _count(self, executor: Executor) -> int:
        if isinstance(executor, Cluster):
            return executor.threads()
        if client := getattr(executor, "_client", None):  # Dask's own executor
            return sum(client.nthreads().values())
        return self.jobs or getattr(executor, "_max_workers", None) or loky.cpu_count()


@contextmanager
def _failures(executor: Executor) -> Iterator[None]:
    """Report a dead worker or a faulty cluster in one line."""
    try:
        yield
    except HabitsimError:
        raise
    except Exception as error:
        if isinstance(executor, Cluster) and (cause := executor.explain(error)):
            raise HabitsimError(cause) from error
        if type(error).__module__.startswith("distributed") or isinstance(error, BrokenExecutor | CancelledError):
            raise HabitsimError(f"A worker died or was lost ({type(error).__name__}). Was memory short?") from error
        raise


def _serve(parent_id: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000, 20, 2)  # as on the command line
    tqdm.set_lock(threading.RLock())  # for mesa.batch_run's hidden bar, whose own lock a killed worker would leak

    def watch() -> None:
        try:
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
