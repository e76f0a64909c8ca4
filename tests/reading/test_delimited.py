import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.preview import read_columns
from rillfit.reading.readers import read_body
from rillfit.reading.reading import Reading
from tests.support.batches import LEARN, PREDICT, learning, rows_of, same_block
from tests.support.data import shared_file

CLEAN = "city,rate,y\nBodø,1.5,10\nOslo,2.125,20.5\nOslo,3,30\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
MESSY = {
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "Mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("10\n", "10\r"),
    "blank last lines": CLEAN + "\n\n",
    "no last line end": CLEAN.rstrip(),
    "title": "Rates, by city\n\n" + CLEAN,
    "padded titles": "Rates,,\nExported,2024-01-01,\n,,\n" + CLEAN,
    "stated separator": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\nOslo", "\n\n,,\n  \nOslo") + ",,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separators after rows only": CLEAN.replace("\n", ",\n").replace("y,\n", "y\n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace("Oslo,", ' "Oslo", ').replace(" 3,", ' "3",'),
    "other letter case": CLEAN.replace(",y", ",Y").replace("Oslo,3", "OSLO,3"),
    "many comments": "# a, b, c\n" * 100 + CLEAN,
    "comments among the rows": CLEAN.replace("\nOslo", "\n# checked, twice, today\nOslo"),
    "commented header": "# made today\n# " + CLEAN,
    "metadata": "Station,Oslo\nHeight,94\nSource,Lat,Lon\nmet,59.9,10.7\n" + CLEAN,
    "title as wide as the header": "Rates,by,city\n" + CLEAN,
    "units": CLEAN.replace("y\n", "y\n,[1/s],kW\n"),
    "units and processing": CLEAN.replace("y\n", "y\nTS,furlongs,Volts\n,Avg,Smp\n"),
    "notes": CLEAN + "\nSource: us, them, others\n1 estimated\n(3 rows)\n",
    "a word before the notes": CLEAN + "\nNotes\nsee the site\n",
    "wider metadata": "a,b,c,d,e,f,g,h\n1,2,3,4,5,6,7,8\n\n" + CLEAN,
    "metadata with other separators": "Lat:\t45\nLon:\t8\nUp:\t2\nBase:\tx\n\n" + CLEAN,
    "a quote in a comment": '# a,"b\n' + CLEAN,
    "two files joined": CLEAN.replace("\nOslo,3", "\ncity,rate,y\nOslo,3"),
    "aligned with spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n "),
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "spaces under comments": "# a, b\n# " + CLEAN.replace(",", " "),
    "R's write.table": '"city" "rate" "y"\n"a" "Bodø" 1.5 10\n"b" "Oslo" 2.125 20.5\n'
    '"c" "Oslo" 3 30',
    "R's write.csv": '"",city,rate,y\n"a",Bodø,1.5,10\n"b",Oslo,2.125,20.5\n"c",Oslo,3,30\n',
    "row index": ",city,rate,y\n0,Bodø,1.5,10\n1,Oslo,2.125,20.5\n2,Oslo,3,30\n",
}


def read(text, reading=LEARN):
    return read_body(text.encode(), "text/csv", reading)


@pytest.mark.parametrize("text", MESSY.values(), ids=MESSY)
def test_a_messy_file_gives_the_clean_result(text):
    assert same_block(read(text).block, read(CLEAN).block)
    assert list(read_columns(text.encode(), "text/csv", PREDICT)) == ["city", "rate", "y"]


