"""Garrett, Allan and Daw, "Model based control can give rise to devaluation insensitive choice"."""

from typing import Any

import pandas as pd

from habitsim.analysis.power import power_table
from habitsim.analysis.statistics import contrast_table, pooled, summarise
from habitsim.commands.papers.devaluation_claims import SMALLEST, answer_of, side_by_side, verdicts_table
from habitsim.commands.result import Result, describe_result
from habitsim.commands.run import study_design
from habitsim.design.contrasts import Contrast, Difference
from habitsim.design.measures import Measure, Propensity
from habitsim.lab.cohort import simulated
from habitsim.lab.protocol import Protocol
from habitsim.library.devaluation import Devaluation
from habitsim.runs.chunks import joined
from habitsim.runs.collect import collect
from habitsim.runs.study import Study
from habitsim.runs.workers import Workers

SIMULATIONS, RATS_IN_A_SIMULATION = 20, 4
UNIT = f"mean of {RATS_IN_A_SIMULATION} rats"
REPEATS = 200  # of the paper's design. Together they are the large cohort
PARTICLE_COUNTS = (100, 1_000, 3_000, 10_000, 30_000, 100_000, 1_000_000)
RATS_FOR_PARTICLES, HYPOTHESES = 200, 20


class PressProbability(Devaluation):
    """The lever test scored by the probability of pressing, which needs fewer rats than the press itself."""

    def measures(self) -> dict[str, Measure]:
        return {"press": Propensity("press", phase="lever_test")}

    def contrasts(self) -> list[Contrast]:
        return [Difference("press", pairing=("unpaired", "paired"))]


def reproduce(seed: int, workers: Workers) -> Result:
    study = Study("devaluation", rats=SIMULATIONS * RATS_IN_A_SIMULATION, seed=seed)
    blueprint = study.first.blueprint
    factors, measures = list(blueprint.factors), blueprint.measures
    rats, steps = collect(study, workers)
    simulations = pooled(rats, factors, measures, RATS_IN_A_SIMULATION)
    stats = contrast_table(simulations, blueprint.contrasts, unit=UNIT)
    in_the_paper = [{"context": "same"}, {"context": "different", "training": "moderate"}]
    protocols = [Protocol("devaluation", None, groups, seed + 1) for groups in in_the_paper]
    tenth = REPEATS * study.rats // 10  # at a time, to spare memory
    parts = [simulated(protocol, tenth, part * tenth).rats for protocol in protocols for part in range(10)]
    large = joined(parts).sort_values("rat")  # the groups take turns
    units = pooled(large, factors, measures, RATS_IN_A_SIMULATION)
    power, effects = (
        power_table(units, blueprint.contrasts, [SIMULATIONS], REPEATS, 0.05),
        contrast_table(large, blueprint.contrasts),
    )
    tables = {
        "rats": rats,
        "simulations": simulations,
        "summary": summarise(simulations, factors, measures, UNIT),
        "stats": stats,
        "verdicts": verdicts_table(effects, power),
        "published": side_by_side(stats, effects),
        "large_cohort": summarise(large, factors, measures),
        "particles": _particle_curve(seed, workers),
        "design": study_design(study),
    }
    remarks = (
        f"The paper's design has {SIMULATIONS} simulations of {RATS_IN_A_SIMULATION} rats in each group. We ran it "
        f"{REPEATS} times: 'design agrees' is the share that gave the paper's answer at p < 0.05. Each verdict "
        f"is from all their {REPEATS * study.rats:,} rats a group. An estimate is a difference in proportions, and we "
        f"count one under {SMALLEST} as no effect.",
        f"The figures, and our t and F, are from one more run of the design (seed {seed}).",
    )
    title = "Devaluation: a model-based rat that looks habitual"
    command, answer = f"habitsim reproduce devaluation --seed {seed}", answer_of(tables["verdicts"])
    return Result(
        describe_result("reproduce devaluation", title, command, study.record(), *remarks, answer=answer), tables, steps
    )


def _particle_curve(seed: int, workers: Workers) -> pd.DataFrame:
    """The probability of pressing in the lever test, with the half-width of each 95% interval."""
    groups = {"training": "moderate", "context": "same"}
    grids: list[dict[str, Any]] = [
        {"inference": ["particles"], "particles": PARTICLE_COUNTS},
        {"inference": ["enumerate"], "hypotheses": [HYPOTHESES]},
    ]
    rows = []
    for vary in grids:
        study = Study(PressProbability, rats=RATS_FOR_PARTICLES, seed=seed, keep="rats", settings=groups, vary=vary)
        rats, _ = collect(study, workers)
        means = summarise(rats, [*study.labels, "pairing"], ["press"])
        effects = contrast_table(rats, study.first.blueprint.contrasts, study.labels)
        table = effects[study.labels].assign(rats=RATS_FOR_PARTICLES)
        for name, part in [
            *means.groupby("pairing"),
            ("effect", effects.rename(columns={"estimate": "mean"})),
        ]:
            table[name] = part["mean"].to_numpy()
            table[f"{name}_margin"] = (part["ci_high"] - part["mean"]).to_numpy()
        rows.append(table.assign(dropped_mass=rats["dropped_mass"].mean()) if "dropped_mass" in rats else table)
    return pd.concat(rows, ignore_index=True)
