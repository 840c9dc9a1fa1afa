"""What the text in a metadata cell means: a gap, a number or a label."""

import re

import pandas as pd

from genoscale.errors import GenoscaleError

_GAPS = {"", "na", "nan", "n/a", ".", "#n/a", "<na>", "null"}
_GAPS_AMONG_NUMBERS = {"-", "\N{EN DASH}", "\N{EM DASH}", "?"}
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_DECIMAL_COMMA = r"[+-]?(?:\d+|\d{1,3}(?:\.\d{3})+),\d+(?:[eE][+-]?\d+)?"
_THOUSANDS = r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"


def as_text(column: pd.Series) -> pd.Series:
    """Stripped text, with None for gaps. Spellings that differ only in case become the commonest one."""
    spelled = {value: _spelling(value) for value in column.dropna().unique()}
    text = column.astype(object).map(spelled)
    folded = text.map(str.casefold, na_action="ignore")
    counts = text[~folded.isin(_GAPS)].value_counts()
    # Equally common spellings are sorted, so that the order of the rows does not matter.
    ranked = sorted(counts.index, key=lambda spelling: (-counts[spelling], spelling), reverse=True)
    unified = folded.map({spelling.casefold(): spelling for spelling in ranked}).astype(object)
    return unified.where(unified.notna(), None)


def as_numbers(text: pd.Series) -> pd.Series:
    """The numbers in a column from `as_text`; NaN for gaps and for other text."""
    plain = {
        value: re.sub(r"(?<=\d)\s(?=\d{3})", "", value).replace("\N{MINUS SIGN}", "-")
        for value in text.dropna()
    }
    commas = [value for value in plain.values() if re.fullmatch(f"{_DECIMAL_COMMA}|{_THOUSANDS}", value)]
    decimal_comma = any(not re.fullmatch(_THOUSANDS, value) for value in commas)
    points = any("." in value for value in plain.values())
    if commas and not decimal_comma and not points and all(value.count(",") == 1 for value in commas):
        raise GenoscaleError(
            f"In the column {text.name!r}, the comma of {commas[0]!r} may mark decimals or thousands. "
            "Write the numbers with a decimal point and without separators."
        )
    numbers = {}
    for value, digits in plain.items():
        if decimal_comma and re.fullmatch(_DECIMAL_COMMA, digits):
            digits = digits.replace(".", "").replace(",", ".")
        elif re.fullmatch(_THOUSANDS, digits):
            digits = digits.replace(",", "")
        numbers[value] = float(digits) if re.fullmatch(_NUMBER, digits) else float("nan")
    return text.map(numbers).astype(float)


def not_numbers(text: pd.Series, numbers: pd.Series) -> pd.Series:
    """The cells that keep a column from being numeric."""
    return text[text.notna() & numbers.isna() & ~text.isin(_GAPS_AMONG_NUMBERS)]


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


def _spelling(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(str(value).split())


def are_codes(column: pd.Series) -> bool:
    """Whether text that reads as numbers has leading zeros, as codes such as 007 do."""
    return any(isinstance(value, str) and re.fullmatch(r"0\d+", value) for value in column.unique())
