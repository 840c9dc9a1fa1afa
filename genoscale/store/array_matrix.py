"""Any array as a matrix, on the plain path."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import dask
import numpy as np

from genoscale.compute import share, task
from genoscale.errors import GenoscaleError
from genoscale.formats.arrays import texts
from genoscale.kinds import NAMES_JUDGED, Kind, kind_of
from genoscale.store.layout import Layout
from genoscale.store.matrix import Block, Matrix, Stretch
from genoscale.store.profile import Profile


class ArrayMatrix(Matrix):
    """Counts in a Dask array, or in anything whose slices of rows NumPy can read."""

    def __init__(
        self,
        counts: Any,
        samples: Sequence[str],
        names: Any = None,
        kind: Kind | None = None,
        fingerprint: str | None = None,
    ) -> None:
        if counts.dtype.kind not in "biuf":
            raise GenoscaleError(f"The counts must be numbers, not {counts.dtype}.")
        (self.n_features, self.width), self.samples = counts.shape, list(samples)
        self.columns, self.fingerprint = np.arange(self.width), fingerprint
        self._names, self._kind = names, kind
        self.dtype = np.dtype({"?": np.uint8, "e": np.float32}.get(counts.dtype.char, counts.dtype.name))
        rows = Layout.plan(self.n_features, len(samples), self.dtype).chunk_features
        if dask.is_dask_collection(counts):
            # Keep the edges of the source's chunks, so that each is read once.
            sizes = [min(rows, size - done) for size in counts.chunks[0] for done in range(0, size, rows)]
            self._pieces = counts.rechunk((tuple(sizes), -1)).to_delayed().ravel().tolist()
            self._edges = np.cumsum([0, *sizes])
        else:
            self._edges = np.array([*range(0, self.n_features, rows), self.n_features])
            self._pieces = [share(_Slab(counts[a:b]), "counts") for a, b in pairwise(self._edges)]

    @cached_property
    def kind(self) -> Kind:
        return self._kind or kind_of(self.names(np.arange(min(self.n_features, NAMES_JUDGED))).tolist())

    @cached_property
    def profile(self) -> Profile:
        return self.measure(np.asarray)

    def damage(self) -> list[str]:
        try:
            _ = self.profile, self.find(frozenset())
        except GenoscaleError as error:
            return [str(error)]
        return []

    def stretches(self, presence_only: bool = False, holding: np.ndarray | None = None) -> list[Stretch]:
        edges = self._edges.tolist()
        every = range(len(self._pieces))
        wanted = (
            every if holding is None else np.unique(np.searchsorted(edges, holding, "right") - 1).tolist()
        )
        as_block = task(_as_blocks, "read-counts")
        return [
            Stretch(as_block(self._pieces[i], edges[i], self.dtype), edges[i + 1] - edges[i]) for i in wanted
        ]

    def names(self, positions: np.ndarray) -> np.ndarray:
        wanted, inverse = np.unique(positions, return_inverse=True)
        names = wanted if self._names is None or not len(wanted) else np.asarray(self._names[wanted])
        return np.array(texts(names), object)[inverse]

    def search(self, function: Callable[[list[str], int], Any]) -> list[Any]:
        spans = pairwise([*range(0, self.n_features, 2**20), self.n_features])
        return [function(self.names(np.arange(a, b)).tolist(), a) for a, b in spans]


class _Slab:
    """Rows that are read, or made dense, only inside their task."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows


def _as_blocks(piece: Any, start: int, dtype: np.dtype) -> list[Block]:
    rows = piece.rows if isinstance(piece, _Slab) else piece
    counts = np.ascontiguousarray(rows.toarray() if hasattr(rows, "toarray") else rows, dtype)
    if dtype.kind == "f" and not np.isfinite(counts).all():
        row, column = np.argwhere(~np.isfinite(counts))[0]
        raise GenoscaleError(
            f"The counts hold {counts[row, column]} at feature {start + row}, sample {column} (counted from 0). "
            "Fill or drop missing values first."
        )
    return [Block(start, counts, counts.shape[1], dtype)]
