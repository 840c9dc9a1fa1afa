"""A search along a path of sizes on one set of data. It keeps no state, so folds run anywhere."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.layers import Constraints
from genoscale.solvers.objective.descent import Region
from genoscale.solvers.objective.landscape import Landscape, Point
from genoscale.solvers.objective.oracle import Function, bind, make_oracle, value_of

Step = Callable[[Landscape, Point, int], Point]


@dataclass(frozen=True)
class Solution:
    """The result at one size. `score` is its criterion or mean held-out objective, if asked for."""

    sparsity: int
    params: np.ndarray
    support_set: np.ndarray
    objective_value: float
    score: float | None = None


@dataclass(frozen=True)
class Task:
    step: Step
    sizes: tuple[int, ...]
    labels: np.ndarray
    fixed: frozenset[int]
    objective: Function
    gradient: Function | None
    jit: bool
    constraints: Constraints
    init_groups: frozenset[int]
    init_params: np.ndarray | None
    numeric_solver: Function | None = None


def solve_path(task: Task, data: Any) -> list[Solution]:
    """Each size starts from the one before. One that the constraints rule out has an infinite objective."""
    limits = task.constraints
    start = limits.offset if task.init_params is None else task.init_params
    feasible = Region(limits.lower, limits.upper, limits.coef, limits.total).project(start)
    if feasible is None:
        raise GenoscaleError("No parameters satisfy all the layers.")
    oracle = make_oracle(task.objective, task.gradient, data, feasible, task.jit)
    land = Landscape(oracle, limits, task.labels, task.fixed, feasible)
    if task.numeric_solver:
        if land.constrained:
            raise GenoscaleError("A `numeric_solver` cannot keep to layers. Give one or the other.")
        land.minimiser = partial(_users_minimum, task.numeric_solver, land, data)
    solutions = []
    point: Point | None = None
    for size in task.sizes:
        previous = point
        if point is None or math.isinf(point.value):
            point = _first_point(task, land, size)
        if math.isfinite(point.value) and size > len(task.fixed):
            point = task.step(land, point, size)
        if math.isfinite(point.value) and point is not previous:
            polished = land.refit(point.groups, point.x, tolerance=1e-14)
            point = polished if polished.value <= point.value + land.margin(point) else point
        solutions.append(Solution(size, land.params(point.x), land.members(point.groups), point.value))
    return solutions


def held_out_values(
    task: Task, data: Any, split: Function, train: np.ndarray, test: np.ndarray
) -> list[float]:
    objective = bind(task.objective, split(data, test), "objective")
    values = [
        value_of(objective, solution.params) if math.isfinite(solution.objective_value) else np.inf
        for solution in solve_path(task, split(data, train))
    ]
    return [value if math.isfinite(value) else np.inf for value in values]


def _users_minimum(
    solver: Function, land: Landscape, data: Any, members: np.ndarray, x: np.ndarray
) -> np.ndarray:
    offset = land.params(np.zeros(len(x)))

    def both(params: np.ndarray, data: Any) -> tuple[float, np.ndarray]:
        value, gradient = land.evaluate((np.asarray(params) - offset) / land.units)
        return value, gradient / land.units

    params = solver(lambda params, data: both(params, data)[0], both, land.params(x), members, data)[1]
    return ((np.asarray(params, float) - offset) / land.units)[members]


def _first_point(task: Task, land: Landscape, size: int) -> Point:
    """The user's start, cut down to `size` groups, and grown as far as the equality constraint needs."""
    x, scores = land.start.x, np.zeros(land.n_groups)
    if task.init_groups:
        scores[list(task.init_groups)] = 1 + land.norms(x)[list(task.init_groups)]
    elif task.init_params is not None:
        scores = land.norms(x)
    point = land.refit(land.strongest(scores, size), x)
    if land.coef is not None:
        pull = land.coef * np.sign(land.total)
        room = np.bincount(
            land.labels, np.where(pull > 0, land.upper, np.where(pull < 0, land.lower, 0)) * pull
        )
        cost = np.bincount(
            land.labels, np.divide(land.gradient(land.start), pull, out=0 * pull, where=pull != 0)
        )
        for group in np.lexsort((cost, -np.minimum(room / abs(land.total or 1), 1).round(9))).tolist():
            if math.isfinite(point.value) or len(point.groups) >= size:
                break
            point = land.refit(point.groups | {group}, x)
    return point
