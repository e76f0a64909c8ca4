"""What members do not depart in: curves, or the columns of a wide design that find no room.

One learner fits these to the members' errors, and members fit the target less its predictions.
It learns a few rows at a time, so that between those its predictions are known beforehand.
"""

from collections.abc import Iterator

import numpy as np

from rillfit.arrays import Design, Floats, Mask
from rillfit.design.layout import ColumnFacts
from rillfit.learners.protocol import Adoption, Learner, Options
from rillfit.learners.rls.learner import Rls
from rillfit.learners.rows import NO_EXAMPLES, Examples, dots
from rillfit.learners.shaped.learner import Shaped
from rillfit.scoring.outcome import Outcome
from rillfit.state import Part, Records

# Rows are learned when they have grown by this share. Less is fresher, and takes more calls.
GROWTH, FEWEST_HELD, MOST_HELD = 1 / 16, 8, 256
MOST_SURPRISE = 6.0  # in spreads. More learns a large effect sooner, and lets a fault reach others


class Shared(Part):
    kind = "shared"
    stored = ("held", "learned")
    resizable = ("held",)

    def __init__(self, options: Options) -> None:
        self.curved = options.shape == "auto"
        plain = Options(intercept=options.intercept, shape=options.shape)
        self.learner: Learner = Shaped(plain) if self.curved else Rls(plain)
        self.held, self.learned, self._width = NO_EXAMPLES, 0, 0

    def parts(self) -> Iterator[Part]:
        yield from (*self.learner.parts(), self)

    def check(self) -> None:
        super().check()
        self.held.check(self._width, self.until_due() + len(self.held.targets))

    def grow(self, facts: ColumnFacts) -> None:
        self.learner.grow(facts)
        self._width = len(facts.penalised)

    def shift(self, matrix: Floats) -> None:
        self.learner.shift(matrix)
        self.held = self.held.shifted(matrix)

    def until_due(self) -> int:
        return min(max(int(GROWTH * self.learned), FEWEST_HELD), MOST_HELD) - len(self.held.targets)

    def weights(self, columns: Mask) -> Floats:
        """Of these columns, though it fits all so that none biases them; or the curves' line."""
        if not self.learned:
            return np.zeros(len(columns))
        return self.learner.weights() * (columns | self.curved)

    def offsets(self, design: Design, columns: Mask) -> Floats:
        if self.curved and self.learned:
            return np.nan_to_num(self.learner.predict(design).values)
        return dots(self.weights(columns), design)

    def adopt(self, fit: Adoption, columns: Mask) -> None:
        if self.learned and (summary := self.learner.summary()):
            weights = np.where(columns, fit.weights, summary.weights() * fit.active)
            factor = summary.kept.solved_by(weights, fit.active, np.empty((0, len(weights))))
            self.learner.adopt(Adoption(weights, fit.active, factor))

    def hold(self, examples: Examples, offsets: Floats, outcomes: Records[Outcome]) -> None:
        """No more rows than are due, whose targets and outcomes are without the offsets."""
        errors, spreads = examples.targets - outcomes["prediction"], outcomes["spread"]
        with np.errstate(all="ignore"):
            bounded = errors.clip(-MOST_SURPRISE * spreads, MOST_SURPRISE * spreads)
            weights = np.maximum(spreads, np.abs(errors) / MOST_SURPRISE) ** -2.0
        weights = np.where((examples.weights > 0) & (weights < np.inf), weights, 0.0)
        design = Design(*examples.design[:3])
        self.held = self.held.extended(Examples(design, offsets + bounded, weights))
        if not self.until_due():
            self.learner.learn(self.held)
            self.held, self.learned = NO_EXAMPLES, self.learned + len(self.held.targets)
