"""A passing correction to a member's fit, from its last rows and from fits that forget.

One regression for the whole fleet says how much of each clue carries over to the next error. It
competes with no correction, and with each other fit, by their recent errors as served.
"""

from typing import Annotated, NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.compiled import inlined
from rillfit.learners.fleet.member import MOST, sweep
from rillfit.state import Record


class Forgetting(NamedTuple):
    decay: float  # of the past, at each of the member's rows
    wander: float  # the variance of its level's step, in units of the noise


AUTO_FITS = (
    Forgetting(1.0, 0.0),
    Forgetting(0.97, 0.3),  # a level that wanders under the noise
    Forgetting(1.0, 10.0),  # a smooth series
    Forgetting(0.9, 0.0),  # slopes that drift
)
FITS = len(AUTO_FITS)
# The clues: three of the member's residuals and its last target; then, under "auto", the
# drift that members share, now and at this one's last row, and the other fits' predictions.
OWN_CLUES, FIRST_FIT_CLUE = 4, 6
CLUES = FIRST_FIT_CLUE + FITS - 1
STACKED = FITS  # the last candidate; the others are the fits

# In rows of the whole fleet. A shorter memory follows a change sooner, and chases more noise.
MEMORY, LEAD_MEMORY, SOLVE_STRIDE = 3000.0, 100.0, 8
SIGNIFICANT = 6.0  # a χ²: below it, errors count as independent and the fit stands uncorrected
PRIOR, MOST_LEVERAGE, MOST_KEPT = 3.0, 30.0, 0.999
# What lasts also varies with the row's features, which makes it seem to fade sooner than it does.
# More suits a level that wanders for good, and less one that comes back.
SLOWER = 4.0
# Higher rates change candidates sooner, and more often by chance.
FLEET_RATE, MEMBER_RATE, MEMBER_KEEP, MARGIN = 0.2, 1.0, 0.98, 0.003
NO_SHARE, MOST_FLEET_REGRET, MOST_MEMBER_REGRET, MOST_LOSS = 5.0, 6.0, 12.0, 3.0


class Lags(Record):
    """What a member's last rows leave for the next."""

    residual: float
    smoothed: float
    previous: float
    target: float
    drift: float
    time: float


class Blend(Record):
    coefficients: Annotated[Floats, CLUES]
    shares: Annotated[Floats, FITS + 1]
    lasting: float  # the coefficient of the other fits together, were they the only clue


class Offer(Record):
    """A prediction, and what it was made of."""

    base: float
    variance: float  # of its error, under the model
    noise: float  # of the member
    lead: float  # the time since the member's last row
    stacked: float  # this and the next are corrections to the base
    blended: float
    parts: Annotated[Floats, 2]  # of that at the usual lead: what lasts, and what passes
    clues: Annotated[Floats, CLUES]


class Usual(Record):
    rows: float
    log_lead: float
    leads: float
    squares: Annotated[Floats, 2]  # of each part of a correction, standardised
    products: Annotated[Floats, 2]  # of the same part in a member's successive rows
    regrets: Annotated[Floats, FITS + 1]


class Stack(NamedTuple):
    usual: Usual
    equations: Floats  # the normal ones, [XᵀX Xᵀy], of the clues in use
    coefficients: Floats


@inlined
def write_blend(stack: Stack, own_regrets: Floats, fits: int, blend: Blend) -> None:
    """A candidate's share is exp(−regret), less enough that a poor one has none."""
    least, total = np.inf, 0.0
    for which in range(FITS + 1):
        regret = stack.usual.regrets[which] + own_regrets[which]
        blend.shares[which] = regret if which < fits or which == STACKED else np.inf
        least = min(least, blend.shares[which])
    for which in range(FITS + 1):
        behind = blend.shares[which] - least
        blend.shares[which] = np.exp(-behind) - np.exp(-NO_SHARE) if behind < NO_SHARE else 0.0
        total += blend.shares[which]
    for which in range(FITS + 1):
        blend.shares[which] /= total
    for clue in range(len(stack.coefficients)):
        blend.coefficients[clue] = stack.coefficients[clue]
    product, square = 0.0, PRIOR
    for i in range(FIRST_FIT_CLUE, len(stack.coefficients)):
        product += stack.equations[i, -1]
        for j in range(FIRST_FIT_CLUE, len(stack.coefficients)):
            square += stack.equations[i, j]
    blend.lasting = (1.0 - blend.shares[0]) * product / square


