import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from genoscale.families.base import Predicted
from genoscale.families.binomial import Binomial
from genoscale.families.gaussian import Gaussian
from genoscale.families.multinomial import Multinomial
from genoscale.results.metrics import evaluate

TWO = Binomial(("S", "R"))


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from([2, 4]))
def test_weighted_scores_of_classes_equal_those_of_scikit_learn(seed, n_classes):
    rng, family = np.random.default_rng(seed), Multinomial.of("abcd"[:n_classes])
    y, weights = rng.permutation(60) % n_classes, rng.integers(0, 4, 60).astype(float)
    odds = rng.integers(1, 4, (60, n_classes)) + 2.0 * np.eye(n_classes)[y] * (rng.random((60, 1)) < 0.6)
    values, given = odds / odds.sum(axis=1, keepdims=True), {"sample_weight": weights}
    calls, expected = values.argmax(axis=1), {}
    for code, label in enumerate(family.classes):
        truth, guess = y == code, calls == code
        expected |= {
            (label, "recall"): metrics.recall_score(truth, guess, **given),
            (label, "specificity"): metrics.recall_score(~truth, ~guess, **given),
            (label, "precision"): metrics.precision_score(truth, guess, **given),
            (label, "f1"): metrics.f1_score(truth, guess, **given),
            (label, "mcc"): metrics.matthews_corrcoef(truth, guess, **given),
            (label, "auc"): metrics.roc_auc_score(truth, values[:, code], **given),
        }
    expected |= {
        (None, "auc"): np.mean([expected[label, "auc"] for label in family.classes]),
        (None, "balanced_accuracy"): metrics.balanced_accuracy_score(y, calls, **given),
        (None, "accuracy"): metrics.accuracy_score(y, calls, **given),
        (None, "mcc"): metrics.matthews_corrcoef(y, calls, **given),
        (None, "log_loss"): metrics.log_loss(y, values, **given),
    }
    if n_classes == 2:
        expected |= {
            (None, name): expected["b", "recall" if "sens" in name else name] for name in family.error_rates
        }
    found = family.scores(Predicted(y, values, y * 0), weights[None], each_class=True)
    assert {key: value.item() for key, value in found.items()} == pytest.approx(expected)


def test_weighted_scores_of_numbers_equal_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    y, weights = rng.normal(1e6, 1, 60), rng.integers(0, 4, 60).astype(float)
    means = y + rng.normal(size=60)
    found = Gaussian().scores(Predicted(y, means[:, None], y * 0), weights[None], each_class=True)
    oracles = {
        "r2": metrics.r2_score,
        "mae": metrics.mean_absolute_error,
        "rmse": metrics.root_mean_squared_error,
    }
    for name, oracle in oracles.items():
        assert found[None, name].item() == pytest.approx(oracle(y, means, sample_weight=weights))


def test_scores_by_class_and_group_and_the_baseline():
    calls = np.array([1, 1, 0, 0, 0, 0, 0, 1, 0, 0])
    y, values = np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 0]), np.array([[0.8, 0.2], [0.3, 0.7]])[calls]
    scores = evaluate(TWO, Predicted(y, values, y * 0), y, None, pd.Series(list("aaaaabbbbb")), 0)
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
    sample = Predicted(y, np.eye(2)[np.where(right, y, 1 - y)], y * 0)
    clones = np.repeat(np.arange(400), 9)
    width = 2 * 1.96 * right.std() / 20
    for groups, expected in [(clones, width), (None, width / 3)]:
        low, high = evaluate(TWO, sample[clones], y, groups, None, 0)["intervals"]["accuracy"]
        assert high - low == pytest.approx(expected, rel=0.15)


def test_auc_is_the_share_of_pairs_in_one_fold_that_are_in_the_right_order():
    rng = np.random.default_rng(1)
    y, p, folds = rng.integers(2, size=50), rng.integers(5, size=50) / 4, np.repeat([0, 1, 2], [40, 9, 1])
    pairs = [(i, j) for i in np.flatnonzero(y) for j in np.flatnonzero(1 - y) if folds[i] == folds[j]]
    expected = np.mean([(np.sign(p[i] - p[j]) + 1) / 2 for i, j in pairs])
    scores = evaluate(TWO, Predicted(y, np.column_stack([1 - p, p]), folds), y, None, None, 0)
    assert scores["auc"] == pytest.approx(expected)


def test_faultless_calls_do_not_get_an_interval_of_no_width():
    y = np.repeat([0, 1], [30, 8])
    scores = evaluate(TWO, Predicted(y, np.eye(2)[y], y * 0), y, None, None, 0)
    assert scores["classes"]["R"]["intervals"]["recall"] == pytest.approx(binomtest(8, 8).proportion_ci())
