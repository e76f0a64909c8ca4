"""The triangular factor of [X y], updated by Givens rotations free of square roots.

With R = sqrt(D) U and U unit upper triangular, a factor of d columns is one array:
rows 0 to d hold D on the diagonal and U above it, with y as column d, so that D[d] is
the residual sum of squares; row NORMS holds each column's sum of squares; and row
TALLIES holds the counts below. A column that depends on earlier ones has D = 0.
"""

import numpy as np

from rillfit.arrays import Floats, Mask, inlined, kernel

NORMS, TALLIES = -2, -1
ROWS, COUNT, WEIGHT, LOG_WEIGHT, RANK = range(5)  # COUNT is ROWS after forgetting

# An entry under 1e-11 of its column's norm is round-off, and must not open a pivot.
ROUND_OFF = 1e-22
NEGLIGIBLE = 1e-120


def shape(width: int) -> tuple[int, int]:
    return width + 3, width + 5


def blank(width: int) -> Floats:
    return np.zeros(shape(width))


def grown(factor: Floats, width: int) -> Floats:
    """The factor with all-zero columns appended."""
    old = len(factor) - 3
    wider = blank(width)
    for source, rows in (slice(old), slice(old)), (old, width), (NORMS, NORMS):
        wider[rows, :old] = factor[source, :old]
        wider[rows, width] = factor[source, old]
    wider[TALLIES, : RANK + 1] = factor[TALLIES, : RANK + 1]
    return wider


def triangle(factor: Floats) -> Floats:
    """R itself: rows with the same cross products as the weighted [X y]."""
    square = factor[:-2, :-4]
    unit = np.triu(square, 1) + np.eye(len(square))
    scaled: Floats = np.sqrt(square.diagonal())[:, None] * unit
    return scaled


def of_samples(rows: Floats, weights: Floats) -> Floats:
    """The factor of rows of [X y]."""
    factor = blank(rows.shape[1] - 1)
    absorb_rows(factor, np.ascontiguousarray(rows), weights)
    counted = weights[weights > 0]
    factor[TALLIES, :RANK] = len(counted), len(counted), counted.sum(), np.log(counted).sum()
    return factor


def standing_for(rows: Floats, tallies: Floats) -> Floats:
    """The factor of a few rows that summarise the samples counted in `tallies`."""
    factor = of_samples(rows, np.ones(len(rows)))
    factor[TALLIES, :RANK] = tallies[:RANK]
    return factor


def solved_by(factor: Floats, weights: Floats, active: Mask, prior: Floats) -> Floats:
    """This factor's information and the prior's, on the active columns, solved by `weights`."""
    rows = triangle(factor)
    misfit = np.linalg.norm(rows[:, -1] - rows[:, :-1] @ weights)
    rows = np.vstack([rows[:-1], np.column_stack([prior, np.zeros(len(prior))])])
    rows[:, :-1] *= active
    rows[:, -1] = rows[:, :-1] @ weights
    moved = standing_for(rows, factor[TALLIES])
    moved[len(weights), len(weights)] = misfit**2
    return moved


def freed(factor: Floats, columns: Mask) -> Floats:
    """The factor with all that it knew of these columns' weights marginalised out."""
    rows, count = triangle(factor), np.count_nonzero(columns)
    nuisance = rows[:, :-1][:, columns]
    rows[:, :-1] *= ~columns
    # Taken from the bottom up, each row soon meets an empty pivot, so this is O(d²).
    joint = standing_for(np.hstack([nuisance, rows])[::-1], factor[TALLIES])
    rest = standing_for(triangle(joint)[count:, count:], factor[TALLIES])
    rest[NORMS] = factor[NORMS]
    rest[NORMS, np.flatnonzero(columns)] = 0.0
    return rest


@kernel
def target_variance(factor: Floats, centred: bool) -> float:
    width = len(factor) - 3
    squares: float = factor[width, width]
    for pivot in range(int(centred), width):
        squares += factor[pivot, pivot] * factor[pivot, width] ** 2
    return float(squares / factor[TALLIES, WEIGHT])


