"""The statistical view of a least-squares model."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from rillfit.arrays import Floats, Indices, Mask
from rillfit.design.layout import Layout
from rillfit.learners.protocol import Summary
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
    values, summary = model.coefficients()[columns], model.learner.summary()
    errors, dof = np.full(len(columns), np.nan), np.nan
    if summary and fit:
        errors, dof = standard_errors(model, summary, fit.residual_sd)[columns], fit.dof
    elif fleet := model.learner.fleet():  # of the pooled fit, for which each member is a sample
        spread = model.to_user().sparse()[columns] @ fleet.member_fit(-1).spread
        errors, dof = np.linalg.norm(spread, axis=1), max(len(model.layout.members) - 1, 1)
        errors[errors == 0] = np.nan
    with np.errstate(all="ignore"):
        t = values / errors
    p = 2 * scipy.special.stdtr(dof, -np.abs(t))
    reach = errors * scipy.special.stdtrit(dof, 0.975)
    return Estimates(values, errors, t, p, values - reach, values + reach)


def goodness(model: Model) -> Goodness | None:
    """NaN stands for what the data cannot give."""
    if not (summary := model.learner.summary()):
        return None
    live, kept, intercept = summary.live, summary.kept, model.settings.intercept
    judged = kept if kept.tally.rows == live.tally.rows else live
    triangle = judged.triangle()
    squares = np.float64(triangle[-1, -1] ** 2)
    if kept is not live or model.learner.warming_up():  # the weights do not solve `judged`
        squares = np.sum((triangle[:, :-1] @ summary.weights() - triangle[:, -1]) ** 2)
    total = np.sum(triangle[intercept:, -1] ** 2)
    count, rank = judged.tally.count, min(judged.tally.rank, live.tally.rank)
    dof = count - rank if count - rank >= 1 else np.nan
    with np.errstate(all="ignore"):
        unexplained = squares / total if total > 1e-28 * judged.norms[-1] else np.nan
        likelihood = judged.tally.log_weight - count * (1 + np.log(2 * math.pi * squares / count))
        return Goodness(
            int(judged.tally.rank),
            float(max(count - rank, 0)),
            float(np.sqrt(squares / dof)),
            float(1 - unexplained),
            float(1 - unexplained * (count - intercept) / dof),
            float(likelihood / 2 if dof > 0 else np.nan),
        )


def standard_errors(model: Model, summary: Summary, residual_sd: float) -> Floats:
    """Of the coefficients; NaN for those that the data cannot tell apart.

    Levels beside an intercept are the exception: each is a contrast with the average level.
    """
    live, width = summary.live, summary.live.width
    if (spread := _spread(model, summary)) is None:
        return np.full(width, np.nan)
    to_user, nulls = model.to_user(), null_basis(live)
    unknown = live.norms[:width] == 0
    if len(nulls):
        root = np.sqrt(model.metric())[:, None]
        lengths = np.linalg.norm(root * nulls.T, axis=0)
        spread -= nulls.T / lengths @ np.linalg.lstsq(root * nulls.T / lengths, root * spread)[0]
        with_levels = nulls[:, model.layout.level_columns()].any(axis=1)
        accidental = nulls[nulls[:, ~_tied_to_levels(model.layout)].any(axis=1) | ~with_levels].T
        matrix = to_user.sparse()
        unknown |= (abs(matrix @ accidental) > 1e-9 * abs(matrix) @ abs(accidental)).any(axis=1)
    errors: Floats = np.linalg.norm(to_user.sparse() @ spread, axis=1)
    unknown |= errors == 0
    if model.selected:
        unknown |= model.coefficients() == 0
    return np.where(unknown, np.nan, residual_sd * errors)


def fit_errors(model: Model, rows: Floats) -> Floats:
    """The standard error of the fit at each of these rows of the design."""
    summary, fit = model.learner.summary(), goodness(model)
    if not (summary and fit) or (spread := _spread(model, summary)) is None:
        return np.full(len(rows), np.nan)
    return np.asarray(fit.residual_sd * np.linalg.norm(rows @ spread, axis=1))


def _spread(model: Model, summary: Summary) -> Floats | None:
    """Its rows' products are the weights' covariances, over the noise's variance."""
    triangle = summary.live.triangle()[:-1, :-1]
    pivots = triangle.diagonal() > 0
    if summary.corrected or model.learner.warming_up() or not pivots.any():
        return None
    spread = np.zeros((len(pivots), pivots.sum()))
    regular = triangle[pivots][:, pivots]
    spread[pivots] = scipy.linalg.solve_triangular(regular, np.eye(pivots.sum()))
    return spread


def _tied_to_levels(layout: Layout) -> Mask:
    """The columns that depend on one another by design: levels, and what they add up to."""
    levels = layout.level_columns()
    tied = levels | ~layout.penalised()
    for pair, column in layout.products.items():
        tied[list(pair)] |= levels[column]
    return tied
