"""The text of fsm-lite, unitig-caller and unitig-counter: `SEQUENCE | sample:count sample:count`."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from genoscale.errors import GenoscaleError, examples
from genoscale.jit import kernel
from genoscale.readers.blocks import BLOCK_BYTES, MAX_COUNT, Block, check_sample_count
from genoscale.readers.source import Source
from genoscale.readers.text import NEWLINE, PADDING, Chunk, words

_START = re.compile(r"\|[ \t]+\S+:\d+(\s|$)|\s\|\s*$")
_BAR, _COLON, _SPACE, _ZERO = b"|: 0"
_DONE, _TABLE_FULL, _TOO_LARGE, _NO_BAR, _BAD_ENTRY, _TWICE = range(6)
_MULTIPLIER = 0x9E3779B97F4A7C15
_ONES, _ALL = np.uint64(0x0101010101010101), np.uint64(2**64 - 1)


def recognise(source: Source) -> bool:
    return any("|" in line and _START.search(line, 0, 2**20) for line in source.records.values())


class _Samples:
    """A hash table from a sample's name to its column, which the parser fills."""

    def __init__(self, names: Sequence[str] = (), longest: int = 0) -> None:
        encoded = [name.encode() for name in names]
        spelled = b"".join(encoded)
        self.capacity = len(names) * 5 // 4 + 256
        self.spelling = np.zeros(2 * len(spelled) + longest + 2**14 + PADDING, np.uint8)
        self.spelling[: len(spelled)] = np.frombuffer(spelled, np.uint8)
        self.starts = np.zeros(self.capacity + 1, np.int64)
        self.starts[1 : len(names) + 1] = np.cumsum([len(name) for name in encoded])
        self.slots = np.full(8 << self.capacity.bit_length(), -1, np.int32)
        self.multiplier = np.uint64(_MULTIPLIER)
        _index(words(self.spelling), self.starts, len(names), self.slots, self.multiplier)

    def names(self, start: int, stop: int) -> list[str]:
        bounds = self.starts[start : stop + 1].tolist()
        spelled = self.spelling.data
        return [str(spelled[bounds[i] : bounds[i + 1]], "utf-8") for i in range(stop - start)]


