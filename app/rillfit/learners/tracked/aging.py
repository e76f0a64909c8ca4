"""How much of a correction is still good for a row that is dated further ahead.

Corrections of many ages are kept, and each is tried on every row. The share of one that is served
is the slope of the residuals on it, and the errors that it leaves give the interval's width.
"""

import math
from typing import Annotated

from rillfit.arrays import Floats
from rillfit.compiled import inlined, uncounted
from rillfit.state import Record

AGES = 14  # the correction at place k is renewed every 2ᵏ rows
# In rows, and in renewals. Shorter memories follow a change sooner, and give noisier shares.
MEMORY, RENEWALS = 1_000.0, 16.0


class Aging(Record):
    rows: float
    times: Annotated[Floats, 2]  # of the last two rows: one alone may be wrong, or out of order
    anchors: Annotated[Floats, 4]  # the row count and time at two earlier points
    residuals: Annotated[Floats, AGES]  # mean squares, as are the next
    corrections: Annotated[Floats, AGES]
    products: Annotated[Floats, AGES]


@inlined
def share_and_spread(aging: Aging, time: float, horizon: int) -> tuple[float, float]:
    """For a row of this time, against one that is `horizon` rows ahead."""
    if aging.rows <= 8 or math.isnan(time):
        return 1.0, 1.0
    now = max(aging.times[0], aging.times[1])
    pace = (min(aging.times[0], aging.times[1]) - aging.anchors[1]) / (
        aging.rows - aging.anchors[0]
    )
    ahead = min((time - now) / pace, 1e6 * aging.rows) if pace > 0.0 else 0.0
    if not ahead > 1.5 * horizon:
        return 1.0, 1.0
    share, error = _at_age(aging, ahead)
    usual_share, usual_error = _at_age(aging, horizon)
    # Nothing is known of ages near the stream's own, over which even the fit may have changed.
    doubt = 1.0 + (ahead - horizon) / aging.rows
    share = share / usual_share if usual_share > 0.0 else 1.0
    return share / doubt, math.sqrt(doubt * (error / usual_error if usual_error > 0.0 else 1.0))


@uncounted
def age_rows(
    aging: Aging, times: Floats, horizon: int, base: Floats, out: tuple[Floats, Floats]
) -> None:
    """Draw corrected predictions toward the base's, and set their spreads."""
    values, spreads = out
    for row in range(len(times)):
        share, spreads[row] = share_and_spread(aging, times[row], horizon)
        values[row] -= (1.0 - share) * (values[row] - base[row])


@inlined
def _at_age(aging: Aging, age: float) -> tuple[float, float]:
    """The share only falls with age, and the mean squared error only rises."""
    place = min(math.log2(2.0 * age - 1.0), math.log2(aging.rows / 4.0), AGES - 1.0)
    share, error = 1.0, 0.0
    for k in range(math.ceil(place) + 1):
        slope = aging.products[k] / aging.corrections[k] if aging.corrections[k] > 0.0 else 1.0
        slope = min(max(slope, 0.0), share)
        left = aging.residuals[k] - 2 * slope * aging.products[k] + slope**2 * aging.corrections[k]
        part = min(place - k + 1.0, 1.0)
        share, error = share + part * (slope - share), error + part * max(left - error, 0.0)
    return share, error


@inlined
def try_corrections(
    aging: Aging, stale: Floats, inputs: Floats, residual: float, most: float
) -> None:
    """`most` bounds the residual and each correction, so that one wild row counts for little."""
    residual = min(max(residual, -most), most)
    for k in range(AGES):
        correction = 0.0
        for j in range(len(inputs)):
            correction += stale[k, j] * inputs[j]
        correction = min(max(correction, -most), most)
        rate = max(2.0 / (aging.rows + 2.0), 1.0 / max(MEMORY, RENEWALS * 2**k))
        aging.residuals[k] += rate * (residual * residual - aging.residuals[k])
        aging.corrections[k] += rate * (correction * correction - aging.corrections[k])
        aging.products[k] += rate * (correction * residual - aging.products[k])


@inlined
def pass_row(aging: Aging, stale: Floats, correction: Floats, time: float) -> None:
    aging.times[1], aging.times[0] = aging.times[0] if aging.rows else time, time
    aging.rows += 1.0
    rows = int(aging.rows)
    if rows & (rows - 1) == 0 or rows % 2**AGES == 0:
        aging.anchors[0], aging.anchors[1] = aging.anchors[2], aging.anchors[3]
        aging.anchors[2], aging.anchors[3] = aging.rows, min(aging.times[0], aging.times[1])
    for k in range(AGES):
        for j in range(len(correction) if rows % 2**k == 0 else 0):
            stale[k, j] = correction[j]
