"""Fisher scores with a weight for each sample, which the counting kernels cannot take."""

from dataclasses import dataclass

import numpy as np

from genoscale.screening import combine
from genoscale.screening.moments import Moments
from genoscale.screening.scorers import Classes
from genoscale.store.matrix import Block
from genoscale.transforms import transformed


@dataclass(frozen=True)
class WeightedFisher:
    """For a single training set."""

    classes: Classes
    weights: np.ndarray
    transform: str

    def __call__(self, block: Block) -> np.ndarray:
        counts, n_classes = block.counts(np.arange(len(block))), self.classes.n_classes
        (sums, squares, shifts), sizes = np.zeros((3, n_classes, len(block))), np.zeros((1, n_classes))
        for label in range(n_classes):
            if len(members := np.flatnonzero((self.classes.codes == label) & (self.weights > 0))):
                values, weights = transformed(counts[:, members], self.transform), self.weights[members]
                shifts[label], sizes[0, label] = values[:, 0], weights.sum()
                values -= values[:, :1].copy()
                sums[label], squares[label] = (
                    (values * weights).sum(axis=1),
                    (values**2 * weights).sum(axis=1),
                )
        return combine.fisher(Moments(sums, squares, shifts), sizes, self.classes.sets.members)
