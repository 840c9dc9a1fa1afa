"""The search for the best support of each size: grow by one, swap until nothing helps, then look back."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from genoscale.solvers.group_moves import group_moves, working_groups
from genoscale.solvers.moves import FeatureMoves, Move, Moves, working_set
from genoscale.solvers.problem import Fit, Problem, State

# Between the sizes asked for, this many features are added from one working set.
_ADDITIONS_PER_PASS = 4
EVERY_SIZE_TO, _ADDITIONS_PER_LEAP = 50, 16
# Up to this size among few features, refits are so cheap that most swaps can be tried.
_TINY_SIZE, _TINY_TRIES = 5, 40


class Ranked(NamedTuple):
    """A state, and the moves from it once they have been worked out."""

    state: State
    moves: Moves | None = None


class Search:
    """Moves are ranked by a quadratic model, and kept only if a refit lowers the true objective.

    A `careful` search also refits the moves that the model ranks as near misses, at up to twice the cost.
    """

    def __init__(self, problem: Problem, ridge: float, careful: bool) -> None:
        self.problem, self.ridge = problem, ridge
        grouped = problem.groups is not None
        self._moves = group_moves if grouped else FeatureMoves
        self._shortlist = working_groups if grouped else working_set
        # For a quadratic loss the ranking is exact, so only the first move can be the best.
        self._careful = careful and not problem.quadratic
        self._tries = 1 if problem.quadratic else 3 if careful else 2

    def path(self, sizes: Sequence[int], starts: Sequence[Fit] = (), n_known: int = 0) -> list[State | None]:
        """The best state found for each size, or None where its fit in `starts` could not be bettered.

        `starts` were settled among the first `n_known` features.
        """
        problem = self.problem
        unseen = problem.free.copy()
        unseen[:n_known] = False
        found: list[Ranked] = []
        kept: list[State | None] = []
        current, changed = Ranked(problem.empty(self.ridge)), False
        for index, size in enumerate(sizes):
            start, old = starts[index] if starts else None, None
            leaps = index > EVERY_SIZE_TO and size > sizes[index - 1] + 1 and problem.groups is None
            if start is None or changed or start.size < size:
                current = self._leap(current.state, size) if leaps else self._grow(current, size)
            if start is not None:
                bar = problem.objective(start, self.ridge) - self._margin(current.state)
                if not current.state.objective < bar:
                    current = Ranked(old := problem.from_fit(start, self.ridge))
            if current.moves is None and size and not leaps:
                allowed = problem.free if old is None else unseen
                current = self.settle(current.state, allowed, again=problem.small or size == sizes[-1])
            if not (changed := current.state is not old):
                current = Ranked(current.state)  # its moves were ranked among the new features only
            found.append(current)
            kept.append(old)
        self._look_back(found)
        return [None if each.state is old else each.state for each, old in zip(found, kept, strict=True)]

    def settle(self, state: State, allowed: np.ndarray, again: bool = False) -> Ranked:
        """Swap until nothing helps. With `again`, every swap is followed by a new look at all features."""
        if self._is_perfect(state):
            return Ranked(state)
        return self._swap(state, self._rank(state, allowed), again)

    def _swap(self, state: State, moves: Moves, again: bool = False) -> Ranked:
        problem = self.problem
        while not self._is_perfect(state):
            tries, least = self._tries, self._margin(state)
            if self._careful and problem.small and problem.size(state.support) <= _TINY_SIZE:
                tries, least = _TINY_TRIES, -np.inf
            elif self._careful:
                least -= moves.gains[-1].max() / 2
            better = self._first_better(moves.swaps(tries, least), state)
            if better is None:
                break
            moves = self._rank(better, problem.free) if again else self._rerank(state, moves, better)
            state = better
        return Ranked(state, moves)

    def _rank(self, state: State, allowed: np.ndarray) -> Moves:
        return self._moves(self.problem, state, self.ridge, self._shortlist(self.problem, state, allowed))

    def _rerank(self, old: State, moves: Moves, new: State) -> Moves:
        """Rank again within the same working set, which saves a pass over all features."""
        pool = np.zeros(len(self.problem.free), bool)
        pool[moves.candidates] = pool[old.support] = True
        pool[new.support] = False
        return self._moves(self.problem, new, self.ridge, pool.nonzero()[0])

    def _grow(self, current: Ranked, size: int) -> Ranked:
        """Add features up to `size`, or until none helps."""
        problem = self.problem
        for remaining in range(size - problem.size(current.state.support), 0, -1):
            state, moves = current
            if self._is_perfect(state):
                break
            if moves is None or (grown := self._add(state, moves)) is None:
                moves = self._rank(state, problem.free)
                if (grown := self._add(state, moves)) is None:
                    return Ranked(state, moves)
            if remaining > 1 and problem.small:
                current = self.settle(grown, problem.free)
            elif (remaining - 1) % _ADDITIONS_PER_PASS:
                current = Ranked(grown, self._rerank(state, moves, grown))
            else:
                current = Ranked(grown)
        return current

    def _leap(self, state: State, size: int) -> Ranked:
        """Far along a path, where a step costs the cube of the size, the best additions enter together."""
        while (room := size - self.problem.size(state.support)) and not self._is_perfect(state):
            moves = self._rank(state, self.problem.free)
            best = np.argsort(-moves.gains[-1, :-1], kind="stable")[: min(room, _ADDITIONS_PER_LEAP)]
            new = moves.candidates[best[moves.gains[-1, best] > 0]]
            grown = self.problem.refit(
                np.append(state.support, new), np.pad(state.beta, [(0, 0), (0, len(new))]), self.ridge
            )
            if not self._beats(grown, state):
                break
            state = grown
        return Ranked(state)

    def _add(self, state: State, moves: Moves) -> State | None:
        best = state
        for support, beta in moves.additions(self._tries if self._careful else 1):
            trial = self.problem.refit(support, beta, self.ridge, best.objective)
            if best is state and not self._beats(trial, state):
                # The predicted coefficients overshot; from the old ones Newton's method cannot lose.
                beta = np.pad(state.beta, [(0, 0), (0, len(support) - len(state.support))])
                trial = self.problem.refit(support, beta, self.ridge)
            if self._beats(trial, best):
                best = trial
        return None if best is state else best

    def _look_back(self, found: list[Ranked]) -> None:
        """Let each support, less one feature, challenge the support of the size below."""
        size = self.problem.size
        for index in range(len(found) - 1, 0, -1):
            (above, moves), below = found[index], found[index - 1].state
            if moves is None or size(above.support) != size(below.support) + 1:
                continue
            if set(below.support.tolist()) <= set(above.support.tolist()) and not self.problem.small:
                continue
            removals = moves.removals(self._tries, 1.5 * (below.objective - above.objective))
            if (better := self._first_better(removals, below)) is not None:
                found[index - 1] = self._swap(better, self._rerank(above, moves, better))

    def _first_better(self, moves: Iterable[Move], rival: State) -> State | None:
        for support, beta in moves:
            trial = self.problem.refit(support, beta, self.ridge, rival.objective)
            if self._beats(trial, rival):
                return trial
        return None

    def _beats(self, state: State, rival: State) -> bool:
        return state.objective < rival.objective - self._margin(rival)

    def _margin(self, state: State) -> float:
        """A fall in the objective that rounding and unfinished Newton steps cannot explain."""
        return state.objective * (1e-9 if self.problem.quadratic or self.problem.small else 1e-7)

    def _is_perfect(self, state: State) -> bool:
        return state.objective <= self.problem.perfect
