import csv
import io
import os
from tempfile import TemporaryFile

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rillfit.cli.pieces import PieceLimits, cut
from rillfit.errors import InvalidInput, TooLarge


def bodies(data, size=16, format=None, encoding=None, **limits):
    with TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        return [piece.body for piece in cut(file, format, encoding, PieceLimits(size, **limits))]


def parse(text, separator):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


@given(
    notes=st.lists(st.text('aé𝄞"\n\r,;', max_size=6), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
    size=st.integers(4, 80),
)
def test_pieces_hold_each_row_once(notes, separator, line_end, encoding, size):
    lines = [f"n{separator}note{separator}y", f"0{separator}plain{separator}1"]
    lines += lines[1:] * 64
    lines += [separator.join(["1", '"{}"'.format(note.replace('"', '""')), "2"]) for note in notes]
    text = line_end.join(lines)
    found = bodies(text.encode(encoding), size)
    rows = [row for body in found for row in parse(body.decode(), separator) if row]
    assert rows == parse(text, separator)


def test_a_quote_inside_a_field_opens_nothing():
    data = b"size,y\n" + b"plain,2\n" * 70 + b'5" pipe,1\n' + b"plain,2\n" * 50
    assert max(map(len, bodies(data)[1:])) < 32


def test_a_last_row_without_a_line_end_is_no_piece_of_its_own():
    assert bodies(b"a,y\n1,2\n3,4", size=99) == [b"a,y\n1,2\n3,4"]


def test_an_unclosed_quote_does_not_fill_the_memory():
    with pytest.raises(TooLarge, match="quote"):
        bodies(b'a,y\n1,2\n"3,4\n' + b"5,6\n" * 100, row_characters=100)


def test_a_legacy_encoding_must_be_named():
    data = "city,y\nKöln,1\n".encode("cp1252")
    with pytest.raises(InvalidInput, match="--encoding"):
        bodies(data)
    assert bodies(data, size=99, encoding="cp1252") == ["city,y\nKöln,1\n".encode()]


def test_ndjson_is_cut_between_lines():
    lines = [b'{"x": %d, "y": 1}' % number for number in range(9)]
    found = bodies(b"\n".join(lines), size=40)
    assert len(found) > 1
    assert [line for body in found for line in body.splitlines()] == lines


def test_parquet_keeps_its_rows_and_types():
    table = pl.DataFrame({"x": range(100), "code": ["007", None] * 50})
    table.write_parquet(data := io.BytesIO())
    found = bodies(data.getvalue(), size=4096, cells=60)
    assert len(found) == 4
    assert pl.concat(map(pl.read_ipc_stream, found)).equals(table)
    with pytest.raises(InvalidInput, match="not a whole"):
        bodies(data.getvalue()[:-9])


def test_a_slow_pipe_is_flushed_while_it_is_open():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb", buffering=0) as sink:
        stream = cut(source, None, None, PieceLimits(flush_seconds=0.02))
        sink.write(b"x,y\n1,2\n3,")
        assert next(stream) == (b"x,y\n1,2\n", "text/csv", None)
        sink.write(b"4\n")
        assert next(stream).body == b"3,4\n"
