"""Objectives that are not convex, and the corners of skscope's interface."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize

from genoscale import HTPSolver, ScopeSolver
from genoscale.criteria import LinearSIC
from genoscale.layers import LinearConstraint


def spike(seed):
    rng = np.random.default_rng(seed)
    truth, loading = np.sort(rng.choice(100, 5, replace=False)), np.zeros(100)
    loading[truth] = rng.choice([-1, 1], 5) / 5**0.5
    S = np.cov((rng.normal(size=(200, 100)) + 2 * rng.normal(size=(200, 1)) * loading).T)
    return (
        {"dimensionality": 100, "sparsity": 5},
        lambda b: jnp.sum((S - jnp.outer(b, b)) ** 2),
        np.full(100, 0.1),
        truth,
    )


def graph(seed):
    rng, (rows, columns) = np.random.default_rng(seed), np.triu_indices(12)
    edges, precision = rng.choice(np.flatnonzero(rows != columns), 7, replace=False), np.eye(12) * 1.5
    precision[rows[edges], columns[edges]] = precision[columns[edges], rows[edges]] = 0.45
    S = np.cov(rng.multivariate_normal(np.zeros(12), np.linalg.inv(precision), 1000).T)

    def objective(params):
        upper = jnp.zeros((12, 12)).at[rows, columns].set(params)
        whole = jnp.where(upper, upper, upper.T)
        return jnp.trace(S @ whole) - jnp.linalg.slogdet(whole)[1]

    diagonal = np.flatnonzero(rows == columns)
    settings = {"dimensionality": 78, "sparsity": 19, "preselect": diagonal}
    return settings, objective, (rows == columns).astype(float), np.union1d(edges, diagonal)


def exemplars(seed):
    rng = np.random.default_rng(seed)
    points = np.repeat(rng.normal(0, 10, (5, 4)), 20, axis=0) + rng.normal(size=(100, 4))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    gains = distances.max() - distances

    def objective(weights):
        return jnp.sum(jnp.min(distances.max() - gains * jnp.tanh(weights), axis=1)) + 0.1 * jnp.sum(
            weights**2
        )

    return {"dimensionality": 100, "sparsity": 5}, objective, None, np.arange(5)


@pytest.mark.parametrize(
    ("problem", "seed"),
    [*((spike, seed) for seed in range(6)), (graph, 0), (graph, 1), (exemplars, 0), (exemplars, 1)],
)
def test_the_planted_support_is_found(problem, seed):
    settings, objective, start, truth = problem(seed)
    (solver := ScopeSolver(**settings)).solve(objective, init_params=start)
    assert (solver.support_set // (20 if problem is exemplars else 1)).tolist() == truth.tolist()


X = np.random.default_rng(0).normal(size=(60, 10))
Y = 0.7 * X[:, 2] + 0.3 * X[:, 5] + np.random.default_rng(1).normal(0, 0.05, 60)


def squares(params):
    return ((X @ params - Y) ** 2).sum()


def test_no_folds_a_positional_gradient_and_a_row_of_coefficients():
    found = [
        ScopeSolver(10, range(5), 60, cv=None, ic_method=LinearSIC).solve(squares),
        HTPSolver(10, 2).solve(lambda b: float(squares(b)), None, [], lambda b: 2 * (X @ b - Y) @ X),
        ScopeSolver(10, 2).solve(squares, layers=[LinearConstraint(10, np.ones((1, 10)))]),
    ]
    assert [np.flatnonzero(params).tolist() for params in found] == [[2, 5]] * 3


def test_a_numeric_solver_does_the_refits():
    supports = []

    def numeric_solver(objective, value_and_grad, params, free, data):
        def own(values):
            params[free] = values
            value, gradient = value_and_grad(params, data)
            assert value == pytest.approx(objective(params, data))
            return value, gradient[free]

        supports.append(free.tolist())
        return own(minimize(own, params[free], jac=True, bounds=[(-0.5, 0.5)] * len(free)).x)[0], params

    params = ScopeSolver(10, 2, numeric_solver=numeric_solver).solve(squares)
    assert (params[2], supports[-1]) == (pytest.approx(0.5), [2, 5])


def test_a_single_precision_loop_a_random_key_and_an_infinite_bound():
    key, rows = jax.random.key(0), (jnp.array(X), jnp.array(Y))

    def looped(params):
        return jax.lax.scan(
            lambda total, row: (total + (row[0] @ params - row[1]) ** 2, None), jnp.float32(0), rows
        )[0]

    def noisy(params):
        return jnp.sum((X @ params - Y + 0.01 * jax.random.normal(key, (60,))) ** 2)

    def bounded(params, data):
        return jnp.sum((jnp.clip(data[0] @ params, -data[2], data[2]) - data[1]) ** 2)

    for objective, data in ((looped, None), (noisy, None), (bounded, (X, Y, np.inf))):
        np.testing.assert_allclose(
            ScopeSolver(10, 2).solve(objective, data, jit=True)[[2, 5]], [0.7, 0.3], atol=0.03
        )
