import json
import shlex

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import genoscale as gs
from genoscale.cli import main
from genoscale.report.page import result_page, sweep_page


def run_command(page):
    program, *arguments = shlex.split(page.code["command"].replace("\\\n", ""))
    assert program == "genoscale"
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    return stop.value.code


def run_call(page, **names):
    imports, call = page.code["call"].split("\n\n")
    exec(imports, names)
    return eval(call, names)


@pytest.mark.parametrize("kind", ["binomial", "gaussian", "forest"])
def test_the_command_and_the_call_repeat_the_run(kind, fitted, read_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = fitted(kind)
    page = read_page(result_page(result))
    assert not run_command(page)
    assert json.loads((tmp_path / "repeated" / "run.json").read_text())["settings"] == result.run["settings"]
    pd.testing.assert_frame_equal(run_call(page).predictions, result.predictions)


def test_what_only_python_can_say_gets_no_command(files, read_page):
    def gap(moments):
        return abs(moments.mean[0] - moments.mean[1])

    gap.__qualname__ = "gap"
    settings = {"method": gap, "model": DecisionTreeClassifier(max_depth=2), "top": 5, "folds": 2}
    result = gs.fit(files[0], "resistance", metadata=files[1], **settings)
    page = read_page(result_page(result))
    assert "command" not in page.code
    assert run_call(page, gap=gap, DecisionTreeClassifier=DecisionTreeClassifier).metrics == result.metrics


def test_a_dataset_is_repeated_from_python(files, read_page):
    ds = gs.open(*files).isel(sample=slice(150))
    result = gs.fit(ds, "mic", top=5, folds=3, sparsity=2)
    page = read_page(result_page(result))
    assert "command" not in page.code
    assert run_call(page, ds=ds).metrics == result.metrics


def test_a_sweep_over_models_is_repeated_with_no_cell_more_or_less(files, read_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"model": ["logistic", "subset"], "select": ["aic", "bic"], "grid": {"C": [0.5]}, "ridge": 2}
    sweep = gs.sweep(files[0], "resistance", metadata=files[1], top=5, folds=3, refine=0, **settings)
    page = read_page(sweep_page(sweep))
    assert not run_command(page)
    repeated = pd.read_csv("repeated/sweep.tsv", sep="\t")
    pd.testing.assert_frame_equal(repeated, sweep.table, check_dtype=False)
