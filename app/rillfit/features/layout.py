"""Which column of the design each feature, level and term has. A layout only grows."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec
import numpy as np

from rillfit.arrays import Indices, Mask
from rillfit.features.bases import Basis, Calendar, Plain, Spline
from rillfit.features.block import Kind

NONE = -1
INTERCEPT_NAME = "intercept"


class Recipe(NamedTuple):
    """The settings that shape a layout."""

    intercept: bool
    sparse: bool  # an absent value is 0, and nothing is shifted
    shift_curves: bool  # also shift features with a basis or an interaction
    specs: Mapping[str, Plain | Basis]
    interactions: Sequence[tuple[str, str]]  # names of parts
    ignore: frozenset[str]


class Change(IntEnum):
    NUMBER = Kind.NUMBER
    DATE = Kind.DATE
    CATEGORY = Kind.CATEGORY
    LEVEL = 3
    GAP = 4  # a feature is missing for the first time
    LATE = 5  # a new feature was missing from the earlier samples


class Step(NamedTuple):
    change: int
    text: str  # a feature's name, or a level
    number: float  # a new feature's origin, or else the index of the feature concerned


class History(msgspec.Struct):
    """Every step so far, from which the layout is rebuilt."""

    changes: bytearray = msgspec.field(default_factory=bytearray)
    texts: list[str] = []
    numbers: list[float] = []
    knots: dict[str, list[float]] = {}


class Layout:
    """Columns are numbered in order of arrival, so a new one is zero in all earlier rows.

    That is why a feature with gaps gets a flag that is 1 where it is missing, but a late
    one a flag that is 1 where it is present.
    """

    def __init__(self, recipe: Recipe, history: History | None = None) -> None:
        self.recipe = recipe
        self.history = History(knots=history.knots if history else {})
        self.kinds = {name: spec.kind for name, spec in recipe.specs.items()}
        self.index: dict[str, int] = {}
        self.names: list[str] = []
        self.origins = array("d")
        self.own_column = array("q")  # a number's column; NONE for a category or a basis
        self.levels: dict[int, dict[str, int]] = {}
        self.bases: dict[int, Basis] = {}
        self.gapless: set[int] = set()
        self.flags: dict[int, tuple[int, bool]] = {}  # feature: its column, and whether late
        self.parts: dict[str, tuple[int, list[int]]] = {}  # of bases and interactions
        self.products: dict[tuple[int, int], int] = {}
        self.labels: list[str] = [INTERCEPT_NAME] * recipe.intercept
        self.owners = array("q", [NONE] * recipe.intercept)  # a product's is its left side's
        self._crossed = {part for pair in recipe.interactions for part in pair}
        if history:
            self.apply(zip(history.changes, history.texts, history.numbers, strict=True))

    @property
    def width(self) -> int:
        return len(self.labels)

    @property
    def version(self) -> int:
        return len(self.history.changes)

    @property
    def flagged(self) -> bool:
        return self.recipe.intercept and not self.recipe.sparse

    def penalised(self) -> Mask:
        mask = np.ones(self.width, bool)
        mask[: self.recipe.intercept] = False
        mask[[column for column, _ in self.flags.values()]] = False
        return mask

    def columns_of(self, features: Iterable[int]) -> Mask:
        """The columns that depend on any of these features."""
        mask = np.isin(self.owners, list(features))
        for (_, right), column in self.products.items():
            mask[column] |= mask[right]
        return mask

    def level_columns(self) -> Mask:
        """The columns of levels and calendar parts, and their products."""
        calendars = [
            feature for feature, basis in self.bases.items() if isinstance(basis, Calendar)
        ]
        return self.columns_of([*self.levels, *calendars]) & self.penalised()

    def grid(self, left: str, right: str) -> Indices:
        """The product columns of two parts, by their positions in each."""
        rows, columns = self.parts[left][1], self.parts[right][1]
        grid = [self.products[row, column] for row in rows for column in columns]
        return np.array(grid, np.int64).reshape(len(rows), len(columns))

    def width_after(self, steps: Sequence[Step]) -> tuple[int, str]:
        """The width that these steps would give, and the feature that would have most levels."""
        sizes = {part: len(columns) for part, (_, columns) in self.parts.items()}
        names: list[str] = []
        added: dict[str, int] = {}
        for change, text, number in steps:
            parts = {text: 0 if change == Change.CATEGORY else 1}
            if change < Change.LEVEL:
                names.append(name := text)
                if isinstance(basis := self.recipe.specs.get(text), Basis):
                    parts = {part: len(labels) for part, labels in basis.labels(text).items()}
            else:
                later = int(number) - len(self.names)
                name = names[later] if later >= 0 else self.names[later]
                parts = {name: 1} if change == Change.LEVEL else {"": self.flagged}
            for part, count in parts.items():
                added[name] = added.get(name, 0) + count
                if part in self._crossed:
                    sizes[part] = sizes.get(part, 0) + count
        pairs = self.recipe.interactions
        products = sum(sizes.get(left, 0) * sizes.get(right, 0) for left, right in pairs)
        width = self.width + sum(added.values()) + products - len(self.products)
        return width, max(added, key=lambda name: added[name] + self._level_count(name))

    def apply(self, steps: Iterable[tuple[int, str, float]]) -> None:
        for change, text, number in steps:
            if change < Change.LEVEL:
                self._add_feature(text, Kind(change), number)
            elif change == Change.LEVEL:
                self._add_level(int(number), text)
            else:
                self._add_gap(int(number), late=Change(change) is Change.LATE)
            self.history.changes.append(change)
            self.history.texts.append(text)
            self.history.numbers.append(number)

    def _level_count(self, name: str) -> int:
        return len(self.levels.get(self.index.get(name, NONE), ()))

    def _add_feature(self, name: str, kind: Kind, first_value: float) -> None:
        feature = self.index[name] = len(self.names)
        spec = self.recipe.specs.get(name)
        curved = isinstance(spec, Basis) or name in self._crossed
        shifted = self.flagged and (self.recipe.shift_curves or not curved)
        self.names.append(name)
        self.kinds[name] = kind
        self.origins.append(first_value if shifted and kind != Kind.CATEGORY else 0.0)
        self.own_column.append(NONE)
        if not self.recipe.sparse:
            self.gapless.add(feature)
        if kind == Kind.CATEGORY:
            self.levels[feature] = {}
        elif isinstance(spec, Basis):
            if isinstance(spec, Spline) and isinstance(spec.knots, int):
                spec = spec.model_copy(update={"knots": self.history.knots[name]})
            self.bases[feature] = spec
            for part, labels in spec.labels(name).items():
                self.parts[part] = feature, []
                for label in labels:
                    self._add_column(label, feature, part)
        else:
            self.own_column[feature] = self._add_column(name, feature, name)

    def _add_level(self, feature: int, level: str) -> None:
        name = self.names[feature]
        self.levels[feature][level] = self._add_column(f"{name}={level}", feature, name)

    def _add_gap(self, feature: int, late: bool) -> None:
        self.gapless.remove(feature)
        if self.flagged:
            self.flags[feature] = self._add_column(f"{self.names[feature]}:missing", feature), late

    def _add_column(self, label: str, feature: int, part: str | None = None) -> int:
        column = self.width
        self.labels.append(label)
        self.owners.append(feature)
        if part is not None and (part in self.parts or part in self._crossed):
            self.parts.setdefault(part, (feature, []))[1].append(column)
            for left, right in self.recipe.interactions:
                if part == left and right in self.parts:
                    self._add_products([column], self.parts[right][1])
                if part == right and left in self.parts:
                    self._add_products(self.parts[left][1], [column])
        return column

    def _add_products(self, lefts: list[int], rights: list[int]) -> None:
        for left in lefts:
            for right in rights:
                label = f"{self.labels[left]}*{self.labels[right]}"
                self.products[left, right] = self._add_column(label, self.owners[left])
