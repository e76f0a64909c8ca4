"""Linear maps between designs whose features have different origins."""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rillfit.arrays import Floats, Indices
from rillfit.design.layout import NONE, Layout

Combination = list[tuple[int, float]]  # columns and their coefficients; 0 is the intercept


class LinearMap(NamedTuple):
    """A sparse square matrix M, where one design is another times M. Repeated places add up."""

    rows: Indices
    columns: Indices
    entries: Floats
    size: int

    def dense(self, height: int | None = None) -> Floats:
        """`height` is the width of the other design, if that differs."""
        matrix = np.zeros((self.size if height is None else height, self.size))
        np.add.at(matrix, (self.rows, self.columns), self.entries)
        return matrix

    def sparse(self) -> csr_array:
        return csr_array((self.entries, (self.rows, self.columns)), (self.size, self.size))

    def times(self, weights: Floats) -> Floats:
        products = self.entries * weights[self.columns]
        return np.asarray(np.bincount(self.rows, products, self.size), float)

    def of_row(self, row: Floats) -> Floats:
        return self._replace(rows=self.columns, columns=self.rows).times(row)


def combined(terms: dict[int, Combination], after: Layout, before: Layout) -> LinearMap:
    """The map with these terms for the columns that are not products, and so for the rest."""
    entries = [(row, column, scale) for column, parts in terms.items() for row, scale in parts]
    constant = 0 if before.recipe.intercept else NONE
    entries += [
        (b if a == constant else a if b == constant else before.products[a, b], column, p * q)
        for (left, right), column in after.products.items()
        for a, p in terms[left]
        for b, q in terms[right]
    ]
    rows, columns, scales = np.array(entries).reshape(-1, 3).T
    return LinearMap(rows.astype(int), columns.astype(int), scales, after.width)


def factor_columns(layout: Layout) -> list[int]:
    """The columns that are not products."""
    products = set(layout.products.values())
    return [column for column in range(layout.width) if column not in products]


def moved(layout: Layout, moves: Floats, flags_mark_gaps: bool = False) -> LinearMap:
    """The design with each origin raised by its move, in terms of the design before.

    With `flags_mark_gaps`, the design before has every flag at 1 where its feature is missing.
    """
    if not layout.flagged:
        diagonal = np.arange(layout.width)
        return LinearMap(diagonal, diagonal, np.ones(layout.width), layout.width)
    terms = {column: [(column, 1.0)] for column in factor_columns(layout)}
    for feature, move in enumerate(moves.tolist()):
        presence = [(0, 1.0)]
        if feature in layout.flags:
            flag, late = layout.flags[feature]
            presence = [(flag, 1.0)] if late and not flags_mark_gaps else [(0, 1.0), (flag, -1.0)]
            if late:
                terms[flag] = presence
        powers = _power_columns(layout, feature) if move else []
        for power, column in enumerate(powers, 1):  # the binomial theorem
            terms[column] += [(row, sign * (-move) ** power) for row, sign in presence]
            for k in range(1, power):
                terms[column].append((powers[k - 1], comb(power, k) * (-move) ** (power - k)))
    return combined(terms, layout, layout)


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
    matrix = unshifting(layout).dense()
    has_late = any(late for _, late in layout.flags.values())
    return matrix @ flag_flipping(layout).dense() if has_late else matrix


def _power_columns(layout: Layout, feature: int) -> list[int]:
    if feature in layout.bases:
        count = layout.bases[feature].powers
        return layout.parts[layout.names[feature]][1][:count] if count else []
    return [] if feature in layout.levels else [layout.own_column[feature]]
