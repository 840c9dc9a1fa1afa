"""Stores and models that releases wrote, from simulated data, open whole. Never regenerate these files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import genoscale as gs
from genoscale.store.matrix import StoreMatrix
from genoscale.store.read import Store
from tests.data import reference_fisher

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).with_name("fixtures").glob("format-*")), ids=lambda path: path.name
)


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
    assert StoreMatrix(Store.open(folder / "store.zarr")).damage() == []


@pytest.mark.parametrize("target", ["resistance", "site", "mic"])
def test_the_models_predict_as_they_did(folder, target):
    model, saved = (
        gs.load_model(folder / f"{target}.json"),
        json.loads((folder / f"{target}.json").read_text()),
    )
    assert [list(names) for names in model.equivalents] == [one["equivalents"] for one in saved["features"]]
    expected = pd.read_table(folder / f"{target}.calls.tsv")
    for source, metadata in [("store.zarr", None), ("counts.tsv", folder / "metadata.tsv")]:
        pd.testing.assert_frame_equal(
            model.predict(folder / source, metadata=metadata), expected, check_dtype=False
        )
