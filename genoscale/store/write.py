"""Write a store: its blocks in any order and in parallel, then the metadata that makes it complete."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from genoscale import __version__
from genoscale.store import codecs, packed
from genoscale.store.layout import CHECKSUMS_KEY, FORMAT_VERSION, OBS_KEY, SAMPLES_KEY, Layout

if TYPE_CHECKING:
    import pandas as pd


def write_block(
    root: str | PathLike, layout: Layout, block: int, names: Sequence[str] | np.ndarray, counts: np.ndarray
) -> list[int]:
    """Write every file of one block, and return their checksums for `finish`."""
    start, stop = layout.span(block)
    if counts.shape != (stop - start, layout.n_samples) or counts.dtype != layout.dtype:
        raise ValueError(f"block {block} is {counts.dtype}{counts.shape}, which does not fit {layout}")
    if len(names) != len(counts):
        raise ValueError(f"block {block} has {len(names)} names for {len(counts)} features")
    counts = np.ascontiguousarray(counts)
    payloads = [
        codecs.encode_text(names, layout.chunk_features),
        codecs.BITS.encode(packed.pack_bits(counts)),
        packed.encode_repeats(counts),
        *(codecs.COUNTS.encode(_padded(counts[:, tile], layout)) for tile in layout.tiles),
    ]
    return [_write(root, key, payload) for key, payload in zip(layout.keys(block), payloads, strict=True)]


def finish(
    root: str | PathLike,
    layout: Layout,
    samples: Sequence[str],
    receipts: Sequence[Sequence[int]],
    attributes: Mapping[str, Any],
    obs: "pd.DataFrame | None" = None,
) -> None:
    """Write the metadata. The root's goes last: until it exists, nothing opens the folder as a store."""
    if len(receipts) != layout.n_blocks or len(samples) != layout.n_samples:
        raise ValueError(f"{len(receipts)} blocks and {len(samples)} samples do not fit {layout}")
    checksums = np.array(receipts, "<u4").tobytes()
    files = {CHECKSUMS_KEY: checksums, SAMPLES_KEY: codecs.encode_text(samples, len(samples))}
    if obs is not None:
        files[OBS_KEY] = codecs.encode_text([obs.to_csv(index=False)], 1)
    description = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "shape": [layout.n_features, layout.n_samples],
        "chunks": [layout.chunk_features, layout.chunk_samples],
        "dtype": layout.dtype.name,
        "checksums": {key: _write(root, key, payload) for key, payload in files.items()},
        "fingerprint": hashlib.blake2b(b"".join(files.values()), digest_size=16).hexdigest(),
        "source": dict(attributes),
    }
    nodes = {**array_metadata(layout), "derived": _group({}), ".": _group({"genoscale": description})}
    for name, metadata in nodes.items():
        Path(root, name, "zarr.json").write_text(json.dumps(metadata, indent=1))


def is_store(path: str | PathLike) -> bool:
    """Whether genoscale wrote this folder."""
    try:
        return "genoscale" in json.loads(Path(path, "zarr.json").read_bytes())["attributes"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def array_metadata(layout: Layout) -> dict[str, dict[str, Any]]:
    """The Zarr v3 metadata of each array."""
    feature, sample = (layout.n_features, layout.chunk_features), (layout.n_samples, layout.chunk_samples)
    counts = _array(layout.dtype.name, 0, codecs.counts_codecs(layout.dtype), feature=feature, sample=sample)
    return {
        "counts": {**counts, "attributes": {"coordinates": "feature_name"}},
        "feature_name": _array("string", "", codecs.TEXT_CODECS, feature=feature),
        "sample": _array("string", "", codecs.TEXT_CODECS, sample=(layout.n_samples, layout.n_samples)),
    }


def _array(dtype: str, fill: Any, pipeline: list, **dimensions: tuple[int, int]) -> dict[str, Any]:
    shape, chunks = map(list, zip(*dimensions.values(), strict=True))
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": dtype,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": fill,
        "codecs": pipeline,
        "dimension_names": list(dimensions),
    }


def _group(attributes: dict[str, Any]) -> dict[str, Any]:
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes}


def _padded(tile: np.ndarray, layout: Layout) -> np.ndarray:
    rows, columns = layout.chunk_features - tile.shape[0], layout.chunk_samples - tile.shape[1]
    return np.pad(tile, [(0, rows), (0, columns)]) if rows or columns else np.ascontiguousarray(tile)


def _write(root: str | PathLike, key: str, payload: bytes) -> int:
    path, checksum = Path(root, key), codecs.checksum(payload)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines([payload, codecs.trailer(checksum)])
    return checksum
