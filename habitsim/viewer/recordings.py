"""Recorded subjects on the page: a model lives through what one did, with any parameters that were fitted to it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from habitsim.analysis import records
from habitsim.analysis.data import read_data
from habitsim.analysis.measuring import recorded_scores
from habitsim.analysis.sheets import Data
from habitsim.errors import HabitsimError, require
from habitsim.fitting.valuation import same_trials
from habitsim.lab import responses
from habitsim.lab.apparatus import UNRECORDED, Apparatus
from habitsim.lab.catalogue import Found, source_digest
from habitsim.lab.cohort import Cohort
from habitsim.lab.improvising import Improvising
from habitsim.lab.log import NEXT_STATE, TRIAL
from habitsim.lab.protocol import Protocol
from habitsim.runs.disk import Stamp, stamp
from habitsim.runs.saved import Saved
from habitsim.viewer.address import Address
from habitsim.viewer.life import Life
from habitsim.viewer.source import Notice, Source
from habitsim.viewer.subject import Subject

FITTING = ("fit", "replay")  # the commands whose results are about recorded subjects
CHOICES = ("recorded", "own")


class StandIn(Subject):
    """A simulated rat with a recorded subject's group and parameters."""

    def __init__(self, protocol: Protocol, data: records.Records, record: records.Subject, name: str) -> None:
        super().__init__(protocol, protocol.numbers_in(np.array([record.arm]), 1)[0])
        self.data, self.record, self.recorded_name = data, record, name
        self.title = f"A simulated subject {name}"


