"""A fit that ignores outliers: least squares on the rows that agree with one another."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Mask, kernel
from rillfit.errors import Conflict, InvalidInput, TooLarge
from rillfit.fits.penalised import Problem
from rillfit.fits.robust import classic, subsets
from rillfit.fits.robust.outliers import Judge, Verdict

MAX_COLUMNS = 600
MAX_WORK = 10**10  # rows × columns²
MAX_TRIAL_WORK = 10**11  # trials × the cost of one
CLASSIC_TRIALS = 10_000
AUTOMATIC_TRIALS = 300
AUTOMATIC_WORK = 10**8
SCALING_ROWS = 2_000
# The search sees no value further out than this, so that none of its products overflows.
FARTHEST = 1e18


class RobustFit(NamedTuple):
    inliers: Mask
    threshold: float
    trials: int
    least_squares: Callable[[], Floats]

    @property
    def weights(self) -> Floats:
        """Computed on demand, since a refit needs the inliers' factor instead."""
        return self.least_squares()


def ransac(
    x: Floats,
    targets: Floats,
    weights: Floats,
    *,
    intercept: bool,
    indicators: Mask,
    threshold: float | None = None,
    max_trials: int | None = None,
    min_inliers: int | float | None = None,
    confidence: float = 0.99,
    seed: int = 0,
) -> RobustFit:
    """Find the inliers, and fit them by weighted least squares. Every row has one vote."""
    _check_options(threshold, max_trials, min_inliers, confidence, seed)
    _check_size(*x.shape)
    rng = np.random.default_rng(seed)
    table = _Table(x, targets, intercept, indicators, rng)
    if len(x) <= table.rank:
        raise Conflict(
            f"RANSAC needs more samples than independent columns, and any fit passes through "
            f"these {len(x)}. Observe more, or use ridge."
        )
    cost = classic.trial_cost(*x.shape)
    most = _trial_limit(max_trials, cost)
    few = int(np.clip(AUTOMATIC_WORK // cost, 1, min(most, AUTOMATIC_TRIALS)))
    trials = classic.trials_needed(0.5, table.rank, confidence, few)
    judge = Judge(table.sparse, table.least_noise, trials, rng)
    if threshold is None:
        inliers, threshold = _weighted_verdict(judge, table.rows, weights)
        threshold *= table.unit
    else:
        # With many columns no random subset is clean, so the core enters as a first guess.
        start = judge.find_core(table.rows).planes[0]
        inliers, trials = classic.largest_consensus(
            table.rows, start, table.sparse, threshold / table.unit, most, confidence, rng
        )
    _check_consensus(inliers, threshold, min_inliers, table.rank)
    return RobustFit(inliers, threshold, trials, lambda: table.least_squares(inliers, weights))


class _Table:
    """[x y] in units that outliers cannot move: less the median, over the median distance."""

    def __init__(
        self,
        x: Floats,
        targets: Floats,
        intercept: bool,
        indicators: Mask,
        rng: np.random.Generator,
    ) -> None:
        self._x, self._targets, self._intercept = x, targets, intercept
        self.rows = np.empty((len(x), x.shape[1] + 1))
        self.rows[:, :-1], self.rows[:, -1] = x, targets
        ordered = np.sort(subsets.sample(self.rows, SCALING_ROWS, rng), axis=0)
        self._origins = ordered[len(ordered) // 2] * intercept
        self._origins[0] = 0.0
        distances = np.sort(np.abs(ordered - self._origins), axis=0)
        ties = np.count_nonzero(distances == 0, axis=0)
        middles = np.minimum((ties + len(ordered)) // 2, len(ordered) - 1)
        medians = distances[middles, np.arange(len(ties))]
        scales = np.where(medians > 0, medians.clip(1e-100), 1.0)
        _standardise(self.rows, self._origins, scales)
        self.unit = float(scales[-1])
        self.sparse: Mask = indicators | (2 * ties[:-1] >= len(ordered) - 1)
        self.least_noise = _resolution(ordered[:, -1]) / self.unit
        self.rank = subsets.rank_of(subsets.sample(self.rows, SCALING_ROWS, rng))

    def least_squares(self, members: Mask, weights: Floats) -> Floats:
        """By QR, which keeps the digits that the search can do without."""
        width = self.rows.shape[1]
        factor = np.zeros((width, width))
        for block in subsets.blocks(self.rows):
            chosen = np.flatnonzero(members[block]) + block.start
            part = np.column_stack([self._x.take(chosen, axis=0), self._targets[chosen]])
            part -= self._origins
            part *= np.sqrt(weights[chosen])[:, None]
            factor = np.asarray(np.linalg.qr(np.concatenate([factor, part]), mode="r"))
        problem = Problem(factor, self._intercept, np.arange(width - 1) >= self._intercept)
        fitted = problem.weights(problem.solve(0.0))
        fitted[0] += self._origins[-1] - self._origins[:-1] @ fitted
        return fitted


@kernel
def _standardise(rows: Floats, origins: Floats, scales: Floats) -> None:
    for row in range(len(rows)):
        for column in range(len(origins)):
            value = (rows[row, column] - origins[column]) / scales[column]
            rows[row, column] = min(max(value, -FARTHEST), FARTHEST)


def _resolution(ordered: Floats) -> float:
    """The least noise that targets can be said to have: round-off, or half a step of counts."""
    steps = np.diff(np.unique(ordered))
    if 2 <= len(steps) < len(ordered) / 2 and np.mean(steps < 1.01 * steps.min()) > 0.5:
        return float(steps.min() / 2)
    return float(1e-14 * abs(ordered[len(ordered) // 2]))


def _weighted_verdict(judge: Judge, rows: Floats, weights: Floats) -> Verdict:
    """Weights may be precisions, or only say what matters. The residuals tell which.

    If heavier rows are in fact less noisy, each row is judged against its own noise level.
    """
    verdict = judge.verdict(rows)
    if weights.min() == weights.max():
        return verdict
    logs = np.log(weights)
    plane = subsets.planes_of(subsets.grams(rows, verdict.inliers[None]))[0]
    errors = np.log(np.abs(rows @ plane)[verdict.inliers] + 1e-12)
    kept = logs[verdict.inliers] - logs[verdict.inliers].mean()
    # The slope of log error on log weight nears −1/2 for precisions, and is otherwise 0.
    # It must be below −0.1 by a standard error.
    if kept @ (errors - errors.mean()) >= -0.1 * (kept @ kept) - math.sqrt(kept @ kept):
        return verdict
    return judge.verdict(rows * np.exp((logs - np.median(logs)) / 2)[:, None])


def _trial_limit(given: int | None, cost: int) -> int:
    affordable = MAX_TRIAL_WORK // cost
    if given is not None and given > affordable:
        raise TooLarge(f"With this many columns, max_trials can be at most {affordable:,}.")
    return given or min(CLASSIC_TRIALS, affordable // 10)


def _check_options(
    threshold: float | None,
    max_trials: int | None,
    min_inliers: float | None,
    confidence: float,
    seed: int,
) -> None:
    if threshold is not None and not 0 < threshold < math.inf:
        raise InvalidInput(f"threshold is {threshold}. Give a finite number above 0.")
    if max_trials is not None and not 1 <= max_trials <= limits.RANSAC_TRIALS:
        raise InvalidInput(f"max_trials is {max_trials}. Give 1 to {limits.RANSAC_TRIALS:,}.")
    if min_inliers is not None and not 0 < min_inliers < math.inf:
        raise InvalidInput(f"min_inliers is {min_inliers}. Give a count, or a fraction below 1.")
    if not 0 < confidence <= 1:
        raise InvalidInput(f"confidence is {confidence}. Give a number above 0, at most 1.")
    if seed < 0:
        raise InvalidInput(f"seed is {seed}. Give a whole number, 0 or more.")


def _check_size(count: int, width: int) -> None:
    if not count or not width:
        raise Conflict("RANSAC has no retained samples to fit. Observe some first.")
    if width > MAX_COLUMNS:
        raise TooLarge(f"RANSAC takes at most {MAX_COLUMNS} columns, not {width:,}. Use gd.")
    most = min(MAX_WORK // width**2, limits.REFIT_CELLS // width)
    if count > most:
        raise TooLarge(
            f"With {width} columns RANSAC takes at most {most:,} samples, not {count:,}. "
            f'Give "last": {most}.'
        )


def _check_consensus(inliers: Mask, threshold: float, min_inliers: float | None, rank: int) -> None:
    wanted = min_inliers or rank + 1
    needed = math.ceil(wanted * len(inliers) - 1e-9 if wanted < 1 else wanted)
    found = np.count_nonzero(inliers)
    if found < needed:
        raise Conflict(
            f"No consensus: {found:,} of {len(inliers):,} samples agree within {threshold:.3g}, "
            f"and {needed:,} must. Raise threshold or max_trials, or lower min_inliers."
        )
