"""Many small blocks as one, whatever features and levels each of them has."""

from collections.abc import Sequence

import numpy as np

from rillfit.arrays import Indices, Slots
from rillfit.design.block import Block, Header, Kind


def joined(blocks: Sequence[Block]) -> Block | None:
    """The rows of these blocks in one; None if a feature changes its kind among them."""
    header = _common_header(blocks)
    if header is None:
        return None
    block = Block(
        header,
        sum(block.rows for block in blocks),
        np.concatenate([block.values for block in blocks]),
        targets=np.concatenate([block.targets for block in blocks]),
    )
    if any(len(part.weights) for part in blocks):
        block.weights = np.concatenate([part.weights_or_ones() for part in blocks])
    if not all(part.dense and part.header.names == header.names for part in blocks):
        block.starts, block.slots = _placed(blocks, header)
    if header.levels:
        _recode_levels(block, blocks)
    return block


def _common_header(blocks: Sequence[Block]) -> Header | None:
    shapes = dict.fromkeys((block.header.names, block.header.kinds) for block in blocks)
    slots = dict.fromkeys(slot for shape in shapes for slot in zip(*shape, strict=True))
    features = [slot for slot in slots if slot[1] != Kind.OFFSET]
    if len(dict(features)) < len(features):
        return None
    ordered = [
        slot
        for name, kind in features
        for slot in ((name, kind), (name, Kind.OFFSET))
        if slot in slots
    ]
    levels = dict.fromkeys(level for block in blocks for level in block.header.levels)
    names, kinds = tuple(name for name, _ in ordered), bytes(kind for _, kind in ordered)
    return Header(names, kinds, tuple(levels))


def _placed(blocks: Sequence[Block], header: Header) -> tuple[Indices, Slots]:
    """Where each row starts, and each entry's slot in the common header."""
    places = {
        slot: index for index, slot in enumerate(zip(header.names, header.kinds, strict=True))
    }
    slots: list[int] = []
    lengths = [0]
    for block in blocks:
        own = [places[slot] for slot in zip(block.header.names, block.header.kinds, strict=True)]
        slots += own * block.rows if block.dense else [own[slot] for slot in block.slots.tolist()]
        lengths += [len(own)] * block.rows if block.dense else np.diff(block.starts).tolist()
    return np.cumsum(lengths), np.array(slots, np.int32)


def _recode_levels(whole: Block, blocks: Sequence[Block]) -> None:
    places = {level: code for code, level in enumerate(whole.header.levels)}
    codes = np.array([places[level] for block in blocks for level in block.header.levels])
    counts = np.array([len(block.header.levels) for block in blocks])
    firsts = np.repeat(np.cumsum(counts) - counts, [len(block.values) for block in blocks])
    kinds = np.frombuffer(whole.header.kinds, np.uint8)[whole.entry_slots()]
    entries = (kinds == Kind.CATEGORY) & ~np.isnan(whole.values)
    whole.values[entries] = codes[firsts[entries] + whole.values[entries].astype(np.int64)]
