"""`window`: exact least squares on the newest rows.

A row that leaves is rotated out of the factor, which costs digits when it had held much of some
sum. So the factor is made anew from the window's rows whenever a sum has fallen far from its peak,
and anyway once for each turn of the window. Only about one row for each column can hold so much
of a sum, so a row's share of that work does not grow with the window.
"""

from typing import NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Indices, require_shape
from rillfit.compiled import inlined, uncounted
from rillfit.design.layout import ColumnFacts
from rillfit.learners.protocol import NO_TRAIL, Options
from rillfit.learners.rls.learner import Rls
from rillfit.learners.rls.live import spread_out
from rillfit.learners.rls.steps import RlsStep
from rillfit.learners.rows import Examples, row_of
from rillfit.learners.stepwise import learn_row
from rillfit.linalg.factor import Factor, absorb
from rillfit.scoring.outcome import Outcome
from rillfit.state import Arrays, Record, Records

LEAST_SHARE = 1e-3  # of its peak. Less makes the factor anew less often, and keeps fewer digits.
FEWEST_BETWEEN = 1_000  # rows between two routine renewals, each of which has a fixed cost
SAME_TIME = 1e-9  # in days: rounding must not keep a row that is exactly a window old
QUICK_CELLS = 100_000


class Fill(Record):
    held: int
    left: int  # since the factor was made anew
    newest: float


class Window(NamedTuple):
    """A heap of the rows held, oldest first. After those, `slots` lists the free places."""

    fill: Fill
    times: Floats  # sample numbers, for a window of a count
    slots: Indices
    rows: Floats  # by slot, [x y weight]
    peaks: Floats  # of the factor's diagonal
    by_count: bool
    span: float
    most: int