@inlined
def blend_clues(usual: Usual, blend: Blend, offer: Offer) -> None:
    """Past the usual lead, each part fades as it has from one of a member's rows to the next.

    The variance that it no longer explains is added to the offer's.
    """
    offer.stacked = offer.blended = offer.parts[0] = 0.0
    for clue in range(CLUES):
        offer.stacked += blend.coefficients[clue] * offer.clues[clue]
        offer.parts[0] += blend.lasting * offer.clues[clue] * (clue >= FIRST_FIT_CLUE)
    for which in range(1, FITS + 1):
        offer.blended += blend.shares[which] * _candidate(offer, which)
    offer.parts[1] = offer.blended - offer.parts[0]
    steps, variance = offer.lead / np.exp(usual.log_lead) - 1.0, offer.variance
    for part in range(2 if usual.leads and steps > 0.0 else 0):
        if usual.squares[part] > 0.0:
            kept = min(max(usual.products[part] / usual.squares[part], 0.0), MOST_KEPT)
            left = kept ** (steps if part else steps / SLOWER)
            offer.blended -= (1.0 - left) * offer.parts[part]
            offer.variance += (1.0 - left * left) * usual.squares[part] * variance


@inlined
def _candidate(offer: Offer, which: int) -> float:
    if which == STACKED:
        return offer.stacked
    return offer.clues[FIRST_FIT_CLUE + which - 1] if which else 0.0


@inlined
def charge(usual: Usual, own: Floats, offer: Offer, residual: float, unit: float) -> None:
    """A candidate's loss is its absolute error beyond the best one's, in units of the spread."""
    best = least = own_least = np.inf
    for which in range(FITS + 1):
        best = min(best, abs(residual - _candidate(offer, which)))
    for which in range(FITS + 1):
        loss = min((abs(residual - _candidate(offer, which)) - best) / unit, MOST_LOSS)
        loss += MARGIN if which else 0.0
        usual.regrets[which] += FLEET_RATE * loss
        own[which] = MEMBER_KEEP * own[which] + MEMBER_RATE * loss
        least, own_least = min(least, usual.regrets[which]), min(own_least, own[which])
    for which in range(FITS + 1):
        usual.regrets[which] = min(usual.regrets[which] - least, MOST_FLEET_REGRET)
        own[which] = min(own[which] - own_least, MOST_MEMBER_REGRET)


@inlined
def regress(stack: Stack, offer: Offer, residual: float, unit: float, work: Floats) -> None:
    """Huber's weights aim between the mean and the median."""
    usual, equations, size = stack.usual, stack.equations, len(stack.coefficients)
    usual.rows += 1.0
    keep, leverage = 1.0 - _rate(usual), 0.0
    for clue in range(size):
        leverage += (offer.clues[clue] / unit) ** 2
    weight = 1.0 / max(abs(residual - offer.stacked) / unit, 1.0)
    weight /= max(weight * leverage / MOST_LEVERAGE, 1.0) * unit * unit
    for i in range(size if weight < np.inf else 0):
        along = weight * offer.clues[i]
        for j in range(size):
            equations[i, j] = keep * equations[i, j] + along * offer.clues[j]
        equations[i, size] = keep * equations[i, size] + along * residual
    if usual.rows < MEMORY / SOLVE_STRIDE or usual.rows % SOLVE_STRIDE == 0:
        _solve(stack, work)


@inlined
def _solve(stack: Stack, work: Floats) -> None:
    """Ridge, then shrunk toward nothing as James and Stein (1961) would."""
    equations, size, explained = stack.equations, len(stack.coefficients), 0.0
    for i in range(size):
        for j in range(size + 1):
            work[i, j] = equations[i, j] + PRIOR * (i == j)
    sweep(work[:size], work[size:])
    for i in range(size):
        explained += work[i, size] * equations[i, size]
    left = 1.0 - (SIGNIFICANT / explained) ** 2
    for i in range(size):
        stack.coefficients[i] = work[i, size] * left if explained > SIGNIFICANT else 0.0


@inlined
def follow_pace(usual: Usual, offer: Offer, unit: float, previous: Floats) -> None:
    """`previous` keeps the member's last parts. One wrong time hardly moves the usual lead."""
    rate = _rate(usual)
    for part in range(2):
        before = previous[part]
        previous[part] = now = min(max(offer.parts[part] / unit, -MOST_LEVERAGE), MOST_LEVERAGE)
        usual.squares[part] += rate * ((before**2 + now**2) / 2 - usual.squares[part])
        usual.products[part] += rate * (before * now - usual.products[part])
    if offer.lead > 0.0:
        usual.leads += 1.0
        step = np.log(min(offer.lead, MOST)) - usual.log_lead
        step = step if usual.leads < 4.0 else min(max(step, -2.0), 2.0)
        usual.log_lead += step / min(usual.leads, LEAD_MEMORY)


@inlined
def _rate(usual: Usual) -> float:
    """Of forgetting. Early rows, whose fits were poor, fade soonest."""
    return max(1.0 / MEMORY, 3.0 / (usual.rows + 30.0))
