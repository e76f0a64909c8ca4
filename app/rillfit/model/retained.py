"""The newest samples, as read back from the log."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rillfit import limits
from rillfit.arrays import Floats, Mask, as_sparse, stacked
from rillfit.design.block import NO_FLOATS, Block
from rillfit.design.expand import designs
from rillfit.design.joining import joined
from rillfit.errors import TooLarge
from rillfit.model.model import Model
from rillfit.model.records import Samples, decode_record

Entry = tuple[int, bytes]  # the number of a record's last sample, and the record

# Small records are joined, since each block has a cost; not many, since a join holds the GIL.
JOINED_RECORDS = 1_000
JOINED_VALUES = 1 << 15


class Run(NamedTuple):
    """Consecutive samples."""

    first: int
    block: Block
    time: float


class Table(NamedTuple):
    """Samples as sparse rows of a model's design."""

    numbers: Floats
    x: sparse.csr_array
    targets: Floats
    weights: Floats

    def where(self, chosen: Mask) -> "Table":
        return self if chosen.all() else Table(*(part[chosen] for part in self))


class Rows(NamedTuple):
    """Samples as dense rows of [X y]."""

    numbers: Floats
    xy: Floats
    weights: Floats

    def where(self, chosen: Mask) -> "Rows":
        return self if chosen.all() else Rows(*(part[chosen] for part in self))


def runs_of(entries: Iterable[Entry], first: int, last: int) -> list[Run]:
    """Samples `first` to `last`, in few blocks."""
    runs: list[Run] = []
    for group in _groups(_cut(entries, first, last)):
        block = joined([run.block for run in group]) if len(group) > 1 else None
        runs += [Run(group[0].first, block, group[-1].time)] if block else group
    return runs


def table_of(model: Model, runs: list[Run]) -> Table:
    """Rows with no weight, or with a sentinel for a target, are left out."""
    pieces, targets, cells = [], [NO_FLOATS], 0
    for run in runs:
        block, binding = model.conformed(run.block)
        for _, design in designs(model.layout, block, binding):
            pieces.append(design)
            if (cells := cells + len(design.values)) > limits.REFIT_CELLS:
                raise TooLarge(
                    f"The samples expand to over {limits.REFIT_CELLS:,} values. Refit fewer of"
                    " them, with `last`."
                )
        targets.append(block.targets)
    x = as_sparse(stacked(pieces), model.layout.width)
    table = Table(_numbers(runs), x, np.concatenate(targets), _weights(runs))
    return table.where((table.weights > 0) & ~np.isnan(table.targets))


def rows_of(model: Model, runs: list[Run]) -> Rows:
    """The same samples as `table_of` gives, each written once, straight into its place."""
    width = model.layout.width + 1
    xy = np.empty((sum(run.block.rows for run in runs), width))
    done = 0
    for run in runs:
        block, binding = model.conformed(run.block)
        for part, design in designs(model.layout, block, binding):
            out = xy[done:][part]
            as_sparse(design, width).toarray(out=out)
            out[:, -1] = block.targets[part]
        done += block.rows
    rows = Rows(_numbers(runs), xy, _weights(runs))
    return rows.where((rows.weights > 0) & ~np.isnan(xy[:, -1]))


def _numbers(runs: list[Run]) -> Floats:
    return np.concatenate([NO_FLOATS, *(run.first + np.arange(run.block.rows) for run in runs)])


def _weights(runs: list[Run]) -> Floats:
    return np.concatenate([NO_FLOATS, *(run.block.weights_or_ones() for run in runs)])


def _cut(entries: Iterable[Entry], first: int, last: int) -> Iterator[Run]:
    for end, data in entries:
        record = decode_record(data)
        start = end - record.count + 1
        if isinstance(record, Samples) and max(start, first) <= min(end, last):
            block = record.block.cut(max(first - start, 0), last - start + 1)
            yield Run(max(start, first), block, record.time)


def _groups(runs: Iterable[Run]) -> Iterator[list[Run]]:
    """Neighbours with no sample missing between them."""
    group: list[Run] = []
    values = following = 0
    for run in runs:
        values += len(run.block.values)
        if group and (
            run.first != following or values > JOINED_VALUES or len(group) == JOINED_RECORDS
        ):
            yield group
            group, values = [], len(run.block.values)
        group.append(run)
        following = run.first + run.block.rows
    if group:
        yield group
