"""From a design's sparse rows to a table with a column for each number, category and date part."""

import math
from typing import NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import Design, Floats, Indices, Mask, Slots
from rillfit.compiled import inlined, kernel
from rillfit.design.sources import Role, Source, Sources

NONE = -1
MOST_SOURCES = 2 * limits.RLS_COLUMNS  # as many features as a plain model, each with a flag
YEAR = 365.2425
# Each with the days that the dates must span before it can be told from the trend.
DATE_PARTS = {"hour": 1.5, "weekday": 9.0, "day": 90.0, "season": 1.2 * YEAR}


class Input(NamedTuple):
    name: str
    role: Role
    parts: tuple[str, ...]
    column: int  # its first in the design; NONE for a date's part
    date: int = NONE  # of a date's part: that date's input
    least_span: float = 0.0


class Wiring(NamedTuple):
    inputs: Indices  # this and the next two are of each column of the design
    is_level: Mask
    is_date: Mask
    blanks: Floats  # each input's value in a row that lacks it


class Inputs:
    """A category's value is the number of its level's column."""

    def __init__(self) -> None:
        self.all: list[Input] = []
        self.wiring = Wiring(
            np.empty(0, np.int64), np.empty(0, bool), np.empty(0, bool), np.empty(0)
        )
        self._firsts: list[int] = []  # the first input of each source

    def grow(self, sources: Sources) -> None:
        for source in sources.all[len(self._firsts) : MOST_SOURCES]:
            self._add(source, sources.firsts[len(self._firsts)])
        firsts = np.array([*self._firsts, NONE])
        new = np.array(sources.of_column[len(self.wiring.inputs) :], np.int64)
        inputs = firsts[np.minimum(new, len(self._firsts))]
        roles = np.array([*(known.role for known in self.all), NONE])
        self.wiring = Wiring(
            np.append(self.wiring.inputs, inputs),
            np.append(self.wiring.is_level, roles[inputs] == Role.LEVELS),
            np.append(self.wiring.is_date, roles[inputs] == Role.DATE),
            np.where(roles[:-1] >= Role.FLAG, 0.0, np.nan),
        )

    def table(self, design: Design) -> Floats:
        return _tabulate(self.wiring, design.starts, design.columns, design.values)

    def table_of(self, columns: Slots, values: Floats) -> Floats:
        """Of rows that have just these columns of the design."""
        present = (values != 0.0) | ~self.wiring.is_level[columns]
        starts = np.cumsum(np.append(0, present.sum(axis=1)))
        return self.table(Design(starts, columns[np.nonzero(present)[1]], values[present]))

    def _add(self, source: Source, column: int) -> None:
        self._firsts.append(first := len(self.all))
        self.all.append(Input(*source, column))
        for part, span in DATE_PARTS.items() if source.role == Role.DATE else ():
            name = f"{source.name}.{part}"
            self.all.append(Input(name, Role.NUMBER, (name,), NONE, first, span))


@inlined
def _day_of_month(day: int) -> int:
    """From days since 1970, by years that begin in March (Hinnant's `civil_from_days`)."""
    of_era = (day + 719_468) % 146_097
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    of_year = of_era - (365 * year + year // 4 - year // 100)
    return of_year - (153 * ((5 * of_year + 2) // 153) + 2) // 5 + 1


@kernel
def _tabulate(wiring: Wiring, starts: Indices, columns: Slots, values: Floats) -> Floats:
    table = np.empty((len(starts) - 1, len(wiring.blanks)))
    for row in range(len(table)):
        for place in range(len(wiring.blanks)):
            table[row, place] = wiring.blanks[place]
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[entry], values[entry]
            place = wiring.inputs[column]
            if place == NONE:
                continue
            table[row, place] = column if wiring.is_level[column] else value
            if wiring.is_date[column]:
                day, second = divmod(math.floor(max(min(value, 1e9), -1e9) * 86_400 + 0.5), 86_400)
                table[row, place + 1] = second / 3600
                table[row, place + 2] = (day + 3) % 7
                table[row, place + 3] = _day_of_month(day)
                table[row, place + 4] = math.floor(day % YEAR)
    return table
