"""Read the body of a delimited table. The plain reading here defines what the compiled one must give."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.formats.source import Source
from genoscale.text import parser
from genoscale.text.numbers import MAX_COUNT, NUMBER, TRUTH, is_gap
from genoscale.text.separators import split
from genoscale.text.stream import Chunk, words
from genoscale.text.threads import in_order

UNNAMED = "(unnamed)"  # such as the reads that QIIME could not assign


@dataclass(frozen=True)
class Columns:
    """The shape of a table's rows: a label for each column, and which of them hold the name and no values."""

    labels: Sequence[str]
    separator: str
    decimal: str = "."
    name: int = 0  # -1 if the rows have no names
    dropped: frozenset[int] = frozenset()

    @cached_property
    def values(self) -> list[int]:
        return [i for i in range(len(self.labels)) if i != self.name and i not in self.dropped]

    @cached_property
    def runs(self) -> np.ndarray:
        others = np.array(sorted({self.name, *self.dropped, len(self.labels)}))
        positions = np.arange(len(self.labels))
        return others[np.searchsorted(others, positions)] - positions


def read_rows(
    source: Source, columns: Columns, first_line: int, texts: dict[int, list[str]] | None = None
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Names and values, rows by columns, of all the lines from `first_line` on. `texts` gathers some columns' cells."""

    def gathered(chunk: Chunk) -> Chunk:
        for row in filter(None, (split(line, columns.separator) for line in chunk.text().split("\n"))):
            for column, cells in (texts or {}).items():
                cells.append(row[column] if column < len(row) else "")
        return chunk

    chunks = source.text.chunks(first_line)
    return in_order(
        partial(parse_chunk, source, columns), map(gathered, chunks) if texts else chunks, source.threads
    )


def parse_chunk(
    source: Source, columns: Columns, chunk: Chunk, dtype: type = np.uint8
) -> tuple[list[str], np.ndarray]:
    width = len(columns.values)
    values: np.ndarray = np.empty((min(chunk.n_lines, chunk.size // (2 * width) + 1), width), dtype)
    spelled = np.empty(chunk.size, np.uint8)
    names: list[str] = []
    position = row = 0
    while position < chunk.size:
        status, position, row, used = parser.parse(
            chunk.data, words(chunk.data), position, chunk.size,
            ord(columns.separator), ord(columns.decimal), columns.runs, columns.name, values, row, spelled,
        )  # fmt: skip
        names += str(spelled[:used].data, "utf-8").split("\n")[:-1]
        if status == parser.TOO_NARROW:
            values = _widened(values, row)
        elif status == parser.DECLINED:
            end = chunk.line_end(position)
            try:
                plain = _parse_line(chunk.text(position, end), columns)
            except _LineError as error:
                raise GenoscaleError(f"{source.path}, line {chunk.line_number(position)}{error}") from None
            if plain:
                if not all(0 <= value <= 255 and value.is_integer() for value in plain[1]):
                    values = _widened(values, row)
                names.append(plain[0])
                values[row] = plain[1]
                row += 1
            position = end + 1
    return names, values[:row]


def _widened(values: np.ndarray, filled: int) -> np.ndarray:
    if values.dtype == np.float64:
        return values
    wide = np.empty(values.shape, np.float64)
    wide[:filled] = values[:filled]
    return wide


class _LineError(Exception):
    """The end of a message that starts with the file and the line."""


def _parse_line(line: str, columns: Columns) -> tuple[str, list[float]] | None:
    row, labels = split(line, columns.separator), columns.labels
    if not row or row[0].startswith("!series_matrix"):
        return None
    if len(row) > len(labels):
        raise _LineError(
            f", column {len(labels) + 1}: the row has {len(row):,} cells, but {len(labels):,} are expected. "
            "Name every column, and put a name that holds the separator in quotes."
        )
    if len(row) <= max(columns.values[-1], columns.name):
        column = next(i for i in [*columns.values, columns.name] if i >= len(row))
        cure = "Fill in the row; a gap is not taken for 0."
        if line.count('"') % 2:
            cure = "A quote is not closed on this line: remove it, or the line break in the cell."
        raise _LineError(
            f", column {column + 1} ({labels[column]!r}): no value; "
            f"the row {examples(row[:1])} has {len(row):,} of {len(labels):,} cells. {cure}"
        )
    name = row[columns.name] if columns.name >= 0 else ""
    return name or UNNAMED, [_value(row, column, columns) for column in columns.values]


def _value(row: list[str], column: int, columns: Columns) -> float:
    cell = row[column]
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    other_mark = "," if columns.decimal == "." else "."
    label = columns.labels[column]
    if text in TRUTH:
        return TRUTH[text]
    if is_gap(text):
        problem = (
            f"{repr(cell) if cell else 'an empty cell'} is not a count. Fill it in; a gap is not taken for 0."
        )
    elif not NUMBER.fullmatch(text):
        problem = f"{examples([cell])} is not a number. Mend it."
        if columns.name >= 0 and sum(not NUMBER.fullmatch(row[i]) for i in columns.values) > max(
            1, len(columns.values) / 2
        ):
            problem = f"the row {row[columns.name]!r} holds words, such as {examples([cell])}, among rows of counts."
            problem += " Move it to the top, or remove it."
        elif columns.name >= 0:
            problem += f" If the column is an annotation, pass --drop-column {label!r}."
            problem += " The rows' names must come first."
    elif other_mark in text:
        problem = (
            f"{cell!r} is ambiguous. Pass --decimal '{other_mark}' if that is the decimal mark, "
            "or save the table without thousands separators."
        )
    else:
        value = float(text.replace(",", "."))
        if math.isfinite(value) and not (text.lstrip("+-").isdigit() and abs(int(text)) > MAX_COUNT):
            return value + 0.0  # no negative zero
        problem = (
            f"{examples([cell])} is too large to be stored exactly; the limit is {MAX_COUNT:,}. Mend it."
        )
    raise _LineError(f", column {column + 1} ({label!r}): {problem}")
