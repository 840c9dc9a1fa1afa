import pandas as pd
import pytest

from genoscale import GenoscaleError
from genoscale.samples.query import matching

TABLE = pd.DataFrame(
    {
        "Year": ["2014", "2015", "NA", "2016"],
        "body-site": ["gut", "Gut", "palm", "gut"],
        "id": ["007", "a`b", "x", "8"],
        "mic": ["1", ">32", "2", "4"],
    }
)


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("Year >= 2015", [1, 3]),
        ("year == '2015'", [1]),
        ("2014 < Year <= 2015 or Year.isna()", [1, 2]),
        ("`body-site` == 'GUT' and Year != 2015", [0, 3]),
        ("`body-site` in ['Palm']", [2]),
        ("`body-site`.str.startswith('p')", [2]),
        ("Year > 2014 & Year < 2016", [1]),
        ("id == 'a`b' | id == 8", [1, 3]),
        ("Year % 2 == 0", [0, 3]),
    ],
)
def test_queries_choose_the_right_samples(query, rows):
    assert matching(TABLE, query).nonzero()[0].tolist() == rows


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("Yaer > 1", "Did you mean 'Year'"),
        ("Year = 2015", "Cannot read the query"),
        ("Year + 1", "true or false"),
        ("mic > 2", "'mic' is text because it holds '>32'"),
        ("Year.to_csv('out.csv')", "cannot use .to_csv"),
    ],
)
def test_bad_queries_are_explained(query, message):
    with pytest.raises(GenoscaleError, match=message):
        matching(TABLE, query)
