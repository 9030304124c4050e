"""Schedule clocks and counts, against reference calculations from the steps table."""

import numpy as np
import pandas as pd
import pytest
from helpers import scenario
from hypothesis import given, settings
from hypothesis import strategies as st

import habitsim as hs
from habitsim.lab.apparatus import script_of
from habitsim.lab.improvising import BY_RULE, Improvising
from habitsim.lab.protocol import Protocol

REWARDS = {"food": 1, "nothing": 0}
DECISION_COLUMNS = ["rat", "trial", "trial_type", "state", "action", "next_state"]


def simulate_steps(choices, phases, rat_count=1):
    return hs.run(scenario(choices, REWARDS, phases), "chance", rats=rat_count, jobs=1).steps


def list_paid_trials(steps):
    return steps.loc[steps["next_state"] == "food", "trial"].tolist()


trial_times = st.lists(st.tuples(st.integers(1, 4), st.sampled_from([0, 1, 7, 30])), min_size=1, max_size=3)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(trial_times, trial_times, st.integers(2, 25), st.sampled_from([None, 2]))
def test_a_fixed_interval_pays_when_the_wall_clock_says_so(first_times, second_times, interval, session_count):
    """The lever has one clock in two states, one of which is a trial's second step."""
    actions = {"press": hs.FixedInterval("food", "nothing", seconds=interval), "wait": "nothing"}
    choices = {"door": {"enter": "back"}, "front": actions, "back": actions}

    def build_trials(times):
        return [
            hs.Trial(["front", "door"][index % 2], name=f"type_{index}", duration=duration, interval=pause)
            for index, (duration, pause) in enumerate(times)
        ]

    phases = [
        hs.Phase("first", *build_trials(first_times), repeat=5),
        hs.Phase("second", *build_trials(second_times), repeat=5, sessions=session_count),
    ]
    steps = simulate_steps(choices, phases)
    expected = []
    for _, session in steps.groupby("session"):
        reset_time = session["time"].iloc[0]
        for row in session[session["action"] == "press"].itertuples():
            if row.time + row.duration - reset_time >= interval:
                reset_time = row.time + row.duration
                expected.append(row.trial)
    assert list_paid_trials(steps) == expected
    assert len(hs.replay(scenario(choices, REWARDS, phases), steps, "chance", jobs=1).steps) == len(steps)


def test_a_random_interval_counts_the_pause_before_a_trial():
    choices = {"box": {"press": hs.RandomInterval("food", "nothing", "20 s")}}
    trials = [hs.Trial("box", name="a", duration=1, interval=9), hs.Trial("box", name="b", duration=2, interval=3)]
    steps = simulate_steps(choices, [hs.Phase("training", *trials, repeat=2, sessions=2)], rat_count=4000)
    expected = np.tile([1, 9 + 2, 3 + 1, 9 + 2], 2) / 20
    assert steps.groupby("trial")["reward"].mean().to_numpy() == pytest.approx(expected, abs=4 * 0.5 / 4000**0.5)


def test_a_clock_stops_while_its_rule_is_replaced():
    choices = {"box": {"press": hs.FixedInterval("food", "nothing", "5 s")}}
    active = hs.Trial("box", name="active", duration=1, interval=1)
    extinction = hs.Trial("box", leads_to={"press": "nothing"}, name="extinction", duration=1, interval=60)
    assert list_paid_trials(simulate_steps(choices, [hs.Phase("training", active, extinction, repeat=6)])) == [5, 11]


@pytest.mark.parametrize(
    "schedule",
    [
        hs.FixedRatio("food", "nothing", 3),
        hs.FixedInterval("food", "nothing", 4),
        hs.RandomInterval("food", "nothing", 4),
        hs.RandomInterval("food", "nothing", "6 s"),
    ],
)
def test_splitting_a_state_does_not_change_a_schedule(schedule):
    actions = {"press": schedule, "wait": "nothing"}
    trials = [hs.Trial(state, name=state, duration=1) for state in ("light", "dark")]
    split = simulate_steps({"light": actions, "dark": actions}, [hs.Phase("training", *trials, repeat=40)])
    merged = simulate_steps({"light": actions}, [hs.Phase("training", trials[0], repeat=80)])
    assert list_paid_trials(split) == list_paid_trials(merged) != []


@pytest.mark.parametrize("key", ["press", ("dark", "press")])
def test_a_clock_stops_in_a_trial_that_replaces_its_rule_wherever_it_can_respond(key):
    actions = {"press": hs.FixedInterval("food", "nothing", "5 s")}
    light = hs.Trial("light", name="light", duration=1)
    dark = hs.Trial("dark", name="dark", duration=1, leads_to={key: "nothing"})
    steps = simulate_steps({"light": actions, "dark": actions}, [hs.Phase("training", light, dark, repeat=12)])
    assert list_paid_trials(steps) == [9, 19]  # every fifth light trial


