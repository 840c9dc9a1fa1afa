"""Least squares."""

import numpy as np

from genoscale.families.amounts import Amounts
from genoscale.families.base import loss_kernel
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import Settings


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
        miss = y[0, t] - linear[0, t]
        slopes[0, 0, t], slopes[1, 0, t], losses[t] = miss, 1.0, 0.5 * miss * miss


class Gaussian(Amounts):
    """The Gaussian family takes any numbers."""

    name = "gaussian"
    loss = _loss
    quadratic = True
    exact_share = 1e-20

    @classmethod
    def suits(cls, column: TargetColumn, settings: Settings) -> bool:
        return True

    def intercepts(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def sample_losses(
        self, linear: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Squared errors."""
        return 2 * super().sample_losses(linear, y)

    def predictions(self, linear: np.ndarray) -> np.ndarray:
        return linear

    def prediction_losses(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.sample_losses(values, y)
