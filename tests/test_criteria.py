import pytest

from genoscale import criteria
from genoscale.errors import GenoscaleError


@pytest.mark.parametrize(
    ("name", "expected"),
    [("aic", 26), ("bic", 31.7361), ("EBIC", 59.3671), ("gic", 38.8451), ("sic", 152.8194)],
)
def test_values_for_loss_10_and_3_of_100_parameters_on_50_samples(name, expected):
    assert criteria.as_criterion(name)(10.0, 100, 3, 50) == pytest.approx(expected, abs=1e-3)


def test_an_exact_fit_is_still_penalised_by_its_size():
    assert criteria.LinearSIC(0.0, 10, 2, 50) < criteria.LinearSIC(0.0, 10, 3, 50)


def test_misuse_is_named():
    with pytest.raises(GenoscaleError, match="sum of squares"):
        criteria.LinearSIC(-1.0, 10, 2, 50)
    with pytest.raises(GenoscaleError, match="at least 3 samples"):
        criteria.GIC(1.0, 10, 2, 2)
    with pytest.raises(GenoscaleError, match="aic, bic"):
        criteria.as_criterion("dic")
