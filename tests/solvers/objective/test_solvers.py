from itertools import combinations

import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy.optimize import lsq_linear, minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, QuantileRegressor

import genoscale as solvers
from genoscale import BaseSolver, FobaSolver, HTPSolver, IHTSolver, OMPSolver, ScopeSolver, layers
from genoscale.criteria import BIC, LinearSIC
from genoscale.errors import GenoscaleError

ALL = [getattr(solvers, name) for name in solvers.__all__ if name.endswith("Solver")]
every_solver = pytest.mark.parametrize("kind", ALL)
every_search = pytest.mark.parametrize("kind", [kind for kind in ALL if kind is not BaseSolver])
TRUTH = [1, 4, 7]


def squares(params, data):
    return ((data[1] - data[0] @ params) ** 2).sum()


def squares_gradient(params, data):
    return 2 * (data[0] @ params - data[1]) @ data[0]


def logistic(params, data):
    return (np.logaddexp(0, data[0] @ params) - data[1] * (data[0] @ params)).sum()


def logistic_gradient(params, data):
    return (expit(data[0] @ params) - data[1]) @ data[0]


def split(data, index):
    return data[0][index], data[1][index]


def regression(n=120, p=10, seed=0, noise=0.5, coef=(2, -1.5, 1)):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, TRUTH] @ coef + noise * rng.normal(size=n)


def solve(solver, data, **options):
    return solver.solve(squares, data, gradient=squares_gradient, **options)


def least_squares(X, y, support):
    params = np.zeros(X.shape[1])
    params[list(support)] = np.linalg.lstsq(X[:, list(support)], y)[0]
    return params


@every_solver
def test_least_squares_and_the_results(kind):
    data, solver = regression(), kind(10, 3)
    params = solve(solver, data)
    np.testing.assert_allclose(params, least_squares(*data, TRUTH), atol=1e-7)
    assert solver.get_support().tolist() == TRUTH
    assert solver.get_estimated_params() is solver.get_result()["params"] is params
    assert solver.get_result()["objective_value"] == pytest.approx(squares(params, data))


@every_search
@pytest.mark.parametrize("p", [12, 200])
def test_logistic_with_constant_duplicate_and_badly_scaled_columns(kind, p):
    X, y = regression(n=400, p=p, noise=1.5)
    expected = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-10).fit(X[:, TRUTH], y > 0)
    X[:, 0], X[:, 2], X[:, 3] = 0, 1, X[:, 1]
    X *= np.resize([1, 1e-6, 1e3, 1e-6, 1e6, 1, 1e-3, 1], p)
    params = kind(p, 3).solve(logistic, (X, y > 0), gradient=logistic_gradient)
    np.testing.assert_allclose(
        X @ params, (X / np.resize([1, 1e-6, 1, 1, 1e6, 1, 1, 1], p))[:, TRUTH] @ expected.coef_[0], atol=1e-4
    )


@pytest.mark.parametrize("kind", [ScopeSolver, BaseSolver])
def test_correlated_problems_reach_the_exhaustive_optimum(kind):
    for seed in range(8):
        X, y = regression(n=40, seed=seed, noise=3)
        X += 2 * X[:, :1]
        least = min(squares(least_squares(X, y, subset), (X, y)) for subset in combinations(range(10), 3))
        assert squares(solve(kind(10, 3), (X, y)), (X, y)) == pytest.approx(least)


@pytest.mark.parametrize("use_gradient", [True, False])
def test_foba_drops_a_decoy_that_matching_pursuit_keeps(use_gradient):
    X, y = regression(coef=(1, 1, 0.15), noise=0.01)
    X[:, 0] = X[:, 1] + X[:, 4] + 0.4 * X[:, 0]
    assert solve(OMPSolver(10, 3), (X, y))[0] != 0
    assert np.flatnonzero(solve(FobaSolver(10, 3, use_gradient=use_gradient), (X, y))).tolist() == TRUTH


