"""Stores as xarray Datasets, and Datasets as matrices."""

from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from genoscale.errors import GenoscaleError
from genoscale.store.matrix import ArrayMatrix, Matrix, StoreMatrix
from genoscale.store.read import Store

_TEXT = np.dtypes.StringDType()


def to_dataset(store: Store) -> xr.Dataset:
    """A lazy Dataset whose chunks are checked as they are read."""
    layout = store.layout
    rows = tuple(stop - start for start, stop in map(layout.span, range(layout.n_blocks)))
    columns = tuple(tile.stop - tile.start for tile in layout.tiles)
    counts_key, names_key = _keys(store)
    tiles = {(counts_key, i, j): (store.tile, i, j) for i in range(len(rows)) for j in range(len(columns))}
    names = {(names_key, i): (_names, store.names, i) for i in range(len(rows))}
    counts = da.Array(tiles, counts_key, (rows, columns), meta=np.empty((0, 0), layout.dtype))
    return xr.Dataset(
        {"counts": xr.Variable(("feature", "sample"), counts, encoding={"source": store.location})},
        {
            "sample": np.array(store.samples, object),
            "feature_name": ("feature", da.Array(names, names_key, (rows,), meta=np.empty(0, _TEXT))),
        },
        store.attributes,
    )


def to_matrix(data: xr.Dataset | xr.DataArray) -> Matrix:
    """The store itself if the Dataset is still exactly what `to_dataset` made, and otherwise its values."""
    counts = data.get("counts") if isinstance(data, xr.Dataset) else data
    if counts is None or set(counts.dims) != {"feature", "sample"}:
        raise GenoscaleError(
            "The Dataset needs a variable `counts` over the dimensions `feature` and `sample`."
        )
    samples = list(map(str, counts["sample"].values.tolist()))
    names = next((data[name].variable for name in ("feature_name", "feature") if _has(data, name)), None)
    # Dask renames an array whenever it is sliced or changed, so the names vouch for the contents.
    keys = tuple(str(one.data.name) for one in (counts, names) if one is not None and one.chunks)
    if (
        keys
        and keys[0].startswith("genoscale-")
        and counts.dims[0] == "feature"
        and "source" in counts.encoding
    ):
        store = Store.open(counts.encoding["source"])
        if keys == _keys(store):
            return StoreMatrix(store, samples)
    variable = counts.variable.transpose("feature", "sample")
    return ArrayMatrix(variable.data if variable.chunks else variable, samples, names)


def _has(data: xr.Dataset | xr.DataArray, name: str) -> bool:
    return name in data.coords or name in getattr(data, "data_vars", ())


def _keys(store: Store) -> tuple[str, str]:
    return f"genoscale-counts-{store.fingerprint}", f"genoscale-names-{store.fingerprint}"


def _names(read: Any, block: int) -> np.ndarray:
    return read(block).astype(_TEXT)
