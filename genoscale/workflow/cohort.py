"""A matrix together with the metadata of its samples."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError
from genoscale.samples import cells
from genoscale.samples.metadata import Source, column_name, join
from genoscale.samples.query import matching
from genoscale.store.matrix import Matrix, StoreMatrix
from genoscale.store.read import Store

if TYPE_CHECKING:
    import xarray as xr

_RESERVED = ("counts", "feature", "feature_name", "sample")


@dataclass(frozen=True)
class Cohort:
    """`table` has a row for each of the matrix's samples, in order."""

    matrix: Matrix
    table: pd.DataFrame
    origin: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Any, metadata: Source | None = None, sample_column: str | None = None) -> "Cohort":
        """From a store's path or URL, or a Dataset. Metadata replaces the columns that it shares with either."""
        if isinstance(data, str | os.PathLike):
            store = Store.open(data)
            matrix: Matrix = StoreMatrix(store)
            table = pd.DataFrame(index=store.samples) if store.obs is None else store.obs
        elif hasattr(data, "coords"):
            from genoscale.store.dataset import to_matrix

            matrix = to_matrix(data)
            variables = {**data.coords, **getattr(data, "data_vars", {})}
            columns = {str(name): _column(one) for name, one in variables.items() if one.dims == ("sample",)}
            table = pd.DataFrame(columns, matrix.samples)
        else:
            raise GenoscaleError(
                f"Give a store or an xarray Dataset, not a {type(data).__name__}. Use gs.convert."
            )
        if metadata is not None:
            joined = join(metadata, matrix.samples, sample_column)
            table = joined.assign(**{name: table[name].array for name in table if name not in joined})
        given = {"store": data, "metadata": metadata, "sample_column": sample_column}
        origin = {
            name: os.fspath(one) if isinstance(one, str | os.PathLike) else None
            for name, one in given.items()
        }
        if isinstance(matrix, StoreMatrix):
            origin |= {
                "store": origin["store"] or matrix.store.location,
                "fingerprint": matrix.store.fingerprint,
            }
        return cls(matrix, table, origin)

    def column(self, name: str) -> pd.Series:
        return self.table[column_name(self.table, name)]

    def where(self, query: str | None, option: str = "--where") -> np.ndarray:
        """Which samples a query holds for; all of them without one."""
        chosen = np.ones(len(self.table), bool) if query is None else matching(self.table, query)
        if not chosen.any():
            raise GenoscaleError(f"No sample matches {option} {query!r}.")
        return chosen


def open(
    store: str | os.PathLike, metadata: Source | None = None, sample_column: str | None = None
) -> "xr.Dataset":
    """Open a store as a lazy Dataset.

    Parameters
    ----------
    store : path or URL
    metadata : path or DataFrame, optional
        Its columns become coordinates along `sample`. A sample that it lacks has NaN.
    sample_column : str, optional
        The column of sample names. By default it is the one whose values match the store's.
    """
    from genoscale.store.dataset import to_dataset

    cohort = Cohort.of(store, metadata, sample_column)
    assert isinstance(cohort.matrix, StoreMatrix)
    return to_dataset(cohort.matrix.store).assign_coords(coordinates(cohort.table))


def coordinates(table: pd.DataFrame, taken: tuple[str, ...] = ()) -> dict[str, Any]:
    """Metadata as coordinates. A column whose name the Dataset needs for itself gains an underscore."""
    found = {"sample": ("sample", table.index.to_numpy(object))}
    for name, column in table.items():
        if name != "sample" or list(map(str, column.dropna())) != list(column.dropna().index):
            found[f"{name}_" if name in _RESERVED + taken else name] = ("sample", _coordinate(column))
    return found


def _column(coordinate: "xr.DataArray") -> Any:
    if isinstance(coordinate.dtype, pd.CategoricalDtype):
        return pd.Categorical(np.asarray(coordinate.values, object))
    return coordinate.values.astype(object) if coordinate.dtype.kind in "TUS" else coordinate.values


def _coordinate(column: pd.Series) -> Any:
    values = cells.typed(column)
    if isinstance(column.dtype, pd.CategoricalDtype) and values.dtype != object:
        return column.array  # as numbers or as text, these would later be taken for amounts
    if values.dtype == object or cells.are_codes(column):
        return cells.as_text(column).to_numpy(object, na_value=np.nan)
    if (
        values.dtype.kind in "iuf"
        and values.notna().all()
        and (values % 1 == 0).all()
        and values.abs().max() < 2**53
    ):
        return values.to_numpy(np.int64)
    return values.to_numpy(float, na_value=np.nan) if values.dtype.kind in "iuf" else values.to_numpy()
