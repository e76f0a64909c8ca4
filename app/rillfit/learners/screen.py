"""Outlier screening for least squares, as samples arrive.

A row is weighed by its error against a running median of errors. That needs a sound fit to
begin with, so the first rows are also held for `probation` to judge together. A column whose
rows keep being rejected has really changed: it is overturned, and its weight is learned anew.
"""

from typing import Self

import msgspec
import numpy as np

from rillfit.arrays import Floats, Mask, inlined, kernel, require_shape
from rillfit.learners.horizon import widened
from rillfit.learners.learned import STEADY_ROWS
from rillfit.linalg.factor import target_variance

# JUMP is the fading sum of the level's shifts; EXCUSED, the run of rows with only odd features.
SCALE, HELD, JUMP, EXCUSED, STATE_SIZE = range(5)
# The record is of each column's non-zero rows. Of those accepted: their count, the first one's
# error, and their values' moments.
ACCEPTED, SURPRISE, MEAN, VARIANCE = range(4)
# The run of rejections, the sum of its errors' logarithms, and the error that overturns it.
STRIKES, LOG_ERRORS, OVERTURNED, RECORD_SIZE = range(4, 8)

FULL_WEIGHT, NO_WEIGHT = 2.5, 4.0  # in standard errors
MEDIAN_ERROR = 0.6745
SCALE_STEP = 1.02
MOST_STRIKES, FEWEST_EXCUSED = 12, 4
FIRST_REVIEW, LONGEST_PROBATION = 4, 2048


class Screen(msgspec.Struct):
    state: Floats
    record: Floats
    held: Floats  # room for the rows of [x y weight] on probation; none once it is over

    @classmethod
    def blank(cls, robust: bool) -> Self:
        held = np.zeros((FIRST_REVIEW if robust else 0, 2))
        return cls(np.zeros(STATE_SIZE), np.zeros((RECORD_SIZE, 0)), held)

    def grow(self, width: int) -> None:
        self.record = widened(self.record, width)
        self.held = np.hstack([widened(self.held[:, :-2], width), self.held[:, -2:]])

    def check(self, width: int) -> None:
        require_shape(self.state, STATE_SIZE)
        require_shape(self.record, RECORD_SIZE, width)
        require_shape(self.held, len(self.held), width + 2)
        if len(self.held) and not 0 <= self.state[HELD] < len(self.held) <= 2 * LONGEST_PROBATION:
            raise ValueError("the rows on probation are miscounted")
        if (self.held[:, -1] < 0).any():
            raise ValueError("a row on probation has a negative weight")

    @property
    def review_due(self) -> bool:
        return bool(0 < len(self.held) <= self.state[HELD])

    def end_probation(self) -> None:
        self.held = self.held[:0].copy()

    def start_from(self, sound: Floats, scale: float) -> None:
        """Forget all but these rows of X, whose errors have this scale."""
        support = np.count_nonzero(sound, axis=0)
        self.state[SCALE] = max(scale, 1e-100)
        self.record[:] = 0.0
        self.record[ACCEPTED] = support + MOST_STRIKES * (2 * support > len(sound))
        means = self.record[MEAN] = sound.sum(axis=0) / np.maximum(support, 1)
        squares = np.sum((sound - means) ** 2, axis=0, where=sound != 0)
        self.record[VARIANCE] = squares / np.maximum(support, 1)

    def overturn(self, x: Floats, intercept: bool) -> Mask:
        """The columns to learn anew, beginning with the row `x` that was just rejected."""
        record = self.record
        struck: Mask = record[OVERTURNED] != 0.0
        settled = struck & (record[ACCEPTED] >= MOST_STRIKES)
        if struck.any() and (settled[0] if intercept else settled[x != 0.0].all()):
            return self._overturn_all(int(settled.argmax()), intercept)
        surprises = record[SURPRISE] * (record[ACCEPTED] == 1) + record[OVERTURNED]
        record[STRIKES:, struck] = 0.0
        record[ACCEPTED, struck], record[SURPRISE, struck] = 1.0, surprises[struck]
        return struck

    def _overturn_all(self, column: int, intercept: bool) -> Mask:
        """Try a new level first. If that has just failed, errors are larger than they were."""
        record, freed = self.record, np.zeros(self.record.shape[1], bool)
        if intercept and record[ACCEPTED, 0] >= 2 * MOST_STRIKES:
            freed[0] = True
            record[ACCEPTED, 0] = MOST_STRIKES
            self.state[JUMP] += record[OVERTURNED, 0]
        else:
            typical = np.exp(record[LOG_ERRORS, column] / record[STRIKES, column])
            self.state[SCALE] = typical / 2
        record[STRIKES:] = 0.0
        self.state[HELD] = 0.0  # the rows on probation are from before the change
        return freed


