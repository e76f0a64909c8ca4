"""The refits that minimise squared errors, with or without a penalty."""

from functools import partial

import numpy as np

from rillfit.arrays import Floats, Mask, as_design
from rillfit.design.units import from_user_units
from rillfit.fits.gd import gd
from rillfit.fits.lasso import lasso
from rillfit.fits.penalised import PenalisedFit
from rillfit.fits.ridge import ridge
from rillfit.fits.svd import svd
from rillfit.linalg import factor as factors
from rillfit.linalg.factor import COUNT, NORMS, TALLIES, WEIGHT
from rillfit.model.model import Model
from rillfit.model.refit_options import Gd, Lasso, Ridge, Svd
from rillfit.model.refit_sources import Fit, Summary, admitted, fading, require_samples, summary_for
from rillfit.model.retained import Run, table_of

PIN = 1e14  # times a column's own information: holds a combination of weights at zero


def by_svd(model: Model, asked: Svd, runs: list[Run]) -> Fit:
    summary = summary_for(model, asked, runs)
    triangle, from_user = factors.triangle(summary.factor), from_user_units(model.layout)
    fit = svd(triangle, asked.rcond)
    from_user[0] += summary.shift
    values = np.linalg.svd(triangle[:-1, :-1] @ from_user, compute_uv=False).tolist()
    weakest = values[fit.rank - 1]
    fields = {
        "n_used": summary.samples,
        "rank": fit.rank,
        "singular_values": values[: summary.samples],
        "condition_number": values[0] / weakest if fit.rank and weakest else None,
    }
    return Fit(fields, summary, fit.truncated)


def by_ridge(model: Model, asked: Ridge, runs: list[Run]) -> Fit:
    summary = summary_for(model, asked, runs)
    units = _Units(model, as_reported=asked.alpha is not None)
    fit = units.solve(partial(ridge, alpha=asked.alpha), summary)
    return units.result(fit, summary, fit.penalties, None)


def by_lasso(model: Model, asked: Lasso, runs: list[Run]) -> Fit:
    """A zero leaves its column out, unless higher terms reach it through the shift."""
    summary = summary_for(model, asked, runs)
    units = _Units(model, as_reported=True)
    fit = units.solve(partial(lasso, alpha=asked.alpha, l1_ratio=asked.l1_ratio), summary)
    zeros = (fit.weights == 0) & units.penalised
    pinned = zeros & ((units.to_user != 0) @ ~zeros)
    penalties = np.where(zeros, 0.0, fit.penalties)
    for column in np.flatnonzero(pinned):
        terms = np.flatnonzero(units.to_user[column])
        information = summary.factor[NORMS, terms] / units.to_user[column, terms] ** 2
        penalties[column] = PIN * information.min()
    return units.result(fit, summary, penalties, ~zeros | pinned)


def by_gd(model: Model, asked: Gd, runs: list[Run]) -> Fit:
    table = table_of(model, runs)
    table = table.where(admitted(model, asked, table.numbers))
    weights = table.weights * fading(model, table.numbers)
    require_samples(np.count_nonzero(weights))
    fit = gd(
        as_design(table.x),
        model.layout.width,
        table.targets,
        weights,
        intercept=model.settings.intercept,
        alpha=asked.alpha,
        max_iter=asked.max_iter,
        tol=asked.tol,
    )
    fields = {
        "n_used": len(weights),
        "iterations": fit.iterations,
        "converged": fit.converged,
        "loss": fit.loss,
    }
    if model.state.sgd:
        return Fit(fields, None, fit.weights)
    prior = np.diag(np.sqrt(asked.alpha) * model.layout.penalised())
    return Fit(fields, summary_for(model, asked, runs), fit.weights, prior[prior.any(axis=1)])


class _Units:
    """The weights that a penalty is laid on: the reported coefficients, or else the design's own.

    The two differ only in curved terms. The intercept and the flags are free, so they stay
    shifted, and timestamps keep their digits.
    """

    def __init__(self, model: Model, as_reported: bool) -> None:
        self.intercept, self.penalised = model.settings.intercept, model.layout.penalised()
        self.curved = as_reported and bool(model.layout.parts)
        self.to_user = self.from_user = same = np.eye(model.layout.width)
        if self.curved:
            self.to_user = np.where(self.penalised[:, None], model.to_user().dense(), same)
            self.from_user = np.where(self.penalised[:, None], from_user_units(model.layout), same)

    def solve(self, method: partial[PenalisedFit], summary: Summary) -> PenalisedFit:
        triangle, tallies = factors.triangle(summary.factor), summary.factor[TALLIES]
        if self.curved:
            triangle[:, :-1] = triangle[:, :-1] @ self.from_user
            triangle = factors.triangle(factors.standing_for(triangle, tallies))
        return method(
            triangle,
            intercept=self.intercept,
            penalised=self.penalised,
            samples=tallies[COUNT],
            total_weight=tallies[WEIGHT],
        )

    def result(
        self, fit: PenalisedFit, summary: Summary, penalties: Floats, active: Mask | None
    ) -> Fit:
        fields = {"n_used": summary.samples, "alpha": fit.alpha, "path": fit.path}
        prior = (np.sqrt(penalties)[:, None] * self.to_user)[penalties > 0]
        return Fit(fields, summary, self.from_user @ fit.weights, prior, active)
