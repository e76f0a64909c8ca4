"""Abrupt changes in the centre or the spread of a model's errors.

Errors are standardised by a slowly moving reference, clipped, and averaged in blocks, which
makes them nearly normal whatever the noise is. Four CUSUM tests watch the blocks.
"""

import math
from typing import Annotated

from rillfit.arrays import Floats
from rillfit.compiled import inlined
from rillfit.state import Record

KEPT_EVENTS = 50
# Longer blocks, a lower clip and a higher threshold raise fewer false alarms, and true ones later.
BLOCK, CLIP, THRESHOLD = 8, 2.5, 10.7
WARM_UP, MEMORY, SETTLED = 5, 150.0, 25  # in blocks

# Of z and of z², for a standard normal z clipped at CLIP.
NORMAL_MEAN_SQUARE = 0.9776
NORMAL_SQUARE_VARIANCE = 1.61

# The tests look for a higher centre, a lower one, a wider spread and a narrower one.
TESTS, NARROWER, NO_TEST = 4, 3, -1


class Drift(Record):
    rows: float  # this and the next three are of the open block
    total: float
    squares: float
    loud: float
    blocks: float  # this and the next five are the reference
    centre: float
    spread: float
    shift_variance: float
    size_variance: float
    jolt: float  # the variance that outliers have lately given the fit
    cusums: Annotated[Floats, TESTS]
    climbs: Annotated[Floats, TESTS]  # the blocks since each was last zero
    quiet: float  # this and the rest outlive a restart
    last_fired: float
    late_centre: float
    late_spread: float
    events: Annotated[Floats, KEPT_EVENTS]


@inlined
def restart(state: Drift) -> None:
    state.rows = state.total = state.squares = state.loud = state.blocks = state.jolt = 0.0
    state.centre = state.spread = state.shift_variance = state.size_variance = 0.0
    state.cusums[:] = state.climbs[:] = 0.0


@inlined
def add_error(state: Drift, error: float, resolution: float, pull: float) -> bool:
    """Add an error, of which the fit took up a share `pull`; true if the block is now full."""
    state.rows += 1.0
    rate = 2.0 / (min(state.blocks * BLOCK + state.rows, WARM_UP * BLOCK) + 1.0)
    state.late_centre += rate * (error - state.late_centre)
    state.late_spread += rate * (1.25 * abs(error - state.late_centre) - state.late_spread)
    if state.blocks < WARM_UP:
        state.centre, state.spread = state.late_centre, state.late_spread
    state.spread = max(state.spread, resolution)
    z = min(max((error - state.centre) / state.spread, -CLIP), CLIP)
    distance = abs(error - state.centre)
    state.loud += max(distance, state.spread) ** 2 > 12.0 * state.jolt
    state.jolt = state.jolt * (1.0 - pull) + (pull * distance) ** 2
    state.total += z
    state.squares += z * z
    return bool(state.rows >= BLOCK)


@inlined
def end_block(state: Drift, number: int) -> None:
    shift = state.total / BLOCK
    size = state.squares / BLOCK - NORMAL_MEAN_SQUARE
    # Errors no louder than the jolt that an outlier gave the fit are only its echo.
    echo = state.loud < 3.0
    state.rows = state.total = state.squares = state.loud = 0.0
    state.jolt *= 1.0 - 1.0 / MEMORY
    state.blocks += 1.0
    state.quiet = max(state.quiet - 1.0, 0.0)
    if state.blocks <= WARM_UP:
        return
    fired = _test(state, shift, size)
    _follow(state, shift, size)
    if fired != NO_TEST:
        learning = _is_learning(state, fired, shift, number)
        if not (state.quiet or echo or learning):
            for slot in range(KEPT_EVENTS - 1):
                state.events[slot] = state.events[slot + 1]
            state.events[-1] = number
            state.quiet = SETTLED
        state.last_fired = number
        restart(state)
        if learning:  # the latest errors can serve at once, so no change slips by in a warm-up
            state.blocks = WARM_UP
            state.centre, state.spread = state.late_centre, state.late_spread


@inlined
def _test(state: Drift, shift: float, size: float) -> int:
    """S' = max(S + log-likelihood ratio, 0) (Page 1954). Names the test past the threshold."""
    doubt = 1.0 + 4.0 / state.blocks
    shift_variance = doubt * _long_run(state.shift_variance, 1.0 / BLOCK)
    size_variance = doubt * _long_run(state.size_variance, NORMAL_SQUARE_VARIANCE / BLOCK)
    # Each is a slope times the distance past a slack. Growth is sought from 0.7 SD of shift
    # and 1.3 times the spread; a fall from about 0.6 times.
    evidence = (
        0.7 * (shift - 0.35) / shift_variance,
        0.7 * (-shift - 0.35) / shift_variance,
        0.45 * (size - 0.28) / size_variance,
        0.9 * (-size - 0.4) / size_variance,
    )
    fired = NO_TEST
    for test in range(TESTS):
        # No one block, such as a burst of outliers, is enough.
        state.cusums[test] = max(state.cusums[test] + min(evidence[test], 0.55 * THRESHOLD), 0.0)
        state.climbs[test] = state.climbs[test] + 1.0 if state.cusums[test] else 0.0
        if state.cusums[test] > THRESHOLD and fired == NO_TEST:
            fired = test
    return fired


@inlined
def _long_run(variance: float, normal: float) -> float:
    """Blocks that vary more than normal ones are also skewed or correlated: allow for it."""
    return max(variance, normal) + 0.7 * max(variance - 1.15 * normal, 0.0)


@inlined
def _follow(state: Drift, shift: float, size: float) -> None:
    """Move the reference. The blocks' own variances allow for heavy tails and correlation."""
    rate = max(1.0 / state.blocks, 1.0 / MEMORY)
    state.centre += rate * shift * state.spread
    state.spread *= math.sqrt(1.0 + rate * size)
    state.shift_variance += rate * (min(shift * shift, 1.5) - state.shift_variance)
    state.size_variance += rate * (min(size * size, 1.5) - state.size_variance)


@inlined
def _is_learning(state: Drift, test: int, shift: float, number: int) -> bool:
    """Errors that shrink are the model at work, unless they drop sharply from a steady level."""
    bias = state.centre / state.spread
    shrinking = test == NARROWER or (abs(bias) > 0.3 and -1.2 < shift / bias < 0.0)
    climb = state.climbs[test]
    # A fit to all history takes several times its age to get over a change.
    recovering = number < 4.0 * state.last_fired
    sharp = climb <= 12.0 and not recovering and state.blocks > SETTLED + 4.0 * climb
    drastic = climb <= 5.0 if test == NARROWER else abs(shift) > 1.7
    return bool(shrinking and not (sharp or (drastic and state.blocks > 2 * SETTLED)))
