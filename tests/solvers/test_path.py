import pickle
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.special import expit, log_softmax
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge

from genoscale.errors import GenoscaleError
from genoscale.solvers import path as path_module
from tests.data import family_for

every_family = pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson"])


def fit_path(X, y, family, sizes, **settings):
    return path_module.fit_path(X, y, family_for(family, y), sizes, **settings)


TRUTH = [1, 4, 7]


def simulate(family, n=300, p=10, seed=0, correlation=0.0, strength=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + correlation * rng.normal(size=(n, 1))
    linear = strength * X[:, TRUTH] @ np.array([[1.2, -1, 0], [-1, 0, 1.2], [0.9, 1, -1]])
    y = {
        "gaussian": linear[:, 0] + rng.normal(size=n),
        "binomial": rng.random(n) < expit(linear[:, 0]),
        "multinomial": (linear + rng.gumbel(size=linear.shape)).argmax(axis=1),
        "poisson": rng.poisson(np.exp(linear[:, 0] / 2)),
    }[family]
    return X, y.astype(float if family == "gaussian" else int)


def reference(family, X, y, ridge=0.0, weights=None):
    """scikit-learn's coefficients and intercept, and SciPy's negative log-likelihood of them."""
    weights = np.ones(len(y)) if weights is None else weights
    tight = {"solver": "newton-cholesky", "tol": 1e-12}
    if family == "gaussian":
        model = Ridge(ridge) if ridge else LinearRegression()
    elif family == "poisson":
        model = PoissonRegressor(alpha=ridge / weights.sum(), **tight)
    else:
        model = LogisticRegression(C=1 / (ridge or 1e-6), **tight)
    model.fit(X, y, sample_weight=weights)
    coef, intercept = np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_)
    linear, total = X @ coef + intercept, weights.sum()
    if family == "gaussian":
        return coef, intercept, total / 2 * np.log(weights @ (y - linear[:, 0]) ** 2 / total)
    if family == "multinomial":
        return coef, intercept, -weights @ log_softmax(linear, axis=1)[np.arange(len(y)), y]
    law = stats.poisson(np.exp(linear[:, 0])) if family == "poisson" else stats.bernoulli(expit(linear[:, 0]))
    return coef, intercept, -weights @ law.logpmf(y)


def only(*arguments, **settings):
    return fit_path(*arguments, **settings).fits[0][-1]


def objective(fit, family, n, ridge):
    loss = n * np.exp(2 * fit.loss / n) / 2 if family == "gaussian" else fit.loss
    return loss + ridge / 2 * (fit.coef**2).sum()


@every_family
@pytest.mark.parametrize("p", [10, 400])
@pytest.mark.parametrize("standardize", [False, True])
def test_weighted_ridge_fits_equal_scikit_learn(family, p, standardize):
    X, y = simulate(family, p=p)
    X, weights = X * np.linspace(1, 3, p) + 5, np.random.default_rng(1).uniform(0.5, 4, len(y))
    path = fit_path(X, y, family, 3, ridges=(20, 0, 2), weights=weights, standardize=standardize)
    scale = np.sqrt(np.cov(X[:, TRUTH].T, aweights=weights, ddof=0).diagonal()) if standardize else np.ones(3)
    for ridge, (fit,) in zip(path.ridges, path.fits, strict=True):
        coef, intercept, loss = reference(family, X[:, TRUTH] / scale, y, ridge, weights)
        assert fit.support.tolist() == TRUTH
        np.testing.assert_allclose(fit.coef, coef / scale[:, None], atol=1e-4)
        np.testing.assert_allclose(fit.intercept, intercept, atol=1e-3)
        assert fit.loss == pytest.approx(loss, abs=1e-2)


@every_family
def test_small_correlated_problems_reach_the_exhaustive_optimum(family):
    optimal = 0
    for seed in range(3):
        X, y = simulate(family, n=80, p=8, seed=seed, correlation=2, strength=0.4)
        for fit in fit_path(X, y, family, [2, 3]).fits[0]:
            least = min(reference(family, X[:, subset], y)[2] for subset in combinations(range(8), fit.size))
            optimal += abs(fit.loss - least) < 1e-4
    assert optimal == 6


@pytest.mark.parametrize("padding", [0, 600])
def test_a_decoy_that_forward_selection_takes_first_is_swapped_out(padding):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3 + padding))
    X[:, 0] = X[:, 1] + X[:, 2] + 0.5 * X[:, 0]
    path = fit_path(X, X[:, 1] + X[:, 2] + 0.1 * rng.normal(size=200), "gaussian", [1, 2])
    assert [fit.support.tolist() for fit in path.fits[0]] == [[0], [1, 2]]


