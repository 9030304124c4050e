"""An arm's trials in a row, and the blocks and sessions that they make."""

from typing import NamedTuple

import numpy as np

from habitsim.design.arms import Arm
from habitsim.design.plan import Plan


class Timeline(NamedTuple):
    """An entry for each trial, before any shuffling. A session that may end early is at its longest."""

    kind: np.ndarray
    session: np.ndarray  # from 1
    gap: np.ndarray  # the seconds before a trial that opens a later session, or else NaN
    stretch: np.ndarray  # the number of the shuffled stretch that it is in, or -1

    @classmethod
    def of(cls, arm: Arm, plan: Plan) -> Timeline:
        gap, kinds = arm.gaps if len(arm.gaps) else np.full(len(arm.sequence), np.nan), plan.kinds[arm.sequence]
        stretch = np.full(len(gap), -1)
        for number, (start, end) in enumerate(arm.shuffles.tolist()):
            stretch[start:end] = number
        whole = cls(arm.sequence, 1 + np.cumsum(~np.isnan(gap)), gap, stretch)
        lengths = kinds["duration"] + kinds["interval"]
        begins = np.cumsum(lengths) - lengths
        since = begins - begins[first_of_run(changes(whole.session, kinds["phase"]))]
        return whole.taken((kinds["lasts"] == 0) | (since < kinds["lasts"] - 1e-6))

    def within_stretch(self, extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
        """For each trial, the np.maximum or np.minimum of the values of those that may take its place."""
        found = np.zeros(self.stretch.max() + 2, values.dtype)
        found[self.stretch] = values
        extreme.at(found, self.stretch, values)
        return np.where(self.stretch >= 0, found[self.stretch], values)

    @property
    def is_mixed(self) -> np.ndarray:
        """Whether each trial is shuffled with some of another kind."""
        return self.within_stretch(np.maximum, self.kind) != self.within_stretch(np.minimum, self.kind)

    def taken(self, trials: np.ndarray) -> Timeline:
        return Timeline(*(each[trials] for each in self))


def start_times(plan: Plan, kind: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """The seconds from the first trial's start to each one's."""
    waits = np.where(np.isnan(gap[1:]), plan.kinds["interval"][kind[:-1]], gap[1:])
    return np.append(0, np.cumsum(plan.kinds["duration"][kind[:-1]] + waits))


def changes(*columns: np.ndarray) -> np.ndarray:
    """Whether each entry is the first, or differs from the one before in some column."""
    found = np.ones(len(columns[0]), bool)
    found[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return found


def first_of_run(begins: np.ndarray) -> np.ndarray:
    """For each entry, the place of the latest that `begins` marks."""
    return np.maximum.accumulate(begins * np.arange(len(begins)))


def block_starts(kind: np.ndarray, opens: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Whether each trial begins a ``Trial * n``. `sizes` has the n of each kind, and `opens` marks new sessions."""
    return (np.arange(len(kind)) - first_of_run(changes(kind) | opens)) % sizes[kind] == 0
