"""Standard output and error, which neither a name nor a closed pipe can upset."""

import io
import os
import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: object, warning: bool = False) -> None:
    """If nobody reads the stream any more, the command goes on without it."""
    if (stream := sys.stderr if warning else sys.stdout) is None:
        return
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    try:
        print(printable(text), file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def printable(text: object) -> str:
    """
    >>> print(printable("\\x1b[31mred"))
    \\x1b[31mred
    """
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))
