"""Tell inliers from outliers with no threshold given."""

import math

import numpy as np
from scipy import special

from rillfit.arrays import Floats, Mask
from rillfit.fits import core

SEARCH_ROWS = 500
ODDS = 20


def judge(
    rows: Floats, least_scale: float, trials: int, rng: np.random.Generator
) -> tuple[Mask, float]:
    count, width = rows.shape
    size = min(count, max(SEARCH_ROWS, 10 * width))
    sample = rows if size == count else rows[rng.choice(count, size, replace=False)]
    best = core.search(sample, min(size, (size + width) // 2), least_scale, trials, rng)
    if size < count:
        members = np.abs(best.planes @ rows.T) <= core.CUTOFF * best.scales[0]
        best = core.settle(rows, members, (count + width) // 2, least_scale, 2)
    cutoff = -special.ndtri(0.5 / (ODDS * count)) / math.sqrt(core.KEPT_VARIANCE)
    return best.deviations()[0] <= cutoff, float(cutoff * best.scales[0])
