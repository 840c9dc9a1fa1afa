"""AnnData's .h5ad and Cell Ranger's .h5, a slice at a time. A sparse matrix stays sparse."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.formats import biom
from genoscale.formats.arrays import texts
from genoscale.formats.pieces import SLAB_BYTES, Piece, check_finite, check_samples
from genoscale.formats.source import Source

SIGNATURE = b"\x89HDF\r\n\x1a\n"
SLAB_ENTRIES = 2**20
_MAX_NAMES = 10**8


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        import h5py

        # Each chunk is read once, so a cache would only copy it.
        with h5py.File(path, "r", rdcc_nbytes=0) as file:
            yield file
    except ImportError:
        raise GenoscaleError(f"Reading {path} needs anndata: pip install anndata.") from None
    except GenoscaleError:
        raise
    except (OSError, KeyError, ValueError, IndexError, TypeError) as error:
        raise GenoscaleError(
            f"Cannot read {path} as AnnData, BIOM or 10x HDF5 ({error}). "
            "Copy it again, or save it with a current anndata."
        ) from error


def read(source: Source) -> Iterator[Piece]:
    with opened(source.path) as file:
        if "observation" in file:
            yield from biom.read_hdf5(source, file)
            return
        if "obs" in file:
            matrix, features, samples = _anndata(file, source)
        else:
            if source.options.layer:
                raise GenoscaleError(
                    f"{source.path} is Cell Ranger's file, which has no layers. Omit --layer."
                )
            matrix = file["matrix"]
            features, samples = _texts(matrix["features/id"]), _texts(matrix["barcodes"])
        check_samples(samples, source.path)
        yield Piece(features, samples)
        read_pieces = _dense if hasattr(matrix, "dtype") else _sparse
        for piece in read_pieces(matrix, len(features), len(samples)):
            yield check_finite(piece, features, samples, source.path)


def _anndata(file: Any, source: Source) -> tuple[Any, list[str], list[str]]:
    places = {"X": "X", "raw": "raw/X", **{name: f"layers/{name}" for name in file.get("layers", ())}}
    present = [name for name, place in places.items() if place in file]
    if (layer := source.options.layer or "X") not in present:
        raise GenoscaleError(
            f"{source.path} has no matrix {layer!r}. Give --layer one of {examples(present, 9)}."
        )
    frames = file["raw/var" if places[layer] == "raw/X" else "var"], file["obs"]
    features, samples = (_texts(frame[frame.attrs["_index"]]) for frame in frames)
    return file[places[layer]], features, samples


def _texts(node: Any) -> list[str]:
    if not hasattr(node, "dtype"):  # categorical or nullable
        from anndata.io import read_elem

        names: Any = read_elem(node)
        return texts(names)
    if node.size > _MAX_NAMES:
        raise ValueError(f"{node.name} claims {node.size:,} names, and the limit is {_MAX_NAMES:,}")
    return texts(node[:])


def _dense(matrix: Any, n_features: int, n_samples: int) -> Iterator[Piece]:
    _check_shape(matrix.shape, (n_samples, n_features))
    step = max(1, SLAB_BYTES // max(1, n_features * matrix.dtype.itemsize))
    for start in range(0, n_samples, step):
        yield Piece(counts=matrix[start : start + step].T, column=start)


def _sparse(group: Any, n_features: int, n_samples: int) -> Iterator[Piece]:
    from scipy.sparse import csr_array

    shape = group["shape"][:][::-1] if "shape" in group else group.attrs["shape"]
    _check_shape(shape, (n_samples, n_features))
    by_feature = group.attrs.get("encoding-type") == "csc_matrix"
    n_major, n_minor = (n_features, n_samples) if by_feature else (n_samples, n_features)
    _check_shape(group["indptr"].shape, (n_major + 1,))
    pointers, start = group["indptr"][:].astype(np.int64), 0
    data, indices = group["data"], group["indices"]
    while start < n_major:
        stop = max(start + 1, int(np.searchsorted(pointers, pointers[start] + SLAB_ENTRIES, "right")) - 1)
        entries = slice(pointers[start], pointers[stop])
        starts = (pointers[start : stop + 1] - pointers[start]).astype(np.int32)
        slab = csr_array((data[entries], indices[entries], starts), (stop - start, n_minor))
        slab.check_format()  # SciPy trusts the indices, and would write out of bounds
        yield Piece(counts=slab, row=start) if by_feature else Piece(counts=slab.T, column=start)
        start = stop


def _check_shape(found: Any, expected: tuple[int, ...]) -> None:
    if tuple(found) != expected:
        raise ValueError(
            f"an array has the shape {tuple(map(int, found))}, but the names call for {expected}"
        )
