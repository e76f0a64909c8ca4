import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.design.block import Kind
from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.readers import read_query, read_records
from rillfit.reading.reading import Reading
from tests.support.batches import LEARN, PREDICT, learning, rows_of, same_block


@pytest.mark.parametrize(
    ("record", "features"),
    [
        ({"x": {"b": 2, " a ": "1.5"}, "y": 3}, {"a": 1.5, "b": 2}),
        ({"x": [4, None, True], "y": 3}, {"x0": 4, "x2": 1}),
        ({"x": 7, "y": "3"}, {"x": 7}),
        ({"x": 7, "z": "u", "y": 3}, {"x": 7, "z": "u"}),
        ({"a": 1, "weight": 70, "id": 4, "y": 3}, {"a": 1, "weight": 70, "id": 4}),
        ({"x": {"x": 1, "y": 2}, "y": 3}, {"x": 1, "y": 2}),
        ({"x": {}, "y": 3}, {}),
    ],
)
def test_forms_of_a_sample(record, features):
    batch = read_records([record], LEARN)
    assert rows_of(batch) == [features]
    assert batch.block.targets.tolist() == [3]
    assert not len(batch.block.weights)


def test_flat_rows_take_their_target_weight_and_ignored_names_from_the_reading():
    reading = learning(target="price", weight="w", ignore=frozenset({"note", "absent"}))
    batch = read_records([{"x": 1, "y": 2, "price": 5, "w": 3, "note": [1]}, {"price": 6}], reading)
    assert rows_of(batch) == [{"x": 1, "y": 2}, {}]
    assert batch.block.targets.tolist() == [5, 6]
    assert batch.block.weights.tolist() == [3, 1]


def test_a_known_feature_called_weight_stays_a_feature_beside_a_lone_x():
    batch = read_records([{"x": 1, "weight": 70, "y": 2}], learning({"weight": Kind.NUMBER}))
    assert rows_of(batch) == [{"x": 1, "weight": 70}]


def test_a_target_called_weight_is_not_also_the_weight():
    batch = read_records([{"id": "a", "weight": 42}], learning(target="weight"))
    assert (batch.block.targets.tolist(), batch.block.weights.tolist()) == ([42], [])


def test_a_feature_in_place_of_an_ignored_name_is_not_lost():
    records = [{"x": {"a": 1, "note": 2}, "y": 1}, {"x": {"a": 3, "b": 4}, "y": 1}]
    batch = read_records(records, learning(ignore=frozenset({"note"})))
    assert rows_of(batch) == [{"a": 1}, {"a": 3, "b": 4}]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"x": {"a": 1}, "y": 1, "wieght": 2}, "'wieght' stands beside"),
        ({"x": {"a": 1}, "y": "NaN"}, "target 'y' is missing"),
        ({"x": {"a": 1}, "y": math.nan}, "target 'y' is missing"),
        ({"x": {"a": 1}, "y": "high"}, "Row 1, 'y': 'high' is not a number"),
        ({"x": {"a": 1}, "y": "2024-01-01"}, "Row 1, 'y': '2024-01-01' is not a number"),
        ({"a": 1, "yy": 1}, "Found: 'a', 'yy'. Did you mean 'yy'"),
        ({"x": {"a": math.inf, "b": None}, "y": 1}, "Row 1, 'a': inf is infinite"),
        ({"x": {"a": 1e200}, "y": 1}, "beyond"),
        ({"x": {"a": 10**400}, "y": 1}, "beyond"),
        ({"x": [[1, 2]], "y": 1}, "nested"),
        ({"x": {" ": 1}, "y": 1}, "is empty"),
        ({"x": {"a" * 257: 1}, "y": 1}, "longer than 256"),
        ({"x": {"a": "b" * 257}, "y": 1}, "longer than 256"),
        ({"x": {"\ud800": 1}, "y": 1}, "not valid Unicode"),
        ({"x": {"a": "\ud800"}, "y": 1}, "not valid Unicode"),
        ({"x": {"a": 1, "a ": 2}, "y": 1}, "more than once"),
        ({"x": {"a": 1}, "y": 1, "weight": -1}, "not a weight"),
        ({"x": {"a": 1}, "y": 1, "weight": 1e-40}, "not a weight"),
        ({"id": 1.5, "y": 1}, "not an id"),
        ([1, 2], "not an object"),
    ],
)
def test_refusals(record, message):
    with pytest.raises(InvalidInput, match=message) as refusal:
        read_records([record], LEARN)
    assert len(str(refusal.value).encode()) < 300


