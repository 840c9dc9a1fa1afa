"""Ordered classes, by proportional odds: a sample is above class k where its linear predictor passes threshold k.

The first threshold is 0, and the others are the extras.
"""

import math
from collections.abc import Sequence

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.families.base import Target, loss_kernel
from genoscale.families.classes import WORST_LOG_LOSS, Classes, spelled
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import Settings

_ORDERS = (
    ("s", "susceptible", "sensitive", "sdd", "i", "intermediate", "r", "resistant"),
    ("none", "absent", "low", "mild", "medium", "moderate", "high", "severe"),
)
_ABSENT = 1e-3  # the weight that keeps the thresholds of a class without samples in order


@loss_kernel
def _loss(
    y: np.ndarray,
    weights: np.ndarray,
    linear: np.ndarray,
    slopes: np.ndarray,
    losses: np.ndarray,
    extras: np.ndarray,
) -> None:
    """A class's probability is P(above the one before) * P(not above it) * (1 - exp(-width)): two logistic losses."""
    count = extras.shape[1]
    extras[1:], slopes[1, 1:] = 0.0, 0.0
    totals, widths = np.zeros(count + 2), np.zeros(count + 2)
    for k in range(1, count + 1):
        width = extras[0, k - 1] - (extras[0, k - 2] if k > 1 else 0.0)
        widths[k] = -math.log(-math.expm1(-width)) if width > 0 else 1e30
    for t in range(len(losses)):
        k = int(y[0, t])
        totals[k] += weights[t]
        miss, bend, loss = 0.0, 0.0, widths[k]
        for threshold in range(max(k - 1, 0), min(k, count) + 1):
            value, above = linear[0, t] - (extras[0, threshold - 1] if threshold else 0.0), threshold < k
            odds = math.exp(-min(abs(value), 30.0))
            mean = (1.0 if value > 0 else odds) / (1 + odds)
            miss, bend = miss + above - mean, bend + mean * (1 - mean)
            loss += math.log(1 + odds) + max(value, 0.0) - above * value
            if threshold:
                slopes[1, threshold, t] = -mean * (1 - mean)
                extras[1, threshold - 1] -= weights[t] * (above - mean)
                extras[1 + threshold, threshold - 1] += weights[t] * mean * (1 - mean)
        slopes[0, 0, t], slopes[1, 0, t], losses[t] = miss, bend, loss
    for k in range(1, count + 1):
        if not totals[k]:
            losses[0] += _ABSENT * widths[k] / weights[0]
        odds, weight = math.expm1(widths[k]), totals[k] or _ABSENT
        for i in range(max(k - 2, 0), k):
            extras[1, i] += weight * odds * (1 if i == k - 1 else -1)
            for j in range(max(k - 2, 0), k):
                extras[2 + i, j] += weight * odds * (1 + odds) * (1 if i == j else -1)


class Ordinal(Classes):
    """The ordinal family takes the class codes 0, 1, 2 and so on."""

    name = "ordinal"
    loss = _loss
    method = "correlation"
    is_ordered = has_extras = True
    takes = ("classes", "min_class_size", "balanced")

    @classmethod
    def of(cls, classes: Sequence[str], positive: str | None = None) -> Classes:
        return cls(tuple(classes))

    @classmethod
    def read(cls, column: TargetColumn, settings: Settings) -> Target:
        given = [
            part
            for label in settings.classes
            for part in ([label] if label in column.distinct else label.split(","))
        ]
        order = [spelled(column.name, column.distinct, label) for label in given]
        if not order and column.is_categorical and column.given.cat.ordered:
            order = [
                spelled(column.name, column.distinct, str(one))
                for one in column.given.cat.remove_unused_categories().cat.categories
            ]
        order = list(dict.fromkeys(order)) or (
            column.distinct if column.is_numeric else usual_order(column.name, column.distinct)
        )
        return cls._among(column.name, column.labels, order)

    def intercepts(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def first_extras(self, mean: np.ndarray) -> np.ndarray:
        return np.arange(1.0, len(self.classes) - 1)

    def sample_losses(
        self, linear: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        right = self.predictions(linear)[np.arange(len(y)), self.codes(y)]
        return -np.log(np.maximum(right, math.exp(-WORST_LOG_LOSS)))

    def predictions(self, linear: np.ndarray) -> np.ndarray:
        above = np.exp(-np.logaddexp(0, np.pad(linear[:, 1:], [(0, 0), (1, 0)]) - linear[:, :1]))
        return -np.diff(above, prepend=1, append=0)

    def ranking(self, values: np.ndarray) -> np.ndarray:
        return values @ np.arange(len(self.classes))[:, None]

    @property
    def sides(self) -> tuple[str, ...]:
        return self.classes[0], self.classes[-1]

    def scale(self, target: str) -> str:
        return "the log odds of a higher class"


def usual_order(name: str, labels: Sequence[str]) -> list[str]:
    for order in _ORDERS:
        if all(label.casefold() in order for label in labels):
            return sorted(labels, key=lambda label: order.index(label.casefold()))
    raise GenoscaleError(
        f"The order of {examples(labels, 8)} in {name!r} is not known. List them with --classes, lowest first."
    )
