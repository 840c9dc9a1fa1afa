"""MICs, ordered classes and survival against R, and through the whole workflow."""

import json
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import genoscale as gs
from genoscale.families.base import Predicted
from genoscale.families.cox import Cox
from tests.data import dataset, planted
from tests.tools import needs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3)) + np.array([0, 2, 0])
SIGNAL, WEIGHTS = X @ [1.5, -1, 0.3], RNG.integers(1, 4, 200).astype(float)
DILUTIONS = np.ceil(SIGNAL + RNG.normal(0, 0.8, 200))
MICS = [">2" if one > 1 else "<=0.06" if one <= -4 else f"{2**one:g}" for one in DILUTIONS]
TIMES = np.column_stack([np.floor(3 * RNG.exponential(np.exp(-SIGNAL / 2 - 1))), RNG.random(200) < 0.7])
GRADES = np.digitize(SIGNAL + RNG.logistic(size=200), [-4, -2, 0])
IN_R = {
    "mic": (
        lambda: gs.SparseRegressor(3, family="mic"),
        MICS,
        [
            np.where(DILUTIONS <= -4, np.nan, np.minimum(DILUTIONS - 1, 1)),
            np.where(DILUTIONS > 1, np.nan, np.maximum(DILUTIONS, -4)),
        ],
        "m <- survreg(Surv(y0, y1, type='interval2') ~ a + b + c, d, w, dist='gaussian');"
        "out <- c(coef(m)[-1], coef(m)[1], 1 / m$scale)",
    ),
    "cox": (
        lambda: gs.SparseRegressor(3, family="cox"),
        TIMES,
        TIMES.T,
        "m <- coxph(Surv(y0, y1) ~ a + b + c, d, w);"
        "out <- c(coef(m), -sum(coef(m) * colSums(d[1:3] * d$w)) / sum(d$w))",
    ),
    "ordinal": (
        lambda: gs.SparseClassifier(3, family="ordinal", ridge=0),
        GRADES,
        [GRADES],
        "m <- polr(factor(y0) ~ a + b + c, d, w, control=list(reltol=1e-14));"
        "out <- c(coef(m), -m$zeta[1], m$zeta[-1] - m$zeta[1])",
    ),
}


@needs("Rscript")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("family", IN_R)
def test_coefficients_and_likelihoods_equal_rs(family, weighted, tmp_path):
    make, y, columns, code = IN_R[family]
    weights = WEIGHTS if weighted else np.ones(200)
    pd.DataFrame(X, columns=[*"abc"]).assign(
        w=weights, **{f"y{i}": one for i, one in enumerate(columns)}
    ).to_csv(tmp_path / "d", index=False)
    script = f"library(survival); library(MASS); d <- read.csv('d'); {code}; cat(format(c(out, logLik(m)), digits=12))"
    *expected, likelihood = map(
        float, subprocess.check_output(["Rscript", "-e", script], cwd=tmp_path).split()
    )
    model = make().fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(
        np.hstack([model.coef_.ravel(), model.intercept_, model.extras_]), expected, rtol=2e-5
    )
    # A weighted partial likelihood is defined up to a constant.
    constant = weights @ (TIMES[:, 1] * np.log(weights)) if family == "cox" else 0
    assert model.path_.fits[0][0].loss + constant == pytest.approx(-likelihood, rel=1e-7)


@pytest.mark.parametrize("family", IN_R)
def test_the_search_finds_the_best_pair_and_scores_itself(family):
    make, y, _, _ = IN_R[family]
    wide = np.hstack([X, np.random.default_rng(1).normal(size=(200, 3)) + X[:, :1]])
    losses = {
        pair: make().set_params(sparsity=2).fit(wide[:, pair], y).path_.fits[0][0].loss
        for pair in combinations(range(6), 2)
    }
    assert tuple(make().set_params(sparsity=2).fit(wide, y).support_) == min(losses, key=losses.get)
    noisy = np.hstack([X, np.random.default_rng(2).normal(size=(200, 300))])
    model = make().set_params(sparsity=range(8)).fit(noisy, y)
    assert {0, 1} <= set(model.support_) <= {0, 1, 2}
    assert model.score(noisy, y) > {"mic": 0.9, "cox": 0.7, "ordinal": 0.45}[family]


