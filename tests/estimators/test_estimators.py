import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import check_estimator

from genoscale import GenoscaleError, SparseClassifier, SparseRegressor


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 30))).add_prefix("f")
    return X, (2 * X.f3 - 2 * X.f11 + rng.normal(size=300)).to_numpy()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [SparseRegressor(), SparseClassifier(), SparseRegressor(family="poisson", select="bic")],
    ids=["gaussian", "classifier", "poisson"],
)
def test_scikit_learn_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize("select", ["cv", "ebic", "gic", "sic", lambda loss, p, k, n: 2 * loss + 20 * k])
def test_every_way_of_choosing_finds_the_causes(data, select):
    model = SparseRegressor(select=select).fit(*data)
    assert model.feature_names_in_[model.support_].tolist() == ["f3", "f11"]
    assert model.scores_.shape == (len(model.path_.ridges), 31)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"high": 3, "low": 1, "mid": 1}])
@pytest.mark.parametrize("labels", [["low", "low", "high"], ["low", "mid", "high"]])
def test_classifier_equals_logistic_regression_on_its_support(data, labels, class_weight):
    X, y = data[0], np.array(labels)[np.digitize(data[1], [-1, 2])]
    model = SparseClassifier(2, ridge=2, standardize=False, class_weight=class_weight).fit(X, y)
    oracle = LogisticRegression(C=0.5, tol=1e-10, class_weight=class_weight).fit(X[["f3", "f11"]], y)
    np.testing.assert_allclose(model.predict_proba(X), oracle.predict_proba(X[["f3", "f11"]]), atol=1e-5)
    np.testing.assert_array_equal(model.predict(X), oracle.predict(X[["f3", "f11"]]))


def test_poisson_predicts_means(data):
    X, y = data[0], np.random.default_rng(1).poisson(np.exp(data[1] / 4))
    oracle = PoissonRegressor(alpha=0, tol=1e-10).fit(X[["f3", "f11"]], y)
    found = SparseRegressor(2, family="poisson").fit(X, y).predict(X)
    np.testing.assert_allclose(found, oracle.predict(X[["f3", "f11"]]), rtol=1e-5)


def test_grid_search_over_a_pipeline_with_a_sparse_matrix_and_weights(data):
    X, y = sparse.csr_array(data[0].clip(lower=0).to_numpy()), data[1] > 0
    search = GridSearchCV(
        make_pipeline(MaxAbsScaler(), SparseClassifier()), {"sparseclassifier__sparsity": [1, 2]}
    )
    search.fit(X, y, sparseclassifier__sample_weight=np.linspace(1, 2, 300))
    assert search.best_estimator_[-1].support_.tolist() == [3, 11]


def test_forced_features_by_name_groups_and_given_folds(data):
    folds = list(GroupKFold(4).split(*data, np.arange(300) // 10))
    model = SparseRegressor(range(5), forced=["f20"], groups=np.arange(30) // 2, cv=folds).fit(*data)
    assert (model.support_.tolist(), model.sparsity_) == ([2, 3, 10, 11, 20], 2)
    with pytest.raises(GenoscaleError, match="no column named 'age'"):
        SparseRegressor(forced=["age"]).fit(*data)


@pytest.mark.parametrize("kind", [SparseRegressor, SparseClassifier])
def test_noise_yields_the_empty_model_or_nearly(kind):
    rngs = map(np.random.default_rng, range(20))
    sizes = [kind().fit(rng.normal(size=(150, 200)), rng.integers(2, size=150)).sparsity_ for rng in rngs]
    assert sizes.count(0) >= 15
    assert np.mean(sizes) < 1


def test_sizes_that_the_data_cannot_support_are_capped_with_a_warning(data):
    X, y = data
    with pytest.warns(UserWarning, match="only 3 of the 5"):
        assert SparseRegressor(5).fit(X.iloc[:, :3], y).sparsity_ == 3
    with pytest.warns(UserWarning, match="too few samples"):
        SparseRegressor(range(20), select="ebic").fit(X[:20], y[:20])
