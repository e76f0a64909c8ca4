"""The quick reader of uniform rows gives the general reader's batch, or none."""

import json
from decimal import Decimal
from itertools import product
from unittest.mock import patch

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.design.block import Kind
from rillfit.errors import RillfitError
from rillfit.reading import readers
from rillfit.reading.quick import delimited as quick_delimited
from rillfit.reading.quick.scanning import Rows, scanned
from rillfit.reading.readers import read_body
from rillfit.reading.reading import Findings, Reading
from rillfit.reading.tables import delimited

JSON, LINES, CSV = "application/json", "application/x-ndjson", "text/csv"
NAMES = ["a", "b10", "b9", "A", " a", "x", "y", "id", "weight", "é", 'q"', "m.t", "price", "}, {"]
NAMES += ["", "Unnamed: 0", "2"]
ODD = [None, True, "3", "Oslo", "a,b", -200, 1e51, 1e-7, 2**70, float("nan"), {"t": 1}, [1], 0]
ODD += [20240131, "", "007", "1.", "-", "1e", " 4", "1,5", "#"]
READINGS = [
    {},
    {"learning": False},
    {"target": "price"},
    {"ignore": frozenset("a")},
    {"weight": "a"},
    {"missing_values": [-200]},
    {"missing_values": [2]},
    {"kinds": {"a": Kind.CATEGORY}},
    {"kinds": {"a": Kind.DATE}},
    {"kinds": {"id": Kind.NUMBER}, "learning": False},
    {"date_format": "%Y%m%d"},
    {"decimal": ","},
    {"labels": True},
    {"most_cells": 8},
    {"most_ids": 2},
    {"rows": 7},
]


@pytest.fixture(autouse=True, scope="module")
def small_pieces():
    with patch("rillfit.reading.quick.scanning._PIECE_BYTES", 60):
        yield


def outcome(body, media, changes, quick=True):
    changes = {"learning": True, "kinds": {}} | changes
    findings = Findings(rows=changes.pop("rows", 0))
    fewest = 0 if quick else 1 << 40
    with (
        patch.object(readers, "FEWEST_BYTES", fewest),
        patch.object(quick_delimited, "FEWEST_BYTES", fewest),
    ):
        try:
            batch = read_body(body, media, Reading(**changes, findings=findings))
        except RillfitError as refusal:
            return str(refusal)
    batch.row_numbers, findings.total = [*batch.row_numbers], round(findings.total, 6)
    batch.block.values += 0.0  # the sign of a zero does not matter
    return str(msgspec.to_builtins([batch, findings], enc_hook=np.ndarray.tolist))


def rows_of(names, changes, nested, count=3, sparse=False):
    rows = [
        {name: row + place / 3 for place, name in enumerate(names)} for row in range(1, count + 1)
    ]
    if sparse:
        rows = [{f"w{at % 7}": 1e-9, **row, f"v{at}": at} for at, row in enumerate(rows)]
    target = {"y" if nested else changes.get("target", "y"): 2}
    return [({"x": row} if nested else row) | target for row in rows]


def written(rows, media, end="\n"):
    if media == JSON:
        return json.dumps(rows, indent=1 if end != "\n" else None).encode()
    if media == LINES:
        return "".join(json.dumps(row) + end for row in rows).encode()
    lines = [
        rows[0],
        *(["" if cell is None else str(cell) for cell in row.values()] for row in rows),
    ]
    return "".join(",".join(line) + end for line in lines).encode()


def assert_quick(body, media, changes):
    general = outcome(body, media, changes, quick=False)
    with (
        patch.object(readers, "records_batch", side_effect=AssertionError),
        patch.object(delimited, "parsed_frame", side_effect=AssertionError),
    ):
        assert outcome(body, media, changes) == general


@pytest.mark.parametrize("media", [JSON, LINES, CSV])
@pytest.mark.parametrize("changes", [{}, {"learning": False}, {"weight": "a"}, {"rows": 7}])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_it_takes_plain_rows(media, changes, end):
    rows = rows_of(["b10", "a", "é"], changes, False, 60)
    rows[5]["b10"], rows[6]["é"], rows[7]["é"] = 1e-9, -(2**70), 0.00012345678901234567
    rows[0]["é"] = rows[9]["b10"] = None
    assert_quick(written(rows, media, end), media, changes)


