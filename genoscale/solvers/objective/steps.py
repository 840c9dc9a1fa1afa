"""The published search steps. Each improves a point into one of at most `size` groups."""

import math
from collections.abc import Callable
from itertools import combinations

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.solvers.objective.landscape import Landscape, Point

MOST_SUBSETS = 1_000_000
_SETBACKS = 3


def exhaustive(land: Landscape, point: Point, size: int) -> Point:
    free, count = sorted(set(range(land.n_groups)) - land.fixed), size - len(land.fixed)
    if (subsets := math.comb(len(free), count)) > MOST_SUBSETS:
        raise GenoscaleError(
            f"Size {size} has {subsets:,} subsets, over the limit of {MOST_SUBSETS:,}. Use ScopeSolver."
        )
    best = point
    for groups in combinations(free, count):
        if land.beats(trial := land.refit(groups, point.x), best):
            best = trial
    return best


def greedy(
    land: Landscape,
    point: Point,
    size: int,
    max_iter: int,
    by_gradient: bool,
    threshold: float,
    backward: float = 0,
) -> Point:
    """Add the best group while it gains over `threshold`; drop any that costs under `backward` of that."""
    gains: dict[int, float] = {}
    best = point
    for _ in range(size + max_iter):
        # One group too many may expose another as needless.
        if len(point.groups) >= min(size + (backward > 0), land.n_groups):
            break
        if by_gradient:
            entering = land.strongest(land.norms(land.slope(point)), len(point.groups) + 1, keep=point.groups)
            grown = land.refit(entering, point.x)
        else:
            trials = (
                land.refit(point.groups | {new}, point.x)
                for new in range(land.n_groups)
                if new not in point.groups
            )
            grown = min(trials, key=lambda trial: trial.value)
        if not land.beats(grown, point) or point.value - grown.value <= threshold:
            break
        gains[len(grown.groups)], point = point.value - grown.value, grown
        if len(point.groups) <= size and land.beats(point, best):
            best = point
        while backward and len(point.groups) in gains and point.groups > land.fixed:
            bar = point.value + backward * gains[len(point.groups)]
            trials = (
                land.refit(point.groups - {old}, point.x, bar) for old in sorted(point.groups - land.fixed)
            )
            if not (shrunk := min(trials, key=lambda trial: trial.value)).value < bar:
                break
            point = shrunk
        if len(point.groups) <= size and land.beats(point, best):
            best = point
    return best


def hard_thresholding_pursuit(
    land: Landscape, point: Point, size: int, max_iter: int, step_size: float | None
) -> Point:
    """Step downhill, keep the largest groups and refit. Without a `step_size`, several lengths are tried."""

    def proposals(point: Point) -> list[frozenset[int]]:
        lengths = [1.0, 2.0, 4.0, 0.5] if step_size is None else [step_size / land.units**2]
        return [
            land.strongest(land.worth(point.x + length * land.downhill(point)), size) for length in lengths
        ]

    return _iterate(land, point, max_iter, proposals)


def gradient_support_pursuit(land: Landscape, point: Point, size: int, max_iter: int) -> Point:
    """Refit on the support and twice `size` steep groups, then keep the largest."""

    def proposals(point: Point) -> list[frozenset[int]]:
        wide = land.strongest(land.norms(land.slope(point)), len(point.groups) + 2 * size, keep=point.groups)
        fit = land.refit(wide, point.x)
        held = land.downhill(fit) * (fit.x != 0) if land.constrained else 0  # what the bounds hold back
        return [land.strongest(land.worth(fit.x + held), size)]

    return _iterate(land, point, max_iter, proposals)


def primal_dual_active_set(land: Landscape, point: Point, size: int, max_iter: int) -> Point:
    """Keep the groups whose absence would cost most, judging each parameter by its own curvature."""

    def proposals(point: Point) -> list[frozenset[int]]:
        land.look_from(point)
        slope, sacrifice = land.slope(point), np.zeros(len(point.x))
        for j in land.members(land.strongest(land.norms(slope), len(point.groups) + size, keep=point.groups)):
            curvature = abs(land.column(j)[j]) or 1.0
            sacrifice[j] = math.sqrt(curvature) * (point.x[j] + slope[j] / curvature)
        return [land.strongest(land.norms(sacrifice), size)]

    return _iterate(land, point, max_iter, proposals)


def iterative_hard_thresholding(
    land: Landscape, point: Point, size: int, max_iter: int, step_size: float | None
) -> Point:
    """Step downhill and keep the largest groups, halving a step that does not help. Refit only at the end."""
    current, length = point, 1.0
    for _ in range(max_iter):
        direction = land.downhill(current) * (1 if step_size is None else step_size / land.units**2)
        x = current.x + length * direction
        groups = land.strongest(land.worth(x), size)
        if land.beats(trial := land.restrict(groups, x), current):
            current, length = trial, length * 1.5 if step_size is None else 1.0
        elif (length := length / 2) < 1e-4:
            break
    final = land.refit(current.groups, current.x)
    return final if land.beats(final, point) else point


def _iterate(
    land: Landscape, point: Point, max_iter: int, proposals: Callable[[Point], list[frozenset[int]]]
) -> Point:
    """Follow the proposed supports until they repeat or keep failing, and return the best."""
    best, seen, setbacks = point, {point.groups}, 0
    for _ in range(max_iter):
        fresh = [groups for groups in dict.fromkeys(proposals(point)) if groups not in seen]
        seen.update(fresh)
        trials = [land.refit(groups, point.x) for groups in fresh]
        if not trials or math.isinf((point := min(trials, key=lambda trial: trial.value)).value):
            break
        if land.beats(point, best):
            best = point
        elif (setbacks := setbacks + 1) == _SETBACKS:
            break
    return best
