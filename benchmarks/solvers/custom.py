"""A custom JAX objective against skscope's ScopeSolver. Every call compiles anew, for both."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.solvers.measure import cpu_seconds, heading, row
from benchmarks.solvers.problems import Spec
from genoscale import ScopeSolver
from genoscale.criteria import EBIC, LinearSIC

# Kind, samples, parameters, true size, whether a criterion chooses among sizes up to twice that, first seed.
TUNED = [
    ("linear", 500, 1000, 10, False, 0),
    ("logistic", 500, 1000, 10, False, 0),
    ("trend", 500, 500, 5, False, 0),
    ("linear", 500, 1000, 10, True, 0),
    ("logistic", 500, 1000, 10, True, 0),
    ("trend", 500, 500, 5, True, 0),
    ("linear", 2000, 10_000, 10, False, 0),
    ("logistic", 2000, 10_000, 10, False, 0),
]
UNSEEN = [
    ("linear", 800, 2500, 15, False, 41),
    ("logistic", 1200, 1500, 8, False, 42),
    ("trend", 2000, 2000, 12, False, 43),
]


def problem(kind: str, n: int, p: int, k: int, seed: int) -> tuple[Callable[..., Any], Any, np.ndarray]:
    """An objective, its data and the true support."""
    import jax.numpy as jnp

    if kind == "trend":
        rng, jumps = np.random.default_rng(seed), np.zeros(n)
        support = np.sort(rng.choice(np.arange(10, n - 10, 10), k, replace=False))
        jumps[support] = rng.uniform(2, 4, k) * rng.choice([-1, 1], k)
        y = jumps.cumsum() + rng.normal(size=n) / 2
        return lambda params, y: jnp.sum((y - jnp.cumsum(params)) ** 2), y, support
    X, y, support = Spec("AR(0.6)", "gaussian" if kind == "linear" else "binomial", n, p, k, seed).make()

    def loss(params: Any, data: Any) -> Any:
        linear = data[0] @ params
        return jnp.sum(
            (data[1] - linear) ** 2 if kind == "linear" else jnp.logaddexp(0, linear) - data[1] * linear
        )

    return loss, (np.ascontiguousarray(X), y.astype(float)), support


def run(solver: Any, objective: Callable[..., Any], data: Any, truth: np.ndarray) -> tuple[float, float]:
    """Seconds, and the F1 score of the support."""
    seconds, params = cpu_seconds(
        lambda: solver.solve(lambda x, data: objective(x, data), data, jit=True), 0.3
    )
    found = np.flatnonzero(params)
    return seconds, 2 * len(np.intersect1d(found, truth)) / (len(found) + len(truth))


def peer(settings: dict[str, Any], objective: Any, data: Any, truth: np.ndarray) -> tuple[float, float]:
    import jax
    import skscope

    # skscope copies NumPy data at every call, so it gets JAX arrays, made outside the timing.
    return run(skscope.ScopeSolver(**settings), objective, jax.device_put(data), truth)


def compare(kind: str, n: int, p: int, k: int, path: bool, seed: int) -> None:
    settings: dict[str, Any] = {"dimensionality": p, "sparsity": k}
    if path:
        criterion = EBIC if kind == "logistic" else LinearSIC
        settings |= {"sparsity": list(range(1, 2 * k + 1)), "sample_size": n, "ic_method": criterion}
    results = []
    for repeat in range(1 if n * p > 5e6 else 3):
        case = problem(kind, n, p, k, seed + repeat)
        results.append([*run(ScopeSolver(**settings), *case), *peer(settings, *case)])
    ours, recovery, theirs, rival = np.mean(results, axis=0)
    verdict = "met" if theirs >= 3 * ours and recovery >= rival else "MISSED"
    cells = [f"{ours:.3f}", f"{theirs:.3f} ({theirs / ours:.1f}x)", f"{recovery:.2f} / {rival:.2f}", verdict]
    row([f"{kind}, {n:,} x {p:,}", f"sizes 1-{2 * k}" if path else f"size {k}", *cells])


def main(quick: bool) -> None:
    warm_up = problem("linear", 20, 5, 2, 0)
    run(ScopeSolver(5, 2), *warm_up)
    peer({"dimensionality": 5, "sparsity": 2}, *warm_up)
    for cases in [TUNED[:3]] if quick else [TUNED, UNSEEN]:
        heading("Objective", "Task", "genoscale", "skscope", "Support F1, ours / skscope", "Target")
        for case in cases:
            compare(*case)
