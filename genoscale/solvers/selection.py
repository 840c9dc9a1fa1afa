"""Choose a ridge and a size from a path, by an information criterion or by cross-validation."""

import math
from typing import Any

import numpy as np

from genoscale.criteria import Criterion, LinearSIC, as_criterion
from genoscale.errors import GenoscaleError
from genoscale.solvers.design import dense
from genoscale.solvers.families import FAMILIES
from genoscale.solvers.path import Path

# In standard errors: how clearly the best fit must beat the smallest size, and any other smaller one.
_OVER_SMALLEST, _OVER_SMALLER = 1.5, 0.25
# The share of the smallest size's loss that each further size must remove.
_PRICE = 0.005


def held_out_losses(path: Path, X: Any, y: Any, rows: Any, weights: Any = None) -> np.ndarray:
    """The summed loss of every fit on `rows`, ridges by sizes."""
    used = np.unique(np.concatenate([fit.support for fits in path.fits for fit in fits]))
    columns, y = dense(X[:, used])[rows].T.astype(float, order="C"), np.asarray(y)[rows]
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)[rows]
    losses = np.empty((len(path.ridges), len(path.sizes)))
    places = np.zeros(X.shape[1], int)
    places[used] = range(len(used))
    for r, fits in enumerate(path.fits):
        for s, fit in enumerate(fits):
            linear = (fit.coef.T @ columns[places[fit.support]]).T + fit.intercept
            losses[r, s] = weights @ FAMILIES[path.family].sample_loss(linear, y)
    return losses


def criterion_values(path: Path, criterion: str | Criterion, n_samples: int, n_features: int) -> np.ndarray:
    """A criterion for every fit, ridges by sizes. `n_features` is the number before any screening.

    The Gaussian likelihood grows without bound as a fit nears interpolation, which no penalty offsets. So
    Gaussian fits with more than `criterion_limit` features score infinity, except at the first size.
    """
    function, gaussian = as_criterion(criterion), path.family == "gaussian"
    if function is LinearSIC and not gaussian:
        raise GenoscaleError(
            f"The criterion 'sic' is for squared errors. Use 'gic' for the {path.family} family."
        )
    limit = criterion_limit(n_samples, n_features) if gaussian else np.inf
    values = np.full((len(path.ridges), len(path.sizes)), np.inf)
    for r, fits in enumerate(path.fits):
        for s, fit in enumerate(fits):
            if s == 0 or fit.n_free <= limit:
                value = n_samples * math.exp(2 * fit.loss / n_samples) if function is LinearSIC else fit.loss
                n_parameters = fit.n_free * max(1, len(fit.intercept) - 1)
                values[r, s] = function(value, max(1, n_features), n_parameters, n_samples)
    return values


def criterion_limit(n_samples: int, n_features: int) -> int:
    """The most features that a criterion can judge in a Gaussian fit: n / ln p, and at most n / 2."""
    return int(n_samples / max(2.0, math.log(max(1, n_features))))


def best(values: np.ndarray) -> tuple[int, int]:
    """The ridge and size of the least value. Ties go to the smaller size."""
    values = np.asarray(values, float)
    if np.isnan(values).any():
        raise GenoscaleError("The criterion or held-out loss is NaN for some size.")
    s, r = divmod(int(values.T.argmin()), len(values))
    return r, s


def best_of_folds(losses: np.ndarray) -> tuple[int, int]:
    """The ridge and size that cross-validation chooses, from losses of shape folds by ridges by sizes.

    Only fits that clearly beat the smallest size compete, so noise yields that size. The best of them then
    gives way to the smallest fit that it beats by no more than a fraction of a standard error.
    """
    losses = np.asarray(losses, float)
    means = losses.mean(axis=0)
    r, s = best(means)
    if len(losses) < 2:
        return r, s
    smallest = losses[:, means[:, 0].argmin(), 0]
    gains = smallest[:, None, None] - losses
    errors = _standard_error(gains)
    # Among many fits one is lucky, so each step along the path has a price; it fades as the folds agree.
    steps = np.arange(losses.shape[2])
    price = np.minimum(_PRICE * abs(smallest.mean()) * steps, errors * np.sqrt(steps))
    clear = gains.mean(axis=0) > price + _OVER_SMALLEST * errors
    # Winning in every fold and halving the loss is clear too, however uneven the folds are.
    clear |= (gains > 0).all(axis=0) & (gains.mean(axis=0) > abs(smallest.mean()) / 2)
    clear[:, 0] = True
    r, s = best(np.where(clear, means, np.inf))
    for smaller in range(s):
        ridge = int(means[:, smaller].argmin())
        excess = losses[:, ridge, smaller] - losses[:, r, s]
        if excess.mean() <= _OVER_SMALLER * _standard_error(excess):
            return ridge, smaller
    return r, s


def _standard_error(by_fold: np.ndarray) -> np.ndarray:
    return by_fold.std(axis=0, ddof=1) / math.sqrt(len(by_fold))
