"""How the errors differ from row to row.

An error, in spreads, is taken for centre + width × e, with a width for each side. The quantiles of
e are the same for all rows. The centre is a curve of the prediction. The widths' logarithms are
linear in such a curve, the latest errors and the row's columns. Each weight is a Kalman filter of
its own, so a row costs only its own entries.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from rillfit.arrays import Floats, Slots
from rillfit.compiled import inlined
from rillfit.scoring.frames import KNOTS, NORMAL, SHARES, TINY, Place, standardised
from rillfit.state import Record, Records

# The terms are tents along the prediction, its logarithm, the latest errors, then the columns.
TENTS, LOWEST_TENT, TENT_STEP = 10, -1.6, 0.47  # in the asinh of standard units
LOGARITHM, LATEST, FIRST_COLUMN = TENTS, TENTS + 1, TENTS + 2
MOST_COLUMNS = 2_001  # later ones are rare levels of a sparse model, and would only take room

# Prior variances of a weight. Larger ones find a difference sooner, and chase more noise.
CURVE_PRIOR, NUMBER_PRIOR, LEVEL_PRIOR = 0.05, 0.003, 0.012
MOST_INFORMATION = 10_000.0  # in rows, as are the memories: less follows a change, and jitters
LATEST_MEMORY, SIZE_MEMORY, SHAPE_MEMORY = 10.0, 300.0, 2_000.0
# What an error's size, and its being in a tail, count for. Tails are what is promised, and rarer.
SIZE_GAIN, TAIL_GAIN, LOW, HIGH = 0.7, 4.0, 2, KNOTS - 3
FIRST_ERRORS, MOST_SIZE = 8.0, 5.0
# It is served once its widths, or its centres, have foretold the errors by so many standard
# errors. Fewer serve it sooner, and now and then where nothing differs.
PROOF, FEWEST_TO_PROVE = 4.2, 100.0
# It starts again once it has foretold errors so much worse than their recent size alone, as after
# a stream has been at rest. In nats; lower ones would lose what it knows to a passing spell.
MOST_REGRET, MOST_ROW_REGRET, SLACK = 30.0, 6.0, 0.1

_DENSITIES = np.exp(-(NORMAL**2) / 2) / math.sqrt(2 * math.pi)
_SD = math.sqrt(math.pi / 2)  # of a normal variable whose mean size is 1


class Moments(Record):
    count: float
    mean: float
    deviation: float  # the mean absolute one


class Term(Moments):
    information: float
    centre: float
    below: float
    above: float
    value: float  # in the row at hand


class Common(Moments):
    """The moments are of the predictions."""

    magnitude: float  # the mean size of a prediction, and the next that of an error
    miss: float
    size: float  # of errors in spreads and widths; the next is in spreads alone
    plain_size: float
    last_size: float
    latest: float  # the mean of the last few standardised errors
    knots: Annotated[Floats, KNOTS]
    agreements: Annotated[Floats, 2]  # of the widths and of the centres, with the errors
    variances: Annotated[Floats, 2]
    regret: float
    zeros: float  # the recent share of targets that are not positive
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
def note_sign(common: Common, target: float, seen: int) -> None:
    common.negative |= target < 0.0
    common.zeros += ((target <= 0.0) - common.zeros) / min(seen + 1.0, SHAPE_MEMORY)
    common.zeros *= common.zeros > TINY


@inlined
def has_failed(common: Common, error: float, place: Place, pace: float) -> bool:
    """A CUSUM test of Laplace likelihoods. The recent size knows more than late labels allowed."""
    if common.count < FIRST_ERRORS:
        return False
    plain, width = max(common.plain_size, TINY), 0.5 * (place.below + place.above)
    regret = abs(standardised(place, error)) - abs(error) / plain + math.log(width / plain)
    regret = min(max(regret, -MOST_ROW_REGRET), MOST_ROW_REGRET)
    common.regret = max(common.regret + pace * (regret - SLACK), 0.0)
    return common.regret > MOST_REGRET


@inlined
def restart(profile: Profile) -> None:
    common, terms = profile
    common.count = common.deviation = common.latest = common.last_size = common.regret = 0.0
    common.proven = False
    for test in range(len(common.agreements)):
        common.agreements[test] = common.variances[test] = 0.0
    for knot in range(KNOTS):
        common.knots[knot] = _SD * NORMAL[knot]
    for index in range(len(terms)):
        term = terms[index]
        term.count = term.deviation = term.information = term.centre = term.below = term.above = 0.0


@inlined
def place_row(
    profile: Profile, prediction: float, latest: float, columns: Slots, values: Floats
) -> Place:
    """Also sets the terms' values for the row. `latest` is as it was when the row was predicted."""
    common, terms = profile
    place = (math.asinh(1.2 * _standard(common, prediction)) - LOWEST_TENT) / TENT_STEP
    place = min(max(place, 0.0), TENTS - 1.0)
    for tent in range(TENTS):
        terms[tent].value = max(1.0 - abs(place - tent), 0.0)
    floor = 0.3 * common.miss + TINY
    ratio = (abs(prediction) + floor) / (common.magnitude + floor)
    terms[LATEST].value = 3.0 * latest
    terms[LOGARITHM].value = 1.5 * min(math.log(ratio), MOST_SIZE) if common.count else 0.0
    for entry in range(len(columns)):
        if FIRST_COLUMN + columns[entry] < len(terms):
            term = terms[FIRST_COLUMN + columns[entry]]
            standard = min(max(0.8 * _standard(term, values[entry]), -3.0), 3.0)
            term.value = standard if term.deviation else 1.0  # a level is 1 wherever it is
    centre = below = above = 0.0
    for step in range(FIRST_COLUMN + len(columns)):
        index = _term_at(step, columns)
        if index < len(terms):
            term = terms[index]
            centre += term.centre * term.value
            below += term.below * term.value
            above += term.above * term.value
    size = max(common.size, TINY)
    below, above = size * _bounded_exp(below), size * _bounded_exp(above)
    return Place(centre * math.sqrt(below * above), below, above)


