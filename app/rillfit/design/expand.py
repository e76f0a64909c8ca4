"""From a block of raw values to rows of the design matrix."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import NO_INDICES, Design, Floats, Indices, Mask, Slots
from rillfit.compiled import kernel
from rillfit.design.bases import Terms, whole_part
from rillfit.design.binding import Binding, Places
from rillfit.design.block import Block, Entries, Kind, row_start, slot_of
from rillfit.design.layout import FLAG, NONE, Layout


class Flags(NamedTuple):
    features: Indices
    columns: Indices
    late: Mask  # raised where the feature is present, and not where it is missing
    feature_count: int


NO_FLAGS = Flags(NO_INDICES, NO_INDICES, np.empty(0, bool), 0)
NO_TERMS: Terms = np.empty((0, 0), np.int64), np.empty((0, 0))
LARGEST = limits.MAGNITUDE
CELLS_AT_ONCE = 1 << 17  # a design of this size stays in the processor's cache


def rows_at_once(layout: Layout, block: Block) -> int:
    cells = len(block.values) // max(block.rows, 1) + len(layout.flags) + 1
    return max(CELLS_AT_ONCE // (layout.width if layout.parts else cells), 1)


def designs(layout: Layout, block: Block, binding: Binding) -> Iterator[tuple[slice, Design]]:
    """The block's design, a few rows at a time."""
    step = rows_at_once(layout, block)
    for start in range(0, block.rows, step):
        stop = min(start + step, block.rows)
        yield slice(start, stop), expand(layout, block, binding, start, stop)


def expand(layout: Layout, block: Block, binding: Binding, start: int, stop: int) -> Design:
    """Rows `start` to `stop`. Whatever the layout has no column for is left out."""
    terms = _derived_terms(layout, block.cut(start, stop), binding) if layout.parts else NO_TERMS
    places, levels = binding.slot_map.places, binding.level_columns
    flags, intercept = _flags(layout) if layout.flags else NO_FLAGS, layout.recipe.intercept
    entries, first = block.entries(), start
    if layout.recipe.shaped and Kind.OFFSET in block.header.kinds:
        entries, first = _by_local_clock(block.cut(start, stop)), 0
        levels = levels[start * entries.width if block.dense else block.starts[start] :]
    last = first + stop - start
    rows = _design_rows(entries, first, last, places, levels, flags, terms, intercept)
    return Design(*rows, binding.members[start:stop], binding.times[start:stop])


def _by_local_clock(block: Block) -> Entries:
    values, slots, rows = block.values.copy(), block.entry_slots(), block.entry_rows()
    for slot, kind in enumerate(block.header.kinds):
        if kind == Kind.DATE:
            values[slots == slot] += block.offsets(slot)[rows[slots == slot]]
    return block.entries()._replace(values=values)


def _flags(layout: Layout) -> Flags:
    columns, late = zip(*layout.flags.values(), strict=True)
    features = np.array([*layout.flags])
    return Flags(features, np.array(columns), np.array(late), len(layout.names))


def _derived_terms(layout: Layout, block: Block, binding: Binding) -> Terms:
    """The columns and values of every basis and interaction, side by side."""
    with np.errstate(over="ignore", invalid="ignore"):
        parts = _parts(layout, block, binding)
        pieces = [
            (np.array(layout.parts[part][1])[positions], values)
            for part, (positions, values) in parts.items()
            if layout.parts[part][0] in layout.bases and not part.endswith(FLAG)
        ]
        for left, right in layout.pairs:
            if left in parts and right in parts:
                (rows, heights), (columns, widths) = parts[left], parts[right]
                grid = layout.grid(left, right)[rows[:, :, None], columns[:, None, :]]
                products = heights[:, :, None] * widths[:, None, :]
                pieces.append((grid.reshape(block.rows, -1), products.reshape(block.rows, -1)))
    if not pieces:
        return NO_TERMS
    all_columns, all_values = map(np.hstack, zip(*pieces, strict=True))
    return np.ascontiguousarray(all_columns), np.ascontiguousarray(all_values)


def _parts(layout: Layout, block: Block, binding: Binding) -> dict[str, Terms]:
    slots = {
        feature: slot for slot, feature in enumerate(binding.slot_map.places.features.tolist())
    }
    names: dict[int, list[str]] = {}
    parts: dict[str, Terms] = {}
    for part, (feature, _) in layout.parts.items():
        if part.endswith(FLAG):
            raw = block.column(slots[feature]) if feature in slots else np.nan
            flags = np.full(block.rows, np.isnan(raw) != layout.flags[feature][1], float)
            parts[part] = whole_part(flags[:, None])[0]
        elif feature in slots:
            names.setdefault(feature, []).append(part)
    for feature, own in names.items():
        parts.update(zip(own, _terms(layout, block, feature, slots[feature]), strict=True))
    return parts


def _terms(layout: Layout, block: Block, feature: int, slot: int) -> list[Terms]:
    raw = block.column(slot)
    present = ~np.isnan(raw)
    raw = np.where(present, raw, 0.0)
    shifted = raw - layout.origins[feature]
    if feature in layout.levels:
        order = {level: position for position, level in enumerate(layout.levels[feature])}
        positions = np.array([order.get(level, NONE) for level in block.header.levels])
        found = positions[raw.astype(np.int64)][:, None]
        terms = [(found, (found != NONE).astype(float))]
    elif feature in layout.bases:
        terms = layout.bases[feature].terms(raw, shifted, block.offsets(slot))
    else:
        terms = whole_part(shifted[:, None])
    return [(positions, np.where(present[:, None], values, 0.0)) for positions, values in terms]


@kernel
def _design_rows(
    entries: Entries,
    start: int,
    stop: int,
    places: Places,
    level_columns: Indices,
    flags: Flags,
    derived: Terms,
    intercept: bool,
) -> tuple[Indices, Slots, Floats]:
    """Each row is 1, then value − origin for a number and 1 for a level, then 1 for each flag
    that is raised, then the derived terms that are not zero, held within ±LARGEST.
    """
    derived_columns, derived_values = derived
    rows, room = stop - start, row_start(entries, stop) - row_start(entries, start)
    room += rows * (1 + len(flags.columns) + derived_values.shape[1])
    starts = np.zeros(rows + 1, np.int64)
    columns, values = np.empty(room, np.int32), np.empty(room)
    last_seen = np.full(flags.feature_count, NONE)
    used = 0
    for row in range(start, stop):
        if intercept:
            columns[used], values[used] = 0, 1.0
            used += 1
        for entry in range(row_start(entries, row), row_start(entries, row + 1)):
            slot = slot_of(entries, row, entry)
            if np.isnan(entries.values[entry]) or places.features[slot] == NONE:
                continue
            column, value = places.columns[slot], entries.values[entry] - places.origins[slot]
            if places.categorical[slot]:
                column, value = level_columns[entry], 1.0
            if len(last_seen):
                last_seen[places.features[slot]] = row
            if column != NONE:
                columns[used], values[used] = column, value
                used += 1
        for flag, feature in enumerate(flags.features):
            if (last_seen[feature] == row) == flags.late[flag]:
                columns[used], values[used] = flags.columns[flag], 1.0
                used += 1
        for term in range(derived_values.shape[1]):
            value = derived_values[row - start, term]
            if abs(value) > 0.0:
                columns[used] = derived_columns[row - start, term]
                values[used] = min(max(value, -LARGEST), LARGEST)
                used += 1
        starts[row - start + 1] = used
    return starts, columns[:used], values[:used]
