"""Find the core: the majority of the rows that lies tightest around one plane.

Each start is settled into a set that agrees with its own fit and noise level. Comparing trimmed
squares instead would favour a plane through a tight cluster of outliers.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy

from rillfit.arrays import Floats, Mask
from rillfit.fits.robust import subsets

NORMAL = NormalDist()
NORMAL_MEDIAN = 0.6745  # of |z|
CUTOFF = 2.5
# The variance of a standard normal within the cutoff.
KEPT_VARIANCE = 1 - 2 * CUTOFF * NORMAL.pdf(CUTOFF) / (2 * NORMAL.cdf(CUTOFF) - 1)
# Noise below this share of a plane's terms is round-off.
PRECISION = 1e-9
CONCENTRATION_STEPS = 2
SETTLING_STEPS = 12
# A search tries a subset of the sets that exist: about this power of their number.
SEARCHED = 0.6
# Leaving out a tenth of the rows as near misses must lower the noise by 5% to be worth it.
DOUBT_COST = 0.5
REMOTE_SHARE = 0.01
FEWEST_STRAYS = 3
BLIND = 1e6  # the leverage of a row that lies outside the span of a set
SPANNING_STEPS = 8  # more settle more such directions, and each is a fit of all rows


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
        errors = np.sqrt(variances.clip(1e-9)) * self.noises[:, None]
        return np.asarray(np.abs(self.residuals) / errors)

    def cutoffs(self) -> Floats:
        """As unlikely as CUTOFF, for a noise level that is itself an estimate."""
        return np.asarray(scipy.special.stdtrit(self.freedom, NORMAL.cdf(CUTOFF)))

    def agreeing(self) -> tuple[Mask, Floats]:
        """The rows in each band, and how many band widths out every row is.

        A remote row gets little allowance for its leverage, and none if it may be a stray.
        A plane through a tight cluster is thereby left with the cluster alone, a minority.
        """
        deviations = self.deviations((2 * (self.sizes / self.freedom - 1))[:, None])
        widths = deviations / self.cutoffs()[:, None]
        remote = remote_among(self.leverages, self.members, self.sizes - self.freedom)
        widths[strays(remote, widths)] += 1
        return widths <= 1, widths

    def costs(self) -> Floats:
        """Low for a set that is tight, and that owes little of it to leaving out near misses."""
        near = self.deviations() < 2 * CUTOFF * self.flattery()[:, None]
        doubtful = np.sum(near & ~self.members, axis=1)
        share = doubtful / self.members.shape[1]
        return np.asarray(np.log(self.noises * self.flattery(doubtful)) + DOUBT_COST * share)

    def flattery(self, most_left_out: Floats | float = np.inf) -> Floats:
        """By what factor picking the tightest of many sets may understate the noise."""
        count = self.members.shape[1]
        picks = np.minimum(count - self.sizes, self.sizes - self.freedom).clip(0, most_left_out)
        log_sets = -np.log(count + 1) - scipy.special.betaln(count - picks + 1, picks + 1)
        luck = np.exp(-np.minimum(SEARCHED * log_sets, 600)) / 2
        least_squares = 2 * scipy.special.gammaincinv(self.freedom / 2, luck)
        return np.asarray(np.sqrt(self.freedom / least_squares))


def remote_among(leverages: Floats, members: Mask, ranks: Floats | int) -> Mask:
    """The rows further out than nearly every member would be, were the features normal."""
    ordered = np.sort(np.where(members, leverages, np.inf))
    medians = ordered[np.arange(len(ordered)), np.count_nonzero(members, axis=1) // 2]
    ranks = np.maximum(ranks - 1, 1e-3)
    far, usual = (1 + scipy.special.chdtri(ranks, share) for share in (REMOTE_SHARE, 0.5))
    return np.asarray(leverages > (far / usual * medians)[:, None])


def strays(remote: Mask, widths: Floats, caution: int = 1) -> Mask:
    """The remote rows, if so many lie beside a band that those in it may be there by luck.

    It must be far more than among the other rows, or these are just the usual outliers.
    """
    inside = widths <= 1
    beside = (widths <= 3) & ~inside
    usual_odds = np.sum(beside & ~remote, axis=1) / np.sum(inside & ~remote, axis=1).clip(1)
    expected = np.sum(inside & remote, axis=1) * np.maximum(1 / 4, 2 * usual_odds)
    lucky = np.sum(beside & remote, axis=1) >= caution * np.maximum(FEWEST_STRAYS, expected)
    return np.asarray(remote & lucky[:, None])


def fit(rows: Floats, members: Mask, least_noise: float) -> Cores:
    planes, residuals, leverages = subsets.diagnose(rows, members)
    inside = leverages * members
    sizes, ranks = np.count_nonzero(members, axis=1).astype(float), inside.sum(axis=1)
    # Counted by leverage, a tight cluster has the say of one dimension, however many its rows.
    votes = np.minimum(inside, (ranks / sizes.clip(1))[:, None])
    squares = np.vecdot(votes * residuals, residuals)
    variances = squares / (votes.sum(axis=1) - np.vecdot(votes, inside)).clip(1e-9)
    floors = least_noise + PRECISION * np.abs(planes).sum(axis=1)
    noises = np.maximum(np.sqrt(variances / KEPT_VARIANCE), floors)
    return Cores(members, planes, residuals, leverages, sizes, (sizes - ranks).clip(1), noises)


def spanning(rows: Floats, best: Cores, least_noise: float) -> Cores:
    """A set finds no fault with rows outside its span, so it takes in a typical one of them."""
    for _ in range(SPANNING_STEPS):
        outside = np.flatnonzero(best.leverages[0] > BLIND)
        outside = outside[best.deviations()[0, outside] <= CUTOFF] if len(outside) else outside
        if len(outside) < 2:
            break
        members, order = best.members.copy(), np.argsort(np.abs(best.residuals[0, outside]))
        members[0, outside[order[(len(order) - 1) // 2]]] = True
        best = fit(rows, members, least_noise)
    return best


def tightest(rows: Floats, members: Mask, majority: int, least_noise: float) -> Cores:
    """Settle every start in `members`, and return the best one alone."""
    for _ in range(CONCENTRATION_STEPS):
        planes = subsets.planes_of(subsets.grams(rows, _distinct(members)))
        members = subsets.lowest(np.abs(planes @ rows.T), majority)
    for _ in range(SETTLING_STEPS):
        cores = fit(rows, _distinct(members), least_noise)
        members, widths = cores.agreeing()
        minority = np.count_nonzero(members, axis=1) < majority
        members[minority] = subsets.lowest(widths[minority], majority)
        if np.array_equal(members, cores.members):
            break
    best = int(np.lexsort((cores.costs(), minority))[0])
    return Cores._make(part[best : best + 1] for part in cores)


def _distinct(members: Mask) -> Mask:
    return np.array(list({row.tobytes(): row for row in members}.values()))
