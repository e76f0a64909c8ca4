"""Find the core: the majority of the rows that lies tightest around one plane.

Each start is settled into a set that agrees with its own fit and noise level. Comparing trimmed
squares instead would favour a plane through a tight cluster of outliers.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from rillfit.arrays import Floats, Mask
from rillfit.fits.robust import subsets

CUTOFF = 2.5
# The variance of a standard normal within the cutoff.
KEPT_VARIANCE = special.chdtr(3, CUTOFF**2) / special.chdtr(1, CUTOFF**2)
# Noise below this share of a plane's terms is round-off.
PRECISION = 1e-9
CONCENTRATION_STEPS = 2
SETTLING_STEPS = 12
GAMMA=0.7
LAMBDA=1.0
CAP=2.0


class Cores(NamedTuple):
    """Sets of rows, each with its fit. The first axis of every array counts the sets."""

    members: Mask
    planes: Floats
    residuals: Floats
    leverages: Floats
    sizes: Floats
    freedom: Floats
    noises: Floats

    def deviations(self, most_leverage: Floats | float = np.inf) -> Floats:
        """Each row's error under the fit of the other members, in its own standard errors."""
        # A member's residual has variance 1 − leverage, and an outsider's 1 + leverage.
        variances = np.minimum(self.leverages * (1.0 - 2.0 * self.members), most_leverage) + 1
        return np.abs(self.residuals) / np.sqrt(variances.clip(1e-9) * self.noises[:, None] ** 2)

    def agreeing(self) -> tuple[Mask, Floats]:
        """The rows within the cutoff. A remote row gets no more allowance than a usual one."""
        deviations = self.deviations((CAP * (self.sizes / self.freedom - 1))[:, None])
        cutoffs = special.stdtrit(self.freedom, special.ndtr(CUTOFF))
        return deviations <= cutoffs[:, None], deviations

    def flattery(self) -> Floats:
        """By what factor picking the tightest of many sets may understate the noise."""
        count = self.members.shape[1]
        picks = np.minimum(count - self.sizes, self.sizes - self.freedom)
        log_sets = -np.log(count + 1) - special.betaln(count - picks + 1, picks + 1)
        luck = np.exp(-np.minimum(GAMMA * log_sets, 600)) / 2
        return np.asarray(np.sqrt(self.freedom / (2 * special.gammaincinv(self.freedom / 2, luck))))


def fit(rows: Floats, members: Mask, least_noise: float) -> Cores:
    planes, residuals, leverages = subsets.diagnose(rows, members)
    inside = leverages * members
    sizes, ranks = np.count_nonzero(members, axis=1).astype(float), inside.sum(axis=1)
    # Counted by leverage, a tight cluster has the say of one dimension, however many its rows.
    votes = np.minimum(inside, (ranks / sizes)[:, None])
    squares = np.vecdot(votes * residuals, residuals)
    variances = squares / (votes.sum(axis=1) - np.vecdot(votes, inside)).clip(1e-9)
    floors = least_noise + PRECISION * np.abs(planes).sum(axis=1)
    noises = np.maximum(np.sqrt(variances / KEPT_VARIANCE), floors)
    return Cores(members, planes, residuals, leverages, sizes, (sizes - ranks).clip(1), noises)


def tightest(rows: Floats, members: Mask, majority: int, least_noise: float) -> Cores:
    """Settle every start in `members`, and return the best one alone."""
    for _ in range(CONCENTRATION_STEPS):
        planes = subsets.planes_of(subsets.grams(rows, _distinct(members)))
        members = subsets.lowest(np.abs(planes @ rows.T), majority)
    for _ in range(SETTLING_STEPS):
        cores = fit(rows, _distinct(members), least_noise)
        members, deviations = cores.agreeing()
        minority = np.count_nonzero(members, axis=1) < majority
        members[minority] = subsets.lowest(deviations[minority], majority)
        if np.array_equal(members, cores.members):
            break
    costs = np.log(cores.noises * cores.flattery()) - LAMBDA*cores.sizes / len(rows)
    best = int(np.lexsort((costs, minority))[0])
    return Cores._make(part[best : best + 1] for part in cores)


def _distinct(members: Mask) -> Mask:
    return np.array(list({row.tobytes(): row for row in members}.values()))
