"""What is counted of a model's errors, and the one loop that counts it."""

import math
from typing import Annotated, NamedTuple

from rillfit.arrays import Floats
from rillfit.compiled import inlined, uncounted
from rillfit.ring import Ring, advance, oldest
from rillfit.scoring import calibration, drift
from rillfit.scoring.calibration import COUNT, HEADLINE, Calibration
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.promise import Promise
from rillfit.state import Record, Records

ABSURD = 1e100
ROUND_OFF = 1e-15
TINY = 1e-100
# A fit that has been exact so far gives a spread of nothing.
MOST_SPREADS = 100.0


class Sums(Record):
    origin: float  # the first target: the others are summed as differences, which keeps digits
    total: float
    scored: float
    centre: float  # this and the next are of the scored targets
    variation: float
    squared: float  # errors of the model, then of the two baselines
    mean_squared: float
    last_squared: float
    intervals: float  # this and the next are of all rows, where `Calibration` has the accepted
    covered: Annotated[Floats, COUNT]
    bucket: int  # the open one
    bucket_rows: int
    merges: int  # a full bucket has 2 to this power of rows


class Known(Record):
    """After one sample, to be judged `horizon` samples later."""

    target: float
    average: float
    widths: Annotated[Floats, COUNT]


class Served(Record):
    number: float
    mean_error: float
    last_error: float
    actual: float
    prediction: float
    half_width: float
    rejected: bool


class Bucket(Record):
    number: float  # of its last sample; the rest are sums
    mean_error: float
    last_error: float
    error: float
    judged: float
    covered: float


class Board(NamedTuple):
    sums: Sums
    past: Ring  # of Known
    latest: Records[Served]  # the newest overwrites the oldest
    buckets: Records[Bucket]
    intervals: Calibration
    changes: drift.Drift


@uncounted
def record_rows(
    board: Board,
    modelled: bool,
    first_number: int,
    targets: Floats,
    outcomes: Records[Outcome],
    promises: Records[Promise],
) -> None:
    """`promises` has one for each row, or one in all as room to work in. NaN means not late."""
    sums, past = board.sums, board.past
    for index in range(len(targets)):
        target, outcome, seen = targets[index], outcomes[index], past.turns[0]
        if not abs(target) <= ABSURD:
            continue
        if seen == 0:
            sums.origin = target
            for earlier in range(len(past.slots)):
                past.slots[earlier].target = past.slots[earlier].average = target
        then, served = oldest(past), board.latest[seen % len(board.latest)]
        promise, delay = promises[min(index, len(promises) - 1)], len(past.slots) - 1.0
        if math.isnan(promise.asked):
            _promise_at_horizon(board, promise, outcome, modelled)
        else:
            delay = max(first_number + index - 1.0 - promise.asked, 0.0)
        served.number, served.actual = first_number + index, target
        served.prediction = outcome.ahead if abs(outcome.ahead) <= ABSURD else math.nan
        served.mean_error = abs(target - promise.average)
        served.last_error = abs(target - promise.last_target)
        served.half_width, served.rejected = math.nan, outcome.weight == 0.0
        if not math.isnan(served.prediction):
            _score(board, served, outcome, promise, delay, modelled)
        sums.total += target - sums.origin
        then.target, then.average = target, sums.origin + sums.total / (seen + 1)
        for level in range(COUNT):
            then.widths[level] = calibration.tracked(board.intervals, level)
        advance(past)


@inlined
def _promise_at_horizon(board: Board, promise: Promise, outcome: Outcome, modelled: bool) -> None:
    """What would have been served `horizon` samples ago."""
    then, student = oldest(board.past), modelled and not board.intervals.corrected
    promise.spread, promise.dof = outcome.spread, outcome.dof
    promise.last_target, promise.average = then.target, then.average
    for level in range(COUNT):
        promise.tracked[level] = then.widths[level]
        width = calibration.student(outcome.dof, level) if student else then.widths[level]
        promise.half_widths[level] = width * outcome.spread if modelled else width


@inlined
def _score(
    board: Board, served: Served, outcome: Outcome, promise: Promise, delay: float, modelled: bool
) -> None:
    error, resolution = served.actual - served.prediction, max(ROUND_OFF * abs(served.actual), TINY)
    spread, judged = promise.spread if modelled else 1.0, False
    if 0.0 <= spread <= ABSURD:
        served.half_width = promise.half_widths[HEADLINE]
        judged, unit = not math.isnan(served.half_width), 1.0 / max(spread, TINY)
        board.sums.intervals += judged
        for level in range(COUNT):
            board.sums.covered[level] += abs(error) <= promise.half_widths[level]
        if not served.rejected:
            if judged:
                _judge(board.intervals, promise, abs(error), unit, delay, modelled)
            size = max(abs(error), resolution) * unit
            calibration.follow_size(board.intervals, min(size, MOST_SPREADS) if modelled else size)
    _add_to_sums(board.sums, served, error)
    bucket = board.buckets[_open_bucket(board.sums, board.buckets)]
    bucket.number = served.number
    bucket.error += abs(error)
    bucket.mean_error += served.mean_error
    bucket.last_error += served.last_error
    bucket.judged += judged
    bucket.covered += judged and abs(error) <= served.half_width
    # A quick learner hides a change by adapting to it, so drift is sought in a slow one's errors.
    watched = served.actual - outcome.slow if abs(outcome.slow) <= ABSURD else error
    pull = 0.0 if served.rejected else min(4.0 / board.sums.scored, 0.1)
    if drift.add_error(board.changes, watched, 100.0 * resolution, pull):
        drift.end_block(board.changes, int(served.number))


@inlined
def _judge(
    intervals: Calibration,
    promise: Promise,
    error: float,
    unit: float,
    delay: float,
    modelled: bool,
) -> None:
    pace = min(1.0, 30.0 / (1.0 + delay))  # on late feedback, a quick one would overshoot
    intervals.judged += 1.0
    for level in range(COUNT):
        calibration.count_served(intervals, level, error > promise.half_widths[level])
        calibration.track_quantile(intervals, level, error * unit > promise.tracked[level], pace)
    if modelled:
        calibration.review_student(intervals, error * unit, promise.dof)


@inlined
def _add_to_sums(sums: Sums, served: Served, error: float) -> None:
    sums.scored += 1.0
    deviation = served.actual - sums.origin - sums.centre
    step = deviation * (1.0 / sums.scored)
    sums.centre += step
    sums.variation += deviation * (deviation - step)
    sums.squared += error * error
    sums.mean_squared += served.mean_error**2
    sums.last_squared += served.last_error**2


@inlined
def _open_bucket(sums: Sums, buckets: Records[Bucket]) -> int:
    """The bucket for one more scored row. When all are full, neighbours merge."""
    if sums.bucket_rows >= 1 << sums.merges:
        sums.bucket, sums.bucket_rows = sums.bucket + 1, 0
    if sums.bucket >= len(buckets):
        for index in range(len(buckets) // 2):
            merged, earlier, later = buckets[index], buckets[2 * index], buckets[2 * index + 1]
            merged.number, merged.error = later.number, earlier.error + later.error
            merged.mean_error = earlier.mean_error + later.mean_error
            merged.last_error = earlier.last_error + later.last_error
            merged.judged = earlier.judged + later.judged
            merged.covered = earlier.covered + later.covered
        sums.bucket, sums.merges = len(buckets) // 2, sums.merges + 1
    if sums.bucket_rows == 0:
        fresh = buckets[sums.bucket]
        fresh.error = fresh.mean_error = fresh.last_error = fresh.judged = fresh.covered = 0.0
    sums.bucket_rows += 1
    return sums.bucket
