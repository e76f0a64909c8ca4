"""Least squares by a gradient method (LSMR), in time that follows the non-zeros."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsmr

from rillfit import limits
from rillfit.arrays import Design, Floats
from rillfit.errors import Conflict, InvalidInput
from rillfit.fits.penalised import check_alpha

MAX_ITER = 2_000
TOL = 1e-12
_OUT_OF_ITERATIONS = 7


class GradientFit(NamedTuple):
    weights: Floats
    iterations: int
    converged: bool
    loss: float


def gd(
    design: Design,
    width: int,
    targets: Floats,
    weights: Floats,
    *,
    intercept: bool,
    alpha: float = 0.0,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
) -> GradientFit:
    """Minimise the weighted squared error plus alpha·|w|². `loss` is the mean squared error."""
    check_alpha(alpha)
    if not 1 <= max_iter <= limits.GD_ITERATIONS:
        raise InvalidInput(f"max_iter is {max_iter}. Give 1 to {limits.GD_ITERATIONS:,}.")
    if not 0 <= tol < 1:
        raise InvalidInput(f"tol is {tol}. Give a number from 0 to below 1.")
    if not len(targets):
        raise Conflict("There are no retained samples to fit. Observe some first.")
    shares = weights / weights.sum()
    x = _Standardised(design, width, shares, intercept, alpha / weights.sum())
    level = targets[0] + shares @ (targets - targets[0]) if intercept else 0.0
    goal = np.concatenate([x.roots * (targets - level), np.zeros(len(x.used))])
    operator = LinearOperator((len(goal), len(x.used)), x.times, x.transposed_times, dtype=float)
    # LSMR's stopping rule has absolute terms, so it is given a target of unit length.
    length = np.linalg.norm(goal) or 1.0
    scaled, stop, iterations, *_ = lsmr(
        operator, goal / length, atol=tol, btol=tol, conlim=0, maxiter=max_iter
    )
    scaled *= length
    fitted = np.zeros(width)
    fitted[x.used] = scaled / x.scales
    if intercept:
        fitted[0] = level - (x.origins + x.means) @ fitted[x.used]
    errors = (goal - x.times(scaled))[: len(targets)]
    return GradientFit(fitted, int(iterations), stop != _OUT_OF_ITERATIONS, float(errors @ errors))


class _Standardised:
    """The weighted design above its penalty rows, centred and scaled without losing its zeros."""

    def __init__(
        self, design: Design, width: int, shares: Floats, intercept: bool, penalty: float
    ) -> None:
        entries = slice(design.starts[0], design.starts[-1])
        parts = design.values[entries], design.columns[entries], design.starts - design.starts[0]
        matrix = sparse.csr_array(parts, shape=(len(shares), width))
        counts = np.bincount(matrix.indices, minlength=width)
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
