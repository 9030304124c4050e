"""All that a rat has learned from. Order does not matter to the network, so it is a count of each observation."""

import numpy as np

from habitsim import compiled
from habitsim.minds.network.structure import Nodes


@compiled
class History:
    """The distinct observations and their counts. A count is fractional while an observation is being tempered in."""

    def __init__(self, nodes: Nodes) -> None:
        self.spare = len(nodes.actions) + 1  # the most rows that one trial can add
        self.rows = np.zeros((8 * self.spare, len(nodes.cues) + len(nodes.outcomes) + 1), np.uint8)
        self.tallies, self.size = np.zeros(len(self.rows)), 0

    def observations(self) -> np.ndarray:
        return self.rows[: self.size]

    def counts(self) -> np.ndarray:
        return self.tallies[: self.size]

    def add(self, observation: np.ndarray, count: float) -> None:
        row = _find(self.rows, self.size, observation)
        self.size = max(self.size, row + 1)
        self.tallies[row] += count

    def has_room(self) -> bool:
        return self.size + self.spare <= len(self.rows)

    def make_room(self) -> None:
        self.rows, self.tallies = np.vstack([self.rows, 0 * self.rows]), np.append(self.tallies, 0 * self.tallies)


@compiled
def _find(rows: np.ndarray, size: int, observation: np.ndarray) -> int:
    """An observation's row. A new one is written after the rest."""
    for row in range(size):
        differences = 0
        for column in range(len(observation)):
            differences += rows[row, column] != observation[column]
        if not differences:
            return row
    if size == len(rows):
        raise IndexError("The history is full. Call make_room() whenever has_room() is false.")
    for column in range(len(observation)):
        rows[size, column] = observation[column]
    return size
