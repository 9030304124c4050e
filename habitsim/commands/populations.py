"""Rats that vary as the subjects of a hierarchical fit do."""

import os
from collections.abc import Mapping
from typing import Any

from habitsim import shell
from habitsim.commands.result import Result, open_result
from habitsim.design.recorded import COUNT_NOISE
from habitsim.errors import HabitsimError, require, require_type
from habitsim.fitting.hierarchy.summary import fitted_distributions
from habitsim.lab.catalogue import Found, ScenarioLike, find_model, find_scenario
from habitsim.lab.protocol import model_parameters
from habitsim.lab.users_files import Unconfirmed
from habitsim.runs.study import Models


def as_fitted(
    population: str | os.PathLike[str] | Result | None,
    scenario: ScenarioLike,
    model: Models,
    settings: Mapping[str, Any],
) -> tuple[Result | None, Any]:
    """The fit, and its models as variants whose parameters are as there, unless `settings` gives them."""
    if (fitted := open_result(population) if isinstance(population, str | os.PathLike) else population) is None:
        return None, model
    require_type("population", fitted, Result, "a hierarchical fit or its folder")
    if not (populations := (info := fitted.info).get("population")):
        raise HabitsimError(
            f"--population needs the result of fit --hierarchical, which {fitted.folder or 'this'} is not."
        )
    listed: Any = model if isinstance(model, list | tuple) else [model]
    variants: list[Found] = []
    for found in map(find_model, listed) if model else [_unnamed(info["models"][name]) for name in populations]:
        require("model of the fit:", found.name, populations)
        drawn, declared = (
            fitted_distributions(populations[found.name]),
            model_parameters(find_scenario(scenario), found),
        )
        drawn.pop(COUNT_NOISE.name, None)  # simulated counts come from the choices themselves
        if unlike := [n for n in drawn if n not in settings and (n not in declared or declared[n].type is not float)]:
            raise HabitsimError(
                f"Rats can differ only in a model's real-valued parameters. Give {unlike[0]} with --set."
            )
        if given := [name for name in populations[found.name]["given"] if name not in settings]:
            raise HabitsimError(f"The fit took each subject's {given[0]} from a column. Give the rats' with --set.")
        own = {name: value for name, value in info["settings"].items() if name in declared} | {**found.settings} | drawn
        variants.append(found._replace(settings={n: v for n, v in own.items() if n not in settings}, free=()))
    return fitted, variants


def _unnamed(address: str) -> Found:
    try:
        return find_model(address, named=False)
    except Unconfirmed:
        raise HabitsimError(f"The fit's model is not built in, so name it: --model {shell.quote(address)}.") from None
