"""Rows with ids that are read at once must give what reading them one by one does."""

import msgspec
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.errors import InvalidInput
from rillfit.reading import records
from rillfit.reading.reading import Reading
from rillfit.reading.roles import read_batch

CELLS = {
    "x": st.sampled_from([{"a": 1}, {"a": 2}, {}, [3], 4]),
    "y": st.sampled_from([1, 2.5, None]),
    "price": st.just(7),
    "weight": st.sampled_from([2, None]),
    "id": st.sampled_from(["r", " s ", 5, "é", "", 1.5, None]),
}
batches = st.sets(st.sampled_from(sorted(CELLS))).flatmap(
    lambda keys: st.lists(
        st.fixed_dictionaries({key: CELLS[key] for key in sorted({*keys, "id"})}),
        min_size=1,
        max_size=3,
    )
)
readings = st.builds(
    Reading,
    learning=st.booleans(),
    kinds=st.just({}),
    target=st.sampled_from(["y", "price", "id"]),
    ignore=st.sampled_from([frozenset(), frozenset(["id"])]),
    labels=st.booleans(),
)


def outcome(read):
    try:
        return str(msgspec.to_builtins(read(), enc_hook=np.ndarray.tolist))
    except InvalidInput as refusal:
        return str(refusal)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(batches, readings)
def test_both_ways_agree(rows, reading):
    numbers = range(1, len(rows) + 1)
    one_by_one = outcome(lambda: read_batch(records._any_records(rows, numbers, reading), reading))
    assert outcome(lambda: records.records_batch(rows, reading)) == one_by_one
