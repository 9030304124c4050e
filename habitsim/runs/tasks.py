"""Share a list of independent jobs, such as fits, among workers, and keep their answers for a resumed run."""

import io
import json
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from habitsim.runs.disk import write_atomically
from habitsim.runs.dispatch import SECONDS_IN_A_CHUNK
from habitsim.runs.folder import Folder
from habitsim.runs.progress import progress_bar
from habitsim.runs.shipping import ship, unpack
from habitsim.runs.workers import Call, Workers


class Answer(NamedTuple):
    """A job's row of a table, and any array that goes with it."""

    row: dict[str, Any]
    numbers: np.ndarray = np.empty(0)


class Answers:
    """One list's answers by number. With a folder, they go to disk a few at a time, under the list's `key`."""

    def __init__(self, folder: Folder | None, key: str) -> None:
        self.folder, self.key = folder, key
        self.known: dict[int, Answer] = {}
        self._unsaved: dict[int, Answer] = {}
        self._saved_at = -np.inf
        for file in folder.chunks.glob(f"{key}.*.npz") if folder else ():
            with np.load(file) as batch:
                rows = json.loads(batch["rows"].tobytes())
                self.known |= {int(number): Answer(row, batch[number]) for number, row in rows.items()}

    def add(self, number: int, answer: Answer) -> None:
        self.known[number] = self._unsaved[number] = answer
        if time.monotonic() - self._saved_at > SECONDS_IN_A_CHUNK:
            self.save()

    def save(self) -> None:
        if self.folder and self._unsaved:
            rows = json.dumps({number: each.row for number, each in self._unsaved.items()}, default=_plain)
            arrays: dict[str, Any] = {str(number): each.numbers for number, each in self._unsaved.items()}
            np.savez(content := io.BytesIO(), rows=np.frombuffer(rows.encode(), np.uint8), **arrays)
            write_atomically(self.folder.chunks / f"{self.key}.{min(self._unsaved)}.npz", content.getvalue())
        self._unsaved, self._saved_at = {}, time.monotonic()


class Crew:
    """Runs lists of jobs: here until they prove worth sharing, and then on workers, which last as long as `stack`."""

    def __init__(self, workers: Workers, stack: ExitStack) -> None:
        self.workers, self.stack, self.executor = workers, stack, workers.connect(stack)
        self._function: object = None
        self._shipped, self._done, self._seconds = b"", 0, 0.0  # of that function

    def map(
        self,
        function: Callable[[Any], Any],
        jobs: Sequence[Any],
        answers: Answers,
        advance: Callable[[int], None] = lambda amount: None,
        at_once: int = 0,
    ) -> list[Answer]:
        """The function's answer for each job, in order. Those already among the `answers` are not run again.

        With `at_once`, the function takes a list of up to so many jobs, and gives a list.
        """
        if function is not self._function:
            self._function, self._shipped, self._done, self._seconds = function, b"", 0, 0.0
        numbers = [number for number in range(len(jobs)) if number not in answers.known]
        batches = np.array_split(numbers, -(-len(numbers) // (at_once or 1))) if numbers else []
        waiting = deque((own.tolist(), [jobs[each] for each in own] if at_once else jobs[own[0]]) for own in batches)
        try:
            for own, found in self._run(function, waiting):
                for number, answer in zip(own, found if at_once else [found], strict=True):
                    answers.add(number, answer)
                advance(len(own))
        finally:
            answers.save()
        return [answers.known[number] for number in range(len(jobs))]

    def shown(
        self, label: str, function: Callable[[Any], Any], jobs: Sequence[Any], answers: Answers, at_once: int = 0
    ) -> list[Answer]:
        """`map`, with a progress bar."""
        with progress_bar(label, len(jobs), len(answers.known)) as advance:
            return self.map(function, jobs, answers, advance, at_once)

    def _run(self, function: Callable[[Any], Any], waiting: deque[tuple[list[int], Any]]) -> Iterator[tuple[Any, Any]]:
        while waiting and not (self._done and (self.executor or self._is_long(len(waiting)))):
            (number, job), began = waiting.popleft(), time.perf_counter()
            answer = function(job)
            self._seconds += (time.perf_counter() - began) * (self._done > 0)  # the first may have compiled
            self._done += 1
            yield number, answer
        if waiting:
            self._shipped, self.executor = (
                self._shipped or ship(function),
                self.executor or self.workers.start(self.stack),
            )

            def take(shares: int) -> Call | None:
                return (_call, self._shipped, *waiting.popleft()) if waiting else None

            yield from self.workers.results(self.executor, take)

    def _is_long(self, waiting: int) -> bool:
        """Work that comes in many lists is expected to go on for as long as it has so far."""
        return self.workers.wanted(self._seconds * max(waiting / max(1, self._done - 1), 1))


def map_jobs[Job](
    label: str, function: Callable[[Job], Answer], jobs: Sequence[Job], workers: Workers, answers: Answers
) -> list[Answer]:
    """One list of jobs, with a crew of its own."""
    with ExitStack() as stack:
        return Crew(workers, stack).shown(label, function, jobs, answers)


def _call(function: bytes, numbers: list[int], job: object) -> tuple[list[int], Any]:
    return numbers, unpack(function)(job)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
