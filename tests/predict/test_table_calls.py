"""Statuses of samples in tables, and thresholds."""

import numpy as np
import pandas as pd
import pytest

import genoscale as gs
from tests.data import dataset, planted


def expression(rng, n):
    y = np.arange(n) % 2
    logs = np.random.default_rng(0).normal(7, 2, (300, 1)) + rng.normal(0, 0.7, (300, n))
    logs[:3] += 1.5 * y
    return logs, y


def frame(values):
    return pd.DataFrame(values.T).add_prefix("f").rename(index="new{}".format)


@pytest.mark.parametrize("trained", ["logs", "counts", "z"])
def test_values_on_another_scale_get_no_call(trained):
    def scales(logs):
        z = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
        return {"logs": logs, "counts": np.rint(2**logs), "z": z}

    rng = np.random.default_rng(1)
    (logs, y), (new, _) = expression(rng, 80), expression(rng, 40)
    model = gs.fit(dataset(scales(logs)[trained], y=y), "y", sparsity=3).model
    for name, values in scales(new).items():
        calls = model.predict(frame(values))
        assert set(calls.status) == {"ok" if name == trained else "no_call"}, name
        assert calls.reason.str.startswith("" if name == trained else "Another scale").all()


def test_a_sample_without_the_usual_genes_gets_no_call_and_a_short_table_is_not_checked():
    ds = planted()
    ds = dataset(np.minimum(ds.counts.values, 1), y=ds.y.values)
    model, table = gs.fit(ds, "y", sparsity=2).model, frame(ds.counts.values)
    table.iloc[0] = 0
    assert model.predict(table).status.tolist() == ["no_call", *["ok"] * 149]
    assert model.predict(table[list(model.features)]).reason.str.startswith("Not checked").all()


def test_equivalent_genes_vote():
    y = np.arange(40) % 2
    model = gs.fit(dataset(np.tile(y, (5, 1)).astype(np.uint8), y=y), "y").model
    calls = model.predict(frame(np.array([[0, 1, 1, 1, 1], [1, 0, 0, 0, 0], [0, 0, 0, 0, 0]]).T))
    assert (calls.prediction + " " + calls.status).tolist() == ["1 ok", "0 uncertain", "0 ok"]


def test_an_unseen_level_is_uncertain_and_a_gap_has_no_call():
    ds = planted().assign_coords(ward=("sample", ["a", "b"] * 75))
    model = gs.fit(ds, "y", sparsity=2, covariates="ward").model
    metadata = pd.DataFrame({"sample": ["s0", "s1", "s2"], "ward": ["A", "c", None]})
    calls = model.predict(ds.isel(sample=slice(3)), metadata=metadata)
    assert calls.status.tolist() == ["ok", "uncertain", "no_call"]
    assert "never saw 'c' in 'ward'" in calls.reason[1]


def weak_causes(seed, n):
    rng = np.random.default_rng(seed)
    counts = (rng.random((60, n)) < 0.3).astype(np.uint8)
    odds = np.exp(np.array([3, 2, 2, 1.5, 1, 1]) @ counts[:6] - 4)
    return dataset(counts, y=np.where(rng.random(n) < odds / (1 + odds), "R", "S"))


def test_a_threshold_chosen_inside_the_folds_holds_in_new_samples(tmp_path):
    new, reached = weak_causes(99, 3000), []
    for seed in range(4):
        result = gs.fit(weak_causes(seed, 400), "y", sparsity=6, ridge=1, min_sensitivity=0.95)
        result.save(tmp_path / str(seed))
        scores = gs.load_model(tmp_path / str(seed)).evaluate(new).metrics["test"]
        reached.append([result.metrics["cv"]["sensitivity"], scores["sensitivity"], scores["specificity"]])
        held_out = result.predictions.query("observed == 'R'")
        assert (held_out.prediction == "R").mean() == pytest.approx(reached[-1][0])
    assert (np.mean(reached, axis=0) > [0.935, 0.935, 0.35]).all()
    assert gs.fit(weak_causes(0, 400), "y", sparsity=6, ridge=1).metrics["cv"]["sensitivity"] < 0.8


def test_a_folds_threshold_does_not_depend_on_its_labels():
    ds = weak_causes(0, 300).assign_coords(fold=("sample", np.arange(300) % 4))
    flipped = ds.assign_coords(y=ds.y.where(ds.fold != 0, "R"))
    calls = [
        gs.fit(one, "y", folds="fold", sparsity="2-6", min_sensitivity=0.9).predictions
        for one in (ds, flipped)
    ]
    assert calls[0].prediction[::4].equals(calls[1].prediction[::4])


def test_a_threshold_needs_two_classes():
    for target, share in (("mic", 0.9), ("site", 0.9), ("y", 97)):
        with pytest.raises(gs.GenoscaleError, match="--min-sensitivity"):
            gs.fit(planted(), target, min_sensitivity=share)


def test_communities_without_a_common_taxon_are_checked_and_a_failed_library_gets_no_call():
    rng, kinds = np.random.default_rng(0), np.arange(200) % 4
    shares = np.kron(np.eye(4), np.full((1, 15), 1 / 15))[kinds]
    counts = np.pad(rng.multinomial(3000, shares).T, [(0, 1), (0, 0)])
    model, table = gs.fit(dataset(counts, y=kinds < 2), "y", sparsity=2).model, frame(counts)
    table.iloc[:4] = 0
    table.iloc[1, :3], table.iloc[2, -1], table.iloc[3, :15] = 1, 3000, 20
    calls = model.predict(table)
    assert calls.reason[:2].tolist() == ["Too few reads: it has 0.", "Too few reads: it has 3."]
    assert calls.status.tolist() == ["no_call"] * 3 + ["ok"] * 197
    assert set(calls.reason[3:]) == {""}
    proportions = model.predict(table.div(table.sum(axis=1), axis=0).fillna(0))
    assert proportions.status[0] == "no_call"
    assert set(proportions.status[3:]) == {"ok"}
    signed = table.astype(int)
    signed.iloc[-1] *= -1
    reasons = model.predict(signed).reason
    assert reasons[1] == "Too few reads: it has 3."
    assert "negative values" in reasons[199]


def test_ordinary_samples_are_called_where_few_features_are_usual():
    prevalences = np.repeat([0.6, 0.2], [20, 200])[:, None]
    counts = (np.random.default_rng(0).random((220, 5100)) < prevalences).astype(np.uint8)
    model = gs.fit(dataset(counts[:, :100], y=counts[0, :100]), "y", sparsity=1).model
    counts[:, 100] = 0
    assert model.predict(frame(counts[:, 100:])).status.tolist() == ["no_call", *["ok"] * 4999]
