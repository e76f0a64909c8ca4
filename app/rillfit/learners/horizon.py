"""`horizon`: also predict each row with the weights that another learner had some rows ago."""

import numpy as np

from rillfit.arrays import Design, Floats
from rillfit.compiled import uncounted
from rillfit.design.layout import ColumnFacts
from rillfit.learners.protocol import NO_TRAIL, Learner, Wrapper
from rillfit.learners.rows import Examples, dot, features_of
from rillfit.ring import Ring, advance, oldest
from rillfit.scoring.outcome import Outcome
from rillfit.state import Records, widened

TRAIL_CELLS = 1 << 17  # more would leave the processor's cache; fewer take more calls


class Delayed(Wrapper):
    kind, version = "horizon", 2
    stored = ("past",)

    def __init__(self, inner: Learner) -> None:
        super().__init__(inner)
        self.past = Ring.of(np.zeros((self.options.horizon, 0)))

    def grow(self, facts: ColumnFacts) -> None:
        self.inner.grow(facts)
        self.past = self.past._replace(slots=widened(self.past.slots, len(facts.penalised)))

    def shift(self, matrix: Floats) -> None:
        self.inner.shift(matrix)
        self.past.slots[:] = self.inner.weights()

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        count, width = len(examples.targets), self.past.slots.shape[1]
        outcomes, step = Outcome.many(count), max(TRAIL_CELLS // max(width, 1), 1)
        for start in range(0, count, step):
            stop = min(start + step, count)
            some = examples.cut(start, stop)
            weights = trail[start:stop] if len(trail) else np.empty((stop - start, width))
            outcomes[start:stop] = self.inner.learn(some, weights)
            _look_back(self.past, some.design, weights, outcomes[start:stop])
        return outcomes


@uncounted
def _look_back(past: Ring, design: Design, trail: Floats, outcomes: Records[Outcome]) -> None:
    for index in range(len(outcomes)):
        weights, filled = oldest(past), past.turns[0] >= len(past.slots)
        outcomes[index].ahead = dot(weights, features_of(design, index)) if filled else np.nan
        for column in range(len(weights)):
            weights[column] = trail[index, column]
        advance(past)
