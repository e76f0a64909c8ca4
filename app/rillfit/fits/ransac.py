"""A fit that ignores outliers: least squares on the rows that agree with one another."""

import math
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from rillfit import limits
from rillfit.arrays import Floats, Mask
from rillfit.compiled import kernel
from rillfit.design.layout import Layout
from rillfit.errors import Conflict, TooLarge
from rillfit.fits.protocol import Fit, Solution, Source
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
LISTED_OUTLIERS = 10_000

Count = Annotated[int, Field(ge=1, le=2**53)]
Share = Annotated[float, Field(gt=0, lt=1)]


class RansacReport(TypedDict):
    n_used: int
    n_inliers: int
    n_outliers: int
    outliers: list[int]
    threshold: float
    trials: int


class Consensus(NamedTuple):
    inliers: Mask
    threshold: float
    trials: int


class Ransac(Fit):
    """Finds the rows that agree with each other, and fits those alone."""

    label, Report, reads = "Drop outliers (RANSAC)", RansacReport, "rows_to_judge"
    warm_up: ClassVar[list[dict[str, Any]]] = [{}, {"threshold": 2}]

    method: Literal["ransac"] = "ransac"
    threshold: float | None = Field(None, gt=0, le=limits.MAGNITUDE, title="Largest miss to keep")
    max_trials: int | None = Field(None, ge=1, le=limits.RANSAC_TRIALS)
    min_inliers: Count | Share | None = None
    confidence: Share = 0.99
    seed: int = Field(0, ge=0, lt=2**32)

    def solve(self, source: Source) -> Solution:
        (numbers, xy, weights), layout = source.rows_to_judge(), source.layout
        found = self.consensus(xy, weights, layout.recipe.intercept, _indicators(layout, xy))
        outliers = numbers[~found.inliers]
        report = RansacReport(
            n_used=len(numbers),
            n_inliers=len(numbers) - len(outliers),
            n_outliers=len(outliers),
            outliers=outliers[-LISTED_OUTLIERS:].astype(int).tolist(),
            threshold=float(found.threshold),
            trials=int(found.trials),
        )
        return Solution(report, outliers=~found.inliers)

    def consensus(
        self, xy: Floats, weights: Floats, intercept: bool, indicators: Mask
    ) -> Consensus:
        """Find the inliers among rows of [X y]. Every row has one vote."""
        count, width, threshold = len(xy), xy.shape[1] - 1, self.threshold
        _check_size(count, width)
        rng = np.random.default_rng(self.seed)
        scaled = _Scaled(xy, intercept, indicators, rng)
        if count <= scaled.rank:
            raise Conflict(
                f"RANSAC needs more samples than independent columns, and any fit passes through "
                f"these {count}. Observe more, or use ridge."
            )
        cost = classic.trial_cost(count, width)
        most = _trial_limit(self.max_trials, cost)
        few = int(np.clip(AUTOMATIC_WORK // cost, 1, min(most, AUTOMATIC_TRIALS)))
        trials = classic.trials_needed(0.5, scaled.rank, self.confidence, few)
        judge = Judge(scaled.sparse, scaled.least_noise, trials, rng)
        if threshold is None:
            inliers, threshold = _weighted_verdict(judge, scaled.rows, weights)
            threshold *= scaled.unit
        else:
            # With many columns no random subset is clean, so the core enters as a first guess.
            start, reach = judge.find_core(scaled.rows).planes[0], threshold / scaled.unit
            inliers, trials = classic.largest_consensus(
                scaled.rows, start, scaled.sparse, reach, most, self.confidence, rng
            )
        _check_consensus(inliers, threshold, self.min_inliers, scaled.rank)
        return Consensus(inliers, threshold, trials)


def _indicators(layout: Layout, xy: Floats) -> Mask:
    """The columns of levels and flags, unless they are crossed with a number."""
    indicators = layout.level_columns() | ~layout.penalised()
    indicators[: layout.recipe.intercept] = False
    for column in np.flatnonzero(indicators):
        indicators[column] = np.array_equal(xy[:, column], xy[:, column] != 0)
    return indicators


class _Scaled:
    """[x y] in units that outliers cannot move: less the median, over the median distance."""

    def __init__(self, xy: Floats, intercept: bool, indicators: Mask, rng: np.random.Generator):
        ordered = np.sort(subsets.sample(xy, SCALING_ROWS, rng), axis=0)
        origins = ordered[len(ordered) // 2] * intercept
        origins[0] = 0.0
        distances = np.sort(np.abs(ordered - origins), axis=0)
        ties = np.count_nonzero(distances == 0, axis=0)
        middles = np.minimum((ties + len(ordered)) // 2, len(ordered) - 1)
        medians = distances[middles, np.arange(len(ties))]
        scales = np.where(medians > 0, medians.clip(1e-100), 1.0)
        self.rows = np.empty(xy.shape)
        _standardise(np.ascontiguousarray(xy), origins, 1 / scales, self.rows)
        self.unit = float(scales[-1])
        self.sparse: Mask = indicators | (2 * ties[:-1] >= len(ordered) - 1)
        self.least_noise = _resolution(ordered[:, -1]) / self.unit
        self.rank = subsets.rank_of(subsets.sample(self.rows, SCALING_ROWS, rng))


@kernel
def _standardise(rows: Floats, origins: Floats, factors: Floats, out: Floats) -> None:
    for row in range(len(rows)):
        for column in range(len(origins)):
            value = (rows[row, column] - origins[column]) * factors[column]
            out[row, column] = min(max(value, -FARTHEST), FARTHEST)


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
