"""From moments by fold and class to the statistics of each training set.

Held-out folds are never added and then taken away, so they cannot reach a result even through rounding.
`sizes` is folds by classes, `members` is training sets by folds, and groups run fold by fold.
"""

import numpy as np

from genoscale.jit import kernel

_TILE = 256


@kernel
def _merge(
    sums: np.ndarray, squares: np.ndarray, shifts: np.ndarray, sizes: np.ndarray, folds: np.ndarray, label: int,
    first: int, total: np.ndarray, total_squares: np.ndarray, shift: np.ndarray,
) -> float:  # fmt: skip
    """One class's moments over some folds, for the features from `first` on. Returns its size."""
    width, n = len(total), 0.0
    for i in range(width):
        total[i] = total_squares[i] = 0.0
    for fold in range(len(folds)):
        size, group = sizes[fold, label], fold * sizes.shape[1] + label
        if not folds[fold] or not size:
            continue
        s, q = sums[group, first : first + width], squares[group, first : first + width]
        if not len(shifts):
            for i in range(width):
                total[i] += s[i]
                total_squares[i] += q[i]
        else:
            own = shifts[group, first : first + width]
            for i in range(width):
                if not n:
                    shift[i] = own[i]
                step = own[i] - shift[i]
                total[i] += s[i] + size * step
                total_squares[i] += q[i] + step * (2 * s[i] + size * step)
        n += size
    return n


@kernel
def fisher(
    sums: np.ndarray, squares: np.ndarray, shifts: np.ndarray, sizes: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """Fisher scores as training sets by features; NaN where a feature is constant."""
    n_classes, n_features = sizes.shape[1], sums.shape[1]
    scores = np.empty((len(members), n_features))
    totals, work, counts = np.empty((n_classes, _TILE)), np.zeros((6, _TILE)), np.empty(n_classes)
    for first in range(0, n_features, _TILE):
        width = min(_TILE, n_features - first)
        q, shift, origin = work[0, :width], work[1, :width], work[2, :width]
        within, between, grand = work[3, :width], work[4, :width], work[5, :width]
        for index in range(len(members)):
            n = 0.0
            for i in range(width):
                within[i] = between[i] = grand[i] = 0.0
            for label in range(n_classes):
                s = totals[label, :width]
                counts[label] = size = _merge(
                    sums, squares, shifts, sizes, members[index], label, first, s, q, shift
                )
                if not size:
                    continue
                # Whole numbers are divided last, so equal scores come out equal and no spread is exactly 0.
                inverse = 1 / size
                for i in range(width):
                    within[i] += max(size * q[i] - s[i] * s[i], 0.0) * inverse
                if len(shifts):
                    for i in range(width):
                        if not n:
                            origin[i] = shift[i]
                        s[i] += size * (shift[i] - origin[i])
                for i in range(width):
                    grand[i] += s[i]
                n += size
            for label in range(n_classes):
                size = counts[label]
                if size:
                    s, inverse = totals[label, :width], 1 / (size * n * n)
                    for i in range(width):
                        between[i] += (n * s[i] - size * grand[i]) ** 2 * inverse
            out = scores[index, first : first + width]
            for i in range(width):
                out[i] = between[i] / within[i]
    return scores


@kernel
def by_class(
    sums: np.ndarray, squares: np.ndarray, shifts: np.ndarray, sizes: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """Means and sums of squared deviations from them: 2 by training sets by classes by features."""
    n_features = sums.shape[1]
    out, work = np.zeros((2, len(members), sizes.shape[1], n_features)), np.zeros((3, _TILE))
    for first in range(0, n_features, _TILE):
        width = min(_TILE, n_features - first)
        s, q, shift = work[0, :width], work[1, :width], work[2, :width]
        for index in range(len(members)):
            for label in range(sizes.shape[1]):
                n = _merge(sums, squares, shifts, sizes, members[index], label, first, s, q, shift)
                if n:
                    means, spreads = out[0, index, label, first:], out[1, index, label, first:]
                    for i in range(width):
                        means[i] = (n * shift[i] + s[i]) / n
                        spreads[i] = max(n * q[i] - s[i] * s[i], 0.0) / n
    return out
