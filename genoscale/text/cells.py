"""What the text in a metadata cell means: a gap, a number or a label."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from genoscale.errors import GenoscaleError, examples
from genoscale.text.numbers import ARCHIVE_GAPS, GAPS, GAPS_AMONG_NUMBERS, NUMBER

_DECIMAL_COMMA = r"[+-]?(?:\d+|\d{1,3}(?:\.\d{3})+),\d+(?:[eE][+-]?\d+)?"
_THOUSANDS = r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"
_THOUSANDS_WITH_POINTS = r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+"


def folded(text: str) -> str:
    """What two spellings of one label have in common."""
    return unicodedata.normalize("NFKC", text).casefold()


def as_text(column: pd.Series) -> pd.Series:
    """Stripped text, with None for gaps. Spellings that differ only in case become the commonest one."""
    codes, values = pd.factorize(column.astype(object))
    spelled, counts = list(map(spelling, values)), Counter[str]()
    for label, count in zip(spelled, np.bincount(codes + 1, minlength=len(values) + 1)[1:], strict=True):
        counts[label] += count
    # Equally common spellings are sorted, so that the order of the rows does not matter.
    ranked = sorted(counts, key=lambda label: (-counts[label], label), reverse=True)
    commonest = {key: label for label in ranked if (key := folded(label)) not in GAPS}
    for key in _stand_ins(commonest.keys()):
        del commonest[key]
    labels = np.array([*(commonest.get(folded(label)) for label in spelled), None], object)
    return pd.Series(labels[codes], column.index, object, column.name)


def _stand_ins(labels: Collection[str]) -> list[str]:
    """Labels that stand for a gap: `-` beside two others, unless it is the opposite of `+`; -9 among amounts."""
    gaps = [label for label in labels if ARCHIVE_GAPS.fullmatch(label)]
    marks = [label for label in labels if label in GAPS_AMONG_NUMBERS or label in ("nd", "unknown")]
    if len(labels) - len(gaps) - len(marks) >= 2:
        gaps += [mark for mark in marks if mark != "-" or not any(label.startswith("+") for label in labels)]
    negative = [label for label in labels if label.startswith("-") and label not in marks]
    if (
        negative
        and len(labels) > len(negative) + 1
        and all(re.fullmatch(r"-9+([.,]0+)?", label) for label in negative)
    ):
        gaps += negative
    return gaps


def as_numbers(text: pd.Series) -> pd.Series:
    """The numbers in a column from `as_text`; NaN for gaps and for other text."""
    plain = {
        value: re.sub(r"(?<=\d)\s(?=\d{3})", "", value).replace("\N{MINUS SIGN}", "-")
        for value in text.dropna().unique()
    }
    commas = [value for value in plain.values() if re.fullmatch(f"{_DECIMAL_COMMA}|{_THOUSANDS}", value)]
    decimal_comma = any(not re.fullmatch(_THOUSANDS, value) for value in commas)
    if decimal_comma:
        doubtful = [value for value in plain.values() if re.fullmatch(_THOUSANDS_WITH_POINTS, value)]
    elif any("." in value or value.count(",") > 1 for value in plain.values()):
        doubtful = []
    else:
        doubtful = commas
    if doubtful:
        raise GenoscaleError(
            f"In the column {text.name!r}, the mark in {doubtful[0]!r} may be for decimals or thousands. "
            "Write the numbers with a decimal point and without separators."
        )
    numbers = {}
    for value, digits in plain.items():
        if decimal_comma and re.fullmatch(_DECIMAL_COMMA, digits):
            digits = digits.replace(".", "").replace(",", ".")
        elif re.fullmatch(_THOUSANDS, digits):
            digits = digits.replace(",", "")
        numbers[value] = float(digits) if "," not in digits and NUMBER.fullmatch(digits) else float("nan")
    return text.map(numbers).astype(float)


def as_dates(column: pd.Series) -> pd.Series:
    """Dates in any one style, provided that day and month can be told apart."""
    if column.dtype.kind == "M":
        return column
    text, readings = as_text(column), []
    with warnings.catch_warnings(action="ignore"):
        styles = {
            guess_datetime_format(value, first) for value in text.dropna()[:50] for first in (False, True)
        }
    for style in {"ISO8601", *styles} - {None}:
        dates = pd.to_datetime(text, format=style, errors="coerce")
        if dates.count() == text.count() and not re.match("%Y.?%d", style):
            readings.append(dates)
    if not readings or not all(dates.equals(readings[0]) for dates in readings):
        problem = "could have the day or the month first" if readings else "are not all dates in one style"
        raise GenoscaleError(
            f"The values of {column.name!r}, such as {examples(text.dropna()[:2])}, {problem}. "
            "Write them as 2015-12-31."
        )
    return readings[0]


def not_numbers(text: pd.Series, numbers: pd.Series) -> pd.Series:
    """The cells that keep a column from being numeric."""
    return text[text.notna() & numbers.isna() & ~text.isin(GAPS_AMONG_NUMBERS)]


def is_censored(value: str) -> bool:
    """
    >>> [is_censored(value) for value in (">32", "<= 0,5", "32", "R")]
    [True, True, False, False]
    """
    return re.fullmatch(r"[<>≤≥=]+\s*[+-]?[\d.,]+", value) is not None


def typed(column: pd.Series) -> pd.Series:
    """A column as numbers if it holds nothing else, and otherwise as text."""
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        return column
    text = as_text(column)
    try:
        numbers = as_numbers(text)
    except GenoscaleError:
        return text
    return text if numbers.isna().all() or len(not_numbers(text, numbers)) else numbers


def spelling(value: object, keep_spaces: bool = False) -> str:
    value = value.decode(errors="replace") if isinstance(value, bytes) else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip() if keep_spaces else " ".join(str(value).split())


def without_empty_decimals(text: pd.Series) -> pd.Series:
    """1.0 is the label 1, but 4.10 is not the label 4.1."""
    return text.map(lambda value: re.sub(r"[.,]0+$", "", value), na_action="ignore")


def are_codes(column: pd.Series) -> bool:
    """Whether reading a column as numbers would lose what tells labels such as 007 or 4.10 apart."""
    if pd.api.types.is_numeric_dtype(column):
        return False
    text = without_empty_decimals(as_text(column))
    labels = set(text.dropna()) - GAPS_AMONG_NUMBERS
    return any(re.fullmatch(r"0\d+", label) for label in labels) or typed(column).nunique() < len(labels)
