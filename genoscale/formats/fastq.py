"""Reads in FASTQ."""

from collections.abc import Iterator

import numpy as np

from genoscale.formats.source import Source
from genoscale.jit import kernel
from genoscale.sequence.dna import BASE_CODES
from genoscale.text.stream import NEWLINE

_AT, _PLUS = b"@+"


def recognise(source: Source) -> bool:
    lines = list(source.head.values())
    # A glance may end within one long read.
    return lines[0].startswith("@") and (
        "".join(lines[2:3]).startswith("+") or (len(lines) == 2 and lines[1].isalpha())
    )


def first_name(source: Source) -> str:
    """The first read's name, which its mate has too."""
    return next(iter(source.head.values())).split()[0].removesuffix("/1").removesuffix("/2")


def bases(source: Source) -> Iterator[np.ndarray]:
    """The reads as stretches of base codes, with NOT_A_BASE after each."""
    state, line = np.zeros(2, np.int64), 1
    for chunk in source.text.chunks(min(source.head)):
        codes = np.empty(chunk.size, np.uint8)
        size, stop = _encode(chunk.data, chunk.size, state, codes)
        if stop < chunk.size:
            raise source.error(
                chunk.line_number(stop),
                "a read has four lines: '@' and its name, its bases, '+', and a quality for each base.",
            )
        line = chunk.first_line + chunk.n_lines - 1
        yield codes[:size]
    if state[0]:
        raise source.error(line, "the file ends within a read. Copy it again.")


@kernel
def _encode(data: np.ndarray, size: int, state: np.ndarray, codes: np.ndarray) -> tuple[int, int]:
    """Returns the number of codes, and where reading stopped. `state` is the line of the read, and its length."""
    at, n, line, length = 0, 0, state[0], state[1]
    while at < size:
        end = at
        if line == 3:
            end = at + length
            if end >= size or data[end] != NEWLINE:
                break
        elif line == 1:
            while data[np.uint64(end)] != NEWLINE:
                codes[np.uint64(n + end - at)] = BASE_CODES[data[np.uint64(end)]]
                end += 1
            length = end - at
            codes[n + length] = BASE_CODES[NEWLINE]
            n += length + 1
        elif line == 0 and data[at] == NEWLINE:
            at += 1
            continue
        elif data[at] != (_PLUS if line else _AT):
            break
        while data[np.uint64(end)] != NEWLINE:
            end += 1
        at, line = end + 1, (line + 1) & 3
    state[0], state[1] = line, length
    return n, at
