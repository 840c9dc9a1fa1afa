"""Canonical k-mers as keys of two bits to a base, and their counts."""

from dataclasses import dataclass

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.hashing import number
from genoscale.jit import kernel

_NEWLINE = 10


@dataclass(frozen=True)
class Kmers:
    """Canonical k-mers, two bits to a base from the top bit of the first word on, one k-mer to a row.

    A tally is twice the count, plus 1 if the file spelled the other strand.
    """

    k: int
    keys: np.ndarray
    tallies: np.ndarray


def decode(keys: np.ndarray, k: int) -> list[str]:
    return str(_spell(keys, k).data, "ascii").split()


class Tally:
    """One sample's counts, both strands together, of the k-mers in a hash table."""

    def __init__(self, slots: np.ndarray, known: np.ndarray) -> None:
        self.counts = np.zeros(len(known), np.uint64)
        self._slots, self._known, self._seen = slots, known, np.zeros(len(known), np.uint8)

    def add(self, kmers: Kmers, where: object) -> None:
        ids = np.empty(len(kmers.keys), np.int32)
        number(kmers.keys, len(self._known), self._slots, self._known, ids)
        if (twice := _add_strands(ids, kmers.tallies, self._seen, self.counts)) >= 0:
            kmer = decode(kmers.keys[twice : twice + 1], kmers.k)[0]
            raise GenoscaleError(f"{where} lists the k-mer {kmer} twice. Give one dump in each file.")


def check_same_k(lengths: dict[str, int]) -> int:
    """The k that all the named inputs share."""
    (first, k), *others = lengths.items()
    for other, other_k in others:
        if other_k != k:
            raise GenoscaleError(
                f"{first} holds {k}-mers, but {other} holds {other_k}-mers. Count all with the same k."
            )
    return k


@kernel
def _add_strands(ids: np.ndarray, tallies: np.ndarray, seen: np.ndarray, counts: np.ndarray) -> int:
    """Add one sample's tallies to its counts. Returns -1, or the place of a k-mer that was spelled twice."""
    for i in range(len(ids)):
        row = ids[i]
        if row >= 0:
            strand = np.uint8(1 + np.uint8(tallies[i] & np.uint8(1)))
            if seen[row] & strand:
                return i
            seen[row] |= strand
            counts[row] += tallies[i] >> np.uint8(1)
    return -1


@kernel
def _spell(keys: np.ndarray, k: int) -> np.ndarray:
    text = np.empty(len(keys) * (k + 1), np.uint8)
    for row in range(len(keys)):
        for i in range(k):
            code = (keys[row, i >> 5] >> np.uint64(62 - 2 * (i & 31))) & np.uint64(3)
            text[row * (k + 1) + i] = (65, 67, 71, 84)[np.int64(code)]
        text[row * (k + 1) + k] = _NEWLINE
    return text
