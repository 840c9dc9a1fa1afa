"""The built-in losses: what each makes of linear predictors, which are samples by outputs."""

import math
from abc import ABC, abstractmethod

import numpy as np

from genoscale.errors import GenoscaleError

# A linear predictor this far below another stands for a probability of zero.
NEVER = -40.0
# The log loss of a probability of one rounding error, at which scikit-learn clips too.
_WORST_LOG_LOSS = -math.log(np.finfo(float).eps)


class Family(ABC):
    name: str

    @abstractmethod
    def mean(self, linear: np.ndarray) -> np.ndarray:
        """Fitted means or probabilities, samples by outputs."""

    @abstractmethod
    def sample_loss(self, linear: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The held-out loss of each sample."""

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray:
        """The linear predictors that give these means."""

    def observed(self, y: np.ndarray, n_outputs: int) -> np.ndarray:
        """The target on the scale of `mean`, samples by outputs."""
        return np.asarray(y, float)[:, None]

    def residuals(self, linear: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Observed minus fitted, samples by outputs."""
        return self.observed(y, linear.shape[1]) - self.mean(linear)

    def accepts(self, y: np.ndarray) -> np.ndarray:
        """Which values of the target are possible."""
        return np.isfinite(y)

    def check(self, y: np.ndarray) -> None:
        if not np.isfinite(y).all():
            raise GenoscaleError("The target y contains NaN or infinity.")
        if not (possible := self.accepts(y)).all():
            raise GenoscaleError(
                f"The target y holds {y[~possible][0]:g}, which is not valid. {self.__doc__}"
            )


class Gaussian(Family):
    """The Gaussian family takes any numbers."""

    name = "gaussian"

    def mean(self, linear: np.ndarray) -> np.ndarray:
        return linear

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def sample_loss(self, linear: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (y - linear[:, 0]) ** 2


class Binomial(Family):
    """The binomial family takes 0 and 1."""

    name = "binomial"

    def mean(self, linear: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, -linear))

    def link(self, mean: np.ndarray) -> np.ndarray:
        return _log(mean) - _log(1 - mean)

    def sample_loss(self, linear: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.minimum(np.logaddexp(0, np.where(y, -linear[:, 0], linear[:, 0])), _WORST_LOG_LOSS)

    def accepts(self, y: np.ndarray) -> np.ndarray:
        return (y == 0) | (y == 1)


class Multinomial(Family):
    """The multinomial family takes the class codes 0, 1, 2 and so on."""

    name = "multinomial"

    def mean(self, linear: np.ndarray) -> np.ndarray:
        odds = np.exp(linear - linear.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return _log(mean)

    def sample_loss(self, linear: np.ndarray, y: np.ndarray) -> np.ndarray:
        right = self.mean(linear)[np.arange(len(linear)), np.asarray(y, int)]
        return np.minimum(-_log(right), _WORST_LOG_LOSS)

    def observed(self, y: np.ndarray, n_outputs: int) -> np.ndarray:
        return (np.asarray(y)[:, None] == np.arange(n_outputs)).astype(float)

    def accepts(self, y: np.ndarray) -> np.ndarray:
        return (y >= 0) & (y == np.floor(y))


class Poisson(Family):
    """The Poisson family takes counts or rates, which are never negative."""

    name = "poisson"

    def mean(self, linear: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(linear, 300))  # sums of squares of these stay finite

    def link(self, mean: np.ndarray) -> np.ndarray:
        return _log(mean)

    def sample_loss(self, linear: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Half the deviance."""
        y = np.asarray(y, float)
        return self.mean(linear)[:, 0] - y + y * (_log(y) - np.minimum(linear[:, 0], 300))

    def accepts(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def saturated_loss(self, y: np.ndarray) -> np.ndarray:
        """Each sample's negative log-likelihood when its mean is its own value."""
        values, positions = np.unique(y, return_inverse=True)
        return y - y * _log(y) + np.array([math.lgamma(value + 1) for value in values])[positions]


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(values, out=np.full(np.shape(values), NEVER), where=values > 0)


FAMILIES: dict[str, Family] = {
    family.name: family for family in (Gaussian(), Binomial(), Multinomial(), Poisson())
}
