"""What a pass over the matrix keeps: the best features, or those with given patterns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genoscale.scan.candidates import Candidates, Ranking, merge
from genoscale.scan.patterns import Patterns, SoughtRows
from genoscale.scan.scorers import Scorer
from genoscale.store.matrix import Block


@dataclass(frozen=True)
class Best:
    """Finds a `Ranking` of the `top` features for each training set; of patterns, if `distinct`."""

    scorer: Scorer
    top: int
    distinct: bool = True
    min_prevalence: float = 0.0

    @property
    def presence_only(self) -> bool:
        return self.scorer.transform.presence_only

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns(self.scorer.splits.used, self.presence_only)

    def start(self) -> Candidates:
        return Candidates(len(self.scorer.splits), self.top)

    def add(self, state: Candidates, block: Block) -> np.ndarray:
        """Returns the rows that may have entered."""
        scores = self.scorer(block)
        if self.min_prevalence:
            scores[self.scorer.splits.prevalence(block) < self.min_prevalence] = np.nan
        if len(rows := state.promising(scores)):
            positions = block.start + rows
            keys = self._patterns.keys(block, rows) if self.distinct else positions.view(np.uint64)
            state.offer(scores, rows, positions, keys)
        return rows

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

    @cached_property
    def _sought(self) -> SoughtRows:
        return self.patterns.sought(self.counts)

    def start(self) -> list[list[np.ndarray]]:
        return []

    def add(self, state: list[list[np.ndarray]], block: Block) -> None:
        state.append(self.patterns.matches(block, self._sought))

    def combine(self, results: list[list[np.ndarray]]) -> list[np.ndarray]:
        return [np.concatenate(positions) for positions in zip(*results, strict=True)]

    def result(self, state: list[list[np.ndarray]]) -> list[np.ndarray]:
        return self.combine(state)
