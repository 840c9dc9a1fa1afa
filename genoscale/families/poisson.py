"""Counts of events, on the log scale."""

import math

import numpy as np

from genoscale.families.amounts import Amounts
from genoscale.families.base import NEVER, log_or_never, loss_kernel

_HIGHEST = 300.0  # sums of squares of such means stay finite
_LEAST_MEAN = 1e-3  # forests predict exactly 0, which would let one sample decide the whole loss


@loss_kernel
def _loss(
    y: np.ndarray,
    weights: np.ndarray,
    linear: np.ndarray,
    slopes: np.ndarray,
    losses: np.ndarray,
    extras: np.ndarray,
) -> None:
    for t in range(len(losses)):
        capped = min(linear[0, t], _HIGHEST)
        mean = math.exp(max(capped, NEVER))
        slopes[0, 0, t], slopes[1, 0, t] = y[0, t] - mean, mean
        losses[t] = mean + y[0, t] * (math.log(max(y[0, t], 1e-300)) - capped - 1)


class Poisson(Amounts):
    """The Poisson family needs counts or rates, which are never negative."""

    name = "poisson"
    loss = _loss
    exact_share = 1e-12

    def accepts(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def intercepts(self, mean: np.ndarray) -> np.ndarray:
        return log_or_never(mean)

    def saturated_loss(self, response: np.ndarray) -> np.ndarray:
        (y,) = response
        values, positions = np.unique(y, return_inverse=True)
        return y - y * log_or_never(y) + np.array([math.lgamma(value + 1) for value in values])[positions]

    def predictions(self, linear: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(linear, _HIGHEST))

    def prediction_losses(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.sample_losses(np.log(np.maximum(values, _LEAST_MEAN)), y)

    def scale(self, target: str) -> str:
        return f"the log of {target}"
