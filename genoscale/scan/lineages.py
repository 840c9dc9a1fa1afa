"""Group related samples by the features that they share, in time and memory that are linear in the samples."""

from collections.abc import Iterable

import numpy as np

from genoscale.compute import compute, task
from genoscale.scan.bits import distances
from genoscale.store.matrix import Block, Matrix
from genoscale.store.packed import pack_bits, unpack_bits

_FEATURES, _PLACES, _LANDMARKS = 4096, 32, 512
# A lineage's members differ by less than this share of what two random samples do. Each level halves it.
_WITHIN, _LEVELS = 0.5, 3
_LARGEST = 1 / 3


def infer_lineages(matrix: Matrix) -> np.ndarray | None:
    """Levels by samples: the lineages, then finer groups inside them. None if no samples are clearly related."""
    from scipy.cluster.hierarchy import fcluster, linkage

    order = np.argsort(matrix.samples, kind="stable")  # so that the order of the samples does not matter
    if len(order) < 4 or not (sketch := _sketch(matrix, matrix.columns[order])).size:
        return None
    landmarks = sketch[np.sort(np.random.default_rng(0).permutation(len(sketch))[:_LANDMARKS])]
    between = distances(landmarks, landmarks)[np.triu_indices(len(landmarks), 1)].astype(float)
    tree, cut = linkage(between, "average"), _WITHIN * np.mean(between)
    while cut >= 1 and np.bincount(fcluster(tree, cut, "distance")).max() > _LARGEST * len(landmarks):
        cut *= 0.8
    nearest, gaps = np.empty((2, len(sketch)), np.int64)
    for start in range(0, len(sketch), _FEATURES):
        found = distances(sketch[rows := slice(start, start + _FEATURES)], landmarks)
        nearest[rows], gaps[rows] = found.argmin(axis=1), found.min(axis=1)
    levels = np.empty((_LEVELS, len(sketch)), np.int64)
    for level, limit in zip(levels, cut / 2.0 ** np.arange(_LEVELS), strict=True):
        groups = np.where(
            gaps <= limit, fcluster(tree, limit, "distance")[nearest], -1 - np.arange(len(sketch))
        )
        _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        level[order] = np.argsort(np.argsort(-sizes, kind="stable"))[codes]
    return levels if levels[0].max() < 0.9 * len(sketch) else None


def _sketch(matrix: Matrix, columns: np.ndarray) -> np.ndarray:
    """Samples by words: the presence of some features that vary, from places all through the matrix."""
    places = np.unique(np.linspace(0, matrix.n_features - 1, _PLACES).astype(np.int64))
    stretches = matrix.stretches(presence_only=True, holding=places)
    share = _FEATURES / sum(stretch.n_features for stretch in stretches)
    pieces = compute(
        [task(_varying, "sketch")(one.blocks, columns, share) for one in stretches], "Finding lineages"
    )
    return np.hstack([piece for pieces in pieces for piece in pieces])


def _varying(blocks: Iterable[Block], columns: np.ndarray, share: float) -> list[np.ndarray]:
    pieces = []
    for block in blocks:
        counts = block.carriers(np.isin(np.arange(block.n_samples), columns))
        # What only one sample has, or lacks, is often an error, and says nothing of kinship.
        rows = np.flatnonzero(np.minimum(counts, len(columns) - counts) >= max(2, 0.005 * len(columns)))
        rows = rows[:: max(1, round(len(rows) / (share * len(block))))]
        pieces.append(pack_bits(unpack_bits(block.presence[rows], block.n_samples).T[columns]))
    return pieces
