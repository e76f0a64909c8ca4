"""Choosing a shape and a scale. It is a pure function of its arguments, and changes none."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Design, Floats
from rillfit.learners.shaped.catalog import Catalog
from rillfit.learners.shaped.evidence import Moments
from rillfit.learners.shaped.fit import Fit, half_life_of
from rillfit.learners.shaped.inputs import Input
from rillfit.learners.shaped.memory import best_rate
from rillfit.learners.shaped.plain import plain_slopes
from rillfit.learners.shaped.scaling import LeftOut, on_scale, possible_powers
from rillfit.learners.shaped.search import Search
from rillfit.learners.shaped.store import Rows
from rillfit.learners.shaped.sums import add_products

FORGOTTEN = 14.0  # half-lives, after which a row is dropped
AMPLE_ROWS = 8192  # with more, and no drift, a search takes one round from the last shape
ROBUST_PASSES = 3  # of judging the rows anew before the search; each takes a tenth as long


class Choice(NamedTuple):
    rows: Rows  # those that stay in the store
    older: Moments  # of all that have left it, in the present shape
    fit: Fit | None  # the new shape, unless rounding defeated the search


def choose(inputs: Sequence[Input], rows: Rows, present: Fit, since: int) -> Choice:
    """`since` counts the rows after the last choice. Nothing that `present` learns is read."""
    stated, footing = 1.0 / half_life_of(present.options), present.posterior.footing
    rows = rows.at(stated * (rows.numbers[-1] - rows.numbers) <= FORGOTTEN)
    older, stays = present.older.times(0.5 ** (since * present.rate)), rows.staying()
    if older.rows < 0.5**FORGOTTEN:
        older = Moments.none()
    if not stays.all():
        leaving, faded = rows.at(~stays), _fading(rows, present.rate)[~stays]
        targets = on_scale(rows.targets, present.power)[~stays] - footing.centre
        weights = faded * leaving.trusts * leaving.weights / footing.unit
        design = present.basis.of(leaving.table)
        older = older.plus(Moments.of(design, present.basis.width, targets, weights, faded.sum()))
        rows = rows.at(stays)
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        rate = best_rate(rows, present, older) if present.options.half_life == "auto" else stated
        carried = older if rate == present.rate or not rate else Moments.none()
        chooser = Chooser(inputs, rows, rate, present, carried)
        fit = chooser.fit()
        if np.isfinite([*fit.posterior.weights, *fit.slopes.flat, *fit.worths]).all():
            return Choice(chooser.rows, older, fit)
    return Choice(rows, older, None)


def _fading(rows: Rows, rate: float) -> Floats:
    return np.asarray(0.5 ** np.minimum(rate * (rows.numbers[-1] - rows.numbers), 100.0))


class Chooser:
    """Rows that have left the store cannot change their scale, so it is kept while it is valid."""

    def __init__(
        self, inputs: Sequence[Input], rows: Rows, rate: float, present: Fit, older: Moments
    ) -> None:
        self.inputs, self.rows, self.rate, self.present = inputs, rows, rate, present
        self.fading = _fading(rows, rate)
        self.options, self.catalog = present.options, Catalog(inputs, rows.table)
        powers, footing = possible_powers(self.options, rows.targets), present.posterior.footing
        self.power = present.power if present.power in powers else powers[0]
        self.others = [power for power in powers if power != self.power]
        self.older = older if self.power == present.power else Moments.none()
        self.targets = on_scale(rows.targets, self.power)
        self.unit = float(np.average(rows.weights, weights=self.fading))
        self.centre = float(np.median(self.targets))
        if self.older.rows:
            self.others, self.unit, self.centre = [], footing.unit, footing.centre
            self._design, self._weights = present.basis.of(rows.table), self.weights
            gram = self._stored(self._design, present.basis.width).gram
            self._unmix = np.linalg.inv(gram + 1e-4 * np.eye(len(gram)))

    @property
    def weights(self) -> Floats:
        return self.fading * self.rows.trusts * self.rows.weights / self.unit

    def fit(self) -> Fit:
        for _ in range(ROBUST_PASSES * self.options.robust):
            self._judged(self._resumed(), [])
        search = self._resumed()
        nearly_right = len(self.targets) > AMPLE_ROWS and not self.options.half_life
        search.run(1 if nearly_right else 2, np.random.default_rng(int(self.rows.numbers[-1])))
        fit = self._judged(search, self.others)
        fit.older = self._carried(search.design, search.basis.width)
        fit.slopes = plain_slopes(search, self.inputs, self.centre)
        return fit

    def _resumed(self) -> Search:
        def moments_of(design: Design, width: int) -> Moments:
            return self._stored(design, width).plus(self._carried(design, width))

        search = Search(self.catalog, self.targets - self.centre, self.weights, moments_of)
        search.resume(self.present.basis, self.present.variances, self.present.worths)
        return search

    def _stored(self, design: Design, width: int) -> Moments:
        targets = self.targets - self.centre
        return Moments.of(design, width, targets, self.weights, self.fading.sum())

    def _carried(self, design: Design, width: int) -> Moments:
        """The older rows in new columns, each taken as its regression on the present ones."""
        if not self.older.rows:
            return self.older
        products = np.zeros((len(self._unmix), width))
        add_products(self._design, design, self._weights, False, products)
        return self.older.mapped(self._unmix @ products)

    def _judged(self, search: Search, others: list[float]) -> Fit:
        """The fit on the best scale, by which each row's trust is also set anew."""
        left_out = LeftOut(self.options, self.rows, self.fading, self.unit, search)
        best = left_out.best(left_out.on(self.power, self.centre, search.moments.products), others)
        self.rows = self.rows._replace(trusts=best.trusts)
        fit = Fit(self.options, search.basis, self.rate)
        fit.variances = search.variances
        fit.worths = np.array([search.worths.get(term.key, 0.0) for term in search.terms])
        fit.posterior = fit.posterior._replace(
            weights=best.weights, covariance=left_out.covariance, scale=best.scale
        )
        fit.posterior.trends[:] = np.repeat(search.trends, search.sizes)
        fit.posterior.scale.memory = 1.0 / min(self.rate, 1.0) if self.rate else 0.0
        footing = fit.posterior.footing
        footing.centre, footing.noise, footing.bias = best.centre, best.noise, best.bias
        footing.unit, footing.seen = self.unit, int(self.rows.numbers[-1]) + 1
        footing.residuals, footing.tail = search.moments.rows - 1.0, best.tail
        return fit
