"""Fischler and Bolles's search for the largest consensus within a given threshold."""

import math

import numpy as np

from rillfit.arrays import Floats, Mask
from rillfit.fits.robust import levels, subsets

SCORED_ROWS = 5_000
BATCH_CELLS = 1 << 18
POLISHING_STEPS = 5


def trials_needed(inlier_share: float, rank: int, confidence: float, most: int) -> int:
    """How many random subsets it takes for one to be all inliers, with that confidence."""
    clean = inlier_share**rank
    if clean == 1:
        return 1
    if clean < 1e-15:
        return most
    return min(most, math.ceil(math.log1p(-confidence) / math.log1p(-clean)))


def trial_cost(count: int, width: int) -> int:
    return width**3 + width * min(count, SCORED_ROWS)


def largest_consensus(
    rows: Floats,
    start: Floats,
    sparse: Mask,
    threshold: float,
    max_trials: int,
    confidence: float,
    rng: np.random.Generator,
) -> tuple[Mask, int]:
    """The inliers, and the number of trials made. `start` is the plane to beat."""
    scored = subsets.sample(rows, SCORED_ROWS, rng)
    rank = subsets.rank_of(scored)
    largest_batch = max(1, BATCH_CELLS // (len(scored) + rows.shape[1] ** 2))
    best, best_size, record = start, -1, -1
    trials, needed = 0, max_trials
    while trials < needed:
        batch = min(needed - trials, 8 + trials, largest_batch)
        planes = np.vstack([subsets.minimal_planes(scored, rank, batch, rng), best])
        sizes = np.count_nonzero(np.abs(planes @ scored.T) <= threshold, axis=1)
        trials += batch
        if sizes.max() > record:
            record = sizes.max()
            plane, members = _polish(scored, planes[sizes.argmax()], threshold, sparse)
            if members.sum() > best_size:
                best, best_size = plane, int(members.sum())
                needed = trials_needed(best_size / len(scored), rank, confidence, max_trials)
    return _polish(rows, best, threshold, sparse)[1], trials


def _polish(rows: Floats, plane: Floats, threshold: float, sparse: Mask) -> tuple[Floats, Mask]:
    """Refit on the consensus while that enlarges it: a minimal fit carries its rows' noise."""
    members = levels.consensus(rows, plane, threshold, sparse)
    for _ in range(POLISHING_STEPS):
        refitted = subsets.planes_of(subsets.grams(rows, members[None]))[0]
        agreeing = levels.consensus(rows, refitted, threshold, sparse)
        if agreeing.sum() < members.sum() or np.array_equal(agreeing, members):
            break
        plane, members = refitted, agreeing
    return plane, members
