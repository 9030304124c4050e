"""Data in the shape that a model can replay."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from habitsim.analysis.covariates import Covariate
from habitsim.analysis.readings import Readings
from habitsim.analysis.rows import Rows
from habitsim.errors import HabitsimError
from habitsim.fingerprint import Fingerprint
from habitsim.lab.apparatus import ENDS_TRIAL
from habitsim.lab.protocol import Protocol
from habitsim.lab.responses import CHOICES


@dataclass(frozen=True, eq=False)
class Subject:
    """One subject's decisions, in the order of its trials."""

    name: str
    levels: dict[str, Any]
    arm: int
    parameters: dict[str, Any]  # those that the data give
    script: np.ndarray  # as an `Apparatus` plays it
    rows: np.ndarray  # each decision's or block's position in the table of steps
    readings: Readings | None = None  # what is scored in place of its choices

    def up_to(self, last: int) -> Subject:
        """With nothing scored after this decision, or this unit of its readings."""
        if self.readings:
            return replace(self, readings=self.readings.up_to(last))
        script = self.script[: last + 1].copy()
        script[-1, ENDS_TRIAL] = 1
        return replace(self, script=script)

    @property
    def scored_rows(self) -> np.ndarray:
        """The row of the steps for each row of a replay's numbers, or -1."""
        return self.rows if self.readings is None else self.readings.rows


@dataclass(frozen=True, eq=False)
class Records:
    """All the data: `steps` has a row for each input row, in order, including missed responses."""

    steps: pd.DataFrame
    origins: pd.DataFrame  # where each row of the steps came from
    subjects: list[Subject]
    files: list[Path]
    remarks: list[str]
    covariates: list[Covariate]
    pair_labels: list[str] | None = None  # each subject's yoked set, if the data give it

    @property
    def scored(self) -> str:
        """What a likelihood is of: "choices", their "counts", or the scenario's "response"."""
        readings = self.subjects[0].readings
        return "choices" if readings is None else "counts" if readings.family.kind == CHOICES else "response"

    def digest_of_files(self) -> str:
        return Fingerprint([file.read_bytes() for file in self.files]).digest()

    def digest(self) -> str:
        return Fingerprint(
            [vars(subject) for subject in self.subjects], [each.values.tolist() for each in self.covariates]
        ).digest()


def arms_of(rows: Rows, protocol: Protocol, needed: bool = True) -> np.ndarray:
    """Each row's arm. Unless it is `needed`, a counterbalanced variable that the data lack has its first level."""
    arms = np.zeros(len(rows.table), int)
    for name, variable in (protocol.blueprint.factors | protocol.blueprint.counterbalanced).items():
        chosen = protocol.settings.get(name, variable.levels[0] if len(variable.levels) == 1 else None)
        if name not in rows.table and chosen is None and not needed and name not in protocol.blueprint.factors:
            chosen = variable.levels[0]
        if name not in rows.table and chosen is None:
            levels = ", ".join(variable.labels)
            raise HabitsimError(f"The data needs a column {name} ({levels}), or --set {name}=LEVEL for all rats.")
        level = rows.coded(name, variable.levels, False) if name in rows.table else variable.levels.index(chosen)
        if chosen is not None:
            rows.refuse(level != variable.levels.index(chosen), f"its {name} is not the level that --set gives")
        arms = arms * len(variable.levels) + level
    return arms


def origins_of(rows: Rows) -> pd.DataFrame:
    origins = pd.DataFrame({"row": rows.number})
    if len(rows.sheets) > 1:
        origins.insert(0, "file", np.array([sheet.place for sheet in rows.sheets])[rows.sheet])
    return origins
