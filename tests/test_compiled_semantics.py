"""A user's compiled code gives Python's result or Python's error."""

import itertools
import math
import random
import textwrap

import numpy as np
import pytest
from helpers import scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import habitsim as hs
from habitsim.compiling.driver import Driver
from habitsim.compiling.lowering import GuardFailure

# Each case assigns `result`, from the floats a and b, the integers i and j, the booleans p and q, and some arrays.
INTEGER_CASES = ["i + j", "i - j", "i * j", "i // j", "i % j", "i / j", "i ** (j % 99 - 9)", "i << j % 99", "i >> j"]
FLOAT_CASES = ["a ** b", "a // b", "a % b", "int(a)", "round(a)", "round(a, 2)", "math.floor(a)", "max(a, b)"]
MATH_CASES = [f"math.{name}(a)" for name in ("log", "sqrt", "exp", "log1p", "acos", "lgamma")] + ["math.pow(a, b)"]
BOOLEAN_CASES = ["p + q", "p - q", "p * q + p", "p * a + i * q", "p & q", "max(p, 0) + q", "p is True"]
STATEMENT_CASES = [
    "if p:\n    value = a\nresult = value",
    "for index in range(i % 3):\n    pass\nresult = index",
    "total = p\ntotal += q\nresult = total",
    "history = [0]\nhistory.append(p)\nhistory.append(q)\nresult = history[1] + history[2]",
    "result = sum([i * index for index in range(3) if index])",
    "floats[1:] += floats[:-1]\nresult = floats[-1]",
    "integers[0] = a\nresult = integers[0]",
    "octets[0] = i\nresult = int(octets[0])",
    "result = octets[1] + octets[1]",
    "result = int(octets[0]) - int(octets[1])",
    "octets[1] += i\nresult = int(octets[1])",
    "result = len(f'{a}')",
    "matrix = np.eye(2)\ndiagonal = np.diag(matrix)\nmatrix[0, 0] = i\nresult = diagonal[0]",
    "result = np.linalg.norm(np.array([1.0, a]), np.inf)",
    "table = {0.0: 1}\ntable[-a] = 2\nresult = len(table)",
    "result = i == float(i)",
    "result = a in [a]",
    "result = np.float32(0.1) * 3",
    "result = ((floats > 0) + (floats > 1)).sum()",
    "result = (integers ** (j % 5 - 2)).sum()",
    "result = floats.flat[i]",
    "result = np.argsort(np.arange(40) % 3)[i % 40]",
    "result = np.clip(integers, 0, 1.5).sum()",
    "result = np.median(floats * a)",
    "result = a in {1, 2}",
    "result = rng.normal(0.0, a)",
    "result = rng.integers(0, i % 4)",
]
# Ordinary code, which must not fall back to Python.
FAST_CASES = [
    "result = i * j + i**2 - (j << 3) + 2.0**-i",
    "result = math.log(a) + math.exp(-b) + math.sqrt(a) ** b + max(a, b) + round(a, 1) + int(b)",
    "result = (a > b) * a + int(p) + int(q) + (p and q) * 2",
    "for index in range(i):\n    last = index\nresult = last + sum([index for index in range(j) if index])",
    "floats -= floats.max()\nodds = np.exp(floats)\nodds /= odds.sum()\nresult = odds[odds.argmax()]",
    "floats[:2] += floats[2:]\nresult = np.where(floats > 0, floats, 0.0).mean() + np.clip(floats, 0, 1)[0]",
    "result = floats[octets[0]] + int(octets[1]) * 1000 + np.array([a, b]).sum() + floats[integers > 1].sum()",
    "octets[0] += i\nresult = int(octets[0])",
    "result = len(f'{i}') + a / j + i % j + (i < a) + np.diag(floats).sum()",
    "result = rng.normal(a, scale=b) + rng.integers(0, j) + rng.random()",
]


def make_dispatcher(cases):
    """An object whose `run` evaluates the case with a given index. One function keeps the compile time short."""
    branches = "".join(
        f"if case_index == {index}:\n{textwrap.indent(case, '    ')}\n    return result * 1.0\n".replace(
            "result", f"result_{index}"
        )
        for index, case in enumerate(cases)
    )
    header = "def run(self, case_index, a, b, i, j, p, q, floats, integers, octets, rng):\n"
    namespace = {"__name__": __name__, "math": math, "np": np, "clear_array": clear_array}
    exec(header + textwrap.indent(branches + "return 0.0", "    "), namespace)
    return hs.compiled(type("Cases", (), {"run": namespace["run"]}))()


