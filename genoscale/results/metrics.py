"""Scores of held-out predictions, with intervals, a baseline, and scores for each group."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from genoscale.families.base import Family, Predicted, Scores
from genoscale.results.chance import CV_VARIANCE, LEVEL, beats_chance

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
    rivals: Mapping[str, np.ndarray] | None = None,
) -> dict[str, Any]:
    """Intervals come from resampling the samples, or whole `groups` of them.

    `rivals` are the baselines' predictions of the same samples; cross-validation has them, and a test set none.
    """
    everyone, details = np.ones((1, len(predicted.y))), family.details(predicted)
    units = np.arange(len(predicted.y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    factor = 1.0 if rivals is None else CV_VARIANCE
    estimates = {
        key: float(values[0]) for key, values in _scores(family, predicted, everyone, each_class=True).items()
    }
    draws = _resampled(family, predicted, units, seed, each_class=True)
    intervals = {key: _interval(estimates[key], own, factor) for key, own in draws.items()}
    family.widen(intervals, estimates, predicted, units, factor)
    scores: dict[str, Any] = {"n": len(predicted.y)}
    for label, place in {None: scores, **details.get("classes", {})}.items():
        place |= {name: value for (own, name), value in estimates.items() if own == label}
        place["intervals"] = {name: bounds for (own, name), bounds in intervals.items() if own == label}
    scores |= details
    answer, guess = family.usual(training_y)
    constant = replace(predicted, values=np.tile(guess, (len(predicted.y), 1)), calls=None)
    scores["baseline"] = {"prediction": answer, **_overall(family, constant, everyone)[0]}
    lead, chance = family.shown.headlines[0], family.shown.chance
    scores["better_than_chance"] = scores[lead] > chance and beats_chance(family, predicted, units, factor)
    if groups is not None and not scores["better_than_chance"] and scores[lead] > chance:
        scores["rests_on_few_groups"] = beats_chance(family, predicted, np.arange(len(units)), factor)
    if rivals is not None:
        scores["baselines"] = {}
        for name, values in rivals.items():
            own = scores["baselines"][name] = _overall(
                family, rival := replace(predicted, values=values, calls=None), everyone
            )[0]
            own["better_than_chance"] = own[lead] > chance and beats_chance(family, rival, units, factor)
            own["constant"] = bool(pd.DataFrame(values).groupby(predicted.folds).std().max(axis=None) < 1e-9)
            theirs = _resampled(family, rival, units, seed, each_class=False)
            gains = draws[None, lead] - theirs[None, lead] if draws else np.zeros(1)
            own["model_is_better"] = bool(
                _interval(scores[lead] - own[lead], gains, factor, 2 * LEVEL)[0] > 0
            )
    if by is not None:
        scores["groups"] = _by_group(family, replace(predicted, may_pool=False), by)
    return scores


def _scores(family: Family, predicted: Predicted, repeats: np.ndarray, each_class: bool) -> Scores:
    return family.scores(
        predicted, repeats if predicted.weights is None else repeats * predicted.weights, each_class
    )


def _overall(family: Family, predicted: Predicted, members: np.ndarray) -> list[dict[str, float]]:
    """The scores of the samples that each row of `members` marks."""
    scores = _scores(family, predicted, members.astype(float), each_class=False)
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


def _resampled(
    family: Family, predicted: Predicted, units: np.ndarray, seed: int, each_class: bool
) -> Scores:
    """The scores of each resample. One seed gives the same resamples to every model."""
    rng, n_units = np.random.default_rng(seed), units.max() + 1
    if n_units < 2:
        return {}
    step, batches = max(1, _CELLS_AT_ONCE // len(units)), []
    for done in range(0, N_RESAMPLES, step):
        draws = rng.integers(n_units, size=(min(step, N_RESAMPLES - done), n_units))
        repeats = np.array([np.bincount(draw, minlength=n_units) for draw in draws], float)
        batches.append(_scores(family, predicted, repeats[:, units], each_class))
    return {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}


def _interval(
    estimate: float, draws: np.ndarray, variance_factor: float, level: float = LEVEL
) -> list[float]:
    if not len(draws := draws[~np.isnan(draws)]):
        return [np.nan, np.nan]
    return (
        estimate + np.sqrt(variance_factor) * (np.quantile(draws, [level / 2, 1 - level / 2]) - estimate)
    ).tolist()
