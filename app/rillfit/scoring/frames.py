"""What one row's target is expected to be like: a map from targets to normal scores, and back."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from rillfit.arrays import Floats
from rillfit.compiled import inlined

# A profile keeps the quantiles of its standardised errors at these shares.
SHARES = np.array([0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 0.995])
NORMAL = ndtri(SHARES)
KNOTS = len(SHARES)
TINY = 1e-100


class Place(NamedTuple):
    """In spreads: a row's median error, and the width of each side."""

    centre: float
    below: float
    above: float


NOWHERE = Place(math.nan, math.nan, math.nan)


class Frame(NamedTuple):
    prediction: float
    spread: float
    bend: float  # 1 less the power of the scale that the target is fitted on
    place: Place  # NaN while the profile is not served


@inlined
def in_spreads(frame: Frame, target: float) -> float:
    """The error on the fitted scale (Box and Cox 1964), measured from the median there."""
    mean, spread, power = frame.prediction, max(frame.spread, TINY), 1.0 - frame.bend
    if not (frame.bend and mean > 0.0):
        return (target - mean) / spread
    ratio = max(target / mean, TINY)
    bent = (ratio**power - 1.0) / power if power else math.log(ratio)
    return bent * mean / spread + frame.bend * spread / (2.0 * mean)


@inlined
def _from_spreads(frame: Frame, error: float) -> float:
    mean, spread, power = frame.prediction, frame.spread, 1.0 - frame.bend
    if not (frame.bend and mean > 0.0):
        return mean + spread * error
    bent = (error - frame.bend * spread / (2.0 * mean)) * spread / mean
    ratio: float = max(1.0 + power * bent, 0.0) ** (1.0 / power) if power else math.exp(bent)
    return mean * min(ratio, 1.0 / TINY) if bent == bent else math.nan


@inlined
def _interpolated(value: float, known: Floats, wanted: Floats) -> float:
    """The outer segments go on for ever."""
    above = 1
    while above < KNOTS - 1 and known[above] < value:
        above += 1
    share = (value - known[above - 1]) / (known[above] - known[above - 1])
    return float(wanted[above - 1] + share * (wanted[above] - wanted[above - 1]))


@inlined
def standardised(place: Place, error: float) -> float:
    return (error - place.centre) / (place.above if error > place.centre else place.below)


@inlined
def placed(place: Place, standard: float) -> float:
    return place.centre + standard * (place.above if standard > 0.0 else place.below)


@inlined
def score_of(frame: Frame, knots: Floats, target: float) -> float:
    error = in_spreads(frame, target)
    if math.isnan(frame.place.centre):
        return error
    return _interpolated(standardised(frame.place, error), knots, NORMAL)


@inlined
def target_at(frame: Frame, knots: Floats, score: float) -> float:
    if not math.isnan(frame.place.centre):
        score = placed(frame.place, _interpolated(score, NORMAL, knots))
    return _from_spreads(frame, score)
