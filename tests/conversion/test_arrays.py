import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from genoscale import GenoscaleError, convert
from genoscale.formats import arrays
from genoscale.store import layout
from tests.formats.helpers import assert_reads, assert_same, converted

COUNTS = np.random.default_rng(0).poisson(3, (40, 9))
COUNTS[-1, -1] = 70_000
EXPECTED = pd.DataFrame(COUNTS, [f"g{i}" for i in range(40)], [f"{i:03}" for i in range(9)])
ARRAY = xr.DataArray(COUNTS, {"feature": EXPECTED.index, "sample": EXPECTED.columns}, ("feature", "sample"))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(arrays, "PIECE_BYTES", 500)
    monkeypatch.setattr(arrays, "_NAMES_AT_ONCE", 7)
    monkeypatch.setattr(layout, "MAX_CHUNK_FEATURES", 16)


@pytest.mark.parametrize(
    "dtype", ["int64", "float32", "Int64", pd.SparseDtype(int, 0), {"g1": float, "g2": "Int8"}]
)
def test_a_data_frame_has_samples_as_rows(dtype):
    assert_reads(EXPECTED.T.astype(dtype), EXPECTED)
    assert converted(EXPECTED.T.astype(dtype)).dtypes.iloc[0] == np.uint32


def test_booleans_beside_numbers_and_labels_that_are_not_text():
    found = converted(pd.DataFrame({7: [True, False], 8: [0.5, 2]}, [10, 20]))
    assert_same(found, pd.DataFrame([[1, 0], [0.5, 2]], ["7", "8"], ["10", "20"]))


@pytest.mark.parametrize("chunks", [None, {"feature": 7}, {"sample": 2}, {"feature": 13, "sample": 4}])
@pytest.mark.parametrize("dims", [("feature", "sample"), ("sample", "feature")])
def test_a_data_array(dims, chunks):
    array = ARRAY.transpose(*dims)
    assert_reads(array.chunk(chunks) if chunks else array, EXPECTED)


def test_each_lazy_chunk_is_computed_once():
    calls = []
    lazy = da.from_array(COUNTS, (40, 3)).map_blocks(
        lambda chunk: calls.append(1) or chunk, meta=COUNTS[:0, :0]
    )
    assert_same(converted(ARRAY.copy(data=lazy)), EXPECTED)
    assert len(calls) == 3


def test_a_slice_of_an_open_store_keeps_its_feature_names(tmp_path):
    convert(ARRAY, tmp_path / "s")
    dataset = xr.open_zarr(tmp_path / "s", chunks={}, consolidated=False, mask_and_scale=False)
    assert_same(
        converted(dataset["counts"].isel(feature=slice(5, 30), sample=[4, 1])), EXPECTED.iloc[5:30, [4, 1]]
    )
    assert_same(converted(dataset), EXPECTED)


@pytest.mark.parametrize(
    ("value", "phrases"),
    [
        (EXPECTED.T.replace(70_000, np.nan), ["'g39'", "'008'"]),
        (EXPECTED.T.astype("Int64").replace(70_000, pd.NA), ["'g39'", "'008'"]),
        (ARRAY.where(ARRAY < 70_000).chunk(5), ["'g39'", "'008'"]),
        (EXPECTED.T.rename({"001": "000"}), ["'000' more than once"]),
        (ARRAY.rename(sample="cell"), ["'cell'"]),
        (ARRAY.astype(str), ["real numbers"]),
        (3, ["int"]),
        ([], ["no inputs"]),
    ],
)
def test_what_cannot_be_stored_is_named(value, phrases):
    with pytest.raises(GenoscaleError) as caught:
        converted(value)
    assert all(phrase in str(caught.value) for phrase in phrases)


def test_whole_numbers_too_large_to_mix_with_floats():
    with pytest.raises(GenoscaleError, match="limit"):
        converted(pd.DataFrame({"g1": [2**53 + 1]}))
    assert converted(pd.DataFrame({"g1": [1e18]})).iloc[0, 0] == 1e18


def test_every_option_applies_or_is_refused(tmp_path):
    import anndata

    assert_same(converted(EXPECTED.T.assign(mic=1.5), drop_columns=["mic"]), EXPECTED)
    cells = anndata.AnnData(EXPECTED.T * 0.5, layers={"counts": EXPECTED.T.to_numpy()})
    assert_same(converted(cells, layer="counts"), EXPECTED)
    assert_same(
        converted(ARRAY.rename(sample="cell").to_dataset(name="x"), variable="x", sample_dim="cell"), EXPECTED
    )
    EXPECTED.to_csv(tmp_path / "t.csv")
    for value, options in [
        (EXPECTED.T, {"layer": "counts"}),
        (EXPECTED.T, {"drop_columns": "mic"}),
        (cells, {"drop_columns": "g1"}),
        (cells, {"layer": "count"}),
        (ARRAY, {"samples_as_rows": True}),
        (tmp_path / "t.csv", {"layer": "counts"}),
    ]:
        with pytest.raises(GenoscaleError, match=r"does not take|has no"):
            converted(value, **options)
