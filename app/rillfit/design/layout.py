"""Which column of the design each feature, level and term has. A layout only grows."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import groupby, repeat
from operator import itemgetter
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from rillfit.arrays import Floats, Indices, Mask
from rillfit.design.bases import Basis, Calendar, Plain, Spline
from rillfit.design.block import FEW_ENOUGH, Kind
from rillfit.design.name_index import NameIndex
from rillfit.design.sources import Role, Source, Sources
from rillfit.linalg.factor import GRAIN

NONE = -1
NO_MASK: Mask = np.empty(0, bool)
MANY_NAMES = 2000  # fewer are found sooner in a dict
INTERCEPT_NAME = "intercept"
FLAG = ":missing "  # ends the name of a flag's part; no feature's name ends in a space


class Recipe(NamedTuple):
    """The settings that shape a layout."""

    intercept: bool
    sparse: bool  # an absent value is 0, and nothing is shifted
    shift_curves: bool  # also shift features with a basis or an interaction
    specs: Mapping[str, Plain | Basis]
    interactions: Sequence[tuple[str, str]]  # names of parts
    ignore: frozenset[str]  # these get no columns
    by: Sequence[str] = ()  # the categories that name a row's member
    time: str | None = None
    shaped: bool = False  # the learner wants raw values, local times and each column's source


class Change(IntEnum):
    NUMBER = Kind.NUMBER
    DATE = Kind.DATE
    CATEGORY = Kind.CATEGORY
    LEVEL = 3
    GAP = 4  # a feature is missing for the first time
    LATE = 5  # a new feature was missing from the earlier samples


LEVEL = int(Change.LEVEL)  # changes below it add a feature of that kind


class Step(NamedTuple):
    change: int
    text: str  # a feature's name, or a level
    number: float  # a new feature's origin, or else the index of the feature concerned


class Growth(msgspec.Struct):
    """Every step so far, from which the layout is rebuilt."""

    changes: bytearray = msgspec.field(default_factory=bytearray)
    texts: Annotated[list[str], FEW_ENOUGH] = []
    numbers: Annotated[list[float], FEW_ENOUGH] = []
    knots: dict[str, list[float]] = {}
    members: Annotated[list[str], FEW_ENOUGH] = []  # a fleet's keys, in order of arrival


class ColumnFacts(NamedTuple):
    """What a learner is told of each column."""

    penalised: Mask
    grains: Floats  # how far rounding may have moved its values, beyond what their size shows
    sources: Sources | None = None  # for a shaped model


class Layout:
    """Columns are numbered in order of arrival, so a new one is zero in all earlier rows.

    That is why a feature with gaps gets a flag that is 1 where it is missing, but a late
    one a flag that is 1 where it is present.
    """

    def __init__(self, recipe: Recipe, history: Growth | None = None) -> None:
        self.recipe = recipe
        self.history = Growth(knots=history.knots if history else {})
        self.kinds = {name: spec.kind for name, spec in recipe.specs.items()}
        self.kinds |= dict.fromkeys(recipe.by, Kind.CATEGORY)
        self.history.members = history.members if history else []
        self.members = {key: number for number, key in enumerate(self.history.members)}
        self.only_numbers = not any(self.kinds.values())
        self.index: dict[str, int] = {}
        self.names: list[str] = []
        self._name_index = NameIndex(self.names)
        self.origins = array("d")
        self.own_column = array("q")  # a number's column; NONE for a category or a basis
        self.levels: dict[int, dict[str, int]] = {}
        self.bases: dict[int, Basis] = {}
        self.gapless: set[int] = set()
        self.flags: dict[int, tuple[int, bool]] = {}  # feature: its column, and whether late
        self.parts: dict[str, tuple[int, list[int]]] = {}  # of bases and interactions
        self.products: dict[tuple[int, int], int] = {}
        self._grids: dict[tuple[str, str], Indices] = {}
        self.labels: list[str] = [INTERCEPT_NAME] * recipe.intercept
        self.owners = array("q", [NONE] * recipe.intercept)  # a product's is its left side's
        self.sources = Sources() if recipe.shaped else None
        if self.sources and recipe.intercept:
            self.sources.add_column(None)
        # A flag is crossed as its feature is, or else the fit would depend on the origins.
        self.pairs = [
            (left + left_end, right + right_end)
            for left, right in recipe.interactions
            for left_end in ("", FLAG)
            for right_end in ("", FLAG)
        ]
        self._crossed = {part for pair in self.pairs for part in pair}
        bases = [name for name, spec in recipe.specs.items() if isinstance(spec, Basis)]
        self._curved = self._crossed.union(bases)
        if history:
            self.apply([*map(Step, history.changes, history.texts, history.numbers)])

    @property
    def width(self) -> int:
        return len(self.labels)

    @property
    def version(self) -> int:
        return len(self.history.changes)

    @property
    def flagged(self) -> bool:
        return self.recipe.intercept and not self.recipe.sparse

    def features_of(self, names: Sequence[str]) -> Indices:
        """Each name's feature, or NONE."""
        if len(names) > MANY_NAMES and len(self.names) > MANY_NAMES:
            return self._name_index.positions(names)
        return np.fromiter(map(self.index.get, names, repeat(NONE)), np.int64, len(names))

    def penalised(self) -> Mask:
        mask = np.ones(self.width, bool)
        mask[: self.recipe.intercept] = False
        mask[[column for column, _ in self.flags.values()]] = False
        return mask

    def facts(self) -> ColumnFacts:
        """A shifted value keeps the rounding of the raw one, as does its product with a level."""
        grains, raw = np.zeros(self.width), GRAIN * np.abs(self.origins)
        if not self.recipe.sparse:
            own = np.frombuffer(self.own_column, np.int64)
            grains[own[own != NONE]] = raw[own != NONE]
        for feature, basis in self.bases.items():
            if some := basis.grain_of(raw[feature]):
                grains[self.parts[self.names[feature]][1][: len(some)]] = some
        switches = self.level_columns() | ~self.penalised() if self.products else NO_MASK
        for (left, right), column in self.products.items():
            grains[column] = max(grains[left] * switches[right], grains[right] * switches[left])
        return ColumnFacts(self.penalised(), grains, self.sources)

    def is_shifted(self, feature: int) -> bool:
        """Whether it has an origin that may move."""
        if self.recipe.shaped:
            return False
        curved = self.names[feature] in self._curved and not self.recipe.shift_curves
        return self.flagged and feature not in self.levels and not curved

    def move_origin(self, feature: int, origin: float) -> None:
        features = [place for place, change in enumerate(self.history.changes) if change < LEVEL]
        self.origins[feature] = self.history.numbers[features[feature]] = origin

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
        grid = self._grids.get((left, right))
        if grid is None or grid.shape != (len(rows), len(columns)):
            grid = np.array([[self.products[row, column] for column in columns] for row in rows])
            self._grids[left, right] = grid
        return grid

    def width_with(self, steps: Sequence[Step]) -> int:
        if not (self.recipe.specs or self.pairs):
            changes = bytes(map(itemgetter(0), steps))
            flags = changes.count(Change.GAP) + changes.count(Change.LATE)
            idle = changes.count(Change.CATEGORY) + (0 if self.flagged else flags)
            return self.width + len(steps) - idle
        added: Counter[str] = Counter()
        for _, part, count in self._additions(steps):
            added[part] += count
        sizes = added + Counter({part: len(columns) for part, (_, columns) in self.parts.items()})
        products = sum(sizes[left] * sizes[right] for left, right in self.pairs)
        return self.width + added.total() + products - len(self.products)

    def widest_after(self, steps: Sequence[Step]) -> str:
        """Of the features that these steps widen, the one that would have most columns."""
        counts: Counter[str] = Counter()
        for name, _, count in self._additions(steps):
            counts[name] += count
        return max(counts, key=lambda name: counts[name] + self._level_count(name))

    def apply(self, steps: Sequence[Step]) -> None:
        for change, run in groupby(steps, itemgetter(0)):
            _, texts, numbers = zip(*run, strict=True)
            if change < LEVEL:
                self._add_features(texts, Kind(change), numbers)
            elif change == LEVEL:
                for feature, level in zip(numbers, texts, strict=True):
                    self._add_level(int(feature), level)
            else:
                for feature in numbers:
                    self._add_gap(int(feature), late=Change(change) is Change.LATE)
            self.history.changes.extend([change] * len(texts))
            self.history.texts.extend(texts)
            self.history.numbers.extend(numbers)

    def _additions(self, steps: Sequence[Step]) -> Iterator[tuple[str, str, int]]:
        """The feature, part and number of the columns that each step adds, products aside."""
        new_names = [text for change, text, _ in steps if change < LEVEL]
        for change, text, number in steps:
            if change >= LEVEL:
                later = int(number) - len(self.names)
                name = new_names[later] if later >= 0 else self.names[int(number)]
                yield (name, name, 1) if change == LEVEL else (name, name + FLAG, self.flagged)
            elif isinstance(basis := self.recipe.specs.get(text), Basis):
                yield from (
                    (text, part, len(labels)) for part, labels in basis.labels(text).items()
                )
            else:
                yield text, text, change != Change.CATEGORY

    def _level_count(self, name: str) -> int:
        return len(self.levels.get(self.index.get(name, NONE), ()))

    def _add_features(self, names: Sequence[str], kind: Kind, firsts: Sequence[float]) -> None:
        """Many at once, since a sparse model may meet thousands in a request."""
        features = range(len(self.names), len(self.names) + len(names))
        self.index.update(zip(names, features, strict=True))
        self.kinds.update(zip(names, repeat(kind)))
        self.only_numbers &= kind == Kind.NUMBER
        self.names += names
        shifted = self.flagged and kind != Kind.CATEGORY
        self.origins.extend(firsts if shifted else [0.0] * len(names))
        if not self.recipe.sparse:
            self.gapless.update(features)
        if kind == Kind.CATEGORY:
            self.levels.update({feature: {} for feature in features})
            self.own_column.extend([NONE] * len(names))
        elif self._curved.isdisjoint(names) and not self.recipe.shaped:
            self.own_column.extend(range(self.width, self.width + len(names)))
            self.labels += names
            self.owners.extend(features)
        else:
            self.own_column.extend(map(self._add_terms, features, names))

    def _add_terms(self, feature: int, name: str) -> int:
        """Returns the feature's own column, if it has one."""
        spec = self.recipe.specs.get(name)
        raw = self.recipe.shaped and not isinstance(spec, Basis)
        if raw or (name in self._curved and not self.recipe.shift_curves):
            self.origins[feature] = 0.0
        if not isinstance(spec, Basis):
            return self._add_column(name, feature, name)
        if isinstance(spec, Spline) and isinstance(spec.knots, int):
            spec = spec.model_copy(update={"knots": self.history.knots[name]})
        self.bases[feature] = spec
        for part, labels in spec.labels(name).items():
            self.parts[part] = feature, []
            for label in labels:
                self._add_column(label, feature, part)
        return NONE

    def _add_level(self, feature: int, level: str) -> None:
        name = self.names[feature]
        self.levels[feature][level] = self._add_column(f"{name}={level}", feature, name)

    def _add_gap(self, feature: int, late: bool) -> None:
        self.gapless.remove(feature)
        if self.flagged:
            name = self.names[feature]
            self.flags[feature] = self._add_column(f"{name}:missing", feature, name + FLAG), late

    def _add_column(self, label: str, feature: int, part: str) -> int:
        column = self.width
        self.labels.append(label)
        self.owners.append(feature)
        if self.sources:
            self.sources.add_column(self._source(label, feature, part))
        if part in self.parts or part in self._crossed:
            self.parts.setdefault(part, (feature, []))[1].append(column)
            for left, right in self.pairs:
                if part == left and right in self.parts:
                    self._add_products([column], self.parts[right][1])
                if part == right and left in self.parts:
                    self._add_products(self.parts[left][1], [column])
        return column

    def _add_products(self, lefts: list[int], rights: list[int]) -> None:
        for left in lefts:
            for right in rights:
                label = f"{self.labels[left]}*{self.labels[right]}"
                self.products[left, right] = self.width
                self.labels.append(label)
                self.owners.append(self.owners[left])
                if self.sources:
                    self.sources.add_product(label, left, right)

    def _source(self, label: str, feature: int, part: str) -> Source:
        if part.endswith(FLAG):
            return Source(label, Role.FLAG, (self.names[feature],))
        if feature in self.levels or isinstance(self.bases.get(feature), Calendar):
            return Source(part, Role.LEVELS, (part,))
        if feature in self.bases:
            return Source(label, Role.STATED, (part,))
        return Source(part, Role[self.kinds[part].name], (part,))
