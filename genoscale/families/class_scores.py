"""Scores of predicted classes, under many rows of sample weights at once. scikit-learn is their oracle in the tests."""

from typing import Any

import numpy as np

from genoscale.families.base import Predicted, Scores, ratio

_SIDES: Any = ("left", "right")


def class_scores(
    classes: tuple[str, ...], predicted: Predicted, calls: np.ndarray, weights: np.ndarray, each_class: bool
) -> Scores:
    y, total = predicted.y.astype(int), weights.sum(axis=1)
    truth, guess = (np.eye(len(classes))[codes] for codes in (y, calls))
    actual, called, hits = (weights @ columns for columns in (truth, guess, truth * guess))
    aucs, n = _aucs(predicted, weights), total[:, None]
    right = np.maximum(predicted.values[np.arange(len(y)), y], np.finfo(float).eps)
    spreads = [(counts * (n - counts)) for counts in (actual, called)]
    covariance = hits * n - actual * called
    scores: Scores = {
        (None, "auc"): _mean(aucs),
        (None, "balanced_accuracy"): _mean(ratio(hits, actual)),
        (None, "accuracy"): hits.sum(axis=1) / total,
        (None, "mcc"): np.nan_to_num(
            ratio(covariance.sum(axis=1), np.sqrt(spreads[0].sum(1) * spreads[1].sum(1)))
        ),
        (None, "log_loss"): weights @ -np.log(right) / total,
    }
    if each_class:
        columns = {
            "recall": ratio(hits, actual),
            "specificity": 1 - ratio(called - hits, n - actual),
            "precision": ratio(hits, called),
            "f1": ratio(2 * hits, actual + called),
            "mcc": np.nan_to_num(ratio(covariance, np.sqrt(spreads[0] * spreads[1]))),
            "auc": aucs,
        }
        for i, label in enumerate(classes):
            scores |= {(label, name): values[:, i] for name, values in columns.items()}
    return scores


def contests(truth: np.ndarray, folds: np.ndarray, may_pool: bool = True) -> list[np.ndarray]:
    """The samples of each fold that has both sides of `truth`; or else all samples, if they have both.

    AUC compares samples only within a fold, since models differ between folds. Pooled, a set of models
    that predict nothing would score below 0.5.
    """
    for candidates in (
        [np.flatnonzero(folds == fold) for fold in np.unique(folds)],
        [np.arange(len(truth))] * may_pool,
    ):
        if mixed := [rows for rows in candidates if 0 < truth[rows].sum() < len(rows)]:
            return mixed
    return []


def _aucs(predicted: Predicted, weights: np.ndarray) -> np.ndarray:
    won, pairs = np.zeros((2, len(weights), predicted.values.shape[1]))
    for label, scores in enumerate(predicted.values.T):
        for rows in contests(predicted.y == label, predicted.folds, predicted.may_pool):
            truth = predicted.y[rows] == label
            own, others = rows[truth], rows[~truth][np.argsort(scores[rows[~truth]])]
            below = np.pad(weights[:, others].cumsum(axis=1), [(0, 0), (1, 0)])
            for side in _SIDES:  # a tie counts half
                beaten = below[:, np.searchsorted(scores[others], scores[own], side)]
                won[:, label] += (weights[:, own] * beaten).sum(axis=1) / 2
            pairs[:, label] += weights[:, own].sum(axis=1) * below[:, -1]
    return ratio(won, pairs)


def _mean(values: np.ndarray) -> np.ndarray:
    """The mean along the last axis of the values that are defined."""
    return ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))


def stretch(interval: list[float], floor: list[float], least: float = 0, most: float = 1) -> None:
    """Make an interval cover another, within the range of its score."""
    interval[:] = max(least, min(interval[0], floor[0])), min(most, max(interval[1], floor[1]))


def share_interval(share: float, n: float) -> list[float]:
    """Wilson's 95% interval, which unlike resampling has a width where all samples agree."""
    z = 1.96**2 / n
    margin = np.sqrt(z * share * (1 - share) + z * z / 4)
    return [float((share + z / 2 + side * margin) / (1 + z)) for side in (-1, 1)]


def auc_interval(auc: float, positives: float, negatives: float) -> list[float]:
    """The AUCs from which `auc` is within 1.96 standard errors, by Hanley and McNeil's variance."""
    truths, others = np.linspace(0, 1, 2001), (positives + negatives) / 2 - 1
    shape = 1 + max(others, 0) * ((1 - truths) / (2 - truths) + truths / (1 + truths))
    near = truths[
        np.abs(truths - auc) <= 1.96 * np.sqrt(truths * (1 - truths) * shape / (positives * negatives))
    ]
    return [float(near.min(initial=auc)), float(near.max(initial=auc))]
