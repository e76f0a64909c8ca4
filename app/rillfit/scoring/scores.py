"""A model's accuracy, over predictions that were made before learning."""

import math

import numpy as np
from scipy.special import cython_special

from rillfit.arrays import Design, Floats
from rillfit.ring import Ring, newest
from rillfit.scoring import calibration, drift
from rillfit.scoring.board import Board, Bucket, Known, Noise, Served, Sums
from rillfit.scoring.bounds import (
    HOLDS_PREDICTION,
    Frames,
    place_rows,
    write_interval,
    write_quantiles,
)
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.profile import FIRST_COLUMN, MOST_COLUMNS, Profile
from rillfit.scoring.promise import NO_PROMISES, Promise
from rillfit.scoring.tally import record_rows
from rillfit.state import Arrays, Part, Records, widened

LATEST_ROWS, HISTORY_BUCKETS = 200, 80
CAPACITY_STEP = 16  # room comes in steps, so that thousands of young models stay small
MAY_BE_UNKNOWN = (
    "board.past.slots",
    "board.latest.prediction",
    "board.latest.lower",
    "board.latest.upper",
)


class Scores(Part):
    """Errors, baselines, interval widths and drift."""

    kind, version = "scores", 2
    stored = ("offered", "board")

    def __init__(self, horizon: int, noise: Noise) -> None:
        self.noise, self.offered = noise, 0
        self._room = Promise.many(1)
        self._room["asked"] = np.nan
        past = Known.many(horizon)
        past["widths"] = np.nan
        self.board = Board(
            sums=Sums.one(),
            past=Ring.of(past),
            latest=Served.many(CAPACITY_STEP),
            buckets=Bucket.many(CAPACITY_STEP),
            intervals=calibration.blank(noise.modelled),
            changes=drift.Drift.one(),
            profile=Profile.blank(),
        )

    def grow(self, width: int) -> None:
        profile, size = self.board.profile, FIRST_COLUMN + min(width, MOST_COLUMNS)
        if size != len(profile.terms):
            terms = widened(profile.terms[:size], size)
            self.board = self.board._replace(profile=profile._replace(terms=terms))

    def load(self, arrays: Arrays) -> None:
        self._make_room(int(arrays["offered"]))
        super().load(arrays)

    def check(self) -> None:
        known = (a for name, a in self.dump().items() if not name.startswith(MAY_BE_UNKNOWN))
        if not all(np.isfinite(array).all() for array in known):
            raise ValueError("the scores hold a number that is not finite")
        sums = self.board.sums
        if not (np.diff(self.board.profile.common.knots) > 0).all():
            raise ValueError("the quantiles of the errors are out of order")
        if not (0 <= sums.bucket < len(self.board.buckets) and 0 <= sums.merges < 62):
            raise ValueError("the scores' history is out of range")

    def record(
        self,
        first_number: int,
        design: Design,
        targets: Floats,
        outcomes: Records[Outcome],
        promises: Records[Promise] = NO_PROMISES,
    ) -> None:
        """Score consecutive samples. A row with no weight is left out of the intervals."""
        self.offered += len(targets)
        if len(self.board.latest) < min(self.offered, LATEST_ROWS):
            self._make_room(self.offered)
        promises = promises if len(promises) else self._room
        record_rows(self.board, self.noise, first_number, (design, targets), outcomes, promises)

    def promises(self, count: int) -> Records[Promise]:
        """With the baselines and tracked widths as they stand."""
        promises, known = Promise.many(count), newest(self.board.past)
        promises["last_target"], promises["average"] = known.target, known.average
        promises["tracked"], promises["latest"] = known.widths, self.board.profile.common.latest
        return promises

    @property
    def profiled(self) -> bool:
        """Whether width and skew follow the row."""
        return self.board.profile.common.proven

    def place(self, design: Design, predictions: Floats, places: Floats) -> None:
        place_rows(self.board.profile, design, predictions, places)

    def quantiles(self, frames: Frames, dof: float, share: float) -> Floats:
        """What each row's target stays under so often."""
        normal, out = cython_special.ndtri(share), np.empty(len(frames.predictions))
        reach = calibration.multiplier(self.board.intervals, dof, min(share, 1 - share))
        write_quantiles(
            frames, self.board.profile.common, math.copysign(reach, normal), normal, out
        )
        return out

    def interval(self, frames: Frames, dof: float, level: float) -> tuple[Floats, Floats]:
        tail = (1 - level) / 2
        reach = calibration.multiplier(self.board.intervals, dof, tail)
        normal = -cython_special.ndtri(tail)
        bounds = np.empty((2, len(frames.predictions)))
        write_interval(
            frames, self.board.profile.common, reach, normal, level >= HOLDS_PREDICTION, bounds
        )
        return bounds[0], bounds[1]

    def drifts(self, after: int = 0) -> list[int]:
        events = self.board.changes.events
        return [int(number) for number in events if number > after] if events[-1] > after else []

    def calibrate_as(self, other: "Scores") -> None:
        """Serve the widths that the other does. The counts of coverage go on."""
        own, (theirs, past) = self.board.intervals, (other.board.intervals, other.board.past)
        for field in calibration.WIDTH_FIELDS:
            setattr(own, field, getattr(theirs, field))
        self.board.past.slots["widths"] = newest(past).widths
        width = len(self.board.profile.terms) - FIRST_COLUMN
        self.board = self.board._replace(profile=other.board.profile)
        self.grow(width)

    def restart_drift(self) -> None:
        drift.restart(self.board.changes)

    def recall(self, first_number: int, count: int) -> Floats:
        """The predictions made for these samples; NaN for those no longer kept."""
        rows = self.latest()
        places = rows["number"] - first_number
        kept = (places >= 0) & (places < count)
        predictions = np.full(count, np.nan)
        predictions[places[kept].astype(np.int64)] = rows["prediction"][kept]
        return predictions

    def latest(self) -> Records[Served]:
        """Oldest first."""
        latest, seen = self.board.latest, int(self.board.past.turns[0])
        return latest[np.arange(max(seen - len(latest), 0), seen) % len(latest)]

    def buckets(self) -> tuple[Records[Bucket], Floats]:
        """The buckets in use, and how many rows each holds."""
        sums = self.board.sums
        sizes = np.full(sums.bucket + 1 if sums.scored else 0, 2.0**sums.merges)
        sizes[-1:] = max(sums.bucket_rows, 1)
        return self.board.buckets[: len(sizes)], sizes

    def _make_room(self, rows: int) -> None:
        room = max(math.ceil(rows / CAPACITY_STEP), 1) * CAPACITY_STEP
        self.board = self.board._replace(
            latest=widened(self.board.latest, min(room, LATEST_ROWS)),
            buckets=widened(self.board.buckets, min(room, HISTORY_BUCKETS)),
        )
