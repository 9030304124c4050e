"""One rat's apparatus: it presents the trials in order, and draws the choices and their outcomes or plays them back."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from habitsim.compiling.marks import compiled
from habitsim.design.arms import Arm
from habitsim.design.blueprint import Blueprint
from habitsim.design.plan import CERTAIN, DRIFT, FIXED_INTERVAL, FIXED_RATIO, LOTTERY, NO_RULE, RANDOM_INTERVAL
from habitsim.design.rules import Step
from habitsim.errors import located, users_code
from habitsim.minds.streams import draw_index, draw_normal, draw_uniform

# The columns of a script, which has a row for each recorded decision. Its times are in microseconds, or -1 for none.
KIND, MOVE, NEXT_STATE, ENDS_TRIAL, SESSION, TIME = range(6)
UNRECORDED = -1  # a next state that the data do not give
NO_SCRIPT = np.empty((0, 6), np.int64)


def script_of(kind: Any, move: Any, next_state: Any, ends_trial: Any, session: Any, time: Any) -> np.ndarray:
    microseconds = np.round(np.nan_to_num(time * 1e6, nan=-1))
    return np.column_stack([kind, move, next_state, ends_trial, session, microseconds]).astype(np.int64)


@compiled
class Apparatus:
    """The experiment's side of a trial. With a `script`, a trial may stop early, where a response was missed."""

    def __init__(self, blueprint: Blueprint, arm: Arm, stream: np.ndarray, script: np.ndarray = NO_SCRIPT) -> None:
        for array in (plan := blueprint.plan):  # all rats see these
            array.flags.writeable = False
        self.plan, self.stream, self.script, is_live = plan, stream, script, script is NO_SCRIPT
        # The kind of each trial, in this rat's order.
        self.sequence = (arm.sequence if is_live else script[script[:, ENDS_TRIAL] != 0, KIND]).astype(np.int64)
        self.shuffles, self.gaps, self.outcomes = (
            each[: None if is_live else 0] for each in (arm.shuffles, arm.gaps, arm.outcomes)
        )
        self.changes = blueprint.changes if any(blueprint.changes) else []  # to the mind's parameters, by kind
        self.position = 0  # in the sequence, of the trial that is running or is next
        self.trial_number = 1  # of that trial. It lags behind once a phase or a session has been cut short
        self.session, self.time = 1, 0.0 if len(self.gaps) else math.nan  # of that trial, at its start
        self.began, self.earned = 0.0, 0  # the time when this phase's part of the session began, and its outcomes since
        self.decisions = self.yoked_decisions = 0
        self.starts = np.empty((0, 2), np.int64)  # in a script of several subjects: each one's position and decision
        self.met_goal = np.zeros(len(self.sequence) * is_live, np.bool_)  # took the criterion's action
        self.memory = np.zeros(len(plan.rules) * is_live)  # each schedule's count, clock or chance
        self.pending_seconds = np.zeros(len(self.memory))  # the pause that each schedule's next tick will count

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's plan is read-only too. Writable arrays have another Numba type, which would compile again."""
        vars(self).update(state)
        for array in self.plan:
            array.flags.writeable = False

    @staticmethod
    def for_arm(blueprint: Blueprint, arm: Arm, stream: np.ndarray) -> Apparatus:
        """An apparatus whose trials are still to be shuffled."""
        return (ApparatusWithPythonRules if blueprint.functions else Apparatus)(blueprint, arm, stream)

    @classmethod
    def playing(cls, blueprint: Blueprint, scripts: Sequence[np.ndarray]) -> Self:
        """An apparatus that plays back subjects' choices and outcomes: the first's, unless it is told to `admit`."""
        apparatus = cls(blueprint, blueprint.arms[0], np.zeros(1, np.uint64), np.concatenate(scripts))
        sizes = [(np.count_nonzero(each[:, ENDS_TRIAL]), len(each)) for each in scripts]
        apparatus.starts = np.array([(0, 0), *sizes], np.int64).cumsum(axis=0)
        return apparatus

    def admit(self, rat: Any) -> int:
        """Get ready for a naive rat, and return the position at which it will have finished."""
        if not len(self.starts):
            self.shuffle()
            return len(self.sequence)
        self.position, self.decisions = self.starts[rat, 0], self.starts[rat, 1]
        return self.starts[rat + 1, 0]

    def shuffle(self) -> None:
        if len(self.shuffles):
            _shuffle(self.sequence, self.shuffles, self.stream)

    def phase_end(self) -> int:
        """The position after the current phase."""
        return _phase_end(self.plan.kinds, self.sequence, self.position)

    def begin_trial(self) -> int:
        """Advance the schedules' clocks, and return the kind of trial."""
        kind = self.sequence[self.position]
        if len(self.script):
            self.session, time = self.script[self.decisions, SESSION], self.script[self.decisions, TIME]
            self.time = time / 1e6 if time >= 0 else math.nan
        else:
            self.advance_schedules(kind)
        return kind

    def advance_schedules(self, kind: int) -> None:
        """Tick each timed schedule once, by the preceding pause plus this trial's duration."""
        if self.plan.kinds[kind]["timed"]:
            for slot in range(self.plan.timed_rules.shape[1]):
                rule = self.plan.timed_rules[kind, slot]
                if rule == NO_RULE:
                    break
                elapsed_seconds = self.pending_seconds[rule] + self.plan.kinds[kind]["duration"]
                self.pending_seconds[rule] = self.plan.kinds[kind]["interval"]
                _tick_schedule(self.plan.rules, rule, elapsed_seconds, self.memory, self.stream)

    def restart_schedules(self) -> None:
        for rule in range(len(self.memory)):
            self.memory[rule] *= self.plan.rules[rule]["type"] == DRIFT
            self.pending_seconds[rule] = 0.0

    def choose(self, moves: np.ndarray, probabilities: np.ndarray, mind_stream: np.ndarray) -> int:
        """The rat's choice, as an index into `moves`."""
        if not len(self.script):
            return draw_index(self.stream, probabilities) if len(moves) > 1 else 0
        choice = 0
        for move in moves:  # they are in rising order
            choice += move < self.script[self.decisions, MOVE]
        return choice

    def respond(self, kind: int, move: int) -> int:
        """The state that a move leads to."""
        self.decisions += 1
        if len(self.script):
            return self.script[self.decisions - 1, NEXT_STATE]
        if self.plan.move_action[move] == self.plan.kinds[kind]["goal"]:
            self.met_goal[self.position] = True
        if self.plan.kinds[kind]["yoked"]:
            self.yoked_decisions += 1
            return self.outcomes[self.yoked_decisions - 1]
        state = self.outcome(self.plan.rule_of[kind, move])
        self.earned += self.plan.counted[kind, state]
        return state

    def outcome(self, rule: int) -> int:
        """Apply one rule."""
        if self.plan.rules[rule]["type"] == CERTAIN:
            return self.plan.rules[rule]["outcome"]
        if self.plan.rules[rule]["type"] == LOTTERY:
            return draw_index(self.stream, self.plan.chances[rule])
        return _scheduled_outcome(self.plan.rules, rule, self.memory, self.stream)

    def trial_is_over(self, state: int) -> bool:
        if len(self.script):
            return self.script[self.decisions - 1, ENDS_TRIAL] != 0
        return state >= len(self.plan.first_move) - 1

    def end_trial(self, kind: int) -> None:
        """Move to the next trial, or to the next phase or session if the rat has finished this one."""
        record, hits = self.plan.kinds[kind], 0
        first = self.position + 1 - record["of_last"]
        if not len(self.script) and record["goal"] >= 0 and first >= 0:
            for earlier in range(first, self.position + 1):
                hits += self.met_goal[earlier]
            if hits >= record["times"] and self.plan.kinds[self.sequence[first]]["phase"] == record["phase"]:
                self.position = self.phase_end() - 1
        if len(self.gaps) or (record["quota"] and not len(self.script)):
            self.keep_time(kind)
        self.position += 1
        self.trial_number += 1

    def keep_time(self, kind: int) -> None:
        """Skip the rest of a session that is over, and set the clock for the next trial."""
        record, ends = self.plan.kinds[kind], self.time + self.plan.kinds[kind]["duration"]
        is_over = (
            0 < record["quota"] <= self.earned or 0 < record["lasts"] < ends + record["interval"] - self.began + 1e-6
        )
        while is_over and not self.begins_afresh(self.position + 1):
            self.position += 1
        self.time, following = ends + record["interval"], self.position + 1
        if following < len(self.gaps) and not math.isnan(self.gaps[following]):
            self.session, self.time = self.session + 1, ends + self.gaps[following]
            self.restart_schedules()
        if self.begins_afresh(following):
            self.began, self.earned = self.time, 0

    def begins_afresh(self, position: int) -> bool:
        """Whether a session or a phase ends before this position."""
        if position >= len(self.sequence) or (len(self.gaps) and not math.isnan(self.gaps[position])):
            return True
        return (
            self.plan.kinds[self.sequence[position]]["phase"] != self.plan.kinds[self.sequence[position - 1]]["phase"]
        )


