"""The trial loop. One loop serves simulation, replay and the live page, as Python or compiled."""

from typing import Any, NamedTuple

import numpy as np

from habitsim.compiling.marks import compiled
from habitsim.compiling.objects import rewind
from habitsim.design.plan import Plan
from habitsim.lab.apparatus import UNRECORDED, Apparatus
from habitsim.lab.log import StepLog
from habitsim.minds.events import cast_dice, read_hazards
from habitsim.minds.model import Model, Situation

DONE, NEEDS_ROOM, ENDLESS, BAD_PROBABILITIES = range(4)  # why the loop stopped
RAT, MIND_STREAM, APPARATUS_STREAM, TRIALS_RUN, LAST_STREAM = range(5)  # of `Lives.keys`; the loop fills the last two


class Lives(NamedTuple):
    """The rats to run, one after another. With no `copies`, there is one, which goes on from where it is."""

    keys: np.ndarray  # a row for each
    parameters: np.ndarray  # rat x parameter that varies
    slots: np.ndarray  # of those parameters in `reals`
    reals: np.ndarray
    copies: np.ndarray  # these two make a mind naive again: see `rewind`


class Steering(NamedTuple):
    """What a replay decides for each life, in place of chance or the plan. An array with no rows decides nothing."""

    seeds: np.ndarray = np.empty((0, 0), np.uint64)  # life x trial: for the mind's draws
    dice: np.ndarray = np.empty((0, 0, 0))  # life x trial x event (see `minds.events`)
    hazards: np.ndarray = np.empty((0, 0, 0))  # likewise, filled by the loop
    rewards: np.ndarray = np.frombuffer(b"").reshape(0, 0, 0)  # life x phase x state; read-only, as the plan's are

    def of(self, lives: slice) -> Steering:
        return self if self is UNSTEERED else Steering(*(each[lives] for each in self))


UNSTEERED = Steering()


@compiled
class Session:
    """A mind in an apparatus."""

    def __init__(self, mind: Model, apparatus: Apparatus, log: StepLog) -> None:
        self.mind, self.apparatus, self.log, self.certain = mind, apparatus, log, np.ones(1)
        self.current_trial = np.ones(1, np.int64)  # an array, because a compiled call that raises assigns no fields

    def run(self, lives: Lives, steering: Steering, first_row: int, stop: int, lean: bool) -> tuple[int, int, int]:
        """Return why it stopped, how many lives reached position `stop`, and the size of the log after those."""
        row = first_row
        for life in range(len(lives.keys)):
            rat = np.int64(lives.keys[life, RAT])
            if len(lives.copies):
                for index in range(len(lives.slots)):
                    lives.reals[lives.slots[index]] = lives.parameters[life, index]
                rewind(self, lives.reals, lives.copies)
                self.mind.stream[0] = lives.keys[life, MIND_STREAM]
                self.apparatus.stream[0] = lives.keys[life, APPARATUS_STREAM]
                stop, self.log.size = self.apparatus.admit(rat), row
            status = self.trials(rat, stop, lean, steering, life)
            if status != DONE:
                return status, life, row
            row, lives.keys[life, TRIALS_RUN] = self.log.size, self.apparatus.trial_number - 1
            lives.keys[life, LAST_STREAM] = self.mind.stream[0]
        return DONE, len(lives.keys), row

    def trials(self, rat: Any, stop: int, lean: bool, steering: Steering, life: int) -> int:
        """With `lean`, a forced move whose values nobody reads is not thought about."""
        mind, apparatus, log, plan = self.mind, self.apparatus, self.log, self.apparatus.plan
        tendencies = mind._tendencies
        tends = tendencies.any()
        while apparatus.position < stop:
            if not (mind.has_room() and log.has_room()):
                return NEEDS_ROOM
            self.current_trial[0] = apparatus.trial_number
            kind = apparatus.begin_trial()
            state, learn, kept = plan.kinds[kind]["start"], plan.kinds[kind]["learn"], log.kept[kind]
            reported = log.detailed and (kept or not lean)
            rewards = steering.rewards[life, plan.kinds[kind]["phase"]] if len(steering.rewards) else plan.rewards[kind]
            trial, number = (
                _situation(plan, kind, rewards, learn, apparatus.time, apparatus.session),
                apparatus.trial_number - 1,
            )
            if len(steering.dice):
                cast_dice(mind.stream, steering.seeds[life, number], number, steering.dice[life, number])
            mind.begin_trial(trial)
            for step in range(log.longest_trial):
                moves = plan.menu[kind, plan.first_move[state] : plan.menu_end[kind, state]]
                if lean and len(moves) == 1 and not reported:
                    probabilities = self.certain
                else:
                    probabilities = np.asarray(mind.action_probabilities(trial, moves), np.float64)
                    if probabilities.ndim != 1 or not _is_distribution(probabilities, len(moves)):
                        return BAD_PROBABILITIES
                    if tends:
                        probabilities = tendencies.applied(probabilities, moves, step == 0)
                choice = apparatus.choose(moves, probabilities, mind.stream)
                if step == 0 and learn and moves[choice] != tendencies.pavlovian:
                    tendencies.last_first_move = moves[choice]
                log.write_choice(moves, probabilities, mind.values, choice)
                state = apparatus.respond(kind, moves[choice])
                if state == UNRECORDED:
                    mind.observe_choice(trial, moves[choice])
                else:
                    mind.observe(trial, moves[choice], state)
                    if reported and log.reports:
                        mind.report(log.theory_columns())
                if kept:
                    log.write_time(apparatus.session, apparatus.time)
                    log.write_outcome(rat, apparatus.trial_number, kind, moves[choice], state)
                if apparatus.trial_is_over(state):
                    break
            else:
                return ENDLESS
            if step or state != UNRECORDED:
                mind.end_trial(trial)
            if len(steering.dice):
                read_hazards(mind.stream, steering.hazards[life, number])
            apparatus.end_trial(kind)
        return DONE


def situation(plan: Plan, kind: int, learn: bool, time: float, session: int) -> Situation:
    """What a rat knows of one kind of trial, outside the loop."""
    return _situation(plan, kind, plan.rewards[kind], learn, time, session)


def _situation(plan: Plan, kind: int, rewards: np.ndarray, learn: bool, time: float, session: int) -> Situation:
    record = plan.kinds[kind]
    cues, strengths = plan.cues[kind], plan.strengths[record["first_part"] : record["end_part"]]
    return Situation(
        cues, record["start"], rewards, plan.offered[kind], learn, time, session, record["duration"], strengths
    )


@compiled
def _is_distribution(probabilities: np.ndarray, count: int) -> bool:
    total, negative = 0.0, False
    for index in range(len(probabilities)):
        total, negative = total + probabilities[index], negative | (probabilities[index] < 0)
    return len(probabilities) == count and not negative and abs(total - 1) < 1e-6
