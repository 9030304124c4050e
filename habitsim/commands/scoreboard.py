"""Score theories on the findings of the gallery."""

import json
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from habitsim import limits, shell
from habitsim.analysis.answers import named
from habitsim.analysis.cells import tidy_name
from habitsim.commands.result import Result, describe_result
from habitsim.design.parameters import whole_number
from habitsim.errors import HabitsimError, unknown
from habitsim.judging.scorer import Scorer
from habitsim.judging.verdicts import RIGHT, VERDICTS, phenomena_of
from habitsim.lab.catalogue import ScenarioLike, find_scenario
from habitsim.library import gallery
from habitsim.minds import MODELS
from habitsim.runs.folder import Out, Output, claim
from habitsim.runs.resuming import plan_of
from habitsim.runs.study import Models, Study, found_models
from habitsim.runs.tasks import Answers, map_jobs
from habitsim.runs.workers import Workers


def scoreboard(
    model: Models = None,
    scenario: ScenarioLike | Sequence[ScenarioLike] = (),
    *,
    only: str | Sequence[str] = (),
    draws: int = 25,
    rats: int = 256,
    seed: int = 0,
    out: Out = None,
    overwrite: bool = False,
    resume: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    cluster: str | None = None,
) -> Result:
    """Return the ``standings``, the ``cells`` of each theory and phenomenon, the ``phenomena`` and their ``curves``.

    Args:
        model: As for `run`. By default, every built-in theory.
        scenario: One or more that declare a `Phenomenon`. By default, all such in the gallery.
        only: The names of the phenomena to score. By default, all.
        draws: Points in the typical ranges of the theory and of the design, from which ``share_right`` comes.
        rats: The most rats in a group. Sampling stops sooner where the verdicts are clear.

    The other arguments are those of `run`.
    """
    models, workers = found_models(model or list(MODELS)), Workers(jobs, executor, cluster)
    draws, rats = whole_number("draws", draws, 0, limits.CONDITIONS), whole_number("rats", rats, 4, 100_000)
    wanted: list[Any] = list(scenario) if isinstance(scenario, list | tuple) else [scenario]
    studies = [Study(find_scenario(each), "chance", seed=seed) for each in wanted or gallery()]
    if wanted and (bare := [each.scenario.name for each in studies if not phenomena_of(each.first)]):
        raise HabitsimError(f"{bare[0]} has no Phenomenon among its contrasts, so there is nothing to score.")
    studies = [each for each in studies if phenomena_of(each.first)]
    studies.sort(key=lambda each: len(each.first.blueprint.layout.actions) > 1 and not wanted)  # Pavlovian ones first
    phenomena = _chosen(_phenomena(studies), [only] if isinstance(only, str) else only)
    studies = [each for each in studies if each.scenario.name in set(phenomena["scenario"])]
    scenarios = [each.scenario for each in studies]
    words = [word for found in models for word in ("--model", found.address)] * bool(model)
    words += [word for found in scenarios for word in ("--scenario", found.address)] * bool(wanted)
    words += [word for name in phenomena["phenomenon"] for word in ("--only", name)] * bool(only)
    options = {"draws": draws, "rats": rats, "seed": studies[0].first.seed}
    words += [word for name, value in options.items() for word in (f"--{name}", str(value))]
    names = {"models": [each.name for each in models], "scenarios": [each.name for each in scenarios]}
    blueprints = [each.first.blueprint for each in studies]
    plan = plan_of("scoreboard", [*scenarios, *models], blueprints, names | options) if out else {}
    with claim(Output(out, overwrite, resume), "scoreboard", plan) as folder:
        pairs = [(each, found) for each in range(len(scenarios)) for found in range(len(models))]
        scorer = Scorer(scenarios, models, **options)
        answers = [each.row for each in map_jobs("Scoring", scorer, pairs, workers, Answers(folder, "cells"))]
        cells = pd.DataFrame([cell for answer in answers for cell in answer["cells"]])
        cells = cells[cells["phenomenon"].isin(phenomena["phenomenon"])].sort_values(
            "phenomenon", key=lambda names: names.map([*phenomena["phenomenon"]].index), kind="stable"
        )
        curves = pd.DataFrame([point for answer in answers for point in json.loads(answer["curves"])])
        standings = _standings(cells, phenomena)
        tables = {"standings": standings, "cells": cells.reset_index(drop=True), "phenomena": phenomena}
        record: Any = dict.fromkeys(
            ("settings", "vary", "parameters", "scenario_parameters", "factors", "measures"), {}
        )
        record |= {"scenario": "", "scenario_name": "scoreboard", "description": "", "keep": "rats", "steps_per_rat": 0}
        record |= {"models": {found.name: found.address for found in models}, "seed": options["seed"], "rats": rats}
        record["model_parameters"] = {name: own for answer in answers for name, own in answer["parameters"].items()}
        title = f"Scoreboard: {len(phenomena)} phenomena"
        info = describe_result(
            "scoreboard",
            title,
            shell.join(["habitsim", "scoreboard", *words]),
            record,
            answer=_answer(standings, len(phenomena)),
        )
        return Result(info, tables | ({"curves": curves} if len(curves) else {})).publish(folder)


