"""What happens to the rats of one group: the order of their trials, and where their sessions begin."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from habitsim.design.layout import Layout
from habitsim.design.measures import Measure
from habitsim.design.parameters import Parameter
from habitsim.design.phases import Phase, Times
from habitsim.design.task import Task

Stretch = tuple[np.ndarray, np.ndarray]  # of an arm's `sequence` and `gaps`


@dataclass(frozen=True, eq=False)
class Arm:
    """One group, in one counterbalanced version. A rat that has trials of its own has an arm of its own."""

    levels: dict[str, Any]  # of each factor and counterbalanced variable
    task: Task
    layout: Layout  # the blueprint's names, with this arm's rewards and instructions
    phases: Sequence[Phase]
    measures: dict[str, Measure]
    parameters: dict[str, Any]  # of the model, where this group's differ
    first_kinds: list[int]  # of each phase. Its other types of trial follow
    sequence: np.ndarray  # the kind of each trial, before shuffling
    gaps: np.ndarray  # the seconds before each trial that opens a later session, or else NaN. Empty with no clock
    shuffles: np.ndarray  # (start, end) of each stretch of the sequence that a rat gets in its own order
    partners: dict[int, int] = field(default_factory=dict)  # for each yoked phase, the arm that it has yet to follow
    outcomes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # of its yoked decisions, once known

    def rebuilt(self, pieces: Iterable[int | Stretch], outcomes: np.ndarray) -> Arm:
        """With other trials: each piece is a phase's number, for that phase as designed, or else a stretch."""
        ends = np.cumsum([0, *(phase.length for phase in self.phases)])
        stretches, shuffles, length = list[Stretch](), [self.shuffles[:0]], 0
        for piece in pieces:
            if isinstance(piece, int):
                start, end = ends[piece : piece + 2]
                shuffles.append(
                    self.shuffles[(start <= self.shuffles[:, 0]) & (self.shuffles[:, 0] < end)] + length - start
                )
                piece = self.sequence[start:end], self.gaps[start:end]
            stretches.append(piece)
            length += len(piece[0])
        sequence, gaps = map(np.concatenate, zip(*stretches, strict=True))
        own: dict[str, Any] = {
            "sequence": sequence,
            "gaps": gaps[: len(self.gaps) and None],
            "shuffles": np.concatenate(shuffles),
        }
        return replace(self, **own, partners={}, outcomes=outcomes.astype(np.int64))


def laid_out(
    phases: Sequence[Phase], first_kinds: Sequence[int], has_clock: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An arm's `sequence`, `gaps` and `shuffles`."""
    stretches, shuffles, start = [], [], 0
    gaps = np.full(sum(phase.length for phase in phases) * has_clock, np.nan)
    for phase, first in zip(phases, first_kinds, strict=True):
        one_round = np.repeat(first + np.arange(len(phase.trials)), [trial.count for trial in phase.trials])
        stretches.append(
            np.tile((np.repeat if phase.order == "blocked" else np.tile)(one_round, phase.repeat), phase.sessions)
        )
        if span := {"shuffled": phase.session_length, "shuffled_rounds": len(one_round)}.get(phase.order):
            shuffles += [(at, at + span) for at in range(start, start + phase.length, span)]
        if phase.delay is not None:
            gaps[start : start + phase.length : phase.session_length] = phase.gap
            gaps[start] = phase.delay
        start += phase.length
    gaps[:1] = np.nan
    return np.concatenate(stretches), gaps, np.array(shuffles, int).reshape(-1, 2)


def changed(values: Mapping[str, Any], changes: Mapping[str, Any], declared: Mapping[str, Parameter]) -> dict[str, Any]:
    """The new values of some of a rat's parameters, in a group or a phase that makes these `changes`."""
    return {
        name: min(max(values[name] * change.factor, declared[name].minimum), declared[name].maximum)
        if isinstance(change, Times)
        else declared[name].parse(change)
        for name, change in changes.items()
    }
