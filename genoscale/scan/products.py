"""Products of every feature with vectors over the samples: centred targets, or a model's residuals."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features

from genoscale.jit import aligned, kernel
from genoscale.scan import bits, visits
from genoscale.scan.moments import add_planes
from genoscale.scan.values import as_bits
from genoscale.store.matrix import Block
from genoscale.store.packed import pack_bits
from genoscale.transforms import Transform

_KEPT = 0.98


@dataclass(frozen=True)
class Vectors:
    """Whole numbers, as vectors by samples, so that products are exact in any order. Each vector sums to 0."""

    numbers: np.ndarray

    @cached_property
    def used(self) -> np.ndarray:
        return pack_bits(np.atleast_2d(self.numbers.any(axis=0)))[0]

    @cached_property
    def tables(self) -> np.ndarray:
        """The vectors as `visits.sum_vectors` takes them."""
        lanes = visits.lanes(self.numbers.dtype)
        tables = aligned((-(-len(self.numbers) // lanes), self.numbers.shape[1], lanes), self.numbers.dtype)
        for index, vector in enumerate(self.numbers):
            tables[index // lanes, :, index % lanes] = vector
        return tables

    @cached_property
    def digits(self) -> bits.Masks:
        """A group of samples for each binary digit of each vector. The highest digit counts negatively."""
        places = [(i, place) for i, count in enumerate(self._n_digits) for place in range(count)]
        masks = pack_bits(np.array([self.numbers[i] >> place & 1 for i, place in places], np.uint8))
        factors = [(-1 if place + 1 == self._n_digits[i] else 1) << place for i, place in places]
        group, word = np.nonzero(masks)
        starts = np.searchsorted(group, np.arange(len(places) + 1))
        return bits.Masks(
            starts, word.copy(), masks[group, word], np.array(factors), np.array(places)[:, 0].copy()
        )

    @cached_property
    def _n_digits(self) -> list[int]:
        return [int(np.abs(vector, dtype=np.int64).max()).bit_length() + 1 for vector in self.numbers]

    def times(self, rows: np.ndarray) -> np.ndarray:
        """Rows of bits by vectors, in the quicker of two ways: by binary digits, or by visiting samples."""
        n_tables, n_words = -(-len(self.numbers) // visits.lanes(self.numbers.dtype)), len(self.used)
        # In visits. Finding the samples to visit costs about three for each word.
        cost = sum(self._n_digits) * n_words / _counts_in_a_visit() - 3 * n_words
        if cost < 0 or cost < visits.usual_visits(rows, self.used) * (1 + n_tables) / 2:
            return bits.count_by_group(rows, self.digits).T
        return visits.sum_vectors(rows, self.used, self.tables)

    @cached_property
    def floats(self) -> np.ndarray:
        return self.numbers.astype(np.float64)


@cache
def _counts_in_a_visit() -> int:
    """How many words' bits the processor counts in the time that it takes to add one sample's vectors."""
    return 34 if get_host_cpu_features().get("avx512vpopcntdq") else 7


def coarse_numbers(values: np.ndarray) -> np.ndarray:
    """`whole_numbers` with as few binary digits as keep nearly all of the variance."""
    centred = values - values.mean(axis=0)
    for largest in (14, 30, 62, 126):
        numbers = whole_numbers(values, np.int8, largest)
        kept = np.square((numbers * centred).sum())
        if kept >= _KEPT * np.square(numbers, dtype=float).sum() * np.square(centred).sum():
            return numbers
    # Residuals of many classes are bounded, so bytes will do.
    return numbers if values.shape[1] > 1 else whole_numbers(values, np.int32)


def whole_numbers(values: np.ndarray, dtype: Any, largest: int = 126) -> np.ndarray:
    """Columns centred and put on one scale, as whole numbers whose columns sum to exactly 0.

    The scale is the finest at which each int8 is within `largest` + 1, any sum fits int32, or any sum of products
    with counts below 8,192 is exact in float64.
    """
    centred = values - values.mean(axis=0)
    centred -= centred.mean(axis=0)  # what rounding left of a large mean
    if not (sizes := np.abs(centred)).any():
        return np.zeros(values.shape, dtype)
    scale = (
        largest / sizes.max()
        if dtype == np.int8
        else 2.0 ** (30 if dtype == np.int32 else 40) / sizes.sum(axis=0).max()
    )
    # Rounding the running sum hands each value's error on to the next.
    running = np.rint(np.cumsum(centred * scale, axis=0))
    running[-1] = 0
    return np.diff(running, axis=0, prepend=0).astype(dtype)


def products(block: Block, vectors: Vectors, transform: Transform, squared: bool = False) -> np.ndarray:
    """Features by vectors; further columns may follow."""

    def values(counts: np.ndarray) -> np.ndarray:
        return np.square(transform.summable(counts), dtype=float) if squared else transform.summable(counts)

    if (packed := as_bits(block, transform)) is not None:
        sums = vectors.times(packed.presence)
        if len(packed.planes):
            planes = vectors.times(packed.planes)
            add_planes(sums.T[: len(vectors.numbers)], planes.T, packed.owners, values(packed.values) - 1.0)
        return sums
    sums = np.empty((len(block), len(vectors.numbers)))
    for rows, counts in block.slabs():
        _multiply(values(counts), vectors.floats, sums[rows])
    return sums


@kernel(fastmath={"reassoc", "contract"})
def _dots(rows: np.ndarray, vector: np.ndarray) -> tuple[float, float, float, float]:
    a = b = c = d = 0.0
    for sample in range(len(vector)):
        a += rows[0, sample] * vector[sample]
        b += rows[1, sample] * vector[sample]
        c += rows[2, sample] * vector[sample]
        d += rows[3, sample] * vector[sample]
    return a, b, c, d


@kernel
def _multiply(values: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """Unlike BLAS, this rounds a feature's products alike wherever it lies in a block."""
    rows = np.zeros((4, values.shape[1]))
    for first in range(0, len(values), 4):
        size = min(4, len(values) - first)
        for i in range(size):
            source, row = values[first + i], rows[i]
            shift = np.float64(source[0])  # changes no product, and keeps a large mean from cancelling
            for sample in range(len(row)):
                row[sample] = np.float64(source[sample]) - shift
        for vector in range(len(vectors)):
            dots = _dots(rows, vectors[vector])
            for i in range(size):
                out[first + i, vector] = dots[i]


@kernel
def correlations(sums: np.ndarray, each: int, spreads: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """Absolute correlations as training sets by features; NaN where a feature is constant.

    A training set has `each` vectors, one for each class, and pools them.
    """
    scores = np.empty(spreads.shape)
    if each > 1:
        for feature in range(len(sums)):
            for index in range(len(scores)):
                total = 0.0
                for vector in range(index * each, (index + 1) * each):
                    total += sums[feature, np.uint64(vector)] ** 2
                scores[index, feature] = total
    for index in range(len(scores)):
        out, spread = scores[index], spreads[index]
        for feature in range(len(out)):
            total = out[feature] if each > 1 else sums[feature, index] ** 2
            square = min(total / (spread[feature] * norms[index]), 1.0)
            out[feature] = np.sqrt(square) if spread[feature] > 0 else np.nan
    return scores
