"""An objective as the search steps see it: in natural units, with constraints, groups and curvature."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.layers import Constraints
from genoscale.solvers.objective import descent
from genoscale.solvers.objective.oracle import Oracle
from genoscale.solvers.objective.units import find_units

_CACHED_CELLS = 2**25
# Known curvature is kept until it mispredicts a change in the gradient by this share.
_STALE = 0.4


@dataclass
class Point:
    """The minimum over some groups. `x` is `(params - offset) / units`; `value` may be infinite."""

    groups: frozenset[int]
    x: np.ndarray
    value: float
    gradient: np.ndarray | None = None


class Landscape:
    """Without groups, each parameter is a group of its own. `fixed` groups are in every support."""

    def __init__(
        self,
        oracle: Oracle,
        constraints: Constraints,
        labels: np.ndarray,
        fixed: frozenset[int],
        start: np.ndarray,
    ) -> None:
        self.labels, self.fixed, self.n_groups = labels, fixed, int(labels.max()) + 1
        self._oracle, self._constraints = oracle, constraints
        if not math.isfinite(value := oracle.value(start)):
            raise GenoscaleError(
                "The objective is NaN or infinite at the starting parameters. "
                "Check the data that it uses, or give `init_params`."
            )
        self.magnitude = abs(value) or 1.0
        self.units = units = find_units(oracle, start, value, np.where(start < constraints.upper, 1.0, -1.0))
        offset = constraints.offset
        self.lower, self.upper = (constraints.lower - offset) / units, (constraints.upper - offset) / units
        self.coef, self.total = None, 0.0
        if constraints.coef is not None:
            self.coef, self.total = constraints.coef * units, constraints.total - constraints.coef @ offset
        self.constrained = self.coef is not None or bool(np.isfinite([self.lower, self.upper]).any())
        self.minimiser: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
        self.convex = True  # until it is shown not to be
        self.columns: dict[int, np.ndarray] = {}
        self._latest: tuple[np.ndarray, np.ndarray] | None = None
        self.start = self._anchor = Point(frozenset(), (start - offset) / units, value)
        steepest = int(np.abs(self.gradient(self.start)).argmax())
        # A piecewise linear loss, or a saddle, leaves a quadratic model nothing to go on.
        self.curved = self.column(steepest)[steepest] > 1e-6

    def params(self, x: np.ndarray) -> np.ndarray:
        params = self._constraints.offset + x * self.units
        return (
            np.clip(params, self._constraints.lower, self._constraints.upper) if self.constrained else params
        )

    def members(self, groups: Iterable[int]) -> np.ndarray:
        chosen = np.zeros(self.n_groups, bool)
        chosen[list(groups)] = True
        return chosen[self.labels].nonzero()[0]

    def norms(self, vector: np.ndarray) -> np.ndarray:
        """Each group's sum of squares."""
        return np.bincount(self.labels, vector**2)

    def worth(self, x: np.ndarray) -> np.ndarray:
        """How much nearer to `x` each group can bring a feasible point. Without bounds, its norm."""
        return self.norms(x) - self.norms(x - np.clip(x, self.lower, self.upper))

    def evaluate(self, x: np.ndarray, wanted: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """The value, infinite where it is undefined, and the gradient for the `wanted` parameters."""
        params = self._constraints.offset + x * self.units
        wanted = np.arange(len(x)) if wanted is None else wanted
        if self._oracle.both is None:
            value = self._oracle.value(params)
            gradient = np.array([self._difference(params, value, j) for j in wanted.tolist()])
        else:
            value, whole = self._oracle.both(params)
            self._latest = x, whole * self.units
            gradient = self._latest[1][wanted]
        if value < -1e50 * self.magnitude:
            raise GenoscaleError("The objective falls towards minus infinity: it has no minimum.")
        return (value if math.isfinite(value) and np.isfinite(gradient).all() else np.inf), gradient

    def value(self, x: np.ndarray) -> float:
        value = self._oracle.value(self.params(x))
        return value if math.isfinite(value) else np.inf

    def _difference(self, params: np.ndarray, value: float, j: int) -> float:
        step, moved, values = 1e-5 * math.sqrt(self.magnitude), params.copy(), []
        for sign in (1, -1):
            moved[j] = params[j] + sign * step * self.units[j]
            values.append(self._oracle.value(moved))
        ahead, behind = values
        if math.isfinite(ahead - behind):
            return (ahead - behind) / (2 * step)
        return (ahead - value if math.isfinite(ahead) else value - behind) / step

    def gradient(self, point: Point) -> np.ndarray:
        if point.gradient is None:
            latest = self._latest
            known = latest is not None and np.array_equal(latest[0], point.x)
            point.gradient = latest[1] if latest is not None and known else self.evaluate(point.x)[1]
            if not (finite := np.isfinite(point.gradient)).all():
                raise GenoscaleError(f"The gradient is NaN or infinite, for parameter {finite.argmin()}.")
        return point.gradient

    def downhill(self, point: Point) -> np.ndarray:
        """The negative gradient, less what the equality cancels."""
        downhill = -self.gradient(point)
        if self.coef is not None and (active := (point.x != 0) & (self.coef != 0)).any():
            inside = active & (point.x > self.lower) & (point.x < self.upper)
            coef = self.coef * (inside if inside.any() else active)
            downhill = downhill - self.coef * (coef @ downhill) / (coef @ coef)
        return downhill

    def unblocked(self, x: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """A direction without the parts that push against a bound."""
        return (
            direction * np.where(direction > 0, x < self.upper, x > self.lower)
            if self.constrained
            else direction
        )

    def slope(self, point: Point) -> np.ndarray:
        """The steepest way down that the constraints allow."""
        return self.unblocked(point.x, self.downhill(point))

    def column(self, j: int) -> np.ndarray:
        """A column of the Hessian near the anchor, for the price of one gradient."""
        if j not in self.columns:
            if len(self.columns) * len(self.labels) > _CACHED_CELLS:
                del self.columns[next(iter(self.columns))]
            step = (1e-3 if self._oracle.both is None else 1e-6) * math.sqrt(self.magnitude)
            moved = self._anchor.x.copy()
            step *= 1 if moved[j] + step <= self.upper[j] else -1
            moved[j] += step
            change = self.evaluate(moved)[1] - self.gradient(self._anchor)
            self.columns[j] = np.where(np.isfinite(change), change / step, 0)
        return self.columns[j]

    def hessian(self, members: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The Hessian's columns for `members`, as rows, cut down to `rows`."""
        width = len(self.labels[rows])
        return np.array([self.column(j)[rows] for j in members.tolist()]).reshape(len(members), width)

    def look_from(self, point: Point) -> None:
        """Forget the known curvature, unless it predicts the gradient at `point`, as a quadratic's does."""
        moved = np.flatnonzero(point.x != self._anchor.x)
        if not len(moved):
            return
        if all(j in self.columns for j in moved.tolist()):
            change = self.gradient(point) - self.gradient(self._anchor)
            predicted = (point.x - self._anchor.x)[moved] @ self.hessian(moved)
            if np.linalg.norm(predicted - change) <= _STALE * np.linalg.norm(change):
                return
        self._anchor, self.columns = point, {}

    def refit(
        self, groups: Iterable[int], x: np.ndarray, to_beat: float = np.inf, tolerance: float = 1e-9
    ) -> Point:
        """Minimise over the fixed groups and these, from `x`. It stops early if `to_beat` is out of reach."""
        groups = self.fixed.union(groups)
        members = self.members(groups)

        def evaluate(values: np.ndarray) -> tuple[float, np.ndarray]:
            return self.evaluate(self.spread(members, values), members)

        if self.minimiser and len(members):
            values = self.minimiser(members, self.spread(members, x[members]))
            return Point(groups, self.spread(members, values), evaluate(values)[0])
        if not self.constrained:
            hessian = self.hessian(members, members) if self.convex else np.eye(len(members))
            floor = 1e-13 * tolerance * self.magnitude
            values, value = descent.quasi_newton(evaluate, x[members], hessian, tolerance, floor, to_beat)
            return Point(groups, self.spread(members, values), value)
        region = self._region(members)
        if len(members) and (feasible := region.project(x[members])) is not None:
            x = self.spread(members, region.minimise(evaluate, feasible, self.magnitude))
        return self.restrict(groups, x)

    def restrict(self, groups: frozenset[int], x: np.ndarray) -> Point:
        """A feasible point near `x` that uses only these groups. One held at zero leaves the support."""
        members = self.members(groups)
        if (values := self._region(members).project(x[members])) is None:
            return Point(groups, x, np.inf)
        x, used = self.spread(members, values), self.labels[members[values != 0]]
        return Point(self.fixed.union(used.tolist()), x, self.evaluate(x, members[:0])[0])

    def _region(self, members: np.ndarray) -> descent.Region:
        coef = None if self.coef is None else self.coef[members]
        return descent.Region(self.lower[members], self.upper[members], coef, self.total)

    def spread(self, members: np.ndarray, values: np.ndarray) -> np.ndarray:
        x = np.zeros(len(self.labels))
        x[members] = values
        return x

    def margin(self, point: Point) -> float:
        """A fall in the objective that rounding and unfinished minimisation cannot explain."""
        return 1e-8 * abs(point.value) + 1e-16 * self.magnitude if math.isfinite(point.value) else 0.0

    def beats(self, point: Point, rival: Point) -> bool:
        return point.value < rival.value - self.margin(rival)

    def strongest(self, scores: np.ndarray, size: int, keep: Iterable[int] = ()) -> frozenset[int]:
        """The fixed and kept groups, filled up to `size` by score. Copies of a chosen group are skipped."""
        chosen = set(self.fixed.union(keep))
        single = self.n_groups == len(self.labels)
        for group in np.argsort(-scores, kind="stable").tolist():
            if len(chosen) >= size or not scores[group] > 0:
                break
            if group not in chosen and not (single and any(self._copies(group, other) for other in chosen)):
                chosen.add(group)
        return frozenset(chosen)

    def _copies(self, i: int, j: int) -> bool:
        first, second = self.column(i), self.column(j)
        return not self.constrained and abs(first[j] * second[i] - first[i] * second[j]) < 1e-6 * abs(
            first[i] * second[j]
        )
