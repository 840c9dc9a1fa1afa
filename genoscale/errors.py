"""The error that reports a mistake in the user's input."""

from collections.abc import Iterable


class GenoscaleError(ValueError):
    """A problem that the user can mend. Its message names the file, the line or value, and the cure."""


def examples(values: Iterable[object], limit: int = 3) -> str:
    """Quote the first few values for a message.

    >>> examples(["a", "b", "c", "d", "e"])
    "'a', 'b', 'c' and 2 more"
    """
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"
