"""What every command returns."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from habitsim import __version__
from habitsim.errors import HabitsimError
from habitsim.runs.chunks import joined
from habitsim.runs.disk import locked, write_json
from habitsim.runs.draws import Draws, can_store_draws, read_draws, require_draw_storage, write_draws
from habitsim.runs.folder import RECORD, Folder, Output, claim
from habitsim.runs.record import Record, StudyRecord
from habitsim.runs.saved import Saved
from habitsim.runs.storage import FORMAT_VERSION, STEPS, read_folder, write_tables

if TYPE_CHECKING:
    from habitsim.display.charts import Chart


class Result(Saved):
    """A command's pandas tables, as attributes: ``result.rats``, ``result.summary``, ``result.stats`` and so on.

    `tables` holds all but the steps, `info` the settings, and `folder` is where the result is saved, if anywhere.
    A hierarchical fit has `draws`: for each model, arrays of chain x draw, or chain x draw x rat, by name.
    """

    folder: Path | None = None

    def __init__(
        self,
        info: Record,
        tables: dict[str, pd.DataFrame],
        steps: pd.DataFrame | list[Path] | None = None,
        draws: Draws | None = None,
    ) -> None:
        super().__init__(info, tables, steps)
        self._draws = draws

    @property
    def draws(self) -> Draws:
        """A hierarchical fit's posterior draws. Other results have none."""
        if self._draws is None and "population" in self.info:
            require_draw_storage()
        return self._draws or {}

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"This result has no {name!r}. Its tables are: {', '.join(tables)}.")
        return tables[name]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.steps if name == "steps" else self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each decision, or None if they were not kept. Saved steps are read on first use."""
        if isinstance(self._steps, pd.DataFrame):
            return self._steps
        return joined(list(self.step_chunks())) if self.has_steps else None

    @cached_property
    def figures(self) -> dict[str, Chart]:
        """The figures by name. Each shows itself in a notebook, and its `figure` is a Matplotlib one."""
        from habitsim.display.report import draw_charts

        return {chart.name: chart for chart in draw_charts(self)}

    def save(self, out: str | os.PathLike[str], overwrite: bool = False) -> Self:
        """Write the tables, figures and report into a folder, which `habitsim.load` opens."""
        if self.draws:
            require_draw_storage()
        with claim(Output(out, overwrite), "") as folder:
            self._keep_steps(self.steps)
            return self.publish(folder)

    def publish(self, folder: Folder | None) -> Self:
        """Write into a folder that a command has claimed."""
        if folder is not None:
            from habitsim.display.report import write_report

            write_tables(folder.stage, self.tables, self._steps)
            if self.draws:
                fits = self.tables["fits"]
                write_draws(folder.stage, self.draws, fits["rat"][fits["model"] == fits["model"].iloc[0]].tolist())
            write_report(self, folder.stage)
            folder.publish(self.info)
            self.folder = folder.path
            if isinstance(self._steps, list):
                self._keep_steps([folder.path.absolute() / STEPS / file.name for file in self._steps])
        return self

    def _names(self) -> list[str]:
        return [*self.tables, *["steps"] * self.has_steps]

    def __repr__(self) -> str:
        return f"<Result: {self.info['title']}. Tables: {', '.join(self._names())}>"

    def _repr_html_(self) -> str:
        from habitsim.display.report import render

        return render("notebook.html.jinja", self, names=self._names())


def describe_result(
    kind: str, title: str, command: str, study: StudyRecord, *remarks: str, answer: Sequence[str] = ()
) -> Record:
    """The part of ``run.json`` that every command writes."""
    return {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "kind": kind,
        "title": title,
        "command": command,
        "answer": " ".join(answer),
        "remarks": list(remarks),
        **study,
    }


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a saved result. An unfinished or damaged one is refused."""
    result = open_result(folder)
    if "population" in result.info:
        require_draw_storage()
    return result


def open_result(folder: str | os.PathLike[str]) -> Result:
    """As `load`, for a caller that needs no draws: where they cannot be read, they are left out."""
    if not (path := Path(folder).expanduser()).is_dir():
        raise HabitsimError(f"There is no folder {folder}.")
    info, tables, steps = read_folder(path)
    draws = read_draws(path, list(info["population"])) if "population" in info and can_store_draws() else None
    result = Result(info, tables, [file.absolute() for file in steps], draws)
    result.folder = path
    return result


def report(folder: str | os.PathLike[str]) -> Result:
    """Redraw a saved result's figures and report, without simulating."""
    from habitsim.display.report import write_report

    result = open_result(folder)
    with locked(path := Path(folder).expanduser()):
        if added := [name for name in write_report(result, path) if name not in result.info["files"]]:
            result.info["files"] += added
            write_json(path / RECORD, dict(result.info))
    return result
