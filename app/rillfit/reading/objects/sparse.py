"""Rows that name different features, read in time and memory that follow their entries."""

from collections.abc import Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Indices, Mask, Slots
from rillfit.design.block import Block, Header, Kind
from rillfit.reading.assembly import block_values, require_distinct, require_width
from rillfit.reading.columns.cells import Cells, sentinels, stated_numbers
from rillfit.reading.columns.rule import plain_numbers, read_column, typed_otherwise
from rillfit.reading.names import flattened_rows, respellings
from rillfit.reading.reading import Reading
from rillfit.reading.roles import passed_over
from rillfit.reading.values import are_tidy_names, feature_name

_ENTRIES_AT_ONCE = 1 << 16  # other threads get their turn between runs


def sparse_block(xs: Sequence[dict[str, Any]], rows: Sequence[int], reading: Reading) -> Block:
    names, slots, raw, starts = _entries(xs)
    passed = passed_over(reading)
    if not are_tidy_names(names):
        xs = [_tidied(x, passed) for x in xs]
        names, slots, raw, starts = _entries(xs)
    usual = respellings(names, xs, passed, reading)
    if usual or (passed and not passed.isdisjoint(names)):
        xs = [_renamed(x, usual, passed) for x in xs]
        names, slots, raw, starts = _entries(xs)
    require_width(len(names))
    values = _plain_values(raw, reading)
    if np.isnan(values).any() and dict in map(type, raw):
        return sparse_block(flattened_rows(xs, rows, passed, reading), rows, reading)
    block, entries = _numbers_block(names, starts, slots, values)
    # Only names that hold something other than plain numbers are typed one by one.
    special = np.frombuffer(bytes(typed_otherwise(block.header.names, reading)), np.uint8) > 0
    special[block.slots[np.isnan(block.values)]] = True
    if not special.any():
        return block
    return _retyped(block, special, [raw[entry] for entry in entries.tolist()], rows, reading)


def plain_block(
    names: list[str], starts: Indices, slots: Slots, values: Floats, reading: Reading
) -> Block | None:
    """As `sparse_block`, if no name or value needs a closer look, and the rows are not all full."""
    passed = passed_over(reading)
    if len(values) == (len(starts) - 1) * len(names) or len(names) > limits.SGD_COLUMNS:
        return None
    if not are_tidy_names(names) or respellings(names, (), passed, reading):
        return None
    if (passed and not passed.isdisjoint(names)) or any(typed_otherwise(names, reading)):
        return None
    if reading.missing_values and np.isin(values, stated_numbers(reading.missing_values)).any():
        return None
    return _numbers_block(names, starts, slots, values)[0]


def _entries(xs: Sequence[dict[str, Any]]) -> tuple[list[str], Slots, list[Any], Indices]:
    """The distinct names, each entry's slot and raw value, and where each row starts."""
    first_entries: dict[str, int] = {}
    firsts: list[int] = []
    raw: list[Any] = []
    positions, starts = count(), np.cumsum([0, *map(len, xs)])
    step = max(_ENTRIES_AT_ONCE * len(xs) // max(int(starts[-1]), 1), 1)
    for start in range(0, len(xs), step):
        run = xs[start : start + step]
        firsts += map(first_entries.setdefault, chain.from_iterable(run), positions)
        raw += chain.from_iterable(map(dict.values, run))
    first = np.fromiter(firsts, np.int64, len(firsts))
    slots = (np.cumsum(first == np.arange(len(first)), dtype=np.int32) - 1)[first]
    return list(first_entries), slots, raw, starts


def _numbers_block(
    names: list[str], starts: Indices, slots: Slots, values: Floats
) -> tuple[Block, Indices]:
    """Sorted by name, so that the order of keys does not matter; and the entries' new order."""
    rows, entries = len(starts) - 1, np.arange(len(slots))
    if len(names) <= limits.RLS_COLUMNS:  # beyond that, it would move only round-off
        ordered = sorted(range(len(names)), key=names.__getitem__)
        names, slots = (
            [names[slot] for slot in ordered],
            np.argsort(ordered).astype(np.int32)[slots],
        )
        entries = np.argsort(np.repeat(np.arange(rows), np.diff(starts)) * len(names) + slots)
    header = Header(tuple(names), bytes(len(names)))
    return Block(header, rows, values[entries], starts, slots[entries]), entries


def _tidied(x: dict[str, Any], passed: frozenset[str]) -> dict[str, Any]:
    pairs = [(feature_name(key), cell) for key, cell in x.items() if key not in passed]
    require_distinct([name for name, _ in pairs])
    return dict(pairs)


def _renamed(x: dict[str, Any], usual: dict[str, str], passed: frozenset[str]) -> dict[str, Any]:
    pairs = ((usual.get(name, name), cell) for name, cell in x.items())
    return {name: cell for name, cell in pairs if name not in passed}


def _plain_values(raw: list[Any], reading: Reading) -> Floats:
    """The plain numbers, with NaN in place of everything else."""
    values = np.empty(len(raw))
    stated, largest = sentinels(reading), limits.MAGNITUDE
    for start in range(0, len(raw), _ENTRIES_AT_ONCE):
        run = raw[start : start + _ENTRIES_AT_ONCE]
        values[start : start + len(run)] = plain_numbers(run, reading) or [
            cell
            if type(cell) in (float, int) and abs(cell) <= largest and cell not in stated
            else np.nan
            for cell in run
        ]
    return values


def _retyped(
    block: Block, special: Mask, raw: list[Any], rows: Sequence[int], reading: Reading
) -> Block:
    """Type the special slots, which drops those that are empty and adds those of offsets."""
    names = block.header.names
    row_of = np.repeat(np.arange(block.rows), np.diff(block.starts))
    entries_of: dict[int, list[int]] = {}
    chosen = np.flatnonzero(special[block.slots])
    for entry, slot in zip(chosen.tolist(), block.slots[chosen].tolist(), strict=True):
        entries_of.setdefault(slot, []).append(entry)

    # Each slot and each entry gets a twin for an offset; those that go unused are then dropped.
    kinds = np.tile(np.array([Kind.NUMBER, Kind.OFFSET], np.uint8), (len(names), 1))
    used = np.tile([True, False], (len(names), 1))
    values = np.column_stack([block.values, block.values])
    levels: list[str] = []
    for slot, entries in entries_of.items():
        cells = Cells(names[slot], [raw[e] for e in entries], [rows[row_of[e]] for e in entries])
        column = read_column(cells, reading.kinds.get(cells.name), reading)
        kinds[slot, 0] = column.kind or Kind.NUMBER
        used[slot] = column.kind is not None, column.offsets is not None
        values[entries, 0] = block_values(column, levels)
        if column.offsets is not None:
            values[entries, 1] = column.offsets

    kept = used[block.slots]
    renumbered = (np.cumsum(used) - 1).reshape(-1, 2).astype(np.int32)
    starts = np.concatenate([[0], np.cumsum(kept.sum(axis=1))])[block.starts]
    kept_names = tuple(names[slot] for slot in np.nonzero(used)[0].tolist())
    header = Header(kept_names, kinds[used].tobytes(), tuple(levels))
    return Block(header, block.rows, values[kept], starts, renumbered[block.slots][kept])