class Windowed(Rls):
    kind, version = "window", 1
    stored = (*Rls.stored, "fill", "times", "rows", "peaks")
    resizable = ("times", "rows")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.fill, self.peaks = Fill.one(), np.zeros(1)
        self.times, self.slots, self.rows = np.empty(0), np.arange(0), np.empty((0, 2))

    def grow(self, facts: ColumnFacts) -> None:
        old = self.live.width
        super().grow(facts)
        if added := [old] * (self.live.width - old):
            self._make_room(0)
            self.rows = np.ascontiguousarray(np.insert(self.rows, added, 0.0, axis=1))
            self.peaks = np.insert(self.peaks, added, 0.0)

    def dump(self) -> Arrays:
        return super().dump() | {"times": self.times[: self.fill.held], "rows": self._held()}

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        require_shape(self.times, self.fill.held)
        require_shape(self.rows, self.fill.held, self.live.width + 2)
        self.slots = np.arange(self.fill.held)

    def pauses_within(self, rows: int) -> bool:
        return self.rows.size > QUICK_CELLS

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        outcomes, done = Outcome.many(len(examples.targets)), 0
        most = limits.WINDOW_CELLS // max(self.live.width - self.options.intercept, 1)
        count, days = self.options.window, self.options.window_span or 0.0
        extent = bool(count), float(count or days - SAME_TIME), most
        while done < len(outcomes):
            if self.fill.held == len(self.times):
                self._make_room(min(self.fill.held // 2 + 16, max(most + 1 - len(self.times), 1)))
            window = Window(self.fill, self.times, self.slots, self.rows, self.peaks, *extent)
            done, worn = _slide(self.begin(examples), window, examples, outcomes, done)
            if worn:
                self._renew()
        return outcomes

    def shift(self, matrix: Floats) -> None:
        self._make_room(0)
        self.rows[:, :-2] = self.rows[:, :-2] @ matrix
        self._renew()

    def _held(self) -> Floats:
        return self.rows[self.slots[: self.fill.held]]

    def _make_room(self, spare: int) -> None:
        self.rows = np.pad(self._held(), [(0, spare), (0, 0)])
        self.times = np.pad(self.times[: self.fill.held], (0, spare))
        self.slots = np.arange(len(self.times))

    def _renew(self) -> None:
        """The tally of rows stays that of all time: a short window is not a young model."""
        held, rows = self._held(), self.live.tally.rows
        kept = Factor.of_samples(self.live.grains, held[:, :-1], held[:, -1].copy())
        kept.tally.rows = rows
        self.live, self.kept = kept.copy(), kept if self.options.ridge else None
        self._penalise(np.ones(self.live.width, bool))
        self.peaks, self.fill.left = kept.upper.diagonal().copy(), 0


@uncounted
def _slide(
    rls: RlsStep, window: Window, examples: Examples, outcomes: Records[Outcome], start: int
) -> tuple[int, bool]:
    """Learn rows until the window needs room, or its factor is worn; says how far, and which."""
    fill, live, work = window.fill, rls.live.factor, rls.live.work
    plain = rls.kept if len(rls.kept.norms) else live
    for index in range(start, len(outcomes)):
        if fill.held == len(window.times):
            return index, False
        row = row_of(examples, index)
        time = float(rls.seen[0]) if window.by_count else row.time
        if time == time:
            fill.newest = max(fill.newest, time) if fill.held else time
        inside = time > fill.newest - window.span
        learn_row(rls, row, row.weight * inside, outcomes[index])
        outcomes[index].weight = row.weight
        if inside and row.weight > 0.0:
            _push(window, time, spread_out(row, work), row.weight)
        for pivot in range(len(window.peaks)):
            window.peaks[pivot] = max(window.peaks[pivot], plain.upper[pivot, pivot])
        worn = False
        while fill.held > window.most or (
            fill.held and window.times[0] <= fill.newest - window.span
        ):
            leaving = window.rows[_pop(window)]
            if not worn:
                _take_out(live, leaving, work)
                if len(rls.kept.norms):
                    _take_out(rls.kept, leaving, work)
                worn = _is_worn(plain, window)
        if worn:
            return index + 1, True
    return len(outcomes), False


@inlined
def _take_out(factor: Factor, row: Floats, work: Floats) -> None:
    for column in range(len(work)):
        work[column] = row[column]
    absorb(factor, work, -row[-1])
    factor.tally.count -= 1.0
    factor.tally.weight -= row[-1]
    factor.tally.log_weight -= np.log(row[-1])


@inlined
def _is_worn(factor: Factor, window: Window) -> bool:
    last, peaks = len(window.peaks) - 1, window.peaks
    worn = window.fill.left > max(window.fill.held, FEWEST_BETWEEN)
    for pivot in range(last + 1):
        exact = pivot == last and peaks[last] <= 1e-24 * factor.norms[last]
        worn |= not (exact or factor.upper[pivot, pivot] >= LEAST_SHARE * peaks[pivot])
    factor.upper[last, last] = max(factor.upper[last, last], 0.0)
    return worn


@inlined
def _push(window: Window, time: float, row: Floats, weight: float) -> None:
    place = window.fill.held
    slot = window.slots[place]
    for column in range(len(row)):
        window.rows[slot, column] = row[column]
    window.rows[slot, -1] = weight
    while place and window.times[(place - 1) // 2] > time:
        parent = (place - 1) // 2
        window.times[place], window.slots[place] = window.times[parent], window.slots[parent]
        place = parent
    window.times[place], window.slots[place] = time, slot
    window.fill.held += 1


@inlined
def _pop(window: Window) -> int:
    """The slot of the oldest row, which is then free."""
    fill, times, slots = window.fill, window.times, window.slots
    fill.held, fill.left = fill.held - 1, fill.left + 1
    oldest, time, slot, place = slots[0], times[fill.held], slots[fill.held], 0
    while 2 * place + 1 < fill.held:
        child = 2 * place + 1
        child += child + 1 < fill.held and times[child + 1] < times[child]
        if times[child] >= time:
            break
        times[place], slots[place], place = times[child], slots[child], child
    times[place], slots[place] = time, slot
    slots[fill.held] = oldest
    return int(oldest)
