"""A loss of your own on a whole store: this one is not swayed by a few wild measurements.

    python examples/robust_loss.py

This file is also an objective for the command line: `genoscale fit ... --objective examples/robust_loss.py`.
"""

import jax.numpy as jnp
import numpy as np
import xarray as xr

import genoscale as gs
from genoscale.simulate import Population


def loss(params, data):
    """A smooth Huber loss: it grows as the square of a small error, but only in step with a large one."""
    X, y = data
    return jnp.sum(jnp.sqrt(1 + (y - X @ params) ** 2) - 1)


def with_outliers():
    """Three k-mers raise an amount, and one sample in twenty has a mistyped value."""
    population, rng = Population(300, 5000), np.random.default_rng(0)
    names, counts = population.block(0, 5000)
    amount = 2.0 * population.causes.sum(axis=0) + rng.normal(0, 0.5, 300)
    amount[::20] += rng.normal(0, 200, 15)
    coordinates = {
        "sample": population.samples,
        "feature_name": ("feature", names),
        "amount": ("sample", amount),
    }
    return xr.Dataset({"counts": (("feature", "sample"), counts)}, coordinates), [
        names[i] for i in population.cause_positions
    ]


if __name__ == "__main__":
    ds, causes = with_outliers()
    for name, objective in {"Least squares": None, "The robust loss": loss}.items():
        features = gs.fit(
            ds, "amount", objective=objective, top=50, sparsity=range(5), folds=3
        ).model.features
        print(
            f"{name} finds {len(set(features) & set(causes))} of the 3 causes, among {len(features)} features."
        )
