"""The work files of a conversion: records one after another, then a description and a checksum."""

import marshal
import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import google_crc32c
import numpy as np
from numcodecs import LZ4, Blosc

_LENGTH = struct.Struct("<Q")
_TRAILER = struct.Struct("<QI")
_CODEC = Blosc("lz4", clevel=1, shuffle=Blosc.BITSHUFFLE, blocksize=2**15)
_BITS = LZ4(acceleration=16)
_STRETCH = 2048


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._checksum = file, 0

    def write(self, payload: bytes) -> int:
        """Append raw bytes, and return where they start."""
        offset = self._file.tell()
        self._file.write(payload)
        self._checksum = google_crc32c.extend(self._checksum, payload)
        return offset

    def add(self, record: Any) -> int:
        """Append plain values, and return the offset at which `load` finds them."""
        payload = marshal.dumps(record, 2)  # later versions spend their time looking for shared objects
        offset = self.write(_LENGTH.pack(len(payload)))
        self.write(payload)
        return offset

    def finish(self, description: dict[str, Any]) -> None:
        self._file.write(_TRAILER.pack(self.add(description), self._checksum))


@contextmanager
def writing(path: Path) -> Iterator[Spool]:
    with path.open("wb") as file:
        yield Spool(file)


def load(file: IO[bytes], offset: int) -> Any:
    file.seek(offset)
    return marshal.loads(file.read(*_LENGTH.unpack(file.read(_LENGTH.size))))


def description(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        file.seek(-_TRAILER.size, os.SEEK_END)
        return load(file, _TRAILER.unpack(file.read())[0])


def is_whole(path: Path) -> bool:
    """Whether a file that an earlier run left is still as it was written."""
    if not path.is_file() or (left := path.stat().st_size - _TRAILER.size) <= 0:
        return False
    checksum = 0
    with path.open("rb") as file:
        while piece := file.read(min(left, 2**22)):
            checksum, left = google_crc32c.extend(checksum, piece), left - len(piece)
        offset, expected = _TRAILER.unpack(file.read())
        return checksum == expected and offset < file.tell()


def pack(array: np.ndarray) -> tuple:
    """An array as plain values, cheaply compressed."""
    array = np.ascontiguousarray(array)
    dtype, shape = array.dtype.str, array.shape
    if array.dtype.kind == "f":  # would not shrink
        return dtype, shape, array.tobytes()
    if array.dtype != np.uint8 or array.size < 8 * _STRETCH:
        return dtype, shape, _CODEC.encode(array)
    # Most stretches of k-mer counts hold only 0 and 1, and packing their bits is far faster than any codec.
    stretches, tail = _stretches(array)
    if (high := stretches.max(axis=1) > 1).mean() > 0.8:
        return dtype, shape, _CODEC.encode(array)
    rest = np.concatenate([stretches[high].ravel(), tail, np.zeros(8 - len(tail) % 8, np.uint8)])
    return dtype, shape, _CODEC.encode(rest), _BITS.encode(np.packbits(array, axis=None)), high.tobytes()


def unpack(packed: tuple) -> np.ndarray:
    dtype, shape, payload, *bits = packed
    values = np.frombuffer(payload if dtype[1] == "f" else _CODEC.decode(payload), dtype)
    if not bits:
        return values.reshape(shape)
    array = np.unpackbits(np.frombuffer(_BITS.decode(bits[0]), np.uint8), count=math.prod(shape))
    (stretches, tail), high = _stretches(array), np.frombuffer(bits[1], bool)
    n = np.count_nonzero(high) * _STRETCH
    stretches[high], tail[:] = values[:n].reshape(-1, _STRETCH), values[n : n + len(tail)]
    return array.reshape(shape)


def _stretches(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    flat, cut = array.reshape(-1), array.size - array.size % _STRETCH
    return flat[:cut].reshape(-1, _STRETCH), flat[cut:]
