"""The fast path to and from the chunks that `schema` describes.

zarr-python's own pipeline copies each chunk twice, and does not notice a missing one on every version.
"""

from collections.abc import Sequence

import google_crc32c
import numpy as np
from numcodecs import Blosc, VLenUTF8, Zstd, blosc

from genoscale.jit import kernel

blosc.use_threads = False  # Dask supplies the threads

# Shuffling bits leaves small counts as mostly empty planes, whatever their dtype. Large blocks let zstd
# find repeated patterns.
COUNTS = Blosc("zstd", clevel=2, shuffle=Blosc.BITSHUFFLE, blocksize=2**22)
BITS = Zstd(level=3)
TEXT = Zstd(level=1)


def encode_text(texts: Sequence[str] | np.ndarray, length: int) -> bytes:
    padded = np.full(length, "", object)
    padded[: len(texts)] = list(map(str, texts))
    return TEXT.encode(VLenUTF8().encode(padded))


def plain_bytes(values: np.ndarray) -> bytes:
    """A small array's chunk before compression."""
    return bytes(VLenUTF8().encode(values.astype(object))) if values.dtype.kind == "T" else values.tobytes()


def decode_text(payload: bytes) -> np.ndarray:
    return VLenUTF8().decode(TEXT.decode(payload))


def decode_some_text(payload: bytes, rows: np.ndarray) -> list[str]:
    """A few of the strings, without making a Python object of each of the others."""
    content = TEXT.decode(payload)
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
    """A checksum as the four bytes that end every chunk."""
    return int(value).to_bytes(4, "little")


def shard_index(extents: np.ndarray) -> bytes:
    """The start of a shard, from the offset and length of each of its chunks."""
    payload = extents.astype("<u8").tobytes()
    return payload + trailer(checksum(payload))


def shard_index_size(n_chunks: int) -> int:
    return 16 * n_chunks + 4
