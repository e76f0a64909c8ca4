"""How the errors differ from row to row.

An error, in spreads, is taken for width × (shift + e). The logarithm of the width, and the shift,
are linear in the row's columns and in a curve of its prediction. The quantiles of e are the same
for all rows. Each weight is a Kalman filter of its own, so a row costs only its own entries.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from rillfit.arrays import Floats, Slots
from rillfit.compiled import inlined
from rillfit.scoring.frames import KNOTS, NORMAL, SHARES, TINY
from rillfit.state import Record, Records

# The terms are tents along the prediction, then its logarithm, then the columns.
TENTS, LOWEST_TENT, TENT_STEP = 10, -1.6, 0.47  # in the asinh of standard units
FIRST_COLUMN = TENTS + 1
MOST_COLUMNS = 2_001  # later ones are rare levels of a sparse model, and would only take room

# Prior variances of a weight. Larger ones find a difference sooner, and chase more noise.
CURVE_PRIOR, NUMBER_PRIOR, LEVEL_PRIOR = 0.1, 0.003, 0.012
MOST_INFORMATION = 10_000.0  # in rows, as are the memories: less follows a change, and jitters
SIZE_MEMORY, SHAPE_MEMORY = 300.0, 2_000.0
FIRST_ERRORS, MOST_SIZE = 8.0, 5.0
# To be served, it must save this share of a normal curve's pinball loss, by so many standard
# errors. Lower ones serve it sooner, and now and then where nothing differs.
LEAST_SAVING, PROOF, FEWEST_TO_PROVE = 0.01, 1.25, 100.0

_DENSITIES = np.exp(-(NORMAL**2) / 2) / math.sqrt(2 * math.pi)
_SD = math.sqrt(math.pi / 2)  # of a normal variable whose mean size is 1


class Moments(Record):
    count: float
    mean: float
    deviation: float  # the mean absolute one


class Term(Moments):
    information: float
    width: float
    shift: float
    value: float  # in the row at hand


class Common(Moments):
    """The moments are of the predictions."""

    magnitude: float  # the mean size of a prediction, and the next that of an error
    miss: float
    size: float  # of errors in spreads and widths; the next is in spreads alone
    plain_size: float
    last_size: float
    knots: Annotated[Floats, KNOTS]
    saving: float
    saving_squares: float
    proven: bool
    negative: bool  # some target was below 0


class Profile(NamedTuple):
    common: Common
    terms: Records[Term]

    @classmethod
    def blank(cls) -> "Profile":
        common = Common.one()
        common.knots = _SD * NORMAL
        return cls(common, Term.many(FIRST_COLUMN))


@inlined
def place_row(
    profile: Profile, prediction: float, columns: Slots, values: Floats
) -> tuple[float, float]:
    """Set the terms' values for a row; returns its width and shift."""
    common, terms = profile
    place = (math.asinh(1.2 * _standard(common, prediction)) - LOWEST_TENT) / TENT_STEP
    place = min(max(place, 0.0), TENTS - 1.0)
    for tent in range(TENTS):
        terms[tent].value = max(1.0 - abs(place - tent), 0.0)
    floor = 0.3 * common.miss + TINY
    ratio = (abs(prediction) + floor) / (common.magnitude + floor)
    terms[TENTS].value = 1.5 * min(math.log(ratio), MOST_SIZE) if common.count else 0.0
    for entry in range(len(columns)):
        if FIRST_COLUMN + columns[entry] < len(terms):
            term = terms[FIRST_COLUMN + columns[entry]]
            standard = min(max(0.8 * _standard(term, values[entry]), -3.0), 3.0)
            term.value = standard if term.deviation else 1.0  # a level is 1 wherever it is
    log_width = shift = 0.0
    for step in range(FIRST_COLUMN + len(columns)):
        index = _term_at(step, columns)
        if index < len(terms):
            log_width += terms[index].width * terms[index].value
            shift += terms[index].shift * terms[index].value
    return max(common.size, TINY) * math.exp(min(max(log_width, -8.0), 8.0)), shift