def test_a_threshold_stops_greedy_growth_and_a_step_size_is_used():
    data = regression()
    assert np.count_nonzero(solve(OMPSolver(10, 8, threshold=20, strict_sparsity=False), data)) == 3
    assert np.count_nonzero(solve(OMPSolver(10, 8, threshold=20), data)) == 8
    for kind in (HTPSolver, IHTSolver):
        assert np.flatnonzero(solve(kind(10, 3, step_size=0.004), data)).tolist() == TRUTH
        assert 0 in np.flatnonzero(solve(kind(10, 3, step_size=1e-9), data, init_support_set=[0, 2, 3]))


def test_scope_places_change_points_exactly():
    jumps = np.zeros(400)
    jumps[[50, 170, 200, 330]] = 3, -4, 3, 2
    y = jumps.cumsum() + np.random.default_rng(0).normal(size=400) / 4
    solver = ScopeSolver(400, 4)
    solver.solve(
        lambda x: ((x.cumsum() - y) ** 2).sum(), gradient=lambda x: 2 * (x.cumsum() - y)[::-1].cumsum()[::-1]
    )
    assert solver.support_set.tolist() == [50, 170, 200, 330]


@every_solver
def test_groups_and_preselection(kind):
    data, group = regression(), [0, 1, 1, 2, 3, 3, 3, 1, 4, 4]
    solver = kind(10, 3, group=group, preselect=[4])
    np.testing.assert_allclose(solve(solver, data), least_squares(*data, [1, 2, 4, 5, 6, 7, 8, 9]), atol=1e-7)


@every_solver
def test_a_criterion_chooses_the_size_and_the_path_is_exposed(kind):
    data, solver = regression(), kind(10, range(6), 120, ic_method=LinearSIC)
    solve(solver, data)
    assert solver.support_set.tolist() == TRUTH
    assert [len(each.support_set) for each in solver.path] == list(range(6))
    expected = [LinearSIC(squares(each.params, data), 10, each.sparsity, 120) for each in solver.path]
    assert [each.score for each in solver.path] == pytest.approx(expected)
    assert solver.get_result()["eval_objective"] == pytest.approx(min(expected))


@every_solver
def test_an_exact_fit_is_not_padded_with_rounding_errors(kind):
    solver = kind(10, range(1, 6), 120, ic_method=LinearSIC)
    solve(solver, regression(noise=0))
    assert solver.support_set.tolist() == TRUTH


@every_solver
def test_cross_validation_finds_signal_and_leaves_noise(kind):
    solver = kind(8, range(5), 120, cv=5, split_method=split)
    assert set(TRUTH) <= set(np.flatnonzero(solve(solver, regression(p=8))))
    assert (
        sum(np.count_nonzero(solve(solver, regression(p=8, seed=seed, coef=(0, 0, 0)))) for seed in (1, 2))
        <= 1
    )


def test_held_out_scores_equal_separate_fits_on_the_given_folds():
    data, ids = regression(noise=4), np.arange(120) % 3
    solver = ScopeSolver(10, [2], 120, cv=3, cv_fold_id=ids, split_method=split)
    solve(solver, data)
    scores = [
        squares(solve(BaseSolver(10, 2), split(data, ids != i)), split(data, ids == i)) for i in range(3)
    ]
    assert solver.eval_objective == pytest.approx(np.mean(scores))


def test_lambdas_cross_validate_on_a_cluster():
    data = regression()
    solver = ScopeSolver(
        10, range(5), 120, cv=3, split_method=lambda data, rows: (data[0][rows], data[1][rows])
    )
    solve(solver, data)
    expected = [each.score for each in solver.path]
    settings = {
        "host": "127.0.0.1",
        "processes": True,
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster, Client(cluster) as client:
        solver.solve(lambda params, data: ((data[1] - data[0] @ params) ** 2).sum(), data)
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] >= 4
    assert [each.score for each in solver.path] == pytest.approx(expected)


@every_solver
def test_separable_data_give_finite_parameters(kind):
    X, _ = regression()
    solver = kind(10, 2)
    params = solver.solve(logistic, (X, X[:, 1] > 0), gradient=logistic_gradient)
    assert np.isfinite(params).all()
    assert solver.objective_value < 1e-3


