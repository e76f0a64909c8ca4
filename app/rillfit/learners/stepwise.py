"""Learners whose step for one row is compiled, so that a screen can stand between two rows."""

from typing import NamedTuple

from rillfit.arrays import Floats, Indices
from rillfit.compiled import dispatched, uncounted
from rillfit.learners.protocol import NO_TRAIL, Learner
from rillfit.learners.rows import Examples, Row, row_of
from rillfit.scoring.outcome import Outcome
from rillfit.state import Records


class Assessment(NamedTuple):
    prediction: float
    leverage: float
    novel: bool  # the rows so far say little or nothing about some part of this one
    target_variance: float


@dispatched
def assess(state: object, row: Row) -> Assessment:
    raise NotImplementedError


@dispatched
def learn_row(state: object, row: Row, weight: float, outcome: Outcome) -> None:
    """`weight` is what a screen has left of the row's own."""
    raise NotImplementedError


@dispatched
def write_weights(state: object, out: Floats) -> None:
    raise NotImplementedError


class Stepwise(Learner):
    def begin(self, examples: Examples, revising: bool = False) -> object:
        """The named tuple, registered with the three functions above, that learns these rows.

        `revising` says that they have been here before, and were rejected.
        """
        raise NotImplementedError

    def restart(self, examples: Examples) -> None:
        """Forget all but these rows, which are the newest."""
        raise NotImplementedError

    def relearn(self, columns: Indices, row: Examples) -> None:
        """Forget the weights of these columns, and learn them anew from this one row on."""
        raise NotImplementedError

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        outcomes = Outcome.many(len(examples.targets))
        _learn_rows(self.begin(examples), examples, outcomes, trail)
        return outcomes


@uncounted
def _learn_rows(
    state: object, examples: Examples, outcomes: Records[Outcome], trail: Floats
) -> None:
    for index in range(len(outcomes)):
        row = row_of(examples, index)
        learn_row(state, row, row.weight, outcomes[index])
        if len(trail):
            write_weights(state, trail[index])
