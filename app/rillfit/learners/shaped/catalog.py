"""The axes that some rows offer: where their knots lie, and where the rows lie on them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Indices
from rillfit.design.sources import Role
from rillfit.learners.shaped.basis import (
    LEVELS,
    LINE,
    NOWHERE,
    ORDER,
    TENTS,
    Axes,
    Basis,
    Terms,
    locate,
)
from rillfit.learners.shaped.inputs import NONE, Input
from rillfit.learners.shaped.sums import cell_sums

# Resolutions: a line in the value, a line in its rank, and from 1 on, 2ʳ + 1 tents or 2ʳ levels.
STRAIGHT, RANKED, FINEST = -1, 0, 9
FEWEST_LEVELS = 3  # the resolution of a category in a product, at least
TIME_ALONE, TIME_IN_PRODUCTS = 5, 1  # and of values that come in order, at most
SHORTEST_SPELL = 14.0  # days between a date's knots: fewer would draw the weekdays as a trend
RANK_RESOLUTION = 3  # of the knots that a rank is read from
LEVEL_COLUMNS = 400  # of all categories together; the rarer levels are left to `RareLevels`
# In widths of the range: how far past it a line goes on. More follows a true line further, and
# lets a wild value do more harm. A date, or a number that only ever moves one way, is a trend.
REACH, TREND_REACH = 0.25, 100.0
# Lines are standardised, but to no greater range than these, or a rare value would be magnified.
LONGEST_LINE, LONGEST_RANK = 8.0, 2.0
FENCE = 10.0  # in widths of the bulk of the values: one further off is no part of the range

AxisKey = tuple[int, int]  # a variable, and a resolution
Key = tuple[AxisKey, ...]


class Variable(NamedTuple):
    """An input that varies."""

    input: int
    role: Role
    values: Floats  # distinct, and ascending; a category's are its levels, commonest first
    counts: Indices
    in_order: bool = False  # its values came rising, or falling, so the next lie past them all

    @property
    def finest(self) -> int:
        if self.role == Role.LEVELS:
            return max((len(self.values) - 1).bit_length(), 1)
        if self.role >= Role.FLAG or len(self.values) < 3:
            return STRAIGHT
        return min((len(self.values) - 2).bit_length(), FINEST)

    @property
    def is_trend(self) -> bool:
        return self.in_order or self.role == Role.DATE

    def resolutions(self, alone: bool) -> tuple[int, int]:
        """The least and the most. Fine tents along time explain the past, and foretell nothing."""
        most = self.finest
        if self.role == Role.LEVELS:
            return most if alone else min(FEWEST_LEVELS, most), most
        if self.in_order and not alone:
            most = min(most, TIME_IN_PRODUCTS)
        elif self.in_order and self.role == Role.DATE:
            spells = np.ptp(self.values) / SHORTEST_SPELL
            most = min(most, int(np.log2(max(spells, 2.0))), TIME_ALONE)
        return (STRAIGHT, most) if alone else (RANKED, max(most, RANKED))


class Axis(NamedTuple):
    input: int
    resolution: int
    form: int
    size: int
    fill: float
    knots: Floats
    heights: Floats


class Term(NamedTuple):
    key: Key
    cells: Indices  # those that have columns
    variance: float  # of its weights before any sample, over the noise's


ONE = Axis(NONE, STRAIGHT, LINE, 1, 1.0, np.zeros(1), np.ones(1))


class Catalog:
    """Variables are numbered by name, so that nothing depends on the order of the columns."""

    def __init__(self, inputs: Sequence[Input], table: Floats) -> None:
        self.table, self.variables = table, _variables(inputs, table)
        self._axes: dict[AxisKey, tuple[Axis, Floats]] = {}
        self._resolutions = [
            [v.resolutions(alone) for v in self.variables] for alone in (False, True)
        ]
        self._one = ONE, np.ones(len(table))

    def main_key(self, variable: int) -> Key:
        """Of the term that every variable has: its line, or its levels."""
        return self.key([(variable, STRAIGHT)])

    def key(self, axes: Iterable[AxisKey]) -> Key:
        """The nearest term that there is. In a product, a line is one in the rank."""
        axes = sorted(axes)
        bounds = self._resolutions[len(axes) == 1]
        return tuple([(v, min(max(r, bounds[v][0]), bounds[v][1])) for v, r in axes])

    def keys_of(self, basis: Basis) -> list[Key | None]:
        """For each term of an earlier basis, the same one here, if there is one."""
        numbers = {known.input: number for number, known in enumerate(self.variables)}
        inputs, resolutions = basis.axes.inputs.tolist(), basis.axes.resolutions.tolist()
        return [
            self.key((numbers[inputs[axis]], resolutions[axis]) for axis in axes if axis)
            if all(inputs[axis] in numbers for axis in axes if axis)
            else None
            for axes in basis.terms.axes.tolist()
        ]

    def positions(self, key: AxisKey) -> Floats:
        return self._axis(key)[1]

    def size(self, key: Key) -> int:
        size = 1
        for axis in key:
            size *= self._axis(axis)[0].size
        return size

    def sums(self, key: Key, pulls: Floats, weights: Floats) -> tuple[Floats, Floats]:
        placed = [self._axis(axis) for axis in key] + [self._one] * (ORDER - len(key))
        (a, at_a), (b, at_b), (c, at_c) = placed
        forms, sizes = (a.form, b.form, c.form), (a.size, b.size, c.size)
        return cell_sums(forms, sizes, (at_a, at_b, at_c), pulls, weights)

    def basis(self, terms: Sequence[Term]) -> tuple[Basis, Floats]:
        """With the rows' positions on its axes."""
        keys = dict.fromkeys(axis for term in terms for axis in term.key)
        numbers = {key: number for number, key in enumerate(keys, 1)}
        placed = [self._one, *map(self._axis, keys)]
        members = [[*map(numbers.get, term.key), *[0] * ORDER][:ORDER] for term in terms]
        starts = np.cumsum([0, *(self.size(term.key) for term in terms)])
        firsts = np.cumsum([0, *(len(term.cells) for term in terms)])
        columns = np.full(starts[-1], NOWHERE)
        cells = [start + term.cells for start, term in zip(starts, terms, strict=False)]
        columns[np.concatenate(cells)] = np.arange(firsts[-1])
        axes, positions = zip(*placed, strict=True)
        basis = Basis(_packed(axes), Terms(np.array(members), starts, columns, firsts))
        return basis, np.array(positions)

    def _axis(self, key: AxisKey) -> tuple[Axis, Floats]:
        if key not in self._axes:
            axis = _placed(self.variables[key[0]], key[1])
            self._axes[key] = axis, locate(_packed([ONE, axis]), self.table)[1].copy()
        return self._axes[key]


