"""What a cohort must know of the `mesa.batch_run` call that made it, which Mesa does not tell it.

Without that, replicates would be identical, and a batch could end, or return its rows, before the measures exist.
"""

import inspect
from typing import Any, NamedTuple

import numpy as np

from habitsim import limits
from habitsim.errors import HabitsimError


class Batch(NamedTuple):
    iteration: int
    max_steps: float
    period: int

    @classmethod
    def running(cls, model: type) -> Batch | None:
        """The batch that is making a model of this class, if any."""
        frame = inspect.currentframe()
        while frame and frame.f_globals.get("__name__") != "mesa.batchrunner":
            frame = frame.f_back
        given = frame.f_locals if frame else {}
        if getattr(given.get("model_cls"), "func", given.get("model_cls")) is not model or "model" in given:
            return None
        if (period := given["data_collection_period"]) != -1 and period < 1:
            raise HabitsimError(f"data_collection_period must be -1, or at least 1, not {period}.")
        return cls(given["iteration"], given["max_steps"], period)

    def require_step_budget(self, step_count: int) -> None:
        """Raise if `max_steps` would stop an unfinished cohort that has taken `step_count` steps."""
        if step_count >= self.max_steps:
            raise HabitsimError(f"max_steps={self.max_steps} would stop the rats before they are measured. Raise it.")

    def keep_last_step(self, model: Any) -> None:
        """Mesa returns every `period`-th collection, so collect the model's values until one is the last step's."""
        collector = model.datacollector
        reporters, collector.agent_reporters = collector.agent_reporters, {}
        for _ in range(-model.steps % abs(self.period)):
            collector.collect(model)
        collector.agent_reporters = reporters


def pad_earlier_rows(collector: Any, columns: int) -> None:
    """Give the agents' earlier rows empty cells for this many new reporters."""
    for rows in collector._agent_records.values():
        rows[:] = [row + (np.nan,) * columns for row in rows]


def replicate_seed(cohort_seed: Any, rng: Any, batch: Batch | None) -> Any:
    """The seed of one replicate. Alone, a whole-numbered `rng`, or else the batch's iteration, is the seed itself."""
    if rng is None and not (batch and batch.iteration):
        return 0 if cohort_seed is None else cohort_seed
    replicate: Any = batch.iteration if batch and rng is None else rng
    try:
        if not isinstance(replicate, int | np.integer) or replicate > limits.SEED:
            replicate = np.random.default_rng(replicate).integers(limits.SEED)
        return (
            replicate
            if cohort_seed is None
            else np.random.default_rng([cohort_seed, int(replicate)]).integers(limits.SEED)
        )
    except TypeError, ValueError:
        raise HabitsimError(
            f"rng and cohort_seed must be seeds, such as whole numbers from 0, not {rng!r} and {cohort_seed!r}."
        ) from None
