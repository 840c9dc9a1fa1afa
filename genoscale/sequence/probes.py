"""Find the words of some sequences in a genome or in reads, on both strands."""

from collections.abc import Iterable, Sequence

import numpy as np

from genoscale.hashing import GOLDEN
from genoscale.jit import kernel
from genoscale.sequence.dna import NOT_A_BASE, as_codes
from genoscale.words import load_word

# A word is found through a seed. Only every `stride`-th seed of a genome is looked up, which a word of
# seed + stride - 1 bases cannot avoid. Each row is for the words from that length on, and costs one pass.
_SEED_AND_STRIDE = np.array([(1, 1), (4, 1), (8, 1), (12, 1), (16, 4), (16, 16)])
_MARGIN, _GAP = 16, 9  # the gap between patterns equals no code of a genome
_MIXERS = GOLDEN, np.uint64(0xD6E8FEB86659FD93)


class Probes:
    """Each sequence has a word of its `lengths` at every start; by default, it is one word. Words count from 0."""

    def __init__(self, sequences: Sequence[str], lengths: np.ndarray | None = None) -> None:
        self._given = sequences, lengths
        codes, starts, stops = as_codes(sequences)
        self._lengths = stops - starts if lengths is None else lengths
        counts = stops - starts - self._lengths + 1
        self.n_words, self._word_lengths = int(counts.sum()), np.repeat(self._lengths, counts)
        places = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(self.n_words)
        bases, end = np.where(codes == NOT_A_BASE, _GAP, codes).astype(np.uint8), 2 * len(codes) + _MARGIN
        other = np.where(bases == _GAP, bases, bases ^ 3)[::-1]
        self._bases = np.pad(np.concatenate([bases, other]), _MARGIN, constant_values=_GAP)
        self._words = np.full(len(self._bases), -1, np.int32)
        both = np.concatenate([places + _MARGIN, end - places - self._word_lengths])
        self._words[both] = np.tile(np.arange(self.n_words), 2)
        firsts, lengths = np.concatenate([starts + _MARGIN, end - stops]), np.tile(self._lengths, 2)
        classes = np.searchsorted(_SEED_AND_STRIDE.sum(axis=1) - 1, lengths, side="right") - 1
        self._tables = [
            (
                seed,
                stride,
                *_index(self._bases, firsts[own], np.tile(counts, 2)[own], lengths[own], seed, stride),
            )
            for number, (seed, stride) in enumerate(_SEED_AND_STRIDE.tolist())
            if (own := classes == number).any()
        ]

    def __reduce__(self) -> tuple:
        """The tables are many times larger than the sequences, so a worker builds its own."""
        return Probes, self._given

    def matches(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where words start in some base codes, and which they are."""
        found = [np.empty((2, 0), np.int64)]
        for table in self._tables:
            found.append(_search(codes, self._bases, self._words, *table))
        at, words = np.concatenate(found, axis=1)
        if not (self._lengths % 2).all():  # a palindrome is found on both strands
            at, words = np.divmod(np.unique(at * self.n_words + words), self.n_words)
        return at, words

    def count(self, stretches: Iterable[np.ndarray]) -> tuple[np.ndarray, int]:
        """How often each word occurs, overlaps included; and the number of bases that were searched."""
        counts, tail, n_bases = np.zeros(self.n_words, np.int64), np.empty(0, np.uint8), 0
        for stretch in stretches:
            codes = np.concatenate([tail, stretch]) if len(tail) else stretch
            at, words = self.matches(codes)
            np.add.at(counts, words[at + self._word_lengths[words] > len(tail)], 1)
            tail = codes[max(0, len(codes) - self._lengths.max(initial=0)) :]
            n_bases += int(np.count_nonzero(stretch != NOT_A_BASE))
        return counts, n_bases


@kernel(forceinline=True, _nrt=False)
def _key(codes: np.ndarray, at: int, seed: int) -> np.uint64:
    if seed >= 8:
        return load_word(codes, at) * _MIXERS[0] + load_word(codes, at + seed - 8) * _MIXERS[1]
    key = np.uint64(0)
    for i in range(seed):
        key = (key + np.uint64(codes[at + i])) * _MIXERS[0]
    return key


@kernel(forceinline=True, _nrt=False)
def _slot(key: np.uint64, size: int) -> np.int64:
    return np.int64(((key ^ (key >> np.uint64(29))) * _MIXERS[1]) >> np.uint64(33)) & (size - 1)


@kernel
def _index(
    bases: np.ndarray, firsts: np.ndarray, counts: np.ndarray, lengths: np.ndarray, seed: int, stride: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A chained hash table of seeds, behind a filter of bits that stays in the processor's cache.

    An entry is a place in `bases`, the length of the words there, and the next entry.
    """
    n, size = 0, 1024
    for count in counts:
        n += count + stride - 1
    while size < n:
        size *= 2
    seen, heads, entries = np.zeros(2 * size, np.uint8), np.empty(size, np.int32), np.empty((n, 3), np.int32)
    heads[:], n = -1, 0
    for pattern in range(len(firsts)):
        for place in range(firsts[pattern], firsts[pattern] + counts[pattern] + stride - 1):
            bit = _slot(_key(bases, place, seed), 8 * len(seen))
            seen[bit >> 3] |= 1 << (bit & 7)
            entries[n, 0], entries[n, 1], entries[n, 2] = place, lengths[pattern], heads[bit >> 4]
            heads[bit >> 4] = n
            n += 1
    return seen, heads, entries


@kernel
def _search(
    codes: np.ndarray, bases: np.ndarray, words: np.ndarray, seed: int, stride: int,
    seen: np.ndarray, heads: np.ndarray, entries: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Each occurrence of a word is reported by the first seed that is looked up in it."""
    found = np.empty((2, len(codes) // 8), np.int64)
    while True:
        n = 0
        for at in range(0, len(codes) - seed + 1, stride):
            bit = _slot(_key(codes, at, seed), 8 * len(seen))
            entry = heads[bit >> 4] if seen[bit >> 3] & (1 << (bit & 7)) else -1
            while entry >= 0:
                place, length, left, right = entries[entry, 0], entries[entry, 1], 0, 0
                while right < min(length, len(codes) - at) and codes[at + right] == bases[place + right]:
                    right += 1
                while left < min(stride - 1, at) and codes[at - left - 1] == bases[place - left - 1]:
                    left += 1
                for back in range(length - right, left + 1):
                    if n < found.shape[1]:
                        found[0, n], found[1, n] = at - back, words[place - back]
                    n += 1
                entry = entries[entry, 2]
        if n <= found.shape[1]:
            return found[:, :n]
        found = np.empty((2, n), np.int64)
