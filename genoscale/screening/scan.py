"""One pass over the matrix that serves any number of searches."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from genoscale.compute import compute, share, task
from genoscale.screening.candidates import Candidates, Ranking, merge
from genoscale.screening.patterns import Patterns
from genoscale.screening.scorers import Scorer
from genoscale.store.matrix import Block, Matrix

_FAN_IN = 16


class Search(Protocol):
    """A reduction over blocks: each task starts a state and adds its blocks, and results are combined."""

    @property
    def presence_only(self) -> bool: ...

    def start(self) -> Any: ...

    def add(self, state: Any, block: Block) -> None: ...

    def result(self, state: Any) -> list: ...

    def combine(self, results: list[list]) -> list: ...


@dataclass(frozen=True)
class Best:
    """Finds a `Ranking` of the `top` features for each training set; of patterns, if `distinct`."""

    scorer: Scorer
    top: int
    distinct: bool = True
    min_prevalence: float = 0.0

    @property
    def presence_only(self) -> bool:
        return self.scorer.transform == "presence"

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns(self.scorer.sets.folds >= 0, self.presence_only)

    def start(self) -> Candidates:
        return Candidates(len(self.scorer.sets), self.top)

    def add(self, state: Candidates, block: Block) -> None:
        scores = self.scorer(block)
        if self.min_prevalence:
            scores[self.scorer.sets.prevalence(block) < self.min_prevalence] = np.nan
        if len(rows := state.promising(scores)):
            positions = block.start + rows
            keys = self._patterns.keys(block, rows) if self.distinct else positions.view(np.uint64)
            state.offer(scores, rows, positions, keys)

    def result(self, state: Candidates) -> list[Ranking]:
        return state.rankings()

    def combine(self, results: list[list[Ranking]]) -> list[Ranking]:
        return [merge(list(rankings), self.top) for rankings in zip(*results, strict=True)]


@dataclass(frozen=True)
class Equivalents:
    """Finds, for each row of `counts`, the positions of all features with its pattern."""

    patterns: Patterns
    counts: np.ndarray

    @property
    def presence_only(self) -> bool:
        return self.patterns.presence_only

    def start(self) -> list[list[np.ndarray]]:
        return []

    def add(self, state: list[list[np.ndarray]], block: Block) -> None:
        state.append(self.patterns.matches(block, self.counts))

    def combine(self, results: list[list[np.ndarray]]) -> list[np.ndarray]:
        return [np.concatenate(positions) for positions in zip(*results, strict=True)]

    def result(self, state: list[list[np.ndarray]]) -> list[np.ndarray]:
        return self.combine(state)


def scan(matrix: Matrix, searches: Sequence[Search], description: str) -> list[list]:
    """Run the searches together, reading each block once. Returns the result of each."""
    if not searches:
        return []
    name = description.lower().replace(" ", "-")
    shared = share(tuple(searches), "searches")
    parts = matrix.parts(presence_only=all(search.presence_only for search in searches))
    tasks = [task(_reduce, name)(part.blocks, shared) for part in parts]
    while len(tasks) > 1:
        batches = [tasks[start : start + _FAN_IN] for start in range(0, len(tasks), _FAN_IN)]
        tasks = [task(_combine, "merge-candidates")(batch, shared) for batch in batches]
    return compute(tasks, description)[0]


def each_block(reduce: Callable[[Block], np.ndarray], blocks: Iterable[Block]) -> np.ndarray:
    """What `reduce` makes of each block, joined along the features."""
    return np.concatenate([reduce(block) for block in blocks], axis=-1)


def _reduce(blocks: Iterable[Block], searches: Sequence[Search]) -> list[list]:
    states = [(search, search.start()) for search in searches]
    for block in blocks:
        for search, state in states:
            search.add(state, block)
    return [search.result(state) for search, state in states]


def _combine(results: list[list[list]], searches: Sequence[Search]) -> list[list]:
    return [search.combine([result[i] for result in results]) for i, search in enumerate(searches)]
