"""However a file is cut, its pieces give the rows that it gives whole, or the same refusal."""

import json
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.errors import InvalidInput
from rillfit.model.fold import fold
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.reading.continuing import FIRST, next_piece, resumed
from rillfit.reading.readers import read_body
from tests.support.batches import rows_of

# The first value of each settles how the others read.
COLUMNS = [
    ["1,5", "1.234", "2", ""],
    ["1.5", "1,234", "2"],
    ["25-01-2024", "03-02-2024", "01-01-2024"],
    ["01/25/2024", "03/02/2024"],
    ["$3.50", "-", "(5.00)", "7", "€2"],
    ["66.7K", "5K", "900"],
    ["Yellow", "yellow", "GREEN", "green", "Aa", "aa"],
    ["08:15", "09:00"],
]
HEADS = ["", "A title\n\n", "# one, two\n# three\n", "Source\tLat\nmet\t59.9\n"]
TAILS = ["", "\n", "\n\nSource: us\nand them\n", "\n# the end\n", "\nsee below\n{row}", "\n{total}"]


def learned(bodies, media):
    model, piece, head, rows = Model(), FIRST, "", []
    for body in bodies:
        reading, findings = resumed(model.reading(learning=True), piece)
        try:
            batch = read_body((head + body).encode(), media, reading)
        except InvalidInput as refusal:
            return str(refusal)
        if piece == FIRST and findings.shape:
            head = "".join(body.splitlines(keepends=True)[: findings.shape.head_lines])
        if batch.block.rows:
            changes = {"units": model.settings.units | findings.units}
            fold(model, Observation(batch.block, 0.0, changes), 0)
            rows += zip(rows_of(batch), batch.block.targets.tolist(), strict=True)
        piece = next_piece(findings, batch)
    return rows


def cut(text, settling_lines, draw):
    lines = text.splitlines(keepends=True)
    ends = [end for end in range(settling_lines, len(lines)) if draw(st.booleans())]
    return ["".join(lines[start:end]) for start, end in pairwise([0, *ends, len(lines)])]


@st.composite
def values(draw):
    column = draw(st.sampled_from(COLUMNS))
    return [column[0], *draw(st.lists(st.sampled_from(column), min_size=2, max_size=5))]


@settings(max_examples=150)
@given(values(), st.sampled_from(HEADS), st.booleans(), st.sampled_from(TAILS), st.data())
def test_csv(cells, head, has_units, tail, data):
    rows = [f"shop\t{cell}\t{y}" for y, cell in enumerate(cells, 1)]
    top = head + "name\ta\ty\n" + "\t[u]\tkW\n" * has_units
    total = f"Total\t{cells[0]}\t{sum(range(len(cells) + 1))}"
    text = top + "\n".join(rows) + tail.format(row=rows[0], total=total)
    whole = learned([text], "text/csv")
    assert isinstance(whole, str) or len(whole) == len(cells)
    if "€2" not in cells or tail in TAILS[:4]:  # of two faults, either may be named
        assert learned(cut(text, top.count("\n") + 1, data.draw), "text/csv") == whole


@settings(max_examples=150)
@given(values(), st.data())
def test_ndjson(cells, data):
    keys = ["a", *(data.draw(st.sampled_from("aA")) for _ in cells[1:])]
    rows = ({"m": {key: cell}, "y": 1} for key, cell in zip(keys, cells, strict=True))
    text = "\n".join(map(json.dumps, rows))
    whole = learned([text], "application/x-ndjson")
    if "1,234" not in cells:  # JSON has no first rows, only values that settle their own column
        assert learned(cut(text, 1, data.draw), "application/x-ndjson") == whole
