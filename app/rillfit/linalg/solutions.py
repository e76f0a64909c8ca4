"""Weights from a factor: one solution, the shortest one, or a cautious one."""

import numpy as np

from rillfit.arrays import Floats, Mask
from rillfit.compiled import inlined, kernel, shared, uncounted
from rillfit.linalg.factor import Factor, back_substitute, target_variance

# Columns outside the norm get a trace of it, to break ties among themselves.
OUTSIDE_NORM = 1e-14
CAUTIOUS_STEPS = 4  # more come nearer to the ridge, and each costs O(d²) a row
CLEAR_FIT = 0.01  # the share of the variance that it is expected to leave on new rows


@inlined
def used_columns(factor: Factor) -> int:
    used = 0
    for column in range(len(factor.norms) - 1):
        used += factor.norms[column] > 0.0
    return used


@inlined
def count_nulls(factor: Factor) -> int:
    return used_columns(factor) - int(max(factor.tally.rank, 0.0))


@inlined
def clear(vector: Floats) -> None:
    """A loop compiles far sooner than a slice."""
    for entry in range(len(vector)):
        vector[entry] = 0.0


@shared
def _write_null(factor: Factor, first: int, out: Floats) -> int:
    """v with X v = 0, for the next used column that depends on earlier ones; or else zeros.

    Returns the column to go on from.
    """
    norms = factor.norms
    for column in range(first, len(out)):
        if factor.upper[column, column] == 0.0 and norms[column] > 0.0:
            back_substitute(factor, column, out)
            for earlier in range(column):
                # Round-off left on a large column would swamp the norm in the user's units.
                if out[earlier] ** 2 * norms[earlier] < 1e-18 * norms[column]:
                    out[earlier] = 0.0
            out[column] = -1.0
            return column + 1
    clear(out)
    return len(out)


def null_basis(factor: Factor) -> Floats:
    """Rows v with X v = 0: one for each used column that depends on earlier ones."""
    dependent = (factor.upper.diagonal() == 0.0) & (factor.norms > 0.0)
    _write_basis(factor, basis := np.empty((np.count_nonzero(dependent[:-1]), factor.width)))
    return basis


@uncounted
def _write_basis(factor: Factor, out: Floats) -> None:
    column = 0
    for index in range(len(out)):
        column = _write_null(factor, column, out[index])


@shared
def project_off(vector: Floats, directions: Floats, metric: Floats) -> None:
    """v' = v − u <u, v> / <u, u> for each direction u, where <a, b> = Σ metric·a·b."""
    for _ in range(2):  # Gram-Schmidt is orthogonal to round-off only on its second pass
        for index in range(len(directions)):
            along, length = 0.0, 0.0
            for column in range(len(vector)):
                weighed = metric[column] * directions[index, column]
                along += weighed * vector[column]
                length += weighed * directions[index, column]
            for column in range(len(vector) if length > 0.0 else 0):
                vector[column] -= along / length * directions[index, column]


@shared
def write_nulls(factor: Factor, metric: Floats, out: Floats) -> None:
    """Fill `out` with the null basis, made orthogonal, and then with zeros."""
    column = 0
    for index in range(len(out)):
        column = _write_null(factor, column, out[index])
        project_off(out[index], out[:index], metric)


@kernel
def write_shortest(factor: Factor, metric: Floats, out: Floats) -> None:
    """Of the weights that fit the samples alike, those that minimise Σ metric·w²."""
    back_substitute(factor, len(out), out)
    count = count_nulls(factor)
    if count > 0:
        nulls = np.empty((count, len(out)))
        write_nulls(factor, metric, nulls)
        project_off(out, nulls, metric)


def metric_of(penalised: Mask, intercept: bool) -> Floats:
    """What each column counts for in the norm of the weights."""
    metric = np.where(penalised, 1.0, OUTSIDE_NORM)
    metric[:intercept] = 0.0
    return metric


def shortest(factor: Factor, metric: Floats) -> Floats:
    write_shortest(factor, metric, weights := np.empty(len(metric)))
    return weights


def without(factor: Factor, metric: Floats, dropped: Mask, weights: Floats) -> tuple[Floats, float]:
    """The fit nearest to `weights` that lacks some columns, and the variance that it loses."""
    rows = factor.triangle()[:-1]
    rows[:, -1] = rows[:, :-1] @ (weights * dropped)
    rows[:, :-1] *= ~dropped
    reduced = factor.remade(rows)
    return weights * ~dropped + shortest(reduced, metric), reduced.misfit / reduced.tally.weight


@inlined
def ample_spare_rows(columns: int) -> float:
    return 8 + columns / 8


@uncounted
def is_young(factor: Factor) -> bool:
    """Whether too few rows are to spare for least squares to predict well."""
    width = len(factor.norms) - 1
    rows, rank, used = factor.tally.rows, factor.tally.rank, used_columns(factor)
    spare, misfit = rows - rank, factor.upper[width, width]
    if spare >= min(2 * (used - 2), ample_spare_rows(used)):
        return False
    lone_levels = 0  # a category's only level so far repeats the intercept, and a line stays one
    for column in range(1, width):
        constant = factor.upper[column, column] == 0.0
        lone_levels += constant and abs(factor.upper[0, column] - 1.0) < 1e-12
    if used - lone_levels <= 2:
        return False
    if misfit <= 1e-20 * factor.norms[width]:
        return bool(spare < (1 if rank == used else 2))
    if spare < 3:
        return True
    expected = misfit / factor.tally.weight * (rows / spare) ** 2
    return bool(expected > CLEAR_FIT * target_variance(factor, True))


@shared
def _gram_times(factor: Factor, first: int, vector: Floats, out: Floats) -> None:
    """out = Uᵀ D U vector over the columns from `first`, which centres them if it is 1."""
    size = len(vector)
    clear(out)
    for pivot in range(first, size - 1):
        if factor.upper[pivot, pivot] > 0.0:
            total = vector[pivot]
            for later in range(np.uint64(pivot + 1), np.uint64(size)):
                total += factor.upper[pivot, later] * vector[later]
            total *= factor.upper[pivot, pivot]
            out[pivot] += total
            for later in range(np.uint64(pivot + 1), np.uint64(size)):
                out[later] += total * factor.upper[pivot, later]


@kernel
def write_cautious(factor: Factor, first: int, out: Floats) -> None:
    """Ridge on standardised columns, under the prior that they explain half the variance.

    It solves (XᵀX + (d/n) diag XᵀX) w = Xᵀy by conjugate gradients (Hestenes and Stiefel 1952).
    A few steps keep it O(d²), and stopping early only shrinks it more.
    """
    width = len(out)
    penalty = used_columns(factor) / max(factor.tally.rows, 1.0)
    squares, direction = np.empty(width + 1), np.empty(width + 1)
    residual, image = np.empty(width + 1), np.empty(width + 1)
    clear(squares)
    clear(direction)
    for pivot in range(first, width):
        squares[pivot] += factor.upper[pivot, pivot]
        for later in range(np.uint64(pivot + 1), np.uint64(width)):
            squares[later] += factor.upper[pivot, pivot] * factor.upper[pivot, later] ** 2
    direction[width] = 1.0
    _gram_times(factor, first, direction, residual)
    direction[width] = 0.0
    clear(out)
    previous = np.inf
    for _ in range(CAUTIOUS_STEPS):
        progress = 0.0
        for column in range(width):
            varies = squares[column] > 1e-20 * factor.norms[column]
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
        out[0] = factor.upper[0, width]
        for column in range(1, width):
            out[0] -= factor.upper[0, column] * out[column]
