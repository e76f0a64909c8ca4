"""What the tracker's filters see: standardised columns, and the last targets and residuals."""

import math

from rillfit.arrays import Floats, inlined

# The inputs are LAGS numbers, the base's prediction, then the model's columns. The lags are
# pairs of a target and the base's residual, newest first.
LAGS = 4
FIRST_COLUMN = LAGS + 1
# Rows of `moments`. STEADY is the blended correction, averaged over time.
MEAN, SQUARES, NONZEROS, PRECEDENT, INVERSE_SCALE, MUTED, STEADY, MOMENTS = range(8)

WILD = 30.0  # times the usual size
SMALLEST_VARIANCE = 1e-200


@inlined
def tamed(size: float, usual: float, precedent: float) -> float:
    """Cap a wild size, unless it has a precedent: once is a fault, twice is real."""
    return min(size, max(WILD * usual, precedent)) if usual > 0.0 else size


@inlined
def tamed_gap(moments: Floats, j: int, value: float) -> float:
    gap, inverse = value - moments[MEAN, j], moments[INVERSE_SCALE, j]
    size = tamed(abs(gap), 1.0 / inverse if inverse else 0.0, moments[PRECEDENT, j])
    return math.copysign(size, gap)


@inlined
def standardise(moments: Floats, inputs: Floats, count: float, intercept: bool) -> None:
    """Take a row into the moments, and put it in their units.

    The variance is per non-zero row, so a rare level is not magnified, and an idle column
    keeps its scale. Only an intercept can absorb the means.
    """
    for j in range(len(inputs)):
        gap = tamed_gap(moments, j, inputs[j])
        # A prediction can cap a lag but not a feature, so a feature's precedent never lapses.
        record = moments[PRECEDENT, j] if j >= LAGS else 0.0
        moments[PRECEDENT, j] = max(abs(inputs[j] - moments[MEAN, j]), record)
        step = gap / count if intercept and j != FIRST_COLUMN else 0.0
        moments[MEAN, j] += step
        moments[SQUARES, j] += gap * (gap - step)
        moments[NONZEROS, j] += inputs[j] != 0.0
        variance = moments[SQUARES, j] / max(moments[NONZEROS, j], 1.0)
        moments[INVERSE_SCALE, j] = (
            1.0 / math.sqrt(variance) if variance > SMALLEST_VARIANCE else 0.0
        )
        inputs[j] = (gap - step) * moments[INVERSE_SCALE, j]


@inlined
def push_lags(lags: Floats, slot: int, target: float, residual: float) -> None:
    """Fill a slot of the ring with the newest pair, then the older pairs of the slot before."""
    for j in range(LAGS - 1, 1, -1):
        lags[slot, j] = lags[slot - 1, j - 2]
    lags[slot, 0], lags[slot, 1] = target, residual


@inlined
def push_stand_ins(lags: Floats, slot: int, target: float, residual: float, error: float) -> None:
    """For an outlier: of its target and its prediction, the one farther from the last is wrong."""
    last_target, last_residual = lags[slot - 1, 0], lags[slot - 1, 1]
    if abs(target - error - last_target) < abs(target - last_target):
        push_lags(lags, slot, target - error, residual - error)
    else:
        push_lags(lags, slot, target, last_residual)