def _packed(axes: Sequence[Axis]) -> Axes:
    *numbers, knots, heights = zip(*axes, strict=True)
    inputs, resolutions, forms, sizes, fills = map(np.array, numbers)
    starts = np.cumsum([0, *map(len, knots)])
    return Axes(
        inputs, resolutions, forms, sizes, fills, starts, *map(np.concatenate, (knots, heights))
    )


def _variables(inputs: Sequence[Input], table: Floats) -> list[Variable]:
    found: dict[int, Variable] = {}
    for place in sorted(range(table.shape[1]), key=lambda place: inputs[place][:2]):
        known, column = inputs[place], table[:, place]
        column = column[~np.isnan(column)]
        if len(column) and column.min() < column.max():
            survey = _levels if known.role == Role.LEVELS else _numbers
            found[place] = survey(place, known.role, column)
    spans = {place: np.ptp(variable.values) for place, variable in found.items()}
    ripe = [
        variable
        for place, variable in found.items()
        if spans.get(inputs[place].date, 0.0) >= inputs[place].least_span
    ]
    return _within_budget(ripe)


def _levels(place: int, role: Role, column: Floats) -> Variable:
    values, firsts, counts = np.unique(column, return_index=True, return_counts=True)
    order = np.lexsort((firsts, -counts))
    return Variable(place, role, values[order], counts[order])


def _numbers(place: int, role: Role, column: Floats) -> Variable:
    values, counts = np.unique(column, return_counts=True)
    if len(values) >= 8:
        trimmed = 1 + len(values) // 100
        low, high = values[trimmed], values[-1 - trimmed]
        inside = (values >= low - FENCE * (high - low)) & (values <= high + FENCE * (high - low))
        values, counts = values[inside], counts[inside]
    steps = np.sign(np.diff(column))
    one_way = abs(steps.sum()) >= 0.9 * np.count_nonzero(steps)
    return Variable(place, role, values, counts, bool(one_way))


def _within_budget(variables: list[Variable]) -> list[Variable]:
    """The commonest levels get columns. One that was seen once says no more than the noise."""
    counts = [known.counts for known in variables if known.role == Role.LEVELS]
    every = np.concatenate([np.empty(0, np.int64), *counts])
    chosen = np.zeros(len(every), bool)
    chosen[np.argsort(-every, kind="stable")[:LEVEL_COLUMNS]] = True
    shares = iter(np.split(chosen & (every > 1), np.cumsum([*map(len, counts)], dtype=int)))
    kept = []
    for known in variables:
        count = int(next(shares).sum()) if known.role == Role.LEVELS else len(known.values)
        if count:
            kept.append(known._replace(values=known.values[:count], counts=known.counts[:count]))
    return kept


def _placed(variable: Variable, resolution: int) -> Axis:
    values, counts = variable.values, variable.counts
    if variable.role == Role.LEVELS:
        order = np.argsort(values[: 2**resolution])
        heights, fill = order.astype(float), float(NOWHERE)
        return Axis(variable.input, resolution, LEVELS, len(order), fill, values[order], heights)
    if resolution == STRAIGHT:
        reach = (TREND_REACH if variable.is_trend else REACH) * (values[-1] - values[0])
        knots = np.array([values[0] - reach, values[-1] + reach])
        heights = np.array([0.0, 1.0])
    else:
        knots = _knots(variable, 2 ** (resolution or RANK_RESOLUTION) + 1)
        heights = np.arange(len(knots), dtype=float)
    positions = np.interp(values, knots, heights)
    mean = float(np.average(positions, weights=counts))
    if resolution > RANKED:
        return Axis(variable.input, resolution, TENTS, len(knots), mean, knots, heights)
    deviation = np.sqrt(np.average((positions - mean) ** 2, weights=counts))
    longest = LONGEST_RANK if resolution == RANKED else LONGEST_LINE
    spread = max(deviation, np.ptp(positions) / longest) or 1.0
    return Axis(variable.input, resolution, LINE, 1, 0.0, knots, (heights - mean) / spread)


def _knots(variable: Variable, count: int) -> Floats:
    """At quantiles, where a value counts as the root of its ties, so that none takes them all."""
    if len(variable.values) <= count:
        return variable.values
    sizes = np.sqrt(variable.counts)
    middles = np.cumsum(sizes) - sizes / 2
    wanted = np.linspace(middles[0], middles[-1], count)
    places = np.rint(np.interp(wanted, middles, np.arange(len(middles)))).astype(int)
    return np.asarray(variable.values[np.unique(places)])
