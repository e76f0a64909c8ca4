"""What the filters see: standardised columns, and the last targets and residuals."""

import math

from rillfit.arrays import Floats
from rillfit.compiled import inlined
from rillfit.ring import Ring, newest, oldest
from rillfit.state import Record, Records

# The inputs are LAGS numbers, the base's prediction, then the model's columns. The lags are
# pairs of a target and the base's residual, newest first.
LAGS = 4
FIRST_COLUMN = LAGS + 1

WILD = 30.0  # times the usual size: less would cap real jumps, and more let faults through
SMALLEST_VARIANCE = 1e-200


class Input(Record):
    centre: float
    squares: float
    nonzeros: float
    precedent: float  # the distance from the centre that is known to be real
    inverse_scale: float
    muted: float  # a fit dropped the column
    slow_slope: float  # of the blended correction, averaged over time


@inlined
def tamed(size: float, usual: float, precedent: float) -> float:
    """Cap a wild size, unless it has a precedent: once is a fault, twice is real."""
    return min(size, max(WILD * usual, precedent)) if usual > 0.0 else size


@inlined
def tamed_gap(known: Input, value: float) -> float:
    gap, inverse = value - known.centre, known.inverse_scale
    return math.copysign(tamed(abs(gap), 1.0 / inverse if inverse else 0.0, known.precedent), gap)


@inlined
def standardise(
    inputs: Records[Input], values: Floats, count: float, intercept: bool, error: float
) -> None:
    """Take a row into the running moments (Welford 1962), and put it in their units.

    The variance is per non-zero row, so a rare level is not magnified, and an idle column
    keeps its scale. Only an intercept can absorb the means. The lags and the base are about to
    move with the target, so a scale far under the `error` is from a stream at rest, and is raised.
    """
    for j in range(len(values)):
        known, gap = inputs[j], tamed_gap(inputs[j], values[j])
        # A prediction can cap a lag but not a feature, so a feature's precedent never lapses.
        known.precedent = max(abs(values[j] - known.centre), known.precedent if j >= LAGS else 0.0)
        step = gap / count if intercept and j != FIRST_COLUMN else 0.0
        known.centre += step
        known.squares += gap * (gap - step)
        known.nonzeros += values[j] != 0.0
        variance = known.squares / max(known.nonzeros, 1.0)
        if j < FIRST_COLUMN and variance > SMALLEST_VARIANCE:
            variance = max(variance, (error / WILD) ** 2)
        known.inverse_scale = 1.0 / math.sqrt(variance) if variance > SMALLEST_VARIANCE else 0.0
        values[j] = (gap - step) * known.inverse_scale


@inlined
def push_lags(lags: Ring, target: float, residual: float) -> None:
    """Fill the oldest slot with the newest pair, then the pairs before it."""
    slot, last = oldest(lags), newest(lags)
    for j in range(LAGS - 1, 1, -1):
        slot[j] = last[j - 2]
    slot[0], slot[1] = target, residual


@inlined
def push_stand_ins(lags: Ring, target: float, residual: float, error: float) -> None:
    """For an outlier: of its target and its prediction, the one farther from the last is wrong."""
    last_target, last_residual = newest(lags)[0], newest(lags)[1]
    if abs(target - error - last_target) < abs(target - last_target):
        push_lags(lags, target - error, residual - error)
    else:
        push_lags(lags, target, last_residual)
