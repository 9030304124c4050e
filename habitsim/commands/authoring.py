"""Start a scenario, and check a scenario or a model."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

import os
import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from habitsim.errors import HabitsimError, located
from habitsim.runs.disk import disk_errors
from habitsim.runs.folder import Out, Output, claim

if TYPE_CHECKING:
    import pandas as pd

    from habitsim.commands.result import Result
    from habitsim.lab.catalogue import ModelLike, ScenarioLike
    from habitsim.lab.protocol import Protocol
    from habitsim.runs.study import Models


def new(file: str | os.PathLike[str]) -> Path:
    """Write a short working scenario to edit, and return its path. An existing file is never replaced."""
    path = Path(file).expanduser()
    if path.suffix != ".py":
        raise HabitsimError(f"A scenario's file name ends in .py, and {path.name!r} does not.")
    if path.stem == "habitsim":
        raise HabitsimError("A file called habitsim.py would hide the package. Choose another name.")
    if path.exists():
        raise HabitsimError(f"{path} already exists. Choose another name.")
    name = "".join(re.findall(r"[A-Za-z0-9]+", path.stem.title())).lstrip("0123456789") + "Experiment"
    template = (resources.files("habitsim.library") / "template.py").read_text("utf-8")
    with disk_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as target:
            target.write(template.replace("MyExperiment", name.replace("ExperimentExperiment", "Experiment")))
    return path


def check_model(
    model: ModelLike,
    scenario: ScenarioLike | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    **more_settings: Any,
) -> pd.DataFrame:
    """Test a theory: its probabilities, seeds, probes, replay, and that compiling changes nothing.

    The first check that fails raises `HabitsimError`. Otherwise the table says what each found. Without a `scenario`,
    it is tried on each built-in one that it accepts.
    """
    import pandas as pd

    from habitsim.lab.catalogue import find_model
    from habitsim.lab.protocol import CannotRun, Protocol
    from habitsim.library import SCENARIOS
    from habitsim.runs.study import merged

    found, protocols, refusals = find_model(model), [], []
    for name in SCENARIOS if scenario is None else [scenario]:
        try:
            protocols.append(Protocol(name, found, merged(settings, more_settings)))
        except CannotRun as refusal:
            refusals.append(refusal)
    if not protocols:
        raise refusals[0]
    rows = [(protocol.scenario.name, finding) for protocol in protocols for finding in _findings(protocol)]
    return pd.DataFrame(rows, columns=["scenario", "finding"])


def _findings(protocol: Protocol) -> list[str]:
    from habitsim.lab.checking import checks_passed

    with located(f"{protocol.model.name} fails on {protocol.scenario.name}"):
        return [*checks_passed(protocol)]


def check(
    scenario: ScenarioLike,
    model: Models = None,
    *,
    settings: Mapping[str, Any] | None = None,
    out: Out = None,
    overwrite: bool = False,
    **more_settings: Any,
) -> Result:
    """Validate a scenario, run a rat of every group through it, and draw its task graph and timeline.

    A mistake raises `HabitsimError`, naming the phase or line. What is legal but looks unintended goes into `remarks`.
    A `model`, or the scenario's own if it is not built in, also gets the tests of `check_model`.
    """
    # `new` should not wait for the simulator to load.
    from habitsim.analysis.statistics import contrast_table
    from habitsim.commands.describe import outline
    from habitsim.commands.result import Result, describe_result
    from habitsim.design.outline import sessions_table, timeline_table, transition_table
    from habitsim.lab.cohort import Cohort
    from habitsim.lab.inactive_parameters import describe_inactive_parameters
    from habitsim.runs.study import Study, merged

    study = Study(scenario, model, settings=merged(settings, more_settings))
    blueprint = study.first.blueprint
    with claim(Output(out, overwrite), f"{study.scenario.name}-check") as folder:
        doubts = describe_inactive_parameters(study.protocols)
        for _, protocol in study.conditions:
            cohort = Cohort(protocol, rats=len(protocol.versions), stride="experiment")
            cohort.run_model()
            assert cohort.tables is not None
            contrast_table(rats := cohort.tables.rats, blueprint.contrasts)
            doubts += [
                f"No trial rat had a value for the measure {name!r}."
                for name in blueprint.measures
                if rats[name].isna().all()
            ]
            if model or not protocol.model.cls.is_built_in():
                doubts += [f"{protocol.model.name}: {finding}" for finding in _findings(protocol)]
        transitions = transition_table(blueprint)
        reached = {*transitions["next_state"], *transitions["state"][transitions["starts_trials"]]}
        if not blueprint.functions:
            doubts += [
                f"No trial reaches the state {state!r}." for state in blueprint.layout.states if state not in reached
            ]
        doubts += [f"No trial reaches the state {state!r}." for state in blueprint.unreached]
        doubts += ["States that no rule names are left out of the task."] * bool(blueprint.unreached)
        tables = outline(study) | {"transitions": transitions, "timeline": timeline_table(blueprint)}
        tables |= {"sessions": sessions_table(blueprint)} if blueprint.layout.has_clock else {}
        verdict = f"{study.scenario.name} is valid, and a rat of every group ran through it."
        record = describe_result(
            "check",
            study.scenario.name,
            study.command("check"),
            study.record(),
            *dict.fromkeys(doubts),
            answer=[verdict],
        )
        return Result(record, tables).publish(folder)
