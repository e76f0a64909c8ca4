"""The weights that a penalty is laid on: the reported coefficients, or else the design's own."""

import numpy as np
import scipy
from typing_extensions import TypedDict

from rillfit.arrays import Floats, Mask
from rillfit.design.units import from_user_units, to_user_units
from rillfit.fits.penalised import Path, PenalisedFit, Problem
from rillfit.fits.protocol import Solution, Source


class PenalisedReport(TypedDict):
    n_used: int
    alpha: float
    path: Path


class PenaltyUnits:
    """The two differ only in curved terms.

    The intercept and the flags are free, so they stay shifted, and timestamps keep their digits.
    """

    def __init__(self, source: Source, as_reported: bool) -> None:
        layout, self.digest = source.layout, source.digest()
        self.penalised, factor = layout.penalised(), self.digest.factor
        self.to_user = self.from_user = same = np.eye(layout.width)
        if as_reported and layout.parts:
            self.to_user = np.where(self.penalised[:, None], to_user_units(layout).dense(), same)
            self.from_user = np.where(self.penalised[:, None], from_user_units(layout), same)
            rows = factor.triangle()
            rows[:, :-1] = rows[:, :-1] @ self.from_user
            factor = factor.remade(rows)
        self.problem = Problem(factor, layout.recipe.intercept, self.penalised)

    def solution(
        self, fit: PenalisedFit, penalties: Floats, active: Mask | None = None
    ) -> Solution:
        report = PenalisedReport(n_used=self.digest.samples, alpha=fit.alpha, path=fit.path)
        prior = scipy.sparse.csr_array(np.sqrt(penalties)[:, None] * self.to_user)
        return Solution(report, self.digest.unshifted(self.from_user @ fit.weights), prior, active)
