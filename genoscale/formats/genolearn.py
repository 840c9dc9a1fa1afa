"""GenoLearn's `preprocess` folder: `features.txt.gz`, and one `array/<sample>.npz` over all the features."""

import io
import os
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
from xopen import xopen

from genoscale.errors import GenoscaleError
from genoscale.formats.pieces import SLAB_BYTES, Piece, check_samples
from genoscale.formats.source import SMALL_BYTES, Source
from genoscale.text.stream import Text
from genoscale.text.threads import in_order

FEATURES = "features.txt.gz"
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(7)


def is_folder(path: Path) -> bool:
    return (path / FEATURES).is_file() and (path / "array").is_dir()


def files(folder: Path) -> list[Path]:
    names = sorted(os.listdir(arrays := folder / "array"))
    return [arrays / name for name in names if name.endswith(".npz") and not name.startswith("._")]


def read(source: Source) -> Iterator[Piece]:
    arrays, n_features = files(source.path), 0
    samples = [path.stem for path in arrays]
    check_samples(samples, source.path / "array")
    yield Piece(samples=samples)
    with Text(source.path / FEATURES, source.options.encoding, also_ends_lines=" ") as text:
        for chunk in text.chunks():
            yield Piece(names := chunk.text().split())
            n_features += len(names)
    column, slab = 0, []
    threads = source.threads if n_features > SMALL_BYTES // 8 else 1
    for counts in in_order(partial(_load, n_features), arrays, threads):
        slab.append(counts)
        if len(slab) * counts.nbytes >= SLAB_BYTES or column + len(slab) == len(arrays):
            yield Piece(counts=np.stack(slab).T, column=column)
            column, slab = column + len(slab), []


def _opened(archive: ZipFile, member: ZipInfo) -> IO[bytes]:
    """A member's content. Framed as gzip, it goes through xopen's inflater, the faster one."""
    if member.compress_type != ZIP_DEFLATED:
        return archive.open(member)
    raw = ZipInfo(member.filename)
    raw.header_offset = member.header_offset
    raw.compress_size = raw.file_size = member.compress_size
    framed = _GZIP_HEADER + archive.read(raw) + struct.pack("<II", member.CRC, member.file_size % 2**32)
    return xopen(io.BytesIO(framed), "rb", threads=0, format="gz")


def _load(n_features: int, path: Path) -> np.ndarray:
    try:
        with ZipFile(path) as archive:
            (member,) = archive.infolist()
            if member.file_size > 8 * n_features + 2**12:
                raise ValueError("it is too large")
            with _opened(archive, member) as file:
                counts = np.lib.format.read_array(file)
                if file.read(1):  # reaching the end also checks the checksum
                    raise ValueError("data follow the array")
        if counts.size != n_features:
            raise ValueError(f"it has {counts.size:,} values")
        if counts.dtype.kind not in "buif" or (counts.dtype.kind == "f" and not np.isfinite(counts).all()):
            raise ValueError("some values are not numbers")
    except Exception as error:  # each decompression library has error classes of its own
        raise GenoscaleError(
            f"{path} is not one array of {n_features:,} counts, as {FEATURES} calls for ({error}). "
            "Run GenoLearn's preprocess again, or convert its input instead."
        ) from error
    return counts.ravel()
