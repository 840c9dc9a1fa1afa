"""The compiled parser of `sample:count` entries, with its hash table of sample names.

Unsigned indices spare Numba's test for negative ones. A name's first three words are taken without a loop.
"""

import numpy as np

from genoscale.jit import inner_kernel, kernel
from genoscale.text.stream import NEWLINE, PADDING
from genoscale.words import lowest_bit

_BAR, _COLON, _SPACE, _ZERO = b"|: 0"
DONE, TABLE_FULL, TOO_LARGE, NO_BAR, BAD_ENTRY, TWICE = range(6)
_ONES, _HALF = np.uint64(0x0101010101010101), np.uint64(32)
_SHORT = 24
_MASKS = np.array([256 ** min(8, max(0, left)) - 1 for left in range(-_SHORT, _SHORT + 1)], np.uint64)
# These kernels allocate nothing, so they do without Numba's reference counts, which cost more than parsing.
_inlined = kernel(_nrt=False, forceinline=True)


@_inlined
def _word(text: np.ndarray, start: int, length: int, offset: int) -> np.uint64:
    """Eight bytes of a name, with zeros past its end."""
    return text[np.uint64(start + offset)] & _MASKS[np.uint64(min(length, _SHORT) + _SHORT - offset)]


@_inlined
def _slot(text: np.ndarray, start: int, length: int, slots: np.ndarray, multiplier: np.uint64) -> int:
    mixed = _word(text, start, length, 0) * multiplier
    mixed = (mixed ^ (mixed >> _HALF) ^ _word(text, start, length, 8)) * multiplier
    mixed = (mixed ^ (mixed >> _HALF) ^ _word(text, start, length, 16)) * multiplier
    for offset in range(length - 8, _SHORT - 8, -8):
        mixed = (mixed ^ (mixed >> _HALF) ^ text[np.uint64(start + offset)]) * multiplier
    return int(np.int64(((mixed ^ (mixed >> _HALF)) * multiplier) >> np.uint64(33))) & (len(slots) - 1)


@inner_kernel
def index(text: np.ndarray, starts: np.ndarray, count: int, slots: np.ndarray, multiplier: np.uint64) -> None:
    for sample in range(count):
        slot = _slot(text, starts[sample], starts[sample + 1] - starts[sample], slots, multiplier)
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = sample


@_inlined
def _same(text: np.ndarray, start: int, other_text: np.ndarray, other: int, length: int) -> bool:
    difference = _word(text, start, length, 0) ^ _word(other_text, other, length, 0)
    difference |= _word(text, start, length, 8) ^ _word(other_text, other, length, 8)
    difference |= _word(text, start, length, 16) ^ _word(other_text, other, length, 16)
    while length > _SHORT and not difference:
        length -= 8
        difference = text[np.uint64(start + length)] ^ other_text[np.uint64(other + length)]
    return not difference


@_inlined
def _probe(
    text: np.ndarray, start: int, length: int,
    spelled: np.ndarray, starts: np.ndarray, slots: np.ndarray, multiplier: np.uint64,
) -> int:  # fmt: skip
    """The slot of a sample's name, or the empty slot where it belongs."""
    slot = _slot(text, start, length, slots, multiplier)
    while slots[np.uint64(slot)] >= 0:
        sample = np.uint64(slots[np.uint64(slot)])
        known = starts[sample]
        if starts[sample + np.uint64(1)] - known == length and _same(text, start, spelled, known, length):
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@_inlined
def _token_end(text: np.ndarray, at: int) -> int:
    """The position of the next space or control character, found eight bytes at a time."""
    while True:
        word = text[np.uint64(at)]
        blanks = (word - _ONES * np.uint64(_SPACE + 1)) & ~word & (_ONES << np.uint64(7))
        if blanks:
            return at + (lowest_bit(blanks) >> 3)
        at += 8


@inner_kernel
def _usual_entries(
    data: np.ndarray, text: np.ndarray, at: int,
    spelled: np.ndarray, starts: np.ndarray, slots: np.ndarray, multiplier: np.uint64, row: np.ndarray,
) -> int:  # fmt: skip
    """From a blank, read entries of known samples with one-digit counts. Return the blank after them."""
    while data[np.uint64(at)] == _SPACE:
        start = at + 1
        end = _token_end(text, start)
        length, count = end - start - 2, np.uint8(data[np.uint64(end - 1)] - _ZERO)
        if length < 1 or count > 9 or data[np.uint64(end - 2)] != _COLON:
            break
        slot = _probe(text, start, length, spelled, starts, slots, multiplier)
        sample = slots[np.uint64(slot)]
        if sample < 0 or row[np.uint64(sample)]:
            break
        row[np.uint64(sample)] = count
        at = end
    return at


@inner_kernel
def parse(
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
            return NO_BAR, start, first, row, n_samples, used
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
                return BAD_ENTRY, start, at, row, n_samples, used
            for digit in range(colon + 1, end):
                count = count * 10 + data[digit] - _ZERO
                if count > largest:
                    return TOO_LARGE, start, at, row, n_samples, used
            length = colon - at
            slot = _probe(text, at, length, spelled, starts, slots, multiplier)
            if slots[slot] < 0:
                free = starts[n_samples]
                if n_samples == counts.shape[1] or free + length + PADDING > len(spelling):
                    return TABLE_FULL, start, at, row, n_samples, used
                for i in range(length):
                    spelling[free + i] = data[at + i]
                slots[slot] = n_samples
                n_samples += 1
                starts[n_samples] = free + length
            sample = slots[slot]
            if counts[row, sample]:
                return TWICE, start, at, row, n_samples, used
            counts[row, sample] = count
            at = _usual_entries(data, text, end, spelled, starts, slots, multiplier, counts[row])
        for i in range(first, last):
            names[used] = data[i]
            used += 1
        names[used] = NEWLINE
        row, used, start = row + 1, used + 1, at + 1
    return DONE, start, start, row, n_samples, used