@pytest.mark.parametrize("p", [20, 300])
def test_a_piecewise_linear_loss_has_no_curvature_but_is_still_solved(p):
    X, y = regression(n=200, p=p)
    expected = QuantileRegressor(alpha=0, fit_intercept=False).fit(X[:, TRUTH], y).predict(X[:, TRUTH])
    solver = ScopeSolver(p, 3)
    solver.solve(lambda x: np.abs(X @ x - y).sum(), gradient=lambda x: np.sign(X @ x - y) @ X)
    assert solver.support_set.tolist() == TRUTH
    assert solver.objective_value == pytest.approx(np.abs(y - expected).sum(), rel=1e-4)


def test_an_objective_without_a_minimum_is_refused():
    with pytest.raises(GenoscaleError, match="no minimum"):
        ScopeSolver(5, 2).solve(np.sum, gradient=np.ones_like)


def test_a_start_serves_objectives_that_are_undefined_at_zero():
    def objective(params):
        return params[0] - 2 * np.log(params[0]) + ((params[1:] - [0.1, 3, 0.2]) ** 2).sum()

    with pytest.raises(GenoscaleError, match="objective is NaN or infinite"):
        ScopeSolver(4, 2, preselect=[0]).solve(objective)
    params = ScopeSolver(4, 2, preselect=[0]).solve(objective, init_params=[30, 1, 0, 0])
    np.testing.assert_allclose(params, [2, 0, 3, 0], atol=1e-5)


@every_solver
@pytest.mark.parametrize("bounds", [(0, np.inf), (-0.5, 1.2)])
def test_bounds_match_exhaustive_bounded_least_squares(kind, bounds):
    X, y = regression(p=8)
    layer = layers.NonNegative(8) if bounds[0] == 0 else layers.BoxConstraint(8, *bounds)
    params = solve(kind(8, 2), (X, y), layers=[layer])
    least = min(2 * lsq_linear(X[:, subset], y, bounds, "bvls").cost for subset in combinations(range(8), 2))
    assert bounds[0] <= params.min() <= params.max() <= bounds[1]
    assert squares(params, (X, y)) == pytest.approx(least)


@every_solver
@pytest.mark.parametrize(
    ("stack", "bounds", "coef"),
    [
        ([layers.LinearConstraint(8, np.arange(1, 9) / 4)], (None, None), np.arange(1, 9) / 4),
        ([layers.SimplexConstraint(8)], (0, None), np.ones(8)),
        ([layers.SimplexConstraint(8), layers.BoxConstraint(8, 0, 0.4)], (0, 0.4), np.ones(8)),
    ],
    ids=["linear", "simplex", "capped simplex"],
)
def test_equality_constraints_match_scipy(kind, stack, bounds, coef):
    X, y = regression(p=8, coef=(0.5, 0.3, 0.2), noise=0.05)
    params = solve(kind(8, 3), (X, y), layers=stack)
    equality = {"type": "eq", "fun": lambda x: coef[TRUTH] @ x - 1}
    oracle = minimize(
        squares, np.ones(3) / 3, ((X[:, TRUTH], y),), bounds=[bounds] * 3, constraints=equality, tol=1e-12
    )
    assert coef @ params == pytest.approx(1, abs=1e-10)
    np.testing.assert_allclose(params[TRUTH], oracle.x, atol=1e-5)


def test_a_simplex_among_many_correlated_parameters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 300)) + 2 * rng.normal(size=(200, 1))
    y = X[:, TRUTH] @ [0.5, 0.3, 0.2] + 0.05 * rng.normal(size=200)
    solver = ScopeSolver(300, range(6), 200, ic_method=LinearSIC)
    solve(solver, (X, y), layers=[layers.SimplexConstraint(300)])
    assert solver.support_set.tolist() == TRUTH
    assert solver.path[0].objective_value == np.inf


