"""The ancestry of simulated samples, and a trait that a few causes confer."""

from functools import cached_property

import numpy as np


class Tree:
    """Samples at the leaves of a random tree, in shuffled order.

    Each of the `n_causes` causes arose many times across the tree, as resistance mutations do.
    """

    n_samples: int
    n_causes: int
    seed: int

    @cached_property
    def samples(self) -> list[str]:
        return [f"sample_{i:05d}" for i in range(self.n_samples)]

    @cached_property
    def _leaf_samples(self) -> np.ndarray:
        return self._rng(0).permutation(self.n_samples)

    @cached_property
    def _clades(self) -> np.ndarray:
        """Every clade as a range of leaves, largest first."""
        rng, clades = self._rng(1), [(0, self.n_samples)]
        for start, stop in clades:
            if stop - start > 1:
                cut = int(rng.integers(start + 1, stop))
                clades += [(start, cut), (cut, stop)]
        return np.array(sorted(clades[1:] or clades, key=lambda clade: clade[0] - clade[1]))

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    def lineages(self, count: int) -> np.ndarray:
        """Each sample's lineage, when the tree is cut at its `count - 1` deepest branchings."""
        cuts = [cut for cut in dict.fromkeys(self._clades.ravel().tolist()) if 0 < cut < self.n_samples]
        by_leaf = np.searchsorted(sorted(cuts[: count - 1]), np.arange(self.n_samples), side="right")
        return by_leaf[np.argsort(self._leaf_samples)]

    @cached_property
    def causes(self) -> np.ndarray:
        """Presence of each cause, causes by samples."""
        origins = self.lineages(self.n_samples // 4 + 2)
        return (self._rng(3).random((self.n_causes, origins.max() + 1)) < 0.22)[:, origins].astype(np.uint8)

    def resistance(self, errors: float = 0.02) -> np.ndarray:
        """A trait that any one cause confers, with a share of wrong labels."""
        return self.causes.any(axis=0) ^ (self._rng(4).random(self.n_samples) < errors)
