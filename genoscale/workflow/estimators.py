"""Best-subset regression and classification as scikit-learn estimators."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from genoscale.compute import compute, share, task
from genoscale.criteria import as_criterion
from genoscale.errors import GenoscaleError, examples
from genoscale.solvers.families import FAMILIES
from genoscale.solvers.inputs import check_sizes, check_weights
from genoscale.solvers.path import Path, fit_path
from genoscale.solvers.selection import best, best_of_folds, criterion_values, held_out_losses

_SIZES = range(31)
_RIDGES = (0.1, 1.0, 10.0, 100.0)
# NaN and infinity are found by the solver's own pass over the data, which names the column.
_FIT_CHECKS: dict[str, Any] = {"accept_sparse": "csc", "ensure_all_finite": False}


class _SparseModel(BaseEstimator):
    sparsity: Any
    select: Any
    cv: Any
    ridge: Any
    forced: Any
    groups: Any
    standardize: bool
    random_state: Any

    def _fit(self, X: Any, y: np.ndarray, family: str, weights: np.ndarray, n_samples: float) -> Self:
        validating = isinstance(self.select, str) and self.select == "cv"
        criterion = None if validating else as_criterion(self.select)
        sizes = check_sizes(_SIZES if self.sparsity is None else self.sparsity)
        ridges = self.ridge
        if isinstance(ridges, str) and ridges == "auto":
            plain = 0.0 if family in ("gaussian", "poisson") else _RIDGES[0]
            ridges = sorted({plain, *_RIDGES}) if validating and len(sizes) > 1 else plain
        settings = {
            "forced": self._forced_positions(),
            "groups": self.groups,
            "standardize": self.standardize,
        }
        fit_rows = partial(fit_path, X, y, family, sizes, ridges=ridges, weights=weights, **settings)

        self.scores_ = None
        if validating and len(sizes) * np.size(ridges) > 1:
            shared = share(fit_rows, "fit-path")
            folds = [task(_fold_losses, "validate-path")(shared, *fold) for fold in self._folds(y, weights)]
            self.path_, *losses = compute([shared(), *folds])
            self.scores_ = np.sum(losses, axis=0) / weights.sum()
            r, s = best_of_folds(np.array(losses))
        else:
            self.path_, (r, s) = fit_rows(), (0, 0)
            if criterion is not None:
                self.scores_ = criterion_values(self.path_, criterion, max(1, round(n_samples)), X.shape[1])
                r, s = best(self.scores_)

        fit = self.path_.fits[r][s]
        self._warn_if_capped(self.path_, fit.size)
        self.support_, self.sparsity_, self.ridge_ = fit.support, fit.size, self.path_.ridges[r]
        self.coef_, self.intercept_ = np.zeros((len(fit.intercept), X.shape[1])), fit.intercept
        self.coef_[:, fit.support] = fit.coef.T
        return self

    def _warn_if_capped(self, path: Path, size: int) -> None:
        if size < path.sizes[0]:
            warnings.warn(
                f"The data support only {size} of the {path.sizes[0]} features asked for: the others are "
                "constant or redundant, or the fit is already perfect.",
                stacklevel=4,
            )
        elif self.sparsity is not None and self.scores_ is not None and np.isinf(self.scores_).any():
            judged = np.array(path.sizes)[np.isfinite(self.scores_[0])].max()
            warnings.warn(
                f"There are too few samples for a criterion to judge sizes above {judged}.", stacklevel=4
            )

    def _forced_positions(self) -> list[Any]:
        forced = (
            [] if self.forced is None else [self.forced] if np.isscalar(self.forced) else list(self.forced)
        )
        positions = {name: i for i, name in enumerate(getattr(self, "feature_names_in_", ()))}
        if unknown := [name for name in forced if isinstance(name, str) and name not in positions]:
            raise GenoscaleError(f"X has no column named {examples(unknown)}, which `forced` asks for.")
        return [positions[name] if isinstance(name, str) else name for name in forced]

    def _folds(self, y: np.ndarray, weights: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        if not isinstance(self.cv, int | np.integer):
            return list(check_cv(self.cv, y, classifier=is_classifier(self)).split(y[:, None], y))
        rows = np.flatnonzero(weights)
        if len(rows) < 2:
            raise GenoscaleError("Cross-validation needs more than 1 sample.")
        stratify = is_classifier(self) and np.bincount(y[rows]).max() >= self.cv
        kind = StratifiedKFold if stratify else KFold
        splitter = kind(min(self.cv, len(rows)), shuffle=True, random_state=self.random_state)
        return [(rows[train], rows[test]) for train, test in splitter.split(rows, y[rows])]

    def _linear(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=("csr", "csc"), reset=False)
        return X[:, self.support_] @ np.atleast_2d(self.coef_)[:, self.support_].T + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _fold_losses(fit_rows: partial[Path], train: np.ndarray, test: np.ndarray) -> np.ndarray:
    X, y = fit_rows.args[:2]
    return held_out_losses(fit_rows(rows=train), X, y, test, fit_rows.keywords["weights"])


class SparseRegressor(RegressorMixin, _SparseModel):
    """The best subset of features for a Gaussian or Poisson regression.

    Parameters
    ----------
    sparsity : int or ints, default 0 to 30
        How many features, or groups, to use besides the forced ones.
    family : {"gaussian", "poisson"}
    select : {"cv", "aic", "bic", "ebic", "gic", "sic"} or function
        How to choose among several sizes and ridges.
    cv : int, splitter or list of (train, test) indices
        An int gives shuffled folds, stratified for a classifier.
    ridge : "auto", float or floats
        "auto" tunes it along with a cross-validated size. Otherwise it is 0, or 0.1 for a classifier.
    forced : positions or column names
        Features that are always in the model.
    groups : array of shape (n_features,)
        Features with one label enter and leave together.
    standardize : bool
        Whether the ridge applies to features scaled to unit variance.
    random_state : int
        Seeds the folds.

    Attributes
    ----------
    coef_, intercept_
        On the original scale.
    support_, sparsity_, ridge_
        The positions of the features in use, and the size and ridge that were chosen.
    path_, scores_
        Every fit, and its criterion or mean held-out loss (ridges by sizes; None if there was no choice).

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 50))
    >>> SparseRegressor(select="ebic").fit(X, X[:, 7] - X[:, 30] + rng.normal(size=200)).support_
    array([ 7, 30])
    """

    def __init__(
        self,
        sparsity: Any = None,
        *,
        family: str = "gaussian",
        select: Any = "cv",
        cv: Any = 5,
        ridge: Any = "auto",
        forced: Any = None,
        groups: Any = None,
        standardize: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.sparsity, self.family, self.select, self.cv, self.ridge = sparsity, family, select, cv, ridge
        self.forced, self.groups, self.standardize, self.random_state = (
            forced,
            groups,
            standardize,
            random_state,
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A sample of weight 2 counts as two samples."""
        if self.family not in ("gaussian", "poisson"):
            raise GenoscaleError(f"The family must be 'gaussian' or 'poisson', not {self.family!r}.")
        X, y = validate_data(self, X, y, y_numeric=True, **_FIT_CHECKS)
        weights = check_weights(sample_weight, len(y), np.arange(len(y)))
        self._fit(X, y, self.family, weights, weights.sum())
        self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        return FAMILIES[self.family].mean(self._linear(X))[:, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "poisson"
        return tags


class SparseClassifier(ClassifierMixin, _SparseModel):
    """The best subset of features for a binomial or multinomial logistic regression.

    It has the parameters and attributes of `SparseRegressor`, with `class_weight` (None, "balanced" or a
    dict) in place of `family`. All classes share one subset. `coef_` has one row for two classes, else one
    for each.
    """

    def __init__(
        self,
        sparsity: Any = None,
        *,
        class_weight: Any = None,
        select: Any = "cv",
        cv: Any = 5,
        ridge: Any = "auto",
        forced: Any = None,
        groups: Any = None,
        standardize: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.sparsity, self.class_weight, self.select, self.cv = sparsity, class_weight, select, cv
        self.ridge, self.forced, self.groups = ridge, forced, groups
        self.standardize, self.random_state = standardize, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A sample of weight 2 counts as two samples."""
        X, y = validate_data(self, X, y, **_FIT_CHECKS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise GenoscaleError(f"y has only one class, {examples(self.classes_)}; a classifier needs two.")
        weights = check_weights(sample_weight, len(y), np.arange(len(y)))
        n_samples = weights.sum()
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            totals = np.bincount(codes, weights)
            weights = weights * n_samples / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)[codes]
        elif self.class_weight is not None:
            weights = weights * compute_class_weight(self.class_weight, classes=self.classes_, y=y)[codes]
        return self._fit(
            X, codes, "binomial" if len(self.classes_) == 2 else "multinomial", weights, n_samples
        )

    def decision_function(self, X: Any) -> np.ndarray:
        linear = self._linear(X)
        return linear[:, 0] if len(self.classes_) == 2 else linear

    def predict_proba(self, X: Any) -> np.ndarray:
        linear = self._linear(X)
        if len(self.classes_) == 2:
            return FAMILIES["binomial"].mean(np.hstack([-linear, linear]))
        return FAMILIES["multinomial"].mean(linear)

    def predict(self, X: Any) -> np.ndarray:
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]
