"""A part is one input in a form from which any range of features can be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from sys import intern
from typing import Any, Protocol, Self

import numpy as np

from genoscale.conversion import spool
from genoscale.errors import GenoscaleError
from genoscale.formats.pieces import PIECE_BYTES, Piece, repeated_entry
from genoscale.kinds import LABELS, Kind
from genoscale.store.layout import smallest_dtype
from genoscale.store.reading import Store
from genoscale.text.numbers import MAX_COUNT

TILE_BYTES = 2**19
NAMES_AT_ONCE = 2**18
_NAMES_IN_A_RUN = 2**13


class Named(Protocol):
    def names(self, start: int, stop: int) -> list[str]: ...


class Filling(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def samples(self) -> list[str]: ...
    @property
    def dtype(self) -> np.dtype: ...

    def fill(self, out: np.ndarray, start: int) -> None:
        """Copy into `out`, which is zero, the features from `start` on. It may reach past either end."""


class Part(Named, Filling, Protocol):
    @property
    def n_features(self) -> int: ...
    @property
    def kind(self) -> Kind:
        """A complete set of k-mers comes in sorted order."""


def all_names(part: Part) -> Iterator[list[str]]:
    for start in range(0, part.n_features, NAMES_AT_ONCE):
        yield part.names(start, min(start + NAMES_AT_ONCE, part.n_features))


def widest(parts: Sequence[Part]) -> np.dtype:
    return reduce(np.promote_types, (part.dtype for part in parts))


def _overlap(start: int, length: int, other_start: int, other_length: int) -> tuple[slice, slice]:
    """The rows that two ranges share, as a slice of each."""
    low = max(start, other_start)
    high = max(low, min(start + length, other_start + other_length))
    return slice(low - start, high - start), slice(low - other_start, high - other_start)


class PartWriter:
    """Cuts pieces into small compressed tiles, each with its own dtype, and indexes them by feature."""

    def __init__(self, file: spool.Spool, label: str) -> None:
        self.samples: list[str] = []
        self.n_features = 0
        self._file, self._label = file, label
        self._range = np.zeros(2)
        self._floats: set[np.dtype] = set()
        self._runs: list[tuple[int, int, int]] = []
        self._tiles: list[tuple[int, int, int]] = []

    def add(self, piece: Piece) -> None:
        self.samples += piece.samples
        for start in range(0, len(piece.features), _NAMES_IN_A_RUN):
            names = list(piece.features[start : start + _NAMES_IN_A_RUN])
            self._runs.append((self.n_features, self.n_features + len(names), self._file.add(names)))
            self.n_features += len(names)
        if isinstance(piece.counts, np.ndarray):
            self._add_dense(piece)
        elif piece.counts is not None:
            self._add_sparse(piece)

    def add_rows(self, rows: np.ndarray, counts: np.ndarray) -> None:
        """Add whole rows that lie apart, in rising order."""
        self._add_tile(rows[0], rows[-1] + 1, 0, counts, rows - rows[0])

    def finish(self, **more: Any) -> None:
        whole = smallest_dtype(self._range.astype(np.int64))
        self._file.finish(
            {
                "samples": self.samples,
                "n_features": self.n_features,
                "dtype": reduce(np.promote_types, self._floats, whole).str,
                "runs": np.array(self._runs, np.int64).tobytes(),
                "tiles": np.array(self._tiles, np.int64).tobytes(),
                **more,
            }
        )

    def _add_dense(self, piece: Piece) -> None:
        if not piece.counts.size:
            return
        height = max(1, TILE_BYTES // (piece.counts.shape[1] * min(2, piece.counts.itemsize)))
        height -= height % 8 * (height > 8)  # Blosc shuffles the bits only of a multiple of eight values
        for start in range(0, len(piece.counts), height):
            tile = piece.counts[start : start + height]
            self._add_tile(piece.row + start, piece.row + start + len(tile), piece.column, tile)

    def _add_sparse(self, piece: Piece) -> None:
        entries = piece.counts.tocoo()
        height = max(1, PIECE_BYTES // len(self.samples), entries.shape[0] >> 15)
        bands = (entries.row // height).astype(np.uint16)  # narrow keys get NumPy's radix sort
        order = np.argsort(bands, kind="stable")
        order = order if entries.data.all() else order[entries.data[order] != 0]
        for members in np.split(order, np.flatnonzero(np.diff(bands[order])) + 1):
            if len(members):
                rows = entries.row[members]
                first, last = int(rows.min()), int(rows.max())
                place = (piece.row + first, piece.row + last + 1, piece.column)
                self._add_tile(*place, entries.data[members], rows - first, entries.col[members])

    def _add_tile(self, start: int, stop: int, column: int, values: np.ndarray, *indices: np.ndarray) -> None:
        record = (column, spool.pack(self._narrowed(values)), *map(spool.pack, indices))
        self._tiles.append((start, stop, self._file.add(record)))

    def _narrowed(self, values: np.ndarray) -> np.ndarray:
        dtype = smallest_dtype(values)
        narrow = values.astype(dtype, copy=False)
        if dtype.kind == "f":
            self._floats.add(dtype)
        elif dtype != np.uint8 or self._range[1] < 128:
            low, high = int(narrow.min()) if dtype.kind == "i" else 0, int(narrow.max())
            if max(-low, high) > MAX_COUNT:
                if values.dtype.kind != "f":
                    raise GenoscaleError(
                        f"{self._label} has counts above {MAX_COUNT:,}, the limit. Scale them."
                    )
                self._floats.add(values.dtype)
                return values
            self._range = np.array([min(self._range[0], low), max(self._range[1], high)], np.float64)
        return narrow


@dataclass(frozen=True)
class Staged:
    """The file of a `PartWriter`. `runs` and `tiles` have rows of first feature, end and offset."""

    path: Path
    label: str
    samples: list[str]
    n_features: int
    dtype: np.dtype
    runs: np.ndarray
    tiles: np.ndarray
    kind: Kind = LABELS

    @classmethod
    def open(cls, path: Path, label: str) -> Self:
        about = spool.description(path)
        runs, tiles = (np.frombuffer(about[key], np.int64).reshape(-1, 3) for key in ("runs", "tiles"))
        samples = list(map(intern, about["samples"]))  # partitions repeat one list many times
        return cls(path, label, samples, about["n_features"], np.dtype(about["dtype"]), runs, tiles)

    def _records(self, index: np.ndarray, start: int, stop: int) -> Iterator[tuple[int, Any]]:
        if wanted := index[(index[:, 0] < stop) & (index[:, 1] > start)].tolist():
            with self.path.open("rb") as file:
                for first, _, offset in wanted:
                    yield first, spool.load(file, offset)

    def names(self, start: int, stop: int) -> list[str]:
        names: list[str] = []
        for first, run in self._records(self.runs, start, stop):
            names += run[max(0, start - first) : stop - first]
        return names

    def fill(self, out: np.ndarray, start: int) -> None:
        entries = []
        for first, (column, *packed) in self._records(self.tiles, start, start + len(out)):
            values, *indices = map(spool.unpack, packed)
            if not indices:
                there, here = _overlap(start, len(out), first, len(values))
                out[there, column : column + values.shape[1]] = values[here]
                continue
            rows = indices[0].astype(np.int64) + (first - start)
            inside = (rows >= 0) & (rows < len(out))
            if len(indices) == 1:
                out[rows[inside]] = values[inside]
            else:
                entries.append((rows[inside], indices[1][inside] + column, values[inside]))
        if entries:
            self._place(out, start, *map(np.concatenate, zip(*entries, strict=True)))

    def _place(self, out: np.ndarray, start: int, *entries: np.ndarray) -> None:
        rows, columns, values = entries
        expected = np.count_nonzero(out) + len(values)
        out[rows, columns] = values
        if np.count_nonzero(out) != expected:
            places, times = np.unique(rows * out.shape[1] + columns, return_counts=True)
            row, column = divmod(int(places[times.argmax()]), out.shape[1])
            raise repeated_entry(
                self.label, self.names(start + row, start + row + 1)[0], self.samples[column]
            )


@dataclass(frozen=True)
class Stack:
    """Parts with the same samples, one below the other."""

    label: str
    samples: list[str]
    pieces: list[Staged]
    kind: Kind

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *(piece.n_features for piece in self.pieces)]).tolist()

    @property
    def n_features(self) -> int:
        return self._starts[-1]

    @property
    def dtype(self) -> np.dtype:
        return widest(self.pieces)

    def _within(self, start: int, stop: int) -> list[tuple[int, Staged]]:
        placed = zip(self._starts, self.pieces, strict=False)
        return [(first, piece) for first, piece in placed if start - piece.n_features < first < stop]

    def names(self, start: int, stop: int) -> list[str]:
        runs = (piece.names(start - first, stop - first) for first, piece in self._within(start, stop))
        return [name for run in runs for name in run]

    def fill(self, out: np.ndarray, start: int) -> None:
        for first, piece in self._within(start, start + len(out)):
            piece.fill(out, start - first)


@dataclass(frozen=True)
class Stored:
    """A store as a part: the one that is appended to, or one among the inputs."""

    label: str
    store: Store

    @property
    def samples(self) -> list[str]:
        return self.store.samples

    @property
    def n_features(self) -> int:
        return self.store.layout.n_features

    @property
    def dtype(self) -> np.dtype:
        return self.store.layout.dtype

    @property
    def kind(self) -> Kind:
        return self.store.kind

    def _blocks(self, start: int, stop: int) -> Iterator[tuple[int, slice, slice]]:
        layout = self.store.layout
        for block in range(max(0, start) // layout.chunk_features, layout.n_blocks):
            first, last = layout.span(block)
            if first >= stop:
                break
            yield block, *_overlap(start, stop - start, first, last - first)

    def names(self, start: int, stop: int) -> list[str]:
        return [
            name for block, _, here in self._blocks(start, stop) for name in self.store.names(block)[here]
        ]

    def fill(self, out: np.ndarray, start: int) -> None:
        for block, there, here in self._blocks(start, start + len(out)):
            out[there] = self.store.counts(block)[here]
