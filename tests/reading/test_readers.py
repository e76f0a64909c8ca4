import io
import json
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit import limits
from rillfit.design.block import Kind
from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.objects.documents import parse_json
from rillfit.reading.preview import read_columns
from rillfit.reading.readers import read_body
from tests.support.batches import LEARN, PREDICT, learning, rows_of, same_block

MELBOURNE = ZoneInfo("Australia/Melbourne")
FRAME = pl.DataFrame(
    {
        "rate": [1.5, None, -3.0],
        "city": pl.Series(["Oslo", "Bodø", None], dtype=pl.Categorical),
        "code": [12345678901234567, 1, 1],
        "open": [True, False, True],
        "day": [date(2024, 1, 31), None, date(1969, 1, 1)],
        "time": [datetime(2024, month, 1, 8, 30, tzinfo=MELBOURNE) for month in (1, 7, 12)],
        "y": [1, 2, 3],
    }
)
ARROW = "application/vnd.apache.arrow.stream"
BINARY = [
    ("application/vnd.apache.parquet", "write_parquet", "zstd"),
    (ARROW, "write_ipc_stream", "uncompressed"),
    (ARROW, "write_ipc_stream", "lz4"),
    ("application/vnd.apache.arrow.file", "write_ipc", "zstd"),
]
TEXT = [
    ("application/json", "write_json", None),
    ("application/x-ndjson", "write_ndjson", None),
    ("text/csv", "write_csv", None),
]


def written(frame, writer, compression):
    file = io.BytesIO()
    getattr(frame, writer)(file, **({"compression": compression} if compression else {}))
    return file.getvalue()


@pytest.mark.parametrize(("media", "writer", "compression"), BINARY + TEXT)
@pytest.mark.parametrize("kinds", [{}, dict.fromkeys(["code", "open", "rate"], Kind.CATEGORY)])
def test_every_format_gives_the_same_block(media, writer, compression, kinds):
    body = written(FRAME, writer, compression)
    rows = json.dumps(FRAME.to_dicts(), default=str).encode()
    batch = read_body(body, media, learning(kinds))
    assert same_block(batch.block, read_body(rows, "", learning(kinds)).block)
    assert [row["time offset"] * 24 for row in rows_of(batch)] == pytest.approx([11, 10, 11])
    assert list(read_columns(body, media, PREDICT)) == FRAME.columns
    assert not batch.single


@pytest.mark.parametrize(("media", "writer", "compression"), BINARY)
def test_size_is_checked_before_unpacking(media, writer, compression):
    body = written(pl.DataFrame({"c": ["u" * 100_000] * 2, "y": [1, 2]}), writer, compression)
    with pytest.raises(TooLarge, match="unpacks"):
        read_body(body, media, learning(most_cells=3000))
    with pytest.raises(TooLarge, match="2 rows of 2 columns"):
        read_body(body, media, learning(most_cells=3))


@pytest.mark.parametrize(("media", "writer", "compression"), BINARY)
def test_a_nested_column_is_refused_unless_ignored(media, writer, compression):
    body = written(pl.DataFrame({"tags": [[1]], "a": [2], "y": [3]}), writer, compression)
    assert rows_of(read_body(body, media, learning(ignore=frozenset({"tags"})))) == [{"a": 2}]
    with pytest.raises(InvalidInput, match=r"'tags'.*ignore="):
        read_body(body, media, LEARN)


def test_a_repeated_text_counts_in_every_row():
    frame = pl.DataFrame({"c": ["u" * 1000] * 100, "y": range(100)})
    with pytest.raises(TooLarge, match="unpacks"):
        read_body(written(frame, "write_parquet", "zstd"), BINARY[0][0], learning(most_cells=3000))


@pytest.mark.parametrize("media", ["application/json", "application/x-ndjson"])
def test_json_is_sized_before_it_is_parsed(media):
    with pytest.raises(TooLarge, match="1,000,000 values"):
        read_body(b"[" + b"{}," * 200_000, media, learning(most_cells=1_000_000))


def test_parquet_timestamps():
    def read(ticks):
        file = io.BytesIO()
        pq.write_table(pa.table({"t": ticks}), file)
        return rows_of(read_body(file.getvalue(), BINARY[0][0], PREDICT))

    assert read(pa.array([0], pa.timestamp("ns", "+05:30"))) == [{"t": 0, "t offset": 5.5 / 24}]
    with pytest.raises(InvalidInput, match=r"Row 2, 't'.*time unit"):
        read(pa.array([0, 2**62], pa.timestamp("ms", "Europe/Oslo")))


