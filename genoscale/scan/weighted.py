"""Fisher scores with a weight for each sample, which the counting kernels cannot take."""

from dataclasses import dataclass

import numpy as np

from genoscale.scan import combine
from genoscale.scan.moments import Moments
from genoscale.scan.scorers import ByClass
from genoscale.store.matrix import Block


@dataclass(frozen=True)
class WeightedFisher(ByClass):
    """For a single training set."""

    weights: np.ndarray

    def __call__(self, block: Block) -> np.ndarray:
        counts, n_classes = block.counts(np.arange(len(block))), self.n_classes
        (sums, squares, shifts), sizes = np.zeros((3, n_classes, len(block))), np.zeros((1, n_classes))
        for label in range(n_classes):
            if len(members := np.flatnonzero(self.codes == label)):
                values, weights = (
                    self.transform(counts[:, self.splits.columns[members]]),
                    self.weights[members],
                )
                shifts[label], sizes[0, label] = values[:, 0], weights.sum()
                values -= values[:, :1].copy()
                sums[label], squares[label] = (
                    (values * weights).sum(axis=1),
                    (values**2 * weights).sum(axis=1),
                )
        return combine.fisher(Moments(sums, squares, shifts), sizes, self.splits.members)