@inlined
def learn_error(profile: Profile, columns: Slots, error: float, width: float, shift: float) -> None:
    """Of the row that was just placed. The error is in spreads."""
    common, terms = profile
    if common.count < FIRST_ERRORS:
        common.size += (abs(error) - common.size) / (common.count + 1.0)
        common.plain_size = common.size
        return
    standard, rate = error / width - shift, _rate(common)
    _weigh_proof(common, error, width, shift)
    most = max(MOST_SIZE, common.last_size)  # once is an outlier, and twice is a change
    common.last_size = min(abs(standard), 1.0 / TINY)
    common.size = max(common.size, TINY) * (1.0 + rate * (min(abs(standard), most) - 1.0))
    common.plain_size += rate * (
        min(abs(error), most * (common.plain_size + TINY)) - common.plain_size
    )
    variance = 0.8
    for step in range(FIRST_COLUMN + len(columns)):
        index = _term_at(step, columns)
        if index < len(terms):
            variance += _variance(terms[index], index) * terms[index].value ** 2
    larger = min(abs(standard), MOST_SIZE) - 1.0
    higher = 1.0 if standard > common.knots[KNOTS // 2] else -1.0
    for step in range(FIRST_COLUMN + len(columns)):
        index = _term_at(step, columns)
        if index < len(terms):
            term = terms[index]
            gain = _variance(term, index) * term.value / variance
            term.width, term.shift = term.width + gain * larger, term.shift + gain * higher
            term.information = min(term.information + term.value**2 / variance, MOST_INFORMATION)
    _follow_knots(common, standard)


@inlined
def follow_row(
    profile: Profile, prediction: float, miss: float, columns: Slots, values: Floats
) -> None:
    """Take a row into the moments that standardise later ones."""
    common, terms = profile
    rate, young = _rate(common), common.count < FIRST_ERRORS
    magnitude = abs(prediction) if young else min(abs(prediction), 30.0 * common.magnitude + miss)
    common.magnitude += rate * (magnitude - common.magnitude)
    common.miss += rate * ((miss if young else min(miss, 30.0 * common.miss + TINY)) - common.miss)
    _follow(common, prediction, rate)
    for entry in range(len(columns)):
        if FIRST_COLUMN + columns[entry] < len(terms):
            term = terms[FIRST_COLUMN + columns[entry]]
            _follow(term, values[entry], max(2.0 / (term.count + 2.0), 1.0 / SHAPE_MEMORY))


@inlined
def _rate(common: Common) -> float:
    return max(2.0 / (common.count + 2.0), 1.0 / SIZE_MEMORY)


@inlined
def _standard(moments: Moments, value: float) -> float:
    return (value - moments.mean) / moments.deviation if moments.deviation > TINY else 0.0


@inlined
def _follow(moments: Moments, value: float, rate: float) -> None:
    gap = value - moments.mean
    if moments.count > FIRST_ERRORS and moments.deviation > TINY:
        gap = min(max(gap, -30.0 * moments.deviation), 30.0 * moments.deviation)
    moments.mean += rate * gap
    moments.deviation += rate * (abs(gap) - moments.deviation) if moments.count else 0.0
    moments.count += 1.0


@inlined
def _term_at(step: int, columns: Slots) -> int:
    return step if step < FIRST_COLUMN else FIRST_COLUMN + columns[step - FIRST_COLUMN]


@inlined
def _variance(term: Term, index: int) -> float:
    prior = NUMBER_PRIOR if term.deviation else LEVEL_PRIOR
    prior = CURVE_PRIOR if index < FIRST_COLUMN else prior
    return prior / (1.0 + prior * term.information)


@inlined
def _follow_knots(common: Common, standard: float) -> None:
    """q' = q + rate (share − [e ≤ q]) / density (Robbins and Monro 1951), kept in order."""
    knots, rate = common.knots, max(2.0 / (common.count + 40.0), 1.0 / SHAPE_MEMORY)
    for knot in range(KNOTS):
        low, high = max(knot - 1, 0), min(knot + 1, KNOTS - 1)
        slope = max((knots[high] - knots[low]) / (NORMAL[high] - NORMAL[low]), 0.05)
        step = min(rate / _DENSITIES[knot], 0.3) * slope
        knots[knot] += step * (SHARES[knot] - (standard <= knots[knot]))
    for outer in range(KNOTS // 2 + 1, KNOTS):
        knots[outer] = min(max(knots[outer], knots[outer - 1] + 1e-3), 1e3 * outer)
        mirror = KNOTS - 1 - outer
        knots[mirror] = max(min(knots[mirror], knots[mirror + 1] - 1e-3), -1e3 * outer)


@inlined
def _weigh_proof(common: Common, error: float, width: float, shift: float) -> None:
    if common.proven:
        return
    saving, unit = 0.0, max(common.plain_size, TINY)
    for knot in range(1, KNOTS - 1):
        plain = _pinball(error - unit * _SD * NORMAL[knot], SHARES[knot])
        own = _pinball(error - width * (shift + common.knots[knot]), SHARES[knot])
        saving += (plain - own - LEAST_SAVING * min(plain, unit)) / _DENSITIES[knot]
    saving = min(max(saving / unit, -10.0), 10.0)
    keep = 1.0 - 1.0 / min(common.count, SHAPE_MEMORY)
    common.saving = keep * common.saving + saving
    common.saving_squares = keep * keep * common.saving_squares + saving * saving
    proof = common.saving > PROOF * math.sqrt(common.saving_squares)
    common.proven = proof and common.count >= FEWEST_TO_PROVE


@inlined
def _pinball(error: float, share: float) -> float:
    return max(share * error, (share - 1.0) * error)
