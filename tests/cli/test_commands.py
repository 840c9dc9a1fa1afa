import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import genoscale as gs
from genoscale.api.demo import cause_of
from tests.data import planted

DATA = ["counts.zarr", "--metadata", "meta.csv"]


@pytest.fixture
def ds(run):
    ds = planted()
    ds = ds.assign_coords(
        sample=["=1+1", *ds.sample.values[1:]], y=("sample", ["+-"[y == "S"] for y in ds.y.values])
    )
    names = [f"=SUM(A{i})" if i == 7 else name for i, name in enumerate(ds.feature_name.values)]
    pd.DataFrame(ds.counts.values, names, ds.sample.values).to_csv("counts.tsv", sep="\t")
    ds.drop_dims("feature").to_dataframe().to_csv("meta.csv")
    run("convert", "counts.tsv", "counts.zarr")
    return ds


def test_the_main_job(run, ds):
    run("screen", *DATA, "--target", "y", "--top", 3, "--presence", "-o", "scores.tsv", "--workers", 1)
    scores = pd.read_table("scores.tsv")
    assert scores.score.tolist() == pytest.approx(
        sorted(gs.fisher_score(ds, "y", presence=True).values)[:-4:-1]
    )
    assert "'=SUM(A7)" in scores.feature.tolist()
    output = run(
        "fit",
        *DATA,
        "--target",
        "y",
        "--groups",
        "lineage",
        "--test",
        "year > 2017",
        "-o",
        "run",
        "--top",
        50,
    )
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert f"AUC {metrics['test']['auc']:.3f}" in output
    assert {"feature", "coefficient", "n_equivalent", "stability"} <= set(pd.read_table("run/features.tsv"))
    for source in ("counts.zarr", "counts.tsv"):
        run("predict", "run/model.json", source, "-o", "calls.tsv", "--overwrite")
        calls = pd.read_table("calls.tsv")
        assert list(calls) == ["sample", "prediction", "p_-", "p_+", "status", "reason"]
        assert calls["sample"][0] == "'=1+1"
        assert (calls.prediction == ds.y.values).mean() > 0.95


def test_info_counts_classes_by_group(run, ds):
    output = run("info", *DATA, "--target", "y", "--groups", "site", "--verify")
    rows = {line.split()[0]: line.split()[1:] for line in output.splitlines() if line}
    expected = pd.crosstab(ds.site.values, ds.y.values, margins=True)
    assert rows["palm"] == [str(count) for count in expected.loc["palm"]]
    assert rows["all"] == [str(count) for count in expected.loc["All"]]
    Path("counts.zarr/counts/c/0/0").unlink()
    assert "counts/c/0/0 is missing" in run("info", "counts.zarr", "--verify", fails=True)


def test_a_sweep_with_a_forest_and_a_failing_target(run, ds):
    options = ["--model", "subset", "--model", "random-forest", "--grid", "n_estimators=5", "--sparsity", 2]
    message = run(
        "sweep", *DATA, "--target", "y", "--target", "nope", "--top", 9, *options, "-o", "out", fails=True
    )
    assert "nope failed" in message
    assert pd.read_table("out/sweep.tsv").model.tolist() == ["subset", "random-forest"]


def test_outputs_are_kept_unless_they_are_ours_and_overwriting_is_asked_for(run, ds):
    screen, before = ["screen", *DATA, "--target", "y", "-o"], Path("meta.csv").read_text()
    run(*screen, "new/scores.tsv")
    assert "--overwrite" in run(*screen, "new/scores.tsv", fails=True)
    assert "not an output" in run(*screen, "meta.csv", "--overwrite", fails=True)
    assert "not an output" in run(
        "fit", *DATA, "--target", "y", "-o", "counts.zarr", "--overwrite", fails=True
    )
    assert Path("meta.csv").read_text() == before


def test_a_mistake_gives_one_line_and_no_output(ds):
    command = [sys.executable, "-m", "genoscale", "fit", *DATA, "--target", "mc", "-o", "run"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        "Error: The metadata has no column 'mc'. Did you mean 'mic'?\n",
    )
    assert not Path("run").exists()


def test_help_imports_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-Ximporttime", "-m", "genoscale", "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "predict" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "dask", "numba", "scipy"}


def test_the_demo_finds_what_it_planted(run):
    output = run("demo", "demo")
    alleles = json.loads(Path("demo/demo.json").read_text())["planted"]
    assert sorted(cause_of(one, alleles) for one in gs.load_model("demo/run").features) == sorted(alleles)
    assert all(name in output for name in alleles)
    assert "segments" in run("demo", "demo", "--overwrite")


def test_a_second_value_is_never_dropped(run, ds):
    message = run(
        "fit",
        *DATA,
        "--target",
        "y",
        "--test",
        "year == 2018",
        "--test=year == 2019",
        "-o",
        "run",
        fails=True,
    )
    assert "--test takes one value" in message
    grid = ["--model", "ridge", "--grid", "alpha=1", "--grid", "alpha=2,3", "--sparsity", 2]
    run("fit", *DATA, "--target", "mic", *grid, "-o", "run")
    assert pd.read_table("run/path.tsv").alpha.tolist() == [1, 2, 3]


def test_a_table_is_compressed_as_its_name_says(run, ds):
    for _ in range(2):
        run("screen", *DATA, "--target", "y", "--top", 4, "-o", "scores.tsv.gz", "--overwrite")
    assert len(pd.read_table("scores.tsv.gz", compression="gzip")) == 4
