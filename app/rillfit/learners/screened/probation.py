"""Judging a robust model's first rows together, at growing intervals."""

from typing import NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Mask
from rillfit.errors import RillfitError
from rillfit.fits.ransac import Ransac
from rillfit.learners.rows import Examples
from rillfit.learners.screened.steps import FEWEST_EXCUSED, NO_WEIGHT, far_out
from rillfit.linalg.factor import Factor, probe

# In rows. Longer or more frequent reviews catch more early outliers, and each is a RANSAC.
FIRST_REVIEW, SHORTEST_PROBATION, LONGEST_PROBATION = 4, 200, 2048
ROWS_A_COLUMN, GROWTH = 8, 1.25
FEWEST_ODD = 5  # rows that prove a level whose targets are far from the others
SD_PER_MEDIAN_DISTANCE = 1.4826


class Review(NamedTuple):
    sound: Mask
    unproven: Mask  # rows of a level too rare to have a majority
    scale: float  # of the sound rows' errors, at unit weight


def next_review(held: Examples) -> int:
    """How many rows it waits for; 0 if probation is over."""
    count, used = len(held.targets), len(np.unique(held.design.columns[held.design.values != 0]))
    if count >= min(max(SHORTEST_PROBATION, ROWS_A_COLUMN * used), LONGEST_PROBATION):
        return 0
    return count + int(count * (GROWTH - 1)) + 1


def review(held: Examples, width: int, intercept: bool) -> Review:
    """By RANSAC or, while the rows are too few, by each value alone; if too wide, by the target."""
    rows = held.dense(width) if width <= limits.RLS_COLUMNS + 1 else held.targets[:, None]
    x, targets, weights = rows[:, :-1], held.targets, held.weights
    near = np.asarray(~_far_out(x).any(axis=1))
    used = np.count_nonzero(x[near].any(axis=0))
    if near.sum() >= 2 * used + 2:
        try:
            return _by_consensus(rows, weights, near, intercept)
        except (RillfitError, np.linalg.LinAlgError):
            pass
    sound = near & ~_far_out(targets)
    scale = np.std(targets[sound]) * np.sqrt(np.median(weights)) if sound.any() else 0.0
    return Review(sound, np.zeros(len(rows), bool), float(scale))


def spread_of(errors: Floats) -> float:
    return SD_PER_MEDIAN_DISTANCE * float(np.median(np.abs(errors))) if len(errors) else 0.0


def _far_out(values: Floats) -> Mask:
    distances = np.abs(values - np.median(values, axis=0))
    spreads = SD_PER_MEDIAN_DISTANCE * np.median(distances, axis=0)
    far: Mask = (distances > far_out(len(values)) * spreads) & (spreads > 0)
    return far


def _by_consensus(rows: Floats, weights: Floats, near: Mask, intercept: bool) -> Review:
    x, sound = rows[:, :-1], near.copy()
    indicators = np.asarray(((x == 0) | (x == 1)).all(axis=0))
    sound[near] = Ransac().consensus(rows[near], weights[near], intercept, indicators).inliers
    fit = Factor.of_samples(np.zeros(x.shape[1]), rows[sound], weights[sound])
    spare = max(fit.tally.rows - fit.tally.rank, 1)
    scale = float(np.sqrt(fit.misfit / spare))
    # As in the screen, far values count only in a run, and if leverage explains their errors.
    in_a_run = np.convolve(near, np.ones(FEWEST_EXCUSED))[: len(near)] == 0
    for far in np.flatnonzero(in_a_run):
        prediction, leverage, _ = probe(fit, rows[far].copy())
        spread = scale * np.sqrt(1 / weights[far] + leverage)
        sound[far] = abs(rows[far, -1] - prediction) <= NO_WEIGHT * spread
    support = np.count_nonzero(x[sound], axis=0)
    odd = x[sound & _far_out(rows[:, -1])].any(axis=0)
    unproven = x[:, indicators & (support < np.where(odd, FEWEST_ODD, 2))].any(axis=1)
    return Review(sound & ~unproven, np.asarray(unproven), scale)
