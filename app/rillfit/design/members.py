"""Which member of a fleet each row belongs to."""

from urllib.parse import quote

import numpy as np

from rillfit.arrays import Indices
from rillfit.design.block import Block
from rillfit.design.layout import NONE, Layout


def member_keys(layout: Layout, block: Block) -> list[str | None]:
    """None for a row that lacks part of its key. Several parts are joined by slashes."""
    names, levels = block.header.names, [*block.header.levels, None]
    if not set(layout.recipe.by) <= set(names):
        return [None] * block.rows
    codes = (np.nan_to_num(block.column(names.index(name)), nan=-1) for name in layout.recipe.by)
    parts = [[levels[code] for code in column.astype(int).tolist()] for column in codes]
    if len(parts) == 1:
        return parts[0]
    return [
        None if None in key else "/".join(quote(part or "", safe=" ") for part in key)
        for key in zip(*parts, strict=True)
    ]


def member_numbers(layout: Layout, block: Block) -> Indices:
    return np.array(
        [layout.members.get(key or "", NONE) for key in member_keys(layout, block)], int
    )


def enrol(layout: Layout, block: Block) -> None:
    for key in member_keys(layout, block):
        if key is not None and key not in layout.members:
            layout.members[key] = len(layout.history.members)
            layout.history.members.append(key)
