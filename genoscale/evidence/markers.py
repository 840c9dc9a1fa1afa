"""Choose the markers of a sketch among the commonest features, and learn it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from genoscale.compute import compute, task
from genoscale.evidence.sketch import FEWEST_MARKERS, Core, Sketch, Usual
from genoscale.kinds import Segments, Sequences, Variants
from genoscale.store.matrix import Block, Matrix
from genoscale.transforms import Transform

_MARKERS, _ENOUGH = 1000, 200
# The highest of these prevalences that enough features have makes a marker.
_PREVALENCES = (0.99, 0.9, 0.5)
_LEAST_IN_COMMUNITIES = 0.1  # as few taxa are in half of the samples
# Blocks that are looked at. Where the names are segments, more blocks mean more of the genome.
_PLACES, _PLACES_IN_GENOMES = 16, 256


def learn_sketch(
    matrix: Matrix, columns: np.ndarray, transform: Transform, sizes: np.ndarray | None
) -> Sketch | None:
    """The transform and the genomes' sizes are those of the samples in `columns`. None if they share too little."""
    kind = matrix.kind
    count = _PLACES_IN_GENOMES if isinstance(kind, Segments) else _PLACES
    places = np.unique(np.linspace(0, matrix.n_features - 1, count).astype(np.int64))
    used = np.isin(np.arange(matrix.width), columns)
    floor = _LEAST_IN_COMMUNITIES if transform.needs_samples else _PREVALENCES[-1]
    tasks = [task(_common, "markers")(one.blocks, used, floor) for one in matrix.stretches(True, places)]
    positions, prevalences = np.hstack(compute(tasks, "Sketching the samples"))
    least = next((one for one in _PREVALENCES if np.sum(prevalences >= one * len(columns)) >= _ENOUGH), 0)
    if len(positions := positions[prevalences >= least * len(columns)]) < FEWEST_MARKERS:
        return None
    positions = positions[np.unique(np.arange(_MARKERS) * len(positions) // _MARKERS)]
    names, (counts,) = matrix.names(positions).tolist(), compute([matrix.gather(positions, columns)])
    assembled = kind.complete_length or np.median(counts[counts != 0]) == 1
    if not isinstance(kind, Sequences) or not (transform.inherited and assembled):
        single = [
            i for i, name in enumerate(names) if names.count(name) == 1 and not kind.sequences(name)[1:]
        ]
        if len(single) < FEWEST_MARKERS:
            return None
        usual = Usual.learn([names[i] for i in single], counts[single], transform)
        # Another lineage lacks many of the variants that set these samples apart from the reference.
        return (
            replace(usual, least_share=usual.least_share / 10, means=(0, 255))
            if isinstance(kind, Variants)
            else usual
        )
    words = {i: kind.middle_word(own[0]) for i, own in enumerate(map(kind.sequences, names)) if own}
    if len(words) < FEWEST_MARKERS:
        return None
    return Core.learn([*words.values()], counts[[*words]], sizes)


def _common(blocks: Iterable[Block], used: np.ndarray, share: float) -> np.ndarray:
    """The positions of the features that a `share` of the samples have, and their numbers of samples."""
    found = []
    for block in blocks:
        counts = block.carriers(used)
        rows = np.flatnonzero(counts >= share * used.sum())
        found.append([block.start + rows, counts[rows]])
    return np.hstack(found)
