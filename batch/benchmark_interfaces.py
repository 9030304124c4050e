"""Time every command and its Python function on a small and a large input: python batch/benchmark_interfaces.py

Python times are for a second call, without files. Command times include start-up, writing files and drawing.
"""

import cProfile
import os
import pstats
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import baseline_context
import numpy as np
from timing import side_by_side, use_one_core

import habitsim as hs
from habitsim.commands.view import choose_opening, first_tab

HERE = Path(__file__).resolve()


class Maze(hs.Scenario):
    """30 states, 100 cues and 10,000 trials."""

    def task(self) -> hs.Task:
        names = [*hs.cue_set("room", 27), "food", "shock", "exit"]
        choices = {
            name: {
                "left": hs.chance(0.8, names[min(n + 3, 27)], "exit"),
                "right": hs.chance(0.9, names[min(n + 4, 28)], names[max(n - 1, 0)]),
            }
            for n, name in enumerate(names[:27])
        }
        return hs.Task(choices, rewards={"food": 1, "shock": -1, "exit": 0})

    def phases(self) -> list[hs.Phase]:
        cues = hs.cue_set("cue", 100)
        return [
            hs.Phase(
                "maze", *(hs.Trial("room_1", cues[n::4], name=str(n)) for n in range(4)), repeat=2500, order="shuffled"
            )
        ]

    def measures(self) -> dict[str, hs.Measure]:
        return {"left": hs.Rate("left")}


