"""A matrix as Dask tasks over blocks of features, whether it lies in a store or in any other array."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import numpy as np

from genoscale.compute import compute, share, task, thread_count
from genoscale.errors import GenoscaleError
from genoscale.store.layout import Layout, smallest_dtype
from genoscale.store.packed import Packed
from genoscale.store.read import Store

_MAX_BLOCKS_PER_TASK = 64


@dataclass(frozen=True)
class Block:
    """The features from position `start` on, across all samples."""

    start: int
    data: Packed | np.ndarray
    n_samples: int
    dtype: np.dtype

    def __len__(self) -> int:
        return len(self.data)

    def counts(self, rows: np.ndarray) -> np.ndarray:
        """The counts of some rows, which must ascend."""
        if isinstance(self.data, Packed):
            return self.data.unpack(rows, self.n_samples, self.dtype)
        return self.data[rows]


class Part(NamedTuple):
    """The blocks that one task reads: an iterable of `Block`, or a delayed one."""

    blocks: Any
    n_features: int


class Matrix(ABC):
    """Features by samples."""

    n_features: int
    samples: list[str]
    dtype: np.dtype
    attributes: dict[str, Any]

    @abstractmethod
    def parts(self, presence_only: bool = False, holding: np.ndarray | None = None) -> list[Part]:
        """The matrix in order, or only the blocks `holding` some ascending positions."""

    @abstractmethod
    def names(self, positions: np.ndarray) -> np.ndarray:
        """The names of the features at some positions."""

    @abstractmethod
    def find(self, names: frozenset[str]) -> list[tuple[int, str]]:
        """The position and name of each feature that has one of these names, in order."""

    @cached_property
    def holds_counts(self) -> bool:
        """Whether every value is a whole number of zero or more."""
        check = task(_all_counts, "check-values")
        return self.dtype.kind == "u" or all(compute([check(part.blocks) for part in self.parts()]))

    def gather(self, positions: np.ndarray, samples: np.ndarray) -> Any:
        """A delayed array of the counts of some features, which must ascend, in some samples."""
        if not len(positions):
            return share(np.empty((0, len(samples)), np.uint8), "pool")
        parts = self.parts(holding=positions)
        pieces = [task(_gather, "gather-pool")(part.blocks, positions, samples) for part in parts]
        return task(np.concatenate, "pool")(pieces)


class StoreMatrix(Matrix):
    def __init__(self, store: Store, samples: Sequence[str] | None = None) -> None:
        self.store, self.attributes = store, store.attributes
        self.n_features, self.dtype = store.layout.n_features, store.layout.dtype
        self.samples = list(store.samples if samples is None else samples)
        self.holds_counts = self.dtype.kind == "u"  # a store has the smallest dtype

    def parts(self, presence_only: bool = False, holding: np.ndarray | None = None) -> list[Part]:
        layout = self.store.layout
        return [
            Part(_StoredBlocks(self.store, run, presence_only), sum(b - a for a, b in map(layout.span, run)))
            for run in self._runs(holding)
        ]

    def names(self, positions: np.ndarray) -> np.ndarray:
        wanted, inverse = np.unique(positions, return_inverse=True)
        tasks = [task(_read_names, "read-names")(self.store, run, wanted) for run in self._runs(wanted)]
        return np.concatenate([np.empty(0, object), *compute(tasks)])[inverse]

    def find(self, names: frozenset[str]) -> list[tuple[int, str]]:
        wanted = share(names, "names")
        tasks = [task(_find_stored, "find-names")(self.store, run, wanted) for run in self._runs(None)]
        return [found for run in compute(tasks, "Finding the model's features") for found in run]

    def damage(self) -> list[str]:
        """A line for each missing or altered file."""
        tasks = [task(Store.damage, "verify")(self.store, run) for run in self._runs(None)]
        return [line for lines in compute(tasks, "Verifying") for line in lines]

    def _runs(self, holding: np.ndarray | None) -> list[tuple[int, ...]]:
        """A block takes milliseconds, so a task reads a run of them, and each thread gets a few tasks."""
        layout, threads = self.store.layout, thread_count()
        blocks = (
            np.arange(layout.n_blocks) if holding is None else np.unique(holding // layout.chunk_features)
        )
        n_tasks = threads * max(4, -(-len(blocks) // (threads * _MAX_BLOCKS_PER_TASK)))
        return [tuple(run.tolist()) for run in np.array_split(blocks, n_tasks) if len(run)]


class ArrayMatrix(Matrix):
    """Counts in a Dask array, or in anything whose slices of rows NumPy can read."""

    def __init__(self, counts: Any, samples: Sequence[str], names: Any = None) -> None:
        if counts.dtype.kind not in "biuf":
            raise GenoscaleError(f"The counts must be numbers, not {counts.dtype}.")
        self.n_features, self.samples, self._names, self.attributes = (
            counts.shape[0],
            list(samples),
            names,
            {},
        )
        self.dtype = np.dtype({"?": np.uint8, "e": np.float32}.get(counts.dtype.char, counts.dtype.name))
        rows = Layout.plan(self.n_features, len(samples), self.dtype).chunk_features
        if dask.is_dask_collection(counts):
            # Keep the edges of the source's chunks, so that each is read once.
            sizes = [min(rows, size - done) for size in counts.chunks[0] for done in range(0, size, rows)]
            self._pieces = counts.rechunk((tuple(sizes), -1)).to_delayed().ravel().tolist()
            self._edges = np.cumsum([0, *sizes])
        else:
            self._edges = np.array([*range(0, self.n_features, rows), self.n_features])
            self._pieces = [share(_Rows(counts[a:b]), "counts") for a, b in pairwise(self._edges)]

    def parts(self, presence_only: bool = False, holding: np.ndarray | None = None) -> list[Part]:
        edges = self._edges.tolist()
        every = range(len(self._pieces))
        wanted = (
            every if holding is None else np.unique(np.searchsorted(edges, holding, "right") - 1).tolist()
        )
        as_block = task(_as_blocks, "read-counts")
        return [
            Part(as_block(self._pieces[i], edges[i], self.dtype), edges[i + 1] - edges[i]) for i in wanted
        ]

    def names(self, positions: np.ndarray) -> np.ndarray:
        wanted, inverse = np.unique(positions, return_inverse=True)
        names = wanted if self._names is None or not len(wanted) else np.asarray(self._names[wanted])
        return np.array([str(name) for name in names], object)[inverse]

    def find(self, names: frozenset[str]) -> list[tuple[int, str]]:
        spans = pairwise([*range(0, self.n_features, 2**20), self.n_features])
        return [found for a, b in spans for found in _find(self.names(np.arange(a, b)), a, names)]


@dataclass(frozen=True)
class _StoredBlocks:
    store: Store
    indices: tuple[int, ...]
    presence_only: bool

    def __iter__(self) -> Iterator[Block]:
        layout = self.store.layout
        for index in self.indices:
            data = self.store.fastest(index, self.presence_only)
            yield Block(layout.span(index)[0], data, layout.n_samples, layout.dtype)


class _Rows:
    """Rows that are read, or made dense, only inside their task."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows


