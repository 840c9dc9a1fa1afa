"""From moments by fold and class to the statistics of each training set.

Held-out folds are never added and then taken away, so they cannot reach a result even through rounding.
`sizes` is folds by classes, `members` is training sets by folds, and groups run fold by fold.
"""

import numpy as np

from genoscale.jit import aligned, inner_kernel, kernel
from genoscale.scan.moments import Moments

_TILE = 128


@kernel(inline="always")
def _add(total: np.ndarray, moments: np.ndarray, group: int, first: int, begun: bool) -> None:
    if len(moments):
        row = moments[group, first:]
        if begun:
            for i in range(len(total)):
                total[i] += row[i]
        else:
            for i in range(len(total)):
                total[i] = row[i]


@inner_kernel
def _merge(
    sums: np.ndarray, squares: np.ndarray, shifts: np.ndarray, sizes: np.ndarray, folds: np.ndarray, label: int,
    first: int, total: np.ndarray, total_squares: np.ndarray, shift: np.ndarray,
) -> float:  # fmt: skip
    """One class's moments over some folds, for the features from `first` on. Returns its size; if 0, they are stale."""
    width, n = len(total), 0.0
    for fold in range(len(folds)):
        size, group = sizes[fold, label], fold * sizes.shape[1] + label
        if not folds[fold] or not size:
            continue
        if len(shifts) and n:
            s, q, own = sums[group, first:], squares[group, first:], shifts[group, first:]
            for i in range(width):
                step = own[i] - shift[i]
                total[i] += s[i] + size * step
                total_squares[i] += q[i] + step * (2 * s[i] + size * step)
        else:
            _add(total, sums, group, first, n > 0)
            _add(total_squares, squares, group, first, n > 0)
            _add(shift, shifts, group, first, False)
        n += size
    return n


def fisher(moments: Moments, sizes: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Fisher scores as training sets by features; NaN where a feature is constant."""
    scores, n_classes = np.empty((len(members), moments.sums.shape[1])), sizes.shape[1]
    _fisher(
        *moments,
        sizes,
        members,
        scores,
        aligned((n_classes, _TILE)),
        aligned((6, _TILE)),
        np.empty(n_classes),
    )
    return scores


@inner_kernel
def _fisher(
    sums: np.ndarray, squares: np.ndarray, shifts: np.ndarray, sizes: np.ndarray, members: np.ndarray,
    scores: np.ndarray, totals: np.ndarray, work: np.ndarray, counts: np.ndarray,
) -> None:  # fmt: skip
    n_classes, n_features = sizes.shape[1], sums.shape[1]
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
                inverse, second = 1 / size, q if len(squares) else s
                for i in range(width):
                    within[i] += max(size * second[i] - s[i] * s[i], 0.0) * inverse
                    grand[i] += s[i]
                if len(shifts):
                    for i in range(width):
                        if not n:
                            origin[i] = shift[i]
                        step = size * (shift[i] - origin[i])
                        s[i] += step
                        grand[i] += step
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


def by_class(moments: Moments, sizes: np.ndarray, members: np.ndarray, means: bool = True) -> np.ndarray:
    """Means and sums of squared deviations from them: 2 by training sets by classes by features.

    Without `means`, the first axis has only the latter. Those of a class that a training set lacks mean nothing.
    """
    out = np.empty((1 + means, len(members), sizes.shape[1], moments.sums.shape[1]))
    _by_class(*moments, sizes, members, out, aligned((3, _TILE)))
    return out


@inner_kernel
def _by_class(
    sums: np.ndarray, squares: np.ndarray, shifts: np.ndarray, sizes: np.ndarray, members: np.ndarray,
    out: np.ndarray, work: np.ndarray,
) -> None:  # fmt: skip
    n_features = sums.shape[1]
    for first in range(0, n_features, _TILE):
        width = min(_TILE, n_features - first)
        s, q, shift = work[0, :width], work[1, :width], work[2, :width]
        second = q if len(squares) else s
        for index in range(len(members)):
            for label in range(sizes.shape[1]):
                n = _merge(sums, squares, shifts, sizes, members[index], label, first, s, q, shift)
                means, spreads, inverse = out[0, index, label, first:], out[-1, index, label, first:], 1 / n
                for i in range(width if len(out) > 1 else 0):
                    means[i] = (n * shift[i] + s[i]) / n if s[i] else shift[i]
                for i in range(width):
                    spreads[i] = max(n * second[i] - s[i] * s[i], 0.0) * inverse
