"""Ways to look at what the readers give."""

import math

import numpy as np

from rillfit.design.block import Kind
from rillfit.reading.reading import Findings, Reading

LEARN = Reading(True, {})
PREDICT = Reading(False, {})


def learning(kinds=None, **options):
    return Reading(True, kinds or {}, **options)


def of_a_file(kinds=None, **options):
    """As a request's body is read: with findings to fill."""
    return learning(kinds, findings=Findings(), **options)


def rows_of(batch):
    """Each row's values by name, once the block is seen to keep its promises."""
    block, header = batch.block, batch.block.header
    width = len(header.names)
    starts = block.starts if len(block.starts) else np.arange(block.rows + 1) * width
    slots = block.slots if len(block.starts) else np.tile(np.arange(width), block.rows)
    assert len(block.values) == len(slots) == starts[-1]
    assert set(slots[~np.isnan(block.values)]) == set(range(width))
    for array in (block.values, block.targets, block.weights):
        assert (array.dtype, array.flags.c_contiguous, array.flags.writeable) == (float, True, True)
    rows = [{} for _ in range(block.rows)]
    for row, start, end in zip(rows, starts, starts[1:], strict=False):
        for slot, value in zip(slots[start:end], block.values[start:end].tolist(), strict=True):
            name, kind = header.names[slot], header.kinds[slot]
            if math.isnan(value) or (kind == Kind.OFFSET and not value):
                continue
            key = f"{name} offset" if kind == Kind.OFFSET else name
            row[key] = header.levels[int(value)] if kind == Kind.CATEGORY else value
    return rows


def same_block(one, other):
    return (one.header, one.rows) == (other.header, other.rows) and all(
        np.array_equal(getattr(one, part), getattr(other, part), equal_nan=True)
        for part in ("values", "starts", "slots", "targets", "weights")
    )
