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
from genoscale.samples.target import Target
from genoscale.screening.custom import FromMoments, FromValues, anova, chi2, one_each
from genoscale.screening.plugin import Plugin
from genoscale.screening.scorers import Classes, Correlation, Fisher, Scorer, TrainingSets
from genoscale.store.matrix import Block, Matrix
from genoscale.transforms import transformed

Method = str | os.PathLike | Callable[..., Any] | None
_OF_MOMENTS = {"anova": anova, "chi2": chi2}
_PROBE_FEATURES = 256
_BATCH_BYTES = 2**28
log = logging.getLogger("genoscale")


def make_scorer(method: Method, matrix: Matrix, sets: TrainingSets, target: Target, transform: str) -> Scorer:
    """By default Fisher's score for classes, and the absolute correlation for numbers."""
    method = method or ("fisher" if target.classes else "correlation")
    if method == "correlation":
        if len(target.classes) > 2:
            raise GenoscaleError(
                f"Correlation needs numbers or two classes, but {target.name!r} has more classes."
            )
        values = [target.values[sets.samples(index), None] for index in range(len(sets))]
        return Correlation.of(sets, values, transform, np.int64)
    if method == "fisher":
        return Fisher(_classes(sets, target, method), transform)
    if isinstance(method, str) and method in _OF_MOMENTS:
        return FromMoments(_OF_MOMENTS[method], _classes(sets, target, method), transform)
    labels = np.array(target.classes)[target.codes] if target.classes else target.values
    if callable(method):
        function = described = method
    elif not os.fspath(method).endswith(".py"):
        raise GenoscaleError(
            f"Unknown method {method!r}. Use fisher, correlation, anova, chi2 or a .py file."
        )
    else:
        plugin = Plugin.read(method)
        if (found := plugin.vectorised()) is None:
            return _streaming(plugin, matrix, sets, labels, transform)
        function, described = plugin.score, found
    parameters = inspect.signature(described).parameters.values()
    if sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 1:
        return FromMoments(function, _classes(sets, target, "A scorer of class moments"), transform)
    scorer = FromValues(function, sets, labels, transform)
    if _couples_features(scorer, matrix):
        raise GenoscaleError(
            "This scorer gives other scores when the features are split into blocks. Score each feature on its "
            "own, with a fixed seed, or write `init`, `loop` and `post`, which can be given whole samples."
        )
    return scorer


def _classes(sets: TrainingSets, target: Target, method: str) -> Classes:
    if not target.classes:
        raise GenoscaleError(f"{method} needs classes, but {target.name!r} is a number. Use correlation.")
    return Classes(sets, target.codes, len(target.classes))


def _streaming(
    plugin: Plugin, matrix: Matrix, sets: TrainingSets, labels: np.ndarray, transform: str
) -> Scorer:
    scorer = FromValues(plugin.stream_block, sets, labels, transform)
    if not _couples_features(scorer, matrix):
        return scorer
    log.info(f"{plugin.path} scores features together, so it is given whole samples, which is slower.")
    scores = [
        plugin.stream(_whole_samples(matrix, samples, transform), labels[samples], matrix.n_features)
        for samples in map(sets.samples, range(len(sets)))
    ]
    return _Scored(np.array(scores), sets, transform)


def _couples_features(scorer: FromValues, matrix: Matrix) -> bool:
    """Whether scores change when a slice of the matrix is split, or its features are reordered."""
    samples = scorer.sets.samples(0)
    positions = np.unique(np.linspace(0, min(matrix.n_features, 2**16) - 1, _PROBE_FEATURES).astype(int))
    values, labels = (
        transformed(compute([matrix.gather(positions, samples)])[0].T, scorer.transform),
        scorer.labels[samples],
    )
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


def _whole_samples(matrix: Matrix, samples: np.ndarray, transform: str) -> Iterator[np.ndarray]:
    """Each batch of samples takes one pass over the matrix."""
    step = max(1, _BATCH_BYTES // (matrix.n_features * matrix.dtype.itemsize))
    for start in range(0, len(samples), step):
        tasks = [
            task(_columns, "read-samples")(part.blocks, samples[start : start + step])
            for part in matrix.parts()
        ]
        pieces = compute(tasks, "Reading whole samples")
        for row in range(len(pieces[0])):
            yield transformed(np.concatenate([piece[row] for piece in pieces]), transform)


def _columns(blocks: list[Block], samples: np.ndarray) -> np.ndarray:
    return np.hstack([block.counts(np.arange(len(block)))[:, samples].T for block in blocks])


@dataclass(frozen=True)
class _Scored:
    """Scores that are already known."""

    scores: np.ndarray
    sets: TrainingSets
    transform: str

    def __call__(self, block: Block) -> np.ndarray:
        known = self.scores[:, block.start : block.start + len(block)]
        return np.where(self.sets.spreads(block, self.transform) > 0, known, np.nan)
