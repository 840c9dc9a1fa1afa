"""Fisher screening as a scikit-learn transformer."""

from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from genoscale.compute import compute
from genoscale.errors import GenoscaleError
from genoscale.scan.groupby import keep_all
from genoscale.scan.scorers import Fisher
from genoscale.scan.splits import Splits
from genoscale.scan.weighted import Weighted
from genoscale.store.array_matrix import ArrayMatrix
from genoscale.transforms import PRESENCE, RAW


class FisherSelector(SelectorMixin, BaseEstimator):
    """Keep the `top` features by Fisher score. Ties go to the first, and a constant is never kept.

    Attributes
    ----------
    scores_ : array
        `inf` for a perfect separator, and 0 for a constant.

    Examples
    --------
    >>> X = [[1, 5, 0], [2, 5, 1], [8, 5, 0], [9, 5, 1]]
    >>> FisherSelector(top=1).fit(X, ["S", "S", "R", "R"]).get_support()
    array([ True, False, False])
    """

    scores_: np.ndarray
    _varies: np.ndarray

    def __init__(self, top: int = 2000, *, presence: bool = False) -> None:
        self.top = top
        self.presence = presence

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "FisherSelector":
        if not isinstance(self.top, Integral) or self.top < 1:
            raise GenoscaleError(f"top must be a whole number of 1 or more, not {self.top!r}.")
        X, y = validate_data(self, X, y, accept_sparse="csc")
        check_classification_targets(y)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        labels, codes = np.unique(y, return_inverse=True)
        if len(np.unique(codes[weights > 0])) < 2:
            raise GenoscaleError("Fisher scores need two classes or more, but the samples have one class.")
        matrix, used = (
            ArrayMatrix(X.T.tocsr() if scipy.sparse.issparse(X) else X.T, [""] * len(y)),
            weights > 0,
        )
        splits, transform = Splits.single(matrix, used), PRESENCE if self.presence else RAW
        scorer = (
            Fisher(splits, codes[used], len(labels), transform)
            if sample_weight is None
            else Weighted(splits, [np.eye(len(labels))[codes[used]]], weights[used], transform, classes=True)
        )
        ((scores,),) = compute([keep_all(matrix, scorer, (1,), self.presence, "fisher-score")])
        self.scores_, self._varies = np.fmax(scores, 0), ~np.isnan(scores)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        mask = np.zeros(len(self.scores_), np.bool_)
        mask[np.lexsort((-self.scores_, ~self._varies))[: self.top]] = True
        return mask & self._varies

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
