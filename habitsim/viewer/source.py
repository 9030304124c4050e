"""Where the page's rats come from: their settings alone, or a saved result's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from habitsim.design.parameters import Counterbalance, Parameter, declared
from habitsim.errors import require
from habitsim.lab.catalogue import Found, file_in
from habitsim.lab.protocol import Protocol, model_parameters
from habitsim.lab.users_files import trust
from habitsim.runs.saved import Saved
from habitsim.viewer.address import SET, Address
from habitsim.viewer.life import Life
from habitsim.viewer.subject import Subject


class Notice(NamedTuple):
    text: str
    is_warning: bool = False


class Source:
    """Makes the rat at an address. What a `result` saved stands in for the defaults. Its files are not yet run."""

    def __init__(self, result: Saved | None = None, folder: Path | None = None) -> None:
        self.result, self.folder, self.name = result, folder, str(folder or "the result") if result else ""
        self.info: Mapping[str, Any] = result.info if result else {}
        self.models = {name: self.relocated(address) for name, address in self.info.get("models", {}).items()}

    def relocated(self, address: str, file: str = "") -> str:
        """A relative path starts where the run did: here, or else at or just above the folder, as results/NAME is."""
        if not (file := file or file_in(address)) or not self.folder or Path(file).exists():
            return address
        starts = [self.folder.resolve(), *self.folder.resolve().parents][:3]
        return next(
            (address.replace(file, str(start / file), 1) for start in starts if (start / file).exists()), address
        )

    def model_name(self, address: str) -> str | None:
        """What the result calls a model, if it has it."""
        return next((name for name, own in self.models.items() if own == address), None)

    def address(self, model: object) -> Address:
        """Of one of the result's models, by its name, address or file. By default, the first."""
        wanted = next(iter(self.models)) if model is None else getattr(model, "__name__", str(model))
        for name, address in self.models.items():
            files = [Path(file).expanduser().resolve() for file in map(file_in, (wanted, address)) if file]
            if len(files) == 2 and files[0] == files[1] and address.endswith(wanted.removeprefix(file_in(wanted))):
                trust(files[0])
                wanted = name
        require(f"model in {self.name}:", wanted, self.models)
        scenario = self.relocated(self.info["scenario"])
        return Address(
            {"from": self.name, "scenario": scenario, "model": self.models[wanted], "seed": str(self.info["seed"])}
        )

    def saved(self, model: Found) -> dict[str, Any]:
        """The settings of a model's rats, at the first point of any sweep."""
        if not self.info:
            return {}
        own = self.info["model_parameters"].get(self.model_name(model.address), {})
        first = {name: grid[0] for name, grid in self.info["vary"].items()}
        return self.info["scenario_parameters"] | own | self.info["settings"] | first

    def protocol(self, scenario: Found, model: Found, side: Address, own: Mapping[str, Any] | None = None) -> Protocol:
        """A rat's `own` settings come before those that were saved, and the address's before both."""
        of_scenario: dict[str, Any] = declared(scenario.cls, Parameter) | declared(scenario.cls, Counterbalance)
        of_model = model_parameters(scenario, model)
        of_all, of_this = side.under(SET), side.model_settings().get(model.address, {})
        for name in of_all:
            require(f"parameter of {scenario.name}:", name, of_scenario | self.info.get("vary", {}))
        for name in of_this:
            require(f"parameter of {model.name}:", name, of_model)
        usable = (of_scenario | of_model).keys() - model.settings.keys()
        shared = {
            name: value for name, value in {**self.saved(model), **(own or {}), **of_all}.items() if name in usable
        }
        seed: Any = side.get("seed", 0)
        return Protocol(scenario, model, shared | of_this, seed)

    def subject(self, scenario: Found, model: Found, side: Address) -> Subject:
        require("kind of choices", side.get("choices", "own"), ["own"])
        return Subject(self.protocol(scenario, model, side), side.get("rat"))

    def remark(self, life: Life) -> Notice | None:
        """How a rat stands to the source."""
        return None

    def files(self) -> list[Path]:
        """Those of any data."""
        return []

    def subjects(self) -> list[str]:
        """The names of any recorded subjects."""
        return []
