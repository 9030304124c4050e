"""Takes rats through their trials: one that can be looked at, or many naive ones in one compiled call."""

import functools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from weakref import WeakSet

import numpy as np

from habitsim import limits
from habitsim.compiling.driver import Driver, Loaded, Snapshot
from habitsim.errors import HabitsimError, Placed, users_code
from habitsim.lab.apparatus import Apparatus
from habitsim.lab.log import StepLog
from habitsim.lab.trials import (
    APPARATUS_STREAM,
    DONE,
    ENDLESS,
    MIND_STREAM,
    NEEDS_ROOM,
    RAT,
    UNSTEERED,
    Lives,
    Session,
    Steering,
)
from habitsim.minds.model import Model, Unsettled

Equipment = tuple[Model, Apparatus]
TRIALS_IN_A_CALL, TRIALS_IN_A_LIFE, SECONDS_IN_A_CALL = 1000, 20_000, 0.02  # compiled code cannot see Ctrl-C
_GOING_ON = np.empty((1, 0)), np.empty(0, np.int64), np.empty(0), np.empty((0, 3), np.int64)


class Runner:
    """Writes the trials of one model's rats into one log.

    Where a user's compiled code raises, the call is rolled back and repeated as Python. That gives Python's result, or
    Python's error with its line.
    """

    def __init__(self, log: StepLog, compile: bool = True) -> None:
        self.log, self.driver = log, Driver(compile)
        self.fallback_reason = ""  # why a rat last went on as Python
        self._python_apparatus: WeakSet[Apparatus] = WeakSet()  # those rats' fields may no longer fit machine types

    def run(self, equipment: Equipment, rat: int, stop: int, steering: Steering = UNSTEERED) -> None:
        """Run until the apparatus reaches position `stop`."""
        (mind, apparatus), session = equipment, Session(*equipment, self.log)
        lives = Lives(np.array([[rat, 0, 0, 0, 0]], np.uint64), *_GOING_ON)
        while apparatus.position < stop:
            pause = min(stop, apparatus.position + TRIALS_IN_A_CALL)
            if apparatus.changes:  # Python makes them, between phases
                mind._enter_phase(apparatus.changes[apparatus.sequence[apparatus.position]])
                pause = min(pause, apparatus.phase_end())
            loaded = self.driver.load(session)
            try:
                with users_code():
                    status = self._run_session(session, loaded, (lives, steering, 0, pause))
            except Placed as error:
                raise error.with_traceback(None) from error.__cause__
            except Exception as error:
                raise _in_trial(error, int(session.current_trial[0])) from error.__cause__
            if status not in (DONE, NEEDS_ROOM):
                raise HabitsimError(f"Trial {apparatus.trial_number}: {_complaint(status, mind)}")
            for store in (mind, self.log) if status == NEEDS_ROOM else ():
                if not store.has_room():
                    store.make_room()

    def _run_session(self, session: Session, loaded: Loaded, arguments: tuple[Lives, Steering, int, int]) -> int:
        """Return the status of one call of the trial loop."""
        apparatus = session.apparatus
        if loaded.survey.python or apparatus in self._python_apparatus:
            return session.run(*arguments, lean=False)[0]
        if not (loaded.survey.users and loaded.entry):
            return loaded.run(*arguments, not loaded.survey.users)[0]
        # The repeated call writes the same entries of `met_goal`, and no call changes the order of trials.
        snapshot = Snapshot(loaded, [*_list_steady_arrays(session), apparatus.sequence, apparatus.met_goal])
        try:
            return loaded.run(*arguments, False)[0]
        except Placed:
            raise
        except Exception as error:
            failure = error
        snapshot.restore()
        status = session.run(*arguments, lean=False)[0]
        if isinstance(failure, HabitsimError):  # it cannot be compiled, and Python has no better explanation
            raise failure
        self._python_apparatus.add(apparatus)
        self.fallback_reason = loaded.describe_failure(failure)
        _announce_fallback(self.fallback_reason)
        return status


