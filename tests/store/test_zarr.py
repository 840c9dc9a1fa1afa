"""The store is Zarr through and through, and any Zarr is an input."""

import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import genoscale as gs
from genoscale.cohort import Cohort
from genoscale.output.folders import entries
from genoscale.store import layout
from genoscale.store.store_matrix import StoreMatrix
from tests.data import kmer_like, planted, reference_fisher, stored

QUICK = {"top": 40, "sparsity": "0-3", "folds": 3}


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MAX_CHUNK_FEATURES", 48)
    monkeypatch.setattr(layout, "MAX_SHARDS", 4)
    ds = planted()
    ward = pd.Categorical(np.arange(150) % 12)
    gs.convert(
        ds.assign_coords({"ward": ("sample", ward), "a/b": ("sample", ds.mic.values > 1)}),
        tmp_path / "s.zarr",
    )
    return tmp_path / "s.zarr"


def is_fast(data):
    return isinstance(Cohort.of(data).matrix, StoreMatrix)


def assert_same_fit(one, other, **options):
    found, expected = (gs.fit(data, "y", **QUICK | options) for data in (one, other))
    pd.testing.assert_frame_equal(found.features, expected.features)
    pd.testing.assert_frame_equal(found.predictions, expected.predictions)
    assert found.fasta() == expected.fasta() != ""


def test_every_file_belongs_to_an_array_that_zarr_reads(store):
    with warnings.catch_warnings(action="error"):
        group = zarr.open_group(store, mode="r")
        assert "presence" in str(group.tree())
        nodes = dict(group.members(max_depth=None))
        values = {name: node[...] for name, node in nodes.items() if isinstance(node, zarr.Array)}
    for name in entries(store):
        owner = name.split("/c/")[0].removesuffix("zarr.json").rstrip("/")
        assert owner in (values if "/c/" in name else {"", *nodes}), name
    counts = planted().counts.values
    bits = np.unpackbits(values["derived/presence"].view(np.uint8), axis=1, count=150, bitorder="little")
    np.testing.assert_array_equal(bits, counts > 0)
    np.testing.assert_array_equal(values["derived/total"], counts.sum(axis=0))
    np.testing.assert_array_equal(values["derived/present"], (counts > 0).sum(axis=0))
    assert values["derived/repeats"][:, 0].sum() == sum(len(np.unique(row[row > 1])) for row in counts)
    assert len(list(store.glob("derived/presence/c/*"))) < len(list(store.glob("counts/c/*")))


def test_copies_raise_no_warning_and_fit_to_the_same_model(store, tmp_path):
    with warnings.catch_warnings(action="error"):
        xr.open_zarr(store, consolidated=False).to_zarr(tmp_path / "copy", consolidated=False)
        shutil.make_archive(str(tmp_path / "zipped"), "zip", store)
    shutil.rmtree(shutil.copytree(store, tmp_path / "bare") / "derived")
    with warnings.catch_warnings(record=True) as caught:
        zarr.consolidate_metadata(shutil.copytree(store, tmp_path / "consolidated"))
    assert all("Consolidated metadata" in str(one.message) for one in caught)
    for name in ("copy", "zipped.zip", "bare", "consolidated"):
        assert is_fast(tmp_path / name) == (name == "consolidated")
        assert_same_fit(tmp_path / name, store, covariates="ward", where="`a/b` or year > 2011")
    with pytest.raises(gs.GenoscaleError, match="not a genoscale store"):
        gs.convert(store, tmp_path / "copy", overwrite=True)


def test_sample_variables_keep_their_types(store):
    table, ds = Cohort.of(store).table, planted()
    assert list(table["ward"].cat.categories) == list(map(str, range(12)))
    assert (table["year"].dtype, table["a/b"].dtype) == (np.int64, bool)
    assert table["mic"].tolist() == ds.mic.values.tolist()
    assert gs.fit(store, "ward", sparsity=0).model.family == "multinomial"
    assert gs.fit(gs.open(store), "ward", sparsity=0).model.family == "multinomial"


@pytest.mark.parametrize("whole", [False, True])
def test_a_variable_added_with_xarray_breaks_nothing_and_is_never_deleted(store, whole):
    added = {"mean": ("feature", np.arange(400.0)), "batch": ("sample", np.arange(150) % 2)}
    with warnings.catch_warnings(action="ignore"):
        (xr.open_zarr(store).assign(added) if whole else xr.Dataset(added)).to_zarr(store, mode="a")
    assert is_fast(store)
    assert not Cohort.of(store).matrix.damage()
    assert gs.open(store).batch.sum() == 75
    assert_same_fit(store, planted())
    with pytest.raises(gs.GenoscaleError, match="'batch', 'mean'"):
        gs.convert(planted(), store, overwrite=True)


@pytest.mark.parametrize("name", ["sample", "counts", "derived/presence", "derived"])
def test_altered_metadata_are_refused(store, name):
    path = store / name / "zarr.json"
    path.write_text(path.read_text().replace('"shape"', '"shapf"', 1))
    with pytest.raises(gs.GenoscaleError, match=f"{name}/zarr.json was altered"):
        gs.open(store)


def test_a_store_that_changes_under_a_reader_says_so(store):
    ds = gs.open(store)
    gs.convert(planted(1), store, overwrite=True)
    with pytest.raises(gs.GenoscaleError, match="has changed"):
        gs.screen(ds, "y")


