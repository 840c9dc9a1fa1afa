"""GenoLearn's `preprocess` folder: `features.txt.gz`, and one `array/<sample>.npz` over all the features."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.readers.blocks import SLAB_BYTES, Block, check_samples
from genoscale.readers.source import SMALL_BYTES, Source
from genoscale.readers.text import Text
from genoscale.readers.threads import in_order

FEATURES = "features.txt.gz"


def is_folder(path: Path) -> bool:
    return (path / FEATURES).is_file() and (path / "array").is_dir()


def files(folder: Path) -> list[Path]:
    names = sorted(os.listdir(arrays := folder / "array"))
    return [arrays / name for name in names if name.endswith(".npz") and not name.startswith("._")]


def read(source: Source) -> Iterator[Block]:
    arrays, n_features = files(source.path), 0
    samples = [path.stem for path in arrays]
    check_samples(samples, source.path / "array")
    yield Block(samples=samples)
    with Text(source.path / FEATURES, source.options.encoding, also_ends_lines=" ") as text:
        for chunk in text.chunks():
            yield Block(names := chunk.text().split())
            n_features += len(names)
    column, slab = 0, []
    threads = source.threads if n_features > SMALL_BYTES // 8 else 1
    for counts in in_order(partial(_load, n_features), arrays, threads):
        slab.append(counts)
        if len(slab) * counts.nbytes >= SLAB_BYTES or column + len(slab) == len(arrays):
            yield Block(counts=np.stack(slab).T, column=column)
            column, slab = column + len(slab), []


def _load(n_features: int, path: Path) -> np.ndarray:
    try:
        with ZipFile(path) as archive:
            (member,) = archive.infolist()
            if member.file_size > 8 * n_features + 2**12:
                raise ValueError("it is too large")
            with archive.open(member) as file:
                counts = np.lib.format.read_array(file)
        if counts.size != n_features:
            raise ValueError(f"it has {counts.size:,} values")
        if counts.dtype.kind not in "buif" or (counts.dtype.kind == "f" and not np.isfinite(counts).all()):
            raise ValueError("some values are not numbers")
    except (OSError, ValueError, EOFError, MemoryError, BadZipFile, ZlibError) as error:
        raise GenoscaleError(
            f"{path} is not one array of {n_features:,} counts, as {FEATURES} calls for ({error}). "
            "Run GenoLearn's preprocess again, or convert its input instead."
        ) from error
    return counts.ravel()
