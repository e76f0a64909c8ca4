"""What a model's newest predictions show of it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Mask
from rillfit.model.model import Model
from rillfit.scoring.board import Served
from rillfit.scoring.scores import LATEST_ROWS
from rillfit.state import Records

FEWEST = 20  # predictions, to say anything
FEWEST_FOR_PATTERN = 60
CLEAR_GAIN = 0.05
# A flaw counts if it makes the error this many times larger, and more on few samples. Less would
# also name skewed noise, and the mild curves that most real data has.
FLAW = 1.4
TRIFLE = 0.02  # of the baseline's error: a fit that loses less to a flaw is as good as exact
OUTLYING = 5.0  # standard deviations of the other errors
LONG_RUN = 1000  # predictions that settle a doubtful gain


class Rival(NamedTuple):
    error: float
    beaten: bool | None  # None while chance could explain either


class Flaw(NamedTuple):
    error: float
    without: float  # what the error would be
    share: float = 1.0  # of the samples


def current_rows(model: Model) -> Records[Served]:
    """The newest predictions, as the fit that is now served makes them."""
    rows, timeline = model.scores.latest(), model.timeline
    if (earlier := rows["number"] <= timeline.retried).any():
        retrial = dict(timeline.retrial.tolist())
        rows["prediction"][earlier] = [retrial.get(n, np.nan) for n in rows["number"][earlier]]
    merged = max((event.n for event in timeline.events if event.kind == "merge"), default=0)
    since = merged if merged > timeline.retried else 0
    return rows[~np.isnan(rows["prediction"]) & (rows["number"] > since)]


def skill(rows: Records[Served]) -> float | None:
    """The share of the better baseline's error that the model avoids."""
    baseline = min(rows["mean_error"].sum(), rows["last_error"].sum())
    error = np.abs(rows["actual"] - rows["prediction"]).sum()
    return float(1 - error / baseline) if baseline > 0 else None


