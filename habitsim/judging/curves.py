"""A cohort's mean responses through an experiment, in few enough points to keep for every cell."""

import functools

import numpy as np
import pandas as pd

from habitsim.lab.protocol import Protocol
from habitsim.lab.tables import Tables

POINTS = 6  # in each phase


def mean_curves(protocol: Protocol, tables: Tables) -> pd.DataFrame:
    """The chance of each first action but doing nothing; or, if no trial has a choice, the reward expected.

    `place` counts phases from 0, with the share of the phase that has passed. One level of a counterbalance is shown.
    """
    blueprint, layout, steps = protocol.blueprint, protocol.blueprint.layout, tables.steps
    assert steps is not None
    steps = steps.drop_duplicates(["rat", "trial"])
    for name, variable in blueprint.counterbalanced.items():
        steps = steps[steps[name] == variable.levels[0]]
    trials, phase = steps.groupby(["rat", "phase"])["trial"], pd.factorize(steps["phase"])[0]
    passed = (trials.cumcount() + 0.5) / trials.transform("size")
    chances = steps[[f"p_choose_{each}" for each in layout.named_actions]].set_axis(layout.named_actions, axis=1)
    has_choice = (chances > 0).sum(axis=1) > 1
    if has_choice.any():
        pairs = layout.first_move[1:][np.diff(layout.first_move) == 2]  # the second of two actions is the rest
        left_out = {
            layout.passive,
            *(layout.moves[end - 1][1] for end in pairs if layout.passive not in layout.moves[end - 2]),
        }
        values = chances.where((chances > 0).mul(has_choice, axis=0))[
            [each for each in chances if each not in left_out]
        ]
    else:
        values = steps[["expectation"]].set_axis(["expected reward"], axis=1)
    levels = (f"{name}: " + steps[name].astype(str) for name in blueprint.factors)
    group = functools.reduce(lambda text, level: text + ", " + level, levels, pd.Series("", steps.index)).str[2:]
    keys = {"group": group, "phase": steps["phase"].astype(str)}
    keys |= {"trial_type": steps["trial_type"].astype(str), "point": np.floor(passed * POINTS)}
    long = values.assign(**keys, place=phase + passed).melt([*keys, "place"], var_name="response").dropna()
    means = long.groupby([*keys, "response"], sort=False)[["place", "value"]].mean()
    return means.round(3).reset_index().drop(columns="point")
