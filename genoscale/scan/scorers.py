"""The built-in scorers. A scorer rates a block's features for every training set at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from genoscale.scan import combine
from genoscale.scan.groupby import GroupBy
from genoscale.scan.products import Vectors, coarse_numbers, correlations, products, whole_numbers
from genoscale.scan.splits import Splits
from genoscale.store.matrix import Block
from genoscale.transforms import Transform


class Scorer(Protocol):
    @property
    def splits(self) -> Splits: ...

    @property
    def transform(self) -> Transform: ...

    def __call__(self, block: Block) -> np.ndarray:
        """Training sets by features. Larger is better, and NaN marks a feature that cannot be chosen."""


@dataclass(frozen=True)
class ByClass:
    """The base of the scorers that need only each class's moments."""

    splits: Splits
    codes: np.ndarray
    n_classes: int
    transform: Transform

    @cached_property
    def groupby(self) -> GroupBy:
        return GroupBy(self.splits.groups(self.codes, self.n_classes), self.transform)

    @property
    def sizes(self) -> np.ndarray:
        """Folds by classes."""
        return self.groupby.groups.sizes.reshape(-1, self.n_classes)


class Fisher(ByClass):
    def __call__(self, block: Block) -> np.ndarray:
        return self.groupby.reduce(
            block, lambda moments: combine.fisher(moments, self.sizes, self.splits.members)
        )


@dataclass(frozen=True)
class Correlation:
    """The absolute correlation of each feature with each training set's target or residuals."""

    splits: Splits
    vectors: Vectors
    transform: Transform

    @classmethod
    def of(cls, splits: Splits, values: list[np.ndarray], transform: Transform) -> "Correlation":
        """`values` has an array for each training set: its samples by one column, or by one for each class."""
        dtype = np.int32 if transform.common_scale else np.int64
        return cls._of_numbers(splits, [whole_numbers(own, dtype) for own in values], transform)

    @classmethod
    def of_residuals(cls, splits: Splits, residuals: list[np.ndarray], transform: Transform) -> "Correlation":
        """Coarser and faster, as a rescan only proposes."""
        return cls._of_numbers(splits, list(map(coarse_numbers, residuals)), transform)

    @classmethod
    def _of_numbers(cls, splits: Splits, values: list[np.ndarray], transform: Transform) -> "Correlation":
        numbers = np.zeros((len(splits), values[0].shape[1], splits.width), np.result_type(*values))
        for index, columns in enumerate(values):
            numbers[index][:, splits.columns[splits.rows(index)]] = columns.T
        return cls(splits, Vectors(numbers.reshape(-1, splits.width)), transform)

    @cached_property
    def _norms(self) -> np.ndarray:
        squares = np.square(self.vectors.numbers, dtype=np.float64)
        return np.maximum(squares.reshape(len(self.splits), -1).sum(axis=1), 1)

    def __call__(self, block: Block) -> np.ndarray:
        spreads = np.ascontiguousarray(self.splits.spreads(block, self.transform))
        each = len(self.vectors.numbers) // len(self.splits)
        return correlations(products(block, self.vectors, self.transform), each, spreads, self._norms)
