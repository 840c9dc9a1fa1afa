"""Delimited tables, in any layout that `producers` knows, or with a header of samples and a row for each feature."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.formats import top_rows
from genoscale.formats.header import Header, are_numbered_alike, check_width, find_decimal, find_header
from genoscale.formats.marks import check_marks, read_long, read_marks
from genoscale.formats.pieces import SLAB_BYTES, Piece, check_samples
from genoscale.formats.producers import ANNOTATIONS, ANY, HTSEQ, RUN_SUMMARY, Producer, find_producer
from genoscale.formats.rows import UNNAMED, Columns, read_rows
from genoscale.formats.source import Source, sample_name
from genoscale.formats.unwanted import Rows, features_among, only_features
from genoscale.text.numbers import NUMBER, is_gap
from genoscale.text.separators import split

_AT_EACH_END, _WORDS_AT_EACH_END = 12, 1000  # columns among which annotations are looked for
_TOTALS = {UNNAMED, "total", "totals", "grand total", "sum"}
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
    producer, header = _recognised(source)
    source.lists_present = producer.lists_present
    if producer.long:
        return read_long(source, header, producer)
    header, described, variables = top_rows.from_gct(source, header)
    by_sample, dropped = (
        producer.by_sample or source.options.samples_as_rows,
        dropped_columns(source, header) | described,
    )
    name, labels = _columns(source, header, producer, dropped, by_sample)
    if by_sample:
        return _with_rows_as_samples(source, header, producer, name, labels)
    if not producer.one_sample and not producer.marks and len(labels) > 1 and not source.options.format:
        header, found = top_rows.below_metadata(source, header, [*labels])
        variables |= found
        if found:
            source.notes.append(f"The rows {examples(found)} describe the samples, and are kept as metadata.")
        labels = {column: header.labels[column] for column in labels} if found else labels
    _check_labels(source, header, labels if producer is ANY else {})
    check_samples(samples := [*labels.values()], f"{source.path}, line {header.line},")
    source.variables = variables | top_rows.from_geo(source, header)
    rank, ranks = producer.column(producer.rank, header.labels), list[str]()
    rows = refuse_totals(
        source, _rows(source, header, producer, name, labels, {} if rank is None else {rank: ranks})
    )
    return by_feature(samples, only_features(source, rows, None if rank is None else ranks))


def _recognised(source: Source) -> tuple[Producer, Header]:
    if found := find_producer(source):
        producer, line, separator = found
    elif (header := find_header(source)).labels and not _is_damaged_row(source, header):
        return ANY, header
    else:
        producer, line, separator = HTSEQ, header.line, header.separator
    if producer is RUN_SUMMARY:
        raise GenoscaleError(
            f"{source.path} is featureCounts' summary of its run. Give the counts that lie beside it."
        )
    check_width(source, separator)
    labels, line = (
        ([*producer.labels], line - 1) if producer.labels else (split(source.head[line], separator), line)
    )
    rows = [row for number, text in source.head.items() if number > line and (row := split(text, separator))]
    if (
        producer.by_sample and not producer.marks and rows and len(rows[0]) == len(labels) + 1
    ):  # R leaves out the corner
        labels = ["", *labels]
    return producer, Header(line, separator, labels, rows)


def _is_damaged_row(source: Source, header: Header) -> bool:
    """A name beside a gap or a spreadsheet's error is no header of one sample; nor is one numbered like the rows."""
    labels = header.labels
    if len(labels) == 2 and not labels[0] and header.separator != " ":
        return source.head[header.line].rstrip("\r\n") == labels[1] + header.separator
    return len(labels) == 2 and (
        is_gap(labels[1])
        or are_numbered_alike([labels, *header.rows])
        or bool(re.fullmatch(r"-?inf|#.*[!?]", labels[1], re.IGNORECASE))
    )


