"""An apparatus for scripts with gaps: it draws the choices and outcomes that the data leave open."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from habitsim.compiling.marks import compiled
from habitsim.design.blueprint import Blueprint
from habitsim.design.plan import FIXED_INTERVAL, FIXED_RATIO, RANDOM_INTERVAL
from habitsim.lab.apparatus import ENDS_TRIAL, MOVE, NEXT_STATE, Apparatus, ApparatusWithPythonRules
from habitsim.minds.streams import draw_index

OWN_CHOICE, BY_RULE, LEFT_OPEN = -1, -2, 2  # a script's move, its next state, and its mark that a trial may go on


@compiled
class Improvising(Apparatus):
    """A mind's own choices come from its own stream, so they are part of its inner history."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.memory, self.seeds, self.off_script = np.zeros(len(self.plan.rules)), np.zeros(1, np.uint64), False
        self.pending_seconds = np.zeros(len(self.memory))
        self.needs_schedules = bool((self.script[:, NEXT_STATE] == BY_RULE).any())
        self.needs_schedules |= bool((self.script[:, ENDS_TRIAL] == LEFT_OPEN).any())

    @staticmethod
    def seeded(blueprint: Blueprint, scripts: Sequence[np.ndarray], seeds: np.ndarray) -> Improvising:
        """Each script's seed fixes the outcomes that it leaves open."""
        apparatus = (ImprovisingWithPythonRules if blueprint.functions else Improvising).playing(blueprint, scripts)
        apparatus.seeds, apparatus.stream[0] = seeds.copy(), seeds[0]
        return apparatus

    def admit(self, rat: Any) -> int:
        self.stream[0] = self.seeds[rat]
        return super().admit(rat)

    def begin_trial(self) -> int:
        last_session, self.off_script = self.session, False
        kind = super().begin_trial()
        if self.needs_schedules:
            if self.session != last_session:
                self.restart_schedules()
            self.advance_schedules(kind)
        return kind

    def choose(self, moves: np.ndarray, probabilities: np.ndarray, mind_stream: np.ndarray) -> int:
        if not (self.off_script or self.script[self.decisions, MOVE] == OWN_CHOICE):
            return super().choose(moves, probabilities, mind_stream)
        if len(moves) == 1:
            return 0
        choice = draw_index(mind_stream, probabilities)
        self.stream[0] ^= mind_stream[0]  # what follows belongs to this history too
        return choice

    def respond(self, kind: int, move: int) -> int:
        state = BY_RULE
        if not self.off_script:
            state = super().respond(kind, move)
            self.off_script = self.script[self.decisions - 1, ENDS_TRIAL] == LEFT_OPEN
        if state == BY_RULE:
            return self.outcome(self.plan.rule_of[kind, move])
        if self.needs_schedules and not self.plan.kinds[kind]["yoked"]:
            self.record_outcome(self.plan.rule_of[kind, move], state)
        return state

    def record_outcome(self, rule: int, state: int) -> None:
        """Update a schedule's count or clock for a response whose next `state` comes from the script."""
        rule_type = self.plan.rules[rule]["type"]
        if rule_type == FIXED_RATIO:
            self.memory[rule] += 1
        if rule_type in (FIXED_RATIO, FIXED_INTERVAL, RANDOM_INTERVAL) and state == self.plan.rules[rule]["outcome"]:
            self.memory[rule] = 0.0

    def trial_is_over(self, state: int) -> bool:
        if self.off_script:
            return state >= len(self.plan.first_move) - 1
        return super().trial_is_over(state)


class ImprovisingWithPythonRules(ApparatusWithPythonRules, Improvising):
    """The same, where some rules are Python functions."""
