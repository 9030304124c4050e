"""Where the transfer pattern weakens or fails: other training, other networks, and the context rat."""

from dataclasses import replace
from typing import Any

import pandas as pd

import habitsim as hs
from habitsim.library.pit import CONDITIONS, Transfer

RATS = 12
Links = dict[tuple[str, str], hs.Prior]


class OwnFoodOnly(hs.NetworkModel):
    """A lever's cause can link to no food but its own."""

    def links(self) -> Links:
        barred = {(f"cause_lever_{a}", f"food_{b}") for a in (1, 2) for b in (1, 2, 3) if a != b}
        return {link: prior for link, prior in super().links().items() if link not in barred}


class EveryLinkFree(hs.NetworkModel):
    """Any cause can link to any cue, as it can to any food."""

    def links(self) -> Links:
        free = hs.Prior(0, self.link_sd, self.link_probability)
        return super().links() | {(f"cause_{a}", b): free for a in self.nodes.cues for b in self.nodes.cues}


class ActionForEachLever(Transfer):
    """Each lever has its own action, and so its own node."""

    def task(self) -> hs.Task:
        return replace(super().task(), choices={"chamber": dict.fromkeys(("press_1", "press_2", "wait"), "nothing")})

    def phases(self) -> list[hs.Phase]:
        phases = super().phases()
        for phase in phases:
            phase.trials = tuple(map(self.split, phase.trials))
        return phases

    def split(self, trial: hs.Trial) -> hs.Trial:
        if trial.is_pavlovian:
            return trial
        lever = int(str(trial.name)[-1])
        rules = {f"press_{lever}": rule for rule in trial.leads_to.values()}
        return replace(trial, leads_to=rules, without=f"press_{3 - lever}")

    def measures(self) -> dict[str, hs.Measure]:
        return {name: hs.Rate("press_1", trial_type=f"{name}_1") for name in CONDITIONS}


VARIANTS: dict[str, dict[str, Any]] = {
    "as built": {},
    "lean schedule (0.02)": {"reward_probability": 0.02},
    "short training (2 blocks)": {"blocks": 2},
    "long training (100 blocks)": {"blocks": 100},
    "normal priors, no sparsity": {"link_probability": 1},
    "lever's cause to own food only": {"model": OwnFoodOnly},
    "an action for each lever": {"scenario": ActionForEachLever},
    "context rat": {"model": "context"},
    "context rat, alpha=1": {"model": "context", "alpha": 1, "particles": 100},
}


def main() -> None:
    rows = {}
    for name, options in VARIANTS.items():
        arguments: dict[str, Any] = {"scenario": "pit", "test_trials": 200, **options}
        rats = hs.run(rats=RATS, keep="rats", jobs=1, **arguments).rats[list(CONDITIONS)]
        rises = rats.sub(rats["baseline"], axis=0).drop(columns="baseline")
        rows[name] = {"baseline": rats["baseline"].mean(), **rises.mean(), "largest sem": rises.sem().max()}
    print(f"Press rate at baseline, and its rise with each sound ({RATS} rats each)")
    print(pd.DataFrame(rows).T.round(2).to_string())

    steps = hs.run("pit", "context", rats=RATS, jobs=1).steps
    assert steps is not None
    print("\nThe context rat's mean belief in its first causes")
    print(steps.groupby("phase")[["p_cause_1", "p_cause_2", "p_cause_3"]].mean().round(2).to_string())

    for model in (hs.NetworkModel, EveryLinkFree):
        rats = hs.run("pit", model, rats=6, inference="mcmc", keep="rats", jobs=1).rats
        spread = f"R-hat {rats['r_hat'].min():.2f} to {rats['r_hat'].max():.2f}"
        print(f"\n{model.__name__}: chains converge in {rats['converged'].sum()} of {len(rats)} rats, {spread}")


if __name__ == "__main__":
    main()
