"""Batch fits of a model's samples, and how learning goes on from them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rillfit.arrays import Mask
from rillfit.errors import Conflict
from rillfit.learners.rls import Rls, shortest_solution
from rillfit.learners.sgd import Sgd
from rillfit.linalg import factor as factors
from rillfit.model.model import Model
from rillfit.model.refit_linear import by_gd, by_lasso, by_ridge, by_svd
from rillfit.model.refit_options import Gd, Hough, Lasso, Ransac, RefitOptions
from rillfit.model.refit_robust import by_hough, by_ransac
from rillfit.model.refit_sources import Fit, has_summary, most_rows
from rillfit.model.retained import Run

DEFAULT_SVD_WORK = 10**10  # rows × columns², which is a few seconds

METHODS: dict[str, Callable[[Model, Any, list[Run]], Fit]] = {
    "svd": by_svd,
    "ridge": by_ridge,
    "lasso": by_lasso,
    "gd": by_gd,
    "ransac": by_ransac,
    "hough": by_hough,
}


def default_method(model: Model) -> str:
    count = min(model.n, model.retained)
    narrow = count <= most_rows(model) and count * model.layout.width**2 <= DEFAULT_SVD_WORK
    return "svd" if model.state.rls or narrow else "gd"


def reads_samples(model: Model, asked: RefitOptions) -> int:
    """How many of the newest samples the refit needs."""
    count = asked.last or model.n
    if isinstance(asked, Ransac | Hough) and model.state.rls:
        count = max(count, most_rows(model))  # the summary is made anew from all that can be read
    elif has_summary(model, asked) and not isinstance(asked, Gd):
        count = 0
    return min(count, model.retained)


def refit(model: Model, asked: RefitOptions, runs: list[Run]) -> dict[str, Any]:
    """Fit and apply, on a copy that the caller may keep; returns the method's own fields."""
    if not model.layout.width:
        raise Conflict("The model has no columns to fit. Observe samples with features.")
    try:
        state, fit = model.state, METHODS[asked.method](model, asked, runs)
    except np.linalg.LinAlgError:
        raise Conflict(
            f"The values differ too much in size for {asked.method}. Rescale the features, or list"
            " wild ones in missing_values and rebuild."
        ) from None
    active = np.ones(model.layout.width, bool) if fit.active is None else fit.active
    if state.rls:
        _continue_rls(state.rls, fit, active)
    if state.sgd:
        _continue_sgd(model, state.sgd, fit)
    if state.tracker:
        state.tracker = state.tracker.restarted(active)
    state.lasso = isinstance(asked, Lasso)
    state.scores.restart_drift()
    model.forget_weights()
    return fit.fields


def _continue_rls(rls: Rls, fit: Fit, active: Mask) -> None:
    assert fit.summary
    live = fit.summary.factor
    if fit.weights is not None:
        prior = np.empty((0, rls.width)) if fit.prior is None else fit.prior
        live = factors.solved_by(live, fit.weights, active, prior)
    rls.adopt(live, active)


def _continue_sgd(model: Model, sgd: Sgd, fit: Fit) -> None:
    weights = fit.weights
    if fit.summary:
        if weights is None:
            weights = shortest_solution(fit.summary.factor, model.layout.penalised(), sgd.intercept)
        weights[0] -= fit.summary.shift @ weights
    assert weights is not None
    sgd.adopt(weights, fit.active)
