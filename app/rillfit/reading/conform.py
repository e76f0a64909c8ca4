"""Replaying a block under other settings than those that it was read with."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from rillfit import limits
from rillfit.design.block import Block, Header, Kind
from rillfit.reading.columns.cells import stated_numbers
from rillfit.reading.values import level_text


def retyped(block: Block, kinds: Mapping[str, Kind]) -> Block:
    """Numbers become levels, and levels numbers or else missing, where `kinds` differs."""
    header, values, slots = block.header, block.values.copy(), block.entry_slots()
    new_kinds, levels = bytearray(header.kinds), list(header.levels)
    for slot, (name, kind) in enumerate(zip(header.names, header.kinds, strict=True)):
        wanted = kinds.get(name, kind)
        if kind == Kind.OFFSET or (wanted == Kind.CATEGORY) == (kind == Kind.CATEGORY):
            continue
        entries = (slots == slot) & ~np.isnan(values)
        distinct, places = np.unique(values[entries], return_inverse=True)
        if wanted == Kind.CATEGORY:
            values[entries] = len(levels) + places
            levels += map(level_text, distinct.tolist())
        else:
            numbers = [level_number(header.levels[int(code)]) for code in distinct]
            values[entries] = np.array(numbers)[places]
        new_kinds[slot] = wanted
    header = Header(header.names, bytes(new_kinds), tuple(levels))
    return msgspec.structs.replace(block, header=header, values=values)


def without_sentinels(block: Block, sentinels: Sequence[float | str]) -> Block:
    """A row whose target is a sentinel gets a target of NaN."""
    texts = [level_text(sentinel) for sentinel in sentinels]
    numbers = stated_numbers(sentinels)
    levels = [index for index, level in enumerate(block.header.levels) if level in texts]
    kinds = np.frombuffer(block.header.kinds, np.uint8)[block.entry_slots()]
    missing = (kinds == Kind.NUMBER) & np.isin(block.values, numbers)
    missing |= (kinds == Kind.CATEGORY) & np.isin(block.values, levels)
    values = np.where(missing, np.nan, block.values)
    targets = np.where(np.isin(block.targets, numbers), np.nan, block.targets)
    return msgspec.structs.replace(block, values=values, targets=targets)


def level_number(level: str) -> float:
    try:
        number = float({"true": "1", "false": "0"}.get(level, level))
    except ValueError:
        return np.nan
    return number if abs(number) <= limits.MAGNITUDE else np.nan
