"""A recorded response's sign and scale come from the outcome that it anticipates."""

import numpy as np
import pytest
from helpers import scenario
from hypothesis import given, settings
from hypothesis import strategies as st

import habitsim as hs
from habitsim.lab.protocol import Protocol

LEARNING_CURVE = 0.2 + 0.6 * (1 - 0.6 ** np.arange(5))  # the delta rule at a rate of 0.4: from 0.2 to 0.72
LEVER = {"box": {"press": "food", "wait": "nothing"}}
PAIRING = hs.Phase("pairing", hs.Pavlovian("tone", "shock") * 5)
FEEDING = hs.Phase("feeding", hs.Pavlovian("light", "food") * 3)
PRESSING = hs.Phase("pressing", hs.Trial("box") * 3)


def make_design(phases, rewards=None, choices=None, name="response", **options):
    task = hs.Task(
        choices or {}, rewards or {"shock": -1, "food": 1, "nothing": 0}, passive="wait" if choices else None
    )
    recorded = hs.Recorded("proportion", baseline=0.2, scale=0.6, **options)
    return scenario({}, {}, phases, task=lambda self: task, **{name: recorded})


def get_unit(design):
    return Protocol(design, "chance").blueprint.scoring.signal_unit


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(0.01, 100), st.sampled_from([1, -1]), st.floats(-100, 100), st.integers(0, 2))
def test_an_unrelated_reward_does_not_change_the_response(size, sign, unrelated_reward, design_index):
    rewards = {"shock": sign * size, "food": unrelated_reward, "nothing": 0}
    designs = [
        make_design([PAIRING, PRESSING], rewards, LEVER),
        make_design([PAIRING, FEEDING], rewards, phase="pairing"),
        make_design([PAIRING, FEEDING], rewards, outcome="shock"),
    ]
    steps = hs.run(designs[design_index], "model-free", rats=1, jobs=1).steps
    assert steps["expected_response"][:5].to_numpy() == pytest.approx(LEARNING_CURVE)


def test_freezing_anticipates_the_cost_in_a_run_and_in_a_replay():
    design = make_design([PAIRING, FEEDING], name="freezing")
    steps = hs.run(design, "model-free", rats=1, jobs=1).steps
    replayed = hs.replay(design, steps[["rat", "trial", "freezing"]], "model-free", jobs=1).steps
    assert steps["expected_freezing"][:5].to_numpy() == pytest.approx(LEARNING_CURVE)
    assert replayed["expected_freezing"][:5].to_numpy() == pytest.approx(LEARNING_CURVE)


def test_a_test_phase_takes_the_outcome_of_its_cue_and_not_of_the_context():
    training = hs.Phase("training", hs.Pavlovian(["box", "tone"], "shock"), hs.Pavlovian(["box", "light"], "food"))
    for cue, expected in {"tone": -2, "light": 5}.items():
        phases = [training, hs.Phase("test", hs.Pavlovian(["box", cue]))]
        assert get_unit(make_design(phases, {"shock": -2, "food": 5}, phase="test")) == expected


def test_an_action_takes_its_own_reward_despite_effort_devaluation_and_other_actions():
    choices = {
        "box": {"press": hs.chance(0.5, "tray", "effort"), "pull": "feast", "wait": "nothing"},
        "tray": {"eat": "food"},
    }
    rewards = {"food": 2, "effort": -3, "feast": 10, "nothing": 0}
    phases = [PRESSING, hs.Phase("sated", hs.Trial("box"), rewards={"food": -1})]
    assert get_unit(make_design(phases, rewards, choices, reflects="value_press", phase="sated")) == 2


def test_a_cost_of_no_outcome_is_not_an_outcome():
    phase = hs.Phase("training", hs.Pavlovian("tone", hs.chance(0.5, "food", "nothing")))
    assert get_unit(make_design([phase], {"food": 2, "nothing": -0.1})) == 2


COUNTERCONDITIONING = [PAIRING, hs.Phase("feeding", hs.Pavlovian("tone", "food"))]
PUNISHED = {"box": {"press": "shock", "wait": "food"}}


@pytest.mark.parametrize(
    ("phases", "options"),
    [
        ([PAIRING, FEEDING], {}),
        (COUNTERCONDITIONING, {"phase": "feeding"}),
        ([PRESSING], {"choices": PUNISHED, "reflects": "value_press"}),
    ],
)
def test_an_ambiguous_direction_is_refused_until_the_outcome_is_given(phases, options):
    with pytest.raises(hs.HabitsimError, match="ambiguous.*Pass outcome='shock' or outcome='food' to Recorded"):
        get_unit(make_design(phases, **options))
    units = [get_unit(make_design(phases, outcome=outcome, **options)) for outcome in ("shock", "food", -4)]
    assert units == [-1, 1, -4]


def test_an_actions_value_in_a_task_with_only_costs_has_no_default_direction():
    avoidance = {"box": {"press": hs.chance(0.1, "shock", "nothing"), "wait": "shock"}}
    arguments = [PRESSING], {"shock": -2, "nothing": 0}, avoidance
    with pytest.raises(hs.HabitsimError, match="ambiguous.*outcome=2 .*outcome='shock'"):
        get_unit(make_design(*arguments, reflects="value_press"))
    assert get_unit(make_design(*arguments, reflects="value_press", outcome=2)) == 2
    assert get_unit(make_design(*arguments, reflects="value_press", name="freezeCS")) == -2


@pytest.mark.parametrize("outcome", [None, "taste"])
def test_an_outcome_whose_sign_differs_between_groups_is_refused(outcome):
    design = scenario(
        {},
        {},
        [hs.Phase("training", hs.Pavlovian("tone", "taste"))],
        valence=hs.Factor(1, -2),
        task=lambda self: hs.Task(rewards={"taste": self.valence}),
        response=hs.Recorded("proportion", outcome=outcome),
    )
    with pytest.raises(hs.HabitsimError, match="outcome=-2 or outcome=1"):
        get_unit(design)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "shok"}, "Did you mean 'shock'"),
        ({"outcome": "nothing"}, "has a reward of 0"),
        ({"outcome": 0}, "nonzero reward"),
        ({"outcome": ["shock"]}, "outcome must be a number"),
        ({"outcome": "shock", "reflects": "surprise"}, "is not a value"),
    ],
)
def test_an_invalid_outcome_is_refused(options, message):
    with pytest.raises(hs.HabitsimError, match=message):
        get_unit(make_design([PAIRING, FEEDING], **options))
