"""The one rule that chooses a variant and a size from a grid of fits."""

import math
from collections.abc import Sequence

import numpy as np

from genoscale.errors import GenoscaleError

Choice = tuple[int, int]

# How much held-out log-likelihood a larger model must gain: over the empty one, and over any other,
# unless that is more than a hundredth of all there is to gain.
_EMPTY_MARGIN, _MARGIN = 3.0, 2.0
# In standard errors: how clearly the best fit must beat the smallest size, and any other smaller one.
_OVER_SMALLEST, _OVER_SMALLER = 1.5, 0.25
# The share of the smallest size's loss that each further size must remove.
_PRICE = 0.005


def best(values: np.ndarray) -> Choice:
    """The ridge and size of the least value. Ties go to the smaller size."""
    values = np.asarray(values, float)
    if np.isnan(values).any():
        raise GenoscaleError("The criterion or held-out loss is NaN for some size.")
    s, r = divmod(int(values.T.argmin()), len(values))
    return r, s


def worth_trying(log_losses: np.ndarray, sizes: Sequence[int]) -> int:
    """How many sizes compete, given each one's held-out negative log-likelihood.

    Noise can win every fold, but only by a hair. So no size beyond the first that is nearly best is tried.
    """
    shortfall = log_losses - log_losses.min()
    margins = np.where(np.array(sizes) == 0, _EMPTY_MARGIN, min(_MARGIN, shortfall[0] / 100))
    return int(np.argmax(shortfall <= margins)) + 1


def best_of_folds(losses: np.ndarray) -> Choice:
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
