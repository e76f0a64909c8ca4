import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.design.selection import selected
from rillfit.model import packing
from rillfit.model.model import Model
from rillfit.reading.readers import read_records
from rillfit.reading.spelling import feature_rows

VALUES = {
    "size": st.floats(-1e9, 1e9) | st.none(),
    "city": st.sampled_from(["Oslo", "Łódź", "[1]", None]),
    "kind": st.sampled_from(["Oslo", "flat"]),
    "at": st.sampled_from(["2024-03-01T12:00:00+02:00", "2024-03-02T00:00:00Z", None]),
}
rows = st.fixed_dictionaries(VALUES) | st.fixed_dictionaries({}, optional=VALUES)
blocks = st.lists(rows, min_size=1, max_size=4).map(
    lambda xs: read_records([{"x": x} for x in xs], Model().reading(learning=False)).block
)


@settings(max_examples=60)
@given(st.lists(blocks, min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_rows_of_any_requests_come_back_in_any_order(requests, random):
    waiting = []
    for block in requests:
        served = len(waiting) + np.arange(block.rows * 3.0).reshape(-1, 3)
        waiting += zip(packing.encoded(block, served), feature_rows(block), served, strict=True)
    random.shuffle(waiting)
    stored, xs, served = map(list, zip(*waiting, strict=True))
    np.testing.assert_equal(packing.as_features(stored), (xs, np.array(served)))
    if table := packing.as_table(stored):
        np.testing.assert_equal((feature_rows(table.block), table.served), (xs, np.array(served)))
    else:
        assert len(requests) > 1 or not requests[0].dense


@settings(max_examples=60)
@given(blocks, st.data())
def test_a_selection_names_only_what_its_rows_have(block, data):
    kept = np.array([data.draw(st.booleans()) for _ in range(block.rows)])
    expected = [x for x, is_kept in zip(feature_rows(block), kept, strict=True) if is_kept]
    result = selected(block, kept)
    assert feature_rows(result) == expected
    assert set(result.header.names) == {name for x in expected for name in x}
    assert set(result.header.levels) <= {value for x in expected for value in x.values()}
