"""What there is to run."""

import inspect
from collections.abc import Mapping
from typing import Any

import pandas as pd

from habitsim.commands.result import Result, describe_result
from habitsim.commands.run import study_design
from habitsim.design.outline import measures_table, parameter_table, task_table
from habitsim.design.parameters import Parameter, declared
from habitsim.lab.catalogue import ScenarioLike, find_model, find_scenario
from habitsim.lab.inactive_parameters import describe_inactive_parameters
from habitsim.lab.protocol import model_parameters
from habitsim.library import SCENARIOS, gallery
from habitsim.minds import MODELS
from habitsim.runs.study import Models, Study, merged


def list() -> pd.DataFrame:
    """The built-in scenarios and models, and the gallery's scenarios."""
    rows = [("scenario", name, find_scenario(name).cls) for name in SCENARIOS]
    rows += [("model", name, find_model(name).cls) for name in MODELS]
    rows += [("gallery", name, find_scenario(name).cls) for name in gallery()]
    described = [(kind, name, (inspect.getdoc(cls) or "").partition("\n")[0]) for kind, name, cls in rows]
    return pd.DataFrame(described, columns=["kind", "name", "description"])


def describe(
    scenario: ScenarioLike, model: Models = None, *, settings: Mapping[str, Any] | None = None, **more_settings: Any
) -> Result:
    """A scenario's ``factors``, ``task``, ``design``, ``measures`` and ``parameters``, with its model's parameters."""
    study = Study(scenario, model, settings=merged(settings, more_settings))
    remarks = describe_inactive_parameters(study.protocols)
    record = describe_result("describe", study.scenario.name, study.command("describe"), study.record(), *remarks)
    return Result(record, outline(study))


def outline(study: Study) -> dict[str, pd.DataFrame]:
    blueprint = study.first.blueprint
    variables = blueprint.factors | blueprint.counterbalanced
    factors = [
        (name, ", ".join(each.labels), name in blueprint.counterbalanced, each.help) for name, each in variables.items()
    ]
    owners = {study.scenario.name: declared(study.scenario.cls, Parameter)}
    for found in study.models:
        own = model_parameters(study.scenario, found).items()
        owners[found.name] = {name: each.with_default(found.settings.get(name, each.default)) for name, each in own}
    factor_table = pd.DataFrame(factors, columns=["factor", "levels", "counterbalanced", "meaning"])
    return {
        "factors": factor_table if blueprint.counterbalanced else factor_table.drop(columns="counterbalanced"),
        "task": task_table(blueprint),
        "design": study_design(study),
        "measures": measures_table(blueprint),
        "parameters": parameter_table(owners),
    }
