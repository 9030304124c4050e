"""No command changes the multiprocessing start method."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import habitsim as hs
from habitsim.runs.start_method import preserve_start_method

DESIGN = {"scenario": "two-step", "model": "model-free", "trials": 10}


@pytest.fixture(params=[None, multiprocessing.get_all_start_methods()[0]])
def start_method(request):
    original = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(request.param, force=True)
    yield request.param
    multiprocessing.set_start_method(original, force=True)


def simulate_steps():
    return hs.run(**DESIGN, rats=2).steps


def run_on_threads():
    with ThreadPoolExecutor(2) as executor:
        hs.run(**DESIGN, rats=8, executor=executor)


COMMANDS = {
    "run": simulate_steps,
    "threads": run_on_threads,
    "sweep": lambda: hs.sweep(**DESIGN, vary={"beta": [1, 2]}, rats=2),
    "power": lambda: hs.power(**DESIGN, rats=[3], experiments=2),
    "compare": lambda: hs.compare(**DESIGN, data=simulate_steps(), rats=2),
    "replay": lambda: hs.replay(**DESIGN, data=simulate_steps()),
    "cohort": lambda: hs.Cohort("two-step", "model-free", rats=1, trials=10).run_model(),
}
SLOW_COMMANDS = {
    "check": lambda: hs.check(**DESIGN),
    "processes": lambda: hs.run(**DESIGN, rats=4, jobs=2),
    "fit": lambda: hs.fit(**DESIGN, data=simulate_steps(), free=["beta"], starts=1, jobs=2),
    "recover": lambda: hs.recover(**DESIGN, rats=3, free=["beta"], starts=1, jobs=1),
    "scoreboard": lambda: hs.scoreboard(model="chance", scenario="omission", rats=4, draws=0, jobs=1),
}


@pytest.mark.parametrize("name", [*COMMANDS, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_COMMANDS)])
def test_a_command_keeps_the_start_method(name, start_method):
    (COMMANDS | SLOW_COMMANDS)[name]()
    assert multiprocessing.get_start_method(allow_none=True) == start_method


def test_overlapping_and_failing_batches_keep_the_start_method(start_method):
    first_batch = ExitStack()
    first_batch.enter_context(preserve_start_method())
    multiprocessing.set_start_method("spawn", force=True)
    with pytest.raises(ZeroDivisionError), preserve_start_method():
        first_batch.close()
        raise ZeroDivisionError
    assert multiprocessing.get_start_method(allow_none=True) == start_method
