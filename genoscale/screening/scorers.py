"""The built-in scorers. A scorer rates a block's features for every training set at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from genoscale.screening import combine
from genoscale.screening.moments import Groups, Moments, reduce_groups
from genoscale.screening.products import Vectors, correlations, products, whole_numbers
from genoscale.store.matrix import Block


@dataclass(frozen=True)
class TrainingSets:
    """The fold of each of the matrix's samples (-1 if unused), and which folds each training set has."""

    folds: np.ndarray
    members: np.ndarray

    @classmethod
    def single(cls, used: np.ndarray) -> "TrainingSets":
        return cls(np.where(used, 0, -1), np.ones((1, 1), bool))

    def __len__(self) -> int:
        return len(self.members)

    def samples(self, index: int) -> np.ndarray:
        return np.flatnonzero((self.folds >= 0) & self.members[index, self.folds])

    @cached_property
    def _groups(self) -> Groups:
        return Groups(self.folds, self.members.shape[1])

    def spreads(self, block: Block, transform: str) -> np.ndarray:
        """Sums of squared deviations from the mean, as training sets by features."""
        sizes = self._groups.sizes[:, None]
        return reduce_groups(
            block, self._groups, transform, lambda m: combine.by_class(m, sizes, self.members)
        )[1, :, 0]

    def prevalence(self, block: Block) -> np.ndarray:
        """The share of each training set that has each feature."""
        present = reduce_groups(block, self._groups, "presence", lambda moments: self.members @ moments.sums)
        return present / (self.members @ self._groups.sizes)[:, None]


class Scorer(Protocol):
    @property
    def sets(self) -> TrainingSets: ...

    @property
    def transform(self) -> str: ...

    def __call__(self, block: Block) -> np.ndarray:
        """Training sets by features. Larger is better, and NaN marks a feature that cannot be chosen."""


@dataclass(frozen=True)
class Classes:
    """Training sets of samples that have class codes."""

    sets: TrainingSets
    codes: np.ndarray
    n_classes: int

    @cached_property
    def _groups(self) -> Groups:
        folds = self.sets.folds
        codes = np.where(folds >= 0, folds * self.n_classes + self.codes, -1)
        return Groups(codes, self.sets.members.shape[1] * self.n_classes)

    @property
    def sizes(self) -> np.ndarray:
        """Folds by classes."""
        return self._groups.sizes.reshape(-1, self.n_classes)

    def reduce(self, block: Block, transform: str, finalise: Callable[[Moments], np.ndarray]) -> np.ndarray:
        return reduce_groups(block, self._groups, transform, finalise)


@dataclass(frozen=True)
class Fisher:
    classes: Classes
    transform: str

    @property
    def sets(self) -> TrainingSets:
        return self.classes.sets

    def __call__(self, block: Block) -> np.ndarray:
        sizes, members = self.classes.sizes, self.sets.members
        return self.classes.reduce(
            block, self.transform, lambda moments: combine.fisher(moments, sizes, members)
        )


@dataclass(frozen=True)
class Correlation:
    """The absolute correlation of each feature with each training set's target or residuals."""

    sets: TrainingSets
    vectors: Vectors
    transform: str

    @classmethod
    def of(cls, sets: TrainingSets, values: list[np.ndarray], transform: str, dtype: Any) -> "Correlation":
        """`values` has an array for each training set: its samples by one column, or by one for each class."""
        numbers = np.zeros((len(sets), values[0].shape[1], len(sets.folds)), dtype)
        for index, columns in enumerate(values):
            numbers[index][:, sets.samples(index)] = whole_numbers(columns, dtype).T
        return cls(sets, Vectors(numbers.reshape(-1, len(sets.folds))), transform)

    @classmethod
    def of_residuals(cls, sets: TrainingSets, residuals: list[np.ndarray], transform: str) -> "Correlation":
        """Coarser and faster, as a rescan only proposes. Residuals of many classes are bounded, so bytes will do."""
        return cls.of(sets, residuals, transform, np.int8 if residuals[0].shape[1] > 1 else np.int32)

    @cached_property
    def _norms(self) -> np.ndarray:
        squares = np.square(self.vectors.numbers, dtype=np.float64)
        return np.maximum(squares.reshape(len(self.sets), -1).sum(axis=1), 1)

    def __call__(self, block: Block) -> np.ndarray:
        spreads = np.ascontiguousarray(self.sets.spreads(block, self.transform))
        each = len(self.vectors.numbers) // len(self.sets)
        return correlations(products(block, self.vectors, self.transform), each, spreads, self._norms)
