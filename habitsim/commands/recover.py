"""Simulate subjects with known parameters, and see what fitting gives back."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd

from habitsim import shell
from habitsim.analysis.answers import of_recovery
from habitsim.analysis.data import read_data
from habitsim.analysis.statistics import split
from habitsim.commands.inputs import checked_histories, with_trials
from habitsim.commands.result import Result, describe_result
from habitsim.design.parameters import Distribution, whole_number
from habitsim.errors import require_unused
from habitsim.fitting.behaviour import simulate
from habitsim.fitting.comparison import best_models
from habitsim.fitting.freedom import Freedom
from habitsim.fitting.separately import FIT_COLUMNS, SeparateFits
from habitsim.fitting.single import Method
from habitsim.fitting.space import Space
from habitsim.lab.catalogue import ScenarioLike
from habitsim.lab.inactive_parameters import describe_inactive_parameters
from habitsim.minds.streams import uniform_each
from habitsim.runs.folder import Out, Output
from habitsim.runs.resuming import claim_for
from habitsim.runs.study import Models, Study, merged
from habitsim.runs.tasks import Crew
from habitsim.runs.workers import Workers

SUBJECTS = 40  # for each model, unless the user gives a number for each group


def recover(
    scenario: ScenarioLike,
    model: Models = None,
    rats: int | None = None,
    seed: int = 0,
    *,
    free: Sequence[str] = (),
    also: Sequence[str] = (),
    priors: Mapping[str, Distribution | str] | None = None,
    method: str | None = None,
    starts: int | None = None,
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
    """Return the ``recovery`` of each free parameter, its ``estimates``, and the ``confusion`` between models.

    Each model simulates `rats` subjects a group (by default, about 40 in all), and every model is fitted to all of
    them. A free parameter is drawn evenly from its typical range, or from a distribution given in `settings`.
    The other arguments are those of `fit`.
    """
    study = Study(scenario, model, 1, seed, settings=merged(settings, more_settings), fitting=True)
    rats = -(-SUBJECTS // len(study.first.groups)) if rats is None else whole_number("rats", rats, 1, 100_000)
    response = [scoring.recorded.name] if (scoring := study.first.blueprint.scoring) else []
    freedom, histories = (
        Freedom.of(free, also, priors)._replace(scored="response" if response else "choices"),
        checked_histories(histories),
    )
    job = SeparateFits([each for _, each in study.conditions], freedom, histories, method, starts, hold_out=False)
    workers, output = Workers(jobs, executor, cluster), Output(out, overwrite, resume)
    words = ["--rats", rats, *freedom.words(), *job.words(), *["--histories", histories] * bool(histories)]
    require_unused(study.first.blueprint.arms[0].levels, [*FIT_COLUMNS, "simulated"])
    with claim_for("recover", study, output, {"the method": shell.join(words)}) as folder, ExitStack() as stack:
        fitted, estimated, crew = [], [], Crew(workers, stack)
        for number, source in enumerate(job.methods):
            name, protocol = source.protocol.model.name, source.protocol
            numbers = protocol.rat_numbers(rats)
            truth = _draw(source, numbers)
            steps = simulate(protocol, list(zip(protocol.arms_of(numbers).tolist(), truth, strict=True)), "steps")
            steps["rat"] = numbers[steps["rat"]]
            subjects = with_trials(
                read_data(steps[[*steps.loc[:, :"next_state"], *response]], protocol), "recover"
            ).subjects
            fits = job.fits(subjects, crew, folder, f"source-{number}-")[0]
            fitted.append(fits.assign(simulated=name))
            own = fits[fits["model"] == name]
            for axis in (axis for axis in source.axes if axis.name in own and own[axis.name].notna().any()):
                columns = {axis.name: "fitted", f"{axis.name}_ci_low": "ci_low", f"{axis.name}_ci_high": "ci_high"}
                table = (
                    own[["model", "rat", *columns]]
                    .rename(columns=columns)
                    .astype(dict.fromkeys(columns.values(), float))
                )
                estimated.append(
                    table.assign(parameter=axis.name, true=[each[axis.name] for each in truth], log_scale=axis.log)
                )
        tables = {"fits": (fits := pd.concat(fitted, ignore_index=True))}
        if estimated:
            tables["estimates"] = pd.concat(estimated, ignore_index=True)
            tables["recovery"] = _recovery(tables["estimates"])
        if len(job.methods) > 1:
            best = best_models(fits, ["simulated", "rat"]).reset_index()
            shares = pd.crosstab(best["simulated"], best["model"], normalize="index")
            order = [found.name for found in study.models]
            tables["confusion"] = (
                shares.reindex(index=order, columns=order, fill_value=0.0).rename_axis(columns=None).reset_index()
            )
        command = study.command("recover", *words)
        title = f"Recovery: {study.scenario.name}, {len(numbers):,} simulated subjects a model"
        remarks = describe_inactive_parameters(study.protocols, job.free)
        record = describe_result("recover", title, command, study.record(), *remarks, answer=of_recovery(tables))
        record["rats"], record["free"] = rats, job.free
        return Result(record, tables).publish(folder)


def _draw(method: Method, numbers: np.ndarray) -> list[dict[str, float]]:
    """Each simulated subject's true parameters."""
    protocol, space = method.protocol, Space(list(method.axes))
    shares = [uniform_each(protocol.streams(numbers, f"true {axis.name}")) for axis in space.axes]
    truth = [space.values(point) for point in space.spread(np.reshape(shares, (-1, len(numbers))).T)]
    for axis, share in zip(space.axes, shares, strict=True):
        if isinstance(spread := protocol.settings.get(axis.name), Distribution):
            for values, value in zip(truth, spread.quantile(share, axis.low, axis.high), strict=True):
                values[axis.name] = value
    return truth


def _recovery(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for labels, part in split(estimates, ["model", "parameter"]):
        pair = np.log10(part[["true", "fitted"]]) if part["log_scale"].iloc[0] else part[["true", "fitted"]]
        rows.append(
            labels
            | {"subjects": len(part), "scale": "log10" if part["log_scale"].iloc[0] else "linear"}
            | {"pearson_r": pair.corr().iloc[0, 1], "spearman_r": pair.corr("spearman").iloc[0, 1]}
            | {"median_error": (pair["fitted"] - pair["true"]).median()}
            | {
                "interval_coverage": part["true"]
                .between(part["ci_low"], part["ci_high"])[part["fitted"].notna()]
                .mean()
            }
        )
    return pd.DataFrame(rows)
