"""What every kind of model is given in a task, and what it must give back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple

import numpy as np
from scipy.special import chdtri

from genoscale.families.base import Family
from genoscale.families.classes import balancing
from genoscale.scan.pool import take
from genoscale.transforms import Transform
from genoscale.validation.choice import Choice
from genoscale.validation.tasks import Fits, HeldOut, Trained

Pieces = list[np.ndarray]
_FALSE_ALARMS = 0.01


def chance_bar(n_parameters: int, n_features: int) -> float:
    """The fall in deviance that the best of all the features would rarely reach by chance."""
    return float(chdtri(n_parameters, _FALSE_ALARMS / n_features))


@dataclass(frozen=True)
class TrainingSet:
    """Arrays, and the transform, run over all the training samples of the study, the held-out ones included."""

    family: Family
    y: np.ndarray
    folds: np.ndarray
    held_out: HeldOut
    covariates: np.ndarray
    transform: Transform
    balanced: bool
    given_weights: np.ndarray | None
    pool_columns: np.ndarray
    pool_rows: np.ndarray

    @property
    def is_held_out(self) -> np.ndarray:
        return np.isin(self.folds, self.held_out)

    @property
    def rows(self) -> np.ndarray:
        """The samples to learn from."""
        return np.flatnonzero(~self.is_held_out)

    def judges(self, fold: int) -> np.ndarray:
        """A held-out fold's samples that can tell models apart."""
        return np.flatnonzero((self.folds == fold) & self.family.judges(self.y[self.rows], self.y))

    @property
    def weights(self) -> np.ndarray | None:
        """The user's, which average 1 over the samples to learn from, times any that balance their classes."""
        given = (
            None if self.given_weights is None else self.given_weights / self.given_weights[self.rows].mean()
        )
        if (codes := self.family.codes(self.y) if self.balanced else None) is None:
            return given
        given = np.ones(len(codes)) if given is None else given
        return given * balancing(codes, given * ~self.is_held_out)

    def only(self, features: np.ndarray) -> "TrainingSet":
        return replace(self, pool_rows=self.pool_rows[features])

    def counts(self, pool: Pieces) -> np.ndarray:
        return take(pool, self.pool_rows, self.pool_columns)

    def values(self, pool: Pieces) -> np.ndarray:
        """Samples by covariates, then features, in Fortran order and the smallest dtype that will do."""
        values = self.transform.compact(self.counts(pool))
        return np.vstack([self.covariates.T, values]).T if self.covariates.size else values.T


class Influence(NamedTuple):
    """A model's inputs: their `columns` in a table, how far each moves predictions, and which way in each output."""

    columns: dict[str, np.ndarray]
    sizes: np.ndarray
    directions: np.ndarray


@dataclass(frozen=True)
class Predictor(ABC):
    """Its inputs are the covariates' terms, then the transformed features."""

    family: Family

    @abstractmethod
    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The family's predictions."""

    @abstractmethod
    def influence(self, inputs: np.ndarray, y: np.ndarray, seed: int) -> Influence: ...

    def coefficient_table(self) -> dict[str, np.ndarray]:
        """Columns with the intercept and then each input's coefficient; none if the model has no such thing."""
        return {}

    @abstractmethod
    def to_json(self, beside: Path) -> dict[str, Any]:
        """The entries in a model file, after writing any file that goes `beside` it."""


@dataclass(frozen=True)
class Chosen:
    """A finished model, and which of its training set's features it uses."""

    features: np.ndarray
    predictor: Predictor


class Learner(ABC, Generic[Fits]):
    """A grid of models: variants, such as ridges, by numbers of features."""

    sizes: tuple[int, ...]
    # Whether it has residuals that a rescan of the whole matrix can follow.
    refines = False
    screens = False  # whether it may have `first_residuals`

    @property
    @abstractmethod
    def variants(self) -> list[dict[str, Any]]: ...

    @property
    def validates(self) -> bool:
        """Whether the choice among the grid needs held-out losses."""
        return len(self.sizes) * len(self.variants) > 1

    @abstractmethod
    def train(self, training_set: TrainingSet, pool: Pieces) -> Trained[Fits]: ...

    def first_residuals(self, training_set: TrainingSet) -> np.ndarray | None:
        """What screening should follow in the samples to learn from, if not the labels."""
        return None

    def residuals(self, fits: Fits) -> np.ndarray:
        """What the model leaves unexplained in the samples that it learned from."""
        raise NotImplementedError

    def improve(
        self, training_set: TrainingSet, fits: Fits, n_new: int, pool: Pieces
    ) -> Trained[Fits] | None:
        """Train again, if one of the training set's last `n_new` features clearly helps."""
        return None

    def is_settled(self, fits: Fits) -> bool:
        """Whether `improve` left the residuals so nearly as they were that a rescan would find the same again."""
        return False

    def criterion(self, fits: Fits) -> np.ndarray | None:
        """The information criterion of each model, if that makes the choice."""
        return None

    @abstractmethod
    def choose(self, fits: Fits, losses: np.ndarray) -> Choice:
        """`losses` is folds by variants by sizes, from training sets inside this one."""

    @abstractmethod
    def conclude(self, training_set: TrainingSet, fits: Fits, choice: Choice, pool: Pieces) -> Chosen: ...
