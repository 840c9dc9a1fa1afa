import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import genoscale as gs
from genoscale.cohort import Cohort
from genoscale.settings.fitting import Settings
from genoscale.training.job import Job
from genoscale.training.passes import Passes
from genoscale.training.study import plan_study
from tests.data import dataset, planted, stored

QUICK = {"top": 60, "sparsity": "0-5"}


def causes(ds):
    return set(ds.feature_name.values[[7, 123]])


@pytest.mark.parametrize(("target", "score"), [("y", "auc"), ("mic", "r2"), ("site", "auc")])
@pytest.mark.parametrize("select", ["cv", "ebic"])
def test_planted_causes_are_found_for_each_family(target, score, select):
    ds = planted()
    result = gs.fit(ds, target, select=select, test="year >= 2018", groups="lineage", **QUICK)
    assert causes(ds) <= set(result.model.features)
    assert set(result.features.feature[:2]) == causes(ds)
    assert result.features.stability[:2].tolist() == [1, 1]
    assert min(result.metrics["cv"][score], result.metrics["test"][score]) > 0.85


def test_coefficients_are_those_of_a_ridge_logistic_regression():
    ds = planted()
    ds.counts[7] *= np.random.default_rng(0).integers(1, 4, 150, np.uint8)
    result = gs.fit(ds, "y", sparsity=2, ridge=1, top=60)
    X = np.log2(
        1.0 + ds.counts.values[[list(ds.feature_name).index(name) for name in result.features.feature]].T
    )
    oracle = LogisticRegression(C=1, tol=1e-10, max_iter=1000).fit(X, ds.y == "R")
    np.testing.assert_allclose(result.features.coefficient, oracle.coef_[0], rtol=1e-3)
    np.testing.assert_allclose(result.model.predict(ds).p_R, oracle.predict_proba(X)[:, 1], atol=1e-3)
    assert set(result.features.favours) == {"R"}


def test_a_store_gives_the_model_that_memory_gives(tmp_path):
    ds = planted()
    plain, fast = (gs.fit(one, "site", **QUICK) for one in (ds, stored(tmp_path, ds)))
    assert fast.model.features == plain.model.features
    pd.testing.assert_frame_equal(fast.predictions, plain.predictions, check_exact=True)


def test_shuffled_labels_score_as_chance():
    aucs = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        ds = dataset(rng.integers(0, 2, (10_000, 200), np.uint8), y=rng.permutation(200) % 2)
        aucs.append(gs.fit(ds, "y", top=50, sparsity="5-10").metrics["cv"]["auc"])
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.04)


def test_noise_is_called_no_better_than_chance_and_lists_no_features():
    verdicts = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        counts, y = rng.random((3000, 120)) < rng.random((3000, 1)) / 2, rng.permutation(120)
        result = gs.fit(dataset(counts, y=y % 2 if seed % 2 else y), "y", **QUICK)
        verdicts.append(result.metrics["cv"]["better_than_chance"])
        if not verdicts[-1]:
            assert repr(result).startswith("No better than chance")
            assert "stability" not in repr(result)
            assert "No better than chance" in result._repr_html_()
    assert sum(verdicts) <= 2


def crowded(seed=0, n=500, copies=3000):
    """A strong cause with thousands of near-copies, and a weaker cause that they push out of the pool."""
    rng = np.random.default_rng(seed)
    counts = (rng.random((copies + 1000, n)) < 0.3).astype(np.uint8)
    counts[2 : copies + 2] = counts[0] ^ (rng.random((copies, n)) < 0.02)
    counts[1] = rng.random(n) < 0.12
    y = (counts[0] | counts[1]) ^ (rng.random(n) < 0.02)
    return dataset(
        counts, y=y, mic=3.0 * counts[0] + counts[1] + rng.normal(0, 0.5, n), fold=np.arange(n) % 4
    )


@pytest.mark.parametrize("target", ["y", "mic"])
def test_refinement_finds_the_cause_that_near_copies_crowd_out(target):
    ds = crowded()
    assert "f1" not in gs.fit(ds, target, top=500, sparsity="0-4", refine=0).model.features
    result = gs.fit(ds, target, top=500, sparsity="0-4")
    assert result.features.set_index("feature").stability["f1"] == 1
    assert result.run["refinement"]["converged"]
    assert gs.fit(ds, target, top=500, sparsity="0-4", refine=1).run["refinement"]["converged"] is False


@pytest.mark.parametrize(("copies", "rescans"), [(0, 1), (300, 2)])
def test_a_modest_find_needs_another_rescan_only_if_its_copies_may_hide_the_next(copies, rescans):
    rng, n = np.random.default_rng(0), 2000
    counts = (rng.random((4000, n)) < 0.3).astype(np.uint8)
    counts[3:303] = counts[0] ^ (rng.random((300, n)) < 0.02)
    counts[303 : 303 + copies] = counts[1] ^ (rng.random((copies, n)) < 0.005)
    y = [3, 0.75, 0.45] @ counts[:3] + rng.normal(size=n)
    result = gs.fit(dataset(counts, y=y), "y", top=200, select="ebic", sparsity="0-5")
    assert {"f0", "f2"} < set(result.model.features)
    assert result.run["refinement"]["rescans"] == rescans


