"""The arrays of a store, created by zarr-python, and the description that vouches for them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from genoscale import __version__
from genoscale.kinds import Kind
from genoscale.store import codecs, packed
from genoscale.store.description import DESCRIPTION, kind_attributes, metadata_checksum
from genoscale.store.layout import FORMAT_VERSION, Layout
from genoscale.store.profile import PER_SAMPLE, Profile

if TYPE_CHECKING:
    import pandas as pd


def create(
    root: Path,
    layout: Layout,
    samples: Sequence[str],
    kind: Kind,
    checksums: np.ndarray,
    profile: Profile,
    variables: "pd.DataFrame | None",
    attributes: Mapping[str, Any],
) -> None:
    """Describe the chunks that are in `root`, and add the small arrays. Until the last step, it is no store."""
    import zarr

    # xarray replaces the root's attributes when it adds a variable, so nothing depends on them.
    zarr.create_group(root, attributes={**attributes, "genoscale": {"format_version": FORMAT_VERSION}})
    derived = zarr.create_group(root / DESCRIPTION)
    arrays = _of_blocks(layout, kind)
    for name, settings in arrays.items():
        zarr.create_array(root / name, **settings)
    small = {
        "sample": (np.array(samples, "T"), ["sample"]),
        "derived/checksums": (checksums.astype("<u4"), ["block", "chunk"]),
        **{f"derived/{name}": (getattr(profile, name), ["sample"]) for name in PER_SAMPLE},
    }
    for name, (values, dimensions) in small.items():
        _write_whole(root / name, values, dimensions, {})
    names, as_written = [], {}
    if variables is not None:
        from genoscale.store.variables import encode

        for name, values, own in encode(variables):
            _write_whole(root / name, values, ["sample"], own)
            names.append(name)
            as_written[name] = metadata_checksum((root / name / "zarr.json").read_bytes())
    contents = {name: codecs.checksum(codecs.plain_bytes(values)) for name, (values, _) in small.items()}
    digest = hashlib.blake2b(checksums.tobytes() + json.dumps(samples).encode(), digest_size=16)
    derived.attrs["genoscale"] = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "shape": [layout.n_features, layout.n_samples],
        "chunks": [layout.chunk_features, layout.chunk_samples],
        "shard_blocks": layout.shard_blocks,
        "dtype": layout.dtype.name,
        "kind": kind.to_json(),
        "values": {"low": profile.low, "high": profile.high, "fractions": profile.fractions},
        "variables": names,
        "variable_metadata": as_written,
        "contents": contents,
        "metadata": {
            name: metadata_checksum((root / name / "zarr.json").read_bytes()) for name in [*arrays, *small]
        },
        "fingerprint": digest.hexdigest(),
    }


def _of_blocks(layout: Layout, kind: Kind) -> dict[str, dict[str, Any]]:
    from zarr.codecs import BloscCodec, Crc32cCodec

    rows, blosc = layout.chunk_features, codecs.COUNTS
    words, length = packed.n_words(layout.n_samples), packed.repeats_length(layout)
    shuffled = BloscCodec(
        typesize=layout.dtype.itemsize,
        cname=blosc.cname,
        clevel=blosc.clevel,
        shuffle="bitshuffle",
        blocksize=blosc.blocksize,
    )

    def bits(shape: tuple[int, int], height: int, dtype: str, *dimensions: str) -> dict[str, Any]:
        shards = {"shape": (height * layout.shard_blocks, shape[1]), "index_location": "start"}
        chunks = {"chunks": (height, shape[1]), "shards": shards, "compressors": _zstd(codecs.BITS)}
        return {"shape": shape, "dtype": dtype, "dimension_names": dimensions, **chunks}

    return {
        "counts": {
            "shape": (layout.n_features, layout.n_samples),
            "chunks": (rows, layout.chunk_samples),
            "dtype": layout.dtype,
            "compressors": [shuffled, Crc32cCodec()],
            "dimension_names": ["feature", "sample"],
            "attributes": {"coordinates": "feature_name", **kind_attributes(kind, layout.n_features)},
        },
        "feature_name": {
            "shape": (layout.n_features,),
            "chunks": (rows,),
            "dtype": str,
            "compressors": _zstd(codecs.TEXT),
            "dimension_names": ["feature"],
        },
        "derived/presence": bits((layout.n_features, words), rows, "<u8", "feature", "word"),
        "derived/repeats": bits((layout.n_blocks, length), 1, "<i8", "block", "number"),
    }


def _zstd(codec: Any) -> list[Any]:
    from zarr.codecs import Crc32cCodec, ZstdCodec

    return [ZstdCodec(level=codec.level), Crc32cCodec()]


def _write_whole(path: Path, values: np.ndarray, dimensions: list[str], attributes: dict[str, Any]) -> None:
    import zarr

    array = zarr.create_array(
        path,
        shape=values.shape,
        chunks=values.shape,
        dtype=str if values.dtype.kind == "T" else values.dtype,
        compressors=_zstd(codecs.TEXT),
        dimension_names=dimensions,
        attributes=attributes,
        config={"write_empty_chunks": True},
    )
    array[...] = values
