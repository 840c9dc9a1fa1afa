"""Logistic regression for two classes, of which the second is the positive one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.families.base import Intervals, Predicted, Scores, Target, log_or_never, loss_kernel
from genoscale.families.classes import Classes
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import Settings

_POSITIVE = (
    "+",
    "r",
    "resistant",
    "pos",
    "positive",
    "case",
    "yes",
    "true",
    "present",
    "high",
    "cancer",
    "tumor",
    "tumour",
    "disease",
    "diseased",
)
_NEGATIVE = (
    "-",
    "s",
    "susceptible",
    "sensitive",
    "neg",
    "negative",
    "control",
    "healthy",
    "no",
    "false",
    "absent",
    "low",
    "normal",
    "wt",
    "wild type",
)
_SUSCEPTIBILITY = {"r": "R", "resistant": "R", "s": "S", "susceptible": "S", "sensitive": "S"}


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
        value = linear[0, t]
        odds = math.exp(-min(abs(value), 30.0))
        mean = (1.0 if value > 0 else odds) / (1 + odds)
        slopes[0, 0, t], slopes[1, 0, t] = y[0, t] - mean, mean * (1 - mean)
        losses[t] = math.log(1 + odds) + max(value, 0.0) - y[0, t] * value


@dataclass(frozen=True)
class Binomial(Classes):
    """The binomial family takes 0 and 1."""

    name = "binomial"
    loss = _loss
    threshold: float | None = None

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

    def with_threshold(self, threshold: float) -> Self:
        return replace(self, threshold=threshold)

    def calls(self, values: np.ndarray) -> np.ndarray:
        return (
            super().calls(values) if self.threshold is None else (values[:, 1] >= self.threshold).astype(int)
        )

    @property
    def _rates(self) -> dict[str, tuple[str, bool]]:
        """Each rate's class, and whether it counts the samples of that class that are missed."""
        rates = {"sensitivity": (self.classes[1], False), "specificity": (self.classes[0], False)}
        kinds = {_SUSCEPTIBILITY.get(label.casefold()): label for label in self.classes}
        if kinds.keys() == {"R", "S"}:
            rates |= {"very_major_error": (kinds["R"], True), "major_error": (kinds["S"], True)}
        return rates

    @property
    def error_rates(self) -> tuple[str, ...]:
        return tuple(self._rates)

    def scores(self, predicted: Predicted, weights: np.ndarray, each_class: bool) -> Scores:
        scores = super().scores(predicted, weights, each_class=True)
        for name, (label, missed) in self._rates.items():
            scores[None, name] = 1 - scores[label, "recall"] if missed else scores[label, "recall"]
        return {key: values for key, values in scores.items() if each_class or key[0] is None}

    def widen(
        self,
        intervals: Intervals,
        estimates: dict[Any, float],
        predicted: Predicted,
        units: np.ndarray,
        variance_factor: float,
    ) -> None:
        super().widen(intervals, estimates, predicted, units, variance_factor)
        for name, (label, missed) in self._rates.items() if intervals else ():
            low, high = intervals[label, "recall"]
            intervals[None, name] = [1 - high, 1 - low] if missed else [low, high]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | ({} if self.threshold is None else {"threshold": self.threshold})

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        family = super().from_json(content)
        return family.with_threshold(float(content["threshold"])) if "threshold" in content else family

    def scale(self, target: str) -> str:
        return f"the log odds of {self.classes[1]}"
