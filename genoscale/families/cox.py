"""Time to an event, by Cox's proportional hazards with Efron's rule for ties. Its `y` has a time and 0 or 1."""

import math
from typing import Any

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.families.base import (
    Family,
    Intervals,
    Predicted,
    Presentation,
    Scores,
    Target,
    hessian_kernel,
    loss_kernel,
    ratio,
)
from genoscale.families.class_scores import auc_interval, stretch
from genoscale.families.column import TargetColumn
from genoscale.jit import REORDER, kernel
from genoscale.settings.fitting import Settings
from genoscale.text import cells

_HAPPENED = (
    "1",
    "true",
    "t",
    "yes",
    "y",
    "event",
    "dead",
    "death",
    "died",
    "deceased",
    "relapse",
    "relapsed",
    "progressed",
)
_CENSORED = ("0", "false", "f", "no", "n", "censored", "alive", "living")
_FEWEST_EVENTS = 3


@kernel(fastmath=REORDER, forceinline=True)
def _hazards(
    y: np.ndarray, weights: np.ndarray, risks: np.ndarray, change: np.ndarray, out: np.ndarray, logs: bool
) -> None:
    """For each sample, the hazard that it meets in `out[0]`. In `out[1]`, the same with each step times the mean
    `change` of those at risk; or with `logs`, the mean log of its event's sums of risks.
    """
    at_risk, moved, stop = 0.0, 0.0, len(risks)
    steps = np.zeros((4, len(risks)))
    while stop:
        start, events, mass, tied, tied_moved = stop, 0, 0.0, 0.0, 0.0
        while start and y[0, int(y[2, start - 1])] == y[0, int(y[2, stop - 1])]:
            start -= 1
            t = int(y[2, start])
            own = weights[t] * risks[t]
            at_risk, moved = at_risk + own, moved + own * change[t]
            if y[1, t]:
                events, mass, tied, tied_moved = (
                    events + 1,
                    mass + weights[t],
                    tied + own,
                    tied_moved + own * change[t],
                )
        for gone in range(events):
            share = gone / events
            left = at_risk - share * tied
            step = mass / events / left
            second = math.log(left) / events if logs else step * (moved - share * tied_moved) / left
            steps[0, start] += step
            steps[1, start] += second
            steps[2, start] += share * step
            steps[3, start] += share * second
        stop = start
    hazard, second, first = 0.0, 0.0, 0
    for i in range(len(risks)):
        t = int(y[2, i])
        first = i if y[0, t] != y[0, int(y[2, first])] else first
        hazard, second = hazard + steps[0, i], second + steps[1, i]
        out[0, t] = hazard - y[1, t] * steps[2, first]
        out[1, t] = steps[1, first] if logs else second - y[1, t] * steps[3, first]


@loss_kernel
def _loss(
    y: np.ndarray,
    weights: np.ndarray,
    linear: np.ndarray,
    slopes: np.ndarray,
    losses: np.ndarray,
    extras: np.ndarray,
) -> None:
    """Expected and observed events have the same sum, so their difference is added: it keeps each loss in scale."""
    top, risks, out = -np.inf, np.empty(len(losses)), np.empty((2, len(losses)))
    for t in range(len(losses)):
        top = max(top, linear[0, t])
    for t in range(len(losses)):
        risks[t] = math.exp(max(linear[0, t] - top, -300.0))
    _hazards(y, weights, risks, risks, out, True)
    for t in range(len(losses)):
        expected = risks[t] * out[0, t]
        slopes[0, 0, t], slopes[1, 0, t], losses[t] = y[1, t] - expected, expected, expected - y[1, t]
        if y[1, t]:
            losses[t] += out[1, t] + top - linear[0, t] - (math.log(weights[t]) if weights[t] != 1 else 0.0)


@hessian_kernel
def _hessian(
    y: np.ndarray, weights: np.ndarray, linear: np.ndarray, slopes: np.ndarray, change: np.ndarray
) -> None:
    top, risks, out = -np.inf, np.empty(len(weights)), np.empty((2, len(weights)))
    for t in range(len(weights)):
        top = max(top, linear[0, t])
    for t in range(len(weights)):
        risks[t] = math.exp(max(linear[0, t] - top, -300.0))
    _hazards(y, weights, risks, change[0], out, False)
    for t in range(len(weights)):
        change[0, t] = weights[t] * risks[t] * (out[0, t] * change[0, t] - out[1, t])


