"""Batch fits of a model's samples, and how learning goes on from them."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rillfit import limits
from rillfit.arrays import Floats, Mask, as_design
from rillfit.errors import Conflict, TooLarge
from rillfit.features.block import Kind
from rillfit.features.units import from_user_units
from rillfit.fits.gd import gd
from rillfit.fits.hough import hough
from rillfit.fits.lasso import lasso
from rillfit.fits.ransac import ransac
from rillfit.fits.ridge import ridge
from rillfit.fits.svd import svd
from rillfit.learners import factor as factors
from rillfit.learners.factor import COUNT, NORMS, ROWS, TALLIES, WEIGHT
from rillfit.learners.rls import shortest_solution
from rillfit.learners.tracker import Tracker
from rillfit.model import refit_options as options
from rillfit.model.model import Model
from rillfit.model.refit_options import RefitOptions
from rillfit.model.retained import Run, Table, table_of

LISTED_OUTLIERS = 10_000
PIN = 1e14  # times a column's own information: holds a combination of weights at zero


class Outcome(NamedTuple):
    fields: dict[str, Any]
    weights: Floats | None = None  # None for plain least squares on the source
    prior: Floats | None = None  # rows that penalise the weights as learning goes on
    active: Mask | None = None


def reads_summary(model: Model, asked: RefitOptions) -> bool:
    linear = isinstance(asked, options.Svd | options.Ridge | options.Lasso)
    return linear and model.state.rls is not None and asked.last is None


def reads_samples(model: Model, asked: RefitOptions) -> int:
    """How many of the newest samples the refit needs. A robust one rewrites the summary."""
    if reads_summary(model, asked):
        return 0
    robust = isinstance(asked, options.Ransac | options.Hough)
    return model.retained if robust else min(model.retained, asked.last or model.n)


def default_method(model: Model) -> str:
    width = model.layout.width
    cells = width * min(model.n, model.retained)
    too_wide = width > limits.RLS_COLUMNS + 1 or cells > limits.REFIT_CELLS
    return "gd" if model.state.sgd and too_wide else "svd"


def refit(model: Model, asked: RefitOptions, runs: list[Run]) -> dict[str, Any]:
    """Fit and apply, on a copy that the caller may keep; returns the method's own fields."""
    source = Source(model, asked, runs)
    match asked:
        case options.Svd():
            outcome = _svd(source, asked)
        case options.Ridge() | options.Lasso():
            outcome = _penalised(source, asked)
        case options.Gd():
            outcome = _gd(source, asked)
        case options.Ransac():
            outcome = _ransac(source, asked)
        case options.Hough():
            outcome = _hough(source, asked)
    used = source.count
    _adopt(source, outcome)
    model.state.lasso = isinstance(asked, options.Lasso)
    return {"n_used": used} | outcome.fields


