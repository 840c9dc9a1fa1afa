"""Find words among the k-mers of a matrix that has all those of its samples."""

from functools import partial

import numpy as np

from genoscale.compute import compute
from genoscale.evidence.ballot import Observed
from genoscale.sequence.dna import as_codes
from genoscale.sequence.probes import Probes
from genoscale.store.matrix import Matrix


def locate(matrix: Matrix, probes: Probes) -> np.ndarray:
    """The position of the feature that holds each word, or -1."""
    positions = np.full(probes.n_words, -1)
    for words, found in matrix.search(partial(_locate, probes)) if probes.n_words else ():
        positions[words] = found
    return positions


def _locate(probes: Probes, names: list[str], start: int) -> tuple[np.ndarray, np.ndarray]:
    codes, starts, _ = as_codes(names)
    at, words = probes.matches(codes)
    return words, start + np.searchsorted(starts, at, side="right") - 1


def observe(matrix: Matrix, positions: np.ndarray, columns: np.ndarray) -> Observed:
    """From each word's position, or -1."""
    distinct = np.unique(positions[positions >= 0])
    (counts,) = compute([matrix.gather(distinct, columns)], "Reading the evidence")
    return Observed(np.where(positions >= 0, np.searchsorted(distinct, positions), -1), counts)
