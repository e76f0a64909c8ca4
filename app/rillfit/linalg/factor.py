"""The triangular factor of [X y], updated by Givens rotations free of square roots."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Mask
from rillfit.compiled import inlined, kernel, shared, uncounted, viewing
from rillfit.state import Record

# An entry under 1e-11 of its column's norm is round-off, and must not open a pivot.
ROUND_OFF = 1e-22
NEGLIGIBLE = 1e-120
# Rounding can move a value by this share of its size, with a margin of four to eight times.
GRAIN = 2 * np.finfo(float).eps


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
    grains: Floats  # how far rounding may have moved each column's values before they were shifted
    tally: Tally

    @classmethod
    def blank(cls, grains: Floats) -> "Factor":
        size = len(grains) + 1
        return cls(np.zeros((size, size)), np.zeros(size), grains, Tally.one())

    @classmethod
    def of_samples(
        cls, grains: Floats, rows: Floats, weights: Floats, fading: Floats | float = 1.0
    ) -> "Factor":
        """Of rows of [X y], whose weights forgetting has multiplied by `fading`."""
        factor, left = cls.blank(grains), weights * fading
        absorb_rows(factor, np.ascontiguousarray(rows), left)
        counted, tally = left[left > 0], factor.tally
        tally.rows, tally.count = len(counted), np.sum(fading * (weights > 0))
        tally.weight, tally.log_weight = counted.sum(), np.log(counted).sum()
        return factor

    def remade(self, rows: Floats) -> "Factor":
        """Of a few rows that stand for the same samples."""
        factor = Factor.blank(self.grains)
        factor.add(rows, self.tally)
        return factor

    @property
    def width(self) -> int:
        return len(self.norms) - 1

    @property
    def misfit(self) -> float:
        return float(self.upper[-1, -1])

    def add(self, rows: Floats, tally: Tally) -> None:
        """Rows that stand for the samples counted in `tally`, and hold the rounding of all."""
        coarser = self._replace(grains=self.grains * np.sqrt(tally.weight))
        absorb_rows(coarser, np.ascontiguousarray(rows), np.ones(len(rows)))
        _count_in(self.tally, tally)

    def grown(self, grains: Floats) -> "Factor":
        """A copy, with all-zero columns before the target's."""
        old, wider = self.width, Factor.blank(grains)
        wider.upper[:old, :old] = self.upper[:old, :old]
        wider.upper[:old, -1], wider.upper[-1, -1] = self.upper[:old, -1], self.misfit
        wider.norms[:old], wider.norms[-1] = self.norms[:old], self.norms[-1]
        _count_in(wider.tally, self.tally)
        wider.tally.rank = self.tally.rank
        return wider

    def copy(self) -> "Factor":
        return self.grown(self.grains)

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
        moved = self.remade(rows)
        moved.upper[-1, -1] = misfit**2
        return moved

    def freed(self, columns: Mask) -> "Factor":
        """With all that it knew of these columns' weights marginalised out."""
        rows, count = self.triangle(), np.count_nonzero(columns)
        nuisance = rows[:, :-1][:, columns]
        rows[:, :-1] *= ~columns
        # Taken from the bottom up, each row soon meets an empty pivot, so this is O(d²).
        wider = self._replace(grains=np.append(self.grains[columns], self.grains))
        joint = wider.remade(np.hstack([nuisance, rows])[::-1])
        rest = self.remade(joint.triangle()[count:, count:])
        rest.norms[:] = self.norms * np.append(~columns, True)
        return rest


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


@shared
def back_substitute(factor: Factor, column: int, out: Floats) -> None:
    """Regress column c on those before it: wᵢ = Uᵢc − Σ Uᵢₖ wₖ. Dependent columns get 0."""
    for pivot in range(len(out) - 1, -1, -1):
        total = 0.0
        if pivot < column and factor.upper[pivot, pivot] > 0.0:
            total = factor.upper[pivot, column]
            for later in range(np.uint64(pivot + 1), np.uint64(column)):
                total -= factor.upper[pivot, later] * out[later]
        out[pivot] = total


