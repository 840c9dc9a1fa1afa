"""Tables whose cells only mark presence, and tables with a row for each entry."""

import csv
import re
from collections.abc import Iterator

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.formats.header import Header
from genoscale.formats.pieces import PIECE_BYTES, Piece
from genoscale.formats.producers import Producer
from genoscale.formats.source import Source, sample_name
from genoscale.text.numbers import NUMBER
from genoscale.text.separators import trim

# R and pandas write NA or NaN for the empty cells that they read.
ABSENT = frozenset(mark + pad for mark in ("", "0", "0.0", "-", ".", "NA", "NaN", "nan") for pad in ("", " "))
_TAG, _SCORES = re.compile(r"[^\s\d]*\d"), re.compile(r"[\d.,;]+")


def check_marks(source: Source, header: Header, columns: list[int], first: int, format: str) -> None:
    """Any word would pass for presence, so refuse a column of other cells than usual, or one before the `first`."""
    for column in () if source.options.format else columns:
        if column < first or not _holds_marks([row[column] for row in header.rows if column < len(row)]):
            label = header.labels[column]
            raise GenoscaleError(
                f"{source.path}, line {header.line}, column {column + 1}: {label!r} looks like an "
                f"annotation, not locus tags or scores. Pass --drop-column {label!r} to drop it, "
                f"or --format {format} to keep it."
            )


def _holds_marks(cells: list[str]) -> bool:
    """Locus tags are numbered, and differ from gene to gene."""
    if len(set(cells)) == len(cells) and all(map(_TAG.match, cells[:3])):
        return True
    tags = [cell for cell in cells if cell not in ABSENT and not _SCORES.fullmatch(cell)]
    wordy = sum(not _TAG.match(cell) for cell in tags)
    return 2 * wordy <= len(tags) and 2 * len(set(tags)) >= len(tags)


def _rows(source: Source, header: Header, name: int, width: int) -> Iterator[tuple[int, list[str]]]:
    """With their lines. Each has a name, and from `width` cells to as many as the header."""
    rows = csv.reader(source.text.lines(header.line + 1), delimiter=header.separator, skipinitialspace=True)
    for row in rows:
        # Files that were joined repeat their header.
        if not any(map(str.strip, row)) or row[:2] == header.labels[:2]:
            continue
        if len(row) < width or trim(row[len(header.labels) :]) or not row[name].strip():
            raise source.error(
                header.line + rows.line_num,
                f"expected a name and {len(header.labels):,} cells in all, but the row {examples(row[:1])} has "
                f"{len(row):,}. Mend the row; a cell that holds the separator needs quotes.",
            )
        yield header.line + rows.line_num, row


def read_marks(
    source: Source, header: Header, name: int, columns: list[int]
) -> Iterator[tuple[list[str], np.ndarray]]:
    width, absent = len(header.labels), bytearray()
    names: list[str] = []

    def rows_held() -> tuple[list[str], np.ndarray]:
        return names, 1 - np.frombuffer(absent, np.uint8).reshape(-1, width).take(columns, axis=1)

    for _, row in _rows(source, header, name, width):
        names.append(row[name].strip())
        absent += bytes(map(ABSENT.__contains__, row))[:width]
        if len(absent) >= PIECE_BYTES:
            yield rows_held()
            names, absent = [], bytearray()
    yield rows_held()


def read_long(source: Source, header: Header, producer: Producer) -> Iterator[Piece]:
    from scipy.sparse import coo_array

    sample, value = (
        producer.column(producer.long, header.labels),
        producer.column(producer.values, header.labels) or 0,
    )
    name, alone = producer.column(producer.names, header.labels) or 0, sample_name(source.path)
    features, samples, entries = (
        dict[str, int](),
        {alone: 0} if sample is None else {},
        list[tuple[int, int, float]](),
    )
    for line, row in _rows(source, header, name, 1 + max(name, value, sample or 0)):
        if not producer.marks and not NUMBER.fullmatch(row[value].strip()):
            raise source.error(line, f"{row[value]!r} is not a count. Mend it.")
        place = features.setdefault(row[name].strip(), len(features))
        column = samples.setdefault(alone if sample is None else row[sample].strip(), len(samples))
        entries.append((place, column, 1 if producer.marks else float(row[value].replace(",", "."))))
    if producer.marks and sample is not None:
        source.notes.append(
            f"A sample without any hit has no row in {source.path}, and so is not among its samples."
        )
    rows, columns, values = np.array([*set(entries)] if producer.marks else entries, float).reshape(-1, 3).T
    counts = coo_array((values, (rows.astype(int), columns.astype(int))), (len(features), len(samples)))
    yield Piece([*features], [*samples], counts if entries else None)
