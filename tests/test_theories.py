"""The classic theories of conditioning and of habit, against closed forms and the results that they were made for."""

import numpy as np
import pytest
from helpers import scenario
from hypothesis import given, settings
from hypothesis import strategies as st

import habitsim as hs

NEW = ["lcm", "arbitration", "repetition", "pearce-hall", "mackintosh", "kalman"]


def expectations(model, trials, **more):
    """For trials such as "AX+", and "B-"."""
    made = [hs.Pavlovian(list(each[:-1]), "food" if each[-1] == "+" else None) for each in trials]
    design = scenario({}, {"food": 1}, [hs.Phase(f"trial_{number}", each) for number, each in enumerate(made)])
    return hs.run(design, model, 1, **more).steps["expectation"].to_numpy()


TRIALS = st.lists(st.sampled_from(["A+", "A-", "AB+", "AB-", "B+", "BC-", "ABC+"]), min_size=2, max_size=12)


def vectors(trials):
    return np.array([[cue in each for cue in "ABC+"] for each in trials], float)


def latent_cause_predictions(features, alpha, stickiness):
    """With the outcome last. Each trial joins its most probable cause."""
    owners, found = [], []
    for row in features:
        members = [features[: len(owners)][np.array(owners, int) == cause] for cause in range(len({*owners}) + 1)]
        prior = np.array([len(each) for each in members[:-1]] + [alpha], float)
        prior[owners[-1:]] += stickiness
        on = np.array([(each.sum(axis=0) + 1) / (len(each) + 2) for each in members])
        likelihood = np.where(row == 1, on, 1 - on)
        belief = prior * likelihood[:, :-1].prod(axis=1)
        found.append(belief @ on[:, -1] / belief.sum())
        owners.append(int((belief * likelihood[:, -1]).argmax()))
    return found


@pytest.mark.parametrize("stickiness", [0, 5])
def test_lcm_gives_each_trial_to_its_likeliest_cause(stickiness):
    trials = ["AC+"] * 10 + ["BC-"] * 10 + ["AC-"] * 10
    expected = latent_cause_predictions(vectors(trials), 1.0, stickiness)
    assert expectations("lcm", trials, stickiness=stickiness) == pytest.approx(expected, abs=1e-6)
    assert expected[20] > 0.85 and expected[19] < 0.15  # renewal


@settings(max_examples=10, deadline=None)
@given(TRIALS)
def test_kalman_is_gaussian_process_regression(trials):
    cues, food = vectors(trials)[:, :3], vectors(trials)[:, 3]
    times = np.arange(1, len(trials) + 1)
    kernel = cues @ cues.T * (1 + 0.05 * np.minimum.outer(times, times))
    expected = [kernel[n, :n] @ np.linalg.solve(kernel[:n, :n] + 0.5 * np.eye(n), food[:n]) for n in times - 1]
    assert expectations("kalman", trials, diffusion=0.05, outcome_variance=0.5) == pytest.approx(expected)


def test_kalman_revalues_an_absent_cue():
    """Without drift, the weights are those of ridge regression: (X'X + I) w = X'y."""
    assert expectations("kalman", ["AX+"] * 4 + ["X-"], diffusion=1e-9)[-1] == pytest.approx(4 / 9)
    assert expectations("kalman", ["AX+"] * 4 + ["A+"] * 4 + ["X-"], diffusion=1e-9)[-1] == pytest.approx(4 / 29)


def test_pearce_hall_learns_slowly_about_a_cue_that_never_surprised():
    assert expectations("pearce-hall", ["A+"] * 3) == pytest.approx([0, 0.16, 0.16 + 0.4 * (0.4 + 0.3 * 0.6)])
    for exposures in (1, 3, 10):
        attention = max(0.4 * 0.7**exposures, 0.1)
        assert expectations("pearce-hall", ["A-"] * exposures + ["A+"] * 2)[-1] == pytest.approx(0.4 * attention)
    assert expectations("pearce-hall", ["A+", "A-", "A-"])[-1] == pytest.approx(0.16 * (1 - 0.3 * 0.58))


def test_mackintosh_blocks_by_attention_and_so_not_on_the_first_trial():
    alone = expectations("mackintosh", ["A+"] * 9, attention_rate=0)
    assert alone == pytest.approx(1 - (1 - 0.16) ** np.arange(9))
    trained = expectations("mackintosh", ["A+"] * 21)[-1]
    assert expectations("mackintosh", ["A+"] * 20 + ["AX+", "X-"])[-1] == pytest.approx(0.16)
    second = 0.16 + 0.4 * (0.4 - 0.06 * (trained + 0.1)) * 0.84
    assert expectations("mackintosh", ["A+"] * 20 + ["AX+", "AX+", "X-"])[-1] == pytest.approx(second)


