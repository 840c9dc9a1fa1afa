"""Tables and JSON on disk. Text stays text when a spreadsheet opens a table."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from xopen import xopen

from genoscale.output.claim import Product

# Text that only looks escaped is escaped too, so that reading undoes writing exactly.
_FORMULA = re.compile(r"'*(?:\s*[=@]|\s*[+-](?![+-]*$|[\d.]+(?:[eE][+-]?\d+)?$)|[\t\r])")
# From 3.1 on, pandas reads floats exactly by default.
_EXACT: dict[str, Any] = (
    {"float_precision": "round_trip"} if pd.__version__.split(".")[:2] < ["3", "1"] else {}
)


def write_table(table: pd.DataFrame, path: Path, digits: int | None = None) -> None:
    """Tab-separated text, compressed as its name says. What would run as a formula gains an apostrophe."""
    text = {name: _inert_column(column) for name, column in table.items() if column.dtype.kind not in "biuf"}
    floats = {name: column for name, column in table.items() if digits and column.dtype.kind == "f"}
    text |= {
        name: [f"{one:.{digits}g}" if one == one else "" for one in own.tolist()]
        for name, own in floats.items()
    }
    with xopen(path, "wt", encoding="utf-8", newline="", threads=0) as file:
        table.assign(**text).rename(columns=_inert).to_csv(file, sep="\t", index=False, lineterminator="\n")


def read_table(path: Path, is_text: Callable[[int, str], bool]) -> pd.DataFrame:
    """What `write_table` wrote. Columns hold numbers where they can, unless `is_text(position, name)`."""
    options: dict[str, Any] = {"sep": "\t", "header": None, "keep_default_na": False, "lineterminator": "\n"}
    names = list(map(_revived, pd.read_csv(path, nrows=1, dtype=object, **options).iloc[0]))
    text = [i for i, name in enumerate(names) if is_text(i, name)]
    table = pd.read_csv(
        path,
        **options | {"header": 0},
        names=range(len(names)),
        dtype=dict.fromkeys(text, object),
        na_values=[""],
        **_EXACT,
    )
    for position, column in table.items():
        if column.dtype.kind not in "biuf":
            table[position] = column.map(_revived).astype(object).where(column.notna(), None).infer_objects()
    return table.set_axis(names, axis=1)


def table_product(*columns: str) -> Product:
    """A table that starts with these columns."""

    def is_ours(path: Path) -> bool:
        with xopen(path, "rb", threads=0) as file:
            return file.readline(2**16).rstrip(b"\n").split(b"\t")[: len(columns)] == list(
                map(str.encode, columns)
            )

    return Product("an output of this command", is_ours)


def _inert_column(column: pd.Series) -> pd.Series:
    starts = {one[:1] for one in set(column.tolist()) if isinstance(one, str)}
    return column if all(map(str.isalnum, starts - {""})) else column.map(_inert)


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _revived(value: Any) -> Any:
    return value[1:] if isinstance(value, str) and value[0] == "'" and _FORMULA.match(value) else value


def write_json(content: Any, path: Path) -> None:
    path.write_text(json.dumps(_finite(content), indent=1, allow_nan=False) + "\n")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
