"""Scorers written as plain vectorised functions, of class moments or of a block and its labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.scan import combine
from genoscale.scan.moments import Moments
from genoscale.scan.scorers import ByClass
from genoscale.scan.splits import Splits
from genoscale.store.matrix import Block
from genoscale.transforms import Transform

_CELLS_PER_CALL = 2**22


@dataclass(frozen=True)
class ClassMoments:
    """One training set's moments. `n` is classes by 1; the others are classes by features."""

    n: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    @property
    def sum(self) -> np.ndarray:
        return self.n * self.mean

    @property
    def sum_of_squares(self) -> np.ndarray:
        return self.n * (self.variance + self.mean**2)


def anova(moments: ClassMoments) -> np.ndarray:
    """The one-way F statistic."""
    n, classes = moments.n.sum(), len(moments.n)
    between = (moments.n * (moments.mean - moments.sum.sum(axis=0) / n) ** 2).sum(axis=0)
    return (between / (classes - 1)) / ((moments.n * moments.variance).sum(axis=0) / (n - classes))


def chi2(moments: ClassMoments) -> np.ndarray:
    """Pearson's statistic for each feature's total in each class, against the classes' sizes."""
    if (moments.mean < 0).any():
        raise GenoscaleError("The chi-squared score needs values of 0 or more. Use fisher or anova.")
    expected = moments.n / moments.n.sum() * moments.sum.sum(axis=0)
    return ((moments.sum - expected) ** 2 / expected).sum(axis=0)


@dataclass(frozen=True)
class FromMoments(ByClass):
    function: Callable[[ClassMoments], Any]

    def __call__(self, block: Block) -> np.ndarray:
        return self.groupby.reduce(block, self._scores)

    def _scores(self, moments: Moments) -> np.ndarray:
        sizes, n_features = self.sizes, moments.sums.shape[1]
        scores = np.empty((len(self.splits), n_features))
        for index, folds in enumerate(self.splits.members):
            n = sizes[folds].sum(axis=0)
            means, spreads = combine.by_class(moments, sizes, folds[None])[:, 0, n > 0]
            constant = ~spreads.any(axis=0) & (means == means[0]).all(axis=0)
            n = n[n > 0, None].astype(float)
            with np.errstate(divide="ignore", invalid="ignore"):
                scores[index] = one_each(self.function(ClassMoments(n, means, spreads / n)), n_features)
            scores[index, constant] = np.nan
        return scores


@dataclass(frozen=True)
class FromValues:
    """Calls `function(X, y)` with a training set's samples by some of the features."""

    function: Callable[[np.ndarray, np.ndarray], Any]
    splits: Splits
    labels: np.ndarray
    transform: Transform

    def __call__(self, block: Block) -> np.ndarray:
        scores = np.full((len(self.splits), len(block)), np.nan)
        varies = self.splits.spreads(block, self.transform) > 0
        step = max(1, _CELLS_PER_CALL // block.n_samples)
        for start in range(0, len(block), step):
            rows = np.arange(start, min(start + step, len(block)))
            by_sample = np.ascontiguousarray(block.counts(rows).T)
            for index in range(len(self.splits)):
                samples = self.splits.rows(index)
                columns = self.splits.columns[samples]
                values = self.transform.of_columns(columns)(by_sample[columns].T).T
                with np.errstate(divide="ignore", invalid="ignore"):
                    scores[index, rows] = one_each(self.function(values, self.labels[samples]), len(rows))
        return np.where(varies, scores, np.nan)


def one_each(returned: Any, n_features: int) -> np.ndarray:
    """A scorer's result as one number for each feature. scikit-learn's scorers add p-values in a tuple."""
    scores = np.asarray(returned[0] if isinstance(returned, tuple) else returned)
    if scores.size != n_features or scores.dtype.kind not in "biuf":
        raise GenoscaleError(
            f"A scorer must return one number for each feature, but for {n_features} it returned "
            f"{scores.dtype} of shape {scores.shape}."
        )
    return np.maximum(scores.astype(np.float64).ravel(), np.finfo(float).min)