def test_offsets_and_the_order_of_layers():
    def nearest(*stack):
        target = np.array([1.1, -3, 3, 0.9])
        return ScopeSolver(4, 2).solve(
            lambda x: ((x - target) ** 2).sum(), layers=stack, gradient=lambda x: 2 * (x - target)
        )

    offset, positive = layers.OffsetSparse(4, 1), layers.NonNegative(4)
    np.testing.assert_allclose(nearest(layers.Identity(4), offset), [1, -3, 3, 1], atol=1e-6)
    np.testing.assert_allclose(nearest(offset, positive), [1, 0, 3, 1], atol=1e-6)
    np.testing.assert_allclose(nearest(positive, offset), [1.1, 1, 3, 1], atol=1e-6)


def test_config_round_trip():
    solver = FobaSolver(10, 2, use_gradient=False)
    assert FobaSolver(**solver.get_config()).use_gradient is False
    assert np.count_nonzero(solve(solver.set_config(sparsity=3), regression())) == 3
    with pytest.raises(GenoscaleError, match="no setting 'speed'"):
        solver.set_config(speed=1)
    with pytest.raises(GenoscaleError, match="Call `solve`"):
        ScopeSolver(10, 2).get_result()


def test_a_size_beyond_the_samples_is_capped():
    with pytest.warns(UserWarning, match="4 samples cannot support"):
        assert np.count_nonzero(solve(ScopeSolver(10, 8, 4), regression(n=4))) <= 4
    with pytest.warns(UserWarning, match="too few for LinearSIC"):
        params = solve(ScopeSolver(100, range(21), 20, ic_method=LinearSIC), regression(n=20, p=100))
    assert np.count_nonzero(params) <= 4


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"sparsity": [1, 2], "ic_method": BIC}, {}, "needs `sample_size`"),
        ({"sparsity": [1, 2], "sample_size": 120}, {}, "`ic_method` or `cv`"),
        ({"cv": 3, "sample_size": 120}, {}, "needs `split_method`"),
        ({"cv": 3, "sample_size": 120, "split_method": split, "cv_fold_id": [0, 1]}, {}, "cv_fold_id"),
        ({"sparsity": 11}, {}, "must lie between 0"),
        ({"preselect": [0, 1, 2]}, {}, "must lie between 3"),
        ({"preselect": [10]}, {}, "from 0 to 9"),
        ({"max_iter": 0}, {}, "max_iter"),
        ({}, {"data": {"X": [np.array([np.nan])]}}, r"data contain NaN, in data\['X'\]\[0\]"),
        ({}, {"objective": lambda params, data: np.nan}, "objective is NaN"),
        ({}, {"objective": lambda params, data: params}, "one number"),
        ({}, {"objective": lambda params: 0.0}, r"must take \(params, data\)"),
        ({}, {"gradient": lambda params, data: params + np.inf}, "gradient is NaN or infinite"),
        ({}, {"gradient": lambda params, data: params[:2]}, "gradient must have shape"),
        ({}, {"init_params": [1, 2]}, "init_params"),
        ({}, {"layers": [layers.NonNegative(3)]}, "dimensionality 3"),
        ({}, {"layers": [layers.BoxConstraint(10, 1, 2)]}, "unselected parameter"),
        ({}, {"layers": [layers.SimplexConstraint(10, -1)]}, "No parameters satisfy"),
        (
            {},
            {"layers": [layers.SimplexConstraint(10), layers.BoxConstraint(10, 0, 0.2)]},
            "Raise `sparsity`",
        ),
    ],
)
def test_bad_input_is_named(settings, options, message):
    solver = ScopeSolver(**{"dimensionality": 10, "sparsity": 2} | settings)
    with pytest.raises(GenoscaleError, match=message):
        solver.solve(**{"objective": squares, "data": regression(), "gradient": squares_gradient} | options)


def test_an_endless_exhaustive_search_is_refused():
    with pytest.raises(GenoscaleError, match="Use ScopeSolver"):
        solve(BaseSolver(100, 10), regression(p=100))


def test_preselected_groups_are_named_by_their_labels():
    solver = ScopeSolver(6, 1, group=[1, 1, 2, 2, 3, 3], preselect=[1])
    solver.solve(lambda x: ((x - np.arange(1, 7)) ** 2).sum(), gradient=lambda x: 2 * (x - np.arange(1, 7)))
    assert solver.support_set.tolist() == [0, 1]