def test_rows_without_a_target_leave_no_trace():
    records = [{"x": {"c": "u", "new": 1}}, {"x": {"c": "v", "gap": None}, "y": 2}]
    batch = read_records(records, LEARN)
    assert (batch.block.header.names, batch.block.header.levels) == (("c",), ("v",))
    assert (batch.skipped, batch.row_numbers) == ([0], [2])


def test_a_refusal_counts_skipped_rows():
    with pytest.raises(InvalidInput, match="Row 2, 'a'"):
        read_records([{"a": 1, "y": None}, {"a": math.inf, "y": 1}], LEARN)


@pytest.mark.parametrize("xs", [[{"a": "$5"}, {"a": "-"}], [{"a": 1}, {"A": 2}]])
def test_separate_requests_settle_neither_amounts_nor_names_for_one_another(xs):
    with pytest.raises(InvalidInput, match="one by one"):
        read_records([{"x": x} for x in xs], Reading(False, {}, unrelated=True))


def test_late_labels():
    batch = read_records([{"id": "a", "y": 1}, {"id": 7, "y": 2, "weight": 3}], LEARN)
    assert (batch.ids, batch.block.header.names) == (["a", "7"], ())
    assert batch.block.weights.tolist() == [1, 3]
    with pytest.raises(InvalidInput, match="Row 2 has no id"):
        read_records([{"id": "a", "y": 1}, {"x": 1, "y": 2}], LEARN)


def test_too_many_ids():
    with pytest.raises(TooLarge):
        read_records([{"id": 1, "y": 1}, {"id": 2, "y": 1}], learning(most_ids=1))


def test_predictions_pass_over_labels_and_keep_ids():
    batch = read_records(
        [{"x": {"a": 1}, "id": 5, "y": "?"}, {"a": 2, "y": [], "id": "b"}], PREDICT
    )
    assert (rows_of(batch), batch.ids) == ([{"a": 1}, {"a": 2}], ["5", "b"])
    assert not len(batch.block.targets)
    batch = read_records([{"id": 5}], Reading(False, {"id": Kind.NUMBER}))
    assert (rows_of(batch), batch.ids) == ([{"id": 5}], ())


def test_sparse_rows_stay_sparse():
    records = [{"x": {f"w{row}_{i}": i for i in range(5)}, "y": 1} for row in range(4000)]
    batch = read_records(records, LEARN)
    assert len(batch.block.values) == 20_000
    assert rows_of(batch) == [record["x"] for record in records]


ROWS = st.lists(
    st.fixed_dictionaries(
        {},
        optional={
            "n": st.sampled_from([1, -2.5, "3", True, None, "NA", -200]),
            "m": st.floats(-1e9, 1e9),
            "c": st.sampled_from(["u", " v", "None", None]),
            "t": st.sampled_from(["2024-01-01", "2024-01-01T05:00+11:00", ""]),
        },
    ),
    min_size=1,
    max_size=6,
)


@settings(max_examples=150)
@given(ROWS)
def test_neither_grouping_nor_key_order_matters(xs):
    reading = learning(missing_values=[-200])
    records = [{"x": x, "y": 1} for x in xs]
    batch = read_records(records, reading)
    assert rows_of(batch) == [rows_of(read_records([record], reading))[0] for record in records]
    backwards = [{"y": 1, "x": dict(reversed(x.items()))} for x in xs]
    assert same_block(read_records(backwards, reading).block, batch.block)


def test_a_large_batch_keeps_its_rows_and_columns_in_order():
    matrix = np.random.default_rng(0).normal(size=(3000, 100))
    batch = read_records([{"x": row, "y": 1} for row in matrix.tolist()], LEARN)
    assert np.array_equal(batch.block.values, matrix.ravel())


def query(pairs, kinds):
    reading = Reading(False, kinds)
    return rows_of(read_records([read_query(pairs, reading)], reading))[0]


def test_queries():
    assert query([("c", "New York"), ("id", "3")], {}) == {"c": "New York", "id": 3}
    assert query([("x", "1,,3")], {"x0": Kind.NUMBER}) == {"x0": 1, "x2": 3}
    assert query([("x", "1,5")], {"x": Kind.NUMBER}) == {"x": 1.5}
    assert query([("t", "1970-01-02T12:00:00 12:00")], {}) == {"t": 1, "t offset": 0.5}
    with pytest.raises(InvalidInput, match="'a' is given more than once"):
        query([("a", "1"), ("a", "2")], {})
