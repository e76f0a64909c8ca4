"""The typing rule, which must hold alike in JSON, short CSV and long CSV."""

import csv
import io
from datetime import date

import pytest

from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.reading.readers import read_body, read_records
from rillfit.reading.values import level_text
from tests.support.batches import learning, of_a_file, rows_of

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
        batch = request.param(cells, of_a_file(None if kind is None else {"a": kind}, **options))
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
        (["18:00", "18:30", "6:45 pm", "00:00:36"], [18, 18.5, 18.75, 0.01]),
        (["$5", " $ (1,200.50)", "-$3", "$-4", " $ -  ", "-", 7], [5, -1200.5, -3, -4, 0, 0, 7]),
        (["(5.00)", "–", "520-", "1,23,456"], [-5, 0, -520, 123456]),
        (["1.234,50 €", "-3 €"], [1234.5, -3]),
        (["USD 12", "13 USD", "USD 1.5 million"], [12, 13, 1.5e6]),
        (["R$ 900", "R$ 1.200,5"], [900, 1200.5]),
        (["12%", "-0.5 %", "0"], [12, -0.5, 0]),
        (["21.5 °C", "−3°C", "4℃"], [21.5, -3, 4]),
        (["66.7K", "5K", "1.2M", "900", "2B"], [66_700, 5000, 1.2e6, 900, 2e9]),
        (["$1,200", "$950"], [1200, 950]),
        (["300 K", "301.5 K"], [300, 301.5]),
        (["3.5 m/s", "4 m/s"], [3.5, 4]),
        (["1 day", "2 days"], [1, 2]),
        (["2 cores", "4 cores", "8 cores", "16 cores"], [2, 4, 8, 16]),
        (["2 door", "4 door"], ["2 door", "4 door"]),
        (["1A", "1B", "2A", "2B", "12K"], ["1A", "1B", "2A", "2B", "12K"]),
        (["3G", "4G", "1st", "10-20", "$5-$10"], ["3G", "4G", "1st", "10-20", "$5-$10"]),
        (["Yellow", "yellow", "YELLOW", "no", "No"], ["Yellow"] * 3 + ["no"] * 2),
        (["Aa", "aa", "xYz1", "xyz1"], ["Aa", "aa", "xYz1", "xyz1"]),
        (["2024-02", "Feb 2024", "02/2024", "2024M02", "February-2024"], [JANUARY_31 + 1] * 5),
        (["2024Q1", "Q1 2024", "2024-W01"], [JANUARY_31 - 30] * 3),
        (
            [
                "Wed, 31 Jan 2024 12:00:00 GMT",
                "20240131:1200",
                "20240131T120000Z",
                "Wed Jan 31 12:00:00 UTC 2024",
                "31/Jan/2024:13:00:00 +0100",
                "Wed Jan 31 2024 13:00:00 GMT+0100 (Central European Time)",
                "January 31st, 2024 at 12:00 PM",
            ],
            [JANUARY_31 + 0.5] * 7,
        ),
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
        (["$5", "$6", "$7", "?", "-"], r"Row 4, 'a': '\?' is not a number"),
        (["$5", "€6"], r"Row 2, 'a': '€6' is in '€', but the column is in '\$'"),
        (["5 kg", "5", "6 lb"], "Row 3.*'lb'.*'kg'"),
        (["5 mW", "6 MW"], "Row 2.*'MW'.*'mW'"),
        (["66.7k", "1.2m"], "Row 2.*is in 'm'"),
        (["12%", "0.13"], "Row 2.*has no %"),
        (["R$ 1.234"], "may be 1.234 or 1234"),
        (["Jan-21"], "date_format="),
        (["1", "2", "-"], "Row 3.*is not a number"),
        (["1", "2", "3m"], "Row 3.*is not a number"),
        (["31.01.24"], "date_format="),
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


def test_a_stored_category_keeps_levels_that_look_like_figures(read):
    cells = ["2020-01", "66.7K", "08:15", "1,5 kg"]
    assert read(cells, Kind.CATEGORY, decimal=",") == cells


def test_options(read):
    assert read(["1,234", "1.000"], decimal=",") == [1.234, 1000]
    assert read(["1,234", "1.000"], decimal=".") == [1234, 1]
    assert read(["01/02/24", "2024-01-31"], date_format="%d/%m/%y") == [JANUARY_31 + 1, JANUARY_31]
    assert read([20240131], date_format="%Y%m%d") == [JANUARY_31]
    assert read([2024131], date_format="%Y%m%d") == [2024131]
    cells = [-200, "-200,0", "?", 1e99, 3]
    assert read(cells, missing_values=[-200, "?", 1e99]) == [None, None, None, None, 3]
    assert read(["-200.0", "-200 °C", "2 °C"], missing_values=["-200,0"]) == [None, None, 2]
    assert read([-200, 2.5], missing_values=["-200"]) == [None, 2.5]


def test_a_code_far_down_a_file_makes_the_column_a_category():
    assert rows_of(from_csv([*range(1, 1000), "007"], learning()))[0] == {"a": "1"}


def test_a_level_has_one_spelling():
    assert {level_text(value) for value in (0.5, ".5", "0.50", "5e-1")} == {"0.5"}
    assert {level_text(value) for value in (0, -0.0, "-0", "0.0")} == {"0"}


@pytest.mark.parametrize("source", [from_json, from_csv])
def test_only_the_keys_of_a_fleet_keep_their_case(source):
    for keys, levels in ([], ["Oslo", "Oslo"]), (["a"], ["Oslo", "oslo"]):
        assert [
            row["a"] for row in rows_of(source(["Oslo", "oslo"], learning(keys=keys)))
        ] == levels


MOMENTS = ["2024-01-31", "1969-12-31T23:59", "2024-02-29 01:02:03", "2024-06-01T01:02:03.25"]
MOMENTS += ["2024-06-01T00:00Z", "2024-06-01T00:00:00+10:00", "2024-06-01T00:00:00-00:30", ""]
MOMENTS += ["2023-02-29", "2024-01-01T24:00", "2024-02-29 23:59:60", "2400-01-01 01:02:03", "NA"]


@pytest.mark.parametrize("first", MOMENTS)
def test_a_long_column_of_moments_is_read_as_a_short_one(first):
    def outcome(source, cells):
        try:
            return rows_of(source(cells, learning()))[:2]
        except InvalidInput as refusal:
            return str(refusal)

    for other in MOMENTS:
        assert outcome(from_long_csv, [first, other]) == outcome(from_csv, [first, other])
