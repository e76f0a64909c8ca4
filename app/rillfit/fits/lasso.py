"""Lasso and elastic net from the triangular factor."""

import math
from typing import Literal

import numpy as np
import scipy
from pydantic import Field

from rillfit.arrays import Floats, Indices
from rillfit.compiled import kernel
from rillfit.errors import Conflict, InvalidInput
from rillfit.fits.penalised import Path, PenalisedFit, Problem
from rillfit.fits.penalty_units import PenalisedReport, PenaltyUnits
from rillfit.fits.protocol import Alpha, Fit, Solution, Source

# Shares of the smallest penalty that leaves every weight zero, ten a decade.
GRID = np.logspace(0, -8, 81)
TOLERANCE = 1e-13
# Added to the unit diagonal, so that dependent columns can be factored.
JITTER = 1e-12
COLD_SWEEPS = 500
WARM_SWEEPS = 30
ROUNDS = 200
PIN = 1e14  # times a column's own information: holds a combination of weights at zero


class Lasso(Fit):
    """Sets the coefficients of columns that do not help to zero."""

    label, Report = "Select columns (lasso)", PenalisedReport

    method: Literal["lasso"] = "lasso"
    alpha: Alpha | None = Field(None, title="Penalty (alpha)")
    l1_ratio: float = Field(1.0, ge=0, le=1)

    def solve(self, source: Source) -> Solution:
        """A zero leaves its column out, unless higher terms reach it through the shift."""
        units = PenaltyUnits(source, as_reported=True)
        fit = lasso(units.problem, self.alpha, self.l1_ratio)
        zeros = (fit.weights == 0) & units.penalised
        pinned = zeros & ((units.to_user != 0) @ ~zeros)
        penalties = np.where(zeros, 0.0, fit.penalties)
        for column in np.flatnonzero(pinned):
            terms = np.flatnonzero(units.to_user[column])
            information = units.digest.factor.norms[terms] / units.to_user[column, terms] ** 2
            penalties[column] = PIN * information.min()
        return units.solution(fit, penalties, ~zeros | pinned)


def lasso(problem: Problem, alpha: float | None, l1_ratio: float = 1.0) -> PenalisedFit:
    """Minimise half the mean squared error + alpha·(l1_ratio·|w|₁ + (1 − l1_ratio)·|w|²/2).

    An alpha that is chosen here applies to columns of unit variance, and its L1 part only
    selects: the weights of the selected columns are not shrunk by it.
    """
    if alpha is None and l1_ratio < 1e-6:
        raise InvalidInput("alpha cannot be chosen with no L1 part. Raise l1_ratio, or use ridge.")
    total_weight, penalised = problem.total_weight, problem.penalised
    if alpha is None:
        units = np.full(len(problem.lengths), math.sqrt(total_weight))
        target_length = np.linalg.norm(problem.y) or 1.0
        net = _Net(problem, l1_ratio * units, (1 - l1_ratio) * units / target_length)
        support, alpha, path = _choose(net, problem.spare_samples())
        penalties = problem.spread(alpha * net.l2 * problem.lengths**2)
        return PenalisedFit(problem.weights(net.refit(support, alpha)), alpha, penalties, path)
    l1, l2 = total_weight * l1_ratio, total_weight * (1 - l1_ratio)
    if alpha * l1 == 0:
        scaled = problem.solve(alpha * l2)
    else:
        scaled = _Net(problem, l1 / problem.lengths, l2 / problem.lengths**2).solve(alpha)
    return PenalisedFit(problem.weights(scaled), alpha, np.where(penalised, alpha * l2, 0.0), [])


