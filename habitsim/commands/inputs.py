"""A study and its data, for the commands that take both."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from habitsim.analysis.data import read_data
from habitsim.analysis.records import Records
from habitsim.analysis.scores import Scores
from habitsim.analysis.sheets import Data, listed
from habitsim.design.parameters import whole_number
from habitsim.design.recorded import COUNT_NOISE
from habitsim.errors import HabitsimError, require_type
from habitsim.fitting.comparison import CHANCE
from habitsim.fitting.valuation import same_trials
from habitsim.lab.catalogue import source_digest
from habitsim.runs.record import DataRecord
from habitsim.runs.study import Study


def checked_histories(histories: int | None) -> int | None:
    return None if histories is None else whole_number("histories", histories, 2, 10**6)


def read_for(
    study: Study, data: Data, columns: Mapping[str, str | None] | None, purpose: str, by: Sequence[str] = ()
) -> Records | Scores:
    require_type("columns", columns, Mapping | None, "a dict such as {'rat': 'Subject'}")
    protocols = [protocol for _, protocol in study.conditions]
    for protocol in protocols:
        if not same_trials(study.first.designed, protocol.designed):
            raise HabitsimError(f"{protocol.model.name} has other trials than {study.first.model.name}.")
    parameters = {name: each.declared[name] for each in protocols for name in each.parameters}
    found = read_data(
        data, study.first, columns, parameters if purpose != "compare" else {}, study.settings, purpose, by
    )
    for model in study.models:
        if twice := {name for name, theirs in (columns or {}).items() if theirs} & {*model.settings, *model.free}:
            raise HabitsimError(f"{min(twice)} is given by both {model.name} and a column of the data.")
    return found


def suited(study: Study, data: Records | Scores, fitting: bool, with_chance: bool = False) -> Study:
    """A study that was made with `counts`, for the data that it turned out to have.

    Chance is a model like any other where it has something to fit, as it has for all data but choices.
    """
    scored = scored_by(data)
    named = {*study.settings, *(name for each in study.models for name in (*each.settings, *each.free))}
    if scored != "counts" and COUNT_NOISE.name in named:
        raise HabitsimError(f"{COUNT_NOISE.name} is for counts of choices, which these data are not.")
    models: list[Any] = list(study.models)
    models += [CHANCE] * (with_chance and scored != "choices" and CHANCE not in (each.name for each in models))
    return Study(
        study.scenario,
        models,
        1,
        study.first.seed,
        settings=study.settings,
        fitting=fitting,
        counts=scored == "counts",
        blueprints=study.shared,
    )


def scored_by(data: Records | Scores) -> str:
    return data.scored if isinstance(data, Records) else "scores"


def with_trials(data: Records | Scores, command: str) -> Records:
    if isinstance(data, Scores):
        raise HabitsimError(
            f"{command} needs trials, blocks or sessions. For scores or means, use compare or a plain fit."
        )
    return data


def require_order(study: Study, records: Records, free: Mapping[str, Sequence[str]]) -> None:
    """A response can carry over only from a trial that is known to have come before."""
    if all(each.readings is None or each.readings.is_ordered for each in records.subjects):
        return
    for _, protocol in study.conditions:
        for name in (name for name in protocol.parameters.keys() - protocol.of_mind if name.endswith("_carry_over")):
            if records.scored == "response" and (
                protocol.central_parameters[name] or name in free.get(protocol.model.name, ())
            ):
                raise HabitsimError(f"The data do not give the order of shuffled trials, so add --set {name}=0.")


def data_command(name: str, study: Study, data: Data, columns: Mapping[str, str | None] | None, *words: object) -> str:
    mapped = [word for ours, theirs in (columns or {}).items() for word in ("--column", f"{ours}={theirs or ''}")]
    files = ["DATA.csv" if isinstance(each, pd.DataFrame) else each for each in listed(data)]
    return study.command(name, *files, *mapped, *words)


def data_record(study: Study, data: Data, columns: Mapping[str, str | None] | None, records: Records) -> DataRecord:
    """So that the live page can read them again."""
    given = listed(data)
    files = [] if any(isinstance(each, pd.DataFrame) for each in given) else list(map(str, given))
    sources = {each.address: source_digest(each.address) for each in (study.scenario, *study.models)}
    return {"files": files, "columns": dict(columns or {}), "digest": records.digest_of_files(), "sources": sources}
