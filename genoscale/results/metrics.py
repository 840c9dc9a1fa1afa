"""Scores of held-out predictions, with intervals, a baseline, and scores for each group."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from genoscale.families.base import Family, Predicted

N_RESAMPLES = 500
_CELLS_AT_ONCE = 2**21
_GROUPS_AT_ONCE = 32


def evaluate(
    family: Family,
    predicted: Predicted,
    training_y: np.ndarray,
    groups: np.ndarray | None,
    by: pd.Series | None,
    seed: int,
) -> dict[str, Any]:
    """Intervals come from resampling the samples, or whole `groups` of them."""
    everyone, details = np.ones((1, len(predicted.y))), family.details(predicted)
    scores: dict[str, Any] = {"n": len(predicted.y)}
    places = {None: scores, **details.get("classes", {})}
    for (label, name), values in family.scores(predicted, everyone, each_class=True).items():
        places[label][name] = float(values[0])
    scores |= details
    intervals = _intervals(family, predicted, groups, seed)
    for label, place in places.items():
        place["intervals"] = {name: bounds for (own, name), bounds in intervals.items() if own == label}
    answer, guess = family.usual(training_y)
    constant = replace(predicted, values=np.tile(guess, (len(predicted.y), 1)))
    scores["baseline"] = {"prediction": answer, **_overall(family, constant, everyone)[0]}
    if by is not None:
        scores["groups"] = _by_group(family, replace(predicted, folds=np.zeros(len(by), int)), by)
    return scores


def _overall(family: Family, predicted: Predicted, members: np.ndarray) -> list[dict[str, float]]:
    """The scores of the samples that each row of `members` marks."""
    scores = family.scores(predicted, members.astype(float), each_class=False)
    return [{name: float(values[i]) for (_, name), values in scores.items()} for i in range(len(members))]


def _by_group(family: Family, predicted: Predicted, by: pd.Series) -> dict[str, dict[str, float]]:
    codes, names = pd.factorize(by, sort=True)
    scores = {}
    for first in range(0, len(names), _GROUPS_AT_ONCE):
        batch = np.arange(first, min(first + _GROUPS_AT_ONCE, len(names)))
        rows = np.flatnonzero(np.isin(codes, batch))
        members = codes[rows] == batch[:, None]
        for name, size, own in zip(
            names[batch], members.sum(axis=1), _overall(family, predicted[rows], members), strict=True
        ):
            scores[str(name)] = {"n": int(size), **own}
    return scores


def _intervals(
    family: Family, predicted: Predicted, groups: np.ndarray | None, seed: int
) -> dict[Any, list[float]]:
    units = np.arange(len(predicted.y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    rng, n_units = np.random.default_rng(seed), units.max() + 1
    if n_units < 2:
        return {}
    step, batches = max(1, _CELLS_AT_ONCE // len(units)), []
    for done in range(0, N_RESAMPLES, step):
        draws = rng.integers(n_units, size=(min(step, N_RESAMPLES - done), n_units))
        repeats = np.array([np.bincount(draw, minlength=n_units) for draw in draws], float)
        scores = family.scores(predicted, repeats[:, units], each_class=True)
        batches.append(np.column_stack(list(scores.values())))
    bounds = pd.DataFrame(np.vstack(batches)).quantile([0.025, 0.975])
    intervals = {key: bounds[i].tolist() for i, key in enumerate(scores)}
    family.widen(intervals, predicted.y, units)
    return intervals
