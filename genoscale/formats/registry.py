"""Tell an input's format, and hand it to its reader."""

import os
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from genoscale.errors import GenoscaleError
from genoscale.formats import (
    biom,
    dumps,
    fasta,
    fastq,
    file_list,
    fsm_lite,
    genolearn,
    genotypes,
    hdf5,
    kmtricks,
    matrix_market,
    roary,
    table,
)
from genoscale.formats.pieces import Piece
from genoscale.formats.producers import RUN_SUMMARY, find_producer
from genoscale.formats.source import Source, is_pipe
from genoscale.settings.option import flag
from genoscale.settings.reading import Reading
from genoscale.text.workbook import is_workbook

DUMP, FASTA, FASTQ, HDF5, FSM_LITE, LIST = "dump", "fasta", "fastq", "hdf5", "fsm-lite", "list"
GENOTYPES, SUMMARY = "genotypes", "summary"
OF_ONE_SAMPLE = (DUMP, FASTA, FASTQ)
# A matrix's module has `read(source)`, which yields pieces.
_MATRICES = {
    FSM_LITE: fsm_lite, "table": table, "roary": roary, "kmtricks": kmtricks,
    "mtx": matrix_market, HDF5: hdf5, "genolearn": genolearn, "biom": biom, GENOTYPES: genotypes,
}  # fmt: skip
# Text that none of these recognises is a table.
_SIGNS = {
    FASTQ: fastq,
    "biom": biom,
    "mtx": matrix_market,
    "roary": roary,
    FSM_LITE: fsm_lite,
    "kmtricks": kmtricks,
    DUMP: dumps,
    FASTA: fasta,
}
_ALIASES = {
    **dict.fromkeys(["fsm", "unitig", "unitigs", "unitig-caller", "unitig-counter", "pyseer"], FSM_LITE),
    **dict.fromkeys(["rtab", "csv", "tsv", "featurecounts"], "table"),
    **dict.fromkeys(["kmc", "jellyfish"], DUMP),
    **dict.fromkeys(["h5ad", "anndata", "h5"], HDF5),
    **dict.fromkeys(["10x", "matrix-market"], "mtx"),
    **dict.fromkeys(["vcf", "bcf", "plink", "bed"], GENOTYPES),
    "panaroo": "roary",
}
NAMES = [*_MATRICES, *OF_ONE_SAMPLE]
_TEXT = {"format", "skip_lines", "encoding"}
_DELIMITED = _TEXT | {"separator", "decimal"}
LAYOUT = _DELIMITED | {"samples_as_rows", "sample_names"}
# The options that each kind of input takes.
_TAKES = {
    "table": _DELIMITED | {"samples_as_rows", "drop_columns", "rank"},
    "biom": _TEXT | {"rank"},
    GENOTYPES: {"format"},
    "array": set(),
    "roary": _DELIMITED | {"drop_columns"},
    "kmtricks": _DELIMITED | {"sample_names"},
    "mtx": _TEXT | {"samples_as_rows"},
    HDF5: {"format", "layer", "rank"},
    "Zarr": {"storage_options", "variable", "sample_dim", "feature_dim"},
    "DataFrame": {"samples_as_rows", "drop_columns"},
    "AnnData": {"layer"},
    "xarray": {"variable", "sample_dim", "feature_dim"},
    FASTA: _TEXT | {"k"},
    **dict.fromkeys([FSM_LITE, DUMP, FASTQ, "genolearn"], _TEXT),
}
_GLANCE = 2**13


def named(name: str | None) -> str | None:
    """The format that a name given to --format stands for."""
    if name is None:
        return None
    if (known := _ALIASES.get(name.lower(), name.lower())) not in NAMES:
        raise GenoscaleError(f"There is no format {name!r}. Choose one of {', '.join(NAMES)}.")
    return known


def counts_kmers(format: str) -> bool:
    """Whether a format's producers name features by their sequences, however short."""
    return format in (FSM_LITE, "kmtricks")


def check_options(options: Reading, kind: str, label: object) -> None:
    """An option that an input would ignore is refused."""
    for one in fields(options):
        if one.name not in _TAKES[kind] and getattr(options, one.name) != one.default:
            raise GenoscaleError(
                f"{label} is {kind} input, which does not take {flag(one)}. Omit that, or convert it apart."
            )


def detect(source: Source) -> str:
    check_options(source.options, format := _format(source), source.path)
    return format


def glance(path: Path, options: Reading) -> str | None:
    """The format that a file's first lines suggest, at little cost; None if they cannot be read."""
    if is_workbook(path):
        return "table"
    try:
        with Source(path, options, limit=_GLANCE) as source:
            format = _format(source)
            if format == "table" and (found := find_producer(source)):
                return SUMMARY if found[0] is RUN_SUMMARY else format
            may_list = format not in (HDF5, GENOTYPES) and named(options.format) in (None, *OF_ONE_SAMPLE)
            is_sequence = fasta.recognise(source) or fastq.recognise(source) if may_list else True
            return (
                LIST
                if not is_sequence and not options.samples_as_rows and file_list.recognise(source)
                else format
            )
    except GenoscaleError:
        return None


def check_start(path: Path, options: Reading) -> None:
    """Raise what reading an assembly's first lines would."""
    with Source(path, options, limit=_GLANCE) as source:
        if (format := detect(source)) == FASTQ:
            raise GenoscaleError(
                f"{path} holds reads. Assemble them, or count their k-mers with KMC or Jellyfish and give the dumps."
            )
        if format != FASTA:
            raise GenoscaleError(
                f"{path} is {format} input, not an assembly. Give it as an input of its own."
            )
        list(fasta.bases(source))


def _format(source: Source) -> str:
    path, chosen = source.path, named(source.options.format)
    if genolearn.is_folder(path):
        return chosen or "genolearn"
    if genotypes.recognise(path):
        return GENOTYPES
    if chosen in (None, "mtx", "biom") and not is_pipe(path) and os.access(path, os.R_OK) and path.is_file():
        with path.open("rb") as file:
            if file.read(len(hdf5.SIGNATURE)) == hdf5.SIGNATURE:
                return HDF5
    if chosen:
        return "table" if chosen == "biom" and not biom.recognise(source) else chosen
    if is_pipe(path) and next(iter(source.head.values())).startswith("##fileformat=VCF"):
        raise GenoscaleError(f"{path} is a pipe of VCF. Save it as a file.")
    return next((name for name, module in _SIGNS.items() if module.recognise(source)), "table")


def read(source: Source, format: str) -> Iterator[Piece]:
    """The pieces of a matrix."""
    return _MATRICES[format].read(source)
