"""How many rats an experiment needs."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from habitsim.analysis import answers
from habitsim.analysis.power import power_table, smallest_sizes
from habitsim.analysis.statistics import pooled, split
from habitsim.commands.populations import as_fitted
from habitsim.commands.result import Result, describe_result
from habitsim.commands.run import study_design
from habitsim.design.parameters import Parameter, whole_number
from habitsim.errors import HabitsimError
from habitsim.fingerprint import Fingerprint
from habitsim.lab.catalogue import ScenarioLike
from habitsim.lab.inactive_parameters import describe_inactive_parameters
from habitsim.runs.collect import collect
from habitsim.runs.folder import Out, Output
from habitsim.runs.grids import spaced
from habitsim.runs.resuming import claim_for
from habitsim.runs.study import Models, Study, merged
from habitsim.runs.workers import Workers


def power(
    scenario: ScenarioLike,
    rats: Sequence[int] | int | str = (5, 10, 20, 40),
    experiments: int = 200,
    model: Models = None,
    seed: int = 0,
    *,
    target: float = 0.8,
    level: float = 0.05,
    unit: int = 1,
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
    """Repeat the whole experiment, and return each contrast's ``power`` and the ``sizes`` that reach the target.

    Args:
        rats: The sizes of group to try.
        experiments: Repeats of the experiment at each size.
        target: The power wanted.
        level: A contrast is significant when its two-sided p is below this, and it goes the way that it expects.
        unit: Rats averaged into one score before testing. The devaluation paper uses 4.
        population: A hierarchical fit, or its folder. Rats then vary as its subjects do, under its model and settings.

    The other arguments are those of `run`.
    """
    experiments, unit = whole_number("experiments", experiments, 1, 10**6), whole_number("unit", unit, 1)
    size = Parameter(2 * unit, minimum=2 * unit).named("rats")
    listed = spaced(size, rats) if isinstance(rats, str) else [rats] if isinstance(rats, int) else rats
    if not (sizes := sorted(set(map(size.parse, listed)))) or any(each % unit for each in sizes):
        raise HabitsimError(
            "rats needs one or more sizes" + f", each a multiple of the unit, {unit}" * (unit > 1) + "."
        )
    share = Parameter(0.5, minimum=0, maximum=1)
    target, level = share.named("target").parse(target), share.named("level").parse(level)
    settings = merged(settings, more_settings)
    fitted, model = as_fitted(population, scenario, model, settings)
    study = Study(scenario, model, sizes[-1] * experiments, seed, "rats", settings)
    blueprint, workers = study.first.blueprint, Workers(jobs, executor, cluster)
    groups = [blueprint.groups[index] for index in study.first.groups]
    if not any(contrast.applies_to(groups) for contrast in blueprint.contrasts):
        raise HabitsimError(f"{study.scenario.name} has no contrast among these groups, so there is no power to find.")

    with claim_for(
        "power",
        study,
        Output(out, overwrite, resume),
        {"population": fitted and Fingerprint(fitted.info["population"]).digest()},
    ) as folder:
        curves = []
        for labels, part in split(collect(study, workers, folder)[0], study.labels):
            units = pooled(part, list(blueprint.factors), blueprint.measures, unit) if unit > 1 else part
            curve = power_table(units, blueprint.contrasts, [each // unit for each in sizes], experiments, level)
            curves.append(pd.DataFrame(labels, curve.index).join(curve.assign(rats=curve["rats"] * unit)))
        table = pd.concat(curves, ignore_index=True).assign(unit="rat" if unit == 1 else f"mean of {unit} rats")
        tables = {"power": table, "sizes": smallest_sizes(table, study.labels, target), "design": study_design(study)}
        words = ["--experiments", experiments, "--target", target, "--level", level, "--unit", unit]
        words += ["--population", fitted.folder or "DIR"] if fitted else []
        command = study.command("power", "--rats", ",".join(map(str, sizes)), *words)
        remark = f"Power is the share of {experiments:,} experiments with two-sided p < {level:g}"
        remark += ", in the expected direction where a contrast has one" * any(c.expect for c in blueprint.contrasts)
        remark += f". Target: {target:g}."
        remark += " Rats vary as the subjects of a hierarchical fit do." * bool(fitted)
        answer = answers.of_power(tables["sizes"], sizes[-1], target)
        remarks = [remark, *describe_inactive_parameters(study.protocols)]
        record = describe_result(
            "power", f"Power: {study.scenario.name}", command, study.record(), *remarks, answer=answer
        )
        record |= {"rats": sizes, "experiments": experiments, "target": target, "level": level, "unit": unit}
        return Result(record, tables).publish(folder)
