"""All that turns a new sample into a call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from genoscale.families.base import Family
from genoscale.kinds import Kind
from genoscale.learners.base import Predictor
from genoscale.samples.covariates import Covariate
from genoscale.transforms import Transform


@dataclass(frozen=True)
class Rule:
    """`equivalents[i]` names the other features that had the pattern of `features[i]` in the training samples."""

    target: str
    kind: Kind
    transform: Transform
    features: tuple[str, ...]
    equivalents: tuple[tuple[str, ...], ...]
    covariates: tuple[Covariate, ...]
    predictor: Predictor
    settings: dict[str, Any]

    @property
    def family(self) -> Family:
        return self.predictor.family

    @property
    def terms(self) -> list[str]:
        return [term for covariate in self.covariates for term in covariate.terms]

    def inputs(self, terms: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """From samples by the covariates' terms, and features by samples."""
        return np.hstack([terms, self.transform(counts).T])

    def calls(self, samples: Sequence[str], values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"sample": samples, **self.family.columns(values)})
