"""One fit on its way: its training sets, each with a pool and a grid of models."""

from dataclasses import dataclass, field

import numpy as np

from genoscale.screening.pool import Pool, check_room
from genoscale.screening.scorers import TrainingSets
from genoscale.workflow.cohort import Cohort
from genoscale.workflow.learner import Choice, Learner, Lesson, Trained
from genoscale.workflow.settings import Settings
from genoscale.workflow.study import Study
from genoscale.workflow.subset_learner import SubsetLearner

HeldOut = tuple[int, ...]


@dataclass(eq=False)
class Job:
    """Training sets are known by the folds that they hold out; `()` is the one of the final model."""

    study: Study
    settings: Settings
    transform: str
    learner: Learner
    held_out: list[HeldOut]
    pool_scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    pools: dict[HeldOut, np.ndarray] = field(default_factory=dict)
    trained: dict[HeldOut, Trained] = field(default_factory=dict)
    unsettled: list[HeldOut] = field(default_factory=list)
    rescans: int = 0

    @classmethod
    def of(cls, cohort: Cohort, study: Study, settings: Settings, nested: bool = False) -> "Job":
        matrix = cohort.matrix
        check_room(matrix, settings.top, len(study.training), fitting=True)
        learner: Learner
        if settings.fits_subsets:
            learner = SubsetLearner.of(settings, study.target.family, matrix.n_features)
        else:
            from genoscale.workflow.estimator_learner import EstimatorLearner

            learner = EstimatorLearner.of(settings, bool(study.target.classes))
        transform = settings.transform or ("log" if matrix.holds_counts else "none")
        return cls(study, settings, transform, learner, study.held_out(nested or learner.validates))

    def sets(self, held_out: list[HeldOut] | None = None) -> TrainingSets:
        return self.study.training_sets(self.held_out if held_out is None else held_out)

    def lesson(self, held_out: HeldOut, pool: Pool, positions: np.ndarray | None = None) -> Lesson:
        study, training = self.study, self.study.training
        target = study.target
        return Lesson(
            family=target.family,
            y=(target.codes if target.classes else target.values)[training],
            folds=study.folds[training],
            held_out=held_out,
            covariates=study.design[training],
            transform=self.transform,
            balanced=self.settings.balanced,
            pool_columns=np.searchsorted(pool.samples, training),
            pool_rows=pool.rows(self.pools[held_out] if positions is None else positions),
        )

    def _inside(self, held_out: HeldOut) -> dict[int, Trained]:
        """For each other fold, the training set that holds it out as well, where there is one."""
        others = (fold for fold in range(self.study.n_folds) if fold not in held_out)
        keys = {fold: tuple(sorted((*held_out, fold))) for fold in others}
        return {fold: self.trained[key] for fold, key in keys.items() if key in self.trained}

    def losses(self, held_out: HeldOut) -> np.ndarray:
        """What each other fold scores when it is held out as well: folds by variants by sizes."""
        return np.array([inner.losses[fold] for fold, inner in self._inside(held_out).items()])

    def choice(self, held_out: HeldOut) -> Choice:
        return self.learner.choose(self.trained[held_out], self.losses(held_out))

    def validation_loss(self, held_out: HeldOut) -> float:
        """The loss of this setting as judged inside a training set, without the folds that it holds out."""
        losses, inside = self.losses(held_out), self._inside(held_out)
        return sum(inner.losses[fold][self.learner.choose(inner, losses)] for fold, inner in inside.items())