def test_gaussian_gradients_from_correlations_find_what_full_passes_find(monkeypatch):
    X, y = simulate("gaussian", p=500, correlation=1)
    settings = {"forced": [9], "ridges": 2, "weights": np.linspace(1, 3, 300)}
    expected = fit_path(X, y, "gaussian", range(12), **settings)
    monkeypatch.setattr("genoscale.solvers.problem._CACHE_BYTES", 0)
    found = fit_path(X, y, "gaussian", range(12), **settings)
    assert [fit.loss for fit in found.fits[0]] == pytest.approx([fit.loss for fit in expected.fits[0]])


def test_causes_are_told_from_their_near_copies():
    rng = np.random.default_rng(0)
    causes = rng.random((1500, 4)) < 0.3
    X = np.repeat(causes, 100, axis=1) ^ (rng.random((1500, 400)) < 0.03)
    X[:, 50::100] = causes
    y = rng.random(1500) < expit(causes @ [6, -5, 5, 4] - 3)
    assert only(X, y, "binomial", range(5)).support.tolist() == [50, 150, 250, 350]


@every_family
@pytest.mark.parametrize("p", [12, 300])
def test_constant_duplicate_and_badly_scaled_columns(family, p):
    X, y = simulate(family, p=p)
    expected = only(X, y, family, 3)
    X[:, 0], X[:, 9], X[:, 10] = 0.1, X[:, 4], 3 - 2 * X[:, 7]
    awkward = X * np.resize([1, 1e-9, 1, 1, 1e9], p)
    awkward[:, 7] += 1e6
    fit = only(awkward, y, family, 3)
    assert fit.support.tolist() in (TRUTH, [1, 4, 10])
    np.testing.assert_allclose(fit.linear(awkward), expected.linear(X), atol=1e-3)


def test_copies_and_complements_count_once_and_the_first_wins_even_with_a_ridge():
    X, y = simulate("binomial")
    X = (X > 0).astype(np.uint8)
    fit = only(np.hstack([X, X, 1 - X]), y, "binomial", 30, ridges=50, standardize=False)
    assert fit.support.tolist() == list(range(10))
    assert fit.size == 10


@every_family
def test_nothing_outside_the_rows_has_any_influence(family):
    X, y = simulate(family, p=200)
    rows, weights = np.arange(0, 300, 2), np.linspace(1, 2, 300)
    expected = only(X[rows], y[rows], family, range(6), weights=weights[rows])
    X[1::2], y[1::2], weights[1::2] = np.nan, 0, np.nan
    fit = only(X, y, family, range(6), rows=rows, weights=weights)
    np.testing.assert_array_equal(fit.support, expected.support)
    np.testing.assert_array_equal(fit.coef, expected.coef)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        sparse.csr_array,
        sparse.csc_matrix,
        lambda X: X.astype(bool),
        lambda X: X.astype("f2"),
    ],
)
def test_every_kind_of_matrix_gives_one_answer(convert):
    X, y = simulate("gaussian", p=300)
    X = (X > 0).astype(np.uint8)
    expected, fit = only(X.astype(float), y, "gaussian", 5), only(convert(X), y, "gaussian", 5)
    np.testing.assert_allclose(fit.linear(convert(X)), expected.linear(X), atol=1e-9)


@every_family
def test_forced_columns_are_always_in_and_do_not_count(family):
    X, y = simulate(family)
    X[:, 2], X[:, 9] = X[:, 0], 1
    empty, full = fit_path(X, y, family, [2, 0], forced=[0, 2, 4, 9]).fits[0]
    assert (empty.support.tolist(), empty.size) == ([0, 2, 4, 9], 0)
    assert (full.support.tolist(), full.size) == ([0, 1, 2, 4, 7, 9], 2)
    assert full.loss == pytest.approx(reference(family, X[:, [0, 1, 4, 7]], y)[2], abs=1e-3)


@every_family
def test_groups_match_exhaustive_search(family):
    X, y = simulate(family, p=12, correlation=1)
    groups = np.array(list("abcabddeefff"))
    X[:, 9:] = np.eye(3)[np.arange(300) % 3]
    for fit in fit_path(X, y, family, [1, 2, 3], groups=groups).fits[0]:
        losses = {
            chosen: reference(family, X[:, :11][:, np.isin(groups[:11], chosen)], y)[2]
            for chosen in combinations("abcdef", fit.size)
        }
        assert fit.support.tolist() == np.flatnonzero(np.isin(groups, min(losses, key=losses.get))).tolist()
        assert fit.loss == pytest.approx(min(losses.values()), abs=1e-3)


