"""Logistic regression for any number of classes, which share one subset of features."""

import math
from collections.abc import Sequence

import numpy as np

from genoscale.families.base import hessian_kernel, log_or_never, loss_kernel
from genoscale.families.binomial import Binomial
from genoscale.families.classes import Classes
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import Settings


@loss_kernel
def _loss(
    y: np.ndarray,
    weights: np.ndarray,
    linear: np.ndarray,
    slopes: np.ndarray,
    losses: np.ndarray,
    extras: np.ndarray,
) -> None:
    for t in range(len(losses)):
        top, right, odds = linear[0, t], 0.0, 0.0
        for c in range(len(y)):
            top = max(top, linear[c, t])
            right += y[c, t] * linear[c, t]
        for c in range(len(y)):
            slopes[1, c, t] = math.exp(max(linear[c, t] - top, -30.0))
            odds += slopes[1, c, t]
        for c in range(len(y)):
            mean = slopes[1, c, t] / odds
            slopes[0, c, t], slopes[1, c, t] = y[c, t] - mean, mean * (1 - mean)
        losses[t] = math.log(odds) + top - right


@hessian_kernel
def _hessian(
    y: np.ndarray, weights: np.ndarray, linear: np.ndarray, slopes: np.ndarray, change: np.ndarray
) -> None:
    average = np.zeros(len(weights))
    for c in range(len(y)):
        for t in range(len(weights)):
            average[t] += (y[c, t] - slopes[0, c, t]) * change[c, t]
    for c in range(len(y)):
        for t in range(len(weights)):
            change[c, t] = weights[t] * (y[c, t] - slopes[0, c, t]) * (change[c, t] - average[t])


class Multinomial(Classes):
    """The multinomial family takes the class codes 0, 1, 2 and so on."""

    name = "multinomial"
    loss = _loss
    hessian = _hessian

    @classmethod
    def suits(cls, column: TargetColumn, settings: Settings) -> bool:
        return bool(settings.classes) or column.holds_labels()

    @classmethod
    def of(cls, classes: Sequence[str], positive: str | None = None) -> Classes:
        """Two classes need only one output."""
        return Binomial.of(classes, positive) if len(classes) == 2 else cls(tuple(classes))

    def response(self, y: np.ndarray) -> np.ndarray:
        return (np.arange(len(self.classes))[:, None] == y).astype(float)

    def learnable(self, response: np.ndarray) -> np.ndarray:
        return response.sum(axis=1) > 0

    def intercepts(self, mean: np.ndarray) -> np.ndarray:
        return log_or_never(mean) - log_or_never(mean).mean()

    def predictions(self, linear: np.ndarray) -> np.ndarray:
        odds = np.exp(linear - linear.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    @property
    def coefficient_columns(self) -> list[str]:
        return [f"coefficient_{label}" for label in self.classes]
