"""Linear maps between designs whose features have different origins."""

from math import comb
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Indices
from rillfit.features.layout import NONE, Layout

Combination = list[tuple[int, float]]  # columns and their coefficients; 0 is the intercept


class LinearMap(NamedTuple):
    """A sparse square matrix M, where one design is another times M."""

    rows: Indices
    columns: Indices
    entries: Floats
    size: int

    def dense(self) -> Floats:
        matrix = np.zeros((self.size, self.size))
        np.add.at(matrix, (self.rows, self.columns), self.entries)
        return matrix

    def times(self, weights: Floats) -> Floats:
        products = self.entries * weights[self.columns]
        return np.asarray(np.bincount(self.rows, products, self.size), float)

    def of_row(self, row: Floats) -> Floats:
        return self._replace(rows=self.columns, columns=self.rows).times(row)


def moved(layout: Layout, moves: Floats, flags_mark_gaps: bool = False) -> LinearMap:
    """The design with each origin raised by its move, in terms of the design before.

    With `flags_mark_gaps`, the design before has every flag at 1 where its feature is missing.
    """
    if not layout.flagged:
        diagonal = np.arange(layout.width)
        return LinearMap(diagonal, diagonal, np.ones(layout.width), layout.width)
    expansions: dict[int, Combination] = {}
    for feature, move in enumerate(moves.tolist()):
        for power, column in enumerate(powers := _power_columns(layout, feature), 1):
            expansions[column] = [
                (lower, comb(power, k) * (-move) ** (power - k))
                for k, lower in enumerate([0, *powers[:power]])
                if move or k == power
            ]
    entries: list[tuple[int, int, float]] = []
    for (left, right), column in layout.products.items():
        for a, scale_a in expansions.get(left, [(left, 1.0)]):
            for b, scale_b in expansions.get(right, [(right, 1.0)]):
                row = layout.products[a, b] if a and b else a + b
                entries.append((row, column, scale_a * scale_b))
    products = set(layout.products.values())
    for column in range(layout.width):
        if column in products:
            continue
        flag, late = layout.flags.get(layout.owners[column], (NONE, False))
        present: Combination = [(0, 1.0)] if flag == NONE else [(0, 1.0), (flag, -1.0)]
        if late and not flags_mark_gaps:
            present = [(flag, 1.0)]
        for row, scale in expansions.get(column, [(column, 1.0)]):
            stands_for_presence = row == 0 or (row == flag and late)
            for target, sign in present if stands_for_presence else [(row, 1.0)]:
                entries.append((target, column, sign * scale))
    table = np.array(entries).reshape(-1, 3)
    return LinearMap(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2], layout.width)


def to_user_units(layout: Layout) -> LinearMap:
    """T such that T·weights are the coefficients of the raw features."""
    return moved(layout, np.array(layout.origins), flags_mark_gaps=True)


def unshifting(layout: Layout) -> LinearMap:
    return moved(layout, -np.array(layout.origins))


def flag_flipping(layout: Layout) -> LinearMap:
    """Swaps late features' flags between marking presence and marking gaps."""
    return moved(layout, np.zeros(len(layout.names)), flags_mark_gaps=True)


def from_user_units(layout: Layout) -> Floats:
    """The inverse of `to_user_units`, built directly so that it keeps its digits."""
    return unshifting(layout).dense() @ flag_flipping(layout).dense()


def _power_columns(layout: Layout, feature: int) -> list[int]:
    if feature in layout.bases:
        count = layout.bases[feature].powers
        return layout.parts[layout.names[feature]][1][:count] if count else []
    return [] if feature in layout.levels else [layout.own_column[feature]]
