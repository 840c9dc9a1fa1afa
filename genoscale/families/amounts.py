"""What the families that predict one number share."""

from typing import Any

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError
from genoscale.families.base import Family, Intervals, Predicted, Presentation, Scores, Target, ratio
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import Settings


class Amounts(Family):
    method = "correlation"
    estimator_type = "regressor"
    shown = Presentation(("r2", "mae"), 0.0, "mae", ("r2", "mae"), ("predicted",), "the mean")

    @classmethod
    def read(cls, column: TargetColumn, settings: Settings) -> Target:
        column.refuse_stray_text(numbers_wanted=True)
        if len(column.distinct) < 2:
            raise GenoscaleError(
                f"{column.name!r} is {column.distinct[0]} in every sample in use, so there is nothing to predict."
            )
        family, numbers = cls(), column.numbers.dropna().to_numpy()
        if not (possible := family.accepts(numbers)).all():
            raise GenoscaleError(f"{column.name!r} holds {numbers[~possible].min():g}. {cls.__doc__}")
        return Target(column.name, family, column.numbers.to_numpy())

    def strata(self, y: np.ndarray, n_folds: int) -> np.ndarray:
        y = self.label_scores(y)[:, 0]
        count = max(1, min(5, len(y) // (4 * n_folds)))
        return np.searchsorted(np.quantile(y, np.arange(1, count) / count), y)

    def check_folds(self, name: str, y: np.ndarray, folds: np.ndarray) -> None:
        if (y == y[0]).all():
            raise GenoscaleError(f"{name!r} is the same in every training sample.")

    def tabulate(self, y: np.ndarray, groups: pd.Series) -> pd.DataFrame:
        return pd.Series(self.label_scores(y)[:, 0]).groupby(groups).agg(["min", "median", "max", "count"])

    def usual(self, y: np.ndarray) -> tuple[Any, np.ndarray]:
        return float(y.mean()), np.array([y.mean()])

    def usual_error(self, predicted: Predicted) -> float:
        return float(np.sqrt(np.mean((predicted.y - predicted.values[:, 0]) ** 2)))

    def scores(self, predicted: Predicted, weights: np.ndarray, each_class: bool) -> Scores:
        y, total = predicted.y, weights.sum(axis=1)
        errors, centred = y - predicted.values[:, 0], y - y[0]
        squares = weights @ centred**2
        spread = squares - (weights @ centred) ** 2 / total
        spread[spread < 1e-12 * squares] = 0  # what rounding leaves of a constant
        return {
            (None, "r2"): 1 - ratio(weights @ errors**2, spread),
            (None, "mae"): weights @ np.abs(errors) / total,
            (None, "rmse"): np.sqrt(weights @ errors**2 / total),
        }

    def widen(
        self,
        intervals: Intervals,
        estimates: dict[Any, float],
        predicted: Predicted,
        units: np.ndarray,
        variance_factor: float,
    ) -> None:
        if (r2 := estimates[None, "r2"]) == r2 and intervals:
            # Resampling a model that predicts next to nothing hardly moves its score. Fisher's z gives the least width.
            reach = 1.96 * np.sqrt(variance_factor / max(1, len(units) - 3))
            low, high = np.tanh(np.arctanh(np.sqrt(np.clip(r2, 0, 1 - 1e-12))) + np.array([-reach, reach]))
            bounds = intervals[None, "r2"]
            bounds[:] = min(bounds[0], low * abs(low)), max(bounds[1], high**2)
        for (_, name), interval in intervals.items():
            interval[:] = np.clip(interval, *((None, 1) if name == "r2" else (0, None))).tolist()

    @property
    def value_columns(self) -> list[str]:
        return ["prediction"]
