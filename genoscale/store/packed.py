"""A block of counts as rows of bits, which decodes and sums many times faster than the counts do."""

from dataclasses import dataclass

import numpy as np

from genoscale.jit import kernel
from genoscale.store.codecs import BITS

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

    def unpack(self, rows: np.ndarray, n_samples: int, dtype: np.dtype) -> np.ndarray:
        """The counts of some rows, which must ascend."""
        counts = _unpack_bits(self.presence[rows], n_samples).astype(dtype, copy=False)
        if len(wanted := np.flatnonzero(np.isin(self.owners, rows))):
            plane, sample = np.nonzero(_unpack_bits(self.planes[wanted], n_samples))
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


def _unpack_bits(words: np.ndarray, n_samples: int) -> np.ndarray:
    return np.unpackbits(words.view(np.uint8), axis=1, count=n_samples, bitorder="little")


def encode_repeats(counts: np.ndarray) -> bytes:
    """The counts above 1 as planes; nothing where planes would be too many, or cannot hold the values."""
    if counts.dtype.kind != "u" or counts.itemsize > 4:
        return b""
    rows = np.flatnonzero(counts.max(axis=1) > 1)
    room = _MAX_PLANES_PER_FEATURE * len(counts) if len(rows) else 0
    planes = np.zeros((room, n_words(counts.shape[1])), np.uint64)
    owners, values = np.empty(room, np.int64), np.empty(room, np.int64)
    used = _split_by_value(counts, rows, planes, owners, values) if len(rows) else 0
    if used < 0:
        return b""
    return BITS.encode(
        np.concatenate([[used], owners[:used], values[:used], planes[:used].view("i8").ravel()])
    )


def decode(presence: np.ndarray, repeats: bytes) -> Packed:
    numbers = np.frombuffer(bytearray(BITS.decode(repeats)), np.int64)
    used = int(numbers[0])
    owners, values, planes = numbers[1 : 1 + used], numbers[1 + used : 1 + 2 * used], numbers[1 + 2 * used :]
    return Packed(presence, planes.view(np.uint64).reshape(used, presence.shape[1]), owners, values)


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
