"""A batch fit of a model's samples, and how learning goes on from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rillfit.arrays import Floats
from rillfit.errors import Conflict
from rillfit.fits.protocol import Fit, Solution
from rillfit.learners.protocol import Adoption
from rillfit.linalg.completion import completed, undetermined
from rillfit.linalg.solutions import shortest
from rillfit.model.fleet_source import FleetSource
from rillfit.model.model import Model
from rillfit.model.refit_source import ModelSource, most_rows
from rillfit.model.runs import Run
from rillfit.model.vetting import vet_refit

DEFAULT_SVD_WORK = 10**10  # rows × columns², which is a few seconds


def default_method(model: Model) -> str:
    count = min(model.n, model.retained)
    narrow = count <= most_rows(model) and count * model.layout.width**2 <= DEFAULT_SVD_WORK
    return "svd" if model.learner.summary() or narrow else "gd"


def refit(model: Model, fit: Fit, runs: list[Run]) -> Mapping[str, Any]:
    """Fit and apply, on a copy that the caller may keep; returns the fit's own report."""
    vet_refit(model, fit)
    if not model.layout.width:
        raise Conflict("The model has no columns to fit. Observe samples with features.")
    if model.settings.shape == "auto" and not model.settings.by:
        raise Conflict(
            'A model with shape "auto" chooses its own penalties as it learns, and takes no refit.'
            ' To pass over outliers, rebuild it with "robust": true.',
            code="shape_takes_no_refit",
        )
    source = (FleetSource if model.settings.by else ModelSource)(model, fit, runs)
    try:
        solution = fit.solve(source)
    except np.linalg.LinAlgError:
        raise Conflict(
            f"The values differ too much in size for {fit.method}. Rescale the features, or list"
            " wild ones in missing_values and rebuild."
        ) from None
    if solution.outliers is not None:
        source.reject(solution.outliers)
    partial = fit.last is not None and fit.last < model.learned
    partial |= bool(runs) and not source.is_whole
    if partial and (fit.reads == "sparse_rows" or not model.learner.summary()):
        solution = _with_absent_columns(model, source, solution)
    model.learner.adopt(_adoption(model, source, solution, partial))
    model.selected = solution.active is not None
    model.scores.restart_drift()
    return solution.report


def _adoption(model: Model, source: ModelSource, solution: Solution, partial: bool) -> Adoption:
    """After a fit of a `partial` history, what its samples cannot determine stays as learned."""
    _, weights, prior, active, _ = solution
    active = np.ones(model.layout.width, bool) if active is None else active
    if not (summary := model.learner.summary()):
        return Adoption(_weights(model, source, solution), active, None)
    factor = source.digest().factor
    if partial and len((rest := undetermined(factor, summary.kept)).rows):
        factor = completed(factor, rest)
        if weights is not None:
            weights, active = rest.settled(weights), active | rest.directions.any(axis=1)
    if weights is None:
        return Adoption(shortest(factor, model.metric()), active, factor)
    rows = np.empty((0, len(weights))) if prior is None else prior.toarray()
    return Adoption(weights, active, factor.solved_by(weights, active, rows[rows.any(axis=1)]))


def _with_absent_columns(model: Model, source: ModelSource, solution: Solution) -> Solution:
    """For want of a factor: an absent number keeps its weight, and a level its prediction."""
    layout, x = model.layout, source.sparse_rows().x
    learned, weights = model.learner.weights(), _weights(model, source, solution)
    absent = np.bincount(x.indices, x.data != 0, layout.width) == 0
    kept, lost = np.where(absent, learned, weights), x.mean(axis=0) * (learned - weights)
    for feature, levels in layout.levels.items():
        columns = np.array(list(levels.values()), int)
        kept[columns[absent[columns]]] += lost[~layout.columns_of([feature])].sum()
    active = None if solution.active is None else solution.active | absent
    return solution._replace(weights=kept, active=active)


def _weights(model: Model, source: ModelSource, solution: Solution) -> Floats:
    if solution.weights is not None:
        return solution.weights
    return source.digest().unshifted(shortest(source.digest().factor, model.metric()))