@pytest.mark.parametrize(
    ("target", "options"),
    [("y", {}), ("mic", {}), ("y", {"balanced": True, "method": "anova"}), ("y", {"model": "logistic"})],
)
def test_held_out_labels_change_nothing_in_their_fold(target, options):
    ds, settings, runs = crowded(copies=200), Settings(folds="fold", top=40, sparsity="0-4", **options), []
    changed = np.where(ds.fold == 2, 1 - ds[target].values[::-1].astype(float), ds[target].values)
    for data in (ds, ds.assign_coords({target: ("sample", changed)})):
        cohort = Cohort.of(data)
        job = Job.of(cohort, plan_study(cohort, target, settings), settings)
        runs += Passes(cohort.matrix, [job]).run()
    before, after = runs
    for held_out in before.held_out:
        assert np.array_equal(before.pools[held_out], after.pools[held_out]) == (2 in held_out)
    np.testing.assert_array_equal(before.selected((2,)), after.selected((2,)))
    np.testing.assert_array_equal(*(job.chosen[2,].predictor.predict(job.inputs((2,))) for job in runs))
    assert "model" in options or len(before.pools[2,]) > 40


def test_test_samples_change_nothing_in_the_model():
    ds = planted()
    held, dropped = (
        gs.fit(ds, "y", test="year >= 2017", **QUICK),
        gs.fit(ds, "y", where="year < 2017", **QUICK),
    )
    pd.testing.assert_frame_equal(held.features, dropped.features, check_exact=True)
    tested = held.predictions.query("set == 'test'")
    assert held.metrics["test"]["auc"] == pytest.approx(roc_auc_score(tested.observed == "R", tested.p_R))


def test_identical_features_count_once_and_are_all_named():
    ds = planted()
    ds.counts[200:380] = ds.counts[7]
    result = gs.fit(ds, "y", top=5, sparsity=2, refine=0)
    assert set(result.model.features) == causes(ds)
    listed = result.equivalents.groupby("feature").equivalent.agg(set)
    assert listed[ds.feature_name.values[7]] == set(ds.feature_name.values[200:380])
    assert sorted(result.features.n_equivalent) == [0, 180]
    assert result.fasta().count(">") == 182


def test_criteria_count_the_features_before_screening():
    result = gs.fit(planted(), "site", select="ebic", sparsity="0-1", top=10, ridge=1e-6, refine=0)
    calls = result.model.predict(planted())
    loss = -sum(np.log(calls[f"p_{label}"][i]) for i, label in enumerate(planted().site.values))
    assert result.path.criterion[1] == pytest.approx(2 * loss + 2 * (np.log(150) + 2 * np.log(400)), rel=1e-5)


def test_covariates_take_their_share_whatever_their_unit():
    ds, rng = planted(), np.random.default_rng(3)
    age, place = rng.normal(size=150), np.array(["north", "south"])[ds.counts.values[123]]
    ds = ds.assign_coords(place=("sample", place), z=ds.mic + 2 * age)
    results = [
        gs.fit(
            ds.assign_coords(age=("sample", age * unit)),
            "z",
            covariates=["age", "place"],
            select="ebic",
            **QUICK,
        )
        for unit in (1e-4, 1e6)
    ]
    assert results[0].model.features == results[1].model.features == (ds.feature_name.values[7],)
    np.testing.assert_allclose(
        results[0].predictions.prediction, results[1].predictions.prediction, atol=1e-5
    )
    new = pd.DataFrame({"age": age * 1e6, "place": np.char.upper(place)}, ds.sample.values)
    assert np.corrcoef(results[1].model.predict(ds, metadata=new).prediction, ds.z)[0, 1] > 0.98
    with pytest.raises(gs.GenoscaleError, match="age"):
        results[1].model.predict(ds)


def test_balanced_weights_centre_an_uninformed_model():
    ds = planted().assign_coords(rare=("sample", np.arange(150) % 10 == 0))
    for balanced, expected in [(False, 0.1), (True, 0.5)]:
        model = gs.fit(ds, "rare", sparsity=0, balanced=balanced).model
        assert model.predict(ds).p_True[0] == pytest.approx(expected)


def test_classes_can_be_kept_or_dropped_and_unlabelled_samples_are_predicted():
    ds = planted()
    site = ds.site.values.astype(object)
    site[:2], site[2:12] = "ear", np.nan
    ds = ds.assign_coords(where_from=("sample", site))
    with pytest.raises(gs.GenoscaleError, match=r"'ear'.*--min-class-size"):
        gs.fit(ds, "where_from", **QUICK)
    result = gs.fit(ds, "where_from", min_class_size=5, **QUICK)
    unlabelled = result.predictions.query("set == 'unlabelled'")
    assert unlabelled.prediction.tolist() == ds.site.values[2:12].tolist()
    pair = gs.fit(ds, "where_from", classes=["gut", "PALM"], positive="gut", **QUICK)
    assert (pair.model.family, pair.model.classes) == ("binomial", ("palm", "gut"))


