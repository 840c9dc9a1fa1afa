"""Keep the bits of a scan's best features, which spares the pass that would gather them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genoscale.compute import current_client
from genoscale.scan.candidates import Candidates, Ranking
from genoscale.scan.reductions import Best
from genoscale.store.matrix import Block, Matrix
from genoscale.store.packed import Packed

_MOST_BYTES = 2**25


class Carried(NamedTuple):
    """The bits of the features at some ascending positions."""

    positions: np.ndarray
    bits: Packed

    @classmethod
    def among(cls, parts: list["Carried"], positions: np.ndarray) -> list["Carried"]:
        """What parts that follow each other have of these positions, as one part at most."""
        if not parts:
            return []
        held = np.concatenate([part.positions for part in parts])
        rows = np.flatnonzero(np.isin(held, positions))
        return [cls(held[rows], Packed.joined([part.bits for part in parts]).take(rows))]


def can_carry(matrix: Matrix, searches: list[Best]) -> bool:
    """On a cluster the pool is gathered by the workers, and stays there."""
    n_kept = sum(len(search.scorer.splits) * search.top for search in searches)
    whole = not any(search.presence_only for search in searches) or matrix.profile.high <= 1
    return whole and n_kept * matrix.width <= 8 * _MOST_BYTES and not current_client()


@dataclass(frozen=True)
class Carrying:
    """Its result is that of `best`, and then a list of what is `Carried`. Blocks of plain counts carry nothing."""

    best: Best

    @property
    def presence_only(self) -> bool:
        return self.best.presence_only

    def start(self) -> tuple[Candidates, list[Carried]]:
        return self.best.start(), []

    def add(self, state: tuple[Candidates, list[Carried]], block: Block) -> None:
        candidates, parts = state
        if len(rows := self.best.add(candidates, block)) and isinstance(block.data, Packed):
            parts.append(Carried(block.start + rows, block.data.take(rows)))
            if sum(part.bits.presence.nbytes for part in parts[1:]) > _MOST_BYTES / 4:
                parts[:] = Carried.among(parts, candidates.positions())

    def result(self, state: tuple[Candidates, list[Carried]]) -> list:
        return _with(self.best.result(state[0]), state[1])

    def combine(self, results: list[list]) -> list:
        return _with(
            self.best.combine([one[:-1] for one in results]), [part for one in results for part in one[-1]]
        )


def _with(rankings: list[Ranking], parts: list[Carried]) -> list:
    return [*rankings, Carried.among(parts, np.concatenate([one.positions for one in rankings]))]