class Source:
    """The samples that a refit reads, in whichever form its method needs."""

    def __init__(self, model: Model, asked: RefitOptions, runs: list[Run]) -> None:
        self.model, self.intercept = model, model.settings.intercept
        self.summary: Floats | None = None
        if not model.layout.width:
            raise Conflict("The model has no columns to fit. Observe samples with features.")
        if model.state.rls and reads_summary(model, asked):
            self.summary = model.state.rls.summary(asked.include_outliers).copy()
        else:
            self.table = table = table_of(model, runs)
            self.start = model.n - (asked.last or model.n)
            robust = isinstance(asked, options.Ransac | options.Hough)
            judged = robust or asked.include_outliers
            sound = np.isin(table.numbers, model.state.rejected, invert=True)
            self.earlier = table.where(sound & (table.numbers <= self.start))
            self.table = table.where((sound | judged) & (table.numbers > self.start))
        if not self.count:
            raise Conflict(
                "There are no samples to fit. Observe some with a weight above 0, and check that"
                " the setting `retain` is not 0."
            )

    @property
    def count(self) -> int:
        return len(self.table.targets) if self.summary is None else int(self.summary[TALLIES, ROWS])

    @cached_property
    def rows(self) -> Floats:
        """[X y], dense."""
        return _dense(self.table)

    @cached_property
    def shift(self) -> Floats:
        """SGD's columns have no origins, so those without zeros get theirs here."""
        shift = np.zeros(self.model.layout.width + 1)
        if self.model.state.sgd and self.intercept:
            shift[1:-1] = (self.rows[0] * self.rows.all(axis=0))[1:-1]
        return shift

    def factor(self) -> Floats:
        if self.summary is None:
            rls, table = self.model.state.rls, self.table
            self.summary = (
                rls.faded_factor(self.rows, table.weights, self.model.n - table.numbers)
                if rls
                else factors.of_samples(self.rows - self.shift, table.weights)
            )
        return self.summary

    def from_user(self) -> Floats:
        """Maps coefficients in the user's units to weights of the factor's columns."""
        matrix = from_user_units(self.model.layout)
        matrix[0] += self.shift[:-1]
        return matrix

    def reject(self, outliers: Mask) -> Floats:
        """Leave these rows out of this fit and of later ones; returns their sample numbers."""
        state, numbers = self.model.state, self.table.numbers[outliers]
        oldest = self.model.n - self.model.retained
        earlier = state.rejected[(state.rejected > oldest) & (state.rejected <= self.start)]
        state.rejected = np.concatenate([earlier, numbers])
        self.rows, kept = self.rows[~outliers], ~outliers
        self.table = Table(
            self.table.numbers[kept], None, self.table.targets[kept], self.table.weights[kept]
        )
        if state.rls:
            rows = np.vstack([_dense(self.earlier), self.rows])
            weights = np.concatenate([self.earlier.weights, self.table.weights])
            ages = self.model.n - np.concatenate([self.earlier.numbers, self.table.numbers])
            state.rls.keep_only(rows, weights, ages)
            if not len(self.earlier.numbers):
                self.summary = state.rls.summary(include_outliers=False).copy()
        return numbers


def _dense(table: Table) -> Floats:
    count, width = table.x.shape
    if width > limits.RLS_COLUMNS + 1 or count * width > limits.REFIT_CELLS:
        raise TooLarge(
            f"{count:,} samples of {width:,} columns are too many for this method, which takes"
            f" {limits.RLS_COLUMNS:,} columns and {limits.REFIT_CELLS:,} cells. Give `last`, or"
            ' use "method": "gd" on an SGD model.'
        )
    rows = np.zeros((count, width + 1))
    sparse.csr_array((table.x.data, table.x.indices, table.x.indptr), rows.shape).toarray(out=rows)
    rows[:, -1] = table.targets
    return rows


def _svd(source: Source, asked: options.Svd) -> Outcome:
    triangle = factors.triangle(source.factor())
    fit = svd(triangle, asked.rcond)
    values = np.linalg.svd(triangle[:-1, :-1] @ source.from_user(), compute_uv=False)
    condition = float(values[0] / values[fit.rank - 1]) if fit.rank else None
    listed = values[: source.count].tolist()
    fields = {"rank": fit.rank, "singular_values": listed, "condition_number": condition}
    return Outcome(fields, fit.truncated)


def _penalised(source: Source, asked: options.Ridge | options.Lasso) -> Outcome:
    """Fitted in the user's units, so that the penalty and its zeros are those reported."""
    factor, penalised = source.factor(), source.model.layout.penalised()
    triangle, from_user = factors.triangle(factor), source.from_user()
    to_user = source.model.to_user().dense()
    if isinstance(asked, options.Ridge) and asked.alpha is None:
        from_user = to_user = np.eye(len(penalised))  # standardising loses less after the shift
    triangle[:, :-1] = triangle[:, :-1] @ from_user
    if np.tril(triangle, -1).any():
        triangle = factors.triangle(factors.standing_for(triangle, factor[TALLIES]))
    shared: dict[str, Any] = {
        "intercept": source.intercept,
        "penalised": penalised,
        "samples": factor[TALLIES, COUNT],
        "total_weight": factor[TALLIES, WEIGHT],
        "alpha": asked.alpha,
    }
    active = np.ones(len(penalised), bool)
    if isinstance(asked, options.Ridge):
        fit = ridge(triangle, **shared)
        penalties = fit.penalties
    else:
        fit = lasso(triangle, **shared, l1_ratio=asked.l1_ratio)
        zeros = (fit.weights == 0) & penalised
        mixed = np.count_nonzero(to_user, axis=1) > 1
        active = ~zeros | mixed
        pins = PIN * np.min(
            factor[NORMS, : len(zeros)] / np.maximum(to_user**2, 1e-100),
            axis=1,
            initial=1e100,
            where=to_user != 0,
        )
        penalties = np.where(zeros, pins * mixed, fit.penalties)
    prior = (np.sqrt(penalties)[:, None] * to_user)[penalties > 0]
    return Outcome({"alpha": fit.alpha, "path": fit.path}, from_user @ fit.weights, prior, active)