def call_case(function, case_index, scalars):
    arrays = np.array([0.5, -1.5, 2.5, 3.0]), np.arange(1, 5), np.array([3, 200], np.uint8)
    return function(case_index, *scalars, *arrays, np.random.default_rng(0))


EXPRESSIONS = INTEGER_CASES + FLOAT_CASES + MATH_CASES + BOOLEAN_CASES
CASES = [f"result = {expression}" for expression in EXPRESSIONS] + STATEMENT_CASES
FLOATS = st.sampled_from([0.0, 0.5, -1.5, 2.675, 0.285, -8.0, 1000.0, 1e19, math.inf, -math.inf, math.nan])
INTEGERS = st.sampled_from([0, 1, -1, 2, 7, 64, 300, 2**40, -(2**62), 2**63 - 1]) | st.integers(-100, 100)


@pytest.fixture(scope="module")
def loaded_cases():
    return Driver().load(make_dispatcher(CASES))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.tuples(*[FLOATS | st.floats(-10, 10)] * 2, INTEGERS, INTEGERS, st.booleans(), st.booleans()))
def test_machine_code_raises_or_equals_python_on_python_and_numpy_scalars(loaded_cases, scalars):
    for case_index, case in enumerate(CASES):
        try:
            actual = call_case(loaded_cases.run, case_index, scalars)
        except GuardFailure, UnboundLocalError:
            continue
        for arguments in (scalars, [np.array(scalar)[()] for scalar in scalars]):
            expected = call_case(loaded_cases.objects[0].run, case_index, arguments)
            assert actual == pytest.approx(expected, rel=1e-12, nan_ok=True), case


@pytest.mark.slow
def test_ordinary_code_passes_every_guard():
    loaded = Driver().load(make_dispatcher(FAST_CASES))
    inputs = [(0.5, 2.0, 3, 4, True, True), (1.26, 0.0, 1, 2, False, True)]
    for scalars, case_index in itertools.product(inputs, range(len(FAST_CASES))):
        expected = call_case(loaded.objects[0].run, case_index, scalars)
        assert call_case(loaded.run, case_index, scalars) == pytest.approx(expected, rel=1e-12)


def test_an_exception_handler_cannot_hide_a_failed_guard():
    loaded = Driver().load(make_dispatcher(["try:\n    result = i * j\nexcept Exception:\n    result = 0"]))
    with pytest.raises(GuardFailure, match="cannot catch"):
        call_case(loaded.run, 0, (0.0, 0.0, 2**40, 2**40, True, True))


def clear_array(values):
    values[:] = 0.0
    return values


@pytest.mark.slow
@pytest.mark.parametrize("expression", ["floats * a + clear_array(floats)", "1.0 / (floats * b) - np.exp(-floats) * a"])
def test_fused_array_operations_read_their_operands_in_pythons_order(expression):
    loaded = Driver().load(make_dispatcher([f"result = ({expression})[0]"]))
    scalars = (2.0, 0.0, 0, 0, True, True)
    with np.errstate(divide="ignore"):
        assert call_case(loaded.run, 0, scalars) == call_case(loaded.objects[0].run, 0, scalars)


def make_lever_scenario(trial_count):
    phases = [hs.Phase("training", hs.Trial("box"), repeat=trial_count)]
    return scenario(
        {"box": {"press": hs.chance(0.5, "food", "nothing"), "wait": "nothing"}}, {"food": 1, "nothing": 0}, phases
    )


class Doubling(hs.Model):
    """Its integer passes 64 bits in the middle of a compiled call, which has by then changed all its other state."""

    odds = hs.Parameter(1.0, minimum=0, fit=(0.1, 10))

    def setup(self):
        self.power = 1
        self.counts = np.ones(2)
        self.moves = [0]

    def columns(self):
        return ["power", "move_count"]

    def action_probabilities(self, trial, moves):
        odds = self.counts * np.array([self.odds, 1.0])
        return odds / odds.sum()

    def observe(self, trial, move, next_state):
        if trial.learn:
            self.counts[move] += hs.draw_uniform(self.stream) + self.rng.random()
            self.moves.append(move)
            self.power *= 2

    def report(self, row):
        row[0] = self.power
        row[1] = len(self.moves)


