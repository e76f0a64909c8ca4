"""Matching a block's slots and levels to a layout's columns, and finding what is new."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rillfit.arrays import NO_FLOATS, NO_INDICES, Floats, Indices, Mask
from rillfit.compiled import kernel
from rillfit.design.block import Block, Entries, Header, Kind, row_start, slot_of
from rillfit.design.layout import NONE, Change, Layout, Step
from rillfit.design.members import member_numbers

_as_step = partial(tuple.__new__, Step)  # a third of the time of Step(), for thousands of names


class Places(NamedTuple):
    """Where the values of each slot belong in a layout."""

    features: Indices  # NONE for a slot that is new, ignored or an offset
    columns: Indices  # NONE unless the feature has one column of its own
    origins: Floats
    categorical: Mask


class SlotMap(NamedTuple):
    """What follows from a header alone, and so can be kept for the next block."""

    header: Header
    version: int
    places: Places
    fresh: list[int]  # slots whose features are new
    absent: list[int]  # features that were never missing before, and have no slot
    retyped: bool  # a slot holds levels where the layout has numbers, or the reverse

    def serves(self, layout: Layout, header: Header) -> bool:
        """Levels do not matter, and they differ from block to block."""
        own = self.header
        return (self.version, own.kinds, own.names) == (layout.version, header.kinds, header.names)


class Binding(NamedTuple):
    slot_map: SlotMap
    steps: list[Step]  # what the layout lacks for this block
    features: Indices  # each slot's, once those steps are taken
    level_columns: Indices  # the column of each entry that is a known level
    members: Indices = NO_INDICES  # this and the next are as in a `Design`
    times: Floats = NO_FLOATS


def map_slots(layout: Layout, header: Header, features: Indices | None = None) -> SlotMap:
    """`features`, if they are known, spare a look-up of every name."""
    names, kinds = header.names, np.frombuffer(header.kinds, np.uint8)
    features = layout.features_of(names) if features is None else features
    skipped, categorical = kinds == Kind.OFFSET, kinds == Kind.CATEGORY
    if ignore := layout.recipe.ignore:
        skipped |= np.fromiter(map(ignore.__contains__, names), bool, len(names))
    features = np.where(skipped, NONE, features)
    known = features != NONE
    places = Places(features, np.full(len(names), NONE), np.zeros(len(names)), categorical)
    places.columns[known] = np.frombuffer(layout.own_column, np.int64)[features[known]]
    if layout.flagged:  # else no feature has an origin
        places.origins[known] = np.frombuffer(layout.origins)[features[known]]
    # A slot with a column of its own is a number in the layout, which spares most look-ups.
    doubtful = ~skipped & ((places.columns == NONE) | categorical)
    if not layout.recipe.specs:
        doubtful &= known
    retyped = any(
        (layout.kinds[names[slot]] == Kind.CATEGORY) != (header.kinds[slot] == Kind.CATEGORY)
        for slot in np.flatnonzero(doubtful).tolist()
        if names[slot] in layout.kinds
    )
    for name in layout.recipe.by:
        retyped |= name in names and not categorical[names.index(name)]
    absent = sorted(layout.gapless.difference(features.tolist())) if layout.gapless else []
    fresh = np.flatnonzero(~known & ~skipped).tolist()
    return SlotMap(header, layout.version, places, fresh, absent, retyped)


def bind(layout: Layout, slot_map: SlotMap, block: Block, first_ever: bool) -> Binding:
    """`first_ever` says that no sample came before this block."""
    binding, recipe = _bind_features(layout, slot_map, block, first_ever), layout.recipe
    if recipe.by and not slot_map.retyped:
        binding = binding._replace(members=member_numbers(layout, block))
    return binding._replace(times=block.times(recipe.time)) if recipe.time else binding


def _bind_features(layout: Layout, slot_map: SlotMap, block: Block, first_ever: bool) -> Binding:
    features, levels = slot_map.places.features, block.header.levels
    steps = [Step(Change.GAP, "", feature) for feature in slot_map.absent]
    if slot_map.fresh or (layout.gapless and _has_gap(block.values, block.rows * len(features))):
        features = features.copy()
        steps += _feature_steps(layout, slot_map, block, features, first_ever)
    if not levels or (layout.recipe.by and (features[slot_map.places.categorical] == NONE).all()):
        return Binding(slot_map, steps, features, NO_INDICES)
    codes, pairs = _code_levels(block.entries(), features, slot_map.places.categorical, len(levels))
    columns = []
    for pair in pairs.tolist():
        feature, level = divmod(pair, len(levels))
        columns.append(layout.levels.get(feature, {}).get(levels[level], NONE))
        if columns[-1] == NONE:
            steps.append(Step(Change.LEVEL, levels[level], feature))
    return Binding(slot_map, steps, features, np.array([*columns, NONE])[codes])


def _feature_steps(
    layout: Layout, slot_map: SlotMap, block: Block, features: Indices, first_ever: bool
) -> list[Step]:
    """The steps for first gaps and for new features, whose numbers it enters in `features`."""
    counts, first_rows, first_values = _survey(block.entries())
    gaps = features[counts < block.rows].tolist() if layout.gapless else []
    steps = [Step(Change.GAP, "", feature) for feature in gaps if feature in layout.gapless]
    if not slot_map.fresh:
        return steps
    fresh = np.array(slot_map.fresh)[counts[slot_map.fresh] > 0]
    features[fresh] = len(layout.names) + np.arange(len(fresh))
    names = [block.header.names[slot] for slot in fresh.tolist()]
    kinds = np.frombuffer(block.header.kinds, np.uint8)[fresh].tolist()
    if layout.recipe.specs:
        kinds = [*map(layout.kinds.get, names, kinds)]
    steps += map(_as_step, zip(kinds, names, first_values[fresh].tolist(), strict=True))
    for slot in () if layout.recipe.sparse else fresh:
        late = not first_ever or first_rows[slot] > 0
        if late or counts[slot] < block.rows:
            steps.append(Step(Change.LATE if late else Change.GAP, "", int(features[slot])))
    return steps


@kernel
def _has_gap(values: Floats, cells: int) -> bool:
    """Whether fewer than `cells` values are present."""
    for value in values:
        cells -= not np.isnan(value)
    return cells > 0


@kernel
def _survey(entries: Entries) -> tuple[Indices, Indices, Floats]:
    """For each slot: how many values it has, the row of the first, and that value."""
    counts, first_rows = np.zeros(entries.width, np.int64), np.zeros(entries.width, np.int64)
    first_values = np.zeros(entries.width)
    for row in range(entries.rows):
        for entry in range(row_start(entries, row), row_start(entries, row + 1)):
            if not np.isnan(entries.values[entry]):
                slot = slot_of(entries, row, entry)
                if counts[slot] == 0:
                    first_rows[slot], first_values[slot] = row, entries.values[entry]
                counts[slot] += 1
    return counts, first_rows, first_values


@kernel
def _code_levels(
    entries: Entries, features: Indices, categorical: Mask, level_count: int
) -> tuple[Indices, Indices]:
    """Number the distinct pairs, feature × level_count + level, in order of first appearance.

    Gives each entry's number, or NONE, and the pairs. Those that share a level form a chain.
    """
    size = len(entries.values)
    codes, pairs = np.full(size, NONE), np.empty(size, np.int64)
    newest, older = np.full(level_count, NONE), np.empty(size, np.int64)
    found = 0
    for row in range(entries.rows):
        for entry in range(row_start(entries, row), row_start(entries, row + 1)):
            slot = slot_of(entries, row, entry)
            if not categorical[slot] or features[slot] == NONE or np.isnan(entries.values[entry]):
                continue
            level = int(entries.values[entry])
            pair, code = features[slot] * level_count + level, newest[level]
            while code != NONE and pairs[code] != pair:
                code = older[code]
            if code == NONE:
                code, found = found, found + 1
                pairs[code], older[code], newest[level] = pair, newest[level], code
            codes[entry] = code
    return codes, pairs[:found]
