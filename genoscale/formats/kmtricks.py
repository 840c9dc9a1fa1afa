"""Tables without a header, such as kmtricks' partitions, whose samples are named in another file."""

import re
from collections.abc import Iterator
from pathlib import Path

from genoscale.formats.header import check_width
from genoscale.formats.pieces import Piece, check_samples
from genoscale.formats.rows import Columns, read_rows
from genoscale.formats.source import Source
from genoscale.formats.table import by_feature
from genoscale.settings.reading import Reading
from genoscale.text.separators import find_separator, split
from genoscale.text.stream import read_lines

FILE_OF_FILES = "kmtricks.fof"
_ROW = re.compile(r"([ACGT]{8,})[ \t]\d+[ \t]\d")
_ENTRY = re.compile(r"(.+?)\s+:|([^:]+):(?:\s|\S*[/.])")


def names_file(path: Path, options: Reading) -> Path | None:
    """The file that names the samples: the user's, or the one in the folder of a kmtricks run."""
    if options.sample_names:
        return Path(options.sample_names)
    beside = (folder / FILE_OF_FILES for folder in path.absolute().parents[:2])
    return next(filter(Path.is_file, beside), None)


def recognise(source: Source) -> bool:
    in_run = source.path.absolute().parent.name == "matrices" and names_file(source.path, source.options)
    return bool(in_run or source.options.sample_names or _ROW.match(next(iter(source.records.values()))))


def read(source: Source) -> Iterator[Piece]:
    first, listing = min(source.records), names_file(source.path, source.options)
    if listing is None:
        raise source.error(
            first,
            "the matrix has no header. Pass --sample-names with kmtricks' file of files, "
            "or with a file of one sample name to a line.",
        )
    lines = read_lines(listing, source.options.encoding)
    samples = [entry[1] or entry[2] if (entry := _ENTRY.match(line)) else line for line in lines]
    check_samples(samples, listing)
    separator = source.options.separator or find_separator(list(source.records.values()), numeric=True)
    check_width(source, separator)
    if (width := len(split(source.records[first], separator)) - 1) != len(samples):
        raise source.error(
            first,
            f"there are {width:,} counts, but {listing} names {len(samples):,} samples. Check that file.",
        )
    columns = Columns(["", *samples], separator, source.options.decimal or ".")
    return by_feature(samples, read_rows(source, columns, first))
