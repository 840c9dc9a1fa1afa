"""The linear mixed model y = covariates + feature + genetic effect + noise, after Zhou and Stephens (2012).

The genetic effect has `ratio` times the noise's variance, times the kinship. Turned by the kinship's eigenvectors,
the samples are independent, and each has the weight 1 / (ratio * eigenvalue + 1).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genoscale.errors import GenoscaleError

# Everything is smooth in the log of the ratio, so it is computed on a grid and interpolated from five points.
_LOG_RATIOS = np.linspace(np.log(1e-5), np.log(1e5), 121)
_FINE = np.linspace(0, 4, 801)
_INTERPOLATION = np.vander(_FINE, 5) @ np.linalg.inv(np.vander(np.arange(5), 5))
_RATIOS_AT_ONCE, _PANEL = 2**22, 256
_EXPLAINED = 1e-5  # less than this of a feature's variance is rounding error


@dataclass(frozen=True)
class ScoreTest:
    """The test at the ratio of the model without the feature.

    A feature's weighted sum of squares is that of its products with the `panels`, each of which leaves out the
    first samples, where it is zero. Its product with the trait is that with `pull`.
    """

    panels: list[np.ndarray]
    pull: np.ndarray
    yy: float
    freedom: int

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each feature's effect, its standard error, and its squared partial correlation with the trait."""
        means = values.mean(axis=1, keepdims=True, dtype=np.float32 if values.itemsize < 8 else None)
        values, xx = (values - means).astype(np.float32, copy=False), np.zeros(len(values))
        for panel in self.panels:
            white = values[:, -len(panel) :] @ panel
            xx += np.einsum("ij,ij->i", white, white)
        explained = xx < _EXPLAINED**2 * np.einsum("ij,ij->i", values, values)
        return _effects(
            np.where(explained, np.nan, xx), (values @ self.pull).astype(float), self.yy, self.freedom
        )


