"""Moving a feature's origin, which is its first value, when the next ones prove that wild."""

import numpy as np

from rillfit.arrays import NO_FLOATS, Floats
from rillfit.compiled import inlined, uncounted
from rillfit.design.binding import Binding, Places
from rillfit.design.block import Block, Entries, row_start, slot_of
from rillfit.design.layout import NONE, Layout
from rillfit.state import Part, Record, Records, lengthened

# In gaps between two values. An origin left farther off costs a polynomial its digits; a lower
# bound moves sound origins more often, at O(d³) each.
FAR = 1e3
TRIAL = 8  # different values, after which an origin stays


class Trial(Record):
    count: float
    last: float


class Origins(Part):
    kind = "origins"
    stored = ("trials",)

    def __init__(self) -> None:
        self.trials, self._settled = Trial.many(0), False

    def grow(self, layout: Layout) -> None:
        old, count = len(self.trials), len(layout.names) * layout.flagged
        self.trials, self._settled = lengthened(self.trials, count), not count
        self.trials["count"][old:] = [TRIAL * (not layout.is_shifted(f)) for f in range(old, count)]

    def next_move(
        self, block: Block, binding: Binding, start: int, stop: int
    ) -> tuple[int, Floats]:
        """The first of these rows that moves an origin, or else `stop`; and each slot's new one."""
        if self._settled:
            return stop, NO_FLOATS
        places = binding.slot_map.places
        origins = places.origins.copy()
        row, self._settled = _try_rows(self.trials, block.entries(), places, start, stop, origins)
        return row, origins

    def move(self, layout: Layout, places: Places, origins: Floats) -> None:
        for slot in np.flatnonzero(origins != places.origins):
            feature = int(places.features[slot])
            self.trials[feature].count += 1.0
            self.trials[feature].last = layout.origins[feature]
            layout.move_origin(feature, float(origins[slot]))


@inlined
def _is_news(trial: Trial, origin: float, value: float) -> bool:
    repeats = value == origin or (trial.count > 0 and value == trial.last)
    return trial.count < TRIAL and not repeats and not np.isnan(value)


@inlined
def _is_far(trial: Trial, origin: float, value: float) -> bool:
    gap = abs(value) or 1.0
    if trial.count:
        gap = min(gap, abs(value - trial.last))
    return abs(value - origin) > FAR * gap


@uncounted
def _try_rows(
    trials: Records[Trial], entries: Entries, places: Places, start: int, stop: int, origins: Floats
) -> tuple[int, bool]:
    """A row that moves an origin is looked at first, and counted only once that has moved."""
    for row in range(start, stop):
        for counting in (False, True):
            moves = False
            for entry in range(row_start(entries, row), row_start(entries, row + 1)):
                slot, value = slot_of(entries, row, entry), entries.values[entry]
                if places.features[slot] == NONE:
                    continue
                trial = trials[places.features[slot]]
                if _is_news(trial, origins[slot], value):
                    if counting:
                        trial.count, trial.last = trial.count + 1.0, value
                    elif _is_far(trial, origins[slot], value):
                        origins[slot], moves = value, True
            if moves:
                return row, False
    settled = True
    for feature in range(len(trials)):
        settled &= trials[feature].count >= TRIAL
    return stop, settled
