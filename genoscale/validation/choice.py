"""The one rule that chooses a variant and a size from a grid of fits."""

import math
from collections.abc import Sequence

import numpy as np

from genoscale.errors import GenoscaleError

Choice = tuple[int, int]

# A size is nearly the best within this much held-out log-likelihood, or this share of all there is to gain.
_MARGIN, _SHARE = 2.0, 0.005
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


def lean_or_broad(losses: np.ndarray, log_losses: np.ndarray, sizes: Sequence[int], bar: float) -> Choice:
    """A few features where they clearly explain the trait, and otherwise all the room there is, well shrunk.

    Weak signals are spread over many features, and cross-validation is too noisy to tell which few are best:
    a ridge averages them better. `losses` is folds by ridges by sizes, and `log_losses` their sums as negative
    log-likelihoods. `bar` is what the best of all the features could gain by chance, had it seen the labels.
    """
    totals, each = losses.sum(axis=0), log_losses.min(axis=0)
    nearly_best = each <= each.min() + max(_MARGIN, _SHARE * (each[0] - each.min()))
    ridge, size = best_of_folds(losses[..., : np.argmax(nearly_best) + 1])
    earned = (each[0] - log_losses[ridge, size]) / max(1, sizes[size] - sizes[0])
    most_explained = totals[ridge, size] <= totals[:, 0].min() / 2
    decisive = earned >= (bar if most_explained else 2 * bar) or each[-1] - log_losses[ridge, size] >= bar
    return (ridge, size) if decisive or len(totals) == 1 else (int(totals[:, -1].argmin()), len(sizes) - 1)


def lean(losses: np.ndarray) -> Choice:
    """For a loss that is no likelihood: the usual choice, among the sizes up to the first with 99% of the gain."""
    each = losses.sum(axis=0).min(axis=0)
    return best_of_folds(losses[..., : np.argmax(each <= each.min() + 0.01 * (each[0] - each.min())) + 1])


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