class Litter:
    """Naive rats that differ only in real-valued parameters and in their streams.

    One mind is set up, and is rewound for each rat. That is right only if setting it up looked at none of those.
    """

    def __init__(
        self, runner: Runner, create_equipment: Callable[[], Equipment], varying: Sequence[str | None]
    ) -> None:
        """`varying` names the columns of the parameters that `run` will get. None marks one to skip."""
        equipment = create_equipment()
        self.runner, self.session = runner, Session(*equipment, runner.log)
        (mind, apparatus), self.size, self.crowded = equipment, 1, 0  # the last counts the lives that outgrew the mind
        self.loaded, shared = runner.driver.load(self.session), mind._shared
        named = filter(None, varying)
        self.baked = [name for name in named if name in shared._used or not isinstance(getattr(shared, name), float)]
        trials = np.diff(apparatus.starts[:, 0]).max() if len(apparatus.starts) else len(apparatus.sequence)
        self.possible = (
            self.loaded.entry is not None
            and trials <= TRIALS_IN_A_LIFE
            and not (apparatus.changes or self.baked or "stream" in shared._used)
            and not any(isinstance(value, np.random.Generator) for value in self.loaded.values)
        )
        excluded_arrays = _list_steady_arrays(self.session)
        if len(apparatus.script):
            excluded_arrays.append(apparatus.sequence)
        if self.possible and self.loaded.survey.users:
            # A user's setup may draw from an unseeded generator, or keep an array that all rats share.
            second = runner.driver.load(Session(*create_equipment(), runner.log))
            self.possible = self.loaded.has_equal_user_fields(second)
            excluded_arrays += self.loaded.list_shared_arrays(second)
        if self.possible:
            self._snapshot = Snapshot(self.loaded, excluded_arrays)
            slots = np.array([self.loaded.slot(shared, name) for name in varying], np.int64)
            self._rewinding = slots, self.loaded.reals(), self._snapshot.build_address_table()
            self._numbers = runner.log.numbers

    @staticmethod
    def keys(rats: np.ndarray, mind_streams: np.ndarray, apparatus_streams: np.ndarray | int = 0) -> np.ndarray:
        """What `run` needs to know of each life."""
        keys = np.zeros((len(rats), 5), np.uint64)
        keys[:, RAT], keys[:, [MIND_STREAM]], keys[:, [APPARATUS_STREAM]] = rats, mind_streams, apparatus_streams
        return keys

    def run(self, keys: np.ndarray, parameters: np.ndarray, steering: Steering = UNSTEERED) -> Iterator[int]:
        """Run the lives in order. Yield the place of each that the caller must run with `Runner.run` instead."""
        log, done = self.runner.log, 0
        self.possible = self.possible and not self.loaded.survey.has_stale_constants()
        while done < len(keys):
            if not self.possible:
                yield done
                done += 1
                continue
            if log.numbers is not self._numbers:  # it has grown
                self.loaded.values, self._numbers = self.runner.driver.load(self.session).values, log.numbers
            batch, began = slice(done, done + self.size), time.perf_counter()
            lives, lean = Lives(keys[batch], parameters[batch], *self._rewinding), not self.loaded.survey.users
            try:
                status, count, log.size = self.loaded.run(lives, steering.of(batch), log.size, 0, lean, keep=False)
            except Exception:  # one at a time, to find the rat at fault
                status, count, self.size = DONE if self.size > 1 else ENDLESS, 0, 1
            else:
                self.size *= 2 if time.perf_counter() - began < SECONDS_IN_A_CALL and count == self.size else 1
            done, self.crowded = done + count, self.crowded + (status == NEEDS_ROOM)
            if status != DONE:
                yield done
                done += 1


def _list_steady_arrays(session: Session) -> list[np.ndarray]:
    """The arrays that need no restoring: the design's, which are constant, and the log's, which are overwritten."""
    apparatus = session.apparatus
    log = session.log
    design_arrays = [*apparatus.plan, apparatus.script, apparatus.starts, apparatus.gaps]
    return [*design_arrays, log.codes, log.numbers, log.clock, log.kept, session.current_trial]


@functools.cache  # once in a process
def _announce_fallback(reason: str) -> None:
    print(f"{reason}. Rats that reach this run as Python, which is slower.", file=sys.stderr)


def _in_trial(error: Exception, trial: int) -> HabitsimError:
    if isinstance(error, HabitsimError):
        return type(error)(f"Trial {trial}: {error}") if isinstance(error, Unsettled) else error
    return HabitsimError(f"Trial {trial}: {type(error).__name__}: {error}")


def _complaint(status: int, mind: Model) -> str:
    if status == ENDLESS:
        return f"the rat was still going round after {limits.STEPS_IN_A_TRIAL:,} decisions, which is the limit."
    return f"{type(mind).__name__} must give one probability for each available move, and they must sum to 1."
