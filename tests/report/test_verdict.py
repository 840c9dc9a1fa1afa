import json
import zipfile
from hashlib import sha256

import numpy as np
import pytest
from bs4 import BeautifulSoup

import genoscale as gs
from genoscale.report.page import result_page
from genoscale.report.text import distinct
from tests.data import planted


def test_the_top_says_how_good_what_is_used_and_what_to_doubt():
    ds = planted()
    labels = np.where(np.arange(150) % 30 == 0, np.nan, ds.y.values == "R")
    ds = ds.assign_coords(z=("sample", labels), late=("sample", (np.arange(150) > 130) & (labels == 1)))
    result = gs.fit(ds, "z", where="year > 2010", test="late", groups="lineage", top=30)
    page = BeautifulSoup(result_page(result), "html.parser")
    top, chosen = " ".join(page.header.text.split()), ds.year.values > 2010
    held_out = result.predictions.query("set == 'cv' and observed == '1'")
    assert f"{(held_out.prediction == '1').mean():.0%} of those labelled 1" in top
    assert result.features.feature[0] in top
    assert f"{(~chosen).sum()} do not meet the condition year > 2010" in top
    assert f"{np.isnan(labels[chosen]).sum()} have no label" in top
    for phrase in ("test samples share their lineage", "all have the same z", "95% interval"):
        assert phrase in top
    assert "z = 1" in page.find(id="features").text
    assert page.find(id="fasta").text.split()[1::2] == list(result.features.feature)


def test_a_run_in_a_sweep_links_back(tmp_path):
    gs.sweep(planted(), "y", top=[5, 9], sparsity="0-2", out=tmp_path / "sweep")
    assert 'href="../report.html"' in (tmp_path / "sweep/y/report.html").read_text()


def test_long_names_keep_what_differs():
    taxa = [
        f"k__Bacteria|p__Firmicutes|g__Lactobacillus|s__Lactobacillus_{one}" for one in ("iners", "gasseri")
    ]
    assert distinct(taxa, 33) == ["…s__Lactobacillus_iners", "…s__Lactobacillus_gasseri"]
    sites = [f"a rather long start {middle} and a rather long end" for middle in ("left", "right", "rigid")]
    assert len(set(short := distinct(sites, 20))) == 3
    assert max(map(len, short)) <= 20


def test_an_estimator_of_another_scikit_learn_names_both_versions(tmp_path):
    import sklearn

    gs.fit(planted(), "y", model="logistic", sparsity=2, top=5).save(run := tmp_path / "run")
    with zipfile.ZipFile(run / "model.skops") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["schema.json"] = files["schema.json"].replace(sklearn.__version__.encode(), b"0.9.1")
    files["schema.json"] = files["schema.json"].replace(b'"coef_"', b'"weights_"')
    with zipfile.ZipFile(run / "model.skops", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    model = json.loads((run / "model.json").read_text())
    model["estimator"]["sha256"] = sha256((run / "model.skops").read_bytes()).hexdigest()
    (run / "model.json").write_text(json.dumps(model))
    with pytest.raises(gs.GenoscaleError, match=rf"0\.9\.1, and scikit-learn {sklearn.__version__}"):
        gs.load_model(run)
