"""The loop of stochastic gradient descent.

The adaptive step is normalised LMS on standardised columns z = (x - centre) / scale:

    w_j += gain_j * z_j / scale_j * error / (1 + sum(gain * z^2))

No gain suits both a drifting stream and a steady one, so a few weight vectors learn side by
side at different gains, and the model is their mixture, by recent error.
"""

import math

import numpy as np

from rillfit.arrays import Floats, Indices, Slots, inlined, kernel
from rillfit.learners.horizon import sparse_dot

# Learner k has gain FLOORS[k] + DECAYING[k] / (rows that had the column).
FLOORS = (0.0, 1 / 256, 1 / 16, 1.0)
DECAYING = (2.0, 8.0, 16.0, 16.0)
LEARNERS = len(FLOORS)
LOSS_MEMORY = 300.0
SHARPNESS = 0.7
SIZE_MEMORY = 32.0
LARGEST_STEP = 1e150
SMALLEST_VARIANCE = 1e-140

# Robust learning: in mean absolute errors, in standard deviations, and in rows.
OUTLYING_ERROR = 4.0
OUTLYING_VALUE = 6.0
FAMILIAR = 10.0
LONGEST_REJECTION = 6.0
PROBATION = 400.0

# A column's row of `table`: one weight for each learner, then statistics of its non-zeros.
COUNT, MEAN, VARIANCE, LAST, PLACE, MUTED, TABLE_SIZE = range(LEARNERS, LEARNERS + 7)
# A row of `active`, which lists the columns that the step will move.
COLUMN, VALUE, CENTRE, DIRECTION, PRECISION, NOVELTY, ACTIVE_SIZE = range(7)
# `state`: a few numbers, then runs with one number for each learner.
SEEN, ROWS, TOTAL_WEIGHT, SKIPPED, LISTED, ERROR_SIZE, STREAK = range(7)
SHARE, LOSS, ERROR, STATE_SIZE = range(7, 7 + 4 * LEARNERS, LEARNERS)
PREDICTION, AHEAD, SPREAD, WEIGHT, STEADY = range(5)


@kernel
def learn_rows(
    state: Floats,
    table: Floats,
    common: Floats,
    ring: Floats,
    starts: Indices,
    columns: Slots,
    values: Floats,
    targets: Floats,
    weights: Floats,
    out: Floats,
    first: int,
    rate: float,
    ridge: float,
    forgetting: float,
    robust: bool,
) -> Floats:
    """Learn rows, and return the columns that are now common.

    `first` is the first column that is not the intercept; a `rate` of 0 means adaptive.
    """
    active = _list_common(state, table, common, len(values))
    # Chasing the newest rows helps one step ahead, and hurts far ahead.
    agility = 1.0 / max(len(ring), 1)
    for row in range(len(targets)):
        prediction = _predict(state, table, starts, columns, values, row)
        out[PREDICTION, row] = prediction if state[ROWS] else math.nan
        out[STEADY, row] = state[ERROR]
        out[SPREAD, row] = math.nan
        out[WEIGHT, row] = 0.0
        if weights[row] > 0.0:
            _list_columns(state, table, active, starts, columns, values, row, first)
            newest, farthest = _standardise(state, table, active, first)
            error = abs(targets[row] - prediction)
            if not (robust and _rejects(state, error, newest, farthest)):
                state[ROWS] += 1.0
                state[TOTAL_WEIGHT] += weights[row]
                for k in range(LEARNERS):
                    state[ERROR + k] = targets[row] - state[ERROR + k]
                if rate:
                    _plain_step(state, table, active, first, rate, weights[row], ridge)
                else:
                    weight = weights[row] * state[ROWS] / state[TOTAL_WEIGHT]
                    _adaptive_step(state, table, active, first, weight, ridge, forgetting, agility)
                    _mix(state, min(weight, 1.0))
                _count_values(state, table, active, robust and not state[STREAK])
                out[WEIGHT, row] = weights[row]
            else:
                error = min(error, 2.5 * state[ERROR_SIZE])
            _follow_errors(state, error)
            _keep_common(state, table, active, first > 0 and not rate)
        if len(ring):
            past = ring[int(state[SEEN]) % len(ring)]
            ahead = sparse_dot(past, starts, columns, values, row)
            out[AHEAD, row] = ahead if state[SEEN] >= len(ring) else math.nan
            for column in range(len(past)):
                past[column] = _mixed(state, table, column)
        state[SEEN] += 1.0
    common = np.empty(int(state[LISTED]))
    for place in range(len(common)):
        common[place] = active[place, COLUMN]
    return common


