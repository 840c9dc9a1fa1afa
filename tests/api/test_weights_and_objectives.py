"""Weights count as repeats, and the user's own loss runs through the workflow."""

import importlib.util
import json
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import genoscale as gs
from tests.api.test_fit import crowded
from tests.data import dataset, planted, stored

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("target", ["y", "site", "mic"])
def test_a_weight_of_two_screens_and_fits_as_two_samples(tmp_path, target):
    weights = np.arange(150) % 4
    ds = stored(tmp_path / "store", planted().assign_coords(w=("sample", weights)))
    repeated = ds.isel(sample=np.repeat(np.arange(150), weights)).compute()
    repeated["sample"] = [f"r{i}" for i in range(weights.sum())]
    for presence in (False, True):
        found, expected = (
            gs.screen(data, target, top=400, presence=presence, **more)
            .swap_dims(feature="position")
            .sortby("position")
            for data, more in ((ds, {"weights": "w"}), (repeated, {}))
        )
        np.testing.assert_allclose(found.score, expected.score, rtol=1e-6, atol=1e-7)
    weighted, plain = (
        gs.fit(data, target, sparsity=2, ridge=ridge, **more).features.filter(like="coefficient")
        for data, ridge, more in ((ds, 1, {"weights": "w"}), (repeated, weights[weights > 0].mean(), {}))
    )
    np.testing.assert_allclose(
        weighted.sort_values(weighted.columns[0]), plain.sort_values(plain.columns[0]), atol=0.02
    )


def test_scores_are_weighted():
    ds = planted().assign_coords(w=("sample", 1 + np.arange(150) % 7))
    result = gs.fit(ds, "y", sparsity=1, weights="w", test="year >= 2015")
    rows = (result.predictions["set"] == "test").to_numpy()
    expected = roc_auc_score(ds.y[rows] == "R", result.predictions.p_R[rows], sample_weight=ds.w[rows])
    assert result.metrics["test"]["auc"] == pytest.approx(expected)


def logistic(params, data):
    linear = data[0] @ params
    return jnp.sum(jnp.logaddexp(0, linear) - data[1] * linear) + 0.05 * jnp.sum(params[1:] ** 2)


def test_a_logistic_loss_gives_the_built_in_model(tmp_path):
    ds = planted()
    ours, built_in = (
        gs.fit(ds, "y", sparsity="0-4", top=60, folds=3, **more)
        for more in ({"objective": logistic}, {"ridge": 0.1})
    )
    pd.testing.assert_frame_equal(ours.features, built_in.features, atol=1e-3)
    ours.save(tmp_path / "run")
    np.testing.assert_allclose(
        gs.load_model(tmp_path / "run").predict(ds).p_R, built_in.model.predict(ds).p_R, atol=1e-4
    )
    assert "logaddexp" not in (tmp_path / "run/model.json").read_text()


def test_rescans_follow_the_objective_past_a_crowded_pool():
    ds = crowded(copies=200)
    options = {"top": 40, "sparsity": 2, "folds": 3}
    found = gs.fit(ds, "y", objective=logistic, **options)
    assert found.run["refinement"]["added"]
    assert set(found.model.features) == set(gs.fit(ds, "y", **options).model.features)


def test_a_robust_loss_finds_causes_that_outliers_hide(run):
    spec = importlib.util.spec_from_file_location("robust", EXAMPLES / "robust_loss.py")
    spec.loader.exec_module(example := importlib.util.module_from_spec(spec))
    ds, causes = example.with_outliers()
    gs.convert(ds, "store")
    options = "store", "--target", "amount", "--top", 50, "--sparsity", "0-4", "--folds", 3
    run("fit", *options, "-o", "plain")
    run("sweep", *options, "--objective", EXAMPLES / "robust_loss.py", "-o", "robust")
    assert not set(causes) <= set(gs.load_model("plain").features)
    assert set(causes) == set(gs.load_model("robust/amount").features)
    assert "objective=" in Path("robust/amount/report.html").read_text()
    assert json.loads(Path("robust/amount/model.json").read_text())["coefficients"]


def test_numpy_code_and_a_loss_of_more_than_the_linear_predictor():
    rng = np.random.default_rng(0)
    counts = rng.normal(size=(60, 50))
    ds, options = (
        dataset(counts, y=3 * counts[4] + rng.normal(size=50)),
        {"sparsity": "0-2", "select": "sic", "folds": 2},
    )
    losses = (
        lambda params, data: np.sum(np.square(np.asarray(data[0] @ params) - data[1])),
        lambda params, data: (
            jnp.sum((data[0] @ params - data[1]) ** 2) + 0.01 * jnp.sum((data[0] * params) ** 2)
        ),
    )
    assert [gs.fit(ds, "y", objective=loss, **options).model.features for loss in losses] == [("f4",)] * 2
    with pytest.raises(gs.GenoscaleError, match="first of which is all ones"):
        gs.fit(ds, "y", objective=lambda params, data: jnp.sum(data[0] @ params[1:]), **options)


def test_numpy_code_finds_a_cause_that_ranks_below_many_copies_of_another():
    rng = np.random.default_rng(0)
    counts = rng.normal(size=(150, 120))
    counts[1:90] = counts[0] + 0.3 * counts[1:90]
    ds = dataset(counts, y=3 * counts[0] + counts[140] + 0.3 * rng.normal(size=120))

    def loss(params, data):
        return np.sum(np.square(np.asarray(data[0] @ params) - data[1]))

    result = gs.fit(ds, "y", objective=loss, sparsity="0-3", select="sic", folds=2)
    assert set(result.model.features) == {"f0", "f140"}
