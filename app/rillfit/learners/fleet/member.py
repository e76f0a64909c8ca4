"""One member's summary, and the fit that it gives when drawn toward the population's.

A member's weights are w ~ N(μ, τ Σ) and its noise has variance σ². Its own τ and σ² have
inverse-gamma priors, so a member that is unlike the rest is soon left to its own least squares.
"""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.compiled import inlined, shared
from rillfit.linalg.solutions import clear
from rillfit.state import Record, Records

# The departures are Student's t. More degrees of freedom pool alike members a little better,
# and pull harder on an odd one.
REACH_DOF = 4.0
SETTLED, MOST_STEPS = 1.5, 8  # a nearer ratio takes more solves, and predicts no better
MOST_NOISINESS = 5.0  # more suits a very large member sooner, and misjudges a far but quiet one
LEANING = 9.0  # a χ²; less sets a member free sooner, and more often by chance
ROUND_OFF = 1e-14
LEAST, MOST = 1e-150, 1e150


class Standing(Record):
    count: float  # the rows, after forgetting
    noise: float  # σ², or 0 before the first estimate
    reach: float  # τ


class Noise(Record):
    """The prior of the members' σ²."""

    variance: float
    dof: float


class Columns(NamedTuple):
    """Those that members depart in. The first is the intercept, inactive if there is none."""

    centres: Floats  # a population's intercept is its fit here
    scales: Floats
    firsts: Floats  # the values in the fleet's first row
    changes: Floats  # how many rows have had another
    active: Floats  # 0 for a column that has not varied, or that a fit dropped; else 1


class Populations(NamedTuple):
    """The first axis counts the fleet's fits, each of which forgets in its own way."""

    means: Floats  # μ
    doubts: Floats  # the covariance of that estimate
    covariances: Floats  # Σ
    precisions: Floats  # Σ⁻¹
    noises: Records[Noise]

    @classmethod
    def blank(cls, fits: int, size: int) -> "Populations":
        noises = Noise.many(fits)
        noises["variance"] = noises["dof"] = 1.0
        doubts, covariances, precisions = np.tile(np.eye(size), (3, fits, 1, 1))
        return cls(np.zeros((fits, size)), doubts, covariances, precisions, noises)

    def widened(self, size: int) -> "Populations":
        fits, old = self.means.shape
        wider = self.blank(fits, size)._replace(noises=self.noises)
        wider.means[:, :old] = self.means
        for new, known in zip(wider[1:4], self[1:4], strict=True):
            new[:, :old, :old] = known
        return wider


class Member(NamedTuple):
    """One member in one fit.

    `moments` is a lower triangle over [1, y, x], by rows. Its first column has the total weight
    and the means, and the rest the products about those means, which keep their digits.
    """

    fit: int
    moments: Floats
    standing: Standing


class Posterior(NamedTuple):
    """Room for the work of `settle`."""

    solved: Floats  # the covariance of the weights, with w − μ as one more column
    products: Floats  # of the active columns, with the target's as one more column
    shifts: Floats  # the member's means, less the centres
    scores: Floats  # each column's product with the residuals, and then the total weight
    work: Floats

    @classmethod
    def blank(cls, size: int) -> "Posterior":
        room = np.zeros((2 * size + 4, size + 1))
        return cls(room[4:][:size], room[4:][size:], room[0, :size], room[1], room[2:4])


class Settled(NamedTuple):
    noise: float  # this and the next are what the posterior was solved with
    reach: float
    misfit: float
    dof: float
    next_noise: float
    next_reach: float


def cells(size: int) -> int:
    return (size + 1) * (size + 2) // 2


