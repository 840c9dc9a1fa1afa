import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import genoscale as gs
from genoscale.sequence.dna import reverse_complement
from tests.data import dataset, planted


@pytest.fixture(scope="module")
def ds():
    ds = planted()
    ds.counts[300] = ds.counts[7]
    return ds


@pytest.fixture(scope="module")
def model(ds):
    return gs.fit(ds, "y", top=40, sparsity=2).model


def frame(ds):
    return pd.DataFrame(ds.counts.values.T, ds.sample.values, ds.feature_name.values)


def test_every_kind_of_input_gives_the_same_calls(ds, model, tmp_path):
    model.save(tmp_path / "model.json")
    table = frame(ds).iloc[:, ::-1]
    table.T.to_csv(tmp_path / "counts.csv")
    gs.convert(table, tmp_path / "counts.zarr")
    stranded = table.rename(columns=reverse_complement)
    substitute = table.drop(columns=ds.feature_name.values[7])
    expected = model.predict(ds)
    assert list(expected) == ["sample", "prediction", "p_S", "p_R", "status", "reason"]
    assert (expected.prediction == ds.y.values).mean() > 0.95
    for data in (table, stranded, substitute, tmp_path / "counts.csv", tmp_path / "counts.zarr"):
        pd.testing.assert_frame_equal(gs.load_model(tmp_path / "model.json").predict(data), expected)


def test_a_missing_feature_is_named_unless_it_counts_as_zero(ds, model):
    name = ds.feature_name.values[123]
    with pytest.raises(gs.GenoscaleError, match=name):
        model.predict(frame(ds).drop(columns=name))
    zeroed = model.predict(frame(ds).assign(**{name: 0}))
    pd.testing.assert_frame_equal(model.predict(frame(ds).drop(columns=name), missing="zero"), zeroed)


def test_a_name_twice_is_refused_only_if_it_matters(ds, model):
    table, name = frame(ds), ds.feature_name.values[123]
    pd.testing.assert_frame_equal(model.predict(pd.concat([table, table[[name]]], axis=1)), model.predict(ds))
    with pytest.raises(gs.GenoscaleError, match=f"named '{name}'"):
        model.predict(pd.concat([table, 1 - table[[name]]], axis=1))


def test_assemblies_are_searched_for_each_sequence_of_a_presence_pattern(tmp_path):
    unitigs, labels = ["ACGTTTATGCCGTTATCGATC", "CATCTGCACCCTGTCGGCACT"], np.arange(30) % 2
    result = gs.fit(dataset(labels[None].astype(np.uint8), [",".join(unitigs)], y=labels), "y")
    genomes = {
        "with": f"GG{reverse_complement(unitigs[0]).lower()}",
        "twice": unitigs[0] * 2,
        "without": "ACGT" * 20,
    }
    for name, genome in genomes.items():
        (tmp_path / f"{name}.fa").write_text(f">contig\n{genome[:11]}\n{genome[11:]}\n")
    calls = result.model.predict([tmp_path / f"{name}.fa" for name in genomes])
    assert calls.prediction.tolist() == ["1", "1", "0"]
    assert calls.p_1[0] == calls.p_1[1]
    assert result.fasta().split()[1::2] == unitigs
    with pytest.raises(gs.GenoscaleError, match="not DNA"):
        gs.fit(dataset(labels[None].astype(np.uint8), ["gyrA"], y=labels), "y").model.predict(
            tmp_path / "with.fa"
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"format": "other"}, "not a whole"),
        ({"coefficients": [[1]]}, "not a whole"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(model, tmp_path, change, message):
    model.save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(gs.GenoscaleError, match=message):
        gs.load_model(path)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("site", {"model": "random-forest", "grid": {"n_estimators": [10]}}),
        ("mic", {"model": "random-forest", "grid": {"n_estimators": [10], "max_features": [1.0]}}),
        ("y", {"model": "logistic", "balanced": True}),
        ("mic", {"model": "ridge"}),
        ("y", {"model": make_pipeline(StandardScaler(), LinearSVC()), "grid": {"linearsvc__C": [0.1, 1]}}),
    ],
)
def test_scikit_learn_models_are_ranked_by_name_and_predict_after_saving(ds, tmp_path, target, options):
    result = gs.fit(ds, target, top=20, sparsity=[1, 4], folds=3, **options)
    assert set(result.features.feature[:2]) == set(ds.feature_name.values[[7, 123]])
    assert result.metrics["cv"].get("auc", result.metrics["cv"].get("r2")) > 0.85
    result.model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(gs.load_model(tmp_path).predict(ds), result.model.predict(ds))


def test_a_grid_parameter_may_share_a_name_with_a_column_of_the_path(ds):
    result = gs.fit(
        ds, "y", model=LinearSVC(), grid={"loss": ["hinge", "squared_hinge"]}, sparsity=2, folds=3
    )
    assert result.path.model__loss.tolist() == ["hinge", "squared_hinge"]
    assert (result.path.loss > 0).all()


class Majority(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.shares_ = np.unique(y), np.bincount(y) / len(y)
        return self

    def predict_proba(self, X):
        return np.tile(self.shares_, (len(X), 1))


def test_a_saved_estimator_runs_no_unknown_code_and_cannot_be_swapped(ds, tmp_path):
    gs.fit(ds, "y", model=Majority(), sparsity=1).model.save(tmp_path / "model.json")
    with pytest.raises(gs.GenoscaleError, match="Majority"):
        gs.load_model(tmp_path)
    loaded = gs.load_model(tmp_path, trusted=[f"{__name__}.Majority"])
    assert loaded.predict(ds).p_R[0] == pytest.approx((ds.y == "R").mean())
    (tmp_path / "model.skops").write_bytes(b"other")
    with pytest.raises(gs.GenoscaleError, match="not the estimator that was saved"):
        gs.load_model(tmp_path)
