"""What a forgetting fit needs beside fading: a floor, its penalty, and a steady twin."""

from rillfit.arrays import Floats, kernel
from rillfit.learners.learned import STEADY_ROWS
from rillfit.learners.traits import ACTIVE, LEAD, PEAK, PENALTY, copy_row
from rillfit.linalg.factor import COUNT, ROWS, TALLIES, absorb
from rillfit.linalg.solutions import back_substitute

# No direction keeps less information than this share of one average sample.
FLOOR = 0.01
LEAD_STRIDE = 16


@kernel
def top_up(factor: Floats, memory: Floats, traits: Floats, masked: bool, work: Floats) -> None:
    """Where forgetting has drained a pivot, add back a trace of the all-history fit.

    Until then the fit is exactly the weighted one; after it, an idle feature keeps its weight.
    """
    width = len(work) - 1
    for pivot in range(width):
        # A trend varies far more over all history than over a spell, and is not idle for that.
        recent = factor[pivot, pivot] / max(factor[TALLIES, COUNT], 1.0)
        traits[PEAK, pivot] = max(traits[PEAK, pivot], recent if masked else 0.0)
        floor = FLOOR * min(memory[pivot, pivot] / memory[TALLIES, ROWS], traits[PEAK, pivot])
        if factor[pivot, pivot] < floor and not (masked and traits[ACTIVE, pivot] == 0.0):
            for column in range(width + 1):
                work[column] = memory[pivot, column] if column > pivot else 0.0
            work[pivot] = 1.0
            copy_row(work, work, traits, masked)
            absorb(factor, work, floor)


@kernel
def renew_penalty(factor: Floats, traits: Floats, decay: float, seen: int, work: Floats) -> None:
    """Restore the faded ridge penalty, on a few columns in turn."""
    width = len(work) - 1
    period = max(min(int(0.01 / (1.0 - decay)), 1000), 1)
    for column in range(seen % period, width, period):
        if traits[PENALTY, column] * traits[ACTIVE, column] > 0.0:
            work[:] = 0.0
            work[column] = 1.0
            absorb(factor, work, traits[PENALTY, column] * (1.0 - decay**period))


@kernel
def steady_lead(
    live: Floats, memory: Floats, traits: Floats, row: Floats, seen: int, work: Floats
) -> float:
    """What to add to the all-history prediction for one that follows the live fit slowly."""
    width = len(row) - 1
    if seen % LEAD_STRIDE == 0 and seen > STEADY_ROWS:
        rate, solution = LEAD_STRIDE / STEADY_ROWS, work[:width]
        back_substitute(live, width, solution)
        for column in range(width):
            traits[LEAD, column] += rate * (solution[column] - traits[LEAD, column])
        back_substitute(memory, width, solution)
        for column in range(width):
            traits[LEAD, column] -= rate * solution[column]
    total = 0.0
    for column in range(width):
        total += traits[LEAD, column] * row[column]
    return total
