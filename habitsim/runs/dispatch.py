"""Cut a study into chunks and run them, here or on workers.

Chunks are sized as the study goes, to take about half a second each. No rat depends on its chunk.
"""

import functools
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack

from habitsim.runs.chunks import Chunk, Finished, run_chunks
from habitsim.runs.shipping import ship
from habitsim.runs.study import Condition, Study
from habitsim.runs.workers import Call, Workers

SECONDS_IN_A_CHUNK = 0.5
BYTES_IN_A_CHUNK = 64 * 2**20


class Backlog:
    """The rats that are still to run."""

    def __init__(self, study: Study, done: Iterable[Chunk]) -> None:
        self.study = study
        self.gaps: deque[Chunk] = deque()
        reached = [0] * len(study.conditions)
        for condition, start, stop in sorted([*done, *(Chunk(i, study.rats, study.rats) for i in range(len(reached)))]):
            if start > reached[condition]:
                self.gaps.append(Chunk(condition, reached[condition], start))
            reached[condition] = stop
        self.steps_left = sum(map(self._steps, self.gaps))
        self.steps_per_second = 0.0

    def _steps(self, chunk: Chunk) -> int:
        protocol = self.study.conditions[chunk.condition].protocol
        return (chunk.stop - chunk.start) * len(protocol.groups) * protocol.steps_per_rat

    def take(self, portions: int = 1) -> list[Chunk]:
        """The next batch: at most one of `portions` equal parts of what is left, and at least one rat a group."""
        condition, start, stop = self.gaps.popleft()
        protocol = self.study.conditions[condition].protocol
        steps = min(self.steps_per_second * SECONDS_IN_A_CHUNK, BYTES_IN_A_CHUNK / protocol.bytes_per_step)
        steps = min(steps, self.steps_left / portions)
        size = max(1, int(steps / self._steps(Chunk(condition, 0, 1))))
        chunks = [Chunk(condition, start, min(stop, start + size))]
        taken = self._steps(chunks[0])
        if chunks[0].stop < stop:
            self.gaps.appendleft(Chunk(condition, chunks[0].stop, stop))
        while self.gaps and self.gaps[0][1:] == chunks[0][1:] and taken + self._steps(self.gaps[0]) <= steps:
            if self.study.conditions[self.gaps[0].condition].protocol.model != protocol.model:  # its speed is unknown
                break
            chunks.append(self.gaps.popleft())
            taken += self._steps(chunks[-1])
        self.steps_left -= taken
        return chunks

    def conditions(self, chunks: list[Chunk]) -> list[Condition]:
        return [self.study.conditions[chunk.condition] for chunk in chunks]

    def timed(self, batch: list[Finished]) -> list[Finished]:
        self.steps_per_second = self._steps(batch[-1].chunk) / max(batch[-1].seconds, 1e-6)
        return batch


def dispatch(study: Study, workers: Workers, encode: bool, done: Iterable[Chunk]) -> Generator[Finished]:
    """Run all but the `done` chunks, and yield each as it ends."""
    backlog = Backlog(study, done)
    with ExitStack() as stack:
        executor, first = workers.connect(stack), True
        # The first chunk always runs here: it compiles once for all local workers, and meets a user's mistake early.
        while backlog.gaps:
            chunks = backlog.take()
            batch = backlog.timed(run_chunks(backlog.conditions(chunks), chunks, study.keep, encode))
            yield from batch
            reliable = not first and len(batch) * batch[0].seconds > SECONDS_IN_A_CHUNK / 3
            if backlog.gaps and (executor or workers.wanted(reliable * backlog.steps_left / backlog.steps_per_second)):
                yield from _on_workers(backlog, executor or workers.start(stack), workers, encode)
            first = False


def _on_workers(backlog: Backlog, executor: Executor, workers: Workers, encode: bool) -> Iterator[Finished]:
    study = backlog.study
    shipped = functools.lru_cache(maxsize=1)(lambda *indices: ship([study.conditions[index] for index in indices]))

    def take(portions: int) -> Call | None:
        if not backlog.gaps:
            return None
        chunks = backlog.take(portions)
        return run_chunks, shipped(*(chunk.condition for chunk in chunks)), chunks, study.keep, encode

    for batch in workers.results(executor, take):
        yield from backlog.timed(batch)