def test_equal_schedules_on_different_actions_keep_separate_counts():
    ratio = hs.FixedRatio("food", "nothing", 3)
    steps = simulate_steps({"box": {"left": ratio, "right": ratio}}, [hs.Phase("training", hs.Trial("box") * 60)])
    assert (steps["next_state"] == "food").tolist() == (steps.groupby("action").cumcount() % 3 == 2).tolist()


def test_each_two_step_option_has_an_independent_reward_probability():
    steps = hs.run("two-step", "chance", rats=300, trials=200, drift_sd=0, jobs=1).steps
    rates = steps[steps["state"] != "start"].pivot_table("reward", "rat", "action")
    correlations = rates.corr().to_numpy()[np.triu_indices(4, 1)]
    assert np.abs(correlations).max() < 4 / 300**0.5  # a shared probability would give about 0.8


def test_an_action_name_in_two_states_has_independent_drifting_odds():
    actions = {"left": hs.Drift("food", "nothing", sd=0, low=0, high=1)}
    phases = [hs.Phase("training", hs.Trial("blue", name="blue"), hs.Trial("pink", name="pink"), repeat=50)]
    experiment = scenario({"blue": actions, "pink": actions}, {"food": 1, "nothing": 0}, phases)
    rates = hs.run(experiment, "chance", rats=300, jobs=1).steps.pivot_table("reward", "rat", "state")
    assert abs(rates["blue"].corr(rates["pink"])) < 4 / 300**0.5  # shared odds would give about 0.96


def build_decisions(states, trial_types, paid_trials):
    trials = np.arange(1, len(states) + 1)
    outcomes = np.where(np.isin(trials, paid_trials), "food", "nothing")
    return pd.DataFrame(
        dict(zip(DECISION_COLUMNS, ["R1", trials, trial_types, states, "press", outcomes], strict=True))
    )


def test_validation_counts_a_ratio_across_states():
    actions = {"press": hs.FixedRatio("food", "nothing", 3)}
    phase = hs.Phase("training", hs.Trial("light", name="light"), hs.Trial("dark", name="dark"), repeat=6)
    design = scenario({"light": actions, "dark": actions}, REWARDS, [phase], model="chance")
    states = ["light", "dark"] * 6
    assert hs.replay(design, build_decisions(states, states, [3, 6, 9, 12])).steps["reward"].sum() == 4
    with pytest.raises(hs.HabitsimError, match="does not pay"):
        hs.replay(design, build_decisions(states, states, [5, 6, 11, 12]))


def test_validation_does_not_count_the_pause_after_a_payment():
    trials = [hs.Trial("box", name="short", duration=1), hs.Trial("box", name="long", duration=1, interval=30)]
    choices = {"box": {"press": hs.FixedInterval("food", "nothing", "10 s")}}
    design = scenario(choices, REWARDS, [hs.Phase("training", *trials, repeat=3)], model="chance")
    trial_types = ["short", "long"] * 3
    assert hs.replay(design, build_decisions(["box"] * 6, trial_types, [3, 5])).steps["reward"].sum() == 2
    with pytest.raises(hs.HabitsimError, match="does not pay"):
        hs.replay(design, build_decisions(["box"] * 6, trial_types, [3, 4]))


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [(hs.FixedRatio("food", "nothing", 3), [1, 4, 7]), (hs.FixedInterval("food", "nothing", "12 s"), [1, 4, 7])],
)
def test_imputed_outcomes_continue_from_recorded_ones(schedule, expected):
    """Trial 1 is recorded as paid, and trial 2 as unpaid. Trials start 5 s apart."""
    phase = hs.Phase("training", hs.Trial("box", duration=1, interval=4), repeat=8)
    blueprint = Protocol(scenario({"box": {"press": schedule}}, REWARDS, [phase]), "chance").blueprint
    food, nothing = map(blueprint.layout.state, REWARDS)
    zeros = np.zeros(8, int)
    script = script_of(zeros, zeros, [food, nothing, *[BY_RULE] * 6], zeros + 1, zeros + 1, 5.0 * np.arange(8))
    apparatus = Improvising.seeded(blueprint, [script], np.ones(1, np.uint64))
    paid_trials = []
    for trial in range(1, 9):
        kind = apparatus.begin_trial()
        if apparatus.respond(kind, 0) == food:
            paid_trials.append(trial)
        apparatus.end_trial(kind)
    assert paid_trials == expected
