"""Checks of the settings that every solver takes."""

from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError


def distinct_integers(values: Any, name: str) -> np.ndarray:
    """One integer or several, sorted and without repeats."""
    array = np.atleast_1d(list(values) if isinstance(values, set | frozenset) else values)
    if array.size and (
        array.ndim > 1 or array.dtype.kind not in "iuf" or not np.isfinite(array).all() or (array % 1).any()
    ):
        raise GenoscaleError(f"{name} must be whole numbers, not {values!r}.")
    return np.unique(array.astype(np.int64))


def check_sizes(sizes: Any) -> tuple[int, ...]:
    checked = distinct_integers(sizes, "The sparsity")
    if not len(checked) or checked[0] < 0:
        raise GenoscaleError(f"The sparsity must be one or more sizes of at least 0, not {sizes!r}.")
    return tuple(checked.tolist())


def check_positions(positions: Any, count: int, name: str) -> np.ndarray:
    checked = distinct_integers(() if positions is None else positions, name)
    if len(outside := checked[(checked < 0) | (checked >= count)]):
        raise GenoscaleError(f"{name} holds {outside[0]}, but positions run from 0 to {count - 1}.")
    return checked


def check_groups(groups: Any, count: int) -> np.ndarray:
    """Number the groups 0, 1, 2 and so on, in order of first appearance."""
    if groups is None:
        return np.arange(count)
    if np.shape(groups) != (count,):
        raise GenoscaleError(
            f"Groups need one label for each of {count} features, not shape {np.shape(groups)}."
        )
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes]


def check_ridges(ridges: Any) -> tuple[float, ...]:
    array = np.atleast_1d(ridges)
    if (
        array.dtype.kind not in "iuf"
        or array.ndim > 1
        or not array.size
        or not (np.isfinite(array) & (array >= 0)).all()
    ):
        raise GenoscaleError(f"The ridge must be one or more finite numbers of at least 0, not {ridges!r}.")
    return tuple(array.astype(float).tolist())


def check_weights(weights: Any, count: int, rows: np.ndarray) -> np.ndarray:
    """The weights of `rows`, out of `count` samples."""
    if weights is None:
        return np.ones(len(rows))
    weights = np.asarray(weights, float)
    if weights.shape != (count,):
        raise GenoscaleError(f"There are {count} samples, but the weights have shape {weights.shape}.")
    weights = weights[rows]
    if not np.isfinite(weights).all():
        raise GenoscaleError("The sample weights contain NaN or infinity.")
    if (weights < 0).any() or not weights.any():
        raise GenoscaleError("Sample weights must not be negative, nor all zero.")
    return weights
