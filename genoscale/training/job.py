"""One fit on its way: its training sets, each with a pool and a grid of models, and then the chosen models."""

from dataclasses import dataclass, field, replace

import numpy as np

from genoscale.cohort import Cohort
from genoscale.evidence.sketch import Sketch
from genoscale.evidence.vote import Site
from genoscale.families.base import Family, Target
from genoscale.learners.base import Chosen, Learner, TrainingSet
from genoscale.learners.subset import SubsetLearner
from genoscale.scan.pool import Pool, check_room
from genoscale.scan.splits import Splits
from genoscale.settings.fitting import Settings
from genoscale.store.matrix import Matrix
from genoscale.training.study import Study
from genoscale.transforms import Transform
from genoscale.validation.choice import Choice
from genoscale.validation.tasks import HeldOut, Trained, inner_losses, inside


@dataclass(eq=False)
class Job:
    """`chosen` has the final model under `()`, and that of each outer fold."""

    matrix: Matrix
    study: Study
    settings: Settings
    transform: Transform
    learner: Learner
    held_out: list[HeldOut]
    genome_sizes: np.ndarray | None
    pool_scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    pools: dict[HeldOut, np.ndarray] = field(default_factory=dict)
    trained: dict[HeldOut, Trained] = field(default_factory=dict)
    unsettled: list[HeldOut] = field(default_factory=list)
    rescans: int = 0
    chosen: dict[HeldOut, Chosen] = field(default_factory=dict)
    thresholds: dict[HeldOut, float] = field(default_factory=dict)
    equivalents: dict[HeldOut, list[np.ndarray]] = field(default_factory=dict)
    sites: tuple[Site, ...] = ()
    sketch: Sketch | None = None
    # The counts of each model's features in the study's `predicted` samples.
    counts: dict[HeldOut, np.ndarray] = field(default_factory=dict)
    highest_count: float = 0
    seconds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, cohort: Cohort, study: Study, settings: Settings, nested: bool = False) -> "Job":
        matrix = cohort.matrix
        check_room(matrix, settings.top, len(study.training), fitting=True)
        learner: Learner
        if settings.objective:
            from genoscale.learners.objective import ObjectiveLearner

            learner = ObjectiveLearner.of(
                settings, study.target.family, matrix.kind.n_candidates(matrix.n_features)
            )
        elif settings.fits_subsets:
            learner = SubsetLearner.of(
                settings, study.target.family, matrix.kind.n_candidates(matrix.n_features)
            )
        else:
            from genoscale.learners.estimator import EstimatorLearner

            learner = EstimatorLearner.of(settings, study.target.family)
        transform = cohort.transform(settings.transform, study.training)
        nested = nested or learner.validates or settings.min_sensitivity is not None
        return cls(matrix, study, settings, transform, learner, study.held_out(nested), cohort.genome_sizes)

    @property
    def columns(self) -> np.ndarray:
        """Where the training samples are in the matrix's blocks."""
        return self.matrix.columns[self.study.training]

    @property
    def target(self) -> Target:
        """In the training samples."""
        return replace(self.study.target, values=self.study.target.values[self.study.training])

    @property
    def weights(self) -> np.ndarray | None:
        return None if self.study.weights is None else self.study.weights[self.study.training]

    def splits(self, held_out: list[HeldOut]) -> Splits:
        members = [[fold not in left for fold in range(self.study.n_folds)] for left in held_out]
        return Splits(
            self.columns, self.matrix.width, self.study.folds[self.study.training], np.array(members)
        )

    def training_set(self, held_out: HeldOut, pool: Pool, positions: np.ndarray | None = None) -> TrainingSet:
        study, training = self.study, self.study.training
        return TrainingSet(
            family=study.target.family,
            y=study.target.values[training],
            folds=study.folds[training],
            held_out=held_out,
            covariates=study.design[training],
            transform=self.transform.of_columns(self.columns),
            balanced=self.settings.balanced,
            given_weights=self.weights,
            pool_columns=np.searchsorted(pool.columns, self.columns),
            pool_rows=pool.rows(self.pools[held_out] if positions is None else positions),
        )

    def choice(self, held_out: HeldOut) -> Choice:
        return self.learner.choose(self.trained[held_out].fits, inner_losses(self.trained, held_out))

    def selected(self, held_out: HeldOut = ()) -> np.ndarray:
        """The positions in the matrix of a chosen model's features."""
        return self.pools[held_out][self.chosen[held_out].features]

    def members(self, held_out: HeldOut = ()) -> list[np.ndarray]:
        """The position of each of a model's features, and then those of its equivalents."""
        pairs = zip(self.selected(held_out), self.equivalents.get(held_out, ()), strict=True)
        return [np.append(position, alike[alike != position]) for position, alike in pairs]

    def inputs(self, held_out: HeldOut = ()) -> np.ndarray:
        """A model's inputs in the study's `predicted` samples."""
        shown = self.study.predicted
        values = self.transform.of_columns(self.matrix.columns[shown])(self.counts[held_out])
        return np.hstack([self.study.design[shown], values.T])

    def family(self, held_out: HeldOut = ()) -> Family:
        """The family as a model makes its calls."""
        learned = ~np.isin(self.study.folds[self.study.training], held_out)
        family = self.study.target.family.having_seen(self.target.values[learned])
        return family.with_threshold(self.thresholds[held_out]) if self.thresholds else family

    def validation_loss(self, held_out: HeldOut) -> float:
        """The loss of this setting as judged inside a training set, without the folds that it holds out."""
        losses, inner = inner_losses(self.trained, held_out), inside(self.trained, held_out)
        return sum(one.losses[fold][self.learner.choose(one.fits, losses)] for fold, one in inner.items())
