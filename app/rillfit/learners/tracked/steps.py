"""The loop that corrects a base learner's predictions.

Each filter of a bank proposes a correction. They are blended by their recent absolute errors
at the horizon, along with no correction at all, which wins while nothing drifts.
"""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.compiled import inlined, uncounted
from rillfit.learners.mixer import Mixer, reweigh
from rillfit.learners.rows import Examples, Row, row_of
from rillfit.learners.tracked.aging import Aging, pass_row, share_and_spread, try_corrections
from rillfit.learners.tracked.filters import (
    FILTERS,
    SPEEDS,
    TRACE,
    Bank,
    Measurement,
    update_filter,
    write_slopes,
)
from rillfit.learners.tracked.inputs import (
    FIRST_COLUMN,
    LAGS,
    WILD,
    Input,
    push_lags,
    push_stand_ins,
    standardise,
    tamed,
)
from rillfit.ring import Ring, advance, newest, oldest
from rillfit.scoring.outcome import SLOW_ROWS, Outcome
from rillfit.state import Record, Records

BLEND = FILTERS  # the correction after the filters'; to the mixer it is no correction

# In rows. Shorter memories change filters sooner, and more often by chance.
MEMORY, NOISE_MEMORY, FEWEST_ERRORS = 100.0, 30.0, 5.0
REGRET_RATE, MOST_EXCESS, MOST_REGRET = 0.4, 5.0, 12.0
FIRST_REGRET = 3.0  # of each filter: more trusts the base for longer
PROMPT_RUN = 8.0  # fewer would come by chance among late labels
OUTLYING, EXACT = 6.0, 1e-6  # times the usual error
SMALLEST_NOISE, LARGEST_ERROR = 1e-100, 1e100


class Usual(Record):
    count: float
    weight: float
    noise: float  # the absolute error
    last_error: float
    first_target: float
    doubted: float  # the sign of the last error, if it was outlying
    prompt: float  # the labels in a row that came with little or no delay


class Tracker(NamedTuple):
    usual: Usual
    mixer: Mixer
    inputs: Records[Input]
    bank: Bank
    corrections: Ring  # for each filter and the blend: slopes on the base's prediction and columns
    lags: Ring
    aging: Aging
    stale: Floats  # the blend at several ages; it has no rows without event time
    intercept: bool
    screened: bool  # the outcomes' weights say which rows the base accepted
    late: Floats  # for late labels: the base and the corrections as they were served, and a pace
    values: Floats  # this and the next two are room to work in
    gain: Floats
    proposals: Floats


@uncounted
def track_rows(tracker: Tracker, examples: Examples, outcomes: Records[Outcome]) -> None:
    """Correct the base's outcomes in place, and learn from its residuals."""
    for index in range(len(outcomes)):
        row, outcome = row_of(examples, index), outcomes[index]
        base_ahead = outcome.prediction if np.isnan(outcome.ahead) else outcome.ahead
        _propose(tracker, row, base_ahead)
        share, outcome.spread = share_and_spread(tracker.aging, row.time, len(tracker.lags.slots))
        outcome.ahead += share * tracker.proposals[BLEND]
        outcome.slow += _slow_correction(tracker)
        residual, residual_ahead = row.target - outcome.prediction, row.target - base_ahead
        late = index < len(tracker.late) and np.isfinite(tracker.late[index, 0])
        if row.weight > 0.0 and abs(residual) + abs(residual_ahead) < LARGEST_ERROR:
            timed = len(tracker.stale) and not np.isnan(row.time)
            if timed:
                most = WILD * max(tracker.usual.noise, np.sqrt(tracker.aging.residuals[0]))
                try_corrections(tracker.aging, tracker.stale, tracker.values[LAGS:], residual, most)
            if _learn(tracker, row, residual, residual_ahead, outcome.weight > 0.0):
                pace = 1.0 / np.sqrt(len(tracker.lags.slots))
                if late:
                    residual_ahead = row.target - tracker.late[index, 0]
                    pace = min(pace, tracker.late[index, -1])
                    for which in range(FILTERS):
                        tracker.proposals[which] = tracker.late[index, 1 + which]
                _follow_delay(tracker, late and tracker.late[index, -1] < 0.5)
                _charge(tracker, residual_ahead, row.weight / tracker.usual.weight, pace)
            _forecast(tracker)
            if timed:
                pass_row(tracker.aging, tracker.stale, oldest(tracker.corrections)[BLEND], row.time)
        else:
            _repeat(tracker.corrections)
            _repeat(tracker.lags)
        advance(tracker.corrections)
        advance(tracker.lags)


@inlined
def _propose(tracker: Tracker, row: Row, base: float) -> None:
    """Set the inputs, and each correction as it was known `horizon` rows ago."""
    values, lags, slopes = tracker.values, oldest(tracker.lags), oldest(tracker.corrections)
    for j in range(len(values)):
        values[j] = lags[j] if j < LAGS and tracker.intercept else 0.0
    for entry in range(len(row.values)):
        j = FIRST_COLUMN + row.columns[entry]
        values[j] = 0.0 if tracker.inputs[j].muted else row.values[entry]
    values[LAGS] = base
    for which in range(FILTERS + 1):
        total = 0.0
        for j in range(slopes.shape[1]):
            total += slopes[which, j] * values[LAGS + j]
        tracker.proposals[which] = total


