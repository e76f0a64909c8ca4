"""From a block of raw values to rows of the design matrix."""

from collections.abc import Iterator

import numpy as np

from rillfit import limits
from rillfit.arrays import Design, Floats, Indices, Slots, kernel
from rillfit.design.bases import Terms, whole_part
from rillfit.design.binding import CATEGORY, COLUMN, FEATURE, SLOT_KIND, Binding
from rillfit.design.block import Block, Kind
from rillfit.design.layout import FLAG, NONE, Layout

NO_TERMS: Terms = np.empty((0, 0), np.int64), np.empty((0, 0))
NO_FLAGS: Indices = np.empty((0, 3), np.int64)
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
    flags = NO_FLAGS
    if layout.flags:
        flags = np.array([(feature, *flag) for feature, flag in layout.flags.items()], np.int64)
    slotting = binding.slotting
    return Design(*_expand(
        block.values, block.starts, block.slots, start, stop, slotting.table, slotting.origins,
        binding.codes, binding.level_columns, flags, len(layout.names), layout.recipe.intercept,
        *(_derived_terms(layout, block.cut(start, stop), binding) if layout.parts else NO_TERMS),
    ))  # fmt: skip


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
    slots = {feature: slot for slot, feature in enumerate(binding.slotting.table[FEATURE].tolist())}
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
        zoned = block.header.kinds[slot + 1 : slot + 2] == bytes([Kind.OFFSET])
        offsets = np.nan_to_num(block.column(slot + 1)) if zoned else np.zeros(block.rows)
        terms = layout.bases[feature].terms(raw, shifted, offsets)
    else:
        terms = whole_part(shifted[:, None])
    return [(positions, np.where(present[:, None], values, 0.0)) for positions, values in terms]


@kernel
def _expand(
    values: Floats,
    starts: Indices,
    slots: Slots,
    start: int,
    stop: int,
    table: Indices,
    origins: Floats,
    codes: Indices,
    level_columns: Indices,
    flags: Indices,
    feature_count: int,
    intercept: bool,
    derived_columns: Indices,
    derived_values: Floats,
) -> tuple[Indices, Slots, Floats]:
    width, rows = table.shape[1], stop - start
    room = starts[stop] - starts[start] if len(starts) else rows * width
    room += rows * (1 + len(flags) + derived_values.shape[1])
    out_starts, out_columns, out = (
        np.zeros(rows + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room),
    )
    last_seen = np.full(feature_count if len(flags) else 0, NONE)
    used = 0
    for row in range(start, stop):
        if intercept:
            out_columns[used], out[used], used = 0, 1.0, used + 1
        begin, end = (
            (starts[row], starts[row + 1]) if len(starts) else (row * width, (row + 1) * width)
        )
        for entry in range(begin, end):
            slot = slots[entry] if len(starts) else entry - begin
            if values[entry] != values[entry] or table[FEATURE, slot] == NONE:
                continue
            column, value = table[COLUMN, slot], values[entry] - origins[slot]
            if table[SLOT_KIND, slot] == CATEGORY:
                column, value = level_columns[codes[entry]], 1.0
            if len(flags):
                last_seen[table[FEATURE, slot]] = row
            if column != NONE:
                out_columns[used], out[used], used = column, value, used + 1
        for flag in range(len(flags)):
            if (last_seen[flags[flag, 0]] == row) == flags[flag, 2]:
                out_columns[used], out[used], used = flags[flag, 1], 1.0, used + 1
        for term in range(derived_values.shape[1]):
            value = derived_values[row - start, term]
            if abs(value) > 0.0:
                value = min(max(value, -LARGEST), LARGEST)
                out_columns[used], out[used], used = (
                    derived_columns[row - start, term],
                    value,
                    used + 1,
                )
        out_starts[row - start + 1] = used
    return out_starts, out_columns[:used], out[:used]
