"""Best-subset regression and classification as scikit-learn estimators."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from genoscale.compute import share
from genoscale.criteria import as_criterion
from genoscale.errors import GenoscaleError, examples
from genoscale.families import NAMES, family_named
from genoscale.families.base import Family, Predicted, linear_of
from genoscale.families.classes import Classes, balancing
from genoscale.families.ordinal import usual_order
from genoscale.solvers.inputs import check_sizes, check_weights
from genoscale.solvers.path import FitPath, fit_path
from genoscale.validation.choice import best, best_of_folds
from genoscale.validation.folds import assign_folds
from genoscale.validation.losses import criterion_values, held_out_losses
from genoscale.validation.tasks import HeldOut, Trained, held_out_folds, inner_losses, run_folds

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

    def _fit(self, X: Any, y: np.ndarray, family: Family, weights: np.ndarray, n_samples: float) -> Self:
        validating = isinstance(self.select, str) and self.select == "cv"
        criterion = None if validating else as_criterion(self.select)
        sizes = check_sizes(_SIZES if self.sparsity is None else self.sparsity)
        ridges = self.ridge
        if isinstance(ridges, str) and ridges == "auto":
            plain = _RIDGES[0] if is_classifier(self) else 0.0
            ridges = sorted({plain, *_RIDGES}) if validating and len(sizes) > 1 else plain
        settings = {
            "forced": self._forced_positions(),
            "groups": self.groups,
            "standardize": self.standardize,
        }
        fit_rows = partial(fit_path, X, y, family, sizes, ridges=ridges, weights=weights, **settings)

        self.scores_ = None
        if validating and len(sizes) * np.size(ridges) > 1:
            splits = self._splits(y, family, weights)
            work = {key: partial(_train, key, splits) for key in held_out_folds(len(splits), nested=False)}
            trained = run_folds(work, share(fit_rows, "data"), "fit-path")
            self.path_, losses = trained[()].fits, inner_losses(trained)
            self.scores_ = losses.sum(axis=0) / weights.sum()
            r, s = best_of_folds(losses)
        else:
            self.path_, (r, s) = fit_rows(), (0, 0)
            if criterion is not None:
                self.scores_ = criterion_values(self.path_, criterion, max(1, round(n_samples)), X.shape[1])
                r, s = best(self.scores_)

        fit = self.path_.fits[r][s]
        self._warn_if_capped(self.path_, fit.size)
        self.support_, self.sparsity_, self.ridge_ = fit.support, fit.size, self.path_.ridges[r]
        self.coef_, self.intercept_ = (
            np.zeros((fit.coef.shape[1], X.shape[1])),
            fit.intercept[: fit.coef.shape[1]],
        )
        self.extras_ = fit.intercept[fit.coef.shape[1] :]
        self.coef_[:, fit.support] = fit.coef.T
        return self

    def _warn_if_capped(self, path: FitPath, size: int) -> None:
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

    def _splits(
        self, y: np.ndarray, family: Family, weights: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        if not isinstance(self.cv, int | np.integer):
            return list(check_cv(self.cv, y, classifier=is_classifier(self)).split(np.empty((len(y), 1)), y))
        rows = np.flatnonzero(weights)
        if len(rows) < 2:
            raise GenoscaleError("Cross-validation needs more than 1 sample.")
        n_folds, seed = min(int(self.cv), len(rows)), check_random_state(self.random_state).randint(2**31)
        if n_folds < 2:
            raise GenoscaleError(f"Cross-validation needs 2 folds or more, not {self.cv}.")
        folds = assign_folds(family.strata(y[rows], n_folds), None, n_folds, seed)
        return [(rows[folds != fold], rows[folds == fold]) for fold in range(n_folds)]

    def _linear(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=("csr", "csc"), reset=False)
        sums = X[:, self.support_] @ np.atleast_2d(self.coef_)[:, self.support_].T
        return linear_of(sums, np.append(self.intercept_, self.extras_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _train(
    held_out: HeldOut, splits: list[tuple[np.ndarray, np.ndarray]], fit_rows: partial[FitPath]
) -> Trained:
    if not held_out:
        return Trained(fit_rows(), {})
    (X, y), (fold,) = fit_rows.args[:2], held_out
    train, test = splits[fold]
    return Trained(
        None, {fold: held_out_losses(fit_rows(rows=train), X, y, test, fit_rows.keywords["weights"])}
    )


class SparseRegressor(RegressorMixin, _SparseModel):
    """The best subset of features for a regression.

    Parameters
    ----------
    sparsity : int or ints, default 0 to 30
        How many features, or groups, to use besides the forced ones.
    family : {"gaussian", "poisson", "mic", "cox"}
        For "mic", `y` is in mg/L, as numbers or as text such as ">32". For "cox" it has two columns, time and event.
    select : {"cv", "aic", "bic", "ebic", "gic", "sic"} or function
        How to choose among several sizes and ridges.
    cv : int, splitter or list of (train, test) indices
        An int gives shuffled, stratified folds.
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
    extras_
        For MICs, one over the spread in doublings; for ordered classes, the thresholds after the first, which is 0.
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
        if (family := family_named(self.family)).estimator_type != "regressor":
            raise GenoscaleError(
                f"The family must be one for numbers, such as 'gaussian', not {self.family!r}."
            )
        if family.y_shape:
            X, y = validate_data(self, X, **_FIT_CHECKS), family.from_array(y)
        else:
            X, y = validate_data(self, X, y, y_numeric=True, **_FIT_CHECKS)
        weights = check_weights(sample_weight, len(y), np.arange(len(y)))
        self._fit(X, y, family(), weights, weights.sum())
        self.family_ = family().having_seen(y)
        self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        linear = self._linear(X)
        return self.family_.columns(self.family_.predictions(linear))["prediction"]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²; for MICs the essential agreement, and for survival the concordance."""
        check_is_fitted(self)
        if not (family := self.family_).y_shape:
            return super().score(X, y, sample_weight)
        predicted = Predicted(family.from_array(y), family.predictions(self._linear(X)), np.zeros(len(y)))
        scores = family.scores(
            predicted, check_weights(sample_weight, len(y), np.arange(len(y)))[None], False
        )
        return float(scores[None, family.shown.headlines[0]][0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = (
            self.family in NAMES
            and not (family := family_named(self.family)).y_shape
            and not family().accepts(np.array(-1.0))
        )
        return tags


class SparseClassifier(ClassifierMixin, _SparseModel):
    """The best subset of features for a binomial or multinomial logistic regression.

    It has the parameters and attributes of `SparseRegressor`, and `class_weight` (None, "balanced" or a dict).
    All classes share one subset. `coef_` has one row for two classes, else one for each. With `family="ordinal"`
    it has one, and the classes are in the order of numbers, or S, I, R.
    """

    def __init__(
        self,
        sparsity: Any = None,
        *,
        family: str = "multinomial",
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
        self.family, self.ridge, self.forced, self.groups = family, ridge, forced, groups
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
            weights = weights * balancing(codes, weights)
        elif self.class_weight is not None:
            weights = weights * compute_class_weight(self.class_weight, classes=self.classes_, y=y)[codes]
        labels = tuple(map(str, range(len(self.classes_))))
        self._order = np.arange(len(labels))
        if not issubclass(family := family_named(self.family), Classes):
            raise GenoscaleError(
                f"The family must be one for classes, such as 'ordinal', not {self.family!r}."
            )
        if family.is_ordered and self.classes_.dtype.kind in "OU":
            self._order = np.argsort(np.searchsorted(self.classes_, usual_order("y", self.classes_.tolist())))
        return self._fit(X, self._order[codes], family.of(labels), weights, n_samples)

    def decision_function(self, X: Any) -> np.ndarray:
        linear = self._linear(X)
        if len(self.extras_):
            return np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))
        return linear[:, 0] * (1 - 2 * self._order[0]) if linear.shape[1] == 1 else linear

    def predict_proba(self, X: Any) -> np.ndarray:
        linear = self._linear(X)
        return self.path_.family.predictions(linear)[:, self._order]

    def predict(self, X: Any) -> np.ndarray:
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]