@kernel
def judge(
    state: Floats, record: Floats, held: Floats, fit: Floats, row: Floats, weight: float,
    error: float, leverage: float, novel: bool, intercept: bool,
) -> tuple[float, bool]:  # fmt: skip
    """The share of its weight that a row of [x y] keeps, and whether the screen needs a pause."""
    state[JUMP] *= (1.0 - 1.0 / STEADY_ROWS) * (abs(state[JUMP]) > 1e-100)
    due = _hold(state, held, row, weight)
    if state[SCALE] == 0.0 or not np.isfinite(error):
        return 1.0, due
    scale = max(state[SCALE], 1e-9 * abs(row[-1]) * np.sqrt(weight))
    # Leverage excuses little, or a wild feature value would excuse its own error.
    size = abs(error) * np.sqrt(weight / (1.0 + min(leverage * weight, 1.0)))
    share = min(max((NO_WEIGHT - size / scale) / (NO_WEIGHT - FULL_WEIGHT), 0.0), 1.0)
    oddness = abs(error) / np.sqrt(target_variance(fit, intercept)) if share < 1.0 else 0.0
    if novel:  # nothing is known of a new level, but that it is unlikely to dwarf the others
        share = 1.0 if share > 0.0 or oddness < FULL_WEIGHT else 0.0
    else:
        above = size > MEDIAN_ERROR * scale
        state[SCALE] = max(scale * SCALE_STEP if above else scale / SCALE_STEP, 1e-100)
    # A wild value would flatten its own slope and then pass for sound, so it takes a run of
    # them, with errors that their leverage explains, to show that a feature has left its range.
    explained = abs(error) < NO_WEIGHT * scale * np.sqrt(1.0 / weight + leverage)
    excused = explained and (share == 0.0 or _strays(record, row))
    state[EXCUSED] = state[EXCUSED] + 1.0 if excused else 0.0
    if state[EXCUSED] >= FEWEST_EXCUSED:
        share = 1.0
    elif excused and share > 0.0:
        return 0.0, due
    for column in range(len(row) - 1):
        if row[column] != 0.0 and share > 0.0:
            _accept(record, column, row[column], error)
        elif row[column] != 0.0 and _strike(record, column, error, size, oddness):
            record[OVERTURNED, column] = error
            due = True
    return share, due


@kernel
def far_out(count: float) -> float:
    """In standard deviations, which from few values are often far too small."""
    return 6.0 + 100.0 / count


@inlined
def _strays(record: Floats, row: Floats) -> bool:
    strays = False
    for column in range(len(row) - 1):
        mean, variance = record[MEAN, column], record[VARIANCE, column]
        if row[column] != 0.0 and variance > 1e-24 * mean * mean:
            strays |= (row[column] - mean) ** 2 > far_out(record[ACCEPTED, column]) ** 2 * variance
    return strays


@inlined
def _accept(record: Floats, column: int, value: float, error: float) -> None:
    if record[ACCEPTED, column] == 0.0:
        record[SURPRISE, column] = error
    record[ACCEPTED, column] += 1.0
    record[STRIKES, column] = record[LOG_ERRORS, column] = 0.0
    rate, gap = 1.0 / record[ACCEPTED, column], value - record[MEAN, column]
    record[MEAN, column] += rate * gap
    record[VARIANCE, column] = (1.0 - rate) * (record[VARIANCE, column] + rate * gap * gap)


@inlined
def _hold(state: Floats, held: Floats, row: Floats, weight: float) -> bool:
    if not len(held):
        return False
    place = int(state[HELD])
    for column in range(len(row)):
        held[place, column] = row[column]
    held[place, -1] = weight
    state[HELD] += 1
    return place + 1 == len(held)


@inlined
def _strike(record: Floats, column: int, error: float, size: float, oddness: float) -> bool:
    """Count a rejection against a column; true if that overturns it."""
    record[STRIKES, column] += 1.0
    record[LOG_ERRORS, column] += np.log(size)
    accepted, surprise = record[ACCEPTED, column], record[SURPRISE, column]
    if accepted == 1.0 and abs(surprise + error) < abs(surprise):
        return True  # of two rows that disagree, believe the less surprising
    # The odder a claim, the more rows must make it; and the last must be typical of them.
    patience = min(max(accepted, 1.0 + np.log10(max(oddness, 1.0))), MOST_STRIKES - 1)
    typical = np.exp(record[LOG_ERRORS, column] / record[STRIKES, column])
    return bool(record[STRIKES, column] > patience and size < 2.0 * typical)
