"""What a forgetting fit needs beside fading: a floor, its penalty, and a slow twin."""

from typing import NamedTuple

from rillfit.arrays import Floats
from rillfit.compiled import uncounted
from rillfit.linalg.factor import Factor, absorb
from rillfit.linalg.solutions import back_substitute
from rillfit.scoring.outcome import SLOW_ROWS

# No direction keeps less information than this share of one average sample. More would bend
# the fit of a rare feature toward its past; less would let it jump when it comes back.
FLOOR = 0.01
LEAD_STRIDE = 16  # rows between two updates of the lead, each of which takes two solves


class PerColumn(NamedTuple):
    """One entry a column."""

    active: Floats  # 0 where a fit dropped the column, else 1
    metric: Floats  # what it counts for in the norm of the weights
    penalty: Floats
    peak: Floats  # the most that samples have told of it, on average over a spell
    lead: Floats  # how far its weight is from the all-history one, averaged over time


@uncounted
def top_up(factor: Factor, unfaded: Factor, columns: PerColumn, live: bool, work: Floats) -> None:
    """Where Dᵢ has faded below FLOOR × one sample's, add that much of row i of the unfaded fit.

    Until then the fit is exactly the weighted one; after it, an idle feature keeps its weight.
    """
    width = len(work) - 1
    for pivot in range(width):
        if live:  # a trend varies far more over all history than over a spell, and is not idle
            recent = factor.upper[pivot, pivot] / max(factor.tally.count, 1.0)
            columns.peak[pivot] = max(columns.peak[pivot], recent)
        floor = FLOOR * min(unfaded.upper[pivot, pivot] / unfaded.tally.rows, columns.peak[pivot])
        if factor.upper[pivot, pivot] < floor and (columns.active[pivot] or not live):
            for column in range(width + 1):
                wanted = column > pivot and (column == width or columns.active[column] or not live)
                work[column] = unfaded.upper[pivot, column] if wanted else 0.0
            work[pivot] = 1.0
            absorb(factor, work, floor)


@uncounted
def renew_penalty(
    factor: Factor, columns: PerColumn, decay: float, seen: int, work: Floats
) -> None:
    """Every p rows, give each column back the penalty × (1 − decayᵖ) that has faded."""
    period = max(min(int(0.01 / (1.0 - decay)), 1000), 1)
    for column in range(seen % period, len(work) - 1, period):
        if columns.penalty[column] * columns.active[column] > 0.0:
            work[:] = 0.0
            work[column] = 1.0
            absorb(factor, work, columns.penalty[column] * (1.0 - decay**period))


@uncounted
def follow_lead(live: Factor, unfaded: Factor, lead: Floats, work: Floats) -> None:
    """A moving average of the live weights less the all-history ones."""
    rate, solution = LEAD_STRIDE / SLOW_ROWS, work[: len(lead)]
    back_substitute(live, len(lead), solution)
    for column in range(len(lead)):
        lead[column] += rate * (solution[column] - lead[column])
    back_substitute(unfaded, len(lead), solution)
    for column in range(len(lead)):
        lead[column] -= rate * solution[column]
