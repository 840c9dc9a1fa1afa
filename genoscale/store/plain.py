"""The plain path: any Zarr as a lazy Dataset, through zarr-python. Stores of format 1 open this way too."""

import asyncio
import io
import os
import warnings
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
import zarr
from zarr.storage import MemoryStore, WrapperStore

from genoscale.errors import GenoscaleError, examples, suggestion
from genoscale.formats.location import Location
from genoscale.formats.remote import listing
from genoscale.kinds import Sequences
from genoscale.settings.reading import Naming
from genoscale.store import codecs
from genoscale.store.description import FORMAT_1_CHECKSUMS, kind_attributes
from genoscale.store.reading import CURE, check_version

_OWN = ("counts", "feature_name", "sample")
_DIMENSIONS = "_ARRAY_DIMENSIONS"
_USUAL = {
    "sample": ("sample", "samples", "sample_id", "obs", "cell", "cells", "isolate", "strain", "genome"),
    "feature": ("feature", "features", "feature_name", "feature_id", "var", "gene", "genes", "kmer", "otu"),
}


def open_plain(location: Location, naming: Naming) -> tuple[xr.Dataset, str | None]:
    """`counts` over `feature` and `sample`, with their names and the variables of the samples; and a fingerprint."""
    if not location.is_url and not os.path.exists(location.address):
        raise GenoscaleError(f"{location} does not exist. Make a store with `genoscale convert`.")
    # Format 1 has every chunk, so a missing one is damage. In anyone else's Zarr it stands for the fill value.
    format_1 = location.read(FORMAT_1_CHECKSUMS, -4) is not None
    node = _opened(location, every_chunk=format_1)
    about: Any = node.attrs.get("genoscale")
    if isinstance(about, dict) and "format_version" in about:
        check_version(location, about)
    arrays = {"counts": node} if isinstance(node, zarr.Array) else _members(node, location, _OWN)
    if "call_genotype" in arrays:
        raise GenoscaleError(f"{location} is VCF Zarr. Make a store of its dosages with `genoscale convert`.")
    counts = _counts(node, arrays, naming.variable, location)
    dimensions = _dimensions(counts)
    lines = {name: array for name, array in arrays.items() if array.ndim == 1}
    axis = _sample_axis(counts, dimensions, lines, naming, location)
    along = [_along(lines, dimensions[side], counts.shape[side]) for side in (axis, 1 - axis)]
    matrix = _decoded(counts, location, ("sample", "feature") if axis == 0 else ("feature", "sample"))
    ds = xr.Dataset({"counts": matrix.transpose("feature", "sample")})
    if name := _labels(along[1], dimensions[1 - axis], "feature"):
        ds.coords["feature_name"] = _decoded(lines[name], location, ("feature",))
    name = _labels(along[0], dimensions[axis], "sample")
    for own, variable in _sample_variables({key: lines[key] for key in along[0]}, location).items():
        ds.coords["sample" if own == name else f"{own}_" if own in ("feature", *_OWN) else own] = variable
    if not format_1:
        return ds, None
    about = about if isinstance(about, dict) else {}
    if k := about.get("source", {}).get("complete_kmers"):
        ds["counts"].attrs.update(kind_attributes(Sequences(k, k), ds.sizes["feature"]))
    return _with_format_1_metadata(ds, location, "derived/obs" in about.get("checksums", ())), about.get(
        "fingerprint"
    )


def stored_variables(
    location: Location, names: Iterable[str], own: Collection[str]
) -> dict[str, xr.Variable]:
    """Some arrays of a store, as far as they run along the samples. Its `own` ones have every chunk."""
    groups = [_opened(location, every_chunk) for every_chunk in (False, True)]
    arrays = {name: _array(groups[name in own], name, location) for name in names}
    return _sample_variables(
        {name: one for name, one in arrays.items() if _dimensions(one) == ("sample",)}, location
    )


