"""The best subset under the user's own objective, `loss(params, (X, y))`, on a pool."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from genoscale.criteria import as_criterion
from genoscale.errors import GenoscaleError
from genoscale.families.base import Family, ratio
from genoscale.layers import Constraints
from genoscale.learners.base import Chosen, Learner, Pieces, TrainingSet, chance_bar
from genoscale.learners.linear import Linear
from genoscale.scan.plugin import Plugin
from genoscale.settings.fitting import Settings
from genoscale.solvers.objective.oracle import Function, Oracle, make_oracle, value_of
from genoscale.solvers.objective.scope import scope
from genoscale.solvers.objective.task import Solution, Task, solve_path
from genoscale.validation.choice import Choice, best, lean
from genoscale.validation.tasks import Trained

log = logging.getLogger("genoscale")
SIZES = tuple(range(16))
_ROUNDS = 100
# Finite differences serve this many of the pool's features at a time, and are given others at most so often.
_WITHOUT_GRADIENT, _EXCHANGES = 40, 5


@dataclass(frozen=True)
class Solutions:
    """A solution for each size. Its parameters are the intercept's, the covariates' and then the features'."""

    path: list[Solution]
    n_samples: int
    residuals: np.ndarray | None


@dataclass(frozen=True)
class ObjectiveLearner(Learner[Solutions]):
    source: Function | Plugin
    sizes: tuple[int, ...]
    select: str
    n_features: int
    refines = screens = True

    @classmethod
    def of(cls, settings: Settings, family: Family, n_features: int) -> "ObjectiveLearner":
        if settings.ridge or settings.grid or not settings.fits_subsets:
            raise GenoscaleError(
                "An objective is minimised as it is written, without --ridge, --model or --grid."
            )
        if len(family.coefficient_columns) > 1 or family.has_extras:
            raise GenoscaleError(
                "An objective needs a trait of two classes, a plain number, or a time and an event."
            )
        source = settings.objective if callable(settings.objective) else Plugin.read(settings.objective)
        return cls(source, settings.sparsity or SIZES, settings.select, n_features)

    @property
    def variants(self) -> list[dict[str, Any]]:
        return [{}]

    @property
    def validates(self) -> bool:
        return self.select == "cv" and super().validates

    def first_residuals(self, training_set: TrainingSet) -> np.ndarray | None:
        fitting = self._fitting(training_set, np.empty((len(training_set.y), 0)))
        if (residuals := fitting.residuals(fitting.solve((0,))[0])) is None:
            log.info(
                "The objective is no function of X @ params alone, so features are screened as for the family."
            )
        return residuals

    def train(self, training_set: TrainingSet, pool: Pieces) -> Trained[Solutions]:
        fitting = self._fitting(training_set, _features(training_set, pool))
        path = fitting.solve(self.sizes)
        losses = {
            fold: np.array([[fitting.loss(one, training_set.judges(fold)) for one in path]])
            for fold in training_set.held_out
        }
        # Rescans follow the first solution that leaves nothing clear in the pool.
        for solution in path:
            if (residuals := fitting.residuals(solution)) is None or not fitting.leaves_clear(residuals):
                break
        return Trained(Solutions(path, len(training_set.rows), residuals), losses)

    def residuals(self, fits: Solutions) -> np.ndarray:
        return np.zeros((fits.n_samples, 1)) if fits.residuals is None else fits.residuals

    def improve(
        self, training_set: TrainingSet, fits: Solutions, n_new: int, pool: Pieces
    ) -> Trained[Solutions] | None:
        new = _features(training_set, pool)[training_set.rows, -n_new:]
        is_clear = _evidence(new, self.residuals(fits)).max() > chance_bar(1, self.n_features)
        return self.train(training_set, pool) if is_clear else None

    def criterion(self, fits: Solutions) -> np.ndarray | None:
        if self.select == "cv":
            return None
        criterion, pairs = as_criterion(self.select), zip(fits.path, self.sizes, strict=True)
        return np.array(
            [[criterion(one.objective_value, self.n_features, size, fits.n_samples) for one, size in pairs]]
        )

    def choose(self, fits: Solutions, losses: np.ndarray) -> Choice:
        if (values := self.criterion(fits)) is not None:
            return best(values)
        return lean(losses) if self.validates else (0, 0)

    def conclude(self, training_set: TrainingSet, fits: Solutions, choice: Choice, pool: Pieces) -> Chosen:
        solution, n_fixed = fits.path[choice[1]], 1 + training_set.covariates.shape[1]
        features = solution.support_set[solution.support_set >= n_fixed]
        coefficients = solution.params[[*range(1, n_fixed), *features], None]
        return Chosen(features - n_fixed, Linear(training_set.family, coefficients, solution.params[:1]))

    def _fitting(self, training_set: TrainingSet, features: np.ndarray) -> "_Fitting":
        function = (
            self.source.function("loss", "objective") if isinstance(self.source, Plugin) else self.source
        )
        X = np.column_stack([np.ones(len(features)), training_set.covariates, features])
        return _Fitting(
            function, training_set, X, 1 + training_set.covariates.shape[1], chance_bar(1, self.n_features)
        )


