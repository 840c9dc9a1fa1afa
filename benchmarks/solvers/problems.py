"""Simulated problems with a known support."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Spec:
    design: str
    family: str
    n: int
    p: int
    k: int = 10
    seed: int = 0

    @property
    def large(self) -> bool:
        return self.n * self.p > 2_000_000

    def __str__(self) -> str:
        return f"{self.family}, {self.design}, {self.n:,} x {self.p:,}"

    def make(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X in Fortran order, y and the true support."""
        rng = np.random.default_rng([self.seed, self.n, self.p])
        X = {"AR(0.6)": _autoregressive, "k-mer": _kmers}[self.design](rng, self.n, self.p).T
        support = np.sort(rng.choice(self.p, self.k, replace=False))
        causes = (X[:, support] - X[:, support].mean(axis=0)) / X[:, support].std(axis=0)
        shape = (self.k, 8 if self.family == "multinomial" else 1)
        linear = causes @ (rng.uniform(0.5, 1.5, shape) * rng.choice([-1, 1], shape))
        if self.family == "gaussian":
            return X, linear[:, 0] + rng.normal(size=self.n), support
        if self.family == "binomial":
            return X, (linear[:, 0] + rng.logistic(size=self.n) > 0).astype(int), support
        return X, (linear + rng.gumbel(size=linear.shape)).argmax(axis=1), support


def _autoregressive(rng: np.random.Generator, n: int, p: int) -> np.ndarray:
    features = rng.normal(size=(p, n))
    for j in range(1, p):
        features[j] = 0.6 * features[j - 1] + 0.8 * features[j]
    return features


def _kmers(rng: np.random.Generator, n: int, p: int) -> np.ndarray:
    """Presence that follows 20 lineages, in blocks of ten near-copies."""
    frequencies = rng.beta(0.5, 0.5, (-(-p // 10), 20))[:, rng.integers(20, size=n)]
    blocks = np.repeat(rng.random(frequencies.shape) < frequencies, 10, axis=0)[:p]
    return (blocks ^ (rng.random((p, n)) < 0.02)).astype(float)


SMALL = [Spec("AR(0.6)", "gaussian", 500, 1000), Spec("AR(0.6)", "binomial", 500, 1000)]
LARGE = [
    Spec("AR(0.6)", "gaussian", 2000, 10_000),
    Spec("AR(0.6)", "binomial", 2000, 10_000),
    Spec("k-mer", "binomial", 2000, 5000),
    Spec("AR(0.6)", "multinomial", 2000, 5000),
]
# No setting of the solver was chosen on these.
UNSEEN = [
    Spec("k-mer", "gaussian", 400, 1300, k=6, seed=31),
    Spec("k-mer", "binomial", 800, 700, k=8, seed=12),
    Spec("k-mer", "gaussian", 5000, 2000, k=20, seed=13),
    Spec("AR(0.6)", "binomial", 700, 16_000, k=7, seed=14),
    Spec("k-mer", "multinomial", 1500, 2000, k=12, seed=15),
]
