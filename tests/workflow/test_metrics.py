import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from genoscale.workflow.metrics import Predicted, evaluate, weighted_scores


def predicted(rng, n_classes, n=60):
    y, folds = rng.permutation(n) % max(n_classes, 1), np.arange(n) % 2
    if not n_classes:
        y = rng.normal(1e6, 1, n)
        return Predicted(y, (y + rng.normal(size=n))[:, None], (), folds)
    odds = rng.integers(1, 4, (n, n_classes)) + 2.0 * np.eye(n_classes)[y] * (rng.random((n, 1)) < 0.6)
    return Predicted(y, odds / odds.sum(axis=1, keepdims=True), tuple("abcd"[:n_classes]), folds)


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from([0, 2, 4]))
def test_resampled_scores_equal_those_of_scikit_learn(seed, n_classes):
    rng = np.random.default_rng(seed)
    original, repeats = predicted(rng, n_classes), rng.integers(0, 4, 60)
    expected = evaluate(original[np.repeat(np.arange(60), repeats)], original.y, None, None, 0)
    for (label, name), value in weighted_scores(original, repeats[None].astype(float)).items():
        assert value[0] == pytest.approx(
            (expected["classes"][label] if label else expected)[name], nan_ok=True
        )


def test_scores_by_class_and_group_and_the_baseline():
    calls = np.array([1, 1, 0, 0, 0, 0, 0, 1, 0, 0])
    y, values = np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 0]), np.array([[0.8, 0.2], [0.3, 0.7]])[calls]
    scores = evaluate(Predicted(y, values, ("S", "R"), y * 0), y, None, pd.Series(list("aaaaabbbbb")), 0)
    assert scores["confusion"]["counts"] == [[6, 1], [1, 2]]
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(y, values[:, 1]))
    resistant = scores["classes"]["R"]
    assert [resistant[name] for name in ("recall", "specificity", "precision")] == pytest.approx(
        [2 / 3, 6 / 7, 2 / 3]
    )
    assert (scores["baseline"]["prediction"], scores["baseline"]["accuracy"]) == ("S", 0.7)
    assert scores["groups"]["a"]["balanced_accuracy"] == pytest.approx(5 / 6)


def test_intervals_match_theory_and_widen_for_groups_of_clones():
    rng = np.random.default_rng(0)
    y, right = np.arange(400) % 2, rng.random(400) < 0.8
    sample = Predicted(y, np.eye(2)[np.where(right, y, 1 - y)], ("S", "R"), y * 0)
    clones = np.repeat(np.arange(400), 9)
    width = 2 * 1.96 * right.std() / 20
    for groups, expected in [(clones, width), (None, width / 3)]:
        low, high = evaluate(sample[clones], y, groups, None, 0)["intervals"]["accuracy"]
        assert high - low == pytest.approx(expected, rel=0.15)


def test_auc_is_the_share_of_pairs_in_one_fold_that_are_in_the_right_order():
    rng = np.random.default_rng(1)
    y, p, folds = rng.integers(2, size=50), rng.integers(5, size=50) / 4, np.repeat([0, 1, 2], [40, 9, 1])
    pairs = [(i, j) for i in np.flatnonzero(y) for j in np.flatnonzero(1 - y) if folds[i] == folds[j]]
    expected = np.mean([(np.sign(p[i] - p[j]) + 1) / 2 for i, j in pairs])
    scores = evaluate(Predicted(y, np.column_stack([1 - p, p]), ("S", "R"), folds), y, None, None, 0)
    assert scores["auc"] == pytest.approx(expected)


def test_faultless_calls_do_not_get_an_interval_of_no_width():
    y = np.repeat([0, 1], [30, 8])
    scores = evaluate(Predicted(y, np.eye(2)[y], ("S", "R"), y * 0), y, None, None, 0)
    assert scores["classes"]["R"]["intervals"]["recall"] == pytest.approx(binomtest(8, 8).proportion_ci())