@inlined
def _slow_correction(tracker: Tracker) -> float:
    total, blend = 0.0, oldest(tracker.corrections)[BLEND]
    for j in range(LAGS, len(tracker.values)):
        known = tracker.inputs[j]
        total += known.slow_slope * tracker.values[j]
        known.slow_slope += (blend[j - LAGS] - known.slow_slope) / SLOW_ROWS
        known.slow_slope *= abs(known.slow_slope) > TRACE
    return total


@inlined
def _learn(tracker: Tracker, row: Row, residual: float, ahead: float, accepted: bool) -> bool:
    """False if the row is not credible. `ahead` is the base's residual from `horizon` rows ago."""
    usual, error = tracker.usual, ahead - tracker.proposals[BLEND]
    target = row.target - usual.first_target if usual.count else 0.0
    if tracker.screened and not _is_credible(usual, error, accepted):
        push_stand_ins(tracker.lags, target, residual, error)
        return False
    _follow_usual(usual, row, min(abs(error), LARGEST_ERROR))
    weight = row.weight / usual.weight
    size = max(usual.noise, usual.last_error)
    standardise(tracker.inputs, tracker.values, usual.count, tracker.intercept, size)
    push_lags(tracker.lags, target, residual)
    seen = Measurement(tracker.values, residual, weight, usual.noise)
    for which in range(FILTERS):
        update_filter(tracker.bank, which, seen, tracker.gain, tracker.intercept)
    return True


@inlined
def _is_credible(usual: Usual, error: float, accepted: bool) -> bool:
    """A large error counts only if the base accepted the row and the last error was like it."""
    if abs(error) < OUTLYING * usual.noise and (accepted or usual.count > NOISE_MEMORY):
        usual.doubted = 0.0
        return True
    repeated = error * usual.doubted > 0.0 or usual.count < FEWEST_ERRORS
    usual.doubted = np.sign(error)
    return accepted and repeated


@inlined
def _follow_usual(usual: Usual, row: Row, error: float) -> None:
    if not usual.count:
        usual.first_target = row.target
    usual.count += 1.0
    share = 1.0 / min(usual.count, MEMORY)
    usual.weight = (1.0 - share) * usual.weight + share * row.weight
    share = min(row.weight / usual.weight / min(usual.count, NOISE_MEMORY), 1.0)
    size = tamed(error, usual.noise, usual.last_error)
    usual.noise = max((1.0 - share) * usual.noise + share * size, SMALLEST_NOISE)
    usual.last_error = error


@inlined
def _follow_delay(tracker: Tracker, delayed: bool) -> None:
    """What did well on prompt labels, such as a file of history, says nothing of late ones."""
    if delayed and tracker.usual.prompt > PROMPT_RUN:
        tracker.mixer.regrets[:] = FIRST_REGRET
        tracker.mixer.regrets[BLEND] = 0.0
    tracker.usual.prompt = 0.0 if delayed else tracker.usual.prompt + 1.0


@inlined
def _charge(tracker: Tracker, residual: float, weight: float, pace: float) -> None:
    """A proposal's loss is its absolute error beyond the best one's, in usual errors.

    `pace` is under 1 for errors made far ahead, which overlap and so tell less.
    """
    losses, best = tracker.proposals, np.inf
    losses[BLEND] = 0.0
    for which in range(FILTERS + 1):
        losses[which] = abs(residual - losses[which])
        best = min(best, losses[which])
    # An exact hit is no luck: it wins outright, while the noise still recalls earlier misses.
    unit = min(tracker.usual.noise, best / EXACT + SMALLEST_NOISE)
    for which in range(FILTERS + 1):
        losses[which] = (
            pace * weight * REGRET_RATE * min((losses[which] - best) / unit, MOST_EXCESS)
        )
    reweigh(tracker.mixer, losses, 1.0 - pace / MEMORY, MOST_REGRET)


@inlined
def _forecast(tracker: Tracker) -> None:
    """Write each filter's correction for `horizon` rows on, and their blend."""
    slopes, lags = oldest(tracker.corrections), oldest(tracker.lags)
    slopes[BLEND, :] = 0.0
    for which in range(FILTERS):
        keep = (1.0 - 1.0 / SPEEDS[which].memory) ** (len(tracker.lags.slots) - 1)
        coefficients, share = tracker.bank.coefficients[which], tracker.mixer.shares[which]
        offset = write_slopes(coefficients, keep, tracker.inputs, lags, slopes[which])
        if tracker.intercept:
            slopes[which, FIRST_COLUMN - LAGS] += offset
        for j in range(slopes.shape[1] if share else 0):
            slopes[BLEND, j] += share * slopes[which, j]


@inlined
def _repeat(ring: Ring) -> None:
    slot, last = oldest(ring).flat, newest(ring).flat
    for place in range(len(slot)):
        slot[place] = last[place]
