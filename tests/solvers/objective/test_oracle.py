import re
import subprocess
import sys

import numpy as np
import pytest

from genoscale import GenoscaleError, ScopeSolver
from genoscale.solvers.objective import oracle


@pytest.fixture
def jnp():
    import jax.numpy

    return jax.numpy


@pytest.fixture
def data():
    X = np.random.default_rng(0).normal(size=(60, 12))
    return X, X[:, [2, 9]] @ [1 + 1e-9, -2]


def check(params, tolerance=1e-11):
    np.testing.assert_allclose(params, np.eye(12)[[2, 9]].T @ [1 + 1e-9, -2], rtol=0, atol=tolerance)


@pytest.mark.parametrize("jit", [False, True])
def test_jax_works_in_float64_and_leaves_its_settings_alone(jnp, data, jit):
    before = jnp.zeros(1).dtype
    check(ScopeSolver(12, 2).solve(lambda x, data: jnp.sum((data[1] - data[0] @ x) ** 2), data, jit=jit))
    assert jnp.zeros(1).dtype == before == np.float32


def test_a_gradient_written_in_jax_is_compiled_on_request(jnp, data):
    (X, y), calls = data, []

    def gradient(x):
        calls.append(x)
        return 2 * jnp.dot(X @ x - y, X)

    check(ScopeSolver(12, 2).solve(lambda x: jnp.sum((y - X @ x) ** 2), gradient=gradient, jit=True))
    assert len(calls) == 1


def test_an_objective_that_branches_on_values_is_differentiated_without_compiling(jnp):
    def objective(x):
        return jnp.sum((x - 3) ** 2) if x[0] > 0 else jnp.sum(x)

    both = oracle.make_oracle(objective, None, None, np.ones(2), jit=False).both
    assert both(np.ones(2))[1].tolist() == [-4, -4]
    assert both(-np.ones(2))[1].tolist() == [1, 1]
    with pytest.raises(GenoscaleError, match="cannot compile"):
        ScopeSolver(2, 1).solve(objective, jit=True)


@pytest.mark.parametrize(("name", "value"), [("_HASTY_CALLS", 3), ("_HASTY", {"xla_no_such_option": 0})])
def test_the_optimised_program_takes_over(jnp, data, monkeypatch, name, value):
    monkeypatch.setattr(oracle, name, value)
    check(ScopeSolver(12, 2).solve(lambda x: jnp.sum((data[1] - data[0] @ x) ** 2)))


def test_plain_numpy_works_by_finite_differences_at_any_scale(data):
    scales = np.resize([1, 1e4, 1e-5, 1, 1e-2, 1, 1, 1e3, 1, 1e6], 12)
    params = ScopeSolver(12, 2).solve(lambda x: np.log(np.cosh(data[1] - data[0] * scales @ x)).sum())
    check(params * scales, 1e-6)


def test_a_fault_in_the_objective_is_not_hidden():
    with pytest.raises(ZeroDivisionError):
        ScopeSolver(3, 1).solve(lambda x: 1 / 0)


def test_solvers_need_no_jax_and_the_built_in_losses_load_nothing_slow():
    code = """
import sys
import numpy as np
from genoscale.solvers import path
from genoscale.families.poisson import Poisson
path.fit_path(np.eye(4), [0, 1, 2, 3], Poisson(), 1)
print([name for name in ("jax", "sklearn", "scipy.stats") if name in sys.modules])
sys.modules["jax"] = None
from genoscale import ScopeSolver
print(ScopeSolver(3, 1).solve(lambda x: ((x - [1, 3, 2]) ** 2).sum()).round(4))
"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["[]", "[0. 3. 0.]"]


def test_skscope_examples_run_with_only_their_imports_changed(jnp, public_data):
    page = public_data.parent / "reference" / "skscope-data-science.txt"
    if not page.exists():
        pytest.skip("skscope's page is not beside the checkout")
    text = (
        page.read_text()
        .replace("skscope.utilities", "genoscale.criteria")
        .replace("from skscope", "from genoscale")
    )
    text = text.replace("5] ## we want", "5], ## we want")
    lines = [
        line
        for line in text.splitlines()
        if re.match(r"import |from |def |    |\)|[\w, ]+ = |\w+(\.\w+)?\(", line)
    ]
    namespace = {}
    exec("\n".join(lines), namespace)
    assert np.count_nonzero(namespace["your_params"]) == 10
    assert np.count_nonzero(namespace["new_params"]) == 5
    np.testing.assert_allclose(namespace["params"], namespace["true_params"], atol=1e-6)
