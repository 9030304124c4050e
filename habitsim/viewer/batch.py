"""Open a rat of a saved run, and check that simulating it again gives its saved rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from habitsim import limits
from habitsim.design.parameters import whole_number
from habitsim.errors import HabitsimError
from habitsim.lab.protocol import Protocol
from habitsim.runs.saved import Saved
from habitsim.viewer.address import SET, Address
from habitsim.viewer.life import Life
from habitsim.viewer.source import Notice, Source

SIMULATING = ("run", "sweep", "reproduce")  # the commands whose rats can be simulated again


class Batch(Source):
    """A *condition* is one of the result's models, at one point of its sweep."""

    result: Saved

    def first_address(self, model: object, rat: object, settings: Mapping[str, Any]) -> Address:
        """Of a rat that the result has. By default, the first of the first condition."""
        info, address, rats = self.info, self.address(model), self.result.tables["rats"]
        for name, wanted in settings.items():
            if name in info["factors"]:
                rats = rats[rats[name] == self._among(name, wanted, rats[name].unique().tolist())]
            elif name not in info["vary"]:
                raise HabitsimError(f"{name} is neither varied nor a factor in {self.name}. Change it on the page.")
            else:
                address = address.changed({SET + name: self._among(name, wanted, info["vary"][name])})
        first, last = rats["rat"].min(), rats["rat"].max()
        number = first if rat is None else whole_number("rat", rat, 1, limits.RATS * limits.ARMS)
        if number not in rats["rat"].to_numpy():
            among = " in that group" * bool(settings.keys() & info["factors"].keys())
            raise HabitsimError(
                f"{self.name} has no rat {number}{among}. Its first is rat {first}, and its last {last}."
            )
        return address.changed({"rat": number})

    def _among(self, name: str, wanted: object, values: Sequence[Any]) -> Any:
        for value in values:
            with suppress(ValueError):
                if str(wanted).lower() == str(value).lower() or float(str(wanted)) == value:
                    return value
        raise HabitsimError(f"{self.name} has {name} at {', '.join(map(str, values))}, not {wanted}.")

    def remark(self, life: Life) -> Notice:
        """Say whether the rat is one of the result's, and whether it still does what it did."""
        number, labels = life.subject.number, self._condition(life.subject.protocol)
        if labels is None or (saved := _rows(self.result.tables["rats"], number, labels)).empty:
            return Notice(f"With these settings, this is not a rat of {self.name}.")
        condition = ", ".join(f"{name} = {value}" for name, value in labels.items())
        who = f"{number} of {self.name}" + f" ({condition})" * bool(condition)
        difference, evidence = "", "its saved measures (the run kept no steps)"
        if self.result.has_steps:
            parts = (_rows(part, number, labels) for part in self.result.step_chunks())
            steps = next((part for part in parts if len(part)), saved)
            difference = _first_difference(steps, life.steps)
            evidence = f"all {len(steps):,} of its saved steps, and its measures"
        if lost := sorted(self.info["measures"].keys() - life.scores.keys()):
            difference = difference or f"it no longer has the measure {lost[0]}"
        if difference := difference or _first_difference(saved, pd.DataFrame([life.scores])):
            cause = "The scenario, the model or habitsim has changed since the run."
            return Notice(f"This differs from the saved rat {who}: {difference}. {cause}", True)
        return Notice(f"Rat {who}, simulated again. It matches {evidence}.")

    def _condition(self, protocol: Protocol) -> dict[str, Any] | None:
        """The labels of the saved condition that has this protocol's settings, if one has."""
        if (model_name := self.model_name(protocol.model.address)) is None:
            return None
        values = protocol.parameters | protocol.blueprint.parameters
        grids = {name: grid for name, grid in self.info["vary"].items() if name not in self.info["factors"]}
        point = {name: values.get(name, grid[0]) for name, grid in grids.items()}
        saved = self.protocol(protocol.scenario, protocol.model, Address(seed=self.info["seed"]), point)
        if _identity(saved) != _identity(protocol) or any(point[name] not in grids[name] for name in grids):
            return None
        return ({"model": model_name} if len(self.models) > 1 else {}) | point


def _rows(table: pd.DataFrame, number: int, labels: Mapping[str, Any]) -> pd.DataFrame:
    rows = table[table["rat"] == number]
    for name, value in labels.items():
        rows = rows[rows[name] == value]
    return rows


def _identity(protocol: Protocol) -> tuple[object, ...]:
    return protocol.seed, protocol.parameters, protocol.blueprint.parameters, protocol.versions


def _first_difference(saved: pd.DataFrame, fresh: pd.DataFrame) -> str:
    shared, found = min(len(saved), len(fresh)), []
    for name in (name for name in fresh if name in saved):
        old, new = saved[name].to_numpy()[:shared], fresh[name].to_numpy()[:shared]
        numeric = old.dtype.kind == new.dtype.kind == "f"
        # Planning stops within 1e-6 of its answer, and the slope of choice magnifies that.
        same = np.isclose(old, new, 1e-4, 1e-5) if numeric else old == new
        if not (same := same | (pd.isna(old) & pd.isna(new))).all():
            row = int(same.argmin())
            place = f"in trial {fresh['trial'].iat[row]}, " if "trial" in fresh else ""
            was, now = (f"{each[row]:.6g}" if numeric else each[row] for each in (old, new))
            found.append((row, f"{place}{name} was {was} and is now {now}"))
    if found:
        return min(found, key=lambda each: each[0])[1]
    return f"it had {len(saved):,} steps and now has {len(fresh):,}" * (len(saved) != len(fresh))
