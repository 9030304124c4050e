"""The context rat's parts against closed forms, brute force and a one-row-per-particle filter."""

import math
from collections import Counter

import numpy as np
import pytest
import references
from helpers import drive, scenario, situation
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import habitsim as hs
from habitsim.minds.context.duplicates import HashTable, first_equal_rows
from habitsim.minds.streams import draw_binomial, draw_normal, make_streams, uniform_each

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def random_task(rng, trials, cues=2):
    """A layout with 1 to 3 choice states, and trials of (cues, start, path) that may loop."""
    choosing, final = rng.integers(1, 4), rng.integers(1, 4)
    choices = {f"s{s}": {f"a{a}": "end0" for a in range(rng.integers(1, 4))} for s in range(choosing)}
    layout = hs.Layout(hs.Task(choices, {f"end{e}": rng.normal() for e in range(final)}), hs.cue_set("c", cues))
    history = []
    for _ in range(trials):
        state = start = int(rng.integers(choosing))
        path = []
        while state < choosing:
            move = int(rng.integers(*layout.first_move[state : state + 2]))
            path.append((move, state := int(rng.integers(len(layout.states)))))
        history.append((tuple(rng.random(cues) < 0.5), start, path))
    return layout, history


@seeded
@given(st.integers(0, 10**6), st.sampled_from([0.0, 1e-3, 0.7, 5.0]), st.sampled_from([2, 3, 10]))
def test_enumeration_equals_brute_force_over_partitions(seed, alpha, most):
    layout, history = random_task(np.random.default_rng(seed), trials=6)
    mind = hs.ContextModel.create(layout, alpha=alpha, beta=2, max_causes=most, inference="enumerate", tolerance=1e-12)
    states = len(layout.states)
    for number, (cues, start, path) in enumerate(history):
        probabilities, report = drive(mind, situation(layout, cues, start), path)
        past = history[:number]
        for step, (move, _) in enumerate(path):
            weights = references.posterior([*past, (cues, start, path[:step])], states, alpha, most)
            transitions = references.mean_transitions(weights, past, layout)
            assert probabilities[step] == pytest.approx(references.choice_probability(transitions, layout, move, 2))
        weights = references.posterior(history[: number + 1], states, alpha, most)
        for cause in range(most):
            assert report[f"p_cause_{cause + 1}"] == pytest.approx(sum(w for p, w in weights.items() if p[-1] == cause))
        assert report["p_new_cause"] == pytest.approx(sum(w for p, w in weights.items() if p[-1] not in p[:-1]))
        if path[-1][0] not in dict(path[:-1]):
            assert report["surprise"] == pytest.approx(-math.log(transitions[path[-1]]))
    assert mind.summary() == {"dropped_mass": 0}


@pytest.mark.calibration
@pytest.mark.parametrize("particles", [2, 5, 60])
def test_particles_match_a_plain_filter_in_distribution(particles):
    rng = np.random.default_rng(3)
    layout, history = random_task(rng, trials=5, cues=3)
    states, known = len(layout.states), {}

    def plain():
        rows = [()] * particles
        for number, trial in enumerate(history):
            if (key := tuple(sorted(rows))) not in known:
                known[key] = references.extensions(rows, history[:number], trial, states, 0.6, 10)
            options = list(weights := known[key])
            rows = [options[i] for i in rng.choice(len(options), particles, p=list(weights.values()))]
        return sum(weight for partition, weight in weights.items() if partition[-1] == 0)

    def ours(seed):
        mind = hs.ContextModel.create(layout, seed, alpha=0.6, particles=particles)
        return [drive(mind, situation(layout, cues, start), path) for cues, start, path in history][-1][1]["p_cause_1"]

    count = 1500 if particles < 10 else 150
    samples = np.round([[plain(), ours(seed)] for seed in range(count)], 9).T
    assert samples.std(axis=1).min() > 0
    assert stats.ks_2samp(*samples, method="asymp").pvalue > 0.001


