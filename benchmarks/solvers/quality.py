"""How often the search finds the best subset, and what cross-validation makes of pure noise."""

from itertools import combinations
from typing import Any

import numpy as np

import genoscale
from benchmarks.solvers.builtin import abess
from benchmarks.solvers.measure import heading, row
from benchmarks.solvers.problems import Spec
from genoscale.solvers.path import fit_path
from tests.data import family_for

SOLVERS = ("Scope", "HTP", "IHT", "Grasp", "PDAS", "OMP", "Forward", "Foba", "Base")


def squares(params: np.ndarray, data: Any) -> float:
    return ((data[1] - data[0] @ params) ** 2).sum()


def squares_gradient(params: np.ndarray, data: Any) -> np.ndarray:
    return 2 * (data[0] @ params - data[1]) @ data[0]


def against_exhaustive(repeats: int) -> None:
    heading(
        "Problem, best 4",
        "Problems",
        "genoscale optimal",
        "abess optimal",
        "genoscale's worst excess in loss",
    )
    for family in ("gaussian", "binomial", "multinomial"):
        for design in ("AR(0.6)", "k-mer"):
            gaps = []
            for seed in range(100, 100 + repeats):
                spec = Spec(design, family, 100, 14, k=4, seed=seed)
                X, y, _ = spec.make()
                losses = {
                    support: fit_path(X[:, support], y, family_for(family, y), 0, forced=range(4))
                    .fits[0][0]
                    .loss
                    for support in combinations(range(spec.p), 4)
                }
                found = (
                    fit_path(X, y, family_for(family, y), 4).fits[0][0].support,
                    abess(spec, X, y, "one size"),
                )
                gaps.append([losses.get(tuple(support), np.inf) - min(losses.values()) for support in found])
            row([spec, repeats, *(np.array(gaps) < 1e-4).sum(axis=0), f"{np.max(gaps, axis=0)[0]:.2f}"])


def size_on_noise(name: str, seed: int) -> int:
    rng = np.random.default_rng(seed)
    p, sizes = (
        (12, range(4)) if name == "BaseSolver" else (60, range(7)) if "Solver" in name else (1000, None)
    )
    X, y = rng.normal(size=(200, p)), rng.normal(size=200)
    if name == "SparseRegressor":
        return genoscale.SparseRegressor().fit(X, y).sparsity_
    if name == "SparseClassifier":
        return genoscale.SparseClassifier().fit(X, y > 0).sparsity_
    solver = getattr(genoscale, name)(p, sizes, 200, cv=5, split_method=lambda data, rows: (X[rows], y[rows]))
    return np.count_nonzero(solver.solve(squares, (X, y), gradient=squares_gradient))


def on_noise(repeats: int) -> None:
    heading("Cross-validation on noise", "Problems", "Size 0", "Mean size", "Largest size")
    for name in ["SparseRegressor", "SparseClassifier", *(f"{solver}Solver" for solver in SOLVERS)]:
        sizes = [size_on_noise(name, seed) for seed in range(repeats)]
        row([name, repeats, sizes.count(0), f"{np.mean(sizes):.2f}", max(sizes)])


def main(quick: bool) -> None:
    against_exhaustive(2 if quick else 20)
    on_noise(2 if quick else 20)
