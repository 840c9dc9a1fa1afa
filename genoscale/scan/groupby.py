"""The Dask groupby reduction behind `class_moments`, `fisher_score`, `screen` and `fit`.

A block holds every sample of its features, so one step gives each group's n, sum and sum of squares, and
finalises them. Tasks then combine what is kept along the features: all of it, or only the best.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from genoscale.compute import compute, share, task
from genoscale.scan import moments
from genoscale.scan.moments import Groups, Moments
from genoscale.scan.values import as_bits
from genoscale.store.matrix import Block, Matrix
from genoscale.transforms import Transform

if TYPE_CHECKING:
    import dask.array

_FAN_IN = 16


@dataclass(frozen=True)
class GroupBy:
    """Groups are classes or, in a fit, each class in each fold. Their sums add up to those of any training set."""

    groups: Groups
    transform: Transform

    def reduce(self, block: Block, finalise: Callable[[Moments], np.ndarray]) -> np.ndarray:
        """What `finalise` makes of the block's sums and sums of squares, with features along the last axis."""
        if (packed := as_bits(block, self.transform)) is None:
            return finalise(moments.of_values(block, self.groups, self.transform))
        result = finalise(present := moments.of_bits(packed, self.groups))
        if len(packed.planes):  # the few features with counts above 1 are done again
            features, own = moments.of_repeats(packed, present, self.groups, self.transform)
            result[..., features] = finalise(own)
        return result


def keep_all(
    matrix: Matrix,
    step: Callable[[Block], np.ndarray],
    shape: tuple[int, ...],
    presence_only: bool,
    name: str,
) -> "dask.array.Array":
    """A lazy array of what `step` gives for each feature."""
    import dask.array as da

    chunks = [
        da.from_delayed(task(_each_block, name)(stretch.blocks, step), (*shape, stretch.n_features), float)
        for stretch in matrix.stretches(presence_only)
    ]
    return da.concatenate(chunks, axis=-1)


class Reduction(Protocol):
    """Each task starts a state and adds its blocks to it, and the tasks' results are combined."""

    @property
    def presence_only(self) -> bool: ...

    def start(self) -> Any: ...

    def add(self, state: Any, block: Block) -> object: ...

    def result(self, state: Any) -> list: ...

    def combine(self, results: list[list]) -> list: ...


def scan(matrix: Matrix, reductions: Sequence[Reduction], description: str) -> list[list]:
    """Run any number of reductions in one pass, as a tree of tasks. Returns the result of each."""
    if not reductions:
        return []
    name, shared = description.lower().replace(" ", "-"), share(tuple(reductions), "reductions")
    stretches = matrix.stretches(all(reduction.presence_only for reduction in reductions))
    tasks = steps = [task(_chunk, name)(stretch.blocks, shared) for stretch in stretches]
    while len(tasks) > 1:
        batches = [tasks[start : start + _FAN_IN] for start in range(0, len(tasks), _FAN_IN)]
        tasks = [task(_combine, "merge-candidates")(batch, shared) for batch in batches]
    return compute(tasks, description, steps if len(steps) > 1 else ())[0]


def _each_block(blocks: Iterable[Block], step: Callable[[Block], np.ndarray]) -> np.ndarray:
    return np.concatenate([step(block) for block in blocks], axis=-1)


def _chunk(blocks: Iterable[Block], reductions: Sequence[Reduction]) -> list[list]:
    states = [(reduction, reduction.start()) for reduction in reductions]
    for block in blocks:
        for reduction, state in states:
            reduction.add(state, block)
    return [reduction.result(state) for reduction, state in states]


def _combine(results: list[list[list]], reductions: Sequence[Reduction]) -> list[list]:
    return [reduction.combine([result[i] for result in results]) for i, reduction in enumerate(reductions)]