def test_enumeration_keeps_the_heaviest_and_reports_what_it_dropped():
    layout, history = random_task(np.random.default_rng(5), trials=3, cues=6)
    mind = hs.ContextModel.create(layout, alpha=1.0, inference="enumerate", hypotheses=2)
    for cues, start, path in history:
        drive(mind, situation(layout, cues, start), path)
    exact = np.sort(list(references.posterior(history, len(layout.states), 1.0, 10).values()))
    assert mind.summary()["dropped_mass"] == pytest.approx(exact[:-2].sum())
    assert np.sort(mind.particle_filter.weights()) == pytest.approx(exact[-2:] / exact[-2:].sum())


def test_equal_hypotheses_are_kept_once():
    layout = hs.Layout(hs.Task({"s": {"a": "end"}}, {"end": 0}))
    mind = hs.ContextModel.create(layout, alpha=1.0, inference="enumerate", max_causes=2)
    for _ in range(9):
        drive(mind, situation(layout, [], 0), [(0, 1)])
    assert len(mind.particle_filter.distinct()) == 9  # the second cause has 0 to 8 trials; there are 256 partitions


@seeded
@given(st.integers(0, 10**6), st.sampled_from([1.0, 0.8]))
def test_planner_equals_textbook_value_iteration(seed, discount):
    rng = np.random.default_rng(seed)
    layout, _ = random_task(rng, trials=0)
    transitions = rng.dirichlet(np.full(len(layout.states), 2), len(layout.moves))
    planner = hs.Planner(layout, discount=discount, tolerance=1e-12)
    values = planner.action_values(transitions, situation(layout, [0, 0], 0))
    assert values == pytest.approx(references.action_values(transitions, layout, discount), abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("floor", [0, 1e-3, 0.5, 1])
def test_planning_on_a_large_sparse_task_with_loops_equals_the_textbook(floor):
    for seed in range(15):
        rng, states = np.random.default_rng(seed), hs.cue_set("s", 30)
        rewards = dict(zip([*states, "end"], rng.normal(size=31), strict=True))
        layout = hs.Layout(hs.Task({state: dict.fromkeys("abc", "end") for state in states}, rewards))
        seen = np.zeros((90, 31))
        np.put_along_axis(seen, rng.integers(31, size=(90, 2)), rng.random((90, 2)), axis=1)
        seen[:, -1] += 0.02
        transitions = floor / 31 + (1 - floor) * seen / seen.sum(axis=1, keepdims=True)
        values = hs.Planner(layout, tolerance=1e-11).action_values(transitions, situation(layout, [], 0))
        assert values == pytest.approx(references.action_values(transitions, layout, 1.0), abs=1e-6)


@pytest.mark.parametrize("model", ["context", "hybrid"])
def test_the_largest_task_runs_and_plans_the_whole_corridor(model):
    after = [*hs.cue_set("s", 499)[1:], "end"]
    choices = {f"s_{n}": dict.fromkeys("lrud", state) for n, state in enumerate(after, start=1)}
    steps = hs.run(scenario(choices, {"end": 1}, [hs.Phase("p", hs.Trial("s_1"), repeat=3)]), model, rats=1).steps
    assert len(steps) == 3 * 499 and steps["value_l"][0] == pytest.approx(
        float(model == "context")
    )  # all ways end in food


def test_an_untried_action_has_the_value_that_the_prior_implies():
    # Q = (1 - 3 + 3Q) / 6, as three of the six states lead on to another untried action.
    assert hs.run("devaluation", rats=1).steps["value_press"][0] == pytest.approx(-2 / 3, abs=1e-5)


def test_planning_ignores_withdrawn_actions():
    choices = {"a": {"go": "b"}, "b": {"win": "food", "lose": "nothing"}}
    phases = [
        hs.Phase("learn", hs.Trial("a"), repeat=200),
        hs.Phase("open", hs.Trial("a"), learn=False),
        hs.Phase("shut", hs.Trial("a", without="win"), learn=False),
    ]
    steps = hs.run(scenario(choices, {"food": 1, "nothing": 0}, phases), rats=1, beta=1).steps
    values = steps[steps["state"] == "a"].groupby("phase")["value_go"].last()
    assert values["open"] > 0.9 and values["shut"] < 0.1


@pytest.mark.parametrize("inference", ["particles", "enumerate"])
def test_thousands_of_cues_and_trials_stay_finite(inference):
    changes = {"context_cues": 1500, "lever_cues": 500, "moderate_trials": 3000, "training": "moderate"}
    steps = hs.run("devaluation", rats=1, settings=changes, inference=inference, hypotheses=5, beta=1e4).steps
    assert np.isfinite(steps[["p_action", "surprise"]]).all(axis=None)
    assert steps.filter(like="p_cause_").sum(axis=1).to_numpy() == pytest.approx(1)
    elsewhere = steps[(steps["context"] == "different") & (steps["phase"] == "aversion")]
    assert elsewhere["p_cause_1"].max() < 1e-100


@seeded
@given(st.integers(0, 10**6), st.integers(1, 5))
def test_duplicates_are_the_first_equal_rows(seed, columns):
    table = np.random.default_rng(seed).integers(0, 3, (80, columns)) / 3
    rows = list(map(tuple, table))
    assert first_equal_rows(table, columns, HashTable.for_rows(80)).tolist() == [rows.index(row) for row in rows]


@pytest.mark.parametrize(
    ("tries", "chance"), [(1, 0.3), (7, 0.5), (3000, 1e-4), (3000, 0.9985), (25, 0.45), (3000, 0.2), (10**9, 0.6)]
)
def test_binomial_draws_follow_the_binomial(tries, chance):
    stream, law = make_streams("test", np.array([tries]))[0], stats.binom(tries, chance)
    draws = [draw_binomial(stream, tries, chance) for _ in range(30_000)]
    edges = np.unique(law.ppf(np.linspace(0.002, 0.998, 30)))
    edges = edges[edges < tries]
    seen = Counter(np.searchsorted(edges, draws).tolist())
    expected = np.diff([0, *law.cdf(edges), 1]) * len(draws)
    assert stats.chisquare([seen[i] for i in range(len(expected))], expected).pvalue > 0.001


def test_streams_are_uniform_and_unrelated():
    streams = make_streams("test", np.arange(20_000))
    first, second = uniform_each(streams), uniform_each(streams)
    assert stats.kstest(first, "uniform").pvalue > 0.001
    assert np.abs(np.corrcoef([first[:-1], first[1:], second[:-1]]) - np.eye(3)).max() < 0.03
    assert stats.kstest([draw_normal(streams[0]) for _ in range(5000)], "norm").pvalue > 0.001


@pytest.mark.parametrize("inference", ["particles", "enumerate"])
def test_a_rat_has_room_for_as_many_causes_as_it_infers(inference):
    cues = np.array(hs.cue_set("c", 80))[None].repeat(16, axis=0)
    looks = map(np.compress, np.random.default_rng(0).random(cues.shape) < 0.5, cues, strict=True)
    boxes = [
        hs.Trial("s", on.tolist(), {"stay": ("food", "no")[n % 2]}, name=f"{n}") * 12 for n, on in enumerate(looks)
    ]
    design = scenario({"s": {"stay": "no"}}, {"food": 1, "no": 0}, [hs.Phase("p", *boxes)])
    options = {"rats": 1, "alpha": 1, "inference": inference, "hypotheses": 20, "particles": 100}
    free, roomy, capped = (
        hs.run(design, **options, **cap).steps for cap in ({}, {"max_causes": 60}, {"max_causes": 10})
    )
    assert free["value_stay"].equals(roomy["value_stay"]) and not free["value_stay"].equals(capped["value_stay"])
    assert free["p_cause_later"].iloc[-1] > 0.99 and free.filter(like="p_cause_").sum(
        axis=1
    ).to_numpy() == pytest.approx(1)