def test_concordance_equals_a_count_of_pairs():
    risks, folds = SIGNAL.round(), np.arange(200) % 3
    (t, e), w = TIMES.T, WEIGHTS
    pairs = (
        np.outer(w * e, w) * ((t[:, None] < t) | ((t[:, None] == t) & (e == 0))) * (folds[:, None] == folds)
    )
    expected = (pairs * (1 + np.sign(risks[:, None] - risks)) / 2).sum() / pairs.sum()
    assert Cox().scores(Predicted(TIMES, risks[:, None], folds), w[None], False)[
        None, "concordance"
    ] == pytest.approx(expected)


def test_a_class_that_a_training_set_lacks_gets_almost_no_probability():
    model = gs.SparseClassifier(2, family="ordinal").fit(X, GRADES, sample_weight=GRADES != 1)
    assert 0 <= model.predict_proba(X)[:, 1].min() <= model.predict_proba(X)[:, 1].max() < 1e-3
    named = gs.SparseClassifier(2, family="ordinal").fit(X, np.array([*"SIRR"])[GRADES])
    assert named.predict(np.array([[-9, 0, 0], [-0.7, 2, 0], [9, 0, 0]])).tolist() == [*"SIR"]


@pytest.fixture(scope="module")
def ds():
    ds, rng = planted(n_samples=240), np.random.default_rng(0)
    signal = 4 * ds.counts.values[7].astype(float) + 3 * ds.counts.values[123]
    columns = {
        "mic": [
            "<=0.03" if one <= -5 else ">4" if one > 2 else f"{2**one:.2g}"
            for one in np.ceil(signal - 5.5 + rng.normal(0, 0.5, 240))
        ],
        "grade": np.array([*"SIR"])[np.digitize(signal + rng.logistic(size=240) / 2, [1.5, 3.5])],
        "time": rng.exponential(np.exp(-signal / 2)).round(2),
        "dead": np.where(rng.random(240) < 0.8, "Dead", "alive"),
        "w": rng.uniform(0.5, 2, 240),
    }
    return ds.assign_coords({name: ("sample", values) for name, values in columns.items()})


@pytest.mark.parametrize(
    ("target", "options", "metric", "least"),
    [
        ("mic", ["--breakpoints", "0.06,2"], "essential_agreement", 0.95),
        ("grade", ["--family", "ordinal"], "auc", 0.85),
        ("time", ["--event", "dead"], "concordance", 0.72),
    ],
)
def test_the_whole_workflow(ds, run, target, options, metric, least):
    gs.convert(ds.counts, "store")
    ds.drop_vars(["counts", "feature_name"]).to_dataframe().to_csv("labels.csv")
    data = "store", "--metadata", "labels.csv"
    common = *data, "--target", target, *options, "--top", 30, "--sparsity", "0-4", "--weights", "w"
    run("fit", *common, "--covariates", "year", "--groups", "lineage", "--test", "year > 2017", "-o", "run")
    result = gs.load_run("run")
    assert set(result.model.features) == set(ds.feature_name.values[[7, 123]])
    assert result.metrics["cv"][metric] > least
    assert result.metrics["cv"]["better_than_chance"]
    result.save("again")
    assert Path("again/report.html").read_text().count("<img") >= 6
    run("evaluate", "run", *data, "--where", "year > 2017", "--weights", "w", "-o", "check")
    assert json.loads(Path("check/metrics.json").read_text())["test"][metric] == pytest.approx(
        result.metrics["test"][metric]
    )
    assert Path("check/report.html").exists()
    run(
        "sweep",
        *common,
        "--select",
        "ebic",
        "--model",
        "subset",
        "--model",
        "random-forest",
        "--grid",
        "n_estimators=5",
        "--folds",
        3,
        "-o",
        "sweep",
    )
    assert (pd.read_table("sweep/sweep.tsv")[metric] > least - 0.1).all()
    found = gs.associate(ds, target, family=result.model.family, event="dead" if target == "time" else None)
    assert found.associations.order[0] in (7, 123)


