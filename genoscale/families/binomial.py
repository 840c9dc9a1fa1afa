"""Logistic regression for two classes, of which the second is the positive one."""

import math
from collections.abc import Sequence

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.families.base import Target, log_or_never, loss_kernel
from genoscale.families.classes import Classes
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import Settings

_POSITIVE = ("+", "r", "resistant", "pos", "positive", "case", "yes", "true")
_NEGATIVE = ("-", "s", "susceptible", "sensitive", "neg", "negative", "control", "healthy", "no", "false")


@loss_kernel
def _loss(
    y: np.ndarray, weights: np.ndarray, linear: np.ndarray, slopes: np.ndarray, losses: np.ndarray
) -> None:
    for t in range(len(losses)):
        value = linear[0, t]
        odds = math.exp(-min(abs(value), 30.0))
        mean = (1.0 if value > 0 else odds) / (1 + odds)
        slopes[0, 0, t], slopes[1, 0, t] = y[0, t] - mean, mean * (1 - mean)
        losses[t] = math.log(1 + odds) + max(value, 0.0) - y[0, t] * value


class Binomial(Classes):
    """The binomial family takes 0 and 1."""

    name = "binomial"
    loss = _loss

    @classmethod
    def of(cls, classes: Sequence[str], positive: str | None = None) -> Classes:
        """The positive class is the one named, or the one that reads as a finding."""

        def finding(label: str) -> int:
            return (
                label == positive
                if positive
                else (label.casefold() in _POSITIVE) - (label.casefold() in _NEGATIVE)
            )

        return cls(tuple(sorted(classes, key=finding)))

    @classmethod
    def read(cls, column: TargetColumn, settings: Settings) -> Target:
        target = super().read(column, settings)
        if (count := len(target.family.classes)) > 2:
            raise GenoscaleError(
                f"{target.name!r} has {count} classes. Keep two with --classes, or omit --family."
            )
        return target

    def intercepts(self, mean: np.ndarray) -> np.ndarray:
        return log_or_never(mean) - log_or_never(1 - mean)

    def predictions(self, linear: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, np.hstack([linear, -linear])))

    def scale(self, target: str) -> str:
        return f"the log odds of {self.classes[1]}"
