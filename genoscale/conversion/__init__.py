"""Turn count matrices into a store: stage the inputs, align them, and write the blocks."""
