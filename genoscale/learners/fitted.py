"""A fitted scikit-learn estimator as a predictor."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from genoscale.families.base import Family
from genoscale.learners.base import Influence, Predictor


@dataclass(frozen=True)
class Fitted(Predictor):
    """A classifier may have seen only some of the family's classes."""

    family: Family
    estimator: Any

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        predictions = np.zeros((len(inputs), len(self.family.value_columns)))
        if len(inputs) and is_classifier(self.estimator):
            predictions[:, self.estimator.classes_] = self.estimator.predict_proba(inputs)
        elif len(inputs):
            predictions[:, 0] = self.estimator.predict(inputs)
        return predictions

    def influence(self, inputs: np.ndarray, y: np.ndarray, seed: int) -> Influence:
        """The directions are those of each input on its own."""
        response, importances = self.family.label_scores(y).T, self._importances(inputs, seed)
        directions = (response @ (inputs - inputs.mean(axis=0))).T / np.maximum(
            np.count_nonzero(response, axis=1), 1
        )
        return Influence({"importance": importances}, importances, directions)

    def to_json(self, beside: Path) -> dict[str, Any]:
        from genoscale.learners.skops_file import save_estimator

        return {"estimator": save_estimator(self.estimator, beside)}

    def _importances(self, values: np.ndarray, seed: int) -> np.ndarray:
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
