"""From the method that a user names to a scorer."""

import inspect
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from genoscale.compute import compute, task
from genoscale.errors import GenoscaleError
from genoscale.families.base import Target
from genoscale.scan.custom import FromMoments, FromValues, anova, chi2, one_each
from genoscale.scan.plugin import Plugin
from genoscale.scan.scorers import Correlation, Fisher, Scorer
from genoscale.scan.splits import Splits
from genoscale.scan.weighted import Weighted
from genoscale.store.matrix import Block, Matrix
from genoscale.transforms import Transform

Method = str | os.PathLike | Callable[..., Any] | None
_OF_MOMENTS = {"anova": anova, "chi2": chi2}
_PROBE_FEATURES = 256
_BATCH_BYTES = 2**28
log = logging.getLogger("genoscale")


def make_scorer(
    method: Method,
    matrix: Matrix,
    splits: Splits,
    target: Target,
    transform: Transform,
    weights: np.ndarray | None = None,
) -> Scorer:
    """`target` and `weights` run over the samples of `splits`."""
    family, y = target.family, target.values
    method = method or family.method
    if method == "correlation":
        if len(family.coefficient_columns) > 1:
            raise GenoscaleError(
                f"Correlation needs numbers or two classes, but {target.name!r} has more classes."
            )
        values = [family.label_scores(y[splits.rows(index)]) for index in range(len(splits))]
        if weights is not None:
            return Weighted(splits, values, weights, transform, classes=False)
        return Correlation.of(splits, values, transform)

    def by_class(asker: str) -> tuple[Splits, np.ndarray, int, Transform]:
        if (codes := family.codes(y)) is None:
            raise GenoscaleError(f"{asker} needs classes, but {target.name!r} has none. Use {family.method}.")
        return splits, codes, len(family.classes), transform

    if method == "fisher":
        if weights is None:
            return Fisher(*by_class(method))
        marks = np.eye(len(family.classes))[by_class(method)[1]]
        return Weighted(
            splits,
            [marks[splits.rows(index)] for index in range(len(splits))],
            weights,
            transform,
            classes=True,
        )
    if weights is not None:
        raise GenoscaleError("Only the methods fisher and correlation take --weights.")
    if isinstance(method, str) and method in _OF_MOMENTS:
        return FromMoments(*by_class(method), _OF_MOMENTS[method])
    labels = np.array(family.observed(y).tolist())
    if callable(method):
        function = described = method
    elif not os.fspath(method).endswith(".py"):
        raise GenoscaleError(
            f"Unknown method {method!r}. Use fisher, correlation, anova, chi2 or a .py file."
        )
    else:
        plugin = Plugin.read(method)
        if (found := plugin.vectorised()) is None:
            return _streaming(plugin, matrix, splits, labels, transform)
        function, described = plugin.score, found
    parameters = inspect.signature(described).parameters.values()
    if sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 1:
        return FromMoments(*by_class("A scorer of class moments"), function)
    scorer = FromValues(function, splits, labels, transform)
    if _couples_features(scorer, matrix):
        raise GenoscaleError(
            "This scorer gives other scores when the features are split into blocks. Score each feature on its "
            "own, with a fixed seed, or write `init`, `loop` and `post`, which can be given whole samples."
        )
    return scorer


def _streaming(
    plugin: Plugin, matrix: Matrix, splits: Splits, labels: np.ndarray, transform: Transform
) -> Scorer:
    scorer = FromValues(plugin.stream_block, splits, labels, transform)
    if not _couples_features(scorer, matrix):
        return scorer
    log.info(f"{plugin.path} scores features together, so it is given whole samples, which is slower.")
    scores = [
        plugin.stream(
            _whole_samples(matrix, splits.columns[rows], transform), labels[rows], matrix.n_features
        )
        for rows in map(splits.rows, range(len(splits)))
    ]
    return _Scored(np.array(scores), splits, transform)


def _couples_features(scorer: FromValues, matrix: Matrix) -> bool:
    """Whether scores change when a slice of the matrix is split, or its features are reordered."""
    rows = scorer.splits.rows(0)
    columns, labels = scorer.splits.columns[rows], scorer.labels[rows]
    positions = np.unique(np.linspace(0, min(matrix.n_features, 2**16) - 1, _PROBE_FEATURES).astype(int))
    values = scorer.transform.of_columns(columns)(compute([matrix.gather(positions, columns)])[0]).T
    # Scores are often undefined for features that vary within no class, so those are no evidence.
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    defined = (values != values[firsts[codes] if labels.dtype.kind == "U" else [0]]).any(axis=0)
    values = values[:, defined if defined.sum() > 1 else slice(None)]

    def scores(columns: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return one_each(scorer.function(values[:, columns].copy(), labels), len(columns))

    every = np.arange(values.shape[1])
    whole, pieces = scores(every), [piece for piece in (every[::3], every[every % 3 > 0]) if len(piece)]
    scale = np.abs(whole[np.abs(whole) < 1e300]).max(initial=0)
    return not all(
        np.allclose(scores(piece), whole[piece], 1e-6, 1e-9 * scale, equal_nan=True) for piece in pieces
    )


def _whole_samples(matrix: Matrix, columns: np.ndarray, transform: Transform) -> Iterator[np.ndarray]:
    """Each batch of samples takes one pass over the matrix."""
    step = max(1, _BATCH_BYTES // (matrix.n_features * matrix.dtype.itemsize))
    for start in range(0, len(columns), step):
        batch = columns[start : start + step]
        tasks = [task(_columns, "read-samples")(stretch.blocks, batch) for stretch in matrix.stretches()]
        pieces = compute(tasks, "Reading whole samples")
        for row in range(len(batch)):
            yield transform.of_columns(batch[row : row + 1])(
                np.concatenate([piece[row] for piece in pieces])[:, None]
            )[:, 0]


def _columns(blocks: list[Block], columns: np.ndarray) -> np.ndarray:
    return np.hstack([block.counts(np.arange(len(block)))[:, columns].T for block in blocks])


@dataclass(frozen=True)
class _Scored:
    """Scores that are already known."""

    scores: np.ndarray
    splits: Splits
    transform: Transform

    def __call__(self, block: Block) -> np.ndarray:
        known = self.scores[:, block.start : block.start + len(block)]
        return np.where(self.splits.spreads(block, self.transform) > 0, known, np.nan)
