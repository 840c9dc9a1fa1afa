"""What each fit on a path scores: its loss on held-out samples, or an information criterion."""

import math
from typing import Any

import numpy as np

from genoscale.criteria import Criterion, LinearSIC, as_criterion
from genoscale.errors import GenoscaleError
from genoscale.families.base import linear_of
from genoscale.solvers.design import dense
from genoscale.solvers.path import FitPath


def held_out_losses(path: FitPath, X: Any, y: Any, rows: Any, weights: Any = None) -> np.ndarray:
    """The summed loss of every fit on `rows`, ridges by sizes."""
    used = np.unique(np.concatenate([fit.support for fits in path.fits for fit in fits]))
    columns, y = dense(X[:, used])[rows].T.astype(float, order="C"), np.asarray(y)[rows]
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)[rows]
    losses = np.empty((len(path.ridges), len(path.sizes)))
    places = np.zeros(X.shape[1], int)
    places[used] = range(len(used))
    for r, fits in enumerate(path.fits):
        for s, fit in enumerate(fits):
            linear = linear_of((fit.coef.T @ columns[places[fit.support]]).T, fit.intercept)
            losses[r, s] = weights @ path.family.sample_losses(linear, y, weights)
    return losses


def criterion_values(
    path: FitPath, criterion: str | Criterion, n_samples: int, n_features: int
) -> np.ndarray:
    """A criterion for every fit, ridges by sizes. `n_features` is the number before any screening.

    The Gaussian likelihood grows without bound as a fit nears interpolation, which no penalty offsets. So
    Gaussian fits with more than `criterion_limit` features score infinity, except at the first size.
    """
    function, quadratic = as_criterion(criterion), path.family.quadratic
    if function is LinearSIC and not quadratic:
        raise GenoscaleError(
            f"The criterion 'sic' is for squared errors. Use 'gic' for the {path.family.name} family."
        )
    limit = criterion_limit(n_samples, n_features) if quadratic else np.inf
    values = np.full((len(path.ridges), len(path.sizes)), np.inf)
    for r, fits in enumerate(path.fits):
        for s, fit in enumerate(fits):
            if s == 0 or fit.n_free <= limit:
                value = n_samples * math.exp(2 * fit.loss / n_samples) if function is LinearSIC else fit.loss
                n_parameters = fit.n_free * parameters_each(path)
                values[r, s] = function(value, max(1, n_features), n_parameters, n_samples)
    return values


def parameters_each(path: FitPath) -> int:
    """Of a feature's coefficients for several classes, one is free to choose."""
    return max(1, path.fits[0][0].coef.shape[1] - 1)


def criterion_limit(n_samples: int, n_features: int) -> int:
    """The most features that a criterion can judge in a Gaussian fit: n / ln p, and at most n / 2."""
    return int(n_samples / max(2.0, math.log(max(1, n_features))))
