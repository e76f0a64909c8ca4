"""Abrupt changes in the centre or the spread of a model's errors.

Errors are standardised by a slowly moving reference, clipped, and averaged in blocks, which
makes them nearly normal whatever the noise is. Four CUSUM tests watch the blocks.
"""

import math

import numpy as np

from rillfit.arrays import Floats, inlined

KEPT_EVENTS = 50
BLOCK = 8
CLIP = 2.5
THRESHOLD = 11.5
# In blocks.
WARM_UP = 5
MEMORY = 150.0
SETTLED = 25

# Of z and of z², for a standard normal z clipped at CLIP.
NORMAL_MEAN_SQUARE = 0.9776
NORMAL_SQUARE_VARIANCE = 1.61

# The reference and the tests, which a restart clears; then what outlives a restart.
ROWS, SUM, SQUARES, BLOCKS, CENTRE, SPREAD, SHIFT_VARIANCE, SIZE_VARIANCE = range(8)
HIGHER, LOWER, WIDER, NARROWER = range(8, 12)
CLIMB = 4  # this far after each test is the number of blocks since it was last zero
QUIET, EVENTS = 16, 17
STATE_SIZE = EVENTS + KEPT_EVENTS


def blank() -> Floats:
    return np.zeros(STATE_SIZE)


def restart(state: Floats) -> None:
    state[:QUIET] = 0.0


def events(state: Floats) -> list[int]:
    return [int(number) for number in state[EVENTS:] if number > 0]


@inlined
def add_error(state: Floats, error: float, resolution: float) -> bool:
    """Add one error to the block, and say whether the block is now full."""
    state[ROWS] += 1.0
    if state[BLOCKS] < WARM_UP:
        rate = 2.0 / (state[BLOCKS] * BLOCK + state[ROWS] + 1.0)
        state[CENTRE] += rate * (error - state[CENTRE])
        state[SPREAD] += rate * (1.25 * abs(error - state[CENTRE]) - state[SPREAD])
    state[SPREAD] = max(state[SPREAD], resolution)
    z = min(max((error - state[CENTRE]) / state[SPREAD], -CLIP), CLIP)
    state[SUM] += z
    state[SQUARES] += z * z
    return bool(state[ROWS] >= BLOCK)


@inlined
def end_block(state: Floats, number: int) -> None:
    shift = state[SUM] / BLOCK
    size = state[SQUARES] / BLOCK - NORMAL_MEAN_SQUARE
    state[ROWS] = state[SUM] = state[SQUARES] = 0.0
    state[BLOCKS] += 1.0
    state[QUIET] = max(state[QUIET] - 1.0, 0.0)
    if state[BLOCKS] <= WARM_UP:
        return
    fired = _test(state, shift, size)
    _follow(state, shift, size)
    if fired:
        if _is_news(state, fired):
            for slot in range(EVENTS, STATE_SIZE - 1):
                state[slot] = state[slot + 1]
            state[STATE_SIZE - 1] = number
            state[QUIET] = SETTLED
        for slot in range(QUIET):
            state[slot] = 0.0


@inlined
def _test(state: Floats, shift: float, size: float) -> int:
    """Add each test's log-likelihood ratio, and name the test that passed the threshold."""
    doubt = 1.0 + 4.0 / state[BLOCKS]
    shift_variance = doubt * max(state[SHIFT_VARIANCE], 1.0 / BLOCK)
    size_variance = doubt * max(state[SIZE_VARIANCE], NORMAL_SQUARE_VARIANCE / BLOCK)
    evidence = (
        0.7 * (shift - 0.35) / shift_variance,
        0.7 * (-shift - 0.35) / shift_variance,
        0.45 * (size - 0.28) / size_variance,
        0.9 * (-size - 0.4) / size_variance,
    )
    fired = 0
    for test in range(HIGHER, NARROWER + 1):
        # No one block, such as a burst of outliers, is enough.
        state[test] = max(state[test] + min(evidence[test - HIGHER], 0.55 * THRESHOLD), 0.0)
        state[test + CLIMB] = state[test + CLIMB] + 1.0 if state[test] else 0.0
        if state[test] > THRESHOLD and not fired:
            fired = test
    return fired


@inlined
def _follow(state: Floats, shift: float, size: float) -> None:
    """Move the reference. The blocks' own variances allow for heavy tails and correlation."""
    rate = max(1.0 / state[BLOCKS], 1.0 / MEMORY)
    state[CENTRE] += rate * shift * state[SPREAD]
    state[SPREAD] *= math.sqrt(1.0 + rate * size)
    state[SHIFT_VARIANCE] += rate * (min(shift * shift, 1.0) - state[SHIFT_VARIANCE])
    state[SIZE_VARIANCE] += rate * (min(size * size, 1.5) - state[SIZE_VARIANCE])


@inlined
def _is_news(state: Floats, test: int) -> bool:
    """Errors that shrink are the model learning, unless they drop sharply from a steady level."""
    bias = state[CENTRE] / state[SPREAD]
    shrinking = test == NARROWER or (test == LOWER and bias > 0.5)
    shrinking |= test == HIGHER and bias < -0.5
    sharp = state[BLOCKS] > SETTLED + 5.0 * state[test + CLIMB]
    return bool(state[QUIET] == 0.0 and (sharp or not shrinking))
