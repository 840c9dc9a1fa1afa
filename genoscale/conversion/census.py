"""What the segments add up to: k-mers, patterns, and each genome's size and share of the core."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from genoscale.jit import kernel
from genoscale.kinds import Segments
from genoscale.samples.oddities import CORE_SHARE, GENOME_SIZE
from genoscale.words import load_word

if TYPE_CHECKING:
    import pandas as pd

_CORE = 0.75  # of the samples have a core k-mer: few enough that a stray among four genomes shows
_MIXER = np.uint64(0xD6E8FEB86659FD93)


@dataclass(frozen=True)
class Census:
    """`sizes` and `cores` have a number for each sample, and the distinct k-mers after them."""

    patterns: np.ndarray
    sizes: np.ndarray
    cores: np.ndarray

    @classmethod
    def of(cls, names: Sequence[str], counts: np.ndarray, k: int) -> "Census":
        lengths = np.fromiter(map(len, names), np.int64, len(names)) - (k - 1)
        sizes, cores = np.zeros((2, counts.shape[1] + 1), np.int64)
        _add_up(counts, lengths, sizes, cores)
        return cls(_hashed(counts.view(np.uint8)), sizes, cores)

    @classmethod
    def joined(cls, parts: Sequence["Census"]) -> "Census":
        patterns = np.sort(np.concatenate([part.patterns for part in parts]))
        return cls(
            patterns[np.append(True, patterns[1:] != patterns[:-1])],
            np.sum([part.sizes for part in parts], axis=0),
            np.sum([part.cores for part in parts], axis=0),
        )

    def counted(self, kind: Segments) -> Segments:
        return replace(kind, n_kmers=int(self.sizes[-1]), n_patterns=len(self.patterns))

    def variables(self, samples: list[str]) -> "pd.DataFrame":
        import pandas as pd

        shares = (self.cores[:-1] / max(1, self.cores[-1])).round(4)
        return pd.DataFrame({GENOME_SIZE: self.sizes[:-1], CORE_SHARE: shares}, samples)


@kernel
def _add_up(counts: np.ndarray, lengths: np.ndarray, sizes: np.ndarray, cores: np.ndarray) -> None:
    for segment in range(len(counts)):
        row, length, carriers = counts[segment], np.uint32(lengths[segment]), np.uint32(0)
        for sample in range(len(row)):
            sizes[sample] += np.uint32(row[sample]) * length
            carriers += np.uint32(row[sample] != 0)
        sizes[-1] += length
        if carriers >= _CORE * len(row):
            for sample in range(len(row)):
                cores[sample] += np.uint32(row[sample] != 0) * length
            cores[-1] += length


@kernel
def _hashed(rows: np.ndarray) -> np.ndarray:
    keys, whole = np.empty(len(rows), np.uint64), rows.shape[1] // 8 * 8
    for i in range(len(rows)):
        row, key = rows[i], np.uint64(0)
        for at in range(0, whole, 8):
            word = (load_word(row, at) + np.uint64(at + 1) * _MIXER) * _MIXER
            key += (word ^ (word >> np.uint64(32))) * _MIXER
        for at in range(whole, len(row)):
            key = (key ^ (key >> np.uint64(32)) ^ np.uint64(row[at])) * _MIXER
        keys[i] = key
    return keys
