"""ScopeSolver's step: exchange groups on a quadratic model, and keep the result if the objective agrees.

One gradient buys a whole column of the Hessian. So columns are fetched only for the support and a few
promising groups, and many exchanges are then scored without calling the objective.
"""

import numpy as np

from genoscale.solvers.blocks import BlockMoves, Quadratic
from genoscale.solvers.moves import Move
from genoscale.solvers.objective.descent import positive_inverse
from genoscale.solvers.objective.landscape import Landscape, Point
from genoscale.solvers.objective.probing import is_convex, probe
from genoscale.solvers.objective.units import FEW

_STEEPEST, _TRIES = 2, 3


def scope(land: Landscape, point: Point, size: int, max_iter: int) -> Point:
    for _ in range(max_iter + size):
        land.look_from(point)
        model = _Approximation(land, point)
        better = _try(land, point, model.search(size))
        if better is None and len(point.groups) < size:
            better = _try(land, point, list(model.moves(point.x, model.support).additions(_TRIES)))
        if better is None:
            # Constraints and changing curvature make the model misjudge close calls.
            least = -np.inf if land.constrained or len(point.x) <= FEW else land.margin(point)
            better = _try(land, point, list(model.moves(point.x, model.support).swaps(_TRIES, least)))
        if better is None and (land.constrained or not land.curved or len(point.groups) < size):
            better = _splice(land, point, size)
        if better is None and land.coef is None:
            land.convex = land.convex and is_convex(land, point)
            better = None if land.convex else probe(land, point, size)
        if better is None:
            break
        point = better
    return point


def _try(land: Landscape, point: Point, moves: list[Move]) -> Point | None:
    for support, values in moves:
        x, groups = land.spread(support, values[0]), set(land.labels[support].tolist())
        trial = land.refit(groups, x, np.inf if len(groups) > len(point.groups) else point.value)
        if not np.isfinite(trial.value):  # the model led outside the objective's domain
            trial = land.refit(groups, point.x, point.value)
        if land.beats(trial, point):
            return trial
    return None


def _splice(land: Landscape, point: Point, size: int) -> Point | None:
    """Exchange the smallest groups for the steepest, halving their number until that helps."""
    sizes, slopes = land.norms(point.x), land.norms(land.slope(point))
    slopes[list(point.groups)] = 0
    free = sorted(point.groups - land.fixed, key=sizes.__getitem__)
    for count in (4, 2, 1, 0):
        trial = land.refit(land.strongest(slopes, size, keep=free[count:]), point.x)
        if land.beats(trial, point):
            return trial
    return None


class _Approximation:
    """The second-order expansion of the objective around a point."""

    def __init__(self, land: Landscape, point: Point) -> None:
        self.land, self.point, self._downhill = land, point, land.downhill(point)
        fixed = land.members(land.fixed)
        self.support, self._n_fixed = np.append(fixed, land.members(point.groups - land.fixed)), len(fixed)
        # A stiff spring stands in for the equality constraint.
        self._spring = (
            None if land.coef is None else 30 * land.coef / np.median(np.abs(land.coef[land.coef != 0]))
        )
        self._at_point: BlockMoves | None = None

    def search(self, size: int) -> list[Move]:
        """The best support that additions and then swaps find on the model, if it is a new one."""
        x, support, found = self.point.x, self.support, []
        seen = {frozenset(support.tolist())}
        for _ in range(4 * size):
            moves, short = self.moves(x, support), len(set(self.land.labels[support].tolist())) < size
            if moves.gains[-1].max() <= (margin := self.land.margin(self.point)):
                break
            move = next(moves.additions(1) if short else moves.swaps(1, margin), None)
            if move is None or (key := frozenset(move[0].tolist())) in seen:
                break
            seen.add(key)
            x, support, found = self.land.spread(move[0], move[1][0]), move[0], [move]
        return found

    def moves(self, x: np.ndarray, support: np.ndarray) -> BlockMoves:
        """The moves from `x`, which is the model's minimum on `support`."""
        if x is self.point.x and self._at_point is not None:
            return self._at_point
        moved = np.flatnonzero(x != self.point.x)
        downhill = self._downhill - (x - self.point.x)[moved] @ self._hessian(moved)
        rows = self._hessian(support)
        inverse = positive_inverse(rows[:, support])
        candidates = self._candidates(x, support, downhill, inverse @ rows, inverse)
        among = self._hessian(candidates, candidates)
        model = Quadratic(
            support,
            candidates,
            x[None, support],
            inverse[None],
            descent=self.land.unblocked(x, downhill)[None, candidates],
            cross=rows[None, :, candidates],
            own=lambda members: among[None, members[:, :, None], members[:, None, :]],
        )
        moves = BlockMoves(model, self.land.labels, self._n_fixed)
        if x is self.point.x:
            self._at_point = moves
        return moves

    def _hessian(self, members: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        hessian = self.land.hessian(members, rows)
        return (
            hessian if self._spring is None else hessian + np.outer(self._spring[members], self._spring[rows])
        )

    def _candidates(
        self,
        x: np.ndarray,
        support: np.ndarray,
        downhill: np.ndarray,
        regression: np.ndarray,
        inverse: np.ndarray,
    ) -> np.ndarray:
        """The steepest groups, those that would be steep if a parameter left, and those already known."""
        land, inside = self.land, self.land.labels[support]
        if len(x) <= FEW:
            return land.members(set(range(land.n_groups)).difference(inside.tolist()))
        free = np.arange(self._n_fixed, len(support))
        freed = downhill + (x[support] / inverse.diagonal())[free, None] * regression[free]
        chosen: set[int] = set()
        # The units are only estimates, so the steepest in the user's own units get a chance too.
        for weights in [1.0] if np.ptp(land.units) == 0 else [1.0, 1 / land.units]:
            scores = land.norms(land.unblocked(x, downhill) * weights)
            scores[inside] = 0
            chosen.update(np.argsort(-scores)[:_STEEPEST].tolist())
            steepness = np.abs(land.unblocked(x, freed) * weights)
            own = np.abs(freed * weights)[free - self._n_fixed, support[free]]
            steepness[:, support] = 0
            chosen.update(land.labels[steepness.argmax(axis=1)[steepness.max(axis=1) > 0.8 * own]].tolist())
        chosen.update(land.labels[list(land.columns)[-FEW:]].tolist())
        return land.members(chosen.difference(inside.tolist()))
