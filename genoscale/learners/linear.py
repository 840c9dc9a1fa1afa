"""A linear model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genoscale.families.base import Family, linear_of
from genoscale.learners.base import Influence, Predictor


@dataclass(frozen=True)
class Linear(Predictor):
    """`coefficients` is inputs by outputs."""

    family: Family
    coefficients: np.ndarray
    intercept: np.ndarray

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.family.predictions(linear_of(inputs @ self.coefficients, self.intercept))

    def influence(self, inputs: np.ndarray, y: np.ndarray, seed: int) -> Influence:
        columns = {name: values[1:] for name, values in self.coefficient_table().items()}
        return Influence(
            columns, np.abs(self.coefficients).max(axis=1) * inputs.std(axis=0), self.coefficients
        )

    def coefficient_table(self) -> dict[str, np.ndarray]:
        rows = np.vstack([self.intercept[: self.coefficients.shape[1]], self.coefficients])
        return dict(zip(self.family.coefficient_columns, rows.T, strict=True))

    def to_json(self, beside: Path) -> dict[str, Any]:
        return {"intercept": self.intercept.tolist(), "coefficients": self.coefficients.tolist()}

    @classmethod
    def from_json(cls, content: dict[str, Any], family: Family, n_inputs: int) -> "Linear":
        intercept = np.array(content["intercept"], float)
        return cls(
            family,
            np.array(content["coefficients"], float).reshape(n_inputs, len(family.coefficient_columns)),
            intercept,
        )
