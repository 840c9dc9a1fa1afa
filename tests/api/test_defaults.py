"""Ordinary studies, under the default settings."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.stats import binom, mannwhitneyu
from sklearn.linear_model import ElasticNet
from sklearn.metrics import adjusted_rand_score

import genoscale as gs
from genoscale.cohort import Cohort
from genoscale.families.base import Predicted
from genoscale.families.binomial import Binomial
from genoscale.results.chance import beats_chance
from genoscale.store.profile import Profile
from genoscale.transforms import Relative
from tests.data import dataset, kmer_like, planted, stored

QUICK = {"top": 100, "sparsity": "0-8"}


def community(seed=0, n=120, effect=0.0, depth=1.0):
    """Read counts of 300 taxa. In the class 1, forty are more abundant and samples are deeper."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    logs = rng.normal(0, 2, (300, 1)) + rng.normal(0, 0.7, (300, n))
    logs[:40] += effect * y
    shares = np.exp(logs) / np.exp(logs).sum(axis=0)
    return rng.poisson(shares * 3000 * rng.lognormal(0, 0.2, n) * depth**y), y


def clonal(seed=0, n=200, lineages=10):
    rng = np.random.default_rng(seed)
    lineage = rng.permutation(n) % lineages
    return ((rng.random((800, lineages)) < 0.4)[:, lineage] ^ (rng.random((800, n)) < 0.02)).astype(
        np.uint8
    ), lineage


def test_a_weak_spread_out_signal_keeps_many_features_and_strong_causes_few():
    counts, y = community(effect=0.45)
    weak = gs.fit(dataset(counts, y=y), "y")
    assert len(weak.features) == 30
    assert weak.metrics["cv"]["auc"] > 0.75
    assert weak.metrics["cv"]["better_than_chance"] is True
    assert [len(gs.fit(planted(), target).features) for target in ("y", "mic")] == [2, 2]


RNG = np.random.default_rng(0)
COUNTS = community()[0]


@pytest.mark.parametrize(
    ("values", "transform"),
    [
        (COUNTS > 0, "presence"),
        (kmer_like(RNG, 300, 120), "log"),
        (RNG.binomial(2, 0.4, (300, 120)), "dosage"),
        (COUNTS, "relative"),
        (COUNTS + 0.5 * np.eye(300, 120)[::-1] * (np.arange(120) == 0), "relative"),
        (COUNTS / COUNTS.sum(axis=0), "relative"),
        ((100 * COUNTS / COUNTS.sum(axis=0))[:150], "relative"),
        (COUNTS * RNG.uniform(0.9, 1.1, COUNTS.shape), "relative"),
        (RNG.poisson(10_000, (300, 120)), "relative"),
        (np.log2(1.0 + COUNTS), "none"),
        (RNG.normal(size=(300, 120)), "none"),
        (COUNTS[:3], "log"),
    ],
)
def test_the_transform_follows_what_the_data_are(values, transform):
    assert Cohort.of(dataset(values)).suited.name == transform


@pytest.mark.parametrize("kept", [1, 0.5, 0.1])
def test_relative_values_are_the_mean_log_of_thinned_counts(kept):
    counts = np.arange(0.0, 200)[:, None]
    transform = Relative(kept * counts.sum()).bound(lambda through: Profile.of(counts))
    expected = binom.pmf(counts.T, counts, kept) @ np.log2(1 + counts)
    np.testing.assert_allclose(transform(counts), expected, atol=0.025)


def test_depth_alone_predicts_nothing_and_is_reported():
    results = [
        gs.fit(dataset(counts, y=y), "y", **QUICK)
        for counts, y in (community(seed, depth=2) for seed in range(6))
    ]
    assert np.mean([one.metrics["cv"]["auc"] for one in results]) < 0.58
    assert all(one.metrics["cv"]["baselines"]["depth"]["auc"] > 0.95 for one in results)
    assert all("depth differs" in repr(one) for one in results)
    assert "depth differs" not in repr(gs.fit(dataset(community()[0], y=community()[1]), "y", **QUICK))


