"""The behaviour of fitted models, beside the data's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from habitsim import limits
from habitsim.analysis.measuring import recorded_scores
from habitsim.analysis.records import Records, Subject
from habitsim.analysis.statistics import summarise
from habitsim.design.arms import Arm, Stretch
from habitsim.lab.apparatus import ENDS_TRIAL, KIND, NEXT_STATE, SESSION, TIME
from habitsim.lab.cohort import Cohort
from habitsim.lab.protocol import Protocol
from habitsim.runs.chunks import joined

STEPS_IN_A_COHORT = 400_000
Rat = tuple[int, Mapping[str, Any]]  # its arm, and its own values of the model's or the scenario's parameters


def simulate(protocol: Protocol, rats: Sequence[Rat], keep: str, subjects: Sequence[Subject] = ()) -> pd.DataFrame:
    """The `keep` table of some rats, numbered from 0. With `subjects`, each rat gets the trials that its own got."""
    cohorts: dict[tuple[Any, ...], list[int]] = {}
    for number, (_, values) in enumerate(rats):
        batch = number * protocol.steps_per_rat // STEPS_IN_A_COHORT
        of_scenario = (item for item in values.items() if item[0] in protocol.blueprint.parameters)
        cohorts.setdefault((batch, *of_scenario), []).append(number)
    tables = []
    for place, ((_, *changes), members) in enumerate(cohorts.items()):
        own, seed = protocol, (protocol.seed + place * 1_000_003) % limits.SEED
        if place or changes:
            own = Protocol(
                protocol.scenario,
                protocol.model._replace(settings={}),
                protocol.settings | dict(changes),
                seed,
                counts=protocol.counts,
            )
        names = [name for name in own.parameters if any(name in rats[each][1] for each in members)]
        per_rat = {name: [rats[each][1].get(name, own.central_parameters[name]) for each in members] for name in names}
        numbers = own.numbers_in(np.array([rats[each][0] for each in members]), 1)
        recorded = {subject: _as_recorded(own, subject) for subject in {subjects[each] for each in members if subjects}}
        arms = [recorded[subjects[each]] for each in members if subjects]
        cohort = Cohort(
            own, numbers=numbers, per_rat=per_rat, keep=keep, stride="experiment", keep_minds=False, arms=arms
        )
        cohort.run_model()
        table = getattr(cohort.tables, keep)
        tables.append(table.assign(rat=table["rat"].map(dict(zip(numbers, members, strict=True)))))
    return joined(tables).sort_values("rat", kind="stable", ignore_index=True)


def behaviour_tables(
    records: Records, fitted: Sequence[tuple[Protocol, Mapping[int, Sequence[Mapping[str, Any]]]]], is_posterior: bool
) -> dict[str, pd.DataFrame]:
    """Each subject's measures in the data and under each model, and their group means.

    For a model, each subject's place has the parameters of its simulated copies. If those are draws from a posterior,
    the model's intervals hold 95% of the means of such groups.
    """
    protocol, subjects = fitted[0][0], records.subjects
    labels = pd.DataFrame([{"rat": subject.name, **subject.levels} for subject in subjects])
    scores, factors = {"data": recorded_scores(protocol, records)}, list(protocol.blueprint.factors)
    if not (measures := list(scores["data"])):
        return {}
    spreads = []
    for own, copies in fitted:
        places = [place for place, each in copies.items() for _ in each]
        rats = [
            (subjects[place].arm, subjects[place].parameters | {**each}) for place in copies for each in copies[place]
        ]
        table = simulate(own, rats, "rats", [subjects[place] for place in places])[measures].set_axis(places)
        scores[own.model.name] = table.groupby(level=0).mean().reindex(labels.index)
        copy = table.groupby(level=0).cumcount().rename("copy")
        means = (
            table.groupby([copy, *(labels[name][places] for name in factors)]).mean().reset_index().drop(columns="copy")
        )
        spreads.append(
            means.assign(source=own.model.name).melt([*factors, "source"], var_name="measure", value_name=" ")
        )
    table = pd.concat([labels.assign(source=source).join(each) for source, each in scores.items()], ignore_index=True)
    summary = summarise(table, keys := [*factors, "source"], measures)
    if is_posterior:
        groups = pd.concat(spreads).groupby([*keys, "measure"])[" "]
        ends = pd.DataFrame({"ci_low": groups.quantile(0.025), "ci_high": groups.quantile(0.975), "sem": groups.std()})
        summary.update(summary[[*keys, "measure"]].join(ends, on=[*keys, "measure"])[list(ends)])
    return {"scores": table, "behaviour": summary}


def _as_recorded(protocol: Protocol, subject: Subject) -> Arm:
    """The subject's arm, with its own trials and sessions. A phase whose length is up to the rat keeps the design's."""
    arm, kinds, script = protocol.blueprint.arms[subject.arm], protocol.blueprint.plan.kinds, subject.script
    is_yoked = kinds["yoked"][script[:, KIND]]
    trial_of = np.cumsum(np.roll(script[:, ENDS_TRIAL], 1)) - 1
    last = script[script[:, ENDS_TRIAL] != 0]
    # A yoked trial that a missed response cut short has no outcome to hand on.
    whole = ~kinds["yoked"][last[:, KIND]] | (last[:, NEXT_STATE] >= arm.layout.choice_states)
    recorded, session, time = last[whole][:, [KIND, SESSION, TIME]].T
    waits = np.diff(time / 1e6, prepend=0) - np.roll(kinds["duration"][recorded], 1)
    gaps, pieces = np.where(np.diff(session, prepend=session[:1]) > 0, waits.clip(min=0), np.nan), list[int | Stretch]()
    for mine in np.split(np.arange(len(recorded)), np.flatnonzero(np.diff(kinds["phase"][recorded])) + 1):
        kind = kinds[recorded[mine[0]]]
        pieces.append(int(kind["phase"]) if kind["goal"] >= 0 or kind["quota"] else (recorded[mine], gaps[mine]))
    return arm.rebuilt(pieces, script[is_yoked & whole[trial_of], NEXT_STATE])
