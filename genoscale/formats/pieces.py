"""What every reader yields, and the rules that hold for all of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError, examples

MAX_SAMPLES = 1_000_000
PIECE_BYTES = 2**23
SLAB_BYTES = 2**26  # of whole samples; a wider slab makes the later transposition cheaper


@dataclass(frozen=True)
class Piece:
    """One step through a matrix: the names that it adds to each axis, and a rectangle of counts.

    `counts` is a NumPy or SciPy sparse array, features by samples, whose corner lies at `row` and `column`.
    A name never comes later than its counts, and a cell that no piece covers is zero.
    """

    features: Sequence[str] = ()
    samples: Sequence[str] = ()
    counts: Any = None
    row: int = 0
    column: int = 0


def check_sample_count(count: int, where: object) -> None:
    if count > MAX_SAMPLES:
        raise GenoscaleError(
            f"{where} has more than {MAX_SAMPLES:,} samples, which is the limit. "
            "If its rows are the samples, pass --samples-as-rows."
        )


def check_samples(samples: Sequence[str], where: object) -> None:
    """Refuse sample names that could not be matched with metadata."""
    check_sample_count(len(samples), where)
    if not samples:
        raise GenoscaleError(f"{where} has no samples. Check that it is the count matrix, and is complete.")
    distinct = set(samples)
    if "" in distinct:
        raise GenoscaleError(f"{where}: sample {samples.index('') + 1} has no name. Give it one.")
    if len(distinct) < len(samples):
        twice = [name for name, count in Counter(samples).items() if count > 1]
        raise GenoscaleError(
            f"{where} lists the sample {examples(twice)} more than once. Give each sample its own name."
        )


def check_finite(piece: Piece, features: Sequence[str], samples: Sequence[str], where: object) -> Piece:
    """Refuse a gap among binary values, which no parser has checked."""
    counts = piece.counts
    dense = isinstance(counts, np.ndarray)
    if counts.dtype.kind not in "buif":
        raise GenoscaleError(f"{where} holds values of type {counts.dtype}. Counts must be real numbers.")
    if counts.dtype.kind != "f" or np.isfinite(counts if dense else counts.data).all():
        return piece
    if dense:
        row, column = np.argwhere(~np.isfinite(counts))[0]
    else:
        entries = counts.tocoo()
        row, column = (axis[np.argmin(np.isfinite(entries.data))] for axis in entries.coords)
    raise GenoscaleError(
        f"{where}: the value of feature {features[piece.row + row]!r} in sample "
        f"{samples[piece.column + column]!r} is missing or infinite. Fill it in, or remove the feature."
    )


def repeated_entry(where: object, feature: str, sample: str) -> GenoscaleError:
    return GenoscaleError(
        f"{where} has two entries for feature {feature!r} in sample {sample!r}. "
        "Add them up (SciPy's sum_duplicates does), or remove one."
    )
