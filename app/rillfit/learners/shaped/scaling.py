"""Which scale fits the target best, by each stored row's error when it is left out."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, as_sparse
from rillfit.fits.robust.core import NORMAL_MEDIAN
from rillfit.learners.protocol import Options
from rillfit.learners.rows import dots
from rillfit.learners.scales import POWERS, Scale
from rillfit.learners.shaped.search import Search
from rillfit.learners.shaped.steps import WILD, calibrated, trusts_in
from rillfit.learners.shaped.store import Rows
from rillfit.learners.shaped.sums import leverages

SCALE_REACH = 0.05  # see `Scale.reach`. More follows growth further, and lets a row be more absurd.
# A root or a logarithm must cut the loss by this share, plus the second over the count of rows.
MARGIN, DOUBT = 0.005, 3.0
MOST_BIAS = 0.02  # of the mean: past it, a lower absolute error comes of missing a long tail
# So many of the largest residuals, plus this share of all, may be faults. More resists long tails
# better, and learns rare large targets worse.
FAULTS, FAULT_SHARE = 2, 0.005


class Scaled(NamedTuple):
    """The fit on one scale."""

    scale: Scale
    centre: float
    weights: Floats
    bias: float
    noise: float
    tail: float
    trusts: Floats
    errors: Floats  # in the user's units; NaN for an outlier


def _loss(errors: Floats, weights: Floats) -> float:
    """The mean absolute error times the root mean square, as users judge by both."""
    return float(weights @ np.abs(errors) * np.sqrt(weights @ errors**2))


def possible_powers(options: Options, targets: Floats) -> list[float]:
    if options.transform != "auto":
        return [POWERS[options.transform or "none"]]
    return [1.0, 0.5, 0.0][: 1 + int(targets.min() >= 0) + int(targets.min() > 0)]


def on_scale(targets: Floats, power: float) -> Floats:
    """As `forward`."""
    if power:
        return targets if power == 1.0 else np.sqrt(targets.clip(0.0))
    positive = targets[targets > 0]
    return np.asarray(np.log(targets.clip(positive.min() if len(positive) else 1.0)))


class LeftOut:
    """The search was on one scale. The others are tried with its terms and variances."""

    def __init__(
        self, options: Options, rows: Rows, fading: Floats, unit: float, search: Search
    ) -> None:
        self._options, self._rows, self._fading, self._search = options, rows, fading, search
        self.covariance = search.solution().covariance()
        doubts = leverages(self.covariance, search.design)
        self._rests = np.maximum(1.0 - search.weights * doubts, 1e-9)
        self._spreads = np.sqrt(unit / rows.weights + doubts / self._rests)

    def best(self, searched: Scaled, others: list[float]) -> Scaled:
        fits = [searched, *map(self._on_other, others)]
        judged = ~np.isnan([fit.errors for fit in fits]).any(axis=0)
        weights, margin = (self._fading * self._rows.weights)[judged], MARGIN + DOUBT / judged.size

        def cost(fit: Scaled) -> tuple[bool, float, bool]:
            errors, bent = fit.errors[judged], fit.scale.power < 1.0
            allowed = MOST_BIAS * weights @ self._rows.targets[judged]
            biased = abs(weights @ errors) > allowed + 2 * np.linalg.norm(weights * errors)
            return bent and bool(biased), _loss(errors, weights) * (1.0 + margin * bent), bent

        return min(fits, key=cost)

    def on(self, power: float, centre: float, products: Floats) -> Scaled:
        targets, weights = on_scale(self._rows.targets, power), self.covariance @ products
        errors = (targets - centre - dots(weights, self._search.design)) / self._rests
        sizes, robust = np.abs(errors) / self._spreads, self._options.robust
        tail = float(np.sort(sizes)[-min(len(sizes), 1 + int(FAULTS + FAULT_SHARE * len(sizes)))])
        noise = self._noise(sizes, tail)
        trusts, doubted = trusts_in(sizes, noise, tail, robust)
        bias = float(np.average(doubted * errors, weights=self._fading))
        scale = Scale.one()
        scale.power, scale.reach = power, SCALE_REACH
        sound, means = trusts >= 0.5 * robust, np.full(len(targets), np.nan)
        means[sound] = calibrated(scale, targets[sound], (targets - errors + bias)[sound])
        return Scaled(scale, centre, weights, bias, noise, tail, trusts, self._rows.targets - means)

    def _on_other(self, power: float) -> Scaled:
        search, targets = self._search, on_scale(self._rows.targets, power)
        centre, x = float(np.median(targets)), as_sparse(search.design, search.basis.width)
        return self.on(power, centre, (search.weights * (targets - centre)) @ x)

    def _noise(self, sizes: Floats, tail: float) -> float:
        if self._options.robust:
            median = np.quantile(sizes, 0.5, weights=self._fading, method="inverted_cdf")
            return float(median / NORMAL_MEDIAN)
        tamed = np.minimum(sizes, WILD * tail or np.inf)
        return float(np.sqrt(np.average(tamed**2, weights=self._fading)))
