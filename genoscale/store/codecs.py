"""How a store's files are encoded, and how Zarr's metadata describes that.

Chunks go straight through the codecs: zarr-python's own pipeline copies each one twice, does not notice
a missing one on every version, and takes longer to import than a small conversion takes to run.
"""

from collections.abc import Sequence
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import Blosc, VLenUTF8, Zstd, blosc

from genoscale.jit import kernel

blosc.use_threads = False  # Dask supplies the threads

# Shuffling bits leaves small counts as mostly empty planes, whatever their dtype. Large blocks let zstd
# find repeated patterns.
COUNTS = Blosc("zstd", clevel=2, shuffle=Blosc.BITSHUFFLE, blocksize=2**22)
BITS = Zstd(level=3)
_TEXT = Zstd(level=1)


def counts_codecs(dtype: np.dtype) -> list[dict[str, Any]]:
    settings = {"cname": COUNTS.cname, "clevel": COUNTS.clevel, "blocksize": COUNTS.blocksize}
    return [
        {"name": "bytes", "configuration": {"endian": "little"}},
        {"name": "blosc", "configuration": {**settings, "shuffle": "bitshuffle", "typesize": dtype.itemsize}},
        {"name": "crc32c"},
    ]


TEXT_CODECS = [
    {"name": "vlen-utf8", "configuration": {}},
    {"name": "zstd", "configuration": {"level": _TEXT.level, "checksum": False}},
    {"name": "crc32c"},
]


def encode_text(texts: Sequence[str] | np.ndarray, length: int) -> bytes:
    padded = np.full(length, "", object)
    padded[: len(texts)] = list(map(str, texts))
    return _TEXT.encode(VLenUTF8().encode(padded))


def decode_text(payload: bytes) -> np.ndarray:
    return VLenUTF8().decode(_TEXT.decode(payload))


def decode_some_text(payload: bytes, rows: np.ndarray) -> list[str]:
    """A few of the strings, without making a Python object of each of the others."""
    content = _TEXT.decode(payload)
    starts = _starts(np.frombuffer(content, np.uint8), int(rows.max()) + 2)
    return [content[starts[row] + 4 : starts[row + 1]].decode() for row in rows]


@kernel
def _starts(content: np.ndarray, count: int) -> np.ndarray:
    """Each string follows its length in four bytes, and the first follows the number of strings."""
    starts = np.empty(count, np.int64)
    starts[0] = 4
    for i in range(1, count):
        at = starts[i - 1]
        starts[i] = (
            at + 4 + (content[at] | content[at + 1] << 8 | content[at + 2] << 16 | content[at + 3] << 24)
        )
    return starts


def checksum(payload: bytes) -> int:
    return google_crc32c.value(payload)


def trailer(value: int) -> bytes:
    """A checksum as the four bytes that end every file."""
    return int(value).to_bytes(4, "little")