class Greedy(hs.Planner):
    """A user's part in plain Python."""

    def action_probabilities(self, values: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return 0.1 / len(moves) + 0.9 * (np.arange(len(moves)) == values[moves].argmax())


def cases() -> dict[str, Callable[[], object] | None]:
    """Each command line, with the Python call that does the same. Those that start with "hs." have no command."""
    maze, renewal = f"{HERE}:Maze", HERE.parents[1] / "scenarios" / "renewal.py"
    few, many, freezing, sessions = (f"{name}/steps.csv" for name in ("few", "many", "freezing", "sessions"))
    hs.run("two-step", rats=2, out="few")
    hs.run("two-step", rats=500, out="many")
    hs.run("two-step", rats=40, out="some")
    hs.run("gradual-extinction", "kalman", rats=2, out="freezing")
    hs.run("gradual-extinction", "kalman", rats=300, out="sessions")
    six = ["model-free", "hybrid", "arbitration", "repetition", "kalman", "lcm"]
    fear = "gradual-extinction"
    return {
        "--help": None,
        "list": hs.list,
        "describe devaluation": lambda: hs.describe("devaluation"),
        f"describe {maze}": lambda: hs.describe(maze),
        "new mine.py": None,
        f"check {renewal}": lambda: hs.check(renewal),
        f"check {maze}": lambda: hs.check(maze),
        "check two-step --model kalman": lambda: hs.check_model("kalman", "two-step"),
        "run two-step": lambda: hs.run("two-step"),
        "run devaluation": lambda: hs.run("devaluation"),
        "run devaluation --rats 2000": lambda: hs.run("devaluation", rats=2000),
        f"run omission --model {' --model '.join(six)}": lambda: hs.run("omission", six),
        f"run {maze} --rats 2": lambda: hs.run(maze, rats=2),
        f"run {maze} --rats 2 --set alpha=100": lambda: hs.run(maze, rats=2, alpha=100),
        f"run devaluation --model {HERE}:Greedy": lambda: hs.run("devaluation", Greedy),
        "run pit --rats 2": lambda: hs.run("pit", rats=2),
        "run pit --rats 100": lambda: hs.run("pit", rats=100),
        f"run {fear}": lambda: hs.run(fear),
        f"run {fear} --rats 1000": lambda: hs.run(fear, rats=1000),
        "sweep two-step --vary weight=0:1:3": lambda: hs.sweep("two-step", {"weight": "0:1:3"}),
        "sweep two-step --vary weight=0:1:20 --vary trace=0:1:20 --keep rats": lambda: hs.sweep(
            "two-step", {"weight": "0:1:20", "trace": "0:1:20"}, keep="rats"
        ),
        f"power {renewal} --rats 5,10 --experiments 50": lambda: hs.power(renewal, [5, 10], 50),
        "power devaluation --experiments 500": lambda: hs.power("devaluation", experiments=500),
        f"replay two-step {few}": lambda: hs.replay("two-step", few),
        f"replay two-step {many}": lambda: hs.replay("two-step", many),
        f"compare {fear} {freezing} --model kalman": lambda: hs.compare(fear, freezing, "kalman"),
        f"compare {fear} {sessions} --model kalman": lambda: hs.compare(fear, sessions, "kalman"),
        f"fit two-step {few}": lambda: hs.fit("two-step", few),
        f"fit two-step {many}": lambda: hs.fit("two-step", many),
        f"fit two-step {few} --hierarchical": lambda: hs.fit("two-step", few, hierarchical=True),
        "fit two-step some/steps.csv --hierarchical": lambda: hs.fit("two-step", "some/steps.csv", hierarchical=True),
        "recover two-step --rats 5": lambda: hs.recover("two-step", rats=5),
        "recover two-step --rats 200": lambda: hs.recover("two-step", rats=200),
        "scoreboard --model kalman --only blocking": lambda: hs.scoreboard("kalman", only="blocking"),
        "scoreboard --model kalman": lambda: hs.scoreboard("kalman"),
        "report few": lambda: hs.report("few"),
        "report many": lambda: hs.report("many"),
        "hs.load few": lambda: hs.load("few").steps,
        "hs.load many": lambda: hs.load("many").steps,
        "hs.Likelihood few": lambda: hs.Likelihood("two-step", few),
        "hs.Likelihood many": lambda: hs.Likelihood("two-step", many),
        "hs.view devaluation": lambda: first_tab(choose_opening("devaluation")).view(),
        "hs.view maze, at its end": lambda: first_tab(choose_opening(maze, trial=10_000)).view(),
        "hs.view many": lambda: first_tab(choose_opening("many", rat=500)).view(),
        "reproduce devaluation": lambda: hs.reproduce("devaluation"),
        "reproduce pit": lambda: hs.reproduce("pit"),
    }


def seconds(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def shell(line: str, **environment: str) -> float:
    arguments = [sys.executable, "-m", "habitsim", *shlex.split(line)]
    return seconds(lambda: subprocess.run(arguments, check=True, capture_output=True, env=os.environ | environment))


def share_in_tests() -> float:
    """Of a large power analysis."""
    profile = cProfile.Profile(subcalls=False, builtins=False)
    profile.runcall(hs.power, "devaluation", experiments=500)
    times = pstats.Stats(profile).get_stats_profile().func_profiles
    return times["power_table"].cumtime / times["power"].cumtime


def main() -> None:
    rng, trials = np.random.default_rng(0), baseline_context.devaluation_trials()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for cores in () if sys.argv[1:] else ("all cores", "one core"):
            if cores == "one core":
                use_one_core()
            first = shell("reproduce", NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))
            rat = side_by_side({"rat": lambda: baseline_context.run_rat(trials, rng)})["rat"]
            print(f"the first reproduce, on {cores}: {first:.1f} s, or {first / rat:.0f} NumPy rats of {rat:.2f} s")
        use_one_core()
        for line, call in cases().items():
            if all(word in line for word in sys.argv[1:]):
                python = seconds(call) if call else np.nan
                python = seconds(call) if call and python < 12 else python
                command = np.nan if line.startswith("hs.") else shell(line)
                print(f"{python:7.2f} s in Python {command:7.2f} s as a command: {line}", flush=True)
        for line in () if sys.argv[1:] else ("run devaluation", "run pit --rats 2"):
            print(f"{shell(line, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)):7.2f} s with first compilation: {line}")
        print(f"power spends {share_in_tests():.1%} of its time on tests")


if __name__ == "__main__":
    main()
