"""Run cohorts: once, or over a grid of settings."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from habitsim.analysis import answers
from habitsim.analysis.statistics import contrast_table, summarise
from habitsim.commands.result import Result, describe_result
from habitsim.design.outline import design_table
from habitsim.lab.catalogue import ScenarioLike
from habitsim.lab.cohort import simulated
from habitsim.lab.inactive_parameters import describe_inactive_parameters
from habitsim.runs.collect import collect
from habitsim.runs.folder import Out, Output
from habitsim.runs.resuming import claim_for
from habitsim.runs.study import Models, Study, merged
from habitsim.runs.workers import Workers

RATS_LOOKED_AT = 20


def run(
    scenario: ScenarioLike,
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
    """Simulate an experiment, and return its ``rats``, ``steps``, ``summary``, ``stats`` and ``design`` tables.

    Args:
        scenario: A built-in's name, "file.py", "file.py:Class" or a `Scenario` subclass.
        model: A name, file or class; or a list, to put theories side by side. The default is the scenario's.
        rats: Rats in each group.
        seed: With a rat's group and number, it fixes everything that the rat does.
        settings: Parameters of the model or scenario, or one level of a factor. Keywords do the same: ``alpha=0.1``.
        keep: "steps" keeps every decision; "rats" keeps one row a rat.
        out: A folder for the tables, figures and report. True makes a new one under results/.
        overwrite: Replace earlier results in `out`.
        resume: Continue an interrupted run in `out`.
        jobs: Processes to use. By default, all cores once the job is long enough to gain.
        executor: Any `concurrent.futures` executor to run on.
        cluster: The address of a Dask scheduler to run on.
    """
    study = Study(scenario, model, rats, seed, keep, merged(settings, more_settings))
    return run_study("run", study, Workers(jobs, executor, cluster), Output(out, overwrite, resume))


def run_study(kind: str, study: Study, workers: Workers, output: Output) -> Result:
    with claim_for(kind, study, output) as folder:
        rats, steps = collect(study, workers, folder)
        blueprint = study.first.blueprint
        tables = {
            "rats": rats,
            "summary": summarise(rats, [*study.labels, *blueprint.factors], list(study.measures)),
            "stats": contrast_table(rats, study.contrasts_at, study.labels),
            "design": study_design(study),
        }
        title = f"{study.scenario.name}: {', '.join(found.name for found in study.models)}, {study.rats:,} rats a group"
        command = study.command(kind, "--rats", study.rats, "--keep", study.keep)
        answer = answers.of_sweep(
            tables["summary"], tables["stats"], [name for name in study.vary if name in study.labels]
        )
        result = Result(
            describe_result(kind, title, command, study.record(), *remarks(study, rats), answer=answer), tables, steps
        )
        result.info["remarks"] += [] if study.vary else _lacking(study, result)
        return result.publish(folder)


def _lacking(study: Study, result: Result) -> list[str]:
    """What no rat of a theory ever did. If the steps were not kept, the first rats run again."""
    said = []
    for _, protocol in study.conditions:
        if lack := protocol.model.cls.lacks(protocol.parameters):
            (column, level, meaning), name = lack, protocol.model.name
            count = study.rats if result.has_steps else min(study.rats, RATS_LOOKED_AT)
            parts: Any = result.step_chunks() if result.has_steps else [simulated(protocol, count, keep="steps").steps]
            own = (part[part["model"] == name] if "model" in part else part for part in parts)
            if not any((part[column] < level).any() for part in own if column in part):
                who = (
                    f"No {name} rat" if count == study.rats else f"None of the first {count} {name} rats of each group"
                )
                said.append(f"{who} {meaning}")
    return said


def study_design(study: Study) -> pd.DataFrame:
    protocol = study.first
    return design_table(protocol.blueprint, sorted(protocol.arms_of(protocol.rat_numbers(len(protocol.versions)))))


def remarks(study: Study, rats: pd.DataFrame) -> list[str]:
    """Remarks on inactive parameters, and on the quality of each theory's inference."""
    said = describe_inactive_parameters(study.protocols)
    for found in study.models:
        own = rats[rats["model"] == found.name] if "model" in rats else rats
        said += found.cls.remarks({name: own[name].to_numpy() for name in own.select_dtypes(exclude="category")})
    return said