def _columns(
    source: Source, header: Header, producer: Producer, dropped: set[int], by_sample: bool
) -> tuple[int, dict[int, str]]:
    """The column of the rows' names; and the columns of values, with the sample or feature that each is."""
    kept = [column for column in range(len(header.labels)) if column not in dropped]
    name = producer.column(producer.names, header.labels) or (kept or [0])[0]
    ends = [
        i
        for i, label in enumerate(header.labels[:30])
        if producer.column(producer.last_annotation, [label]) == 0
    ]
    labels = {
        column: header.labels[column] for column in kept if column != name and column > max(ends, default=-1)
    }
    if producer.values != ANY.values:
        matches = (
            (column, re.fullmatch(producer.values, label, re.IGNORECASE)) for column, label in labels.items()
        )
        labels = {column: found[1] for column, found in matches if found}
    if producer.files_above:
        above = (re.fullmatch(r"#(S?\d+)\t(.+)", line.strip()) for line in source.head.values())
        files = {found[1]: sample_name(Path(found[2])) for found in above if found}
        if len(set(files.values())) == len(labels):
            labels = {column: files.get(label, label) for column, label in labels.items()}
    if producer.one_sample:
        return name, dict.fromkeys([*labels][:1], sample_name(source.path))
    for column in [*labels][:_AT_EACH_END] + [*labels][-_AT_EACH_END:] if not by_sample else ():
        if column in labels and ANNOTATIONS.fullmatch(labels[column]) and len(labels) > 1:
            source.notes.append(f"The column {labels.pop(column)!r} describes the features, and is left out.")
    if not labels:
        raise source.error(
            header.line,
            f"found only the column {examples(header.labels)}. A count matrix has a column of names and "
            "columns of counts, set apart by tabs, commas, semicolons or spaces. See --format.",
        )
    return name, labels


def _rows(
    source: Source,
    header: Header,
    producer: Producer,
    name: int,
    labels: dict[int, str],
    texts: dict[int, list[str]],
) -> Rows:
    """`texts` gathers the cells of some other columns."""
    if producer.marks:
        check_marks(source, header, [*labels], first=0, format="table")
        return read_marks(source, header, name, [*labels])
    dropped = frozenset(range(len(header.labels))) - {name, *labels}
    columns = Columns(header.labels, header.separator, find_decimal(source, header, [*labels]), name, dropped)
    return read_rows(source, columns, header.line + 1, texts)


def _with_rows_as_samples(
    source: Source, header: Header, producer: Producer, name: int, labels: dict[int, str]
) -> Iterator[Piece]:
    """Columns of words are metadata. So is every column that is no taxon, where most are."""
    _check_labels(source, header, {column: "" for column, label in labels.items() if not label})
    others = [column for column, label in labels.items() if not re.match(r"Unassigned|.*(;|__)", label)]
    if not (top_rows.LINEAGE.match(labels[[*labels][len(labels) // 2]]) and len(others) < len(labels)):
        ends = [*labels][:_WORDS_AT_EACH_END] + [*labels][-_WORDS_AT_EACH_END:] if not producer.marks else []
        others = [
            column
            for column in ends
            if not all(NUMBER.fullmatch(row[column]) for row in header.rows[:2] if column < len(row))
            and top_rows.is_words([row[column] for row in header.rows if column < len(row)])
        ]
    texts: dict[int, list[str]] = {column: [] for column in others} if len(set(others)) < len(labels) else {}
    source.variables = {labels.pop(column): cells for column, cells in texts.items()}
    kept = features_among(source, [*labels.values()])
    labels = {column: label for (column, label), own in zip(labels.items(), kept, strict=True) if own}
    rows = refuse_totals(source, _rows(source, header, producer, name, labels, texts))
    return _by_sample([*labels.values()], rows)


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


def _check_labels(source: Source, header: Header, labels: dict[int, str]) -> None:
    suspicious = not source.options.format
    for column, label in labels.items():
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
