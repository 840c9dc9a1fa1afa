import re

import numpy as np

import genoscale as gs


def test_a_long_path_is_thinned_and_still_finds_a_spread_out_signal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 200))
    result = gs.fit(X, X[:, :80].sum(axis=1) + rng.normal(size=600), sparsity="0-110", ridge=0.1, folds=3)
    assert list(result.path["size"][49:]) == [49, 50, 56, 62, 69, 76, 84, 93, 103, 110]
    assert set(range(80)) <= {int(re.search(r"\d+", name)[0]) for name in result.features["feature"]}
    assert result.metrics["cv"]["r2"] > 0.95
