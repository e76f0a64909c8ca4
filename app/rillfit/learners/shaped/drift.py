"""`half_life: "auto"` for a shape: a drifting correction on each input's share of it."""

import numpy as np

from rillfit.arrays import Design, Floats
from rillfit.design.layout import ColumnFacts
from rillfit.learners.protocol import NO_TRAIL, Learner, Options, Predicted
from rillfit.learners.rows import Examples
from rillfit.learners.shaped.basis import Basis
from rillfit.learners.shaped.steps import Notes
from rillfit.learners.tracked.learner import Tracked
from rillfit.scoring.outcome import Outcome
from rillfit.state import Records

# The tracker's columns are the intercept, the shape's prediction, and then the shares.
PREDICTION = 1
MOST_SHARES = 48  # a row costs their square; the inputs past them share the last


class Given(Learner):
    """Stands for the shape inside `Tracked`, and answers as the shape just did."""

    outcomes: Records[Outcome]

    def grow(self, facts: ColumnFacts) -> None:
        self._weights: Floats = (np.arange(len(facts.penalised)) == PREDICTION).astype(float)

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        return self.outcomes

    def weights(self) -> Floats:
        return self._weights


class Drift:
    def __init__(self, options: Options) -> None:
        self._given = Given(options)
        self.tracked = Tracked(self._given)
        self._width = 0

    def follow(self, inputs: int, basis: Basis) -> None:
        """After the inputs or the shape have changed."""
        if self._width != (width := PREDICTION + 1 + min(inputs, MOST_SHARES)):
            self.tracked.grow(ColumnFacts(np.arange(width) > 0, np.zeros(width)))
            self._width = width
        slots = PREDICTION + np.minimum(basis.axes.inputs[basis.terms.axes] + 1, MOST_SHARES)
        self._slots = np.repeat(slots, np.diff(basis.terms.firsts), axis=0)

    def notes(self, rows: int) -> Notes:
        return Notes(np.empty(rows), self._slots, np.zeros((rows, self._width)))

    def learn(self, examples: Examples, shares: Floats, outcomes: Records[Outcome]) -> None:
        """Correct the outcomes in place."""
        self._given.outcomes, spreads = outcomes, outcomes["spread"].copy()
        design = _tracked_rows(examples.design, outcomes["prediction"], shares)
        self.tracked.learn(Examples(design, examples.targets, examples.weights))
        outcomes["spread"] *= spreads

    def corrected(self, design: Design, shaped: Predicted, shares: Floats) -> Predicted:
        values, spreads, _ = self.tracked.predict(_tracked_rows(design, shaped.values, shares))
        return Predicted(values, spreads * shaped.spreads, shaped.dof)

    def proposals(self, design: Design, shaped: Predicted, shares: Floats) -> Floats:
        return self.tracked.proposals(_tracked_rows(design, shaped.values, shares))


def _tracked_rows(design: Design, predictions: Floats, shares: Floats) -> Design:
    shares[:, 0], shares[:, PREDICTION], width = 1.0, predictions, shares.shape[1]
    starts, columns = np.arange(0, shares.size + 1, width), np.arange(shares.size, dtype=np.int32)
    return Design(starts, columns % width, shares.ravel(), design.members, design.times)