def _sample_variables(arrays: Mapping[str, Any], location: Location) -> dict[str, xr.Variable]:
    return {name: _decoded(array, location, ("sample",), lazy=False) for name, array in arrays.items()}


class _Checked(WrapperStore):
    """Reads a URL with retries, and misses a chunk where all must be there."""

    def __init__(self, location: Location, every_chunk: bool) -> None:
        super().__init__(MemoryStore(read_only=True) if location.is_url else location.zarr_store())
        self.location, self.every_chunk = location, every_chunk

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        if self.location.is_url:
            content = await asyncio.to_thread(self.location.read, key, *_extent(byte_range))
            found = None if content is None else prototype.buffer.from_bytes(content)
        else:
            found = await self._store.get(key, prototype, byte_range)
        if found is None and self.every_chunk and "/c/" in key:
            raise FileNotFoundError(f"{key} is missing")
        return found

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        if self.location.is_url:
            for name in await asyncio.to_thread(
                listing, self.location.address, self.location.options, prefix
            ):
                yield name
        else:
            async for name in self._store.list_dir(prefix):
                yield name


def _extent(request: Any) -> tuple[int, int | None]:
    if hasattr(request, "end"):
        return request.start, request.end - request.start
    return getattr(request, "offset", -getattr(request, "suffix", 0)), None


def _opened(location: Location, every_chunk: bool) -> Any:
    try:
        store = _Checked(location, every_chunk) if every_chunk or location.is_url else location.zarr_store()
        return zarr.open(store, mode="r", use_consolidated=None if location.is_url else False)
    except GenoscaleError:
        raise
    except Exception as error:  # zarr raises many kinds
        raise GenoscaleError(
            f"{location} is not a genoscale store, nor any other Zarr. Make a store with `genoscale convert`."
        ) from error


def _members(group: Any, location: Location, usual: Iterable[str]) -> dict[str, Any]:
    """A group's arrays. Where a server lists nothing, the usual ones are asked for by name."""
    with warnings.catch_warnings(action="ignore"):  # of files that are no part of the Zarr
        try:
            listed = dict(group.arrays())
        except Exception:
            listed = {}
    return listed or {
        name: _array(group, name, location) for name in usual if location.read(f"{name}/zarr.json")
    }


def _array(group: Any, name: str, location: Location) -> Any:
    try:
        return group[name]
    except Exception as error:
        raise GenoscaleError(f"{location}: cannot read {name}/zarr.json ({error!r}). {CURE}") from error


def _counts(node: Any, arrays: dict[str, Any], variable: str | None, location: Location) -> Any:
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and array.dtype.kind in "biuf"]
    if variable is not None and not isinstance(node, zarr.Array):
        if getattr(found := arrays.get(variable, node.get(variable)), "ndim", None) != 2:
            hint = suggestion(variable, matrices) if matrices else ""
            raise GenoscaleError(f"{location} has no array {variable!r} of two dimensions. {hint}")
        return found
    if "counts" in matrices or len(matrices) == 1:
        return arrays["counts" if "counts" in matrices else matrices[0]]
    problem = (
        f"several matrices, {examples(sorted(matrices), 8)}"
        if matrices
        else "no matrix of numbers at its top"
    )
    raise GenoscaleError(f"{location} has {problem}. Name the counts with --variable.")


def _dimensions(array: Any) -> tuple[str | None, ...]:
    if not isinstance(array, zarr.Array):
        return ()
    named: Any = getattr(array.metadata, "dimension_names", None) or array.attrs.get(_DIMENSIONS)
    return tuple(named or [None] * array.ndim)


def _along(lines: dict[str, Any], dimension: str | None, size: int) -> list[str]:
    return [
        name
        for name, one in lines.items()
        if one.shape == (size,) and _dimensions(one)[0] in (dimension, None)
    ]