class ApparatusWithPythonRules(Apparatus):
    """An apparatus some of whose rules are Python functions of the rat's history."""

    def __init__(self, blueprint: Blueprint, *arguments: Any) -> None:
        super().__init__(blueprint, *arguments)
        self.layout, self.labels, self.functions = blueprint.layout, blueprint.labels, blueprint.functions
        self.history: list[Step] = []

    def respond(self, kind: int, move: int) -> int:
        state = super().respond(kind, move)
        step = self.trial_number, *self.labels[kind], *self.layout.moves[move], self.layout.states[state]
        self.history.append(Step(*step))
        return state

    def outcome(self, rule: int) -> int:
        if rule not in self.functions:
            return super().outcome(rule)
        function = self.functions[rule]
        with located(f"Phase {self.labels[self.sequence[self.position]][0]!r}"), users_code():
            return draw_index(self.stream, self.layout.chance_vector(function(self.history)))


@compiled
def _shuffle(sequence: np.ndarray, stretches: np.ndarray, stream: np.ndarray) -> None:
    for stretch in range(len(stretches)):
        start, end = stretches[stretch, 0], stretches[stretch, 1]
        for place in range(start, end - 1):
            other = place + int(draw_uniform(stream) * (end - place))
            sequence[place], sequence[other] = sequence[other], sequence[place]


