"""Time users' theories, one likelihood and a first compilation, on one core: python batch/benchmark_theories.py"""

import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from typing import Any

import baseline_two_step
import numpy as np
from benchmark_fit import NAMES, trials_of
from publishing import DOCS
from timing import side_by_side, use_one_core

import habitsim as hs

FIRST_RUN = "import time, habitsim as hs; hs.run; t = time.time(); hs.run({!r}, rats=1); print(time.time() - t)"


def from_tutorial(name: str) -> Any:
    """A class of the tutorial, without its decorator."""
    source = re.findall(rf"^class {name}\(.*?(?=^\S)", (DOCS / "theories.md").read_text("utf-8"), re.M | re.S)
    exec(source[0], namespace := {"hs": hs, "np": np, "__name__": __name__})
    return namespace[name]


def users_theories() -> None:
    for scenario, name, built_in in (("devaluation", "Lapsing", "context"), ("two-step", "WinStay", "model-free")):
        models = {"Python": from_tutorial(name), "compiled": hs.compiled(from_tutorial(name)), built_in: built_in}
        for keep in ("rats", "steps"):
            rats = {label: 100 if label == "Python" else 2000 for label in models}
            jobs = {key: partial(hs.run, scenario, models[key], rats[key], keep=keep, jobs=1) for key in models}
            counts = {label: len(job().rats) for label, job in jobs.items()}
            python, compiled, ours = (seconds / counts[label] for label, seconds in side_by_side(jobs, 3).items())
            print(
                f"{name}, keep={keep}: {compiled * 1e3:.3f} ms a rat, {python / compiled:.0f} times as fast as in "
                f"Python, and {compiled / ours:.1f} times the time of {built_in}"
            )


def likelihood(repeats: int = 2000) -> None:
    steps = hs.run("two-step", rats=1).steps
    function = hs.Likelihood("two-step", steps, free=NAMES)
    points, trials = np.tile([0.5, 0.4, 0.4, 5, 5, 0.6, 0.5], (100, 1)), np.array(trials_of(steps), int)

    def ours(count: int) -> object:
        return [function(points[:count]) for _ in range(repeats // count)]

    jobs: dict[str, Any] = {
        "bare": lambda: [baseline_two_step.log_likelihood(points[0], trials) for _ in range(repeats)]
    }
    jobs |= {f"{count} in a call": partial(ours, count) for count in (1, 8, 100)}
    seconds = side_by_side(jobs, 9)
    for name, total in seconds.items():
        print(f"likelihood, {name}: {total / repeats * 1e6:.1f} us, {total / seconds['bare']:.1f} times the bare loop")


def first_compilations() -> None:
    for scenario in ("devaluation", "two-step", "pit"):
        with tempfile.TemporaryDirectory() as cache:
            line = [sys.executable, "-c", FIRST_RUN.format(scenario)]
            done = subprocess.run(line, env=os.environ | {"NUMBA_CACHE_DIR": cache}, capture_output=True, check=True)
        print(f"first run of {scenario}: {float(done.stdout):.1f} s")


if __name__ == "__main__":
    use_one_core()
    users_theories()
    likelihood()
    first_compilations()
