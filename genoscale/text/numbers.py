"""How numbers and gaps are spelled in a cell."""

import re

MAX_COUNT = 2**53  # the last whole number up to which float64 has no gaps
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# The mark in 1,250 or 1.250 may be for decimals or for thousands.
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
TRUTH = {"true": 1.0, "false": 0.0}
GAPS = frozenset({"", "na", "nan", "n/a", ".", "#n/a", "<na>", "null"})
# The words of the sequence archives (INSDC) for a gap in metadata.
ARCHIVE_GAPS = re.compile(
    r"missing(:.*)?|not[ _](applicable|collected|provided|tested|determined|available)|restricted access"
)
# Among labels, these may be labels.
GAPS_AMONG_NUMBERS = frozenset({"-", "\N{EN DASH}", "\N{EM DASH}", "?"})


def is_gap(cell: str) -> bool:
    """Whether a cell in a column of numbers says that there is none."""
    return (text := cell.lower()) in GAPS or text in GAPS_AMONG_NUMBERS or text == "none"
