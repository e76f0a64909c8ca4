"""The typing rule, which must hold alike in JSON, short CSV and long CSV."""

import csv
import io
from datetime import date

import pytest

from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.reading.readers import read_body, read_records
from rillfit.reading.values import level_text
from tests.support.batches import learning, rows_of

JANUARY_31 = (date(2024, 1, 31) - date(1970, 1, 1)).days


def from_json(cells, reading):
    return read_records([{"x": {"a": cell}, "y": 1} for cell in cells], reading)


def from_csv(cells, reading):
    text = io.StringIO()
    csv.writer(text).writerows([("a", "y"), *[(cell, 1) for cell in cells]])
    return read_body(text.getvalue().encode(), "text/csv", reading)


def from_long_csv(cells, reading):
    return from_csv(cells * 600, reading)


@pytest.fixture(params=[from_json, from_csv, from_long_csv])
def read(request):
    def read_cells(cells, kind=None, **options):
        batch = request.param(cells, learning(None if kind is None else {"a": kind}, **options))
        return [row.get("a") for row in rows_of(batch)[: len(cells)]]

    return read_cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, "2.5", " -3 ", ".5", "+1e3", "−4", "１２"], [1, 2.5, -3, 0.5, 1000, -4, 12]),
        ([True, "FALSE", "true"], [1, 0, 1]),
        ([1.5, None, "", "NA", "n/a", "NaN", "null"], [1.5, *[None] * 6]),
        (["13,6", "1.234", "2"], [13.6, 1234, 2]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1 200", "1\xa0200,5"], [1200, 1200.5]),
        (["1.234"], [1.234]),
        (["007", "12"], ["007", "12"]),
        (["07", "2.5"], [7, 2.5]),
        (["None", "Oslo", " Oslo ", 3.0], ["None", "Oslo", "Oslo", "3"]),
        (["e\u0301", "é"], ["é", "é"]),
        (["18.00.00", "18:00"], ["18.00.00", "18:00"]),
        (["2024-01-31", "2024/1/31", "31 Jan 2024", "January 31, 2024"], [JANUARY_31] * 4),
        (["31/01/2024", "01.02.2024 18:00"], [JANUARY_31, JANUARY_31 + 1.75]),
        (["1/31/2024 12:00 AM", "2/1/2024 6:00 pm"], [JANUARY_31, JANUARY_31 + 1.75]),
        (["2024-01-31T12:00:00Z", "2024-01-31 18:00+06:00"], [JANUARY_31 + 0.5] * 2),
    ],
)
def test_values(read, cells, expected):
    assert read(cells) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1, 2, "3o"], "Row 3, 'a': '3o' is not a number"),
        (["$5", "$6", "$7", "?", "-"], r"Row 1, 'a': '\$5' is not a number"),
        (["12%"], "is not a number"),
        (["1.234,50 €"], "is not a number"),
        (["5", "1,234"], "Row 2, 'a': '1,234' may be 1234 or 1.234.*decimal="),
        (["1.5", "2,5"], "Row 2.*decimal mark"),
        (["01/01/2024", "01/02/2024"], "Row 2, 'a': '01/02/2024'.*date_format="),
        (["13/01/2024", "01/13/2024"], "Row 2.*date_format="),
        (["1/2/24"], "date_format="),
        (["2024-02-30"], "is not a date"),
        (["2024-01-01", "2024-01-02", 5], "Row 3.*mixes dates and numbers"),
        ([1.5, "-Infinity"], "Row 2.*infinite"),
        ([1.5, 1e51], "Row 2.*beyond"),
    ],
)
def test_refusals(read, cells, message):
    with pytest.raises(InvalidInput, match=message):
        read(cells)


def test_settled_kinds(read):
    cells = [1, 1.0, "1.0", "007", True, "TRUE", 12345678901234567891]
    assert read(cells, Kind.CATEGORY) == ["1", "1", "1", "007", "true", "true", str(cells[-1])]
    assert read(["007", "2024-01-31"], Kind.NUMBER) == [7, JANUARY_31]
    assert read([5, "2024-01-31"], Kind.DATE) == [5, JANUARY_31]
    with pytest.raises(InvalidInput, match="'Oslo' is not a number"):
        read(["Oslo"], Kind.NUMBER)


def test_options(read):
    assert read(["1,234", "1.000"], decimal=",") == [1.234, 1000]
    assert read(["1,234", "1.000"], decimal=".") == [1234, 1]
    assert read(["01/02/24", "2024-01-31"], date_format="%d/%m/%y") == [JANUARY_31 + 1, JANUARY_31]
    assert read([20240131], date_format="%Y%m%d") == [JANUARY_31]
    assert read([2024131], date_format="%Y%m%d") == [2024131]
    cells = [-200, "-200,0", "?", 1e99, 3]
    assert read(cells, missing_values=[-200, "?", 1e99]) == [None, None, None, None, 3]
    assert read([-200, 2.5], missing_values=["-200"]) == [None, 2.5]


def test_a_code_far_down_a_file_makes_the_column_a_category():
    assert rows_of(from_csv([*range(1, 1000), "007"], learning()))[0] == {"a": "1"}


def test_a_level_has_one_spelling():
    assert {level_text(value) for value in (0.5, ".5", "0.50", "5e-1")} == {"0.5"}
    assert {level_text(value) for value in (0, -0.0, "-0", "0.0")} == {"0"}
