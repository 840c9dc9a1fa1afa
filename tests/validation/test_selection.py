import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

from genoscale.errors import GenoscaleError
from genoscale.solvers.path import fit_path
from genoscale.validation.choice import best, best_of_folds
from genoscale.validation.losses import criterion_values, held_out_losses
from tests.data import family_for


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 20))
    return X, np.digitize(X[:, 3] + rng.normal(size=120), [-0.5, 0.5])


@pytest.mark.parametrize(
    ("family", "metric", "factor"),
    [
        ("gaussian", mean_squared_error, 1),
        ("binomial", log_loss, 1),
        ("multinomial", log_loss, 1),
        ("poisson", mean_poisson_deviance, 0.5),
    ],
)
def test_held_out_losses_equal_scikit_learn_metrics(data, family, metric, factor):
    X, y = data
    y, weights, rows = y > 0 if family == "binomial" else y, np.linspace(1, 2, 120), np.arange(80, 120)
    path = fit_path(X, y, family_for(family, y), [0, 2], ridges=[0, 5], rows=np.arange(80))
    means = [[path.family.predictions(fit.linear(X[rows])) for fit in fits] for fits in path.fits]
    expected = np.array(
        [[metric(y[rows], mean, sample_weight=weights[rows]) for mean in row] for row in means]
    )
    np.testing.assert_allclose(
        held_out_losses(path, X, y, rows, weights), factor * expected * weights[rows].sum()
    )


def test_criteria_count_all_features_and_all_classes_but_one(data):
    path = fit_path(*data, family_for("multinomial", data[1]), [0, 3], forced=[0])
    expected = [2 * fit.loss + 2 * fit.size * (np.log(120) + 2 * np.log(1e7)) for fit in path.fits[0]]
    np.testing.assert_allclose(criterion_values(path, "ebic", 120, 10**7), [expected])
    assert criterion_values(path, lambda loss, p, k, n: k, 120, 20).tolist() == [[0, 6]]
    with pytest.raises(GenoscaleError, match="Use 'gic'"):
        criterion_values(path, "sic", 120, 20)


def test_sic_takes_the_sum_of_squares(data):
    X, y = data
    path = fit_path(X, y, family_for("gaussian", 0), 2)
    squares = ((y - path.fits[0][0].linear(X)[:, 0]) ** 2).sum()
    expected = 120 * np.log(squares) + 4 * np.log(20) * np.log(np.log(120))
    assert criterion_values(path, "sic", 120, 20).item() == pytest.approx(expected)


def test_a_criterion_does_not_choose_an_interpolating_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 500))
    path = fit_path(X, 3 * X[:, 0] + rng.normal(size=30), family_for("gaussian", 0), range(31))
    assert best(criterion_values(path, "ebic", 30, 500)) == (0, 1)


def test_ties_go_to_the_smaller_size_and_nan_is_refused():
    assert best(np.array([[3, 2, 1], [3, 1, 1]])) == (1, 1)
    with pytest.raises(GenoscaleError, match="NaN"):
        best(np.array([[1, np.nan]]))


@pytest.mark.parametrize(
    ("losses", "size"),
    [
        ([[10, 7], [10, 12], [10, 9], [10, 11]], 0),  # a gain within the noise
        ([[10, 9], [10, 9.2], [10, 8.8], [10, 10.1]], 1),  # a clear one
        ([[100, 0], [1, 0], [1, 0], [1, 0]], 1),  # uneven, but in every fold
        ([[20, 10, 7], [20, 10, 13], [20, 10, 9.9], [20, 10, 10]], 1),  # the last step is within the noise
        ([[3, 2, 1]], 2),
    ],
)
def test_cross_validation_takes_the_smallest_size_that_is_not_clearly_beaten(losses, size):
    losses = np.array(losses)
    assert best_of_folds(np.stack([losses + 1, losses], axis=1)) == (1, size)
