"""Count given sequences in a genome, on both strands."""

from collections.abc import Iterable, Sequence

import numpy as np

from genoscale.jit import kernel
from genoscale.sequence.dna import BASE_CODES, NOT_A_BASE, reverse_complement

# A pattern is found by a rolling hash of its last few bases, its anchor, and then compared in full.
# Each anchor length in use costs one pass over the genome, however many lengths the patterns have.
_ANCHORS = np.array([1, 4, 8, 12, 20, 32])
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Probes:
    """Both strands of each wanted sequence. A palindrome has only one."""

    def __init__(self, sequences: Sequence[str]) -> None:
        strands = [sorted({sequence.upper(), reverse_complement(sequence.upper())}) for sequence in sequences]
        spelled = [strand for pair in strands for strand in pair]
        self._bases = BASE_CODES[np.frombuffer("".join(spelled).encode(), np.uint8)]
        self._owners = np.repeat(np.arange(len(sequences)), [len(pair) for pair in strands])
        self._starts = np.cumsum([0, *map(len, spelled)])
        anchors = _ANCHORS[np.searchsorted(_ANCHORS, np.diff(self._starts), side="right") - 1]
        self._tables = [
            (anchor, *_index(self._bases, self._starts, np.flatnonzero(anchors == anchor), anchor))
            for anchor in np.unique(anchors)
        ]

    def count(self, stretches: Iterable[np.ndarray]) -> np.ndarray:
        """How often each sequence occurs, overlaps included, and never across records or unknown bases."""
        hits, tail = np.zeros(len(self._owners), np.int64), np.empty(0, np.uint8)
        longest = np.diff(self._starts).max(initial=0)
        for stretch in stretches:
            genome = np.concatenate([tail, stretch])
            for table in self._tables:
                _search(genome, len(tail), self._bases, self._starts, *table, hits)
            tail = genome[max(0, len(genome) - longest) :]
        return np.bincount(self._owners, hits).astype(np.int64)


@kernel(forceinline=True)
def _slot(key: np.uint64, heads: np.ndarray) -> np.uint64:
    return ((key * _MULTIPLIER) >> np.uint64(36)) & np.uint64(len(heads) - 1)


@kernel
def _index(
    bases: np.ndarray, starts: np.ndarray, members: np.ndarray, anchor: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A chained hash table of anchors: each slot's first pattern, and each pattern's successor and key."""
    size = 1024
    while size < 16 * len(members):
        size *= 2
    heads, chain, keys = (
        np.empty(size, np.int32),
        np.empty(len(starts), np.int32),
        np.empty(len(starts), np.uint64),
    )
    heads[:] = -1
    for pattern in members:
        key = np.uint64(0)
        for i in range(starts[pattern + 1] - anchor, starts[pattern + 1]):
            key = (key << np.uint64(2)) | np.uint64(bases[i])
        slot = _slot(key, heads)
        keys[pattern], chain[pattern] = key, heads[slot]
        heads[slot] = pattern
    return heads, chain, keys


@kernel
def _search(
    genome: np.ndarray, fresh: int, bases: np.ndarray, starts: np.ndarray,
    anchor: int, heads: np.ndarray, chain: np.ndarray, keys: np.ndarray, hits: np.ndarray,
) -> None:  # fmt: skip
    """Count the matches that end at `fresh` or later; earlier ones belong to the chunk before."""
    key, mask, run = np.uint64(0), ~np.uint64(0) >> np.uint64(64 - 2 * anchor), 0
    for end in range(len(genome)):
        run = 0 if genome[end] == NOT_A_BASE else run + 1
        key = ((key << np.uint64(2)) | np.uint64(genome[end] & 3)) & mask
        pattern = heads[_slot(key, heads)]
        while pattern >= 0:
            length, last = starts[pattern + 1] - starts[pattern], starts[pattern + 1] - 1
            if keys[pattern] == key and length <= run and end >= fresh:
                matched = anchor
                while matched < length and genome[end - matched] == bases[last - matched]:
                    matched += 1
                hits[pattern] += matched == length
            pattern = chain[pattern]