def test_encodings():
    clean = read(CLEAN).block
    assert same_block(read_body(CLEAN.encode("utf-16"), "text/csv", LEARN).block, clean)
    windows = CLEAN.encode("cp1252")
    assert same_block(read_body(windows, "text/csv; charset=Windows-1252", LEARN).block, clean)
    for body, media in [
        (windows, "text/csv"),
        (b"a,y\n" + b"u,1\n" * 9000 + b"\xf8,1\n", "text/csv"),
        (windows, "text/csv; charset=punycode"),
    ]:
        with pytest.raises(InvalidInput, match="charset="):
            read_body(body, media, LEARN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a,y\n", "no rows"),
        ("a,a ,y\n1,2,3\n", "'a' is given more than once"),
        ("a,y,b\n1,2,3\n\n1,2\n1,2,3\n", "Row 2 has 2 fields where the header has 3"),
        ("a,y\n1,2\n1,2,3\n1,2\n", "Row 2 has 3 fields where the header has 2"),
        ('a,y\n1,2\n"u,2\n1,2\n', "Row 2 is not valid CSV"),
        ('y\n1\n"', "Row 2 is not valid CSV"),
        ("a,,y\n1,2,3\n", "Column 2 has values but no name"),
        (",a,y\n1.5,2,3\n", "Column 1 has values but no name"),
        ("a,yy\n1,2\n", "Found: 'a', 'yy'"),
        ("Oslo,1,3\nBergen,2,5\n", "no header.*columns="),
        ("a,y\n1,2\nsee below\n3,4\n", "Row 2 is a note among the data"),
        ("a,b,y\n1,2,3\n1,2", "Row 2 has 2 fields"),
        ("c,y\nNew York,1\nNew York,oops\n", "Row 2, 'y'"),
        ("c,y\nOslo,oops\nOslo,1\nOslo,2\n", "Row 1, 'y'"),
        ("a,y\n1,2\nfoo,bar\n3,4\n5,6\n", "Row 2, 'y'"),
        ("a,y\n1,5,3\n2,5,5\n", "Row 1 has 3 fields"),
        (CLEAN + "Total,6.625,60.5\nSource: us,,\n", "Row 4 holds totals"),
        ("a;y\n1.234;2\n", "may be 1.234 or 1234.*decimal="),
        (CLEAN + "Total,6.625,60.5\n", "Row 4 holds totals"),
        ("a,y\n1.5,\n\n2.5,1\ninf,1\n", "Row 3, 'a'"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


def test_one_column_settles_the_decimal_mark_of_another():
    assert rows_of(read("a;b;y\n1.234;2,5;1\n")) == [{"a": 1234, "b": 2.5}]


def test_the_user_names_the_columns_or_the_header():
    assert rows_of(read("1,3\n2,5\n", learning(columns=["x", "y"]))) == [{"x": 1}, {"x": 2}]
    assert rows_of(read("a,b\n1,3\n", learning(columns=["x", "y"]))) == [{"x": 1}]
    assert rows_of(read("400,500\n1,3\n", learning(target="500", header=1))) == [{"400": 1}]
    assert rows_of(read("0,1\n5,3\n", learning(target="1"))) == [{"0": 5}]
    assert rows_of(read("c,2019,2020\nu,5,3\n", learning(target="2020"))) == [{"c": "u", "2019": 5}]
    for reading in learning(target="3"), PREDICT:
        with pytest.raises(InvalidInput, match="no header"):
            read("1,3\n2,5\n", reading)


def test_values_that_look_like_asides_are_rows():
    assert rows_of(read("#,c,y\n1,#f00,2\n")) == [{"#": 1, "c": "#f00"}]
    assert rows_of(read("c,y\n#f00,1\n# 5,2\nRe: hi,3\n"))[1:] == [{"c": "# 5"}, {"c": "Re: hi"}]
    assert rows_of(read("the city\nNew York\nSan Jose\n", PREDICT))[1] == {"the city": "San Jose"}


def test_inch_marks_do_not_join_rows():
    batch = read("pipe,y\n" + '5" pipe,1\nhose,2\n' * 30_000)
    assert (batch.block.rows, batch.block.header.levels) == (60_000, ('5" pipe', "hose"))


def test_a_level_called_total_is_no_row_of_totals():
    assert read(CLEAN + "Total,2,25\n").block.rows == 4


def test_rows_without_a_target():
    batch = read("a,c,w,y\n1,u,-5,\n,v,2,3\n", learning(weight="w"))
    assert (rows_of(batch), batch.block.weights.tolist()) == ([{"c": "v"}], [2])
    assert (batch.skipped, batch.row_numbers) == ([0], [2])
    batch = read("a,y\n1,\n")
    assert (rows_of(batch), batch.skipped) == ([], [0])


def test_ids():
    batch = read("id,y\n007,1\n8,\n1.50,2\n")
    assert (batch.ids, batch.block.header.names) == (["007", "1.50"], ())
    batch = read("id,a,y\n007,1,?\n8,NA,\n", PREDICT)
    assert (batch.ids, rows_of(batch)) == (["007", "8"], [{"a": 1}, {}])


def test_a_long_file_is_read_exactly():
    matrix = np.random.default_rng(0).normal(size=(50_000, 4))
    text = "a,b,c,y\n" + "\n".join(",".join(map(repr, row)) for row in matrix.tolist())
    block = read(text + "\n1,2,N/A,4").block
    assert np.array_equal(block.values, [*matrix[:, :3].ravel(), 1, 2, np.nan], equal_nan=True)


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_too_many_cells(line_end):
    with pytest.raises(TooLarge):
        read(CLEAN.replace("\n", line_end), learning(most_cells=8))


def test_the_original_air_quality_file_equals_the_clean_one():
    options = {"target": "CO(GT)", "date_format": "%d/%m/%Y"}
    clean = shared_file("streams/air_quality.csv").read_bytes()
    original = shared_file("streams/air_quality_original.csv").read_bytes()
    expected = read_body(clean, "text/csv", learning(**options))
    found = read_body(original, "text/csv", learning(missing_values=[-200], **options))
    assert same_block(found.block, expected.block)
    assert (found.block.rows, len(found.skipped)) == (9357 - 1683, 1683)


@settings(max_examples=150)
@given(st.lists(st.text('u,;" \n', max_size=5), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_quoted_text_reads_as_it_was_written(texts, separator):
    levels = [f"u{text}u" for text in texts]
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("c", "y"), *[(text, 1) for text in levels]])
    assert rows_of(read(file.getvalue())) == [{"c": level} for level in levels]


def test_a_file_that_lost_its_line_ends_is_told_how_curl_keeps_them():
    with pytest.raises(InvalidInput, match="--data-binary"):
        read_body(b"a,y1,23,4", "text/csv", LEARN)


def test_a_blank_row_is_passed_over_when_no_column_is_a_feature():
    body = b"a,y\n" + b"1,2\n" * 5000 + b",\n1,2\n"
    reading = Reading(learning=False, kinds={}, ignore=frozenset("a"))
    assert read_body(body, "text/csv", reading).block.rows == 5001
