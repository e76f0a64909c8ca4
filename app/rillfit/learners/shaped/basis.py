"""A shape's columns. Each term is a product of up to three axes, and an axis reads one input.

An axis turns a value into a position, by the straight lines through its knots and heights. On a
line, that position is the column's value. On tents, position 2.25 is 0.75 of tent 2 and 0.25 of
tent 3. Levels are tents that have nothing between them. A term has a cell for each combination
of its axes' tents, and a column for each cell that has samples enough.
"""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Design, Floats, Indices, Slots, require_shape
from rillfit.compiled import inlined, kernel

LINE, TENTS, LEVELS = 0, 1, 2
ORDER = 3  # the most axes in a term; the rest are axis 0, the line that is always 1
NOWHERE = -1  # the position of an unknown level, and the column of an empty cell


class Axes(NamedTuple):
    inputs: Indices
    resolutions: Indices
    forms: Indices
    sizes: Indices
    fills: Floats  # the position of a missing value
    starts: Indices  # of each axis in the next two, and their end
    knots: Floats
    heights: Floats


class Terms(NamedTuple):
    """The first is the intercept."""

    axes: Indices  # terms × ORDER
    starts: Indices  # of each term in `columns`, and their end
    columns: Indices  # of each cell
    firsts: Indices  # each term's first column, and the width


class Basis(NamedTuple):
    axes: Axes
    terms: Terms

    @property
    def width(self) -> int:
        return int(self.terms.firsts[-1])

    def of(self, table: Floats) -> Design:
        return self.at(locate(self.axes, table))

    def at(self, positions: Floats) -> Design:
        return Design(*_expand(self.axes.forms, self.axes.sizes, self.terms, positions))

    def check(self, inputs: int) -> None:
        """Raise ValueError unless kernels can trust this basis, which came from a file."""
        axes, terms, count = self.axes, self.terms, len(self.axes.inputs)
        for array in axes[:5]:
            require_shape(np.asarray(array), count)
        require_shape(np.asarray(terms.axes), len(terms.firsts) - 1, ORDER)
        lengths, tents = np.diff(axes.starts), axes.forms != LINE
        highest = np.repeat(np.where(tents, axes.sizes - 1, np.inf), lengths)
        lowest = np.repeat(np.where(tents, 0, -np.inf), lengths)
        cells, used = np.diff(terms.starts), terms.columns != NOWHERE
        owners = np.repeat(np.arange(len(cells)), cells)[used]
        faults = (
            axes.starts[0] or terms.starts[0] or terms.firsts[0] or not count or not len(cells),
            len(axes.knots) != len(highest) or (lengths < 1).any(),
            (axes.inputs[1:] < 0).any() or (axes.inputs >= inputs).any(),
            (axes.sizes != np.where(tents, lengths, 1)).any() or tents[0],
            (axes.heights < lowest).any() or (axes.heights > highest).any(),
            (axes.fills > axes.sizes - 1)[tents].any() or (terms.axes < 0).any(),
            (cells != axes.sizes[terms.axes].prod(axis=1)).any(),
            not np.array_equal(terms.columns[used], np.arange(self.width)),
            not np.array_equal(np.bincount(owners, minlength=len(cells)), np.diff(terms.firsts)),
        )
        if any(faults):
            raise ValueError("its shape is malformed")


@kernel
def locate(axes: Axes, table: Floats) -> Floats:
    """The position of each row on each axis, as axes × rows."""
    positions = np.ones((len(axes.inputs), len(table)))
    for axis in range(1, len(positions)):
        for row in range(len(table)):
            value = table[row, axes.inputs[axis]]
            positions[axis, row] = _place(axes, axis, value)
    return positions


@inlined
def _place(axes: Axes, axis: int, value: float) -> float:
    if np.isnan(value):
        return float(axes.fills[axis])
    knots, heights = axes.knots, axes.heights
    low, last = axes.starts[axis], axes.starts[axis + 1] - 1
    span = last - low + 1
    while span > 1:
        half = span // 2
        low += half * (knots[low + half] <= value)
        span -= half
    if axes.forms[axis] == LEVELS:
        return float(heights[low] if knots[low] == value else NOWHERE)
    if low == last or value <= knots[low]:
        return float(heights[low])
    share = min((value - knots[low]) / (knots[low + 1] - knots[low]), 1.0)
    return float(heights[low] + share * (heights[low + 1] - heights[low]))


@inlined
def corner(form: int, position: float, side: int) -> tuple[int, float]:
    """The tent on one side of a position, and its value there."""
    if form == LINE:
        return 0, position
    below = int(position)
    share = position - below
    return below + side, (share if side else 1.0 - share) if position >= 0.0 else 0.0


@inlined
def sides(form: int) -> int:
    return 2 if form == TENTS else 1


@kernel
def _expand(
    forms: Indices, sizes: Indices, terms: Terms, positions: Floats
) -> tuple[Indices, Slots, Floats]:
    """Each row's columns ascend."""
    rows, room, used = positions.shape[1], 0, 0
    for term in range(len(terms.axes)):
        a, b, c = terms.axes[term, 0], terms.axes[term, 1], terms.axes[term, 2]
        room += rows * sides(forms[a]) * sides(forms[b]) * sides(forms[c])
    starts, columns, values = np.zeros(rows + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    for row in range(rows):
        for term in range(len(terms.axes)):
            a, b, c = terms.axes[term, 0], terms.axes[term, 1], terms.axes[term, 2]
            for side_a in range(sides(forms[a])):
                i, u = corner(forms[a], positions[a, row], side_a)
                for side_b in range(sides(forms[b])):
                    j, v = corner(forms[b], positions[b, row], side_b)
                    for side_c in range(sides(forms[c])):
                        k, w = corner(forms[c], positions[c, row], side_c)
                        cell = terms.starts[term] + (i * sizes[b] + j) * sizes[c] + k
                        present = u * v * w != 0.0  # a branch on it would be mispredicted
                        columns[used], values[used] = terms.columns[cell * present], u * v * w
                        used += present & (columns[used] != NOWHERE)
        starts[row + 1] = used
    return starts, columns[:used], values[:used]
