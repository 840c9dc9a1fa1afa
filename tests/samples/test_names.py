import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import genoscale as gs
from genoscale.samples.metadata import join
from genoscale.samples.names import respelled
from tests.data import planted
from tests.formats.helpers import save

NAMES = ["1-a", "2-b", "3-c", "4-d", "5-e"]


@pytest.mark.parametrize("form", ["{}.fasta", "/data/run/{}.sorted.bam", "{}_Abundance", "X{}"])
def test_names_are_joined_across_spellings(form):
    samples = [form.format(name.replace("-", ".") if form[0] == "X" else name) for name in NAMES]
    assert respelled(NAMES, samples) == dict(zip(NAMES, samples, strict=True))


def test_names_that_may_mean_other_samples_are_not_joined():
    assert not respelled([f"{name}_tumour" for name in NAMES], [f"{name}_normal" for name in NAMES])
    assert not respelled(["a-1", "a 1"], ["a.1", "b.2"])


def test_several_files_a_transposed_one_and_an_antibiogram(tmp_path):
    turned = save(tmp_path / "t.csv", "sample,a,b,c\nyear,2001,2002,2003\n")
    rows = "a,amp,Resistant,>=,32\nb,amp,Susceptible,=,1\nb,cip,Resistant,=,4\nc,cip,Susceptible,<=,0.5\n"
    long = save(
        tmp_path / "l.csv",
        "Genome,Antibiotic,Resistant Phenotype,Measurement Sign,Measurement Value\n" + rows,
    )
    table = join([turned, long], list("abc"), None)
    assert list(table.year.astype(int)) == [2001, 2002, 2003]
    assert list(table.amp.fillna("")) == ["Resistant", "Susceptible", ""]
    assert table.amp_mic["a"] == ">=32"


def test_a_query_applies_before_the_check_for_repeats():
    table = pd.DataFrame({"id": list("aabb"), "visit": [1, 2, 1, 2], "y": list("RSSR")})
    assert list(join(table, list("ab"), None, "visit == 2").y) == ["S", "R"]
    with pytest.raises(gs.GenoscaleError, match="'a'"):
        join(table, list("ab"), None)


@pytest.mark.parametrize("gap", ["-9", "missing", "not collected", "-"])
def test_marks_for_gaps_are_no_class(gap):
    ds = planted()
    labels = np.where(np.arange(150) < 20, gap, ds.y.values.astype(object))
    result = gs.fit(ds, labels)
    assert result.model.classes == ("S", "R")


def test_a_transposed_matrix_is_named():
    ds = planted()
    with pytest.raises(gs.GenoscaleError, match="transposed"):
        gs.fit(ds, "z", metadata=pd.DataFrame({"id": ds.feature_name.values, "z": np.arange(400) % 2}))


@pytest.mark.parametrize("form", ["frame", "anndata", "array", "sparse"])
def test_matrices_in_memory_give_the_same_model(form):
    import anndata

    ds = planted()
    frame = pd.DataFrame(ds.counts.values.T, ds.sample.values, [f"gene{i}" for i in range(400)])
    data, target = {
        "frame": lambda: (frame.assign(y=ds.y.values), "y"),
        "anndata": lambda: (anndata.AnnData(frame, obs=pd.DataFrame({"y": ds.y.values}, frame.index)), "y"),
        "array": lambda: (frame.to_numpy(), ds.y.values),
        "sparse": lambda: (scipy.sparse.csr_array(frame.to_numpy()), ds.y.values),
    }[form]()
    expected, result = gs.fit(ds, "y"), gs.fit(data, target)
    np.testing.assert_allclose(result.features.coefficient, expected.features.coefficient)
    assert list(result.model.predict(data).prediction) == list(expected.model.predict(ds).prediction)
    assert gs.screen(data, target, top=5).sizes["feature"] == 5
