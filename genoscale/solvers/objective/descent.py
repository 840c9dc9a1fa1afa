"""Smooth minimisation in a few dimensions, from a start and an estimate of the Hessian."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Evaluate = Callable[[np.ndarray], tuple[float, np.ndarray]]


def positive_inverse(hessian: np.ndarray) -> np.ndarray:
    """A positive definite stand-in for the inverse of `hessian`, even at a saddle or with duplicates."""
    diagonal = np.abs(hessian.diagonal())
    roots = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    values, vectors = np.linalg.eigh((hessian + hessian.T) / 2 / np.outer(roots, roots))
    values = np.where(np.abs(values) > 1e-8, np.abs(values), 1)
    return vectors / values @ vectors.T / np.outer(roots, roots)


def quasi_newton(
    evaluate: Evaluate, x: np.ndarray, hessian: np.ndarray, relative: float, absolute: float, to_beat: float
) -> tuple[np.ndarray, float]:
    """BFGS with backtracking. It stops early once `to_beat` is out of reach."""
    inverse = positive_inverse(hessian)
    value, gradient = evaluate(x)
    for iteration in range(200 if np.isfinite(value) else 0):
        step = -inverse @ gradient
        slope = gradient @ step
        if -slope <= relative * abs(value) + absolute or (iteration and value + 5 * slope > to_beat):
            break
        for _ in range(30):
            new_value, new_gradient = evaluate(x + step)
            if new_value <= value + 1e-4 * slope + 1e-15 * abs(value):
                break
            shrink = max(0.1, -slope / (2 * (new_value - value - slope))) if np.isfinite(new_value) else 0.1
            step, slope = shrink * step, shrink * slope
        else:
            break
        change = new_gradient - gradient
        stalled = new_value >= value
        x, value, gradient = x + step, new_value, new_gradient
        if stalled:
            break
        if (bend := step @ change) > 1e-10 * -slope:
            # BFGS is slow to unlearn a Hessian that is too stiff, as one from an earlier point often is.
            inverse = inverse * np.clip(bend / (change @ inverse @ change), 1, 4)
            left = np.eye(len(x)) - np.outer(step, change) / bend
            inverse = left @ inverse @ left.T + np.outer(step, step) / bend
        else:
            inverse = 4 * inverse
    return x, value


@dataclass(frozen=True)
class Region:
    """The points between two bounds for which `coef @ x == total`, if there is a `coef`."""

    lower: np.ndarray
    upper: np.ndarray
    coef: np.ndarray | None
    total: float

    def project(self, x: np.ndarray) -> np.ndarray | None:
        """A point of the region near `x`, or None if it is empty. Zeros stay zero if they can."""
        x, coef = np.clip(x, self.lower, self.upper), self.coef
        if coef is None:
            return x
        for _ in range(len(x) + 2):
            gap = self.total - coef @ x
            if abs(gap) <= 1e-12 * (abs(self.total) + np.abs(coef * x).sum()):
                return x
            direction = coef * np.where(gap * coef > 0, x < self.upper, x > self.lower)
            if not direction.any():
                break
            if direction[x != 0].any():
                direction[x == 0] = 0
            x = np.clip(x + gap * direction / (direction @ direction), self.lower, self.upper)
        return None

    def minimise(self, evaluate: Evaluate, x: np.ndarray, magnitude: float) -> np.ndarray:
        """SLSQP from a feasible start. Its tolerances are absolute, so the objective is scaled to about 1."""
        from scipy.optimize import Bounds, LinearConstraint, minimize

        root = np.sqrt(magnitude)

        def scaled(z: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = evaluate(z * root)
            return (value / magnitude, gradient / root) if np.isfinite(value) else (1e10, np.zeros(len(z)))

        settings = {"method": "SLSQP", "bounds": Bounds(self.lower / root, self.upper / root)}
        if self.coef is not None and (norm := np.linalg.norm(self.coef)):
            total = self.total / root / norm
            settings["constraints"] = LinearConstraint(self.coef / norm, total, total)
        found = (
            root * minimize(scaled, x / root, jac=True, options={"ftol": 1e-15, "maxiter": 200}, **settings).x
        )
        for bound in (self.lower, self.upper):
            found = np.where(np.abs(found - bound) < 1e-10 * root, bound, found)
        return found
