"""The options that say how inputs are read, where their content does not settle it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from genoscale.errors import GenoscaleError
from genoscale.settings.option import Options, option, several

MAX_K = 256
_READING, _ZARR = "Reading", "Another program's Zarr"


@dataclass(frozen=True)
class Naming(Options):
    """How to reach a Zarr, and where the matrix is in one that genoscale did not write."""

    variable: str | None = option(None, _ZARR, "The array of counts.", metavar="NAME")
    sample_dim: str | int | None = option(
        None, _ZARR, "Its dimension of samples; 0 for rows, 1 for columns.", metavar="NAME", typed=str
    )
    feature_dim: str | int | None = option(
        None, _ZARR, "Its dimension of features.", metavar="NAME", typed=str
    )
    storage_options: dict[str, Any] | None = option(
        None,
        "A store at a URL",
        "For fsspec, such as anon=True.",
        metavar="NAME=VALUE",
        typed=list[str],
        flag="--storage-option",
    )


@dataclass(frozen=True)
class Joining(Options):
    """The metadata of the samples."""

    metadata: Any = option(
        None, "Samples", "A CSV, TSV or xlsx file with a row for each sample.", typed=list[Path]
    )
    sample_column: str | None = option(
        None, "Samples", "The column of sample names.", metavar="COLUMN", default="the one that matches"
    )


@dataclass(frozen=True)
class Reading(Naming):
    format: str | None = option(
        None,
        _READING,
        "fsm-lite, table, roary, kmtricks, dump, mtx, hdf5, biom, genolearn, genotypes, fasta or fastq.",
        metavar="NAME",
        default="told from the content",
    )
    k: int | None = option(None, _READING, "The length of the k-mers of assemblies.", default="31", flag="-k")
    samples_as_rows: bool = option(False, _READING, "The table's rows are samples, not features.")
    drop_columns: Iterable[str] = option(
        (),
        _READING,
        "Ignore a column, by name or number.",
        metavar="NAME",
        typed=list[str],
        flag="--drop-column",
    )
    sample_names: str | os.PathLike[str] | None = option(
        None,
        _READING,
        "The samples of a table without a header, or kmtricks' file of files.",
        metavar="FILE",
        typed=Path,
    )
    skip_lines: int | None = option(None, _READING, "The number of lines above the header.", metavar="N")
    separator: str | None = option(None, _READING, "tab, space, ',', ';' or '|'.", metavar="CHAR")
    decimal: str | None = option(None, _READING, "The decimal mark, '.' or ','.", metavar="CHAR")
    encoding: str | None = option(None, _READING, "The text encoding, if not UTF-8.", metavar="NAME")
    rank: str | None = option(
        None, _READING, "The rank to keep of a taxonomy.", metavar="NAME", default="species"
    )
    layer: str | None = option(
        None, _READING, "The AnnData layer to read instead of X, or 'raw'.", metavar="NAME"
    )

    def __post_init__(self) -> None:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)
        self._tidy(drop_columns=tuple(map(str, several(self.drop_columns))), separator=separator)
        if separator not in (None, "\t", ",", ";", " ", "|"):
            raise GenoscaleError(f"--separator must be tab, space, ',', ';' or '|', not {separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise GenoscaleError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.k is not None and not (isinstance(self.k, Integral) and 1 <= self.k <= MAX_K):
            raise GenoscaleError(f"-k must be a whole number from 1 to {MAX_K}, not {self.k!r}.")
        if (self.skip_lines or 0) < 0:
            raise GenoscaleError(f"--skip-lines must be 0 or more, not {self.skip_lines}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise GenoscaleError(f"--encoding {self.encoding} is unknown. Try utf-16 or cp1252.") from None

    def absolute(self) -> "Reading":
        """For a worker, which has its own current folder."""
        return replace(self, sample_names=self.sample_names and Path(self.sample_names).absolute())


def check_missing(missing: str) -> None:
    if missing not in ("error", "zero"):
        raise GenoscaleError(f"--missing must be error or zero, not {missing!r}.")
