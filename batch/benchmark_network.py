"""Time the network rat beside a plain Numba one, on one core, and measure each one's error against long MCMC chains.

    python batch/benchmark_network.py [--rats N]

A habitsim rat's time covers all three phases and its rows of the tables. A baseline rat's covers its training and
one reading of each test condition. Each rat's error is against chains fitted to that rat's own history.
"""

import argparse
import time

import baseline_network
import numpy as np
from timing import use_one_core

import habitsim as hs
from habitsim.minds.network.chains import diagnose, run_chains
from habitsim.minds.network.history import History

CHAINS, WARMUP, DRAWS = 16, 1000, 1500


def drives(mind: hs.NetworkModel, particles: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """V as lever x (baseline, same, different, general)."""
    found = np.empty((2, 4))
    for lever in (1, 2):
        sounds = [[], *([f"sound_{number}"] for number in (lever, 3 - lever, 3))]
        cues = (mind.layout.cue_vector([f"lever_{lever}", *sound]) for sound in sounds)
        expected = [mind.world_model.predict(particles, importance, each) for each in cues]
        found[lever - 1] = [mind.planner.drives(each, expected[0], np.ones(3))[0].sum() for each in expected]
    return found


def long_run(mind: hs.NetworkModel, history: History) -> tuple[np.ndarray, float]:
    """V from long chains on a history, and their R-hat."""
    draws = run_chains(mind.network, mind.world_model, history, CHAINS, WARMUP, DRAWS, mind.stream)
    return drives(mind, draws.reshape(len(draws), -1), np.full(CHAINS * DRAWS, 1 / (CHAINS * DRAWS))), diagnose(draws)[
        0
    ]


def history_of(rat: baseline_network.Rat, mind: hs.NetworkModel) -> History:
    history = History(mind.nodes)
    for observation, count in zip(*rat.history(), strict=True):
        history.add(observation, count)
    return history


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rats", type=int, default=60)
    rats = parser.parse_args().rats
    use_one_core()
    baseline_network.trained_rat(0).drives(0), hs.run("pit", rats=1)  # compile both

    seconds, errors, r_hats = np.zeros(2), np.empty((2, rats, 2, 4)), []
    for first in range(0, rats, 10):  # in turns, so that both meet the same load
        numbers, start = range(first, min(first + 10, rats)), time.process_time()
        theirs = [(rat := baseline_network.trained_rat(n), [rat.drives(0), rat.drives(1)]) for n in numbers]
        middle = time.process_time()
        cohort = hs.Cohort("pit", numbers=[number + 1 for number in numbers], stride="experiment")
        cohort.run_model()
        seconds += middle - start, time.process_time() - middle
        for number, (rat, their_drives), ours in zip(numbers, theirs, cohort.rats, strict=True):
            assert isinstance(mind := ours.mind, hs.NetworkModel)
            held = mind.particle_filter
            both = (their_drives, history_of(rat, mind)), (drives(mind, held.samples, held.importance), held.history)
            for side, (found, history) in enumerate(both):
                exact, r_hat = long_run(mind, history)
                errors[side, number] = np.array(found) - exact
                r_hats.append(r_hat)

    print(f"{'':10} {'s a rat':>8} {'RMS error in V':>15} {'largest':>8}   RMS: baseline, same, different, general")
    for name, total, error in zip(("baseline", "habitsim"), seconds, errors, strict=True):
        overall, by_condition = np.sqrt(np.mean(error**2)), np.sqrt(np.mean(error**2, axis=(0, 1))).round(3)
        print(f"{name:10} {total / rats:8.3f} {overall:15.4f} {np.abs(error).max():8.3f}   {by_condition}")
    print(f"habitsim is {seconds[0] / seconds[1]:.1f} times as fast, over {rats} rats each.")
    print(f"The reference chains' R-hat: median {np.median(r_hats):.3f}, largest {max(r_hats):.3f}.")


if __name__ == "__main__":
    main()
