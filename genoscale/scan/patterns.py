"""A 64-bit key for each feature's pattern, the same whether its block is stored as bits or as counts."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genoscale.scan import bits
from genoscale.store.matrix import Block
from genoscale.store.packed import Packed, pack_bits


class SoughtRows(NamedTuple):
    """Rows of counts; the hashes of their bits, and which `bits.glances` they have."""

    counts: np.ndarray
    hashes: np.ndarray
    glanced: np.ndarray


@dataclass(frozen=True)
class Patterns:
    """Features are equivalent when their counts, or only their presence, agree in the samples `used`."""

    used: np.ndarray
    presence_only: bool

    @cached_property
    def _words(self) -> np.ndarray:
        return pack_bits(self.used[None])[0]

    def keys(self, block: Block, rows: np.ndarray) -> np.ndarray:
        """The keys of some rows, which must ascend."""
        if not isinstance(data := block.data, Packed):
            pieces = np.array_split(rows, len(rows) * block.n_samples // 2**18 + 1)
            return np.concatenate([self.keys_of_counts(data[piece]) for piece in pieces])
        keys = bits.hash_bits(data.presence, rows, self._words)
        if len(data.planes) and not self.presence_only:
            wanted = np.zeros(len(block), bool)
            wanted[rows] = True
            planes = np.flatnonzero(wanted[data.owners])
            values = data.values.astype(np.float64).view(np.uint64)
            added = bits.hash_planes(data.planes, planes, values, self._words)
            np.add.at(keys, np.searchsorted(rows, data.owners[planes]), added)
        return keys

    def keys_of_counts(self, counts: np.ndarray) -> np.ndarray:
        keys = bits.hash_bits(pack_bits(counts), np.arange(len(counts)), self._words)
        if not self.presence_only:
            keys += bits.hash_cells(counts.astype(np.float64), np.flatnonzero(self.used))
        return keys

    def sought(self, counts: np.ndarray) -> SoughtRows:
        presence, rows = pack_bits(counts), np.arange(len(counts))
        glanced = np.zeros(2**16, bool)
        glanced[bits.glances(presence, self._words)] = True
        return SoughtRows(counts, bits.hash_bits(presence, rows, self._words), glanced)

    def matches(self, block: Block, sought: SoughtRows) -> list[np.ndarray]:
        """For each row that is sought, the positions of the block's equivalent features, compared in full."""
        presence = block.presence
        counts, wanted, glanced = sought
        rows = np.flatnonzero(glanced.take(bits.glances(presence, self._words)))
        hashes = bits.hash_bits(presence, rows, self._words)
        rows, hashes = rows[hits := (hashes == wanted[:, None]).any(axis=0)], hashes[hits]
        if not len(rows):
            return [rows] * len(counts)
        found, counts = block.counts(rows)[:, self.used], counts[:, self.used]
        if self.presence_only:
            found, counts = found != 0, counts != 0
        alike = [np.flatnonzero(hashes == key) for key in wanted]
        return [
            block.start + rows[i[(found[i] == row).all(axis=1)]] for i, row in zip(alike, counts, strict=True)
        ]
