"""The values that a scan sums, after the transform."""

from genoscale.store.matrix import Block
from genoscale.store.packed import Packed
from genoscale.transforms import Transform


def as_bits(block: Block, transform: Transform) -> Packed | None:
    """The block as bits, if the transform allows that and it is stored so, or if only presence matters."""
    if transform.presence_only:
        return Packed.of_presence(block.presence)
    return block.data if isinstance(block.data, Packed) and transform.keeps_bits else None
