"""Find equal rows of a table, so that equal causes and equal hypotheses are kept once."""

from typing import NamedTuple

import numpy as np

from habitsim import compiled

# Arbitrary weights for hashing. Whole numbers keep a sum of counts exact in any order.
_SALT = np.random.default_rng(0).integers(1, 2**28, 1024).astype(float)


class HashTable(NamedTuple):
    buckets: np.ndarray
    hashes: np.ndarray
    firsts: np.ndarray

    @classmethod
    def for_rows(cls, rows: int) -> HashTable:
        return cls(np.empty(4 * rows, np.int32), np.empty(rows), np.empty(rows, np.int32))


@compiled
def first_equal_rows(table: np.ndarray, columns: int, scratch: HashTable) -> np.ndarray:
    """For each row, the number of the first row that equals it in the first `columns`."""
    rows = len(table)
    mask = 3
    while mask < 2 * rows:
        mask = 2 * mask + 1
    buckets, hashes, firsts = scratch
    for bucket in range(mask + 1):
        buckets[bucket] = -1
    for row in range(rows):
        firsts[row] = row
        even, odd = 0.0, table[row, columns - 1] * _SALT[-1]  # two sums run side by side
        for column in range(1, columns, 2):
            even += table[row, column - 1] * _SALT[(column - 1) & 1023]
            odd += table[row, column] * _SALT[column & 1023]
        hashes[row] = even + odd
        bucket = (int(hashes[row] * 64) * 0x2545F4914F6CDD1D >> 32) & mask
        while buckets[bucket] >= 0:
            other, column = buckets[bucket], 0
            while hashes[other] == hashes[row] and column < columns and table[other, column] == table[row, column]:
                column += 1
            if column == columns:
                firsts[row] = other
                break
            bucket = (bucket + 1) & mask
        else:
            buckets[bucket] = row
    return firsts[:rows]