def test_mackintosh_neglects_a_cue_that_predicts_nothing():
    assert expectations("mackintosh", ["A-"] * 20 + ["A+"] * 2)[-1] == pytest.approx(0.4 * (0.4 - 20 * 0.006))


def test_a_cue_learns_from_the_one_that_follows_it():
    phases = [hs.Phase("first", hs.Pavlovian("A", "food")), hs.Phase("second", hs.Pavlovian(hs.Serial("X", "A")) * 2)]
    steps = hs.run(scenario({}, {"food": 1}, phases), "mackintosh", 1).steps
    assert steps["expectation"].tolist() == pytest.approx([0, 0, 0.16 * 0.16])


@pytest.mark.parametrize("model", ["arbitration", "repetition"])
@pytest.mark.parametrize("memory", [0.9, 0.01])
def test_a_fading_planner_weighs_trials_by_their_age_and_their_cues(model, memory):
    """With a memory of 0.01, its running scale passes the point at which it is reset."""
    trials = ["A+", "B-", "AB+"] * 20 + ["A-"]
    table = vectors(trials)[:-1]
    weights = memory ** np.arange(len(table), 0, -1) * (1 + table[:, 0]) / 2
    counts = np.array([weights @ table[:, 3], weights @ (1 - table[:, 3])]) + 0.1
    assert expectations(model, trials, memory=memory)[-1] == pytest.approx(counts[0] / counts.sum(), abs=0.02)


class Sated(hs.Scenario):
    levers, trials, sated = hs.Factor(1, 2), hs.Factor(20, 100, 400), hs.Factor("yes", "no")

    def task(self):
        trays = {f"tray_{x}": {"eat": hs.chance(0.5, f"food_{x}", "nothing"), "leave": "nothing"} for x in "ab"}
        choices = {"box": {"a": "tray_a", "b": "tray_b", "wait": "nothing"}, **trays}
        return hs.Task(choices, {"food_a": 1, "food_b": 1, "nothing": 0})

    def phases(self):
        box, rewards = (
            hs.Trial("box", without=["b"] * (self.levers == 1)),
            {"food_a": -1} if self.sated == "yes" else {},
        )
        tests = hs.Trial("box", without=box.without, name="press"), hs.Trial("tray_a", name="eat")
        return [hs.Phase("train", box, repeat=self.trials), hs.Phase("test", *tests, rewards=rewards, learn=False)]

    def measures(self):
        return {"press": hs.Propensity("a", trial_type="press"), "eat": hs.Propensity("eat", trial_type="eat")}


def losses(model):
    """The fall that satiety brings, by levers and trials."""
    means = hs.run(Sated, model, 100, keep="rats").rats.groupby(["sated", "levers", "trials"])
    means = means[["press", "eat"]].mean()
    return means.loc["no"] - means.loc["yes"]


def test_arbitration_makes_a_habit_of_one_lever_but_not_of_eating_or_of_a_choice():
    """The expected values are those of an independent prototype, from 20 rats a group."""
    loss = losses("arbitration")
    assert loss["press"][1].tolist() == pytest.approx([0.48, 0.51, 0.0], abs=0.1)
    assert loss["press"][2].tolist() == pytest.approx([0.34, 0.38, 0.19], abs=0.12)
    assert loss["eat"][1, 400] > 0.8


def test_repetition_makes_a_habit_by_doing():
    assert losses("repetition")["press"][1].tolist() == pytest.approx([0.27, 0.07, 0.0], abs=0.1)
    forced = [hs.Phase("forced", hs.Trial("box", ["tone", "light"], without="wait") * 50)]
    steps = hs.run(scenario({"box": {"press": "end", "wait": "end"}}, {"end": 0}, forced), "repetition", 1).steps
    assert steps["habit_strength"].to_numpy() == pytest.approx(1 - 0.995 ** np.arange(50))


@pytest.mark.parametrize("model", NEW)
def test_each_can_be_fitted(model):
    steps = hs.run("two-step", model, 1, beta=4.0, trials=300).steps
    fit = hs.fit("two-step", steps, model, free=["beta"], trials=300, starts=1).fits.iloc[0]
    assert 2.5 < fit["beta"] < 6
