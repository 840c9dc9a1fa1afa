"""Reads of a genome, with errors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from xopen import xopen

from genoscale.sequence.dna import NOT_A_BASE

_LENGTH, _AT_ONCE = 150, 2**16
_LETTERS, _QUALITIES = np.frombuffer(b"ACGTN", np.uint8), np.frombuffer(b"FFFFFFFFFFFFF::,", np.uint8)


def write_reads(
    path: Path, molecules: Sequence[np.ndarray], depth: float, errors: float = 0.01, seed: int = 0
) -> Path:
    """FASTQ, compressed as its name says. Reads come from both strands, and may hang over a molecule's end."""
    rng, gap = np.random.default_rng(seed), np.full(_LENGTH, NOT_A_BASE, np.uint8)
    windows = sliding_window_view(
        np.concatenate([gap, *(part for one in molecules for part in (one, gap))]), _LENGTH
    )
    total = round(depth * len(windows) / _LENGTH)
    with xopen(path, "wb", compresslevel=1, threads=0) as file:
        for done in range(0, total, _AT_ONCE):
            reads = windows[rng.integers(len(windows), size=min(_AT_ONCE, total - done))]
            wrong = rng.integers(reads.size, size=rng.binomial(reads.size, errors))
            reads.flat[wrong] ^= rng.integers(1, 4, len(wrong), np.uint8)
            reads[::2] = reads[::2, ::-1] ^ 3
            bases = _LETTERS[np.minimum(reads, NOT_A_BASE)]
            qualities = _QUALITIES[rng.integers(len(_QUALITIES), size=reads.shape, dtype=np.uint8)]
            pairs = enumerate(
                zip(*(one.view(f"S{_LENGTH}").ravel().tolist() for one in (bases, qualities)), strict=True),
                done,
            )
            file.write(b"".join(b"@read%d\n%s\n+\n%s\n" % (number, *pair) for number, pair in pairs))
    return path
