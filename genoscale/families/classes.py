"""What the families that predict a class share. Their `y` holds positions in `classes`."""

import logging
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.families.base import Family, Intervals, Predicted, Presentation, Scores, Target
from genoscale.families.class_scores import auc_interval, class_scores, share_interval, stretch
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import Settings
from genoscale.text import cells

log = logging.getLogger("genoscale")
# With fewer, some inner training set would lack the class.
_SMALLEST_CLASS = 3
# The log loss of a probability of one rounding error, at which scikit-learn clips too.
WORST_LOG_LOSS = -math.log(np.finfo(float).eps)
_LEAST_PROBABILITY = 1e-3  # forests predict exactly 0, which would let one sample decide the whole loss


class Classes(Family):
    method = "fisher"
    estimator_type = "classifier"
    is_ordered = False
    takes: ClassVar[tuple[str, ...]] = ("classes", "min_class_size", "positive", "balanced")
    shown = Presentation(
        ("auc", "balanced_accuracy"),
        0.5,
        "accuracy",
        ("auc", "balanced_accuracy", "mcc", "log_loss"),
        ("roc", "confusion"),
        "the commonest class",
    )

    @classmethod
    @abstractmethod
    def of(cls, classes: Sequence[str], positive: str | None = None) -> "Classes":
        """The family for these classes, which it puts in its own order."""

    @classmethod
    def read(cls, column: TargetColumn, settings: Settings) -> Target:
        firsts = ~column.given.duplicated() & column.text.notna()
        spellings = zip(map(cells.spelling, column.given[firsts]), column.text[firsts], strict=True)
        changed = [f"{given} as {label}" for given, label in spellings if given != label]
        if changed and not column.is_numeric:
            log.info(
                f"In {column.name!r}, labels that differ only in case are one class: {examples(changed)}."
            )
        kept = {spelled(column.name, column.distinct, label) for label in settings.classes}
        return cls._among(
            column.name, column.labels, [one for one in column.distinct if one in kept or not kept]
        )

    @classmethod
    def _among(cls, name: str, labels: pd.Series, classes: list[str], positive: str | None = None) -> Target:
        """Samples of other classes lose their label."""
        if len(classes) < 2:
            raise GenoscaleError(
                f"{name!r} needs two classes or more, but the samples in use have {examples(classes) or 'none'}."
            )
        family = cls.of(classes, positive)
        return Target(
            name, family, labels.map({one: code for code, one in enumerate(family.classes)}).to_numpy(float)
        )

    def labels(self, column: TargetColumn) -> np.ndarray:
        codes = {label: _code(self.classes, label) for label in column.distinct}
        if unknown := [label for label, code in codes.items() if code is None]:
            log.warning(f"The model has no class {examples(unknown)}, so those samples are not scored.")
        return column.labels.map(codes).to_numpy(float)

    def settle(self, target: Target, training: np.ndarray, settings: Settings) -> Target:
        sizes = self._sizes(target.values[training & target.labelled])
        if small := [label for label, size in sizes.items() if size < settings.min_class_size]:
            log.info(
                f"Classes with fewer than {settings.min_class_size} samples are left out: {examples(small, 8)}."
            )
        kept = [label for label in self.classes if label not in small]
        positive = settings.positive and spelled(target.name, self.classes, settings.positive)
        if positive and (len(kept) != 2 or positive not in kept):
            raise GenoscaleError(
                f"--positive {positive} needs to be one of two classes, but there are {examples(kept)}."
            )
        return self._among(target.name, pd.Series(self.observed(target.values)), kept, positive)

    def _sizes(self, y: np.ndarray) -> dict[str, int]:
        return dict(
            zip(self.classes, np.bincount(self.codes(y), minlength=len(self.classes)).tolist(), strict=True)
        )

    def strata(self, y: np.ndarray, n_folds: int) -> np.ndarray:
        return self.codes(y)

    def check_folds(self, name: str, y: np.ndarray, folds: np.ndarray) -> None:
        sizes, n_folds = self._sizes(y), folds.max() + 1
        if tiny := [label for label, size in sizes.items() if size < _SMALLEST_CLASS]:
            raise GenoscaleError(
                f"In {name!r}, these classes have fewer than {_SMALLEST_CLASS} training samples: "
                f"{examples(tiny, 8)}. Add samples, or drop such classes with --min-class-size {n_folds}."
            )
        if small := [label for label, size in sizes.items() if size < n_folds]:
            log.warning(
                f"Classes with fewer samples than the {n_folds} folds are scored in only some: {examples(small)}."
            )
        present = np.zeros((n_folds, len(sizes)), bool)
        present[folds, self.codes(y)] = True
        if confined := [label for label, own in zip(self.classes, present.T, strict=True) if own.sum() == 1]:
            log.warning(
                f"All samples of {examples(confined)} lie in one fold, whose model has never seen that class."
            )
        if present.sum(axis=1).max() == 1:
            log.warning(
                "No fold holds two classes, so the AUC compares different models, and is biased downwards."
            )

    def tabulate(self, y: np.ndarray, groups: pd.Series) -> pd.DataFrame:
        table = pd.crosstab(groups, self.observed(y)).rename_axis(columns=None)
        return table.assign(**{"(total)": table.sum(axis=1)})

    def codes(self, y: np.ndarray) -> np.ndarray:
        return np.nan_to_num(y, nan=-1).astype(np.int64)

    def accepts(self, y: np.ndarray) -> np.ndarray:
        return np.isin(y, np.arange(len(self.classes)))

    def sample_losses(
        self, linear: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        return np.minimum(super().sample_losses(linear, y), WORST_LOG_LOSS)

    def judges(self, learned: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        known = np.unique(learned)
        return np.isin(held_out, known) & (len(known) > 1)

    def prediction_losses(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        values = np.maximum(values, _LEAST_PROBABILITY)
        return -np.log(values[np.arange(len(y)), self.codes(y)] / values.sum(axis=1))

    def calls(self, values: np.ndarray) -> np.ndarray:
        return values.round(9).argmax(axis=1)  # a tie goes to the first class, not to rounding error

    def _called(self, predicted: Predicted) -> np.ndarray:
        return self.calls(predicted.values) if predicted.calls is None else predicted.calls

    def differ(self, values: np.ndarray, others: np.ndarray, error: float) -> np.ndarray:
        return self.calls(values) != self.calls(others)

    def usual(self, y: np.ndarray) -> tuple[Any, np.ndarray]:
        shares = np.array([*self._sizes(y).values()]) / len(y)
        return self.classes[shares.argmax()], shares

    def scores(self, predicted: Predicted, weights: np.ndarray, each_class: bool) -> Scores:
        return class_scores(self.classes, predicted, self._called(predicted), weights, each_class)

    def details(self, predicted: Predicted) -> dict[str, Any]:
        confusion = np.zeros((len(self.classes),) * 2, int)
        np.add.at(confusion, (self.codes(predicted.y), self._called(predicted)), 1)
        return {
            "classes": {label: {"n": size} for label, size in self._sizes(predicted.y).items()},
            "confusion": {"labels": list(self.classes), "counts": confusion.tolist()},
        }

    def widen(
        self,
        intervals: Intervals,
        estimates: dict[Any, float],
        predicted: Predicted,
        units: np.ndarray,
        variance_factor: float,
    ) -> None:
        sizes, n = self._sizes(predicted.y), len(predicted.y)
        # Every resample of faultless calls is faultless, so those get the exact binomial bound instead.
        lowest = 0.025 ** (1 / pd.Series(units).groupby(predicted.y).nunique().min())
        seen = [size for size in sizes.values() if size]
        for (label, name), interval in intervals.items():
            value, own = (
                estimates[label, name],
                sizes[label] if label else len(seen) ** 2 / sum(1 / size for size in seen),
            )
            counted = {"accuracy": n, "balanced_accuracy": own, "recall": own, "specificity": n - own}.get(
                name
            )
            floor = [value, value]
            if np.isnan(value):
                continue
            if name == "auc":
                halves = (own, n - own) if label else (own / 2, own / 2)
                floor = auc_interval(value, *(half / variance_factor for half in halves))
            elif counted:
                floor = share_interval(value, counted / variance_factor)
            if name != "log_loss" and interval[0] >= 1 - 1e-12:
                floor[0] = min(floor[0], float(2 * lowest - 1 if name == "mcc" else lowest))
            stretch(interval, floor, -1 if name == "mcc" else 0, np.inf if name == "log_loss" else 1)

    @property
    def value_columns(self) -> list[str]:
        return [f"p_{label}" for label in self.classes]

    def columns(self, values: np.ndarray) -> dict[str, Any]:
        return {"prediction": self.observed(self.calls(values)), **super().columns(values)}

    def predicted(self, table: pd.DataFrame, y: np.ndarray, folds: np.ndarray) -> Predicted:
        return replace(super().predicted(table, y, folds), calls=self.ranks(table["prediction"]))

    def observed(self, y: np.ndarray) -> np.ndarray:
        return np.array([*self.classes, None], object)[self.codes(y)]

    def ranks(self, observed: pd.Series) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(observed)

    @property
    def text_columns(self) -> tuple[str, ...]:
        return "observed", "prediction"

    @property
    def sides(self) -> tuple[str, ...]:
        return self.classes

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        classes = tuple(content["classes"])
        if not all(isinstance(label, str) for label in classes) or len(set(classes)) < max(2, len(classes)):
            raise ValueError("its classes are not distinct names")
        return cls(classes)


def spelled(name: str, classes: Sequence[str], label: str) -> str:
    """The class that a user means by `label`."""
    if (code := _code(classes, label)) is None:
        raise GenoscaleError(f"{name!r} has no class {label!r}. It has {examples(classes, 12)}.")
    return classes[code]


def _code(classes: Sequence[str], label: str) -> int | None:
    given = cells.folded(cells.spelling(label))
    for spell in (str, lambda text: text.removesuffix(".0")):
        if spell(given) in (known := [spell(cells.folded(one)) for one in classes]):
            return known.index(spell(given))
    return None


def balancing(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A factor for each sample that gives every class the same total weight, and keeps the sum of all."""
    totals = np.bincount(codes, weights)
    return (totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1))[codes]
