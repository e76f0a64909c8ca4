"""Matching a block's slots and levels to a layout's columns, and finding what is new."""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Indices, Slots, kernel
from rillfit.design.block import Block, Header, Kind
from rillfit.design.layout import NONE, Change, Layout, Step

NO_INDICES: Indices = np.empty(0, np.int64)
CATEGORY = int(Kind.CATEGORY)
FEATURE, COLUMN, SLOT_KIND = range(3)  # rows of `Slotting.table`
COUNT, FIRST_ROW, FIRST_VALUE = range(3)  # rows of a survey


class Slotting(NamedTuple):
    """What follows from a header alone, and so can be kept for the next block."""

    header: Header
    version: int
    table: Indices
    origins: Floats
    fresh: list[int]  # slots whose features are new
    absent: list[int]  # features that were never missing before, and have no slot
    retyped: bool  # a slot holds levels where the layout has numbers, or the reverse


class Binding(NamedTuple):
    slotting: Slotting
    steps: list[Step]  # what the layout lacks for this block
    features: Indices  # each slot's, once those steps are taken
    codes: Indices  # for each entry of a category, its index in `level_columns`
    level_columns: Indices


def slotting_of(layout: Layout, header: Header, features: Indices | None = None) -> Slotting:
    """`features`, if they are known, spare a look-up of every name."""
    names, kinds = header.names, np.frombuffer(header.kinds, np.uint8)
    if features is None:
        features = np.fromiter(map(layout.index.get, names, repeat(NONE)), np.int64, len(names))
    skipped = kinds == Kind.OFFSET
    if ignore := layout.recipe.ignore:
        skipped |= np.array([name in ignore for name in names], bool)
    features[skipped] = NONE
    known = features != NONE
    table = np.stack([features, np.full(len(names), NONE), kinds.astype(np.int64)])
    origins = np.zeros(len(names))
    table[COLUMN, known] = np.frombuffer(layout.own_column, np.int64)[features[known]]
    origins[known] = np.frombuffer(layout.origins)[features[known]]
    # A slot with a column of its own is a number in the layout, which spares most look-ups.
    doubtful = ~skipped & ((table[COLUMN] == NONE) | (kinds == CATEGORY))
    if not layout.recipe.specs:
        doubtful &= known
    retyped = any(
        (layout.kinds.get(names[slot], kind) == CATEGORY) != (kind == CATEGORY)
        for slot, kind in zip(
            np.flatnonzero(doubtful).tolist(), kinds[doubtful].tolist(), strict=True
        )
    )
    absent = sorted(layout.gapless.difference(features.tolist())) if layout.gapless else []
    fresh = np.flatnonzero(~known & ~skipped).tolist()
    return Slotting(header, layout.version, table, origins, fresh, absent, retyped)


def bind(layout: Layout, slotting: Slotting, block: Block, first_ever: bool) -> Binding:
    """`first_ever` says that no sample came before this block."""
    table, header = slotting.table, block.header
    survey, complete = _survey(block.values, block.starts, block.slots, block.rows, table)
    steps = [Step(Change.GAP, "", feature) for feature in slotting.absent]
    features = table[FEATURE]
    if not complete and layout.gapless:
        gaps = features[survey[COUNT] < block.rows].tolist()
        steps += [Step(Change.GAP, "", feature) for feature in gaps if feature in layout.gapless]
    if slotting.fresh:
        features = features.copy()
        fresh = np.array(slotting.fresh)[survey[COUNT, slotting.fresh] > 0]
        features[fresh] = len(layout.names) + np.arange(len(fresh))
        names = [header.names[slot] for slot in fresh.tolist()]
        kinds = table[SLOT_KIND, fresh].tolist()
        if layout.recipe.specs:
            kinds = [*map(layout.kinds.get, names, kinds)]
        steps += map(Step, kinds, names, survey[FIRST_VALUE, fresh].tolist())
        for slot in () if layout.recipe.sparse else fresh:
            late = not first_ever or survey[FIRST_ROW, slot] > 0
            if late or survey[COUNT, slot] < block.rows:
                steps.append(Step(Change.LATE if late else Change.GAP, "", int(features[slot])))
    if not header.levels:
        return Binding(slotting, steps, features, NO_INDICES, NO_INDICES)
    codes, pairs = _code_levels(block.values, block.slots, table, features, len(header.levels))
    columns = []
    for pair in pairs.tolist():
        feature, level = divmod(pair, len(header.levels))
        columns.append(column := layout.levels.get(feature, {}).get(header.levels[level], NONE))
        if column == NONE:
            steps.append(Step(Change.LEVEL, header.levels[level], feature))
    return Binding(slotting, steps, features, codes, np.array(columns, np.int64))


@kernel
def _survey(
    values: Floats, starts: Indices, slots: Slots, rows: int, table: Indices
) -> tuple[Floats, bool]:
    """Each slot's count of values and its first one; and whether no slot has a gap."""
    width = table.shape[1]
    survey = np.zeros((3, width))
    present = 0
    for row in range(rows):
        begin, end = (
            (starts[row], starts[row + 1]) if len(starts) else (row * width, (row + 1) * width)
        )
        for entry in range(begin, end):
            if values[entry] == values[entry]:
                slot = slots[entry] if len(starts) else entry - begin
                if survey[COUNT, slot] == 0:
                    survey[FIRST_ROW, slot], survey[FIRST_VALUE, slot] = row, values[entry]
                survey[COUNT, slot] += 1
                present += 1
    return survey, present == rows * width


@kernel
def _code_levels(
    values: Floats, slots: Slots, table: Indices, features: Indices, level_count: int
) -> tuple[Indices, Indices]:
    """Number the distinct pairs of feature and level, in order of first appearance."""
    codes, pairs = np.zeros(len(values), np.int64), np.empty(len(values), np.int64)
    newest, older = np.full(level_count, NONE), np.empty(len(values), np.int64)
    found, slot = 0, -1
    for entry in range(len(values)):
        slot = slots[entry] if len(slots) else (slot + 1 if slot + 1 < len(features) else 0)
        wanted = table[SLOT_KIND, slot] == CATEGORY and features[slot] != NONE
        if wanted and values[entry] == values[entry]:
            level = int(values[entry])
            pair, code = features[slot] * level_count + level, newest[level]
            while code != NONE and pairs[code] != pair:
                code = older[code]
            if code == NONE:
                code, found = found, found + 1
                pairs[code], older[code], newest[level] = pair, newest[level], code
            codes[entry] = code
    return codes, pairs[:found]
