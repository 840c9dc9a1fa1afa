"""Class moments and Fisher scores of every feature, as lazy Dask groupby reductions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from genoscale.compute import task
from genoscale.samples.target import read_target
from genoscale.screening.moments import Moments
from genoscale.screening.scan import each_block
from genoscale.screening.scorers import Classes, Fisher, TrainingSets
from genoscale.store.matrix import Block, Matrix
from genoscale.workflow.cohort import Cohort


def class_moments(
    ds: xr.Dataset, target: str, *, presence: bool = False, where: str | None = None
) -> xr.Dataset:
    """The `n`, `sum` and `sum_of_squares` of each class, over the dimensions `target` and `feature`.

    They equal xarray's `groupby(target).sum()` of widened counts. Samples without a label are left out.
    """
    matrix, classes, labels = _classes(ds, target, where)
    transform = "presence" if presence else "none"
    reduce = partial(classes.reduce, transform=transform, finalise=partial(_unshifted, classes.sizes.T))
    sums, squares = _lazily(matrix, reduce, (2, len(labels)), presence, "class-moments")
    # Whole numbers wherever they are sure to fit.
    size = 1 if presence else matrix.dtype.itemsize if matrix.dtype.kind != "f" else 8
    variables = {
        "n": (target, classes.sizes[0]),
        "sum": ((target, "feature"), sums.astype(np.int64) if size <= 4 else sums),
        "sum_of_squares": ((target, "feature"), squares.astype(np.int64) if size <= 2 else squares),
    }
    return xr.Dataset(variables, {target: labels, **_along_features(ds)})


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
    matrix, classes, _ = _classes(ds, target, where)
    reduce = partial(_constants_as_zero, Fisher(classes, "presence" if presence else "none"))
    scores = _lazily(matrix, reduce, (), presence, "fisher-score")
    return xr.DataArray(scores, _along_features(ds), "feature", "fisher_score")


def _classes(ds: xr.Dataset, name: str, where: str | None) -> tuple[Matrix, Classes, np.ndarray]:
    cohort = Cohort.of(ds)
    column = cohort.column(name)
    target = read_target(column.where(cohort.where(where)), "multinomial")
    target = target.among(target.classes)
    classes = Classes(TrainingSets.single(target.labelled), target.codes, len(target.classes))
    if column.dtype.kind in "biuf":
        return cohort.matrix, classes, np.unique(column[target.labelled])
    return cohort.matrix, classes, np.array(target.classes, object)


def _along_features(ds: xr.Dataset) -> dict[Any, Any]:
    return {name: values for name, values in ds.coords.items() if values.dims == ("feature",)}


def _lazily(matrix: Matrix, reduce: Callable, shape: tuple[int, ...], presence: bool, name: str) -> da.Array:
    pieces = [
        da.from_delayed(task(each_block, name)(reduce, part.blocks), (*shape, part.n_features), float)
        for part in matrix.parts(presence_only=presence)
    ]
    return da.concatenate(pieces, axis=-1)


def _unshifted(n: np.ndarray, moments: Moments) -> np.ndarray:
    sums, squares, shifts = moments
    if len(shifts):
        sums, squares = sums + n * shifts, squares + shifts * (2 * sums + n * shifts)
    return np.stack([sums, squares if len(squares) else sums])


def _constants_as_zero(scorer: Fisher, block: Block) -> np.ndarray:
    return np.fmax(scorer(block)[0], 0)
