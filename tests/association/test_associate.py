"""The mixed model against GEMMA, dense algebra and SciPy."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import genoscale as gs
from genoscale.association import record, tails
from genoscale.association.mixed import MixedModel
from genoscale.simulate import Population
from tests.data import dataset, stored
from tests.tools import needs


@pytest.fixture(scope="module")
def ds():
    population, rng = Population(150, 3000, seed=3), np.random.default_rng(0)
    counts, age = population.block(0, 3000)[1], rng.normal(50, 9, 150)
    amount = (
        1.5 * population.causes[0]
        + 0.1 * rng.normal(size=300) @ counts[:300]
        + 0.05 * age
        + rng.normal(0, 0.6, 150)
    )
    return dataset(
        counts,
        amount=amount,
        age=age,
        y=np.where(amount > np.median(amount), "R", "S"),
        ward=np.array([*"abc"] * 50),
    )


def presence(ds, table):
    return (ds.counts.values[table.order] > 0).astype(float)


def test_each_pattern_in_the_range_is_tested_once_on_any_path(ds, tmp_path):
    result = gs.associate(ds, "amount", min_prevalence=0.05)
    table, everything = result.associations, pd.DataFrame(ds.counts.values > 0)
    expected = everything[everything.mean(axis=1).between(0.05, 0.95)].value_counts()
    assert sorted(table.n_equivalent + 1) == sorted(expected)
    assert list(table)[:6] == ["feature", "beta", "se", "p", "prevalence", "n_equivalent"]
    assert table.p.is_monotonic_increasing
    values = presence(ds, table)
    np.testing.assert_allclose(table.prevalence, values.mean(axis=1))
    values -= values.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(result.kinship, values.T @ values / len(values), atol=1e-12)
    assert result.metrics["threshold"] == 0.05 / len(table)
    other = gs.associate(
        stored(tmp_path / "store", ds, chunks=(256, 150)), "amount", min_prevalence=0.05
    ).associations
    pd.testing.assert_frame_equal(
        other.sort_values("order", ignore_index=True),
        table.sort_values("order", ignore_index=True),
        rtol=1e-3,
        atol=1e-5,
    )


def test_the_best_hit_equals_a_dense_restricted_fit(ds):
    result = gs.associate(ds, "amount", covariates="age")
    best, y = result.associations.iloc[0], ds.amount.values
    X = np.column_stack([np.ones(150), ds.age, presence(ds, result.associations)[0]])

    def fit(log_ratio):
        V = np.exp(log_ratio) * result.kinship.to_numpy() + np.eye(150)
        information = X.T @ np.linalg.solve(V, X)
        beta = np.linalg.solve(information, X.T @ np.linalg.solve(V, y))
        squares = (y - X @ beta) @ np.linalg.solve(V, y - X @ beta)
        deviance = np.linalg.slogdet(V)[1] + np.linalg.slogdet(information)[1] + 147 * np.log(squares)
        return deviance, beta[-1], np.sqrt(squares / 147 * np.linalg.inv(information)[-1, -1])

    _, beta, se = fit(optimize.minimize_scalar(lambda one: fit(one)[0], bounds=(-11, 11)).x)
    assert (best.beta, best.se) == pytest.approx((beta, se), rel=1e-3)
    assert best.p == pytest.approx(stats.f.sf((beta / se) ** 2, 1, 147), rel=1e-2)
    assert best.order == Population(150, 3000, seed=3).cause_positions[0]


@needs("gemma")
@pytest.mark.parametrize("target", ["amount", "y"])
def test_p_values_equal_gemmas(ds, tmp_path, target):
    result = gs.associate(ds, target, covariates=["age", "ward"])
    table = result.associations
    rows = (f"{i},A,T,{','.join(map(str, row))}\n" for i, row in enumerate(presence(ds, table)))
    (tmp_path / "geno").write_text("".join(rows))
    covariates = np.column_stack([np.ones(150), ds.age, ds.ward == "b", ds.ward == "c"])
    for name, values in {
        "pheno": ds.amount if target == "amount" else ds.y == "R",
        "k": result.kinship,
        "c": covariates,
    }.items():
        np.savetxt(tmp_path / name, values)
    subprocess.run(
        ["gemma", "-g", "geno", "-p", "pheno", "-k", "k", "-c", "c", "-notsnp", "-lmm", "4"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    theirs = pd.read_table(tmp_path / "output/result.assoc.txt", index_col="rs")
    np.testing.assert_allclose(table.p_wald.dropna(), theirs.p_wald[table.p_wald.notna()], rtol=5e-3)
    refitted = table.test == "wald"
    assert refitted.any()
    np.testing.assert_allclose(table.p_score, theirs.p_score, rtol=5e-3)
    np.testing.assert_allclose(
        table.loc[refitted, ["p", "beta", "se"]], theirs.loc[refitted, ["p_wald", "beta", "se"]], rtol=5e-3
    )
    log = (tmp_path / "output/result.log.txt").read_text()
    assert result.metrics["heritability"] == pytest.approx(
        float(log.split("null model = ")[3].split()[0]), abs=1e-3
    )


def test_many_tests_take_a_triangle_that_gives_the_same_results():
    rng = np.random.default_rng(0)
    values = rng.integers(2, size=(400, 600)).astype(np.uint8)
    model = MixedModel.of(
        np.cov(values.T), rng.normal(size=600) + values[:50].sum(axis=0), rng.normal(size=(600, 2))
    )
    assert len(model.scorer(10**6).panels) == 3
    np.testing.assert_allclose(model.scorer(10**6)(values), model.scorer(1)(values), rtol=1e-4)


def test_tails_equal_scipys_and_do_not_underflow():
    statistics = np.array([0.1, 4, 90, 2000, 1e5])
    found = tails.f_tail(statistics, 600)
    np.testing.assert_allclose(found[:4], stats.f.logsf(statistics[:4], 1, 600))
    x = 600 / (600 + 1e5)
    exact = 300 * np.log(x) + np.log(special.hyp2f1(300, 0.5, 301, x) / 300) - special.betaln(300, 0.5)
    assert found[-1] == pytest.approx(exact, rel=1e-6)
    assert found[-1] < -1500


@pytest.mark.parametrize("turned", [False, True])
def test_a_rare_feature_in_few_cases_gets_fishers_p_value(turned):
    rng, y = np.random.default_rng(0), np.arange(400) < 20
    counts = (rng.random((200, 400)) < 0.5).astype(np.uint8)
    counts[0] = np.isin(np.arange(400), [0, 1, 2, 3, 50, 60]) ^ turned
    row = (
        gs.associate(dataset(counts, y=y), "y", kinship=np.eye(400))
        .associations.query("feature == 'f0'")
        .iloc[0]
    )
    assert (row.test, row.p_wald < 1e-10) == ("exact", True)
    assert row.p == pytest.approx(2 * stats.fisher_exact([[4, 2], [16, 378]], "greater").pvalue, rel=1e-2)


def test_a_perfect_marker_has_a_tiny_p_that_is_not_zero(tmp_path):
    counts = (np.random.default_rng(0).random((50, 300)) < 0.5).astype(np.uint8)
    gs.associate(dataset(counts, y=counts[7]), "y").save(tmp_path / "out")
    best = pd.read_table(tmp_path / "out/associations.tsv").iloc[0]
    assert (best.feature, best.p > 0, best.minus_log10_p > 400) == ("f7", True, True)


def test_a_kinship_file_is_matched_by_name(ds, tmp_path):
    own = gs.associate(ds, "amount", where="ward != 'a'")
    own.save(tmp_path / "out")
    named = own.kinship.iloc[::-1, np.random.default_rng(0).permutation(100)]
    named.to_csv(tmp_path / "named.csv")
    named.to_csv(tmp_path / "r.tsv", sep="\t", index_label=False)
    np.savetxt(tmp_path / "gemma.txt", own.kinship, delimiter="\t")
    for given in (
        named,
        *(tmp_path / name for name in ("named.csv", "r.tsv", "gemma.txt", "out/kinship.npy")),
    ):
        found = gs.associate(ds, "amount", where="ward != 'a'", kinship=given).associations
        np.testing.assert_allclose(found.p, own.associations.p, rtol=1e-3)
    with pytest.raises(gs.GenoscaleError, match="no row and column for 's0'"):  # as many samples, but others
        gs.associate(ds, "amount", where="ward != 'b'", kinship=tmp_path / "out/kinship.npy")
    for given, phrase in (
        (named, "no row and column for 's0'"),
        (np.eye(7), "7 rows"),
        (1 - np.eye(150), "distances"),
    ):
        with pytest.raises(gs.GenoscaleError, match=phrase):
            gs.associate(ds, "amount", kinship=given)


def test_what_cannot_be_tested_is_refused_before_the_scan(ds, monkeypatch):
    monkeypatch.setattr(record, "Tested", None)
    with pytest.raises(gs.GenoscaleError, match="3 classes"):
        gs.associate(ds, "ward")
    with pytest.raises(gs.GenoscaleError, match="only names"):
        gs.associate(ds, "y", reference="any.gff")
    monkeypatch.setattr(record, "MAX_SAMPLES", 100)
    with pytest.raises(gs.GenoscaleError, match="100 samples"):
        gs.associate(ds, "y")


def test_the_command_writes_a_report_that_repeats_it(ds, run):
    gs.convert(ds, "store")
    ds[["y", "age"]].to_dataframe().to_csv("labels.csv")
    assert "Heritability" in run(
        "associate", "store", "--metadata", "labels.csv", "--target", "y", "--covariates", "age", "-o", "out"
    )
    assert json.loads(Path("out/metrics.json").read_text())["classes"] == {"S": 75, "R": 75}
    page = Path("out/report.html").read_text()
    assert all(
        text in page for text in ("Manhattan", "QQ plot", "genoscale associate store", "--covariates age")
    )
