"""The features of JSON rows: a dense block if all have the same keys, or else a sparse one."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from rillfit.design.block import Block, Header
from rillfit.reading import assembly
from rillfit.reading.columns.cells import Cells
from rillfit.reading.columns.rule import plain_numbers, read_column, typed_otherwise
from rillfit.reading.names import flattened_rows, respellings
from rillfit.reading.objects.sparse import sparse_block
from rillfit.reading.reading import Reading
from rillfit.reading.roles import passed_over
from rillfit.reading.values import feature_name, tidy

_CELLS_AT_ONCE = 1 << 17  # other threads wait while these are converted
_WIDEST_CACHED = 512


class Picker(msgspec.Struct, frozen=True):
    """Takes a row's values in the order of a block's slots."""

    header: Header  # as if every feature were a number
    names: frozenset[str]
    keys: tuple[Any, ...]  # each slot's key in a row, or its index in a list
    pick: Callable[[Any], Sequence[Any]]


def features_block(xs: list[Any], rows: Sequence[int], reading: Reading) -> Block:
    first = xs[0]
    if not any(xs):  # as with labels
        return assembly.dense_block({}, len(xs))
    if len(xs) == 1 or (len({*map(len, xs)}) == 1 and len({*map(type, xs)}) == 1):
        keys = tuple(first) if isinstance(first, dict) else len(first)
        picker_of = _cached_picker if len(first) <= _WIDEST_CACHED else _picker
        passed = passed_over(reading)
        picker = picker_of(keys, passed)
        # Picking finds a row that lacks a feature, but not one with a feature for an ignored name.
        picks_all = len(picker.keys) == len(first) or isinstance(first, list)
        if picks_all or all(x.keys() == first.keys() for x in xs):
            try:
                if picker.names <= reading.kinds.keys() or not _needs_respelling(xs, reading):
                    return _picked_block(xs, picker, rows, reading)
            except KeyError:
                pass
    dicts = [x if isinstance(x, dict) else {f"x{i}": cell for i, cell in enumerate(x)} for x in xs]
    return sparse_block(dicts, rows, reading)


def _needs_respelling(xs: list[Any], reading: Reading) -> bool:
    names = [*map(tidy, xs[0])] if isinstance(xs[0], dict) else []
    return bool(respellings(names, [set(names)], passed_over(reading), reading))


def _picked_block(xs: list[Any], picker: Picker, rows: Sequence[int], reading: Reading) -> Block:
    names = picker.header.names
    columns: list[Sequence[object]]
    if len(xs) * len(names) > _CELLS_AT_ONCE:
        assembly.require_size(len(xs), len(names), reading.most_cells)
        columns = [[x[key] for x in xs] for key in picker.keys]
    else:
        raw = picker.pick(xs[0]) if len(xs) == 1 else [*chain.from_iterable(map(picker.pick, xs))]
        is_plain = reading.only_numbers and not reading.date_format
        may_be_plain = is_plain or not any(typed_otherwise(names, reading))
        numbers = plain_numbers(raw, reading) if may_be_plain else None
        if numbers is not None:
            return Block(picker.header, len(xs), np.fromiter(numbers, np.float64, len(numbers)))
        columns = [raw[slot :: len(names)] for slot in range(len(names))]
    if isinstance(xs[0], dict) and _hold_objects(columns):
        return features_block(
            flattened_rows(xs, rows, passed_over(reading), reading), rows, reading
        )
    typed = {
        name: read_column(Cells(name, column, rows), reading.kinds.get(name), reading)
        for name, column in zip(names, columns, strict=True)
    }
    return assembly.dense_block(typed, len(xs))


def _hold_objects(columns: list[Sequence[object]]) -> bool:
    return any(
        dict in map(type, column[start : start + _CELLS_AT_ONCE])
        for column in columns
        for start in range(0, len(column), _CELLS_AT_ONCE)
    )


def _picker(keys: tuple[str, ...] | int, passed: frozenset[str]) -> Picker:
    """For objects with these keys, or for lists of this length."""
    assembly.require_width(keys if isinstance(keys, int) else len(keys))
    pairs: list[tuple[str, Any]]
    if isinstance(keys, int):
        pairs = [(f"x{index}", index) for index in range(keys) if f"x{index}" not in passed]
    else:
        pairs = [(feature_name(key), key) for key in keys if tidy(key) not in passed]
        pairs.sort(key=lambda pair: assembly.name_order(pair[0]))
    names = tuple(name for name, _ in pairs)
    assembly.require_distinct(names)
    picked = tuple(key for _, key in pairs)
    pick = itemgetter(*picked) if len(picked) > 1 else lambda x: [x[key] for key in picked]
    return Picker(Header(names, bytes(len(names))), frozenset(names), picked, pick)


_cached_picker = lru_cache(maxsize=256)(_picker)
