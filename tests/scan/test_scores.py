import tempfile

import dask
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import genoscale as gs
from tests.data import dataset, kmer_like, planted, reference_fisher, stored


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    dtype = np.dtype(draw(st.sampled_from(["u1", "u2", "u4", "i2", "f4", "f8"])))
    n_classes = draw(st.integers(2, 9))
    shape = draw(st.integers(1, 70)), draw(st.integers(n_classes, 200))
    if draw(st.booleans()):
        counts = kmer_like(rng, *shape, dtype)
    elif dtype.kind == "f":
        counts = rng.normal(draw(st.sampled_from([0, 1e6])), 1, shape).astype(dtype)
    else:
        highest = min(np.iinfo(dtype).max, 10**6)
        counts = rng.integers(
            draw(st.sampled_from([np.iinfo(dtype).min, highest - 2])), highest, shape, dtype, True
        )
    labels = np.array(list("abcdefghi"))[rng.permutation(shape[1]) % n_classes]
    return dataset(counts, y=labels), (draw(st.sampled_from([8, 24, 72])), draw(st.integers(20, 200)))


def forms(ds, chunks, folder):
    return [ds, ds.chunk(feature=chunks[0] - 1, sample=chunks[1]), stored(folder, ds, chunks)]


@given(problems(), st.booleans())
def test_scores_equal_the_reference_and_are_identical_on_every_path(problem, presence):
    ds, chunks = problem
    with tempfile.TemporaryDirectory() as folder:
        plain, *others = [
            gs.fisher_score(one, "y", presence=presence).values for one in forms(ds, chunks, folder)
        ]
    counts = ds.counts.values != 0 if presence else ds.counts.values
    np.testing.assert_allclose(plain, reference_fisher(counts, ds.y.values), rtol=1e-9, atol=1e-14)
    for other in others:
        np.testing.assert_array_equal(other, plain)


@given(problems())
def test_moments_equal_xarray_groupby(problem):
    ds, chunks = problem
    whole = ds.counts.dtype.kind != "f"
    wide = ds.counts.astype(np.int64 if whole else np.float64)
    expected = {"sum": wide.groupby("y").sum(), "sum_of_squares": (wide**2).groupby("y").sum()}
    with tempfile.TemporaryDirectory() as folder:
        for one in forms(ds, chunks, folder):
            moments = gs.class_moments(one, "y").compute()
            assert dict(moments.n.to_series()) == dict(ds.y.to_series().value_counts())
            for name, values in expected.items():
                found = moments[name].sel(y=values.y).transpose(*values.dims)
                np.testing.assert_allclose(
                    found, values, rtol=0 if whole else 1e-12, atol=0 if whole else 1e-9
                )


@given(problems())
def test_correlation_equals_numpy_on_every_path(problem):
    ds, chunks = problem
    target = np.random.default_rng(0).normal(1000, 1, ds.sizes["sample"])
    ds = ds.assign_coords(y=("sample", target))
    with tempfile.TemporaryDirectory() as folder:
        plain, *others = [gs.screen(one, "y", family="gaussian") for one in forms(ds, chunks, folder)]
    varying = np.flatnonzero(np.ptp(ds.counts.values.astype(float), axis=1))
    assert sorted(plain.position.values) == list(varying)
    expected = [abs(np.corrcoef(row.astype(float), target)[0, 1]) for row in plain.counts.values]
    np.testing.assert_allclose(plain.score, expected, rtol=1e-8, atol=1e-9)
    for other in others:
        np.testing.assert_array_equal(other.position, plain.position)
        np.testing.assert_allclose(
            other.score, plain.score, rtol=0, atol=1e-10 * (ds.counts.max().item() > 8191)
        )


@pytest.mark.parametrize("dtype", ["u1", "u4", "f4", "f8"])
def test_a_separator_is_first_and_a_constant_is_never_listed(dtype):
    step = 0.1 if dtype[0] == "f" else 1
    rows = [[3 * step] * 8, [1, 2, 1, 2, 20, 21, 22, 23], [step] * 4 + [7 * step] * 4, [0, 1] * 4]
    ds = dataset(np.array(rows, dtype), y=list("SSSSRRRR"))
    assert gs.fisher_score(ds, "y").values.round(2).tolist() == [0, 133.33, np.inf, 0]
    assert gs.screen(ds, "y", top=10).position.values.tolist() == [2, 1, 3]


def test_ties_break_by_position_on_any_scheduler(tmp_path):
    row = np.array([0, 0, 0, 1, 1, 1, 1, 1, 0, 1], np.uint8)
    ds = stored(tmp_path, dataset(np.tile([row, 1 - row], (300, 1)), y=list("SSSSSRRRRR")), chunks=(8, 10))
    for scheduler in ("synchronous", "threads"):
        with dask.config.set(scheduler=scheduler):
            assert gs.screen(ds, "y", top=77).position.values.tolist() == list(range(77))


def test_scores_are_lazy_and_leave_out_unlabelled_samples(tmp_path):
    ds = planted()
    labels = np.where(np.arange(150) % 7, ds.y.values.astype(object), np.nan)
    ds = stored(tmp_path, ds.assign_coords(y=("sample", labels)))
    with dask.config.set(scheduler=lambda *args, **kwargs: pytest.fail("computed too early")):
        scores, moments = gs.fisher_score(ds, "y", where="year < 2018"), gs.class_moments(ds, "y")
    used = (np.arange(150) % 7 > 0) & (ds.year.values < 2018)
    np.testing.assert_allclose(
        scores, reference_fisher(ds.counts.values[:, used], labels[used]), 1e-12, 1e-15
    )
    assert moments.n.sum() == 128


def test_missing_values_in_memory_are_refused():
    with pytest.raises(gs.GenoscaleError, match="nan at feature 1, sample 2"):
        gs.screen(dataset([[0, 1, 2, 3], [0, 1, np.nan, 3]], y=list("SSRR")), "y")
