"""Test every pattern at the null model's heritability, and the best again at their own."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from genoscale.association import tails
from genoscale.association.mixed import MixedModel, ScoreTest
from genoscale.association.patterns import Tested
from genoscale.compute import compute, share

LEVEL = 0.05
# Patterns are refitted from this many times the threshold down, but no more than so many.
_REFIT_FROM, _MOST_REFITS = 100, 10_000
_CORRECTED_BELOW = np.log(0.01)
_LEAST_P = 1e-300


def run_tests(tested: Tested, model: MixedModel, n_cases: int | None) -> pd.DataFrame:
    """A row for each pattern, indexed by its number, smallest p first. `n_cases` is for a trait of 0 and 1."""
    found = compute(
        tested.tasks(
            _score, "score-test", slice(None), share(model.scorer(len(tested.positions)), "null-model")
        ),
        "Testing",
    )
    beta, se, shares, prevalence, skews = np.hstack(found)
    n, freedom = len(model.y), model.freedom
    scores = np.nan_to_num(tails.f_tail(n * shares, freedom))
    logs, tests = scores.copy(), np.full(len(beta), "score", object)
    walds, heritabilities = np.full((2, len(beta)), np.nan)
    best = np.argsort(scores, kind="stable")[:_MOST_REFITS]
    if len(best := np.sort(best[scores[best] < np.log(min(LEVEL, _REFIT_FROM * LEVEL / len(beta)))])):
        found = compute(tested.tasks(_refit, "wald-test", best, share(model, "model")), "Refitting the best")
        *effects, heritabilities[best] = np.hstack(found)
        walds[best] = tails.f_tail((effects[0] / effects[1]) ** 2, freedom)
        # A refit can hand a whole lineage's effect to one of its markers. So by itself it must be overwhelming.
        threshold = np.log(LEVEL / len(beta))
        taken = (scores[best] < threshold) | (walds[best] < 2 * threshold)
        beta[best[taken]], se[best[taken]], shares[best[taken]] = (one[taken] for one in effects)
        logs[best[taken]], tests[best[taken]] = walds[best[taken]], "wald"
    if n_cases is not None:
        lopsided = (
            np.sign(beta) * skews * (n - 2 * n_cases) / np.sqrt(n * n_cases * (n - n_cases)) > tails.MOST_SKEW
        )
        rows = np.flatnonzero(lopsided & (logs < _CORRECTED_BELOW))
        exact = tails.exact_tail(np.sign(beta[rows]) * np.sqrt(shares[rows]), skews[rows], n, n_cases)
        tests[rows[exact > logs[rows]]] = "exact"
        logs[rows] = np.maximum(exact, logs[rows])
    table = {
        "beta": beta,
        "se": se,
        "p": _p(logs),
        "prevalence": prevalence,
        "n_equivalent": tested.sizes - 1,
        "minus_log10_p": 0.0 - logs / np.log(10),
        "test": tests,
        "p_score": _p(scores),
        "p_wald": _p(walds),
        "heritability": heritabilities,
    }
    return pd.DataFrame(table).iloc[np.argsort(logs, kind="stable")]


def _p(logs: np.ndarray) -> np.ndarray:
    return np.maximum(np.exp(logs), _LEAST_P)


def _score(batches: Iterable[np.ndarray], test: ScoreTest) -> np.ndarray:
    rows = [
        (*test(own), np.count_nonzero(own, axis=1) / own.shape[1], tails.skewness(own)) for own in batches
    ]
    return np.hstack([np.empty((5, 0)), *rows])


def _refit(batches: Iterable[np.ndarray], model: MixedModel) -> np.ndarray:
    values = np.concatenate(list(batches))
    return np.hstack([model.refit(part) for part in np.array_split(values, -(-values.size // 2**21))])
