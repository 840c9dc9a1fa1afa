"""Fit one target."""

from typing import Any

from genoscale.samples.metadata import Source
from genoscale.workflow.assemble import assemble
from genoscale.workflow.cohort import Cohort
from genoscale.workflow.job import Job
from genoscale.workflow.result import Result
from genoscale.workflow.settings import Settings
from genoscale.workflow.study import plan_study
from genoscale.workflow.training import Training


def fit(
    data: Any,
    target: str,
    *,
    metadata: Source | None = None,
    sample_column: str | None = None,
    **settings: Any,
) -> Result:
    """Screen, fit and score a model of `target`, with the screening and the choice of size inside each fold.

    Parameters
    ----------
    data : Dataset, or the path or URL of a store
    target : str
        A column of the metadata, or a coordinate of the Dataset.
    metadata : path or DataFrame, optional
    **settings
        The options of `genoscale fit`, such as `top=5000`, `sparsity=range(11)`, `select="ebic"`,
        `groups="lineage"` or `test="Year >= 2015"`. `method` may also be a function, and `model` any
        scikit-learn estimator.
    """
    checked = Settings(**settings)
    cohort = Cohort.of(data, metadata, sample_column)
    job = Job.of(cohort, plan_study(cohort, target, checked), checked)
    (finished,) = Training(cohort.matrix, [job]).run()
    return assemble(cohort, finished)
