"""A bank of Kalman filters, each following the base's residuals at its own speed.

Every coefficient reverts to zero (an Ornstein–Uhlenbeck process), so its variance is bounded
however long its column idles. Variances are in units of the noise's, for standardised inputs.
"""

import numpy as np

from rillfit.arrays import Floats, inlined
from rillfit.learners.tracker_inputs import FIRST_COLUMN, INVERSE_SCALE, LAGS, MEAN, tamed_gap

MEMORY, LAG, LEVEL, SLOPE = range(4)
BANK = np.array(
    [  # memory in rows, then the long-run variance of each kind of coefficient
        [10_000.0, 0.0, 0.1, 0.01],  # nearly still
        [100_000.0, 3.0, 10.0, 1.0],  # errors that carry over
        [10_000.0, 100.0, 10_000.0, 10.0],  # a smooth series
        [10_000.0, 0.0, 1_000_000.0, 100.0],  # a level that wanders
        [1_000.0, 1.0, 3.0, 3.0],  # slopes that drift
        [1_000.0, 0.0, 100.0, 100.0],  # slopes that drift fast
        [100.0, 0.0, 10.0, 0.1],  # passing spells
    ]
)
FILTERS = len(BANK)

COEFFICIENT, TREND = range(2)
TREND_MEMORY = 20.0
MOST_HASTE = 1_000.0
# Keeps an idle column's covariances from fading into subnormal numbers, which are slow.
TRACE = 1e-100


@inlined
def prior_variance(which: int, j: int, intercept: bool) -> float:
    kind = LAG if j < LAGS else LEVEL if j == FIRST_COLUMN and intercept else SLOPE
    variance: float = BANK[which, kind]
    return variance


@inlined
def update_filter(
    states: Floats, covariances: Floats, which: int, inputs: Floats, gain: Floats,
    residual: float, weight: float, noise: float, intercept: bool,
) -> None:  # fmt: skip
    """One measurement, then one step of time."""
    size, error, spread = len(inputs), residual, 0.0
    for j in range(size):
        gain[j] = 0.0
    for i in range(size):
        value = inputs[i]
        error -= value * states[which, COEFFICIENT, i]
        for j in range(size):
            gain[j] += value * covariances[which, i, j]
    for j in range(size):
        spread += gain[j] * inputs[j]
    spread = max(spread, 0.0)
    # Huber's weight: it bounds an outlier's pull, and aims between the mean and the median.
    surprise = max(abs(error) / (noise * np.sqrt(1.0 + spread)), 1.0)
    precision = 1.0 / (spread + surprise / weight)
    keep = 1.0 - 1.0 / BANK[which, MEMORY]
    shrink = keep * np.sqrt(precision)
    for j in range(size):
        step = gain[j] * precision * error
        states[which, COEFFICIENT, j] = keep * (states[which, COEFFICIENT, j] + step)
        states[which, TREND, j] += (step / noise - states[which, TREND, j]) / TREND_MEMORY
        gain[j] *= shrink
    for i in range(size):
        value = gain[i]
        for j in range(size):
            kept = keep * keep * covariances[which, i, j]
            covariances[which, i, j] = kept - value * gain[j] + TRACE
        # A coefficient that keeps moving one way is lagging, so it alone may move faster.
        drift = (1.0 - keep * keep) * prior_variance(which, i, intercept)
        haste = TREND_MEMORY * states[which, TREND, i] ** 2
        covariances[which, i, i] += drift + min(haste, MOST_HASTE * drift)


@inlined
def forecast(
    states: Floats, which: int, moments: Floats, lags: Floats, horizon: int, intercept: bool,
    corrections: Floats,
) -> None:  # fmt: skip
    """Write a filter's correction, `horizon` rows on, as slopes on the unscaled inputs."""
    keep = (1.0 - 1.0 / BANK[which, MEMORY]) ** (horizon - 1)
    offset = 0.0
    for j in range(states.shape[2]):
        slope = keep * states[which, COEFFICIENT, j] * moments[INVERSE_SCALE, j]
        if j < LAGS:
            offset += slope * tamed_gap(moments, j, lags[j])
        else:
            offset -= slope * moments[MEAN, j]
            corrections[which, j - LAGS] = slope
    if intercept:
        corrections[which, FIRST_COLUMN - LAGS] += offset