@every_family
def test_groups_among_many_features_including_a_full_set_of_indicators(family):
    X, y = simulate(family, p=300)
    X[:, 6:9] = np.eye(3)[np.digitize(X[:, 7], [-0.5, 0.5])]
    fit = only(X, y, family, 3, groups=np.arange(300) // 3)
    assert (fit.support.tolist(), fit.size, fit.n_free) == (list(range(9)), 3, 9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_data_give_finite_coefficients_and_stop_growing(n_classes):
    X = np.random.default_rng(0).normal(size=(90, 700))
    y = np.arange(90) % n_classes
    X[:, 5] = y
    fit = only(X, y, "binomial" if n_classes == 2 else "multinomial", range(20))
    assert fit.support.tolist() == [5]
    assert np.abs(fit.coef).max() < 100
    assert fit.loss < 0.01


def test_sizes_beyond_the_samples_are_capped():
    rng = np.random.default_rng(0)
    fit = only(rng.normal(size=(8, 40)), rng.normal(size=8), "gaussian", 30)
    assert fit.size <= 7
    assert np.isfinite(fit.loss)


def test_a_class_absent_from_the_rows_gets_no_probability():
    X, y = simulate("multinomial")
    fit = only(X, y, "multinomial", 2, rows=np.flatnonzero(y != 1))
    probabilities = family_for("multinomial", y).predictions(fit.linear(X))
    pair = only(X, y == 2, "binomial", 2, rows=np.flatnonzero(y != 1))
    assert probabilities[:, 1].max() < 1e-15
    np.testing.assert_allclose(probabilities[:, 2], expit(pair.linear(X)[:, 0]), atol=1e-5)


@every_family
def test_a_constant_target_gives_the_empty_model(family):
    X, y = simulate(family)
    y[:100] = 0
    fit = only(X, y, family, 3, rows=np.arange(100))
    assert fit.size == 0
    assert np.isfinite([fit.loss, *fit.intercept]).all()
    np.testing.assert_allclose(family_for(family, y).residuals(fit.linear(X[:100]), y[:100]), 0, atol=1e-12)


@every_family
@pytest.mark.parametrize("new_cause", [False, True])
def test_a_warm_start_finds_new_columns_and_never_ends_worse(family, new_cause):
    X, y = simulate(family, p=400, correlation=1)
    if new_cause:
        X[:, [7, 390]] = X[:, [390, 7]]
    settings = {"ridges": (0.1, 3, 30), "standardize": False, "forced": [20]}
    start = pickle.loads(pickle.dumps(fit_path(X[:, :300], y, family, range(9), **settings)))
    path = fit_path(X, y, family, range(9), start=start, **settings)
    assert path.fits[1][3].support.tolist() == ([1, 4, 20, 390] if new_cause else [1, 4, 7, 20])
    for ridge, olds, news in zip(path.ridges, start.fits, path.fits, strict=True):
        for old, new in zip(olds, news, strict=True):
            assert objective(new, family, 300, ridge) <= objective(old, family, 300, ridge) + 1e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.array([[0, 1], [1, np.nan], [2, 3]])}, "X contain NaN or infinity, in column 1"),
        ({"X": np.array([[np.inf, 1]] * 3)}, "X contain NaN or infinity, in column 0"),
        ({"X": np.eye(3).astype(str)}, "real numbers"),
        ({"y": [0, np.inf, 1]}, "target y contains NaN"),
        ({"y": [0, 1]}, "one per sample"),
        ({"y": [0, 1, 2], "family": "binomial"}, "holds 2"),
        ({"y": [0, -1, 2], "family": "poisson"}, "never negative"),
        ({"family": "gamma"}, "Unknown family"),
        ({"sizes": [-1]}, "at least 0"),
        ({"sizes": 1.5}, "whole numbers"),
        ({"ridges": -1}, "ridge"),
        ({"weights": [1, -1, 1]}, "negative"),
        ({"rows": []}, "no samples"),
        ({"rows": [3]}, "training rows"),
        ({"forced": [3]}, "from 0 to 2"),
        ({"groups": [0, 1]}, "one label for each"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(GenoscaleError, match=message):
        fit_path(**{"X": np.eye(3), "y": [0, 1, 1], "family": "gaussian", "sizes": 1} | change)


def test_a_start_for_other_sizes_is_refused():
    X, y = simulate("gaussian")
    with pytest.raises(GenoscaleError, match="same family, sizes and ridges"):
        fit_path(X, y, "gaussian", 3, start=fit_path(X, y, "gaussian", 2))
