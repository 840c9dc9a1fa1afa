"""Assign samples to folds. scikit-learn's splitters would add a second of imports to every command."""

from typing import Any

import numpy as np


def assign_folds(strata: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: Any) -> np.ndarray:
    """Folds that spread each stratum evenly, keeping the samples of a group together.

    >>> assign_folds(np.array([0, 0, 0, 1, 1, 1]), None, 3, seed=0).reshape(2, 3).sum(axis=1)
    array([3, 3])
    """
    rng = np.random.default_rng(seed)
    if groups is None:
        folds = np.empty(len(strata), np.int64)
        folds[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % n_folds
        return folds
    counts = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(counts, (groups, strata), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    filled, fold_of_group = np.zeros((n_folds, shares.shape[1])), np.empty(len(counts), np.int64)
    # Large groups go first, each to the fold that has least of its strata. Jitter lets seeds differ.
    for group in np.argsort(-shares.sum(axis=1) * rng.uniform(0.5, 1, len(counts))):
        fold = np.lexsort((filled.sum(axis=1), filled @ shares[group]))[0]
        filled[fold] += shares[group]
        fold_of_group[group] = fold
    return fold_of_group[groups]
