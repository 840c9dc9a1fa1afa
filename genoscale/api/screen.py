"""The best features for one target."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from genoscale.cohort import Cohort, coordinates, labelled_cohort
from genoscale.compute import compute
from genoscale.genes.loci import name_features, references_for
from genoscale.samples.metadata import Metadata
from genoscale.samples.weights import read_weights
from genoscale.scan.groupby import scan
from genoscale.scan.methods import Method, make_scorer
from genoscale.scan.pool import check_room
from genoscale.scan.reductions import Best
from genoscale.scan.splits import Splits
from genoscale.settings.fitting import FamilyName, Paths, Settings
from genoscale.settings.option import suggests_keywords
from genoscale.store.description import kind_attributes
from genoscale.training.study import labelled_target
from genoscale.transforms import PRESENCE, RAW

if TYPE_CHECKING:
    import xarray as xr


def rank(cohort: Cohort, name: str, settings: Settings, presence: bool) -> pd.DataFrame:
    """`feature` and `score` of the top features, best first, indexed by position. Constants are never listed."""
    references = references_for(cohort.matrix.kind, settings.reference)
    target = labelled_target(cohort, name, settings, cohort.where(settings.where))
    target, matrix = target.family.settle(target, target.labelled, settings), cohort.matrix
    weights = read_weights(cohort.table, settings.weights, target.labelled)
    used = target.labelled if weights is None else weights > 0
    splits, labelled = Splits.single(matrix, used), replace(target, values=target.values[used])
    weights = None if weights is None else weights[used]
    scorer = make_scorer(settings.method, matrix, splits, labelled, PRESENCE if presence else RAW, weights)
    search = Best(scorer, min(settings.top, matrix.n_features), False, settings.min_prevalence)
    positions, scores, _ = scan(matrix, [search], "Scoring features")[0][0].best_first()
    table = pd.DataFrame({"feature": matrix.names(positions), "score": scores})
    if references:
        table = table.join(name_features(matrix, references, [], table["feature"].tolist()).others)
    return table.set_axis(positions)


@suggests_keywords()
def screen(
    data: Any,
    target: Any,
    *,
    top: int = Settings.top,
    presence: bool = False,
    method: Method = None,
    metadata: Metadata | None = None,
    sample_column: str | None = None,
    where: str | None = None,
    family: FamilyName | None = None,
    classes: Any = (),
    event: str | None = None,
    weights: str | None = None,
    min_class_size: int = Settings.min_class_size,
    min_prevalence: float = Settings.min_prevalence,
    reference: Paths = (),
    variable: str | None = None,
    sample_dim: str | int | None = None,
    feature_dim: str | int | None = None,
    storage_options: dict[str, Any] | None = None,
) -> "xr.Dataset":
    """Bring the `top` features of a Dataset or store into memory, best first, duplicates included.

    The result has `counts` for every sample, and `feature_name`, `score` and `position` along `feature`.
    With `reference` it also has the columns of `scores.tsv`, whose position is here `contig_position`.
    The pool has seen every label, so a model cross-validated on it looks better than it is: `fit` screens
    inside each fold instead.
    """
    import xarray as xr

    settings = Settings.among(keywords := locals())
    cohort, target = labelled_cohort(data, target, keywords)
    check_room(cohort.matrix, top, len(cohort.table), fitting=False)
    best = rank(cohort, target, settings, presence)
    positions, order = np.unique(best.index, return_inverse=True)
    (counts,) = compute([cohort.matrix.gather(positions, cohort.matrix.columns)], "Gathering the pool")
    along = {"feature_name": best["feature"], "score": best["score"], "position": best.index}
    along |= {name: best[name] for name in best.columns[2:] if name != "position"}
    if "position" in best:
        along["contig_position"] = best["position"].astype(float)
    return xr.Dataset(
        {
            "counts": (
                ("feature", "sample"),
                counts[order],
                kind_attributes(cohort.matrix.kind.partial(), len(order)),
            )
        },
        coordinates(cohort.table, taken=tuple(along))
        | {name: ("feature", np.asarray(values)) for name, values in along.items()},
    )
