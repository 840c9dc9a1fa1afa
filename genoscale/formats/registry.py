"""Tell an input's format, and hand it to its reader."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from genoscale.errors import GenoscaleError, examples
from genoscale.formats import (
    arrays,
    dumps,
    fasta,
    fsm_lite,
    genolearn,
    hdf5,
    kmtricks,
    matrix_market,
    roary,
    table,
)
from genoscale.formats.location import Location, is_zarr
from genoscale.formats.pieces import Piece
from genoscale.formats.source import Source, is_pipe
from genoscale.settings.reading import Reading

DUMP, FASTA, HDF5, FSM_LITE = "dump", "fasta", "hdf5", "fsm-lite"
# A matrix's module has `read(source)`, which yields pieces.
_MATRICES = {
    FSM_LITE: fsm_lite, "table": table, "roary": roary, "kmtricks": kmtricks,
    "mtx": matrix_market, HDF5: hdf5, "genolearn": genolearn,
}  # fmt: skip
# Text that none of these recognises is a table.
_SIGNS = {
    "mtx": matrix_market,
    "roary": roary,
    FSM_LITE: fsm_lite,
    "kmtricks": kmtricks,
    DUMP: dumps,
    FASTA: fasta,
}
_ALIASES = {
    **dict.fromkeys(["fsm", "unitig", "unitigs", "unitig-caller", "unitig-counter", "pyseer"], FSM_LITE),
    **dict.fromkeys(["rtab", "csv", "tsv", "featurecounts", "biom"], "table"),
    **dict.fromkeys(["kmc", "jellyfish"], DUMP),
    **dict.fromkeys(["h5ad", "anndata", "h5"], HDF5),
    **dict.fromkeys(["10x", "matrix-market"], "mtx"),
    "panaroo": "roary",
}
NAMES = [*_MATRICES, DUMP, FASTA]
_TEXT = {"format", "skip_lines", "encoding"}
_DELIMITED = _TEXT | {"separator", "decimal"}
_LAYOUT = _DELIMITED | {"samples_as_rows", "sample_names"}
# The options that each kind of input takes.
_TAKES = {
    "table": _DELIMITED | {"samples_as_rows", "drop_columns"},
    "roary": _DELIMITED | {"drop_columns"},
    "kmtricks": _DELIMITED | {"sample_names"},
    "mtx": _TEXT | {"samples_as_rows"},
    HDF5: {"format", "layer"},
    "Zarr": {"variable", "sample_dim", "feature_dim"},
    "DataFrame": {"samples_as_rows", "drop_columns"},
    "AnnData": {"layer"},
    "xarray": {"variable", "sample_dim", "feature_dim"},
    **dict.fromkeys([FSM_LITE, DUMP, FASTA, "genolearn"], _TEXT),
}
_MATRIX_FILE = re.compile(r".*\.mtx(\.\w+)?")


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
    for name, value in vars(options).items():
        if name not in _TAKES[kind] and value != getattr(Reading, name):
            flag = "--drop-column" if name == "drop_columns" else f"--{name.replace('_', '-')}"
            raise GenoscaleError(
                f"{label} is {kind} input, which does not take {flag}. Omit that, or convert it apart."
            )


def detect(source: Source) -> str:
    check_options(source.options, format := _format(source), source.path)
    return format


def _format(source: Source) -> str:
    path, chosen = source.path, named(source.options.format)
    if genolearn.is_folder(path):
        return chosen or "genolearn"
    if chosen in (None, "mtx") and not is_pipe(path) and os.access(path, os.R_OK) and path.is_file():
        with path.open("rb") as file:
            if file.read(len(hdf5.SIGNATURE)) == hdf5.SIGNATURE:
                return HDF5
    if chosen:
        return chosen
    lines = list(source.head.values())
    if lines[0].startswith("@") and "".join(lines[2:3]).startswith("+"):
        raise GenoscaleError(
            f"{path} holds reads. Count their k-mers with KMC or Jellyfish, and give the dumps."
        )
    return next((name for name, module in _SIGNS.items() if module.recognise(source)), "table")


def read(source: Source, format: str) -> Iterator[Piece]:
    """The pieces of a matrix."""
    return _MATRICES[format].read(source)


def expand(inputs: Any, options: Reading) -> list[Any]:
    """One path, Zarr or array for each input. A folder that is no format of its own stands for the files in it."""
    named(options.format)
    single = isinstance(inputs, str | os.PathLike) or arrays.is_array(inputs) or hasattr(inputs, "shape")
    found: list[Any] = []
    for item in [inputs] if single or not isinstance(inputs, Iterable) else inputs:
        if arrays.is_array(item):
            found.append(item)
        elif isinstance(item, str | os.PathLike):
            found += [Location.of(item)] if is_zarr(item) else _files(item)
        else:
            raise GenoscaleError(
                f"Cannot read a {type(item).__name__}. Give a path, a DataFrame whose rows are samples, "
                "or a DataArray over 'sample' and 'feature'."
            )
    # How the files among the inputs are laid out says nothing against the others.
    own = replace(
        options,
        **{name: getattr(Reading, name) for name in _LAYOUT if any(isinstance(one, Path) for one in found)},
    )
    for i, item in enumerate(found):
        if isinstance(item, Location):
            check_options(own, "Zarr", item)
        elif not isinstance(item, Path):
            check_options(own, arrays.kind(item), f"The {type(item).__name__}")
            found[i] = arrays.as_asked(item, options)
    matrices = [item for item in found if isinstance(item, Path) and _MATRIX_FILE.fullmatch(item.name)]
    if names := {file for matrix in matrices for file in matrix_market.name_files(matrix)}:  # as from `10x/*`
        found = [item for item in found if not (isinstance(item, Path) and item in names)]
    if not found:
        raise GenoscaleError("There are no inputs. Name at least one file.")
    if (pipes := [item for item in found if isinstance(item, Path) and is_pipe(item)])[1:]:
        raise GenoscaleError(
            f"Only one input can be a pipe, but {examples(pipes)} are. Save the others as files."
        )
    return found


def _files(given: str | os.PathLike[str]) -> list[Path]:
    path = Path(given).expanduser()
    if not is_pipe(path) and not path.exists():
        cure = "Download it first." if "://" in str(given) else "Check the path."
        raise GenoscaleError(f"{given} does not exist. {cure}")
    if not path.is_dir() or genolearn.is_folder(path):
        return [path]
    if (path / kmtricks.FILE_OF_FILES).exists() and (path / "matrices").is_dir():
        path = path / "matrices"
    hidden = (".", kmtricks.FILE_OF_FILES)
    files = sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith(hidden))
    if not files:
        raise GenoscaleError(f"The folder {path} has no files to read. Name the files themselves.")
    return [file for file in files if _MATRIX_FILE.fullmatch(file.name)] or files


def files_read(path: Path, options: Reading) -> list[Path]:
    """Every file on which the reading of an input depends."""
    if path.is_dir():
        return [path / genolearn.FEATURES, *genolearn.files(path)]
    beside = matrix_market.name_files(path) if ".mtx" in path.name or named(options.format) == "mtx" else []
    return [path, *filter(None, [*beside, kmtricks.names_file(path, options)])]
