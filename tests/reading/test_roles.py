"""A name plays the same role in flat JSON rows as in a table."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.design.block import Kind
from rillfit.reading.readers import read_body
from rillfit.reading.reading import Reading
from tests.support.batches import rows_of

NAMES = ["a", "y", "price", "w", "weight", "id"]
READINGS = st.builds(
    Reading,
    learning=st.booleans(),
    kinds=st.dictionaries(st.sampled_from(NAMES), st.just(Kind.NUMBER), max_size=1),
    target=st.sampled_from(["y", "price", "id"]),
    ignore=st.frozensets(st.sampled_from(["a", "weight"]), max_size=1),
    weight=st.sampled_from([None, "w", "weight"]),
)


def outcome(body, media, reading):
    batch = read_body(body.encode(), media, reading)
    labels = batch.block.targets.tolist(), batch.block.weights.tolist(), batch.ids
    return rows_of(batch), labels, batch.skipped, batch.row_numbers


@settings(max_examples=150)
@given(READINGS, st.sets(st.sampled_from(NAMES), max_size=3), st.sampled_from([3, None]))
def test_json_and_csv_agree(reading, others, first_target):
    names = sorted({reading.target, "id", *others})
    rows = [dict(zip(names, range(start, 99), strict=False)) for start in (10, 20, 30)]
    rows[0][reading.target] = first_target
    lines = [names, *([str(cell or "NA") for cell in row.values()] for row in rows)]
    from_csv = outcome("\n".join(map(",".join, lines)), "text/csv", reading)
    from_json = outcome(json.dumps(rows), "", reading)
    assert len(from_json[0]) == 3 - (reading.learning and first_target is None)
    assert from_csv == from_json