@kernel
def predict_rows(
    state: Floats, table: Floats, starts: Indices, columns: Slots, values: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        out[row] = 0.0
        for entry in range(starts[row], starts[row + 1]):
            out[row] += _mixed(state, table, columns[entry]) * values[entry]


@inlined
def _mixed(state: Floats, table: Floats, column: int) -> float:
    weight = 0.0
    for k in range(LEARNERS):
        weight += state[SHARE + k] * table[column, k]
    return weight


@inlined
def _predict(
    state: Floats, table: Floats, starts: Indices, columns: Slots, values: Floats, row: int
) -> float:
    """The mixture's prediction. Each learner's own is left in its ERROR."""
    for k in range(LEARNERS):
        state[ERROR + k] = 0.0
    for entry in range(starts[row], starts[row + 1]):
        for k in range(LEARNERS):
            state[ERROR + k] += table[columns[entry], k] * values[entry]
    prediction = 0.0
    for k in range(LEARNERS):
        prediction += state[SHARE + k] * state[ERROR + k]
    return prediction


@inlined
def _list_common(state: Floats, table: Floats, common: Floats, entries: int) -> Floats:
    active = np.empty((min(len(common) + entries, len(table)) + 1, ACTIVE_SIZE))
    state[LISTED] = min(len(common), len(active))
    for place in range(int(state[LISTED])):
        active[place, COLUMN] = min(max(int(common[place]), 0), len(table) - 1)
        active[place, VALUE] = 0.0
    return active


@inlined
def _list_columns(
    state: Floats,
    table: Floats,
    active: Floats,
    starts: Indices,
    columns: Slots,
    values: Floats,
    row: int,
    first: int,
) -> None:
    """Add the row's non-zeros to the common columns, which are listed already as zeros."""
    listed = int(state[LISTED])
    for entry in range(starts[row] + first, starts[row + 1]):
        if values[entry] != 0.0 and not table[columns[entry], MUTED]:
            place = int(table[columns[entry], PLACE]) - 1
            if not 0 <= place < listed:
                place = min(listed, len(active) - 1)
                listed = place + 1
            active[place, COLUMN], active[place, VALUE] = columns[entry], values[entry]
    state[LISTED] = listed


@inlined
def _keep_common(state: Floats, table: Floats, active: Floats, centring: bool) -> None:
    """Columns in over half of all rows stay listed: a centred column moves even when absent."""
    kept = 0
    for place in range(int(state[LISTED])):
        column = int(active[place, COLUMN])
        table[column, PLACE] = 0.0
        if centring and 2.0 * table[column, COUNT] > state[ROWS]:
            active[kept, COLUMN], active[kept, VALUE] = column, 0.0
            kept += 1
            table[column, PLACE] = kept
    state[LISTED] = kept


@inlined
def _standardise(state: Floats, table: Floats, active: Floats, first: int) -> tuple[float, float]:
    """Scale by earlier rows alone, so that an unusual value takes the blame for its error.

    Returns the smallest count among the columns, and the largest squared standard score.
    """
    newest, farthest, per_row = state[ROWS], 0.0, 1.0 / max(state[ROWS], 1.0)
    for place in range(int(state[LISTED])):
        column, value = int(active[place, COLUMN]), active[place, VALUE]
        count, mean = table[column, COUNT], table[column, MEAN]
        centre, variance = 0.0, table[column, VARIANCE] + mean * mean
        if table[column, PLACE]:
            absent = (state[ROWS] - count) * per_row
            centre = mean - absent * mean
            variance = (1.0 - absent) * (table[column, VARIANCE] + absent * mean * mean)
        elif count < 3.0:
            # Two values say little of a scale, but a 1 is most likely a level of a category.
            variance = 1.0 if value == 1.0 and state[ROWS] >= first else 0.0
        else:
            # Too small a scale does lasting harm, so one from few values is taken larger.
            variance += 20.0 * table[column, VARIANCE] / count
        precision = 1.0 / variance if variance > SMALLEST_VARIANCE else 0.0
        active[place, CENTRE], active[place, PRECISION] = centre, precision
        active[place, DIRECTION] = (value - centre) * precision
        active[place, NOVELTY] = 1.0 / (count + 1.0)
        newest = min(newest, count)
        farthest = max(farthest, (value - centre) * active[place, DIRECTION])
    return newest, farthest


@inlined
def _rejects(state: Floats, error: float, newest: float, farthest: float) -> bool:
    """An outlier is rejected, but a long run of them is a change, and is learned."""
    outlying = error > OUTLYING_ERROR * state[ERROR_SIZE] or farthest > OUTLYING_VALUE**2
    state[STREAK] = state[STREAK] + 1.0 if outlying and newest >= FAMILIAR else 0.0
    return bool(0.0 < state[STREAK] <= LONGEST_REJECTION)


@inlined
def _plain_step(
    state: Floats,
    table: Floats,
    active: Floats,
    first: int,
    rate: float,
    weight: float,
    ridge: float,
) -> None:
    step = rate * weight * state[ERROR]
    if not abs(step) < LARGEST_STEP:
        state[SKIPPED] += 1.0
        return
    table[0, 0] += first * step
    penalty = rate * ridge
    for place in range(int(state[LISTED])):
        column = int(active[place, COLUMN])
        table[column, 0] += step * active[place, VALUE]
        table[column, 0] /= 1.0 + penalty * active[place, NOVELTY]


@inlined
def _adaptive_step(
    state: Floats,
    table: Floats,
    active: Floats,
    first: int,
    weight: float,
    ridge: float,
    forgetting: float,
    agility: float,
) -> None:
    """A column pays 1/count of the ridge penalty each time that it moves."""
    intercept_novelty = first * max(1.0 / state[ROWS], forgetting)
    norm, novel_norm, longest = float(first), intercept_novelty, 1.0
    for place in range(int(state[LISTED])):
        active[place, NOVELTY] = max(active[place, NOVELTY], forgetting)
        square = active[place, DIRECTION] * (active[place, VALUE] - active[place, CENTRE])
        norm += square
        novel_norm += square * active[place, NOVELTY]
        longest = max(longest, abs(active[place, DIRECTION]))
    penalty = ridge * state[ROWS] / state[TOTAL_WEIGHT]
    # The first row has only the intercept to explain it, and must leave no trace of an offset.
    slack = 1.0 / weight if state[ROWS] > 1.0 or not first else 0.0
    skipped = False
    for k in range(LEARNERS):
        floor = agility * FLOORS[k]
        damping = 1.0 / (slack + floor * norm + DECAYING[k] * novel_norm)
        step = damping * state[ERROR + k]
        if not abs(step) * longest < LARGEST_STEP:
            skipped = True
            continue
        offset = step * (floor + DECAYING[k] * intercept_novelty)
        for place in range(int(state[LISTED])):
            column, novelty = int(active[place, COLUMN]), active[place, NOVELTY]
            gain = floor + DECAYING[k] * novelty
            change = gain * step * active[place, DIRECTION]
            if ridge:
                pull = gain * damping * penalty * novelty * active[place, PRECISION] / weight
                change -= (table[column, k] + change) * (1.0 - 1.0 / (1.0 + pull))
            table[column, k] += change
            offset -= change * active[place, CENTRE]
        table[0, k] += first * offset
    state[SKIPPED] += skipped


@inlined
def _mix(state: Floats, weight: float) -> None:
    """Exponential weights on recent errors, each relative to the usual error and the others."""
    unit = state[ERROR_SIZE] + 1e-300
    for k in range(LEARNERS):
        unit += abs(state[ERROR + k]) / LEARNERS
    least, total = math.inf, 0.0
    for k in range(LEARNERS):
        state[LOSS + k] *= 1.0 - 1.0 / LOSS_MEMORY
        state[LOSS + k] += weight * abs(state[ERROR + k]) / unit
        least = min(least, state[LOSS + k])
    for k in range(LEARNERS):
        state[SHARE + k] = math.exp(SHARPNESS * (least - state[LOSS + k]))
        total += state[SHARE + k]
    for k in range(LEARNERS):
        state[SHARE + k] /= total


@inlined
def _follow_errors(state: Floats, error: float) -> None:
    if state[ROWS] > 1.0 and error < LARGEST_STEP:
        rate = max(2.0 / state[ROWS], 1.0 / SIZE_MEMORY)
        state[ERROR_SIZE] += rate * (error - state[ERROR_SIZE])


@inlined
def _count_values(state: Floats, table: Floats, active: Floats, wary: bool) -> None:
    """Wary statistics clip new values, and at first forget quickly, to shed early outliers."""
    for place in range(int(state[LISTED])):
        if active[place, VALUE] != 0.0:
            column = int(active[place, COLUMN])
            table[column, COUNT] += 1.0
            rate = 1.0 / table[column, COUNT]
            deviation = active[place, VALUE] - table[column, MEAN]
            # A repeated value would shrink the scale to nothing.
            varying = active[place, VALUE] != table[column, LAST] and table[column, VARIANCE] > 0.0
            table[column, LAST] = active[place, VALUE]
            if wary and varying and FAMILIAR < table[column, COUNT] < PROBATION:
                rate, reach = max(rate, 1.0 / 12.0), 2.0 * math.sqrt(table[column, VARIANCE])
                deviation = min(max(deviation, -reach), reach)
            table[column, MEAN] += rate * deviation
            table[column, VARIANCE] += rate * deviation * deviation
            table[column, VARIANCE] *= 1.0 - rate
