"""Minimum inhibitory concentrations: a normal variable on the doubling scale, seen only between two dilutions.

Its `y` has each sample's bounds in log2 mg/L. The extra is one over the spread, and the kernel's linear predictor
is in units of the spread, which makes the loss convex (Olsen 1978).
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.families.amounts import Amounts
from genoscale.families.base import Intervals, Predicted, Presentation, Scores, Target, loss_kernel, ratio
from genoscale.families.class_scores import share_interval, stretch
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import Settings
from genoscale.text.numbers import GAPS_AMONG_NUMBERS

OPEN = 1e4  # the bound of a censored value
# Of a pair of drugs, the first counts.
_SPELLING = re.compile(
    r"(?P<sign>[<>≤≥=]*)\s*(?P<number>[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(?:/[\s\d.,]*)?(?:[mµμu]c?g/m?l)?",
    re.I,
)
_WORST_LOSS = 36.0
_CATEGORIES = np.array(["S", "I", "R", None], object)


@loss_kernel
def _loss(
    y: np.ndarray,
    weights: np.ndarray,
    linear: np.ndarray,
    slopes: np.ndarray,
    losses: np.ndarray,
    extras: np.ndarray,
) -> None:
    precision, pull, bend = extras[0, 0], 0.0, 0.0
    for t in range(len(losses)):
        a, b = precision * y[0, t] - linear[0, t], precision * y[1, t] - linear[0, t]
        # The tail that is far from 1 keeps its digits.
        near, far = (a, b) if a + b > 0 else (-b, -a)
        mass = max(
            (math.erfc(near * 0.5**0.5) - (math.erfc(far * 0.5**0.5) if far < 38 else 0.0)) / 2, 1e-300
        )
        low = math.exp(-a * a / 2) / (math.sqrt(2 * math.pi) * mass) if abs(a) < 38 else 0.0
        high = math.exp(-b * b / 2) / (math.sqrt(2 * math.pi) * mass) if abs(b) < 38 else 0.0
        miss, scaled = low - high, y[1, t] * high - y[0, t] * low
        losses[t], slopes[0, 0, t] = -math.log(mass) if precision > 0 else 1e30, miss
        slopes[1, 0, t] = miss * miss + b * high - a * low
        slopes[1, 1, t] = miss * scaled - b * high * y[1, t] + a * low * y[0, t]
        pull += weights[t] * scaled
        bend += weights[t] * (scaled * scaled + b * high * y[1, t] ** 2 - a * low * y[0, t] ** 2)
    extras[1, 0], extras[2, 0] = pull, bend


@dataclass(frozen=True)
class Mic(Amounts):
    """An MIC is a concentration above 0, such as 0.25, <=0.06 or >32."""

    name = "mic"
    loss = _loss
    has_extras = True
    y_shape = (2,)
    takes = ("breakpoints",)
    shown = Presentation(
        ("essential_agreement", "mae"),
        0.0,
        "essential_agreement",
        ("essential_agreement", "mae"),
        ("dilutions",),
        "the median",
    )
    # As dilutions: the highest that is S and the lowest that is R; and the lowest and highest that training had.
    breakpoints: tuple[int, int] | None = None
    tested: tuple[float, float] = (-OPEN, OPEN)

    @classmethod
    def suits(cls, column: TargetColumn, settings: Settings) -> bool:
        found = [
            _SPELLING.fullmatch(text)
            for text in column.text.dropna().unique()
            if text not in GAPS_AMONG_NUMBERS
        ]
        numbers = np.array([float(one["number"].replace(",", ".")) for one in found if one])
        if (
            settings.breakpoints
            or column.is_categorical
            or settings.classes
            or len(numbers) < max(3, len(found) / 2)
        ):
            return bool(settings.breakpoints)
        logs = np.log2(numbers[numbers > 0])
        # Gradient strips also have a step between each two dilutions.
        whole, between = np.abs(logs - logs.round()) < 0.1, np.abs(logs % 1 - 0.585) < 0.07
        if any(one and one["sign"].strip("=") for one in found):
            return bool(np.mean(whole | between) > 0.8 or len(numbers) <= 30)
        series = len(logs) == len(found) and len(logs) >= 4 and (whole | between).all()
        return bool(series and np.ptp(logs) > (2.9 if whole.all() else 3.9))

    @classmethod
    def read(cls, column: TargetColumn, settings: Settings) -> Target:
        bounds = {
            text: _bounds(text) for text in column.text.dropna().unique() if text not in GAPS_AMONG_NUMBERS
        }
        if bad := [text for text, own in bounds.items() if own is None]:
            first = column.text.index[column.text == bad[0]][0]
            raise GenoscaleError(
                f"{column.name!r} holds {examples(bad, 6)} (first in the sample {first!r}). {cls.__doc__}"
            )
        y = np.array([bounds.get(text, (np.nan, np.nan)) for text in column.text], float)
        return Target(column.name, cls(breakpoints=_breakpoints(settings.breakpoints)), y)

    @classmethod
    def from_array(cls, y: Any) -> np.ndarray:
        return cls.read(TargetColumn(pd.Series(np.asarray(y, object).ravel(), name="y")), Settings()).values

    def having_seen(self, y: np.ndarray) -> Self:
        return replace(self, tested=(float(_dilutions(y).min()), float(_dilutions(y).max())))

    def label_scores(self, y: np.ndarray) -> np.ndarray:
        return _dilutions(y)[:, None]

    def check_folds(self, name: str, y: np.ndarray, folds: np.ndarray) -> None:
        super().check_folds(name, y, folds)
        if (np.abs(y) == OPEN).any(axis=1).all():
            raise GenoscaleError(
                f"Every value of {name!r} is censored. Read them as classes, with --family multinomial."
            )

    def tabulate(self, y: np.ndarray, groups: pd.Series) -> pd.DataFrame:
        table = super().tabulate(y, groups)
        return table.assign(**{name: concentration(table[name]) for name in ("min", "median", "max")})

    def accepts(self, y: np.ndarray) -> np.ndarray:
        return y[:, 0] < y[:, 1]

    def response(self, y: np.ndarray) -> np.ndarray:
        return np.array([*y.T, _dilutions(y), _dilutions(y) ** 2])

    def intercepts(self, mean: np.ndarray) -> np.ndarray:
        return (mean[2] - 0.5) * self.first_extras(mean)

    def first_extras(self, mean: np.ndarray) -> np.ndarray:
        return np.array([1 / math.sqrt(mean[3] - mean[2] ** 2 + 0.1)])

    def unit(self, extras: np.ndarray) -> float:
        return 1 / extras[0]

    def sample_losses(
        self, linear: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        return np.minimum(super().sample_losses(linear, y), _WORST_LOSS)

    def predictions(self, linear: np.ndarray) -> np.ndarray:
        """A reading is the next dilution up, which on average adds half of one."""
        return linear[:, :1] + 0.5

    def prediction_losses(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        return _misses(values[:, 0], y) ** 2

    def differ(self, values: np.ndarray, others: np.ndarray, error: float) -> np.ndarray:
        own, other = self._calls(values), self._calls(others)
        return (np.abs(own - other) > 1) | (self._categories(own) != self._categories(other))

    def usual_error(self, predicted: Predicted) -> float:
        return 1.0

    def usual(self, y: np.ndarray) -> tuple[Any, np.ndarray]:
        median = np.median(_dilutions(y), keepdims=True).round()
        return float(concentration(median)[0]), median

    def _calls(self, values: np.ndarray) -> np.ndarray:
        return np.clip(values[:, 0].round(), *self.tested)

    def _categories(self, dilutions: np.ndarray) -> np.ndarray:
        susceptible, resistant = self.breakpoints or (OPEN, OPEN + 1)
        return (dilutions > susceptible).astype(int) + (dilutions >= resistant)

    @property
    def error_rates(self) -> tuple[str, ...]:
        return (
            ("categorical_agreement", "minor_error", "very_major_error", "major_error")
            if self.breakpoints
            else ()
        )

    def _shares(self, predicted: Predicted) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each share, the samples that it counts and those that it is of."""
        y, calls = predicted.y, self._calls(predicted.values) if predicted.calls is None else predicted.calls
        shares = {"essential_agreement": (_misses(calls, y) <= 1, np.ones(len(y), bool))}
        if self.breakpoints:
            # A censored value that lies across a breakpoint has no category.
            truth, called = self._categories(y[:, 0] + 1), self._categories(calls)
            known = truth == self._categories(y[:, 1])
            shares |= {
                "categorical_agreement": (called == truth, known),
                "minor_error": (np.abs(called - truth) == 1, known),
                "very_major_error": (called == 0, known & (truth == 2)),
                "major_error": (called == 2, known & (truth == 0)),
            }
        return shares

    def scores(self, predicted: Predicted, weights: np.ndarray, each_class: bool) -> Scores:
        scores: Scores = {
            (None, name): ratio(weights @ (hits & among), weights @ among)
            for name, (hits, among) in self._shares(predicted).items()
        }
        return scores | {
            (None, "mae"): weights @ _misses(predicted.values[:, 0], predicted.y) / weights.sum(axis=1)
        }

    def widen(
        self,
        intervals: Intervals,
        estimates: dict[Any, float],
        predicted: Predicted,
        units: np.ndarray,
        variance_factor: float,
    ) -> None:
        for name, (_, among) in self._shares(predicted).items() if intervals else ():
            if among.any():
                stretch(
                    intervals[None, name],
                    share_interval(estimates[None, name], among.sum() / variance_factor),
                )

    @property
    def value_columns(self) -> list[str]:
        return ["log2_mic"]

    def columns(self, values: np.ndarray) -> dict[str, Any]:
        calls = self._calls(values)
        categories = {"category": _CATEGORIES[self._categories(calls)]} if self.breakpoints else {}
        return {"prediction": concentration(calls), **categories, **super().columns(values)}

    def predicted(self, table: pd.DataFrame, y: np.ndarray, folds: np.ndarray) -> Predicted:
        return replace(
            super().predicted(table, y, folds), calls=np.log2(table["prediction"].to_numpy(float)).round()
        )

    def observed(self, y: np.ndarray) -> np.ndarray:
        shown = zip(y.tolist(), concentration(np.where(y[:, 1] == OPEN, y[:, 0], y[:, 1])), strict=True)
        return np.array(
            [
                f"{'<=' * (low == -OPEN)}{'>' * (high == OPEN)}{value:g}" if low == low else None
                for (low, high), value in shown
            ],
            object,
        )

    @property
    def text_columns(self) -> tuple[str, ...]:
        return "observed", "category"

    def ranks(self, observed: pd.Series) -> np.ndarray:
        return concentration(_dilutions(self.from_array(observed)))

    def scale(self, target: str) -> str:
        return f"doublings of {target}"

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"breakpoints": self.breakpoints, "tested": self.tested}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        (low, high), breakpoints = content["tested"], content["breakpoints"]
        return cls(breakpoints=breakpoints and (breakpoints[0], breakpoints[1]), tested=(low, high))


