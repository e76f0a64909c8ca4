"""Interval widths that keep their stated coverage.

Student's t is served for as long as its misses are consistent with each level. Otherwise a
width is (the recent size of scores) x (a quantile tracked online, one for each level).
"""

import math
from bisect import bisect_left
from typing import Annotated

import numpy as np
from scipy.special import cython_special, ndtri, stdtrit

from rillfit.arrays import Floats
from rillfit.compiled import inlined
from rillfit.state import Record

LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
COUNT = len(LEVELS)
HEADLINE = LEVELS.index(0.95)

# In rows. Shorter ones, and a longer step, follow a change sooner and make the widths jitter.
FEWEST_ERRORS, SIZE_MEMORY, COVERAGE_MEMORY, REPAYMENT_ROWS = 5, 40.0, 1000.0, 200.0
TRACKING_STEP = 0.01
# In standard deviations of a count of misses. Lower ones give up Student's t more often by chance.
DISTRUST_BEYOND, TRUST_WITHIN = 3.3, 1.2

_MISS_RATES = 1 - np.array(LEVELS)
# A quantile widens quickly and narrows slowly, so a spell of misses would leave it far too wide.
# It is held to so many crests: fewer would also cut a long tail short between its rare errors.
_MOST_CRESTS, CREST_MEMORY = np.maximum(0.15 / _MISS_RATES, 2.0), 30.0
_MISS_SDS = np.sqrt(_MISS_RATES * (1 - _MISS_RATES))
_NORMAL_SCORES = ndtri(1 - _MISS_RATES / 2)
_NORMAL = [0.0, *_NORMAL_SCORES.tolist()]
# Student's quantiles at even steps of 1/dof, so that judging a row only interpolates.
_STEPS = 240
_STUDENT = stdtrit(_STEPS / np.arange(1e-9, _STEPS + 2)[:, None], 1 - _MISS_RATES / 2)


class Calibration(Record):
    errors: float
    usual: float  # the recent size of errors
    peak: float
    previous: float
    crest: float  # the largest recent error; 0 until that is known
    corrected: bool  # Student's t is not served
    miss_variance: float
    judged: float
    quantiles: Annotated[Floats, COUNT]  # in units of `usual`
    debts: Annotated[Floats, COUNT]  # recent misses served, beyond those promised
    student_excess: Annotated[Floats, COUNT]  # the same for Student's t, served or not
    covered: Annotated[Floats, COUNT]


WIDTH_FIELDS = [name for name in Calibration.__annotations__ if name not in ("judged", "covered")]


def blank(modelled: bool) -> Calibration:
    state = Calibration.one()
    state.corrected = not modelled
    state.quantiles = math.sqrt(math.pi / 2) * stdtrit(12, 1 - _MISS_RATES / 2)
    return state


def multiplier(state: Calibration, dof: float, tail: float) -> float:
    """The score that this share of them, which is at most a half, exceeds."""
    if not state.corrected:
        return -float(cython_special.stdtrit(float(dof), tail))
    if state.errors < FEWEST_ERRORS:
        return math.nan
    normal = -cython_special.ndtri(tail)
    above = bisect_left(_NORMAL, normal, 1, COUNT)
    low = state.quantiles[above - 2] if above > 1 else 0.0
    high = state.quantiles[above - 1]
    share = (normal - _NORMAL[above - 1]) / (_NORMAL[above] - _NORMAL[above - 1])
    return float(state.usual * (low + share * (high - low)))


@inlined
def expect_normal_scores(state: Calibration, modelled: bool) -> None:
    state.corrected, state.miss_variance, state.crest = not modelled, 0.0, 0.0
    state.usual = state.peak = state.previous = math.sqrt(2 / math.pi)
    for level in range(COUNT):
        state.quantiles[level] = _NORMAL_SCORES[level] / state.usual
        state.student_excess[level] = 0.0


@inlined
def expect_size(state: Calibration, size: float) -> None:
    """Take this for the usual size, on little evidence."""
    state.usual = state.peak = state.previous = size
    state.errors, state.crest = FEWEST_ERRORS, 0.0


@inlined
def tracked(state: Calibration, level: int) -> float:
    return state.usual * state.quantiles[level] if state.errors >= FEWEST_ERRORS else math.nan


@inlined
def student(dof: float, level: int) -> float:
    place = _STEPS / dof if dof > 1.0 else float(_STEPS)
    row = int(place)
    low = _STUDENT[row, level]
    return float(low + (place - row) * (_STUDENT[row + 1, level] - low))


@inlined
def follow_size(state: Calibration, error: float, pace: float, delay: float) -> None:
    """A running mean that shrugs off one outlier, yet soon follows a run of any size."""
    state.errors += 1.0
    crest = state.crest or state.usual * state.quantiles[-1]
    memory = CREST_MEMORY + (delay / 4.0) ** 2  # late labels must be ready for the next spell
    state.crest = max(error, crest * (1.0 - 1.0 / memory))
    ceiling = 4.0 * max(state.usual, state.peak, state.previous)
    state.previous = error
    if state.errors > FEWEST_ERRORS:
        error = min(error, ceiling)
    state.peak = max(error, 0.9 * state.peak)
    rate = max(2.0 / (state.errors + 1.0), pace / SIZE_MEMORY)
    state.usual = min(state.usual + rate * (error - state.usual), 4.0 * state.peak)


@inlined
def track_quantile(state: Calibration, level: int, missed: bool, pace: float) -> None:
    """Widen on a miss, else narrow, aiming to make up for the misses served so far.

    q' = q (1 + step (missed − aim)): quantile tracking (Angelopoulos et al. 2023), in ratios.
    """
    rate, sd = _MISS_RATES[level], _MISS_SDS[level]
    repayment = state.corrected * state.debts[level] * (pace / REPAYMENT_ROWS)
    aim = rate - min(max(repayment, -0.7 * sd * sd), 0.7 * sd * sd)
    quantile = state.quantiles[level] * (1.0 + pace * TRACKING_STEP / sd * (missed - aim))
    if state.crest and state.usual:
        quantile = min(quantile, _MOST_CRESTS[level] * state.crest / state.usual)
    floor = state.quantiles[level - 1] * 1.01 if level else 1e-3
    state.quantiles[level] = max(min(quantile, 1e3), floor)


@inlined
def count_served(state: Calibration, level: int, missed: bool, owed: bool) -> None:
    kept = state.debts[level] * (1.0 - 1.0 / COVERAGE_MEMORY)
    state.debts[level] = kept + owed * (missed - _MISS_RATES[level])
    state.covered[level] += not missed


@inlined
def review_student(state: Calibration, error: float, dof: float) -> None:
    """Count the misses of Student's interval, served or not, and decide whether to serve it."""
    keep = 1.0 - 1.0 / COVERAGE_MEMORY
    state.miss_variance = keep * keep * state.miss_variance + 1.0
    bound = math.sqrt(state.miss_variance)
    bound *= TRUST_WITHIN if state.corrected else DISTRUST_BEYOND
    inconsistent = False
    for level in range(COUNT):
        missed = error > student(dof, level)
        excess = keep * state.student_excess[level] + missed - _MISS_RATES[level]
        state.student_excess[level] = excess
        # Two spare misses: a small count has a longer tail than a normal variable.
        inconsistent |= abs(excess) > bound * _MISS_SDS[level] + 2.0
    state.corrected = inconsistent
