"""Scores of held-out predictions, with intervals, a baseline, and scores for each group."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

N_RESAMPLES = 500
_CELLS_AT_ONCE = 2**21
_GROUPS_AT_ONCE = 32
_SIDES: Any = ("left", "right")


@dataclass(frozen=True)
class Predicted:
    """`y` holds class codes or numbers; `values` has a probability for each class, or one column of means.

    AUC compares samples only within a fold, since models differ between folds. Pooled, a set of models
    that predict nothing would score below 0.5.
    """

    y: np.ndarray
    values: np.ndarray
    classes: tuple[str, ...]
    folds: np.ndarray

    def __getitem__(self, rows: Any) -> "Predicted":
        return replace(self, y=self.y[rows], values=self.values[rows], folds=self.folds[rows])

    @property
    def calls(self) -> np.ndarray:
        return self.values.argmax(axis=1)

    def contests(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each class with the samples of each fold that has both it and others; or else with all samples."""
        for label in range(len(self.classes)):
            folds = [np.flatnonzero(self.folds == fold) for fold in np.unique(self.folds)]
            for candidates in (folds, [np.arange(len(self.y))]):
                mixed = [rows for rows in candidates if 0 < (self.y[rows] == label).sum() < len(rows)]
                yield from ((label, rows) for rows in mixed)
                if mixed:
                    break


def evaluate(
    predicted: Predicted, training_y: np.ndarray, groups: np.ndarray | None, by: pd.Series | None, seed: int
) -> dict[str, Any]:
    """Scores from scikit-learn; intervals from resampling the samples, or whole `groups` of them."""
    scores = _class_scores(predicted) if predicted.classes else _number_scores(predicted)
    intervals = _intervals(predicted, groups, seed)
    for label, own in scores.get("classes", {}).items():
        own["intervals"] = {key[1]: value for key, value in intervals.items() if key[0] == label}
    scores["intervals"] = {key[1]: value for key, value in intervals.items() if key[0] is None}
    scores["baseline"] = _baseline(predicted, training_y)
    if by is not None:
        scores["groups"] = _by_group(replace(predicted, folds=np.zeros(len(by), int)), by)
    return {"n": len(predicted.y), **scores}


def _class_scores(predicted: Predicted) -> dict[str, Any]:
    from sklearn import metrics

    y, calls, labels = predicted.y, predicted.calls, list(range(len(predicted.classes)))
    won, pairs = np.zeros((2, len(labels)))
    for label, rows in predicted.contests():
        truth = y[rows] == label
        pairs[label] += (own := truth.sum() * (~truth).sum())
        won[label] += own * metrics.roc_auc_score(truth, predicted.values[rows, label])
    aucs = _ratio(won, pairs)
    precision, recall, f1, n = metrics.precision_recall_fscore_support(
        y, calls, labels=labels, average=None, zero_division=np.nan
    )
    rest = metrics.multilabel_confusion_matrix(y, calls, labels=labels)[:, 0]

    def matthews(truth: np.ndarray, guess: np.ndarray) -> float:
        return float(metrics.matthews_corrcoef(truth, guess)) if np.ptp(truth) and np.ptp(guess) else 0.0

    return {
        "auc": float(_mean(aucs)),
        "balanced_accuracy": float(_mean(recall)),
        "accuracy": float(metrics.accuracy_score(y, calls)),
        "mcc": matthews(y, calls),
        "log_loss": float(metrics.log_loss(y, predicted.values, labels=labels)),
        "classes": {
            name: {
                "n": int(n[i]),
                "recall": float(recall[i]),
                "specificity": float(_ratio(rest[i, 0], rest[i].sum())),
                "precision": float(precision[i]),
                "f1": float(f1[i]),
                "mcc": matthews((y == i) * 1, (calls == i) * 1),
                "auc": float(aucs[i]),
            }
            for i, name in enumerate(predicted.classes)
        },
        "confusion": {
            "labels": list(predicted.classes),
            "counts": metrics.confusion_matrix(y, calls, labels=labels).tolist(),
        },
    }


def _number_scores(predicted: Predicted) -> dict[str, Any]:
    from sklearn import metrics

    y, means = predicted.y, predicted.values[:, 0]
    return {
        "r2": float(metrics.r2_score(y, means)) if np.ptp(y) else np.nan,
        "mae": float(metrics.mean_absolute_error(y, means)),
        "rmse": float(metrics.root_mean_squared_error(y, means)),
    }


def _baseline(predicted: Predicted, training_y: np.ndarray) -> dict[str, Any]:
    """What always answering with the training samples' commonest class, or their mean, would score."""
    if predicted.classes:
        guess = np.bincount(training_y, minlength=len(predicted.classes)) / len(training_y)
        answer: Any = predicted.classes[guess.argmax()]
    else:
        guess = np.array([answer := float(training_y.mean())])
    constant = replace(predicted, values=np.tile(guess, (len(predicted.y), 1)))
    return {"prediction": answer, **_overall(constant, np.ones((1, len(predicted.y))))[0]}


def _overall(predicted: Predicted, members: np.ndarray) -> list[dict[str, float]]:
    """The scores of the samples that each row of `members` marks."""
    scores = weighted_scores(predicted, members.astype(float), each_class=False)
    return [{name: float(values[i]) for (_, name), values in scores.items()} for i in range(len(members))]