@pytest.mark.parametrize("transform", [None, "clr"])
def test_units_do_not_matter_in_fitting_or_in_any_input_to_predict(tmp_path, transform):
    counts, y = community(effect=0.6)
    forms = [
        dataset(values, y=y)
        for values in (counts, counts / counts.sum(axis=0), 100 * counts / counts.sum(axis=0))
    ]
    results = [gs.fit(form, "y", transform=transform, test="sample > 's7'", **QUICK) for form in forms]
    assert np.ptp([one.metrics["cv"]["auc"] for one in results]) < 0.005
    results[0].model.save(tmp_path / "model.json")
    model, tested = gs.load_model(tmp_path), results[0].predictions.query("set == 'test'")
    frame = pd.DataFrame(forms[2].counts.values, forms[2].feature_name.values, forms[2].sample.values)
    frame.to_csv(tmp_path / "all.csv")
    frame[:100].to_csv(tmp_path / "top.csv")
    frame[100:].to_csv(tmp_path / "bottom.csv")
    import anndata

    sparse = anndata.AnnData(scipy.sparse.csr_matrix(frame.T), frame.T[[]], frame[[]])
    store = stored(tmp_path / "store", forms[0], (64, 100)).isel(sample=slice(None, None, -1))
    for data in (
        *forms,
        frame.T.assign(site="gut"),
        tmp_path / "all.csv",
        [tmp_path / "top.csv", tmp_path / "bottom.csv"],
        sparse,
        store,
    ):
        calls = model.predict(data).set_index("sample")
        np.testing.assert_allclose(calls.p_1[tested["sample"]], tested.p_1, atol=1e-4)
    with pytest.raises(gs.GenoscaleError, match="whole table"):
        model.predict(frame.T[list(model.features)])


def test_centred_log_ratios_sum_to_zero_in_each_sample():
    from genoscale.transforms import Clr

    clr = Clr(1000, 300).bound(lambda through: Profile.of(through(COUNTS) if through else COUNTS))
    np.testing.assert_allclose(clr(COUNTS).mean(axis=0), 0, atol=1e-5)


@pytest.mark.parametrize("others", [2, 30, 10_000])
@pytest.mark.parametrize("transform", [None, "log"])
def test_a_separator_at_high_counts_is_found(others, transform):
    y, counts = np.arange(60) % 2, np.random.default_rng(0).poisson(others, (500, 60))
    counts[9] = np.random.default_rng(1).poisson(10_000 + 1000 * y)
    result = gs.fit(dataset(counts, y=y), "y", transform=transform)
    assert result.model.features == ("f9",)
    assert result.metrics["cv"]["auc"] > 0.98


def test_a_trait_of_whole_lineages_gets_a_caution_and_a_cause_does_not():
    counts, lineage = clonal()
    counts[5] = np.random.default_rng(1).random(200) < 0.4
    ds = dataset(counts, y=lineage < 5, caused=counts[5] > 0)
    assert adjusted_rand_score(Cohort.of(ds).lineages[0], lineage) == 1
    marked, caused = (gs.fit(ds, target, **QUICK) for target in ("y", "caused"))
    assert marked.metrics["cv"]["baselines"]["lineage"]["auc"] > 0.99
    assert "no better than lineage alone" in repr(marked)
    assert "no better than" not in repr(caused).lower()
    held_out = gs.fit(ds, "y", groups="auto", **QUICK)
    assert held_out.predictions.groupby(lineage).fold.nunique().max() == 1
    assert len(held_out.metrics["cv"]["groups"]) == 10
    with pytest.raises(gs.GenoscaleError, match="found no lineages"):
        gs.fit(dataset(np.random.default_rng(0).random((800, 200)) < 0.4, y=lineage < 5), "y", groups="auto")


def test_lineage_is_a_baseline_across_hospitals_and_none_where_it_is_held_out():
    counts, lineage = clonal()
    ds = dataset(counts, y=lineage < 5, hospital=np.random.default_rng(0).integers(20, size=200))
    assert "no better than lineage alone" in repr(gs.fit(ds, "y", groups="hospital", **QUICK))
    assert "lineage alone" not in repr(gs.fit(ds, "y", groups="auto", **QUICK))


def test_a_high_score_from_two_lineages_says_why_it_may_be_luck():
    counts, lineage = clonal()
    counts[5] = lineage < 2
    ds = dataset(counts, y=lineage < 2, clade=lineage, noise=np.random.default_rng(1).random(200) < 0.5)
    result = gs.fit(ds, "y", groups="clade", **QUICK)
    assert result.metrics["cv"]["auc"] > 0.95
    assert "too few lineages" in repr(result).splitlines()[0]
    assert "too few lineages" not in repr(gs.fit(ds, "noise", groups="clade", **QUICK))


def test_high_is_the_positive_class_and_the_summary_says_so():
    ds = planted()
    result = gs.fit(ds.assign_coords(z=("sample", np.where(ds.y == "R", "High", "Low"))), "z", **QUICK)
    assert result.metrics["cv"]["sensitivity"] == result.metrics["cv"]["classes"]["High"]["recall"]
    assert "with High as positive" in repr(result)


