"""Constraints on the parameters of a custom objective, passed to `solve` as `layers`.

The solver keeps to them directly, so all the layers of a list hold at once, whatever the source of gradients.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError


@dataclass(frozen=True)
class Constraints:
    """`params - offset` is sparse, `lower <= params <= upper` and, given `coef`, `coef @ params == total`."""

    offset: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    coef: np.ndarray | None = None
    total: float = 1.0

    @classmethod
    def of(cls, layers: Any, dimensionality: int) -> "Constraints":
        unbounded = np.full(dimensionality, np.inf)
        found = cls(np.zeros(dimensionality), -unbounded, unbounded)
        for layer in layers if isinstance(layers, list | tuple) else [layers]:
            if not isinstance(layer, Identity):
                raise GenoscaleError(f"{layer!r} is not a layer from genoscale.layers.")
            if layer.dimensionality != dimensionality:
                raise GenoscaleError(
                    f"{type(layer).__name__} has dimensionality {layer.dimensionality}, not {dimensionality}."
                )
            found = layer.constrain(found)
        if ((found.offset < found.lower) | (found.offset > found.upper)).any():
            raise GenoscaleError(
                "The bounds must allow the value of an unselected parameter: 0, or its offset."
            )
        return found


class Identity:
    """No constraint; the base class of the others."""

    def __init__(self, dimensionality: int) -> None:
        self.dimensionality = dimensionality

    def constrain(self, constraints: Constraints) -> Constraints:
        """The constraints of the earlier layers, with this one's added."""
        return constraints

    def _vector(self, values: Any, name: str, finite: bool = True) -> np.ndarray:
        values = np.asarray(values, float)
        values = values.ravel() if values.ndim == 2 and 1 in values.shape else values
        if values.shape not in ((), (self.dimensionality,)):
            raise GenoscaleError(
                f"`{name}` must be one number or {self.dimensionality}, not shape {values.shape}."
            )
        if np.isnan(values).any() or (finite and np.isinf(values).any()):
            raise GenoscaleError(f"`{name}` contains NaN or infinity.")
        return np.full(self.dimensionality, values)


class BoxConstraint(Identity):
    """`lower <= params <= upper`. Each bound is a number or an array, and may be infinite."""

    def __init__(self, dimensionality: int, lower: Any, upper: Any) -> None:
        super().__init__(dimensionality)
        self.lower, self.upper = self._vector(lower, "lower", False), self._vector(upper, "upper", False)

    def constrain(self, constraints: Constraints) -> Constraints:
        lower, upper = np.maximum(constraints.lower, self.lower), np.minimum(constraints.upper, self.upper)
        return replace(constraints, lower=lower, upper=upper)


class NonNegative(BoxConstraint):
    """`params >= 0`."""

    def __init__(self, dimensionality: int) -> None:
        super().__init__(dimensionality, 0.0, np.inf)


class LinearConstraint(Identity):
    """`coef @ params == 1`. By default the parameters sum to 1."""

    def __init__(self, dimensionality: int, coef: Any = None) -> None:
        super().__init__(dimensionality)
        self.coef = self._vector(1.0 if coef is None else coef, "coef")
        if not self.coef.any():
            raise GenoscaleError("`coef` is all zero, so `coef @ params` cannot be 1.")

    def constrain(self, constraints: Constraints) -> Constraints:
        if constraints.coef is not None:
            raise GenoscaleError("Only one LinearConstraint or SimplexConstraint can be used at a time.")
        return replace(constraints, coef=self.coef)


class SimplexConstraint(LinearConstraint):
    """`coef @ params == 1` and `params >= 0`."""

    def constrain(self, constraints: Constraints) -> Constraints:
        return NonNegative(self.dimensionality).constrain(super().constrain(constraints))


class OffsetSparse(Identity):
    """`params - offset` is sparse. Layers before this one constrain that difference; later ones, `params`."""

    def __init__(self, dimensionality: int, offset: Any) -> None:
        super().__init__(dimensionality)
        self.offset = self._vector(offset, "offset")

    def constrain(self, constraints: Constraints) -> Constraints:
        old, shift = constraints, self.offset
        total = old.total if old.coef is None else old.total + float(old.coef @ shift)
        return Constraints(old.offset + shift, old.lower + shift, old.upper + shift, old.coef, total)
