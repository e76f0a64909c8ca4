"""Judging the intervals of one row, and learning from it for later ones."""

import math

from rillfit.arrays import Floats, Slots
from rillfit.compiled import inlined
from rillfit.scoring import calibration
from rillfit.scoring.board import ABSURD, Board, Served, resolution
from rillfit.scoring.bounds import HOLDS_PREDICTION, floor_of
from rillfit.scoring.calibration import COUNT, HEADLINE, LEVELS, Calibration
from rillfit.scoring.frames import NOWHERE, TINY, Frame, Place, in_spreads, score_of, target_at
from rillfit.scoring.profile import follow_row, learn_error, place_row
from rillfit.scoring.promise import Promise

# A fit that has been exact so far gives a spread of nothing.
MOST_SPREADS = 100.0
# In rows. Errors that come later than this count for less: more follows a change, and stale spells.
OVERLAP = 3.0
# Past so many rows the profile learns from a falling share of them: quicker, and slower to adapt.
UNPROVEN_ROWS, PROVEN_ROWS, LEAST_SHARE, GOLDEN = 1_000, 20_000, 0.06, 0.6180339887498949


@inlined
def score_interval(
    board: Board,
    served: Served,
    promise: Promise,
    row: tuple[Slots, Floats],
    delay: float,
    modelled: bool,
) -> None:
    profile, late, seen = board.profile, not math.isnan(promise.asked), board.past.turns[0]
    proven, place, pace = profile.common.proven, NOWHERE, OVERLAP / (OVERLAP + delay)
    # A longer horizon would have to keep the profile of each row ago.
    studied = len(board.past.slots) == 1 and not served.rejected and promise.spread > TINY
    eager = PROVEN_ROWS if proven else UNPROVEN_ROWS
    studied &= seen * GOLDEN % 1.0 < max(eager / (seen + 1.0), LEAST_SHARE)
    if studied or proven:
        place = place_row(profile, served.prediction, promise.latest, *row)
    as_served = place if proven else NOWHERE
    if late:
        as_served = Place(promise.place[0], promise.place[1], promise.place[2])
    frame = Frame(served.prediction, promise.spread, promise.bend, as_served)
    score = score_of(frame, profile.common.knots, served.actual)
    if late:
        misses = _misses_as_served(served, promise)
    else:
        misses = _misses(board, served, promise, frame, score, modelled)
    judged = not math.isnan(served.lower)
    board.sums.intervals += judged
    for level in range(COUNT if judged else 0):
        board.sums.covered[level] += level >= misses
    # A promise from before the profile was proven says nothing of the widths since.
    comparable = proven != math.isnan(as_served.centre)
    if not served.rejected:
        board.intervals.judged += judged
        for level in range(COUNT if judged else 0):
            calibration.count_served(board.intervals, level, level < misses, comparable)
    if comparable and not served.rejected:
        if judged:
            _judge(board.intervals, promise, abs(score), delay, modelled)
            # Late labels slow the profile down, so its misses are made up for as they come.
            board.intervals.corrected |= proven and delay > OVERLAP
        least = 0.0 if proven else resolution(served) / max(frame.spread, TINY)
        size = min(max(abs(score), least), MOST_SPREADS if modelled else ABSURD)
        calibration.follow_size(board.intervals, size, pace if proven else 1.0)
    if studied:
        error = min(max(in_spreads(frame, served.actual), -ABSURD), ABSURD)
        recent = proven and comparable and 5.0 * delay < profile.common.count
        learn_error(profile, row[0], error, place, as_served if recent else place, pace)
        follow_row(profile, served.prediction, abs(served.actual - served.prediction), *row)
        if profile.common.proven and not proven:
            calibration.expect_normal_scores(board.intervals, modelled)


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


@inlined
def _judge(
    intervals: Calibration, promise: Promise, size: float, delay: float, modelled: bool
) -> None:
    pace = min(1.0, 30.0 / (1.0 + delay))  # on late feedback, a quick one would overshoot
    for level in range(COUNT):
        calibration.track_quantile(intervals, level, size > promise.tracked[level], pace)
    if modelled:
        calibration.review_student(intervals, size, promise.dof)
