"""`half_life: "auto"`: a drifting linear correction to an all-history fit.

Each filter of a bank proposes a correction. They are blended by their recent absolute errors
at the horizon, along with no correction at all, which wins while nothing drifts.
"""

from typing import Self

import msgspec
import numpy as np

from rillfit.arrays import Design, Floats, Indices, Mask, Slots, inlined, kernel, require_shape
from rillfit.learners.horizon import widened
from rillfit.learners.learned import STEADY_ROWS
from rillfit.learners.tracker_filters import FILTERS, TRACE, forecast, prior_variance, update_filter
from rillfit.learners.tracker_inputs import (
    FIRST_COLUMN,
    LAGS,
    MOMENTS,
    MUTED,
    STEADY,
    push_lags,
    push_stand_ins,
    standardise,
    tamed,
)

COUNT, MEAN_WEIGHT, NOISE, LAST_ERROR, FIRST_TARGET, DOUBTED, TALLIES = range(7)
BLEND = FILTERS  # the row after the filters'; in `regrets` it stands for no correction

MEMORY, NOISE_MEMORY, FEWEST_ERRORS = 100.0, 30.0, 5.0  # in rows
REGRET_RATE, MOST_EXCESS = 0.4, 5.0
FIRST_REGRET, MOST_REGRET = 3.0, 12.0
OUTLYING = 6.0  # times the usual error
EXACT = 1e-6  # of the usual error
SMALLEST_NOISE, LARGEST_ERROR = 1e-100, 1e100


class Tracker(msgspec.Struct):
    """`corrections` and `lags` are rings: they hold what stood after each of the last rows."""

    intercept: bool
    tallies: Floats
    regrets: Floats
    moments: Floats
    states: Floats
    covariances: Floats
    corrections: Floats
    lags: Floats
    oldest: int = 0

    @classmethod
    def blank(cls, intercept: bool, horizon: int) -> Self:
        tracker = cls(
            intercept,
            tallies=np.zeros(TALLIES),
            regrets=np.append(np.full(FILTERS, FIRST_REGRET), 0.0),
            moments=np.zeros((MOMENTS, 0)),
            states=np.zeros((FILTERS, 2, 0)),
            covariances=np.zeros((FILTERS, 0, 0)),
            corrections=np.zeros((horizon, FILTERS + 1, 0)),
            lags=np.zeros((horizon, LAGS)),
        )
        tracker.grow(0)
        return tracker

    def restarted(self, active: Mask) -> Self:
        """A blank tracker that never corrects the columns which are not active."""
        tracker = self.blank(self.intercept, len(self.lags))
        tracker.grow(len(active))
        tracker.moments[MUTED, FIRST_COLUMN:] = ~active
        return tracker

    def grow(self, width: int) -> None:
        """Append columns that were zero in all earlier rows."""
        old, size = self.moments.shape[1], FIRST_COLUMN + width
        self.moments = widened(self.moments, size)
        self.states = widened(self.states, size)
        self.corrections = widened(self.corrections, size - LAGS)
        covariances = np.zeros((FILTERS, size, size))
        covariances[:, :old, :old] = self.covariances
        _set_priors(covariances, old, self.intercept)
        self.covariances = covariances

    def check(self, width: int, horizon: int) -> None:
        size = FIRST_COLUMN + width
        require_shape(self.tallies, TALLIES)
        require_shape(self.regrets, FILTERS + 1)
        require_shape(self.moments, MOMENTS, size)
        require_shape(self.states, FILTERS, 2, size)
        require_shape(self.covariances, FILTERS, size, size)
        require_shape(self.corrections, horizon, FILTERS + 1, size - LAGS)
        require_shape(self.lags, horizon, LAGS)
        if not 0 <= self.oldest < horizon:
            raise ValueError("the tracker's place in its ring is outside it")

    def learn(
        self, design: Design, targets: Floats, weights: Floats, base: Floats, base_ahead: Floats,
        screened: Floats | None = None, steady: Floats | None = None,
    ) -> Floats:  # fmt: skip
        """Learn rows, and return their predictions as made `horizon` rows earlier.

        `base` holds the base's predictions from just before each row, and `base_ahead` those
        from `horizon` rows before; NaN where it had none. A robust base gives `screened`, the
        weights that it applied. The base's `steady` predictions are corrected in place, slowly.
        """
        predictions = np.empty(len(targets))
        self.oldest = _learn_rows(
            self.tallies, self.regrets, self.moments, self.states, self.covariances,
            self.corrections, self.lags, self.oldest, self.intercept,
            *design, targets, weights, base, base_ahead,
            np.empty(0) if screened is None else screened,
            np.zeros(len(targets)) if steady is None else steady, predictions,
        )  # fmt: skip
        return predictions

    def correction(self, base_weights: Floats) -> Floats:
        """What to add to the base's weights, to predict `horizon` rows on."""
        blend = self.corrections[self.oldest - 1, BLEND]
        return np.asarray(blend[0] * base_weights + blend[1:])