class Evidence:
    """Without a young model's first guesses, and without the outliers that it has set aside."""

    def __init__(self, model: Model, rows: Records[Served]) -> None:
        self.model = model
        scored = int(model.scores.board.sums.scored)
        settled = min(scored - 2 * model.layout.width, FEWEST_FOR_PATTERN)
        rows = rows[-max(scored // 2, settled, FEWEST) :]
        rejected = model.rejections.among(rows["number"])
        self.rejected = float(rejected.mean()) if len(rows) else 0.0
        self.rows = rows = rows[~rejected] if self.rejected < 0.5 else rows
        self.actual, self.predicted = rows["actual"], rows["prediction"]
        self.errors = np.abs(self.actual - self.predicted)

    @cached_property
    def error(self) -> float:
        return float(self.errors.mean())

    @cached_property
    def mean(self) -> Rival:
        """Outliers spoil the running mean, which would flatter a model that sets them aside."""
        running, flat = self.rows["mean_error"], np.abs(self.actual - self.actual.mean())
        spoiled = len(self.model.rejections) and running.sum() > FLAW * flat.sum()
        unordered = np.abs(np.diff(self.actual)).mean() > 1.2 * flat.mean()
        if spoiled and unordered and not self.model.settings.half_life:
            return self._rival(flat, "mean_error")
        return self._rival(running, "mean_error")

    @cached_property
    def last(self) -> Rival:
        return self._rival(self.rows["last_error"], "last_error")

    @property
    def baseline(self) -> float:
        return min(self.mean.error, self.last.error)

    def jump(self) -> Flaw | None:
        """Most of the very newest errors are beyond nearly all of the earlier ones."""
        if len(self.errors) < FEWEST_FOR_PATTERN:
            return None
        earlier, newest = self.errors[: len(self.errors) // 2], self.errors[-FEWEST:]
        now, usual, high = _quantile(newest, 0.45), _quantile(earlier, 0.5), _quantile(earlier, 0.9)
        if now <= high or not self._matters(now, 2 * usual):
            return None
        return Flaw(float(newest.mean()), float(earlier.mean()))

    def growth(self) -> Flaw | None:
        """Against the better stretches of its past, and by more than the baselines' error grew."""
        buckets, sizes = self.model.scores.buckets()
        starts = np.arange(0, len(sizes), int(np.ceil(len(self.errors) / sizes[0])))
        if len(starts) < 3:
            return None
        errors, means, lasts, counts = (
            np.add.reduceat(sums, starts)[:-1]
            for sums in (buckets["error"], buckets["mean_error"], buckets["last_error"], sizes)
        )
        usual = _quantile(errors / counts, 0.25)
        relative = _quantile(errors / np.maximum(np.minimum(means, lasts), 1e-300), 0.25)
        # The newest half, by its median: neither outliers nor a change that is over count.
        now = min(self.error, 1.2 * _quantile(self.errors[len(self.errors) // 2 :], 0.5))
        unfollowed = self.model.scores.drifts() and not self.model.settings.half_life
        grown = (
            self._matters(now, usual * (1.15 if unfollowed else 1.5))
            and now > FLAW * relative * self.baseline
        )
        return Flaw(self.error, usual) if grown else None

    def bias(self) -> Flaw | None:
        return self._flaw(self.errors, self._off_line)

    def curve(self) -> Flaw | None:
        """A bend that few samples make is left to `outliers`."""
        bent = np.abs(self._residuals(degree=3))
        squares = (self._off_line**2).sum() > FLAW**2 * (bent**2).sum()
        return self._flaw(self._off_line, bent) if squares and self._is_continuous() else None

    def outliers(self) -> Flaw | None:
        """Samples far from the line that most follow, if they pull the fit or drown its errors."""
        if len(self.errors) < FEWEST or not self._is_continuous():
            return None
        residuals = self.actual - self.predicted
        distances = np.abs(residuals - _quantile(residuals, 0.5))
        for _ in range(6):  # concentration steps, as in least trimmed squares
            distances = np.abs(self._residuals(1, distances <= _quantile(distances, 0.6)))
        sound = distances <= OUTLYING * 1.4826 * _quantile(distances, 0.5)
        if sound.all() or not self._is_continuous(sound):
            return None
        clean = float(np.abs(self._residuals(1, sound))[sound].mean())
        error, share = float(self.errors[sound].mean()), 1 - float(sound.mean())
        drowning = (~sound).sum() > 2 and self._matters(self.error, 2 * error)
        return Flaw(error, clean, share) if drowning or self._matters(error, 1.1 * clean) else None

    @cached_property
    def _off_line(self) -> Floats:
        return np.abs(self._residuals(degree=1))

    @cached_property
    def _powers(self) -> Floats:
        centred = self.predicted - self.predicted.mean()
        return np.vander(centred / (np.abs(centred).max() or 1.0), 4, increasing=True)

    def _residuals(self, degree: int, among: Mask | slice = slice(None)) -> Floats:
        """Of the actual values, from a polynomial in the predictions that fits some of them."""
        x, y = self._powers[:, : degree + 1], self.actual - self.actual[0]
        chosen = x[among]
        weights = np.linalg.solve(chosen.T @ chosen + 1e-9 * np.eye(degree + 1), y[among] @ chosen)
        residuals: Floats = y - x @ weights
        return residuals

    def _is_continuous(self, among: Mask | slice = slice(None)) -> bool:
        """Where one value is most of the target, as in counts and flags, all else looks far."""
        values = np.sort(self.actual[among])
        run = len(values) * 2 // 5
        return bool((values[run:] != values[: len(values) - run]).all())

    def _flaw(self, errors: Floats, without: Floats) -> Flaw | None:
        """It must show in the newest rows too, or the model has got over it."""
        parts = slice(None), slice(-len(errors) // 4, None)
        if len(errors) < FEWEST_FOR_PATTERN:
            return None
        if not all(self._matters(errors[part].mean(), without[part].mean()) for part in parts):
            return None
        return Flaw(self.error, float(without.mean()))

    def _matters(self, error: float, without: float) -> bool:
        times = FLAW + FEWEST / len(self.errors)
        return bool(error > times * without and error - without > TRIFLE * self.baseline)

    def _rival(self, errors: Floats, field: str) -> Rival:
        """Where the newest predictions leave a doubt, a longer run that agrees with them tells."""
        error, savings = float(errors.mean()), errors - self.errors
        if not error:
            return Rival(error, False)
        gain, chance = savings.mean() / error, 2.5 * savings.std() / error / np.sqrt(len(errors))
        if abs(gain - CLEAR_GAIN) > chance:
            return Rival(error, bool(gain > CLEAR_GAIN))
        if self.model.scores.board.sums.scored < LATEST_ROWS:
            return Rival(error, True if gain > max(CLEAR_GAIN, chance / 2) else None)
        buckets, sizes = self.model.scores.buckets()
        buckets = buckets[-min(int(np.ceil(LONG_RUN / sizes[0])), len(sizes) * 3 // 4) :]
        longer = 1 - buckets["error"].sum() / max(buckets[field].sum(), 1e-300)
        return Rival(error, bool((longer if abs(longer - gain) < chance else gain) > CLEAR_GAIN))


def _quantile(values: Floats, level: float) -> float:
    """NumPy's takes ten times as long on so few."""
    place = int(level * len(values))
    return float(np.partition(values, place)[place])
