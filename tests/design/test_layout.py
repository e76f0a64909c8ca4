"""A layout grows as it says it will, and expands blocks as a plain loop would."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.arrays import as_sparse
from rillfit.design.binding import bind, map_slots
from rillfit.design.expand import expand
from rillfit.design.layout import Layout
from rillfit.model.settings import Settings
from rillfit.reading.readers import read_records
from rillfit.reading.reading import Reading

numbers = st.integers(-9, 9)
levels = st.sampled_from(["u", "v", "w"])
rows = st.fixed_dictionaries({}, optional={"a": numbers, "b": numbers, "c": levels, "d": levels})
batches = st.lists(st.lists(rows, min_size=1, max_size=4), min_size=1, max_size=5)
shapes = st.fixed_dictionaries(
    {"learner": st.sampled_from(["rls", "sgd"]), "intercept": st.booleans()},
    optional={
        "features": st.just({"a": {"basis": "polynomial", "degree": 3}}),
        "interactions": st.lists(st.sampled_from([("a", "b"), ("a", "c"), ("c", "d")]), max_size=3),
    },
)


def bound(layout, batch, first_ever=False):
    block = read_records([{"x": row} for row in batch], Reading(False, layout.kinds)).block
    return block, bind(layout, map_slots(layout, block.header), block, first_ever)


def grown(shape, stream):
    layout = Layout(Settings(**shape).recipe())
    for index, batch in enumerate(stream):
        steps = bound(layout, batch, first_ever=not index)[1].steps
        foreseen = layout.width_with(steps)
        layout.apply(steps)
        assert layout.width == foreseen
        assert not bound(layout, batch)[1].steps
    return layout


@settings(max_examples=150)
@given(shapes, batches)
def test_a_layout_is_rebuilt_from_its_history(shape, stream):
    layout = grown(shape, stream)
    again = Layout(layout.recipe, layout.history)
    assert (again.labels, again.origins, again.flags) == (
        layout.labels,
        layout.origins,
        layout.flags,
    )


@settings(max_examples=150)
@given(shapes, batches)
def test_columns_do_not_depend_on_how_rows_were_grouped(shape, stream):
    one_by_one = grown(shape, [[row] for batch in stream for row in batch])
    assert sorted(grown(shape, stream).labels) == sorted(one_by_one.labels)


def term(label, row):
    name, _, level = label.partition("=")
    if level:
        return row.get(name) == level
    name, _, power = label.partition("^")
    return 1 if label == "intercept" else row.get(name, 0) ** int(power or 1)


@settings(max_examples=150)
@given(shapes, batches)
def test_an_unshifted_design_holds_what_its_labels_say(shape, stream):
    layout = grown(shape | {"learner": "sgd"}, stream)
    for batch in stream:
        block, binding = bound(layout, batch)
        design = as_sparse(expand(layout, block, binding, 0, block.rows), layout.width).toarray()
        expected = [
            [np.prod([term(side, row) for side in label.split("*")]) for label in layout.labels]
            for row in batch
        ]
        assert design.tolist() == expected
