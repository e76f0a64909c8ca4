"""Keeping one wrong timestamp from a learner that forgets by time.

A row dated far past the others waits, unlearned, until the next row agrees with it or the stream
gets there. Then it is learned at its own time, so a true gap forgets exactly as much as it should.
"""

from collections.abc import Callable

import numpy as np

from rillfit.arrays import Floats, require_shape
from rillfit.compiled import uncounted
from rillfit.design.layout import ColumnFacts
from rillfit.learners.protocol import NO_TRAIL, Learner, Wrapper
from rillfit.learners.rows import NO_EXAMPLES, Examples
from rillfit.scoring.outcome import Outcome
from rillfit.state import Record, Records

# A row is far off by this many times the farthest step that was true. Fewer make more true rows
# wait; more let a smaller mistake through.
FAR_STEPS = 2.0
MOST_WAITING = 8
# So many rows in a row, close together and far behind a clock that fewer rows set, prove it wrong.
DISSENT, CLOSE = 4, 0.01
WIPED = 30.0  # in spans. After a shorter leap they are only late, and the past is worth keeping.


class Pace(Record):
    support: float  # the rows near `now`, since it last leapt
    now: float
    step: float  # the farthest that a row has truly been from `now`, fading
    doubted: bool  # the last row was far ahead
    last: float
    leapt: bool


class Clocked(Wrapper):
    """`span` is a step, in days, that the inner learner forgets too little over to matter."""

    kind = "clock"
    stored = ("pace", "waiting", "behind")
    resizable = ("waiting", "behind")

    def __init__(self, make_inner: Callable[[], Learner], span: float) -> None:
        super().__init__(make_inner())
        self._make_inner, self._span = make_inner, span
        self.pace, self.waiting, self.behind = Pace.one(), NO_EXAMPLES, NO_EXAMPLES

    def grow(self, facts: ColumnFacts) -> None:
        self.inner.grow(facts)
        self._facts = facts

    def check(self) -> None:
        super().check()
        for rows in self.waiting, self.behind:
            rows.check(len(self._facts.penalised), MOST_WAITING + 1)
            require_shape(rows.design.times, len(rows.targets))

    def shift(self, matrix: Floats) -> None:
        self.inner.shift(matrix)
        self.waiting, self.behind = self.waiting.shifted(matrix), self.behind.shifted(matrix)

    def models_noise(self) -> bool:
        return self.inner.models_noise()

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        outcomes, done = Outcome.many(count := len(examples.targets)), 0
        times = np.where(examples.weights > 0, examples.design.times, np.nan)
        examples = examples._replace(design=examples.design._replace(times=times))
        while done < count:
            due = self.waiting.design.times.min(initial=np.inf)
            near = _follow_near(self.pace, times[done:], self._span, due)
            rows = slice(done, done := done + max(near, 1))
            some = examples.cut(rows.start, rows.stop)
            if near:
                outcomes[rows] = self.inner.learn(some, trail[rows])
                self.behind = self.behind if np.isnan(times[rows]).all() else NO_EXAMPLES
            else:
                outcomes[rows] = self._learn_far(some, trail[rows])
            self._release()
        return outcomes

    def _learn_far(self, row: Examples, trail: Floats) -> Records[Outcome]:
        pace, time = self.pace, float(row.design.times[0])
        if time < pace.now:
            outcomes, pace.doubted = self.inner.learn(row, trail), False
            self._dissent(row)
            return outcomes
        self.behind = NO_EXAMPLES
        if pace.doubted:
            nearer = min(time, pace.last)
            pace.step, pace.now, pace.support = nearer - pace.now, nearer, 1.0
            pace.leapt = True
        pace.doubted, pace.last = True, time
        unlearned = Examples(
            row.design._replace(times=np.full(1, np.nan)), row.targets, np.zeros(1)
        )
        outcomes = self.inner.learn(unlearned, trail)
        outcomes["weight"] = row.weights
        self.waiting = _newest(self.waiting.extended(row), MOST_WAITING)
        return outcomes

    def _release(self) -> None:
        pace = self.pace
        while len(times := self.waiting.design.times):
            due = times <= pace.now + max(self._span, FAR_STEPS * pace.step)
            if not due.any():
                return
            self.inner.learn(self.waiting.where(due))
            pace.now, pace.doubted = max(pace.now, times[due].max()), pace.doubted and not due[-1]
            self.waiting = self.waiting.where(~due)

    def _dissent(self, row: Examples) -> None:
        """If the first rows had the wrong date, all that is sound begins with those behind."""
        pace = self.pace
        self.behind = _newest(self.behind.extended(row), DISSENT)
        times = self.behind.design.times
        if len(times) < DISSENT:
            return
        gap = pace.now - times.max()
        if np.ptp(times) > CLOSE * gap or (pace.leapt and gap < WIPED * self._span):
            pace.step, pace.support = pace.now - times.min(), DISSENT
        else:
            self.inner = self._make_inner()
            self.inner.grow(self._facts)
            self.inner.learn(self.behind)
            pace.now, pace.step, pace.support = times.max(), np.ptp(times), DISSENT
            self.behind = NO_EXAMPLES


def _newest(rows: Examples, count: int) -> Examples:
    return rows.cut(max(len(rows.targets) - count, 0), len(rows.targets))


@uncounted
def _follow_near(pace: Pace, times: Floats, span: float, due: float) -> int:
    """How many of the rows come before one that is far off, or bring the clock near to `due`."""
    for index in range(len(times)):
        time = times[index]
        if np.isnan(time):
            continue
        step = abs(time - pace.now) if pace.support else 0.0
        far = step > max(span, FAR_STEPS * pace.step)
        if far if time > pace.now else step > span and pace.support < DISSENT:
            return index
        pace.now = max(pace.now, time) if pace.support else time
        pace.step = max(0.999 * pace.step, 0.0 if far else step)
        pace.support, pace.doubted = pace.support + 1.0, False
        if due <= pace.now + max(span, FAR_STEPS * pace.step):
            return index + 1
    return len(times)
