"""The cells of an Excel workbook, as text."""

import csv
import io
import os
from pathlib import Path


def is_workbook(path: str | os.PathLike) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm")


def sheets(path: str | os.PathLike) -> list[list[list[str]]]:
    from openpyxl import load_workbook

    book = load_workbook(path, read_only=True, data_only=True)
    try:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write a wrong size
        return [
            [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
            for sheet in book.worksheets
        ]
    finally:
        book.close()


def largest_sheet(path: str | os.PathLike) -> str:
    """With tabs between its cells."""
    text = io.StringIO()
    csv.writer(text, "excel-tab").writerows(max(sheets(path), key=lambda rows: sum(map(len, rows))))
    return text.getvalue()
