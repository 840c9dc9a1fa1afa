"""P-values as their natural logs, which do not underflow."""

import numpy as np
from scipy.special import betainc, betaln, gammaln, logsumexp

# From this skewness of the statistic on, its tail is several times heavier than a normal one at genome-wide levels.
MOST_SKEW = 0.1
_AT_ONCE = 2**22


def f_tail(statistics: np.ndarray, freedom: int) -> np.ndarray:
    """Of F with one degree of freedom above."""
    x, a = freedom / (freedom + statistics), freedom / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(betainc(a, 0.5, x))
        # Far out, the incomplete beta function's series is nearly geometric.
        far = (
            a * np.log(x) + np.log1p(-x) / 2 - np.log(a) - betaln(a, 0.5) - np.log1p(-x * (a + 0.5) / (a + 1))
        )
    return np.where(logs < -690, far, logs)


def skewness(values: np.ndarray) -> np.ndarray:
    """Of each row."""
    centred = values - values.mean(axis=1, keepdims=True, dtype=np.float32)
    squares = centred * centred
    return np.einsum("ij,ij->i", squares, centred) / values.shape[1] / squares.mean(axis=1) ** 1.5


def exact_tail(correlations: np.ndarray, skews: np.ndarray, n: int, cases: int) -> np.ndarray:
    """Twice the chance of such a correlation, or a stronger one of its sign, were the cases drawn at random.

    It is Fisher's exact test, for the 0/1 feature that has the same skewness.
    """
    carriers = np.clip(np.rint(n / 2 * (1 - np.sign(correlations) * skews / np.sqrt(skews**2 + 4))), 1, n - 1)
    spread = np.sqrt(carriers * (n - carriers) * cases * (n - cases)) / n
    shared = np.minimum(carriers * cases / n + np.abs(correlations) * spread, np.minimum(carriers, cases))
    logs, steps = np.empty(len(shared)), np.arange(min(cases, n - cases, 200) + 1)
    for start in range(0, len(shared), _AT_ONCE // len(steps)):
        rows = slice(start, start + _AT_ONCE // len(steps))
        counts, own = shared[rows, None] + steps, carriers[rows, None]
        possible = counts <= np.minimum(own, cases) + 1e-3
        counts = np.minimum(counts, np.minimum(own, cases))
        logs[rows] = logsumexp(_choose(own, counts) + _choose(n - own, cases - counts), axis=1, b=possible)
    return np.minimum(0, np.log(2) + logs - _choose(n, cases))


def _choose(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
