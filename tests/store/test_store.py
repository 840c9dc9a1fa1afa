import json
import pickle
import shutil

import numpy as np
import pytest
import xarray as xr
import zarr

import genoscale as gs
from genoscale.store.layout import Layout, smallest_dtype
from genoscale.store.opening import open_zarr
from genoscale.store.packed import Packed
from genoscale.store.store_matrix import StoreMatrix
from tests.data import dataset, kmer_like, planted, reference_fisher, stored


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "i1", "i4", "f4", "f8"])
def test_plain_xarray_reads_every_dtype(tmp_path, dtype):
    counts = kmer_like(np.random.default_rng(0), 45, 70, dtype)
    counts[-1, -1] = np.iinfo(dtype).max if counts.dtype.kind != "f" else -0.1
    names = ["<é>", "", "a b,c" * 20_000, *map(str, range(42))]
    ours = stored(tmp_path, dataset(counts, names))
    assert StoreMatrix(open_zarr(tmp_path)).names(np.arange(45)[::-1]).tolist() == names[::-1]
    for ds in (xr.open_zarr(tmp_path, consolidated=False), ours):
        assert ds.counts.dtype == dtype
        np.testing.assert_array_equal(ds.counts.values, counts)
        assert list(ds.feature_name.values) == names
        assert ds.feature_name.chunks
        assert list(ds.indexes) == ["sample"]


def test_bits_unpack_to_the_counts(tmp_path):
    counts = kmer_like(np.random.default_rng(1), 64, 130, np.uint32)
    counts[3, :4] = [258, 2, 514, 70_000]  # values that share their low byte
    counts[48:] = np.random.default_rng(2).integers(0, 1000, (16, 130))
    stored(tmp_path, dataset(counts))
    store = open_zarr(tmp_path)
    assert [isinstance(store.fastest(block), Packed) for block in range(4)] == [True, True, True, False]
    rows, samples = np.array([0, 3, 17, 30, 31, 50]), np.array([0, 2, 3, 64, 129])
    np.testing.assert_array_equal(
        StoreMatrix(store).gather(rows, samples).compute(), counts[rows][:, samples]
    )


@pytest.mark.parametrize("shape", [(12_103_121, 2874), (30_000, 100_000), (1, 1), (10**7, 50), (1000, 10**6)])
def test_blocks_are_bounded_and_barely_padded(shape):
    layout = Layout.plan(*shape, np.uint8)
    assert layout.chunk_features * shape[1] <= 2**25
    assert layout.n_blocks * layout.chunk_features - shape[0] <= 8 * layout.n_blocks
    assert layout.span(layout.n_blocks - 1)[1] == shape[0]
    assert layout.tiles[-1].stop == shape[1]


@pytest.mark.parametrize("values", [[255], [256], [-129], [2**32], [2.0**63], [1e30], [2**24 + 0.5], [-0.0]])
def test_smallest_dtype_is_exact(values):
    values = np.array(values)
    assert values.astype(smallest_dtype(values)).tolist() == values.tolist()


def damage(path, how):
    content = path.read_bytes()
    if how == "missing":
        path.unlink()
    elif how == "cut":
        path.write_bytes(content[: len(content) // 2])
    elif how == "swapped":
        shutil.copy(path.parents[1] / "0" / "0" if path.name == "0" else path.with_name("0"), path)
    else:
        path.write_bytes(content[:20] + bytes([content[20] ^ 4]) + content[21:])


@pytest.mark.parametrize("how", ["missing", "cut", "altered", "swapped"])
@pytest.mark.parametrize(
    "key", ["counts/c/1/0", "derived/presence/c/1/0", "derived/repeats/c/1/0", "feature_name/c/1"]
)
def test_damage_is_named_on_every_path_that_reads_it(tmp_path, key, how):
    ds = stored(tmp_path, planted(), chunks=(128, 100), shard_blocks=1)
    clean = gs.fisher_score(ds, "y").values
    damage(tmp_path / key, how)
    (problem,) = StoreMatrix(open_zarr(tmp_path)).damage()
    assert key in problem
    reads = [lambda: gs.screen(ds, "y", top=400), lambda: gs.fit(ds, "y")]
    if key.startswith("counts"):
        if how == "altered":  # the bits are read instead, and they are whole
            np.testing.assert_array_equal(gs.fisher_score(ds, "y").values, clean)
            reads = []
        reads += [ds.counts.compute, lambda: gs.fisher_score(ds.isel(feature=slice(1, None)), "y").compute()]
    for read in reads:
        with pytest.raises(gs.GenoscaleError, match=key):
            read()


def test_counts_edited_on_disk_are_never_scored_from_stale_bits(tmp_path):
    ds = stored(tmp_path, planted())
    zarr.open_array(tmp_path / "counts")[0, 0] = 9
    with pytest.raises(gs.GenoscaleError, match="counts/c/0/0"):
        gs.fisher_score(ds, "y", presence=True).compute()


def test_a_changed_dataset_is_scored_from_its_own_values(tmp_path):
    ds = stored(tmp_path, planted(n_features=150))
    edited = ds.copy(deep=True)
    edited.counts[3, :40] = 7
    changed = [
        edited,
        ds.isel(sample=slice(None, None, -1)),
        ds.isel(feature=slice(None, None, -1)),
        ds.sel(sample=ds.sample.values[::2]),
        ds.assign(counts=ds.counts.copy(data=ds.counts.data**2)),
        ds.assign(counts=ds.counts.roll(sample=1)),
        ds.assign(counts=(("feature", "sample"), ds.counts.data.T)),
    ]
    for one in changed:
        expected = reference_fisher(one.counts.values, one.y.values)
        np.testing.assert_allclose(gs.fisher_score(one, "y").values, expected, 1e-12, 1e-15)
    renamed = ds.assign_coords(feature_name=("feature", [f"new{i}" for i in range(150)]))
    assert gs.screen(renamed, "y", top=1).feature_name.item() in ("new7", "new123")
    np.testing.assert_array_equal(gs.fisher_score(ds.transpose(), "y"), gs.fisher_score(ds, "y"))


def test_a_newer_format_and_other_folders_are_refused(tmp_path):
    stored(tmp_path / "new", planted())
    metadata = json.loads((tmp_path / "new/derived/zarr.json").read_text())
    metadata["attributes"]["genoscale"]["format_version"] += 1
    (tmp_path / "new/derived/zarr.json").write_text(json.dumps(metadata))
    for name, message in {
        "new": "Upgrade genoscale",
        ".": "not a genoscale store",
        "absent": "not exist",
    }.items():
        with pytest.raises(gs.GenoscaleError, match=message):
            gs.open(tmp_path / name)


def test_a_store_pickles_small(tmp_path):
    stored(tmp_path, planted())
    store = open_zarr(tmp_path)
    assert len(store.samples) == store.counts(0).shape[1]
    assert len(pickle.dumps(store)) < 1500
