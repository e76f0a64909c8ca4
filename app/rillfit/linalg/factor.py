"""The triangular factor of [X y], updated by Givens rotations free of square roots."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Mask
from rillfit.compiled import inlined, kernel, uncounted
from rillfit.state import Record

# An entry under 1e-11 of its column's norm is round-off, and must not open a pivot.
ROUND_OFF = 1e-22
NEGLIGIBLE = 1e-120


class Tally(Record):
    rows: float
    count: float  # the rows, after forgetting
    weight: float
    log_weight: float
    rank: float


class Factor(NamedTuple):
    """R = sqrt(D) U, with U unit upper triangular. The target is the last column.

    The last entry of D is the residual sum of squares. A column that depends on earlier ones
    has D = 0.
    """

    upper: Floats  # D on the diagonal, and U above it
    norms: Floats  # each column's sum of squares
    tally: Tally

    @classmethod
    def blank(cls, width: int) -> "Factor":
        return cls(np.zeros((width + 1, width + 1)), np.zeros(width + 1), Tally.one())

    @classmethod
    def of_samples(cls, rows: Floats, weights: Floats, fading: Floats | float = 1.0) -> "Factor":
        """Of rows of [X y], whose weights forgetting has multiplied by `fading`."""
        factor, faded = cls.blank(rows.shape[1] - 1), weights * fading
        absorb_rows(factor, np.ascontiguousarray(rows), faded)
        counted, tally = faded[faded > 0], factor.tally
        tally.rows, tally.count = len(counted), np.sum(fading * (weights > 0))
        tally.weight, tally.log_weight = counted.sum(), np.log(counted).sum()
        return factor

    @classmethod
    def standing_for(cls, rows: Floats, tally: Tally) -> "Factor":
        """Of a few rows that summarise the samples counted in `tally`."""
        factor = cls.blank(rows.shape[1] - 1)
        factor.add(rows, tally)
        return factor

    @property
    def width(self) -> int:
        return len(self.norms) - 1

    @property
    def misfit(self) -> float:
        return float(self.upper[-1, -1])

    def add(self, rows: Floats, tally: Tally) -> None:
        absorb_rows(self, np.ascontiguousarray(rows), np.ones(len(rows)))
        _count_in(self.tally, tally)

    def grown(self, width: int) -> "Factor":
        """A copy, with all-zero columns before the target's."""
        old, wider = self.width, Factor.blank(width)
        wider.upper[:old, :old] = self.upper[:old, :old]
        wider.upper[:old, -1], wider.upper[-1, -1] = self.upper[:old, -1], self.misfit
        wider.norms[:old], wider.norms[-1] = self.norms[:old], self.norms[-1]
        _count_in(wider.tally, self.tally)
        wider.tally.rank = self.tally.rank
        return wider

    def copy(self) -> "Factor":
        return self.grown(self.width)

    def equals(self, other: "Factor") -> bool:
        return self.tally == other.tally and np.array_equal(self.upper, other.upper)

    def triangle(self) -> Floats:
        """R itself: rows with the same cross products as the weighted [X y]."""
        unit = np.triu(self.upper, 1) + np.eye(len(self.upper))
        scaled: Floats = np.sqrt(self.upper.diagonal())[:, None] * unit
        return scaled

    def solved_by(self, weights: Floats, active: Mask, prior: Floats) -> "Factor":
        """This information and the prior's, on the active columns, solved by `weights`."""
        rows = self.triangle()
        misfit = np.linalg.norm(rows[:, -1] - rows[:, :-1] @ weights)
        rows = np.vstack([rows[:-1], np.column_stack([prior, np.zeros(len(prior))])])
        rows[:, :-1] *= active
        rows[:, -1] = rows[:, :-1] @ weights
        moved = Factor.standing_for(rows, self.tally)
        moved.upper[-1, -1] = misfit**2
        return moved

    def freed(self, columns: Mask) -> "Factor":
        """With all that it knew of these columns' weights marginalised out."""
        rows, count = self.triangle(), np.count_nonzero(columns)
        nuisance = rows[:, :-1][:, columns]
        rows[:, :-1] *= ~columns
        # Taken from the bottom up, each row soon meets an empty pivot, so this is O(d²).
        joint = Factor.standing_for(np.hstack([nuisance, rows])[::-1], self.tally)
        rest = Factor.standing_for(joint.triangle()[count:, count:], self.tally)
        rest.norms[:] = self.norms * np.append(~columns, True)
        return rest


@uncounted
def _count_in(tally: Tally, more: Tally) -> None:
    tally.rows += more.rows
    tally.count += more.count
    tally.weight += more.weight
    tally.log_weight += more.log_weight


