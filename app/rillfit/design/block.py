"""Typed rows of raw values. A block names its own features, so any model can replay it."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from rillfit import limits
from rillfit.arrays import NO_FLOATS, NO_INDICES, Floats, Indices, Slots, require_shape
from rillfit.compiled import inlined

PIECE_ENTRIES = 1 << 17
# Bounds what a list in an imported file may decode to; a column takes at most three entries.
FEW_ENOUGH = msgspec.Meta(max_length=3 * limits.SGD_COLUMNS)

NO_SLOTS: Slots = np.empty(0, np.int32)


class Kind(IntEnum):
    NUMBER = 0
    DATE = 1  # days since 1970, UTC
    CATEGORY = 2  # the value is an index into the block's levels
    OFFSET = 3  # the UTC offset, in days, of the date with the same name in the slot before


class Header(msgspec.Struct, frozen=True, array_like=True):
    """What each slot of a block holds."""

    names: Annotated[tuple[str, ...], FEW_ENOUGH]
    kinds: bytes
    levels: Annotated[tuple[str, ...], FEW_ENOUGH] = ()


class Entries(NamedTuple):
    """A block's values, as kernels take them."""

    values: Floats
    starts: Indices
    slots: Slots
    rows: int
    width: int


@inlined
def row_start(entries: Entries, row: int) -> int:
    return entries.starts[row] if len(entries.starts) else row * entries.width


@inlined
def slot_of(entries: Entries, row: int, entry: int) -> int:
    return entries.slots[entry] if len(entries.starts) else entry - row * entries.width


class Block(msgspec.Struct, array_like=True, omit_defaults=True):
    """Dense when `starts` is empty: `values` is then rows × slots, flat, in row order.

    Otherwise row i is entries starts[i] to starts[i + 1] of `slots` and `values`.
    NaN is a missing value in either form. All arrays are contiguous and writable.
    """

    header: Header
    rows: int
    values: Floats
    starts: Indices = NO_INDICES
    slots: Slots = NO_SLOTS
    targets: Floats = NO_FLOATS  # empty in rows to predict
    weights: Floats = NO_FLOATS  # empty when every weight is 1

    @property
    def dense(self) -> bool:
        return not len(self.starts)

    def entries(self) -> Entries:
        return Entries(self.values, self.starts, self.slots, self.rows, len(self.header.names))

    def weights_or_ones(self) -> Floats:
        return self.weights if len(self.weights) else np.ones(self.rows)

    def entry_slots(self) -> Slots:
        if self.dense:
            return np.tile(np.arange(len(self.header.names), dtype=np.int32), self.rows)
        return self.slots

    def entry_rows(self) -> Indices:
        counts = len(self.header.names) if self.dense else np.diff(self.starts)
        return np.repeat(np.arange(self.rows), counts)

    def column(self, slot: int) -> Floats:
        if self.dense:
            return self.values[slot :: len(self.header.names)]
        column = np.full(self.rows, np.nan)
        entries = np.flatnonzero(self.slots == slot)
        column[np.searchsorted(self.starts, entries, "right") - 1] = self.values[entries]
        return column

    def times(self, name: str) -> Floats:
        """The values of this date or number; NaN where there is none."""
        names, kinds = self.header.names, self.header.kinds
        if name in names and kinds[slot := names.index(name)] != Kind.CATEGORY:
            return self.column(slot).copy()
        return np.full(self.rows, np.nan)

    def offsets(self, slot: int) -> Floats:
        """From UTC, in days, of the dates in a slot."""
        zoned = self.header.kinds[slot + 1 : slot + 2] == bytes([Kind.OFFSET])
        return np.nan_to_num(self.column(slot + 1)) if zoned else np.zeros(self.rows)

    def cut(self, start: int, stop: int) -> "Block":
        """Some consecutive rows, under the same header."""
        stop = min(stop, self.rows)
        if stop - start == self.rows:
            return self
        width, targets, weights = len(self.header.names), self.targets, self.weights
        cut = Block(self.header, stop - start, self.values[start * width : stop * width])
        if not self.dense:
            entries = slice(self.starts[start], self.starts[stop])
            cut.starts = self.starts[start : stop + 1] - entries.start
            cut.slots, cut.values = self.slots[entries], self.values[entries]
        cut.targets, cut.weights = targets[start:stop], weights[start:stop]
        return cut

    def pieces(self, entries: int = PIECE_ENTRIES) -> Iterator[tuple[int, "Block"]]:
        """Blocks small enough for one log record, each with the index of its first row."""
        step = max(self.rows * entries // (len(self.values) + self.rows + 1), 1)
        if len(self.header.names) + len(self.header.levels) > entries // 32:
            step = max(self.rows, 1)  # each piece would repeat the header
        return ((start, self.cut(start, start + step)) for start in range(0, self.rows, step))

    def check(self) -> None:
        """Raise ValueError unless kernels can trust this block, which came from a file."""
        width, entries = len(self.header.names), len(self.values)
        require_shape(self.values, self.rows * width if self.dense else len(self.slots))
        require_shape(self.targets, self.rows)
        require_shape(self.weights, self.rows if len(self.weights) else 0)
        sound = len(self.header.kinds) == width and max(self.header.kinds, default=0) < len(Kind)
        sound &= self.starts.ndim == self.slots.ndim == 1
        if sound and not self.dense:
            sound = len(self.starts) == self.rows + 1 and bool((np.diff(self.starts) >= 0).all())
            sound &= self.starts[0] == 0 and self.starts[-1] == entries
            sound &= bool(((self.slots >= 0) & (self.slots < width)).all())
        if not sound:
            raise ValueError("a block of samples is malformed")
        kinds = np.frombuffer(self.header.kinds, np.uint8)[self.entry_slots()]
        levels = self.values[kinds == Kind.CATEGORY]
        if (
            ((levels < 0) | (levels >= len(self.header.levels))).any()
            or (np.abs(self.values) > limits.MAGNITUDE).any()
            or not (np.abs(self.targets) <= limits.MAGNITUDE).all()
            or not ((self.weights >= 0) & (self.weights <= limits.LARGEST_WEIGHT)).all()
        ):
            raise ValueError("a block of samples holds a value out of range")
