"""One row of Bayesian linear regression on a fixed basis, in the covariance form.

    g = P x,   s = 1 / weight + x·g,   β' = β + g e / s,   P' = P − g gᵀ / s

The last of those is put off: the rows g / √s are kept, and P takes many of them in one product.
"""

import math
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Design, Floats, Indices
from rillfit.compiled import inlined, kernel, uncounted
from rillfit.fits.robust.core import NORMAL_MEDIAN
from rillfit.learners.rows import Examples, Row, dot, features_of
from rillfit.learners.scales import Scale, follow, forward, mean_and_slope
from rillfit.learners.shaped.sums import leverage
from rillfit.linalg.solutions import clear
from rillfit.scoring.outcome import Outcome
from rillfit.state import Record, Records

# In standard deviations. A residual past the first, and past the tail of those before it, counts
# as if it lay at that limit (Huber 1964). Under `robust` one past the second counts for less the
# larger it is, and one past the third is called an outlier. Less resists more, and wastes more.
DOUBTFUL, ROBUSTLY_DOUBTFUL, OUTLYING = 3.0, 2.0, 5.0
WILD = 5.0  # in limits: a fault moves the mean and the noise as if it lay no further off
# In widths of the targets' range: how far past it a prediction may go, but for a trend.
OVERSHOOT = 0.25
NOISE_MEMORY = 200.0  # in rows. Less follows a change in the noise sooner, and wavers more.
FEWEST_RESIDUALS = 8.0


class Footing(Record):
    centre: float  # what is taken from each target, on the fitted scale
    unit: float  # the weight of an average row
    noise: float  # the standard deviation of such a row, on that scale
    residuals: float  # how many that rests on
    tail: float  # the size that few residuals passed, as of the choice
    bias: float  # the mean of what doubt took from the residuals
    pending: int  # gains that the covariance has yet to take
    seen: int  # the model's rows so far


class Posterior(NamedTuple):
    weights: Floats
    covariance: Floats  # over the noise's variance
    gains: Floats
    trends: Floats  # 1 for each column that is a trend's line, and else 0
    footing: Footing
    scale: Scale


class Notes(NamedTuple):
    """What is told of each row beside its outcome."""

    trusts: Floats
    slots: Indices  # for each column, the columns of `shares` that it counts toward
    shares: Floats  # of the prediction, in the user's units; no rows if they are not wanted


@inlined
def _limit(noise: float, tail: float, robust: bool) -> float:
    limit = ROBUSTLY_DOUBTFUL * noise if robust else max(DOUBTFUL * noise, tail)
    return limit if limit > 0.0 else math.inf


@inlined
def _trust(size: float, limit: float, robust: bool) -> tuple[float, float]:
    """What is left of a row's weight, and the share of its error that goes to the bias instead."""
    trust = min(limit / size, 1.0)
    return (trust**2, 0.0) if robust else (trust, (1.0 - trust) * min(WILD * trust, 1.0))


@kernel
def trusts_in(sizes: Floats, noise: float, tail: float, robust: bool) -> Floats:
    """Both results of `_trust`, each as a row."""
    trusts, limit = np.empty((2, len(sizes))), _limit(noise, tail, robust)
    for row in range(len(sizes)):
        trusts[0, row], trusts[1, row] = _trust(sizes[row], limit, robust)
    return trusts


@kernel
def calibrated(scale: Scale, targets: Floats, centres: Floats) -> Floats:
    """Have the scale follow these fits of targets on it; returns their means then."""
    for row in range(len(targets)):
        follow(scale, targets[row], centres[row])
    means = np.empty(len(targets))
    for row in range(len(targets)):
        means[row] = mean_and_slope(scale, centres[row])[0]
    return means


@inlined
def _served(fit: Posterior, row: Row, fitted: float, doubt: float) -> tuple[float, float, float]:
    """The mean, its standard error as a prediction, and the slope of the way back."""
    footing, scale = fit.footing, fit.scale
    reach = OVERSHOOT * (scale.high - scale.low)
    for entry in range(len(row.values)):
        column = row.columns[entry]
        reach += fit.trends[column] * abs(fit.weights[column] * row.values[entry])
    centre = min(max(footing.centre + footing.bias + fitted, scale.low - reach), scale.high + reach)
    mean, slope = mean_and_slope(scale, centre)
    spread = slope * footing.noise * math.sqrt(1.0 + doubt)
    return mean, spread if footing.residuals >= 2.0 else np.nan, slope