def concentration(dilutions: Any) -> np.ndarray:
    return np.exp2(np.asarray(dilutions, float))


def _bounds(text: str) -> tuple[float, float] | None:
    """
    >>> [_bounds(text) for text in ("0.06", "0.064", "1.5", "0.25/4", "<.016", ">4.00", ">=8", "0")]
    [(-5, -4), (-5, -4), (0, 1), (-3, -2), (-10000.0, -6), (2, 10000.0), (2, 10000.0), None]
    """
    if (
        not (found := _SPELLING.fullmatch(text))
        or not 0 < (value := float(found["number"].replace(",", "."))) < math.inf
    ):
        return None
    sign, dilution = found["sign"], round(math.log2(value))
    if ">" in sign or "≥" in sign:
        return dilution - (sign != ">"), OPEN
    return (-OPEN, dilution) if sign.strip("=") else (dilution - 1, dilution)


def _breakpoints(text: str | None) -> tuple[int, int] | None:
    """S up to the first. R from the second, or above it if it has a `>`; with only one, above that."""
    if not text:
        return None
    parts = [_bounds(part.strip()) for part in text.split(",")]
    if len(parts) <= 2 and parts[0] and parts[-1] and parts[0][1] < OPEN:
        susceptible, resistant = (
            int(parts[0][1]),
            int(parts[-1][1] if parts[-1][1] < OPEN else parts[-1][0] + 1),
        )
        if susceptible <= resistant:
            return susceptible, max(resistant, susceptible + 1)
    raise GenoscaleError(
        f"--breakpoints takes the highest S and the lowest R MIC, such as 0.06,2, not {text!r}."
    )


def _dilutions(y: np.ndarray) -> np.ndarray:
    """Each reading's dilution; for one above the range, the next."""
    return np.where(y[:, 1] == OPEN, y[:, 0] + 1, y[:, 1])


def _misses(dilutions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far each is from the nearest dilution that the reading allows."""
    return np.abs(dilutions - np.clip(dilutions, y[:, 0] + 1, y[:, 1]))
