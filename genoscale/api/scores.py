"""Class moments and Fisher scores of every feature, as lazy Dask groupby reductions."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from genoscale.cohort import Cohort
from genoscale.errors import GenoscaleError, examples
from genoscale.families.column import TargetColumn
from genoscale.scan.groupby import keep_all
from genoscale.scan.moments import Moments
from genoscale.scan.scorers import Fisher
from genoscale.scan.splits import Splits
from genoscale.settings.option import suggests_keywords
from genoscale.store.matrix import Block, Matrix
from genoscale.transforms import PRESENCE, RAW


@suggests_keywords()
def class_moments(
    ds: xr.Dataset, target: str, *, presence: bool = False, where: str | None = None
) -> xr.Dataset:
    """The `n`, `sum` and `sum_of_squares` of each class, over the dimensions `target` and `feature`.

    They equal xarray's `groupby(target).sum()` of widened counts. Samples without a label are left out.
    """
    matrix, by_class, labels = _by_class(ds, target, where, presence)
    step = partial(by_class.groupby.reduce, finalise=partial(_unshifted, by_class.sizes.T))
    sums, squares = keep_all(matrix, step, (2, len(labels)), presence, "class-moments")
    # Whole numbers wherever they are sure to fit.
    size = 1 if presence else matrix.dtype.itemsize if matrix.dtype.kind != "f" else 8
    variables = {
        "n": (target, by_class.sizes[0]),
        "sum": ((target, "feature"), sums.astype(np.int64) if size <= 4 else sums),
        "sum_of_squares": ((target, "feature"), squares.astype(np.int64) if size <= 2 else squares),
    }
    return xr.Dataset(variables, {target: labels, **_along_features(ds)})


@suggests_keywords()
def fisher_score(
    ds: xr.Dataset, target: str, *, presence: bool = False, where: str | None = None
) -> xr.DataArray:
    """Fisher's score of each feature: `inf` for a perfect separator, and 0 for a constant.

    Examples
    --------
    >>> counts = np.array([[1, 2, 1, 2, 20, 21, 22, 23]], np.uint8)
    >>> ds = xr.Dataset({"counts": (("feature", "sample"), counts)}, {"cip": ("sample", list("SSSSRRRR"))})
    >>> fisher_score(ds, "cip").values.round(2)
    array([133.33])
    """
    matrix, fisher, _ = _by_class(ds, target, where, presence)
    scores = keep_all(matrix, partial(_constants_as_zero, fisher), (), presence, "fisher-score")
    return xr.DataArray(scores, _along_features(ds), "feature", "fisher_score")


def _by_class(
    ds: xr.Dataset, name: str, where: str | None, presence: bool
) -> tuple[Matrix, Fisher, np.ndarray]:
    cohort = Cohort.of(ds)
    given = cohort.column(name)
    column = TargetColumn(given.where(cohort.where(where)))
    if len(labels := column.distinct) < 2:
        raise GenoscaleError(
            f"{name!r} needs two classes or more, but the samples in use have {examples(labels)}."
        )
    used = column.labels.notna().to_numpy()
    codes = column.labels[used].map({label: code for code, label in enumerate(labels)}).to_numpy(int)
    fisher = Fisher(Splits.single(cohort.matrix, used), codes, len(labels), PRESENCE if presence else RAW)
    return (
        cohort.matrix,
        fisher,
        np.unique(given[used]) if given.dtype.kind in "biuf" else np.array(labels, object),
    )


def _along_features(ds: xr.Dataset) -> dict[Any, Any]:
    return {name: values for name, values in ds.coords.items() if values.dims == ("feature",)}


def _unshifted(n: np.ndarray, moments: Moments) -> np.ndarray:
    sums, squares, shifts = moments
    if len(shifts):
        sums, squares = sums + n * shifts, squares + shifts * (2 * sums + n * shifts)
    return np.stack([sums, squares if len(squares) else sums])


def _constants_as_zero(scorer: Fisher, block: Block) -> np.ndarray:
    return np.fmax(scorer(block)[0], 0)
