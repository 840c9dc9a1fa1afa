"""The training samples' columns, standardised: all in float32 for searching, and those in use in float64."""

from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.jit import REORDER, aligned, kernel
from genoscale.solvers.newton import products

_SPARSE_BLOCK = 256


class Design:
    """One row for each feature, then a row of ones for the intercept. `weights` must average 1."""

    def __init__(self, X: Any, rows: np.ndarray, weights: np.ndarray) -> None:
        self.n_samples, self.n_features = len(rows), X.shape[1]
        self.features = np.arange(self.n_features)
        self._shares = (weights / self.n_samples).astype(np.float32)
        self._X, self._rows = X, rows
        self.columns = aligned((self.n_features + 1, self.n_samples), np.float32)
        self.centre, self.scale = np.zeros(self.n_features + 1), np.ones(self.n_features + 1)
        width = max(1, self.n_features) if isinstance(X, np.ndarray) else _SPARSE_BLOCK
        for start in range(0, self.n_features, width):
            part = slice(start, start + width)
            outputs = self.columns[part], self.centre[part], self.scale[part]
            _standardise(_numeric(dense(X[:, part])).T, rows.astype(np.uint64), weights, *outputs)
        self.columns[-1] = 1
        if not (finite := np.isfinite(self.centre + self.scale)).all():
            raise GenoscaleError(f"The data X contain NaN or infinity, in column {finite.argmin()}.")
        self.varies = self.scale > 0
        self.scale[~self.varies] = 1
        self.exact = _Shelf(self.n_features + 1, self.n_samples, np.float64)
        self.exact.put(self.n_features, 1.0)
        self.correlations = _Shelf(self.n_features + 1, self.n_features, np.float32)

    def exact_rows(self, support: np.ndarray) -> np.ndarray:
        """Where these features are in `exact.values`, once they have been read."""
        for feature in self.exact.lacking(support):
            column = dense(self._X[:, feature : feature + 1]).ravel().take(self._rows)
            self.exact.put(feature, (column - self.centre[feature]) / self.scale[feature])
        return self.exact.places[support]

    def scan(
        self, vectors: np.ndarray, features: np.ndarray, correlate: np.ndarray | None = None
    ) -> np.ndarray:
        """Products of vectors with features. The same pass shelves the correlations of `correlate`."""
        new = [] if correlate is None else self.correlations.lacking(correlate)
        count = len(vectors)
        if new:
            vectors = np.concatenate([vectors, self.columns.take(new, axis=0) * self._shares])
        out = np.empty((len(vectors), len(features)))
        products(self.columns, features, vectors, out, False)
        for feature, row in zip(new, out[count:], strict=True):
            self.correlations.put(feature, row)
        return out[:count]

    def distinct(self, order: np.ndarray, same_scale: bool) -> np.ndarray:
        """The features of `order` that are no copy of an earlier one, up to shift, sign and perhaps scale."""
        probes = np.random.default_rng(0).random((2, self.n_samples), np.float32) - np.float32(0.5)
        first, second = np.abs(self.scan(probes, order)).astype(np.float32).view(np.uint32).astype(np.uint64)
        keys = first << np.uint64(32) | second
        if same_scale:
            keys ^= self.scale[order].astype(np.float32).view(np.uint32).astype(np.uint64) << np.uint64(16)
        return order[np.sort(np.unique(keys, return_index=True)[1])]


class _Shelf:
    """Rows that are worked out for a few features only, in one array that a kernel can index."""

    def __init__(self, n_features: int, width: int, dtype: type) -> None:
        self.places = np.full(n_features, -1)
        self.values: np.ndarray = aligned((64, width), dtype)
        self._held: set[int] = set()

    def lacking(self, features: np.ndarray) -> list[int]:
        return sorted(set(features.tolist()) - self._held)

    def put(self, feature: int, row: Any) -> None:
        place = len(self._held)
        if place == len(self.values):
            old, self.values = self.values, aligned((2 * place, self.values.shape[1]), self.values.dtype)
            self.values[:place] = old
        self.values[place], self.places[feature] = row, place
        self._held.add(feature)


def dense(X: Any) -> np.ndarray:
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)


def _numeric(X: np.ndarray) -> np.ndarray:
    """The same values in a dtype that Numba takes."""
    if X.dtype == bool:
        return X.view(np.uint8)
    return X if X.dtype.isnative and X.dtype.char in "bBhHiIlLqQfd" else X.astype(float)


@kernel(fastmath=REORDER)
def _standardise(
    features: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
) -> None:
    n, width = len(rows), 32
    block = np.empty((width, n + 8))  # padded, so that rows of 2^k samples do not share cache sets
    for start in range(0, len(features), width):
        count = min(width, len(features) - start)
        by_sample = features.strides[0] < features.strides[1]
        if by_sample:
            for t in range(n):
                for j in range(count):
                    block[j, t] = features[np.uint64(start + j), rows[t]]
        for j in range(count):
            values, source, target = block[j if by_sample else 0], features[start + j], out[start + j]
            if not by_sample:
                for t in range(n):
                    values[t] = source[rows[t]]
            # Shifting by one of the values makes a constant column exactly zero.
            first, mean, square = values[0], 0.0, 0.0
            for t in range(n):
                values[t] -= first
                mean += weights[t] * values[t]
            mean /= n
            for t in range(n):
                square += weights[t] * (values[t] - mean) * (values[t] - mean)
            spread = np.sqrt(square / n)
            if spread <= 1e-15 * abs(first):
                spread = 0.0
            factor = 1 / spread if spread > 0 else 0.0
            for t in range(n):
                target[t] = (values[t] - mean) * factor
            centre[start + j], scale[start + j] = first + mean, spread
