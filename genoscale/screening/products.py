"""Products of every feature with vectors over the samples: centred targets, or a model's residuals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from genoscale.jit import aligned, kernel
from genoscale.screening import bits
from genoscale.screening.moments import add_planes
from genoscale.screening.values import as_bits, scanned, slabs
from genoscale.store.matrix import Block
from genoscale.store.packed import pack_bits


@dataclass(frozen=True)
class Vectors:
    """Whole numbers, as vectors by samples, so that products are exact in any order. Each vector sums to 0."""

    numbers: np.ndarray

    @cached_property
    def used(self) -> np.ndarray:
        return pack_bits(np.atleast_2d(self.numbers.any(axis=0)))[0]

    @cached_property
    def tables(self) -> np.ndarray:
        """The vectors as `bits.sum_vectors` takes them."""
        tables = aligned(
            (-(-len(self.numbers) // bits.LANES), self.numbers.shape[1], bits.LANES), self.numbers.dtype
        )
        for index, vector in enumerate(self.numbers):
            tables[index // bits.LANES, :, index % bits.LANES] = vector
        return tables

    @cached_property
    def floats(self) -> np.ndarray:
        return self.numbers.astype(np.float64)


def whole_numbers(values: np.ndarray, dtype: Any) -> np.ndarray:
    """Columns centred and put on one scale, as whole numbers whose columns sum to exactly 0.

    The scale is the finest at which any sum fits int32 or, for int64, stays exact in float64.
    """
    centred = values - values.mean(axis=0)
    largest = np.abs(centred).sum(axis=0).max()
    if not largest:
        return np.zeros(values.shape, dtype)
    numbers = np.rint(centred / largest * 2.0 ** (30 if dtype == np.int32 else 50)).astype(np.int64)
    each, rest = np.divmod(numbers.sum(axis=0), len(numbers))
    return (numbers - each - (np.arange(len(numbers))[:, None] < rest)).astype(dtype)


def products(block: Block, vectors: Vectors, transform: str) -> np.ndarray:
    """Vectors by features."""
    count = len(vectors.numbers)
    if (packed := as_bits(block, transform)) is not None:
        sums = bits.sum_vectors(packed.presence, vectors.used, vectors.tables, count)
        if len(packed.planes):
            planes = bits.sum_vectors(packed.planes, vectors.used, vectors.tables, count)
            add_planes(sums, planes, packed.owners, scanned(packed.values, transform) - 1.0)
        return sums
    sums = np.empty((count, len(block)))
    for rows, values in slabs(np.asarray(block.data), transform):
        _multiply(values, vectors.floats, sums, rows.start)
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
def _multiply(values: np.ndarray, vectors: np.ndarray, out: np.ndarray, offset: int) -> None:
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
                out[vector, offset + first + i] = dots[i]


@kernel
def correlations(sums: np.ndarray, spreads: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """Absolute correlations as training sets by features; NaN where a feature is constant.

    A training set with several vectors, one for each class, pools them.
    """
    each = len(sums) // len(spreads)
    scores = np.zeros(spreads.shape)
    for index in range(len(scores)):
        out, spread = scores[index], spreads[index]
        for vector in range(index * each, (index + 1) * each):
            for feature in range(len(out)):
                out[feature] += sums[vector, feature] ** 2
        for feature in range(len(out)):
            square = min(out[feature] / (spread[feature] * norms[index]), 1.0)
            out[feature] = np.sqrt(square) if spread[feature] > 0 else np.nan
    return scores