@inlined
def count_row(tally: Tally, weight: float) -> None:
    tally.rows += 1
    tally.count += 1
    tally.weight += weight
    if weight != 1.0:
        tally.log_weight += np.log(weight)


@inlined
def target_variance(factor: Factor, centred: bool) -> float:
    """The last column of R, squared and summed, over the total weight."""
    upper, width = factor.upper, len(factor.norms) - 1
    squares: float = upper[width, width]
    for pivot in range(int(centred), width):
        squares += upper[pivot, pivot] * upper[pivot, width] ** 2
    return squares / factor.tally.weight


@inlined
def _is_round_off(factor: Factor, column: int, energy: float) -> bool:
    return bool(energy <= ROUND_OFF * factor.norms[column] + NEGLIGIBLE)


@uncounted
def absorb(factor: Factor, row: Floats, weight: float) -> tuple[float, float]:
    """Rotate `row` = [x y] into the factor, destroying it (Gentleman 1973). At each pivot i:

        D'ᵢ = Dᵢ + w xᵢ²,   U'ᵢₖ = (Dᵢ Uᵢₖ + w xᵢ xₖ) / D'ᵢ,   x'ₖ = xₖ − xᵢ Uᵢₖ,   w' = w Dᵢ / D'ᵢ

    Returns y - x·w and x (XᵀX)⁻¹ x from before the update, which hold only if no pivot
    was empty; NaN if the row was too extreme to keep them.
    """
    upper, size = factor.upper, len(factor.norms)
    for column in range(size):
        factor.norms[column] += weight * row[column] * row[column]
    leverage = 0.0
    for pivot in range(size - 1):
        entry = row[pivot]
        if entry == 0.0:
            continue
        before, energy = upper[pivot, pivot], weight * entry * entry
        if before == 0.0:
            if _is_round_off(factor, pivot, energy):
                continue
            factor.tally.rank += 1
        after = before + energy
        keep, gain = before / after, weight * entry / after
        leverage += entry * entry / before
        upper[pivot, pivot] = after
        # Unsigned indices let the loop vectorise.
        for later in range(np.uint64(pivot + 1), np.uint64(size)):
            value, unit = row[later], upper[pivot, later]
            row[later] = value - entry * unit
            upper[pivot, later] = keep * unit + gain * value
        weight *= keep
        if weight == 0.0:
            return np.nan, np.nan
        if weight < 1e-60:  # the entries are growing as fast as the weight shrinks
            for column in range(pivot + 1, size):
                row[column] *= np.sqrt(weight)
            weight, leverage = 1.0, np.nan
    error = row[size - 1]
    upper[size - 1, size - 1] += weight * error * error
    return (error if leverage == leverage else np.nan), leverage


@kernel
def absorb_rows(factor: Factor, rows: Floats, weights: Floats) -> None:
    row = np.empty(rows.shape[1])
    for index in range(len(rows)):
        if weights[index] > 0:
            for column in range(len(row)):
                row[column] = rows[index, column]
            absorb(factor, row, weights[index])


@uncounted
def probe(factor: Factor, row: Floats) -> tuple[float, float, bool]:
    """x·w and the leverage x (XᵀX)⁻¹ x = Σ zᵢ² / Dᵢ, where Uᵀ z = x. Destroys `row`.

    The flag says that x lies outside the span of the rows so far, so that x·w depends on
    which of the least-squares solutions w is.
    """
    upper, size = factor.upper, len(factor.norms)
    row[size - 1] = 0.0
    typical = factor.tally.weight / max(factor.tally.count, 1e-300)
    leverage, novel = 0.0, False
    for pivot in range(size - 1):
        entry = row[pivot]
        if entry == 0.0:
            continue
        if upper[pivot, pivot] == 0.0:
            novel = novel or not _is_round_off(factor, pivot, typical * entry * entry)
            continue
        leverage += entry * entry / upper[pivot, pivot]
        for later in range(np.uint64(pivot + 1), np.uint64(size)):
            row[later] -= entry * upper[pivot, later]
    return 0.0 - row[size - 1], leverage, novel


@uncounted
def fade(factor: Factor, decay: float) -> None:
    """Scale every past sample's weight: D' = decay D. Norms stay, because past round-off does."""
    for pivot in range(len(factor.norms)):
        factor.upper[pivot, pivot] = _faded(factor.upper[pivot, pivot], decay)
    tally = factor.tally
    tally.count, tally.weight = _faded(tally.count, decay), _faded(tally.weight, decay)
    tally.log_weight = _faded(tally.log_weight, decay)


@inlined
def _faded(value: float, decay: float) -> float:
    return value * decay if abs(value) > NEGLIGIBLE else value
