"""What a panel is given: the rat as it is now, and its answers to "what if"."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from habitsim.errors import users_code
from habitsim.lab.log import KIND, MOVE, NEXT_STATE
from habitsim.minds.model import Situation
from habitsim.viewer.subject import Subject
from habitsim.viewer.timeline import Timeline
from habitsim.viewer.watched import Watched


class Probe(NamedTuple):
    """A copy of the rat's mind that has seen a situation and weighed its `moves`."""

    subject: Subject
    situation: Situation
    mind: Any
    moves: np.ndarray
    probabilities: np.ndarray


class Decision(NamedTuple):
    row: int  # in the steps table
    move: int
    next_state: int  # -1 where a recorded subject's data do not give it


class Moment:
    """The rat after `trial` trials. Read its `mind`, and leave it unchanged: `probe` asks a copy."""

    def __init__(self, rat: Watched) -> None:
        self.life, self.subject, self.layout = rat.life, rat.subject, rat.subject.layout
        self.mind: Any = rat.cohort.rat.mind
        self.trial, self._apparatus = rat.cohort.trial, rat.cohort.rat.apparatus
        latest = max(self.trial - 1, 0)  # before the first trial has run, it stands for the latest
        codes = self.life.codes[:, : self.life.rows[self.trial]]
        rows = range(self.life.rows[latest], codes.shape[1])
        self.decisions = [Decision(row, int(codes[MOVE, row]), int(codes[NEXT_STATE, row])) for row in rows]
        self.kinds, self.kind = codes[KIND], int(self.life.kinds[latest])  # at each step, and in the latest trial
        self.situation = self.subject.situation(self.kind)
        self.session, self.time = int(self.life.sessions[latest]), float(self.life.times[latest])
        self.learns = bool(self.subject.plan.kinds[self.kind]["learn"])

    @cached_property
    def steps(self) -> pd.DataFrame:
        """The rat's rows of the steps table so far."""
        return self.life.steps.head(len(self.kinds)).copy()

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.life, self.trial)

    @cached_property
    def tests(self) -> dict[str, Probe]:
        """How the rat would meet each of the experiment's tests, if it came now."""
        return {name: self._probe_of(kind, False) for name, kind in self.subject.tests.items()}

    @cached_property
    def upcoming(self) -> Probe | None:
        """How it will meet its next trial, if it has one."""
        if self.trial == self.life.total:
            return None
        kind = int(self.life.kinds[self.trial])
        return self._probe_of(kind, bool(self.subject.plan.kinds[kind]["learn"]))

    def _probe_of(self, kind: int, learn: bool) -> Probe:
        """Under any treatment that its phase has."""
        return self.probe(self.subject.situation(kind)._replace(learn=learn), treated_as=kind)

    def probe(self, situation: Situation, way: Sequence[tuple[int, int]] = (), treated_as: int | None = None) -> Probe:
        """What the rat would infer and do in a situation: at its start, or after a `way` of (move, next state)."""
        apparatus, life, now = self._apparatus, self.life, self.trial
        if not situation.session:  # it takes the place of the next trial
            session, time = (
                (life.sessions[now], life.times[now]) if now < life.total else (apparatus.session, apparatus.time)
            )
            situation = situation._replace(time=float(time), session=int(session))
        if not np.array_equal(situation.strengths.any(axis=0), situation.cues):
            situation = situation._replace(strengths=situation.cues[None] * 1.0)
        with users_code():
            mind, moves = copy.deepcopy(self.mind, {id(self.layout): self.layout}), self.subject.options(situation)
            if apparatus.changes and treated_as is not None:
                mind._enter_phase(apparatus.changes[treated_as])
            if not mind.has_room():
                mind.make_room()
            mind.begin_trial(situation)
            for move, state in way:
                mind.action_probabilities(situation, moves)
                mind.observe(situation, move, state)
                moves = self.subject.options(situation._replace(start=state))
            probabilities = np.array(mind.action_probabilities(situation, moves), float)
        if mind._tendencies.any():
            probabilities = mind._tendencies.applied(probabilities, moves, not way)
        return Probe(self.subject, situation, mind, moves, probabilities)
