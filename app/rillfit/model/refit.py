"""A batch fit of a model's samples, and how learning goes on from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rillfit.errors import Conflict
from rillfit.fits.protocol import Fit, Solution
from rillfit.learners.protocol import Adoption
from rillfit.linalg.solutions import shortest
from rillfit.model.model import Model
from rillfit.model.refit_source import ModelSource, most_rows
from rillfit.model.retained import Run

DEFAULT_SVD_WORK = 10**10  # rows × columns², which is a few seconds


def default_method(model: Model) -> str:
    count = min(model.n, model.retained)
    narrow = count <= most_rows(model) and count * model.layout.width**2 <= DEFAULT_SVD_WORK
    return "svd" if model.learner.summary() or narrow else "gd"


def refit(model: Model, fit: Fit, runs: list[Run]) -> Mapping[str, Any]:
    """Fit and apply, on a copy that the caller may keep; returns the fit's own report."""
    if not model.layout.width:
        raise Conflict("The model has no columns to fit. Observe samples with features.")
    source = ModelSource(model, fit, runs)
    try:
        solution = fit.solve(source)
    except np.linalg.LinAlgError:
        raise Conflict(
            f"The values differ too much in size for {fit.method}. Rescale the features, or list"
            " wild ones in missing_values and rebuild."
        ) from None
    if solution.outliers is not None:
        source.reject(solution.outliers)
    model.learner.adopt(_adoption(model, source, solution))
    model.selected = solution.active is not None
    model.scores.restart_drift()
    return solution.report


def _adoption(model: Model, source: ModelSource, solution: Solution) -> Adoption:
    _, weights, prior, active, _ = solution
    active = np.ones(model.layout.width, bool) if active is None else active
    if weights is None:
        digest = source.digest()
        weights = digest.unshifted(shortest(digest.factor, model.metric()))
        return Adoption(weights, active, digest.factor)
    if not model.learner.summary():
        return Adoption(weights, active, None)
    rows = np.empty((0, len(weights))) if prior is None else prior.toarray()
    factor = source.digest().factor.solved_by(weights, active, rows[rows.any(axis=1)])
    return Adoption(weights, active, factor)
