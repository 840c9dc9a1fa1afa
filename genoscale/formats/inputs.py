"""From what the user names (files, folders, lists of files, Zarrs and arrays) to one item for each input."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genoscale.errors import GenoscaleError, examples
from genoscale.formats import arrays, file_list, genolearn, genotypes, kmtricks, matrix_market, registry
from genoscale.formats.location import Location, is_zarr
from genoscale.formats.source import SEQUENCE_FILE, Source, is_pipe, sample_name
from genoscale.settings.reading import Reading
from genoscale.text.stream import Text

log = logging.getLogger("genoscale")
_INDEX_FILE = re.compile(r"\.(tbi|csi|fai|gzi|nosex)$")
_IN_OWN_FOLDER = ("quant.sf", "abundance.tsv", "ReadsPerGene.out.tab")
_MATRIX_FILE = re.compile(r".*\.mtx(\.\w+)?")


@dataclass(frozen=True)
class SampleFiles:
    """The files of one sample: an assembly, reads or a dump. Their `format` is None if they cannot be read."""

    sample: str
    paths: tuple[Path, ...]
    format: str | None

    def __str__(self) -> str:
        return str(self.paths[0])

    def sources(self, options: Reading, threads: int = 1) -> Iterator[Source]:
        """Each is open until the next is asked for."""
        for path in self.paths:
            with Source(path, options, threads) as source:
                yield source

    def absolute(self) -> "SampleFiles":
        return replace(self, paths=tuple(path.absolute() for path in self.paths))


def expand(inputs: Any, options: Reading) -> list[Any]:
    """A path, `SampleFiles`, Zarr or array for each input. A folder or a list stands for the files in it."""
    registry.named(options.format)
    inputs = arrays.named(inputs)
    single = isinstance(inputs, str | os.PathLike) or arrays.kind(inputs) or hasattr(inputs, "shape")
    found: list[Any] = []
    for item in [inputs] if single or not isinstance(inputs, Iterable) else inputs:
        if arrays.kind(item := arrays.named(item)):
            found.append(item)
        elif isinstance(item, str | os.PathLike):
            found += (
                [Location.of(item, options.storage_options)]
                if is_zarr(item) and not genotypes.recognise(Path(item))
                else _files(item, options)
            )
        else:
            raise GenoscaleError(
                f"Cannot read a {type(item).__name__}. Give a path; a DataFrame, array or sparse matrix whose rows "
                "are samples; an AnnData; or a DataArray over 'sample' and 'feature'."
            )
    paths = [item for item in found if isinstance(item, Path)]
    # How the files among the inputs are laid out says nothing against the others.
    has_files = any(isinstance(item, Path | SampleFiles) for item in found)
    own = replace(options, **{name: getattr(Reading, name) for name in registry.LAYOUT if has_files})
    for i, item in enumerate(found):
        if isinstance(item, Location):
            registry.check_options(own, "Zarr", item)
        elif kind := arrays.kind(item):
            registry.check_options(own, kind, f"The {type(item).__name__}")
            found[i] = arrays.as_asked(item, options)
    matrices = [path for path in paths if _MATRIX_FILE.fullmatch(path.name)]
    if names := {file for matrix in matrices for file in matrix_market.name_files(matrix)}:  # as from `10x/*`
        found = [item for item in found if not (isinstance(item, Path) and item in names)]
    if beside := {
        file for path in paths if path.is_file() for file in genotypes.files(path)
    }:  # as from `plink.*`
        found = [item for item in found if not (isinstance(item, Path) and item in beside)]
    if (summaries := [path for path in paths if _is_summary(path, options)]) and len(summaries) < len(found):
        log.info(f"Passing over featureCounts' summaries: {examples(path.name for path in summaries)}.")
        found = [item for item in found if not (isinstance(item, Path) and item in summaries)]
    if not found:
        raise GenoscaleError("There are no inputs. Name at least one file.")
    if (pipes := list(filter(is_pipe, paths)))[1:]:
        raise GenoscaleError(
            f"Only one input can be a pipe, but {examples(pipes)} are. Save the others as files."
        )
    return found


def files_read(path: Path, options: Reading) -> list[Path]:
    """Every file on which the reading of an input depends."""
    if genotypes.recognise(path):
        return [path, *genotypes.files(path)]
    if path.is_dir():
        return [path / genolearn.FEATURES, *genolearn.files(path)]
    is_matrix = ".mtx" in path.name or registry.named(options.format) == "mtx"
    beside = matrix_market.name_files(path) if is_matrix else []
    return [path, *filter(None, [*beside, kmtricks.names_file(path, options)])]


def _files(given: str | os.PathLike[str], options: Reading) -> list[Path | SampleFiles]:
    path = Path(given).expanduser()
    if not is_pipe(path) and not path.exists():
        cure = "Download it first." if "://" in str(given) else "Check the path."
        raise GenoscaleError(f"{given} does not exist. {cure}")
    if is_pipe(path) or genolearn.is_folder(path) or genotypes.recognise(path):
        return [path]
    if path.is_dir():
        return _in_folder(path, options)
    if kmtricks.names_file(path, options) and "matrix_" in path.name and _is_empty(path):
        return []
    if (format := registry.glance(path, options)) != registry.LIST:
        return [_item(path, format)]
    with Source(path, options) as source:
        entries = file_list.read(source)
    own = Reading(format=options.format)
    listed = [SampleFiles(name, paths, registry.glance(paths[0], own)) for name, paths in entries]
    return [one.paths[0] if one.format == registry.GENOTYPES else one for one in listed]


def _is_summary(path: Path, options: Reading) -> bool:
    return path.suffix == ".summary" and registry.glance(path, options) == registry.SUMMARY


def _is_empty(path: Path) -> bool:
    with Text(path, limit=64) as text:
        return not text.head()


def _item(path: Path, format: str | None) -> Path | SampleFiles:
    alone = format in registry.OF_ONE_SAMPLE or (
        format in (None, "table") and SEQUENCE_FILE.search(path.name)
    )
    return SampleFiles(sample_name(path), (path,), format) if alone else path


def _in_folder(folder: Path, options: Reading) -> list[Path | SampleFiles]:
    if (folder / kmtricks.FILE_OF_FILES).exists() and (folder / "matrices").is_dir():
        folder = folder / "matrices"
    hidden = (".", kmtricks.FILE_OF_FILES)
    # A broken link stays, so that its sample is not lost in silence.
    files = sorted(
        file for file in folder.iterdir() if not file.is_dir() and not file.name.startswith(hidden)
    )
    files = [file for file in files if not _INDEX_FILE.search(file.name)]
    files = sorted(file for name in _IN_OWN_FOLDER for file in folder.glob(f"*/{name}")) or files
    if files and kmtricks.names_file(files[0], options):  # a partition may have no k-mers
        files = [file for file in files if not _is_empty(file)]
    if not files:
        raise GenoscaleError(f"The folder {folder} has no files to read. Name the files themselves.")
    if matrices := [file for file in files if _MATRIX_FILE.fullmatch(file.name)]:
        return list(matrices)
    items = [_item(file, registry.glance(file, options)) for file in files]
    sequences = (registry.FASTA, registry.FASTQ)
    if any(isinstance(item, SampleFiles) and item.format in sequences for item in items):
        if others := [item.name for item in items if isinstance(item, Path)]:
            log.info(f"In {folder}, these files hold no sequences and are passed over: {examples(others)}.")
        return [item for item in items if isinstance(item, SampleFiles)]
    return items
