"""Sums of many vectors over rows of bits, by visiting only the samples in which a row differs from a known one.

Related genomes make many rows nearly alike, so the known row is often an earlier one. Otherwise it is empty, or full.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from genoscale.jit import aligned, inner_kernel, intrinsic, kernel
from genoscale.words import lowest_bit, popcount

_RUN = 256  # this many int8 values add up within int16
# A row with more visits than this looks at four words of each of the recent such rows.
_WORTH_A_LOOK, _RECENT = 40, 128
_ONE = np.uint64(1)


def lanes(dtype: Any) -> int:
    """How many vectors a table of this dtype holds side by side."""
    return 64 if str(dtype) == "int8" else 16


def sum_vectors(bits: np.ndarray, used: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """The sum of each vector over the set bits of each row, as rows by vectors.

    `tables[t, sample]` holds `lanes` vectors, each of which sums to zero over the samples `used`.
    """
    sums = np.empty((len(bits), len(tables) * tables.shape[2]))
    flips, parents, _ = _starts(bits, used)
    samples = np.empty((2, 64 * len(used) + 8), np.int32)
    total = aligned(tables.shape[2:], np.promote_types(tables.dtype, "i4"))
    _sum_vectors(bits, used, flips, parents, tables, sums, samples[0], samples[1], total)
    return sums


def usual_visits(bits: np.ndarray, used: np.ndarray) -> float:
    """How many samples `sum_vectors` visits for a row, judged from some in the middle."""
    rows = bits[max(0, len(bits) // 2 - 2 * _RECENT) :][: 4 * _RECENT]
    return _starts(rows, used)[2] / max(1, len(rows))


def _starts(bits: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """For each row: the mask that makes its rarer bits the set ones, and an earlier row like it, or -1.

    Then the visits that they all need.
    """
    return _known_rows(bits, used, np.flatnonzero(used), aligned((4, _RECENT), np.uint64))


@kernel
def _known_rows(
    bits: np.ndarray, used: np.ndarray, filled: np.ndarray, recent: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    flips, parents, owners = (
        np.empty(len(bits), np.uint64),
        np.empty(len(bits), np.int64),
        np.empty(_RECENT, np.int64),
    )
    n_used = n_recent = n_visits = 0
    for word in used:
        n_used += popcount(word)
    for row in range(len(bits)):
        words, ones = bits[row], 0
        for word in range(len(words)):
            ones += popcount(words[word] & used[word])
        flips[row] = flip = ~np.uint64(0) if 2 * ones > n_used else np.uint64(0)
        parents[row], rarer = -1, min(ones, n_used - ones)
        n_visits += rarer
        if rarer <= _WORTH_A_LOOK:
            continue
        i, j, k, m = (
            filled[0],
            filled[len(filled) // 4],
            filled[len(filled) // 2],
            filled[3 * len(filled) // 4],
        )
        a, b = (words[i] ^ flip) & used[i], (words[j] ^ flip) & used[j]
        c, d = (words[k] ^ flip) & used[k], (words[m] ^ flip) & used[m]
        nearest = 2**62
        for slot in range(min(n_recent, _RECENT)):
            gap = popcount(a ^ recent[0, slot]) + popcount(b ^ recent[1, slot])
            gap += popcount(c ^ recent[2, slot]) + popcount(d ^ recent[3, slot])
            nearest = min(nearest, gap * _RECENT + slot)
        if n_recent:
            parent, gap = owners[nearest % _RECENT], 0
            other, both = bits[parent], flip ^ flips[parent]
            for word in range(len(words)):
                gap += popcount((words[word] ^ other[word] ^ both) & used[word])
            if 1.5 * gap < rarer:
                parents[row], n_visits = parent, n_visits + gap - rarer
        slot, n_recent = n_recent % _RECENT, n_recent + 1
        recent[0, slot], recent[1, slot], recent[2, slot], recent[3, slot], owners[slot] = a, b, c, d, row
    return flips, parents, n_visits


@inner_kernel
def _sum_vectors(
    bits: np.ndarray, used: np.ndarray, flips: np.ndarray, parents: np.ndarray, tables: np.ndarray,
    sums: np.ndarray, gained: np.ndarray, lost: np.ndarray, total: np.ndarray,
) -> None:  # fmt: skip
    for row in range(len(bits)):
        words, parent, flip = bits[row], parents[row], flips[row]
        other = bits[max(parent, 0)]
        if parent < 0:
            count = _list_bits(words, other, np.uint64(0), flip, used, gained)
            n_gained, n_lost, factor = count, 0, 0.0
        else:
            count = _list_bits(words, other, ~np.uint64(0), flip ^ flips[parent], used, gained)
            n_gained, n_lost, factor = 0, 0, 1.0 if flip == flips[parent] else -1.0
            for i in range(count):
                sample = np.uint64(gained[i])
                has = np.int64((words[sample >> np.uint64(6)] ^ flip) >> (sample & np.uint64(63)) & _ONE)
                gained[np.uint64(n_gained)] = lost[np.uint64(n_lost)] = sample
                n_gained, n_lost = n_gained + int(has), n_lost + 1 - int(has)
        sign = -1.0 if flip else 1.0
        for table in range(len(tables)):
            for start in range(0, n_gained, _RUN):
                _add_rows(tables[table], gained[start:], min(_RUN, n_gained - start), total, 1)
            for start in range(0, n_lost, _RUN):
                _add_rows(tables[table], lost[start:], min(_RUN, n_lost - start), total, -1)
            out, known = sums[row, table * len(total) :], sums[max(parent, 0), table * len(total) :]
            if parent < 0:
                for lane in range(len(total)):
                    out[lane], total[lane] = sign * total[lane], 0
            else:
                for lane in range(len(total)):
                    out[lane], total[lane] = sign * total[lane] + factor * known[lane], 0


@kernel(inline="always")
def _list_bits(
    words: np.ndarray,
    other: np.ndarray,
    heeded: np.uint64,
    flip: np.uint64,
    used: np.ndarray,
    samples: np.ndarray,
) -> int:
    count = 0
    for word in range(len(words)):
        rest = (words[word] ^ other[word] & heeded ^ flip) & used[word]
        at, count = count, count + popcount(rest)
        # Four at a time, past the end if need be: the spare writes cost less than mispredicted branches.
        while True:
            for step in range(4):
                samples[np.uint64(at + step)] = 64 * word + lowest_bit(rest)
                rest &= rest - _ONE
            at += 4
            if at >= count:
                break
    return count


@intrinsic
def _add_rows(_: Any, table: Any, rows: Any, count: Any, out: Any, sign: Any) -> Any:
    """out += sign * table[rows[:count]].sum(axis=0), for up to _RUN rows, summed in vector registers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table_data, row_data, out_data = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1, 3)
        )
        widths = table.dtype.bitwidth, max(16, table.dtype.bitwidth), out.dtype.bitwidth
        stored, summed, returned = (ir.VectorType(ir.IntType(width), lanes(table.dtype)) for width in widths)
        vectors, target = (
            builder.bitcast(table_data, stored.as_pointer()),
            builder.bitcast(out_data, returned.as_pointer()),
        )
        total = cgutils.alloca_once_value(builder, ir.Constant(summed, None))
        with cgutils.for_range(builder, args[2]) as loop:
            row = builder.load(builder.gep(row_data, [loop.index]))
            addend = builder.sext(builder.load(builder.gep(vectors, [row]), align=1), summed)
            builder.store(builder.add(builder.load(total), addend), total)
        widened, before = builder.sext(builder.load(total), returned), builder.load(target, align=4)
        negative = builder.icmp_signed("<", args[4], args[4].type(0))
        after = builder.select(negative, builder.sub(before, widened), builder.add(before, widened))
        builder.store(after, target, align=4)
        return context.get_dummy_value()

    return types.void(table, rows, types.int64, out, types.int64), generate
