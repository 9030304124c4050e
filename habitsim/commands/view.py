"""Open the live page."""

import importlib.metadata
import importlib.util
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from habitsim import limits, shell
from habitsim.analysis.sheets import Data
from habitsim.commands.result import Result, open_result
from habitsim.design.parameters import whole_number
from habitsim.errors import HabitsimError
from habitsim.lab.catalogue import Found, ModelLike, ScenarioLike, find_model
from habitsim.lab.protocol import Protocol
from habitsim.lab.users_files import Unconfirmed
from habitsim.library import SCENARIOS, gallery
from habitsim.runs.study import merged
from habitsim.viewer.address import BESIDE, SET, Address
from habitsim.viewer.batch import SIMULATING, Batch
from habitsim.viewer.menu import Menu
from habitsim.viewer.opening import Opening
from habitsim.viewer.recordings import FITTING, Recordings
from habitsim.viewer.source import Source
from habitsim.viewer.subject import Subject
from habitsim.viewer.tab import Tab

VIEWER_MODULES = ("solara", "ipyvuetify", "uvicorn", "starlette")
EXAMPLE_RAT = 18  # with seed 0: overtrained, and it opens a second cause when its food makes it ill
EXAMPLE = (
    "Long training can make a rat so sure that its food is good that it blames illness on a new cause. "
    "This one does. Not all do: try other rats, and other groups."
)
ITS_MODEL_ALONE = {"beside": "own", BESIDE + "choices": "own"}


def view(
    scenario: ScenarioLike | Result | None = None,
    model: ModelLike | None = None,
    rat: int | str | None = None,
    seed: int | None = None,
    *,
    trial: int = 0,
    beside: ModelLike | int | None = None,
    data: Data | None = None,
    columns: Mapping[str, str | None] | None = None,
    settings: Mapping[str, Any] | None = None,
    port: int = 8765,
    open_browser: bool = True,
    **more_settings: Any,
) -> Any:
    """Watch one rat think. In a notebook, return the page; elsewhere, serve it on 127.0.0.1 until Ctrl-C.

    Args:
        scenario: As for `run`; or a result, or its folder, to see one of its rats or subjects.
            By default, an overtrained rat.
        model: A name, file or class. For a result, the name of one of its models.
        rat: The rat's number, as in a batch, or a subject's name. By default, the first of the chosen group.
        seed: By default 0, or the result's.
        trial: The number of trials to run before the page opens.
        beside: Another rat's number or another model, to show side by side.
        data: Recorded subjects for the model to live through, as for `replay`. A fit remembers its own files.
        columns: Your names for their columns.
        settings: Parameters and factors' levels; for a sweep, the point to show. Keywords do the same.
        port: The server's port, or 0 for any free one.
        open_browser: Whether to open the page in the default browser.
    """
    _require_viewer()
    port = whole_number("port", port, 0, 65535)
    opening = choose_opening(scenario, model, rat, seed, trial, merged(settings, more_settings), beside, data, columns)
    if _in_notebook():
        from habitsim.viewer.page import as_widget

        first_tab(opening)
        return as_widget(opening)

    from habitsim.viewer.server import listening, serve

    with listening(port) as listener:
        tab = first_tab(opening)
        tab.view()  # compile now, while the terminal can say why it is slow
        if tab.fault:
            print(f"{tab.fault} The page asks first.")
        for notice in (side.notice for side in tab.sides[:1] if side.notice and not opening.introduction):
            print(notice.text, file=sys.stderr if notice.is_warning else sys.stdout)
        return serve(opening, listener, open_browser)


def first_tab(opening: Opening) -> Tab:
    """What is wrong with the opening is raised here. A file that needs confirming is left to the page."""
    tab = Tab(opening)
    if tab.fault and not isinstance(tab.fault, Unconfirmed):
        raise tab.fault
    return tab