@inlined
def _is_round_off(factor: Floats, column: int, energy: float) -> bool:
    return bool(energy <= ROUND_OFF * factor[NORMS, column] + NEGLIGIBLE)


@kernel
def absorb(factor: Floats, row: Floats, weight: float) -> tuple[float, float]:
    """Rotate `row` = [x y] into the factor, destroying it.

    Returns y - x·w and x (XᵀX)⁻¹ x from before the update, which hold only if no pivot
    was empty; NaN if the row was too extreme to keep them.
    """
    size = len(factor) - 2
    for column in range(size):
        factor[size, column] += weight * row[column] * row[column]
    leverage = 0.0
    for pivot in range(size - 1):
        entry = row[pivot]
        if entry == 0.0:
            continue
        before, energy = factor[pivot, pivot], weight * entry * entry
        if before == 0.0:
            if _is_round_off(factor, pivot, energy):
                continue
            factor[TALLIES, RANK] += 1
        after = before + energy
        keep, gain = before / after, weight * entry / after
        leverage += entry * entry / before
        factor[pivot, pivot] = after
        # Unsigned indices let the loop vectorise.
        for later in range(np.uint64(pivot + 1), np.uint64(size)):
            value, unit = row[later], factor[pivot, later]
            row[later] = value - entry * unit
            factor[pivot, later] = keep * unit + gain * value
        weight *= keep
        if weight == 0.0:
            return np.nan, np.nan
        if weight < 1e-60:  # the entries are growing as fast as the weight shrinks
            for column in range(pivot + 1, size):
                row[column] *= np.sqrt(weight)
            weight, leverage = 1.0, np.nan
    error = row[size - 1]
    factor[size - 1, size - 1] += weight * error * error
    return (error if leverage == leverage else np.nan), leverage


@kernel
def absorb_rows(factor: Floats, rows: Floats, weights: Floats) -> None:
    row = np.empty(rows.shape[1])
    for index in range(len(rows)):
        if weights[index] > 0:
            for column in range(len(row)):
                row[column] = rows[index, column]
            absorb(factor, row, weights[index])


@kernel
def probe(factor: Floats, row: Floats) -> tuple[float, float, bool]:
    """x·w and x (XᵀX)⁻¹ x by forward substitution, destroying `row`.

    The flag says that x lies outside the span of the rows so far, so that x·w depends on
    which of the least-squares solutions w is.
    """
    size = len(factor) - 2
    row[size - 1] = 0.0
    typical = factor[TALLIES, WEIGHT] / max(factor[TALLIES, COUNT], 1e-300)
    leverage, novel = 0.0, False
    for pivot in range(size - 1):
        entry = row[pivot]
        if entry == 0.0:
            continue
        if factor[pivot, pivot] == 0.0:
            novel = novel or not _is_round_off(factor, pivot, typical * entry * entry)
            continue
        leverage += entry * entry / factor[pivot, pivot]
        for later in range(np.uint64(pivot + 1), np.uint64(size)):
            row[later] -= entry * factor[pivot, later]
    return 0.0 - row[size - 1], leverage, novel


@inlined
def tally(factor: Floats, weight: float) -> None:
    factor[TALLIES, ROWS] += 1
    factor[TALLIES, COUNT] += 1
    factor[TALLIES, WEIGHT] += weight
    if weight != 1.0:
        factor[TALLIES, LOG_WEIGHT] += np.log(weight)


@kernel
def fade(factor: Floats, decay: float) -> None:
    """Scale every past sample's weight. Norms stay, because past round-off does."""
    for pivot in range(len(factor) - 2):
        if factor[pivot, pivot] > NEGLIGIBLE:
            factor[pivot, pivot] *= decay
    for entry in (COUNT, WEIGHT, LOG_WEIGHT):
        if abs(factor[TALLIES, entry]) > NEGLIGIBLE:
            factor[TALLIES, entry] *= decay
