"""A bank of Kalman filters, each following the base's residuals at its own speed.

Every coefficient reverts to zero (an Ornstein–Uhlenbeck process), so its variance is bounded
however long its column idles. Variances are in units of the noise's, for standardised inputs.
"""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.compiled import inlined
from rillfit.learners.tracked.inputs import FIRST_COLUMN, LAGS, Input, tamed_gap
from rillfit.state import Records


class Speed(NamedTuple):
    """A memory in rows, then the long-run variance of each kind of coefficient."""

    memory: float
    lag: float
    level: float
    slope: float


SPEEDS = (
    Speed(10_000.0, 0.0, 0.1, 0.01),  # nearly still
    Speed(100_000.0, 3.0, 10.0, 1.0),  # errors that carry over
    Speed(10_000.0, 100.0, 10_000.0, 10.0),  # a smooth series
    Speed(10_000.0, 0.0, 1_000_000.0, 100.0),  # a level that wanders
    Speed(1_000.0, 1.0, 3.0, 3.0),  # slopes that drift
    Speed(1_000.0, 0.0, 100.0, 100.0),  # slopes that drift fast
    Speed(100.0, 0.0, 10.0, 0.1),  # passing spells
)
FILTERS = len(SPEEDS)

# A lagging coefficient may speed up. More haste follows a jump sooner, and chases more noise.
TREND_MEMORY, MOST_HASTE = 20.0, 1_000.0
# Keeps an idle column's covariances from fading into subnormal numbers, which are slow.
TRACE = 1e-100


class Bank(NamedTuple):
    """The first axis counts the filters, and the others the inputs."""

    coefficients: Floats
    trends: Floats  # the recent steps of each coefficient, in units of the noise
    covariances: Floats


class Measurement(NamedTuple):
    inputs: Floats
    residual: float
    weight: float
    noise: float


@inlined
def prior_variance(speed: Speed, j: int, intercept: bool) -> float:
    if j < LAGS:
        return speed.lag
    return speed.level if j == FIRST_COLUMN and intercept else speed.slope


@inlined
def update_filter(bank: Bank, which: int, seen: Measurement, gain: Floats, intercept: bool) -> None:
    """One measurement, then one step of time (Kalman 1960). With g = P x and k = 1 − 1/memory:

        β' = k (β + g e / s),   P' = k² (P − g gᵀ / s) + (1 − k²) prior,   s = xᵀ g + r / weight

    r is Huber's weight: it bounds an outlier's pull, and aims between the mean and the median.
    """
    speed, inputs, size = SPEEDS[which], seen.inputs, len(gain)
    coefficients, trends = bank.coefficients[which], bank.trends[which]
    covariances, error, spread = bank.covariances[which], seen.residual, 0.0
    gain[:] = 0.0
    for i in range(size):
        value = inputs[i]
        error -= value * coefficients[i]
        for j in range(size):
            gain[j] += value * covariances[i, j]
    for j in range(size):
        spread += gain[j] * inputs[j]
    spread = max(spread, 0.0)
    surprise = max(abs(error) / (seen.noise * np.sqrt(1.0 + spread)), 1.0)
    precision = 1.0 / (spread + surprise / seen.weight)
    keep = 1.0 - 1.0 / speed.memory
    shrink = keep * np.sqrt(precision)
    for j in range(size):
        step = gain[j] * precision * error
        coefficients[j] = keep * (coefficients[j] + step)
        trends[j] += (step / seen.noise - trends[j]) / TREND_MEMORY
        gain[j] *= shrink
    for i in range(size):
        value = gain[i]
        for j in range(size):
            covariances[i, j] = keep * keep * covariances[i, j] - value * gain[j] + TRACE
        # A coefficient that keeps moving one way is lagging, so it alone may move faster.
        drift = (1.0 - keep * keep) * prior_variance(speed, i, intercept)
        covariances[i, i] += drift + min(TREND_MEMORY * trends[i] ** 2, MOST_HASTE * drift)


@inlined
def write_slopes(
    coefficients: Floats, keep: float, inputs: Records[Input], lags: Floats, slopes: Floats
) -> float:
    """A filter's correction, shrunk by `keep`, on the unscaled inputs; returns its offset."""
    offset = 0.0
    for j in range(len(coefficients)):
        slope = keep * coefficients[j] * inputs[j].inverse_scale
        if j < LAGS:
            offset += slope * tamed_gap(inputs[j], lags[j])
        else:
            offset -= slope * inputs[j].centre
            slopes[j - LAGS] = slope
    return offset
