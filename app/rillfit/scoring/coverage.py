"""Judging the intervals of one row, and learning from it for later ones."""

import math

from rillfit.arrays import GOLDEN, Floats, Slots
from rillfit.compiled import inlined
from rillfit.scoring import calibration
from rillfit.scoring.board import ABSURD, Board, Noise, Served, resolution
from rillfit.scoring.bounds import HOLDS_PREDICTION, bend_of, floor_of
from rillfit.scoring.calibration import COUNT, HEADLINE, LEVELS
from rillfit.scoring.frames import NOWHERE, TINY, Frame, Place, in_spreads, score_of, target_at
from rillfit.scoring.profile import follow_row, has_failed, learn_error, place_row, restart
from rillfit.scoring.promise import OVERLAP, Promise, pace_at

# A fit that has been exact so far gives a spread of nothing.
MOST_SPREADS = 100.0
# Past so many rows the profile learns from a falling share of them: quicker, and slower to adapt.
UNPROVEN_ROWS, PROVEN_ROWS, LEAST_SHARE = 1_000, 20_000, 0.06


@inlined
def score_interval(
    board: Board,
    served: Served,
    promise: Promise,
    row: tuple[Slots, Floats],
    delay: float,
    noise: Noise,
) -> None:
    profile, late = board.profile, not math.isnan(promise.asked)
    proven, studied, place = profile.common.proven, _is_studied(board, served, promise), NOWHERE
    if studied or proven:
        place = place_row(profile, served.prediction, promise.latest, *row)
    as_served = place if proven else NOWHERE
    if late:
        as_served = Place(promise.place[0], promise.place[1], promise.place[2])
    frame = Frame(
        served.prediction, promise.spread, bend_of(profile.common, promise.bend), as_served
    )
    score = score_of(frame, profile.common.knots, served.actual)
    if late:
        misses = _misses_as_served(served, promise)
    else:
        misses = _misses(board, served, promise, frame, score, noise.modelled)
    # A promise from before the profile was proven says nothing of the widths since.
    comparable = proven != math.isnan(as_served.centre)
    if not math.isnan(served.lower):
        _count(board, served, misses, comparable)
    if comparable and not served.rejected:
        _calibrate(board, served, promise, abs(score), delay, noise)
    if not studied:
        return
    error, miss = in_spreads(frame, served.actual), abs(served.actual - served.prediction)
    error = min(max(error, -_most_spreads(noise)), _most_spreads(noise))
    if has_failed(profile.common, error, place, pace_at(delay)):
        restart(profile)
        if proven:
            calibration.expect_size(board.intervals, profile.common.plain_size)
    else:
        recent = proven and comparable and 5.0 * delay < profile.common.count
        learn_error(profile, row[0], error, place, as_served if recent else place, pace_at(delay))
        follow_row(profile, served.prediction, miss, *row)
        if profile.common.proven and not proven:
            calibration.expect_normal_scores(board.intervals, noise.modelled)


@inlined
def _most_spreads(noise: Noise) -> float:
    return MOST_SPREADS if noise.modelled or noise.sized else ABSURD


@inlined
def _is_studied(board: Board, served: Served, promise: Promise) -> bool:
    """Whether the profile learns from this row. A longer horizon would need each past profile."""
    if len(board.past.slots) > 1 or served.rejected or not promise.spread > TINY:
        return False
    seen, eager = board.past.turns[0], PROVEN_ROWS if board.profile.common.proven else UNPROVEN_ROWS
    lot = seen * GOLDEN - math.floor(seen * GOLDEN)
    return bool(lot < max(eager / (seen + 1.0), LEAST_SHARE))


@inlined
def _count(board: Board, served: Served, misses: int, comparable: bool) -> None:
    board.sums.intervals += 1.0
    board.intervals.judged += not served.rejected
    for level in range(COUNT):
        board.sums.covered[level] += level >= misses
        if not served.rejected:
            calibration.count_served(board.intervals, level, level < misses, comparable)


@inlined
def _calibrate(
    board: Board, served: Served, promise: Promise, size: float, delay: float, noise: Noise
) -> None:
    intervals, proven = board.intervals, board.profile.common.proven
    if not math.isnan(served.lower):
        pace = min(1.0, 30.0 / (1.0 + delay))  # on late feedback, a quick one would overshoot
        for level in range(COUNT):
            calibration.track_quantile(intervals, level, size > promise.tracked[level], pace)
        if noise.modelled:
            calibration.review_student(intervals, size, promise.dof)
        # Late labels slow the profile down, so its misses are made up for as they come.
        intervals.corrected |= proven and delay > OVERLAP
    least = 0.0 if proven else resolution(served) / max(promise.spread, TINY)
    size = min(max(size, least), _most_spreads(noise))
    calibration.follow_size(intervals, size, pace_at(delay) if proven else 1.0, delay)


@inlined
def _misses_as_served(served: Served, promise: Promise) -> int:
    """How many levels missed the target. They nest, so those are the narrowest."""
    served.lower, served.upper = promise.lower[HEADLINE], promise.upper[HEADLINE]
    misses = 0
    for level in range(COUNT):
        misses += not promise.lower[level] <= served.actual <= promise.upper[level]
    return misses


@inlined
def _misses(
    board: Board, served: Served, promise: Promise, frame: Frame, score: float, modelled: bool
) -> int:
    """The same for a label that was not late, with only the headline's bounds worked out."""
    common, student = board.profile.common, modelled and not board.intervals.corrected
    floor, misses = floor_of(frame, common), 0
    outward = score * (served.actual - served.prediction) > 0.0
    for level in range(COUNT):
        reach = calibration.student(promise.dof, level) if student else promise.tracked[level]
        outside = abs(score) > reach and (outward or LEVELS[level] < HOLDS_PREDICTION)
        if served.actual <= floor:  # all targets below the floor have been lifted to it
            outside = served.actual < floor or target_at(frame, common.knots, -reach) > floor
        misses += outside
        if level == HEADLINE and not math.isnan(reach):
            lower = max(target_at(frame, common.knots, -reach), floor)
            served.lower = min(lower, served.prediction)
            served.upper = max(target_at(frame, common.knots, reach), served.prediction)
    return misses
