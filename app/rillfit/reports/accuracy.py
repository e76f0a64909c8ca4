"""A model's scores as users see them."""

import math

import numpy as np
from typing_extensions import TypedDict

from rillfit.arrays import Floats
from rillfit.scoring.board import Served
from rillfit.scoring.calibration import HEADLINE, LEVELS
from rillfit.scoring.scores import Scores
from rillfit.state import Records

TREND_POINTS = 20


class Accuracy(TypedDict):
    mae: float | None
    rmse: float | None
    r2: float | None
    coverage: float | None


class Recent(Accuracy):
    n: int


class Baseline(TypedDict):
    mae: float | None
    rmse: float | None
    recent_mae: float | None


class Baselines(TypedDict):
    mean: Baseline
    last_value: Baseline


class ErrorHistory(TypedDict):
    n: list[int]
    mae: list[float | None]
    mean_mae: list[float | None]
    last_value_mae: list[float | None]
    coverage: list[float | None]


class Latest(TypedDict):
    n: list[int]
    actual: list[float | None]
    prediction: list[float | None]
    lower: list[float | None]
    upper: list[float | None]


class ScoreReport(Accuracy):
    scored: int
    accepted_coverage: float | None
    coverage_by_level: dict[str, float | None]
    recent: Recent
    baselines: Baselines
    history: ErrorHistory
    latest: Latest


def score_report(scores: Scores) -> ScoreReport:
    sums, intervals, recent = scores.board.sums, scores.board.intervals, scored_rows(scores)
    (buckets, sizes), latest = scores.buckets(), scores.latest()
    by_level = {
        str(level): _ratio(count, sums.intervals)
        for level, count in zip(LEVELS, sums.covered, strict=True)
    }

    def baseline(error: str, squared: float) -> Baseline:
        return Baseline(
            mae=_ratio(buckets[error].sum(), sums.scored),
            rmse=_root_mean(squared, sums.scored),
            recent_mae=_ratio(recent[error].sum(), len(recent)),
        )

    return ScoreReport(
        scored=int(sums.scored),
        mae=_ratio(buckets["error"].sum(), sums.scored),
        rmse=_root_mean(sums.squared, sums.scored),
        r2=_r2(sums.squared, sums.variation),
        coverage=by_level["0.95"],
        accepted_coverage=_ratio(intervals.covered[HEADLINE], intervals.judged),
        coverage_by_level=by_level,
        recent=recent_of(recent),
        baselines=Baselines(
            mean=baseline("mean_error", sums.mean_squared),
            last_value=baseline("last_error", sums.last_squared),
        ),
        history=ErrorHistory(
            n=[int(number) for number in buckets["number"]],
            mae=_numbers(buckets["error"] / sizes),
            mean_mae=_numbers(buckets["mean_error"] / sizes),
            last_value_mae=_numbers(buckets["last_error"] / sizes),
            coverage=list(map(_ratio, buckets["covered"], buckets["judged"])),
        ),
        latest=Latest(
            n=[int(number) for number in latest["number"]],
            actual=_numbers(latest["actual"]),
            prediction=_numbers(latest["prediction"]),
            lower=_numbers(latest["lower"]),
            upper=_numbers(latest["upper"]),
        ),
    )


def error_trend(scores: Scores) -> list[float]:
    """The mean absolute error over the model's life."""
    buckets, sizes = scores.buckets()
    starts = np.arange(0, len(sizes), max(math.ceil(len(sizes) / TREND_POINTS), 1))
    trend: Floats = np.add.reduceat(buckets["error"], starts) / np.add.reduceat(sizes, starts)
    return list(trend.tolist())


def scored_rows(scores: Scores) -> Records[Served]:
    latest = scores.latest()
    return latest[~np.isnan(latest["prediction"])]


def recent_of(rows: Records[Served]) -> Recent:
    errors, deviations = rows["actual"] - rows["prediction"], rows["actual"] - rows["actual"][:1]
    n, squared = len(rows), float(errors @ errors)
    deviations -= deviations.sum() / max(n, 1)
    judged = ~np.isnan(rows["lower"])
    inside = (rows["lower"] <= rows["actual"]) & (rows["actual"] <= rows["upper"])
    return Recent(
        n=n,
        mae=_ratio(np.abs(errors).sum(), n),
        rmse=_root_mean(squared, n),
        r2=_r2(squared, float(deviations @ deviations)),
        coverage=_ratio(inside.sum(), judged.sum()),
    )


def _numbers(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


def _ratio(part: float, whole: float) -> float | None:
    ratio = float(part) / float(whole) if whole > 0 else math.nan
    return ratio if math.isfinite(ratio) else None


def _root_mean(squared: float, count: float) -> float | None:
    mean = _ratio(abs(squared), count)
    return None if mean is None else math.sqrt(mean)


def _r2(squared: float, variation: float) -> float | None:
    unexplained = _ratio(squared, variation)
    return None if unexplained is None else 1 - unexplained