def read_parquet(columns, reading=PREDICT, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return rows_of(read_body(file.getvalue(), BINARY[0][0], reading))


def test_what_spark_and_pandas_write():
    forever = pa.array([datetime(9999, 12, 31)])
    assert read_parquet({"t": forever}, use_deprecated_int96_timestamps=True) == [{"t": 2_932_896}]
    indexed = {"a": [1], "__index_level_0__": [date(1970, 1, 2)], "__index_level_1__": ["u"]}
    assert read_parquet(indexed) == [{"a": 1, "time": 1}]


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text(encoding):
    options = {"use_dictionary": False, "column_encoding": {"c": encoding}}
    assert read_parquet({"c": ["u", "v"]}, **options) == [{"c": "u"}, {"c": "v"}]
    with pytest.raises(TooLarge, match="unpacks"):
        read_parquet({"c": ["u" * 1000] * 100}, learning(most_cells=3000), **options)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (pa.array(['"u"'], pa.json_()), '"u"'),
        (pa.ExtensionArray.from_storage(pa.bool8(), pa.array([7], pa.int8())), 1),
        (pa.array([Decimal("1.25")], pa.decimal256(50, 2)), 1.25),
        (pa.array([86_400_000], pa.timestamp("ms", "Z")), 1),
    ],
)
def test_rarer_arrow_types(column, value):
    assert read_parquet({"a": column}) == [{"a": value}]


def test_nested_objects_get_dotted_names_in_json_and_parquet():
    rows = [{"m": {"t": 1, "in": {"c": "u"}}, "skip": {"a": 1}, "out": {"y": 3}}]
    reading = learning(target="out.y", ignore=frozenset({"skip"}))
    expected = [{"m.t": 1, "m.in.c": "u"}]
    assert rows_of(read_body(json.dumps(rows).encode(), "", reading)) == expected
    assert read_parquet(pa.Table.from_pylist(rows), reading) == expected
    with pytest.raises(InvalidInput, match=r"'a\.a\.a\.a\.a'.*more than 5 deep"):
        read_body(b'{"a":' * 6 + b"1" + b"}" * 6, "", PREDICT)
    with pytest.raises(InvalidInput, match=r"'m\.t' twice"):
        read_body(b'{"m": {"t": 1}, "m.t": 2}', "", PREDICT)


def test_one_object_is_single_whatever_curl_calls_it():
    body = b'\xef\xbb\xbf{"x": {"a": 1, "b": NaN}, "y": 2}'
    batch = read_body(body, "application/x-www-form-urlencoded", LEARN)
    assert (batch.single, batch.block.header.names, rows_of(batch)) == (True, ("a",), [{"a": 1}])


def test_a_batch_of_one_row_may_be_skipped_whole():
    batch = read_body(b'{"a": 1, "y": null}\n', "application/x-ndjson", LEARN)
    assert (batch.block.rows, batch.skipped) == (0, [0])


@pytest.mark.parametrize(
    ("body", "media", "message"),
    [
        (b"", "", "empty"),
        (b"[]", "", "no rows"),
        (b"\n", "application/x-ndjson", "no rows"),
        (b"a,y\n1,2\n", "", "Content-Type: text/csv"),
        (b'{"y": 1}\n{"y": 2}', "", "application/x-ndjson"),
        (b'{"y": 1}\n\n{"y": }', "application/x-ndjson", "Row 2 is not valid JSON"),
        (b"[" * 100_000, "", "not valid JSON"),
        (b"", ARROW, "not a whole Parquet or Arrow file"),
        (b"{}", "image/png", "'image/png' cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(body, media, message):
    with pytest.raises(InvalidInput, match=message):
        read_body(body, media, LEARN)


@pytest.mark.parametrize("note", ["plain", "},{" * 50], ids=["plain", "braces"])
def test_a_long_array_is_parsed_as_a_whole_would_be(note):
    records = [{"x": {"a": index, "note": note}} for index in range(20_000)]
    body = json.dumps(records).encode()
    assert parse_json(body) == records
    with pytest.raises(InvalidInput, match="not valid JSON"):
        parse_json(body[:-1])


def assert_read_or_refused(body, media):
    for reading in (LEARN, PREDICT):
        with suppress(InvalidInput, TooLarge):
            batch = read_body(body, media, reading)
            assert len(rows_of(batch)) == batch.block.rows
            assert not (abs(batch.block.values) > limits.MAGNITUDE).any()


@settings(max_examples=150)
@given(
    st.sampled_from(BINARY + TEXT),
    st.lists(st.tuples(st.integers(0, 10_000), st.binary(min_size=1, max_size=2)), max_size=3),
)
def test_a_damaged_file_is_read_or_refused(form, damage):
    body = bytearray(written(FRAME, *form[1:]))
    for position, patch in damage:
        start = position % len(body)
        body[start : start + len(patch)] = patch
    assert_read_or_refused(bytes(body), form[0])


KEYS = st.sampled_from(["x", "y", "id", "weight", "a", " a", ""])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text("01.,-/e u", max_size=6)
DOCUMENTS = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)


@settings(max_examples=150)
@given(st.lists(st.dictionaries(KEYS, DOCUMENTS, max_size=3), max_size=3))
def test_any_json_is_read_or_refused(records):
    assert_read_or_refused(json.dumps(records).encode(), "")


@settings(max_examples=150)
@given(st.sampled_from(["", "a,y\n", "y;id\r\n"]), st.text('ay1.,;" \n\r\0#:$(K-', max_size=30))
def test_any_text_is_read_or_refused(head, text):
    assert_read_or_refused((head + text).encode(), "text/csv")
