"""Stores and models that releases wrote, from simulated data, open whole. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import genoscale as gs
from genoscale.cohort import Cohort
from genoscale.store.opening import open_zarr
from genoscale.store.reading import Store
from tests.data import reference_fisher

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture(params=sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def folder(request):
    return request.param


def test_the_store_opens_whole(folder):
    counts, metadata = (pd.read_table(folder / name, index_col=0) for name in ("counts.tsv", "metadata.tsv"))
    ds = gs.open(folder / "store.zarr")
    for opened in (ds, xr.open_zarr(folder / "store.zarr", consolidated=False)):
        np.testing.assert_array_equal(opened.counts, counts)
        assert list(opened.feature_name.values) == list(counts.index)
        assert list(opened.sample.values) == list(counts.columns)
    for name, column in metadata.items():
        assert ds[name].values.tolist() == column.tolist()
    for presence, values in {False: counts, True: counts > 0}.items():
        expected = reference_fisher(values, metadata.site.to_numpy())
        np.testing.assert_allclose(gs.fisher_score(ds, "site", presence=presence), expected, atol=1e-12)
    assert Cohort.of(folder / "store.zarr").matrix.damage() == []


@pytest.mark.parametrize("target", ["resistance", "site", "mic"])
def test_the_models_predict_as_they_did(folder, target):
    model, saved = (
        gs.load_model(folder / f"{target}.json"),
        json.loads((folder / f"{target}.json").read_text()),
    )
    assert [list(names) for names in model.equivalents] == [one["equivalents"] for one in saved["features"]]
    expected = pd.read_table(folder / f"{target}.calls.tsv")
    for source, metadata in [("store.zarr", None), ("counts.tsv", folder / "metadata.tsv")]:
        calls = model.predict(folder / source, metadata=metadata)
        pd.testing.assert_frame_equal(calls[expected.columns], expected, check_dtype=False)
        assert calls.reason.str.contains("format 1 cannot check").all() == (folder.name == "format-1")


def test_the_store_upgrades_and_takes_more_samples(folder, tmp_path):
    counts, before = pd.read_table(folder / "counts.tsv", index_col=0), gs.open(folder / "store.zarr")
    gs.convert(folder / "store.zarr", tmp_path / "new.zarr")
    assert isinstance(open_zarr(tmp_path / "new.zarr"), Store)
    xr.testing.assert_equal(gs.open(tmp_path / "new.zarr"), before)
    shutil.copytree(folder / "store.zarr", old := tmp_path / "old.zarr")
    gs.convert(counts.iloc[::-1, :2].add_prefix("more_").T, old, append=True)
    after = gs.open(old)
    np.testing.assert_array_equal(after.counts, np.hstack([counts, counts.iloc[:, :2]]))
    assert after.site.values[:-2].tolist() == before.site.values.tolist()
    assert not list(old.glob("derived/obs"))


@pytest.mark.parametrize("key", ["counts/c/0/0", "feature_name/c/0", "sample/c/0"])
@pytest.mark.parametrize("missing", [False, True])
def test_damage_to_the_store_is_still_noticed(folder, tmp_path, key, missing):
    path = shutil.copytree(folder / "store.zarr", tmp_path / "old.zarr") / key
    content = bytearray(path.read_bytes())
    content[30] ^= 1
    path.unlink() if missing else path.write_bytes(content)
    with pytest.raises(gs.GenoscaleError, match=key.split("/")[0]):
        gs.open(tmp_path / "old.zarr").compute()


def test_a_model_of_assemblies_calls_as_it_did():
    folder = FIXTURES / "format-2"
    model, expected = (
        gs.load_model(folder / "genomes.json"),
        pd.read_table(folder / "genomes.calls.tsv", keep_default_na=False),
    )
    pd.testing.assert_frame_equal(model.predict(folder / "segments.zarr"), expected, check_dtype=False)
    pd.testing.assert_frame_equal(
        model.predict(folder / "sample_00000.fa.gz"), expected[:1], check_dtype=False
    )
