"""Tell inliers from outliers when no threshold is given."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from rillfit.arrays import Floats, Mask
from rillfit.fits.robust import core, levels, starts, subsets

SEARCH_ROWS = 600
CHECK_ROWS = 4_000
# Rows are rejected while outliers outnumber the clean rows expected that far out by this much.
ODDS = 20
# Outliers that crowd just beyond the cutoff are inside it too, so it pays to be stricter.
CROWD = 4
CROWDED_ODDS = 2
# In a small sample, rejecting even one good row is costly: all stay unless chance is ruled out.
SMALL_SAMPLE = 100
SIGNIFICANCE = 0.03
# The share of rows off the median target when that is a spike, and not a constant with outliers.
SPIKE_REST = (0.2, 0.53)
SPIKE_REACH = 20


class Verdict(NamedTuple):
    inliers: Mask
    threshold: float


class Judge(NamedTuple):
    sparse: Mask
    least_noise: float
    trials: int
    rng: np.random.Generator

    def verdict(self, rows: Floats) -> Verdict:
        varied = rows[:, -1] != 0
        if SPIKE_REST[0] <= varied.mean() <= SPIKE_REST[1]:
            return self._around_spike(rows, varied)
        best = self.find_core(rows)
        deviations = best.deviations()[0]
        cutoff = _cutoff(best, deviations)
        inliers = (deviations <= cutoff) & ~self._strays(rows, deviations / cutoff)
        return Verdict(inliers, float(cutoff * best.noises[0]))

    def _around_spike(self, rows: Floats, varied: Mask) -> Verdict:
        """Rows that share one target would pass for a flawless core, so fit the others.

        Unless that fit explains the spike too, no plane says what is usual: only wild rows go.
        """
        rest = self.find_core(rows[varied])
        threshold = float(_cutoff(rest, rest.deviations()[0]) * rest.noises[0])
        inliers = levels.consensus(rows, rest.planes[0], threshold, self.sparse)
        usual_distance = float(np.median(np.abs(rows[varied, -1])))
        if threshold < usual_distance and inliers[~varied].mean() >= 0.9:
            return Verdict(inliers, threshold)
        threshold = SPIKE_REACH * usual_distance
        return Verdict(np.abs(rows[:, -1]) <= threshold, threshold)

    def find_core(self, rows: Floats) -> core.Cores:
        """Search a sample, then carry its core over to a larger one and to all rows."""
        checked = subsets.sample(rows, CHECK_ROWS, self.rng)
        best = self._search(subsets.sample(checked, SEARCH_ROWS, self.rng))
        for stage in (checked, rows):
            if len(stage) > best.members.size or self.sparse.any():
                reach = best.cutoffs()[0] * best.noises[0]
                members = levels.consensus(stage, best.planes[0], reach, self.sparse)
                best = core.fit(stage, members[None], self.least_noise)
        return core.spanning(rows, best, self.least_noise)

    def _search(self, rows: Floats) -> core.Cores:
        rank = subsets.rank_of(rows)
        majority = min(len(rows), (len(rows) + rank + 1) // 2)
        # More starts where they are cheap.
        splits = int(np.clip(2e8 // (rows.size * rows.shape[1]), 1, 4))
        keep = int(np.clip(4_000 // rows.size, splits, 16))
        random = starts.by_chance(rows, majority, rank, self.trials, keep, self.rng)
        shaped = starts.by_shape(rows[:, np.append(~self.sparse, True)], majority, splits, self.rng)
        return core.tightest(rows, np.concatenate([random, shaped]), majority, self.least_noise)

    def _strays(self, rows: Floats, widths: Floats) -> Mask:
        """Sparse columns are left out of this: a rare level does not make a row remote."""
        dense = np.append(~self.sparse, False)
        for step in (math.ceil(len(rows) / CHECK_ROWS), 1):  # Mostly a sample shows there are none.
            x, some = rows[::step, dense], widths[None, ::step]
            members = usual = some <= 1
            for _ in range(3):
                white = x @ subsets.whiteners(subsets.grams(x, usual))
                remote = core.remote_among(np.vecdot(white, white), members, x.shape[1])
                usual = members & ~remote
            strays = core.strays(remote, some, caution=2)[0]  # These are rejected for good.
            if not strays.any():
                return np.zeros(len(rows), dtype=bool)
        return np.asarray(strays)


def _cutoff(best: core.Cores, deviations: Floats) -> float:
    """How many standard errors out a row must be to be rejected."""
    count = len(deviations)
    far = np.sort(deviations[deviations > core.CUTOFF])[::-1]
    cutoff = -scipy.special.ndtri(0.5 / (ODDS * count))
    crowded = np.count_nonzero((far > cutoff) & (far < 1.5 * cutoff)) >= CROWD
    odds = CROWDED_ODDS if crowded and best.freedom[0] >= SMALL_SAMPLE else ODDS
    gains = np.arange(1, len(far) + 1) - odds * best.sizes[0] * 2 * scipy.special.ndtr(-far)
    if gains.max(initial=0) > 0:
        cutoff = min(cutoff, np.nextafter(far[gains.argmax()], 0))
    if best.freedom[0] < SMALL_SAMPLE:
        inflation = min(best.flattery()[0], np.median(deviations) / core.NORMAL_MEDIAN)
        cutoff = max(cutoff, core.CUTOFF * inflation)
        if _chance(best, deviations) > SIGNIFICANCE:
            cutoff = max(cutoff, deviations.max())
    return float(cutoff)


def _chance(best: core.Cores, deviations: Floats) -> float:
    """A union bound on the chance that clean data has some k rows as far out as the worst k."""
    squares = np.sort(deviations[~best.members[0]]) ** 2 / core.KEPT_VARIANCE
    sums = best.freedom[0] + np.cumsum(np.append(0.0, squares))
    worst = np.arange(len(squares), 0, -1)
    freedom = best.freedom[0] + len(squares) - worst
    tails = scipy.special.betainc(freedom / 2, worst / 2, sums[:-1] / sums[-1])
    return float(np.min(scipy.special.binom(len(deviations), worst) * tails, initial=1.0))
