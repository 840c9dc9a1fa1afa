"""The compiled parser of delimited numbers. It takes the usual lines, and declines the rest.

Numba cannot call a library's parser of floats. With this one, tables of floats read five times as fast as in pandas.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from genoscale.jit import kernel
from genoscale.text.numbers import MAX_COUNT
from genoscale.text.stream import NEWLINE

DONE, DECLINED, TOO_NARROW = range(3)
_SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E, _TAB = b' "+-0e\t'
_LANES = np.uint64(0x0001000100010001)
_LOW_HALF, _HALF = np.uint64(2**32 - 1), np.uint64(32)
_EXACT_TENS = np.array([float(10**power) for power in range(23)])
_REACH = 280  # powers of ten within which a 19-digit number neither overflows nor is subnormal


def _wide_tens() -> tuple[np.ndarray, np.ndarray]:
    """Each power of ten as its leading 128 bits, rounded down, and the power of two that scales them."""
    leading, scales = [], []
    for power in range(-_REACH, _REACH + 1):
        scaled = (10 ** max(power, 0) << 1200) // 10 ** max(-power, 0)
        excess = scaled.bit_length() - 128
        leading.append(divmod(scaled >> excess, 2**64))
        scales.append(excess - 1200)
    return np.array(leading, np.uint64), np.array(scales)


_WIDE_TENS, _WIDE_SCALES = _wide_tens()


@kernel
def _multiply(a: np.uint64, b: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The high and low words of a product."""
    a1, a0, b1, b0 = a >> _HALF, a & _LOW_HALF, b >> _HALF, b & _LOW_HALF
    middle = a1 * b0 + ((a0 * b0) >> _HALF)
    return a1 * b1 + (middle >> _HALF) + ((a0 * b1 + (middle & _LOW_HALF)) >> _HALF), a * b


@kernel
def _scale(digits: np.uint64, power: int) -> float:
    """The float nearest to `digits * 10**power`, by Eisel and Lemire's method; NaN if too close to call."""
    if abs(power) > _REACH:
        return np.nan
    shift: np.uint64 = leading_zeros(digits)  # type: ignore[call-arg]
    high, low = _multiply(digits << shift, _WIDE_TENS[power + _REACH, 0])
    carry = _multiply(digits << shift, _WIDE_TENS[power + _REACH, 1])[0]
    low += carry
    high += np.uint64(low < carry)
    spare = np.uint64(10) + (high >> np.uint64(63))
    half = np.uint64(1) << (spare - np.uint64(1))
    rest = high & (half + half - np.uint64(1))
    if (rest == half and not low) or (rest + np.uint64(1) == half and ~low < np.uint64(2)):
        return np.nan
    exponent = 128 + np.int64(spare) - np.int64(shift) + _WIDE_SCALES[power + _REACH]
    return math.ldexp(float((high >> spare) + np.uint64(rest >= half)), exponent)


@kernel(forceinline=True)
def _number(data: np.ndarray, at: int, decimal: int) -> tuple[float, int]:
    """A number in any notation, or NaN, and the position after it."""
    negative = data[at] == _MINUS
    at += negative or data[at] == _PLUS
    first, point, significant, digits = at, -1, 0, np.uint64(0)
    while True:
        if _ZERO <= data[at] <= _ZERO + 9:
            digits = digits * np.uint64(10) + np.uint64(data[at] - _ZERO)
            significant += bool((significant > 0) | (digits > 0))
        elif data[at] == decimal and point < 0:
            point = at
        else:
            break
        at += 1
    if at - first == (point >= 0) or significant > 19:
        return np.nan, at
    power = 0 if point < 0 else point + 1 - at
    if data[at] | 32 == _E:
        sign = -1 if data[at + 1] == _MINUS else 1
        first = at = at + 1 + (data[at + 1] == _MINUS or data[at + 1] == _PLUS)
        exponent = 0
        while _ZERO <= data[at] <= _ZERO + 9 and at < first + 4:
            exponent = exponent * 10 + data[at] - _ZERO
            at += 1
        if at == first:
            return np.nan, at
        power += sign * exponent
    elif point < 0 and digits > np.uint64(MAX_COUNT):
        return np.nan, at
    if not digits:
        return 0.0, at
    if digits <= np.uint64(MAX_COUNT) and abs(power) < len(_EXACT_TENS):
        value = float(digits) * _EXACT_TENS[power] if power >= 0 else float(digits) / _EXACT_TENS[-power]
    else:
        value = _scale(digits, power)
    return -value if negative else value, at


