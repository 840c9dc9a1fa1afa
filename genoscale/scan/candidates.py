"""The best features seen so far, for each training set, in memory that does not grow with the scan."""

from typing import NamedTuple

import numpy as np

from genoscale.hashing import GOLDEN
from genoscale.jit import kernel


class Ranking(NamedTuple):
    """Features with their scores and the keys of their patterns."""

    positions: np.ndarray
    scores: np.ndarray
    keys: np.ndarray

    def best_first(self) -> "Ranking":
        order = np.lexsort((self.positions, -self.scores))
        return Ranking(*(values[order] for values in self))


class Candidates:
    """Keeps the `top` distinct keys. Features must arrive in order of position, which breaks ties."""

    def __init__(self, n_sets: int, top: int) -> None:
        shape = (n_sets, 2 * top + 64)
        self.top, self.sizes, self.floors = top, np.zeros(n_sets, np.int64), np.full(n_sets, -np.inf)
        self.kept = Ranking(np.empty(shape, np.int64), np.empty(shape), np.empty(shape, np.uint64))

    def promising(self, scores: np.ndarray) -> np.ndarray:
        """The columns of `scores`, training sets by features, that could enter some set's top."""
        return _above_floors(scores, self.floors)

    def offer(self, scores: np.ndarray, columns: np.ndarray, positions: np.ndarray, keys: np.ndarray) -> None:
        _offer(scores, columns, positions, keys, *self.kept, self.sizes, self.floors, self.top)

    def positions(self) -> np.ndarray:
        """Of all that may yet be in some set's top."""
        return np.concatenate([own[:size] for own, size in zip(self.kept.positions, self.sizes, strict=True)])

    def rankings(self) -> list[Ranking]:
        """Each training set's top, in order of position."""
        rankings = []
        for index, size in enumerate(self.sizes):
            rows = [values[index] for values in self.kept]
            kept, _ = _prune(*rows, size, self.top)
            rankings.append(Ranking(*(values[:kept].copy() for values in rows)))
        return rankings


def merge(rankings: list[Ranking], top: int) -> Ranking:
    """The top of rankings that follow each other in the matrix."""
    joined = [np.concatenate(values) for values in zip(*rankings, strict=True)]
    kept, _ = _prune(*joined, len(joined[0]), top)
    return Ranking(*(values[:kept].copy() for values in joined))


@kernel
def _above_floors(scores: np.ndarray, floors: np.ndarray) -> np.ndarray:
    above = np.zeros(scores.shape[1], np.uint8)
    for index, floor in enumerate(floors):
        for column in range(len(above)):
            above[column] |= scores[index, column] > floor
    columns, count = np.empty(len(above), np.int64), 0
    for column in range(len(above)):
        columns[count] = column
        count += above[column]
    return columns[:count]


@kernel
def _offer(
    new_scores: np.ndarray, columns: np.ndarray, new_positions: np.ndarray, new_keys: np.ndarray,
    positions: np.ndarray, scores: np.ndarray, keys: np.ndarray, sizes: np.ndarray, floors: np.ndarray, top: int,
) -> None:  # fmt: skip
    for index in range(len(sizes)):
        size, floor = sizes[index], floors[index]
        for i, column in enumerate(columns):
            if new_scores[index, column] > floor:
                positions[index, size], keys[index, size] = new_positions[i], new_keys[i]
                scores[index, size] = new_scores[index, column]
                size += 1
                if size == scores.shape[1]:
                    size, floor = _prune(positions[index], scores[index], keys[index], size, top)
        sizes[index], floors[index] = size, floor


@kernel
def _prune(
    positions: np.ndarray, scores: np.ndarray, keys: np.ndarray, size: int, top: int
) -> tuple[int, float]:
    """Keep the first of each key, then the `top` best, in place. Returns their number and the score to beat."""
    slots = 64
    while slots < 2 * size:
        slots *= 2
    table, distinct = np.full(slots, -1, np.int32), 0
    for i in range(size):
        slot = np.int64((keys[i] * GOLDEN) >> np.uint64(33)) & (slots - 1)
        while table[slot] >= 0 and keys[table[slot]] != keys[i]:
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot] = distinct
            positions[distinct], scores[distinct], keys[distinct] = positions[i], scores[i], keys[i]
            distinct += 1
    if distinct < top:
        return distinct, -np.inf
    floor, ties = _nth_largest(scores[:distinct].copy(), top)
    kept = 0
    for i in range(distinct):
        score = scores[i]
        positions[kept], scores[kept], keys[kept] = positions[i], score, keys[i]
        kept += (score > floor) | ((score == floor) & (ties > 0))
        ties -= score == floor
    return kept, floor


@kernel
def _nth_largest(values: np.ndarray, n: int) -> tuple[float, int]:
    """The nth largest value, and how many of the largest n equal it. Overwrites `values`."""
    size = len(values)
    while True:
        pivot, larger, equal = values[(size * 618) // 1000], 0, 0
        for i in range(size):
            larger += values[i] > pivot
            equal += values[i] == pivot
        if larger < n <= larger + equal:
            return pivot, n - larger
        sign, kept = (1.0 if n <= larger else -1.0), 0
        for i in range(size):
            value = values[i]
            values[kept] = value
            kept += sign * value > sign * pivot
        size, n = kept, n if n <= larger else n - larger - equal