def choose_opening(
    source: ScenarioLike | Result | None,
    model: ModelLike | None = None,
    rat: int | str | None = None,
    seed: int | None = None,
    trial: int = 0,
    settings: Mapping[str, Any] | None = None,
    beside: ModelLike | int | None = None,
    data: Data | None = None,
    columns: Mapping[str, str | None] | None = None,
) -> Opening:
    trial, settings = whole_number("trial", trial, 0, limits.TRIALS), settings or {}
    is_example = all(each is None for each in (source, model, rat, seed, data)) and not settings
    if (
        isinstance(source, str | os.PathLike)
        and source not in SCENARIOS | gallery()
        and Path(source).expanduser().is_dir()
    ):
        source = open_result(source)
    origin: Source
    scenarios: list[str | Found]
    models: list[str | Found]
    if isinstance(source, Result):
        origin, address = _of_result(source, model, rat, settings, data, columns)
        if seed is not None and str(seed) != address["seed"]:
            raise HabitsimError(f"The rats of {origin.name} have seed {address['seed']}. Leave the seed out.")
        scenarios, models = [address["scenario"]], [*origin.models.values()]
    else:
        protocol = Protocol("devaluation" if source is None else source, model, settings, seed or 0)
        scenarios, models, address = [protocol.scenario], [protocol.model] * (model is not None), _of_protocol(protocol)
        address = address.changed({"model": None if model is None else protocol.model.address})
        if data is None:
            number = Subject(protocol, EXAMPLE_RAT if is_example else rat).number
            origin, address = Source(), address.changed({"rat": number})
        else:
            origin = Recordings(data, columns, settings=protocol.settings)
            address = address.changed({"from": origin.name, "rat": rat, **ITS_MODEL_ALONE})
    if columns and not isinstance(origin, Recordings):
        raise HabitsimError("--column is for --data, or for a fit.")
    if beside is not None:
        address = address.without(BESIDE)
        if isinstance(beside, int) or str(beside).isdecimal():
            address = address.changed({"beside": "rat", BESIDE + "rat": beside})
        else:
            models.append(other := find_model(beside))
            address = address.changed({"beside": "theory", BESIDE + "model": other.address})
    address = address.changed({"trial": trial})
    return Opening(address, Menu("scenario", scenarios), Menu("model", models), origin, EXAMPLE * is_example)


def _of_protocol(protocol: Protocol) -> Address:
    """A rat's number will say which group it is in, and a variant's name has its own settings."""
    own = protocol.settings.keys() - protocol.blueprint.factors.keys() - protocol.model.settings.keys()
    keys = {name: f"{name}@{protocol.model.address}" if name in protocol.parameters else SET + name for name in own}
    settings = {keys[name]: value for name, value in protocol.settings.items() if name in own}
    return Address().changed({"scenario": protocol.scenario.address, "seed": protocol.seed, **settings})


def _of_result(
    result: Result, model: object, rat: object, settings: Mapping[str, Any], data: Data | None, columns: Any
) -> tuple[Source, Address]:
    name, kind = result.folder or "the result", result.info["kind"]
    if kind in FITTING:
        if settings:
            raise HabitsimError(f"The subjects of {name} have their own {min(settings)}. Change it on the page.")
        recordings = Recordings(data, columns, result, result.folder)
        return recordings, recordings.address(model).changed({"rat": rat, **ITS_MODEL_ALONE})
    if not kind.startswith(SIMULATING):
        raise HabitsimError(f"The page opens a run, a sweep, a fit or a replay, but {name} is from {kind}.")
    if data is not None:
        raise HabitsimError(f"--data goes with a scenario or a fit, but {name} is from {kind}.")
    batch = Batch(result, result.folder)
    return batch, batch.first_address(model, rat, settings)


def _in_notebook() -> bool:
    session = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(session, "kernel")


def _require_viewer() -> None:
    """Name the extra's packages themselves, so that the line works however habitsim was installed."""
    if all(map(importlib.util.find_spec, VIEWER_MODULES)):
        return
    requirements = importlib.metadata.requires("habitsim") or []
    packages = [line.partition(";")[0].strip() for line in requirements if re.search(r"extra == .viewer.", line)]
    has_pip = importlib.util.find_spec("pip")
    installer = (
        [sys.executable, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "--python", sys.executable]
    )
    line = "& " * (os.name == "nt" and " " in installer[0]) + shell.join([*installer, *packages])  # & is PowerShell's
    raise HabitsimError(f"The live page needs the viewer extra. Install it with: {line}")
