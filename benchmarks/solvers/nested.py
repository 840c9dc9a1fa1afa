"""The solver's share of a nested fit, against abess's plain cross-validation on one pool."""

import time
from itertools import combinations

import dask
import numpy as np

from benchmarks.solvers.builtin import abess
from benchmarks.solvers.measure import cpu_seconds, heading, row
from benchmarks.solvers.problems import Spec
from genoscale.compute import compute
from genoscale.solvers.path import FitPath, fit_path
from tests.data import family_for


def compare(spec: Spec) -> None:
    """16 training sets, sizes 0 to 30 and four ridges; then all again, warm, with a quarter more columns."""
    X, y, _ = spec.make()
    X, first = X.astype(np.uint8), spec.p * 4 // 5
    left_out = [folds for count in range(3) for folds in combinations(range(5), count)]
    sets = [np.flatnonzero(~np.isin(np.arange(spec.n) % 5, folds)) for folds in left_out]

    def fit(rows: np.ndarray, width: int, start: FitPath | None = None) -> FitPath:
        return fit_path(
            X[:, :width],
            y,
            family_for(spec.family, y),
            range(31),
            ridges=(0.1, 1, 10, 100),
            rows=rows,
            start=start,
        )

    def wall_seconds(threads: int) -> float:
        start = time.perf_counter()
        with dask.config.set(scheduler="threads", num_workers=threads):
            compute([dask.delayed(fit)(rows, first) for rows in sets])
        return time.perf_counter() - start

    cold, paths = cpu_seconds(lambda: [fit(rows, first) for rows in sets], 2)
    warm, _ = cpu_seconds(lambda: [fit(rows, spec.p, path) for rows, path in zip(sets, paths, strict=True)])
    one, two = (min(wall_seconds(threads) for _ in range(2)) for threads in (1, 2))
    pool = Spec(spec.design, spec.family, spec.n, first)
    rival, _ = cpu_seconds(lambda: abess(pool, X[:, :first].astype(float), y, "5-fold CV"))
    row([pool, f"{cold:.2f}", f"{warm:.2f}", f"{rival:.2f}", f"{one / two:.2f}x"])


def main(quick: bool) -> None:
    heading("Pool", "16 paths", "16 warm refits", "abess, 5-fold CV", "Speed-up with two threads")
    for family in ["binomial"] if quick else ["binomial", "gaussian", "multinomial"]:
        compare(Spec("k-mer", family, 2500, 2500))