@inlined
def _is_round_off(factor: Factor, column: int, energy: float, weight: float) -> bool:
    """Whether rounding explains what a row of this weight has left in a column."""
    own = ROUND_OFF * factor.norms[column] + weight * factor.grains[column] ** 2 + NEGLIGIBLE
    return bool(energy <= own or energy <= own + _inherited_noise(factor, column, weight))


@viewing
def _inherited_noise(factor: Factor, column: int, weight: float) -> float:
    """Σ βₖ² noiseₖ, where β regresses the column on those before it, each with its rounding."""
    slopes, noise = np.empty(column), 0.0
    back_substitute(factor, column, slopes)
    for k in range(column):
        noise += slopes[k] ** 2 * (weight * factor.grains[k] ** 2 + GRAIN**2 * factor.norms[k])
    return noise


@shared
def absorb(factor: Factor, row: Floats, weight: float) -> tuple[float, float]:
    """Rotate `row` = [x y] into the factor (Gentleman 1973), leaving w xᵢ² in it. At each pivot i:

        D'ᵢ = Dᵢ + w xᵢ²,   U'ᵢₖ = (Dᵢ Uᵢₖ + w xᵢ xₖ) / D'ᵢ,   x'ₖ = xₖ − xᵢ Uᵢₖ,   w' = w Dᵢ / D'ᵢ

    Returns y - x·w and x (XᵀX)⁻¹ x from before the update, which hold only if no pivot
    was empty; NaN if the row was too extreme to keep them. A negative weight takes a row out.
    """
    upper, size = factor.upper, len(factor.norms)
    for column in range(size):
        factor.norms[column] += weight * row[column] * row[column]
    given, leverage = weight, 0.0
    for pivot in range(size - 1):
        entry = row[pivot]
        if entry == 0.0:
            continue
        before, energy = upper[pivot, pivot], weight * entry * entry
        if before == 0.0:
            if given < 0.0 or _is_round_off(factor, pivot, energy, given):
                row[pivot] = 0.0
                continue
            factor.tally.rank += 1
        after = before + energy
        keep, gain = before / after, weight * entry / after
        leverage += entry * entry / before
        upper[pivot, pivot], row[pivot] = after, energy
        # Unsigned indices let the loop vectorise.
        for later in range(np.uint64(pivot + 1), np.uint64(size)):
            value, unit = row[later], upper[pivot, later]
            row[later] = value - entry * unit
            upper[pivot, later] = keep * unit + gain * value
        weight *= keep
        if weight == 0.0:
            for column in range(pivot + 1, size):
                row[column] = 0.0
            return np.nan, np.nan
        if 0.0 < weight < 1e-60:  # the entries are growing as fast as the weight shrinks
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
            energy = entry * entry / (1.0 / typical + leverage)
            novel = novel or not _is_round_off(factor, pivot, energy, typical)
            continue
        leverage += entry * entry / upper[pivot, pivot]
        for later in range(np.uint64(pivot + 1), np.uint64(size)):
            row[later] -= entry * upper[pivot, later]
    return 0.0 - row[size - 1], leverage, novel


@shared
def fade(factor: Factor, decay: float) -> None:
    """Scale every past sample's weight: D' = decay D.

    An empty pivot's norm stays, because the round-off in its column does.
    """
    for pivot in range(len(factor.norms)):
        if factor.upper[pivot, pivot] > 0.0:
            factor.upper[pivot, pivot] = faded(factor.upper[pivot, pivot], decay)
            factor.norms[pivot] = faded(factor.norms[pivot], decay)
    tally = factor.tally
    tally.count, tally.weight = faded(tally.count, decay), faded(tally.weight, decay)
    tally.log_weight = faded(tally.log_weight, decay)


@inlined
def faded(value: float, decay: float) -> float:
    return value * decay if abs(value) > NEGLIGIBLE else value
