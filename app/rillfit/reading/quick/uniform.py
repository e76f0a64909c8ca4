"""Bodies whose rows all hold the same numbers, read with no object for a row or a value.

The general reader settles what each field means. It is given one row whose values are the fields'
own numbers, and the batch that it makes of that, the exemplar, shows where each has gone. Whatever
is unusual gives None here, and is left to the general reader too.
"""

import re
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from rillfit.arrays import Floats
from rillfit.design.block import Block
from rillfit.errors import RillfitError
from rillfit.reading import roles
from rillfit.reading.columns.cells import stated_numbers
from rillfit.reading.objects.documents import parse_json, values_in
from rillfit.reading.objects.records import records_batch
from rillfit.reading.quick.scanning import Rows, scanned
from rillfit.reading.reading import Batch, Reading

FEWEST_BYTES = 1 << 13  # below this, the exemplar costs more than it saves
FIRST_FIELD = 2  # as a weight of 1 would leave no trace
_LONGEST_ROW = 1 << 16
_ARRAY = re.compile(rb"[ \t\r\n]*\[[ \t\r\n]*(\{.*?\})([ \t\r\n]*,[ \t\r\n]*)\{", re.DOTALL)
_LINES = re.compile(rb"(\{[^\n]*\})(\r?\n)\{")
_KEY_OR_VALUE = re.compile(rb'"(?>[^"\\]++|\\.)*+"?(\s*+:)?|[-+.\w]++')


def uniform_json(body: bytes, in_lines: bool, reading: Reading) -> Batch | None:
    if not (first := (_LINES if in_lines else _ARRAY).match(body, 0, _LONGEST_ROW)):
        return None
    row, between = first.groups()
    *leads, closing = _around_values(row)
    ending = re.escape(closing) + (rb"" if in_lines else rb"[ \t\r\n]*\]") + rb"[ \t\r\n]*\Z"
    last = re.compile(ending).search(body, max(len(body) - len(closing) - 100, 0))
    if not (leads and all(leads) and last):
        return None
    numbered = b"".join(b"%b%d" % (lead, field) for field, lead in enumerate(leads, FIRST_FIELD))
    marks = [*leads[1:], closing + between + leads[0]]
    return uniform_batch(
        Rows(body, first.start(1) + len(leads[0]), last.start(), marks),
        lambda reading: records_batch([parse_json(numbered + closing)], reading),
        reading,
        most_rows=reading.most_cells // (values_in(row) + 2),
    )


def _around_values(row: bytes) -> list[bytes]:
    edges = [at for found in _KEY_OR_VALUE.finditer(row) if not found[1] for at in found.span()]
    bounds = zip([0, *edges[1::2]], [*edges[::2], len(row)], strict=True)
    return [row[start:stop] for start, stop in bounds]


def uniform_batch(
    rows: Rows,
    read_exemplar: Callable[[Reading], Batch],
    reading: Reading,
    most_rows: int,
    only_numbers: bool = False,
) -> Batch | None:
    """`only_numbers` asks that of the fields that are passed over, too."""
    try:
        exemplar = read_exemplar(replace(reading, findings=None, missing_values=()))
    except RillfitError:
        return None
    block, ids = exemplar.block, exemplar.ids or exemplar.own_ids
    if reading.date_format or any(block.header.kinds) or not block.dense:
        return None
    if only_numbers and (ids or not block.header.names):  # with no feature, a blank row would pass
        return None
    groups = [*map(_fields, (block.values, block.targets, block.weights))]
    unread = sorted({*range(len(rows.marks))}.difference(*groups))
    if not (found := scanned(rows, [*groups, unread if only_numbers else []], most_rows)):
        return None
    values, targets, weights, _ = found.groups
    if _has_odd_gaps(values.reshape(found.rows, -1), targets, reading):
        return None
    batch = Batch(Block(block.header, found.rows, values, targets=targets))
    if len(weights) and (weights != 1).any():
        if not roles.are_weights(weights).all():
            return None
        batch.block.weights = weights
    if ids:
        cells = found.others[unread.index(int(ids[0]) - FIRST_FIELD) :: len(unread)]
        if len(cells) > reading.most_ids or (texts := roles.plain_ids(cells)) is None:
            return None
        batch.ids, batch.own_ids = (texts, ()) if exemplar.ids else ((), texts)
    if reading.first_row > 1:
        batch.row_numbers = range(reading.first_row, reading.first_row + found.rows)
    return batch


def _has_odd_gaps(table: Floats, targets: Floats, reading: Reading) -> bool:
    """A sentinel, or a gap that may leave out a whole row or column."""
    stated = stated_numbers(reading.missing_values)
    if stated and (np.isin(table, stated).any() or np.isin(targets, stated).any()):
        return True
    if np.isnan(table[:, np.isnan(table[0])]).all(axis=0).any():
        return True
    if reading.learning or not table.size:
        return bool(np.isnan(targets).any())
    return bool(np.isnan(table[np.isnan(table[:, 0])]).all(axis=1).any())


def _fields(numbers: Floats) -> list[int]:
    return [int(number) - FIRST_FIELD for number in numbers.tolist()]
