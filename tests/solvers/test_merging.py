"""Merging equal samples changes no fit."""

import numpy as np
import pytest

from genoscale.families.binomial import Binomial
from genoscale.families.multinomial import Multinomial
from genoscale.families.ordinal import Ordinal
from genoscale.families.poisson import Poisson
from genoscale.solvers import merging
from genoscale.solvers.path import fit_path


@pytest.mark.parametrize(
    "family", [Binomial(tuple("ab")), Multinomial(tuple("abcd")), Ordinal(tuple("abcd")), Poisson()]
)
def test_fits_of_merged_samples_equal_those_of_each_sample(family, monkeypatch):
    rng = np.random.default_rng(0)
    X = (rng.random((40, 150)) < 0.3)[rng.integers(40, size=1200)] ^ (rng.random((1200, 150)) < 0.02)
    y = (X[:, 3] * 1 + X[:, 70] + X[:, 99] + (rng.random(1200) < 0.2)).clip(
        0, len(family.classes or "abcd") - 1
    )
    weights, found, merged = rng.uniform(0.5, 2, 1200), [], merging.merged
    monkeypatch.setattr(merging, "merged", lambda *arguments: found.append(merged(*arguments)) or found[-1])
    quick = fit_path(X, y, family, range(6), ridges=[0.5], weights=weights)
    assert all(found)
    assert len(found) > 6
    monkeypatch.setattr(merging, "FEWEST_SAMPLES", np.inf)
    plain = fit_path(X, y, family, range(6), ridges=[0.5], weights=weights)
    for one, other in zip(quick.fits[0], plain.fits[0], strict=True):
        np.testing.assert_array_equal(one.support, other.support)
        np.testing.assert_allclose(one.coef, other.coef, atol=1e-4)
        assert one.loss == pytest.approx(other.loss)


def test_samples_that_differ_only_in_signs_stay_apart():
    columns = np.tile([[1.0, -1.0, 1.0, -1.0], [1.0, -1.0, -1.0, 1.0]], 3)
    kinds = merging.merged(columns, np.arange(2), np.zeros((1, 12)), np.arange(12.0) + 1)
    assert kinds.kinds.tolist() == [0, 1, 2, 3] * 3
    assert kinds.weights.tolist() == [15, 18, 21, 24]
