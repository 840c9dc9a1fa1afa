"""The best features for one target."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from genoscale.compute import compute
from genoscale.samples.metadata import Source
from genoscale.screening.methods import Method, make_scorer
from genoscale.screening.pool import check_room
from genoscale.screening.scan import Best, scan
from genoscale.screening.scorers import TrainingSets
from genoscale.workflow.cohort import Cohort, coordinates
from genoscale.workflow.settings import Settings
from genoscale.workflow.study import labelled_target, without_small_classes

if TYPE_CHECKING:
    import xarray as xr


def rank(cohort: Cohort, name: str, settings: Settings) -> pd.DataFrame:
    """`feature` and `score` of the top features, best first, indexed by position. Constants are never listed."""
    target = labelled_target(cohort, name, settings)
    target = without_small_classes(target, target.labelled, settings)
    matrix, sets = cohort.matrix, TrainingSets.single(target.labelled)
    scorer = make_scorer(settings.method, matrix, sets, target, settings.transform or "none")
    search = Best(scorer, min(settings.top, matrix.n_features), False, settings.min_prevalence)
    positions, scores, _ = scan(matrix, [search], "Scoring features")[0][0].best_first()
    return pd.DataFrame({"feature": matrix.names(positions), "score": scores}, positions)


def screen(
    data: Any,
    target: str,
    *,
    top: int = Settings.top,
    presence: bool = False,
    method: Method = None,
    metadata: Source | None = None,
    sample_column: str | None = None,
    where: str | None = None,
    family: str | None = None,
    classes: Any = (),
    min_class_size: int = 0,
    min_prevalence: float = 0.0,
) -> "xr.Dataset":
    """Bring the `top` features of a Dataset or store into memory, best first, duplicates included.

    The result has `counts` for every sample, and `feature_name`, `score` and `position` along `feature`.
    The pool has seen every label, so a model cross-validated on it looks better than it is: `fit` screens
    inside each fold instead.
    """
    import xarray as xr

    settings = Settings(
        top=top, method=method, transform="presence" if presence else "none", where=where, family=family,
        classes=classes, min_class_size=min_class_size, min_prevalence=min_prevalence,
    )  # fmt: skip
    cohort = Cohort.of(data, metadata, sample_column)
    samples = np.arange(len(cohort.table))
    check_room(cohort.matrix, top, len(samples), fitting=False)
    best = rank(cohort, target, settings)
    positions, order = np.unique(best.index, return_inverse=True)
    (counts,) = compute([cohort.matrix.gather(positions, samples)], "Gathering the pool")
    along = {"feature_name": best["feature"], "score": best["score"], "position": best.index}
    return xr.Dataset(
        {"counts": (("feature", "sample"), counts[order])},
        coordinates(cohort.table, taken=tuple(along))
        | {name: ("feature", np.asarray(values)) for name, values in along.items()},
    )
