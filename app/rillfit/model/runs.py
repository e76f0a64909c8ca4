"""Consecutive samples, as they are read back from a log."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Indices, Mask
from rillfit.design.block import Block
from rillfit.design.joining import joined
from rillfit.design.selection import selected
from rillfit.scoring.promise import ASKED

# Small records are joined, since each block has a cost; not many, since a join holds the GIL.
JOINED_RECORDS = 1_000
JOINED_VALUES = 1 << 15


class Run(NamedTuple):
    first: int
    block: Block
    time: float
    served: Floats | None = None  # as in an `Observation`; NaN for a row whose label was not late
    ids: Sequence[str] = ()  # one for each row, or none; empty for a row that has none
    merged: bool = False

    @property
    def last(self) -> int:
        return self.first + self.block.rows - 1

    @property
    def places(self) -> Indices:
        return np.arange(self.first, self.last + 1)

    @property
    def asked(self) -> Floats:
        """How many samples the model had when it predicted each row; NaN if that is not known."""
        if self.served is None or len(self.served) <= ASKED:
            return np.full(self.block.rows, np.nan)
        return np.asarray(np.minimum(self.served[ASKED], self.places - 1))

    def with_asked(self, asked: Floats) -> "Run":
        if self.served is None or len(self.served) <= ASKED:
            return self
        served = self.served.copy()
        served[ASKED] = asked
        return self._replace(served=served)

    def cut(self, start: int, stop: int) -> "Run":
        served = None if self.served is None else self.served[:, start:stop]
        block, ids = self.block.cut(start, stop), self.ids[start:stop]
        return Run(self.first + start, block, self.time, served, ids, self.merged)

    def only(self, rows: Mask) -> "Run":
        served = None if self.served is None else self.served[:, rows]
        ids = [*compress(self.ids, rows)]
        return self._replace(block=selected(self.block, rows), served=served, ids=ids)


def between(runs: Iterable[Run], first: int, last: int) -> list[Run]:
    inside = (run for run in runs if max(run.first, first) <= min(run.last, last))
    return [run.cut(max(first - run.first, 0), last - run.first + 1) for run in inside]


def newest(runs: list[Run], count: int) -> list[Run]:
    return between(runs, runs[-1].last - count + 1, runs[-1].last) if runs else []


def fewer(runs: Iterable[Run], splines: Collection[str] = ()) -> list[Run]:
    """The run that first has one of these features stays apart, as it places the knots."""
    return [run for group in _groups(runs, set(splines)) for run in as_one(group)]


def as_one(runs: list[Run]) -> list[Run]:
    """Neighbours as one run, unless a feature changes its kind among them."""
    if len(runs) < 2 or not (block := joined([run.block for run in runs])):
        return runs
    ids: list[str] = []
    if any(run.ids for run in runs):
        ids = [name for run in runs for name in run.ids or [""] * run.block.rows]
    return [Run(runs[0].first, block, runs[-1].time, _served(runs), ids, runs[0].merged)]


def _served(runs: list[Run]) -> Floats | None:
    parts = [(run.first - runs[0].first, run.served) for run in runs if run.served is not None]
    if not parts:
        return None
    shape = max(len(part) for _, part in parts), sum(run.block.rows for run in runs)
    served = np.full(shape, np.nan)
    for start, part in parts:
        served[: len(part), start : start + part.shape[1]] = part
    return served


def _groups(runs: Iterable[Run], splines: set[str]) -> Iterator[list[Run]]:
    """Neighbours with no sample missing between them."""
    group: list[Run] = []
    values, following, was_apart = 0, (0, False), False
    for run in runs:
        values += len(run.block.values)
        apart = bool(splines) and not splines.isdisjoint(run.block.header.names)
        full = values > JOINED_VALUES or len(group) == JOINED_RECORDS
        if group and (full or apart or was_apart or (run.first, run.merged) != following):
            yield group
            group, values = [], len(run.block.values)
        if apart:
            splines.difference_update(run.block.header.names)
        group.append(run)
        following, was_apart = (run.first + run.block.rows, run.merged), apart
    if group:
        yield group
