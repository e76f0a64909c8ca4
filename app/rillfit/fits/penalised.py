"""What ridge and lasso share: the problem that is left once the free columns are fitted."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from rillfit.arrays import Floats, Mask
from rillfit.errors import Conflict
from rillfit.linalg.factor import Factor

# A direction this much shorter than its columns is round-off.
ROUND_OFF = 1e-11

Path = list[dict[str, float]]


class PenalisedFit(NamedTuple):
    weights: Floats
    alpha: float
    penalties: Floats
    path: Path


class Problem:
    """The penalised columns, at unit length, and the target, both less their fit by the free ones.

    `lengths` are the columns' lengths before scaling. A column with nothing left is dropped.
    """

    def __init__(self, summary: Factor, intercept: bool, penalised: Mask) -> None:
        self.samples, self.total_weight = summary.tally.count, summary.tally.weight
        self.penalised, first = penalised, int(intercept)
        self._factor = factor = summary.triangle()
        self._intercept = intercept
        self._free = first + np.flatnonzero(~penalised[first:])
        centred = factor[first:][factor[first:].any(axis=1)]
        free = centred[:, self._free]
        whole_lengths = np.linalg.norm(factor, axis=0)
        free[:, np.linalg.norm(free, axis=0) <= ROUND_OFF * whole_lengths[self._free]] = 0.0
        self._free_fit, free_rank = minimum_norm(free, centred)
        rest = centred - free @ self._free_fit
        lengths = np.linalg.norm(rest, axis=0)
        self._kept = np.flatnonzero(penalised & (lengths > ROUND_OFF * whole_lengths)[:-1])
        self.free_rank = first + free_rank
        self.lengths: Floats = lengths[self._kept]
        self.x: Floats = rest[:, self._kept] / self.lengths
        self.y: Floats = rest[:, -1]

    def spread(self, values: Floats) -> Floats:
        """Values of the kept columns, placed among zeros for all others."""
        full = np.zeros(len(self._factor) - 1)
        full[self._kept] = values
        return full

    def weights(self, scaled: Floats) -> Floats:
        """Every column's weight, given those of `x`."""
        weights = self.spread(scaled / self.lengths)
        weights[self._free] = self._free_fit[:, -1] - self._free_fit[:, :-1] @ weights
        if self._intercept:
            top = self._factor[0]
            weights[0] = (top[-1] - top[:-1] @ weights) / top[0]
        return weights

    def solve(self, penalty: float) -> Floats:
        """The weights of `x` under one L2 penalty on every column, in the factor's units."""
        if penalty == 0 or not self.lengths.size:
            weights, _ = minimum_norm(self.x * self.lengths, self.y[:, None])
            return weights[:, 0] * self.lengths
        width = len(self.lengths)
        prior = np.diag(math.sqrt(penalty) / self.lengths)
        stacked = np.block([[self.x, self.y[:, None]], [prior, np.zeros((width, 1))]])
        top = np.asarray(np.linalg.qr(stacked, mode="r"))[:width]
        return np.asarray(scipy.linalg.solve_triangular(top[:, :-1], top[:, -1]))

    def spare_samples(self) -> float:
        """The degrees of freedom from which alpha can be chosen."""
        if self.samples < self.free_rank + 1.5:
            raise Conflict(
                f"Choosing alpha takes at least {self.free_rank + 2} samples, and there are "
                f"{self.samples:.3g}. Observe more, or give alpha."
            )
        return self.samples - self.free_rank


def minimum_norm(x: Floats, targets: Floats) -> tuple[Floats, int]:
    """The shortest least-squares weights for each target, and the rank of the scaled columns."""
    weights = np.zeros((x.shape[1], targets.shape[1]))
    lengths = np.linalg.norm(x, axis=0)
    used = lengths > 0
    if not used.any():
        return weights, 0
    scales = lengths[used, None]
    left, values, right = np.linalg.svd(x[:, used] / scales.T)
    rank = int(np.sum(values > ROUND_OFF * values[0]))
    fitted = (right[:rank].T / values[:rank]) @ (left[:, :rank].T @ targets) / scales
    null = right[rank:].T
    null, _ = np.linalg.qr(np.where(np.abs(null) > ROUND_OFF, null, 0.0) / scales)
    weights[used] = fitted - null @ (null.T @ fitted)
    return weights, rank
