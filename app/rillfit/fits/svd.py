"""Rank and truncated least squares from the singular values of a triangular factor."""

from typing import Literal

import numpy as np
import scipy
from pydantic import Field
from typing_extensions import TypedDict

from rillfit.arrays import Floats, Mask
from rillfit.design.units import from_user_units
from rillfit.fits.protocol import Fit, Solution, Source


class SvdReport(TypedDict):
    n_used: int
    rank: int
    singular_values: list[float | None]
    condition_number: float | None


class Svd(Fit):
    """The exact least-squares answer, even when columns repeat each other."""

    label, Report = "Least squares (SVD)", SvdReport

    method: Literal["svd"] = "svd"
    rcond: float = Field(1e-14, ge=0, lt=1)

    def solve(self, source: Source) -> Solution:
        """Columns are scaled to unit norm first, so that units do not decide the rank."""
        digest, from_user = source.digest(), from_user_units(source.layout)
        triangle = digest.factor.triangle()[:-1]
        rows = triangle[pivots := triangle.diagonal() != 0]
        norms = np.linalg.norm(rows[:, :-1], axis=0)
        norms[norms == 0] = 1.0
        scaled = rows[:, :-1] / norms
        rank = self._rank(scaled, pivots)
        from_user[0] += digest.shift
        values = np.linalg.svd(triangle[:, :-1] @ from_user, compute_uv=False).tolist()
        report = SvdReport(
            n_used=digest.samples,
            rank=rank,
            singular_values=values[: digest.samples],
            condition_number=values[0] / values[rank - 1] if rank and values[rank - 1] else None,
        )
        if rank == len(rows):
            return Solution(report)
        truncated = np.linalg.lstsq(scaled, rows[:, -1], rcond=self.rcond)[0] / norms
        return Solution(report, digest.unshifted(truncated))

    def _rank(self, scaled: Floats, pivots: Mask) -> int:
        """Mostly σ₁ / σₙ ≤ |R| |T⁻¹|, with T the pivots' columns, shows it full without an SVD."""
        if len(scaled):
            inverse = scipy.linalg.lapack.dtrtri(scaled[:, pivots])[0]
            if self.rcond * len(pivots) ** 0.5 * scipy.linalg.blas.dnrm2(inverse.ravel()) < 0.5:
                return len(scaled)
        strengths = np.linalg.svd(scaled, compute_uv=False)
        return int((strengths > self.rcond * strengths.max(initial=0.0)).sum())