class _Net:
    """|y − x·w|²/2 + alpha·Σ(l1·|w| + l2·w²/2), for columns of unit length."""

    def __init__(self, problem: Problem, l1: Floats, l2: Floats) -> None:
        self.gram = problem.x.T @ problem.x
        self.moments = problem.x.T @ problem.y
        self.total = float(problem.y @ problem.y)
        self.l1, self.l2 = l1, l2
        self.alphas = GRID * np.max(np.abs(self.moments) / l1, initial=0.0)

    def solve(self, alpha: float) -> Floats:
        """Descend from zero; where correlated columns make that slow, come down the path."""
        weights = np.zeros(len(self.moments))
        if not self._descend(weights, alpha, COLD_SWEEPS):
            weights[:] = 0.0
            for step in (*self.alphas[self.alphas > alpha], alpha):
                self.move(weights, step)
        return weights

    def move(self, weights: Floats, alpha: float) -> None:
        """Turn the solution for a nearby alpha into the one for this alpha."""
        for _ in range(ROUNDS):
            if self._descend(weights, alpha, WARM_SWEEPS):
                return
            while not self._newton_step(weights, alpha):
                pass
        raise Conflict("The lasso did not converge. Give a larger alpha, or use ridge.")

    def refit(self, support: Indices, alpha: float) -> Floats:
        """The minimum on these columns with no L1 part."""
        weights = np.zeros(len(self.moments))
        weights[support] = self._divide(support, alpha * self.l2[support], self.moments[support])
        return weights

    def refit_error(self, support: Indices) -> float:
        """The share of the target's squares that least squares on these columns leaves."""
        explained = self.moments @ self.refit(support, 0.0)
        return max(1 - float(explained) / self.total, 100 * JITTER) if support.size else 1.0

    def _descend(self, weights: Floats, alpha: float, sweeps: int) -> bool:
        tolerance = TOLERANCE * (math.sqrt(self.total) + np.linalg.norm(weights))
        pull = self.moments - self.gram @ weights
        l1, l2 = alpha * self.l1, alpha * self.l2
        return _coordinate_descent(self.gram, pull, l1, l2, weights, sweeps, tolerance)

    def _newton_step(self, weights: Floats, alpha: float) -> bool:
        """Go to the minimum for the present signs, or (False) until a weight reaches zero."""
        support = np.flatnonzero(weights)
        present, l2 = weights[support], alpha * self.l2[support]
        pull = (self.moments - self.gram @ weights - alpha * self.l1 * np.sign(weights))[support]
        step = self._divide(support, l2, pull - l2 * present)
        overshoot = -step / present
        if overshoot.max(initial=0.0) <= 1:
            weights[support] += step
            return True
        weights[support] += step / overshoot.max()
        weights[support[overshoot.argmax()]] = 0.0
        return False

    def _divide(self, support: Indices, l2: Floats, vector: Floats) -> Floats:
        block = self.gram[support][:, support]
        block.flat[:: len(block) + 1] += l2 + JITTER
        root = scipy.linalg.cho_factor(block.T, overwrite_a=True, check_finite=False)
        return np.asarray(scipy.linalg.cho_solve(root, vector, check_finite=False))


def _choose(net: _Net, spare: float) -> tuple[Indices, float, Path]:
    """Walk down the path, scoring each support by the extended BIC of least squares on it.

    Of the alphas that give the best support, the smallest wins.
    """
    width = len(net.moments)
    weights = np.zeros(width)
    best, best_alpha, best_score = np.flatnonzero(weights), 0.0, math.inf
    if not net.alphas[0]:
        return best, best_alpha, []
    most = width if width < spare - 1 else spare / 2
    least_error = net.refit_error(np.arange(width))
    errors: dict[bytes, float] = {}
    path: Path = []
    for alpha in net.alphas.tolist():
        net.move(weights, alpha)
        support = np.flatnonzero(weights)
        size, key = len(support), support.tobytes()
        if size > most:
            break
        if key not in errors:
            errors[key] = net.refit_error(support)
        score = _extended_bic(errors[key], size, width, spare)
        path.append({"alpha": alpha, "score": score, "non_zeros": size})
        if score <= best_score:
            best, best_alpha, best_score = support, alpha, score
        elif spare * math.log(least_error) + size * math.log(spare) > best_score:
            break  # Not even the error of all columns would pay for this many.
    return best, best_alpha, path


def _extended_bic(error: float, size: int, width: int, spare: float) -> float:
    log_supports = math.lgamma(width + 1) - math.lgamma(size + 1) - math.lgamma(width - size + 1)
    variance = error * spare / (spare - size)
    return spare * math.log(variance) + size * math.log(spare) + 2 * log_supports


@kernel
def _coordinate_descent(
    gram: Floats,
    pull: Floats,
    l1: Floats,
    l2: Floats,
    weights: Floats,
    sweeps: int,
    tolerance: float,
) -> bool:
    """Soft-threshold each weight in turn, keeping pull = xᵀ(y − x·w) (Friedman et al. 2010).

    w = sign(a) max(|a| − l1, 0) / (1 + l2), where a = pull + w. True once none moves.
    """
    for _ in range(sweeps):
        largest = 0.0
        for j in range(len(weights)):
            alone = pull[j] + weights[j]
            excess = abs(alone) - l1[j]
            if excess > 0 and (weights[j] != 0 or excess > tolerance):
                change = math.copysign(excess, alone) / (1 + l2[j]) - weights[j]
            else:
                change = -weights[j]
            if change != 0:
                weights[j] += change
                largest = max(largest, abs(change))
                for k in range(len(weights)):
                    pull[k] -= change * gram[j, k]
        if largest <= tolerance:
            return True
    return False