def test_separable_and_constant_data_stay_finite():
    labels = np.arange(40) % 2
    separable = gs.fit(
        dataset(np.array([np.ones(40), labels * 9, np.arange(40) == 3], np.uint8), y=labels), "y"
    )
    assert separable.model.features == ("f1",)
    assert np.isfinite(separable.features.coefficient).all()
    assert separable.metrics["cv"]["balanced_accuracy"] == 1
    assert gs.fit(dataset(np.ones((5, 40), np.uint8), y=labels), "y").metrics["cv"]["auc"] == 0.5


def test_too_few_groups_are_stated(caplog):
    ds = planted().assign_coords(ward=("sample", np.arange(150) % 3))
    assert gs.fit(ds, "y", groups="ward", **QUICK).run["n_folds"] == 3
    assert "only 3 groups" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "y == 'R'"}, "two classes or more.*'R'"),
        ({"where": "year > 3000"}, "No sample matches --where"),
        ({"test": "year > 0"}, "no sample.*for training"),
        ({"groups": "y"}, "3 folds or groups or more"),
        ({"sparsity": "9-3"}, "--sparsity"),
        ({"top": 0}, "--top"),
        ({"select": "sic"}, "Gaussian"),
        ({"transform": "sqrt"}, "--transform"),
        ({"covariates": "y"}, "is the target"),
        ({"positive": "I"}, "no class 'I'"),
        ({"model": "svm"}, "Unknown model"),
        ({"model": "logistic", "grid": {"depth": [1]}}, "--grid"),
    ],
)
def test_impossible_settings_are_explained(options, message):
    with pytest.raises(gs.GenoscaleError, match=message):
        gs.fit(planted(), "y", **options)


def test_a_run_folder_is_replaced_only_on_request_and_keeps_other_files(tmp_path):
    result = gs.fit(planted(), "y", **QUICK)
    result.save(run := tmp_path / "run")
    assert json.loads((run / "metrics.json").read_text())["cv"]["auc"] == result.metrics["cv"]["auc"]
    (run / "notes.txt").write_text("mine")
    with pytest.raises(gs.GenoscaleError, match="--overwrite"):
        result.save(run)
    gs.fit(planted(), "y", sparsity=0).save(run, overwrite=True)
    assert (run / "notes.txt").read_text() == "mine"
    assert not (run / "features.fasta").exists()
    with pytest.raises(gs.GenoscaleError, match="not an output"):
        result.save(tmp_path, overwrite=True)


def test_numbered_categories_stay_categories(tmp_path):
    ds = stored(tmp_path / "store", planted())
    ward = np.arange(150) % 12 + 1
    frame = pd.DataFrame(
        {"ward": pd.Categorical(ward), "z": ds.mic.values + 5 * (ward == 6)}, ds.sample.values
    )
    frame.assign(lineage=np.where(ward > 6, "4.1", "4.10")).to_csv(tmp_path / "plain.csv")
    fits = [
        gs.fit(tmp_path / "store", "z", metadata=frame, covariates="ward", **QUICK),
        gs.fit(gs.open(tmp_path / "store", frame), "z", covariates="ward", **QUICK),
        gs.fit(
            opened := gs.open(tmp_path / "store", tmp_path / "plain.csv"), "z", covariates="C(ward)", **QUICK
        ),
    ]
    assert fits[0].metrics["cv"]["r2"] > 0.9
    for result in fits:
        np.testing.assert_allclose(
            result.model.predict(opened).prediction, fits[0].predictions.prediction, atol=0.5
        )
        assert result.metrics["cv"]["r2"] == pytest.approx(fits[0].metrics["cv"]["r2"])
    assert gs.fit(gs.open(tmp_path / "store", frame), "ward", sparsity=0).model.family == "multinomial"
    assert gs.fit(opened, "lineage", sparsity=0).model.classes == ("4.1", "4.10")


@pytest.mark.parametrize("options", [{}, {"model": "logistic", "sparsity": [0, 2]}])
def test_groups_of_one_class_each_do_not_hide_a_perfect_predictor(options, caplog):
    ds = planted()
    y = ds.counts.values[[7, 123]].any(axis=0)
    ds = ds.assign_coords(y=("sample", y), clade=("sample", 2 * y + np.arange(150) % 2))
    assert gs.fit(ds, "y", groups="clade", **QUICK | options).metrics["cv"]["accuracy"] > 0.95
    assert "No fold holds two classes" in caplog.text


def test_a_sample_twice_is_refused():
    with pytest.raises(gs.GenoscaleError, match="'s3' more than once"):
        gs.fit(planted().isel(sample=[*range(150), 3]), "y")