def _by_group(predicted: Predicted, by: pd.Series) -> dict[str, dict[str, float]]:
    codes, names = pd.factorize(by, sort=True)
    scores = {}
    for first in range(0, len(names), _GROUPS_AT_ONCE):
        batch = np.arange(first, min(first + _GROUPS_AT_ONCE, len(names)))
        rows = np.flatnonzero(np.isin(codes, batch))
        members = codes[rows] == batch[:, None]
        for name, size, own in zip(
            names[batch], members.sum(axis=1), _overall(predicted[rows], members), strict=True
        ):
            scores[str(name)] = {"n": int(size), **own}
    return scores


def _intervals(predicted: Predicted, groups: np.ndarray | None, seed: int) -> dict[Any, list[float]]:
    units = np.arange(len(predicted.y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    rng, n_units = np.random.default_rng(seed), units.max() + 1
    if n_units < 2:
        return {}
    step, batches = max(1, _CELLS_AT_ONCE // len(units)), []
    for done in range(0, N_RESAMPLES, step):
        draws = rng.integers(n_units, size=(min(step, N_RESAMPLES - done), n_units))
        repeats = np.array([np.bincount(draw, minlength=n_units) for draw in draws], float)
        scores = weighted_scores(predicted, repeats[:, units])
        batches.append(np.column_stack(list(scores.values())))
    bounds = pd.DataFrame(np.vstack(batches)).quantile([0.025, 0.975])
    intervals = {key: bounds[i].tolist() for i, key in enumerate(scores)}
    if predicted.classes:
        # Every resample of faultless calls is faultless, so those get the exact binomial bound instead.
        lowest = 0.025 ** (1 / pd.Series(units).groupby(predicted.y).nunique().min())
        for (_, name), interval in intervals.items():
            if name != "log_loss" and interval[0] >= 1 - 1e-12:
                interval[0] = float(2 * lowest - 1 if name == "mcc" else lowest)
    return intervals


def weighted_scores(
    predicted: Predicted, weights: np.ndarray, each_class: bool = True
) -> dict[Any, np.ndarray]:
    """The scores under each row of sample weights, keyed by (class or None, name).

    Calling scikit-learn for each of hundreds of resamples or groups would take longer than the fit.
    """
    y, total = predicted.y, weights.sum(axis=1)
    if not predicted.classes:
        errors, centred = y - predicted.values[:, 0], y - y[0]
        squares = weights @ centred**2
        spread = squares - (weights @ centred) ** 2 / total
        spread[spread < 1e-12 * squares] = 0  # what rounding leaves of a constant
        return {
            (None, "r2"): 1 - _ratio(weights @ errors**2, spread),
            (None, "mae"): weights @ np.abs(errors) / total,
            (None, "rmse"): np.sqrt(weights @ errors**2 / total),
        }
    truth, guess = (np.eye(len(predicted.classes))[codes] for codes in (y, predicted.calls))
    actual, called, hits = (weights @ columns for columns in (truth, guess, truth * guess))
    aucs, n = _weighted_aucs(predicted, weights), total[:, None]
    right = np.maximum(predicted.values[np.arange(len(y)), y], np.finfo(float).eps)
    spreads = [(counts * (n - counts)) for counts in (actual, called)]
    covariance = hits * n - actual * called
    scores: dict[Any, np.ndarray] = {
        (None, "auc"): _mean(aucs),
        (None, "balanced_accuracy"): _mean(_ratio(hits, actual)),
        (None, "accuracy"): hits.sum(axis=1) / total,
        (None, "mcc"): np.nan_to_num(
            _ratio(covariance.sum(axis=1), np.sqrt(spreads[0].sum(1) * spreads[1].sum(1)))
        ),
        (None, "log_loss"): weights @ -np.log(right) / total,
    }
    if each_class:
        columns = {
            "recall": _ratio(hits, actual),
            "specificity": 1 - _ratio(called - hits, n - actual),
            "precision": _ratio(hits, called),
            "f1": _ratio(2 * hits, actual + called),
            "mcc": np.nan_to_num(_ratio(covariance, np.sqrt(spreads[0] * spreads[1]))),
            "auc": aucs,
        }
        for i, label in enumerate(predicted.classes):
            scores |= {(label, name): values[:, i] for name, values in columns.items()}
    return scores


def _weighted_aucs(predicted: Predicted, weights: np.ndarray) -> np.ndarray:
    won, pairs = np.zeros((2, len(weights), len(predicted.classes)))
    for label, rows in predicted.contests():
        scores, truth = predicted.values[:, label], predicted.y[rows] == label
        own, others = rows[truth], rows[~truth][np.argsort(scores[rows[~truth]])]
        below = np.pad(weights[:, others].cumsum(axis=1), [(0, 0), (1, 0)])
        for side in _SIDES:  # a tie counts half
            beaten = below[:, np.searchsorted(scores[others], scores[own], side)]
            won[:, label] += (weights[:, own] * beaten).sum(axis=1) / 2
        pairs[:, label] += weights[:, own].sum(axis=1) * below[:, -1]
    return _ratio(won, pairs)


def _ratio(top: Any, bottom: Any) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def _mean(values: np.ndarray) -> np.ndarray:
    """The mean along the last axis of the values that are defined."""
    return _ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))
