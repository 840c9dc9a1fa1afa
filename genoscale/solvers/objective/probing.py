"""Moves that are judged by the objective's values, for one whose gradient misleads.

At a saddle, at a tie among minima, or where a mask hides a parameter that is exactly 0, the gradient says nothing
of what a parameter would bring.
"""

import math
from collections.abc import Iterator

import numpy as np

from genoscale.solvers.objective.landscape import Landscape, Point

_SCALES = 0.003 * 2.0 ** np.arange(11)
_PROBED, _REMOVALS, _TRIES = 256, 5, 2


def is_convex(land: Landscape, point: Point) -> bool:
    """Whether a few values lie above the tangent at the point, and below the chord to it, as a convex function's do."""
    gradient, slack = land.gradient(point), 1e-6 * (abs(point.value) + land.magnitude)
    fixed = land.spread(members := land.members(land.fixed), point.x[members])
    if land.value((point.x + fixed) / 2) > (point.value + land.value(fixed)) / 2 + slack:
        return False
    steps = (step for group in _outside(land, point)[:1] for step in _steps(land, point, group))
    return all(value >= point.value + gradient @ (x - point.x) - slack for value, x in steps)


def probe(land: Landscape, point: Point, size: int) -> Point | None:
    """A better point with one more group, or with one in place of a member that costs little."""
    bases = [point]
    if len(point.groups) >= size:
        bases = [land.refit(point.groups - {group}, point.x) for group in point.groups - land.fixed]
    for base in sorted((one for one in bases if math.isfinite(one.value)), key=lambda one: one.value)[
        :_REMOVALS
    ]:
        groups = [group for group in _outside(land, base)[:_PROBED] if group not in point.groups]
        starts = [min(_steps(land, base, group), key=lambda one: one[0]) for group in groups]
        for i in np.argsort([value for value, _ in starts], kind="stable")[:_TRIES]:
            if land.beats(trial := land.refit(base.groups | {groups[i]}, starts[i][1]), point):
                return trial
    return None


def _outside(land: Landscape, point: Point) -> list[int]:
    """The other groups, steepest first."""
    order = np.argsort(-land.norms(land.gradient(point)), kind="stable").tolist()
    return [group for group in order if group not in point.groups]


def _steps(land: Landscape, point: Point, group: int) -> Iterator[tuple[float, np.ndarray]]:
    """A group at the size of the members, and at ever larger sizes while the value falls, each way.

    A blind leap could clear the edge of the objective's domain.
    """
    members, free = land.members([group]), land.members(point.groups - land.fixed)

    def at(step: np.ndarray | float) -> tuple[float, np.ndarray]:
        x = point.x.copy()
        x[members] = np.clip(step, land.lower[members], land.upper[members])
        return land.value(x), x

    for sign in (1, -1):
        if len(free):
            yield at(sign * np.median(np.abs(point.x * land.units)[free]) / land.units[members])
        before = point.value
        for scale in _SCALES:
            yield (step := at(sign * scale * math.sqrt(land.magnitude)))
            if step[0] > before:
                break
            before = step[0]
