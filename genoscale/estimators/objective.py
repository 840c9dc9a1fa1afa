"""What every solver shares: its settings, their checks, the choice of a size, and the results."""

import inspect
import math
import warnings
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from genoscale.compute import share
from genoscale.criteria import LinearSIC, as_criterion
from genoscale.errors import GenoscaleError
from genoscale.layers import Constraints
from genoscale.solvers.inputs import check_groups, check_positions, check_sizes
from genoscale.solvers.objective import steps
from genoscale.solvers.objective.landscape import Landscape, Point
from genoscale.solvers.objective.oracle import Function, check_data
from genoscale.solvers.objective.task import Solution, Task, held_out_values, solve_path
from genoscale.validation.choice import best, best_of_folds
from genoscale.validation.folds import assign_folds
from genoscale.validation.losses import criterion_limit
from genoscale.validation.tasks import HeldOut, Trained, held_out_folds, inner_losses, run_folds


@dataclass(eq=False)
class BaseSolver:
    """Minimise an objective over the parameters with at most `sparsity` non-zeros, by trying every subset.

    The other solvers take the same arguments and differ only in how they search.

    Parameters
    ----------
    dimensionality : int
        The number of parameters, p.
    sparsity : int or ints, default 0 to p / (ln p ln ln p)
        How many parameters, or groups, may be non-zero, the preselected included. Several sizes need
        `sample_size`, and `ic_method` or `cv`.
    sample_size : int
    preselect : ints
        Parameters, or groups, that are always in the support.
    group : array of shape (dimensionality,)
        Parameters with one label enter and leave together.
    ic_method : function or name
        A criterion from `genoscale.criteria`, or any function with their arguments.
    cv : int
        The number of folds; 1 or None for none.
    split_method : function
        `split_method(data, index)` returns the data of those samples.
    cv_fold_id : array of shape (sample_size,)
        Each sample's fold. By default folds are drawn with `random_state`.
    max_iter : int
        The most rounds of search at one size.
    numeric_solver : function
        Minimises on one support, in place of the built-in method. It is called as in skscope, with
        `(objective, value_and_grad, params, free_positions, data)`, and returns the value and all the parameters.

    Attributes
    ----------
    params, support_set, objective_value
        The solution at the chosen size. `support_set` lists parameters, in ascending order.
    eval_objective
        Its criterion or mean held-out objective, or None if neither was asked for.
    path : list of Solution
        The `sparsity`, `params`, `support_set`, `objective_value` and `score` of every size.
    """

    dimensionality: int
    sparsity: Any = None
    sample_size: int = 1
    _: KW_ONLY
    preselect: Any = ()
    group: Any = None
    ic_method: Any = None
    cv: Any = 1
    split_method: Function | None = None
    cv_fold_id: Any = None
    max_iter: int = 100
    random_state: Any = None
    numeric_solver: Function | None = None

    def _step(self, land: Landscape, point: Point, size: int) -> Point:
        return steps.exhaustive(land, point, size)

    def solve(
        self,
        objective: Function,
        data: Any = None,
        layers: Any = (),
        init_support_set: Any = None,
        init_params: Any = None,
        gradient: Function | None = None,
        jit: bool = False,
    ) -> np.ndarray:
        """Minimise `objective(params)` or `objective(params, data)`, and return the parameters.

        Parameters
        ----------
        layers : list
            Constraints from `genoscale.layers`.
        init_support_set, init_params
            Where the search starts: some parameters (or groups), and the values of all parameters.
        gradient : function
            Takes the objective's arguments. Without it JAX differentiates the objective if it can, and
            finite differences are used if it cannot.
        jit : bool
            Insist on compiling with JAX, and compile `gradient` too. An objective that JAX differentiates
            is compiled whenever it can be.
        """
        if callable(init_support_set):  # most of skscope's solvers take the gradient there
            gradient, init_support_set, init_params = init_support_set, init_params, gradient
        self._check_settings()
        check_data(data)
        labels = check_groups(self.group, self.dimensionality)
        fixed = self._groups_of(self.preselect, labels, "`preselect`")
        sizes = self._sizes(labels, fixed)
        folds = self._folds(data) if self.cv > 1 else []
        task = Task(
            replace(self)._step,  # a copy without results, which would otherwise travel with every fold
            sizes,
            labels,
            fixed,
            objective,
            gradient,
            jit,
            Constraints.of(layers, self.dimensionality),
            self._groups_of(init_support_set, labels, "`init_support_set`"),
            self._initial(init_params),
            self.numeric_solver,
        )
        self.path, chosen = (
            self._cross_validate(task, data, folds) if folds else self._score(solve_path(task, data))
        )
        solution = self.path[chosen]
        if math.isinf(solution.objective_value):
            raise GenoscaleError(
                f"No parameters of sparsity {solution.sparsity} were found that satisfy the layers and give a "
                "finite objective. Raise `sparsity`, or give `preselect` and `init_params`."
            )
        self.params, self.support_set = solution.params, solution.support_set
        self.objective_value, self.eval_objective = solution.objective_value, solution.score
        return self.params

    def get_result(self) -> dict[str, Any]:
        if not hasattr(self, "params"):
            raise GenoscaleError("There is no result yet. Call `solve` first.")
        return {
            name: getattr(self, name)
            for name in ("params", "support_set", "objective_value", "eval_objective")
        }

    def get_support(self) -> np.ndarray:
        return self.get_result()["support_set"]

    def get_estimated_params(self) -> np.ndarray:
        return self.get_result()["params"]

    def get_config(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_config(self, **settings: Any) -> Self:
        if unknown := settings.keys() - self.get_config().keys():
            raise GenoscaleError(f"{type(self).__name__} has no setting {min(unknown)!r}.")
        vars(self).update(settings)
        return self

    def _check_settings(self) -> None:
        self.cv = 1 if self.cv is None else self.cv
        for name in ("dimensionality", "sample_size", "cv", "max_iter"):
            if not isinstance(value := getattr(self, name), int | np.integer) or value < 1:
                raise GenoscaleError(f"`{name}` must be a positive whole number, not {value!r}.")
        for name in ("step_size", "threshold", "foba_threshold_ratio"):
            if (value := getattr(self, name, None)) is not None and not 0 <= value < np.inf:
                raise GenoscaleError(f"`{name}` must be a finite number of at least 0, not {value!r}.")
        if self.cv > 1 and self.split_method is None:
            raise GenoscaleError(
                "`cv` needs `split_method`, a function (data, index) -> those samples' data."
            )
        if self.cv == 1 and self.cv_fold_id is not None:
            raise GenoscaleError("`cv_fold_id` needs `cv`, the number of folds.")

    def _groups_of(self, chosen: Any, labels: np.ndarray, name: str) -> frozenset[int]:
        """Parameters by position, or groups by their labels, renumbered as in `labels`."""
        if self.group is None:
            return frozenset(check_positions(chosen, len(labels), name).tolist())
        numbers = dict(zip(np.asarray(self.group).tolist(), labels.tolist(), strict=True))
        wanted = np.atleast_1d(
            [] if chosen is None else list(chosen) if isinstance(chosen, set) else chosen
        ).tolist()
        if unknown := [label for label in wanted if label not in numbers]:
            raise GenoscaleError(f"{name} holds {unknown[0]!r}, which is no label in `group`.")
        return frozenset(numbers[label] for label in wanted)

    def _sizes(self, labels: np.ndarray, fixed: frozenset[int]) -> tuple[int, ...]:
        count, n = int(labels.max()) + 1, self.sample_size
        usual = min(count, int(count / math.log(count) / math.log(math.log(count)))) if count > 2 else count
        sizes = check_sizes(
            range(len(fixed), max(usual, len(fixed)) + 1) if self.sparsity is None else self.sparsity
        )
        if sizes[0] < len(fixed) or sizes[-1] > count:
            raise GenoscaleError(
                f"`sparsity` must lie between {len(fixed)}, the number preselected, and {count}, the number of "
                f"{'parameters' if self.group is None else 'groups'}; it is {self.sparsity!r}."
            )
        if n == 1 and (len(sizes) > 1 or self.ic_method is not None or self.cv > 1):
            raise GenoscaleError("Choosing a size needs `sample_size`. Give it, or only a single `sparsity`.")
        if len(sizes) > 1 and self.cv == 1 and self.ic_method is None:
            raise GenoscaleError("Several sizes need `ic_method` or `cv` to choose among them.")
        if n > 1 and sizes[-1] - len(fixed) > n:
            if self.sparsity is not None:
                warnings.warn(
                    f"{n} samples cannot support a sparsity of {sizes[-1]}; it is capped.", stacklevel=3
                )
            sizes = check_sizes(np.minimum(sizes, n + len(fixed)))
        return sizes

    def _initial(self, params: Any) -> np.ndarray | None:
        if params is None:
            return None
        if np.shape(params) != (self.dimensionality,) or not np.isfinite(params).all():
            raise GenoscaleError(
                f"`init_params` must be {self.dimensionality} numbers, none NaN or infinite."
            )
        return np.array(params, float)

    def _folds(self, data: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        if data is None:
            raise GenoscaleError("`cv` needs `data`, and an objective that takes (params, data).")
        if self.cv > self.sample_size:
            raise GenoscaleError(f"{self.sample_size} samples cannot be split into {self.cv} folds.")
        ids = self.cv_fold_id
        if ids is None:
            ids = assign_folds(np.zeros(self.sample_size, int), None, self.cv, self.random_state or 0)
        ids = np.asarray(ids)
        if ids.shape != (self.sample_size,) or len(np.unique(ids)) != self.cv:
            raise GenoscaleError(f"`cv_fold_id` must assign {self.sample_size} samples to {self.cv} folds.")
        return [(np.flatnonzero(ids != fold), np.flatnonzero(ids == fold)) for fold in np.unique(ids)]

    def _cross_validate(
        self, task: Task, data: Any, folds: list[tuple[np.ndarray, np.ndarray]]
    ) -> tuple[list[Solution], int]:
        work = {
            key: partial(_train, key, folds, self.split_method)
            for key in held_out_folds(len(folds), nested=False)
        }
        trained = run_folds(work, share((task, data), "data"), "solve-path")
        path, losses = trained[()].fits, inner_losses(trained)
        scores = losses.mean(axis=0)[0]
        usable = np.flatnonzero(np.isfinite(scores))
        if not len(usable) and math.isfinite(path[-1].objective_value):
            raise GenoscaleError("The objective is NaN or infinite on held-out samples, at every size.")
        chosen = usable[best_of_folds(losses[:, :, usable])[1]] if len(usable) else -1
        return [replace(each, score=float(score)) for each, score in zip(path, scores, strict=True)], chosen

    def _score(self, path: list[Solution]) -> tuple[list[Solution], int]:
        if self.ic_method is None:
            return path, 0
        criterion, n, p = as_criterion(self.ic_method), self.sample_size, self.dimensionality
        limit = max(criterion_limit(n, p), len(path[0].support_set)) if criterion is LinearSIC else p
        if self.sparsity is not None and len(path[-1].support_set) > limit:
            warnings.warn(
                f"{n} samples are too few for LinearSIC to judge sizes above {limit}.", stacklevel=3
            )
        scores = [
            float(criterion(each.objective_value, p, k, n))
            if (k := len(each.support_set)) <= limit
            else np.inf
            for each in path
        ]
        return [replace(each, score=score) for each, score in zip(path, scores, strict=True)], best(
            np.array([scores])
        )[1]


def _train(
    held_out: HeldOut, folds: list[tuple[np.ndarray, np.ndarray]], split: Any, problem: tuple[Task, Any]
) -> Trained:
    if not held_out:
        return Trained(solve_path(*problem), {})
    (fold,) = held_out
    return Trained(None, {fold: np.array([held_out_values(*problem, split, *folds[fold])])})
