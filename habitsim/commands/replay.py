"""Drive a model with recorded choices."""

import functools
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd

from habitsim.analysis.answers import of_replay
from habitsim.analysis.records import Records, Subject
from habitsim.analysis.sheets import Data
from habitsim.commands.inputs import (
    checked_histories,
    data_command,
    data_record,
    read_for,
    require_order,
    suited,
    with_trials,
)
from habitsim.commands.result import Result, describe_result
from habitsim.design.trials import NO_ACTION
from habitsim.errors import require_unused
from habitsim.fitting.histories import estimate, untrusted_remarks
from habitsim.fitting.replays import chance_log_p
from habitsim.fitting.responding import replays_of
from habitsim.lab.apparatus import ENDS_TRIAL, KIND
from habitsim.lab.catalogue import ScenarioLike
from habitsim.lab.inactive_parameters import describe_inactive_parameters
from habitsim.lab.protocol import Protocol
from habitsim.lab.tables import with_expectation
from habitsim.runs.chunks import joined
from habitsim.runs.folder import Out, Output
from habitsim.runs.resuming import claim_for
from habitsim.runs.study import Models, Study, merged
from habitsim.runs.tasks import Answer, Answers, map_jobs
from habitsim.runs.workers import Workers

LIKELIHOOD_COLUMNS = (
    "choices",
    "log_likelihood",
    "mc_error",
    "chance_log_likelihood",
    "histories",
    "effective_histories",
)


def replay(
    scenario: ScenarioLike,
    data: Data,
    model: Models = None,
    seed: int = 0,
    *,
    columns: Mapping[str, str | None] | None = None,
    histories: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: Out = None,
    overwrite: bool = False,
    resume: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    cluster: str | None = None,
    **more_settings: Any,
) -> Result:
    """Return ``steps``, with a model's probabilities and hidden variables for each input row, and ``likelihoods``.

    Args:
        data: A DataFrame; a CSV, TSV, Excel or Parquet file; or a folder, pattern or list of such files.
        columns: Your names for the columns, as in ``{"rat": "Subject"}``. Naming a model parameter sets it.
        histories: Inner histories to average a random model over. By default, enough for a small error.

    The other arguments are those of `run`.
    """
    study = Study(scenario, model, 1, seed, settings=merged(settings, more_settings), counts=True)
    histories, workers = checked_histories(histories), Workers(jobs, executor, cluster)
    records = with_trials(read_for(study, data, columns, "replay"), "replay")
    require_order(study := suited(study, records, False), records, {})
    require_unused(records.steps, [*records.origins, *LIKELIHOOD_COLUMNS])
    output, plan = Output(out, overwrite, resume), {"histories": histories, "data": records.digest()}
    with claim_for("replay", study, output, plan, records.files, ("steps", "likelihoods")) as folder:
        steps, rows = [], []
        for number, (labels, protocol) in enumerate(study.conditions):
            job = functools.partial(_replay_one, protocol, histories)
            answers = map_jobs("Subjects", job, records.subjects, workers, Answers(folder, f"model-{number}"))
            for subject, answer in zip(records.subjects, answers, strict=True):
                rows.append({"rat": subject.name, **subject.levels, "model": protocol.model.name, **answer.row})
            table = _with_numbers(records, protocol, np.concatenate([answer.numbers for answer in answers]))
            if labels:
                table.insert(1, "model", pd.Categorical([protocol.model.name]).repeat(len(table)))
            steps.append(table.join(records.origins))
        likelihoods = pd.DataFrame(rows)
        remarks = [
            *records.remarks,
            *parameter_remarks(study, records),
            *describe_inactive_parameters(study.protocols, per_rat=records.subjects[0].parameters),
            *untrusted_remarks(likelihoods["log_likelihood"]),
        ]
        for name, own in likelihoods.groupby("model", sort=False)["log_likelihood"] if study.labels else ():
            remarks += [f"The total log likelihood of {name} is {own.sum():,.2f}."] * bool(own.notna().all())
        command = data_command("replay", study, data, columns, *["--histories", histories] * bool(histories))
        record = describe_result(
            "replay", f"Replay: {study.scenario.name}", command, study.record(), *remarks, answer=of_replay(likelihoods)
        )
        record["data"] = data_record(study, data, columns, records)
        return Result(record, {"likelihoods": likelihoods}, joined(steps)).publish(folder)


def _with_numbers(records: Records, protocol: Protocol, numbers: np.ndarray) -> pd.DataFrame:
    """The steps, with the model's columns. Those of a reading are of its last unit."""
    subjects, blueprint = records.subjects, protocol.blueprint
    played, names = (
        np.concatenate([each.scored_rows for each in subjects]),
        replays_of(protocol, subjects[:1], detailed=True).columns,
    )
    own = {name: column[played >= 0] for name, column in zip(names, numbers.T, strict=True)}
    if records.scored == "choices":
        script = np.concatenate([subject.script for subject in subjects])
        own = with_expectation(own, blueprint, script[:, KIND], np.roll(script[:, ENDS_TRIAL], 1) != 0, {})
    else:
        own = {name: each for name, each in own.items() if not name.endswith(f"_{NO_ACTION}")}
        sizes = np.concatenate([each.readings.units["exposure"] for each in subjects if each.readings])[played >= 0]
        if records.scored == "counts" or (blueprint.scoring and blueprint.scoring.recorded.kind == "count"):
            own |= {
                name: own[name] * sizes
                for name in names[1:]
                if name.startswith("expected_") and name not in protocol.model_columns
            }
    table = records.steps.drop(
        columns=[name for name in own if name in records.steps and name in protocol.model_columns]
    )
    return table.join(pd.DataFrame({name: own[name] for name in own if name not in table}, played[played >= 0]))


def _replay_one(protocol: Protocol, histories: int | None, subject: Subject) -> Answer:
    replays, even = replays_of(protocol, [subject], (), histories, True, False), chance_log_p(protocol, subject)
    if subject.readings and not even.any():
        return Answer({"choices": 0, "log_likelihood": 0.0, "mc_error": 0.0}, np.empty((0, len(replays.columns))))
    found = estimate(replays, 0, np.empty(0), histories)
    row = {
        name: value for name, value in replays.parameters(0).items() if name in {*subject.parameters, *protocol.drawn}
    }
    scores = np.count_nonzero(even), *found.scores, even.sum()
    row |= zip(LIKELIHOOD_COLUMNS, (*scores, len(found.weights), 1 / (found.weights**2).sum()), strict=True)
    return Answer(row | replays.summary(0), found.averaged if found.is_trusted else found.averaged * np.nan)


def parameter_remarks(study: Study, records: Records) -> list[str]:
    remarks = (
        f"Every rat has {name} = {protocol.central_parameters[name]:g}."
        for _, protocol in study.conditions
        for name in protocol.drawn
        if name not in records.subjects[0].parameters
    )
    return list(dict.fromkeys(remarks))
