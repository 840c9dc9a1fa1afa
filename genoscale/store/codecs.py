"""How a store's files are encoded, and how Zarr's metadata describes that.

Chunks go straight through the codecs: zarr-python's own pipeline copies each one twice, does not notice
a missing one on every version, and takes longer to import than a small conversion takes to run.
"""

from collections.abc import Sequence
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import Blosc, VLenUTF8, Zstd, blosc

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


def checksum(payload: bytes) -> int:
    return google_crc32c.value(payload)


def trailer(value: int) -> bytes:
    """A checksum as the four bytes that end every file."""
    return int(value).to_bytes(4, "little")
