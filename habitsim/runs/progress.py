"""A progress bar with the time left, on a terminal or in a notebook. Piped output and workers get none."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


@contextmanager
def progress_bar(label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the amount just finished. The bar appears only if the job lasts."""
    console = Console(stderr=True)
    shown = (console.is_jupyter or console.file.isatty()) and not multiprocessing.parent_process()
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True)
    task, began = bar.add_task(label, total=total, completed=done), time.monotonic()
    with ExitStack() as stack:

        def advance(amount: int) -> None:
            bar.advance(task, amount)
            if shown and not bar.live.is_started and not bar.finished and time.monotonic() - began > 0.5:
                stack.enter_context(bar)

        yield advance