def _sample_axis(
    counts: Any, dimensions: tuple, lines: dict[str, Any], naming: Naming, location: Location
) -> int:
    axes = set()
    for flip, (role, given) in enumerate(
        {"sample": naming.sample_dim, "feature": naming.feature_dim}.items()
    ):
        if given is not None:
            if given not in dimensions and str(given) not in ("0", "1"):
                raise GenoscaleError(
                    f"--{role}-dim {given} is no dimension of {location}. {_choices(dimensions)}"
                )
            axes.add((dimensions.index(given) if given in dimensions else int(given)) ^ flip)
    if len(axes) > 1:
        raise GenoscaleError("--sample-dim and --feature-dim name the same dimension.")
    for flip, usual in enumerate(() if axes else _USUAL.values()):
        for axis, (dimension, size) in enumerate(zip(dimensions, counts.shape, strict=True)):
            if {
                str(name).lower() for name in ([dimension] if dimension else _along(lines, None, size))
            } & set(usual):
                axes.add(axis ^ flip)
    if len(axes) != 1:
        raise GenoscaleError(
            f"{location} has {counts.shape[0]:,} rows and {counts.shape[1]:,} columns, and does not say which are the "
            f"samples. Pass --sample-dim (in Python, sample_dim=). {_choices(dimensions)}"
        )
    return axes.pop()


def _choices(dimensions: tuple) -> str:
    rows, columns = (repr(name) if name else axis for axis, name in enumerate(dimensions))
    return f"Give {rows} for the rows, or {columns} for the columns."


def _labels(along: list[str], dimension: str | None, role: str) -> str | None:
    """The array that names the samples, or the features."""
    wanted = [f"{role}_name", dimension, *(f"{dimension}_{word}" for word in ("id", "name")), *_USUAL[role]]
    return next((name for name in wanted if name in along), None)


@dataclass(frozen=True)
class _Explained:
    """An array whose failures name it."""

    array: Any
    location: Location

    def __getattr__(self, name: str) -> Any:
        if name not in ("shape", "dtype", "ndim"):
            raise AttributeError(name)
        return getattr(self.array, name)

    def __getitem__(self, index: Any) -> np.ndarray:
        try:
            return self.array[index]
        except GenoscaleError:
            raise
        except Exception as error:  # each codec has error classes of its own
            raise GenoscaleError(
                f"{self.location}: cannot read {self.array.path or 'a chunk'}: {error}. {CURE}"
            ) from error


def _decoded(array: Any, location: Location, dimensions: tuple[str, ...], lazy: bool = True) -> xr.Variable:
    """With xarray's conventions for scales, times and gaps. A fill value of zero is a count, not a gap."""
    attributes = {key: value for key, value in array.attrs.items() if key not in (_DIMENSIONS, "coordinates")}
    fill = attributes.pop("_FillValue", array.fill_value if _DIMENSIONS in array.attrs else None)
    if array.dtype.kind in "iu" and fill:
        attributes["_FillValue"] = fill
    source, meta = _Explained(array, location), np.empty((0,) * array.ndim, array.dtype)
    values = da.from_array(source, array.chunks, name=False, meta=meta) if lazy else source[...]
    variable = xr.Variable(dimensions, values, attributes)
    if array.dtype.kind not in "iuf":
        return variable
    return xr.decode_cf(xr.Dataset({"values": variable}), decode_timedelta=False)["values"].variable


def _with_format_1_metadata(ds: xr.Dataset, location: Location, expected: bool) -> xr.Dataset:
    """It is one string of CSV, in a file of its own."""
    if (content := location.read("derived/obs")) is None and not expected:
        return ds
    if not content or content[-4:] != codecs.trailer(codecs.checksum(content[:-4])):
        raise GenoscaleError(f"{location}: derived/obs is missing, cut or altered. {CURE}")
    text = io.StringIO(codecs.decode_text(content[:-4])[0])
    table = pd.read_csv(text, dtype=str, keep_default_na=False, skip_blank_lines=False)
    columns = enumerate(table.items())
    return ds.assign_coords(
        {f"obs{i}": ("sample", one.to_numpy(object), {"column": name}) for i, (name, one) in columns}
    )