def read(source: Source) -> Iterator[Block]:
    samples: list[str] = []
    table, row = _Samples(), 0
    for chunk in source.text.chunks(min(source.records)):
        position, lines = 0, chunk.n_lines
        dtype: np.dtype = np.dtype(np.uint8)
        names = np.empty(chunk.size, np.uint8)
        while position < chunk.size:
            height = max(1, min(lines, BLOCK_BYTES // (table.capacity * dtype.itemsize)))
            counts = np.zeros((height, table.capacity), dtype)
            status, position, fault, n_rows, n_samples, used = _parse(
                chunk.data, words(chunk.data), position, chunk.size,
                table.spelling, words(table.spelling), table.starts, table.slots, table.multiplier,
                len(samples), counts, min(np.iinfo(dtype).max, MAX_COUNT), names,
            )  # fmt: skip
            new = table.names(len(samples), n_samples)
            samples += new
            check_sample_count(n_samples, source.path)
            features = str(names[:used].data, "utf-8").split("\n")[:-1]
            yield Block(features, new, counts[:n_rows, :n_samples], row)
            row, lines = row + n_rows, lines - n_rows
            if status == _TABLE_FULL:
                table = _Samples(samples, chunk.line_end(fault) - fault)
            elif status == _TOO_LARGE and dtype == np.uint8:
                dtype = np.dtype(np.uint64)
            elif status != _DONE:
                raise _fault(source, chunk, status, position, fault)


def _fault(source: Source, chunk: Chunk, status: int, start: int, fault: int) -> GenoscaleError:
    rest = chunk.text(fault, chunk.line_end(fault))
    entry = examples(rest.split(maxsplit=1)[:1])
    problem = {
        _NO_BAR: f"expected 'SEQUENCE | sample:count ...' but found {examples([rest])}. Mend the line.",
        _BAD_ENTRY: f"{entry} is not a sample's name, a colon and a whole number. Mend the entry.",
        _TOO_LARGE: f"the count in {entry} is above {MAX_COUNT:,}, which is the limit. Mend the entry.",
        _TWICE: f"the sample in {entry} is on the line twice. Give each sample its own name.",
    }[status]
    column = len(chunk.text(start, fault)) + 1
    return GenoscaleError(f"{source.path}, line {chunk.line_number(start)}, column {column}: {problem}")


@kernel(forceinline=True)
def _slot(text: np.ndarray, start: int, length: int, slots: np.ndarray, multiplier: np.uint64) -> int:
    mixed = np.uint64(0)
    while length > 8:
        mixed = (mixed ^ text[start]) * multiplier
        mixed ^= mixed >> np.uint64(32)
        start, length = start + 8, length - 8
    mixed = (mixed ^ (text[start] & (_ALL >> np.uint64(64 - 8 * length)))) * multiplier
    mixed = (mixed ^ (mixed >> np.uint64(32))) * multiplier
    return int(np.int64(mixed >> np.uint64(33))) & (len(slots) - 1)


@kernel
def _index(
    text: np.ndarray, starts: np.ndarray, count: int, slots: np.ndarray, multiplier: np.uint64
) -> None:
    for sample in range(count):
        slot = _slot(text, starts[sample], starts[sample + 1] - starts[sample], slots, multiplier)
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = sample


@kernel(forceinline=True)
def _same(text: np.ndarray, start: int, other_text: np.ndarray, other: int, length: int) -> bool:
    difference = np.uint64(0)
    while length > 8:
        difference |= text[start] ^ other_text[other]
        start, other, length = start + 8, other + 8, length - 8
    return not difference | ((text[start] ^ other_text[other]) << np.uint64(64 - 8 * length))


@kernel(forceinline=True)
def _token_end(text: np.ndarray, at: int) -> int:
    """The position of the next space or control character, found eight bytes at a time."""
    while True:
        word = text[at]
        blanks = (word - _ONES * np.uint64(_SPACE + 1)) & ~word & (_ONES << np.uint64(7))
        if blanks:
            return at + int(np.int64(trailing_zeros(blanks)) >> 3)  # type: ignore[call-arg]
        at += 8


@kernel
def _parse(
    data: np.ndarray, text: np.ndarray, start: int, size: int,
    spelling: np.ndarray, spelled: np.ndarray, starts: np.ndarray, slots: np.ndarray, multiplier: np.uint64,
    n_samples: int, counts: np.ndarray, largest: int, names: np.ndarray,
) -> tuple[int, int, int, int, int, int]:  # fmt: skip
    """Fill rows of `counts` from the line at `start` on.

    Returns the status, the start of the first line not read, the position of a fault in that line, and the
    numbers of rows, of samples and of bytes in `names`.
    """
    row = used = 0
    while start < size and row < len(counts):
        at = start
        while data[at] <= _SPACE and data[at] != NEWLINE:
            at += 1
        if data[at] == NEWLINE:
            start = at + 1
            continue
        first = at
        while data[at] != NEWLINE and (data[at] != _BAR or data[at + 1] > _SPACE):
            at += 1
        if data[at] == NEWLINE or at == first:
            return _NO_BAR, start, first, row, n_samples, used
        last = at
        while data[last - 1] <= _SPACE:
            last -= 1
        at += 1
        while data[at] != NEWLINE:
            at += 1
            if data[at] <= _SPACE:
                continue
            end = _token_end(text, at)
            colon, count = end - 1, 0
            while _ZERO <= data[colon] <= _ZERO + 9:
                colon -= 1
            if data[colon] != _COLON or colon == at or colon == end - 1:
                return _BAD_ENTRY, start, at, row, n_samples, used
            for digit in range(colon + 1, end):
                count = count * 10 + data[digit] - _ZERO
                if count > largest:
                    return _TOO_LARGE, start, at, row, n_samples, used
            length = colon - at
            slot = _slot(text, at, length, slots, multiplier)
            while slots[slot] >= 0:
                known = starts[slots[slot]]
                if starts[slots[slot] + 1] - known == length and _same(text, at, spelled, known, length):
                    break
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                free = starts[n_samples]
                if n_samples == counts.shape[1] or free + length + PADDING > len(spelling):
                    return _TABLE_FULL, start, at, row, n_samples, used
                for i in range(length):
                    spelling[free + i] = data[at + i]
                slots[slot] = n_samples
                n_samples += 1
                starts[n_samples] = free + length
            sample = slots[slot]
            if counts[row, sample]:
                return _TWICE, start, at, row, n_samples, used
            counts[row, sample] = count
            at = end
        for i in range(first, last):
            names[used] = data[i]
            used += 1
        names[used] = NEWLINE
        row, used, start = row + 1, used + 1, at + 1
    return _DONE, start, start, row, n_samples, used
