"""Turn count matrices into a store: stage the inputs, align them, write the blocks, publish by rename."""

from genoscale.conversion.pipeline import Summary, convert

__all__ = ["Summary", "convert"]
