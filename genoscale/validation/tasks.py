"""Cross-validation as `dask.delayed` tasks: one for each training set.

A training set is known by the folds that it holds out, so `()` is that of the final model. Its task fits a
grid of models, variants by sizes, and scores the grid on each of those folds.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Generic, TypeVar

import numpy as np

from genoscale.compute import compute, task

HeldOut = tuple[int, ...]
Fits = TypeVar("Fits")
Key = TypeVar("Key")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Trained(Generic[Fits]):
    """`losses[fold]` is the summed loss of each of the `fits` on a held-out fold."""

    fits: Fits
    losses: dict[int, np.ndarray]


def held_out_folds(n_folds: int, nested: bool) -> list[HeldOut]:
    """None, then each fold, and for nesting each pair.

    >>> held_out_folds(3, nested=True)
    [(), (0,), (1,), (2,), (0, 1), (0, 2), (1, 2)]
    """
    return [folds for count in range(2 + nested) for folds in combinations(range(n_folds), count)]


def run_folds(
    work: Mapping[Key, Callable[[Any], Outcome]], data: Any, name: str, description: str | None = None
) -> dict[Key, Outcome]:
    """Call each training set's function in a delayed task. `data` is delayed too, so it travels only once."""
    tasks = [task(function, name)(data) for function in work.values()]
    return dict(zip(work, compute(tasks, description), strict=True))


def inside(trained: Mapping[HeldOut, Trained[Fits]], held_out: HeldOut) -> dict[int, Trained[Fits]]:
    """For each other fold, the training set that holds it out as well."""
    inner = (key for key in trained if len(key) == len(held_out) + 1 and set(key) > set(held_out))
    return dict(sorted(((set(key) - set(held_out)).pop(), trained[key]) for key in inner))


def inner_losses(trained: Mapping[HeldOut, Trained[Fits]], held_out: HeldOut = ()) -> np.ndarray:
    """All that a training set may know when it chooses from its grid: folds by variants by sizes."""
    return np.array([inner.losses[fold] for fold, inner in inside(trained, held_out).items()])