@kernel
def _set_priors(covariances: Floats, first: int, intercept: bool) -> None:
    for which in range(FILTERS):
        for j in range(first, covariances.shape[1]):
            covariances[which, j, j] = prior_variance(which, j, intercept)


@inlined
def _tally(tallies: Floats, target: float, weight: float, error: float) -> None:
    """Follow the usual weight and the usual absolute error."""
    if not tallies[COUNT]:
        tallies[FIRST_TARGET] = target
    tallies[COUNT] += 1.0
    share = 1.0 / min(tallies[COUNT], MEMORY)
    tallies[MEAN_WEIGHT] = (1.0 - share) * tallies[MEAN_WEIGHT] + share * weight
    share = min(weight / tallies[MEAN_WEIGHT] / min(tallies[COUNT], NOISE_MEMORY), 1.0)
    size = tamed(min(abs(error), LARGEST_ERROR), tallies[NOISE], tallies[LAST_ERROR])
    tallies[NOISE] = max((1.0 - share) * tallies[NOISE] + share * size, SMALLEST_NOISE)
    tallies[LAST_ERROR] = min(abs(error), LARGEST_ERROR)


@inlined
def _is_credible(tallies: Floats, error: float, accepted: bool) -> bool:
    """A large error counts only if the base accepted the row and the last error was like it."""
    if abs(error) < OUTLYING * tallies[NOISE] and (accepted or tallies[COUNT] > NOISE_MEMORY):
        tallies[DOUBTED] = 0.0
        return True
    repeated = error * tallies[DOUBTED] > 0.0 or tallies[COUNT] < FEWEST_ERRORS
    tallies[DOUBTED] = np.sign(error)
    return bool(accepted and repeated)


@inlined
def _score(
    regrets: Floats, proposals: Floats, residual: float, weight: float, noise: float, horizon: int
) -> None:
    """Charge each proposal for its absolute error beyond the best one's."""
    proposals[BLEND] = 0.0
    # Errors made far ahead overlap, so each tells less.
    pace = 1.0 / np.sqrt(horizon)
    best = least = np.inf
    for which in range(FILTERS + 1):
        best = min(best, abs(residual - proposals[which]))
    # An exact hit is no luck: it wins outright, while the noise still recalls earlier misses.
    unit = min(noise, best / EXACT + SMALLEST_NOISE)
    for which in range(FILTERS + 1):
        excess = min((abs(residual - proposals[which]) - best) / unit, MOST_EXCESS)
        regrets[which] += pace * (weight * REGRET_RATE * excess - regrets[which] / MEMORY)
        least = min(least, regrets[which])
    for which in range(FILTERS + 1):
        regrets[which] = min(regrets[which] - least, MOST_REGRET)


