"""The layout of a model's scores, and the one loop that updates them."""

import math

from rillfit.arrays import Floats, inlined, uncounted
from rillfit.scoring import calibration, drift
from rillfit.scoring.calibration import COUNT, HEADLINE

LATEST_ROWS = 200
HISTORY_BUCKETS = 80
ABSURD = 1e100
ROUND_OFF = 1e-15
TINY = 1e-100
# A fit that has been exact so far gives a spread of nothing.
MOST_SPREADS = 100.0

# `totals`. Targets are summed as differences from the first, which keeps their digits.
SEEN, ORIGIN, SUM, SCORED, MEAN, VARIATION, SQUARED, MEAN_SQUARED, LAST_SQUARED = range(9)
BUCKET, BUCKET_ROWS, MERGES, TOTALS_SIZE = range(9, 13)
# A row of `past`: what was known after a sample, to be judged `horizon` samples later.
PAST_TARGET, PAST_MEAN, PAST_WIDTHS = range(3)
PAST_SIZE = PAST_WIDTHS + COUNT
# A row of `latest` and a bucket of `history` begin alike. A rejected row's HALF_WIDTH is negated.
NUMBER, MEAN_ERROR, LAST_ERROR = range(3)
ACTUAL, PREDICTION, HALF_WIDTH, LATEST_SIZE = range(3, 7)
ERROR, JUDGED, COVERED, HISTORY_SIZE = range(3, 7)


@uncounted
def record_rows(
    totals: Floats,
    past: Floats,
    latest: Floats,
    history: Floats,
    widths: Floats,
    changes: Floats,
    modelled: bool,
    first_number: int,
    targets: Floats,
    predictions: Floats,
    spreads: Floats,
    dofs: Floats,
    trust: Floats,
    steady: Floats,
) -> None:
    """`then` is the row of `past` from a horizon ago; `slot` is the row of `latest` to fill."""
    then, slot = int(totals[SEEN]) % len(past), int(totals[SEEN]) % len(latest)
    # Feedback comes `horizon` rows late, so a quick pace would overshoot.
    pace = min(1.0, 30.0 / len(past))
    for row in range(len(targets)):
        target, number = targets[row], first_number + row
        if not abs(target) <= ABSURD:
            continue
        if totals[SEEN] == 0.0:
            totals[ORIGIN] = target
            for earlier in range(len(past)):
                past[earlier, PAST_TARGET] = past[earlier, PAST_MEAN] = target
        prediction = predictions[row] if abs(predictions[row]) <= ABSURD else math.nan
        error = target - prediction
        mean_error = abs(target - past[then, PAST_MEAN])
        last_error = abs(target - past[then, PAST_TARGET])
        half_width = math.nan
        if not math.isnan(error):
            resolution = max(ROUND_OFF * abs(target), TINY)
            spread = spreads[row] if modelled else 1.0
            judged = False
            if 0.0 <= spread <= ABSURD:
                half_width = spread * _served(widths, past, then, dofs[row], HEADLINE, modelled)
                if trust[row] > 0.0:
                    judged = not math.isnan(half_width)
                    unit = 1.0 / max(spread, TINY)
                    if judged:
                        _judge(widths, past, then, abs(error) * unit, dofs[row], modelled, pace)
                    size = max(abs(error), resolution) * unit
                    calibration.follow_size(widths, min(size, MOST_SPREADS) if modelled else size)
            _add_to_totals(totals, target, error, mean_error, last_error)
            bucket = _open_bucket(totals, history)
            history[bucket, NUMBER] = number
            history[bucket, ERROR] += abs(error)
            history[bucket, MEAN_ERROR] += mean_error
            history[bucket, LAST_ERROR] += last_error
            history[bucket, JUDGED] += judged
            history[bucket, COVERED] += judged and abs(error) <= half_width
            watched = target - steady[row] if abs(steady[row]) <= ABSURD else error
            pull = min(4.0 / totals[SCORED], 0.1) * trust[row]
            if drift.add_error(changes, watched, 100.0 * resolution, pull):
                drift.end_block(changes, number)
            if trust[row] == 0.0:
                half_width = -half_width
        latest[slot, NUMBER], latest[slot, ACTUAL] = number, target
        latest[slot, PREDICTION], latest[slot, HALF_WIDTH] = prediction, half_width
        latest[slot, MEAN_ERROR], latest[slot, LAST_ERROR] = mean_error, last_error
        _remember(totals, past, then, widths, target)
        then = then + 1 if then + 1 < len(past) else 0
        slot = slot + 1 if slot + 1 < len(latest) else 0


@inlined
def _served(
    widths: Floats, past: Floats, then: int, dof: float, level: int, modelled: bool
) -> float:
    if modelled and not widths[calibration.CORRECTED]:
        return calibration.student(dof, level)
    return float(past[then, PAST_WIDTHS + level])


@inlined
def _judge(
    widths: Floats, past: Floats, then: int, error: float, dof: float, modelled: bool, pace: float
) -> None:
    widths[calibration.JUDGED] += 1.0
    for level in range(COUNT):
        served = _served(widths, past, then, dof, level, modelled)
        calibration.count_served(widths, level, error > served)
        calibration.track_quantile(widths, level, error > past[then, PAST_WIDTHS + level], pace)
    if modelled:
        calibration.review_student(widths, error, dof)


@inlined
def _add_to_totals(
    totals: Floats, target: float, error: float, mean_error: float, last_error: float
) -> None:
    totals[SCORED] += 1.0
    deviation = target - totals[ORIGIN] - totals[MEAN]
    step = deviation * (1.0 / totals[SCORED])
    totals[MEAN] += step
    totals[VARIATION] += deviation * (deviation - step)
    totals[SQUARED] += error * error
    totals[MEAN_SQUARED] += mean_error * mean_error
    totals[LAST_SQUARED] += last_error * last_error


@inlined
def _open_bucket(totals: Floats, history: Floats) -> int:
    """The bucket for one more scored row. When all are full, neighbours merge."""
    if totals[BUCKET_ROWS] >= 1 << (int(totals[MERGES]) & 63):
        totals[BUCKET] += 1.0
        totals[BUCKET_ROWS] = 0.0
    if totals[BUCKET] >= len(history):
        half = len(history) // 2
        for bucket in range(half):
            for field in range(HISTORY_SIZE):
                earlier = 0.0 if field == NUMBER else history[2 * bucket, field]
                history[bucket, field] = earlier + history[2 * bucket + 1, field]
        for bucket in range(half, len(history)):
            for field in range(HISTORY_SIZE):
                history[bucket, field] = 0.0
        totals[BUCKET] = half
        totals[MERGES] += 1.0
    totals[BUCKET_ROWS] += 1.0
    return min(max(int(totals[BUCKET]), 0), len(history) - 1)


@inlined
def _remember(totals: Floats, past: Floats, then: int, widths: Floats, target: float) -> None:
    totals[SEEN] += 1.0
    totals[SUM] += target - totals[ORIGIN]
    past[then, PAST_TARGET] = target
    past[then, PAST_MEAN] = totals[ORIGIN] + totals[SUM] / totals[SEEN]
    for level in range(COUNT):
        past[then, PAST_WIDTHS + level] = calibration.tracked(widths, level)
