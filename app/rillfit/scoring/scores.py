"""A model's accuracy, over predictions that were made before learning."""

import math

import numpy as np

from rillfit.arrays import Floats
from rillfit.ring import Ring, newest
from rillfit.scoring import calibration, drift
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.promise import NO_PROMISES, Promise
from rillfit.scoring.tally import Board, Bucket, Known, Served, Sums, record_rows
from rillfit.state import Arrays, Part, Records, widened

LATEST_ROWS, HISTORY_BUCKETS = 200, 80
CAPACITY_STEP = 16  # room comes in steps, so that thousands of young models stay small
MAY_BE_UNKNOWN = ("board.past.slots", "board.latest.prediction", "board.latest.half_width")


class Scores(Part):
    """Errors, baselines, interval widths and drift."""

    kind, version = "scores", 2
    stored = ("offered", "board")

    def __init__(self, horizon: int, modelled: bool) -> None:
        """`modelled` says that the learner gives each prediction's standard error."""
        self.modelled, self.offered = modelled, 0
        self._room = Promise.many(1)
        self._room["asked"] = np.nan
        past = Known.many(horizon)
        past["widths"] = np.nan
        self.board = Board(
            sums=Sums.one(),
            past=Ring.of(past),
            latest=Served.many(CAPACITY_STEP),
            buckets=Bucket.many(CAPACITY_STEP),
            intervals=calibration.blank(modelled),
            changes=drift.Drift.one(),
        )

    def load(self, arrays: Arrays) -> None:
        self._make_room(int(arrays["offered"]))
        super().load(arrays)

    def check(self) -> None:
        known = (a for name, a in self.dump().items() if not name.startswith(MAY_BE_UNKNOWN))
        if not all(np.isfinite(array).all() for array in known):
            raise ValueError("the scores hold a number that is not finite")
        sums = self.board.sums
        if not (0 <= sums.bucket < len(self.board.buckets) and 0 <= sums.merges < 62):
            raise ValueError("the scores' history is out of range")

    def record(
        self,
        first_number: int,
        targets: Floats,
        outcomes: Records[Outcome],
        promises: Records[Promise] = NO_PROMISES,
    ) -> None:
        """Score consecutive samples. A row with no weight is left out of the intervals."""
        self.offered += len(targets)
        if len(self.board.latest) < min(self.offered, LATEST_ROWS):
            self._make_room(self.offered)
        promises = promises if len(promises) else self._room
        record_rows(self.board, self.modelled, first_number, targets, outcomes, promises)

    def promises(self, count: int) -> Records[Promise]:
        """With the baselines and tracked widths as they stand."""
        promises, known = Promise.many(count), newest(self.board.past)
        promises["last_target"], promises["average"] = known.target, known.average
        promises["tracked"] = known.widths
        return promises

    def half_widths(self, spreads: Floats, dof: float, level: float) -> Floats:
        multiplier = calibration.multiplier(self.board.intervals, dof, level)
        return spreads * multiplier if self.modelled else np.full(len(spreads), multiplier)

    def drifts(self) -> list[int]:
        return [int(number) for number in self.board.changes.events if number > 0]

    def calibrate_as(self, other: "Scores") -> None:
        """Serve the widths that the other does. The counts of coverage go on."""
        own, (theirs, past) = self.board.intervals, (other.board.intervals, other.board.past)
        for field in calibration.WIDTH_FIELDS:
            setattr(own, field, getattr(theirs, field))
        self.board.past.slots["widths"] = newest(past).widths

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
