"""The bases on each side of a feature in a genome that carries it, from a store that has all the k-mers."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from genoscale.compute import compute, task
from genoscale.hashing import GOLDEN
from genoscale.jit import kernel
from genoscale.sequence.dna import as_codes, reverse_complement, spelled
from genoscale.store.matrix import Block, Matrix

_REACH, _CARRIERS = 600, 64


def surroundings(matrix: Matrix, sequences: list[str], present: np.ndarray) -> list[tuple[str, str]]:
    """What lies before and after each sequence. `present` is sequences by samples, the most wanted first.

    Features that follow each other overlap by k - 1 bases. A walk along them ends at a repeat or a contig's end.
    """
    carriers, bits = _carriers(present)
    tasks = [
        task(_carried, "carriers")(one.blocks, matrix.columns[carriers]) for one in matrix.stretches(True)
    ]
    carried = np.concatenate(compute(tasks, "Reading the carriers"))
    pieces = matrix.search(partial(_coded, carried != 0))
    offsets = np.cumsum([0, *(len(codes) for codes, _, _ in pieces)])
    codes = np.concatenate([codes for codes, _, _ in pieces])
    starts, stops = (
        np.concatenate([piece[i] + at for piece, at in zip(pieces, offsets, strict=False)]) for i in (1, 2)
    )
    overlap = (matrix.kind.complete_length or 0) - 1
    ends = [
        *(reverse_complement(one[:overlap]) for one in sequences),
        *(one[len(one) - overlap :] for one in sequences),
    ]
    walks = np.zeros((len(ends), overlap + _REACH), np.uint8)
    walks[:, :overlap] = as_codes(ends)[0][: len(ends) * (overlap + 1)].reshape(len(ends), -1)[:, :overlap]
    lengths = _walk(codes, starts, stops, carried[carried != 0], overlap, np.tile(bits, 2), walks)
    firsts = np.arange(len(walks)) * walks.shape[1]
    flanks = spelled(walks.ravel(), np.column_stack([firsts + overlap, firsts + lengths]))
    return list(zip(map(reverse_complement, flanks[: len(sequences)]), flanks[len(sequences) :], strict=True))


def _carriers(present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few samples that together have most of the sequences; and for each sequence, the bit of one that has it."""
    bits, chosen = np.zeros(len(present), np.uint64), list[int]()
    weights = (1 / np.arange(1, len(present) + 1)).astype(np.float32)
    while len(chosen) < _CARRIERS and len(left := np.flatnonzero((bits == 0) & present.any(axis=1))):
        chosen.append(int((weights[left] @ present[left]).argmax()))
        bits[left[present[left, chosen[-1]]]] = 1 << (len(chosen) - 1)
    return np.array(chosen, int), bits


def _carried(blocks: Iterable[Block], columns: np.ndarray) -> np.ndarray:
    """For each feature, a bit for each of the samples that has it."""
    return np.concatenate([_chosen_bits(block.presence, columns) for block in blocks])


def _coded(wanted: np.ndarray, names: list[str], start: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return as_codes([names[i] for i in np.flatnonzero(wanted[start : start + len(names)]).tolist()])


@kernel
def _chosen_bits(presence: np.ndarray, columns: np.ndarray) -> np.ndarray:
    words = np.zeros(len(presence), np.uint64)
    for row in range(len(presence)):
        for i in range(len(columns)):
            words[row] |= (
                (presence[row, columns[i] >> 6] >> np.uint64(columns[i] & 63)) & np.uint64(1)
            ) << np.uint64(i)
    return words


@kernel(forceinline=True, _nrt=False)
def _base(codes: np.ndarray, starts: np.ndarray, stops: np.ndarray, side: int, i: int) -> int:
    """Feature `f` is read forward as side `2 * f`, and on its other strand as the next."""
    return codes[stops[side >> 1] - 1 - i] ^ 3 if side & 1 else codes[starts[side >> 1] + i] ^ 0


@kernel
def _walk(
    codes: np.ndarray, starts: np.ndarray, stops: np.ndarray, carried: np.ndarray, overlap: int,
    bits: np.ndarray, walks: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Extend each walk while just one feature of its carrier follows. Returns their lengths."""
    size = 1024
    while size < 2 * len(starts):
        size *= 2
    heads, chain, keys = (
        np.zeros(size, np.uint32),
        np.empty(2 * len(starts), np.uint32),
        np.zeros(2 * len(starts), np.uint64),
    )
    for side in range(len(keys)):
        key = np.uint64(0)
        for i in range(overlap):
            key = key * GOLDEN + np.uint64(_base(codes, starts, stops, side, i))
        slot = np.int64((key * GOLDEN) >> np.uint64(33)) & (size - 1)
        keys[side], chain[side], heads[slot] = key, heads[slot], side + 1
    lengths = np.empty(len(walks), np.int64)
    for row in range(len(walks)):
        length = overlap
        while length < walks.shape[1]:
            key, following, count = np.uint64(0), 0, 0
            for i in range(length - overlap, length):
                key = key * GOLDEN + np.uint64(walks[row, i])
            side = int(np.int64(heads[np.int64((key * GOLDEN) >> np.uint64(33)) & (size - 1)]) - 1)
            while side >= 0:
                if keys[side] == key and carried[side >> 1] & bits[row]:
                    following, count = side, count + 1
                side = int(np.int64(chain[side]) - 1)
            if count != 1:
                break
            for i in range(
                overlap,
                min(stops[following >> 1] - starts[following >> 1], overlap + walks.shape[1] - length),
            ):
                walks[row, length] = _base(codes, starts, stops, following, i)
                length += 1
        lengths[row] = length
    return lengths
