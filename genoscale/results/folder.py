"""The run folder."""

import json
import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from genoscale.errors import GenoscaleError
from genoscale.output.claim import Product, folder_product
from genoscale.output.files import read_table, write_json, write_table
from genoscale.predict.model_file import read_model, write_model
from genoscale.predict.rule import Rule
from genoscale.results.record import TABLES, FitRecord

MARKER = "run.json"
_OTHERS = ("model.json", "model.skops", "metrics.json", "features.fasta", "loci.tsv", "report.html", MARKER)
FILES = "|".join(map(re.escape, [*_OTHERS, *(f"{name}.tsv" for name in TABLES)]))
RUN: Product = folder_product(MARKER, lambda folder: FILES)
_TEXT = {"feature", "equivalent", "favours", "sample", "set"}
_OF_PLACES = {"contig", "gene", "product", "change", "placement", "sequence"}


def write_run(record: FitRecord, folder: Path) -> None:
    write_model(record.rule, folder / "model.json")
    write_json(record.metrics, folder / "metrics.json")
    for name in TABLES:
        write_table(getattr(record, name), folder / f"{name}.tsv")
    if record.loci is not None:
        write_table(record.loci, folder / "loci.tsv")
    if fasta := record.fasta():
        (folder / "features.fasta").write_text(fasta)
    write_json(record.run, folder / MARKER)


def read_run(folder: Path, trusted: Sequence[str] = ()) -> FitRecord:
    if not (folder / MARKER).is_file():
        raise GenoscaleError(
            f"{folder} is not a run folder: it has no {MARKER}. Give the folder that `fit` wrote."
        )
    rule = read_model(folder, trusted)
    try:
        run, metrics = (json.loads((folder / name).read_bytes()) for name in (MARKER, "metrics.json"))
        tables = {
            name: read_table(folder / f"{name}.tsv", partial(_is_text, rule, name))
            for name in (*TABLES, *["loci"] * (folder / "loci.tsv").exists())
        }
        folds = tables["predictions"]["fold"]
    except (OSError, ValueError, KeyError) as error:
        raise GenoscaleError(f"The run folder {folder} is not whole: {error}") from error
    tables["predictions"]["fold"] = folds.astype("Int64").astype(object).where(folds.notna(), None)
    for table in (table for name, table in tables.items() if name != "counts" and "placement" in table):
        for column in table:
            if column in _OF_PLACES or column in ("position", "start", "end"):
                table[column] = (
                    table[column].fillna("") if column in _OF_PLACES else table[column].astype("Int64")
                )
    return FitRecord(rule=rule, metrics=_with_nans(metrics), run=run, **tables)


def _is_text(rule: Rule, table: str, position: int, name: str) -> bool:
    if table == "counts":  # its other columns are named by the user's features
        return not position
    return name in _TEXT | _OF_PLACES or name in rule.family.text_columns


def _with_nans(value: Any) -> Any:
    """JSON holds a score that is not defined as null."""
    if isinstance(value, dict):
        return {key: _with_nans(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_nans, value))
    return math.nan if value is None else value