@pytest.mark.slow
def test_a_rat_that_fails_a_guard_goes_on_as_python(capsys):
    experiment = make_lever_scenario(70)
    model = hs.compiled(type("Doubling", (Doubling,), {}))
    expected = hs.run(experiment, Doubling, rats=3, jobs=1).steps
    assert expected["power"].tolist() == [2.0**trial for trial in range(1, 71)] * 3
    assert_frame_equal(hs.run(experiment, model, rats=3, jobs=1).steps, expected)
    cohort = hs.Cohort(experiment, model, rats=3, stride="trial")
    cohort.run_model()
    assert_frame_equal(cohort.tables.steps, expected)

    location = f"{__file__}, line {Doubling.observe.__code__.co_firstlineno + 4}"
    assert capsys.readouterr().err.count(f"{location}: an integer may not fit in 64 bits") == 1
    assert f"It runs as Python, because of {location}" in " ".join(hs.check_model(model, experiment)["finding"])


@pytest.mark.slow
def test_a_fit_of_batched_rats_falls_back_too():
    class Halving(hs.Model):
        odds = hs.Parameter(1.0, minimum=0, fit=(0.1, 10))

        def setup(self):
            self.trial_count = 0

        def action_probabilities(self, trial, moves):
            self.trial_count += 1
            odds = self.odds + 2**-self.trial_count
            return np.array([odds, 1.0]) / (odds + 1)

    experiment = make_lever_scenario(6)
    data = hs.run(experiment, Halving, rats=1, jobs=1).steps
    likelihood = hs.Likelihood(experiment, data, hs.compiled(type("Halving", (Halving,), {})), free=["odds"])
    odds = 3 + 0.5 ** np.arange(1, 7)
    assert likelihood(odds=3.0) == pytest.approx(
        np.log(np.where(data["action"] == "press", odds, 1) / (odds + 1)).sum()
    )


@pytest.mark.slow
def test_batched_rats_keep_a_random_setup_and_a_shared_array():
    @hs.compiled
    class Impure(hs.Model):
        source = hs.Parameter("none")
        shared_count = np.zeros(1)

        def setup(self):
            self.noise = 0.0
            if self.source != "none":
                self.noise = (random if self.source == "global" else self.rng).random()

        def action_probabilities(self, trial, moves):
            return np.array([0.5, 0.5])

        def columns(self):
            return ["noise", "count"]

        def report(self, row):
            self.shared_count[0] += 1
            row[0] = self.noise
            row[1] = self.shared_count[0]

    experiment = make_lever_scenario(1)
    assert hs.run(experiment, Impure, rats=5, jobs=1).steps["count"].tolist() == [1, 2, 3, 4, 5]
    for source in ("global", "rat"):
        assert hs.run(experiment, Impure, rats=5, jobs=1, source=source).steps["noise"].nunique() == 5


DOSE = 1.0
DOSE_TABLE = np.ones(1)


@hs.compiled
class Dosed(hs.Model):
    """It reads globals, and has a random branch that is off by default."""

    noise = hs.Parameter(0.0)

    def action_probabilities(self, trial, moves):
        odds = DOSE * DOSE_TABLE[0]
        if self.noise > 0:
            odds += self.noise * self.rng.random()
        return np.array([odds, 1.0]) / (odds + 1)


@pytest.mark.slow
def test_a_global_that_changes_between_steps_takes_effect(monkeypatch):
    monkeypatch.setitem(globals(), "DOSE_TABLE", np.ones(1))
    cohort = hs.Cohort(make_lever_scenario(3), Dosed, rats=1, stride="trial")
    cohort.step()
    DOSE_TABLE[0] = 3.0
    cohort.step()
    monkeypatch.setitem(globals(), "DOSE", 3.0)
    cohort.step()
    assert cohort.tables.steps["p_choose_press"].tolist() == [1 / 2, 3 / 4, 9 / 10]


@pytest.mark.slow
def test_a_model_is_random_only_if_it_draws():
    experiment = make_lever_scenario(4)
    data = hs.run(experiment, Dosed, rats=1, jobs=1).steps
    history_counts = [
        hs.replay(experiment, data, Dosed, noise=noise, jobs=1).likelihoods["histories"][0] for noise in (0, 1)
    ]
    assert history_counts[0] == 1 < history_counts[1]
