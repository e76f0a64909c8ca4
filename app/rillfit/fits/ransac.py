"""A fit that ignores outliers: least squares on the rows that agree with one another."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Mask
from rillfit.fits import outliers


class RobustFit(NamedTuple):
    inliers: Mask
    weights: Floats
    threshold: float
    trials: int


def ransac(
    x: Floats,
    targets: Floats,
    weights: Floats,
    *,
    intercept: bool,
    indicators: Mask,
    threshold: float | None = None,
    max_trials: int | None = None,
    min_inliers: int | float | None = None,
    confidence: float = 0.99,
    seed: int = 0,
) -> RobustFit:
    rows = np.column_stack([x, targets])
    if intercept:
        rows[:, 1:] -= np.median(rows[:, 1:], axis=0)
    scales = np.median(np.abs(rows), axis=0)
    scales[scales == 0] = 1.0
    trials = max_trials or 300
    inliers, cut = outliers.judge(rows / scales, 1e-8, trials, np.random.default_rng(seed))
    roots = np.sqrt(weights[inliers])
    fitted = np.linalg.lstsq(x[inliers] * roots[:, None], targets[inliers] * roots)[0]
    return RobustFit(inliers, fitted, float(cut * scales[-1]), trials)