def shift_moments(moments: Floats, matrix: Floats) -> None:
    """Each member's rows of X become themselves times the matrix."""
    size = len(matrix) + 1
    whole, (rows, columns) = np.eye(size), np.tril_indices(size)
    others = np.delete(np.arange(size), 1)  # than the target
    whole[np.ix_(others, others)] = matrix
    for some in np.array_split(moments, len(moments) // 4096 + 1):
        full = np.zeros((*some.shape[:2], size, size))
        full[..., rows, columns] = full[..., columns, rows] = some
        used = full[..., 0, :1] > 0
        full[..., 1:, 0] = (full[..., 1:, 0] @ whole[1:, 1:] + whole[0, 1:]) * used
        full[..., 1:, 1:] = whole[1:, 1:].T @ full[..., 1:, 1:] @ whole[1:, 1:]
        some[:] = full[..., rows, columns]


@inlined
def take_row(moments: Floats, x: Floats, target: float, weight: float, gaps: Floats) -> None:
    """Welford's update (1962). Without an intercept, x[0] is 0 and so are the means."""
    total = moments[0] + weight * x[0]
    share = weight / total if x[0] else 0.0
    left = weight * moments[0] / total if x[0] else weight
    moments[0], start = total, 1
    for i in range(1, len(x) + 1):
        gaps[i - 1] = (target if i == 1 else x[i - 1]) - moments[start]
        moments[start] += share * gaps[i - 1]
        for j in range(i):
            moments[start + 1 + j] += left * gaps[i - 1] * gaps[j]
        start += i + 1


@inlined
def fade(member: Member, size: int, decay: float, wander: float) -> None:
    """Scale the past by `decay`, and let the level take a random step of variance σ² `wander`."""
    moments, start = member.moments, 1
    member.standing.count *= decay
    moments[0] = decay * moments[0] / (1.0 + decay * moments[0] * wander)
    for i in range(1, size + 1 if decay < 1.0 else 0):
        for j in range(start + 1, start + 1 + i):
            moments[j] = moments[j] * decay if abs(moments[j]) > LEAST else 0.0
        start += i + 1


@shared
def sweep(system: Floats, work: Floats) -> None:
    """Turn [A b] into [A⁻¹ A⁻¹b] in place, for a positive definite A (Goodnight 1979).

    It reads the upper triangle, and needs two rows to work in. Unsigned indices are quicker.
    """
    size, width, floors, row = np.uint64(len(system)), np.uint64(system.shape[1]), work[0], work[1]
    for pivot in range(size):
        floors[pivot] = ROUND_OFF * abs(system[pivot, pivot])
    for pivot in range(size):
        inverse = 1.0 / max(system[pivot, pivot], floors[pivot])
        for j in range(pivot):
            row[j] = system[j, pivot]
        for j in range(np.uint64(pivot), width):
            row[j] = system[pivot, j]
        for i in range(size):
            factor = row[i] * inverse
            for j in range(np.uint64(i), width):
                system[i, j] -= factor * row[j]
        for j in range(pivot):
            system[j, pivot] = row[j] * inverse
        for j in range(np.uint64(pivot), width):
            system[pivot, j] = row[j] * inverse
        system[pivot, pivot] = -inverse
    for i in range(size):
        for j in range(np.uint64(i), size):
            system[i, j] = system[j, i] = -system[i, j]


@shared
def settle(
    populations: Populations, columns: Columns, member: Member, posterior: Posterior
) -> Settled:
    """Solve (G/σ² + Σ⁻¹/τ)(w − μ) = (b − G μ)/σ², and move σ² and τ to their fixed point:

        τ = (ν + (w − μ)ᵀ Σ⁻¹ (w − μ)) / (ν + γ),   σ² = (ν' σ₀² √τ + misfit) / (ν' + n − γ)

    γ counts the weights that the member's own rows determine (MacKay 1992).
    """
    prior, standing = populations.noises[member.fit], member.standing
    precision, solved = populations.precisions[member.fit], posterior.solved
    noise, reach = (standing.noise, standing.reach) if standing.noise else (prior.variance, 1.0)
    size = len(solved)
    _unpack(columns, member.moments, posterior)
    for step in range(MOST_STEPS):
        misfit = _solve(populations, member, posterior, noise, reach)
        distance = shrunk = 0.0
        for i in range(size):
            along = 0.0
            for j in range(size):
                along += precision[i, j] * solved[j, size]
                shrunk += precision[i, j] * solved[i, j]
            distance += along * solved[i, size]
        if not abs(distance) + abs(shrunk) + misfit < np.inf:
            for i in range(size):
                clear(solved[i])
            return Settled(noise, reach, 0.0, 0.0, prior.variance, 1.0)
        determined = min(max(size - shrunk / reach, 0.0), standing.count)
        dof = standing.count - determined
        next_reach = min((REACH_DOF + max(distance, 0.0)) / (REACH_DOF + determined), MOST)
        expected = prior.dof * prior.variance * noisiness(next_reach)
        next_noise = min(max((expected + misfit) / (prior.dof + dof), LEAST), MOST)
        if step == MOST_STEPS - 1 or (_is_near(next_noise, noise) and _is_near(next_reach, reach)):
            break
        noise, reach = next_noise, next_reach
    next_reach = min(max(next_reach, _reach_wanted(precision, posterior, noise)), MOST)
    return Settled(noise, reach, misfit, dof, next_noise, next_reach)


@inlined
def noisiness(reach: float) -> float:
    """A member that departs further is mostly a larger one, with more noise."""
    return float(min(np.sqrt(reach), MOST_NOISINESS))


@inlined
def _reach_wanted(precision: Floats, posterior: Posterior, noise: float) -> float:
    """A member far from the rest can pass for a noisy one, and the fixed point would keep it so.

    Its residuals then still lean on some column. This is the τ that would let that weight go.
    """
    wanted, products, shifts = 0.0, posterior.products, posterior.shifts
    for i in range(len(shifts)):
        score, squares = posterior.scores[i], products[i, i] if i else posterior.scores[-1]
        if squares > 0.0 and score * score > LEANING * noise * squares:
            across = shifts[i] * precision[0, 0] - 2 * precision[0, i]
            moved = precision[i, i] + shifts[i] * across
            wanted = max(wanted, (score / squares) ** 2 * moved / REACH_DOF)
    return wanted


@inlined
def _is_near(one: float, other: float) -> bool:
    return one < SETTLED * other and other < SETTLED * one


@inlined
def _unpack(columns: Columns, moments: Floats, posterior: Posterior) -> None:
    products, active, size, start = posterior.products, columns.active, len(columns.active), 3
    for i in range(1, size):
        posterior.shifts[i] = active[i] * (moments[start] - columns.centres[i])
        products[i, size] = active[i] * moments[start + 1]
        for j in range(1, i + 1):
            products[i, j] = products[j, i] = active[i] * active[j] * moments[start + 1 + j]
        start += i + 2


@inlined
def _solve(
    populations: Populations, member: Member, posterior: Posterior, noise: float, reach: float
) -> float:
    """Returns the misfit. It works with the intercept at the member's means, then moves it back."""
    mean, precision = populations.means[member.fit], populations.precisions[member.fit]
    solved, products, shifts, scores, work = posterior
    weight, size, data, prior = member.moments[0], len(solved), 1.0 / noise, 1.0 / reach
    gap = member.moments[1] - mean[0]
    for i in range(size):
        across, left = precision[0, i] - shifts[i] * precision[0, 0], products[i, size]
        for j in range(size):
            moved = precision[i, j] - shifts[i] * precision[0, j] - shifts[j] * across
            solved[i, j] = prior * moved + data * products[i, j]
            left -= products[i, j] * mean[j]
        solved[i, size] = data * left
        gap -= shifts[i] * mean[i]
    solved[0, 0] += data * weight
    solved[0, size] = data * weight * gap
    sweep(solved, work)
    scores[0], scores[size] = weight * (gap - solved[0, size]), weight
    misfit = member.moments[2] + scores[0] * (gap - solved[0, size])
    for i in range(1, size):
        score = products[i, size]
        for j in range(1, size):
            score -= products[i, j] * (mean[j] + solved[j, size])
        scores[i] = score
        misfit -= (score + products[i, size]) * (mean[i] + solved[i, size])
    for i in range(1, size):
        for j in range(size + 1):
            solved[0, j] -= shifts[i] * solved[i, j]
    for i in range(1, size):
        solved[i, 0] = solved[0, i]
        solved[0, 0] -= shifts[i] * solved[0, i]
    return float(max(misfit, ROUND_OFF * member.moments[2]))
