"""The rows that a learner is given, together and one at a time."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from rillfit.arrays import Design, Floats, Mask, Slots, as_design, as_sparse, stacked
from rillfit.compiled import inlined, kernel


class Examples(NamedTuple):
    design: Design
    targets: Floats
    weights: Floats

    def cut(self, start: int, stop: int) -> "Examples":
        rows = slice(start, stop)
        return Examples(self.design.cut(start, stop), self.targets[rows], self.weights[rows])

    def where(self, kept: Mask) -> "Examples":
        return Examples(self.design.where(kept), self.targets[kept], self.weights[kept])

    def dense(self, width: int) -> Floats:
        """Rows of [X y]."""
        return np.column_stack([as_sparse(self.design, width).toarray(), self.targets])

    def until_counted(self, wanted: int) -> int:
        """How many rows it takes to have so many with a weight, or else all."""
        return min(int(np.searchsorted(np.cumsum(self.weights > 0), wanted)) + 1, len(self.weights))

    def extended(self, more: "Examples") -> "Examples":
        """With those of more rows that have a weight."""
        more = more.where(more.weights > 0)
        targets, weights = (
            np.append(self.targets, more.targets),
            np.append(self.weights, more.weights),
        )
        return Examples(stacked([self.design, more.design]), targets, weights)

    def shifted(self, matrix: Floats) -> "Examples":
        x = sparse.csr_array(as_sparse(self.design, len(matrix)) @ matrix)
        design = as_design(x)._replace(members=self.design.members, times=self.design.times)
        return self._replace(design=design)

    def check(self, width: int, most: int) -> None:
        """Of rows that were held, and came from a file."""
        x = as_sparse(self.design, width)
        x.check_format()
        sound = x.shape[0] == len(self.targets) == len(self.weights) < most
        sound &= {len(self.design.members), len(self.design.times)} <= {0, x.shape[0]}
        if not (sound and x.nnz == len(self.design.values) and (self.weights > 0).all()):
            raise ValueError("the rows that it holds are malformed")


NO_EXAMPLES = Examples(stacked([]), np.empty(0), np.empty(0))


def changed_columns(matrix: Floats) -> Mask:
    changed: Mask = (matrix != np.eye(len(matrix))).any(axis=0)
    return changed


class Row(NamedTuple):
    columns: Slots
    values: Floats
    target: float
    weight: float
    time: float


@inlined
def features_of(design: Design, index: int) -> Row:
    start, stop = design.starts[index], design.starts[index + 1]
    time = design.times[index] if len(design.times) else np.nan
    return Row(design.columns[start:stop], design.values[start:stop], 0.0, 1.0, time)


@inlined
def row_of(examples: Examples, index: int) -> Row:
    row = features_of(examples.design, index)
    return Row(row.columns, row.values, examples.targets[index], examples.weights[index], row.time)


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
