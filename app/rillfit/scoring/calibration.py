"""Interval widths that keep their stated coverage.

Student's t is served for as long as its misses are consistent with each level. Otherwise a
width is (the recent size of errors) x (a quantile tracked online, one for each level).
"""

import math
from bisect import bisect_left

import numpy as np
from scipy.special import cython_special, ndtri, stdtrit

from rillfit.arrays import Floats, inlined

LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
COUNT = len(LEVELS)
HEADLINE = LEVELS.index(0.95)

FEWEST_ERRORS = 5
SIZE_MEMORY = 40.0
COVERAGE_MEMORY = 1000.0
REPAYMENT_ROWS = 200.0
TRACKING_STEP = 0.01
# In standard deviations of a count of misses.
DISTRUST_BEYOND = 3.3
TRUST_WITHIN = 1.2

# The state: a few numbers, then runs with one number for each level.
ERRORS, SIZE, PEAK, PREVIOUS, CORRECTED, MISS_VARIANCE, JUDGED = range(7)
QUANTILE, DEBT, STUDENT_EXCESS, COVERED, STATE_SIZE = range(7, 7 + 5 * COUNT, COUNT)

_MISS_RATES = 1 - np.array(LEVELS)
_MISS_SDS = np.sqrt(_MISS_RATES * (1 - _MISS_RATES))
_NORMAL = [0.0, *ndtri(1 - _MISS_RATES / 2).tolist()]
# Student's quantiles at even steps of 1/dof, so that judging a row only interpolates.
_STEPS = 240
_STUDENT = stdtrit(_STEPS / np.arange(1e-9, _STEPS + 2)[:, None], 1 - _MISS_RATES / 2)


def blank(modelled: bool) -> Floats:
    state = np.zeros(STATE_SIZE)
    state[CORRECTED] = not modelled
    state[QUANTILE:DEBT] = math.sqrt(math.pi / 2) * stdtrit(12, 1 - _MISS_RATES / 2)
    return state


def multiplier(state: Floats, dof: float, level: float) -> float:
    """The half width of an interval, in units of the prediction's spread."""
    tail = (1 - level) / 2
    if not state.item(CORRECTED):
        return -float(cython_special.stdtrit(float(dof), tail))
    if state.item(ERRORS) < FEWEST_ERRORS:
        return math.nan
    normal = -cython_special.ndtri(tail)
    above = bisect_left(_NORMAL, normal, 1, COUNT)
    low = state.item(QUANTILE + above - 2) if above > 1 else 0.0
    high = state.item(QUANTILE + above - 1)
    share = (normal - _NORMAL[above - 1]) / (_NORMAL[above] - _NORMAL[above - 1])
    return float(state.item(SIZE) * (low + share * (high - low)))


@inlined
def tracked(state: Floats, level: int) -> float:
    return state[SIZE] * state[QUANTILE + level] if state[ERRORS] >= FEWEST_ERRORS else math.nan


@inlined
def student(dof: float, level: int) -> float:
    place = _STEPS / dof if dof > 1.0 else float(_STEPS)
    row = int(place)
    low = _STUDENT[row, level]
    return float(low + (place - row) * (_STUDENT[row + 1, level] - low))


@inlined
def follow_size(state: Floats, error: float) -> None:
    """A running mean that shrugs off one outlier, yet soon follows a run of any size."""
    state[ERRORS] += 1.0
    ceiling = 4.0 * max(state[SIZE], state[PEAK], state[PREVIOUS])
    state[PREVIOUS] = error
    if state[ERRORS] > FEWEST_ERRORS:
        error = min(error, ceiling)
    state[PEAK] = max(error, 0.9 * state[PEAK])
    rate = max(2.0 / (state[ERRORS] + 1.0), 1.0 / SIZE_MEMORY)
    state[SIZE] = min(state[SIZE] + rate * (error - state[SIZE]), 4.0 * state[PEAK])


@inlined
def track_quantile(state: Floats, level: int, missed: bool, pace: float) -> None:
    """Widen on a miss, else narrow, aiming to make up for the misses served so far."""
    rate, sd = _MISS_RATES[level], _MISS_SDS[level]
    repayment = state[CORRECTED] * state[DEBT + level] * (pace / REPAYMENT_ROWS)
    aim = rate - min(max(repayment, -0.7 * sd * sd), 0.7 * sd * sd)
    quantile = state[QUANTILE + level] * (1.0 + pace * TRACKING_STEP / sd * (missed - aim))
    floor = state[QUANTILE + level - 1] * 1.01 if level else 1e-3
    state[QUANTILE + level] = max(min(quantile, 1e3), floor)


@inlined
def count_served(state: Floats, level: int, missed: bool) -> None:
    kept = state[DEBT + level] * (1.0 - 1.0 / COVERAGE_MEMORY)
    state[DEBT + level] = kept + missed - _MISS_RATES[level]
    state[COVERED + level] += not missed


@inlined
def review_student(state: Floats, error: float, dof: float) -> None:
    """Count the misses of Student's interval, served or not, and decide whether to serve it."""
    keep = 1.0 - 1.0 / COVERAGE_MEMORY
    state[MISS_VARIANCE] = keep * keep * state[MISS_VARIANCE] + 1.0
    bound = math.sqrt(state[MISS_VARIANCE])
    bound *= TRUST_WITHIN if state[CORRECTED] else DISTRUST_BEYOND
    inconsistent = False
    for level in range(COUNT):
        missed = error > student(dof, level)
        excess = keep * state[STUDENT_EXCESS + level] + missed - _MISS_RATES[level]
        state[STUDENT_EXCESS + level] = excess
        # Two spare misses: a small count has a longer tail than a normal variable.
        inconsistent |= abs(excess) > bound * _MISS_SDS[level] + 2.0
    state[CORRECTED] = inconsistent
