"""Our readers of a query string agree with the standard library's."""

from urllib.parse import parse_qsl

from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.api.query_strings import plain_fields, query_pairs

PIECES = ["a=1", "&b=2", "&a=3", "&c=", *'ab=&&",:+\\é', "%20", "%3D"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_they_agree(query):
    expected = parse_qsl(query, keep_blank_values=True)
    assert query_pairs(query.encode()) == expected
    fields = plain_fields(query.encode())
    assert fields is None or [*fields.items()] == expected


def test_the_usual_query_is_plain():
    assert plain_fields(b"sq_ft=-1.5e3&at=12:30") == {"sq_ft": "-1.5e3", "at": "12:30"}
