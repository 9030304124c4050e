"""What every theory must do, tried on a few rats."""

import difflib
import inspect
import pickle
import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from habitsim.compiling.marks import is_ours
from habitsim.compiling.survey import Survey
from habitsim.errors import HabitsimError, users_code
from habitsim.lab.apparatus import Apparatus, script_of
from habitsim.lab.cohort import Cohort
from habitsim.lab.log import KIND, MOVE, NEXT_STATE, RAT, TRIAL, StepLog
from habitsim.lab.protocol import Protocol
from habitsim.lab.rat import Rat
from habitsim.lab.running import Runner
from habitsim.lab.trials import situation
from habitsim.minds.heeding import CALLED
from habitsim.minds.model import Model

MOST_ARMS, RATS_IN_AN_ARM, MOST_TRIALS = 8, 3, 1000
TOLERANCE = 1e-9


def checks_passed(protocol: Protocol) -> Iterator[str]:
    """Say what each check found. The first that fails raises `HabitsimError`."""
    yield from _uncalled_methods(protocol.new_mind())
    before = _global_generators()
    cohort, again = _finished(protocol), _finished(protocol)
    if _global_generators() != before:
        raise HabitsimError("it uses Python's or NumPy's global generator, which a seed does not fix. Use self.rng.")
    yield "Its probabilities are valid."

    _require_equal(
        cohort, again.log, "a seed gives different rats each time. Draw only from self.rng, and keep all memory on self"
    )
    yield "A seed fixes its rats."

    if slow := cohort.runner.driver.survey and cohort.runner.driver.survey.python:
        yield f"It runs as Python, because of {slow[0]}."
    elif not cohort.runner.driver.compile:
        yield "It runs as Python, because NUMBA_DISABLE_JIT is set."
    elif cohort.runner.fallback_reason:
        yield f"It runs as Python, because of {cohort.runner.fallback_reason}."
    else:
        python = _finished(protocol, compile=False)
        _require_equal(cohort, python.log, "it differs when compiled. Rounding errors may grow from trial to trial")
        yield "It runs compiled, and gives the same table as in Python."

    for rat in cohort.rats[::RATS_IN_AN_ARM]:
        rows = np.flatnonzero(cohort.log.codes[: cohort.log.size, RAT] == rat.index)
        codes, simulated = cohort.log.codes[rows].astype(np.int64), cohort.log.numbers[rows, 0]
        clock = (
            cohort.log.clock[rows].T if len(cohort.log.clock) else np.array([[1], [np.nan]]).repeat(len(rows), axis=1)
        )
        script = script_of(
            codes[:, KIND], codes[:, MOVE], codes[:, NEXT_STATE], np.diff(codes[:, TRIAL], append=0) != 0, *clock
        )
        if not np.allclose(_replayed(rat, script), simulated, TOLERANCE, TOLERANCE):
            raise HabitsimError("a replay of its own choices gives other probabilities. report() must change nothing.")
        with users_code():
            gaps = abs(_driven(rat, codes, clock, probes=True) - _driven(rat, codes, clock, probes=False)) > TOLERANCE
        if gaps.any():
            raise HabitsimError(
                f"probe trials change its choices in trial {codes[gaps.argmax(), TRIAL]}. Learn only if trial.learn."
            )
    yield "A replay of its choices gives the probabilities that it simulated."
    yield "Probe trials leave no trace."


