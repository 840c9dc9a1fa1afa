import numpy as np
import pandas as pd
import pytest

from genoscale import GenoscaleError
from genoscale.families import read_target
from genoscale.families.binomial import Binomial
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import Settings

nan = np.nan


def read(values, family=None):
    return read_target(
        TargetColumn(pd.Series(values, [f"s{i}" for i in range(len(values))], object, "y")),
        Settings(family=family),
    )


@pytest.mark.parametrize(
    ("cells", "family", "classes", "values"),
    [
        (["R", "r", "R ", "S"], "binomial", ("S", "R"), [1, 1, 1, 0]),
        (["R", "", "NA", "NaN", "N/A", ".", None, "S"], "binomial", ("S", "R"), [1, *[nan] * 6, 0]),
        (["é", "e\u0301", "é", "a"], "binomial", ("a", "é"), [1, 1, 1, 0]),
        (["+", "-", "+"], "binomial", ("-", "+"), [1, 0, 1]),
        (["0", "1", "-", "1.0", "1"], "binomial", ("0", "1"), [0, 1, nan, 1, 1]),
        ([0.0, 1.0, nan], "binomial", ("0", "1"), [0, 1, nan]),
        ([True, False], "binomial", ("False", "True"), [1, 0]),
        (["10", "9"], "binomial", ("9", "10"), [1, 0]),
        (["gut", "palm", "none", "Gut", "gut"], "multinomial", ("gut", "none", "palm"), [0, 2, 1, 0, 0]),
        (["0.5", "-", "1e2", "\N{MINUS SIGN}3"], "gaussian", (), [0.5, nan, 100, -3]),
        (["0,5", "1,250", "2"], "gaussian", (), [0.5, 1.25, 2]),
        (["0.5", "1,250", "2"], "gaussian", (), [0.5, 1250, 2]),
    ],
)
def test_cells_become_the_right_target(cells, family, classes, values):
    target = read(cells)
    assert (target.family.name, target.family.classes) == (family, classes)
    np.testing.assert_array_equal(target.values, values)


@pytest.mark.parametrize(
    ("cells", "family", "message"),
    [
        (["0.5", ">32", "4", "<=0.25"], "gaussian", "censored values: '>32', '<=0.25'"),
        (["1", ">32", "1", ">32"], None, "censored"),
        (["0.5", "pending", "4"], None, "'pending' .first in the sample 's1'"),
        (["R", "S"], "gaussian", "text where numbers"),
        (["1", "2", "3"], None, "--family"),
        (["1,250", "2,500", "3"], None, "decimals or thousands"),
        (["1.250", "2,5", "3"], None, "decimals or thousands"),
        (["NA", ""], None, "No sample in use has a value"),
        (["-1", "2", "5"], "poisson", "needs counts"),
    ],
)
def test_doubtful_cells_are_refused(cells, family, message):
    with pytest.raises(GenoscaleError, match=message):
        read(cells, family)


def test_the_family_settles_a_few_whole_numbers():
    assert read(["1", "2", "10"], "multinomial").family.classes == ("1", "2", "10")
    assert read(["1", "2", "10"], "gaussian").values.tolist() == [1, 2, 10]


def test_the_positive_class_is_the_finding_unless_named():
    pairs = [("R", "S"), ("+", "-"), ("Cirrhosis", "Healthy"), ("0", "1")]
    assert [Binomial.of(pair).classes[1] for pair in pairs] == ["R", "+", "Cirrhosis", "1"]
    assert Binomial.of(("R", "S"), "S").classes == ("R", "S")


def test_codes_that_are_equal_as_numbers_stay_apart():
    lineages = ["4.10", "4.1", "2.2", "4.1"]
    assert read(lineages, "multinomial").family.classes == ("2.2", "4.1", "4.10")
    with pytest.raises(GenoscaleError, match="--family"):
        read(lineages)
