"""Which member of a fleet each row belongs to. Members are numbered in order of arrival."""

from itertools import repeat

import numpy as np

from rillfit.arrays import Indices, Mask
from rillfit.design.block import Block
from rillfit.design.layout import NONE, Layout

ERASED = ""  # keeps the place of a key, and is never one


def member_numbers(layout: Layout, block: Block) -> Indices:
    keys, places = _keys(layout, block)
    numbers = np.fromiter(map(layout.members.get, keys, repeat(NONE)), np.int64, len(keys))
    return np.append(numbers, NONE)[places]


def rows_of(layout: Layout, block: Block, key: str) -> Mask:
    keys, places = _keys(layout, block)
    return np.array([*map(key.__eq__, keys), False])[places]


def newcomers(layout: Layout, block: Block, numbers: Indices) -> list[str]:
    """The keys of the rows that have no number yet."""
    keys, places = _keys(layout, block)
    unknown = places[(numbers == NONE) & (places != NONE)]
    firsts = np.full(len(keys), len(unknown))
    np.minimum.at(firsts, unknown, np.arange(len(unknown)))
    in_order = unknown[np.sort(firsts[firsts < len(unknown)])]
    return list(dict.fromkeys(map(keys.__getitem__, in_order.tolist())))


def enrol(layout: Layout, block: Block, numbers: Indices) -> None:
    keys, known = newcomers(layout, block, numbers), layout.history.members
    layout.members.update(zip(keys, range(len(known), len(known) + len(keys)), strict=True))
    known += keys


def strike_off(layout: Layout, key: str) -> None:
    layout.history.members[layout.members.pop(key)] = ERASED


def _keys(layout: Layout, block: Block) -> tuple[list[str], Indices]:
    """Some keys, and each row's place among them: NONE if it lacks part of its own.

    Several parts are joined by slashes, with their own slashes percent-encoded.
    """
    names, levels = block.header.names, block.header.levels
    if not set(layout.recipe.by) <= set(names):
        return [], np.full(block.rows, NONE)
    parts = np.array([block.column(names.index(name)) for name in layout.recipe.by])
    codes = np.fmax(parts, NONE).astype(np.int64)
    if len(codes) == 1 and len(levels) <= 2 * block.rows:
        return list(levels), codes[0]
    whole, places = (codes != NONE).all(axis=0), np.full(block.rows, NONE)
    seen: dict[tuple[int, ...], int] = {}
    rows = zip(*codes[:, whole].tolist(), strict=True)
    places[whole] = [seen.setdefault(row, len(seen)) for row in rows]
    spelled = _escaped if len(codes) > 1 else str
    return ["/".join(spelled(levels[code]) for code in row) for row in seen], places


def _escaped(part: str) -> str:
    return part.replace("%", "%25").replace("/", "%2F")
