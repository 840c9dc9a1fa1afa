from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genoscale as gs
from genoscale.report.page import result_page, sweep_page

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
AWKWARD = [
    "<script>alert(1)</script>",
    '"><blink>',
    r"$\nonsense{$",
    "_hidden",
    "耐性 --> \x07",
    "ACGT" * 1500,
]


def test_every_kind_of_run_has_a_whole_offline_report(any_result, read_page, tmp_path):
    any_result.save(tmp_path / "run")
    html = (tmp_path / "run" / "report.html").read_text("utf-8")
    page, model = read_page(html), any_result.model
    assert not page.links
    assert not page.tags & {"script", "link", "iframe"}
    assert "url(" not in html
    n_sets = len(any_result.metrics)
    expected = 2 + 2 * bool(model.features) + n_sets * (2 if model.classes else 1)
    assert html.count("<img") == expected + ("groups" in any_result.metrics["cv"])
    assert {"Choice of model size", "Screening scores"} <= set(page.images)
    assert all(name in page.text for name in model.features)
    scores = any_result.metrics["cv"]
    key = "auc" if model.classes else "r2"
    assert [float(word) for word in page.row("Nested cross-validation")[2].split() if word != "to"] == (
        pytest.approx([scores[key], *scores["intervals"][key]], abs=6e-4)
    )
    assert all(version in page.text for version in any_result.run["versions"].values())


def test_a_plot_that_fails_costs_only_the_report(fitted, tmp_path, monkeypatch, caplog):
    fitted("empty").save(tmp_path)
    monkeypatch.setattr("genoscale.report.selection_plots.scores", lambda result: 1 / 0)
    fitted("fixed").save(tmp_path, overwrite=True)
    assert gs.load_model(tmp_path).features == fitted("fixed").model.features
    assert not (tmp_path / "report.html").exists()
    assert "report.html could not be made" in caplog.text


def test_tables_hold_features_equivalents_classes_and_groups(fitted, read_page):
    result = fitted("binomial")
    page = read_page(result_page(result))
    rank = result.features["feature"].tolist().index("gene_0")
    _, name, favours, coefficient, *_, n_equivalent = page.row(str(rank + 1))
    assert (favours, n_equivalent) == ("R", "1")
    assert "gene_2" in name
    assert float(coefficient) == pytest.approx(result.features["coefficient"][rank], abs=6e-4)
    assert page.row("R")[1] == str(result.metrics["cv"]["classes"]["R"]["n"])
    assert page.row("L3")[1] == str(result.metrics["cv"]["groups"]["L3"]["n"])
    assert page.row("Test samples")[1] == str(result.metrics["test"]["n"])


def test_covariates_are_listed_with_their_coefficients(fitted, read_page):
    model = fitted("gaussian").model
    page = read_page(result_page(fitted("gaussian")))
    last = model.rule.covariates[1].terms[-1]
    assert float(page.row(last)[1]) == pytest.approx(model.rule.predictor.coefficients[2, 0], abs=6e-4)


def test_an_empty_model_says_so(fitted, read_page):
    assert "The model is empty" in read_page(fitted("empty")._repr_html_()).text


@pytest.mark.parametrize("n_classes", [0, 2, len(AWKWARD)])
def test_names_stay_text(n_classes, read_page, tmp_path):
    codes = np.arange(120) % len(AWKWARD)
    samples, target = [f"s{i}" for i in range(120)], "<script>$_$"
    counts = np.eye(len(AWKWARD), dtype=np.uint8)[codes]
    counts[np.random.default_rng(0).random(counts.shape) < 0.05] = 1
    names = [name.replace("\x07", "") for name in AWKWARD]
    gs.convert(pd.DataFrame(counts, samples, names), tmp_path / "store")
    labels = np.array(AWKWARD)[codes % n_classes] if n_classes else codes + 0.5
    groups = np.repeat(AWKWARD, 20)
    metadata = pd.DataFrame({"sample": samples, target: labels, "<blink>": groups})
    settings = {"sparsity": len(AWKWARD), "ridge": 1, "folds": 3, "refine": 0, "score_by": "<blink>"}
    sweep = gs.sweep(tmp_path / "store", target, metadata=metadata, out=tmp_path / "out", **settings)
    result = sweep.runs[target]
    report = (tmp_path / "out" / sweep.folders()[target] / "report.html").read_text("utf-8")
    others = [(tmp_path / "out" / "report.html").read_text("utf-8"), sweep._repr_html_()]
    for html in (report, result._repr_html_(), result.model._repr_html_(), *others):
        page = read_page(html)
        assert not page.tags & {"script", "blink"}
        assert target in page.text
    assert all(name in read_page(report).text for name in names)


def test_long_tables_are_cut_and_say_where_the_rest_is(fitted, read_page):
    result, names = fitted("forest"), tuple(f"kmer_{i}" for i in range(3000))
    features = result.features.sample(len(names), replace=True, random_state=0).assign(feature=names)
    many = tuple(tuple(f"{name}_twin_{i}" for i in range(25)) for name in names)
    rule = replace(result.rule, features=names, equivalents=many)
    pairs = pd.DataFrame({"feature": np.repeat(names, 25), "equivalent": np.ravel(many)})
    long = replace(result, rule=rule, features=features.assign(n_equivalent=25), equivalents=pairs)
    page = read_page(result_page(long))
    assert "The first 300 of 3,000 rows. All are in features.tsv" in page.text
    assert "and 15 more, in equivalents.tsv" in page.text
    assert "Feature importances (the first 30 of 3,000)" in page.images


@pytest.mark.parametrize("kind", ["empty", "forest"])
def test_a_restored_result_has_the_same_report(kind, fitted, read_page, tmp_path):
    fitted(kind).save(tmp_path / "cell")
    restored = gs.load_run(tmp_path / "cell")
    assert read_page(result_page(restored)).text == read_page(result_page(fitted(kind))).text


def test_notebook_forms_are_fragments_with_the_numbers(any_result, read_page):
    page, model = read_page(any_result._repr_html_()), any_result.model
    assert not page.tags & {"html", "body"}
    assert f"{any_result.metrics['cv']['auc' if model.classes else 'mae']:.3f}" in page.text
    page = read_page(model._repr_html_())
    for index, name in enumerate(model.features, -len(model.features)):
        row = next(row for row in page.rows if row[0].split()[0] == name)
        if "importance" not in any_result.features:
            assert list(map(float, row[1:])) == pytest.approx(
                model.rule.predictor.coefficients[index], abs=0.06
            )


def test_a_sweep_report_links_to_its_runs_and_names_its_failures(swept, read_page):
    sweep, out = swept
    page = read_page((out / "report.html").read_text("utf-8"))
    assert page.links == ["resistance/report.html", "mic/report.html"]
    assert "<b>absent failed" in page.text
    best = sweep.best.iloc[0]
    assert page.row("resistance")[page.row("Target").index("AUC")].startswith(f"{best['auc']:.3f} ±")
    assert len(page.images) == 2
    assert "among the sweep's 4 settings" in read_page((out / page.links[0]).read_text("utf-8")).text


def test_a_sweep_in_which_every_target_failed_has_a_report(files, read_page):
    def broken(moments):
        raise RuntimeError("no score")

    sweep = gs.sweep(files[0], "resistance", metadata=files[1], method=broken, top=5)
    for html in (sweep_page(sweep), sweep._repr_html_()):
        assert "no score" in read_page(html).text
    assert sweep.plot("targets").texts[-1].get_text() == "Every target failed."