def _evidence(values: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """How closely each column follows the residuals, as a chi-squared statistic."""
    centred, residuals = values - values.mean(axis=0), residuals[:, 0] - residuals.mean()
    variances = np.maximum(residuals**2 @ centred**2, (centred**2).sum(axis=0) * residuals.var())
    return np.nan_to_num(ratio((residuals @ centred) ** 2, variances))


def _distinct(values: np.ndarray) -> np.ndarray:
    """The columns that vary, without those that only mirror or rescale an earlier one."""
    shifted = (values - values[0]).T
    varying = np.flatnonzero(shifted.any(axis=1))
    shapes = shifted[varying] / shifted[varying, np.argmax(shifted[varying] != 0, axis=1)][:, None]
    firsts = {
        shape.tobytes(): column
        for shape, column in zip(shapes[::-1].round(9) + 0.0, varying[::-1], strict=True)
    }
    return np.array(sorted(firsts.values()), int)


def _features(training_set: TrainingSet, pool: Pieces) -> np.ndarray:
    return training_set.transform(training_set.counts(pool)).T


@dataclass
class _Fitting:
    """The objective on one training set. The first `n_fixed` columns of X are the ones and the covariates."""

    function: Function
    training_set: TrainingSet
    X: np.ndarray
    n_fixed: int
    bar: float

    @property
    def pool(self) -> np.ndarray:
        return self.X[self.training_set.rows, self.n_fixed :]

    def _data(self, X: Any, rows: np.ndarray) -> tuple[Any, ...]:
        weights = self.training_set.weights
        return X, self.training_set.y[rows], *(() if weights is None else [weights[rows]])

    def _guarded(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except GenoscaleError:
            raise
        except Exception as error:
            raise GenoscaleError(
                f"The objective failed: {type(error).__name__}: {error}. It must take (params, data), where data is "
                f"{'(X, y)' if self.training_set.weights is None else '(X, y, weights)'} and each column of X, the "
                "first of which is all ones, has one of the params."
            ) from error

    def leaves_clear(self, residuals: np.ndarray) -> bool:
        """Whether one of the pool's features follows them more closely than the best of all would by chance."""
        return bool(_evidence(self.pool, residuals).max(initial=0) > self.bar)

    def solve(self, sizes: tuple[int, ...]) -> list[Solution]:
        """Without a gradient, features that no solution uses make way for those that follow the residuals."""
        usable, room = _distinct(self.pool), max(_WITHOUT_GRADIENT, 2 * sizes[-1])
        if len(usable) <= room or not self._of_linear or self._of_linear.both:
            return self._solve_among(usable, sizes)
        path = self._solve_among(working := usable[:room], sizes)
        for _ in range(_EXCHANGES):
            others, residuals = np.setdiff1d(usable, working), self.residuals(path[-1])
            assert residuals is not None
            if (evidence := _evidence(self.pool[:, others], residuals)).max() <= self.bar:
                break
            used = working[np.isin(working + self.n_fixed, np.concatenate([one.support_set for one in path]))]
            working = np.union1d(used, others[np.argsort(-evidence, kind="stable")[: room // 2]])
            path = self._solve_among(working, sizes)
        return path

    def _solve_among(self, usable: np.ndarray, sizes: tuple[int, ...]) -> list[Solution]:
        rows = self.training_set.rows
        columns = np.append(np.arange(self.n_fixed), self.n_fixed + usable)
        width, X = len(columns), self.X[np.ix_(rows, columns)]
        task = Task(
            lambda land, point, size: scope(land, point, size, _ROUNDS),
            tuple(min(width, self.n_fixed + size) for size in sizes),
            np.arange(width),
            frozenset(range(self.n_fixed)),
            self.function,
            None,
            False,
            Constraints.of((), width),
            frozenset(),
            None,
        )
        return [
            replace(
                one,
                params=np.bincount(columns, one.params, self.X.shape[1]),
                support_set=columns[one.support_set],
            )
            for one in self._guarded(lambda: solve_path(task, self._data(X, rows)))
        ]

    def loss(self, solution: Solution, rows: np.ndarray) -> float:
        if not len(rows):
            return 0.0
        value = self._guarded(
            lambda: value_of(
                lambda params: self.function(params, self._data(self.X[rows], rows)), solution.params
            )
        )
        return value if np.isfinite(value) else 1e30

    @cached_property
    def _of_linear(self) -> Oracle | None:
        """The objective of one column, the linear predictor; None if the objective depends on X in another way."""
        rows, one = self.training_set.rows, np.ones(1)

        def of_linear(linear: Any) -> Any:
            return self.function(one, self._data(linear[:, None], rows))

        def of_two(X: np.ndarray) -> float:
            return value_of(lambda params: self.function(params, self._data(X, rows)), np.ones(2))

        try:
            (a, b), zeros = np.random.default_rng(0).normal(0, 0.3, (2, len(rows))), np.zeros(len(rows))
            change = of_two(np.column_stack([a, b])) - of_two(np.column_stack([zeros, zeros]))
            same = np.isclose(change, value_of(of_linear, a + b) - value_of(of_linear, zeros), rtol=1e-6)
            return make_oracle(of_linear, None, None, zeros, False) if same else None
        except (
            Exception
        ):  # it needs the very columns that it was written for, or fails again where that is reported
            return None

    def residuals(self, solution: Solution) -> np.ndarray | None:
        """The negative gradient along each sample's linear predictor."""
        if (oracle := self._of_linear) is None:
            return None
        linear = self.X[self.training_set.rows] @ solution.params
        if oracle.both:
            return -np.nan_to_num(oracle.both(linear)[1])[:, None]
        step, samples = 1e-5 * (1 + np.abs(linear).max()), np.arange(len(linear))
        moved = [[oracle.value(linear + side * step * (samples == i)) for i in samples] for side in (-1, 1)]
        return np.nan_to_num(np.subtract(moved[0], moved[1]) / (2 * step))[:, None]
