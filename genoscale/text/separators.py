"""Find what separates the cells of delimited text, and split lines at it."""

import csv
from collections import Counter

from genoscale.text.numbers import NUMBER
from genoscale.text.stream import MAX_LINE_BYTES

_BLANKS = " \t"
_GLANCE = 200  # characters at the end of a row that are enough to find its numbers

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def find_separator(lines: list[str], numeric: bool) -> str:
    """A tab if most lines have one, since cells hold none. Otherwise the mark that gives the most even rows.

    In a `numeric` table, what counts first is how many numbers a mark sets apart.

    >>> find_separator(["id;mic", "a;0,5"], False), find_separator(["a b,1", "c d,2"], False)
    (';', ',')
    >>> find_separator(["AC,GT 0 2", "CC,TT 1 1"], True)
    ' '
    """
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    if 2 * sum("\t" in line.rstrip() for line in lines) >= len(lines):
        return "\t"
    if numeric:
        lines = [line[-_GLANCE:].replace('"', "") for line in lines[-8:]]

    def merit(separator: str) -> tuple[float, ...]:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if any(row)]
        parted = sum(len(row) > 1 for row in rows)
        if numeric:
            return sum(bool(NUMBER.fullmatch(cell.strip())) for row in rows for cell in row[1:]), parted
        if 2 * parted <= len(rows):
            return (0,)
        # Spaces also part words, and commas beside semicolons are decimal marks.
        evenness = max(Counter(map(len, rows)).values()) / len(rows)
        return 1, separator != " ", evenness + 0.1 * (separator == ";" and parted == len(rows))

    return max("\t;, |" if numeric else "\t,;| ", key=merit)


def split(line: str, separator: str) -> list[str]:
    """The cells of a line, without the spaces around them and the empty cells at its end.

    >>> split('"a, b", 1 ,,2,', ",")
    ['a, b', '1', '', '2']
    """
    if '"' in line or separator == " ":
        return trim(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
    if " " in line or (separator != "\t" and "\t" in line):
        return trim(line.split(separator))
    return line.split(separator) if (line := line.rstrip(separator)) else []


def trim(row: list[str]) -> list[str]:
    row = [cell.strip(_BLANKS) for cell in row]
    while row and not row[-1]:
        row.pop()
    return row
