"""Fit models to data."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd

from habitsim import shell
from habitsim.analysis.answers import of_fits
from habitsim.analysis.records import Records
from habitsim.analysis.scores import Scores
from habitsim.analysis.sheets import Data
from habitsim.commands.inputs import (
    checked_histories,
    data_command,
    data_record,
    read_for,
    require_order,
    scored_by,
    suited,
    with_trials,
)
from habitsim.commands.result import Result, describe_result
from habitsim.design.parameters import Distribution
from habitsim.design.trials import names
from habitsim.errors import HabitsimError, require_unused
from habitsim.fitting.comparison import CHANCE, compare, verdicts
from habitsim.fitting.freedom import Freedom, unfair_options
from habitsim.fitting.hierarchy.fit import HierarchicalFit
from habitsim.fitting.replays import chance_log_p
from habitsim.fitting.separately import FIT_COLUMNS, SeparateFits
from habitsim.fitting.simulated import SimulatedFits
from habitsim.fitting.space import Axis
from habitsim.lab.catalogue import ScenarioLike
from habitsim.lab.inactive_parameters import describe_inactive_parameters
from habitsim.lab.protocol import Protocol
from habitsim.runs.draws import require_draw_storage
from habitsim.runs.folder import Out, Output
from habitsim.runs.resuming import claim_for
from habitsim.runs.study import Models, Study, merged
from habitsim.runs.tasks import Crew
from habitsim.runs.workers import Workers

TABLES = ("population", "fits", "comparison", "scores", "behaviour")


def fit(
    scenario: ScenarioLike,
    data: Data,
    model: Models = None,
    seed: int = 0,
    *,
    free: Sequence[str] = (),
    also: Sequence[str] = (),
    priors: Mapping[str, Distribution | str] | None = None,
    method: str | None = None,
    pooled: bool = False,
    starts: int | None = None,
    hierarchical: bool = False,
    by: Sequence[str] = (),
    n_chains: int | None = None,
    ess: int | None = None,
    max_draws: int | None = None,
    histories: int | None = None,
    rats: int | None = None,
    columns: Mapping[str, str | None] | None = None,
    settings: Mapping[str, Any] | None = None,
    out: Out = None,
    overwrite: bool = False,
    resume: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    cluster: str | None = None,
    **more_settings: Any,
) -> Result:
    """Return each subject's ``fits``, the models' ``comparison``, and their ``behaviour`` beside the data's.

    A model's usual parameters are free, except those that `settings`, `columns` or its brackets fix.
    A `hierarchical` fit also has the ``population`` and the posterior's ``draws``.

    Args:
        free: Fit these parameters and no others. They may be the scenario's.
        also: Fit these too, such as "perseveration", in every model that has them.
        priors: A `Normal` or `LogNormal` prior makes an estimate MAP, or is the prior of a group's centre.
            A `Uniform` one sets the bounds.
        method: "ml" for maximum likelihood, by default; "map" gives every parameter without a prior a weak one.
        pooled: Fit one set of parameters to all the subjects.
        starts: Starting points for each fit (8).
        hierarchical: Sample a posterior for the group and its subjects together.
        by: Columns of the data, of groups or numbers, whose effects a hierarchical fit estimates.
        n_chains: Its chains (4).
        ess: The effective sample size that they must reach (400).
        max_draws: The iterations of each chain after which they have failed (50,000).
        rats: For scores or group means, which are fitted by simulation: the rats to simulate in each group.

    The other arguments are those of `replay` and `run`.
    """
    alone = {"method": method, "pooled": pooled or None, "starts": starts}
    together = {"by": names(by) or None, "n_chains": n_chains, "ess": ess, "max_draws": max_draws}
    for name, value in (alone if hierarchical else together).items():
        if value is not None:
            raise HabitsimError(
                f"--{name.replace('_', '-')} {'cannot go with' if hierarchical else 'needs'} --hierarchical."
            )
    if hierarchical and out:
        require_draw_storage()
    study = Study(scenario, model, 1, seed, settings=merged(settings, more_settings), fitting=True, counts=True)
    freedom, histories, workers = (
        Freedom.of(free, also, priors),
        checked_histories(histories),
        Workers(jobs, executor, cluster),
    )
    freedom.axes([protocol for _, protocol in study.conditions])  # a mistake here need not wait for the data to be read
    records = read_to_fit(study, data, columns, freedom, names(by))
    study, freedom = suited(study, records, True, True), freedom._replace(scored=scored_by(records))
    protocols = [protocol for _, protocol in study.conditions]
    require_unused(study.first.blueprint.arms[0].levels, [*FIT_COLUMNS, "source"])
    require_unused(study.measures, ["source"])
    job: Any
    if isinstance(records, Scores):
        if hierarchical or histories:
            with_trials(records, "--hierarchical" if hierarchical else "--histories")
        job, subjects = (
            SimulatedFits(protocols, freedom, records, method, starts, rats),
            f"{len(records.summary):,} means",
        )
    elif rats is not None:
        raise HabitsimError("--rats is for scores or means, which are fitted by simulation. These data have trials.")
    else:
        job, subjects = (
            (
                HierarchicalFit(protocols, freedom, histories, records, n_chains, ess, max_draws)
                if hierarchical
                else SeparateFits(protocols, freedom, histories, method, starts, pooled)
            ),
            f"{len(records.subjects):,} subjects",
        )
        require_order(study, records, job.free)
        _require_in_reach(study.first, records, freedom)
    require_undrawn(protocols, job.free)
    require_unused([name for own in job.free.values() for name in own], ["rat", "model", *FIT_COLUMNS])
    words = [*freedom.words(), *job.words(), *["--histories", histories] * bool(histories)]
    plan = {"the method": shell.join(words), "data": records.digest()}
    with (
        claim_for("fit", study, Output(out, overwrite, resume), plan, records.files, TABLES) as folder,
        ExitStack() as stack,
    ):
        found = job.run(records, Crew(workers, stack), folder)
        if freedom.scored in ("counts", "response"):
            fits, score = found.tables["fits"], "held_out_log_likelihood" if hierarchical else "log_likelihood"
            fits["chance_log_likelihood"] = np.tile(fits[score][fits["model"] == CHANCE], len(protocols))
        tables = found.tables | {"comparison": (comparison := compare(found.tables["fits"], found.held_out))}
        first: pd.DataFrame = tables["fits"][tables["fits"]["model"] == protocols[0].model.name]
        main, *remarks = found.answer or of_fits(tables["fits"], comparison, job.free) or ["Nothing is estimated."]
        answer = [main, *verdicts(comparison, int((first["choices"] > 0).sum()))][:: 1 if found.answer else -1]
        remarks += [*unfair_options({name: own for name, own in job.free.items() if name != CHANCE}), *found.remarks]
        per_rat = records.subjects[0].parameters if isinstance(records, Records) else {}
        remarks += describe_inactive_parameters(protocols, job.free, per_rat)
        command = data_command("fit", study, data, columns, *words, *["--max-draws", max_draws] * bool(max_draws))
        title = f"{job.title}: {study.scenario.name}, {subjects}"
        record = describe_result("fit", title, command, study.record(), *remarks, *records.remarks, answer=answer)
        record["free"] = job.free
        if isinstance(records, Records):
            record["data"] = data_record(study, data, columns, records)
        if hierarchical:
            record["population"] = found.population
        return Result(record, tables, draws=found.draws).publish(folder)


def read_to_fit(
    study: Study, data: Data, columns: Mapping[str, str | None] | None, freedom: Freedom, by: Sequence[str] = ()
) -> Records | Scores:
    """Data that have something to fit."""
    if isinstance(records := read_for(study, data, columns, "fit", by), Scores):
        return records
    if fixed := {*freedom.named} & records.subjects[0].parameters.keys():
        raise HabitsimError(f"{min(fixed)} is fixed by --column, so it cannot be free or have a prior.")
    if not any(chance_log_p(study.first, subject).any() for subject in records.subjects):
        scoring = study.first.blueprint.scoring
        hint = f"it has no column {scoring.recorded.name}, and " if scoring else ""
        raise HabitsimError(f"The data has no choices to fit: {hint}every decision had only one action.")
    return records


def _require_in_reach(protocol: Protocol, records: Records, freedom: Freedom) -> None:
    """The bounds of a count's or a rate's rule come from the scenario's rough values, which may be far out."""
    if records.scored == "response" and (scoring := protocol.blueprint.scoring) and scoring.recorded.is_counted:
        name, readings = scoring.recorded.name, [each.readings for each in records.subjects if each.readings]
        means = [np.nanmean(each.values[:, 0] / each.units["exposure"]) for each in readings if each.scored.any()]
        baseline = f"{name}_baseline"
        for axis in [Axis.of(protocol.declared[baseline], freedom.priors.get(baseline))] * (
            baseline not in protocol.settings
        ):
            if not axis.high / 1000 <= (usual := np.quantile(means, 0.75)) <= axis.high:
                raise HabitsimError(
                    f"The data's {name} is about {usual:.3g}, and {axis.name} is fitted from 0 to {axis.high:.3g}. "
                    "Check the units, or give the scenario's response a baseline= and scale= nearer to the data."
                )


def require_undrawn(protocols: Sequence[Any], free: Mapping[str, Sequence[str]]) -> None:
    for protocol in protocols:
        for name in (name for name in free[protocol.model.name] if name in protocol.settings):
            raise HabitsimError(
                f"{name} is fitted, so {protocol.settings[name]} would have no effect. Give it as a --prior."
            )
