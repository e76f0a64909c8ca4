"""The rows that a shape is chosen from: the newest, and an even draw of those before them."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import GOLDEN, Floats, Mask
from rillfit.state import Arrays, Part

# More rows find finer shapes, and make snapshots larger and choices slower. A wide table has fewer.
RECENT_ROWS, FEWEST_RECENT_ROWS, RECENT_CELLS = 16_384, 1_024, 1 << 19


class Rows(NamedTuple):
    table: Floats
    numbers: Floats  # from 0, counting the rows that had a weight
    targets: Floats
    weights: Floats
    trusts: Floats  # what is left of the weight, for a large residual
    served: Floats  # the prediction before it was learned

    def at(self, which: slice | Mask) -> "Rows":
        return Rows._make(part[which] for part in self)

    def recent_limit(self) -> int:
        """By the inputs that these rows have, whatever columns later rows have brought."""
        inputs = np.count_nonzero((np.abs(self.table) > 0).any(axis=0))
        return max(min(RECENT_CELLS // max(int(inputs), 1), RECENT_ROWS), FEWEST_RECENT_ROWS)

    def staying(self) -> Mask:
        """Half as many older rows as recent ones. Multiples of the golden ratio spread evenly."""
        recent, stays = self.recent_limit(), np.ones(len(self.numbers), bool)
        lots = self.numbers[:-recent] * GOLDEN % 1.0
        stays[np.argsort(lots, kind="stable")[recent // 2 :]] = False
        return stays


class Store(Part):
    """Rows are only ever added in place, so a thread may read the earlier ones meanwhile."""

    kind = "shape rows"
    stored = resizable = ("rows",)

    def __init__(self) -> None:
        self.rows = Rows(np.empty((0, 0)), *np.empty((5, 0)))

    @property
    def rows(self) -> Rows:
        return self._room.at(slice(self.count))

    @rows.setter
    def rows(self, rows: Rows) -> None:
        self._room, self.count = rows, len(rows.numbers)

    def grow(self, blanks: Floats) -> None:
        rows = self.rows
        if len(new := blanks[rows.table.shape[1] :]):
            self.rows = rows._replace(table=np.hstack([rows.table, np.tile(new, (self.count, 1))]))

    def add(self, rows: Rows) -> None:
        start, stop = self.count, self.count + len(rows.numbers)
        if stop > len(self._room.numbers):
            size = stop + stop // 4
            self._room = Rows._make(np.resize(part, (size, *part.shape[1:])) for part in self._room)
        for room, part in zip(self._room, rows, strict=True):
            room[start:stop] = part
        self.count = stop

    def load(self, arrays: Arrays) -> None:
        width = self._room.table.shape[1]
        super().load(arrays)
        if self._room.table.shape[1] != width or {*map(len, self._room)} != {self.count}:
            raise ValueError("the rows that it holds are malformed")

    def check(self) -> None:
        table, numbers, targets, weights, trusts, _ = self.rows
        sound = not np.isinf(table).any() and np.isfinite([numbers, targets, weights, trusts]).all()
        if not (sound and (weights > 0).all() and (trusts >= 0).all()):
            raise ValueError("the rows that it holds are malformed")
