"""Samples that agree in their label and in every feature of a support, as one sample with all their weight.

Among relatives, a few presence features leave only some hundreds of such kinds, however many samples there are.
"""

from typing import NamedTuple

import numpy as np

from genoscale.hashing import GOLDEN, empty_slots, number
from genoscale.jit import kernel

FEWEST_SAMPLES = 1000


class Merged(NamedTuple):
    """The kinds' columns, responses and weights; each sample's kind, and its share of that weight."""

    columns: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    kinds: np.ndarray
    shares: np.ndarray

    def spread(self, slopes: np.ndarray) -> np.ndarray:
        """Weighted values of the kinds, along the last axis, as those of the samples."""
        return slopes.take(self.kinds, axis=-1) * self.shares

    def moments(self, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of some other features within each kind."""
        means, squares = np.zeros((2, len(rows), len(self.weights)), np.float32)
        _add_up(columns, rows, self.kinds.view(np.uint32), self.shares, means, squares)
        return means, np.maximum(squares - means * means, 0)


def merged(columns: np.ndarray, rows: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Merged | None:
    """None if it would not halve the samples."""
    keys = np.zeros(len(weights), np.uint64)
    _mix_in(columns.view(np.uint64), rows, keys)
    _mix_in(y.view(np.uint64), np.arange(len(y)), keys)
    kinds, known = np.empty(len(keys), np.int32), np.empty((len(keys) // 2, 1), np.uint64)
    members = np.empty(number(keys[:, None], 0, empty_slots(len(known)), known, kinds), np.int64)
    if kinds.min() < 0:
        return None
    totals, members[kinds] = np.bincount(kinds, weights), np.arange(len(kinds))
    own = columns.take(rows[:, None] * len(weights) + members)
    return Merged(own, y.take(members, axis=1), totals, kinds, (weights / totals[kinds]).astype(np.float32))


@kernel
def _mix_in(values: np.ndarray, rows: np.ndarray, keys: np.ndarray) -> None:
    for row in rows:
        for t in range(len(keys)):
            key = (keys[t] ^ values[row, t]) * GOLDEN
            keys[t] = (key ^ key >> np.uint64(32)) * GOLDEN
            keys[t] ^= keys[t] >> np.uint64(32)


@kernel
def _add_up(
    columns: np.ndarray,
    rows: np.ndarray,
    kinds: np.ndarray,
    shares: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    for j, row in enumerate(rows):
        for t, kind in enumerate(kinds):
            sums[j, kind] += shares[t] * columns[row, t]
            squares[j, kind] += shares[t] * columns[row, t] * columns[row, t]
