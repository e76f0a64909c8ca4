"""A blank line of a table is no row, whichever reader meets it."""

from rillfit.reading.readers import read_body
from rillfit.reading.reading import Reading


def test_a_blank_row_is_passed_over_when_no_column_is_a_feature():
    body = b"a,y\n" + b"1,2\n" * 5000 + b",\n1,2\n"
    reading = Reading(learning=False, kinds={}, ignore=frozenset("a"))
    assert read_body(body, "text/csv", reading).block.rows == 5001
