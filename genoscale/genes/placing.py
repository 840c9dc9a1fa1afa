"""Find where on a reference a point of a sequence belongs, from the bases around it."""

from dataclasses import dataclass

import numpy as np

from genoscale.compute import compute, share, task
from genoscale.hashing import GOLDEN
from genoscale.jit import kernel
from genoscale.sequence.dna import NOT_A_BASE, as_codes

ALTERNATIVES = 4
_SEED, _NEAR, _FAR_STEP = 14, 30, 4
# A match scores 1 and a mismatch -2. Chance rarely gives a stretch of these scores.
_DROP, _LEAST_STRETCH, _LEAST_SHORT, _LEAST_LONG, _SHORTEST = 14, 20, 22, 26, 16
_INDEL, _SLACK = 100, 8
# Numba would compile a callee once more for each literal.
_BACK, _ZERO, _ON = np.arange(-1, 2)
_MOST_HITS, _MOST_STRETCHES, _AT_ONCE = 200, 256, 2**13


@dataclass(frozen=True)
class Placements:
    """`places` has up to `ALTERNATIVES` equally good places for each point, then -1.

    Of the first: whether it is on the `forward` strand, and whether the bases at the point are `aligned` there.
    """

    places: np.ndarray
    forward: np.ndarray
    aligned: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return (self.places >= 0).sum(axis=1)


def place(reference: np.ndarray, sequences: list[str], points: np.ndarray) -> Placements:
    """A point must lie in a stretch that matches the reference, or between two that match it near each other."""
    index = share((reference, *_index(reference)), "reference")
    batches = [slice(start, start + _AT_ONCE) for start in range(0, len(sequences), _AT_ONCE)]
    found = compute(
        [task(_place_batch, "place")(index, sequences[own], points[own]) for own in batches], "Placing"
    )
    table = np.concatenate([np.empty((0, ALTERNATIVES + 2), np.int64), *found])
    return Placements(table[:, :ALTERNATIVES], table[:, -2] == 0, table[:, -1] == 1)


def _place_batch(index: tuple[np.ndarray, ...], sequences: list[str], points: np.ndarray) -> np.ndarray:
    codes, starts, stops = as_codes(sequences)
    other = np.where(codes == NOT_A_BASE, codes, codes ^ 3)[::-1].copy()
    table = np.full((len(sequences), ALTERNATIVES + 2), -1, np.int64)
    _place(*index, codes, other, starts, stops, points, table)
    return table


@kernel(forceinline=True, _nrt=False)
def _slot(key: int, heads: np.ndarray) -> np.int64:
    return np.int64((np.uint64(key) * GOLDEN) >> np.uint64(34)) & (len(heads) - 1)


@kernel
def _index(reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A chained hash table of the places at which seeds start."""
    size, key, run = 1024, 0, 0
    while size < len(reference):
        size *= 2
    heads, chain = np.zeros(size, np.uint32), np.empty(len(reference), np.uint32)
    for end in range(len(reference)):
        run = 0 if reference[end] == NOT_A_BASE else run + 1
        key = ((key << 2) | (reference[end] & 3)) & (4**_SEED - 1)
        if run >= _SEED:
            slot = _slot(key, heads)
            chain[end + 1 - _SEED], heads[slot] = heads[slot], end + 2 - _SEED
    return heads, chain


@kernel(_nrt=False)
def _extend(query: np.ndarray, at: int, reference: np.ndarray, shift: int, step: int) -> tuple[int, int]:
    """The best score from `at` on in one direction, and the number of bases that give it."""
    score = best = length = n = 0
    while 0 <= at < len(query) and 0 <= at + shift < len(reference) and score > best - _DROP:
        if reference[at + shift] == NOT_A_BASE:
            break
        score, at, n = score + (1 if query[at] == reference[at + shift] else -2), at + step, n + 1
        if score > best:
            best, length = score, n
    return best, length


@kernel(_nrt=False)
def _stretches(
    reference: np.ndarray, heads: np.ndarray, chain: np.ndarray, query: np.ndarray, point: int, strand: int,
    found: np.ndarray, n: int,
) -> int:  # fmt: skip
    """Add rows of strand, the place that the point would have, start and stop from the point, and score."""
    key, first = 0, n
    for end in range(len(query)):
        key, at = ((key << 2) | (query[end] & 3)) & (4**_SEED - 1), end + 1 - _SEED
        if at < 0 or (at % _FAR_STEP and abs(at - point) > _NEAR):
            continue
        hit, tried = np.int64(heads[_slot(key, heads)]) - 1, 0
        while hit >= 0 and tried < _MOST_HITS and n < len(found):
            place, is_new = (
                hit - at + point,
                reference[hit] == query[at] and reference[hit + 7] == query[at + 7],
            )
            for row in range(first, n if is_new else first):
                is_new &= found[row, 1] != place or not found[row, 2] <= at - point < found[row, 3]
            if is_new:
                right, after = _extend(query, at, reference, hit - at, _ON)
                left, before = _extend(query, at - 1, reference, hit - at, _BACK)
                if right >= _SEED and left + right >= min(_LEAST_STRETCH, len(query)):
                    found[n, 0], found[n, 1], found[n, 4] = strand, place, left + right
                    found[n, 2], found[n, 3] = at - before - point, at + after - point
                    n += 1
            hit, tried = np.int64(chain[hit]) - 1, tried + 1
    return n


@kernel
def _place(
    reference: np.ndarray, heads: np.ndarray, chain: np.ndarray, codes: np.ndarray, other: np.ndarray,
    starts: np.ndarray, stops: np.ndarray, points: np.ndarray, table: np.ndarray,
) -> None:  # fmt: skip
    found, totals = np.empty((_MOST_STRETCHES, 5), np.int64), np.empty(_MOST_STRETCHES, np.int64)
    for i in range(len(starts)):
        length, turned = stops[i] - starts[i], other[len(other) - stops[i] : len(other) - starts[i]]
        n = _stretches(reference, heads, chain, codes[starts[i] : stops[i]], points[i], _ZERO, found, _ZERO)
        n = _stretches(reference, heads, chain, turned, length - 1 - points[i], _ON, found, n)
        highest = 0
        for row in range(n):
            totals[row] = _total(found, n, row)
            highest = max(highest, totals[row])
        if highest < max(_SHORTEST, min(length, _LEAST_SHORT if length < 100 else _LEAST_LONG)):
            continue
        count = 0
        for wanted in range(highest, highest - max(4, highest // 100) - 1, -1):
            for row in range(n):
                if totals[row] == wanted and count < ALTERNATIVES:
                    table[i, count], count = max(0, found[row, 1]), count + 1
                    if count == 1:
                        table[i, -2], table[i, -1] = found[row, 0], found[row, 2] <= 0 < found[row, 3]


@kernel(_nrt=False)
def _total(found: np.ndarray, n: int, row: int) -> int:
    """The score of all the stretches of one place; 0 if they miss the point, or if another speaks for them."""
    total, start, stop = 0, _SLACK + 1, -_SLACK - 1
    distance = max(found[row, 2], 1 - found[row, 3], 0)
    for other in range(n):
        if found[other, 0] == found[row, 0] and abs(found[other, 1] - found[row, 1]) <= _INDEL:
            own = max(found[other, 2], 1 - found[other, 3], 0)
            if (own, -found[other, 4], other) < (distance, -found[row, 4], row):
                return 0
            total, start, stop = (
                total + found[other, 4],
                min(start, found[other, 2]),
                max(stop, found[other, 3]),
            )
    return total if start <= _SLACK and stop >= -_SLACK else 0
