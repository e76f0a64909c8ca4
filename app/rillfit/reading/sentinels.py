"""Values that probably stand for "missing": one far value, repeated."""

from collections.abc import Iterator, Sequence

import numpy as np

from rillfit.arrays import Floats
from rillfit.compiled import uncounted
from rillfit.design.block import Block, Kind

Sentinel = tuple[str, float, int]  # a column, the value, and how often it stands there

MOST = 20
_FEWEST_OTHERS = 3  # distinct values; with fewer, a column is a switch and has no range
_SCREENED_ROWS = 256  # spare most columns a full pass
_MOST_COLUMNS = 2000
_MOST_SPARSE_COLUMNS = 100  # each costs a pass over the whole block
# The gap to the other values, in units of their range. Smaller ones would name more sentinels,
# and more caps, zeros and round prices that are real.
_GAP, _GAP_IF_LARGE, _GAP_IF_ONLY_NEGATIVE = 5.0, 1.5, 0.1
_LARGE = 99
MOST_ZEROS = 0.05  # a commoner zero means "off" or "none"


def suspected(block: Block, target: str, earlier: Sequence[Sentinel] = ()) -> list[Sentinel]:
    """The counts of `earlier` pieces of the file go on."""
    if block.rows <= _FEWEST_OTHERS and not earlier:
        return []
    counts = {(name, value): count for name, value, count in earlier}
    named = {name for name, _, _ in earlier}
    for name, column in _columns(block, target):
        if name not in named and not _repeats_an_end(np.ascontiguousarray(column)):
            continue
        known = {value for other, value, _ in earlier if other == name}
        for value in sorted(known.union(_far_values(column))):
            count = int(np.count_nonzero(column == value))
            counts[name, value] = counts.get((name, value), 0) + count
    return [(name, value, count) for (name, value), count in counts.items()][:MOST]


def _columns(block: Block, target: str) -> Iterator[tuple[str, Floats]]:
    if len(block.targets):
        yield target, block.targets
    header = block.header
    if block.dense or len(header.names) <= _MOST_SPARSE_COLUMNS:
        for slot, name in enumerate(header.names[:_MOST_COLUMNS]):
            if header.kinds[slot] == Kind.NUMBER:
                yield name, block.column(slot)


@uncounted
def _repeats_an_end(column: Floats) -> bool:
    """Whether its least or greatest value stands twice, which spares most columns the rest."""
    low, high, lows, highs = np.inf, -np.inf, 0, 0
    for index in range(len(column)):
        value = column[index]
        if value <= low:
            low, lows = value, lows + 1 if value == low else 1
        if value >= high:
            high, highs = value, highs + 1 if value == high else 1
    return lows > 1 or highs > 1


def _far_values(column: Floats) -> Iterator[float]:
    if not len(column):
        return
    column = np.ascontiguousarray(column)
    sample = column[:: max(len(column) // _SCREENED_ROWS, 1)]
    for value in float(np.fmin.reduce(column)), float(np.fmax.reduce(column)):
        if is_apart(value, sample) and is_apart(value, column):
            count = np.count_nonzero(column == value)
            others = np.unique(sample[(sample != value) & ~np.isnan(sample)])
            common_zero = value == 0 and count > MOST_ZEROS * len(column)
            if count > 1 and len(others) >= _FEWEST_OTHERS and not common_zero:
                yield value


def is_apart(value: float, column: Floats) -> bool:
    others = column[column != value]
    if not len(others):
        return False
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    needed = _GAP
    if abs(value) >= _LARGE or value == 0:
        needed = _GAP_IF_ONLY_NEGATIVE if value < 0 <= low else _GAP_IF_LARGE
    return bool(max(low - value, value - high) > needed * (high - low))
