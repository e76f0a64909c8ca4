"""Least squares by a gradient method (LSMR), in time that follows the non-zeros."""

import math
from typing import Literal

import numpy as np
import scipy
from pydantic import Field
from typing_extensions import TypedDict

from rillfit import limits
from rillfit.arrays import Floats
from rillfit.fits.protocol import Alpha, Fit, Solution, Source

_OUT_OF_ITERATIONS = 7


class GdReport(TypedDict):
    n_used: int
    iterations: int
    converged: bool
    loss: float | None  # the mean squared error


class Gd(Fit):
    """For models too wide for the exact methods."""

    label, Report, reads = "Gradient descent", GdReport, "sparse_rows"

    method: Literal["gd"] = "gd"
    max_iter: int = Field(2_000, ge=1, le=limits.GD_ITERATIONS, title="Most steps")
    tol: float = Field(1e-12, ge=0, lt=1)
    alpha: Alpha = 0.0

    def solve(self, source: Source) -> Solution:
        """Minimise the weighted squared error plus alpha·|w|²."""
        _, matrix, targets, weights = source.sparse_rows()
        shares, intercept = weights / weights.sum(), source.layout.recipe.intercept
        x = _Standardised(matrix, shares, intercept, self.alpha / weights.sum())
        level = targets[0] + shares @ (targets - targets[0]) if intercept else 0.0
        goal = np.concatenate([x.roots * (targets - level), np.zeros(len(x.used))])
        design = scipy.sparse.linalg.LinearOperator(
            (len(goal), len(x.used)), x.times, x.transposed_times, dtype=float
        )
        # LSMR's stopping rule has absolute terms, so it is given a target of unit length.
        length = np.linalg.norm(goal) or 1.0
        scaled, stop, iterations, *_ = scipy.sparse.linalg.lsmr(
            design, goal / length, atol=self.tol, btol=self.tol, conlim=0, maxiter=self.max_iter
        )
        scaled *= length
        fitted = np.zeros(matrix.shape[1])
        fitted[x.used] = scaled / x.scales
        if intercept:
            fitted[0] = level - (x.origins + x.means) @ fitted[x.used]
        errors = (goal - x.times(scaled))[: len(targets)]
        report = GdReport(
            n_used=len(targets),
            iterations=int(iterations),
            converged=stop != _OUT_OF_ITERATIONS,
            loss=float(errors @ errors),
        )
        penalties = scipy.sparse.diags_array(math.sqrt(self.alpha) * source.layout.penalised())
        return Solution(report, fitted, penalties)


class _Standardised:
    """The weighted design above its penalty rows, centred and scaled without losing its zeros."""

    def __init__(
        self, matrix: "scipy.sparse.csr_array", shares: Floats, intercept: bool, penalty: float
    ) -> None:
        counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
        self.used = np.flatnonzero(counts)[int(intercept) :]
        self._matrix = matrix = matrix[:, self.used]
        self._transposed = matrix.T
        self.origins = self.means = np.zeros(len(self.used))
        full = counts[self.used] == len(shares)
        if intercept:
            # A column with no gaps is shifted outright, so that timestamps keep their digits.
            self.origins = matrix[:1].toarray()[0] * full
            matrix.data -= self.origins[matrix.indices]
            self.means = shares @ matrix
        deviations = matrix.copy()
        deviations.data = (matrix.data - self.means[matrix.indices]) ** 2
        variances = shares @ deviations
        deviations.data[:] = 1.0
        variances += np.where(full, 0.0, np.abs(1 - shares @ deviations)) * self.means**2
        self.scales = np.sqrt(np.where(variances + penalty > 0, variances + penalty, 1.0))
        self.roots = np.sqrt(shares)
        self._prior = math.sqrt(penalty)

    def times(self, scaled: Floats) -> Floats:
        weights = scaled / self.scales
        predictions = self._matrix @ weights - self.means @ weights
        return np.concatenate([self.roots * predictions, self._prior * weights])

    def transposed_times(self, errors: Floats) -> Floats:
        rows = len(self.roots)
        weighted = self.roots * errors[:rows]
        pull = self._transposed @ weighted - self.means * weighted.sum()
        return np.asarray((pull + self._prior * errors[rows:]) / self.scales)
