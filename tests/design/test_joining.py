"""Joined blocks hold the same rows as their parts."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.design.joining import joined
from rillfit.model.model import Model
from rillfit.model.numbering import Numbering
from rillfit.model.runs import Run
from rillfit.reading.readers import read_records
from rillfit.reports.listing import samples_of

features = st.fixed_dictionaries(
    {},
    optional={
        "a": st.floats(-9, 9) | st.none(),
        "b": st.sampled_from(["u", "v", "w"]),
        "c": st.sampled_from(["w", "z"]),
        "t": st.sampled_from(["2024-05-01T10:00:00Z", "2024-05-01T10:00:00+02:00"]),
    },
)
sample = st.fixed_dictionaries(
    {"x": features, "y": st.integers(0, 9)}, optional={"weight": st.integers(1, 3)}
)


def block_of(samples):
    return read_records(samples, Model().reading(learning=True)).block


def rows(block):
    samples = samples_of([Run(1, block, 0.0)], np.empty(0), Numbering())
    return [(row.x, row.y, row.weight) for row in samples]


@settings(max_examples=60)
@given(st.lists(st.lists(sample, min_size=1, max_size=3), min_size=2, max_size=5))
def test_any_features_levels_and_weights_survive(batches):
    blocks = [block_of(batch) for batch in batches]
    whole = joined(blocks)
    whole.check()
    assert rows(whole) == [row for block in blocks for row in rows(block)]


def test_a_feature_of_two_kinds_is_not_joined():
    assert joined([block_of([{"a": value, "y": 0}]) for value in (1, "one")]) is None
