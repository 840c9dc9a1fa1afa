"""Best-subset fits of a built-in loss along a path of sizes and ridges."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.families.base import Family
from genoscale.solvers import inputs
from genoscale.solvers.problem import Fit, Problem, State
from genoscale.solvers.search import Search

__all__ = ["Fit", "FitPath", "fit_path"]


@dataclass(frozen=True)
class FitPath:
    """`fits[r][s]` is the fit for `ridges[r]` and `sizes[s]`, chosen among `n_features` columns."""

    family: Family
    sizes: tuple[int, ...]
    ridges: tuple[float, ...]
    fits: tuple[tuple[Fit, ...], ...]
    n_features: int


def fit_path(
    X: Any,
    y: Any,
    family: Family,
    sizes: Any,
    *,
    ridges: Any = (0.0,),
    rows: Any = None,
    weights: Any = None,
    forced: Any = (),
    groups: Any = None,
    standardize: bool | np.ndarray = True,
    start: FitPath | None = None,
) -> FitPath:
    """Minimise the weighted negative log-likelihood plus `ridge / 2 * |coef|^2`, for each size and ridge.

    Parameters
    ----------
    X : array or sparse matrix, samples by features
    y : array
        Numbers, or positions among the family's classes.
    sizes : int or ints
        How many features, or groups, may enter besides the intercept and the `forced` columns.
    ridges : floats
        The search runs at the middle one; its supports are refitted for the others.
    rows : array of int, optional
        The training samples. No other row of `X`, `y` or `weights` has any influence.
    groups : array, optional
        A label for each column. Columns with one label enter and leave together.
    standardize : bool or array
        Whether the ridge applies to columns of unit variance, or to the columns as given; or each column's unit.
    start : FitPath, optional
        A path for the same rows, sizes and ridges on the first columns of `X`. No fit ends worse than it.

    Examples
    --------
    >>> from genoscale.families.gaussian import Gaussian
    >>> X = np.random.default_rng(0).normal(size=(50, 20))
    >>> fit = fit_path(X, 3 * X[:, 4] - X[:, 11], Gaussian(), range(5)).fits[0][-1]
    >>> fit.support, fit.coef.ravel().round(6)
    (array([ 4, 11]), array([ 3., -1.]))
    """
    sizes, ridges = inputs.check_sizes(sizes), inputs.check_ridges(ridges)
    problem = _problem(X, y, family, rows, weights, forced, groups, standardize)
    n_features = problem.design.n_features
    if start is not None and (
        (start.family, start.sizes, start.ridges) != (family, sizes, ridges) or start.n_features > n_features
    ):
        raise GenoscaleError(
            "The starting path must have the same family, sizes and ridges, and no more columns."
        )
    if problem.constant:
        fits = [(problem.to_fit(problem.empty(0.0)),) * len(sizes)] * len(ridges)
    else:
        fits = _fit_ridges(problem, sizes, ridges, start)
    return FitPath(family, sizes, ridges, tuple(fits), n_features)


def _problem(
    X: Any,
    y: Any,
    family: Family,
    rows: Any,
    weights: Any,
    forced: Any,
    groups: Any,
    standardize: bool | np.ndarray,
) -> Problem:
    X, y = X.tocsc() if hasattr(X, "tocsc") else np.asarray(X), np.asarray(y)
    if X.ndim != 2 or y.shape != (X.shape[0], *family.y_shape):
        raise GenoscaleError(
            f"X must be samples by features and y one{' pair' * len(family.y_shape)} per sample, "
            f"not {X.shape} and {y.shape}."
        )
    if X.dtype.kind not in "biuf" or y.dtype.kind not in "biuf":
        raise GenoscaleError(f"X and y must hold real numbers, not {X.dtype} and {y.dtype}.")
    if (rows is not None and not np.size(rows)) or not len(y):
        raise GenoscaleError("There are no samples to fit.")
    try:
        rows = np.arange(len(y))[slice(None) if rows is None else np.asarray(rows)]
    except IndexError as error:
        raise GenoscaleError(f"The training rows do not fit {len(y)} samples: {error}.") from None
    weights = inputs.check_weights(weights, len(y), rows)
    rows, weights = rows[weights > 0], weights[weights > 0]
    family.check(y[rows].astype(float))
    forced = inputs.check_positions(forced, X.shape[1], "The list of forced features")
    groups = None if groups is None else inputs.check_groups(groups, X.shape[1])
    return Problem(X, family.response(y[rows]), family, rows, weights, forced, groups, standardize)


def _fit_ridges(
    problem: Problem, sizes: Sequence[int], ridges: Sequence[float], start: FitPath | None
) -> list[tuple[Fit, ...]]:
    order = sorted(range(len(ridges)), key=ridges.__getitem__)
    middle = len(order) // 2
    lead = order[middle]
    # Supports that serve several ridges gain nothing from the last fraction of a percent at one of them.
    search = Search(problem, ridges[lead], careful=len(ridges) == 1)
    found = search.path(sizes, start.fits[lead], start.n_features) if start else search.path(sizes)
    fits = [list(row) for row in start.fits] if start else [[] for _ in ridges]
    for s, state in enumerate(found):
        if state is None:
            continue
        if not s or state is not found[s - 1]:
            states = {lead: state}
            # Each ridge starts from its neighbour nearer the middle.
            for nearer, r in [*pairwise(order[middle:]), *pairwise(order[middle::-1])]:
                states[r] = _at_ridge(problem, states[nearer], ridges[r])
            new = {r: problem.to_fit(each) for r, each in states.items()}
        for r, row in enumerate(fits):
            if start is None:
                row.append(new[r])
            elif states[r].objective < problem.objective(row[s], ridges[r]):
                row[s] = new[r]
    return [tuple(row) for row in fits]


def _at_ridge(problem: Problem, state: State, ridge: float) -> State:
    state = problem.refit(state.support, state.beta, ridge)
    return Search(problem, ridge, careful=False).settle(state, problem.free).state if problem.small else state
