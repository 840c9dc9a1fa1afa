"""Products of every feature with vectors over the samples: centred targets, or a model's residuals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from genoscale.jit import aligned, kernel
from genoscale.scan import bits
from genoscale.scan.moments import add_planes
from genoscale.scan.values import as_bits
from genoscale.store.matrix import Block
from genoscale.store.packed import pack_bits
from genoscale.transforms import Transform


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
        lanes = bits.lanes(self.numbers.dtype)
        tables = aligned((-(-len(self.numbers) // lanes), self.numbers.shape[1], lanes), self.numbers.dtype)
        for index, vector in enumerate(self.numbers):
            tables[index // lanes, :, index % lanes] = vector
        return tables

    @cached_property
    def floats(self) -> np.ndarray:
        return self.numbers.astype(np.float64)


def whole_numbers(values: np.ndarray, dtype: Any) -> np.ndarray:
    """Columns centred and put on one scale, as whole numbers whose columns sum to exactly 0.

    The scale is the finest at which each value fits int8, any sum fits int32, or any sum of products
    with counts below 8,192 is exact in float64.
    """
    centred = values - values.mean(axis=0)
    centred -= centred.mean(axis=0)  # what rounding left of a large mean
    if not (sizes := np.abs(centred)).any():
        return np.zeros(values.shape, dtype)
    scale = (
        126 / sizes.max()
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
        sums = bits.sum_vectors(packed.presence, vectors.used, vectors.tables)
        if len(packed.planes):
            planes = bits.sum_vectors(packed.planes, vectors.used, vectors.tables)
            add_planes(sums.T, planes.T, packed.owners, values(packed.values) - 1.0)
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
    for feature in range(len(sums)):
        for index in range(len(scores)):
            total = 0.0
            for vector in range(index * each, (index + 1) * each):
                total += sums[feature, np.uint64(vector)] ** 2
            scores[index, feature] = total
    for index in range(len(scores)):
        out, spread = scores[index], spreads[index]
        for feature in range(len(out)):
            square = min(out[feature] / (spread[feature] * norms[index]), 1.0)
            out[feature] = np.sqrt(square) if spread[feature] > 0 else np.nan
    return scores
