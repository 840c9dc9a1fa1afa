"""The errors that report a mistake in the user's input, and the phrases that messages share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class GenoscaleError(ValueError):
    """A problem that the user can mend. Its message names the file, the line or value, and the cure."""


class KeywordError(GenoscaleError, TypeError):
    """A keyword that a function does not take."""


class WriteError(GenoscaleError):
    """The file system, and not the input, is at fault."""


def suggestion(name: object, known: Collection[str], listing: str = "There are") -> str:
    """
    >>> suggestion("group", ["groups", "top"]), suggestion("x", ["groups", "top"])
    ("Did you mean 'groups'?", "There are 'groups', 'top'.")
    """
    close = get_close_matches(str(name), known, 3)
    return f"Did you mean {examples(close)}?" if close else f"{listing} {examples(known, 12)}."


def counted(count: int, one: str, several: str = "") -> str:
    """
    >>> counted(1, "feature"), counted(2000, "feature"), counted(2, "sample has", "samples have")
    ('1 feature', '2,000 features', '2 samples have')
    """
    return f"{count:,} {one if count == 1 else several or f'{one}s'}"


def examples(values: Iterable[object], limit: int = 3) -> str:
    """Quote the first few values for a message.

    >>> examples(["a", "b", "c", "d", "e"])
    "'a', 'b', 'c' and 2 more"
    """
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"
