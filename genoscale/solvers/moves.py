"""Additions, removals and swaps of single features, ranked by a quadratic model of the loss."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from genoscale.jit import REORDER, kernel
from genoscale.solvers.newton import expand
from genoscale.solvers.problem import Problem, State

# A move is a new support and the coefficients from which to refit it.
Move = tuple[np.ndarray, np.ndarray]

_STRONGEST, _NEIGHBOURS, _EXPECTED = 32, 2, 5
# A neighbour is worth a closer look if it seems to win back this share of what a feature explains.
_RIVAL = 0.4
# A feature that the support explains up to this share of its variance is lost in float32's rounding.
COLLINEAR = 1e-5


def working_set(problem: Problem, state: State, allowed: np.ndarray) -> np.ndarray:
    """The allowed features that promise most, either as additions or in place of one that they resemble."""
    design, allowed = problem.design, allowed.copy()
    allowed[state.support] = False
    if design.n_features <= 3 * _STRONGEST:
        return allowed.nonzero()[0]
    support = state.support[1:]
    gradient = problem.gradient(state)
    shelf = design.correlations
    # Where curvature really is equal, the ranking is nearly exact and a shorter list does as well.
    strongest = _STRONGEST // 3 if problem.quadratic and problem.groups is None else _STRONGEST
    chosen = _shortlist(
        gradient, shelf.values, shelf.places[support], state.beta, state.slopes, allowed, strongest
    )
    problem.expected = chosen[:_EXPECTED]
    return chosen


def class_coupling(outputs: int) -> float:
    """How much stiffer the loss is than its classes one by one: K / (K - 1) if all compete, 2 if two do."""
    return 1.0 if outputs == 1 else max(outputs / (outputs - 1), 1.4)


class Moves(ABC):
    """Every move between a support and a working set of candidates.

    `gains[i, j]` is the expected fall in the objective when the i-th free member of the support leaves and
    the j-th candidate enters. The last row and column stand for "none".
    """

    candidates: np.ndarray
    gains: np.ndarray

    @abstractmethod
    def move(self, leaving: int, entering: int) -> Move:
        """The move at one position of `gains`, with -1 for "none"."""

    def additions(self, count: int) -> Iterator[Move]:
        gains = self.gains[-1, :-1]
        for j in (-gains).argsort(kind="stable")[:count].tolist():
            if gains[j] > 0:
                yield self.move(-1, j)

    def removals(self, count: int, allowance: float) -> Iterator[Move]:
        """The cheapest removals, among those expected to cost less than `allowance`."""
        costs = -self.gains[:-1, -1]
        for i in costs.argsort(kind="stable")[:count].tolist():
            if costs[i] < allowance:
                yield self.move(i, -1)

    def swaps(self, count: int, least_gain: float) -> Iterator[Move]:
        gains = self.gains[:-1, :-1]
        for _ in range(min(count, gains.size)):
            i, j = divmod(int(gains.argmax()), gains.shape[1])
            if not gains[i, j] > least_gain:
                return
            yield self.move(i, j)
            gains[i, j] = -np.inf


class FeatureMoves(Moves):
    """Moves of single features, all scored at once through Schur complements."""

    def __init__(self, problem: Problem, state: State, ridge: float, candidates: np.ndarray) -> None:
        self._beta, self.candidates, self._n_fixed = state.beta, candidates, len(problem.fixed)
        self._rows = np.concatenate([state.support, candidates])
        coupling = class_coupling(len(state.beta))
        columns, size, penalty = problem.design.columns, len(state.support), problem.penalty(ridge / coupling)
        if state.merged and len(state.beta) > 2:  # with fewer outputs, averaging costs more than it saves
            kinds, slopes = state.merged
            means, variances = kinds.moments(columns, candidates)
            means = np.concatenate([kinds.columns, means], dtype=np.float32)
            self._terms, self._inverses = expand(
                means, np.arange(len(means)), size, slopes, penalty[self._rows]
            )
            self._terms[:, size + 1, size:] += slopes[1] @ variances.T
        else:
            self._terms, self._inverses = expand(columns, self._rows, size, state.slopes, penalty)
        self.gains = _score(self._terms, self._inverses, state.beta, coupling)[self._n_fixed :]

    def move(self, leaving: int, entering: int) -> Move:
        position = leaving + self._n_fixed if leaving >= 0 else -1
        return _moved(self._terms, self._inverses, self._beta, self._rows, position, entering)


@kernel(fastmath=REORDER)
def _shortlist(
    gradient: np.ndarray,
    correlations: np.ndarray,
    places: np.ndarray,
    beta: np.ndarray,
    slopes: np.ndarray,
    allowed: np.ndarray,
    strongest: int,
) -> np.ndarray:
    """Rank all features as if samples had equal curvature and each feature overlapped one of the support."""
    (outputs, p), n = gradient.shape, slopes.shape[2]
    stiffness, alone, scores = np.zeros(outputs), np.zeros(p), np.zeros(p)
    for c in range(outputs):
        total = np.float32(1e-20)
        for t in range(n):
            total += slopes[1, c, t]
        stiffness[c] = total
        for j in range(p):
            alone[j] += gradient[c, j] * gradient[c, j] / total
    for place in places:
        row = correlations[place]
        for j in range(p):
            scores[j] = row[j] * row[j] if row[j] * row[j] > scores[j] else scores[j]
    for j in range(p):
        scores[j] = alone[j] / (1.01 - scores[j])

    chosen, n_chosen = np.empty(strongest + _NEIGHBOURS * len(places), np.int64), 0
    tops = np.empty(len(chosen))
    for i in range(len(places) + 1):
        bar = -1.0
        if i:
            row, cost = correlations[places[i - 1]], 0.0
            for c in range(outputs):
                b = beta[c, i]
                cost += b * b * stiffness[c]
                for j in range(p):
                    scores[j] = (scores[j] if c else 0.0) + b * gradient[c, j]
            for j in range(p):
                scores[j] = alone[j] + row[j] * (2 * scores[j] + cost * row[j])
            bar = _RIVAL * cost
        first, stop, above = n_chosen, n_chosen + (_NEIGHBOURS if i else strongest), 0
        for j in range(p):  # this count vectorises, and usually spares the loop below
            above += (scores[j] > bar) & allowed[j]
        for j in range(p if above else 0):
            if scores[j] > bar and allowed[j]:
                n_chosen = min(n_chosen + 1, stop)
                at = n_chosen - 1
                while at > first and tops[at - 1] < scores[j]:
                    tops[at], chosen[at] = tops[at - 1], chosen[at - 1]
                    at -= 1
                tops[at], chosen[at] = scores[j], j
                if n_chosen == stop:
                    bar = tops[stop - 1]
        for at in range(first, n_chosen):
            allowed[chosen[at]] = False
    return chosen[:n_chosen]


@kernel(fastmath=REORDER)
def _score(terms: np.ndarray, inverses: np.ndarray, beta: np.ndarray, coupling: float) -> np.ndarray:
    """The gain when feature i leaves and candidate j enters; the last row and column stand for "none".

    The candidates' `terms` become their regressions on the support, their steps and their Schur complements.
    """
    outputs, size = beta.shape
    width = terms.shape[2] - size
    gains, regression = np.zeros((size + 1, width + 1)), np.empty((size, width + 1))
    shifts, precisions = np.zeros((size, width + 1)), np.zeros((size, width + 1))
    step, softness = np.zeros(width + 1), np.zeros(width + 1)
    for c in range(outputs):
        for i in range(size):
            for j in range(width + 1):
                regression[i, j] = 0.0
            for k in range(size):
                factor, cross = inverses[c, i, k], terms[c, k, size:]
                for j in range(width):
                    regression[i, j] += factor * cross[j]
        for j in range(width):
            schur = terms[c, size + 1, size + j]
            for i in range(size):
                schur -= regression[i, j] * terms[c, i, size + j]
                terms[c, i, size + j] = regression[i, j]
            softness[j] = 1 / schur if schur > COLLINEAR * terms[c, size + 1, size + j] else 0.0
            step[j] = terms[c, size, size + j] * softness[j] / coupling
            gains[size, j] += 0.5 * terms[c, size, size + j] * step[j]
            terms[c, size, size + j], terms[c, size + 1, size + j] = step[j], softness[j]
        for i in range(size):
            b, variance = beta[c, i], inverses[c, i, i] + 1e-30
            for j in range(width + 1):
                after = b - regression[i, j] * step[j]
                precision = coupling / (variance + regression[i, j] * regression[i, j] * softness[j])
                gains[i, j] -= 0.5 * after * after * precision
                shifts[i, j] += after * precision
                precisions[i, j] += precision
    for i in range(size):
        for j in range(width + 1):
            # A multinomial feature is gone once its coefficients are equal; they need not be zero.
            if outputs > 1:
                gains[i, j] += 0.5 * shifts[i, j] * shifts[i, j] / precisions[i, j]
            gains[i, j] += gains[size, j]
    return gains


@kernel
def _moved(
    terms: np.ndarray, inverses: np.ndarray, beta: np.ndarray, rows: np.ndarray, leaving: int, entering: int
) -> Move:
    """The support after a move, and the quadratic model's minimum on it. An index of -1 stands for "none"."""
    outputs, size = beta.shape
    grown, pull = np.zeros((outputs, size + 1)), np.zeros((outputs, size + 1))
    shift = precision = 0.0
    for c in range(outputs):
        step = terms[c, size, size + entering] if entering >= 0 else 0.0
        softness = terms[c, size + 1, size + entering] if entering >= 0 else 0.0
        link = terms[c, leaving, size + entering] * softness
        for i in range(size):
            grown[c, i] = beta[c, i] - terms[c, i, size + entering] * step
            pull[c, i] = inverses[c, leaving, i] + terms[c, i, size + entering] * link
        grown[c, size], pull[c, size] = step, -link
        if outputs > 1 and leaving >= 0:
            shift += grown[c, leaving] / (pull[c, leaving] + 1e-30)
            precision += 1 / (pull[c, leaving] + 1e-30)
    count = size + (entering >= 0) - (leaving >= 0)
    support, start = np.empty(count, np.int64), np.empty((outputs, count))
    for at in range(count):
        i = at + (0 <= leaving <= at)
        support[at], mean = rows[i if i < size else size + entering], 0.0
        for c in range(outputs):
            start[c, at] = grown[c, i]
            if leaving >= 0:
                excess = grown[c, leaving] - (shift / precision if outputs > 1 else 0.0)
                start[c, at] -= pull[c, i] * excess / (pull[c, leaving] + 1e-30)
            mean += start[c, at] / outputs
        for c in range(outputs if outputs > 1 else 0):
            start[c, at] -= mean
    return support, start
