"""A model's accuracy, over predictions that were made before learning."""

import math
from typing import Self

import msgspec
import numpy as np
from typing_extensions import TypedDict

from rillfit.arrays import Floats, require_shape
from rillfit.scoring import calibration, drift, tally

TREND_POINTS = 20
CAPACITY_STEP = 16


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
    coverage_by_level: dict[str, float | None]
    recent: Recent
    baselines: Baselines
    history: ErrorHistory
    latest: Latest


class Scores(msgspec.Struct):
    """Errors, baselines, interval widths and drift. `tally` has the layout of the arrays."""

    horizon: int
    modelled: bool
    offered: int
    totals: Floats
    past: Floats
    latest: Floats
    history: Floats
    widths: Floats
    changes: Floats

    @classmethod
    def blank(cls, horizon: int, modelled: bool) -> Self:
        """`modelled` says that the learner gives each prediction's standard error."""
        return cls(
            horizon=horizon,
            modelled=modelled,
            offered=0,
            totals=np.zeros(tally.TOTALS_SIZE),
            past=np.full((horizon, tally.PAST_SIZE), np.nan),
            latest=np.zeros((CAPACITY_STEP, tally.LATEST_SIZE)),
            history=np.zeros((CAPACITY_STEP, tally.HISTORY_SIZE)),
            widths=calibration.blank(modelled),
            changes=drift.blank(),
        )

    def check(self) -> None:
        rows, buckets = self._capacities()
        require_shape(self.totals, tally.TOTALS_SIZE)
        require_shape(self.past, max(self.horizon, 1), tally.PAST_SIZE)
        require_shape(self.latest, rows, tally.LATEST_SIZE)
        require_shape(self.history, buckets, tally.HISTORY_SIZE)
        require_shape(self.widths, calibration.STATE_SIZE)
        require_shape(self.changes, drift.STATE_SIZE)
        whole = self.totals, self.history, self.widths, self.changes, self.latest[:, tally.NUMBER]
        if not all(np.isfinite(array).all() for array in whole):
            raise ValueError("the scores hold a number that is not finite")
        if not (0 <= self.totals[tally.BUCKET] < buckets and 0 <= self.totals[tally.MERGES] < 63):
            raise ValueError("the scores' history is out of range")

    def record(
        self,
        first_number: int,
        targets: Floats,
        predictions: Floats,
        spreads: Floats,
        dofs: Floats,
        trust: Floats,
        steady: Floats | None = None,
    ) -> None:
        """Score consecutive samples. A row with trust 0 is left out of the intervals.

        A quick learner hides a change by adapting to it, so drift is sought in the errors of
        `steady`, the predictions of a slow one, if there are any.
        """
        self.offered += len(targets)
        if len(self.latest) < tally.LATEST_ROWS and len(self.latest) < self.offered:
            rows, buckets = self._capacities()
            self.latest = _padded(self.latest, rows)
            self.history = _padded(self.history, buckets)
        tally.record_rows(
            self.totals, self.past, self.latest, self.history, self.widths, self.changes,
            self.modelled, first_number, targets, predictions, spreads, dofs, trust,
            predictions if steady is None else steady,
        )  # fmt: skip

    def half_widths(self, spreads: Floats, dof: float, level: float) -> Floats:
        multiplier = calibration.multiplier(self.widths, dof, level)
        return spreads * multiplier if self.modelled else np.full(len(spreads), multiplier)

    def drifts(self) -> list[int]:
        return drift.events(self.changes)

    def restart_drift(self) -> None:
        drift.restart(self.changes)

    def recall(self, first_number: int, count: int) -> Floats:
        """The predictions made for these samples; NaN for those no longer kept."""
        rows = self._latest_rows()
        places = rows[:, tally.NUMBER] - first_number
        kept = (places >= 0) & (places < count)
        predictions = np.full(count, np.nan)
        predictions[places[kept].astype(np.int64)] = rows[kept, tally.PREDICTION]
        return predictions

    def brief(self) -> tuple[float | None, list[float]]:
        """The recent mean absolute error, and its course over the model's life."""
        errors = np.abs(self._recent_errors()[1])
        buckets, sizes = self._buckets()
        starts = np.arange(0, len(sizes), max(math.ceil(len(sizes) / TREND_POINTS), 1))
        trend = np.add.reduceat(buckets[:, tally.ERROR], starts) / np.add.reduceat(sizes, starts)
        return _ratio(errors.sum(), len(errors)), trend.tolist()

    def report(self) -> ScoreReport:
        scored, squared = int(self.totals[tally.SCORED]), self.totals[tally.SQUARED]
        covered = self.widths[calibration.COVERED : calibration.COVERED + calibration.COUNT]
        by_level = {
            str(level): _ratio(count, self.widths[calibration.JUDGED])
            for level, count in zip(calibration.LEVELS, covered, strict=True)
        }
        return ScoreReport(
            scored=scored,
            mae=_ratio(self.history[:, tally.ERROR].sum(), scored),
            rmse=_root_mean(squared, scored),
            r2=_r2(squared, self.totals[tally.VARIATION]),
            coverage=by_level["0.95"],
            coverage_by_level=by_level,
            recent=self._recent(),
            baselines=Baselines(
                mean=self._baseline(tally.MEAN_ERROR, tally.MEAN_SQUARED),
                last_value=self._baseline(tally.LAST_ERROR, tally.LAST_SQUARED),
            ),
            history=self._history(),
            latest=self._latest(),
        )

    def _capacities(self) -> tuple[int, int]:
        room = max(math.ceil(self.offered / CAPACITY_STEP), 1) * CAPACITY_STEP
        return min(room, tally.LATEST_ROWS), min(room, tally.HISTORY_BUCKETS)

    def _latest_rows(self) -> Floats:
        seen = int(self.totals[tally.SEEN])
        if seen <= len(self.latest):
            return self.latest[:seen]
        return np.roll(self.latest, -(seen % len(self.latest)), axis=0)

    def _recent_errors(self) -> tuple[Floats, Floats]:
        """The latest rows that were scored, and their errors."""
        rows = self._latest_rows()
        rows = rows[~np.isnan(rows[:, tally.PREDICTION])]
        return rows, rows[:, tally.ACTUAL] - rows[:, tally.PREDICTION]

    def _buckets(self) -> tuple[Floats, Floats]:
        """The buckets in use, and how many rows each holds."""
        used = int(self.totals[tally.BUCKET]) + 1 if self.totals[tally.SCORED] else 0
        sizes = np.full(used, 2.0 ** self.totals[tally.MERGES])
        sizes[-1:] = max(self.totals[tally.BUCKET_ROWS], 1)
        return self.history[:used], sizes

    def _recent(self) -> Recent:
        rows, errors = self._recent_errors()
        n, squared = len(rows), float(errors @ errors)
        deviations = rows[:, tally.ACTUAL] - rows[:1, tally.ACTUAL]
        deviations -= deviations.sum() / max(n, 1)
        half_widths = rows[:, tally.HALF_WIDTH]
        judged = ~np.isnan(half_widths) & ~np.signbit(half_widths)
        return Recent(
            n=n,
            mae=_ratio(np.abs(errors).sum(), n),
            rmse=_root_mean(squared, n),
            r2=_r2(squared, float(deviations @ deviations)),
            coverage=_ratio((np.abs(errors) <= half_widths)[judged].sum(), judged.sum()),
        )

    def _baseline(self, error: int, squared: int) -> Baseline:
        scored, rows = self.totals[tally.SCORED], self._recent_errors()[0]
        return Baseline(
            mae=_ratio(self.history[:, error].sum(), scored),
            rmse=_root_mean(self.totals[squared], scored),
            recent_mae=_ratio(rows[:, error].sum(), len(rows)),
        )

    def _history(self) -> ErrorHistory:
        buckets, sizes = self._buckets()
        return ErrorHistory(
            n=[int(number) for number in buckets[:, tally.NUMBER]],
            mae=_numbers(buckets[:, tally.ERROR] / sizes),
            mean_mae=_numbers(buckets[:, tally.MEAN_ERROR] / sizes),
            last_value_mae=_numbers(buckets[:, tally.LAST_ERROR] / sizes),
            coverage=list(map(_ratio, buckets[:, tally.COVERED], buckets[:, tally.JUDGED])),
        )

    def _latest(self) -> Latest:
        rows = self._latest_rows()
        predictions, half_widths = rows[:, tally.PREDICTION], np.abs(rows[:, tally.HALF_WIDTH])
        return Latest(
            n=[int(number) for number in rows[:, tally.NUMBER]],
            actual=_numbers(rows[:, tally.ACTUAL]),
            prediction=_numbers(predictions),
            lower=_numbers(predictions - half_widths),
            upper=_numbers(predictions + half_widths),
        )


def _padded(table: Floats, rows: int) -> Floats:
    return np.concatenate([table, np.zeros((rows - len(table), table.shape[1]))])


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
