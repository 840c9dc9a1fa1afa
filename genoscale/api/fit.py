"""Fit one target."""

from collections.abc import Iterable, Mapping
from typing import Any

from genoscale.api.result import Result
from genoscale.cohort import labelled_cohort
from genoscale.genes.loci import references_for
from genoscale.results.assemble import assemble
from genoscale.results.placed import with_genes
from genoscale.samples.metadata import Metadata
from genoscale.scan.methods import Method
from genoscale.settings.fitting import FamilyName, Paths, Selection, Settings, TransformName
from genoscale.settings.option import suggests_keywords
from genoscale.settings.reading import Naming
from genoscale.training.job import Job
from genoscale.training.passes import Passes
from genoscale.training.study import plan_study


# Editors complete only keywords that are spelled out. A test holds these to `Settings` and `Naming`.
@suggests_keywords()
def fit(
    data: Any,
    target: Any,
    *,
    metadata: Metadata | None = None,
    sample_column: str | None = None,
    where: str | None = Settings.where,
    family: FamilyName | None = Settings.family,
    classes: Any = Settings.classes,
    min_class_size: int = Settings.min_class_size,
    positive: object = Settings.positive,
    event: str | None = Settings.event,
    breakpoints: Any = Settings.breakpoints,
    weights: str | None = Settings.weights,
    test: str | None = Settings.test,
    folds: int | str = Settings.folds,
    groups: str | None = Settings.groups,
    score_by: str | None = Settings.score_by,
    seed: int = Settings.seed,
    top: int = Settings.top,
    method: Method = Settings.method,
    transform: TransformName | None = Settings.transform,
    min_prevalence: float = Settings.min_prevalence,
    refine: int = Settings.refine,
    sparsity: int | str | Iterable[int] | None = Settings.sparsity,
    select: Selection = Settings.select,
    ridge: float | Iterable[float] | None = Settings.ridge,
    covariates: str | Iterable[str] = Settings.covariates,
    balanced: bool = Settings.balanced,
    min_sensitivity: float | None = Settings.min_sensitivity,
    model: Any = Settings.model,
    objective: Any = Settings.objective,
    grid: Mapping[str, Any] | None = Settings.grid,
    reference: Paths = Settings.reference,
    variable: str | None = Naming.variable,
    sample_dim: str | int | None = Naming.sample_dim,
    feature_dim: str | int | None = Naming.feature_dim,
    storage_options: dict[str, Any] | None = Naming.storage_options,
) -> Result:
    """Screen, fit and score a model of `target`, with the screening and the choice of size inside each fold.

    `data` is a store's path or URL, a Dataset, an AnnData, or a DataFrame, array or sparse matrix whose rows are
    samples. `target` is a column of the metadata or of the data, or a label for each sample.

    The keywords are the options of `genoscale fit`, as in `top=5000`, `sparsity=range(11)`,
    `groups="lineage"` or `test="Year >= 2015"`. `method` and `objective` may also be functions, and `model` any
    scikit-learn estimator.
    """
    settings = Settings.among(keywords := locals())
    cohort, target = labelled_cohort(data, target, keywords)
    references = references_for(cohort.matrix.kind, settings.reference)
    job = Job.of(cohort, plan_study(cohort, target, settings), settings)
    (finished,) = Passes(cohort.matrix, [job]).run()
    return Result(**vars(with_genes(assemble(cohort, finished), cohort.matrix, references)))
