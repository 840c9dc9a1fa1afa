"""The best-subset model on a pool, and the test of whether features outside the pool would improve it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.families.base import Family
from genoscale.learners.base import Chosen, Learner, Pieces, TrainingSet, chance_bar
from genoscale.learners.linear import Linear
from genoscale.settings.fitting import Settings
from genoscale.solvers.path import Fit, FitPath, fit_path
from genoscale.solvers.search import EVERY_SIZE_TO
from genoscale.validation.choice import Choice, best, lean_or_broad
from genoscale.validation.losses import criterion_values, held_out_losses, parameters_each
from genoscale.validation.tasks import Trained

SIZES = tuple(range(31))
RIDGES = (0.1, 1.0, 10.0, 100.0, 1000.0)
# A weak ridge favours single causes, and a strong one averages of correlated features, so each has its own search.
_STRONG_RIDGE = 10.0
RIDGE_WITH_CRITERION = 0.1
_COVARIATE_RANGE = 10.0
_KEPT = 0.75  # of a squared correlation


@dataclass(frozen=True)
class Subsets:
    """A path, made of a search for each band of ridges, and the fit on it that its own samples support.

    The whole matrix is rescanned with the residuals of that reference fit.
    """

    bands: list[FitPath]
    path: FitPath
    n_samples: int
    reference: Fit
    residuals: np.ndarray
    settled: bool = False


@dataclass(frozen=True)
class SubsetLearner(Learner[Subsets]):
    sizes: tuple[int, ...]
    ridges: tuple[float, ...]
    select: str
    n_features: int
    refines = True

    @classmethod
    def of(cls, settings: Settings, family: Family, n_features: int) -> "SubsetLearner":
        if settings.grid:
            raise GenoscaleError(
                "--grid sets the parameters of a scikit-learn model. Choose one with --model."
            )
        if settings.select == "sic" and not family.quadratic:
            raise GenoscaleError(
                f"--select sic is for the Gaussian family. Use gic for the {family.name} family."
            )
        ridges = settings.ridge or (RIDGES if settings.select == "cv" else (RIDGE_WITH_CRITERION,))
        return cls(_thinned(settings.sparsity or SIZES), ridges, settings.select, n_features)

    @property
    def variants(self) -> list[dict[str, Any]]:
        return [{"ridge": ridge} for ridge in self.ridges]

    @property
    def validates(self) -> bool:
        return self.select == "cv" and super().validates

    def train(
        self, training_set: TrainingSet, pool: Pieces, starts: Sequence[FitPath] = ()
    ) -> Trained[Subsets]:
        X, y, rows = _values(training_set, pool), training_set.y, training_set.rows
        ridges = [tuple(band) for _, band in groupby(self.ridges, lambda ridge: ridge >= _STRONG_RIDGE)]
        bands = [
            self._fit(training_set, X, self.sizes, band, training_set.covariates.shape[1], start)
            for band, start in zip_longest(ridges, starts)
        ]
        path = replace(bands[0], ridges=self.ridges, fits=tuple(fits for band in bands for fits in band.fits))
        losses = {
            fold: held_out_losses(path, X, y, training_set.judges(fold), training_set.weights)
            for fold in training_set.held_out
        }
        reference = path.fits[0][best(self._evidence(path, len(rows))[:1])[1]]
        weights = None if training_set.weights is None else training_set.weights[rows]
        residuals = training_set.family.residuals(reference.linear(X)[rows], y[rows], weights)
        residuals = residuals if weights is None else residuals * weights[:, None]
        return Trained(Subsets(bands, path, len(rows), reference, residuals), losses)

    def improve(
        self, training_set: TrainingSet, fits: Subsets, n_new: int, pool: Pieces
    ) -> Trained[Subsets] | None:
        n_terms, n_all = training_set.covariates.shape[1], len(training_set.pool_rows)
        support = fits.reference.support
        features = np.concatenate([support[support >= n_terms] - n_terms, np.arange(n_all - n_new, n_all)])
        X = _values(training_set.only(features), pool)
        probe = self._fit(training_set, X, (0, 1), self.ridges[:1], X.shape[1] - n_new, None)
        if not best(self._evidence(probe, fits.n_samples))[1]:
            return None
        trained = self.train(training_set, pool, fits.bands)
        old, new = fits.reference, trained.fits.reference
        # At the largest size a new feature must push another out, and may then gain little or nothing.
        settled = new.size == old.size and 2 * (old.loss - new.loss) < self._bar(fits.path)
        settled = settled or _ask_the_same(
            fits.residuals, trained.fits.residuals, X[training_set.rows, -n_new:]
        )
        return replace(trained, fits=replace(trained.fits, settled=settled))

    def is_settled(self, fits: Subsets) -> bool:
        return fits.settled

    def residuals(self, fits: Subsets) -> np.ndarray:
        return fits.residuals

    def criterion(self, fits: Subsets) -> np.ndarray | None:
        return (
            None
            if self.select == "cv"
            else criterion_values(fits.path, self.select, fits.n_samples, self.n_features)
        )

    def choose(self, fits: Subsets, losses: np.ndarray) -> Choice:
        if (values := self.criterion(fits)) is not None:
            return best(values)
        if not self.validates:
            return 0, 0
        if not len(losses := losses[losses.any(axis=(1, 2))]):  # no inner fold could judge
            return best(self._evidence(fits.path, fits.n_samples))
        totals = np.maximum(losses.sum(axis=0), np.finfo(float).tiny)
        log_losses = fits.n_samples / 2 * np.log(totals) if fits.path.family.quadratic else totals
        return lean_or_broad(losses, log_losses, self.sizes, self._bar(fits.path) / 2)

    def conclude(self, training_set: TrainingSet, fits: Subsets, choice: Choice, pool: Pieces) -> Chosen:
        fit, n_terms = fits.path.fits[choice[0]][choice[1]], training_set.covariates.shape[1]
        features = np.sort(fit.support[fit.support >= n_terms]) - n_terms
        coefficients = np.zeros((n_terms + len(features), fit.coef.shape[1]))
        coefficients[np.searchsorted(np.append(np.arange(n_terms), features + n_terms), fit.support)] = (
            fit.coef
        )
        coefficients[:n_terms] *= _covariate_scales(training_set)[:, None]
        return Chosen(features, Linear(training_set.family, coefficients, fit.intercept))

    def _fit(
        self,
        training_set: TrainingSet,
        X: np.ndarray,
        sizes: Any,
        ridges: Any,
        n_forced: int,
        start: FitPath | None,
    ) -> FitPath:
        return fit_path(
            X,
            training_set.y,
            training_set.family,
            sizes,
            ridges=ridges,
            rows=training_set.rows,
            weights=training_set.weights,
            forced=range(n_forced),
            standardize=_units(training_set, X),
            start=start,
        )

    def _bar(self, path: FitPath) -> float:
        return chance_bar(parameters_each(path), self.n_features)

    def _evidence(self, path: FitPath, n_samples: int) -> np.ndarray:
        """A criterion under which each feature must clear the bar."""
        price = self._bar(path) / parameters_each(path)
        return criterion_values(path, lambda loss, p, k, n: 2 * loss + k * price, n_samples, self.n_features)


def _ask_the_same(old: np.ndarray, new: np.ndarray, candidates: np.ndarray) -> bool:
    """Whether the new residuals are like the old, and most of a rescan's candidates are as close to them.

    Those candidates were then no near-copies of what was added, and so hid nothing better.
    """
    old, new = (one / (np.linalg.norm(one) or 1) for one in (old, new))
    centred = candidates - candidates.mean(axis=0, dtype=float)
    before, after = (np.square(centred.T @ one).sum(axis=1) for one in (old, new))
    return bool(np.vdot(old, new) ** 2 > _KEPT and np.mean(after > _KEPT * before) > 0.5)


def _thinned(sizes: tuple[int, ...]) -> tuple[int, ...]:
    """Far into a long list of sizes, those within a tenth of each other cannot be told apart.

    >>> _thinned(tuple(range(71)))[48:]
    (48, 49, 50, 56, 62, 69, 70)
    """
    kept = list(sizes[: EVERY_SIZE_TO + 1])
    for size in sizes[EVERY_SIZE_TO + 1 :]:
        if 10 * size > 11 * kept[-1] or size == sizes[-1]:
            kept.append(size)
    return tuple(kept)


def _covariate_scales(training_set: TrainingSet) -> np.ndarray:
    """Covariates are stretched to one wide range, so that their units do not matter and the ridge barely does."""
    ranges = np.ptp(training_set.covariates[training_set.rows], axis=0)
    return _COVARIATE_RANGE / np.where(ranges > 0, ranges, 1)


def _values(training_set: TrainingSet, pool: Pieces) -> np.ndarray:
    return replace(training_set, covariates=training_set.covariates * _covariate_scales(training_set)).values(
        pool
    )


def _units(training_set: TrainingSet, X: np.ndarray) -> bool | np.ndarray:
    """What the ridge takes for one unit of each column.

    On a common scale a rare feature is shrunk more, but one that is always high, and so has a narrow log, is not.
    """
    transform, n_terms = training_set.transform, training_set.covariates.shape[1]
    if not transform.common_scale or transform.presence_only or X.dtype == np.uint8 or X.shape[1] == n_terms:
        return not transform.common_scale
    learned = X.T[n_terms:].take(training_set.rows, axis=1)
    ranges = learned.max(axis=1) - learned.min(axis=1)
    return np.append(np.ones(n_terms), np.minimum(ranges / transform.least_range(ranges), 1))
