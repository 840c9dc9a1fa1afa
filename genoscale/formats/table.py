"""Delimited tables of numbers with a header: Rtab, CSV, TSV, featureCounts and BIOM as TSV."""

import re
from collections.abc import Iterator

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.formats.header import Header, find_decimal, find_header
from genoscale.formats.pieces import SLAB_BYTES, Piece, check_samples
from genoscale.formats.rows import UNNAMED, Columns, read_rows
from genoscale.formats.source import Source

_FEATURECOUNTS = ["chr", "start", "end", "strand", "length"]
_TOTALS = {UNNAMED, "total", "totals", "grand total", "sum"}
_TAXONOMY = {"taxonomy", "consensuslineage", "consensus lineage"}
# Annotations in words fail as numbers. These would pass for samples.
_NUMERIC_ANNOTATION = re.compile(
    r"(gene|transcript|effective|eff|unitig|feature)?[ _.]?(length|len|size|width|start|end|stop)"
    r"|pos(ition)?|chr|chrom|chromosome|strand|gc([ _.]?content)?"
    r"|(grand |row[ _.]?)?(total|sum|mean)s?|basemean|maf|af"
    r"|(entrez([ _.]?gene)?|gene|tax|taxon|taxonomy|ncbi[ _.]?tax)[ _.]?id|entrez"
    r"|p[ _.-]?val(ue)?|confidence",
    re.IGNORECASE,
)


def read(source: Source) -> Iterator[Piece]:
    header = find_header(source)
    dropped = dropped_columns(source, header) | _known_annotations(header.labels)
    kept = [column for column in range(len(header.labels)) if column not in dropped]
    if len(kept) < 2:
        raise source.error(
            header.line,
            f"found only the column {examples(header.labels)}. A count matrix has a column of names and "
            "columns of counts, set apart by tabs, commas, semicolons or spaces. See --format.",
        )
    decimal = find_decimal(source, header, kept[1:])
    columns = Columns(header.labels, header.separator, decimal, kept[0], frozenset(dropped))
    labels = [header.labels[column] for column in kept[1:]]
    _check_labels(source, header, kept[1:])
    rows = refuse_totals(source, read_rows(source, columns, header.line + 1))
    if source.options.samples_as_rows:
        return _by_sample(labels, rows)
    check_samples(labels, f"{source.path}, line {header.line},")
    return by_feature(labels, rows)


def dropped_columns(source: Source, header: Header) -> set[int]:
    """The columns that the user drops, by label or by number from 1."""
    dropped: set[int] = set()
    for name in source.options.drop_columns:
        found = {column for column, label in enumerate(header.labels) if label == name}
        if not found and name.isdecimal() and 0 < int(name) <= len(header.labels):
            found = {int(name) - 1}
        if not found:
            raise source.error(
                header.line,
                f"there is no column {name!r} to drop. The columns are {examples(header.labels, 8)}.",
            )
        dropped |= found
    return dropped


def _known_annotations(labels: list[str]) -> set[int]:
    known = set(range(1, 6)) if [label.lower() for label in labels[1:6]] == _FEATURECOUNTS else set()
    return known | {len(labels) - 1} if len(labels) > 2 and labels[-1].lower() in _TAXONOMY else known


def _check_labels(source: Source, header: Header, columns: list[int]) -> None:
    suspicious = not source.options.format and not source.options.samples_as_rows
    for column in columns:
        label = header.labels[column]
        if not label:
            problem = f"the column has no name. Name it, or pass --drop-column {column + 1}."
        elif suspicious and label[-1].isalpha() and _NUMERIC_ANNOTATION.fullmatch(label):
            problem = (
                f"{label!r} looks like an annotation, not a sample. Pass --drop-column {label!r} to drop it, "
                "or --format table to keep it."
            )
        else:
            continue
        raise GenoscaleError(f"{source.path}, line {header.line}, column {column + 1}: {problem}")


def refuse_totals(
    source: Source, rows: Iterator[tuple[list[str], np.ndarray]]
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Pass the rows on, unless the last is a spreadsheet's row of sums."""
    last = ""
    for names, counts in rows:
        last = names[-1] if names else last
        yield names, counts
    if last.lower() in _TOTALS and not source.options.format:
        raise GenoscaleError(
            f"{source.path}: the last row, {last!r}, looks like the sums of the columns. "
            "Remove it, or name the format with --format to keep it."
        )


def by_feature(samples: list[str], rows: Iterator[tuple[list[str], np.ndarray]]) -> Iterator[Piece]:
    yield Piece(samples=samples)
    row = 0
    for names, counts in rows:
        yield Piece(names, counts=counts, row=row)
        row += len(names)


def _by_sample(features: list[str], rows: Iterator[tuple[list[str], np.ndarray]]) -> Iterator[Piece]:
    yield Piece(features)
    column, samples, slab = 0, [], []
    for names, counts in rows:
        samples += ["" if name == UNNAMED else name for name in names]
        slab.append(counts)
        if sum(part.nbytes for part in slab) >= SLAB_BYTES:
            yield Piece(samples=samples, counts=np.concatenate(slab).T, column=column)
            column, samples, slab = column + len(samples), [], []
    if samples:
        yield Piece(samples=samples, counts=np.concatenate(slab).T, column=column)
