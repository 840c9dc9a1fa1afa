"""The best-subset model on a pool, and the test of whether features outside the pool would improve it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import Any

import numpy as np
from scipy.special import chdtri

from genoscale.errors import GenoscaleError
from genoscale.solvers.families import FAMILIES
from genoscale.solvers.path import Fit, Path, fit_path
from genoscale.solvers.selection import best, best_of_folds, criterion_values, held_out_losses
from genoscale.workflow.learner import Choice, Chosen, Lesson, Trained
from genoscale.workflow.linear import Linear
from genoscale.workflow.settings import Settings

SIZES = tuple(range(31))
RIDGES = (0.1, 1.0, 10.0, 100.0, 1000.0)
# A weak ridge favours single causes, and a strong one averages of correlated features, so each has its own search.
_STRONG_RIDGE = 10.0
RIDGE_WITH_CRITERION = 0.1
# A feature from outside the pool must gain more than the best of all the features would, by chance, this often.
_FALSE_ALARMS = 0.01
# How much held-out log-likelihood a larger model must gain: over the empty one, and over any other,
# unless that is more than a hundredth of all there is to gain.
_EMPTY_MARGIN, _MARGIN = 3.0, 2.0
_COVARIATE_RANGE = 10.0


@dataclass(frozen=True)
class Subsets:
    """A path, made of a search for each band of ridges, and the fit on it that its own samples support.

    The whole matrix is rescanned with the residuals of that reference fit.
    """

    bands: list[Path]
    path: Path
    n_samples: int
    reference: Fit
    residuals: np.ndarray


@dataclass(frozen=True)
class SubsetLearner:
    sizes: tuple[int, ...]
    ridges: tuple[float, ...]
    select: str
    n_features: int

    @classmethod
    def of(cls, settings: Settings, family: str, n_features: int) -> "SubsetLearner":
        if settings.grid:
            raise GenoscaleError(
                "--grid sets the parameters of a scikit-learn model. Choose one with --model."
            )
        if settings.select == "sic" and family != "gaussian":
            raise GenoscaleError(f"--select sic is for the Gaussian family. Use gic for the {family} family.")
        ridges = settings.ridge or (RIDGES if settings.select == "cv" else (RIDGE_WITH_CRITERION,))
        return cls(settings.sparsity or SIZES, ridges, settings.select, n_features)

    @property
    def variants(self) -> list[dict[str, Any]]:
        return [{"ridge": ridge} for ridge in self.ridges]

    @property
    def validates(self) -> bool:
        return self.select == "cv" and len(self.sizes) * len(self.ridges) > 1

    def train(self, lesson: Lesson, pool: list[np.ndarray], starts: Sequence[Path] = ()) -> Trained:
        X, y, rows = _values(lesson, pool), lesson.y, lesson.rows
        ridges = [tuple(band) for _, band in groupby(self.ridges, lambda ridge: ridge >= _STRONG_RIDGE)]
        bands = [
            self._fit(lesson, X, self.sizes, band, lesson.covariates.shape[1], start)
            for band, start in zip_longest(ridges, starts)
        ]
        path = replace(bands[0], ridges=self.ridges, fits=tuple(fits for band in bands for fits in band.fits))
        losses = {
            fold: held_out_losses(path, X, y, lesson.judges(fold), lesson.weights) for fold in lesson.held_out
        }
        reference = path.fits[0][best(self._evidence(path, len(rows))[:1])[1]]
        residuals = FAMILIES[lesson.family].residuals(reference.linear(X)[rows], y[rows])
        if lesson.weights is not None:
            residuals *= lesson.weights[rows, None]
        return Trained(losses, Subsets(bands, path, len(rows), reference, residuals))

    def improve(self, lesson: Lesson, pool: list[np.ndarray], trained: Trained, n_new: int) -> Trained | None:
        """Refit if one of the lesson's last `n_new` features adds clearly to the reference fit."""
        n_terms, n_all = lesson.covariates.shape[1], len(lesson.pool_rows)
        support = trained.detail.reference.support
        features = np.concatenate([support[support >= n_terms] - n_terms, np.arange(n_all - n_new, n_all)])
        X = _values(lesson.only(features), pool)
        probe = self._fit(lesson, X, (0, 1), self.ridges[:1], X.shape[1] - n_new, None)
        if not best(self._evidence(probe, trained.detail.n_samples))[1]:
            return None
        return self.train(lesson, pool, trained.detail.bands)

    def criterion(self, trained: Trained) -> np.ndarray:
        return criterion_values(trained.detail.path, self.select, trained.detail.n_samples, self.n_features)

    def choose(self, trained: Trained, losses: np.ndarray) -> Choice:
        if self.select != "cv":
            return best(self.criterion(trained))
        if not self.validates:
            return 0, 0
        if not len(losses := losses[losses.any(axis=(1, 2))]):  # no inner fold could judge
            return best(self._evidence(trained.detail.path, trained.detail.n_samples))
        shortfall = np.maximum(losses.sum(axis=0).min(axis=0), np.finfo(float).tiny)
        if trained.detail.path.family == "gaussian":
            shortfall = trained.detail.n_samples / 2 * np.log(shortfall)
        shortfall -= shortfall.min()
        # Noise can win every fold, but only by a hair. So no size beyond the first that is nearly best is tried.
        margins = np.where(np.array(self.sizes) == 0, _EMPTY_MARGIN, min(_MARGIN, shortfall[0] / 100))
        return best_of_folds(losses[..., : np.argmax(shortfall <= margins) + 1])

    def conclude(self, lesson: Lesson, pool: list[np.ndarray], trained: Trained, choice: Choice) -> Chosen:
        fit, n_terms = trained.detail.path.fits[choice[0]][choice[1]], lesson.covariates.shape[1]
        features = np.sort(fit.support[fit.support >= n_terms]) - n_terms
        coefficients = np.zeros((n_terms + len(features), len(fit.intercept)))
        coefficients[np.searchsorted(np.append(np.arange(n_terms), features + n_terms), fit.support)] = (
            fit.coef
        )
        coefficients[:n_terms] *= _covariate_scales(lesson)[:, None]
        predictor = Linear(lesson.family, coefficients, fit.intercept)
        values = lesson.only(features).values(pool)[np.isin(lesson.folds, lesson.held_out)]
        return Chosen(features, predictor, predictor.predict(values))

    def _fit(
        self, lesson: Lesson, X: np.ndarray, sizes: Any, ridges: Any, n_forced: int, start: Path | None
    ) -> Path:
        # Logs and presence share a scale on which a rare feature should be shrunk more; raw values share none.
        return fit_path(
            X, lesson.y, lesson.family, sizes, ridges=ridges, rows=lesson.rows, weights=lesson.weights,
            forced=range(n_forced), standardize=lesson.transform == "none", start=start,
        )  # fmt: skip

    def _evidence(self, path: Path, n_samples: int) -> np.ndarray:
        """A criterion under which a feature must gain more than the best of all the features gains by chance."""
        parameters = max(1, len(path.fits[0][0].intercept) - 1)
        bar = chdtri(parameters, _FALSE_ALARMS / self.n_features) / parameters
        return criterion_values(path, lambda loss, p, k, n: 2 * loss + k * bar, n_samples, self.n_features)


def _covariate_scales(lesson: Lesson) -> np.ndarray:
    """Covariates are stretched to one wide range, so that their units do not matter and the ridge barely does."""
    ranges = np.ptp(lesson.covariates[lesson.rows], axis=0)
    return _COVARIATE_RANGE / np.where(ranges > 0, ranges, 1)


def _values(lesson: Lesson, pool: list[np.ndarray]) -> np.ndarray:
    return replace(lesson, covariates=lesson.covariates * _covariate_scales(lesson)).values(pool)
