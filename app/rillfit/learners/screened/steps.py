"""Judging one row: by its error against a running median of errors, and by its features."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.compiled import inlined, shared, uncounted
from rillfit.fits.robust.core import NORMAL_MEDIAN
from rillfit.learners.rows import Examples, Row, row_of
from rillfit.learners.stepwise import Assessment, assess, learn_row, write_weights
from rillfit.limits import MAGNITUDE
from rillfit.linalg.factor import faded
from rillfit.scoring.outcome import SLOW_ROWS, Outcome
from rillfit.state import Record, Records

# In standard errors. Lower bounds keep out more outliers, and lose more sound rows.
FULL_WEIGHT, NO_WEIGHT = 2.5, 4.0
SCALE_STEP = 1.02  # a larger step follows the noise sooner, and jitters more
# Runs of rows that show a real change. Shorter ones follow it sooner, and let bursts of faults in.
MOST_STRIKES, FEWEST_EXCUSED = 12, 4
BULK, SHOULDER, SKEW_MEMORY = 1.0, 2.0, 2000.0  # in standard errors, and in rows
LOPSIDED = 2.5  # in SDs of a count. Less finds skew sooner, and takes more faults for it.
# More keeps more of a long tail, and lets in larger faults.
STRETCH_STEP, MOST_STRETCH = 0.3, 6.0


class Noise(Record):
    scale: float  # of the errors, at unit weight; 0 until the first review
    jump: float  # the fading sum of the level's shifts
    excused: float  # the run of rows whose only fault was an odd feature
    run: float  # of rows that lost weight with errors of one sign, which it has too
    bulk: float  # a fading count of small errors
    bulk_lean: float  # how many more of those were positive than negative
    shoulders: float  # the same, of fairly large errors
    shoulder_lean: float
    stretch: float  # the logarithm of what the bounds are multiplied by, for a skewed tail


class Evidence(Record):
    """Of the rows in which one column is not zero."""

    accepted: float
    surprise: float  # the first accepted row's error
    average: float  # this and the next are of the accepted values
    variance: float
    strikes: float  # the run of rejections
    log_errors: float  # summed over that run
    overturned: float  # the error that showed the column's weight to have changed


class Screen(NamedTuple):
    noise: Noise
    columns: Records[Evidence]
    nudges: bool  # the learner follows drift, and falls further behind with each row that it misses


@uncounted
def screen_rows(
    screen: Screen, inner: object, examples: Examples, outcomes: Records[Outcome], trail: Floats
) -> tuple[int, bool]:
    """Learn rows until one overturns a column; returns how many, and whether one did."""
    for index in range(len(examples.targets)):
        row, outcome = row_of(examples, index), outcomes[index]
        vouched, share, overturned = screen.noise.scale > 0.0, 1.0, False
        learned, weight = row, row.weight
        if row.weight > 0.0:
            fit = assess(inner, row)
            share, overturned = _judge(screen, row, fit)
            weight = share * row.weight
            if screen.nudges and _continues_a_run(screen, row, fit.prediction, share):
                learned, weight = _clipped(screen.noise, row, fit.prediction), row.weight
        learn_row(inner, learned, weight, outcome)
        outcome.weight, outcome.rejected = share * row.weight * vouched, share == 0.0
        outcome.slow -= screen.noise.jump
        if len(trail):
            write_weights(inner, trail[index])
        if overturned:
            return index + 1, True
    return len(examples.targets), False


@shared
def _judge(screen: Screen, row: Row, fit: Assessment) -> tuple[float, bool]:
    """The share of its weight that a row keeps, and whether it overturns a column.

    The share falls from 1 to 0 as the studentised error goes from FULL_WEIGHT to NO_WEIGHT, as
    in a redescending M-estimator (Hampel 1974). The scale steps toward the errors' median.
    """
    noise, error, weight = screen.noise, row.target - fit.prediction, row.weight
    noise.jump *= (1.0 - 1.0 / SLOW_ROWS) * (abs(noise.jump) > 1e-100)
    if noise.scale == 0.0 or not np.isfinite(error):
        return 1.0, False
    scale = max(noise.scale, 1e-9 * abs(row.target) * np.sqrt(weight))
    # Leverage excuses little, or a wild feature value would excuse its own error.
    size = abs(error) * np.sqrt(weight / (1.0 + min(fit.leverage * weight, 1.0)))
    stretched = size / scale
    if noise.stretch and stretched > FULL_WEIGHT and not _strays(screen.columns, row):
        stretched *= np.exp(-noise.stretch)
    share = min(max((NO_WEIGHT - stretched) / (NO_WEIGHT - FULL_WEIGHT), 0.0), 1.0)
    oddness = abs(error) / np.sqrt(fit.target_variance) if share < 1.0 else 0.0
    if fit.novel:  # nothing is known of a new level, but that it is unlikely to dwarf the others
        share = 1.0 if share > 0.0 or oddness < FULL_WEIGHT else 0.0
    else:
        above = size > NORMAL_MEDIAN * scale
        noise.scale = max(scale * SCALE_STEP if above else scale / SCALE_STEP, 1e-100)
        _follow_skew(noise, np.sign(error) * size / scale, 0.0 < share < 1.0)
    # A wild value would flatten its own slope and then pass for sound, so it takes a run of
    # them, with errors that their leverage explains, to show that a feature has left its range.
    explained = abs(error) < NO_WEIGHT * scale * np.sqrt(1.0 / weight + fit.leverage)
    excused = explained and (share == 0.0 or _strays(screen.columns, row))
    noise.excused = noise.excused + 1.0 if excused else 0.0
    if noise.excused >= FEWEST_EXCUSED:
        share = 1.0
    elif excused and share > 0.0:
        return 0.0, False
    overturned = False
    for entry in range(len(row.values)):
        column, value = screen.columns[row.columns[entry]], row.values[entry]
        if value != 0.0 and share > 0.0:
            _accept(column, value, error)
        elif value != 0.0 and _strike(column, error, size, oddness):
            column.overturned, overturned = error, True
    return share, overturned


@inlined
def _follow_skew(noise: Noise, error: float, on_the_edge: bool) -> None:
    """Faults leave the sound errors symmetric. With a skewed tail, one shoulder is the fuller and
    the bulk leans the other way. The bounds then move out while rows keep falling between them.
    """
    keep, side = 1.0 - 1.0 / SKEW_MEMORY, np.sign(error)
    in_bulk, in_shoulder = abs(error) < BULK, SHOULDER < abs(error) < NO_WEIGHT
    noise.bulk = faded(noise.bulk, keep) + in_bulk
    noise.bulk_lean = faded(noise.bulk_lean, keep) + in_bulk * side
    noise.shoulders = faded(noise.shoulders, keep) + in_shoulder
    noise.shoulder_lean = faded(noise.shoulder_lean, keep) + in_shoulder * side
    skewed = (
        noise.bulk_lean * noise.shoulder_lean < 0.0
        and noise.bulk_lean**2 > LOPSIDED**2 * noise.bulk
        and noise.shoulder_lean**2 > LOPSIDED**2 * noise.shoulders
    )
    step = STRETCH_STEP * on_the_edge - 0.1 / SKEW_MEMORY if skewed else -2.0 / SKEW_MEMORY
    noise.stretch = min(max(noise.stretch + step, 0.0), np.log(MOST_STRETCH))


@inlined
def _continues_a_run(screen: Screen, row: Row, prediction: float, share: float) -> bool:
    noise, error = screen.noise, row.target - prediction
    continues = share < 1.0 and noise.run * error > 0.0
    noise.run = (noise.run if continues else 0.0) + (np.sign(error) if share < 1.0 else 0.0)
    return continues and not _strays(screen.columns, row)


@inlined
def _clipped(noise: Noise, row: Row, prediction: float) -> Row:
    """With its error clipped (Huber 1964), at a bound that doubles as the run goes on."""
    bound = FULL_WEIGHT * noise.scale / np.sqrt(row.weight) * 2.0 ** (abs(noise.run) - 2.0)
    target = prediction + min(max(row.target - prediction, -bound), bound)
    target = min(max(target, -MAGNITUDE), MAGNITUDE)
    return Row(row.columns, row.values, target, row.weight, row.time)


@inlined
def far_out(count: float) -> float:
    """In standard deviations, which from few values are often far too small."""
    return 6.0 + 100.0 / count


@shared
def _strays(columns: Records[Evidence], row: Row) -> bool:
    strays = False
    for entry in range(len(row.values)):
        column, value = columns[row.columns[entry]], row.values[entry]
        if value != 0.0 and column.variance > 1e-24 * column.average**2:
            most = far_out(column.accepted) ** 2 * column.variance
            strays |= (value - column.average) ** 2 > most
    return strays


@inlined
def _accept(column: Evidence, value: float, error: float) -> None:
    if column.accepted == 0.0:
        column.surprise = error
    column.accepted += 1.0
    column.strikes = column.log_errors = 0.0
    rate, gap = 1.0 / column.accepted, value - column.average
    column.average += rate * gap
    column.variance = (1.0 - rate) * (column.variance + rate * gap * gap)


@inlined
def _strike(column: Evidence, error: float, size: float, oddness: float) -> bool:
    """Count a rejection against a column; true if that overturns it."""
    column.strikes += 1.0
    column.log_errors += np.log(size)
    if column.accepted == 1.0 and abs(column.surprise + error) < abs(column.surprise):
        return True  # of two rows that disagree, believe the less surprising
    # The odder a claim, the more rows must make it; and the last must be typical of them.
    patience = min(max(column.accepted, 1.0 + np.log10(max(oddness, 1.0))), MOST_STRIKES - 1)
    typical = np.exp(column.log_errors / column.strikes)
    return bool(column.strikes > patience and size < 2.0 * typical)
