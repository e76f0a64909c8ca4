"""Tell inliers from outliers when no threshold is given."""

from typing import NamedTuple

import numpy as np
from scipy import special

from rillfit.arrays import Floats, Mask
from rillfit.fits.robust import core, levels, starts, subsets

SEARCH_ROWS = 600
CHECK_ROWS = 4_000
# Rows are rejected while outliers outnumber the clean rows expected that far out by this much.
ODDS = 20
# In a small sample, rejecting even one good row is costly: all stay unless chance is ruled out.
SMALL_SAMPLE = 100
SIGNIFICANCE = 0.03
# A target with one value in most rows, and others in at least this share, is not a constant.
SPIKE_REST = 0.25
SPIKE_REACH = 20
MAD_TO_SD = 1 / special.ndtri(0.75)


class Verdict(NamedTuple):
    inliers: Mask
    threshold: float


class Judge(NamedTuple):
    sparse: Mask
    least_noise: float
    trials: int
    rng: np.random.Generator

    def verdict(self, rows: Floats) -> Verdict:
        """Rows that share one target would pass for a flawless core, so the rest go first."""
        varied = rows[:, -1] != 0
        if not SPIKE_REST <= varied.mean() <= 0.55:
            return _reject(self._core(rows))
        rest = self._core(rows[varied])
        threshold = _reject(rest).threshold
        inliers = levels.consensus(rows, rest.planes[0], threshold, self.sparse)
        if inliers[~varied].mean() < 0.9:
            threshold = SPIKE_REACH * float(np.median(np.abs(rows[varied, -1])))
            inliers = np.abs(rows[:, -1]) <= threshold
        return Verdict(inliers, threshold)

    def _core(self, rows: Floats) -> core.Cores:
        """Search a sample, then carry its core over to a larger one and to all rows."""
        checked = subsets.sample(rows, CHECK_ROWS, self.rng)
        best = self._search(subsets.sample(checked, SEARCH_ROWS, self.rng))
        for stage in (checked, checked, rows):
            if len(stage) > best.members.size or (self.sparse.any() and stage is rows):
                reach = core.CUTOFF * best.noises[0]
                members = levels.consensus(stage, best.planes[0], reach, self.sparse)
                if len(stage) == best.members.size:
                    members |= best.members[0] & ~stage[:, :-1][:, self.sparse].any(axis=1)
                best = core.fit(stage, members[None], self.least_noise)
        return best

    def _search(self, rows: Floats) -> core.Cores:
        rank = subsets.rank_of(rows)
        majority = min(len(rows), (len(rows) + rank + 1) // 2)
        effort = int(np.clip(2e8 // (rows.size * rows.shape[1]), 1, 4))
        random = starts.by_chance(rows, majority, rank, self.trials, effort, self.rng)
        shaped = starts.by_shape(rows[:, np.append(~self.sparse, True)], majority, effort, self.rng)
        return core.tightest(rows, np.concatenate([random, shaped]), majority, self.least_noise)


def _reject(best: core.Cores) -> Verdict:
    deviations = best.deviations()[0]
    count = len(deviations)
    far = np.sort(deviations[deviations > core.CUTOFF])[::-1]
    cutoff = -special.ndtri(0.5 / (ODDS * count))
    gains = np.arange(1, len(far) + 1) - ODDS * best.sizes[0] * 2 * special.ndtr(-far)
    if gains.max(initial=0) > 0:
        cutoff = min(cutoff, np.nextafter(far[gains.argmax()], 0))
    if best.freedom[0] < SMALL_SAMPLE:
        inflation = min(best.flattery()[0], MAD_TO_SD * np.median(deviations))
        cutoff = max(cutoff, core.CUTOFF * inflation)
        if _chance(best, deviations) > SIGNIFICANCE:
            cutoff = max(cutoff, deviations.max())
    return Verdict(deviations <= cutoff, float(cutoff * best.noises[0]))


def _chance(best: core.Cores, deviations: Floats) -> float:
    """A union bound on the chance that clean data has some k rows as far out as the worst k."""
    squares = np.sort(deviations[~best.members[0]]) ** 2 / core.KEPT_VARIANCE
    sums = best.freedom[0] + np.cumsum(np.append(0.0, squares))
    worst = np.arange(len(squares), 0, -1)
    freedom = best.freedom[0] + len(squares) - worst
    tails = special.betainc(freedom / 2, worst / 2, sums[:-1] / sums[-1])
    return float(np.min(special.binom(len(deviations), worst) * tails, initial=1.0))
