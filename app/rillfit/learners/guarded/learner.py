"""A learner that passes over a row with an absurd value.

The first rows have no range to be judged by. They are held, and judged by those that follow.
"""

from collections.abc import Callable

import numpy as np

from rillfit.arrays import Floats
from rillfit.design.layout import ColumnFacts
from rillfit.learners.guarded.steps import FEWEST_VALUES, Watch, find_wild
from rillfit.learners.protocol import NO_TRAIL, Adoption, Learner, Summary, Wrapper
from rillfit.learners.rows import NO_EXAMPLES, Examples, changed_columns
from rillfit.scoring.outcome import Outcome
from rillfit.state import Records, lengthened

HELD_ROWS = 2 * FEWEST_VALUES


class Guarded(Wrapper):
    kind = "guard"
    stored = ("columns", "target", "held", "holding")
    resizable = ("held",)

    def __init__(self, make_inner: Callable[[], Learner]) -> None:
        super().__init__(make_inner())
        self._make_inner = make_inner
        self.columns = Watch.many(0)
        self.target = Watch.one()
        self.held, self.holding = NO_EXAMPLES, True

    def grow(self, facts: ColumnFacts) -> None:
        self.inner.grow(facts)
        self._facts, self.columns = facts, lengthened(self.columns, len(facts.penalised))

    def spreads_vary(self) -> bool:
        return self.inner.spreads_vary()

    def check(self) -> None:
        super().check()
        self.held.check(len(self.columns), HELD_ROWS)

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        if not self.holding:
            return self._learn(examples, trail)
        outcomes, done = Outcome.many(count := len(examples.targets)), 0
        while done < count:
            some = examples.cut(done, count)
            if self.holding:
                some = some.cut(0, some.until_counted(HELD_ROWS - len(self.held.targets)))
            rows = slice(done, done := done + len(some.targets))
            outcomes[rows] = self._learn(some, trail[rows])
        return outcomes

    def adopt(self, fit: Adoption) -> None:
        self.inner.adopt(fit)
        self.held, self.holding = NO_EXAMPLES, False

    def merge(self, other: Summary, to_own_columns: Floats) -> None:
        super().merge(other, to_own_columns)
        self.held, self.holding = NO_EXAMPLES, False

    def shift(self, matrix: Floats) -> None:
        self.inner.shift(matrix)
        self.held = self.held.shifted(matrix)
        self.columns[changed_columns(matrix)] = Watch.one()

    def _learn(self, examples: Examples, trail: Floats) -> Records[Outcome]:
        wild = np.zeros(len(examples.targets), bool)
        if found := find_wild(self.columns, self.target, examples, False, wild):
            examples = examples._replace(weights=examples.weights * ~wild)
        outcomes = self.inner.learn(examples, trail)
        if found:
            outcomes["rejected"][wild] = True
        if self.holding:
            self.held = self.held.extended(examples)
            if len(self.held.targets) == HELD_ROWS:
                self._look_back()
        return outcomes

    def _look_back(self) -> None:
        held, wild = self.held, np.zeros(HELD_ROWS, bool)
        self.held, self.holding = NO_EXAMPLES, False
        self.columns["count"], self.target = 0.0, Watch.one()
        if find_wild(self.columns, self.target, held, True, wild):
            self.inner = self._make_inner()
            self.inner.grow(self._facts)
            self.inner.learn(held._replace(weights=held.weights * ~wild))
