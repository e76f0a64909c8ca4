"""Ridge regression from the triangular factor."""

from typing import Literal

import numpy as np
from pydantic import Field

from rillfit.arrays import Floats
from rillfit.fits.penalised import Path, PenalisedFit, Problem
from rillfit.fits.penalty_units import PenalisedReport, PenaltyUnits
from rillfit.fits.protocol import Alpha, Fit, Solution, Source

# Penalties on columns of unit length, five a decade.
GRID = np.logspace(4, -14, 91)


class Ridge(Fit):
    """Steadier coefficients, for few rows or columns that overlap."""

    label, Report = "Shrink (ridge)", PenalisedReport

    method: Literal["ridge"] = "ridge"
    alpha: Alpha | None = Field(None, title="Penalty (alpha)")

    def solve(self, source: Source) -> Solution:
        units = PenaltyUnits(source, as_reported=self.alpha is not None)
        fit = ridge(units.problem, self.alpha)
        return units.solution(fit, fit.penalties)


def ridge(problem: Problem, alpha: float | None) -> PenalisedFit:
    """Minimise the weighted squared error plus alpha·|w|².

    An alpha that is chosen here applies to columns of unit variance.
    """
    if alpha is not None:
        weights = problem.weights(problem.solve(alpha))
        return PenalisedFit(weights, alpha, np.where(problem.penalised, alpha, 0.0), [])
    scaled, penalty, path = _cross_validate(problem)
    penalties = problem.spread(penalty * problem.lengths**2)
    return PenalisedFit(problem.weights(scaled), penalty * problem.total_weight, penalties, path)


def _cross_validate(problem: Problem) -> tuple[Floats, float, Path]:
    """Generalised cross-validation over GRID, from one SVD.

    The noise level is charged one degree of freedom. Without that, the score favours
    interpolation when there are fewer rows than columns.
    """
    spare, samples, total_weight = problem.spare_samples(), problem.samples, problem.total_weight
    left, values, right = np.linalg.svd(problem.x, full_matrices=False)
    along = left.T @ problem.y
    shrinkage = GRID[:, None] / (values**2 + GRID[:, None])
    errors = np.sum((problem.y - left @ along) ** 2) + shrinkage**2 @ along**2
    freedom = np.sum(1 - shrinkage, axis=1)
    usable = np.flatnonzero(freedom < spare - 1)
    scores = errors[usable] / total_weight * (samples / (spare - 1 - freedom[usable])) ** 2
    penalty = float(GRID[usable[np.argmin(scores)]])
    path = [
        {"alpha": float(alpha), "score": float(score), "degrees_of_freedom": float(used)}
        for alpha, score, used in zip(
            GRID[usable] * total_weight, scores, freedom[usable], strict=True
        )
    ]
    return right.T @ (along * values / (values**2 + penalty)), penalty, path
