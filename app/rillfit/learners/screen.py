"""Outlier screening for least squares, as samples arrive.

A row is weighed by its error against a running median of errors. That needs a sound fit
to begin with, so the first rows are kept on probation and judged together by RANSAC, at
growing intervals. A column whose rows keep being rejected has really changed, and its
weight is learned anew; when that column is the intercept, probation starts again.
"""

from typing import Self

import msgspec
import numpy as np

from rillfit.arrays import Floats, inlined, require_shape
from rillfit.errors import RillfitError
from rillfit.fits.ransac import ransac
from rillfit.learners.horizon import widened

SCALE, HELD = range(2)
ACCEPTED, STRIKES = range(2)

FULL_WEIGHT, NO_WEIGHT = 2.5, 4.0  # in standard errors
MEDIAN_ERROR = 0.6745
SCALE_STEP = 1.02
MOST_STRIKES = 12
FIRST_REVIEW, REVIEW_GROWTH = 6, 1.25
SHORTEST_PROBATION, LONGEST_PROBATION = 256, 2048


class Screen(msgspec.Struct):
    state: Floats
    record: Floats  # for each column, of the rows in which it is not zero
    held: Floats  # rows of [x y weight] on probation; none once it is over

    @classmethod
    def blank(cls, width: int, probation: bool) -> Self:
        room = FIRST_REVIEW if probation else 0
        state = np.array([np.inf, 0.0])
        return cls(state, np.zeros((2, width)), np.zeros((room, width + 2)))

    def grow(self, width: int) -> None:
        self.record = widened(self.record, width)
        self.held = np.hstack([widened(self.held[:, :-2], width), self.held[:, -2:]])

    def check(self, width: int) -> None:
        require_shape(self.state, 2)
        require_shape(self.record, 2, width)
        require_shape(self.held, len(self.held), width + 2)
        if len(self.held) and not 0 <= self.state[HELD] < len(self.held):
            raise ValueError("the rows on probation are miscounted")

    def review(self, intercept: bool) -> tuple[Floats, Floats] | None:
        """Judge the rows on probation: [x y] and weights of the sound ones, if it can tell."""
        held = self.held
        x, targets, weights = held[:, :-2].copy(), held[:, -2].copy(), held[:, -1].copy()
        used = int(x.any(axis=0).sum())
        over = len(held) >= min(max(SHORTEST_PROBATION, 8 * used), LONGEST_PROBATION)
        room = 0 if over else int(len(held) * REVIEW_GROWTH) + 1
        self.held = np.vstack([held, np.zeros((room, held.shape[1]))])[:room]
        if len(held) < 2 * used + 2:
            return None
        indicators = np.asarray(((x == 0) | (x == 1)).all(axis=0))
        try:
            fit = ransac(x, targets, weights, intercept=intercept, indicators=indicators)
        except RillfitError:
            return None
        errors = ((targets - x @ fit.weights) * np.sqrt(weights))[fit.inliers]
        self.state[SCALE] = np.sqrt(errors @ errors / max(len(errors) - used, 1))
        self.record[ACCEPTED] = (x[fit.inliers] != 0).sum(axis=0)
        self.record[STRIKES] = 0
        return held[fit.inliers, :-1], weights[fit.inliers]

    def struck_out(self) -> Floats:
        """1 for each column whose weight must be learned anew; its record is cleared."""
        struck = self.record[STRIKES] > np.minimum(self.record[ACCEPTED], MOST_STRIKES - 1)
        self.record[:, struck] = 0
        return np.asarray(struck, float)


@inlined
def judge(state: Floats, error: float, target: float, weight: float, leverage: float) -> float:
    """The share of its weight that a row keeps, moving the scale toward the median error."""
    # Leverage excuses little, or a wild feature value would excuse its own error.
    size = abs(error) / np.sqrt((1.0 + min(leverage * weight, 1.0)) / weight)
    if state[SCALE] == np.inf:
        return 1.0
    scale = max(state[SCALE], 1e-9 * abs(target) * np.sqrt(weight), 1e-100)
    state[SCALE] = scale * SCALE_STEP if size > MEDIAN_ERROR * scale else scale / SCALE_STEP
    share = (NO_WEIGHT - size / scale) / (NO_WEIGHT - FULL_WEIGHT)
    return min(share, 1.0) if share > 0.0 else 0.0


@inlined
def note(
    state: Floats, record: Floats, held: Floats, row: Floats, weight: float, rejected: bool
) -> bool:
    """Keep count of a judged row; true if a review or a struck-out column is now due."""
    if len(held):
        place = int(state[HELD])
        for column in range(len(row)):
            held[place, column] = row[column]
        held[place, -1] = weight
        state[HELD] += 1
        return place + 1 == len(held)
    due = False
    for column in range(len(row) - 1):
        if row[column] != 0.0:
            record[STRIKES, column] = record[STRIKES, column] + 1 if rejected else 0
            record[ACCEPTED, column] += not rejected
            if record[STRIKES, column] > min(record[ACCEPTED, column], MOST_STRIKES - 1):
                due = True
    return due
