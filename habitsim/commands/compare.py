"""Set data beside theories."""

import os
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from habitsim.analysis.beside import DATA, beside_table, data_contrasts, verdicts
from habitsim.analysis.measuring import as_scores
from habitsim.analysis.records import Records
from habitsim.analysis.sheets import Data
from habitsim.analysis.statistics import contrast_table, summarise
from habitsim.commands.inputs import data_command, read_for
from habitsim.commands.populations import as_fitted
from habitsim.commands.result import Result, describe_result
from habitsim.errors import require_unused
from habitsim.fingerprint import Fingerprint
from habitsim.lab.apparatus import ENDS_TRIAL
from habitsim.lab.catalogue import ScenarioLike
from habitsim.lab.inactive_parameters import describe_inactive_parameters
from habitsim.runs.collect import collect
from habitsim.runs.folder import Out, Output
from habitsim.runs.resuming import claim_for
from habitsim.runs.study import Models, Study, merged
from habitsim.runs.workers import Workers

TABLES = ("beside", "summary", "stats", "rats")


def compare(
    scenario: ScenarioLike,
    data: Data,
    model: Models = None,
    rats: int = 100,
    seed: int = 0,
    *,
    columns: Mapping[str, str | None] | None = None,
    population: str | os.PathLike[str] | Result | None = None,
    settings: Mapping[str, Any] | None = None,
    out: Out = None,
    overwrite: bool = False,
    resume: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    cluster: str | None = None,
    **more_settings: Any,
) -> Result:
    """Run the scenario's measures and contrasts on the data, and on each theory's rats. Nothing is fitted.

    ``beside`` has the means and contrasts side by side. ``summary``, ``stats`` and ``rats`` are as in a run, with a
    column ``source``.

    Args:
        data: Anything that `fit` takes: decisions, scored trials, blocks, sessions, rats' scores or group means.
        rats: Simulated rats in each group.
        population: A hierarchical fit, or its folder. Rats then vary as its subjects do, under its models.

    The other arguments are those of `replay` and `run`.
    """
    settings, workers = merged(settings, more_settings), Workers(jobs, executor, cluster)
    fitted, model = as_fitted(population, scenario, model, settings)
    study = Study(scenario, model, rats, seed, "rats", settings)
    blueprint, factors = study.first.designed, list(study.first.blueprint.factors)
    require_unused([*factors, *study.measures], ["source"])
    require_unused([each.name for each in study.models], [DATA, "kind", "what"])
    found = read_for(study, data, columns, "compare")
    scores, remarks = (
        (as_scores(study.first, found), _unlike(study, found)) if isinstance(found, Records) else (found, [])
    )
    words = ["--rats", study.rats, *(["--population", fitted.folder or "DIR"] if fitted else [])]
    command, groups = data_command("compare", study, data, columns, *words), scores.summary[factors].drop_duplicates()
    only = {name: groups[name].tolist()[0] for name in factors if groups[name].nunique() == 1}
    study = Study(study.scenario, study.models, rats, seed, "rats", study.settings | only, blueprints=study.shared)
    plan = {"population": fitted and Fingerprint(fitted.info["population"]).digest()}
    with claim_for("compare", study, Output(out, overwrite, resume), plan, scores.files, TABLES) as folder:
        simulated = collect(study, workers, folder)[0]
        simulated = simulated.merge(groups, on=factors) if factors else simulated
        simulated = simulated.assign(source=simulated["model"].astype(str) if study.labels else study.first.model.name)
        kept = ["source", "rat", *factors, *scores.measures]
        simulated, contrasts = simulated[kept], [each for each in blueprint.contrasts if {*each.weights} <= {*kept}]
        summary = _joined(scores.summary, summarise(simulated, ["source", *factors], scores.measures))
        stats = _joined(data_contrasts(scores, contrasts, factors), contrast_table(simulated, contrasts, ["source"]))
        both = _joined(scores.rats if scores.rats is not None else simulated[:0], simulated.astype({"rat": str}))[kept]
        tables = {
            "beside": (beside := beside_table(summary, stats, factors)),
            "summary": summary,
            "stats": stats,
            "rats": both,
        }
        how = (
            "vary as the subjects of a hierarchical fit do"
            if fitted
            else "have the parameters given: nothing is fitted"
        )
        nearest, *others = verdicts(beside) or ["The data give no intervals, so no theory is judged."]
        answer = [f"The nearest of the {len(study.models)} theories:"] * bool(others) + [nearest]
        remarks = [*others, f"Each theory's {study.rats:,} rats a group {how}.", *remarks, *scores.remarks]
        remarks += describe_inactive_parameters(study.protocols)
        title = f"{study.scenario.name}: the data beside {', '.join(each.name for each in study.models)}"
        return Result(
            describe_result("compare", title, command, study.record(), *remarks, answer=answer), tables
        ).publish(folder)


def _joined(recorded: pd.DataFrame, simulated: pd.DataFrame) -> pd.DataFrame:
    parts = [each for each in (recorded.assign(source=DATA), simulated) if len(each)] or [simulated]
    return pd.concat(parts, ignore_index=True)[list(simulated)]


def _unlike(study: Study, records: Records) -> list[str]:
    """Theories run the design, so a count is not comparable if the subjects had other numbers of trials."""
    protocol = study.first
    if records.subjects[0].readings or protocol.blueprint.plan.kinds[["goal", "quota"]].tolist().count((-1, 0)) < len(
        protocol.blueprint.labels
    ):
        return []
    lengths = [
        (each.script[:, ENDS_TRIAL].sum(), len(protocol.blueprint.arms[each.arm].sequence)) for each in records.subjects
    ]
    unlike = [pair for pair in lengths if abs(pair[0] - pair[1]) > 0.1 * pair[1]]
    return [
        f"Theories run the design's {pair[1]:,} trials, unlike {len(unlike):,} of the subjects: one had {pair[0]:,}."
        for pair in unlike[:1]
    ]