@inlined
def _share_out(notes: Notes, index: int, weights: Floats, row: Row, slope: float) -> None:
    for entry in range(len(row.values) if len(notes.shares) else 0):
        column = row.columns[entry]
        for place in range(notes.slots.shape[1]):
            share = slope * weights[column] * row.values[entry]
            notes.shares[index, notes.slots[column, place]] += share


@kernel
def predict_rows(fit: Posterior, design: Design, notes: Notes) -> tuple[Floats, Floats]:
    means, spreads = np.empty(len(design.starts) - 1), np.empty(len(design.starts) - 1)
    for index in range(len(means)):
        row, doubt = features_of(design, index), leverage(fit.covariance, design, index)
        for earlier in range(fit.footing.pending):
            doubt -= dot(fit.gains[earlier], row) ** 2
        fitted = dot(fit.weights, row)
        means[index], spreads[index], slope = _served(fit, row, fitted, max(doubt, 0.0))
        _share_out(notes, index, fit.weights, row, slope)
    return means, spreads


@inlined
def _write_gain(fit: Posterior, row: Row, gain: Floats) -> None:
    clear(gain)
    for entry in range(len(row.values)):
        line, value = fit.covariance[row.columns[entry]], row.values[entry]
        for column in range(len(gain)):
            gain[column] += value * line[column]
    for earlier in range(fit.footing.pending):
        line = fit.gains[earlier]
        value = dot(line, row)
        for column in range(len(gain)):
            gain[column] -= value * line[column]


@inlined
def _judge(footing: Footing, error: float, size: float, robust: bool) -> tuple[float, bool]:
    """The trust in a row whose error has this standardised size, and whether it is an outlier."""
    noise = footing.noise if footing.residuals >= FEWEST_RESIDUALS else math.inf
    limit = _limit(noise, footing.tail, robust)
    trust, doubted = _trust(size, limit, robust)
    footing.residuals += 1.0
    footing.bias += (doubted * error - footing.bias) / footing.residuals
    rate = 1.0 / min(footing.residuals, NOISE_MEMORY)
    if robust and limit < math.inf:
        footing.noise *= math.exp(math.copysign(2.0 * rate, size - NORMAL_MEDIAN * noise))
        return trust, size > OUTLYING * noise
    size = min(size, WILD * limit)
    footing.noise = math.sqrt((1.0 - rate) * footing.noise**2 + rate * size**2)
    return trust, False


@uncounted
def learn_rows(
    fit: Posterior, examples: Examples, robust: bool, outcomes: Records[Outcome], notes: Notes
) -> None:
    """There must be room in `gains` for each row."""
    footing, weights = fit.footing, fit.weights
    for index in range(len(outcomes)):
        row, outcome = features_of(examples.design, index), outcomes[index]
        gain = fit.gains[footing.pending]
        _write_gain(fit, row, gain)
        fitted, doubt = dot(weights, row), max(dot(gain, row), 0.0)
        mean, outcome.spread, slope = _served(fit, row, fitted, doubt)
        outcome.prediction = outcome.ahead = outcome.slow = mean if footing.seen else np.nan
        outcome.dof, outcome.bend = footing.residuals, 1.0 - fit.scale.power
        _share_out(notes, index, weights, row, slope)
        weight, notes.trusts[index] = examples.weights[index] / footing.unit, 1.0
        if not examples.weights[index] > 0.0:
            continue
        target = forward(fit.scale, examples.targets[index])
        error, centre = target - footing.centre - fitted, footing.centre + footing.bias + fitted
        size = abs(error) / math.sqrt(1.0 / weight + doubt)
        trust, outcome.rejected = _judge(footing, error, size, robust)
        if not outcome.rejected:
            outcome.weight = examples.weights[index]
            follow(fit.scale, target, centre)
        root = 1.0 / math.sqrt(1.0 / (weight * trust) + doubt)
        for column in range(len(gain)):
            gain[column] *= root
            weights[column] += gain[column] * root * error
        notes.trusts[index] = trust
        footing.pending += 1
        footing.seen += 1
