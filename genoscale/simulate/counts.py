"""K-mer counts that follow a family tree, made without genomes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np

from genoscale.jit import kernel
from genoscale.simulate.tree import Tree

K = 31
NOISE = 0.003
REPEATS = 0.03
DUPLICATES = 0.2
_BATCH = 1024


@dataclass(frozen=True)
class Population(Tree):
    """A feature is present in a few clades, or in all but a few, with a little noise.

    Some features are repeats, with counts above 1, and some share the pattern of another. Any range of features
    can be made on its own.
    """

    n_samples: int
    n_features: int
    n_causes: int = 3
    seed: int = 0

    @cached_property
    def cause_positions(self) -> np.ndarray:
        return np.sort(self._rng(2).choice(self.n_features, self.n_causes, replace=False))

    def block(self, start: int, stop: int) -> tuple[list[str], np.ndarray]:
        """Names and counts, features by samples, of a range of features."""
        first = start // _BATCH
        batches = [self._batch(index) for index in range(first, (stop - 1) // _BATCH + 1)]
        rows = slice(start - first * _BATCH, stop - first * _BATCH)
        names, counts = (np.concatenate(parts)[rows] for parts in zip(*batches, strict=True))
        for position, cause in zip(self.cause_positions, self.causes, strict=True):
            if start <= position < stop:
                counts[position - start] = cause
        return names.astype(str).tolist(), counts

    def blocks(self) -> Iterator[tuple[list[str], np.ndarray]]:
        for start in range(0, self.n_features, _BATCH):
            yield self.block(start, min(start + _BATCH, self.n_features))

    def _batch(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        rng = self._rng(5, index)
        counts = np.zeros((_BATCH, self.n_samples), np.uint8)
        _evolve(counts, self._clades, self._leaf_samples, int(rng.integers(2**31)))
        names = np.frombuffer(b"ACGT", "S1")[rng.integers(4, size=(_BATCH, K), dtype=np.uint8)]
        return names.view(f"S{K}").ravel(), counts


@kernel
def _evolve(counts: np.ndarray, clades: np.ndarray, leaf_samples: np.ndarray, seed: int) -> None:
    np.random.seed(seed)  # noqa: NPY002  (Numba's generator, which is private to the thread)
    uniform = np.random.random
    n_samples = counts.shape[1]
    for feature, row in enumerate(counts):
        if feature and uniform() < DUPLICATES:
            original = counts[int(uniform() * feature)]
            for sample in range(n_samples):
                row[sample] = original[sample]
            continue
        usual = uniform() < 0.41
        row[:] = usual
        for _ in range(1 + int(uniform() * 3)):
            start, stop = clades[int(uniform() ** 3 * len(clades))]
            for leaf in range(start, stop):
                row[leaf_samples[leaf]] = not usual
        sample = int(np.log(1 - uniform()) / -NOISE)
        while sample < n_samples:
            row[sample] ^= 1
            sample += 1 + int(np.log(1 - uniform()) / -NOISE)
        if uniform() < REPEATS:
            copies = 1 + int(uniform() * 3)
            for sample in range(n_samples):
                if row[sample]:
                    row[sample] = copies + (uniform() < 0.3) + (uniform() < 0.05)


def write_fsm_lite(
    file: IO[bytes], samples: list[str], blocks: Iterable[tuple[list[str], np.ndarray]]
) -> None:
    """Write blocks of counts below 10 as fsm-lite text."""
    entries = np.array([f" {sample}:" for sample in samples], "S")
    labels = entries.view(np.uint8).reshape(len(samples), -1)
    for names, counts in blocks:
        text = np.empty(np.count_nonzero(counts) * (labels.shape[1] + 1), np.uint8)
        ends = _spell(counts, labels, text)
        starts = [0, *ends[:-1]]
        lines = zip(names, starts, ends, strict=True)
        file.write(b"".join(b"%s |%s\n" % (name.encode(), text[a:b].data) for name, a, b in lines))


@kernel
def _spell(counts: np.ndarray, labels: np.ndarray, text: np.ndarray) -> np.ndarray:
    ends, at = np.empty(len(counts), np.int64), 0
    for feature, row in enumerate(counts):
        for sample, count in enumerate(row):
            if count:
                for byte in labels[sample]:
                    text[at] = byte
                    at += byte != 0
                text[at] = ord("0") + count
                at += 1
        ends[feature] = at
    return ends
