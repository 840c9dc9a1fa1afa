"""The predictions of a linear model."""

from dataclasses import dataclass

import numpy as np

from genoscale.solvers.families import FAMILIES


@dataclass(frozen=True)
class Linear:
    """`coefficients` has a row for each covariate term, then each feature, and a column for each output."""

    family: str
    coefficients: np.ndarray
    intercept: np.ndarray

    def predict(self, values: np.ndarray) -> np.ndarray:
        means = FAMILIES[self.family].mean(values @ self.coefficients + self.intercept)
        return np.hstack([1 - means, means]) if self.family == "binomial" else means