@dataclass(frozen=True)
class MixedModel:
    """`y` and the orthonormal `covariates`, which include the intercept, are already turned."""

    eigenvalues: np.ndarray
    eigenvectors: np.ndarray
    y: np.ndarray
    covariates: np.ndarray

    @classmethod
    def of(cls, kinship: np.ndarray, y: np.ndarray, design: np.ndarray) -> "MixedModel":
        values, vectors = np.linalg.eigh(kinship)
        if values[0] < -0.1 * values[-1] or values[-1] <= 0:
            raise GenoscaleError(
                "The kinship is not a matrix of similarities: it has large negative eigenvalues."
            )
        spread = np.ptp(design, axis=0)
        basis, sizes, _ = np.linalg.svd(
            np.column_stack(
                [np.ones(len(y)), (design - design.mean(axis=0)) / np.where(spread > 0, spread, 1)]
            ),
            False,
        )
        basis = basis[:, sizes > 1e-9 * sizes[0]]
        left = y - basis @ (basis.T @ y)
        if len(y) < basis.shape[1] + 3 or left @ left < 1e-18 * (y @ y):
            raise GenoscaleError("The covariates leave nothing of the trait to explain. Use fewer.")
        return cls(np.maximum(values, 0), vectors, vectors.T @ left, vectors.T @ basis)

    @property
    def freedom(self) -> int:
        """With one feature in the model."""
        return len(self.y) - self.covariates.shape[1] - 1

    def _at(self, log_ratio: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """The roots of the weights, a basis of the weighted covariates, the residuals, and log |X'WX|."""
        roots = (np.exp(log_ratio) * self.eigenvalues + 1) ** -0.5
        basis, triangle = np.linalg.qr(roots[:, None] * self.covariates)
        y = roots * self.y
        return roots, basis, y - basis @ (basis.T @ y), 2 * np.log(np.abs(np.diagonal(triangle))).sum()

    @cached_property
    def _grid(self) -> tuple[np.ndarray, ...]:
        """Over the ratios: the residual sum of squares, log |V| and log |X'WX|."""
        found = [
            (left @ left, -2 * np.log(roots).sum(), det) for roots, _, left, det in map(self._at, _LOG_RATIOS)
        ]
        return tuple(np.array(found).T)

    def log_ratio(self, restricted: bool) -> float:
        """Of the model without a feature, by restricted or plain maximum likelihood."""
        yy, det_v, det_x = self._grid
        deviance = det_v + (
            det_x + (self.freedom + 1) * np.log(yy) if restricted else len(self.y) * np.log(yy)
        )
        return float(_at_least(deviance[None], _LOG_RATIOS[None])[0][0])

    def heritability(self, log_ratio: np.ndarray | float) -> np.ndarray:
        genetic = np.exp(log_ratio) * self.eigenvalues.mean()
        return genetic / (genetic + 1)

    def scorer(self, n_tests: int) -> ScoreTest:
        roots, basis, residuals, _ = self._at(self.log_ratio(restricted=False))
        whitening, n = self.eigenvectors * roots, len(roots)
        whitening -= whitening @ basis @ basis.T
        panels, pull = [whitening], (whitening @ residuals).astype(np.float32)
        if n_tests > 50 * n:  # a triangle with the same sums of squares nearly halves the work
            triangle = np.transpose(np.linalg.qr(whitening.T, "r"))
            panels = [triangle[start:, start : start + _PANEL] for start in range(0, n, _PANEL)]
        return ScoreTest(
            [np.array(one, np.float32, order="C") for one in panels],
            pull,
            residuals @ residuals,
            self.freedom,
        )

    def refit(self, values: np.ndarray) -> tuple[np.ndarray, ...]:
        """What a `ScoreTest` gives and the heritability, at each feature's own ratio by restricted likelihood."""
        turned = (values - values.mean(axis=1, keepdims=True, dtype=float)) @ self.eigenvectors
        squares, (xx, xy) = turned**2, np.empty((2, len(values), len(_LOG_RATIOS)))
        step = max(1, _RATIOS_AT_ONCE // self.covariates.size)
        for start in range(0, len(_LOG_RATIOS), step):
            grid = list(map(self._at, _LOG_RATIOS[own := slice(start, start + step)]))
            parts = turned @ np.hstack([roots[:, None] * basis for roots, basis, _, _ in grid])
            explained = np.square(parts).reshape(len(values), len(grid), -1).sum(axis=2)
            xx[:, own] = squares @ np.column_stack([one[0] ** 2 for one in grid]) - explained
            xy[:, own] = turned @ np.column_stack([roots * left for roots, _, left, _ in grid])
        yy, det_v, det_x = self._grid
        left = np.log(np.maximum(yy - xy**2 / xx, 1e-15 * yy))
        deviance = det_v + det_x + np.log(xx) + self.freedom * left
        beta, log_xx, left, log_ratio = _at_least(
            deviance, xy / xx, np.log(xx), left, np.broadcast_to(_LOG_RATIOS, xx.shape)
        )
        xx = np.exp(log_xx)
        return *_effects(xx, beta * xx, np.exp(left) + beta**2 * xx, self.freedom), self.heritability(
            log_ratio
        )


def _effects(
    xx: np.ndarray, xy: np.ndarray, yy: np.ndarray | float, freedom: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shares = np.minimum(xy**2 / (xx * yy), 1 - 1e-15)
    return xy / xx, np.sqrt(yy * (1 - shares) / (freedom * xx)), shares


def _at_least(deviance: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """The `others` where each row of the deviance is least, between the points of the grid."""
    rows = np.arange(len(deviance))[:, None]
    near = np.clip(deviance.argmin(axis=1) - 2, 0, deviance.shape[1] - 5)[:, None] + np.arange(5)
    weights = _INTERPOLATION[(deviance[rows, near] @ _INTERPOLATION.T).argmin(axis=1)]
    return [(one[rows, near] * weights).sum(axis=1) for one in others]
