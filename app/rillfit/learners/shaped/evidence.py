"""Ridge regression with a variance for each term, set by the marginal likelihood."""

from typing import NamedTuple

import numpy as np
import scipy

from rillfit.arrays import Design, Floats, Indices, Mask, as_sparse
from rillfit.learners.shaped.sums import add_products, mirror

# Of a term's variance, over the noise's. Wider bounds fit exact data closer, with fewer digits.
LEAST_VARIANCE, MOST_VARIANCE = 1e-7, 1e7
# In weights' worth: how hard each line's variance is drawn to the others'. More suits many small
# effects, and less a few large ones among useless features.
KINSHIP = 1.0
# In variances of the target: no tent's weight is expected to be larger. More lets a tent that a
# few odd rows barely touch take an absurd weight.
WIDEST = 1.0


class Moments(NamedTuple):
    gram: Floats  # Xᵀ W X
    products: Floats  # Xᵀ W y
    square: float  # yᵀ W y
    rows: float  # as faded

    @classmethod
    def none(cls) -> "Moments":
        return cls(np.zeros((0, 0)), np.zeros(0), 0.0, 0.0)

    @classmethod
    def of(cls, x: Design, width: int, y: Floats, weights: Floats, count: float) -> "Moments":
        gram = np.zeros((width, width))
        add_products(x, x, weights, True, gram)
        mirror(gram)
        return cls(gram, (weights * y) @ as_sparse(x, width), float(weights @ y**2), count)

    def plus(self, other: "Moments") -> "Moments":
        if not (self.rows and other.rows):
            return self if self.rows else other
        gram, products = self.gram + other.gram, self.products + other.products
        return Moments(gram, products, self.square + other.square, self.rows + other.rows)

    def times(self, factor: float) -> "Moments":
        return Moments._make(part * factor for part in self)

    def mapped(self, matrix: Floats) -> "Moments":
        """Of X times the matrix."""
        return self._replace(gram=matrix.T @ self.gram @ matrix, products=self.products @ matrix)

    def only(self, columns: Mask) -> "Moments":
        return self._replace(gram=self.gram[columns][:, columns], products=self.products[columns])


class Solution(NamedTuple):
    weights: Floats
    noise: float  # its variance
    factor: Floats  # the lower Cholesky factor of the precision

    def covariance(self) -> Floats:
        """Of the weights, over the noise's variance."""
        covariance = np.ascontiguousarray(scipy.linalg.lapack.dpotri(self.factor, lower=True)[0])
        mirror(covariance)
        return covariance


def solve(moments: Moments, variances: Floats) -> Solution:
    """`variances` are each column's."""
    precision = moments.gram.copy().T
    precision[np.diag_indices_from(precision)] += 1.0 / variances
    factor, failed = scipy.linalg.lapack.dpotrf(precision, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the moments are not positive")
    weights = scipy.linalg.lapack.dpotrs(factor, moments.products, lower=True)[0]
    squares = max(moments.square - weights @ moments.products, 1e-12 * moments.square, 1e-200)
    return Solution(weights, squares / max(moments.rows - 1.0, 1.0), factor)


def tuned(moments: Moments, variances: Floats, sizes: Indices, lines: Mask) -> Floats:
    """One fixed-point step (MacKay 1992) for the variances of terms with so many columns:

    τ' = |β|² / (σ² γ),   where γ = Σ (1 − Pⱼⱼ / τ) counts the weights that the data settle
    """
    terms = np.repeat(np.arange(len(sizes)), sizes)
    weights, noise, factor = solve(moments, variances[terms])
    inverse = scipy.linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    doubts = np.einsum("ij,ij->j", inverse, inverse)
    settled = np.bincount(terms, np.maximum(1.0 - doubts / variances[terms], 1e-12))
    squares = np.bincount(terms, weights**2) / noise
    # With few samples, the lines together are taken to explain about as much as the noise.
    usual = np.exp(np.append(np.log(variances[lines]), -np.log(lines.sum() + 1.0)).mean())
    better = (squares + KINSHIP * lines * usual) / (settled + KINSHIP * lines)
    spread = moments.square - moments.products[0] ** 2 / moments.gram[0, 0]
    better = np.where(lines, better, np.minimum(better, WIDEST * spread / moments.rows / noise))
    better[0] = MOST_VARIANCE
    return np.asarray(np.clip(better, LEAST_VARIANCE, MOST_VARIANCE))


class Pruner:
    """Takes terms out of a solution one by one, as a term is worth more once its twin has gone."""

    def __init__(self, solution: Solution, rows: float, variances: Floats, sizes: Indices) -> None:
        self.weights, self.dof = solution.weights.copy(), max(rows - 1.0, 1.0)
        self.squares = solution.noise * self.dof
        self.covariance, self.variances = solution.covariance(), variances
        ends = np.cumsum(sizes).tolist()
        self.spans = [*map(slice, [0, *ends], ends)]
        self._taken = np.empty((0, len(self.weights)))  # the covariance is less its square

    def worth(self, term: int) -> float:
        """What it adds to the log evidence, by the Savage–Dickey ratio with the noise unknown."""
        factor, scaled = self._factored(term)
        occam = 2 * np.log(factor.diagonal()).sum() - len(scaled) * np.log(self.variances[term])
        return float(self.dof * np.log1p(scaled @ scaled / self.squares) + occam) / 2

    def remove(self, term: int) -> None:
        span, (factor, scaled) = self.spans[term], self._factored(term)
        rows = self.covariance[span] - self._taken[:, span].T @ self._taken
        rows = scipy.linalg.lapack.dtrtrs(factor, rows, lower=True)[0]
        self.weights -= scaled @ rows
        self.squares += float(scaled @ scaled)
        self._taken = np.vstack([self._taken, rows])

    def _factored(self, term: int) -> tuple[Floats, Floats]:
        span = self.spans[term]
        taken = self._taken[:, span]
        factor, failed = scipy.linalg.lapack.dpotrf(
            self.covariance[span, span] - taken.T @ taken, lower=True
        )
        if failed:
            raise np.linalg.LinAlgError("a term's covariance is not positive")
        return factor, scipy.linalg.lapack.dtrtrs(factor, self.weights[span], lower=True)[0]
