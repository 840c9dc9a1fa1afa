"""The built-in losses against abess and fastsparsegams: one size, a criterion path, and cross-validation."""

import warnings
from typing import Any

import numpy as np
from scipy.special import logsumexp

from benchmarks.solvers.measure import cpu_seconds, heading, row
from benchmarks.solvers.problems import LARGE, SMALL, UNSEEN, Spec
from genoscale import SparseClassifier, SparseRegressor

MODES = ("one size", "EBIC path", "5-fold CV")
SIZES = range(1, 31)


def ours(spec: Spec, X: np.ndarray, y: np.ndarray, mode: str) -> Any:
    kind = SparseRegressor if spec.family == "gaussian" else SparseClassifier
    select = "cv" if mode == "5-fold CV" else "ebic"
    return kind(spec.k if mode == "one size" else SIZES, select=select, ridge=0).fit(X, y)


def abess(spec: Spec, X: np.ndarray, y: np.ndarray, mode: str) -> np.ndarray:
    """The support that abess selects."""
    from abess import LinearRegression, LogisticRegression, MultinomialRegression

    kinds = {
        "gaussian": LinearRegression,
        "binomial": LogisticRegression,
        "multinomial": MultinomialRegression,
    }
    sizes = [spec.k] if mode == "one size" else list(SIZES)
    model = kinds[spec.family](
        support_size=sizes, ic_type="ebic", cv=5 if mode == "5-fold CV" else 1, thread=1
    )
    with warnings.catch_warnings(action="ignore"):
        return np.flatnonzero(model.fit(X, y).coef_.reshape(spec.p, -1).any(axis=1))


def fastsparsegams(spec: Spec, X: np.ndarray, y: np.ndarray, mode: str) -> Any:
    import fastsparsegams as peer

    options = {"loss": "SquaredError" if spec.family == "gaussian" else "Logistic", "penalty": "L0"}
    options["max_support_size"] = spec.k if mode == "one size" else max(SIZES)
    if mode == "5-fold CV":
        return peer.cvfit(X, y.astype(float), num_folds=5, **options)
    return peer.fit(X, y.astype(float), **options)


def loss_on(support: np.ndarray, spec: Spec, X: np.ndarray, y: np.ndarray) -> float:
    """The least loss on a support, by scikit-learn, so that no solver marks its own work."""
    from sklearn.linear_model import LinearRegression, LogisticRegression

    X = X[:, support]
    if spec.family == "gaussian":
        return float(((y - LinearRegression().fit(X, y).predict(X)) ** 2).sum() / 2)
    with warnings.catch_warnings(action="ignore"):
        linear = LogisticRegression(C=1e8, solver="newton-cholesky", tol=1e-10).fit(X, y).decision_function(X)
    linear = np.column_stack([np.zeros(len(y)), linear]) if linear.ndim == 1 else linear
    return float((logsumexp(linear, axis=1) - linear[np.arange(len(y)), y]).sum())


def peers(spec: Spec, X: np.ndarray, y: np.ndarray, mode: str) -> tuple[float, np.ndarray, float | None]:
    """abess's seconds and support, and fastsparsegams' seconds."""
    seconds, support = cpu_seconds(lambda: abess(spec, X, y, mode))
    if spec.family == "multinomial":
        return seconds, support, None
    return seconds, support, cpu_seconds(lambda: fastsparsegams(spec, X, y, mode))[0]


def compare(spec: Spec) -> None:
    X, y, _ = spec.make()
    for mode in MODES:
        seconds, model = cpu_seconds(lambda mode=mode: ours(spec, X, y, mode), budget=1.5)
        first, support, second = peers(spec, X, y, mode)
        same_size = model.path_.fits[0][model.path_.sizes.index(len(support))]
        loss, rival = loss_on(same_size.support, spec, X, y), loss_on(support, spec, X, y)
        met = first / seconds >= (4 if spec.large else 2) and loss <= rival * (1 + 1e-6)
        met &= second is None or not spec.large or second / seconds >= 2
        times = [f"{peer:.3f} ({peer / seconds:.1f}x)" if peer else "" for peer in (first, second)]
        row(
            [
                spec,
                mode,
                f"{seconds:.3f}",
                *times,
                f"{loss:.1f} / {rival:.1f} at {len(support)}",
                "met" if met else "MISSED",
            ]
        )


def warm_up() -> None:
    """Keep imports and Numba's compilation out of the timings."""
    spec = Spec("AR(0.6)", "gaussian", 100, 200)
    X, y, _ = spec.make()
    for solver in (ours, abess, fastsparsegams):
        solver(spec, X, y, "5-fold CV")


def main(quick: bool) -> None:
    for specs in [SMALL] if quick else [SMALL + LARGE, UNSEEN]:
        heading("Problem", "Task", "genoscale", "abess", "fastsparsegams", "Loss, ours / abess", "Target")
        for spec in specs:
            compare(spec)
