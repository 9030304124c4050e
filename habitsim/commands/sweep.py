"""Run an experiment over a grid of settings."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

from habitsim.commands.result import Result
from habitsim.commands.run import run_study
from habitsim.errors import HabitsimError
from habitsim.lab.catalogue import ScenarioLike
from habitsim.runs.folder import Out, Output
from habitsim.runs.study import Models, Study, merged
from habitsim.runs.workers import Workers


def sweep(
    scenario: ScenarioLike,
    vary: Mapping[str, Sequence[Any] | str],
    model: Models = None,
    rats: int = 20,
    seed: int = 0,
    *,
    settings: Mapping[str, Any] | None = None,
    keep: str = "steps",
    out: Out = None,
    overwrite: bool = False,
    resume: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    cluster: str | None = None,
    **more_settings: Any,
) -> Result:
    """Like `run`, at every combination of the values in `vary`. Each varied name is one more column of the tables.

    A parameter's values are a list, or text: "0:1:5" for five even steps, "1e-9:1e-3:7:log" for seven on a log scale.
    Every point uses the same rats' random streams, so differences between points are less noisy than the points.
    """
    if not isinstance(vary, Mapping) or not vary:
        raise HabitsimError("A sweep needs a parameter to vary, as in --vary alpha=1e-7,1e-5.")
    study = Study(scenario, model, rats, seed, keep, merged(settings, more_settings), vary)
    return run_study("sweep", study, Workers(jobs, executor, cluster), Output(out, overwrite, resume))
