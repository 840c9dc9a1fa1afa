"""Compiled kernels over rows of bits."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from genoscale.jit import aligned, inner_kernel, intrinsic, kernel
from genoscale.words import lowest_bit, popcount

_RUN = 256  # this many int8 values add up within int16
_TILE = 64
_PADDED = _TILE + 8  # so that a tile's rows do not compete for the same sets of the cache
GLANCE = 4
_ONE = np.uint64(1)


def lanes(dtype: Any) -> int:
    """How many vectors a table of this dtype holds side by side."""
    return 64 if str(dtype) == "int8" else 16


@intrinsic
def _add_rows(_: Any, table: Any, rows: Any, count: Any, out: Any) -> Any:
    """out += table[rows[:count]].sum(axis=0), for up to _RUN rows, summed in vector registers."""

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
        widened = builder.sext(builder.load(total), returned)
        builder.store(builder.add(builder.load(target, align=4), widened), target, align=4)
        return context.get_dummy_value()

    return types.void(table, rows, types.int64, out), generate


@intrinsic
def _add_counts(
    _: Any, tile: Any, words: Any, masks: Any, start: Any, stop: Any, factor: Any, total: Any
) -> Any:
    """total += factor * popcount(tile[words[start:stop]] & masks[start:stop, None]).sum(axis=0), in registers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        tile_data, word_data, mask_data, total_data = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1, 2, 6)
        )
        vector = ir.VectorType(args[3].type, _TILE)
        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.ctpop.v{_TILE}i64"
        )

        def spread(value: Any) -> Any:
            first = builder.insert_element(ir.Constant(vector, None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(
                first, first, ir.Constant(ir.VectorType(ir.IntType(32), _TILE), None)
            )

        sums = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, args[4], start=args[3]) as loop:
            word, mask = (builder.load(builder.gep(data, [loop.index])) for data in (word_data, mask_data))
            row = builder.bitcast(
                builder.gep(tile_data, [builder.mul(word, word.type(_PADDED))]), vector.as_pointer()
            )
            found = builder.call(count, [builder.and_(builder.load(row, align=8), spread(mask))])
            builder.store(builder.add(builder.load(sums), found), sums)
        target, added = (
            builder.bitcast(total_data, vector.as_pointer()),
            builder.mul(builder.load(sums), spread(args[5])),
        )
        builder.store(builder.add(builder.load(target, align=8), added), target, align=8)
        return context.get_dummy_value()

    return types.void(tile, words, masks, types.int64, types.int64, types.int64, total), generate


class Masks(NamedTuple):
    """Group `g` has the entries of `words` and `bits` from `starts[g]` to `starts[g + 1]`.

    Its count, times `factors[g]`, goes to the sum `outputs[g]`. Those ascend from 0 without a gap.
    """

    starts: np.ndarray
    words: np.ndarray
    bits: np.ndarray
    factors: np.ndarray
    outputs: np.ndarray


def count_by_group(bits: np.ndarray, masks: Masks) -> np.ndarray:
    """The set bits of each row in each group, as outputs by rows."""
    counts = np.empty((masks.outputs[-1] + 1, len(bits)))
    tile, total = aligned((bits.shape[1], _PADDED), np.uint64), aligned((_TILE,), np.int64)
    _count_by_group(bits, *masks, counts, tile, total)
    return counts


@inner_kernel
def _count_by_group(
    bits: np.ndarray, starts: np.ndarray, words: np.ndarray, masks: np.ndarray, factors: np.ndarray,
    outputs: np.ndarray, counts: np.ndarray, tile: np.ndarray, total: np.ndarray,
) -> None:  # fmt: skip
    for first in range(0, len(bits), _TILE):
        size = min(_TILE, len(bits) - first)
        # With a tile of rows transposed, the processor counts a vector of rows at once.
        for row in range(size):
            source = bits[first + row]
            for word in range(len(source)):
                tile[word, row] = source[word]
        for group in range(len(outputs)):
            _add_counts(tile, words, masks, starts[group], starts[group + 1], factors[group], total)
            if group + 1 == len(outputs) or outputs[group + 1] != outputs[group]:
                out = counts[outputs[group], first : first + size]
                for row in range(size):
                    out[row], total[row] = total[row], 0


def sum_vectors(bits: np.ndarray, used: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """The sum of each vector over the set bits of each row, as rows by vectors.

    `tables[t, sample]` holds `lanes` vectors. Each sums to zero over the samples `used`, so a row of mostly
    ones is summed over its zeros, and the work follows the rarer of the two.
    """
    sums = np.empty((len(bits), len(tables) * tables.shape[2]))
    samples, total = (
        np.empty(64 * len(used) + 8, np.int32),
        aligned(tables.shape[2:], np.promote_types(tables.dtype, "i4")),
    )
    _sum_vectors(bits, used, int(np.bitwise_count(used).sum()), tables, sums, samples, total)
    return sums


@inner_kernel
def _sum_vectors(
    bits: np.ndarray, used: np.ndarray, n_used: int, tables: np.ndarray, sums: np.ndarray,
    samples: np.ndarray, total: np.ndarray,
) -> None:  # fmt: skip
    for row in range(len(bits)):
        words, ones = bits[row], 0
        for word in range(len(words)):
            ones += popcount(words[word] & used[word])
        mostly_ones = 2 * ones > n_used
        sign = -1.0 if mostly_ones else 1.0
        count = _list_bits(words, ~np.uint64(0) if mostly_ones else np.uint64(0), used, samples)
        for table in range(len(tables)):
            for start in range(0, count, _RUN):
                _add_rows(tables[table], samples[start:], min(_RUN, count - start), total)
            out = sums[row, table * len(total) :]
            for lane in range(len(total)):
                out[lane], total[lane] = sign * total[lane], 0


@kernel(inline="always")
def _list_bits(words: np.ndarray, flip: np.uint64, used: np.ndarray, samples: np.ndarray) -> int:
    count = 0
    for word in range(len(words)):
        rest = (words[word] ^ flip) & used[word]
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


@kernel(inline="always")
def _mix(value: np.uint64, place: int) -> np.uint64:
    """The SplitMix64 finaliser of a value at a place."""
    value += np.uint64(place + 1) * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def hash_bits(bits: np.ndarray, rows: np.ndarray, used: np.ndarray) -> np.ndarray:
    """A hash of the bits `used` of some rows."""
    hashes = np.empty(len(rows), np.uint64)
    for i, row in enumerate(rows):
        words, total = bits[row], np.uint64(0)
        for word in range(len(words)):
            total += _mix(words[word] & used[word], word)
        hashes[i] = total
    return hashes


@kernel
def rows_with_hashes(
    bits: np.ndarray, used: np.ndarray, wanted: np.ndarray, glanced: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose `hash_bits` is wanted, and that hash. Most are ruled out by the hash of their first words."""
    rows, hashes, n = np.empty(len(bits), np.int64), np.empty(len(bits), np.uint64), 0
    for row in range(len(bits)):
        total = np.uint64(0)
        for word in range(min(GLANCE, len(used))):
            total += _mix(bits[row, word] & used[word], word)
        if glanced[total >> np.uint64(48)]:
            for word in range(GLANCE, len(used)):
                total += _mix(bits[row, word] & used[word], word)
            rows[n], hashes[n], is_wanted = row, total, False
            for key in wanted:
                is_wanted |= key == total
            n += is_wanted
    return rows[:n], hashes[:n]


@kernel
def hash_planes(planes: np.ndarray, rows: np.ndarray, values: np.ndarray, used: np.ndarray) -> np.ndarray:
    """What some planes add to the hashes of their features. `values` are the bits of float64 numbers."""
    hashes = np.zeros(len(rows), np.uint64)
    for i, row in enumerate(rows):
        salt = _mix(values[row], 0)
        for word in range(len(used)):
            rest = planes[row, word] & used[word]
            while rest:
                hashes[i] += _mix(salt, 64 * word + lowest_bit(rest))
                rest &= rest - _ONE
    return hashes


@kernel
def hash_cells(values: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """What `hash_planes` gives for the same cells, from rows of float64 numbers."""
    hashes, patterns = np.empty(len(values), np.uint64), values.view(np.uint64)
    for row in range(len(values)):
        total = np.uint64(0)
        for sample in samples:
            if values[row, sample] != 0 and values[row, sample] != 1:
                total += _mix(_mix(patterns[row, sample], 0), sample)
        hashes[row] = total
    return hashes


@kernel
def distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """In how many bits each row differs from each of the others."""
    out = np.empty((len(rows), len(others)), np.int32)
    for i in range(len(rows)):
        for j in range(len(others)):
            total = 0
            for word in range(rows.shape[1]):
                total += popcount(rows[i, word] ^ others[j, word])
            out[i, j] = total
    return out
