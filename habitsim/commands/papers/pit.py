"""Cartoni et al., "A Bayesian model for a Pavlovian-instrumental transfer hypothesis"."""

import functools
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd

from habitsim.analysis.statistics import contrast_table, summarise
from habitsim.commands.papers.pit_claims import answer_of, claims_table
from habitsim.commands.result import Result, describe_result
from habitsim.commands.run import study_design
from habitsim.design.measures import Mean, Measure
from habitsim.lab.cohort import Cohort
from habitsim.library.pit import CONDITIONS, Transfer
from habitsim.minds.model import Situation
from habitsim.minds.network.model import NetworkModel
from habitsim.minds.network.planner import RESPONSES
from habitsim.runs.collect import collect
from habitsim.runs.study import Study
from habitsim.runs.workers import Workers

RATS, RATS_IN_A_CONTROL, RATS_IN_A_SWEEP, RATS_WITH_CHAINS = 40, 20, 10, 2
REWARD_PROBABILITIES = (0.05, 0.2, 0.5, 1.0)
DRIVES = [f"drive_{name}" for name in CONDITIONS]


class WithDrives(Transfer):
    """The same experiment, measured also by the drive behind each press rate."""

    def measures(self) -> dict[str, Measure]:
        rates = super().measures()
        return rates | {f"drive_{name}": Mean("drive", trial_type=rate.trial_type) for name, rate in rates.items()}


def _rats(seed: int, rats: int, scenario: type[Transfer] = Transfer, **options: Any) -> pd.DataFrame:
    return collect(Study(scenario, rats=rats, seed=seed, keep="rats", **options), Workers(1))[0]


def reproduce(seed: int, workers: Workers) -> Result:
    with ExitStack() as stack:

        def later(*arguments: Any, **options: Any) -> Callable[[], pd.DataFrame]:
            return workers.later(stack, functools.partial(_rats, seed, *arguments, **options))

        lesions = {
            f"{part}_lesion": later(RATS_IN_A_CONTROL, settings={"lesion": part}) for part in ("specific", "general")
        }
        rules = {rule: later(RATS_IN_A_SWEEP, settings={"response": rule}) for rule in RESPONSES[1:]}
        context_rats = later(RATS, model="context")
        sweep = later(RATS_IN_A_SWEEP, WithDrives, vary={"reward_probability": REWARD_PROBABILITIES})
        study = Study("pit", rats=RATS, seed=seed)
        cohort = Cohort(study.first, rats=RATS)
        one_lever = Cohort(
            "pit", rats=RATS_IN_A_CONTROL, cohort_seed=seed, keep="rats", levers_trained=1, first_lever=1
        )
        one_lever.advance("phase")
        stages = {"pavlovian": cohort, "instrumental": cohort, "one_lever": one_lever}
        links = pd.concat([_links_after_phase(group, stage) for stage, group in stages.items()], ignore_index=True)
        for unfinished in (cohort, one_lever):
            unfinished.advance("experiment")
        activations, samplers = _activations(cohort), _samplers(cohort)
        assert cohort.tables and one_lever.tables
        rats, certainty = cohort.tables.rats, sweep()
        groups = {"intact": rats} | {name: result() for name, result in lesions.items()}
        groups |= {"one_lever": one_lever.tables.rats} | {name: result() for name, result in rules.items()}
        groups |= {"context_rat": context_rats()}
    variants = pd.concat([own[["rat", *CONDITIONS]].assign(variant=name) for name, own in groups.items()])
    contrasts = study.first.blueprint.contrasts
    effects = contrast_table(variants, [each for each in contrasts if "baseline" in each.weights], ["variant"])
    tables = {
        "rats": rats,
        "summary": summarise(rats, [], CONDITIONS),
        "stats": contrast_table(rats, contrasts),
        "claims": claims_table(variants, links, certainty),
        "effects": effects[["variant", "contrast", "estimate", "ci_low", "ci_high"]],
        "samplers": samplers[["rat", "inference", *DRIVES, "r_hat", "effective_draws"]],
        "variants": variants,
        "certainty": certainty,
        "links": links,
        "activations": activations,
        "design": study_design(study),
    }
    remarks = (
        "The paper gives the network and the pattern, but no priors, trial counts, sampler, response rule or numbers. "
        f"Those are ours, as is each claim's criterion. The main group has {RATS} rats; the lesions and the one-lever "
        f"control have {RATS_IN_A_CONTROL}, and each other response rule and reward probability {RATS_IN_A_SWEEP}.",
        *NetworkModel.remarks({name: samplers[name].to_numpy() for name in samplers}),
    )
    title = "Pavlovian-instrumental transfer: a rat that learns a network of hidden causes"
    command, answer = f"habitsim reproduce pit --seed {seed}", answer_of(tables["claims"])
    info = describe_result("reproduce pit", title, command, study.record(), *remarks, answer=answer)
    return Result(info, tables, cohort.tables.steps)


def _minds(cohort: Cohort) -> dict[int, Any]:
    return {rat.number: rat.mind for rat in cohort.rats}


def _links_after_phase(cohort: Cohort, stage: str) -> pd.DataFrame:
    """Run the next phase, and read each rat's posterior over each link."""
    cohort.advance("phase")
    rows = [{"rat": rat, **link._asdict()} for rat, mind in _minds(cohort).items() for link in mind.weights()]
    return cohort.roster.merge(pd.DataFrame(rows)).assign(stage=stage)


def _activations(cohort: Cohort) -> pd.DataFrame:
    """The mean probability of each node at lever 1, in each test condition and for each action."""
    trials = {trial.name: trial for trial in cohort.rats[0].arm.phases[-1].trials}
    rows = [
        (condition, action, *node)
        for condition in CONDITIONS
        for action in cohort.protocol.blueprint.layout.named_actions
        for mind in _minds(cohort).values()
        for node in mind.activations(trials[f"{condition}_1"].cues, action).items()
    ]
    table = pd.DataFrame(rows, columns=["condition", "action", "node", "probability"])
    return table.groupby(["condition", "action", "node"], sort=False, as_index=False).mean()


def _samplers(cohort: Cohort) -> pd.DataFrame:
    """The first rats' drive in each test condition, from their filter and then from chains on the same history."""
    rows, layout = [], cohort.protocol.blueprint.layout
    offered = layout.move_state == layout.state("chamber")
    moves = np.flatnonzero(offered)
    (press,) = layout.moves_named("press")
    for rat in cohort.rats[:RATS_WITH_CHAINS]:
        mind: Any = rat.mind
        for inference in ("particles", "mcmc"):
            mind.consult(inference)
            drives = defaultdict(list)
            for trial in rat.arm.phases[-1].trials:
                probe = Situation(layout.cue_vector(trial.cues), 0, layout.rewards, offered, learn=False)
                mind.action_probabilities(probe, moves)
                drives[f"drive_{str(trial.name).rpartition('_')[0]}"].append(mind.values[press])
            means = {name: np.mean(each) for name, each in drives.items()}
            rows.append({"rat": rat.number, "inference": inference, **means, **mind.summary()})
    return pd.DataFrame(rows)
