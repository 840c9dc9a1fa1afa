"""A matrix as Dask tasks over blocks of features, whether it lies in a store or in any other array."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from genoscale.compute import compute, share, task
from genoscale.kinds import Kind
from genoscale.store.layout import smallest_dtype
from genoscale.store.packed import Packed, pack_bits
from genoscale.store.profile import Profile

_SLAB_CELLS = 2**17


@dataclass(frozen=True)
class Block:
    """The features from position `start` on, across all samples."""

    start: int
    data: Packed | np.ndarray
    n_samples: int
    dtype: np.dtype

    def __len__(self) -> int:
        return len(self.data)

    @property
    def presence(self) -> np.ndarray:
        """Rows of bits, set where a count is not 0."""
        return self.data.presence if isinstance(self.data, Packed) else pack_bits(self.data)

    def carriers(self, used: np.ndarray) -> np.ndarray:
        """How many of the samples that `used` marks have each feature."""
        return np.bitwise_count(self.presence & pack_bits(used[None])).sum(axis=1, dtype=np.int64)

    def counts(self, rows: np.ndarray) -> np.ndarray:
        """The counts of some rows, which must ascend."""
        if isinstance(self.data, Packed):
            return self.data.unpack(rows, self.n_samples, self.dtype)
        return self.data[rows]

    def slabs(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The counts, few enough rows at a time to stay in the processor's cache."""
        step = max(1, _SLAB_CELLS // self.n_samples)
        for start in range(0, len(self), step):
            rows = slice(start, min(start + step, len(self)))
            yield (
                rows,
                self.counts(np.arange(start, rows.stop))
                if isinstance(self.data, Packed)
                else self.data[rows],
            )


class Stretch(NamedTuple):
    """The blocks that one task reads: an iterable of `Block`, or a delayed one."""

    blocks: Any
    n_features: int


class Matrix(ABC):
    """Features by samples. Blocks are `width` samples wide, and `columns` says where each of `samples` is in them.

    A `fingerprint` changes whenever the blocks do.
    """

    n_features: int
    samples: list[str]
    columns: np.ndarray
    width: int
    dtype: np.dtype
    fingerprint: str | None

    @property
    @abstractmethod
    def kind(self) -> Kind: ...

    @property
    @abstractmethod
    def profile(self) -> Profile:
        """Over the columns of the blocks."""

    @abstractmethod
    def stretches(self, presence_only: bool = False, holding: np.ndarray | None = None) -> list[Stretch]:
        """The matrix in order, or only the blocks `holding` some ascending positions."""

    @abstractmethod
    def names(self, positions: np.ndarray) -> np.ndarray:
        """The names of the features at some positions."""

    @abstractmethod
    def search(self, function: Callable[[list[str], int], Any]) -> list[Any]:
        """What a function makes of each run of names and the position of its first, in order."""

    def find(self, names: frozenset[str]) -> list[tuple[int, str]]:
        """The position and name of each feature that has one of these names, in order."""
        return [found for run in self.search(partial(_among, names)) for found in run]

    @abstractmethod
    def damage(self) -> list[str]:
        """Read everything. A line for each missing or altered file."""

    def measure(self, through: Callable[[np.ndarray], np.ndarray]) -> Profile:
        """In one pass, the profile of what a function makes of the counts."""
        tasks = [task(_profile, "check-values")(stretch.blocks, through) for stretch in self.stretches()]
        return Profile.joined(compute(tasks, "Checking the values"))

    def gather(self, positions: np.ndarray, columns: np.ndarray) -> Any:
        """A delayed array of the counts of some features, which must ascend, in some columns."""
        if not len(positions):
            return share(np.empty((0, len(columns)), np.uint8), "pool")
        read = task(_gather, "gather-pool")
        return task(np.concatenate, "pool")(
            [read(one.blocks, positions, columns) for one in self.stretches(holding=positions)]
        )


def _profile(blocks: Iterable[Block], through: Callable[[np.ndarray], np.ndarray]) -> Profile:
    return Profile.joined(Profile.of(through(counts)) for block in blocks for _, counts in block.slabs())


def within(positions: np.ndarray, start: int, stop: int) -> np.ndarray:
    return positions[slice(*np.searchsorted(positions, [start, stop]))] - start


def _among(wanted: frozenset[str], names: list[str], start: int) -> list[tuple[int, str]]:
    return [] if wanted.isdisjoint(names) else [one for one in enumerate(names, start) if one[1] in wanted]


def _gather(blocks: Iterable[Block], positions: np.ndarray, columns: np.ndarray) -> np.ndarray:
    rows = [block.counts(within(positions, block.start, block.start + len(block))) for block in blocks]
    return in_columns(rows, columns)


def in_columns(pieces: list[np.ndarray], columns: np.ndarray) -> np.ndarray:
    """Laid end to end, in the smallest dtype."""
    counts = np.concatenate([piece.take(columns, axis=1) for piece in pieces])
    return counts if counts.dtype.kind == "f" else counts.astype(smallest_dtype(counts), copy=False)
