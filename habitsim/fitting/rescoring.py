"""The probabilities of choices under new parameters of the response rule, from the values that a replay logged.

Given the choices, a mind's history does not depend on its response rule. So a stand-in that plays the values back
through the same rule gives the same probabilities, without the cost of learning.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from habitsim.analysis.records import Subject
from habitsim.compiling.marks import compiled
from habitsim.fitting.guiding import log_sum
from habitsim.fitting.replays import TINY, Replays
from habitsim.fitting.responding import ReadingReplays
from habitsim.fitting.sampler import Estimate
from habitsim.fitting.search import climb
from habitsim.fitting.space import Space
from habitsim.lab.protocol import Protocol
from habitsim.minds.events import steerable
from habitsim.minds.model import Model, Situation
from habitsim.minds.parts import ResponseRule
from habitsim.minds.tendencies import OPTIONS


def response_names(protocol: Protocol, subject: Subject) -> tuple[str, ...]:
    """The parameters that can be rescored. A user's part may change anything, and so may a group or a phase."""
    cls, blueprint = protocol.model.cls, protocol.blueprint
    if subject.readings:
        return tuple(name for name in protocol.parameters if name not in protocol.of_mind)
    if any(blueprint.changes) or any(arm.parameters for arm in blueprint.arms):
        return ()
    return (*cls.response_parameters, *OPTIONS) if cls.is_built_in() and cls.response_parameters else ()


@compiled
class Playback(Model):
    """Gives the values in `logged`, which is decision x action, from `logged_row` on."""

    response_rule: ResponseRule

    def setup(self) -> None:
        self.decisions = 0

    def begin_trial(self, trial: Situation) -> None:
        self.response_rule.begin_trial(trial)

    def action_probabilities(self, trial: Situation, moves: np.ndarray) -> np.ndarray:
        for move in moves:
            self.values[move] = self.logged[int(self.logged_row) + self.decisions, self.layout.move_action[move]]
        return self.response_rule.probabilities(self.values, moves)

    def observe(self, trial: Situation, move: int, next_state: int) -> None:
        self.observe_choice(trial, move)

    def observe_choice(self, trial: Situation, move: int) -> None:
        self.response_rule.note_choice(trial, move)
        self.decisions += 1


@functools.cache
def _playback(rule: type) -> Any:
    return type("Playback", (Playback,), {"response_rule": rule, "__module__": __name__})


class Pool(NamedTuple):
    """One subject's distinct histories."""

    values: np.ndarray  # history x decision x action, or history x unit x signal
    log_priors: np.ndarray  # their weights before the subject's choices were seen
    is_adapted: bool = False  # as an `Estimate` is
    effective: float = 1.0  # how many of them held the weight where they were sampled

    @classmethod
    def of(cls, found: Estimate, columns: slice) -> Pool:
        own = np.log(np.maximum(found.numbers[:, :, 0], TINY)).sum(axis=1)
        priors = np.log(np.maximum(found.weights, TINY)) + found.log_p.sum() - own
        alike: dict[bytes, list[int]] = {}
        values = found.numbers[:, :, columns]
        for place, history in enumerate(values):
            alike.setdefault(history.tobytes(), []).append(place)
        log_priors = np.array([np.logaddexp.reduce(priors[same]) for same in alike.values()])
        effective = 1 / sum(found.weights[same].sum() ** 2 for same in alike.values())
        return cls(values[[same[0] for same in alike.values()]], log_priors, found.is_adapted, effective)


class Rescoring:
    """Replays of pooled histories. `names` are parameters of the response rule."""

    def __init__(self, replays: Replays, pools: Sequence[Pool], names: Sequence[str]) -> None:
        self.pools, self.subjects, self.decisions = pools, replays.subjects, replays.decisions
        self.logged = np.concatenate([each.values.reshape(-1, each.values.shape[2]) for each in pools])
        self.first_rows = np.cumsum([0, *(each.values[:, :, 0].size for each in pools)])
        self.replays: Replays = (
            ReadingReplays(replays.protocol, self.subjects, names)
            if isinstance(replays, ReadingReplays)
            else _Playbacks(replays, self.logged, names)
        )

    def log_p(self, who: np.ndarray, values: np.ndarray, histories: np.ndarray) -> np.ndarray:
        """For each decision of some lives, each of which has one of its subject's histories."""
        starts = self.first_rows[who] + histories * self.decisions[who]
        if isinstance(self.replays, ReadingReplays):
            return np.log(np.maximum(self.replays.scored(who, values, self.logged, starts)[:, 0], TINY))
        return self.replays.play(who, np.column_stack([values, starts])).log_p

    def averaged(self, who: int, values: np.ndarray) -> np.ndarray:
        """Row of `values` x decision: log probabilities, over all of one subject's histories."""
        priors, count = self.pools[who].log_priors, len(self.pools[who].log_priors)
        lives = np.full(count * len(values), who), values.repeat(count, axis=0), np.tile(np.arange(count), len(values))
        running = self.log_p(*lives).reshape(len(values), count, -1).cumsum(axis=2) + priors[:, None]
        return np.diff(log_sum(running, axis=1), prepend=0)


class _Playbacks(Replays):
    def __init__(self, replays: Replays, logged: np.ndarray, names: Sequence[str]) -> None:
        super().__init__(replays.protocol, replays.subjects, [*names, "logged_row"])
        self.logged, logged.flags.writeable = logged, False

    def new_mind(self, who: int, row: Sequence[float], word: np.uint64) -> Model:
        cls, parameters = _playback(self.protocol.model.cls.parts["response_rule"]), self.parameters(who, row)
        return cls(self.protocol.blueprint.layout, parameters | {"logged": self.logged}, steerable(word))


def first_guess(replays: Replays, values: np.ndarray, space: Space) -> np.ndarray:
    """The point of the response rule's `space` that best fits readings on one history, played with these `values`.

    Histories that are sampled under a rule far from the subject's own are chosen for the wrong reasons.
    """
    everyone = np.arange(len(replays.subjects))
    if not (isinstance(replays, ReadingReplays) and len(space)):
        return space.starts(1)[0]
    played = replays.play(everyone, np.tile(values, (len(everyone), 1))).numbers[:, replays.pooled]
    pools = [Pool(each[None], np.zeros(1)) for each in np.split(played, replays.decisions.cumsum()[:-1])]
    rescoring = Rescoring(replays, pools, space.names)

    def log_p(points: np.ndarray, _: np.ndarray) -> np.ndarray:
        return np.hstack([rescoring.averaged(who, space.table(points)) for who in everyone.tolist()])

    heights, peaks = climb(log_p, space, space.starts(2), np.zeros(2, int), 0.1)
    return peaks[heights.argmax()]