def _phenomena(studies: list[Study]) -> pd.DataFrame:
    rows = [
        (name, study.scenario.name, each.expect, each.smallest, "; ".join(each.needs), each.source, each.disputed)
        for study in studies
        for name, each in phenomena_of(study.first).items()
    ]
    table = pd.DataFrame(rows, columns=["phenomenon", "scenario", "animals", "smallest", "needs", "source", "disputed"])
    for kind, names in (
        ("scenarios", pd.Series([each.scenario.name for each in studies])),
        ("phenomena", table["phenomenon"]),
    ):
        if len(twice := names[names.duplicated()]):
            raise HabitsimError(f"Two of the {kind} are called {twice.iloc[0]!r}.")
    return table


def _chosen(phenomena: pd.DataFrame, only: Sequence[str]) -> pd.DataFrame:
    """Hyphens may stand for a name's spaces."""
    names = phenomena["phenomenon"].map(tidy_name)
    for name in only:
        if tidy_name(name) not in set(names):
            raise unknown("phenomenon", name, phenomena["phenomenon"].tolist())
    return phenomena[names.isin(list(map(tidy_name, only)))].reset_index(drop=True) if only else phenomena


def _standings(cells: pd.DataFrame, phenomena: pd.DataFrame) -> pd.DataFrame:
    """The leader first. `total_share` adds up its shares."""
    is_undisputed = cells["phenomenon"].isin(phenomena["phenomenon"][phenomena["disputed"] == ""])
    counts = {each.replace(" ", "_"): cells["verdict"] == each for each in VERDICTS}
    table = pd.DataFrame(counts).assign(
        right_undisputed=counts[RIGHT] & is_undisputed, total_share=cells["share_right"]
    )
    table = table.groupby(cells["model"], sort=False).sum(min_count=1).reset_index()
    return table.sort_values([RIGHT, "total_share"], ascending=False, kind="stable", ignore_index=True)


def _answer(standings: pd.DataFrame, count: int) -> list[str]:
    best, shares = standings[RIGHT].max(), standings["total_share"]
    leaders = standings["model"][standings[RIGHT] == best].tolist()
    said = [f"At the defaults, {named(leaders, 8)} get{'s' * (len(leaders) == 1)} {best} of the {count} right."]
    if len(standings) > 1:
        said[0] = said[0][:-1] + ", and no other theory gets as many" * (len(leaders) < len(standings)) + "."
    if shares.notna().any():
        leader = standings["model"][shares.idxmax()]
        most = ", which is the most" * (len(standings) > 1)
        said.append(f"Over the typical ranges, {leader} gets {shares.max():.1f} right on average{most}.")
    return said
