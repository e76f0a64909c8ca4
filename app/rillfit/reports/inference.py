"""The statistical view of a least-squares model."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from rillfit.arrays import Floats, Indices, Mask
from rillfit.design.layout import Layout
from rillfit.learners.rls import Rls
from rillfit.learners.traits import METRIC
from rillfit.linalg import factor as factors
from rillfit.linalg.factor import COUNT, LOG_WEIGHT, NORMS, RANK, ROWS, TALLIES
from rillfit.linalg.solutions import null_basis
from rillfit.model.model import Model


class Goodness(NamedTuple):
    rank: int
    dof: float
    residual_sd: float
    fit_r2: float
    adjusted_r2: float
    log_likelihood: float


class Estimates(NamedTuple):
    """Coefficients, with their standard errors, t tests and 95% confidence intervals."""

    value: Floats
    error: Floats
    t: Floats
    p: Floats
    lower: Floats
    upper: Floats


def estimates(model: Model, columns: Indices, fit: Goodness | None) -> Estimates:
    values, rls = model.coefficients()[columns], model.state.rls
    if not (rls and fit):
        return Estimates(values, *np.full((5, len(columns)), np.nan))
    errors = standard_errors(model, rls, fit.residual_sd)[columns]
    with np.errstate(all="ignore"):
        t = values / errors
    p, reach = 2 * special.stdtr(fit.dof, -np.abs(t)), errors * special.stdtrit(fit.dof, 0.975)
    return Estimates(values, errors, t, p, values - reach, values + reach)


def goodness(rls: Rls) -> Goodness:
    """NaN stands for what the data cannot give."""
    live, summary = rls.live, rls.summary(include_outliers=False)
    judged = summary if summary[TALLIES, ROWS] == live[TALLIES, ROWS] else live
    triangle = factors.triangle(judged)
    squares = np.float64(triangle[-1, -1] ** 2)
    if rls.kept or rls.warming_up:  # the weights do not minimise the summary's squares
        squares = np.sum((triangle[:, :-1] @ rls.weights() - triangle[:, -1]) ** 2)
    total = np.sum(triangle[rls.intercept :, -1] ** 2)
    count, rank = judged[TALLIES, COUNT], min(judged[TALLIES, RANK], live[TALLIES, RANK])
    dof = count - rank if count - rank >= 1 else np.nan
    with np.errstate(all="ignore"):
        unexplained = squares / total if total > 1e-28 * judged[NORMS, rls.width] else np.nan
        likelihood = judged[TALLIES, LOG_WEIGHT] - count * (
            1 + np.log(2 * math.pi * squares / count)
        )
        return Goodness(
            int(judged[TALLIES, RANK]),
            float(max(count - rank, 0)),
            float(np.sqrt(squares / dof)),
            float(1 - unexplained),
            float(1 - unexplained * (count - rls.intercept) / dof),
            float(likelihood / 2 if dof > 0 else np.nan),
        )


def standard_errors(model: Model, rls: Rls, residual_sd: float) -> Floats:
    """Of the coefficients; NaN for those that the data cannot tell apart.

    Levels beside an intercept are the exception: each is a contrast with the average level.
    """
    live, width = rls.live, rls.width
    triangle = factors.triangle(live)[:-1, :-1]
    pivots = triangle.diagonal() > 0
    if model.state.tracker or rls.warming_up or not pivots.any():
        return np.full(width, np.nan)
    spread = np.zeros((width, pivots.sum()))  # its rows' products are the weights' covariances
    spread[pivots] = linalg.solve_triangular(triangle[pivots][:, pivots], np.eye(pivots.sum()))
    to_user, nulls = model.to_user(), null_basis(live)
    unknown = live[NORMS, :width] == 0
    if len(nulls):
        root = np.sqrt(rls.traits[METRIC])[:, None]
        lengths = np.linalg.norm(root * nulls.T, axis=0)
        spread -= nulls.T / lengths @ np.linalg.lstsq(root * nulls.T / lengths, root * spread)[0]
        with_levels = nulls[:, model.layout.level_columns()].any(axis=1)
        accidental = nulls[nulls[:, ~_tied_to_levels(model.layout)].any(axis=1) | ~with_levels].T
        matrix = to_user.sparse()
        unknown |= (abs(matrix @ accidental) > 1e-9 * abs(matrix) @ abs(accidental)).any(axis=1)
    errors: Floats = np.linalg.norm(to_user.sparse() @ spread, axis=1)
    unknown |= errors == 0
    if model.state.lasso:
        unknown |= model.coefficients() == 0
    return np.where(unknown, np.nan, residual_sd * errors)


def _tied_to_levels(layout: Layout) -> Mask:
    """The columns that depend on one another by design: levels, and what they add up to."""
    levels = layout.level_columns()
    tied = levels | ~layout.penalised()
    for pair, column in layout.products.items():
        tied[list(pair)] |= levels[column]
    return tied


def column_spreads(rls: Rls) -> Floats:
    """The root of each column's sum of squares about its mean, the target's last."""
    triangle = factors.triangle(rls.summary(include_outliers=False))
    spreads: Floats = np.linalg.norm(triangle[rls.intercept :], axis=0)
    return spreads
