"""Sums and sums of squares of each feature of a block in each group of samples, from bits or from values."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genoscale.jit import kernel
from genoscale.scan import bits
from genoscale.store.matrix import Block
from genoscale.store.packed import Packed
from genoscale.transforms import Transform


@dataclass(frozen=True)
class Groups:
    """The group of each column of a block, from 0 to `count - 1`; -1 leaves a sample out."""

    codes: np.ndarray
    count: int

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=self.count)

    @cached_property
    def members(self) -> np.ndarray:
        """The samples, group by group."""
        return np.argsort(self.codes, kind="stable")[np.count_nonzero(self.codes < 0) :].astype(np.uint32)

    @cached_property
    def masks(self) -> bits.Masks:
        samples, n_words = self.members.astype(np.int64), len(self.codes) // 64 + 1
        cells, firsts = np.unique(
            self.codes[samples].astype(np.int64) * n_words + samples // 64, return_index=True
        )
        masks = np.bitwise_or.reduceat(np.uint64(1) << (samples % 64).astype(np.uint64), firsts)
        starts = np.searchsorted(cells, np.arange(self.count + 1) * n_words)
        return bits.Masks(
            starts, cells % n_words, masks, np.ones(self.count, np.int64), np.arange(self.count)
        )


_NONE = np.empty((0, 0))


class Moments(NamedTuple):
    """Sums of `x - shift` and of its square, as groups by features. They are exact for whole numbers.

    `squares` has no rows where they equal the sums, and `shifts` none where nothing was shifted.
    """

    sums: np.ndarray
    squares: np.ndarray = _NONE
    shifts: np.ndarray = _NONE


def of_bits(packed: Packed, groups: Groups) -> Moments:
    """The moments of presence."""
    return Moments(bits.count_by_group(packed.presence, groups.masks))


def of_repeats(
    packed: Packed, present: Moments, groups: Groups, transform: Transform
) -> tuple[np.ndarray, Moments]:
    """The features that have counts above 1, and their moments."""
    features, owners = np.unique(packed.owners, return_inverse=True)
    planes, values = bits.count_by_group(packed.planes, groups.masks), transform.summable(packed.values)
    sums = present.sums.take(features, axis=1)
    squares = sums.copy()
    add_planes(sums, planes, owners, values - 1.0)
    add_planes(squares, planes, owners, np.square(values, dtype=np.float64) - 1)
    return features, Moments(sums, squares)


def of_values(block: Block, groups: Groups, transform: Transform) -> Moments:
    # Large values would cancel in a variance, so each group's first value is taken from the rest.
    shifted = not transform.sums_exactly(block.dtype)
    moments = np.empty((3, groups.count, len(block)))
    for rows, counts in block.slabs():
        _sum_groups(transform.summable(counts), groups.members, groups.sizes, shifted, moments, rows.start)
    return Moments(*moments[: 2 + shifted])


@kernel
def add_planes(totals: np.ndarray, planes: np.ndarray, owners: np.ndarray, factors: np.ndarray) -> None:
    """Add each plane's totals, times its factor, to those of its feature."""
    for group in range(len(totals)):
        for plane, owner in enumerate(owners):
            totals[group, owner] += factors[plane] * planes[group, plane]


@kernel
def _sum_groups(
    values: np.ndarray, members: np.ndarray, sizes: np.ndarray, shifted: bool, out: np.ndarray, offset: int
) -> None:
    for feature in range(len(values)):
        row, at = values[feature], np.uint64(0)
        one, two = np.uint64(1), np.uint64(2)
        for group, size in enumerate(sizes):
            stop = at + np.uint64(size)
            shift = np.float64(row[members[at]]) if shifted and size else 0.0
            # Two chains of additions run side by side.
            even = odd = even_squares = odd_squares = 0.0
            while at + two <= stop:
                a, b = np.float64(row[members[at]]) - shift, np.float64(row[members[at + one]]) - shift
                even, odd = even + a, odd + b
                even_squares, odd_squares = even_squares + a * a, odd_squares + b * b
                at += two
            if at < stop:
                a = np.float64(row[members[at]]) - shift
                even, even_squares, at = even + a, even_squares + a * a, stop
            out[0, group, offset + feature] = even + odd
            out[1, group, offset + feature] = even_squares + odd_squares
            out[2, group, offset + feature] = shift