def _as_blocks(piece: Any, start: int, dtype: np.dtype) -> list[Block]:
    rows = piece.rows if isinstance(piece, _Rows) else piece
    counts = np.ascontiguousarray(rows.toarray() if hasattr(rows, "toarray") else rows, dtype)
    if dtype.kind == "f" and not np.isfinite(counts).all():
        row, column = np.argwhere(~np.isfinite(counts))[0]
        raise GenoscaleError(
            f"The counts hold {counts[row, column]} at feature {start + row}, sample {column} (counted from 0). "
            "Fill or drop missing values first."
        )
    return [Block(start, counts, counts.shape[1], dtype)]


def _all_counts(blocks: Iterable[Block]) -> bool:
    return all(isinstance(block.data, Packed) or smallest_dtype(block.data).kind == "u" for block in blocks)


def _within(positions: np.ndarray, start: int, stop: int) -> np.ndarray:
    return positions[slice(*np.searchsorted(positions, [start, stop]))] - start


def _gather(blocks: Iterable[Block], positions: np.ndarray, samples: np.ndarray) -> np.ndarray:
    rows = [block.counts(_within(positions, block.start, block.start + len(block))) for block in blocks]
    counts = np.concatenate([piece.take(samples, axis=1) for piece in rows])
    return counts if counts.dtype.kind == "f" else counts.astype(smallest_dtype(counts), copy=False)


def _read_names(store: Store, blocks: Sequence[int], positions: np.ndarray) -> np.ndarray:
    spans = [_within(positions, *store.layout.span(i)) for i in blocks]
    return np.array(
        [name for i, rows in zip(blocks, spans, strict=True) for name in store.some_names(i, rows)], object
    )


def _find(names: np.ndarray, start: int, wanted: frozenset[str]) -> list[tuple[int, str]]:
    listed = names.tolist()
    return (
        []
        if wanted.isdisjoint(listed)
        else [found for found in enumerate(listed, start) if found[1] in wanted]
    )


def _find_stored(store: Store, blocks: Sequence[int], wanted: frozenset[str]) -> list[tuple[int, str]]:
    return [found for i in blocks for found in _find(store.names(i), store.layout.span(i)[0], wanted)]