@pytest.mark.parametrize("media", [JSON, CSV])
@pytest.mark.parametrize(
    "changes", [{}, {"learning": False}, {"weight": "a"}, {"ignore": frozenset("ab")}]
)
def test_every_pattern_of_gaps_is_read_alike(media, changes):
    for cells in product([1.5, None], repeat=6):
        body = written(
            [dict(zip("aby", cells[at : at + 3], strict=True)) for at in (0, 3, 0)], media
        )
        assert outcome(body, media, changes) == outcome(body, media, changes, quick=False)


@pytest.mark.parametrize("learning", [True, False])
@pytest.mark.parametrize("x", [{"a": 1.5, "m": {"t": -2}}, [1, 2.5], None])
def test_it_takes_nested_rows_and_labels_with_their_ids(learning, x):
    rows = [
        {"id": n if n % 2 else f" r{n}", "y": n / 7} | ({"x": x} if x else {}) for n in range(9)
    ]
    assert_quick(written(rows, JSON), JSON, {"learning": learning})
    for odd in "", None, 1.5, True, "a,b", 'q"', "é", ["r"], "}":
        body, changes = written([*rows, rows[0] | {"id": odd}], JSON), {"learning": learning}
        assert outcome(body, JSON, changes) == outcome(body, JSON, changes, quick=False)


@pytest.mark.parametrize("media", [JSON, LINES])
@pytest.mark.parametrize("count", [9, 2500])
@pytest.mark.parametrize("beside", [{}, {"y": 2}, {"y": 2, "weight": 3, "id": "r"}])
def test_it_takes_rows_that_name_different_numbers(media, count, beside):
    rows = [{"x": row["x"]} | beside for row in rows_of(["é", 'q"', "a b"], {}, True, count, True)]
    rows[3]["x"] = {}
    assert_quick(written(rows, media), media, {"learning": bool(beside)})


@pytest.mark.parametrize(
    "x", ['"a": 1, "b": 2, "a": 3', '"a": 1, "\\u0061": 2', '"a": 1,', '"a": ']
)
def test_a_name_that_comes_twice_and_a_broken_row_are_left_to_the_parser(x):
    body = f'[{{"x": {{"c": 1}}, "y": 1}}, {{"x": {{{x}}}, "y": 2}}]'.encode()
    assert outcome(body, JSON, {}) == outcome(body, JSON, {}, quick=False)


@settings(max_examples=700)
@given(
    st.lists(st.sampled_from(NAMES), unique=True, min_size=1, max_size=3),
    st.sampled_from(READINGS),
    st.sampled_from([*product([JSON, LINES], ["flat", "nested", "sparse"]), (CSV, "flat")]),
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3), st.sampled_from(ODD)), max_size=1),
    st.lists(st.tuples(st.integers(0, 200), st.sampled_from(b'0.-e," \n}]\xff')), max_size=1),
)
def test_it_never_differs(names, changes, form, oddities, damage):
    media, nested = form[0], form[1] != "flat"
    rows = rows_of(names, changes, nested, sparse=form[1] == "sparse")
    for row, place, value in oddities:
        cells = rows[row]["x"] if nested and place else rows[row]
        cells[[*cells][place % len(cells)]] = value
    body = bytearray(written(rows, media))
    for place, byte in damage:
        body[place % len(body)] = byte
    assert outcome(bytes(body), media, changes) == outcome(bytes(body), media, changes, quick=False)


def test_every_decimal_becomes_the_float_that_python_makes_of_it():
    random = np.random.default_rng(0)
    floats = random.normal(size=20_000) * 10.0 ** random.integers(-3, 18, 20_000)
    edges = [np.nextafter(2.0**power, side) for power in range(-4, 60) for side in (0, 1e30)]
    texts = [*map(repr, floats.tolist()), *map(str, random.integers(2**53, 2**60, 1000))]
    for number in [*floats[:5000].tolist(), *edges, *(2.0**power for power in range(-4, 60))]:
        halfway = (Decimal(number) + Decimal(np.nextafter(number, 0))) / 2
        texts += [f"{halfway:.30f}"[:length].rstrip(".") for length in (18, 19, 20)]
    body = ",".join(texts).encode()
    (numbers,) = scanned(Rows(body, 0, len(body), [b","]), [[0]], len(texts)).groups
    assert numbers.tolist() == [*map(float, texts)]
