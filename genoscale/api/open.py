"""Open a store."""

import os
from typing import Any

import xarray as xr

from genoscale.cohort import coordinates, with_metadata
from genoscale.formats.arrays import texts
from genoscale.samples.metadata import Metadata
from genoscale.settings.option import suggests_keywords
from genoscale.settings.reading import Naming
from genoscale.store.dataset import to_dataset
from genoscale.store.opening import open_zarr, variables_of
from genoscale.store.reading import Store


@suggests_keywords()
def open(
    store: str | os.PathLike,
    metadata: Metadata | None = None,
    sample_column: str | None = None,
    *,
    variable: str | None = None,
    sample_dim: str | int | None = None,
    feature_dim: str | int | None = None,
    storage_options: dict[str, Any] | None = None,
) -> xr.Dataset:
    """Open a store, or any other Zarr, as a lazy Dataset with `counts` over `feature` and `sample`.

    Parameters
    ----------
    store : path or URL
    metadata : path or DataFrame, optional
        Its columns become coordinates along `sample`. A sample that it lacks has NaN.
    sample_column : str, optional
        The column of sample names. By default it is the one whose values match the store's.
    variable, sample_dim, feature_dim : optional
        In another program's Zarr: the array of counts, and its dimensions by name or as 0 and 1.
    storage_options : dict, optional
        For fsspec, if the store is at a URL.
    """
    opened = open_zarr(store, Naming(variable, sample_dim, feature_dim, storage_options))
    ds = to_dataset(opened) if isinstance(opened, Store) else opened
    table = with_metadata(variables_of(opened), texts(ds["sample"]), metadata, sample_column)
    undecoded = [name for name, one in ds.coords.items() if one.dims == ("sample",)]
    return ds.drop_vars(undecoded).assign_coords(coordinates(table))
