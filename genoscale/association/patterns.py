"""The distinct patterns that are common enough to test, and passes over their values."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from genoscale.compute import compute, share, task
from genoscale.scan.patterns import Patterns
from genoscale.store.matrix import Block, Matrix, within
from genoscale.transforms import Transform

_CELLS = 2**21


@dataclass(frozen=True)
class Reader:
    """Transformed values in some `columns` of the blocks. The transform is bound to all the columns."""

    columns: np.ndarray
    transform: Transform

    def values(self, block: Block, rows: np.ndarray) -> np.ndarray:
        return self.transform.compact(block.counts(rows)).take(self.columns, axis=1)

    def batches(self, blocks: Iterable[Block], positions: np.ndarray) -> Iterator[np.ndarray]:
        for block in blocks:
            rows, step = (
                within(positions, block.start, block.start + len(block)),
                max(256, _CELLS // block.n_samples),
            )
            yield from (self.values(block, rows[start : start + step]) for start in range(0, len(rows), step))


@dataclass(frozen=True)
class Tested:
    """Each pattern is known by the position of its first feature. `members` are all the features, by pattern."""

    matrix: Matrix
    reader: Reader
    positions: np.ndarray
    members: np.ndarray
    member_starts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def find(cls, matrix: Matrix, reader: Reader, min_prevalence: float) -> "Tested":
        """At least that share of the samples must lie above a feature's lowest value, and below its highest."""
        patterns = Patterns(np.isin(np.arange(matrix.width), reader.columns), reader.transform.presence_only)
        least = max(1, int(np.ceil(min_prevalence * len(reader.columns) - 1e-9)))
        stretches = matrix.stretches(patterns.presence_only)
        found = compute(
            [task(_keys, "patterns")(one.blocks, reader, patterns, least) for one in stretches],
            "Finding patterns",
        )
        positions, keys = (np.concatenate([own[i] for own in found]) for i in (0, 1))
        order = np.argsort(keys, kind="stable")
        members, keys = positions[order], keys[order]
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
        order = np.argsort(members[starts])
        return cls(
            matrix,
            reader,
            members[starts][order],
            members,
            starts[order],
            np.diff(starts, append=len(keys))[order],
        )

    def features(self, pattern: int) -> np.ndarray:
        return self.members[self.member_starts[pattern] :][: self.sizes[pattern]]

    def tasks(
        self, function: Callable[..., Any], name: str, patterns: Any = slice(None), *more: Any
    ) -> list[Any]:
        """Delayed calls of `function(batches of values, *more)`, which go through some ascending patterns in order."""
        positions = self.positions[patterns]
        shared, stretches = (
            share((self.reader, positions), "patterns"),
            self.matrix.stretches(self.reader.transform.presence_only, positions),
        )
        return [task(_apply, name)(function, one.blocks, shared, *more) for one in stretches]


def _apply(
    function: Callable[..., Any], blocks: Iterable[Block], shared: tuple[Reader, np.ndarray], *more: Any
) -> Any:
    return function(shared[0].batches(blocks, shared[1]), *more)


def _keys(
    blocks: Iterable[Block], reader: Reader, patterns: Patterns, least: int
) -> tuple[np.ndarray, np.ndarray]:
    positions, keys, n = [], [], len(reader.columns)
    for block in blocks:
        if patterns.presence_only:
            counts = block.carriers(patterns.used)
            rarer = np.minimum(counts, n - counts)
        else:
            rarer = np.concatenate([_rarer(slab.take(reader.columns, axis=1)) for _, slab in block.slabs()])
        positions.append(block.start + (rows := np.flatnonzero(rarer >= least)))
        keys.append(patterns.keys(block, rows))
    return np.concatenate(positions), np.concatenate(keys)


def _rarer(counts: np.ndarray) -> np.ndarray:
    above, below = counts > counts.min(axis=1, keepdims=True), counts < counts.max(axis=1, keepdims=True)
    return np.minimum(above.sum(axis=1), below.sum(axis=1))
