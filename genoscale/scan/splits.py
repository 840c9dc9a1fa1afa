"""The training sets that one scan serves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genoscale.scan import combine
from genoscale.scan.groupby import GroupBy
from genoscale.scan.moments import Groups
from genoscale.store.matrix import Block, Matrix
from genoscale.transforms import PRESENCE, Transform


@dataclass(frozen=True)
class Splits:
    """Each sample in use has one of `columns` in blocks that are `width` wide, and one of `folds`.

    `members` is training sets by folds. Labels and residuals run over the samples in use.
    """

    columns: np.ndarray
    width: int
    folds: np.ndarray
    members: np.ndarray

    @classmethod
    def single(cls, matrix: Matrix, samples: np.ndarray) -> "Splits":
        return cls(
            columns := matrix.columns[samples],
            matrix.width,
            np.zeros(len(columns), int),
            np.ones((1, 1), bool),
        )

    def __len__(self) -> int:
        return len(self.members)

    def rows(self, index: int) -> np.ndarray:
        """A training set's samples, among those in use."""
        return np.flatnonzero(self.members[index, self.folds])

    @cached_property
    def used(self) -> np.ndarray:
        return np.isin(np.arange(self.width), self.columns)

    def groups(self, codes: np.ndarray | int = 0, n_classes: int = 1) -> Groups:
        """Each class in each fold."""
        spread = np.full(self.width, -1)
        spread[self.columns] = self.folds * n_classes + codes
        return Groups(spread, self.members.shape[1] * n_classes)

    @cached_property
    def _by_fold(self) -> Groups:
        return self.groups()

    def spreads(self, block: Block, transform: Transform) -> np.ndarray:
        """Sums of squared deviations from the mean, as training sets by features."""
        groupby, sizes = GroupBy(self._by_fold, transform), self._by_fold.sizes[:, None]
        return groupby.reduce(
            block, lambda moments: combine.by_class(moments, sizes, self.members, means=False)
        )[0, :, 0]

    def prevalence(self, block: Block) -> np.ndarray:
        """The share of each training set that has each feature."""
        present = GroupBy(self._by_fold, PRESENCE).reduce(block, lambda moments: self.members @ moments.sums)
        return present / (self.members @ self._by_fold.sizes)[:, None]
