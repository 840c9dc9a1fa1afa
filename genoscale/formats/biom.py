"""BIOM tables, as JSON (version 1) and as HDF5 (version 2)."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.formats.arrays import texts
from genoscale.formats.pieces import Piece, check_finite, check_samples
from genoscale.formats.source import Source
from genoscale.formats.unwanted import features_among


def recognise(source: Source) -> bool:
    return next(iter(source.head.values())).lstrip().startswith("{")


def read(source: Source) -> Iterator[Piece]:
    from scipy.sparse import coo_array

    try:
        content = json.loads("".join(source.text.lines()))
        features, samples = ([str(one["id"]) for one in content[axis]] for axis in ("rows", "columns"))
        data = np.array(content["data"], float)
        if content["matrix_type"] == "sparse":
            rows, columns, values = data.reshape(-1, 3).T
            data = values, (rows.astype(int), columns.astype(int))  # type: ignore[assignment]
        counts = coo_array(data, (len(features), len(samples))).tocsr()
        described = [one.get("metadata") or {} for one in content["columns"]]
    except (ValueError, KeyError, TypeError) as error:
        raise GenoscaleError(f"{source.path} is JSON, but no whole BIOM table ({error!r}).") from error
    names = dict.fromkeys(name for own in described for name in own)
    source.variables = {name: [str(own.get(name, "")) for own in described] for name in names}
    yield _piece(source, features, samples, counts)


def read_hdf5(source: Source, file: Any) -> Iterator[Piece]:
    from scipy.sparse import csr_array

    features, samples = (texts(file[f"{axis}/ids"][:]) for axis in ("observation", "sample"))
    arrays = tuple(file[f"observation/matrix/{name}"][:] for name in ("data", "indices", "indptr"))
    (counts := csr_array(arrays, (len(features), len(samples)))).check_format()
    described = file.get("sample/metadata", {}).items()
    source.variables = {name: texts(own[:]) for name, own in described if own.shape == (len(samples),)}
    yield _piece(source, features, samples, counts)


def _piece(source: Source, features: list[str], samples: list[str], counts: Any) -> Piece:
    check_samples(samples, source.path)
    kept, source.lists_present = np.flatnonzero(features_among(source, features)), True
    features = [features[i] for i in kept]
    return check_finite(Piece(features, samples, counts[kept]), features, samples, source.path)
