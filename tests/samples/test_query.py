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


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%Y-%m-%d %X"]
)
def test_dates_compare_as_dates_in_any_style(style):
    dates = pd.to_datetime(["2015-03-01", "2014-11-20", None, "2016-01-05"])
    table = pd.DataFrame({"day": dates.strftime(style)})
    assert matching(table, "'2015-01-01' <= day < '2017-01-01'").tolist() == [True, False, False, True]
    assert matching(table, "day == '2016-01-05'").tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("cells", "message"), [(["01/02/2015"], "day or the month"), (["42064"], "not all dates")]
)
def test_doubtful_dates_are_refused(cells, message):
    with pytest.raises(GenoscaleError, match=message):
        matching(pd.DataFrame({"day": cells}), "day > '2015-01-15'")


def test_quoted_codes_match_as_text_and_a_value_that_nobody_has_is_reported(caplog):
    table = pd.DataFrame({"lineage": ["4.1", "4.10", "2"]})
    assert matching(table, "lineage in ['4.10', '22']").tolist() == [False, True, False]
    assert "No sample has '22'" in caplog.text


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("C.str.contains('F') or Y > 2015", [True, True, False, False]),
        ("Y > 2015 or C.str.contains('F')", [True, True, False, False]),
        ("not C.str.startswith('U')", [True, True, False, True]),
        ("e >= '2015-06'", [False, True, True, False]),
        ("e == '2015-06'", [False, True, False, False]),
        ("e.dt.year == 2015 and i.dt.month < 6", [True, False, False, False]),
        ("i.str.startswith('2015-0')", [True, True, False, False]),
    ],
)
def test_gaps_in_text_are_false_and_dates_are_dates(query, expected):
    table = pd.DataFrame(
        {
            "C": ["France", "", "UK", ""],
            "Y": ["2014", "2016", "2014", "2014"],
            "e": ["28/01/2015", "15/06/2015", "01/02/2016", ""],
            "i": ["2015-01-28", "2015-06-15", "2016-02-01", ""],
        }
    )
    assert matching(table, query).tolist() == expected
