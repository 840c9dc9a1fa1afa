"""A block of counts as rows of bits, which decodes and sums many times faster than the counts do."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from xopen import xopen

from genoscale.jit import kernel
from genoscale.store.codecs import BITS
from genoscale.store.layout import Layout

# Beyond this many planes for each feature, the counts are better read as they are.
_MAX_PLANES_PER_FEATURE = 2


@dataclass(frozen=True)
class Packed:
    """`presence` marks the samples that have each feature.

    Each row of `planes` marks the samples in which feature `owners[i]` has exactly the count `values[i]`,
    which is above 1. Owners ascend. Sample `s` is bit `s % 64` of word `s // 64`.
    """

    presence: np.ndarray
    planes: np.ndarray
    owners: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.presence)

    @classmethod
    def of_presence(cls, presence: np.ndarray) -> "Packed":
        return cls(presence, presence[:0], np.empty(0, np.int64), np.empty(0, np.int64))

    @classmethod
    def joined(cls, parts: Sequence["Packed"]) -> "Packed":
        starts = np.cumsum([0, *map(len, parts)])
        return cls(
            np.concatenate([part.presence for part in parts]),
            np.concatenate([part.planes for part in parts]),
            np.concatenate([part.owners + start for part, start in zip(parts, starts, strict=False)]),
            np.concatenate([part.values for part in parts]),
        )

    def take(self, rows: np.ndarray) -> "Packed":
        """Some rows, which must ascend."""
        wanted = np.isin(self.owners, rows, kind="table")
        return Packed(
            self.presence.take(rows, axis=0),
            self.planes[wanted],
            np.searchsorted(rows, self.owners[wanted]),
            self.values[wanted],
        )

    def unpack(self, rows: np.ndarray, n_samples: int, dtype: np.dtype) -> np.ndarray:
        """The counts of some rows, which must ascend."""
        counts = unpack_bits(self.presence[rows], n_samples).astype(dtype, copy=False)
        if len(wanted := np.flatnonzero(np.isin(self.owners, rows))):
            plane, sample = np.nonzero(unpack_bits(self.planes[wanted], n_samples))
            counts[np.searchsorted(rows, self.owners[wanted])[plane], sample] = self.values[wanted][plane]
        return counts


def n_words(n_samples: int) -> int:
    return -(-n_samples // 64)


def pack_bits(marks: np.ndarray) -> np.ndarray:
    """Pack which cells of each row are not zero into 64-bit words."""
    packed = np.packbits(marks if marks.itemsize == 1 else marks != 0, axis=1, bitorder="little")
    words = np.zeros((len(marks), n_words(marks.shape[1])), np.uint64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def unpack_bits(words: np.ndarray, n_samples: int) -> np.ndarray:
    return np.unpackbits(words.view(np.uint8), axis=1, count=n_samples, bitorder="little")


def repeats_length(layout: Layout) -> int:
    """The numbers in a block's row of `derived/repeats`. Most of them are padding."""
    return 1 + _room(layout) * (2 + n_words(layout.n_samples))


def _room(layout: Layout) -> int:
    fits = layout.dtype.kind == "u" and layout.dtype.itemsize <= 4
    return _MAX_PLANES_PER_FEATURE * layout.chunk_features * fits


def encode_repeats(counts: np.ndarray, layout: Layout) -> bytes:
    """The counts above 1 as planes, after their number; which is -1 where planes cannot stand for the counts."""
    used, room = -1, _room(layout)
    if room and not len(rows := np.flatnonzero((highest := counts.max(axis=1)) > 1)):
        used = 0
    elif room and highest.max() == 2:  # as in genotypes
        used, owners, values, planes = len(rows), rows, np.full(len(rows), 2), pack_bits(counts == 2)[rows]
    elif room:
        planes = np.zeros((room, n_words(layout.n_samples)), np.uint64)
        owners, values = np.empty((2, room), np.int64)
        used = _split_by_value(counts, rows, planes, owners, values)
    if used <= 0:
        return _without_planes(used, repeats_length(layout))
    numbers = np.zeros(repeats_length(layout), np.int64)
    filled = np.concatenate([[used], owners[:used], values[:used], planes[:used].view("i8").ravel()])
    numbers[: len(filled)] = filled
    return BITS.encode(numbers)


@lru_cache(maxsize=8)
def _without_planes(used: int, length: int) -> bytes:
    return BITS.encode(np.pad(np.array([used], np.int64), (0, length - 1)))


def decode_repeats(payload: bytes, words: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The planes, their owners and their values. The padding is never decompressed."""
    with xopen(io.BytesIO(payload), "rb", format="zst", threads=0) as file:
        if (used := int.from_bytes(file.read(8), "little", signed=True)) < 0:
            return None
        numbers = np.empty(used * (2 + words), np.int64)
        file.readinto(numbers.data)  # type: ignore[attr-defined]
    return numbers[2 * used :].view(np.uint64).reshape(used, words), numbers[:used], numbers[used : 2 * used]


@kernel
def _split_by_value(
    counts: np.ndarray, rows: np.ndarray, planes: np.ndarray, owners: np.ndarray, values: np.ndarray
) -> int:
    used = 0
    recent = np.full(256, -1)  # the plane last used for a value, by its low byte
    for row in rows:
        first = used
        for sample in range(counts.shape[1]):
            value = np.int64(counts[row, sample])
            if value <= 1:
                continue
            plane = recent[value & 255]
            if plane < first or values[plane] != value:
                plane = first
                while plane < used and values[plane] != value:
                    plane += 1
                if plane == used:
                    if used == len(planes) or used - first == 1024:
                        return -1
                    owners[used], values[used] = row, value
                    used += 1
                recent[value & 255] = plane
            planes[plane, sample >> 6] |= np.uint64(1) << np.uint64(sample & 63)
    return used
