"""What a command produced: its record and tables, with the steps in memory or on disk."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from habitsim.design.parameters import parse_distribution
from habitsim.errors import HabitsimError
from habitsim.runs.chunks import joined
from habitsim.runs.disk import stamp
from habitsim.runs.record import Record
from habitsim.runs.storage import read_part

STEPS_FOR_FIGURES = 200_000
PARAMETER_COLUMNS = "habitsim_parameters"  # a key of a steps table's attrs


class Saved:
    """The contents of a result. `info` is what ``run.json`` holds."""

    def __init__(
        self, info: Record, tables: dict[str, pd.DataFrame], steps: pd.DataFrame | list[Path] | None = None
    ) -> None:
        self.info, self.tables = info, tables
        self._keep_steps(steps)

    def _keep_steps(self, steps: pd.DataFrame | list[Path] | None) -> None:
        self._steps = steps
        self._stamps = {file: stamp(file) for file in steps} if isinstance(steps, list) else {}
        if isinstance(steps, pd.DataFrame):
            self._labelled(steps)

    def _read(self, file: Path) -> pd.DataFrame:
        if stamp(file) != self._stamps[file]:
            raise HabitsimError(f"{file} has been replaced or deleted since this result was opened. Load it again.")
        return self._labelled(read_part(file))

    def _labelled(self, steps: pd.DataFrame) -> pd.DataFrame:
        """Say which columns are parameters, for `replay`."""
        steps.attrs[PARAMETER_COLUMNS] = parameter_columns(self.info)
        return steps

    @property
    def has_steps(self) -> bool:
        return isinstance(self._steps, pd.DataFrame) or bool(self._steps)

    def step_chunks(self) -> Iterator[pd.DataFrame]:
        """The steps, some whole rats at a time, for results too large for memory."""
        return iter([self._steps]) if isinstance(self._steps, pd.DataFrame) else map(self._read, self._steps or [])

    def first_steps(self) -> pd.DataFrame | None:
        """The steps of each group's first rats: enough for a figure, and the same however the run was chunked."""
        if not self.has_steps:
            return None
        rats, size = self.tables["rats"]["rat"], self.info["rats"]
        assert isinstance(size, int)  # `power` keeps no steps
        groups = max(1, len(rats) // size)
        places = max(1, STEPS_FOR_FIGURES // (groups * self.info["steps_per_rat"]))
        last = rats.iloc[: places * max(1, groups // len(self.info["models"]))].max()
        if isinstance(self._steps, pd.DataFrame):
            return self._steps[self._steps["rat"] <= last]
        files = [file for file in self._steps or [] if file.stem == "all" or int(file.stem.split("-")[1]) < places]
        return joined([part[part["rat"] <= last] for part in map(self._read, files)])


def parameter_columns(info: Record | dict[str, Any]) -> list[str]:
    """The columns of a result's steps that hold a parameter: those that rats drew, and those that a sweep varied."""
    values = (item for parameters in info["model_parameters"].values() for item in parameters.items())
    return sorted({*info["vary"], *(name for name, value in values if parse_distribution(value))})
