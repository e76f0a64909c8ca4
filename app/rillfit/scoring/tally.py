"""The one loop that counts a model's errors."""

import math

from rillfit.arrays import Design, Floats
from rillfit.compiled import inlined, uncounted
from rillfit.ring import advance, oldest
from rillfit.scoring import calibration, drift
from rillfit.scoring.board import ABSURD, Board, Bucket, Noise, Served, Sums, resolution
from rillfit.scoring.calibration import COUNT
from rillfit.scoring.coverage import score_interval
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.profile import note_sign
from rillfit.scoring.promise import Promise
from rillfit.state import Records


@uncounted
def record_rows(
    board: Board,
    noise: Noise,
    first_number: int,
    examples: tuple[Design, Floats],
    outcomes: Records[Outcome],
    promises: Records[Promise],
) -> None:
    """`promises` has one for each row, or one in all as room to work in. NaN means not late."""
    (sums, past), (design, targets) = board[:2], examples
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
            _promise_at_horizon(board, promise, outcome, noise)
        else:
            delay = max(first_number + index - 1.0 - promise.asked, 0.0)
        served.number, served.actual = first_number + index, target
        served.prediction = outcome.ahead if abs(outcome.ahead) <= ABSURD else math.nan
        served.mean_error = abs(target - promise.average)
        served.last_error = abs(target - promise.last_target)
        served.lower, served.upper, served.rejected = math.nan, math.nan, outcome.weight == 0.0
        if not math.isnan(served.prediction):
            if 0.0 <= promise.spread <= ABSURD:
                start, stop = design.starts[index], design.starts[index + 1]
                columns, values = design.columns[start:stop], design.values[start:stop]
                score_interval(board, served, promise, (columns, values), delay, noise)
            _score_error(board, served, outcome)
        if not served.rejected:
            note_sign(board.profile.common, target, seen)
        sums.total += target - sums.origin
        then.target, then.average = target, sums.origin + sums.total / (seen + 1)
        for level in range(COUNT):
            then.widths[level] = calibration.tracked(board.intervals, level)
        advance(past)


@inlined
def _promise_at_horizon(board: Board, promise: Promise, outcome: Outcome, noise: Noise) -> None:
    """What would have been served `horizon` samples ago, but for the row's own place."""
    then = oldest(board.past)
    promise.spread = outcome.spread if noise.relative else 1.0
    promise.dof = math.inf if board.profile.common.proven else outcome.dof
    promise.bend, promise.latest = outcome.bend, board.profile.common.latest
    promise.last_target = outcome.last_target if outcome.has_baselines else then.target
    promise.average = outcome.average if outcome.has_baselines else then.average
    for level in range(COUNT):
        promise.tracked[level] = then.widths[level]


@inlined
def _score_error(board: Board, served: Served, outcome: Outcome) -> None:
    error = served.actual - served.prediction
    _add_to_sums(board.sums, served, error)
    bucket = board.buckets[_open_bucket(board.sums, board.buckets)]
    bucket.number = served.number
    bucket.error += abs(error)
    bucket.mean_error += served.mean_error
    bucket.last_error += served.last_error
    bucket.judged += not math.isnan(served.lower)
    bucket.covered += served.lower <= served.actual <= served.upper
    # A quick learner hides a change by adapting to it, so drift is sought in a slow one's errors.
    watched = served.actual - outcome.slow if abs(outcome.slow) <= ABSURD else error
    pull = 0.0 if served.rejected else min(4.0 / board.sums.scored, 0.1)
    if drift.add_error(board.changes, watched, 100.0 * resolution(served), pull):
        drift.end_block(board.changes, int(served.number))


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
