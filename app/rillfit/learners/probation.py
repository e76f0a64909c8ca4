"""Judging a robust model's first rows together, at growing intervals."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Mask
from rillfit.errors import RillfitError
from rillfit.fits.ransac import ransac
from rillfit.learners.screen import FEWEST_EXCUSED, LONGEST_PROBATION, NO_WEIGHT, far_out
from rillfit.linalg import factor as factors
from rillfit.linalg.factor import RANK, ROWS, TALLIES

GROWTH = 1.25
SHORTEST_PROBATION = 200
ROWS_A_COLUMN = 8
FEWEST_ODD = 5  # rows that prove a level whose targets are far from the others
SD_PER_MEDIAN_DISTANCE = 1.4826


class Review(NamedTuple):
    sound: Mask
    unproven: Mask  # rows of a level too rare to have a majority
    scale: float  # of the sound rows' errors, at unit weight


def extended(held: Floats) -> Floats:
    """The rows with room for those until the next review; nothing when probation is over."""
    used = int(held[:, :-2].any(axis=0).sum())
    if len(held) >= min(max(SHORTEST_PROBATION, ROWS_A_COLUMN * used), LONGEST_PROBATION):
        return held[:0].copy()
    return np.pad(held, ((0, int(len(held) * (GROWTH - 1)) + 1), (0, 0)))


def review(held: Floats, intercept: bool) -> Review:
    """Of rows of [x y weight]: by RANSAC, or while they are too few, by each value alone."""
    x, targets, weights = held[:, :-2], held[:, -2], held[:, -1]
    near = np.asarray(~_far_out(x).any(axis=1))
    used = np.count_nonzero(x[near].any(axis=0))
    if near.sum() >= 2 * used + 2:
        try:
            return _by_consensus(held[:, :-1], weights, near, intercept)
        except (RillfitError, np.linalg.LinAlgError):
            pass
    sound = near & ~_far_out(targets)
    scale = np.std(targets[sound]) * np.sqrt(np.median(weights)) if sound.any() else 0.0
    return Review(sound, np.zeros(len(held), bool), float(scale))


def _far_out(values: Floats) -> Mask:
    distances = np.abs(values - np.median(values, axis=0))
    spreads = SD_PER_MEDIAN_DISTANCE * np.median(distances, axis=0)
    far: Mask = (distances > far_out(len(values)) * spreads) & (spreads > 0)
    return far


def _by_consensus(rows: Floats, weights: Floats, near: Mask, intercept: bool) -> Review:
    x, sound = rows[:, :-1], near.copy()
    indicators = np.asarray(((x == 0) | (x == 1)).all(axis=0))
    found = ransac(
        x[near], rows[near, -1], weights[near], intercept=intercept, indicators=indicators
    )
    sound[near] = found.inliers
    fit = factors.of_samples(rows[sound], weights[sound])
    spare = max(fit[TALLIES, ROWS] - fit[TALLIES, RANK], 1)
    scale = float(np.sqrt(fit[x.shape[1], x.shape[1]] / spare))
    # As in the screen, far values count only in a run, and if leverage explains their errors.
    in_a_run = np.convolve(near, np.ones(FEWEST_EXCUSED))[: len(near)] == 0
    for far in np.flatnonzero(in_a_run):
        prediction, leverage, _ = factors.probe(fit, rows[far].copy())
        spread = scale * np.sqrt(1 / weights[far] + leverage)
        sound[far] = abs(rows[far, -1] - prediction) <= NO_WEIGHT * spread
    support = np.count_nonzero(x[sound], axis=0)
    odd = x[sound & _far_out(rows[:, -1])].any(axis=0)
    unproven = x[:, indicators & (support < np.where(odd, FEWEST_ODD, 2))].any(axis=1)
    return Review(sound & ~unproven, np.asarray(unproven), scale)
