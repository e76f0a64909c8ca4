"""What a fleet's loops work on."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from rillfit.arrays import Floats, Indices
from rillfit.learners.fleet.correction import FITS, Blend, Lags, Offer, Stack
from rillfit.learners.fleet.member import Columns, Populations, Posterior, Standing, cells
from rillfit.state import Record, Records

SHARED, UNUSED = -1, -2  # in place of a column's position among those that members depart in


class Recent(Lags):
    rows: int
    learned: int
    size: float  # the log of its squared errors as served, over what the model expected
    parts: Annotated[Floats, 2]  # of its last correction, standardised
    outliers: float  # its run of them
    clock: float  # the time that its summary is weighted for
    regrets: Annotated[Floats, FITS + 1]


class Outlook(Lags, Blend):
    """With each fit's weights, all that a prediction for a member needs."""

    known: bool


class Tables(NamedTuple):
    """Each has a row for each member, and then a blank one, which stands for a new member."""

    moments: Floats  # this and the next have an entry for each fit
    standings: Records[Records[Standing]]
    recent: Records[Recent]
    # These two have an entry for each row of a horizon over 1.
    past_outlooks: Records[Records[Outlook]]
    past_weights: Floats

    @classmethod
    def blank(cls, rows: int, fits: int, size: int, horizon: int) -> "Tables":
        return cls(
            moments=np.zeros((rows, fits, cells(size))),
            standings=_grid(Standing, rows, fits),
            recent=Recent.many(rows),
            past_outlooks=_grid(Outlook, rows, horizon),
            past_weights=np.zeros((rows, horizon, fits, size)),
        )


def _grid(kind: type[Record], rows: int, columns: int) -> Any:
    return np.zeros((rows, columns), np.asarray(kind.many(0)).dtype)


class Progress(Record):
    learned: int
    next_pooling: int
    weight: float  # of a usual row
    last_time: float
    clock: float  # the latest time that two successive rows have reached


class Rules(NamedTuple):
    forgetting: Floats  # a decay and a wander for each fit
    half_span: float  # or 0
    outlying: float  # in spreads
    longest_run: int  # of outliers; any further ones are real
    run_kept: float  # the share of that run which outlasts a sound row


class Sight(Record):
    """How one fit sees a row."""

    prediction: float
    doubt: float  # its variance
    noise: float
    dof: float  # behind the noise
    next_noise: float
    next_reach: float


class Work(NamedTuple):
    posterior: Posterior
    outlook: Outlook
    offer: Offer
    sights: Records[Sight]  # this and the next two are for each fit
    weights: Floats
    gains: Floats  # the covariance of μ with the prediction
    x: Floats
    centred: Floats
    vectors: Floats
    system: Floats

    @classmethod
    def blank(cls, fits: int, size: int, clues: int) -> "Work":
        by_fit, by_column = np.zeros((2, fits, size)), np.zeros((4, size))
        records = Outlook.one(), Offer.one(), Sight.many(fits)
        rows = by_column[0], by_column[1], by_column[2:], np.zeros((clues + 2, clues + 1))
        return cls(Posterior.blank(size), *records, by_fit[0], by_fit[1], *rows)


class State(NamedTuple):
    rules: Rules
    progress: Progress
    positions: Indices  # for each column of the design
    columns: Columns
    populations: Populations
    stack: Stack
    drift: Floats  # what members' residuals have lately shared, on standardised columns
    tables: Tables
    work: Work