@kernel
def _one_digit_cells(data: np.ndarray, separator: int, out: np.ndarray) -> int:
    """Read all the cells, or none if any has more than a digit. Without a branch, the loop is vectorised."""
    pairs, worst, zero = data.view(np.uint16), np.uint16(0), np.uint16(_ZERO + (separator << 8))
    for i in range(len(out)):
        digit = np.uint16(pairs[i] ^ zero)
        out[i], worst = digit, max(worst, digit)
    return len(out) if worst <= 9 else 0


@kernel
def parse(
    data: np.ndarray, text: np.ndarray, start: int, size: int,
    separator: int, decimal: int, runs: np.ndarray, name_column: int,
    values: np.ndarray, row: int, names: np.ndarray,
) -> tuple[int, int, int, int]:  # fmt: skip
    """Fill `values` from `row` on, with the lines from `start` on.

    `runs` holds, for each column, the number of adjacent columns of values that starts there. Returns the
    status, the start of the first line not read, the next row, and the number of bytes put in `names`.
    """
    narrow, used = values.itemsize == 1, 0
    four_zeros = _LANES * np.uint64(_ZERO + (separator << 8))
    while start < size:
        if data[start] == NEWLINE:
            start += 1
            continue
        if row == len(values):
            return DECLINED, start, row, used
        at, column, filled, name_start, name_stop = start, 0, 0, 0, 0
        while True:
            run = runs[column]
            last = at + 2 * run - 2
            if narrow and column == 1 and run > 16 and last < size - 1 and data[last + 1] == NEWLINE:
                done = _one_digit_cells(data[at:last], separator, values[row, filled : filled + run - 1])
                at, column, filled, run = at + 2 * done, column + done, filled + done, run - done
            while narrow and run > 4:  # four one-digit cells at a time
                word = text[at] ^ four_zeros
                if (word | (word + _LANES * np.uint64(6))) & (_LANES * np.uint64(0xFFF0)):
                    break
                for i in range(4):
                    values[row, np.uint64(filled + i)] = np.uint8(word >> np.uint64(16 * i))
                at, column, filled, run = at + 8, column + 4, filled + 4, run - 4
            first, whole = at, 0
            while run and _ZERO <= data[at] <= _ZERO + 9 and at < first + 15:
                whole = whole * 10 + data[at] - _ZERO
                at += 1
            if at > first and (data[at] == separator or data[at] == NEWLINE):
                if narrow and whole > 255:
                    return TOO_NARROW, start, row, used
                values[row, filled] = whole
                filled += 1
            else:
                at = first
                while data[at] == _SPACE:
                    at += 1
                quoted = data[at] == _QUOTE
                first = at = at + quoted
                if run:
                    value, at = _number(data, at, decimal)
                    if np.isnan(value):
                        return DECLINED, start, row, used
                    if narrow and not (0 <= value <= 255 and value == np.floor(value)):
                        return TOO_NARROW, start, row, used
                    values[row, filled] = value
                    filled += 1
                else:
                    closing = _QUOTE if quoted else separator
                    while data[at] != closing and data[at] != NEWLINE:
                        at += 1
                    if column == name_column:
                        name_start, name_stop = first, at
                if quoted and data[at] != _QUOTE:
                    return DECLINED, start, row, used
                at += quoted
                while data[at] == _SPACE and separator != _SPACE:
                    at += 1
            column += 1
            if column == len(runs):
                break
            if data[at] != separator:
                return DECLINED, start, row, used
            at += 1
        if data[at] != separator and data[at] != NEWLINE:
            return DECLINED, start, row, used
        while data[at] == separator or data[at] == _SPACE or data[at] == _TAB:
            at += 1
        if data[at] != NEWLINE:
            return DECLINED, start, row, used
        if name_column >= 0:
            if name_start == name_stop or data[name_start] <= _SPACE or data[name_stop - 1] <= _SPACE:
                return DECLINED, start, row, used
            for i in range(name_start, name_stop):
                names[used] = data[i]
                used += 1
            names[used] = NEWLINE
            used += 1
        row, start = row + 1, at + 1
    return DONE, start, row, used
