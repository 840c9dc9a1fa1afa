"""What depth, the covariates or lineage would predict on their own, in the model's folds."""

from collections.abc import Callable

import numpy as np

from genoscale.cohort import Cohort
from genoscale.families.base import Family
from genoscale.solvers.path import fit_path
from genoscale.training.study import Study

_RIDGE = 1.0


def baseline_predictions(cohort: Cohort, study: Study) -> dict[str, np.ndarray]:
    """Out-of-fold predictions of the training samples, for each baseline that applies."""
    rows, family, matrix = study.training, study.target.family, cohort.matrix
    y, folds = study.target.values[rows], study.folds[rows]
    inputs: dict[str, Callable[[np.ndarray], np.ndarray]] = {}
    if cohort.suited.inherited and (levels := _relatives(cohort, study)) is not None:
        inputs["lineage"] = lambda learned: _of_relatives(family, y, levels[:, rows], learned)
    if cohort.suited.needs_samples:
        profile = matrix.profile[matrix.columns[rows]]
        closed = np.ptp(profile.total) < 0.01 * profile.total.max()
        inputs["depth"] = lambda learned: np.log1p(
            profile.depths if closed else profile.total / profile.least.min()
        )[:, None]
    if study.covariates:
        inputs["covariates"] = lambda learned: study.design[rows]
    weights = None if study.weights is None else study.weights[rows] / study.weights[rows].mean()
    return {name: _out_of_fold(family, y, folds, weights, make) for name, make in inputs.items()}


def _relatives(cohort: Cohort, study: Study) -> np.ndarray | None:
    """The inferred lineages come first, as each of the study's groups lies in one fold and so predicts nothing."""
    if cohort.lineages is not None or study.groups is None:
        return cohort.lineages
    return study.groups[None]


def _out_of_fold(
    family: Family,
    y: np.ndarray,
    folds: np.ndarray,
    weights: np.ndarray | None,
    make: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    values = np.empty((len(y), len(family.value_columns)))
    for fold in np.unique(folds):
        X = np.asfortranarray(make(learned := folds != fold), np.float32)
        path = fit_path(
            X,
            y,
            family,
            0,
            ridges=_RIDGE,
            rows=np.flatnonzero(learned),
            weights=weights,
            forced=range(X.shape[1]),
        )
        values[~learned] = family.predictions(path.fits[0][0].linear(X[~learned]))
    return values


def _of_relatives(family: Family, y: np.ndarray, levels: np.ndarray, learned: np.ndarray) -> np.ndarray:
    """The mean label of each sample's other relatives. A group with few of them leans on the group around it."""
    labels = np.zeros((len(y), len(family.coefficient_columns)))
    labels[learned] = family.label_scores(y[learned])
    labels[learned] -= labels[learned].mean(axis=0)
    means = np.zeros_like(labels)
    for groups in levels:
        sums = np.column_stack([np.bincount(groups, column)[groups] for column in labels.T]) - labels
        means = (sums + means) / (np.bincount(groups, learned)[groups] - learned + 1)[:, None]
    return means