def _finished(protocol: Protocol, compile: bool = True) -> Cohort:
    """Rats from arms all across the design, each cut to `MOST_TRIALS`."""
    kept = np.unique(protocol.arms_of(protocol.rat_numbers(len(protocol.versions))))
    indices = kept[:: -(-len(kept) // MOST_ARMS)]
    whole = (protocol.blueprint.arms[index] for index in indices)
    cut = [
        arm
        if arm.partners
        else replace(
            arm,
            sequence=arm.sequence[:MOST_TRIALS],
            gaps=arm.gaps[:MOST_TRIALS],
            shuffles=arm.shuffles.clip(max=MOST_TRIALS),
        )
        for arm in whole
    ]
    arms = [arm for arm in cut for _ in range(RATS_IN_AN_ARM)]
    cohort = Cohort(protocol, numbers=protocol.numbers_in(indices, RATS_IN_AN_ARM), arms=arms, keep_minds=False)
    cohort.runner = Runner(cohort.log, compile)
    with users_code():
        cohort.scheduler.advance("experiment")  # measures may need the trials that were cut
    return cohort


def _require_equal(cohort: Cohort, log: StepLog, complaint: str) -> None:
    own, size = cohort.log, min(cohort.log.size, log.size)
    same = np.isclose(own.numbers[:size], log.numbers[:size], TOLERANCE, TOLERANCE, equal_nan=True)
    if (differs := ~same.all(axis=1) | (own.codes[:size] != log.codes[:size]).any(axis=1)).any():
        row = differs.argmax()
        raise HabitsimError(f"{complaint} (see {own.columns[same[row].argmin()]} in trial {own.codes[row, TRIAL]}).")


def _replayed(rat: Rat, script: np.ndarray) -> np.ndarray:
    """As a fit replays it: with no columns of its own."""
    blueprint, simulated = rat.model.protocol.blueprint, rat.model.log
    log = StepLog(rat.arm.layout, None, simulated.kept, len(script), simulated.longest_trial)
    apparatus = Apparatus.playing(blueprint, [script])
    Runner(log).run((rat.naive()[0], apparatus), 0, len(apparatus.sequence))
    return log.numbers[: log.size, 0]


def _driven(rat: Rat, codes: np.ndarray, clock: np.ndarray, probes: bool) -> np.ndarray:
    """Each decision's probability. With `probes`, a copy of some other trial, as a probe, comes before each."""
    mind, plan, found = rat.naive()[0], rat.model.protocol.blueprint.plan, list[float]()
    generator = mind.rng.bit_generator
    trials = np.split(codes, np.flatnonzero(np.diff(codes[:, TRIAL])) + 1)

    def play(steps: np.ndarray, may_learn: bool) -> Iterator[float]:
        kind = steps[0, KIND]
        learn = may_learn and bool(plan.kinds[kind]["learn"])
        session, time = clock[:, len(found)].tolist()
        trial = situation(plan, kind, learn, time, int(session))
        if not mind.has_room():
            mind.make_room()
        mind.begin_trial(trial)
        for move, next_state in steps[:, [MOVE, NEXT_STATE]].tolist():
            moves = np.flatnonzero(trial.offered & (mind.layout.move_state == mind.layout.move_state[move]))
            yield np.asarray(mind.action_probabilities(trial, moves))[moves.searchsorted(move)]
            mind.observe(trial, move, next_state)
        mind.end_trial(trial)

    every = 1 + len(trials) // 300 * 30  # a theory may do much work for a probe
    for number, (steps, other) in enumerate(
        zip(trials, np.random.default_rng(0).permutation(len(trials)), strict=True)
    ):
        if probes and number % every == 0:
            draws = generator.state, mind.stream[0]  # using up random numbers is no trace
            list(play(trials[other], may_learn=False))
            generator.state, mind.stream[0] = draws
        found += list(play(steps, may_learn=True))
    return np.array(found)


def _global_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _uncalled_methods(mind: Model) -> Iterator[str]:
    """Name each method that nothing calls. Refuse one whose name is nearly that of one that it might have replaced."""
    called = {name for _, name in Survey(mind, CALLED).methods}
    for cls in (type(mind), *mind.parts.values()):
        ours = {name for base in cls.__mro__ if is_ours(base) for name in vars(base)}
        for name, _ in inspect.getmembers(cls, inspect.isfunction):
            if name not in ours | called:
                stock = [
                    each for each in ours if inspect.isfunction(found := getattr(cls, each, None)) and is_ours(found)
                ]
                if meant := difflib.get_close_matches(name, stock, 1, 0.8):
                    raise HabitsimError(f"nothing calls {cls.__name__}.{name}. Did you mean {meant[0]}?")
                yield f"No trial calls {cls.__name__}.{name}."
