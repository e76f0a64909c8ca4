"""Judging a robust model's first rows together, at growing intervals."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Mask, Slots, as_sparse
from rillfit.errors import RillfitError
from rillfit.fits.ransac import Ransac
from rillfit.fits.robust.core import NORMAL_MEDIAN
from rillfit.learners.rows import Examples
from rillfit.learners.screened.steps import FEWEST_EXCUSED, NO_WEIGHT, far_out
from rillfit.linalg.factor import Factor, probe

# In rows. Longer or more frequent reviews catch more early outliers, and each is a RANSAC.
FIRST_REVIEW, SHORTEST_PROBATION, LONGEST_PROBATION = 4, 200, 2048
ROWS_A_COLUMN, GROWTH = 8, 1.25
FEWEST_ODD = 5  # rows that it takes to prove targets far from the others
ALONE = 0.99  # the leverage of a row that no other bears on


class Review(NamedTuple):
    sound: Mask
    unproven: Mask  # rows that too few others bear on, such as those of a rare level
    scale: float  # of the sound rows' errors, at unit weight


def next_review(held: Examples) -> int:
    """How many rows it waits for; 0 if probation is over."""
    count, used = len(held.targets), len(_used(held))
    if count >= min(max(SHORTEST_PROBATION, ROWS_A_COLUMN * used), LONGEST_PROBATION):
        return 0
    return count + int(count * (GROWTH - 1)) + 1


def review(held: Examples, width: int, intercept: bool) -> Review:
    """By RANSAC or, while the rows are too few, by each value alone; if too wide, by the target."""
    x, targets, weights = _used_columns(held, width, intercept), held.targets, held.weights
    near = np.asarray(~_far_out(x).any(axis=1))
    used = np.count_nonzero(x[near].any(axis=0))
    if near.sum() >= 2 * used + 2:
        with suppress(RillfitError, np.linalg.LinAlgError):
            return _by_consensus(np.column_stack([x, targets]), weights, near, intercept)
    sound = near & ~_far_out(targets)
    scale = np.std(targets[sound]) * np.sqrt(np.median(weights)) if sound.any() else 0.0
    return Review(sound, np.zeros(len(x), bool), float(scale))


def spread_of(errors: Floats) -> float:
    return float(np.median(np.abs(errors))) / NORMAL_MEDIAN if len(errors) else 0.0


def _far_out(values: Floats) -> Mask:
    distances = np.abs(values - np.median(values, axis=0))
    spreads = np.median(distances, axis=0) / NORMAL_MEDIAN
    far: Mask = (distances > far_out(len(values)) * spreads) & (spreads > 0)
    return far


def _used_columns(held: Examples, width: int, intercept: bool) -> Floats:
    """Sorted by their values. Their numbers, and which are still unused, depend on the batches."""
    used = _used(held)
    if len(used) > limits.RLS_COLUMNS + 1:
        used = used[:0]
    x = as_sparse(held.design, width)[:, used].toarray()
    x[:, intercept:] = x[:, intercept + np.lexsort(x[:, intercept:])]
    return np.asarray(x)


def _used(held: Examples) -> Slots:
    return np.unique(held.design.columns[held.design.values != 0])


def _by_consensus(rows: Floats, weights: Floats, near: Mask, intercept: bool) -> Review:
    x, agreeing = rows[:, :-1], near.copy()
    indicators = np.asarray(((x == 0) | (x == 1)).all(axis=0))
    agreeing[near] = Ransac().consensus(rows[near], weights[near], intercept, indicators).inliers
    # Any fit passes through a lone row, and a few faults can vouch for each other.
    most_say = np.where(_far_out(rows[:, -1]), 1 / FEWEST_ODD, ALONE)
    sound = agreeing.copy()
    while True:
        errors, leverages, scale = _diagnose(rows, weights, sound)
        if not (lone := sound & (weights * leverages > most_say)).any():
            break
        sound &= ~lone
    unproven = agreeing & ~sound
    # As in the screen, far values count only in a run, and if leverage explains their errors.
    in_a_run = np.convolve(near, np.ones(FEWEST_EXCUSED))[: len(near)] == 0
    sound |= in_a_run & (np.abs(errors) <= NO_WEIGHT * scale * np.sqrt(1 / weights + leverages))
    return Review(sound, unproven, scale)


def _diagnose(rows: Floats, weights: Floats, fitted: Mask) -> tuple[Floats, Floats, float]:
    """Each row's error and leverage under least squares on some of them, and that fit's noise."""
    fit = Factor.of_samples(np.zeros(rows.shape[1] - 1), rows, weights * fitted)
    predictions, leverages, _ = np.array([probe(fit, row) for row in rows.copy()]).T
    spare = max(fit.tally.rows - fit.tally.rank, 1)
    return rows[:, -1] - predictions, leverages, float(np.sqrt(fit.misfit / spare))
