"""The solvers. `BaseSolver` documents the arguments that they share."""

from dataclasses import dataclass

from genoscale.estimators.objective import BaseSolver
from genoscale.solvers.objective import steps
from genoscale.solvers.objective.landscape import Landscape, Point
from genoscale.solvers.objective.scope import scope


class ScopeSolver(BaseSolver):
    """Exchange members of the support until no exchange helps. The one to try first.

    >>> import numpy as np
    >>> target = np.array([0.1, 3.0, 0.0, -2.0])
    >>> solver = ScopeSolver(dimensionality=4, sparsity=2)
    >>> solver.solve(lambda x: ((x - target) ** 2).sum(), gradient=lambda x: 2 * (x - target))
    array([ 0.,  3.,  0., -2.])
    """

    def _step(self, land: Landscape, point: Point, size: int) -> Point:
        return scope(land, point, size, self.max_iter)


@dataclass(eq=False, kw_only=True)
class HTPSolver(BaseSolver):
    """Hard thresholding pursuit. By default `step_size` follows the objective's curvature."""

    step_size: float | None = None

    def _step(self, land: Landscape, point: Point, size: int) -> Point:
        return steps.hard_thresholding_pursuit(land, point, size, self.max_iter, self.step_size)


class IHTSolver(HTPSolver):
    """Iterative hard thresholding. By default `step_size` follows the objective's curvature."""

    def _step(self, land: Landscape, point: Point, size: int) -> Point:
        return steps.iterative_hard_thresholding(land, point, size, self.max_iter, self.step_size)


class GraspSolver(BaseSolver):
    """Gradient support pursuit."""

    def _step(self, land: Landscape, point: Point, size: int) -> Point:
        return steps.gradient_support_pursuit(land, point, size, self.max_iter)


class PDASSolver(BaseSolver):
    """The primal-dual active set method."""

    def _step(self, land: Landscape, point: Point, size: int) -> Point:
        return steps.primal_dual_active_set(land, point, size, self.max_iter)


@dataclass(eq=False, kw_only=True)
class ForwardSolver(BaseSolver):
    """Forward selection, which refits with every candidate and adds the best.

    With `strict_sparsity=False` it stops once the objective falls by no more than `threshold`.
    """

    threshold: float = 0.0
    strict_sparsity: bool = True

    def _step(self, land: Landscape, point: Point, size: int) -> Point:
        return self._greedy(land, point, size, by_gradient=False)

    def _greedy(
        self, land: Landscape, point: Point, size: int, by_gradient: bool, backward: float = 0
    ) -> Point:
        threshold = 0.0 if self.strict_sparsity else self.threshold
        return steps.greedy(land, point, size, self.max_iter, by_gradient, threshold, backward)


class OMPSolver(ForwardSolver):
    """Orthogonal matching pursuit: forward selection that adds the steepest candidate."""

    def _step(self, land: Landscape, point: Point, size: int) -> Point:
        return self._greedy(land, point, size, by_gradient=True)


@dataclass(eq=False, kw_only=True)
class FobaSolver(ForwardSolver):
    """Forward-backward selection, adding by gradient or, with `use_gradient=False`, by refitting.

    A member leaves if that costs less than `foba_threshold_ratio` times the gain of the latest addition.
    """

    use_gradient: bool = True
    foba_threshold_ratio: float = 0.5

    def _step(self, land: Landscape, point: Point, size: int) -> Point:
        return self._greedy(land, point, size, self.use_gradient, min(self.foba_threshold_ratio, 0.99))
