"""Rank and truncated least squares from the singular values of a triangular factor."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats

DEFAULT_RCOND = 1e-14


class SvdFit(NamedTuple):
    rank: int
    truncated: Floats | None  # the weights, if rcond cut a direction that the factor holds


def svd(factor: Floats, rcond: float = DEFAULT_RCOND) -> SvdFit:
    """Columns are scaled to unit norm first, so that units do not decide the rank."""
    rows = factor[:-1][factor.diagonal()[:-1] != 0]
    norms = np.linalg.norm(rows[:, :-1], axis=0)
    norms[norms == 0] = 1.0
    scaled = rows[:, :-1] / norms
    values = np.linalg.svd(scaled, compute_uv=False)
    rank = int((values > rcond * values.max(initial=0.0)).sum())
    if rank == len(rows):
        return SvdFit(rank, None)
    return SvdFit(rank, np.linalg.lstsq(scaled, rows[:, -1], rcond=rcond)[0] / norms)
