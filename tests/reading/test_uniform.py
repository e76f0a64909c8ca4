"""The quick reader of uniform JSON gives the general reader's batch, or none."""

import json

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.design.block import Kind
from rillfit.reading.documents import parse_json
from rillfit.reading.reading import Findings, Reading
from rillfit.reading.records import records_batch
from rillfit.reading.uniform import FEWEST_BYTES, uniform_batch

NAMES = ["a", "b10", "b9", "A", " a", "x", "y", "id", "weight", "é", 'q"', "m.t", "price", "}, {"]
ODD = [None, True, "3", "Oslo", -200, 1e51, 2**70, float("nan"), {"t": 1}, [1], 20240131]
READINGS = [
    {},
    {"learning": False},
    {"target": "price"},
    {"ignore": frozenset("a")},
    {"weight": "a"},
    {"missing_values": [-200]},
    {"kinds": {"a": Kind.CATEGORY}},
    {"kinds": {"a": Kind.DATE}},
    {"kinds": {"id": Kind.NUMBER}, "learning": False},
    {"date_format": "%Y%m%d"},
    {"findings": Findings(rows=7)},
]


def reading_with(changes):
    return Reading(**{"learning": True, "kinds": {}} | changes)


def rows_of(names, reading, nested, count=3):
    rows = [
        {name: row + place / 3 for place, name in enumerate(names)} for row in range(1, count + 1)
    ]
    target = {"y" if nested else reading.target: 2} if reading.learning else {}
    return [({"x": row} if nested else row) | target for row in rows]


def plain(batch):
    return msgspec.to_builtins(
        msgspec.structs.replace(batch, row_numbers=[*batch.row_numbers]), enc_hook=np.ndarray.tolist
    )


@pytest.mark.parametrize("nested", [True, False])
@pytest.mark.parametrize("learning", [True, False])
def test_it_takes_plain_rows_in_many_pieces(nested, learning):
    reading = reading_with({"learning": learning})
    rows = rows_of(["b10", "a", "b9"], reading, nested, 2000)
    batch = uniform_batch(json.dumps(rows).encode(), reading)
    assert plain(batch) == plain(records_batch(rows, reading))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(NAMES), unique=True, min_size=1, max_size=3),
    st.sampled_from(READINGS),
    st.booleans(),
    st.lists(
        st.tuples(st.integers(0, 2), st.booleans(), st.sampled_from(NAMES), st.sampled_from(ODD)),
        max_size=1,
    ),
)
def test_it_never_differs(names, changes, nested, oddities):
    reading = reading_with(changes)
    rows = rows_of(names, reading, nested)
    for row, inside, name, value in oddities:
        (rows[row]["x"] if inside and nested else rows[row])[name if row else names[0]] = value
    body = json.dumps(rows).encode().ljust(FEWEST_BYTES)
    if batch := uniform_batch(body, reading):
        assert plain(batch) == plain(records_batch(parse_json(body), reading))


@pytest.mark.parametrize("learning", [True, False])
def test_it_takes_plain_ids_beside_x(learning):
    reading = reading_with({"learning": learning})
    rows = rows_of(["a", "b9"], reading, True, 2000)
    rows = [row | {"id": n if n % 2 else f" r{n}"} for n, row in enumerate(rows)]
    batch = uniform_batch(json.dumps(rows).encode(), reading)
    assert plain(batch) == plain(records_batch(rows, reading))
    for odd in "", None, 1.5, True:
        assert not uniform_batch(json.dumps([*rows, rows[0] | {"id": odd}]).encode(), reading)
