"""Read a metadata file as people save it, into rows of text."""

import csv
import io
import os
import zipfile

from xopen import xopen

from genoscale.errors import GenoscaleError
from genoscale.text.separators import find_separator
from genoscale.text.workbook import is_workbook, sheets

MAX_BYTES = 2**30
_ROWS_TO_JUDGE = 200

Row = tuple[int, list[str]]


def read_tables(path: str | os.PathLike) -> list[list[Row]]:
    """The file's table, or one for each sheet: line numbers with cells, stripped, without empty rows."""
    try:
        tables = (
            [list(enumerate(rows, 1)) for rows in sheets(path)] if is_workbook(path) else [_delimited(path)]
        )
    except (OSError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise GenoscaleError(
            f"Cannot read the metadata {path}: {reason}. Give a CSV, TSV or xlsx file."
        ) from error
    stripped = [[(line, [cell.strip() for cell in cells]) for line, cells in table] for table in tables]
    return [[row for row in table if any(row[1])] for table in stripped]


def _delimited(path: str | os.PathLike) -> list[Row]:
    with xopen(path, "rb", threads=0) as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise GenoscaleError(f"The metadata {path} is larger than the limit of {MAX_BYTES // 2**30} GiB.")
    lines = io.StringIO(
        content.decode() if content.isascii() else _decoded(content), newline=None
    ).readlines()
    reader = csv.reader(
        lines, delimiter=find_separator(lines[:_ROWS_TO_JUDGE], numeric=False), skipinitialspace=True
    )
    return [(reader.line_num, cells) for cells in reader]


def _decoded(content: bytes) -> str | None:
    """Spreadsheets save UTF-16 with a byte-order mark, UTF-8, or the Windows code page."""
    from bs4.dammit import UnicodeDammit  # takes a tenth of a second

    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
