"""Find a table's separator, header and decimal mark from its first lines."""

import re
from collections import Counter
from dataclasses import dataclass

from genoscale.errors import examples
from genoscale.formats.pieces import MAX_SAMPLES, check_sample_count
from genoscale.formats.source import Source
from genoscale.sequence.dna import MIN_SEQUENCE, is_dna
from genoscale.text.numbers import GROUPED, NUMBER, TRUTH, is_gap
from genoscale.text.separators import find_separator, split

MAX_COLUMNS = 20_000_000
_CORNER = re.compile(
    r"#.*|(gene|feature|k-?mer|unitig|pattern|otu|asv|taxon|sample|isolate|row)?[ _.-]?(id|name|sequence)?s?",
    re.IGNORECASE,
)
_GLANCE = 200  # characters or cells of a row that are enough to tell its kind


@dataclass(frozen=True)
class Header:
    """`labels` has one entry for each column of the rows, some of which are in `rows`.

    It is empty for a name and a count on each line, without a header.
    """

    line: int
    separator: str
    labels: list[str]
    rows: list[list[str]]


def find_header(source: Source, separator: str | None = None) -> Header:
    separator = (
        source.options.separator or separator or find_separator(list(source.head.values()), numeric=True)
    )
    check_width(source, separator)
    rows = {number: row for number, line in source.head.items() if (row := split(line, separator))}
    if len(rows) < 2:
        raise source.error(
            min(source.head), "expected a header and rows of counts. Check that the file is whole."
        )
    width = _usual_width([row for row in rows.values() if not row[0].startswith("#")] or list(rows.values()))
    numbers = list(rows)
    index = 0 if source.options.skip_lines is not None else _header_index(rows, width)
    line, labels, body = numbers[index], rows[numbers[index]], [rows[n] for n in numbers[index + 1 :]]
    if source.options.skip_lines is None and _is_like_the_rows(labels, body, width):
        if width == 2:
            return Header(line, separator, [], body)
        raise source.error(
            line,
            f"the first row, {examples(labels)}, looks like the rows of counts below it, and not like a header. "
            "Add a line of sample names above it, or give them with --sample-names FILE. If these numbers are the "
            "samples' names, write `id` in the row's first cell.",
        )
    if any(not rows[number][0].startswith("#") for number in numbers[:index]):
        source.notes.append(f"{source.path}: took line {line} for the header, and skipped what is above it.")
    if len(labels) == width - 1 and not _CORNER.fullmatch(labels[0]):  # R leaves out the corner cell
        labels = ["", *labels]
    return Header(line, separator, labels, body)


def check_width(source: Source, separator: str) -> None:
    """Refuse too many columns before they are split, which takes far more memory than their text."""
    for number, line in source.head.items():
        if len(line) > MAX_SAMPLES and not source.options.samples_as_rows:
            check_sample_count(line.count(separator) - _GLANCE, f"{source.path}, line {number},")
        elif len(line) > MAX_COLUMNS and line.count(separator) > MAX_COLUMNS:
            raise source.error(number, f"more than {MAX_COLUMNS:,} columns, the limit. Transpose the table.")


def find_decimal(source: Source, header: Header, columns: list[int]) -> str:
    if source.options.decimal or header.separator == ",":
        return source.options.decimal or "."
    usual = "," if header.separator == ";" else "."
    lines = "".join(line for number, line in source.head.items() if number > header.line)
    if usual == "." and "," not in lines:
        return usual
    cells = (row[column] for row in header.rows for column in columns[:_GLANCE] if column < len(row))
    marked = [cell for cell in cells if ("," in cell or "." in cell) and NUMBER.fullmatch(cell)]
    if clear := next((cell for cell in marked if not GROUPED.fullmatch(cell)), None):
        return "," if "," in clear else "."
    # In a table with semicolons, 1,234 and 1.234 could each be either; the other mark makes the parser ask.
    return "." if marked and "," in marked[0] else usual


def _usual_width(rows: list[list[str]]) -> int:
    """The number of cells in the rows that hold most of the numbers."""
    weights: Counter[int] = Counter()
    for row in rows:
        weights[len(row)] += len(row) * (1 if _is_text(row) else 100)
    return max(weights, key=lambda width: (weights[width], width))


def _is_text(row: list[str]) -> bool:
    """Whether a row cannot be a row of counts, not even one with gaps."""
    cells = row[1:_GLANCE]
    if any(NUMBER.fullmatch(cell) or cell.lower() in TRUTH for cell in cells):
        return False
    return not cells or not all(map(is_gap, cells))


def _header_index(numbered: dict[int, list[str]], width: int) -> int:
    """Pass over titles and comments. In doubt stop early, so that the parser objects to the next line."""
    numbers, rows = list(numbered), list(numbered.values())

    def is_labels(row: list[str]) -> bool:
        return _is_text(row) or bool(_CORNER.fullmatch(row[0]))

    def is_apart(index: int, later: int) -> bool:
        """Whether a row is a comment, a lone cell, or above a blank line."""
        alone = sum(map(bool, rows[index])) == 1
        comment = rows[index][0].startswith("#") and not (
            len(rows[index]) == width and rows[index][0][1:2].isalpha()
        )
        return alone or comment or numbers[later] - numbers[index] > later - index

    body = next((i for i, row in enumerate(rows) if len(row) >= width and not is_labels(row)), len(rows) - 1)
    titles = [i for i in range(body) if len(rows[i]) == 1 and numbers[i + 1] > numbers[i] + 1]
    wide = [i for i in range(body) if len(rows[i]) >= width - 1 and i not in titles]
    for index in wide:
        rivals = [later for later in wide if later > index and is_labels(rows[later])]
        filled = [sum(map(bool, rows[i])) for i in [index, *rivals]]
        if not rivals or not (is_apart(index, rivals[-1]) or filled[0] < max(filled) - 1):
            return index
    # No row above the numbers is wide enough, so the samples' names are numbers too.
    return next((i for i in range(body) if not is_apart(i, body)), body)


def _is_like_the_rows(labels: list[str], body: list[list[str]], width: int) -> bool:
    """Whether a would-be header is only the first row of counts."""
    first, others = labels[0], labels[1:]
    if _CORNER.fullmatch(first) or not body or (len(labels) < width and width > 2):
        return False
    if all(len(name) >= MIN_SEQUENCE and is_dna(name) for name in (first, body[0][0])):
        return True
    if not others or not all(NUMBER.fullmatch(cell) for cell in others[:_GLANCE]):
        return False
    like_counts = len(others) == 1 or len(set(others)) < len(others) or "0" in others or "0.0" in others
    return are_numbered_alike([labels, *body]) or like_counts


def are_numbered_alike(rows: list[list[str]]) -> bool:
    """Whether the rows' names differ only in their numbers."""
    return len({re.sub(r"\d+", "0", row[0]) for row in rows}) == 1 and any(map(str.isdigit, rows[0][0]))
