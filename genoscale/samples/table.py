"""Read a metadata file as people save it, into rows of text."""

import csv
import io
import os
import zipfile
from collections import Counter
from pathlib import Path

from xopen import xopen

from genoscale.errors import GenoscaleError

MAX_BYTES = 2**30
_SEPARATORS = ("\t", ",", ";", "|", " ")
_ROWS_TO_JUDGE = 200

Row = tuple[int, list[str]]


def read_tables(path: str | os.PathLike) -> list[list[Row]]:
    """The file's table, or one for each sheet: line numbers with cells, stripped, without empty rows."""
    try:
        tables = _sheets(path) if Path(path).suffix.lower() in (".xlsx", ".xlsm") else [_delimited(path)]
    except (OSError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise GenoscaleError(
            f"Cannot read the metadata {path}: {reason}. Give a CSV, TSV or xlsx file."
        ) from error
    stripped = [[(line, [cell.strip() for cell in cells]) for line, cells in table] for table in tables]
    return [[row for row in table if any(row[1])] for table in stripped]


def _sheets(path: str | os.PathLike) -> list[list[Row]]:
    from openpyxl import load_workbook

    book = load_workbook(path, read_only=True, data_only=True)
    try:
        return [
            list(enumerate((["" if cell is None else str(cell) for cell in row] for row in sheet.values), 1))
            for sheet in book.worksheets
        ]
    finally:
        book.close()


def _delimited(path: str | os.PathLike) -> list[Row]:
    with xopen(path, "rb", threads=0) as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise GenoscaleError(f"The metadata {path} is larger than the limit of {MAX_BYTES // 2**30} GiB.")
    lines = io.StringIO(_decoded(content), newline=None).readlines()
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(lines[:_ROWS_TO_JUDGE], candidate))
    return _split(lines, separator)


def _decoded(content: bytes) -> str:
    """Spreadsheets save UTF-16 with a byte-order mark, UTF-8, or the Windows code page."""
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def _split(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, cells) for cells in reader]


def _regularity(lines: list[str], separator: str) -> tuple[bool, float]:
    """How well a separator gives every line the same number of cells. Spaces are the last resort."""
    widths = Counter(len(cells) for _, cells in _split(lines, separator) if any(map(str.strip, cells)))
    split = sum(count for width, count in widths.items() if width > 1)
    if 2 * split <= widths.total():
        return False, 0.0 if separator != "\t" else 0.5
    if separator == "\t":  # tabs do not occur inside cells, so ragged rows do not count against them
        return True, 2.0
    return True, max(widths.values()) / widths.total() / (1000 if separator == " " else 1) + (
        0.1 * (separator == ";") * (split == widths.total())  # commas beside semicolons are decimal marks
    )
