"""The newest samples, as read back from the log."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rillfit.arrays import Floats, Mask, as_sparse, stacked
from rillfit.features.block import NO_FLOATS, Block
from rillfit.features.expand import expand
from rillfit.model.model import Model
from rillfit.model.records import Samples, decode_record

Entry = tuple[int, bytes]  # the number of a record's last sample, and the record


class Run(NamedTuple):
    """Consecutive samples."""

    first: int
    block: Block
    time: float


class Table(NamedTuple):
    """Samples as rows of a model's design."""

    numbers: Floats
    x: sparse.csr_array
    targets: Floats
    weights: Floats

    def where(self, chosen: Mask) -> "Table":
        return self if chosen.all() else Table(*(part[chosen] for part in self))


def runs_of(entries: Iterable[Entry], first: int, last: int) -> list[Run]:
    """Samples `first` to `last`, in as few blocks as their headers allow."""
    runs: list[Run] = []
    for _, alike in groupby(_cut(entries, first, last), key=lambda pair: pair[0]):
        pieces = [run for _, run in alike]
        runs.append(Run(pieces[0].first, _joined([run.block for run in pieces]), pieces[-1].time))
    return runs


def table_of(model: Model, runs: list[Run]) -> Table:
    """Rows with no weight, or with a sentinel for a target, are left out."""
    numbers, targets, weights = [NO_FLOATS], [NO_FLOATS], [NO_FLOATS]
    designs = []
    for run in runs:
        block, binding = model.conformed(run.block)
        designs.append(expand(model.layout, block, binding, 0, block.rows))
        numbers.append(np.arange(run.first, run.first + block.rows, dtype=float))
        targets.append(block.targets)
        weights.append(block.weights_or_ones())
    x = as_sparse(stacked(designs), model.layout.width)
    table = Table(np.concatenate(numbers), x, np.concatenate(targets), np.concatenate(weights))
    return table.where((table.weights > 0) & ~np.isnan(table.targets))


def _cut(entries: Iterable[Entry], first: int, last: int) -> Iterator[tuple[object, Run]]:
    """Each run comes with a key that is equal for neighbours that can be joined."""
    rows = 0
    for end, data in entries:
        record = decode_record(data)
        start = end - record.count + 1
        if isinstance(record, Samples) and max(start, first) <= min(end, last):
            block = record.block.cut(max(first - start, 0), last - start + 1)
            start = max(start, first)
            joinable = block.dense and block.rows < 1000
            key = (block.header, start - rows) if joinable else object()
            yield key, Run(start, block, record.time)
            rows += block.rows


def _joined(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    values = np.concatenate([block.values for block in blocks])
    joined = Block(blocks[0].header, sum(block.rows for block in blocks), values)
    joined.targets = np.concatenate([block.targets for block in blocks])
    if any(len(block.weights) for block in blocks):
        joined.weights = np.concatenate([block.weights_or_ones() for block in blocks])
    return joined
