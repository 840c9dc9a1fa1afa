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
from genoscale.families.base import Family
from genoscale.learners.base import Chosen, Learner, Pieces, TrainingSet
from genoscale.learners.fitted import Fitted
from genoscale.settings.fitting import Settings
from genoscale.validation.choice import Choice, best
from genoscale.validation.tasks import Trained

SIZES = (30, 300)


@dataclass(frozen=True)
class EstimatorLearner(Learner[None]):
    estimator: Any
    grid: list[dict[str, Any]]
    sizes: tuple[int, ...]
    seed: int

    @classmethod
    def of(cls, settings: Settings, family: Family) -> "EstimatorLearner":
        classifies = family.estimator_type == "classifier"
        estimator, grid = settings.model, settings.grid
        if isinstance(estimator, str):
            estimator, default_grid = _named(estimator.lower(), classifies)
            grid = grid if grid and {"C", "alpha"} & set(grid) else {**default_grid, **(grid or {})}
        if not hasattr(estimator, "get_params") or is_classifier(estimator) != classifies:
            raise GenoscaleError(
                f"This target needs a scikit-learn {family.estimator_type}, not {estimator!r}."
            )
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
    def variants(self) -> list[dict[str, Any]]:
        return self.grid

    def train(self, training_set: TrainingSet, pool: Pieces) -> Trained[None]:
        losses = {fold: np.empty((len(self.variants), len(self.sizes))) for fold in training_set.held_out}
        weights, judges = training_set.weights, {fold: training_set.judges(fold) for fold in losses}
        for choice in np.ndindex(len(self.variants), len(self.sizes)) if losses else ():
            chosen = self.conclude(training_set, None, (choice[0], choice[1]), pool)
            values = training_set.only(chosen.features).values(pool).astype(float)
            for fold, rows in judges.items():
                errors = training_set.family.prediction_losses(
                    chosen.predictor.predict(values[rows]), training_set.y[rows]
                )
                losses[fold][choice] = errors.sum() if weights is None else weights[rows] @ errors
        return Trained(None, losses)

    def choose(self, fits: None, losses: np.ndarray) -> Choice:
        return best(losses.sum(axis=0)) if self.validates else (0, 0)

    def conclude(self, training_set: TrainingSet, fits: None, choice: Choice, pool: Pieces) -> Chosen:
        features, rows = np.arange(min(self.sizes[choice[1]], len(training_set.pool_rows))), training_set.rows
        values, y = training_set.only(features).values(pool)[rows].astype(float), training_set.y[rows]
        classifies = is_classifier(self.estimator)
        y = y if classifies else training_set.family.tested_values("y", y)
        if not values.shape[1] or np.ptp(y) == 0:
            estimator = DummyClassifier() if classifies else DummyRegressor()
        else:
            estimator = self._configured(self.variants[choice[0]])
        try:
            estimator.fit(values, y.astype(int) if classifies else y, **_weighting(estimator, training_set))
        except (TypeError, ValueError) as error:
            raise GenoscaleError(f"{type(estimator).__name__} could not be fitted: {error}") from error
        # A model with an L1 penalty ignores most of its inputs, and is the same without them.
        weights = np.atleast_2d(
            getattr(estimator[-1] if isinstance(estimator, Pipeline) else estimator, "coef_", ())
        )
        if (
            weights.shape[1] == values.shape[1]
            and not (used := (np.count_nonzero(weights, axis=0) > 0)[values.shape[1] - len(features) :]).all()
        ):
            chosen = self.conclude(training_set.only(features[used]), None, choice, pool)
            return Chosen(features[used][chosen.features], chosen.predictor)
        return Chosen(features, Fitted(training_set.family, estimator))

    def _configured(self, variant: dict[str, Any]) -> Any:
        estimator = clone(self.estimator).set_params(**clone(variant, safe=False))
        unseeded = [name for name, value in estimator.get_params().items() if value is None]
        estimator.set_params(**{name: self.seed for name in unseeded if name.endswith("random_state")})
        if is_classifier(estimator) and not hasattr(estimator, "predict_proba"):
            from sklearn.calibration import CalibratedClassifierCV

            return CalibratedClassifierCV(estimator, cv=3, ensemble=False)
        return estimator


def _weighting(estimator: Any, training_set: TrainingSet) -> dict[str, np.ndarray]:
    if training_set.weights is None:
        return {}
    step, last = estimator.steps[-1] if isinstance(estimator, Pipeline) else (None, estimator)
    if not has_fit_parameter(last, "sample_weight"):
        raise ValueError("it takes no sample weights, which --balanced and --weights need")
    return {f"{step}__sample_weight" if step else "sample_weight": training_set.weights[training_set.rows]}


def _named(name: str, classifies: bool) -> tuple[Any, dict[str, list]]:
    if name in ("random-forest", "random_forest", "forest", "rf"):
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        return RandomForestClassifier() if classifies else RandomForestRegressor(max_features=1 / 3), {}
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
