"""The typed public surface, and the design's one owner for each idea."""

import ast
import inspect
import re
from collections import Counter
from pathlib import Path

import jedi
import numpy as np
import pandas as pd
import pytest
import typer

import genoscale as gs
from genoscale.cli import app
from genoscale.families import NAMES
from genoscale.results.record import TABLES
from genoscale.settings.fitting import Settings
from genoscale.settings.reading import Joining, Naming
from tests.data import planted

PACKAGE = Path(gs.__file__).parent


def test_fit_has_the_same_options_in_python_and_on_the_command_line():
    declared = vars(Joining()) | vars(Settings()) | vars(Naming())
    parameters = inspect.signature(gs.fit).parameters.values()
    assert {one.name: one.default for one in parameters if one.kind == one.KEYWORD_ONLY} == declared
    options = {one.name for one in typer.main.get_command(app).commands["fit"].params}
    assert options - set(declared) == {"store", "target", "out", "overwrite", "workers", "scheduler"}
    assert options > set(declared)


def test_an_editor_completes_names_and_keywords():
    def offered(code):
        script = jedi.Script(f"import genoscale as gs\n{code}", project=jedi.Project(PACKAGE.parent))
        return {one.name for one in script.complete()}

    assert offered("gs.") > {"open", "Result", "Model", "load_run", *gs.__all__}
    assert offered("gs.fit(ds, 'y', ") > {f"{name}=" for name in Settings.names()}
    assert (PACKAGE / "py.typed").exists()


@pytest.mark.parametrize(
    ("function", "wrong", "right"),
    [
        ("fit", "group", "groups"),
        ("sweep", "covariate", "covariates"),
        ("screen", "tops", "top"),
        ("convert", "sample_as_rows", "samples_as_rows"),
        ("open", "meta_data", "metadata"),
    ],
)
def test_a_mistyped_keyword_gets_a_suggestion(function, wrong, right):
    with pytest.raises(TypeError, match=f"Did you mean '{right}'") as caught:
        getattr(gs, function)("data", "y", **{wrong: 1})
    assert isinstance(caught.value, gs.GenoscaleError)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("code", {"test": "year > 2017", "groups": "lineage"}),
        ("mic", {"sparsity": 0}),
        ("site", {"model": "logistic"}),
    ],
)
def test_a_saved_run_loads_as_it_was(tmp_path, target, options):
    ds = planted()
    codes = np.where(np.arange(150) < 5, None, np.where(ds.y == "R", "01", "=1"))
    ds = ds.assign_coords(sample=[f"{i:03}" for i in range(150)], code=("sample", codes))
    ds = ds.assign_coords(
        feature_name=("feature", [{7: "NA", 123: "1e5"}.get(i, f"={i}") for i in range(400)])
    )
    result = gs.fit(
        ds,
        target,
        **{"top": 20, "sparsity": [1, 2], "folds": 3, "family": None if target == "mic" else "multinomial"}
        | options,
    )
    result.save(tmp_path)
    loaded = gs.load_run(tmp_path)
    assert isinstance(loaded, gs.Result)
    assert isinstance(loaded.model, gs.Model)
    for name in TABLES:
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(result, name), check_dtype=False, check_exact=True
        )
    np.testing.assert_equal(loaded.metrics, result.metrics)
    assert (loaded.run, repr(loaded)) == (result.run, repr(result))
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again/report.html").exists()


def test_each_class_name_has_one_meaning():
    trees = [ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")]
    names = Counter(
        node.name.lstrip("_") for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_families_know_their_names():
    comparison = re.compile(rf"""(==|!=| in) \(?["']({"|".join(NAMES)})["']""")
    files = [path for pattern in ("*.py", "*.html") for path in PACKAGE.rglob(pattern)]
    assert [path.name for path in files if comparison.search(path.read_text("utf-8"))] == []