@inlined
def _blend(corrections: Floats, regrets: Floats) -> None:
    """Exponential weights, but none at the most regret, so that an exact base stays exact."""
    width, total = corrections.shape[1], np.exp(-regrets[BLEND])
    for j in range(width):
        corrections[BLEND, j] = 0.0
    for which in range(FILTERS):
        if regrets[which] < MOST_REGRET:
            share = np.exp(-regrets[which])
            total += share
            for j in range(width):
                corrections[BLEND, j] += share * corrections[which, j]
    for j in range(width):
        corrections[BLEND, j] /= total


@inlined
def _propose(corrections: Floats, inputs: Floats, proposals: Floats) -> None:
    for which in range(FILTERS + 1):
        total = 0.0
        for j in range(corrections.shape[1]):
            total += corrections[which, j] * inputs[LAGS + j]
        proposals[which] = total


@inlined
def _steady_correction(moments: Floats, corrections: Floats, inputs: Floats) -> float:
    total = 0.0
    for j in range(LAGS, len(inputs)):
        total += moments[STEADY, j] * inputs[j]
        moments[STEADY, j] += (corrections[BLEND, j - LAGS] - moments[STEADY, j]) / STEADY_ROWS
        moments[STEADY, j] *= abs(moments[STEADY, j]) > TRACE
    return total


@kernel
def _learn_rows(
    tallies: Floats, regrets: Floats, moments: Floats, states: Floats, covariances: Floats,
    corrections: Floats, lags: Floats, slot: int, intercept: bool,
    starts: Indices, columns: Slots, values: Floats,
    targets: Floats, weights: Floats, base: Floats, base_ahead: Floats, screened: Floats,
    steady: Floats, predictions: Floats,
) -> int:  # fmt: skip
    horizon, size = len(lags), moments.shape[1]
    intercept = intercept and size > FIRST_COLUMN
    inputs, gain, proposals = np.empty(size), np.empty(size), np.empty(FILTERS + 1)
    for row in range(len(targets)):
        # The slot holds what was known `horizon` rows ago, and is then brought up to date.
        for j in range(size):
            inputs[j] = lags[slot, j] if j < LAGS and intercept else 0.0
        for entry in range(starts[row], starts[row + 1]):
            j = FIRST_COLUMN + columns[entry]
            inputs[j] = 0.0 if moments[MUTED, j] else values[entry]
        inputs[LAGS] = base[row] if np.isnan(base_ahead[row]) else base_ahead[row]
        _propose(corrections[slot], inputs, proposals)
        predictions[row] = base_ahead[row] + proposals[BLEND]
        steady[row] += _steady_correction(moments, corrections[slot], inputs)

        residual, residual_ahead = targets[row] - base[row], targets[row] - inputs[LAGS]
        error = residual_ahead - proposals[BLEND]
        usable = weights[row] > 0.0 and abs(residual) + abs(residual_ahead) < LARGEST_ERROR
        if not usable:
            _repeat_last(corrections.reshape(horizon, (FILTERS + 1) * (size - LAGS)), slot)
            _repeat_last(lags, slot)
            slot = (slot + 1) % horizon
            continue
        target = targets[row] - tallies[FIRST_TARGET] if tallies[COUNT] else 0.0
        if not len(screened) or _is_credible(tallies, error, screened[row] > 0.0):
            _tally(tallies, targets[row], weights[row], error)
            weight, noise = weights[row] / tallies[MEAN_WEIGHT], tallies[NOISE]
            _score(regrets, proposals, residual_ahead, weight, noise, horizon)
            standardise(moments, inputs, tallies[COUNT], intercept)
            push_lags(lags, slot, target, residual)
            for which in range(FILTERS):
                update_filter(
                    states, covariances, which, inputs, gain, residual, weight, noise, intercept
                )
        else:
            push_stand_ins(lags, slot, target, residual, error)
        for which in range(FILTERS):
            forecast(states, which, moments, lags[slot], horizon, intercept, corrections[slot])
        _blend(corrections[slot], regrets)
        slot = (slot + 1) % horizon
    return slot


@inlined
def _repeat_last(ring: Floats, slot: int) -> None:
    for j in range(ring.shape[1]):
        ring[slot, j] = ring[slot - 1, j]