def test_mics_are_called_in_milligrams_with_their_errors(ds):
    result = gs.fit(ds, "mic", sparsity=2, breakpoints=(0.06, 2))
    table, scores = result.predictions, result.metrics["cv"]
    assert set(np.log2(table.prediction)) <= set(range(-5, 4))
    assert (
        table.category.tolist()
        == np.select([table.prediction <= 0.0625, table.prediction >= 2], [*"SR"], "I").tolist()
    )
    values = table.observed.str.lstrip("<=>").astype(float) * np.where(table.observed.str[0] == ">", 2, 1)
    truth = np.select([values <= 0.0625, values >= 2], [*"SR"], "I")
    assert scores["essential_agreement"] == pytest.approx(
        (np.abs(np.log2(values / table.prediction)) < 1.01).mean()
    )
    assert scores["categorical_agreement"] == pytest.approx((truth == table.category).mean())
    assert scores["minor_error"] == pytest.approx(((truth == "I") != (table.category == "I")).mean())
    assert scores["very_major_error"] == (table.category[truth == "R"] == "S").mean()


@pytest.mark.parametrize(
    ("values", "family"),
    [
        ([0.06, 0.064, 0.25, 1, 4, 32], "mic"),
        ([0.023, 0.094, 0.38, 1.5, 6, 16], "mic"),
        (["<= 0,5", "1", "2", "0.25/4", "≥8", "> 4/76"], "mic"),
        ([1.5, 2.1, 2.9, 4.4, 7, 9], "gaussian"),
        ([-2.5, -1, 0, 1, 2, 4], "gaussian"),
    ],
)
def test_a_dilution_series_is_recognised(values, family):
    assert (
        gs.fit(
            planted(n_samples=126).assign_coords(y=("sample", values * 21)), "y", sparsity=1, top=5
        ).model.family
        == family
    )


@pytest.mark.parametrize(
    ("columns", "options", "phrase"),
    [
        ({"y": ["0", "1", ">2"]}, {"family": "mic"}, "'0' .first in the sample 's0'"),
        ({"y": ["<=1", ">1", ">1"]}, {"family": "mic"}, "Every value"),
        ({"y": [1, 2, 4]}, {"breakpoints": "2,1"}, "--breakpoints takes"),
        ({"y": [1, -2, 3], "e": [1, 1, 0]}, {"event": "e"}, "is -2 in the sample 's1'"),
        ({"y": [1, 2, 3], "e": [0, 0, 0]}, {"event": "e"}, "no events"),
        ({"y": [1, 2, 3], "e": [1, 2, 1]}, {"event": "e"}, "holds '2'"),
        ({"y": [1, 2, 3]}, {"family": "cox"}, "needs --event"),
        (
            {"y": [1, 2, 3], "e": [1, 1, 0]},
            {"event": "e", "family": "gaussian"},
            "--event is for --family cox",
        ),
        ({"y": [*"abc"]}, {"family": "ordinal"}, "lowest first"),
        ({"y": [*"aab"], "w": [1, -1, 1]}, {"weights": "w"}, "'-1' in the sample 's1'"),
    ],
)
def test_impossible_values_are_named(columns, options, phrase):
    with pytest.raises(gs.GenoscaleError, match=phrase):
        gs.fit(dataset(np.eye(30), **{name: values * 10 for name, values in columns.items()}), "y", **options)


def test_classes_give_any_order(ds):
    for classes in (["R", "i", "S"], "R,I,S"):
        result = gs.fit(ds, "grade", family="ordinal", classes=classes, sparsity=2)
        assert (result.model.classes, set(result.features.favours)) == (("R", "I", "S"), {"R"})
