"""Any scikit-learn estimator on the best features of a pool."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from genoscale.errors import GenoscaleError
from genoscale.solvers.families import FAMILIES
from genoscale.solvers.selection import best
from genoscale.workflow.learner import Choice, Chosen, Lesson, Trained
from genoscale.workflow.settings import Settings

SIZES = (30, 300)
# Forests predict exactly 0, which would let one sample decide the whole loss.
_LEAST_PREDICTION = 1e-3


@dataclass(frozen=True)
class Fitted:
    """A fitted estimator. It may have seen only some of the `n_classes`."""

    estimator: Any
    n_classes: int

    def predict(self, values: np.ndarray) -> np.ndarray:
        predictions = np.zeros((len(values), self.n_classes or 1))
        if len(values) and self.n_classes:
            predictions[:, self.estimator.classes_] = self.estimator.predict_proba(values)
        elif len(values):
            predictions[:, 0] = self.estimator.predict(values)
        return predictions

    def importances(self, values: np.ndarray, seed: int) -> np.ndarray:
        """The estimator's own, or else how far its predictions move when a column is shuffled."""
        last = self.estimator[-1] if isinstance(self.estimator, Pipeline) else self.estimator
        own = getattr(last, "feature_importances_", None)
        if own is None and hasattr(self.estimator, "coef_"):
            own = np.abs(np.atleast_2d(self.estimator.coef_)).max(axis=0) * values.std(axis=0)
        if own is not None and len(own) == values.shape[1]:
            return np.asarray(own)
        rng = np.random.default_rng(seed)
        values = rng.permutation(values)[:200]
        before, changes = self.predict(values), []
        for column in range(values.shape[1]):
            shuffled = values.copy()
            shuffled[:, column] = rng.permutation(values[:, column])
            changes.append(np.abs(self.predict(shuffled) - before).mean())
        return np.array(changes)


@dataclass(frozen=True)
class EstimatorLearner:
    estimator: Any
    variants: list[dict[str, Any]]
    sizes: tuple[int, ...]
    seed: int

    @classmethod
    def of(cls, settings: Settings, has_classes: bool) -> "EstimatorLearner":
        estimator, grid = settings.model, settings.grid
        if isinstance(estimator, str):
            estimator, default_grid = _named(estimator.lower(), has_classes)
            grid = grid if grid and {"C", "alpha"} & set(grid) else {**default_grid, **(grid or {})}
        if not hasattr(estimator, "get_params") or is_classifier(estimator) != has_classes:
            kind = "classifier" if has_classes else "regressor"
            raise GenoscaleError(f"This target needs a scikit-learn {kind}, not {estimator!r}.")
        if settings.select != "cv" or settings.ridge:
            raise GenoscaleError("--select and --ridge belong to the subset model. Other models take --grid.")
        try:
            variants = list(ParameterGrid(grid or {}))
            for variant in variants:
                clone(estimator).set_params(**variant)
        except (TypeError, ValueError) as error:
            raise GenoscaleError(f"--grid does not fit the model: {error}") from error
        sizes = {min(size, settings.top) for size in settings.sparsity or (*SIZES, settings.top)}
        return cls(estimator, variants, tuple(sorted(sizes)), settings.seed)

    @property
    def validates(self) -> bool:
        return len(self.sizes) * len(self.variants) > 1

    def train(self, lesson: Lesson, pool: list[np.ndarray]) -> Trained:
        losses = {fold: np.empty((len(self.variants), len(self.sizes))) for fold in lesson.held_out}
        held_out = np.isin(lesson.folds, lesson.held_out)
        y = lesson.y[held_out]
        weights = np.ones(len(y)) if lesson.weights is None else lesson.weights[held_out]
        family = FAMILIES["multinomial" if lesson.has_classes else lesson.family]
        for choice in np.ndindex(len(self.variants), len(self.sizes)) if losses else ():
            means = self.conclude(lesson, pool, None, choice).held_out_predictions
            if lesson.family != "gaussian":
                means = np.maximum(means, _LEAST_PREDICTION)
            errors = weights * family.sample_loss(family.link(means), y)
            for fold in losses:
                losses[fold][choice] = errors[np.isin(np.flatnonzero(held_out), lesson.judges(fold))].sum()
        return Trained(losses)

    def choose(self, trained: Trained, losses: np.ndarray) -> Choice:
        return best(losses.sum(axis=0)) if self.validates else (0, 0)

    def conclude(self, lesson: Lesson, pool: list[np.ndarray], trained: Any, choice: Any) -> Chosen:
        features = np.arange(min(self.sizes[choice[1]], len(lesson.pool_rows)))
        values, rows = lesson.only(features).values(pool).astype(float), lesson.rows
        if not values.shape[1] or np.ptp(lesson.y[rows]) == 0:
            estimator = DummyClassifier() if lesson.has_classes else DummyRegressor()
        else:
            estimator = self._configured(self.variants[choice[0]], lesson.has_classes)
        try:
            estimator.fit(values[rows], lesson.y[rows], **_weighting(estimator, lesson))
        except (TypeError, ValueError) as error:
            raise GenoscaleError(f"{type(estimator).__name__} could not be fitted: {error}") from error
        fitted = Fitted(estimator, int(lesson.y.max()) + 1 if lesson.has_classes else 0)
        return Chosen(features, fitted, fitted.predict(values[np.isin(lesson.folds, lesson.held_out)]))

    def _configured(self, variant: dict[str, Any], has_classes: bool) -> Any:
        estimator = clone(self.estimator).set_params(**clone(variant, safe=False))
        unseeded = [name for name, value in estimator.get_params().items() if value is None]
        estimator.set_params(**{name: self.seed for name in unseeded if name.endswith("random_state")})
        if has_classes and not hasattr(estimator, "predict_proba"):
            from sklearn.calibration import CalibratedClassifierCV

            return CalibratedClassifierCV(estimator, cv=3, ensemble=False)
        return estimator


def _weighting(estimator: Any, lesson: Lesson) -> dict[str, np.ndarray]:
    if lesson.weights is None:
        return {}
    step, last = estimator.steps[-1] if isinstance(estimator, Pipeline) else (None, estimator)
    if not has_fit_parameter(last, "sample_weight"):
        raise ValueError("it takes no sample weights, so it cannot be --balanced")
    return {f"{step}__sample_weight" if step else "sample_weight": lesson.weights[lesson.rows]}


def _named(name: str, has_classes: bool) -> tuple[Any, dict[str, list]]:
    if name in ("random-forest", "random_forest", "forest", "rf"):
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        return RandomForestClassifier() if has_classes else RandomForestRegressor(max_features=1 / 3), {}
    from sklearn.linear_model import LogisticRegression, Ridge

    if name in ("logistic", "logistic-regression", "logistic_regression"):
        logistic = LogisticRegression(max_iter=1000)
        # scikit-learn 1.10 replaced C with its inverse.
        return logistic, {"alpha": [100.0, 10.0, 1.0]} if hasattr(logistic, "alpha") else {
            "C": [0.01, 0.1, 1.0]
        }
    if name == "ridge":
        return Ridge(), {"alpha": [1.0, 10.0, 100.0, 1000.0]}
    raise GenoscaleError(f"Unknown model {name!r}. Use subset, random-forest, logistic or ridge.")
