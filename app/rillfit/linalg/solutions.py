"""Weights from a factor: one solution, the shortest one, or a cautious one."""

import numpy as np

from rillfit.arrays import Floats, inlined, kernel
from rillfit.linalg.factor import NORMS, RANK, ROWS, TALLIES, WEIGHT, target_variance

CAUTIOUS_STEPS = 4
CLEAR_FIT = 0.01  # the share of the variance that it is expected to leave on new rows


@kernel
def back_substitute(factor: Floats, column: int, out: Floats) -> None:
    """Regress one column on those before it; dependent columns get 0."""
    for pivot in range(len(out) - 1, -1, -1):
        total = 0.0
        if pivot < column and factor[pivot, pivot] > 0.0:
            total = factor[pivot, column]
            for later in range(np.uint64(pivot + 1), np.uint64(column)):
                total -= factor[pivot, later] * out[later]
        out[pivot] = total


@kernel
def used_columns(factor: Floats) -> int:
    used = 0
    for column in range(len(factor) - 3):
        used += factor[NORMS, column] > 0.0
    return used


@kernel
def null_basis(factor: Floats) -> Floats:
    """One row for each used column that depends on earlier ones."""
    width = len(factor) - 3
    basis = np.zeros((width, width))
    found = 0
    for column in range(width):
        if factor[column, column] == 0.0 and factor[NORMS, column] > 0.0:
            vector = basis[found]
            back_substitute(factor, column, vector)
            for earlier in range(column):
                # Round-off left on a large column would swamp the norm in the user's units.
                if vector[earlier] ** 2 * factor[NORMS, earlier] < 1e-18 * factor[NORMS, column]:
                    vector[earlier] = 0.0
            vector[column] = -1.0
            found += 1
    return basis[:found]


@kernel
def _project_off(vector: Floats, direction: Floats, metric: Floats) -> None:
    along, length = 0.0, 0.0
    for column in range(len(vector)):
        along += metric[column] * direction[column] * vector[column]
        length += metric[column] * direction[column] * direction[column]
    if length > 0.0:
        for column in range(len(vector)):
            vector[column] -= along / length * direction[column]


@kernel
def shorten(factor: Floats, metric: Floats, solutions: Floats) -> None:
    """Make each row the solution that fits the samples alike and minimises Σ metric·w²."""
    if used_columns(factor) <= factor[TALLIES, RANK]:
        return
    basis = null_basis(factor)
    for _ in range(2):  # Gram-Schmidt is orthogonal to round-off only on its second pass
        for index in range(len(basis)):
            for earlier in range(index):
                _project_off(basis[index], basis[earlier], metric)
            for which in range(len(solutions)):
                _project_off(solutions[which], basis[index], metric)


@kernel
def shortest(factor: Floats, metric: Floats, out: Floats) -> None:
    back_substitute(factor, len(out), out)
    shorten(factor, metric, out.reshape(1, len(out)))


@inlined
def ample_spare_rows(columns: int) -> float:
    return 8 + columns / 8


@kernel
def is_young(factor: Floats) -> bool:
    """Whether too few rows are to spare for least squares to predict well."""
    width = len(factor) - 3
    rows, rank, used = factor[TALLIES, ROWS], factor[TALLIES, RANK], used_columns(factor)
    spare, misfit = rows - rank, factor[width, width]
    if spare >= min(2 * (used - 2), ample_spare_rows(used)):
        return False
    lone_levels = 0  # a category's only level so far repeats the intercept, and a line stays one
    for column in range(1, width):
        lone_levels += factor[column, column] == 0.0 and abs(factor[0, column] - 1.0) < 1e-12
    if used - lone_levels <= 2:
        return False
    if misfit <= 1e-20 * factor[NORMS, width]:
        return bool(spare < (1 if rank == used else 2))
    if spare < 3:
        return True
    expected = misfit / factor[TALLIES, WEIGHT] * (rows / spare) ** 2
    return bool(expected > CLEAR_FIT * target_variance(factor, True))


@kernel
def _gram_times(factor: Floats, first: int, vector: Floats, out: Floats) -> None:
    """out = Uᵀ D U vector over the columns from `first`, which centres them if it is 1."""
    size = len(vector)
    out[:] = 0.0
    for pivot in range(first, size - 1):
        if factor[pivot, pivot] > 0.0:
            total = vector[pivot]
            for later in range(np.uint64(pivot + 1), np.uint64(size)):
                total += factor[pivot, later] * vector[later]
            total *= factor[pivot, pivot]
            out[pivot] += total
            for later in range(np.uint64(pivot + 1), np.uint64(size)):
                out[later] += total * factor[pivot, later]


@kernel
def cautious(factor: Floats, first: int, out: Floats) -> None:
    """Ridge on standardised columns, under the prior that they explain half the variance.

    A few conjugate-gradient steps keep it O(d²), and stopping early only shrinks it more.
    """
    width = len(out)
    penalty = used_columns(factor) / max(factor[TALLIES, ROWS], 1.0)
    work = np.zeros((4, width + 1))
    squares, direction, residual, image = work[0], work[1], work[2], work[3]
    for pivot in range(first, width):
        squares[pivot] += factor[pivot, pivot]
        for later in range(np.uint64(pivot + 1), np.uint64(width)):
            squares[later] += factor[pivot, pivot] * factor[pivot, later] ** 2
    direction[width] = 1.0
    _gram_times(factor, first, direction, residual)
    direction[width] = 0.0
    out[:] = 0.0
    previous = np.inf
    for _ in range(CAUTIOUS_STEPS):
        progress = 0.0
        for column in range(width):
            varies = squares[column] > 1e-20 * factor[NORMS, column]
            image[column] = residual[column] / squares[column] if varies else 0.0
            progress += residual[column] * image[column]
        for column in range(width):
            direction[column] = image[column] + progress / previous * direction[column]
        _gram_times(factor, first, direction, image)
        curvature = 0.0
        for column in range(width):
            image[column] += penalty * squares[column] * direction[column]
            curvature += direction[column] * image[column]
        if not (progress > 0.0 and curvature > 0.0):
            break
        for column in range(width):
            out[column] += progress / curvature * direction[column]
            residual[column] -= progress / curvature * image[column]
        previous = progress
    if first == 1:
        out[0] = factor[0, width]
        for column in range(1, width):
            out[0] -= factor[0, column] * out[column]
