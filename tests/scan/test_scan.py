import tempfile
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import genoscale as gs
from genoscale.scan.groupby import scan
from genoscale.scan.patterns import Patterns
from genoscale.scan.products import coarse_numbers
from genoscale.scan.reductions import Best, Equivalents
from genoscale.scan.scorers import Correlation, Fisher
from genoscale.scan.splits import Splits
from genoscale.store.dataset import to_matrix
from genoscale.transforms import PRESENCE, RAW, Log
from tests.data import dataset, kmer_like, planted, reference_fisher, stored

MEMBERS = np.array(
    [[fold not in out for fold in range(4)] for k in range(3) for out in combinations(range(4), k)]
)
transforms = st.sampled_from([RAW, Log(), PRESENCE])


def setup(seed, folder):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(16, 150))
    counts = kmer_like(rng, 400, n, np.uint16)
    counts[200:240] = rng.integers(0, 3000, (40, n))  # a block that is not stored as bits
    counts[210], counts[300] = counts[5], counts[220]
    sets = Splits(used := rng.permutation(n)[: n * 4 // 5], n, np.arange(len(used)) % 4, MEMBERS)
    return (
        rng,
        counts,
        sets,
        [to_matrix(dataset(counts)), to_matrix(stored(folder, dataset(counts), (40, 64)))],
    )


@given(st.integers(0, 2**32), transforms, st.integers(1, 120))
def test_each_training_set_gets_its_own_top_distinct_patterns(seed, transform, top):
    with tempfile.TemporaryDirectory() as folder:
        rng, counts, sets, matrices = setup(seed, folder)
        codes = rng.integers(3, size=len(sets.columns))
        search = Best(Fisher(sets, codes, 3, transform), top)
        plain, fast = (scan(matrix, [search], "")[0] for matrix in matrices)
    values = transform(counts)
    firsts = np.sort(np.unique(values[:, sets.used], axis=0, return_index=True)[1])
    for index, (ranking, other) in enumerate(zip(plain, fast, strict=True)):
        np.testing.assert_array_equal(ranking.positions, other.positions)
        np.testing.assert_array_equal(ranking.scores, other.scores)
        own = values[:, sets.columns[sets.rows(index)]]
        expected = reference_fisher(own, codes[sets.rows(index)])
        eligible = firsts[np.ptp(own[firsts], axis=1) > 0]
        assert set(ranking.positions) <= set(eligible)
        tolerance = (
            {"rtol": 1e-2, "atol": 1e-4} if transform.name == "log" else {"rtol": 1e-10, "atol": 1e-14}
        )
        np.testing.assert_allclose(ranking.scores, expected[ranking.positions], **tolerance)
        np.testing.assert_allclose(np.sort(ranking.scores), np.sort(expected[eligible])[-top:], **tolerance)


@given(st.integers(0, 2**32), transforms, st.sampled_from([1, 3]))
def test_a_rescan_correlates_each_training_set_with_its_own_residuals(seed, transform, n_columns):
    with tempfile.TemporaryDirectory() as folder:
        rng, counts, sets, matrices = setup(seed, folder)
        residuals = [
            rng.normal(size=(len(sets.columns[sets.rows(index)]), n_columns)) for index in range(len(sets))
        ]
        search = Best(Correlation.of_residuals(sets, residuals, transform), 30)
        plain, fast = (scan(matrix, [search], "")[0] for matrix in matrices)
    for index, (ranking, other) in enumerate(zip(plain, fast, strict=True)):
        np.testing.assert_array_equal(ranking.positions, other.positions)
        np.testing.assert_array_equal(ranking.scores, other.scores)
        x = transform(counts[ranking.positions][:, sets.columns[sets.rows(index)]])
        x, r = x - x.mean(axis=1, keepdims=True), coarse_numbers(residuals[index]).astype(float)
        expected = np.sqrt(((x @ r) ** 2).sum(axis=1) / (x**2).sum(axis=1) / (r**2).sum())
        np.testing.assert_allclose(ranking.scores, expected, atol=2e-4)


@given(st.integers(0, 2**32), st.booleans())
def test_equivalents_are_all_the_features_with_a_pattern(seed, presence):
    with tempfile.TemporaryDirectory() as folder:
        _, counts, sets, matrices = setup(seed, folder)
        search = Equivalents(Patterns(sets.used, presence), counts[[5, 220, 9]])
        found = [scan(matrix, [search], "")[0] for matrix in matrices]
    values = (counts != 0 if presence else counts)[:, sets.used]
    for positions in found:
        expected = [np.flatnonzero((values == values[row]).all(axis=1)).tolist() for row in (5, 220, 9)]
        assert [one.tolist() for one in positions] == expected


def test_prevalence_is_judged_on_each_training_set():
    counts = np.array([[1, 1, 0, 0, 0, 0, 0, 0], [1, 0, 1, 0, 1, 0, 1, 1]], np.uint8)
    sets = Splits(np.arange(8), 8, np.repeat([0, 1], 4), np.array([[True, True], [True, False]]))
    search = Best(Fisher(sets, np.arange(8) % 2, 2, RAW), 5, min_prevalence=0.3)
    (rankings,) = scan(to_matrix(dataset(counts)), [search], "")
    assert [ranking.positions.tolist() for ranking in rankings] == [[1], [0, 1]]


def test_a_pool_too_large_for_memory_is_refused_before_the_scan():
    import dask.array as da

    ds = planted(n_samples=20_000, n_features=130).drop_vars(["counts", "feature_name"])
    counts = da.zeros((2 * 10**6, 20_000), dtype=np.uint64, chunks=(10**5, -1)).map_blocks(
        pytest.fail, dtype="u8"
    )
    with pytest.raises(gs.GenoscaleError, match=r"GiB. Use --top \d+ or less"):
        gs.screen(ds.assign(counts=(("feature", "sample"), counts)), "y", top=2 * 10**6)
