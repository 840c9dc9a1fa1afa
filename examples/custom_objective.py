"""Sparse fits of objectives that genoscale does not build in: a robust regression and a tracking portfolio.

Needs JAX: pip install ".[jax]"
"""

import jax.numpy as jnp
import numpy as np

from genoscale import ScopeSolver
from genoscale.criteria import LinearSIC
from genoscale.layers import SimplexConstraint


def robust_loss(params, data):
    """Squared for small errors and linear for large ones, so that outliers have little pull."""
    X, y = data
    return jnp.sum(jnp.sqrt(1 + (y - X @ params) ** 2) - 1)


def robust_regression(rng):
    X = rng.normal(size=(300, 500))
    y = X[:, [10, 200, 340]] @ [2.0, -1.5, 1.0] + rng.standard_t(2, size=300)
    solver = ScopeSolver(
        dimensionality=500,
        sparsity=range(8),
        sample_size=300,
        cv=5,
        split_method=lambda data, rows: (data[0][rows], data[1][rows]),
    )
    params = solver.solve(robust_loss, (X, y))
    for step in solver.path:
        print(f"size {step.sparsity}: held-out loss {step.score:6.1f}, support {step.support_set}")
    print("planted [10 200 340], found", solver.support_set, params[solver.support_set].round(2))


def tracking_portfolio(rng):
    returns = rng.normal(size=(250, 100)) + rng.normal(size=(250, 1))
    index = returns[:, [5, 50, 95]] @ [0.5, 0.3, 0.2] + rng.normal(size=250) / 10
    solver = ScopeSolver(100, sparsity=range(1, 8), sample_size=250, ic_method=LinearSIC)
    weights = solver.solve(lambda w: jnp.sum((index - returns @ w) ** 2), layers=[SimplexConstraint(100)])
    print("planted [5 50 95], found", solver.support_set, weights[solver.support_set].round(2))


if __name__ == "__main__":
    robust_regression(np.random.default_rng(0))
    tracking_portfolio(np.random.default_rng(1))
