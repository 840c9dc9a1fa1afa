"""The values that a scan sums, after the transform."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from genoscale.store.matrix import Block
from genoscale.store.packed import Packed, pack_bits
from genoscale.transforms import transformed

_SLAB_CELLS = 2**18
_LOG_GRID = 2**16


def as_bits(block: Block, transform: str) -> Packed | None:
    """The block as bits, if it is stored so or only presence matters."""
    if transform == "presence":
        return Packed.of_presence(
            block.data.presence if isinstance(block.data, Packed) else pack_bits(block.data)
        )
    return block.data if isinstance(block.data, Packed) else None


def scanned(counts: np.ndarray, transform: str) -> np.ndarray:
    """Transformed counts. Logs of whole numbers lie on a grid, so their sums are exact in any order."""
    if transform == "none":
        return counts
    if transform == "presence" or counts.dtype.kind == "f":
        return transformed(counts, transform)
    if counts.dtype.kind == "u" and counts.max(initial=0) < 2**16:
        return _log_table().take(counts)
    return _gridded_log(counts)


def slabs(counts: np.ndarray, transform: str) -> Iterator[tuple[slice, np.ndarray]]:
    """Transformed rows, few enough at a time to stay in the processor's cache."""
    step = len(counts) if transform == "none" else max(1, _SLAB_CELLS // counts.shape[1])
    for start in range(0, len(counts), step):
        yield slice(start, start + step), scanned(counts[start : start + step], transform)


def _gridded_log(counts: np.ndarray) -> np.ndarray:
    return np.rint(transformed(counts, "log") * _LOG_GRID) / _LOG_GRID


@cache
def _log_table() -> np.ndarray:
    return _gridded_log(np.arange(2**16))