class Cox(Family):
    """The cox family takes a time of 0 or more, and 1 where the event happened or 0 where it is censored."""

    name = "cox"
    loss = _loss
    hessian = _hessian
    has_intercept = separable = False
    y_shape = (2,)
    takes = ("event",)
    method = "correlation"
    estimator_type = "regressor"
    shown = Presentation(
        ("concordance",), 0.5, "concordance", ("concordance",), ("survival",), "the same risk"
    )

    @classmethod
    def suits(cls, column: TargetColumn, settings: Settings) -> bool:
        return column.events is not None

    @classmethod
    def read(cls, column: TargetColumn, settings: Settings) -> Target:
        if column.events is None:
            raise GenoscaleError(
                "The cox family needs --event: the column that says which times end in the event."
            )
        column.refuse_stray_text(numbers_wanted=True)
        if len(bad := column.numbers[(column.numbers < 0) | np.isinf(column.numbers)]):
            raise GenoscaleError(
                f"{column.name!r} is {bad.iloc[0]:g} in the sample {bad.index[0]!r}. A time is 0 or more."
            )
        text = cells.without_empty_decimals(cells.as_text(column.events)).where(column.numbers.notna())
        # cBioPortal writes 1:DECEASED.
        codes = dict.fromkeys(_HAPPENED, 1.0) | dict.fromkeys(_CENSORED, 0.0)
        events = text.map(
            lambda label: codes.get(label.casefold().partition(":")[0]), na_action="ignore"
        ).astype(float)
        if len(unknown := text[text.notna() & events.isna()].unique()):
            raise GenoscaleError(
                f"{column.events.name!r} holds {examples(unknown)}. Write 1 where the event happened, and 0 where "
                "the time is censored."
            )
        return Target(column.name, cls(), np.column_stack([column.numbers, events]))

    @classmethod
    def from_array(cls, y: Any) -> np.ndarray:
        """Two columns, or a record array as in scikit-survival."""
        if names := getattr(getattr(y, "dtype", None), "names", None):
            y = np.column_stack([y[name] for name in sorted(names, key=lambda name: y[name].dtype == bool)])
        return np.asarray(y, float)

    def label_scores(self, y: np.ndarray) -> np.ndarray:
        """The log-rank scores."""
        return self.residuals(np.zeros((len(y), 1)), y)

    def strata(self, y: np.ndarray, n_folds: int) -> np.ndarray:
        return (y[:, 1] * (1 + (y[:, 0] > np.median(y[:, 0])))).astype(int)

    def check_folds(self, name: str, y: np.ndarray, folds: np.ndarray) -> None:
        if (events := int(y[:, 1].sum())) < _FEWEST_EVENTS:
            raise GenoscaleError(
                f"{name!r} has {events or 'no'} events in the training samples. Check --event."
            )

    def tabulate(self, y: np.ndarray, groups: pd.Series) -> pd.DataFrame:
        table = pd.DataFrame(y, columns=["time", "event"]).groupby(groups)
        return table.agg(median=("time", "median"), events=("event", "sum"), count=("event", "size"))

    def accepts(self, y: np.ndarray) -> np.ndarray:
        return (y[:, 0] >= 0) & np.isin(y[:, 1], (0, 1))

    def response(self, y: np.ndarray) -> np.ndarray:
        return np.array([*y.T, np.argsort(y[:, 0], kind="stable")], float)

    def intercepts(self, mean: np.ndarray) -> np.ndarray:
        return np.zeros(1)

    def predictions(self, linear: np.ndarray) -> np.ndarray:
        return linear

    def prediction_losses(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.sample_losses(values, y)

    def usual_error(self, predicted: Predicted) -> float:
        return math.log(2)

    def usual(self, y: np.ndarray) -> tuple[Any, np.ndarray]:
        return 0.0, np.zeros(1)

    def scores(self, predicted: Predicted, weights: np.ndarray, each_class: bool) -> Scores:
        """Harrell's concordance. Like the AUC, it compares samples within a fold."""
        totals = np.zeros((2, len(weights)))
        for folds in (predicted.folds, *[predicted.folds * 0] * predicted.may_pool):
            for fold in np.unique(folds) if not totals.any() else ():
                y, rows = predicted.y[folds == fold], np.flatnonzero(folds == fold)
                order = np.lexsort([y[:, 1], -y[:, 0]])
                levels = np.unique(predicted.values[rows[order], 0], return_inverse=True)[1]
                _concordant(y[order], levels, np.ascontiguousarray(weights[:, rows[order]].T), totals)
        return {(None, "concordance"): ratio(*totals)}

    def widen(
        self,
        intervals: Intervals,
        estimates: dict[Any, float],
        predicted: Predicted,
        units: np.ndarray,
        variance_factor: float,
    ) -> None:
        if intervals and (value := estimates[None, "concordance"]) == value:
            # No narrower than an AUC of as many events against all the samples.
            events, samples = predicted.y[:, 1].sum() / variance_factor, len(predicted.y) / variance_factor
            stretch(intervals[None, "concordance"], auc_interval(value, events, samples))

    @property
    def value_columns(self) -> list[str]:
        return ["prediction"]

    def observed(self, y: np.ndarray) -> np.ndarray:
        return y[:, 0]

    def observed_columns(self, y: np.ndarray) -> dict[str, np.ndarray]:
        return {"observed": y[:, 0], "event": y[:, 1]}

    @property
    def sides(self) -> tuple[str, ...]:
        return "lower risk", "higher risk"

    def scale(self, target: str) -> str:
        return "the log hazard"


@kernel(fastmath=REORDER)
def _concordant(y: np.ndarray, levels: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    """Add the pairs that are in order, and all pairs. Samples come longest first, and at one time the censored first.

    A Fenwick tree holds the weight of those that outlived the present sample, by their level of risk.
    """
    tree, outlived, done = np.zeros((len(y) + 1, weights.shape[1])), np.zeros(weights.shape[1]), 0
    for i in range(len(y)):
        while y[i, 1] and done < i and (y[done, 0] > y[i, 0] or not y[done, 1]):
            node = levels[done] + 1
            while node < len(tree):
                for row in range(len(outlived)):
                    tree[node, row] += weights[done, row]
                node += node & -node
            for row in range(len(outlived)):
                outlived[row] += weights[done, row]
            done += 1
        for node in range(levels[i], levels[i] + 2 * int(y[i, 1])):  # a tie counts half
            while node:
                for row in range(len(outlived)):
                    totals[0, row] += weights[i, row] * tree[node, row] / 2
                node -= node & -node
        for row in range(len(outlived)):
            totals[1, row] += y[i, 1] * weights[i, row] * outlived[row]
