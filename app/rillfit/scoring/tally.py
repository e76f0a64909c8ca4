"""What is counted of a model's errors, and the one loop that counts it."""

import math
from typing import Annotated, NamedTuple

from rillfit.arrays import Floats
from rillfit.compiled import inlined, uncounted
from rillfit.ring import Ring, advance, oldest
from rillfit.scoring import calibration, drift
from rillfit.scoring.calibration import COUNT, HEADLINE, Calibration
from rillfit.scoring.outcome import Outcome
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
    board: Board, modelled: bool, first_number: int, targets: Floats, outcomes: Records[Outcome]
) -> None:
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
        served.number, served.actual = first_number + index, target
        served.prediction = outcome.ahead if abs(outcome.ahead) <= ABSURD else math.nan
        served.mean_error, served.last_error = abs(target - then.average), abs(target - then.target)
        served.half_width, served.rejected = math.nan, outcome.weight == 0.0
        if not math.isnan(served.prediction):
            _score(board, served, outcome, modelled)
        sums.total += target - sums.origin
        then.target, then.average = target, sums.origin + sums.total / (seen + 1)
        for level in range(COUNT):
            then.widths[level] = calibration.tracked(board.intervals, level)
        advance(past)


@inlined
def _score(board: Board, served: Served, outcome: Outcome, modelled: bool) -> None:
    error, resolution = served.actual - served.prediction, max(ROUND_OFF * abs(served.actual), TINY)
    spread, judged = outcome.spread if modelled else 1.0, False
    if 0.0 <= spread <= ABSURD:
        served.half_width = spread * _width(board, outcome.dof, HEADLINE, modelled)
        judged, unit = not math.isnan(served.half_width), 1.0 / max(spread, TINY)
        board.sums.intervals += judged
        for level in range(COUNT if judged else 0):
            width = _width(board, outcome.dof, level, modelled)
            board.sums.covered[level] += abs(error) * unit <= width
        if not served.rejected:
            if judged:
                _judge(board, abs(error) * unit, outcome.dof, modelled)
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
def _width(board: Board, dof: float, level: int, modelled: bool) -> float:
    if modelled and not board.intervals.corrected:
        return calibration.student(dof, level)
    return float(oldest(board.past).widths[level])


@inlined
def _judge(board: Board, error: float, dof: float, modelled: bool) -> None:
    intervals, tracked = board.intervals, oldest(board.past).widths
    # Feedback comes `horizon` rows late, so a quick pace would overshoot.
    pace = min(1.0, 30.0 / len(board.past.slots))
    intervals.judged += 1.0
    for level in range(COUNT):
        calibration.count_served(intervals, level, error > _width(board, dof, level, modelled))
        calibration.track_quantile(intervals, level, error > tracked[level], pace)
    if modelled:
        calibration.review_student(intervals, error, dof)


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
