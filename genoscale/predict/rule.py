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
    """`equivalents[i]` names the other features that had the pattern of `features[i]` in the training samples.

    Where several features had its name, `namesakes[i]` says which of how many it was.
    """

    target: str
    kind: Kind
    transform: Transform
    features: tuple[str, ...]
    equivalents: tuple[tuple[str, ...], ...]
    covariates: tuple[Covariate, ...]
    predictor: Predictor
    settings: dict[str, Any]
    namesakes: tuple[tuple[int, int] | None, ...]

    @property
    def family(self) -> Family:
        return self.predictor.family

    @property
    def terms(self) -> list[str]:
        return [term for covariate in self.covariates for term in covariate.terms]

    def calls(self, samples: Sequence[str], values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"sample": samples, **self.family.columns(values)})
