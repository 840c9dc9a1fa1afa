import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_selection import chi2, f_classif

import genoscale as gs
from tests.data import dataset, planted, reference_fisher, stored

RANGE_OF_MEANS = """
import numpy as np

def init(dataloader):
    assert dataloader.c == len(dataloader.meta["targets"])
    labels = sorted(set(dataloader.meta["targets"]))
    return (labels, np.zeros((dataloader.c, dataloader.m))), {"sizes": np.zeros((dataloader.c, 1))}

def loop(i, x, label, value, *args, **kwargs):
    labels, totals = args
    totals[labels.index(label)] += EXPRESSION
    kwargs["sizes"][labels.index(label)] += 1

def post(i, value, *args, **kwargs):
    return -np.ptp(args[1] / kwargs["sizes"], axis=0)
"""


@pytest.fixture
def ds(tmp_path):
    ds = planted(n_samples=60, n_features=200)
    ds.counts[150] *= 60
    return stored(tmp_path / "store", ds, chunks=(64, 60))


def plugin(tmp_path, source):
    (path := tmp_path / "scorer.py").write_text(source)
    return path


def assert_scores(pool, expected, ds):
    varying = np.flatnonzero(np.ptp(ds.counts.values, axis=1))
    assert sorted(pool.position.values) == list(varying)
    np.testing.assert_allclose(pool.score, expected[pool.position], rtol=1e-9, atol=1e-12)
    assert (np.diff(pool.score) <= 0).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("method", "oracle"), [("anova", f_classif), ("chi2", chi2), (f_classif, f_classif)])
def test_methods_equal_scikit_learn(ds, method, oracle):
    expected = oracle(ds.counts.values.T.astype(float), ds.site.values)[0]
    assert_scores(gs.screen(ds, "site", method=method), expected, ds)


def test_a_function_of_moments_in_python_or_in_a_file(ds, tmp_path):
    values = ds.counts.values.astype(float)
    expected = np.max([(values[:, ds.y.values == label] ** 2).sum(axis=1) for label in "RS"], axis=0)
    source = "def score(moments):\n    return moments.sum_of_squares.max(axis=0)\n"
    for method in (lambda moments: moments.sum_of_squares.max(axis=0), plugin(tmp_path, source)):
        assert_scores(gs.screen(ds, "y", method=method), expected, ds)


@pytest.mark.parametrize(("expression", "whole"), [("x ** 2", False), ("x / x.sum()", True)])
def test_genolearn_functions_get_wide_values_and_whole_samples_if_needed(
    ds, tmp_path, caplog, expression, whole
):
    terms = np.array([eval(expression) for x in ds.counts.values.T.astype(float)])
    expected = np.ptp([terms[ds.site.values == label].mean(axis=0) for label in set(ds.site.values)], axis=0)
    with caplog.at_level("INFO", "genoscale"):
        pool = gs.screen(
            ds, "site", method=plugin(tmp_path, RANGE_OF_MEANS.replace("EXPRESSION", expression))
        )
    assert_scores(pool, expected, ds)
    assert ("whole samples" in caplog.text) == whole


@pytest.mark.filterwarnings("ignore:.where. used")
def test_the_published_genolearn_example_runs_unchanged(ds, tmp_path, public_data):
    page = (public_data.parent / "reference/genolearn-feature-selection.txt").read_text()
    method = plugin(tmp_path, "\n".join(line[2:] for line in page.splitlines() if re.match(r"[ \d]\d", line)))
    assert_scores(gs.screen(ds, "y", method=method), reference_fisher(ds.counts.values, ds.y.values), ds)
    ours, theirs = (gs.fit(ds, "y", method=one, top=20, sparsity="0-3") for one in ("fisher", method))
    assert theirs.model.features == ours.model.features


@pytest.mark.parametrize("expression", ["x", "x / x.sum()"])
def test_a_plugin_sees_only_training_samples_inside_folds(ds, tmp_path, expression):
    record = f"    open({str(tmp_path / 'sizes')!r}, 'a').write(f'{{dataloader.n}} ')\n    labels ="
    source = RANGE_OF_MEANS.replace("EXPRESSION", expression).replace("    labels =", record, 1)
    result = gs.fit(ds, "y", method=plugin(tmp_path, source), top=30, sparsity="0-3")
    assert set((tmp_path / "sizes").read_text().split()) == {"60", "48", "36"}
    assert set(result.model.features) == set(ds.feature_name.values[[7, 123]])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (RANGE_OF_MEANS.replace("EXPRESSION", "x.oops"), r"scorer.py, line 11: AttributeError"),
        ("x = 1\ndef init(:\n", r"scorer.py, line 2: SyntaxError"),
        ("def init(loader): pass\n", "scorer.py: a scorer defines `score`"),
        ("def score(moments):\n    return moments.mean\n", "one number for each feature"),
        ("def score(X, y):\n    return X.sum(axis=0) / X.sum()\n", "split into blocks"),
    ],
)
def test_a_faulty_plugin_is_explained(ds, tmp_path, source, message):
    with pytest.raises(gs.GenoscaleError, match=message):
        gs.screen(ds, "y", method=plugin(tmp_path, source))


def test_methods_that_do_not_suit_the_target_are_refused():
    ds = dataset([[0, 1, 2, 5]], y=[0.5, 1.5, 2.5, 0.1], z=list("abca"))
    for target, method, message in [
        ("y", "fisher", "needs classes"),
        ("z", "correlation", "more classes"),
        ("z", "fischer", "Unknown method"),
        ("z", Path("absent.py"), "Cannot read"),
    ]:
        with pytest.raises(gs.GenoscaleError, match=message):
            gs.screen(ds, target, method=method)