@pytest.mark.parametrize(
    "choose",
    [
        lambda ds: ds.isel(sample=slice(140, 10, -1)),
        lambda ds: ds.sel(sample=ds.sample.values[::2]).isel(sample=slice(3, None)),
        lambda ds: ds.where(ds.year > 2011, drop=True).sortby("mic"),
        lambda ds: ds.where(lambda ds: ds.year > 2011, drop=True).where(ds.lineage < 10, drop=True),
        lambda ds: ds.isel(sample=ds.year > 2011).copy(deep=True),
    ],
)
def test_choosing_samples_keeps_the_fast_path(tmp_path, choose):
    chosen = choose(stored(tmp_path, planted(), (64, 100)))
    plain = chosen.compute()
    plain["counts"] = plain.counts.astype(np.uint8)
    assert is_fast(chosen)
    assert not is_fast(plain)
    assert_same_fit(chosen, plain)
    xr.testing.assert_allclose(gs.screen(chosen, "mic", top=9), gs.screen(plain, "mic", top=9), rtol=1e-14)
    np.testing.assert_array_equal(
        gs.class_moments(chosen, "site")["sum"], gs.class_moments(plain, "site")["sum"]
    )
    model = gs.fit(plain, "y", **QUICK).model
    pd.testing.assert_frame_equal(model.predict(chosen), model.predict(plain))


@pytest.mark.parametrize(
    "change",
    [
        lambda ds: ds.where(ds.year > 2011, 0),
        lambda ds: ds.where(ds.counts < 2, 5),
        lambda ds: ds.isel(sample=[*range(150), 0, 1]),
        lambda ds: ds.isel(sample=slice(100), feature=slice(None, None, -1)),
        lambda ds: (ds * 2).isel(sample=slice(100)),
        lambda ds: ds.roll(sample=1).isel(sample=slice(100)),
        lambda ds: ds.shift(sample=1, fill_value=0).sel(sample=ds.sample[:100]),
    ],
)
def test_anything_else_is_scored_from_its_own_values(tmp_path, change):
    changed = change(stored(tmp_path, planted(), (64, 100)))
    assert not is_fast(changed)
    expected = reference_fisher(changed.counts.values, changed.y.values)
    np.testing.assert_allclose(gs.fisher_score(changed, "y"), expected, 1e-9, 1e-15)


COUNTS = kmer_like(np.random.default_rng(0), 30, 12, np.int16) * (np.arange(30) >= 8)[:, None].astype(
    np.int16
)
GENES, CELLS = [f"g{i}" for i in range(30)], [f"c{i}" for i in range(12)]


def assert_holds(path, tmp_path, genes=GENES, cells=CELLS, **options):
    gs.convert(path, tmp_path / "converted", overwrite=True, **options)
    for ds in (gs.open(path, **options), gs.open(tmp_path / "converted")):
        np.testing.assert_array_equal(ds.counts, COUNTS)
        assert list(map(str, ds.sample.values)) == cells
        assert Cohort.of(ds).matrix.names(np.arange(30)).tolist() == genes


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_users_dataset_opens_and_converts(tmp_path, zarr_format):
    coordinates = {
        "who": np.array(CELLS, "S"),
        "what": GENES,
        "day": ("who", pd.date_range("2020-01-01", periods=12)),
    }
    ds = xr.Dataset({"x": (("who", "what"), COUNTS.T), "z": (("who", "what"), -COUNTS.T)}, coordinates)
    ds.chunk(what=8).to_zarr(path := tmp_path / "own", zarr_format=zarr_format)
    for options, message in [
        ({}, "'x', 'z'.*--variable"),
        ({"variable": "x"}, "--sample-dim.*'who' for the rows"),
    ]:
        with pytest.raises(gs.GenoscaleError, match=message):
            gs.convert(path, tmp_path / "converted", **options)
    assert_holds(path, tmp_path, variable="x", sample_dim="who")
    assert_holds(path, tmp_path, variable="x", feature_dim="what")
    assert Cohort.of(tmp_path / "converted").where("day >= '2020-01-10'").sum() == 3
    ds[["x"]].rename(who="sample").to_zarr(tmp_path / "usual", zarr_format=zarr_format)
    assert_holds(tmp_path / "usual", tmp_path)


def test_bare_arrays_open_and_convert(tmp_path):
    zarr.create_array(tmp_path / "bare", data=COUNTS.T, chunks=(5, 8))
    with pytest.raises(gs.GenoscaleError, match="12 rows and 30 columns"):
        gs.open(tmp_path / "bare")
    assert_holds(tmp_path / "bare", tmp_path, [*map(str, range(30))], [*map(str, range(12))], sample_dim=0)
    group = zarr.create_group(tmp_path / "group")
    for name, values in {
        "matrix": COUNTS,
        "samples": np.array(CELLS, "T"),
        "genes": np.array(GENES, "T"),
    }.items():
        group.create_array(name, data=values)
    assert_holds(tmp_path / "group", tmp_path)


@pytest.mark.filterwarnings("ignore")
def test_packed_values_are_unpacked_and_gaps_are_refused(tmp_path):
    ds = xr.Dataset({"counts": (("feature", "sample"), COUNTS * 1.0)}, {"feature": GENES, "sample": CELLS})
    packing = {"counts": {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}}
    ds.to_zarr(tmp_path / "packed", encoding=packing)
    assert_holds(tmp_path / "packed", tmp_path)
    ds.where(ds.feature != "g3").to_zarr(tmp_path / "gaps", encoding=packing)
    with pytest.raises(gs.GenoscaleError, match="'g3'"):
        gs.convert(tmp_path / "gaps", tmp_path / "s")
