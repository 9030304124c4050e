"""The live page's panels and explanations, without a browser."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import scenario
from matplotlib.figure import Figure
from pages import END, LEVER, REWARDS, Coin, assert_draws, change, life, moment, panels, story, tab_of, text

import habitsim as hs
from habitsim.library import SCENARIOS, gallery
from habitsim.minds import MODELS
from habitsim.viewer.drawing import percent


def test_the_example_rat_shows_why_it_presses_for_food_that_it_will_not_eat():
    tab = tab_of(None, trial=90)
    assert life(tab).subject.arm.levels == {"pairing": "paired", "context": "same", "training": "extensive"}
    assert life(tab).scores == {"lever_test": 1, "consumption_test": 0}
    overview, lever, consumption = story(tab)
    assert "2 causes behind its trials so far. The causes differ in lever." in overview
    assert re.search(r"lever test.*infers cause 1 .*eat leads to fed .*so it would choose press", lever)
    assert re.search(r"consumption test.*infers cause 2 .*eat leads to ill .*so it would choose leave", consumption)


@pytest.mark.parametrize("rat", range(17, 25))
def test_each_groups_explanation_has_the_beliefs_that_give_its_choice(rat):
    """A rat with one cause believes its own counts: (n + 1) / (N + 6), in a task of six states."""
    tab = tab_of("devaluation", "model-based", rat)
    steps = life(tab).steps
    tab.act("step", life(tab).total - 2)
    line, eaten = story(tab)[1], steps[(steps["trial"] <= tab.trial) & (steps["action"] == "eat")]["next_state"]
    assert "remain" not in line
    for outcome in ("fed", "ill"):
        named = f"{outcome} ({((eaten == outcome).sum() + 1) / (len(eaten) + 6):.0%}" in line
        assert named == ((eaten == outcome).mean() > 0.15)
    chance = steps.query("phase == 'lever_test'")["p_choose_press"].iloc[0]
    assert f"choose {'press' if chance > 0.5 else 'wait'} {percent(max(chance, 1 - chance))}" in line


def test_a_plan_is_followed_along_the_best_action_unless_that_only_avoids_another():
    def told(left, right):
        choices = {"start": {"run": "fork", "rest": "nothing"}, "fork": {"left": left, "right": right}}
        rewards = {"crumb": 0.5, "feast": 1, "shock": -3, "nothing": 0}
        phases = [hs.Phase("training", hs.Trial("start"), repeat=200)]
        return story(tab_of(scenario(choices, rewards, phases), "model-based", trial=199, beta=0))[1]

    assert re.search(r"where left leads to crumb [^;]*\)[;.]", told("crumb", {"feast": 0.7, "shock": 0.3}))
    assert re.search(r"where right leads to shock [^;]*, so at fork it prefers left", told("nothing", "shock"))


def test_a_rat_in_two_minds_gets_one_account_in_every_panel():
    tab = tab_of(None, trial=62)
    weights, drawn = moment(tab).mind.particle_filter.weights(), panels(tab)
    overview, upcoming, _ = story(tab)
    assert f"1 cause ({weights.max():.0%}) or 2 causes ({weights.min():.0%})" in overview
    assert "revives a hypothesis that it had doubted. It infers cause 2" in upcoming
    assert f"cause 2 2 trials, if it exists ({weights.min():.0%})" in text(drawn["What it believes of each cause"])
    assert "60 + 2" in drawn["Hypotheses about its past"]


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_every_theory_gives_its_reasons_and_foretells_the_next_trial(model):
    cued = [hs.Trial("box", "light", name="lit"), hs.Trial("box", "tone", {"press": "nothing"}, name="loud")]
    task = hs.Task(LEVER, REWARDS, passive="wait")
    experiment = scenario({}, {}, [hs.Phase("training", *cued, repeat=8, order="shuffled")], task=lambda self: task)
    tab = tab_of(experiment, model, 3)
    batch = hs.run(experiment, model, rats=3).steps
    batch = batch[batch["rat"] == 3].reset_index(drop=True)
    pd.testing.assert_frame_equal(life(tab).steps, batch)
    assert_draws(tab, (0, 1, 7, END, 0))
    for row in batch.itertuples():  # being watched does not change it
        assert moment(tab).upcoming.probabilities.tolist() == pytest.approx([row.p_choose_press, row.p_choose_wait])
        line = story(tab)[1]
        assert line.startswith(f"next trial ({row.trial_type})")
        assert model == "chance" or re.search("leads to|untried|for press,|foresees food|its habit for", line), line
        tab.act("step", 1)
    pd.testing.assert_frame_equal(tab.sides[0].rat.cohort.steps_so_far(), batch)


def test_a_subclass_that_chooses_otherwise_is_not_given_its_parents_reasons():
    class Gloomy(hs.Planner):
        def action_values(self, transitions, trial):
            return transitions @ np.minimum(trial.rewards, 0)

    class Contrary(hs.Kalman):
        def action_probabilities(self, trial, moves):
            super().action_probabilities(trial, moves)
            self.values[moves] *= -1
            return self.response_rule.probabilities(self.values, moves)

    for model in (Gloomy, Contrary, Coin):
        told = " ".join(story(tab_of("devaluation", model, trial=5)))
        assert "would choose" in told
        assert not re.search("leads to|associations|no habits|adds up", told)


def test_the_network_rat_shows_the_chance_after_waiting_and_speaks_of_shock():
    tab = tab_of("pit", trial=END)
    row = life(tab).steps.query("trial_type == 'different_2'").iloc[0]
    chances = f"food 1 ({row['p_food_1_if_press']:.0%} after press, {row['p_food_1_if_wait']:.0%} after wait)"
    assert chances in next(line for line in story(tab) if line.startswith("different 2"))
    drawn = panels(tab_of("reinstatement", "network", trial=END))
    assert "foresees shock" in text(drawn["Explanation"])
    assert "food" not in text("".join(drawn.values()))
    assert '<small class="high">0</small>' in drawn["Learning curve"]


def test_a_question_from_a_later_state_gets_the_later_rule():
    tab = tab_of("two-step", "hybrid", trial=50, later_beta=0, lapse=0.1)
    tab.act("ask", "room_a", {})
    assert "at room a, from start; no cuesa1 50% · a2 50%" in text(panels(tab)["What if"])


def test_a_test_is_asked_under_its_own_treatment():
    drugged = hs.Phase("test", hs.Trial("box"), parameters={"beta": 0})
    phases = [hs.Phase("training", hs.Trial("box"), repeat=30), drugged]
    tab = tab_of(scenario(LEVER, REWARDS, phases, {"rate": hs.Rate("press", phase="test")}), trial=20)
    assert moment(tab).tests["test"].probabilities.tolist() == [0.5, 0.5]
    assert moment(tab).upcoming.probabilities[0] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SCENARIOS, *gallery()])
def test_every_scenario_draws(name):
    assert_draws(tab_of(name))


UNUSUAL = {
    "no choices": scenario({"box": {"wait": "food"}}, REWARDS, [hs.Phase("a", hs.Trial("box", "tone"), repeat=9)]),
    "loop": scenario(
        {"a": {"stay": "a", "go": "b"}, "b": {"back": "a", "on": {"food": 0.2, "a": 0.8}}},
        REWARDS,
        [hs.Phase("a", hs.Trial("a"), repeat=9)],
    ),
    "python rule": scenario({"box": {"press": lambda history: "food"}}, REWARDS, [hs.Phase("a", hs.Trial("box") * 9)]),
    "large": scenario(
        {f"s{n}": {"on": f"s{n + 1}" if n < 39 else "food", "quit": {"nothing": 0.1, "s0": 0.9}} for n in range(40)},
        REWARDS,
        [hs.Phase("a", hs.Trial("s35", [*hs.cue_set("wall", 500), *"abcdefghijkl"]), repeat=9)],
    ),
    "many phases": scenario(LEVER, REWARDS, [hs.Phase(f"day_{n % 7}", hs.Trial("box")) for n in range(300)]),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_designs_draw(name):
    assert_draws(tab_of(UNUSUAL[name]))


@pytest.mark.parametrize("settings", [{"max_causes": 1}, {"alpha": 100}, {"inference": "enumerate", "hypotheses": 9}])
def test_unusual_context_rats_draw(settings):
    assert_draws(tab_of("devaluation", **settings))


def test_a_click_lands_in_its_phase_though_a_criterion_cuts_them_short():
    tab = tab_of("serial-reversal")
    steps, timeline = life(tab).steps, moment(tab).timeline
    assert timeline.lengths.tolist() == steps["phase"].value_counts(sort=False).tolist()
    assert [timeline.trial_at(timeline.place(trial - 0.5)) for trial in steps["trial"]] == steps["trial"].tolist()
    tab.act("seek", 0, timeline.places[1:3].mean())
    assert tab.view()["sides"][0]["status"] == "reversal 1"
    for trial in range(60):
        pd.testing.assert_frame_equal(change(tab, trial=trial).sides[0].rat.cohort.steps_so_far(), steps.head(trial))


def test_the_curve_plots_the_rats_probabilities_and_stays_small():
    def points(tab):
        return np.array(re.findall(r"M([\d.]+),([\d.]+)h0", panels(tab)["Learning curve"]), float)

    tab = tab_of(scenario(LEVER, REWARDS, [hs.Phase("a", hs.Trial("box"), repeat=50)]), trial=20)
    np.testing.assert_allclose(1 - points(tab)[:, 1] / 100, life(tab).steps["p_choose_press"][:20], atol=1e-3)
    assert (
        len(points(tab_of(scenario(LEVER, REWARDS, [hs.Phase("a", hs.Trial("box"), repeat=20_000)]), trial=END))) <= 120
    )


def test_a_theory_brings_its_panels_and_a_subclass_inherits_them():
    class Parent(hs.ContextModel):
        pass

    class Child(Parent):
        pass

    hs.panel(Parent, "Text")(lambda moment: f"<i>{moment.trial}</i>")
    hs.panel(Parent, "Replaced")(lambda moment: "the parent's")
    hs.panel(Child, "Replaced")(lambda moment: "the child's")
    hs.panel(Child, "Bars")(lambda moment: {"<up>": 0.25, "down": -1})
    hs.panel(Child, "Table", "wide")(lambda moment: moment.steps[["trial", "state"]].head(1))
    hs.panel(Child, "Figure")(lambda moment: Figure(figsize=(1, 1)))
    hs.panel(Child, "Broken")(lambda moment: 1 / 0)
    hs.panel(Child, "Column", "what_if")(lambda probe: f"{len(probe.moves)} options")
    drawn = panels(tab_of("devaluation", Child, trial=3))
    assert drawn["Text"] == "&lt;i&gt;3&lt;/i&gt;"
    assert drawn["Replaced"] == "the child&#39;s"
    assert text(drawn["Bars"]) == "<up>0.25down−1.00"
    assert text(drawn["Table"]) == "trialstate1lever"
    assert "data:image/svg+xml" in drawn["Figure"]
    assert re.search(r"test_viewer.py, line \d+: ZeroDivisionError", drawn["Broken"])
    assert "2 options" in drawn["What if"]
    assert {"Inferred cause", "This trial"} <= drawn.keys()
    assert "Text" not in panels(tab_of("devaluation", trial=3))
    with pytest.raises(hs.HabitsimError, match="Unknown place 'cards'. Did you mean 'card'"):
        hs.panel(Child, "Lost", "cards")


def test_a_part_brings_a_panel_and_a_grouped_table_keeps_its_labels():
    class Careful(hs.Planner):
        pass

    @hs.panel(Careful, "Groups")
    def first_group(moment):
        return moment.steps.groupby(["phase", "state"])[["trial"]].agg(["min"]).head(1)

    hs.panel(Careful, "Long")(lambda moment: moment.steps[["trial"]])
    drawn = panels(tab_of("devaluation", Careful, trial=31))
    assert text(drawn["Groups"]) == "phasestatetrial minacquisitionlever1"
    assert "The first 30 of" in drawn["Long"]
    assert "Groups" not in panels(tab_of("devaluation"))


def test_a_fault_in_a_users_model_stops_the_rat_with_its_line():
    class Faulty(Coin):
        lasts = hs.Parameter(3)

        def setup(self):
            self.done = 0

        def end_trial(self, trial):
            if (done := self.done) == self.lasts:
                raise RuntimeError("oops")
            self.done = done + 1

    tab = tab_of("devaluation", Faulty, trial=5)
    assert tab.trial == 3
    assert re.search(
        r"after trial 3. .*test_viewer.py, line \d+: RuntimeError: oops", tab.view()["sides"][0]["problem"]
    )
    with pytest.raises(hs.HabitsimError, match=r"test_viewer.py, line \d+: RuntimeError: oops"):
        tab_of("devaluation", Faulty, lasts=0)


def test_a_rat_that_does_not_repeat_itself_is_refused():
    elsewhere = np.random.default_rng(0)

    class Fickle(hs.Model):
        def action_probabilities(self, trial, moves):
            return elsewhere.dirichlet(np.full(len(moves), 0.1))

    with pytest.raises(hs.HabitsimError, match="did something else when it was run again"):
        tab_of("devaluation", Fickle, trial=END)
