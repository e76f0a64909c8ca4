"""The per-sample loops of recursive least squares."""

import numpy as np

from rillfit.arrays import Floats, Indices, Slots, inlined, kernel
from rillfit.learners.forgetting import renew_penalty, steady_lead, top_up
from rillfit.learners.horizon import sparse_dot
from rillfit.learners.screen import JUMP, SCALE, judge
from rillfit.learners.traits import METRIC, copy_row
from rillfit.linalg.factor import (
    COUNT,
    RANK,
    ROWS,
    TALLIES,
    WEIGHT,
    absorb,
    fade,
    probe,
    tally,
)
from rillfit.linalg.solutions import (
    ample_spare_rows,
    back_substitute,
    cautious,
    is_young,
    shorten,
    shortest,
    used_columns,
)

PREDICTION, AHEAD, SPREAD, DOF, APPLIED, STEADY, OUTPUTS = range(7)  # rows of `out`

# Past this many dependent columns, the shortest solution costs too much for every sample.
CHEAP_NULLITY = 64


@inlined
def _scatter(row: Floats, starts: Indices, columns: Slots, values: Floats, index: int) -> None:
    for column in range(len(row)):
        row[column] = 0.0
    for entry in range(starts[index], starts[index + 1]):
        row[columns[entry]] = values[entry]


@inlined
def _noise(factor: Floats) -> tuple[float, float, float]:
    """Residual variance at unit weight, its degrees of freedom, and 1 / the mean weight."""
    width = len(factor) - 3
    dof = factor[TALLIES, COUNT] - factor[TALLIES, RANK]
    variance = factor[width, width] / dof if dof >= 1 else np.nan
    return variance, dof, factor[TALLIES, COUNT] / factor[TALLIES, WEIGHT]


@kernel
def _solve_openly(live: Floats, traits: Floats, ring: Floats, young: bool, out: Floats) -> None:
    """Weights for a row that the samples so far leave open, as a prediction would use them."""
    if young or used_columns(live) - live[TALLIES, RANK] > CHEAP_NULLITY:
        cautious(live, int(traits[METRIC, 0] == 0.0), out)
    else:
        shortest(live, traits[METRIC], out)
        if len(ring):  # only for such a row does it matter which solutions the ring holds
            shorten(live, traits[METRIC], ring)


@kernel
def learn_rows(
    factors: Floats, traits: Floats, ring: Floats,
    screen_state: Floats, screen_record: Floats, screen_held: Floats,
    starts: Indices, columns: Slots, values: Floats, targets: Floats, weights: Floats,
    out: Floats, begin: int, seen: int, decay: float, unscreened: int,
    guarded: bool, intercept: bool,
) -> tuple[int, bool]:  # fmt: skip
    """Learn rows from `begin` on; returns where it stopped, and whether the screen stopped it.

    factors[0] predicts. Under forgetting the last factor is the one that does not forget.
    `unscreened` is the factor that takes rejected rows too, or -1 with no screening.
    """
    live = factors[0]
    width = len(live) - 3
    row, work, solution = np.empty(width + 1), np.empty(width + 1), np.empty(width)
    for index in range(begin, len(targets)):
        _scatter(row, starts, columns, values, index)
        row[width] = target = targets[index]
        given = weight = weights[index]
        variance, dof, unit = _noise(live)
        spare = live[TALLIES, ROWS] - live[TALLIES, RANK]
        young = guarded and spare < ample_spare_rows(width) and is_young(live)
        # At full rank, learning a row yields its prediction on the way.
        fused = live[TALLIES, RANK] == width and not young and unscreened < 0 and weight > 0.0
        prediction, leverage, novel = np.nan, np.nan, False
        if not fused and live[TALLIES, ROWS] > 0:
            copy_row(row, work, traits, True)
            prediction, leverage, novel = probe(live, work)
            if young or novel:
                _solve_openly(live, traits, ring, young, solution)
                prediction = sparse_dot(solution, starts, columns, values, index)
        steady = np.nan
        if decay < 1.0:
            copy_row(row, work, traits, False)
            steady = probe(factors[-1], work)[0]
            steady += steady_lead(live, factors[-1], traits, row, seen + index, work)
        due, vouched = False, unscreened < 0 or screen_state[SCALE] > 0.0
        if unscreened >= 0 and weight > 0.0:
            share, due = judge(
                screen_state, screen_record, screen_held, live, row, weight,
                target - prediction, leverage, novel, intercept,
            )  # fmt: skip
            weight *= share
        for which in range(len(factors)):
            factor = factors[which]
            forgets = decay < 1.0 and which < len(factors) - 1
            if forgets:
                fade(factor, decay)
            applied = given if which == unscreened else weight
            if applied > 0.0:
                copy_row(row, work, traits, which == 0)
                error, reach = absorb(factor, work, applied)
                tally(factor, applied)
                if fused and which == 0 and factor[TALLIES, ROWS] > 1:
                    prediction, leverage = target - error, reach
            if forgets:
                top_up(factor, factors[-1], traits, which == 0, work)
        if decay < 1.0:
            renew_penalty(live, traits, decay, seen + index, work)
        out[PREDICTION, index] = out[AHEAD, index] = prediction
        out[SPREAD, index] = np.nan if young else np.sqrt(variance * (unit + leverage))
        out[DOF, index], out[APPLIED, index] = dof, weight * vouched
        out[STEADY, index] = (steady if decay < 1.0 else prediction) - screen_state[JUMP]
        if len(ring):
            past = ring[(seen + index) % len(ring)]
            ahead = sparse_dot(past, starts, columns, values, index)
            out[AHEAD, index] = ahead if seen + index >= len(ring) else np.nan
            if guarded and is_young(live):
                cautious(live, int(intercept), past)
            else:
                back_substitute(live, width, past)
        if due:
            return index + 1, True
    return len(targets), False


@kernel
def predict_rows(
    factor: Floats, traits: Floats, weights: Floats, starts: Indices, columns: Slots, values: Floats
) -> tuple[Floats, Floats, float]:
    """x·weights, its standard error as a prediction, and the degrees of freedom of that."""
    count = len(starts) - 1
    predictions, spreads = np.empty(count), np.empty(count)
    row = np.empty(len(weights) + 1)
    variance, dof, unit = _noise(factor)
    for index in range(count):
        predictions[index] = sparse_dot(weights, starts, columns, values, index)
        _scatter(row, starts, columns, values, index)
        copy_row(row, row, traits, True)
        spreads[index] = np.sqrt(variance * (unit + probe(factor, row)[1]))
    return predictions, spreads, dof