@inlined
def learn_error(
    profile: Profile, columns: Slots, error: float, place: Place, served: Place, pace: float
) -> None:
    """Of the row that was just placed. The error is in spreads.

    The tails learn from the place as it was `served`, so that each kind of row keeps its promise.
    What all rows share moves at the `pace`, lest late labels pass a spell on to rows after it.
    """
    common, terms = profile
    if common.count < FIRST_ERRORS:
        share = 1.0 / (common.count + 1.0)  # of a geometric mean, which one wild error moves less
        size = common.size ** (1.0 - share) * (1.5 * abs(error) + TINY) ** share
        common.size = common.plain_size = size
        return
    standard, pace = standardised(place, error), max(pace, min((100.0 / common.count) ** 2, 1.0))
    _weigh_proof(common, error, place)
    _follow_sizes(common, error, standard, pace * _rate(common))
    variance = 0.8
    for step in range(FIRST_COLUMN + len(columns)):
        index = _term_at(step, columns)
        if index < len(terms):
            variance += _variance(terms[index], index) * terms[index].value ** 2
    larger = SIZE_GAIN * (min(abs(standard), MOST_SIZE) - 1.0)
    promised = standardised(served, error)
    lower = TAIL_GAIN * ((promised < common.knots[LOW]) - SHARES[LOW])
    higher = TAIL_GAIN * (SHARES[HIGH] - (promised <= common.knots[HIGH]))
    for step in range(FIRST_COLUMN + len(columns)):
        index = _term_at(step, columns)
        if index < len(terms) and terms[index].value:
            term, curve = terms[index], index < LATEST
            gain = _variance(term, index) * term.value / variance
            gain *= pace if curve or index == FIRST_COLUMN else 1.0
            term.centre += curve * gain * np.sign(standard)
            term.below += gain * (larger + lower)
            term.above += gain * (larger + higher)
            term.information = min(term.information + term.value**2 / variance, MOST_INFORMATION)
    _follow_knots(common, promised)


@inlined
def _follow_sizes(common: Common, error: float, standard: float, rate: float) -> None:
    most = max(MOST_SIZE, common.last_size)  # once is an outlier, and twice is a change
    common.last_size = min(abs(standard), 1.0 / TINY)
    common.size = max(common.size, TINY) * (1.0 + rate * (min(abs(standard), most) - 1.0))
    plain = min(abs(error), most * (common.plain_size + TINY))
    # Quicker, so that a size that all rows share is not taken for a difference between them.
    common.plain_size += min(4.0 * rate, 0.2) * (plain - common.plain_size)
    common.latest += (min(max(standard, -1.5), 1.5) - common.latest) / LATEST_MEMORY


@inlined
def _bounded_exp(power: float) -> float:
    return math.exp(min(max(power, -8.0), 8.0))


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
    prior = NUMBER_PRIOR if term.deviation or index == LATEST else LEVEL_PRIOR
    prior = CURVE_PRIOR if index < LATEST else prior
    return prior / (1.0 + prior * term.information)


@inlined
def _follow_knots(common: Common, standard: float) -> None:
    """q' = q + rate (share − [e ≤ q]) / density (Robbins and Monro 1951), kept in order."""
    knots, rate = common.knots, max(2.0 / (common.count + 40.0), 1.0 / SHAPE_MEMORY)
    for knot in range(KNOTS):
        low, high = max(knot - 1, 0), min(knot + 1, KNOTS - 1)
        slope = max((knots[high] - knots[low]) / (NORMAL[high] - NORMAL[low]), 0.05)
        step = min(rate / _DENSITIES[knot], 0.3) * slope
        knots[knot] += (knot != KNOTS // 2) * step * (SHARES[knot] - (standard <= knots[knot]))
    for outer in range(KNOTS // 2 + 1, KNOTS):
        knots[outer] = min(max(knots[outer], knots[outer - 1] + 1e-3), 1e3 * outer)
        mirror = KNOTS - 1 - outer
        knots[mirror] = max(min(knots[mirror], knots[mirror + 1] - 1e-3), -1e3 * outer)


@inlined
def _weigh_proof(common: Common, error: float, place: Place) -> None:
    """Score tests: sums of what was foretold times what came, near 0 if rows are alike."""
    if common.proven:
        return
    width, keep = math.sqrt(place.below * place.above), 1.0 - 1.0 / min(common.count, SHAPE_MEMORY)
    wider = math.log(width / max(common.size, TINY))
    larger = min(abs(error) / max(common.plain_size, TINY), 4.0) - 1.0
    products = wider * larger, place.centre / width * np.sign(error)
    for test in range(len(products)):
        common.agreements[test] = keep * common.agreements[test] + products[test]
        common.variances[test] = keep * keep * common.variances[test] + products[test] ** 2
        proof = common.agreements[test] > PROOF * math.sqrt(common.variances[test])
        common.proven |= proof and common.count >= FEWEST_TO_PROVE
