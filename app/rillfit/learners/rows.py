"""The rows that a learner is given, together and one at a time."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Design, Floats, Slots, as_sparse
from rillfit.compiled import inlined, kernel


class Examples(NamedTuple):
    design: Design
    targets: Floats
    weights: Floats

    def cut(self, start: int, stop: int) -> "Examples":
        rows = slice(start, stop)
        return Examples(self.design.cut(start, stop), self.targets[rows], self.weights[rows])

    def dense(self, width: int) -> Floats:
        """Rows of [X y]."""
        return np.column_stack([as_sparse(self.design, width).toarray(), self.targets])


class Row(NamedTuple):
    columns: Slots
    values: Floats
    target: float
    weight: float


@inlined
def features_of(design: Design, index: int) -> Row:
    start, stop = design.starts[index], design.starts[index + 1]
    return Row(design.columns[start:stop], design.values[start:stop], 0.0, 1.0)


@inlined
def row_of(examples: Examples, index: int) -> Row:
    row = features_of(examples.design, index)
    return Row(row.columns, row.values, examples.targets[index], examples.weights[index])


@inlined
def dot(weights: Floats, row: Row) -> float:
    total = 0.0
    for entry in range(len(row.values)):
        total += weights[row.columns[entry]] * row.values[entry]
    return total


@kernel
def dots(weights: Floats, design: Design) -> Floats:
    products = np.empty(len(design.starts) - 1)
    for index in range(len(products)):
        products[index] = dot(weights, features_of(design, index))
    return products
