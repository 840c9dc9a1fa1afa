import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from genoscale.validation.folds import assign_folds


@given(st.integers(0, 2**32), st.integers(2, 8))
def test_folds_spread_each_class_evenly(seed, n_folds):
    strata = np.random.default_rng(seed).integers(4, size=83)
    table = pd.crosstab(strata, assign_folds(strata, None, n_folds, seed))
    assert table.shape[1] == n_folds
    assert np.ptp(table.to_numpy(), axis=1).max() <= 1


@given(st.integers(0, 2**32), st.integers(2, 8), st.integers(0, 30))
def test_groups_stay_whole_and_no_fold_is_empty(seed, n_folds, extra):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_folds + extra), rng.integers(1, 30, n_folds + extra))
    folds = assign_folds(rng.integers(3, size=groups.max() + 1)[groups], groups, n_folds, seed)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert set(folds) == set(range(n_folds))
