"""What a store holds, and how its samples fall into classes and groups."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from genoscale.cohort import Cohort
from genoscale.errors import GenoscaleError, examples
from genoscale.output import folders
from genoscale.samples.oddities import odd_samples
from genoscale.settings.fitting import Settings
from genoscale.store.layout import FORMAT_VERSION
from genoscale.store.matrix import Matrix
from genoscale.store.reading import CURE
from genoscale.store.store_matrix import StoreMatrix
from genoscale.text import cells
from genoscale.training.study import labelled_target

_ROWS_SHOWN = 60


def describe_store(cohort: Cohort) -> str:
    matrix, location = cohort.matrix, str(cohort.origin["store"])
    first = (
        matrix.store.names(0)
        if isinstance(matrix, StoreMatrix)
        else matrix.names(np.arange(min(3, matrix.n_features)))
    )
    facts = {
        "Store": f"{location} (read through Zarr; `genoscale convert` makes a store that scans faster)",
        "Features": f"{matrix.kind.counted(matrix.n_features)}: {examples(first[:3])}",
        "Samples": f"{len(matrix.samples):,}: {examples(matrix.samples[:3])}",
        "Counts": str(matrix.dtype),
    }
    if isinstance(matrix, StoreMatrix):
        layout = matrix.store.layout
        facts["Store"] = f"{matrix.store.location} (format {FORMAT_VERSION})"
        facts["Counts"] += f", in chunks of {layout.chunk_features:,} by {layout.chunk_samples:,}"
    if os.path.isdir(location):
        sizes = [Path(location, name).lstat().st_size for name in folders.entries(Path(location))]
        dense = matrix.n_features * matrix.width * matrix.dtype.itemsize
        facts["On disk"] = (
            f"{sum(sizes) / 1e6:,.1f} MB in {len(sizes):,} files; {dense / 1e6:,.1f} MB if dense"
        )
    if cohort.table.shape[1]:
        facts["Metadata"] = examples(cohort.table.columns, 100)
    return "\n".join([*(f"{name:<9} {value}" for name, value in facts.items()), *odd_samples(cohort.table)])


def verify(matrix: Matrix) -> str:
    if problems := [line.removesuffix(f" {CURE}") for line in matrix.damage()]:
        more = [f"and {len(problems) - _ROWS_SHOWN:,} more"] * (len(problems) > _ROWS_SHOWN)
        raise GenoscaleError("\n".join([*problems[:_ROWS_SHOWN], *more, CURE]))
    return (
        "Every chunk is present and matches its checksum."
        if matrix.fingerprint
        else "Every chunk can be read."
    )


def describe_target(cohort: Cohort, name: str, settings: Settings) -> str:
    """The samples in each class, or the range of a number, and the same for each of `settings.groups`."""
    target = labelled_target(cohort, name, settings, cohort.where(settings.where))
    rows = target.labelled
    groups = pd.Series("all", cohort.table.index)
    if settings.groups:
        groups = cells.as_text(cohort.column(settings.groups)).fillna("(none)")
    groups = pd.Series(
        [*groups[rows], *["all"] * (rows.sum() if settings.groups else 0)], name=groups.name or ""
    )
    table = target.family.tabulate(
        np.concatenate([target.values[rows]] * (2 if settings.groups else 1)), groups
    )
    table = table.sort_values(table.columns[-1], ascending=False, kind="stable")
    more = f"\nand {len(table) - _ROWS_SHOWN:,} smaller groups" if len(table) > _ROWS_SHOWN else ""
    title = f"{target.name} ({target.family.name}), {rows.sum():,} labelled samples"
    return f"{title}\n{table.head(_ROWS_SHOWN).to_string()}{more}"
