"""What happened to a model over time: its pace, its events and its coefficients' paths."""

import math
from typing import Literal

import msgspec
import numpy as np

from rillfit.arrays import Floats
from rillfit.state import Part

PACE_SECONDS = 10.0
EVENTS = 50
PATH_POINTS, PATH_COLUMNS = 48, 16
FIRST_STRIDE = 16


class Event(msgspec.Struct, omit_defaults=True):
    kind: Literal["refit", "rebuild", "rollback", "merge", "drift"]
    n: int
    time: float | None = None
    method: str | None = None


class Timeline(Part):
    kind = "timeline"
    stored = ("pace", "updated", "stride", "paths", "drifts", "drift_count", "retried", "retrial")
    resizable = ("paths", "drifts", "retrial")

    def __init__(self) -> None:
        self.pace = self.updated = 0.0
        self.events: list[Event] = []
        self.stride = FIRST_STRIDE
        self.paths: Floats = np.empty((0, 1))  # a sample number, then the first coefficients
        self.drifts: Floats = np.empty((0, 2))  # a sample number and a time
        self.drift_count = 0
        self.retried = 0  # the sample after which the fit was last replaced
        self.retrial: Floats = np.empty((0, 2))  # what that fit made of the samples before

    def check(self) -> None:
        sound = self.stride >= 1 and 1 <= self.paths.shape[1] <= PATH_COLUMNS + 1
        if not (sound and np.isfinite(self.paths[:, :1]).all()):
            raise ValueError("the coefficient paths are misnumbered")
        if not (self.drifts.shape[1] == self.retrial.shape[1] == 2):
            raise ValueError("the drifts or the retrial are misshapen")

    def rate(self, now: float) -> float:
        """Samples a second, over about the last ten seconds."""
        return self.pace * math.exp(min(self.updated - now, 0.0) / PACE_SECONDS)

    def count(self, samples: int, now: float) -> None:
        self.pace, self.updated = self.rate(now) + samples / PACE_SECONDS, now

    def note(self, event: Event) -> None:
        self.events = [*self.events[1 - EVENTS :], event]

    def note_drifts(self, numbers: list[int], now: float) -> None:
        self.drifts = np.vstack([self.drifts, *([number, now] for number in numbers)])[-EVENTS:]
        self.drift_count += len(numbers)

    def thin_for(self, n: int, end: int, width: int) -> None:
        """Make room for the points of the samples after `n`, up to `end`."""
        while True:
            spacing = self._spacing(width)
            coming = end // spacing - n // spacing
            if not coming or len(self.paths) + coming <= PATH_POINTS:
                return
            self.stride *= 2
            self.paths = self.paths[self.paths[:, 0] % self.stride == 0]

    def until_next_point(self, n: int, width: int) -> int:
        spacing = self._spacing(width)
        return spacing - n % spacing

    def add_point(self, n: int, coefficients: Floats) -> None:
        shown, (count, known) = coefficients[:PATH_COLUMNS], self.paths.shape
        paths = np.full((count + 1, max(1 + len(shown), known)), np.nan)
        paths[:-1, :known], paths[-1, 0], paths[-1, 1 : 1 + len(shown)] = self.paths, n, shown
        self.paths = paths

    def _spacing(self, width: int) -> int:
        """A point costs a solve, so a wide model gets them no closer than its width."""
        return self.stride << (min(width, 4096) // self.stride).bit_length()
