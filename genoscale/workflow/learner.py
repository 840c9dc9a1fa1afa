"""What every kind of model is given in a task, and what it must give back."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from genoscale.screening.pool import take
from genoscale.transforms import transformed

Choice = tuple[int, int]


@dataclass(frozen=True)
class Lesson:
    """One training set's view of the pool. Arrays run over all the training samples of the study."""

    family: str
    y: np.ndarray
    folds: np.ndarray
    held_out: tuple[int, ...]
    covariates: np.ndarray
    transform: str
    balanced: bool
    pool_columns: np.ndarray
    pool_rows: np.ndarray

    @property
    def has_classes(self) -> bool:
        return self.family in ("binomial", "multinomial")

    @property
    def rows(self) -> np.ndarray:
        """The samples to learn from."""
        return np.flatnonzero(~np.isin(self.folds, self.held_out))

    def judges(self, fold: int) -> np.ndarray:
        """A held-out fold's samples that can tell models apart: not those of a class that was never learned."""
        inside = self.folds == fold
        if self.has_classes:
            learned = np.unique(self.y[self.rows])
            inside &= np.isin(self.y, learned) & (len(learned) > 1)
        return np.flatnonzero(inside)

    @property
    def weights(self) -> np.ndarray | None:
        """Weights that balance the classes of the samples to learn from."""
        if not self.balanced:
            return None
        sizes = np.bincount(self.y[self.rows], minlength=self.y.max() + 1)
        return (sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1))[self.y]

    def only(self, features: np.ndarray) -> "Lesson":
        return replace(self, pool_rows=self.pool_rows[features])

    def values(self, pool: list[np.ndarray]) -> np.ndarray:
        """Samples by covariates, then features, in Fortran order and the smallest dtype that will do."""
        counts = take(pool, self.pool_rows, self.pool_columns)
        binary = counts.dtype == np.uint8 and counts.max(initial=0) <= 1
        if self.transform != "none" and not binary:
            counts = transformed(counts, self.transform, np.promote_types(counts.dtype, np.float32))
        return np.vstack([self.covariates.T, counts]).T if self.covariates.size else counts.T


@dataclass(frozen=True)
class Trained:
    """`losses[fold]` is the summed loss on a held-out fold, as variants by sizes."""

    losses: dict[int, np.ndarray]
    detail: Any = None


class Predictor(Protocol):
    def predict(self, values: np.ndarray) -> np.ndarray:
        """From covariates, then features: a column of means, or one of probabilities for each class."""


@dataclass(frozen=True)
class Chosen:
    """A finished model, and which of its lesson's features it uses."""

    features: np.ndarray
    predictor: Predictor
    held_out_predictions: np.ndarray


class Learner(Protocol):
    """A grid of models: variants, such as ridges, by numbers of features."""

    @property
    def sizes(self) -> tuple[int, ...]: ...

    @property
    def variants(self) -> list[dict[str, Any]]: ...

    @property
    def validates(self) -> bool:
        """Whether the choice among the grid needs held-out losses."""

    def train(self, lesson: Lesson, pool: list[np.ndarray]) -> Trained: ...

    def choose(self, trained: Trained, losses: np.ndarray) -> Choice:
        """`losses` is folds by variants by sizes, from training sets inside this one."""

    def conclude(
        self, lesson: Lesson, pool: list[np.ndarray], trained: Trained, choice: Choice
    ) -> Chosen: ...
