"""Majorities of the rows to start a search from, of which one should be nearly free of outliers."""

import numpy as np

from rillfit.arrays import Floats, Mask
from rillfit.fits.robust import subsets

SPLITTING_STEPS = 3


def by_chance(
    rows: Floats, majority: int, rank: int, trials: int, keep: int, rng: np.random.Generator
) -> Mask:
    """The rows nearest those random minimal fits that have the least median error."""
    errors = np.abs(subsets.minimal_planes(rows, rank, trials, rng) @ rows.T)
    medians = np.partition(errors, majority - 1)[:, majority - 1]
    return subsets.lowest(errors[np.argsort(medians)[:keep]], majority)


def by_shape(points: Floats, majority: int, splits: int, rng: np.random.Generator) -> Mask:
    """All rows, the central ones, and those least like a random row, which may be in a cluster.

    With many columns these do the work, as hardly any random subset is then clean.
    """
    white = points @ subsets.whiteners(points.T @ points)
    remoteness = [np.zeros(len(points))]
    remoteness += [np.sum(view**2, axis=1) for view in (points, points[:, :-1], white)]
    for view in (np.clip(points, -3, 3), white):
        centred = view - view.mean(axis=0)
        likeness = centred[rng.integers(len(points), size=splits)] @ centred.T
        for _ in range(SPLITTING_STEPS):
            likeness = (~subsets.lowest(likeness, majority) @ centred) @ centred.T
        remoteness.extend(likeness)
    return subsets.lowest(np.array(remoteness), majority)