class Replayed(StandIn):
    """The recorded subject itself. What its data leave open is filled in at random, once."""

    is_recorded = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.title, self.script, self.slots = f"Subject {self.recorded_name}", self.record.script, slice(None)
        if (readings := self.record.readings) and readings.gaps:
            draws = readings.gaps.draws(np.random.default_rng(self.protocol.seed), 2)
            self.script, self.slots = (each[0] for each in readings.gaps.scripts(self.blueprint, draws))
        if not len(self.script):
            raise HabitsimError(f"Subject {self.recorded_name} has no recorded trials.")

    def apparatus(self) -> Apparatus:
        if self.record.readings:
            return Improvising.seeded(self.blueprint, [self.script], np.array([self.protocol.seed], np.uint64))
        return Apparatus.playing(self.blueprint, [self.script])

    def steps(self, cohort: Cohort) -> pd.DataFrame:
        """With the data's own name and response, and nothing where they have no outcome."""
        steps, codes = cohort.steps_so_far().assign(rat=self.record.name), cohort.log.codes[: cohort.log.size].T
        steps.loc[codes[NEXT_STATE] == UNRECORDED, ["next_state", "reward"]] = np.nan
        if scoring := self.blueprint.scoring:
            name, firsts = scoring.recorded.name, np.flatnonzero(np.diff(codes[TRIAL], prepend=0))
            found = self._responses(steps[f"expected_{name}"].to_numpy()[firsts], scoring.recorded.kind)
            steps[name], steps[f"expected_{name}"] = (pd.Series(each, firsts) for each in found)
        return steps

    def _responses(self, expected: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
        """For each trial, any recorded number that it ends, and the model's mean over all that the number covers."""
        values, readings = np.full(len(expected), np.nan), self.record.readings
        if not readings or readings.family.kind == responses.CHOICES:
            return values, expected
        units, unit = readings.units, readings.unit_of[self.slots][: len(expected)]
        reading, share = (np.append(units[field], -1)[unit] for field in ("reading", "share"))
        trials = pd.DataFrame({"trial": range(len(unit)), "mean": expected * (1 if kind == "count" else share)})
        ends = trials[reading >= 0].groupby(reading[reading >= 0])
        last, covered = ends["trial"].max(), ends.size()
        values[last] = (readings.values[:, 0] / (units["exposure"] if kind == "rate" else 1))[last.index]
        means = expected.copy() if units["parts"][last.index].max(initial=1) == 1 else np.full(len(values), np.nan)
        means[last] = ends["mean"].sum()
        self.spans = dict(zip(last + 1, covered, strict=True))
        return values, means

    def live(self, cohort: Cohort) -> dict[str, float]:
        cohort.rats[0].step("experiment")
        scores = recorded_scores(self.protocol, replace(self.data, subjects=[self.record]))
        return scores.iloc[0].to_dict()

    def aside(self, trial: int, row: int) -> str:
        """The page counts the trials that were replayed, and the data may have others that were missed."""
        own = None if self.record.readings else self.data.steps["trial"].iat[self.record.rows[row]]
        return "" if own in (None, trial) else f"trial {own} of the data"


class Recordings(Source):
    """Data, and any fit or replay of them. Without a result, `settings` give the factors that the data lack."""

    def __init__(
        self,
        data: Data | None,
        columns: Mapping[str, str | None] | None,
        result: Saved | None = None,
        folder: Path | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(result, folder)
        self.name, saved = self.name or "the data", self.info.get("data", {})
        if data is None and not saved.get("files"):
            raise HabitsimError(f"{self.name} does not say where its subjects' trials are. Give them with --data.")
        self.data = [self.relocated(file, file) for file in saved["files"]] if data is None else data
        self.columns = dict(columns or saved.get("columns", {}))
        self.settings = self.info.get("settings", settings or {})
        self._latest: tuple[Protocol, records.Records, list[Stamp]] | None = None

    def read(self, protocol: Protocol) -> records.Records:
        """They are read again after an edit, and for another model or design, whose columns or trials may differ."""
        if self._latest:
            earlier, found, stamps = self._latest
            classes = [(each.scenario.cls, each.model.cls) for each in (earlier, protocol)]
            is_current = classes[0] == classes[1] and stamps == list(map(stamp, found.files))
            if is_current and same_trials(earlier.designed, protocol.designed):
                return found
        levels = {name: self.settings[name] for name in protocol.blueprint.factors if name in self.settings}
        protocol = Protocol(protocol.scenario, protocol.model, protocol.settings | levels)
        of_others = {name for own in self.info.get("model_parameters", {}).values() for name in own}
        columns = {
            name: each for name, each in self.columns.items() if name not in of_others - protocol.declared.keys()
        }
        parameters = {name: protocol.declared[name] for name in protocol.parameters}
        data = read_data(self.data, protocol, columns, parameters, self.settings, self.info.get("kind", "replay"))
        if not isinstance(data, records.Records):
            raise HabitsimError("The page needs trials, blocks or sessions, and these data are scores or means.")
        self._latest = protocol, data, list(map(stamp, data.files))
        return data

    def files(self) -> list[Path]:
        return self._latest[1].files if self._latest else []

    def subjects(self) -> list[str]:
        return list(_by_name(self._latest[1])) if self._latest else []

    def subject(self, scenario: Found, model: Found, side: Address) -> Subject:
        data = self.read(self.protocol(scenario, model, side))
        named = _by_name(data)
        require("subject", name := side.get("rat", next(iter(named))), named)
        require("kind of choices", choices := side.get("choices", CHOICES[0]), CHOICES)
        own = named[name].parameters | (self._fitted(model, named[name]) or {})
        protocol = self.protocol(scenario, model, side, own)
        if protocol.drawn:  # as in a replay
            central = {each: protocol.central_parameters[each] for each in protocol.drawn}
            protocol = Protocol(scenario, model, protocol.settings | central, protocol.seed)
        return (Replayed if choices == CHOICES[0] else StandIn)(protocol, data, named[name], name)

    def _fitted(self, model: Found, record: records.Subject) -> dict[str, float] | None:
        """A parameter that had no effect has no estimate."""
        if not self.result or (name := self.model_name(model.address)) not in self.info.get("free", {}):
            return None
        fits = self.result.tables["fits"]
        is_pooled = (fits["rat"] == "all").all()
        rows = fits[(fits["model"] == name) & ((fits["rat"].astype(str) == record.name) | is_pooled)]
        for factor in record.levels.keys() & set(fits):
            rows = rows[rows[factor] == record.levels[factor]]
        if rows.empty:
            raise HabitsimError(f"{self.name} has no fit of subject {record.name}.")
        return rows.iloc[0].reindex(self.info["free"][name]).dropna().to_dict()

    def remark(self, life: Life) -> Notice:
        subject = life.subject
        assert isinstance(subject, StandIn)
        protocol, fitted = subject.protocol, self._fitted(subject.protocol.model, subject.record)
        values = protocol.parameters | protocol.blueprint.parameters
        is_as_fitted = fitted and all(values.get(name, value) == value for name, value in fitted.items())
        model = f"{protocol.model.name}, with {'its fitted' if is_as_fitted else 'unfitted'} parameters"
        saved = self.info.get("data", {})
        if saved.get("files") and subject.data.files and saved["digest"] != subject.data.digest_of_files():
            return Notice(f"These data are not those of {self.name}: a file has changed since.", True)
        sources = {self.relocated(address): digest for address, digest in saved.get("sources", {}).items()}
        for address in (each.address for each in (protocol.scenario, protocol.model) if each.address in sources):
            if sources[address] != source_digest(address):
                return Notice(f"{address} has been edited since {self.name} was made, so the numbers may differ.", True)
        if not subject.is_recorded:
            return Notice(f"The choices and outcomes are simulated, by {model}.")
        is_open = subject.record.readings and subject.record.readings.is_open
        filled = " What the data leave open is filled in at random: try another seed." * bool(is_open)
        return Notice(f"What happens is recorded. The values and chances are from {model}.{filled}")


def _by_name(data: records.Records) -> dict[str, records.Subject]:
    """Groups may number their subjects alike."""
    if len({each.name for each in data.subjects}) == len(data.subjects):
        return {each.name: each for each in data.subjects}
    return {f"{each.name} ({', '.join(map(str, each.levels.values()))})": each for each in data.subjects}
