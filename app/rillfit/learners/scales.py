"""Fitting the target's root or logarithm, and coming back to its mean in the user's units."""

import math

import numpy as np

from rillfit.arrays import Floats
from rillfit.compiled import inlined, uncounted
from rillfit.learners.ranges import Range, take

POWERS = {"none": 1.0, "sqrt": 0.5, "log": 0.0}
# In root mean squares. Less would lose part of a long tail's mean; more lets one fault shift it.
MOST_RESIDUAL = 4.5
LARGEST_EXPONENT = 120.0
FEWEST_RESIDUALS = 2.0  # to tell their size by. One alone is too often nearly 0.


class Scale(Range):
    """The range is of the targets so far, on this scale."""

    power: float
    reach: float  # in widths of the range: further up, the way back goes on as a straight line
    memory: float  # in rows, of the averages below; 0 is for ever
    keeps_sign: bool  # on the plain scale too, until a target is negative
    errors: float
    square: float  # the mean square of recent residuals
    growth: float  # the mean of exp(e) − 1 (Duan 1983), less that of e, which is 0 but for chance


@inlined
def forward(scale: Scale, target: float) -> float:
    """A target that the scale cannot take counts as the least that it has taken."""
    if scale.power == 1.0:
        return target
    if scale.power == 0.5:
        return math.sqrt(max(target, 0.0))
    return math.log(target) if target > 0.0 else scale.low


@inlined
def mean_and_slope(scale: Scale, centre: float) -> tuple[float, float]:
    """The mean of targets whose fit is `centre`, and what turns a spread there into one of it."""
    if math.isnan(centre):
        return centre, 1.0
    if scale.power == 1.0:
        return max(centre, 0.0) if scale.keeps_sign and scale.low >= 0.0 else centre, 1.0
    top = scale.high + scale.reach * (scale.high - scale.low) if scale.count else centre
    inside = min(centre, top)
    if scale.power == 0.5:
        mean = max(inside, 0.0) ** 2 + scale.square
        slope = 2.0 * math.sqrt(mean)
    else:
        bounded = max(min(inside, LARGEST_EXPONENT), -LARGEST_EXPONENT)
        mean = slope = math.exp(bounded) * (1.0 + scale.growth)
    return mean + slope * (centre - inside), slope


@inlined
def usual_residual(scale: Scale) -> float:
    return math.sqrt(scale.square) if scale.errors >= FEWEST_RESIDUALS else math.nan


def unscaled(scale: Scale, centres: Floats) -> tuple[Floats, Floats]:
    """`mean_and_slope` of each."""
    means, slopes = np.empty((2, len(centres)))
    _write_means(scale, centres, means, slopes)
    return means, slopes


@uncounted
def _write_means(scale: Scale, centres: Floats, means: Floats, slopes: Floats) -> None:
    for row in range(len(centres)):
        means[row], slopes[row] = mean_and_slope(scale, centres[row])


@inlined
def follow(scale: Scale, target: float, centre: float) -> None:
    """Take in a target, on this scale, and the fit from before it was learned.

    Later residuals count for more, as the early ones come from a fit that was still poor.
    """
    take(scale, target)
    if not abs(target - centre) <= scale.high - scale.low:
        return
    scale.errors += 1.0
    rate = max(3.0 / (scale.errors + 2.0), 1.0 / scale.memory if scale.memory else 0.0)
    residual = target - centre
    if scale.errors > 8.0 and scale.square > 0.0:
        most = MOST_RESIDUAL * math.sqrt(scale.square)
        residual = max(min(residual, most), -most)
    scale.square += rate * (residual * residual - scale.square)
    if scale.power == 0.0:
        residual = min(residual, MOST_RESIDUAL)
        scale.growth += rate * (math.expm1(residual) - residual - scale.growth)
