"""What a store holds, and how its samples fall into classes and groups."""

import os
from pathlib import Path

import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.samples import cells
from genoscale.store.matrix import StoreMatrix
from genoscale.workflow.cohort import Cohort
from genoscale.workflow.settings import Settings
from genoscale.workflow.study import labelled_target

_ROWS_SHOWN = 60


def describe_store(matrix: StoreMatrix) -> str:
    store, layout = matrix.store, matrix.store.layout
    facts = {
        "Store": f"{store.location} (format {store.description['format_version']})",
        "Features": f"{layout.n_features:,}: {examples(store.names(0)[:3])}",
        "Samples": f"{layout.n_samples:,}: {examples(store.samples[:3])}",
        "Counts": f"{layout.dtype}, in chunks of {layout.chunk_features:,} by {layout.chunk_samples:,}",
    }
    if os.path.isdir(store.location):
        sizes = [path.stat().st_size for path in Path(store.location).rglob("*") if path.is_file()]
        dense = layout.n_features * layout.n_samples * layout.dtype.itemsize
        facts["On disk"] = (
            f"{sum(sizes) / 1e6:,.1f} MB in {len(sizes):,} files; {dense / 1e6:,.1f} MB if dense"
        )
    if store.obs is not None:
        facts["Metadata"] = examples(store.obs.columns, 12)
    return "\n".join(f"{name:<9} {value}" for name, value in facts.items())


def verify(matrix: StoreMatrix) -> str:
    if problems := matrix.damage():
        more = [f"and {len(problems) - _ROWS_SHOWN:,} more"] * (len(problems) > _ROWS_SHOWN)
        raise GenoscaleError(
            "\n".join([*problems[:_ROWS_SHOWN], *more, "Restore the store from a copy, or convert again."])
        )
    return "Every chunk is present and matches its checksum."


def describe_target(cohort: Cohort, name: str, settings: Settings) -> str:
    """The samples in each class, or the range of a number, and the same for each of `settings.groups`."""
    target = labelled_target(cohort, name, settings)
    rows = target.labelled
    groups = pd.Series("all", cohort.table.index)
    if settings.groups:
        groups = cells.as_text(cohort.column(settings.groups)).fillna("(none)")
    groups = pd.Series(
        [*groups[rows], *["all"] * (rows.sum() if settings.groups else 0)], name=groups.name or ""
    )
    values = pd.Series([*target.values[rows]] * (2 if settings.groups else 1))
    if target.classes:
        table = pd.crosstab(groups, values).rename(columns=lambda code: target.classes[int(code)])
        table = table.rename_axis(columns=None).assign(**{"(total)": table.sum(axis=1)})
    else:
        table = values.groupby(groups).agg(["min", "median", "max", "count"])
    table = table.sort_values(table.columns[-1], ascending=False, kind="stable")
    more = f"\nand {len(table) - _ROWS_SHOWN:,} smaller groups" if len(table) > _ROWS_SHOWN else ""
    title = f"{target.name} ({target.family}), {rows.sum():,} labelled samples"
    return f"{title}\n{table.head(_ROWS_SHOWN).to_string()}{more}"
