"""Typed rows of raw values. A block names its own features, so any model can replay it."""

from enum import IntEnum

import msgspec
import numpy as np

from rillfit.arrays import Floats, Indices, Slots

NO_STARTS: Indices = np.empty(0, np.int64)
NO_SLOTS: Slots = np.empty(0, np.int32)
NO_FLOATS: Floats = np.empty(0)


class Kind(IntEnum):
    NUMBER = 0
    DATE = 1  # days since 1970, UTC
    CATEGORY = 2  # the value is an index into the block's levels
    OFFSET = 3  # the UTC offset, in days, of the date with the same name in the slot before


class Header(msgspec.Struct, frozen=True, array_like=True):
    """What each slot of a block holds. Every slot has a value in at least one row."""

    names: tuple[str, ...]
    kinds: bytes
    levels: tuple[str, ...] = ()


class Block(msgspec.Struct):
    """Dense when `starts` is empty: `values` is then rows × slots, flat, in row order.

    Otherwise row i is entries starts[i] to starts[i + 1] of `slots` and `values`.
    NaN is a missing value in either form. All arrays are contiguous and writable.
    """

    header: Header
    rows: int
    values: Floats
    starts: Indices = NO_STARTS
    slots: Slots = NO_SLOTS
    targets: Floats = NO_FLOATS  # empty in rows to predict
    weights: Floats = NO_FLOATS  # empty when every weight is 1
