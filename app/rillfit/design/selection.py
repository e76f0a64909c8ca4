"""Some of a block's rows, with no trace of the others."""

from itertools import compress

import numpy as np

from rillfit.arrays import NO_FLOATS, Mask
from rillfit.design.block import Block, Header, Kind


def selected(block: Block, rows: Mask) -> Block:
    """The header keeps only the names and levels that these rows have."""
    header, count = block.header, int(rows.sum())
    kinds = np.frombuffer(header.kinds, np.uint8)
    slots, owners = block.entry_slots(), block.entry_rows()
    entries = rows[owners]
    present = entries & ~np.isnan(block.values)
    used = np.bincount(slots[present], minlength=len(kinds)) > 0
    used[1:] &= used[:-1] | (kinds[1:] != Kind.OFFSET)  # an offset goes with its date
    entries &= used[slots]
    values, slots = block.values[entries], slots[entries]

    coded = (kinds == Kind.CATEGORY)[slots] & ~np.isnan(values)
    codes, values[coded] = np.unique(values[coded].astype(int), return_inverse=True)
    levels = tuple(header.levels[code] for code in codes.tolist())
    header = Header(tuple(compress(header.names, used)), kinds[used].tobytes(), levels)

    result = Block(header, count, values)
    if not block.dense:
        result.starts = np.append(0, np.bincount(owners[entries], None, block.rows)[rows].cumsum())
        result.slots = (used.cumsum() - 1).astype(np.int32)[slots]
    result.targets = block.targets[rows] if len(block.targets) else NO_FLOATS
    result.weights = block.weights[rows] if len(block.weights) else NO_FLOATS
    return result
