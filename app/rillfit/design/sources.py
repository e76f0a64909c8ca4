"""What each column of a design stands for, for a learner that makes its own basis of them."""

from array import array
from enum import IntEnum
from typing import NamedTuple


class Role(IntEnum):
    NUMBER = 0  # missing from a row that lacks its column
    DATE = 1  # likewise; in days since 1970, by the local clock
    LEVELS = 2  # a column for each level, of which a row has at most one
    FLAG = 3  # of a gap; 0 in a row that lacks its column
    STATED = 4  # likewise; a column of a basis or an interaction in the settings


class Source(NamedTuple):
    name: str
    role: Role
    parts: tuple[str, ...]  # the features, or parts of a calendar, that it depends on


class Sources:
    def __init__(self) -> None:
        self.all: list[Source] = []  # in order of arrival
        self.firsts: list[int] = []  # the first column of each
        self.of_column = array("q")  # -1 for the intercept
        self._numbers: dict[Source, int] = {}

    def add_column(self, source: Source | None) -> None:
        if source and self._numbers.setdefault(source, len(self.all)) == len(self.all):
            self.all.append(source)
            self.firsts.append(len(self.of_column))
        self.of_column.append(self._numbers[source] if source else -1)

    def add_product(self, label: str, left: int, right: int) -> None:
        """Of two columns. The products of two sets of levels are a set of levels."""
        one, other = self.all[self.of_column[left]], self.all[self.of_column[right]]
        parts = one.parts + other.parts
        if one.role == other.role == Role.LEVELS:
            self.add_column(Source(f"{one.name}*{other.name}", Role.LEVELS, parts))
        else:
            self.add_column(Source(label, Role.STATED, parts))
