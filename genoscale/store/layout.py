"""The shape, chunks, shards and dtype of a store."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.formats.pieces import MAX_SAMPLES

FORMAT_VERSION = 2
BLOCK_BYTES = 24 * 2**20
MAX_CHUNK_FEATURES = 2**16
MAX_CHUNK_SAMPLES = 2**15
MAX_SHARDS = 128

# A block's chunks, by their place in `Layout.keys`. Its tiles of counts follow them.
NAMES, PRESENCE, REPEATS, FIRST_TILE = range(4)


@dataclass(frozen=True)
class Layout:
    """A block is a run of `chunk_features` features across all samples. Its chunks are called tiles.

    The bits of a run of blocks share a file, which is a shard. Counts and names have none, since xarray
    refuses to copy a sharded array as it opened it.
    """

    n_features: int
    n_samples: int
    dtype: np.dtype
    chunk_features: int
    chunk_samples: int
    shard_blocks: int = 1

    @classmethod
    def plan(cls, n_features: int, n_samples: int, dtype: Any) -> "Layout":
        """Choose chunks of even size, so that the last ones hold little padding."""
        if not n_features or not n_samples:
            raise GenoscaleError(
                f"The matrix is empty: it has {n_features} features and {n_samples} samples."
            )
        if n_samples > MAX_SAMPLES:
            raise GenoscaleError(f"The matrix has {n_samples:,} samples; the limit is {MAX_SAMPLES:,}.")
        dtype = np.dtype(dtype)
        rows = min(MAX_CHUNK_FEATURES, max(8, BLOCK_BYTES // (n_samples * dtype.itemsize)))
        # Blosc shuffles the bits only of a multiple of eight values.
        chunk_features = 8 * _ceil(_ceil(n_features, _ceil(n_features, rows)), 8)
        chunk_samples = _ceil(n_samples, _ceil(n_samples, MAX_CHUNK_SAMPLES))
        shard_blocks = _ceil(_ceil(n_features, chunk_features), MAX_SHARDS)
        return cls(
            int(n_features), int(n_samples), dtype, int(chunk_features), int(chunk_samples), int(shard_blocks)
        )

    @property
    def n_blocks(self) -> int:
        return _ceil(self.n_features, self.chunk_features)

    @property
    def tiles(self) -> list[slice]:
        """The samples of each tile."""
        starts = range(0, self.n_samples, self.chunk_samples)
        return [slice(start, min(start + self.chunk_samples, self.n_samples)) for start in starts]

    def span(self, block: int) -> tuple[int, int]:
        """The first feature of a block, and the one after its last."""
        start = block * self.chunk_features
        return start, min(start + self.chunk_features, self.n_features)

    @property
    def shards(self) -> list[range]:
        """The blocks of each shard."""
        starts = range(0, self.n_blocks, self.shard_blocks)
        return [range(start, min(start + self.shard_blocks, self.n_blocks)) for start in starts]

    def keys(self, block: int) -> list[str]:
        tiles = [f"counts/c/{block}/{tile}" for tile in range(len(self.tiles))]
        bits = [f"derived/{name}/c/{block // self.shard_blocks}/0" for name in ("presence", "repeats")]
        return [f"feature_name/c/{block}", *bits, *tiles]


def _ceil(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def smallest_dtype(values: np.ndarray) -> np.dtype:
    """The smallest dtype that holds every value exactly.

    >>> [smallest_dtype(np.array(values)).name for values in ([3.0], [70_000], [-1, 127], [0.5], [0.1])]
    ['uint8', 'uint32', 'int8', 'float32', 'float64']
    """
    if values.dtype in (np.uint8, np.bool_) or not values.size:
        return np.dtype(np.uint8)
    low, high = values.min().item(), values.max().item()
    if values.dtype.kind != "f" or np.array_equal(values, np.rint(values)):
        for size in (1, 2, 4, 8):
            dtype = np.dtype(f"{'i' if low < 0 else 'u'}{size}")
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return dtype
    with np.errstate(over="ignore"):
        return np.dtype(np.float32 if np.array_equal(values, values.astype(np.float32)) else np.float64)
