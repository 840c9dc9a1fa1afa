"""The ways in which a fit saves passes and time change nothing."""

import numpy as np
import pandas as pd
import pytest

import genoscale as gs
from genoscale.scan import bits, carried, visits
from genoscale.scan.products import Vectors, coarse_numbers, whole_numbers
from genoscale.store.packed import pack_bits
from genoscale.store.reading import Store
from genoscale.training import passes
from tests.data import planted, stored


@pytest.mark.parametrize(("dtype", "largest"), [(np.int8, 14), (np.int8, 126), (np.int32, 0)])
def test_products_by_digits_and_by_bits_are_exact(dtype, largest):
    rng = np.random.default_rng(0)
    present, numbers = (
        rng.random((150, 333)) < rng.random((150, 1)),
        whole_numbers(rng.normal(size=(333, 5)), dtype, largest),
    )
    numbers[:, 2] = 0
    vectors, rows = Vectors(numbers.T.copy()), pack_bits(present)
    np.testing.assert_array_equal(bits.count_by_group(rows, vectors.digits).T, present @ numbers.astype(int))
    np.testing.assert_array_equal(
        visits.sum_vectors(rows, vectors.used, vectors.tables)[:, :5], present @ numbers.astype(int)
    )


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_rows_that_resemble_earlier_ones_are_summed_exactly(dtype):
    rng = np.random.default_rng(0)
    clades = rng.random((6, 1500)) < np.array([[0.1], [0.3], [0.49], [0.5], [0.51], [0.9]])
    noise = rng.random((400, 1500)) < rng.choice([0, 0.01, 0.25], (400, 1))
    present = clades[rng.integers(6, size=400)] ^ noise ^ (rng.random((400, 1)) < 0.5)
    numbers = np.zeros((1500, 70), dtype)
    numbers[100:1400] = whole_numbers(rng.normal(size=(1300, 70)), dtype)
    vectors = Vectors(numbers.T.copy())
    sums = visits.sum_vectors(pack_bits(present), vectors.used, vectors.tables)
    np.testing.assert_array_equal(sums[:, :70], present @ numbers.astype(int))


def test_long_runs_of_the_largest_residual_do_not_wrap():
    side = np.arange(3000) < 1400
    vectors = Vectors(whole_numbers(np.where(side, 1.0, -1.0)[:, None], np.int8).T.copy())
    sums = visits.sum_vectors(pack_bits(np.array([side, ~side])), vectors.used, vectors.tables)
    assert sums[:, 0].tolist() == [126 * 1400, -126 * 1400]


@pytest.mark.parametrize("outlier", [0, 30, 1000])
def test_coarse_residuals_keep_their_variance(outlier):
    values = np.random.default_rng(0).normal(size=(20_000, 1))
    values[0] += outlier
    assert np.corrcoef(values.T, coarse_numbers(values).T)[0, 1] ** 2 >= 0.98


@pytest.mark.parametrize("target", ["y", "site"])
def test_carrying_saves_passes_and_gives_the_same_result(tmp_path, monkeypatch, target):
    ds, read, fastest = stored(tmp_path / "store", planted(n_features=3000), (50, 150)), [], Store.fastest
    monkeypatch.setattr(Store, "fastest", lambda *arguments: read.append(1) or fastest(*arguments))
    monkeypatch.setattr(carried, "_MOST_BYTES", 8000)  # so that what is carried is pruned on the way
    quick, n_quick = gs.fit(ds, target, top=20), len(read)
    monkeypatch.setattr(passes, "can_carry", lambda *_: False)
    monkeypatch.setattr(passes, "_DEAR", np.inf)
    plain = gs.fit(ds, target, top=20)
    assert len(read) - n_quick >= n_quick + 60
    for table in ("features", "equivalents", "predictions", "path"):
        pd.testing.assert_frame_equal(getattr(quick, table), getattr(plain, table))