def test_a_model_that_is_only_its_covariates_says_so():
    age = np.random.default_rng(0).normal(size=150)
    result = gs.fit(
        planted().assign_coords(age=("sample", age), z=("sample", age > 0)), "z", covariates="age", **QUICK
    )
    assert result.metrics["cv"]["baselines"]["covariates"]["auc"] == 1
    assert "no better than the covariates alone" in repr(result)


def test_the_test_of_chance_is_mann_and_whitneys():
    rng, y, agreed = np.random.default_rng(0), np.arange(400) % 2, []
    for _ in range(60):
        p = rng.random(400) + 0.05 * y
        found = beats_chance(
            Binomial(("0", "1")), Predicted(y, np.column_stack([1 - p, p]), y * 0), np.arange(400), 1
        )
        agreed.append((found, mannwhitneyu(p[y == 1], p[y == 0], alternative="greater").pvalue < 0.025))
    assert 5 < sum(found for found, _ in agreed) < 55
    assert sum(found != expected for found, expected in agreed) <= 1


@pytest.mark.parametrize("name", ["y", "Y"])
def test_a_feature_that_is_the_target_is_refused(name):
    counts, y = community()
    with pytest.raises(gs.GenoscaleError, match=f"--drop-column {name}"):
        gs.fit(dataset(np.vstack([counts, y]), [*map(str, range(300)), name], y=y), "y", **QUICK)


def test_an_empty_model_has_an_interval_and_is_chance_in_every_group():
    ds = planted().assign_coords(country=("sample", np.arange(150) % 2))
    scores = gs.fit(ds, "y", sparsity=0, groups="lineage", score_by="country").metrics["cv"]
    assert [own["auc"] for own in scores["groups"].values()] == [0.5, 0.5]
    assert scores["intervals"]["auc"][0] < 0.4 < 0.6 < scores["intervals"]["auc"][1]
    assert gs.fit(ds, "site", sparsity=0, balanced=True).metrics["cv"]["balanced_accuracy"] == pytest.approx(
        1 / 3
    )


@pytest.mark.parametrize("options", [{}, {"groups": "auto"}, {"groups": "gappy", "test": "year > 2017"}])
def test_the_order_of_the_samples_does_not_matter(options):
    counts, lineage = clonal()
    y = (counts[:8].sum(axis=0) + np.random.default_rng(0).normal(size=200)) > 3
    ds = dataset(counts, y=y, gappy=np.where(lineage < 8, lineage, np.nan), year=2010 + np.arange(200) % 10)
    first, second = (
        gs.fit(one, "y", **QUICK | options) for one in (ds, ds.isel(sample=RNG.permutation(200)))
    )
    pd.testing.assert_frame_equal(first.features, second.features)
    np.testing.assert_equal(first.metrics, second.metrics)


def test_a_lasso_lists_only_the_features_that_it_uses():
    result = gs.fit(planted(), "mic", model=ElasticNet(alpha=0.7), sparsity=40)
    assert result.model.features == (planted().feature_name.values[7],)


def test_a_gene_that_spells_dna_is_not_matched_on_the_other_strand():
    y = np.arange(40) % 2
    model = gs.fit(dataset(np.array([y, np.arange(40) < 9], np.uint8), ["CAT", "gyrA"], y=y), "y").model
    with pytest.raises(gs.GenoscaleError, match="'CAT'"):
        model.predict(pd.DataFrame({"ATG": [1], "gyrA": [0]}, ["new"]))


def test_two_selected_features_may_share_a_name(tmp_path):
    ds = planted().assign_coords(
        feature_name=("feature", ["twin" if i in (7, 50, 123) else f"g{i}" for i in range(400)])
    )
    result = gs.fit(ds, "y", test="year > 2017", **QUICK)
    assert result.model.features == ("twin", "twin")
    result.save(tmp_path)
    assert (tmp_path / "report.html").exists()
    tested = result.predictions.set == "test"
    np.testing.assert_allclose(
        gs.load_model(tmp_path).predict(ds).p_R[tested], result.predictions.p_R[tested]
    )


def test_bytes_are_decoded():
    ds = planted()
    ds = ds.assign_coords({name: ds[name].astype("S") for name in ("y", "feature_name", "sample")})
    result = gs.fit(ds, "y", **QUICK)
    assert (result.model.classes, result.predictions["sample"][0]) == (("S", "R"), "s0")
    assert planted().feature_name.values[7] in result.model.features
