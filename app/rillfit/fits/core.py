"""Find the core: the majority of rows that lie tightest around one plane, with no threshold.

Many starts are each settled into a set that agrees with its own fit and noise level. Trimmed
squares alone would not do: they prefer a plane through a tight cluster of outliers.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from rillfit.arrays import Floats, Mask
from rillfit.fits import subsets

CUTOFF = 2.5
# The variance of a standard normal within the cutoff.
KEPT_VARIANCE = special.chdtr(3, CUTOFF**2) / special.chdtr(1, CUTOFF**2)
CONCENTRATION_STEPS = 2
SETTLING_STEPS = 12
GAMMA = 0.5
LAMBDA = 1.0
CAP = 2.0
TT = 1


class Cores(NamedTuple):
    """Candidate sets of rows, each with its fit. The arrays' first axis is the candidate."""

    members: Mask
    residuals: Floats
    leverages: Floats
    scales: Floats
    freedom: Floats
    planes: Floats

    def deviations(self, most_leverage: Floats | float = math.inf) -> Floats:
        """Each row's error under the fit of the other members, in its own standard errors."""
        outside = 1 + np.minimum(self.leverages, most_leverage)
        variances = np.where(self.members, np.maximum(1 - self.leverages, 1e-3), outside)
        return np.asarray(np.abs(self.residuals) / (np.sqrt(variances) * self.scales[:, None]))


def fit_cores(rows: Floats, members: Mask, least_scale: float) -> Cores:
    products = subsets.grams(rows, members)
    planes = subsets.planes_of(products)
    residuals = planes @ rows.T
    leverages = subsets.leverages(rows, products)
    inside = leverages * members
    sizes, ranks = members.sum(axis=1), inside.sum(axis=1)
    # Counted by leverage, a tight cluster has the say of one dimension, however many rows.
    votes = np.minimum(inside, (ranks / sizes)[:, None]) + 1e-9 * members
    squares = np.sum(votes * residuals**2, axis=1)
    variances = squares / np.maximum(np.sum(votes * (1 - inside), axis=1), 1e-9)
    scales = np.maximum(np.sqrt(variances), least_scale)
    return Cores(members, residuals, leverages, scales, np.maximum(sizes - ranks, 1), planes)


def settle(rows: Floats, members: Mask, majority: int, least_scale: float, steps: int) -> Cores:
    """Refit and reselect until no set changes. Sets that meet are merged."""
    for _ in range(steps):
        cores = fit_cores(rows, members, least_scale)
        sizes = members.sum(axis=1)
        # An unusual row earns no allowance for being unusual.
        deviations = cores.deviations((CAP * (sizes - cores.freedom) / cores.freedom)[:, None])
        members = deviations <= -special.stdtrit(cores.freedom * TT, special.ndtr(-CUTOFF))[
            :, None
        ] / math.sqrt(KEPT_VARIANCE)
        short = members.sum(axis=1) < majority
        if short.any():
            members[short] = subsets.lowest(deviations[short], majority)
        if np.array_equal(members, cores.members):
            break
        members = _distinct(members)
    return cores


def search(
    rows: Floats, majority: int, least_scale: float, trials: int, rng: np.random.Generator
) -> Cores:
    count, width = rows.shape
    each = int(np.clip(1e8 // (count * width**2), 1, 4))
    members = np.concatenate(
        [
            _random_starts(rows, majority, trials, each, rng),
            _shape_starts(rows, majority, each, rng),
        ]
    )
    for _ in range(CONCENTRATION_STEPS):
        planes = subsets.planes_of(subsets.grams(rows, members))
        members = _distinct(subsets.lowest(np.abs(planes @ rows.T), majority))
    cores = settle(rows, members, majority, least_scale, SETTLING_STEPS)
    best = int(np.argmin(_costs(cores)))
    return Cores._make(part[best : best + 1] for part in cores)


def _costs(cores: Cores) -> Floats:
    count = cores.members.shape[1]
    sizes = cores.members.sum(axis=1)
    picks = np.minimum(count - sizes, sizes - cores.freedom)
    log_choices = -np.log(count + 1) - special.betaln(count - picks + 1, picks + 1)
    luck = np.exp(-np.minimum(GAMMA * log_choices, 600)) / 2
    flattery = 2 * special.gammaincinv(cores.freedom / 2, luck) / cores.freedom
    return np.asarray(np.log(cores.scales / np.sqrt(flattery)) - LAMBDA * sizes / count)


def _random_starts(
    rows: Floats, majority: int, trials: int, keep: int, rng: np.random.Generator
) -> Mask:
    """The rows nearest those minimal fits that have the least median error."""
    picks = rng.integers(len(rows), size=(trials, rows.shape[1] - 1))
    errors = np.abs(subsets.planes_through(rows, picks) @ rows.T)
    medians = np.partition(errors, majority - 1)[:, majority - 1]
    return subsets.lowest(errors[np.argsort(medians)[:keep]], majority)


def _shape_starts(rows: Floats, majority: int, each: int, rng: np.random.Generator) -> Mask:
    """All rows, the central ones, and those least like a random row, which may be in a cluster."""
    white = rows @ subsets.whiteners(rows.T @ rows)
    clipped = np.clip(rows, -3, 3)
    distances = [np.zeros(len(rows))]
    for view in (rows, rows[:, :-1], white):
        distances.append(np.sum(view**2, axis=1))
    for view in (clipped, white):
        centred = view - view.mean(axis=0)
        likeness = centred[rng.integers(len(rows), size=each)] @ centred.T
        for _ in range(3):
            likeness = (~subsets.lowest(likeness, majority) @ centred) @ centred.T
        distances.extend(likeness)
    return subsets.lowest(np.array(distances), majority)


def _distinct(members: Mask) -> Mask:
    return np.array(list({row.tobytes(): row for row in members}.values()))
