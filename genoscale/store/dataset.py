"""Stores as xarray Datasets, and Datasets as matrices."""

from dataclasses import dataclass, replace
from typing import Any, Self

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from genoscale.errors import GenoscaleError
from genoscale.formats.arrays import texts
from genoscale.kinds import Variant, Variants
from genoscale.store import variables
from genoscale.store.array_matrix import ArrayMatrix
from genoscale.store.description import kind_attributes, recorded_kind
from genoscale.store.matrix import Matrix
from genoscale.store.reading import Store
from genoscale.store.store_matrix import StoreMatrix

_TEXT = np.dtypes.StringDType()
_VOUCHER = "genoscale"


@dataclass(frozen=True)
class _Voucher:
    """Says that the counts are some columns of a store, for as long as Dask has not renamed them or their names.

    Dask renames an array whenever it is changed. `store` is None for a store that has only the plain path.
    """

    keys: tuple[str, ...]
    store: Store | None
    fingerprint: str
    columns: np.ndarray


class StoreDataset(xr.Dataset):
    """A Dataset that keeps track of the store's samples as they are chosen, so that scans still read its bits."""

    __slots__ = ()

    def isel(
        self, indexers: Any = None, drop: bool = False, missing_dims: Any = "raise", **more: Any
    ) -> Self:
        chosen, indexers = super().isel(indexers, drop, missing_dims, **more), indexers or more
        if (
            (voucher := _voucher(self))
            and set(indexers) == {"sample"}
            and chosen["counts"].dims == self["counts"].dims
        ):
            columns = xr.Variable("sample", voucher.columns).isel(indexers).values
            _vouch(chosen, replace(voucher, columns=columns))
        return chosen

    def where(self, cond: Any, *arguments: Any, **keywords: Any) -> Any:
        masked = super().where(cond := cond(self) if callable(cond) else cond, *arguments, **keywords)
        # A condition on the samples that holds in all that are left has changed no count.
        if isinstance(cond, xr.DataArray) and cond.dims == ("sample",) and _voucher(self):
            left = masked.indexes.get("sample")
            if left is not None and self.indexes["sample"].is_unique and "sample" in cond.indexes:
                kept = self.isel(sample=self.indexes["sample"].get_indexer(left))
                exact = np.can_cast(self["counts"].dtype, masked["counts"].dtype)
                if exact and cond.sel(sample=left).values.all() and (voucher := _voucher(kept)):
                    masked = type(self)(masked.data_vars, masked.coords, masked.attrs)
                    _vouch(masked, voucher)
        return masked


def to_dataset(store: Store) -> StoreDataset:
    """A lazy Dataset whose chunks are checked as they are read."""
    layout = store.layout
    rows = tuple(stop - start for start, stop in map(layout.span, range(layout.n_blocks)))
    columns = tuple(tile.stop - tile.start for tile in layout.tiles)
    counts_key, names_key = (f"{name}-{store.fingerprint}" for name in ("counts", "names"))
    tiles = {(counts_key, i, j): (store.tile, i, j) for i in range(len(rows)) for j in range(len(columns))}
    names = {(names_key, i): (_names, store.names, i) for i in range(len(rows))}
    counts = da.Array(tiles, counts_key, (rows, columns), meta=np.empty((0, 0), layout.dtype))
    coordinates: dict[str, Any] = {
        "sample": np.array(store.samples, object),
        "feature_name": ("feature", da.Array(names, names_key, (rows,), meta=np.empty(0, _TEXT))),
    }
    fields: dict[str, np.dtype] = {
        "contig": _TEXT,
        "position": np.dtype(np.int64),
        "ref": _TEXT,
        "alt": _TEXT,
    }
    for field, dtype in fields.items() if isinstance(store.kind, Variants) else ():
        parts = coordinates["feature_name"][1].map_blocks(
            _part_of_variants, field, dtype, meta=np.empty(0, dtype)
        )
        coordinates[field] = "feature", parts
    ds = xr.Dataset(
        {"counts": (("feature", "sample"), counts, kind_attributes(store.kind, layout.n_features))},
        coordinates,
    )
    return vouched(ds, store, store.fingerprint)


def vouched(ds: xr.Dataset, store: Store | None, fingerprint: str | None) -> StoreDataset:
    opened = StoreDataset(ds.data_vars, ds.coords, ds.attrs)
    if fingerprint:
        _vouch(opened, _Voucher((), store, fingerprint, np.arange(ds.sizes["sample"])))
    return opened


def to_matrix(data: xr.Dataset | xr.DataArray) -> Matrix:
    """The store itself if the Dataset still holds some of its samples unchanged, and otherwise its values."""
    counts = data.get("counts") if isinstance(data, xr.Dataset) else data
    if counts is None or set(counts.dims) != {"feature", "sample"}:
        raise GenoscaleError(
            "The Dataset needs a variable `counts` over the dimensions `feature` and `sample`."
        )
    samples, voucher = texts(counts["sample"]), _voucher(data)
    if voucher and voucher.store and 0 < len(np.unique(voucher.columns)) == len(samples):
        return StoreMatrix(voucher.store, samples, voucher.columns)
    variable = counts.variable.transpose("feature", "sample")
    kind, whole = (
        recorded_kind(counts.attrs, len(variable)),
        voucher and not (voucher.columns - range(len(samples))).any(),
    )
    fingerprint = voucher.fingerprint if voucher and whole else None
    return ArrayMatrix(
        variable.data if variable.chunks else variable, samples, _feature_names(data), kind, fingerprint
    )


def sample_table(data: xr.Dataset | xr.DataArray) -> pd.DataFrame:
    """The variables and coordinates along `sample`."""
    found = {**data.coords, **getattr(data, "data_vars", {})}
    along = {
        name: one.variable for name, one in found.items() if one.dims == ("sample",) and name != "sample"
    }
    return table_of(along, texts(data["sample"]))


def table_of(along: dict[Any, xr.Variable], samples: list[str]) -> pd.DataFrame:
    values = {
        name: one.data if isinstance(one.dtype, pd.CategoricalDtype) else one.values
        for name, one in along.items()
    }
    return pd.DataFrame(
        dict(variables.decode(name, values[name], one.attrs) for name, one in along.items()), samples
    )


def _feature_names(data: xr.Dataset | xr.DataArray) -> xr.Variable | None:
    present = {*data.coords, *getattr(data, "data_vars", ())}
    return next((data[name].variable for name in ("feature_name", "feature") if name in present), None)


def _counts(data: xr.Dataset | xr.DataArray) -> xr.Variable | None:
    return data.variables.get("counts") if isinstance(data, xr.Dataset) else data.variable


def _keys(data: xr.Dataset | xr.DataArray) -> tuple[str, ...]:
    parts = _counts(data), _feature_names(data)
    return tuple(f"{one.data.name}{one.dims}" if one is not None and one.chunks else "" for one in parts)


def _vouch(ds: xr.Dataset, voucher: _Voucher) -> None:
    counts = ds.variables["counts"]
    counts.encoding = {**counts.encoding, _VOUCHER: replace(voucher, keys=_keys(ds))}


def _voucher(data: xr.Dataset | xr.DataArray) -> _Voucher | None:
    voucher = getattr(_counts(data), "encoding", {}).get(_VOUCHER)
    return voucher if voucher and voucher.keys == _keys(data) else None


def _names(read: Any, block: int) -> np.ndarray:
    return read(block).astype(_TEXT)


def _part_of_variants(names: np.ndarray, field: str, dtype: Any) -> np.ndarray:
    return np.array([getattr(Variant.of(name), field) for name in names.tolist()], dtype)
