"""The threshold at which each model reaches `--min-sensitivity`, judged on samples that it was not fitted to."""

import math
from functools import partial

import numpy as np

from genoscale.learners.base import Chosen
from genoscale.scan.pool import Pool
from genoscale.training.job import Job
from genoscale.validation.tasks import HeldOut, inside, run_folds


def thresholds(job: Job, pool: Pool) -> dict[HeldOut, float]:
    """The probabilities of models differ, so a threshold passes between them as a rank among their own samples."""
    if (wanted := job.settings.min_sensitivity) is None:
        return {}
    pairs = [(key, tuple(sorted((*key, fold)))) for key in job.chosen for fold in inside(job.trained, key)]
    work = {
        (key, inner): partial(
            job.learner.conclude, job.training_set(inner, pool), job.trained[inner].fits, job.choice(key)
        )
        for key, inner in pairs
    }
    models, found = run_folds(work, pool.delayed, "threshold", "Choosing thresholds"), {}
    folds, positive = job.study.folds[job.study.training], job.target.values == 1
    for key, chosen in job.chosen.items():
        ranks = []
        for inner in (inner for outer, inner in pairs if outer == key):
            scores = _scores(job, inner, models[key, inner], pool)
            judged = np.isin(folds, inner) & ~np.isin(folds, key) & positive
            ranks += _ranks(scores[judged], scores[~np.isin(folds, inner)]).tolist()
        # A new positive sample is as likely to fall in any gap between these.
        rank = sorted(ranks)[min(len(ranks), math.ceil(wanted * (len(ranks) + 1))) - 1] if ranks else 1.0
        own = _scores(job, key, chosen, pool)[~np.isin(folds, key)]
        levels = np.unique(own)
        last = int(np.abs(_ranks(levels, own) - rank).argmin())
        found[key] = float(levels[last - 1 : last + 1].mean()) if last else 0.0
    return found


def _scores(job: Job, key: HeldOut, chosen: Chosen, pool: Pool) -> np.ndarray:
    inputs = job.training_set(key, pool).only(chosen.features).values(pool.pieces)
    return chosen.predictor.predict(inputs.astype(float))[:, 1].round(9)


def _ranks(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of `among` that is higher. A tie counts half."""
    ordered = np.sort(among)
    return 1 - (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / (
        2 * len(among)
    )
