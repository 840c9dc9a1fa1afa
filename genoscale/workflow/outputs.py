"""Write results so that they appear whole, replace only our own, and stay text in a spreadsheet."""

import json
import math
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from xopen import xopen

from genoscale.errors import GenoscaleError

_FORMULA = re.compile(r"\s*[=@]|\s*[+-](?![+-]*$|[\d.]+(?:[eE][+-]?\d+)?$)|[\t\r]")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Tab-separated text. What a spreadsheet would run as a formula gains a leading apostrophe."""
    text = {name: column.map(_inert) for name, column in table.items() if column.dtype.kind not in "biuf"}
    table.assign(**text).rename(columns=_inert).to_csv(path, sep="\t", index=False, lineterminator="\n")


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_json(content: Any, path: Path) -> None:
    path.write_text(json.dumps(_finite(content), indent=1, allow_nan=False) + "\n")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def check_file(path: Path, overwrite: bool, header: str) -> None:
    """Refuse to replace a file unless asked to, and unless it starts with our `header`."""
    if str(path) == "-":
        raise GenoscaleError("Standard output carries the summary. Give -o the name of a file.")
    if path.is_file():
        with xopen(path, "rb", threads=0) as file:
            _check(path, overwrite, ours=header.encode().startswith(file.read(len(header))))
    elif path.exists():
        _check(path, overwrite, ours=False)
    _check_parent(path)


def check_folder(path: Path, overwrite: bool, marker: str) -> None:
    """Refuse to write into a folder that holds anything, unless asked to and it has our `marker` file."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        _check(
            path, overwrite, ours=(path / marker).is_file() and b"genoscale" in (path / marker).read_bytes()
        )
    _check_parent(path)


def _check(path: Path, overwrite: bool, ours: bool) -> None:
    if not ours:
        raise GenoscaleError(f"{path} exists, and is not an output of this command. Choose another path.")
    if not overwrite:
        raise GenoscaleError(f"{path} exists. Choose another path, or replace it with --overwrite.")


def _check_parent(path: Path) -> None:
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(path if path.is_dir() else parent, os.W_OK):
        raise GenoscaleError(f"Cannot write {path}: {parent} is not a writable folder.")


@contextmanager
def staged(path: Path, stale: Collection[str] = ()) -> Iterator[Path]:
    """Yield a path to write a file or folder at, and move it to `path` once that has succeeded.

    A folder that exists keeps the user's own files, and loses those named in `stale`.
    """
    path.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".genoscale-", dir=path if path.is_dir() else path.parent
    ) as folder:
        yield (draft := Path(folder, "draft" + "".join(path.suffixes)))
        if not path.is_dir():
            draft.replace(path)
            return
        for name in stale:
            if not (draft / name).exists():
                (path / name).unlink(missing_ok=True)
        for file in draft.iterdir():
            file.replace(path / file.name)