def _gd(source: Source, asked: options.Gd) -> Outcome:
    table, model = source.table, source.model
    fading = model.state.rls.decay ** (model.n - table.numbers) if model.state.rls else 1.0
    fit = gd(
        as_design(table.x), model.layout.width, table.targets, table.weights * fading,
        intercept=source.intercept, alpha=asked.alpha, max_iter=asked.max_iter, tol=asked.tol,
    )  # fmt: skip
    fields = {"iterations": fit.iterations, "converged": fit.converged, "loss": fit.loss}
    if model.state.sgd:
        source.shift = np.zeros(model.layout.width + 1)
        return Outcome(fields, fit.weights)
    return Outcome(fields, fit.weights, np.diag(np.sqrt(asked.alpha) * model.layout.penalised()))


def _ransac(source: Source, asked: options.Ransac) -> Outcome:
    layout, table = source.model.layout, source.table
    x = np.ascontiguousarray(source.rows[:, :-1])
    indicators = layout.level_columns() | ~layout.penalised()
    indicators[indicators] = np.isin(x[:, indicators], (0, 1)).all(axis=0)
    indicators[: source.intercept] = False
    fit = ransac(
        x, table.targets, table.weights, intercept=source.intercept, indicators=indicators,
        threshold=asked.threshold, max_trials=asked.max_trials, min_inliers=asked.min_inliers,
        confidence=asked.confidence, seed=asked.seed,
    )  # fmt: skip
    outliers = source.reject(~fit.inliers)
    return Outcome({
        "n_inliers": source.count,
        "n_outliers": len(outliers),
        "outliers": outliers[-LISTED_OUTLIERS:].astype(int).tolist(),
        "threshold": float(fit.threshold),
        "trials": int(fit.trials),
    })  # fmt: skip


def _hough(source: Source, asked: options.Hough) -> Outcome:
    layout, table = source.model.layout, source.table
    numbers = [name for name in layout.names if layout.kinds[name] != Kind.CATEGORY]
    if len(layout.names) != 1 or not numbers or layout.bases or not source.intercept:
        raise Conflict(
            "Hough finds lines in a plane, so it needs an intercept and exactly one number feature"
            f" with no basis; this model has {len(layout.names):,} features. Use ransac instead."
        )
    present = np.ones(source.count, bool)
    for column, late in layout.flags.values():
        present = source.rows[:, column] == late
    x, origin = source.rows[present, layout.own_column[0]], layout.origins[0]
    lines = hough(
        x, table.targets[present], table.weights[present], lines=asked.lines, bins=asked.bins
    )
    present[present] = ~lines[0].voters
    source.reject(present)
    found = [
        {
            "slope": line.slope,
            "intercept": line.intercept - line.slope * origin,
            "votes": line.votes,
        }
        for line in lines
    ]
    return Outcome({"lines": found})


def _adopt(source: Source, outcome: Outcome) -> None:
    model, weights = source.model, outcome.weights
    state, width = model.state, model.layout.width
    if state.rls:
        live = source.factor()
        active = np.ones(width, bool) if outcome.active is None else outcome.active
        if weights is not None:
            prior = np.empty((0, width)) if outcome.prior is None else outcome.prior
            live = factors.solved_by(live, weights, active, prior)
        state.rls.adopt(live, active)
    elif state.sgd:
        if weights is None:
            weights = shortest_solution(source.factor(), model.layout.penalised(), source.intercept)
        weights[0] -= source.shift[:-1] @ weights
        state.sgd.adopt(weights)
    if state.tracker:
        state.tracker = Tracker.blank(source.intercept, model.settings.horizon)
        state.tracker.grow(width)
    state.scores.restart_drift()
    model.forget_weights()
