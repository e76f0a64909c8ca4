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
THRESHOLD = 10.7
# In blocks.
WARM_UP = 5
MEMORY = 150.0
SETTLED = 25

# Of z and of z², for a standard normal z clipped at CLIP.
NORMAL_MEAN_SQUARE = 0.9776
NORMAL_SQUARE_VARIANCE = 1.61

# The block; the reference and the tests, which a restart clears; what outlives a restart.
ROWS, SUM, SQUARES, LOUD = range(4)
BLOCKS, CENTRE, SPREAD, SHIFT_VARIANCE, SIZE_VARIANCE, JOLT = range(4, 10)
HIGHER, LOWER, WIDER, NARROWER = range(10, 14)
CLIMB = 4  # this far after each test is the number of blocks since it was last zero
QUIET, LAST_FIRED, LATE_CENTRE, LATE_SPREAD, EVENTS = range(18, 23)
STATE_SIZE = EVENTS + KEPT_EVENTS


def blank() -> Floats:
    return np.zeros(STATE_SIZE)


def restart(state: Floats) -> None:
    state[:QUIET] = 0.0


def events(state: Floats) -> list[int]:
    return [int(number) for number in state[EVENTS:] if number > 0]


@inlined
def add_error(state: Floats, error: float, resolution: float, pull: float) -> bool:
    """Add an error, of which the fit took up a share `pull`; true if the block is now full."""
    state[ROWS] += 1.0
    rate = 2.0 / (min(state[BLOCKS] * BLOCK + state[ROWS], WARM_UP * BLOCK) + 1.0)
    state[LATE_CENTRE] += rate * (error - state[LATE_CENTRE])
    state[LATE_SPREAD] += rate * (1.25 * abs(error - state[LATE_CENTRE]) - state[LATE_SPREAD])
    if state[BLOCKS] < WARM_UP:
        state[CENTRE], state[SPREAD] = state[LATE_CENTRE], state[LATE_SPREAD]
    state[SPREAD] = max(state[SPREAD], resolution)
    z = min(max((error - state[CENTRE]) / state[SPREAD], -CLIP), CLIP)
    distance = abs(error - state[CENTRE])
    state[LOUD] += max(distance, state[SPREAD]) ** 2 > 12.0 * state[JOLT]
    state[JOLT] = state[JOLT] * (1.0 - pull) + (pull * distance) ** 2
    state[SUM] += z
    state[SQUARES] += z * z
    return bool(state[ROWS] >= BLOCK)


@inlined
def end_block(state: Floats, number: int) -> None:
    shift = state[SUM] / BLOCK
    size = state[SQUARES] / BLOCK - NORMAL_MEAN_SQUARE
    # Errors no louder than the jolt that an outlier gave the fit are only its echo.
    echo = state[LOUD] < 3.0
    state[ROWS] = state[SUM] = state[SQUARES] = state[LOUD] = 0.0
    state[JOLT] *= 1.0 - 1.0 / MEMORY
    state[BLOCKS] += 1.0
    state[QUIET] = max(state[QUIET] - 1.0, 0.0)
    if state[BLOCKS] <= WARM_UP:
        return
    fired = _test(state, shift, size)
    _follow(state, shift, size)
    if fired:
        learning = _is_learning(state, fired, shift, number)
        if not (state[QUIET] or echo or learning):
            for slot in range(EVENTS, STATE_SIZE - 1):
                state[slot] = state[slot + 1]
            state[STATE_SIZE - 1] = number
            state[QUIET] = SETTLED
        state[LAST_FIRED] = number
        for slot in range(QUIET):
            state[slot] = 0.0
        if learning:  # the latest errors can serve at once, so no change slips by in a warm-up
            state[BLOCKS] = WARM_UP
            state[CENTRE], state[SPREAD] = state[LATE_CENTRE], state[LATE_SPREAD]


@inlined
def _test(state: Floats, shift: float, size: float) -> int:
    """Add each test's log-likelihood ratio, and name the test that passed the threshold."""
    doubt = 1.0 + 4.0 / state[BLOCKS]
    shift_variance = doubt * _long_run(state[SHIFT_VARIANCE], 1.0 / BLOCK)
    size_variance = doubt * _long_run(state[SIZE_VARIANCE], NORMAL_SQUARE_VARIANCE / BLOCK)
    # Each is a slope times the distance past a slack. Growth is sought from 0.7 SD of shift
    # and 1.3 times the spread; a fall from about 0.6 times.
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
def _long_run(variance: float, normal: float) -> float:
    """Blocks that vary more than normal ones are also skewed or correlated: allow for it."""
    return max(variance, normal) + 0.7 * max(variance - 1.15 * normal, 0.0)


@inlined
def _follow(state: Floats, shift: float, size: float) -> None:
    """Move the reference. The blocks' own variances allow for heavy tails and correlation."""
    rate = max(1.0 / state[BLOCKS], 1.0 / MEMORY)
    state[CENTRE] += rate * shift * state[SPREAD]
    state[SPREAD] *= math.sqrt(1.0 + rate * size)
    state[SHIFT_VARIANCE] += rate * (min(shift * shift, 1.5) - state[SHIFT_VARIANCE])
    state[SIZE_VARIANCE] += rate * (min(size * size, 1.5) - state[SIZE_VARIANCE])


@inlined
def _is_learning(state: Floats, test: int, shift: float, number: int) -> bool:
    """Errors that shrink are the model at work, unless they drop sharply from a steady level."""
    bias = state[CENTRE] / state[SPREAD]
    shrinking = test == NARROWER or (abs(bias) > 0.3 and -1.2 < shift / bias < 0.0)
    climb = state[test + CLIMB]
    # A fit to all history takes several times its age to get over a change.
    recovering = number < 4.0 * state[LAST_FIRED]
    sharp = climb <= 12.0 and not recovering and state[BLOCKS] > SETTLED + 4.0 * climb
    drastic = climb <= 5.0 if test == NARROWER else abs(shift) > 1.7
    return bool(shrinking and not (sharp or (drastic and state[BLOCKS] > 2 * SETTLED)))
