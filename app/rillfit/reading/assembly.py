"""Typed columns, put together as a block."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats
from rillfit.design.block import Block, Header, Kind
from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.columns.cells import Column
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.values import shown

_CELLS_IN_CACHE = 1 << 17


def name_order(name: str) -> tuple[str, int, str]:
    """Sorts x2 before x10."""
    return name.rstrip("0123456789"), len(name), name


def require_distinct(names: Collection[str]) -> None:
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise InvalidInput(
            f"The name {shown(name)} is given more than once. Rename or remove one.",
            "duplicate_name",
            column=name,
        )


def require_size(rows: int, columns: int, most_cells: int) -> None:
    if rows * max(columns, 1) > most_cells:
        raise TooLarge(
            f"{rows:,} rows of {columns:,} columns pass the limit of {most_cells:,} cells"
            " a request. Send it in parts, as `rillfit feed` does.",
            limit=most_cells,
        )
    require_width(columns)


def require_width(columns: int) -> None:
    if columns > limits.SGD_COLUMNS:
        raise TooLarge(
            f"A request has at most {limits.SGD_COLUMNS:,} columns. Leave some out.",
            "too_wide",
            limit=limits.SGD_COLUMNS,
        )


def no_more_rows(reading: Reading) -> Batch:
    """Only a later piece of a file may have none: it may hold just the notes at the end."""
    if reading.first_row == 1:
        raise InvalidInput("The request has no rows. Send at least one.", "no_rows")
    return Batch(dense_block({}, 0))


def dense_block(columns: Mapping[str, Column], rows: int) -> Block:
    names: list[str] = []
    kinds = bytearray()
    levels: list[str] = []
    slots: list[Sequence[float] | Floats] = []
    for name, column in columns.items():
        if column.kind is None:
            continue
        names.append(name)
        kinds.append(column.kind)
        slots.append(block_values(column, levels))
        if column.offsets is not None:
            names.append(name)
            kinds.append(Kind.OFFSET)
            slots.append(column.offsets)
    return Block(Header(tuple(names), bytes(kinds), tuple(levels)), rows, _row_major(slots, rows))


def block_values(column: Column, levels: list[str]) -> Sequence[float] | Floats:
    """The column's values in a block. A category's levels join the block's, which it indexes."""
    first = len(levels)
    levels += column.levels
    if not (first and column.levels):
        return column.values
    if isinstance(column.values, np.ndarray):
        return column.values + first
    return [code + first for code in column.values]


def _row_major(slots: list[Sequence[float] | Floats], rows: int) -> Floats:
    step = max(_CELLS_IN_CACHE // max(len(slots), 1), 256)
    if rows <= step or not slots:
        return np.array(slots, np.float64).ravel("F")
    values = np.empty((rows, len(slots)))
    for start in range(0, rows, step):
        values[start : start + step] = np.array([s[start : start + step] for s in slots]).T
    return values.ravel()
