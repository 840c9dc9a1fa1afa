"""The work files of a conversion: records one after another, then a description and a checksum."""

import marshal
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import google_crc32c
import numpy as np
from numcodecs import Blosc

_LENGTH = struct.Struct("<Q")
_TRAILER = struct.Struct("<QI")
_CODEC = Blosc("lz4", clevel=1, shuffle=Blosc.BITSHUFFLE, blocksize=2**15)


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
    """An array as plain values, cheaply compressed. Floats would not shrink."""
    array = np.ascontiguousarray(array)
    return array.dtype.str, array.shape, array.tobytes() if array.dtype.kind == "f" else _CODEC.encode(array)


def unpack(packed: tuple) -> np.ndarray:
    dtype, shape, payload = packed
    return np.frombuffer(payload if dtype[1] == "f" else _CODEC.decode(payload), dtype).reshape(shape)
