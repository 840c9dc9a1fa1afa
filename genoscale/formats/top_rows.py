"""Rows of metadata above a table's counts, as LEfSe, PCL, GCT and GEO files have them."""

import re
from dataclasses import replace

from genoscale.formats.header import Header
from genoscale.formats.source import Source
from genoscale.text.numbers import NUMBER, TRUTH, is_gap
from genoscale.text.separators import split

LINEAGE = re.compile(r"(?:[dk]__|D_0__|(?:Bacteria|Archaea|Eukaryota|Viruses)(?:[|;]|$))")
_NAMES_SAMPLES = re.compile(r"#? ?(sample|subject|isolate)[ _.-]?(id|name)?s?|id", re.IGNORECASE)
_USUAL = re.compile(
    r"age|bmi|sex|gender|weight|height|eweight|class|subclass|group|batch|time|year", re.IGNORECASE
)
_MOST_ROWS, _GLANCE = 2000, 200


def is_words(cells: list[str]) -> bool:
    """Whether most of the cells that hold anything are no counts."""
    filled = [cell for cell in cells[:_GLANCE] if not is_gap(cell)]
    return 2 * sum(not NUMBER.fullmatch(cell) and cell.lower() not in TRUTH for cell in filled) > len(filled)


def below_metadata(source: Source, header: Header, columns: list[int]) -> tuple[Header, dict[str, list[str]]]:
    """The header as if it lay just above the counts, and the other rows' cells in some columns."""

    def cells(row: list[str]) -> list[str]:
        return [row[column] if column < len(row) else "" for column in columns]

    if not any(is_words(cells(row)) or _USUAL.fullmatch(row[0]) for row in header.rows[:3]):
        return header, {}
    rows, last = dict[int, list[str]](), header.line
    while len(rows) < _MOST_ROWS and (more := source.text.head(last + 1)):
        rows |= {number: row for number, line in more.items() if (row := split(line, header.separator))}
        last, named = max(more), [LINEAGE.match(row[0]) for row in rows.values()]
        if any(named) or not any(is_words(cells(row)) for row in list(rows.values())[-min(len(more), 30) :]):
            break
    described = [is_words(cells(row)) or bool(_USUAL.fullmatch(row[0])) for row in rows.values()]
    count = next(
        (i for i, row in enumerate(rows.values()) if LINEAGE.match(row[0])), [*described, False].index(False)
    )
    top = [header.labels, *list(rows.values())[:count]]
    distinct = [row for row in top if len(set(cells(row)) - {""}) == len(columns)]
    named_so = [row for row in distinct if _NAMES_SAMPLES.fullmatch(row[0])]
    if count in (0, len(rows)) or not (
        choices := named_so or [row for row in distinct if row is top[0] or is_words(cells(row))]
    ):
        return header, {}
    labels = choices[0] + [""] * (len(header.labels) - len(choices[0]))
    variables = {row[0].lstrip("#"): cells(row) for row in top if row is not choices[0] and row[0]}
    return replace(
        header, line=list(rows)[count - 1], labels=labels, rows=list(rows.values())[count:]
    ), variables


def from_gct(source: Source, header: Header) -> tuple[Header, set[int], dict[str, list[str]]]:
    """Version 1.3 says how many columns describe the features, and how many rows the samples."""
    first, sizes, *_ = (*source.head.values(), "")
    if not re.match(r"#1\.3\b", first) or not (found := re.fullmatch(r"\d+\t\d+\t(\d+)\t(\d+)\s*", sizes)):
        return header, set(), {}
    n_columns, n_rows, rows, last = int(found[1]), int(found[2]), list[list[str]](), header.line
    while len(rows) < n_rows and (more := source.text.head(last + 1)):
        for last, line in list(more.items())[: n_rows - len(rows)]:  # noqa: B007
            rows.append(line.split("\t"))
    moved = replace(
        header, line=last, rows=[split(line, "\t") for line in source.text.head(last + 1).values()]
    )
    return moved, set(range(1, n_columns + 1)), {row[0]: row[n_columns + 1 :] for row in rows}


def from_geo(source: Source, header: Header) -> dict[str, list[str]]:
    """Each sample's title and its characteristics, which are written as `name: value`."""
    variables, width = dict[str, list[str]](), len(header.labels) - 1
    for line in source.head.values():
        if line.startswith(("!Sample_title", "!Sample_source", "!Sample_characteristics")):
            label, *cells = split(line, header.separator)
            for column, cell in enumerate(cells[:width]):
                name, _, value = (
                    cell.partition(": ") if "charact" in label and ": " in cell else (label[8:], "", cell)
                )
                if value:
                    variables.setdefault(name, [""] * width)[column] = value
    return variables