@compiled
def _phase_end(kinds: np.ndarray, sequence: np.ndarray, position: int) -> int:
    end = position + 1
    while end < len(sequence) and kinds[sequence[end]]["phase"] == kinds[sequence[position]]["phase"]:
        end += 1
    return end


@compiled
def _tick_schedule(rules: np.ndarray, index: int, seconds: float, memory: np.ndarray, stream: np.ndarray) -> None:
    rule = rules[index]
    elapsed = seconds if rule["in_seconds"] else 1.0
    if rule["type"] == FIXED_INTERVAL:
        memory[index] += elapsed
    elif rule["type"] == RANDOM_INTERVAL and draw_uniform(stream) * rule["size"] < elapsed:
        memory[index] = rule["size"]
    elif rule["type"] == DRIFT:
        low = rule["low"]
        span = rule["high"] - low
        if memory[index] == 0:  # its first trial
            memory[index] = low + span * draw_uniform(stream)
        else:
            folded = (memory[index] + rule["size"] * draw_normal(stream) - low) % (2 * span)
            memory[index] = low + min(folded, 2 * span - folded)


@compiled
def _scheduled_outcome(rules: np.ndarray, number: int, memory: np.ndarray, stream: np.ndarray) -> int:
    rule = rules[number]
    if rule["type"] == DRIFT:
        return rule["outcome"] if draw_uniform(stream) < memory[number] else rule["otherwise"]
    if rule["type"] == FIXED_RATIO:
        memory[number] += 1
    if memory[number] < rule["size"] * (1 - 1e-9):
        return rule["otherwise"]
    memory[number] = 0
    return rule["outcome"]
