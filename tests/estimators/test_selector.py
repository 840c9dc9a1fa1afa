import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from genoscale import FisherSelector, SparseClassifier
from tests.data import planted, reference_fisher


def test_it_is_a_scikit_learn_estimator():
    assert {check["status"] for check in check_estimator(FisherSelector(top=2), on_skip=None)} <= {
        "passed",
        "skipped",
    }


def test_sparse_input_and_weights_give_the_reference_scores():
    ds = planted()
    X, y, repeats = ds.counts.values.T, ds.site.values, np.random.default_rng(0).integers(0, 3, 150)
    np.testing.assert_allclose(
        FisherSelector().fit(scipy.sparse.csr_array(X), y).scores_, reference_fisher(X.T, y), atol=1e-14
    )
    expected = reference_fisher(np.repeat(X, repeats, axis=0).T, np.repeat(y, repeats))
    np.testing.assert_allclose(FisherSelector().fit(X, y, repeats).scores_, expected, atol=1e-14)


def test_it_works_in_a_grid_search_with_names():
    ds = planted()
    X = pd.DataFrame(ds.counts.values.T, columns=ds.feature_name.values)
    pipeline = make_pipeline(FisherSelector(), SparseClassifier(sparsity=range(1, 3)))
    search = GridSearchCV(pipeline, {"fisherselector__top": [1, 2]}, cv=3).fit(X, ds.y.values)
    assert list(search.best_estimator_[0].get_feature_names_out()) == list(X.columns[[7, 123]])
