"""What a forgetting fit needs beside fading: a floor, its penalty, and a slow twin."""

from typing import NamedTuple

from rillfit.arrays import Floats
from rillfit.compiled import inlined, shared
from rillfit.learners.rows import Row
from rillfit.linalg.factor import ROUND_OFF, Factor, absorb, back_substitute, faded
from rillfit.scoring.outcome import SLOW_ROWS
from rillfit.state import Record

# No direction keeps less information than this share of one usual sample. More would bend
# the fit of a rare feature toward its past; less would let it jump when it comes back.
FLOOR = 0.01
# The most that one row changes what is usual. More follows a new range sooner, and lets a
# wild value, or a flicker of an idle feature, count for more.
USUAL_STEP = 2.0
LEAD_STRIDE = 16  # rows between two updates of the lead, each of which takes two solves
LEAST_DECAY = 1e-30


class Clock(Record):
    started: bool
    now: float  # the latest event time
    faded: float  # the share of the penalty that has, since it was last renewed


class PerColumn(NamedTuple):
    active: Floats  # 0 where a fit dropped the column, else 1
    metric: Floats  # what it counts for in the norm of the weights
    penalty: Floats
    brought: Floats  # the faded information that samples have brought to its pivot
    usual: Floats  # that, for one sample, when the column was last in use
    lead: Floats  # how far its weight is from the all-history one, averaged over time


@inlined
def tick(clock: Clock, time: float, half_span: float) -> tuple[float, float]:
    """What is left of the past at a row's time, and of the row if its own time is past."""
    if time != time:
        return 1.0, 1.0
    passed = (time - clock.now) / half_span if clock.started else 0.0
    clock.now, clock.started = time if passed >= 0.0 else clock.now, True
    left: float = 0.5 ** abs(passed)
    return (max(left, LEAST_DECAY), 1.0) if passed >= 0.0 else (1.0, left * (left > LEAST_DECAY))


@inlined
def follow_usual(columns: PerColumn, row: Row, gains: Floats, decay: float, count: float) -> None:
    """`gains` is what the row added to each Dᵢ.

    A column is in use while its non-zeros bring about as much as fades, or a fair share of
    their own size. An idle one's gains die away faster than that, as the means above it settle.
    """
    for pivot in range(len(columns.brought)):
        columns.brought[pivot] = faded(columns.brought[pivot], decay) + gains[pivot]
    for entry in range(len(row.values)):
        pivot = row.columns[entry]
        brought, usual = columns.brought[pivot], columns.usual[pivot]
        own = row.weight * row.values[entry] ** 2
        enough = min(0.25 * (1.0 - decay) * brought, FLOOR * own)
        if own > 0.0 and gains[pivot] > max(enough, ROUND_OFF * own):
            latest = brought / max(count, 1.0)
            bounded = min(max(latest, usual / USUAL_STEP), usual * USUAL_STEP)
            columns.usual[pivot] = bounded if usual else latest


@inlined
def hold_up(factor: Factor, usual: Floats) -> None:
    """Dᵢ ≥ FLOOR × the usual, against wind-up: an idle feature keeps its weight, and its pivot
    the row of U that it had. Until a pivot meets the floor, the fit is the exact weighted one.
    """
    for pivot in range(len(usual)):
        if factor.upper[pivot, pivot] > 0.0:
            factor.upper[pivot, pivot] = max(factor.upper[pivot, pivot], FLOOR * usual[pivot])


@inlined
def renew_by_count(
    factor: Factor, columns: PerColumn, decay: float, seen: int, work: Floats
) -> None:
    """Every p rows, give each column back the penalty × (1 − decayᵖ) that has faded."""
    period = max(min(int(0.01 / (1.0 - decay)), 1000), 1)
    _renew(factor, columns, (seen % period, period), 1.0 - decay**period, work)


@inlined
def renew_by_time(
    factor: Factor, columns: PerColumn, decay: float, clock: Clock, work: Floats
) -> None:
    clock.faded = 1.0 - (1.0 - clock.faded) * decay
    if clock.faded > 0.01:
        _renew(factor, columns, (0, 1), clock.faded, work)
        clock.faded = 0.0


@shared
def _renew(
    factor: Factor, columns: PerColumn, stride: tuple[int, int], share: float, work: Floats
) -> None:
    for column in range(stride[0], len(work) - 1, stride[1]):
        if columns.penalty[column] * columns.active[column] > 0.0:
            work[:] = 0.0
            work[column] = 1.0
            absorb(factor, work, columns.penalty[column] * share)


@shared
def follow_lead(live: Factor, unfaded: Factor, lead: Floats, work: Floats) -> None:
    """A moving average of the live weights less the all-history ones."""
    rate, solution = LEAD_STRIDE / SLOW_ROWS, work[: len(lead)]
    back_substitute(live, len(lead), solution)
    for column in range(len(lead)):
        lead[column] += rate * (solution[column] - lead[column])
    back_substitute(unfaded, len(lead), solution)
    for column in range(len(lead)):
        lead[column] -= rate * solution[column]
