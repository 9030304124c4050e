"""Lesions, drugs and yoked controls."""

import numpy as np
import pandas as pd
import pytest
from helpers import scenario

import habitsim as hs

LEVER, REWARDS = {"box": {"press": hs.chance(0.5, "food", "nothing"), "wait": "nothing"}}, {"food": 1, "nothing": 0}
BIN = hs.Trial("box", duration="1 s")


def slopes(steps):
    """The softmax slope behind each choice."""
    lead = steps["value_press"] - steps["value_wait"]
    return (np.log(steps["p_choose_press"] / steps["p_choose_wait"]) / lead)[lead.abs() > 1e-3]


def treated(lesion=None, drug=None):
    phases = [
        hs.Phase(name, BIN, repeat=20, parameters=drug if name == "drug" else None) for name in ("a", "drug", "b")
    ]
    return scenario(
        LEVER,
        REWARDS,
        phases,
        surgery=hs.Factor("sham", "lesion"),
        model_parameters=lambda self: lesion if lesion and self.surgery == "lesion" else {},
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", ["model-free", "context", "hybrid(perseveration=0)"])
def test_a_lesion_lasts_and_a_drug_wears_off_in_runs_and_replays(model):
    design = treated({"beta": 1.5}, {"beta": hs.Times(0.5)})
    steps = hs.run(design, model, rats=4, beta=hs.Normal(4, 1)).steps
    wanted = steps["beta"].where(steps["surgery"] == "sham", 1.5) * np.where(steps["phase"] == "drug", 0.5, 1)
    for table in (steps, hs.replay(design, steps, model).steps):
        assert len(found := slopes(table)) > 300
        assert found.to_numpy() == pytest.approx(wanted[found.index].to_numpy())


def test_a_fit_finds_the_untreated_value():
    design = treated({"beta": hs.Times(0.3)}, {"beta": hs.Times(0.5)})
    steps = hs.run(design, "model-free", rats=30, beta=5).steps
    assert hs.fit(design, steps, "model-free", free="beta", pooled=True).fits["beta"][0] == pytest.approx(5, rel=0.15)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lesion": {"betta": 1}}, "betta"),
        ({"drug": {"beta": -1}}, "beta"),
        ({"drug": {"beta": hs.Times(-1)}}, "Times"),
        ({"drug": {"max_causes": 2}}, "a phase cannot change it"),
        ({"drug": {"beta": hs.Normal(1, 1)}}, "one value"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(changes, message):
    with pytest.raises(hs.HabitsimError, match=message):
        hs.run(treated(**changes), "context", rats=1)


class Yoked(hs.Scenario):
    model = "model-free"
    group = hs.Factor("master", "yoked")
    partner = hs.Parameter("master")

    def task(self):
        return hs.Task(LEVER, REWARDS)

    def phases(self):
        partner = {"group": self.partner} if self.group == "yoked" else None
        return [
            hs.Phase("training", BIN, sessions=3, lasts="1 min", until=hs.Earned(8, "food"), yoked_to=partner),
            hs.Phase("test", BIN, repeat=10, sessions=1),
        ]


def test_a_yoked_rat_gets_its_partners_outcomes_at_the_same_times():
    steps = hs.run(Yoked, rats=5).steps
    master, yoked = (rows.reset_index() for _, rows in steps.query("phase == 'training'").groupby("group"))
    pd.testing.assert_frame_equal(*(each[["trial", "session", "time", "next_state"]] for each in (master, yoked)))
    assert (yoked["rat"] == master["rat"] + 1).all() and master.groupby("rat").size().nunique() > 1
    assert "food" in yoked.query("action == 'wait'")["next_state"].tolist()
    assert "food" not in steps.query("phase == 'test' and action == 'wait'")["next_state"].tolist()
    assert hs.replay(Yoked, steps).steps["p_action"].to_numpy() == pytest.approx(steps["p_action"].to_numpy())


def test_yoked_rats_are_the_same_alone_in_any_cohort_and_on_workers():
    def yoked(**options):
        steps = hs.run(Yoked, beta=hs.Normal(4, 1), **options).steps.query("group == 'yoked' and rat <= 6")
        return steps[["rat", "action", "next_state", "p_action"]].to_numpy().tolist()

    assert yoked(rats=3) == yoked(rats=3, group="yoked") == yoked(rats=7, jobs=2)


@pytest.mark.parametrize(("partner", "message"), [("nobody", "nobody"), ("yoked", "would be its own")])
def test_a_yoked_group_needs_a_partner(partner, message):
    with pytest.raises(hs.HabitsimError, match=f"no partner.*{message}"):
        hs.run(Yoked, partner=partner)


def test_a_phase_cannot_change_what_the_model_never_reads():
    class Even(hs.Planner):
        def action_probabilities(self, values, moves):
            return values[moves] * 0 + 1 / len(moves)

    phases = [hs.Phase("drug", hs.Trial("box"), parameters={"beta": 1})]
    with pytest.raises(hs.HabitsimError, match="it never reads beta"):
        hs.run(scenario({"box": {"press": "food", "wait": "food"}}, {"food": 1}, phases), Even)
