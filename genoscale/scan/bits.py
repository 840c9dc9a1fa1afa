"""Compiled kernels over rows of bits."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from genoscale.hashing import GOLDEN
from genoscale.jit import aligned, inner_kernel, intrinsic, kernel
from genoscale.words import lowest_bit, popcount

_TILE = 64
_PADDED = _TILE + 8  # so that a tile's rows do not compete for the same sets of the cache
_GLANCE = 4
_ONE = np.uint64(1)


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


@kernel(inline="always")
def _mix(value: np.uint64, place: int) -> np.uint64:
    """The SplitMix64 finaliser of a value at a place."""
    value += np.uint64(place + 1) * GOLDEN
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
def glances(bits: np.ndarray, used: np.ndarray) -> np.ndarray:
    """A weak hash of each row's first words, which is enough to tell most rows from a few that are sought."""
    hashes = np.empty(len(bits), np.uint16)
    for row in range(len(bits)):
        total = np.uint64(0)
        for word in range(min(_GLANCE, len(used))):
            total = (total ^ total >> np.uint64(32) ^ bits[row, word] & used[word]) * GOLDEN
        hashes[row] = total >> np.uint64(48)
    return hashes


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
