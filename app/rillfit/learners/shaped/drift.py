"""`half_life: "auto"` for a shape: a drifting correction, on two columns for each input.

One is the input's share of the prediction, so that a curve may grow or shrink. The other is a
number's own value, so that a slope may come from nothing; or a level's last residual.
"""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import NO_FLOATS, Design, Floats, Indices, Mask, Slots
from rillfit.compiled import kernel
from rillfit.design.layout import ColumnFacts
from rillfit.design.sources import Role
from rillfit.learners.protocol import NO_TRAIL, Learner, Options, Predicted
from rillfit.learners.rows import Examples
from rillfit.learners.scales import MOST_RESIDUAL
from rillfit.learners.shaped.basis import Axes
from rillfit.learners.shaped.catalog import STRAIGHT
from rillfit.learners.shaped.fit import Fit
from rillfit.learners.shaped.inputs import NONE, Input, Inputs
from rillfit.learners.shaped.steps import Notes
from rillfit.learners.tracked.learner import Tracked
from rillfit.scoring.outcome import Outcome
from rillfit.state import Part, Records, widened

PREDICTION, FIRST_SHARE = 1, 2  # the tracker's columns after the intercept
MOST_INPUTS = 40  # that have columns, as a row costs their square
LEAST_WORTH = 2.0  # in log evidence. A fainter share may grow a thousandfold with the next shape.
# A correction is at most so many times the largest residual of about so many rows. More follows a
# steep trend sooner, and lets a column whose scale has jumped do more harm.
MOST_CORRECTION, RECALL = 2.0, 50.0


class Given(Learner):
    """Stands for the shape inside `Tracked`, and answers as the shape just did."""

    outcomes: Records[Outcome]

    def grow(self, facts: ColumnFacts) -> None:
        self._weights: Floats = (np.arange(len(facts.penalised)) == PREDICTION).astype(float)

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        return self.outcomes

    def weights(self) -> Floats:
        return self._weights


class Own(NamedTuple):
    is_category: Mask  # this and the next are of each input
    bounds: Floats  # its lowest and highest value, and what stands for a missing one
    residuals: Floats  # by column of the design: the last at that level, in spreads
    largest: Floats  # one number: the largest residual of late


class Served(NamedTuple):
    """What the shape made of some rows."""

    table: Floats
    predicted: Predicted
    shares: Floats


class Drift(Part):
    kind = "shape drift"
    stored = ("residuals", "largest")

    def __init__(self, options: Options) -> None:
        self._given = Given(options)
        self.tracked = Tracked(self._given)
        self.residuals, self.largest, self._width = np.zeros(0), np.zeros(1), 0

    def follow(self, inputs: Inputs, fit: Fit) -> None:
        """After the inputs or the shape have changed."""
        followed = inputs.all[:MOST_INPUTS]
        if self._width != (width := FIRST_SHARE + 2 * len(followed)):
            self.tracked.grow(ColumnFacts(np.arange(width) > 0, np.zeros(width)))
            self._width = width
        self.residuals = widened(self.residuals, len(inputs.wiring.inputs))
        self._slots, bounds = _slots(fit), _bounds(followed, fit.basis.axes)
        is_category = np.array([known.role == Role.LEVELS for known in followed], bool)
        self._own = Own(is_category, bounds, self.residuals, self.largest)

    def notes(self, rows: int) -> Notes:
        return Notes(np.empty(rows), self._slots, np.zeros((rows, self._width)))

    def learn(
        self, examples: Examples, table: Floats, shares: Floats, outcomes: Records[Outcome]
    ) -> None:
        """Correct the outcomes in place."""
        means, spreads = outcomes["prediction"].copy(), outcomes["spread"].copy()
        targets = np.where(outcomes["weight"] > 0.0, examples.targets, np.nan)
        served = Served(table, Predicted(means, spreads), shares)
        design, most = self._rows(examples.design, served, targets)
        self._given.outcomes = outcomes
        self.tracked.learn(Examples(design, examples.targets, examples.weights))
        outcomes["ahead"] = _held(outcomes["ahead"], means, most)
        outcomes["spread"] *= spreads

    def corrected(self, design: Design, served: Served) -> Predicted:
        (design, most), (means, spreads, dof) = self._rows(design, served), served.predicted
        values, widening, _ = self.tracked.predict(design)
        return Predicted(_held(values, means, most), spreads * widening, dof)

    def proposals(self, design: Design, served: Served) -> Floats:
        return self.tracked.proposals(self._rows(design, served)[0])

    def _rows(
        self, design: Design, served: Served, targets: Floats = NO_FLOATS
    ) -> tuple[Design, Floats]:
        table, (means, spreads, _), shares = served
        starts, columns, most = _fill_rows(self._own, table, means, spreads, targets, shares)
        return Design(starts, columns, shares.ravel(), design.members, design.times), most


