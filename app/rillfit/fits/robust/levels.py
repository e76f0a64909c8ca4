"""Recover rare levels, which a fit to part of the rows either misses or takes from an outlier."""

import numpy as np

from rillfit.arrays import Floats, Mask


def consensus(rows: Floats, plane: Floats, threshold: float, sparse: Mask) -> Mask:
    """The rows within `threshold`, once each sparse column has the weight that suits most."""
    residuals = rows @ plane
    for column in np.flatnonzero(sparse):
        touched = np.flatnonzero(rows[:, column])
        agreeing = np.count_nonzero(np.abs(residuals[touched]) <= threshold)
        if 2 * agreeing <= len(touched) and len(touched):
            values = rows[touched, column]
            shift, count = _deepest(residuals[touched] / values, threshold / np.abs(values))
            if count > agreeing:
                residuals[touched] -= shift * values
    return np.asarray(np.abs(residuals) <= threshold)


def _deepest(centres: Floats, radii: Floats) -> tuple[float, int]:
    """The point that lies in most intervals, nearest zero among equals, and in how many."""
    starts, ends = np.sort(centres - radii), np.sort(centres + radii)
    closed = np.searchsorted(ends, starts)
    depths = np.arange(1, len(starts) + 1) - closed
    points = ((starts + ends[closed]) / 2)[depths == depths.max()]
    return float(points[np.abs(points).argmin()]), int(depths.max())
