"""The values that a scan sums, after the transform."""

from collections.abc import Iterator

import numpy as np

from genoscale.store.matrix import Block
from genoscale.store.packed import Packed, pack_bits
from genoscale.transforms import Transform

_SLAB_CELLS = 2**18


def as_bits(block: Block, transform: Transform) -> Packed | None:
    """The block as bits, if the transform allows that and it is stored so, or if only presence matters."""
    if transform.presence_only:
        return Packed.of_presence(
            block.data.presence if isinstance(block.data, Packed) else pack_bits(block.data)
        )
    return block.data if isinstance(block.data, Packed) and transform.keeps_bits else None


def slabs(block: Block, transform: Transform) -> Iterator[tuple[slice, np.ndarray]]:
    """Transformed rows, few enough at a time to stay in the processor's cache."""
    step = max(1, _SLAB_CELLS // block.n_samples)
    for start in range(0, len(block), step):
        rows = slice(start, min(start + step, len(block)))
        counts = (
            block.counts(np.arange(start, rows.stop)) if isinstance(block.data, Packed) else block.data[rows]
        )
        yield rows, transform.summable(counts)