def _held(corrected: Floats, means: Floats, most: Floats) -> Floats:
    return np.minimum(np.maximum(corrected, means - most), means + most)


def _slots(fit: Fit) -> Indices:
    """Only an input with more than a line has a share; column 0 takes the rest, and is not read."""
    axes, terms = fit.basis
    places = axes.inputs[terms.axes]
    bends = (axes.resolutions[terms.axes[:, 0]] != STRAIGHT) | (terms.axes[:, 1] > 0)
    shared = np.isin(places, places[bends & (fit.worths > LEAST_WORTH)])
    slots = (FIRST_SHARE + 2 * places) * (shared & (places >= 0) & (places < MOST_INPUTS))
    return np.repeat(slots, np.diff(terms.firsts), axis=0)


def _bounds(inputs: list[Input], axes: Axes) -> Floats:
    """A number is held as its line is. A date's part is no line, and is left at 0."""
    bounds = np.tile([-np.inf, np.inf, 0.0], (len(inputs), 1))
    for axis in np.flatnonzero((axes.resolutions == STRAIGHT) & (axes.inputs < len(inputs)))[1:]:
        span = slice(axes.starts[axis], axes.starts[axis + 1])
        knots = axes.knots[span]
        bounds[axes.inputs[axis]] = knots[0], knots[-1], np.interp(0.0, axes.heights[span], knots)
    bounds[[known.column == NONE for known in inputs]] = 0.0
    return bounds


@kernel
def _fill_rows(
    own: Own, table: Floats, means: Floats, spreads: Floats, targets: Floats, out: Floats
) -> tuple[Indices, Slots, Floats]:
    """Write all but the shares, and note the residuals of any targets.

    Gives the starts and columns of these dense rows, and the most that each may be corrected by.
    """
    rows, width = out.shape
    starts, columns = np.zeros(rows + 1, np.int64), np.empty(out.size, np.int32)
    most = np.empty(rows)
    for row in range(rows):
        out[row, 0], out[row, PREDICTION], starts[row + 1] = 1.0, means[row], (row + 1) * width
        for column in range(width):
            columns[row * width + column] = column
        residual = targets[row] - means[row] if len(targets) else np.nan
        most[row], known = MOST_CORRECTION * own.largest[0], not np.isnan(residual)
        if known:
            own.largest[0] = max(abs(residual), own.largest[0] * (1.0 - 1.0 / RECALL))
        for place in range(len(own.is_category)):
            value, column = table[row, place], FIRST_SHARE + 2 * place + 1
            if not own.is_category[place]:
                held = min(max(value, own.bounds[place, 0]), own.bounds[place, 1])
                out[row, column] = own.bounds[place, 2] if np.isnan(value) else held
            elif value >= 0.0 and spreads[row] > 0.0:
                out[row, column] = own.residuals[int(value)] * spreads[row]
                if known:
                    size = min(max(residual / spreads[row], -MOST_RESIDUAL), MOST_RESIDUAL)
                    own.residuals[int(value)] = size
    return starts, columns, most
