"""The loops over stored rows that choosing a shape takes."""

import math

import numpy as np

from rillfit.arrays import Design, Floats
from rillfit.compiled import inlined, kernel
from rillfit.learners.shaped.basis import corner, sides

# A cell gets a column if its samples would settle this much of it. Less spends columns for little.
LEAST_SAY = 0.03
# The variances tried for a new term, as multiples of the noise's over a typical cell's samples.
STRENGTHS = (0.2, 1.0, 8.0, 200.0)

Three = tuple[int, int, int]


@kernel
def cell_sums(
    forms: Three,
    sizes: Three,
    positions: tuple[Floats, Floats, Floats],
    pulls: Floats,
    weights: Floats,
) -> tuple[Floats, Floats]:
    """Of each cell, with x its value in a row: Σ x · pull, and the mass Σ x² · weight.

    Cells are found in a pass of their own, which has no branches and so is vectorised.
    """
    size, (first, second, third) = sizes[0] * sizes[1] * sizes[2], positions
    sums, masses = np.zeros(size), np.zeros(size)
    cells, values = np.empty(len(weights), np.uint32), np.empty(len(weights))
    for side_a in range(sides(forms[0])):
        for side_b in range(sides(forms[1])):
            for side_c in range(sides(forms[2])):
                for row in range(len(weights)):
                    i, u = corner(forms[0], first[row], side_a)
                    j, v = corner(forms[1], second[row], side_b)
                    k, w = corner(forms[2], third[row], side_c)
                    values[row] = u * v * w  # which is 0 for a cell past the edge
                    cells[row] = min(max((i * sizes[1] + j) * sizes[2] + k, 0), size - 1)
                for row in range(len(weights)):
                    sums[cells[row]] += values[row] * pulls[row]
                    masses[cells[row]] += values[row] * values[row] * weights[row]
    return sums, masses


@kernel
def promise(sums: Floats, masses: Floats, column_cost: float) -> tuple[float, float, int]:
    """The most that a term may add to the log evidence, at what variance, and in how many columns.

    Its cells are taken as independent: ½ Σ (s² τ / (1 + τ m) − log(1 + τ m)), less their cost.
    """
    total = squares = 0.0
    for mass in masses:
        total, squares = total + mass, squares + mass * mass
    best = -math.inf, 0.0, 0
    for strength in STRENGTHS:
        variance, gain, count = strength * total / squares, 0.0, 0
        for cell in range(len(sums)):
            say = variance * masses[cell]
            if say > LEAST_SAY:
                gain += 0.5 * (sums[cell] ** 2 * variance / (1.0 + say) - math.log1p(say))
                gain, count = gain - column_cost, count + 1
        if count and gain > best[0]:
            best = gain, variance, count
    return best


@kernel
def add_products(left: Design, right: Design, weights: Floats, lower: bool, out: Floats) -> None:
    """Add Leftᵀ W Right; or, where the two are the same, its `lower` triangle alone."""
    for row in range(len(weights)):
        start, stop = right.starts[row], right.starts[row + 1]
        for one in range(left.starts[row], left.starts[row + 1]):
            line, scaled = out[left.columns[one]], left.values[one] * weights[row]
            for other in range(np.uint64(start), np.uint64(one + 1 if lower else stop)):
                line[np.uint32(right.columns[other])] += scaled * right.values[other]


@inlined
def leverage(covariance: Floats, design: Design, row: int) -> float:
    """x P xᵀ."""
    columns, values, start, total = design.columns, design.values, design.starts[row], 0.0
    for one in range(start, design.starts[row + 1]):
        column, across = columns[one], 0.0
        for other in range(np.uint64(start), np.uint64(one)):
            across += covariance[column, np.uint32(columns[other])] * values[other]
        total += values[one] * (2.0 * across + covariance[column, column] * values[one])
    return total


@kernel
def leverages(covariance: Floats, design: Design) -> Floats:
    out = np.empty(len(design.starts) - 1)
    for row in range(len(out)):
        out[row] = leverage(covariance, design, row)
    return out


@kernel
def mirror(matrix: Floats) -> None:
    """Copy the lower triangle to the upper, in strips that stay in the cache."""
    for first in range(0, len(matrix), 16):
        for column in range(min(first + 16, len(matrix))):
            for row in range(max(first, column + 1), min(first + 16, len(matrix))):
                matrix[column, row] = matrix[row, column]
