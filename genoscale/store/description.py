"""How a store says that it is one, and which of the files in its folder are its own."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from genoscale.kinds import Kind, kind_from_json
from genoscale.output.claim import Product
from genoscale.store import codecs

DESCRIPTION = "derived"
FORMAT_1_CHECKSUMS = "derived/checksums"
_ARRAYS = ("counts", "feature_name", "sample")
_DERIVED = r"derived/(?:presence|repeats|checksums|total|present|least)"
_FORMAT_1 = r"derived/(?:checksums|obs|(?:presence|repeats)/\d+)"


def described(metadata: bytes | None) -> dict[str, Any]:
    """What genoscale recorded in a group's `zarr.json`; nothing, for anyone else's."""
    try:
        return dict(json.loads(metadata or b"")["attributes"]["genoscale"])
    except (ValueError, KeyError, TypeError):
        return {}


def metadata_checksum(metadata: bytes) -> int:
    """Of all that decides how an array is read. Attributes may change."""
    content = {key: value for key, value in json.loads(metadata).items() if key != "attributes"}
    return codecs.checksum(json.dumps(content, sort_keys=True).encode())


def kind_attributes(kind: Kind, n_features: int) -> dict[str, Any]:
    """Attributes of `counts`, which a copy through xarray keeps."""
    return {"genoscale_kind": json.dumps(kind.to_json()), "genoscale_features": n_features}


def recorded_kind(attributes: Mapping[Any, Any], n_features: int) -> Kind | None:
    if "genoscale_kind" not in attributes:
        return None
    kind = kind_from_json(json.loads(attributes["genoscale_kind"]))
    return kind if attributes.get("genoscale_features") == n_features else kind.partial()


def _description(folder: Path) -> dict[str, Any]:
    return described((folder / DESCRIPTION / "zarr.json").read_bytes())


def is_store(folder: Path) -> bool:
    """Whether genoscale wrote this folder. A copy that xarray made is the user's."""
    return (folder / DESCRIPTION / "zarr.json").is_file() and (
        bool(_description(folder)) or (folder / FORMAT_1_CHECKSUMS).is_file()
    )


def own_arrays(folder: Path) -> list[str]:
    return [*_ARRAYS, *_description(folder).get("variables", ())]


def _own_files(folder: Path) -> str:
    arrays = "|".join([*map(re.escape, own_arrays(folder)), _DERIVED])
    return rf"(?:derived/)?zarr\.json|(?:{arrays})/(?:zarr\.json|c(?:/\d+)*)|{_FORMAT_1}"


STORE = Product(
    "a genoscale store",
    is_store,
    _own_files,
    marker="zarr.json",
    cure="Pass --overwrite to replace it, or --append to add samples to it.",
)
