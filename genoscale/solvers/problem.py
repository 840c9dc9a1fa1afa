"""One training set and loss, in the standard units in which the search works."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from genoscale.families.base import NEVER, Family, extras_block, linear_of
from genoscale.solvers import merging, newton
from genoscale.solvers.design import Design, dense

# Within these, a wider search and tighter fits cost only milliseconds.
_FEW_FEATURES, _FEW_SAMPLES = 32, 2000
# A pass over fewer bytes than this is too quick to be worth avoiding.
_CACHE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Fit:
    """A model on the original scale. `loss` is its negative log-likelihood, without the ridge.

    `size` counts the free features, or groups, in `support`; `n_free` counts their columns. The family's extras come
    last in `intercept`, and have no coefficients.
    """

    support: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    loss: float
    size: int
    n_free: int

    def linear(self, X: Any) -> np.ndarray:
        """Linear predictors, samples by outputs."""
        return linear_of(dense(X[:, self.support]) @ self.coef, self.intercept)


class State(NamedTuple):
    """A fit in standard units. Its support lists the intercept, the forced features, then the free ones."""

    support: np.ndarray
    beta: np.ndarray
    objective: float
    loss: float
    slopes: np.ndarray
    extras: np.ndarray
    merged: tuple[merging.Merged, np.ndarray] | None = None  # the samples' kinds, and their slopes


class Problem:
    """Features have unit variance, weights average 1, and a Gaussian target has unit variance too."""

    def __init__(
        self,
        X: Any,
        response: np.ndarray,
        family: Family,
        rows: np.ndarray,
        weights: np.ndarray,
        forced: np.ndarray,
        groups: np.ndarray | None,
        standardize: bool | np.ndarray,
    ) -> None:
        self.family, self.groups, self.quadratic = family, groups, family.quadratic
        self._kernels = family.loss.address, family.hessian and family.hessian.address, family.quadratic
        self._unit_weight = float(weights.mean())
        self.weights = weights / self._unit_weight
        self.design = design = Design(X, rows, self.weights)
        self.small = design.n_features - len(forced) <= _FEW_FEATURES and design.n_samples <= _FEW_SAMPLES
        self.fixed = np.append(design.n_features, forced)
        merges = family.separable and not family.quadratic and design.n_samples >= merging.FEWEST_SAMPLES
        self._merges_below = np.inf if merges else 0
        self._set_target(response)
        units = np.append(standardize, 1) if np.ndim(standardize) else design.scale if standardize else 1
        self._ridge_shape = (units / design.scale) ** 2.0
        self._ridge_shape[-1] = 0
        self._at_zero: np.ndarray | None = None
        self.expected = self.fixed[:0]  # the features likely to enter next
        self._penalties: dict[float, np.ndarray] = {}

        self.free = design.varies.copy()
        self.free[self.fixed] = False
        if groups is None:
            distinct = design.distinct(
                np.append(forced, np.flatnonzero(self.free)), units is not design.scale
            )
            self.free &= np.bincount(distinct, minlength=len(self.free)) > 0

    def _set_target(self, response: np.ndarray) -> None:
        self._present = self.family.learnable(response)
        self._y_centre, self._y_scale = 0.0, 1.0
        y = np.ascontiguousarray(response if self._present.all() else response[self._present])
        self.constant = bool((y == y[:, :1]).all())
        mean = y[:, 0] if self.constant else (y * self.weights).mean(axis=1)
        if self.quadratic:
            self._y_centre = float(mean[0])
            self._y_scale = math.sqrt(((y - mean) ** 2 * self.weights).mean()) or 1.0
            y, mean = (y - mean) / self._y_scale, np.zeros(1)
        self._loss_offset = float(self.weights @ self.family.saturated_loss(y))
        self._y, self._null_beta = y, self.family.intercepts(mean)
        # Each refit starts from the extras of the one before.
        self.null_loss, self._extras = 0.0, self.family.first_extras(mean)
        if not self.constant:
            self.null_loss = self._minimise(
                self.fixed[:1], self._null_beta[:, None].copy(), np.zeros(1), np.inf
            ).loss
            self.constant = self.null_loss <= 0
        self.perfect = self.null_loss * self.family.exact_share

    def penalty(self, ridge: float) -> np.ndarray:
        """The ridge on each feature. A trace of one keeps coefficients finite on separable data."""
        if ridge not in self._penalties:
            trace = 0.0 if self.quadratic else 1e-8 * self.null_loss
            penalty = np.maximum(self._ridge_shape * (ridge / self._unit_weight), trace)
            penalty[-1] = 0
            self._penalties[ridge] = penalty
        return self._penalties[ridge]

    def empty(self, ridge: float) -> State:
        """The fit without free features."""
        beta = np.zeros((len(self._null_beta), len(self.fixed)))
        beta[:, 0] = self._null_beta
        if self.constant:
            return State(self.fixed, beta, 0.0, 0.0, np.empty(0), self._extras)
        return self.refit(self.fixed, beta, ridge)

    def refit(self, support: np.ndarray, beta: np.ndarray, ridge: float, to_beat: float = np.inf) -> State:
        """Minimise on a support, from `beta`. The objective is infinite if `to_beat` proved out of reach."""
        return self._minimise(support, beta.copy(), self.penalty(ridge)[support], to_beat)

    def _minimise(self, support: np.ndarray, beta: np.ndarray, penalty: np.ndarray, to_beat: float) -> State:
        columns, rows, y, weights = (
            self.design.exact.values,
            self.design.exact_rows(support),
            self._y,
            self.weights,
        )
        kinds = None
        if len(support) < self._merges_below:
            if kinds := merging.merged(columns, rows, y, weights):
                columns, rows, y, weights = kinds.columns, np.arange(len(rows)), kinds.y, kinds.weights
            else:
                self._merges_below = len(support)
        slopes, extras = np.empty((2, len(beta), len(weights)), np.float32), extras_block(self._extras)
        data = *self._kernels, len(self._extras) or None, columns, rows, y, weights
        objective, loss = newton.minimise(
            *data, penalty, beta, extras, to_beat, 1e-13 if self.small else 1e-7, slopes
        )
        if objective < np.inf:
            self._extras = extras[0]
        if not self.family.has_intercept:
            beta[:, 0] = 0
        if kinds and objective < np.inf:
            return State(support, beta, objective, loss, kinds.spread(slopes), extras[0], (kinds, slopes))
        return State(support, beta, objective, loss, slopes, extras[0])

    def gradient(self, state: State) -> np.ndarray:
        """The negative gradient for every feature. The support's correlations are shelved on the way."""
        design, support = self.design, state.support[1:]
        # A Gaussian gradient follows from the correlations, until the fit is so close that they cancel.
        if not self.quadratic or design.columns.nbytes < _CACHE_BYTES or state.loss < 1e-6 * self.null_loss:
            return design.scan(state.slopes[0], design.features, support)
        shelf = design.correlations
        if self._at_zero is None:
            self._at_zero = design.scan((self._y * self.weights).astype("f4"), design.features, support)
        elif shelf.lacking(support):
            # A pass is bound by memory, so a few more rows cost little and often spare the next one.
            design.scan(state.slopes[0, :0], design.features, np.append(support, self.expected))
        fitted = (state.beta[:, 1:] * design.n_samples).astype(np.float32) @ shelf.values[
            shelf.places[support]
        ]
        return self._at_zero - fitted

    def size(self, support: np.ndarray) -> int:
        free = support[len(self.fixed) :]
        return len(free) if self.groups is None else len(set(self.groups[free].tolist()))

    def to_fit(self, state: State) -> Fit:
        order = state.support.argsort()[:-1]
        support = state.support[order]
        unit = self._y_scale * self.family.unit(state.extras)
        coef = (state.beta.take(order, axis=1) * (unit / self.design.scale[support])).T
        intercept = state.beta[:, 0] * unit + self._y_centre - self.design.centre[support] @ coef
        if len(state.extras):
            intercept = np.append(intercept, state.extras)
        elif len(state.beta) < len(self._present):
            known = coef, intercept
            coef, intercept = np.zeros((len(support), len(self._present))), np.full(len(self._present), NEVER)
            coef[:, self._present], intercept[self._present] = known
        if self.quadratic:
            n = self.design.n_samples
            variance = max(2 * state.loss / n, 1e-20)
            loss = n / 2 * (math.log(variance) + 2 * math.log(self._y_scale))
        else:
            loss = state.loss + self._loss_offset
        n_free = len(state.support) - len(self.fixed)
        return Fit(support, coef, intercept, loss * self._unit_weight, self.size(state.support), n_free)

    def objective(self, fit: Fit, ridge: float) -> float:
        """What `from_fit(fit, ridge).objective` would be, without a pass over the samples."""
        loss, n = fit.loss / self._unit_weight - self._loss_offset, self.design.n_samples
        if self.quadratic:
            loss = n / 2 * math.exp(2 * (loss / n - math.log(self._y_scale)))
        unit = self._y_scale * self.family.unit(fit.intercept[len(self._present) :])
        beta = fit.coef.T * (self.design.scale[fit.support] / unit)
        return loss + float((beta**2 @ self.penalty(ridge)[fit.support]).sum()) / 2

    def from_fit(self, fit: Fit, ridge: float) -> State:
        """The inverse of `to_fit`, brought to the minimum."""
        is_fixed = np.zeros(len(self.free), bool)
        is_fixed[self.fixed] = True
        order = np.argsort(~is_fixed[fit.support], kind="stable")
        support, coef = fit.support[order], fit.coef[order][:, self._present]
        intercept, self._extras = np.split(fit.intercept, [len(self._present)])
        intercept = intercept[self._present] + self.design.centre[support] @ coef - self._y_centre
        beta = np.vstack([intercept, coef * self.design.scale[support, None]]).T
        beta /= self._y_scale * self.family.unit(self._extras)
        return self.refit(np.append(self.fixed[0], support), beta, ridge)
