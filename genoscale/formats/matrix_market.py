"""10x Matrix Market folders: `matrix.mtx` beside `features.tsv` (or `genes.tsv`) and `barcodes.tsv`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.formats.pieces import Piece, check_samples
from genoscale.formats.rows import Columns, parse_chunk
from genoscale.formats.source import Source
from genoscale.text.stream import Chunk, read_lines
from genoscale.text.threads import in_order

_BANNER = re.compile(
    r"%%matrixmarket\s+matrix\s+coordinate\s+((?:unsigned-)?integer|real|double|pattern)\s+(general|symmetric)\s*"
)
_SIZES = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})\s*")


def recognise(source: Source) -> bool:
    return next(iter(source.head.values()))[:14].lower() == "%%matrixmarket"


def name_files(matrix: Path) -> list[Path | None]:
    """The files of features and of barcodes. GEO puts the same prefix before all three names."""
    prefix = re.sub(r"(matrix|counts)?\.mtx.*", "", matrix.name)
    found = []
    for kind in ("(features|genes)", "barcodes"):
        patterns = [re.escape(start) + rf"[._-]?{kind}\.(tsv|txt)(\.\w+)?" for start in (prefix, "")]
        beside = sorted(matrix.parent.iterdir())
        matches = (path for pattern in patterns for path in beside if re.fullmatch(pattern, path.name))
        found.append(next(matches, None))
    return found


def read(source: Source) -> Iterator[Piece]:
    (first, banner), *_ = source.head.items()
    if not (kind := _BANNER.fullmatch(banner.lower())):
        raise source.error(
            first,
            f"only sparse, real, general or symmetric matrices can be read, not {examples([banner])}. "
            "Write it from a sparse array.",
        )
    line, text = next(((n, text) for n, text in source.head.items() if text[0] != "%"), (first, ""))
    if not (sizes := _SIZES.fullmatch(text)):
        raise source.error(
            line, "expected the numbers of rows, columns and entries. Check that the file is whole."
        )
    n_rows, n_columns, n_entries = map(int, sizes.groups())
    features, samples = _names(source)
    shape = (len(features), len(samples))
    if shape not in ((n_rows, n_columns), (n_columns, n_rows)):
        raise source.error(
            line,
            f"the header claims {n_rows:,} rows and {n_columns:,} columns, but the files beside it name "
            f"{shape[0]:,} features and {shape[1]:,} barcodes. Keep the three files of one run together.",
        )
    yield Piece(features, samples)
    labels = ["row", "column", "value"][: 2 if kind[1] == "pattern" else 3]
    columns = Columns(labels, "\t" if "\t" in list(source.head.values())[-1] else " ", name=-1)
    flipped = shape != (n_rows, n_columns) or (n_rows == n_columns and source.options.samples_as_rows)
    parse, found = partial(_entries, source, columns, (n_rows, n_columns)), 0
    for entries in in_order(parse, source.text.chunks(line + 1), source.threads):
        found += entries.nnz
        yield Piece(counts=entries.T if flipped else entries)
        if kind[2] == "symmetric":
            mirrored = entries.T.copy()
            mirrored.data[mirrored.row == mirrored.col] = 0
            yield Piece(counts=mirrored.T if flipped else mirrored)
    if found != n_entries:
        raise source.error(
            line,
            f"the header promises {n_entries:,} entries, but the file has {found:,}. Copy or make it again.",
        )


def _names(source: Source) -> tuple[list[str], list[str]]:
    feature_file, barcode_file = name_files(source.path)
    if not feature_file or not barcode_file:
        raise GenoscaleError(
            f"{source.path} has no names: put features.tsv (or genes.tsv) and barcodes.tsv in its folder."
        )
    features, samples = (
        [line.partition("\t")[0].strip() for line in read_lines(path, source.options.encoding)]
        for path in (feature_file, barcode_file)
    )
    check_samples(samples, barcode_file)
    return features, samples


def _entries(source: Source, columns: Columns, shape: tuple[int, int], chunk: Chunk) -> Any:
    from scipy.sparse import coo_array

    table = parse_chunk(source, columns, chunk, np.float64)[1]
    coordinates = []
    for axis, size in enumerate(shape):
        with np.errstate(invalid="ignore"):
            index = table[:, axis].astype(np.int32)
        if (wrong := (index != table[:, axis]) | (index < 1) | (index > size)).any():
            filled = [n for n, line in enumerate(chunk.text().split("\n"), chunk.first_line) if line.strip()]
            raise source.error(
                filled[wrong.argmax()],
                f"{columns.labels[axis]} {table[wrong.argmax(), axis]:g} is not in 1 to {size:,}. Mend it.",
            )
        coordinates.append(index - 1)
    values = table[:, 2].copy() if table.shape[1] == 3 else np.ones(len(table), np.uint8)
    return coo_array((values, tuple(coordinates)), shape)
