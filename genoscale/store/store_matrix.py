"""A store as a matrix, on the fast path."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from genoscale.compute import compute, share, task, thread_count
from genoscale.kinds import Kind
from genoscale.store.matrix import Block, Matrix, Stretch, within
from genoscale.store.profile import Profile
from genoscale.store.reading import Store

_MAX_BLOCKS_PER_TASK = 64


class StoreMatrix(Matrix):
    """All of a store's samples, or those in some `columns` under the names `samples`."""

    def __init__(
        self, store: Store, samples: Sequence[str] | None = None, columns: np.ndarray | None = None
    ) -> None:
        self.store, self.fingerprint = store, store.fingerprint
        self.n_features, self.width, self.dtype = (
            store.layout.n_features,
            store.layout.n_samples,
            store.layout.dtype,
        )
        self.samples = list(store.samples if samples is None else samples)
        self.columns = np.arange(self.width) if columns is None else columns

    @property
    def kind(self) -> Kind:
        return self.store.kind

    @property
    def profile(self) -> Profile:
        return self.store.profile

    def stretches(self, presence_only: bool = False, holding: np.ndarray | None = None) -> list[Stretch]:
        layout = self.store.layout
        return [
            Stretch(
                _StoredBlocks(self.store, run, presence_only), sum(b - a for a, b in map(layout.span, run))
            )
            for run in self._runs(holding)
        ]

    def names(self, positions: np.ndarray) -> np.ndarray:
        wanted, inverse = np.unique(positions, return_inverse=True)
        tasks = [task(_read_names, "read-names")(self.store, run, wanted) for run in self._runs(wanted)]
        return np.concatenate([np.empty(0, object), *compute(tasks)])[inverse]

    def search(self, function: Callable[[list[str], int], Any]) -> list[Any]:
        shared = share(function, "sought")
        tasks = [task(_search, "search-names")(self.store, run, shared) for run in self._runs(None)]
        return [found for run in compute(tasks, "Searching the features' names") for found in run]

    def damage(self) -> list[str]:
        tasks = [task(Store.damage, "verify")(self.store, run) for run in self._runs(None)]
        return list(dict.fromkeys(line for lines in compute(tasks, "Verifying") for line in lines))

    def _runs(self, holding: np.ndarray | None) -> list[tuple[int, ...]]:
        """A block takes milliseconds, so a task reads a run of them, and each thread gets a few tasks."""
        layout, threads = self.store.layout, thread_count()
        blocks = (
            np.arange(layout.n_blocks) if holding is None else np.unique(holding // layout.chunk_features)
        )
        n_tasks = threads * max(4, -(-len(blocks) // (threads * _MAX_BLOCKS_PER_TASK)))
        return [tuple(run.tolist()) for run in np.array_split(blocks, n_tasks) if len(run)]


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


def _read_names(store: Store, blocks: Sequence[int], positions: np.ndarray) -> np.ndarray:
    spans = [within(positions, *store.layout.span(i)) for i in blocks]
    return np.array(
        [name for i, rows in zip(blocks, spans, strict=True) for name in store.some_names(i, rows)], object
    )


def _search(store: Store, blocks: Sequence[int], function: Callable[[list[str], int], Any]) -> list[Any]:
    return [function(store.names(i).tolist(), store.layout.span(i)[0]) for i in blocks]
