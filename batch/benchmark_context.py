"""Time the context rat beside a vectorised NumPy filter, on one core: python batch/benchmark_context.py"""

import subprocess
import sys
import tempfile

import baseline_context
import numpy as np
from timing import side_by_side, use_one_core

import habitsim as hs
from habitsim.library.devaluation import Devaluation

RATS, NOISY_RATS, NOISY_TRIALS = 10_000, 10, 200
GROUP = {"training": "moderate", "context": "same", "pairing": "paired"}


STARTS, ENDS = ("lever", "pellet", "exposure"), ("nothing", "fed", "ill")


def noisy_trials() -> list[tuple[str, np.ndarray, list[str]]]:
    """Each trial's start, cues, and where each action leads: all at random, with cues near one of two patterns."""
    rng, trials = np.random.default_rng(0), []
    for _ in range(NOISY_TRIALS):
        cues = (np.arange(6) < 3) ^ (rng.random() < 0.5) ^ (rng.random(6) < 0.2)
        trials.append(
            (str(rng.choice(STARTS)), cues, [str(rng.choice(["pellet", "nothing"])), *map(str, rng.choice(ENDS, 4))])
        )
    return trials


class Noisy(Devaluation):
    """The devaluation task's states and actions, so that the baseline can run it too, with `noisy_trials`."""

    def phases(self) -> list[hs.Phase]:
        actions, names = ("press", "wait", "eat", "leave", "remain"), np.array(hs.cue_set("cue", 6))
        trials = [
            hs.Trial(start, names[cues].tolist(), dict(zip(actions, leads_to, strict=True)), name=str(number))
            for number, (start, cues, leads_to) in enumerate(noisy_trials())
        ]
        return [hs.Phase("noise", *trials)]

    pairing = context = training = None

    def measures(self) -> dict[str, hs.Measure]:
        return {"hypotheses": hs.Mean("distinct_hypotheses")}

    def contrasts(self) -> list[hs.Contrast]:
        return []


def main() -> None:
    use_one_core()
    rng, noise = np.random.default_rng(0), [baseline_context.Trial(*trial) for trial in noisy_trials()]

    def ours(keep: str, particles: int = 3000) -> hs.Result:
        return hs.run("devaluation", rats=RATS, keep=keep, jobs=1, settings=GROUP, particles=particles)

    def reproduce() -> None:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, "-m", "habitsim", "reproduce", "devaluation", "--out", folder],
                check=True,
                capture_output=True,
            )

    ours("steps")
    distinct = hs.run(Noisy, rats=NOISY_RATS, alpha=1).rats["hypotheses"].mean()
    seconds = side_by_side(
        {
            "numpy": lambda: baseline_context.run_rat(baseline_context.devaluation_trials(), rng),
            "keep=rats": lambda: ours("rats"),
            "keep=steps": lambda: ours("steps"),
            "10^6 particles": lambda: ours("rats", 10**6),
            "numpy, noisy": lambda: baseline_context.run_rat(noise, rng, alpha=1),
            "noisy": lambda: hs.run(Noisy, rats=NOISY_RATS, alpha=1, jobs=1),
            "reproduce": reproduce,
        }
    )
    slow = seconds["numpy"]
    print(f"NumPy baseline  {slow * 1e3:8.1f} ms a rat")
    for name in ("keep=rats", "keep=steps", "10^6 particles"):
        each = seconds[name] / RATS
        print(f"{name:15} {each * 1e3:8.3f} ms a rat, {slow / each:,.0f} times faster")
    print(f"10^6 particles cost {seconds['10^6 particles'] / seconds['keep=rats']:.2f} times what 3,000 do")
    each = seconds["noisy"] / NOISY_RATS
    print(f"noisy task      {each * 1e3:8.1f} ms a rat, {seconds['numpy, noisy'] / each:.0f} times faster")
    print(f"                with {distinct:,.0f} distinct hypotheses on average")
    print(f"reproduce devaluation {seconds['reproduce']:.1f} s, or {seconds['reproduce'] / slow:.1f} NumPy rats")


if __name__ == "__main__":
    main()
