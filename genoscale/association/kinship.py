"""How alike each pair of samples is: from the patterns, or from a file."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from genoscale.association.patterns import Tested
from genoscale.compute import compute, task, thread_count
from genoscale.errors import GenoscaleError, examples
from genoscale.samples.table import read_tables
from genoscale.text.numbers import NUMBER
from genoscale.text.stream import read_lines

_MOST_PATTERNS = 100_000  # more would not change it


def kinship_of(tested: Tested) -> np.ndarray:
    """The mean product of the centred values of evenly spaced patterns."""
    patterns = np.unique(np.arange(_MOST_PATTERNS) * len(tested.positions) // _MOST_PATTERNS)
    sums = tested.tasks(_products, "kinship", patterns)
    while len(sums) > 1:
        step = max(2, thread_count())
        sums = [task(sum, "add-kinship")(sums[start : start + step]) for start in range(0, len(sums), step)]
    return centred(compute(sums, "Kinship")[0]) / len(patterns)


def _products(batches: Iterable[np.ndarray]) -> np.ndarray | int:
    total: np.ndarray | int = 0
    for values in batches:
        # Small whole numbers add up exactly in float32, and so in any order.
        own = (
            values.astype(np.float32)
            if values.dtype == np.uint8 and values.max() < 8
            else values - values.mean(axis=1, keepdims=True, dtype=float)
        )
        total += own.T @ own
    return total


def centred(kinship: np.ndarray) -> np.ndarray:
    kinship = kinship.astype(float)
    means = kinship.mean(axis=0)
    kinship -= means
    kinship -= means[:, None] - means.mean()
    return kinship


def read_kinship(
    source: str | os.PathLike | pd.DataFrame | np.ndarray, samples: Sequence[str], rows: np.ndarray
) -> np.ndarray:
    """Of the samples in `rows`. A matrix without names is in the order of all the `samples`, or of those rows."""
    label = source if isinstance(source, str | os.PathLike) else "The kinship"
    table = _read(Path(source)) if isinstance(source, str | os.PathLike) else source
    if isinstance(table, pd.DataFrame) and not isinstance(table.index, pd.RangeIndex):
        table, names = table.rename(index=str, columns=str), [samples[i] for i in rows]
        if lacking := [name for name in names if name not in table.index or name not in table.columns]:
            raise GenoscaleError(
                f"{label} has no row and column for {examples(lacking)}. Add them, or leave them out with --where."
            )
        table = table.loc[names, names]
    values = pd.DataFrame(table).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if values.shape == (len(samples),) * 2:
        values = values[np.ix_(rows, rows)]
    if values.shape != (len(rows),) * 2:
        raise GenoscaleError(
            f"{label} has {values.shape[0]:,} rows and {values.shape[1]:,} columns, but there are {len(samples):,} "
            "samples. Give a square table, with each sample's name once above it and once beside it."
        )
    if not np.isfinite(values).all() or not np.allclose(values, values.T, atol=1e-4 * np.abs(values).max()):
        raise GenoscaleError(f"{label} must be symmetric, with a number in every cell.")
    if not np.diagonal(values).any():
        raise GenoscaleError(f"{label} has zeros on its diagonal, as distances do. Give similarities.")
    return centred(values)


def _read(path: Path) -> pd.DataFrame | np.ndarray:
    if path.suffix == ".npy":
        values, listing = np.load(path, allow_pickle=False), path.with_suffix(".txt")
        names = read_lines(listing) if listing.is_file() else []  # as `associate` writes them
        return pd.DataFrame(values, names, names) if values.shape == (len(names),) * 2 else values
    rows = [row for _, row in next(iter(read_tables(path)))]
    width = max(map(len, rows))
    rows = rows[next(i for i, row in enumerate(rows) if sum(map(bool, row)) >= width - 1) :]
    if len(rows) == width and all(map(NUMBER.fullmatch, rows[0])) and len(rows[0]) == width:
        return pd.DataFrame(rows)
    names = [row[0] for row in rows[1:]]
    return pd.DataFrame([row[1:] for row in rows[1:]], names).set_axis(
        ["", *rows[0]][len(rows[0]) + 2 - width :], axis=1
    )
