"""The trials that the manual works by hand have the numbers that habitsim computes."""

import re

import numpy as np
import pytest
from helpers import ROOT, drive, situation
from scipy.special import expit

import habitsim as hs


def printed(page):
    """In order, every number of the worked trial that has two or more decimals."""
    section = (ROOT / "docs" / page).read_text("utf-8").split("## One trial by hand")[1].split("\n## ")[0]
    return re.findall(r"\d\.\d\d+", section)


def assert_printed(page, values):
    figures = printed(page)
    assert figures == [f"{value:.{len(figure) - 2}f}" for figure, value in zip(figures, values, strict=True)]


def test_the_context_rat():
    task = hs.Task({"lever": {"press": "food", "wait": "nothing"}}, {"food": 1, "nothing": 0})
    layout = hs.Layout(task, ["light"])
    lever, food, nothing = map(layout.state, ("lever", "food", "nothing"))
    mind, trial, (press, wait) = hs.ContextModel.create(layout, alpha=1, beta=6), situation(layout, [1], lever), (0, 1)
    drive(mind, trial, [(press, food)])

    mind.begin_trial(trial)
    new, old = mind.particle_filter.belief()
    to_food, back, to_nothing = mind.world_model.transitions(mind.particle_filter.belief())[
        press, [food, lever, nothing]
    ]
    chosen = mind.action_probabilities(trial, np.array([press, wait]))[0]
    pressing, waiting = mind.values
    mind.observe(trial, press, nothing)
    new_after = mind.particle_filter.belief()[0]
    mind.end_trial(trial)

    predict, plan = [to_food, back], [to_food, back, pressing, pressing, waiting]
    choose, observe = [pressing, waiting, chosen], [to_nothing, new, to_nothing, new_after]
    assert_printed("context-rat.md", [old, new, *predict, *plan, *choose, *observe])
    has_two = np.count_nonzero(mind.particle_filter.distinct(), axis=1) == 2
    assert mind.particle_filter.weights()[has_two].sum() == pytest.approx(new_after, abs=0.03)


def test_the_network_rat():
    choices = {"box": {"press": "pellet", "wait": hs.chance(0.5, "sucrose", "nothing")}}
    layout = hs.Layout(hs.Task(choices, {"pellet": 1, "sucrose": 1, "nothing": 0}, passive="wait"), ["sound"])
    mind = hs.NetworkModel.create(layout, particles=2)
    weights = {link: prior.mean for link, prior in mind.links().items()}
    weights |= {("press", "pellet"): 4, ("cause_sound", "sucrose"): [6, 0]}
    for row, link in zip(mind.particle_filter.samples, mind.network.links, strict=True):
        row[:] = weights[link]

    cause = mind.activations("sound")["cause_sound"]
    cause_bias, sound_bias = weights["bias", "cause_sound"], weights["bias", "sound"]
    with_cause = expit(cause_bias) * expit(sound_bias + weights["cause_sound", "sound"])
    without = expit(-cause_bias) * expit(sound_bias)
    a, b = (mind.world_model.predict(mind.particle_filter.samples, one, np.ones(1, bool))[1, 1] for one in np.eye(2))
    (silent,), _ = drive(mind, situation(layout, [0], 0, learn=False), [(0, layout.state("nothing"))])
    (chosen,), row = drive(mind, situation(layout, [1], 0), [(0, layout.state("sucrose"))])

    infer = [with_cause, without, with_cause, with_cause, without, cause]
    predict = [row["p_pellet_if_press"], b, cause, 1 - cause, a, row["p_sucrose_if_wait"]]
    respond = [row["drive_specific"], row["drive_general"], row["drive"], mind.floor, chosen, silent]
    assert_printed("network-rat.md", [*infer, *predict, *respond, a, a, b, mind.particle_filter.weights()[0]])
