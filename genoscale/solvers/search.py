"""The search for the best support of each size: grow by one, swap until nothing helps, then look back."""

from collections.abc import Iterable, Sequence

import numpy as np

from genoscale.solvers.moves import FeatureMoves, Move, working_set
from genoscale.solvers.problem import Problem, State


class Search:
    """Moves are ranked by a quadratic model, and kept only if a refit lowers the true objective."""

    def __init__(self, problem: Problem, ridge: float) -> None:
        self.problem, self.ridge = problem, ridge
        # For a quadratic loss the ranking is exact, so only the first move can be the best.
        self._tries = 1 if problem.quadratic else 8 if problem.small else 2

    def path(self, sizes: Sequence[int], starts: Sequence[State] = (), n_known: int = 0) -> list[State]:
        """The best state found for each size. `starts` were settled among the first `n_known` features."""
        problem = self.problem
        unseen = problem.free.copy()
        unseen[:n_known] = False
        state, moves, changed = problem.empty(self.ridge), None, not starts
        found: list[State] = []
        ranked: list[FeatureMoves | None] = []
        for index, size in enumerate(sizes):
            start = starts[index] if starts else None
            if start is None or changed or problem.size(start.support) < size:
                state, moves = self._grow(state, moves, size)
            if start is not None and not (problem.size(state.support) and self._beats(state, start)):
                state, moves = start, None
            if moves is None and size and not self._is_perfect(state):
                moves = self.rank(state, unseen if state is start else problem.free)
                state, moves = self.settle(moves, again=problem.small or size == sizes[-1])
            changed = state is not start and size > 0
            found.append(state)
            ranked.append(moves)
            if state is start:
                moves = None  # these were ranked among the new features only
        self._look_back(found, ranked)
        return found

    def rank(self, state: State, allowed: np.ndarray) -> FeatureMoves:
        return FeatureMoves(self.problem, state, self.ridge, working_set(self.problem, state, allowed))

    def settle(self, moves: FeatureMoves, again: bool = False) -> tuple[State, FeatureMoves]:
        """Swap until nothing helps. With `again`, every swap is followed by a new look at all features."""
        problem = self.problem
        while not self._is_perfect(state := moves.state):
            # The model of a loss that is not quadratic misjudges swaps both ways.
            least = -np.inf if problem.small and not problem.quadratic else self._margin(state)
            better = self._first_better(moves.swaps(self._tries, least), state)
            if better is None:
                break
            moves = self.rank(better, problem.free) if again else self._rerank(moves, better)
        return moves.state, moves

    def _rerank(self, moves: FeatureMoves, state: State) -> FeatureMoves:
        """Rank again within the same working set, which saves a pass over all features."""
        pool = {*moves.candidates.tolist(), *moves.state.support.tolist()} - set(state.support.tolist())
        return FeatureMoves(self.problem, state, self.ridge, np.array(sorted(pool), np.int64))

    def _grow(self, state: State, moves: FeatureMoves | None, size: int) -> tuple[State, FeatureMoves | None]:
        """Add features up to `size`. The moves that come back are None unless the state is unchanged."""
        problem, first, fresh = self.problem, state, moves is not None
        for step in range(size - problem.size(state.support)):
            if self._is_perfect(state):
                break
            if moves is None or (moves.state is not state and step % 4 == 0):
                moves = self.rank(state, problem.free)
            elif moves.state is not state:
                moves = self._rerank(moves, state)
            if problem.small and step:
                state, moves = self.settle(moves)
            grown = self._add(moves)
            if grown is None:
                moves = self.rank(state, problem.free)
                if (grown := self._add(moves)) is None:
                    break
            state = grown
        return state, moves if fresh and state is first else None

    def _add(self, moves: FeatureMoves) -> State | None:
        best = state = moves.state
        for support, beta in moves.additions(max(1, self._tries // 2)):
            trial = self.problem.refit(support, beta, self.ridge, best.objective)
            if best is state and not self._beats(trial, state):
                # The predicted coefficients overshot; from the old ones Newton's method cannot lose.
                beta = np.pad(state.beta, [(0, 0), (0, len(support) - len(state.support))])
                trial = self.problem.refit(support, beta, self.ridge)
            if self._beats(trial, best):
                best = trial
        return None if best is state else best

    def _look_back(self, found: list[State], ranked: list[FeatureMoves | None]) -> None:
        """Let each support, less one feature, challenge the support of the size below."""
        size = self.problem.size
        for index in range(len(found) - 1, 0, -1):
            moves, above, below = ranked[index], found[index], found[index - 1]
            if moves is None or size(above.support) != size(below.support) + 1:
                continue
            if set(below.support.tolist()) <= set(above.support.tolist()) and not self.problem.small:
                continue
            removals = moves.removals(self._tries, 1.5 * (below.objective - above.objective))
            if (better := self._first_better(removals, below)) is not None:
                found[index - 1], ranked[index - 1] = self.settle(self._rerank(moves, better))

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
