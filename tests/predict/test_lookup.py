import numpy as np
import pytest

from genoscale import GenoscaleError
from tests.formats.helpers import lookup, save


def test_only_the_listed_names_are_found(tmp_path):
    found = lookup(save(tmp_path / "k", "AAA | a:1\nCCC | b:255\nGGG |\n"), ["CCC", "GGG", "TTT"])
    assert found.samples == ["a", "b"]
    assert {name: (counts + 1).tolist() for name, counts in found.counts.items()} == {
        "CCC": [1, 256],
        "GGG": [1, 1],
    }
    assert not found.measured
    assert not found.ambiguous


def test_a_name_that_a_samples_own_input_lacks_is_a_gap_unless_it_was_looked_for(tmp_path):
    inputs = [
        save(tmp_path / "1.csv", "gene,a\nAAC,1\ng1,2\n"),
        save(tmp_path / "2.csv", "gene,b\ng1,3\n"),
        save(tmp_path / "c.txt", "CCC\t1\n"),
        save(tmp_path / "d.txt", "GTT 2\nTGT 1\n"),
    ]
    found = lookup(inputs, ["AAC", "g1", "ACA"])
    assert found.samples == ["a", "b", "c", "d"]
    np.testing.assert_array_equal(found.counts["AAC"], [1, np.nan, 0, 2])
    np.testing.assert_array_equal(found.counts["g1"], [2, 3, np.nan, np.nan])
    np.testing.assert_array_equal(found.counts["ACA"], [np.nan, np.nan, 0, 1])
    assert not found.measured


def test_a_measured_zero_is_kept_beside_a_matrix_that_lacks_the_name(tmp_path):
    inputs = [save(tmp_path / "1.csv", "gene,a\ng1,2\n"), save(tmp_path / "b.txt", "CCC\t1\n")]
    np.testing.assert_array_equal(lookup(inputs, ["AAC"]).counts["AAC"], [np.nan, 0])


def test_partitions_share_their_samples(tmp_path):
    inputs = [save(tmp_path / "1.csv", "gene,a,b\ng1,1,2\n"), save(tmp_path / "2.csv", "gene,b,a\ng2,3,4\n")]
    found = lookup(inputs, ["g1", "g2"])
    assert (found.samples, found.counts["g1"].tolist(), found.counts["g2"].tolist()) == (
        ["a", "b"],
        [1, 2],
        [4, 3],
    )


def test_one_cell_from_two_inputs_is_refused(tmp_path):
    inputs = [save(tmp_path / "1.csv", "gene,a,b\ng1,1,2\n"), save(tmp_path / "2.csv", "gene,c,b\ng1,3,4\n")]
    with pytest.raises(GenoscaleError, match=r"2\.csv.*'g1'.*'b'"):
        lookup(inputs, ["g1"])
