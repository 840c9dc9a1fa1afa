"""The features that screening brings into memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from genoscale.compute import keep, memory_room, share, threads_in_a_process
from genoscale.errors import GenoscaleError
from genoscale.scan.carried import Carried
from genoscale.store.matrix import Matrix, in_columns

# The pools of the training sets overlap: together they are a few times one of them.
_POOLS_HELD = 4
_WORKING_BYTES_PER_CELL = 12


class Pool:
    """Counts of chosen features in some columns. It grows by pieces, each placed with the scheduler once."""

    def __init__(self, matrix: Matrix, columns: np.ndarray) -> None:
        self.matrix, self.columns = matrix, columns
        self.pieces: list[np.ndarray] = []
        self._handles: list = []
        self._positions = np.empty(0, np.int64)

    def add(self, positions: np.ndarray, carried: Sequence[Carried] = ()) -> None:
        """What a scan has not `carried` is read from the matrix."""
        matrix = self.matrix
        for held, bits in carried:
            if len(rows := np.flatnonzero(np.isin(held, np.setdiff1d(positions, self._positions)))):
                piece = in_columns([bits.unpack(rows, matrix.width, matrix.dtype)], self.columns)
                self._append(held[rows], piece, share(piece, "pool"))
        if len(new := np.setdiff1d(positions, self._positions)) or not self.pieces:
            self._append(new, *keep(matrix.gather(new, self.columns), "Gathering the pool"))

    def _append(self, positions: np.ndarray, piece: np.ndarray, handle: Any) -> None:
        self.pieces, self._handles = [*self.pieces, piece], [*self._handles, handle]
        self._positions = np.concatenate([self._positions, positions])

    @property
    def delayed(self) -> Any:
        """The pieces, as a task takes them."""
        return self._handles

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """Where `take` finds the features at these positions of the matrix."""
        order = np.argsort(self._positions)
        return order[np.searchsorted(self._positions, positions, sorter=order)]


def take(pieces: list[np.ndarray], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Some rows of the pieces laid end to end, in some columns."""
    counts, start = np.empty((len(rows), pieces[0].shape[1]), np.result_type(*pieces)), 0
    for piece in pieces:
        inside = (rows >= start) & (rows < start + len(piece))
        counts[inside] = piece[rows[inside] - start]
        start += len(piece)
    return counts if np.array_equal(columns, np.arange(counts.shape[1])) else counts.take(columns, axis=1)


def check_room(matrix: Matrix, top: int, n_samples: int, fitting: bool) -> None:
    """Refuse, before any scan, a pool that memory could not hold."""
    held = matrix.dtype.itemsize * (_POOLS_HELD if fitting else 2)
    working = _WORKING_BYTES_PER_CELL * min(threads_in_a_process(), 16) * fitting
    for per_cell, in_tasks in ((held + working, True), (held, False)):
        needed = min(top, matrix.n_features) * n_samples * per_cell
        if needed <= (room := memory_room(needed, in_tasks)):
            continue
        raise GenoscaleError(
            f"A pool of {top:,} features by {n_samples:,} samples needs about {needed / 2**30:,.1f} GiB, and "
            f"there is room for {room / 2**30:,.1f} GiB. Use --top {room // (n_samples * per_cell)} or less."
        )
