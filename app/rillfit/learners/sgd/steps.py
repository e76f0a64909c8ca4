"""One row of stochastic gradient descent.

No gain suits both a drifting stream and a steady one, so a few weight vectors, the experts, learn
side by side at different gains. The model is their mixture, by recent error.
"""

import math
from typing import NamedTuple

from rillfit.arrays import Design, Floats
from rillfit.compiled import inlined, uncounted
from rillfit.learners.mixer import Mixer, reweigh
from rillfit.learners.rows import Row, features_of
from rillfit.learners.sgd.columns import (
    EXPERTS,
    Listed,
    SgdColumn,
    count_value,
    keep_common,
    list_row,
    standardise,
)
from rillfit.learners.stepwise import Assessment, assess, learn_row, write_weights
from rillfit.scoring.outcome import Outcome
from rillfit.state import Record, Records

# Expert k has the gain FLOORS[k] + DECAYING[k] / (rows that had the column).
FLOORS = (0.0, 1 / 256, 1 / 16, 1.0)
DECAYING = (2.0, 8.0, 16.0, 16.0)
# A shorter memory or a sharper mix changes experts sooner, and more often by chance.
LOSS_MEMORY, SHARPNESS = 300.0, 0.7
SIZE_MEMORY = 32.0  # rows behind the usual error
FAMILIAR = 10.0  # rows, before which a column's large error is no sign of an outlier
LARGEST_STEP = 1e150


class Totals(Record):
    rows: float
    weight: float
    usual_error: float
    listed: int


class SgdStep(NamedTuple):
    totals: Totals
    targets: SgdColumn
    columns: Records[SgdColumn]
    listing: Records[Listed]
    mixer: Mixer
    errors: Floats  # room for one number an expert
    first: int  # the first column that is not the intercept
    rate: float  # 0 for the adaptive step
    ridge: float
    forgetting: float  # the least novelty of any column
    agility: float  # scales the floors: chasing the newest rows hurts far ahead


@inlined
def _mixed(shares: Floats, values: Floats) -> float:
    total = 0.0
    for expert in range(EXPERTS):
        total += shares[expert] * values[expert]
    return total


@inlined
def _predict(sgd: SgdStep, row: Row) -> float:
    """The mixture's prediction. Each expert's own is left in `errors`."""
    sgd.errors[:] = 0.0
    for entry in range(len(row.values)):
        weights = sgd.columns[row.columns[entry]].weights
        for expert in range(EXPERTS):
            sgd.errors[expert] += weights[expert] * row.values[entry]
    return _mixed(sgd.mixer.shares, sgd.errors)


@inlined
def _plain_step(sgd: SgdStep, listing: Records[Listed], weight: float) -> None:
    """w += rate · weight · error · x (Widrow and Hoff 1960)."""
    step = sgd.rate * weight * sgd.errors[0]
    if not abs(step) < LARGEST_STEP:
        return
    sgd.columns[0].weights[0] += sgd.first * step
    for place in range(len(listing)):
        listed = listing[place]
        weights = sgd.columns[listed.column].weights
        weights[0] += step * listed.value
        weights[0] /= 1.0 + sgd.rate * sgd.ridge * listed.novelty


@inlined
def _adaptive_step(sgd: SgdStep, listing: Records[Listed], weight: float) -> None:
    """Normalised LMS (Nagumo and Noda 1967) on the columns z = (x − centre) / scale:

        wⱼ += gainⱼ · zⱼ / scaleⱼ · error / (1 / weight + Σ gain · z²)

    A column pays 1/count of the ridge penalty each time that it moves.
    """
    rows, first = sgd.totals.rows, sgd.first
    intercept_novelty = first * max(1.0 / rows, sgd.forgetting)
    norm, novel_norm, longest = float(first), intercept_novelty, 1.0
    for place in range(len(listing)):
        listed = listing[place]
        listed.novelty = max(listed.novelty, sgd.forgetting)
        square = listed.direction * (listed.value - listed.centre)
        norm += square
        novel_norm += square * listed.novelty
        longest = max(longest, abs(listed.direction))
    penalty = sgd.ridge * rows / sgd.totals.weight
    # The first row has only the intercept to explain it, and must leave no trace of an offset.
    slack = 1.0 / weight if rows > 1.0 or not first else 0.0
    for expert in range(EXPERTS):
        floor = sgd.agility * FLOORS[expert]
        damping = 1.0 / (slack + floor * norm + DECAYING[expert] * novel_norm)
        step = damping * sgd.errors[expert]
        if not abs(step) * longest < LARGEST_STEP:
            continue
        offset = step * (floor + DECAYING[expert] * intercept_novelty)
        for place in range(len(listing)):
            listed = listing[place]
            weights = sgd.columns[listed.column].weights
            gain = floor + DECAYING[expert] * listed.novelty
            change = gain * step * listed.direction
            if sgd.ridge:
                pull = gain * damping * penalty * listed.novelty * listed.precision / weight
                change -= (weights[expert] + change) * (1.0 - 1.0 / (1.0 + pull))
            weights[expert] += change
            offset -= change * listed.centre
        sgd.columns[0].weights[expert] += first * offset


@inlined
def _mix(sgd: SgdStep, weight: float) -> None:
    """An expert's loss is its absolute error, relative to the usual error and to the others'."""
    unit, losses = sgd.totals.usual_error + 1e-300, sgd.errors
    for expert in range(EXPERTS):
        unit += abs(sgd.errors[expert]) / EXPERTS
    for expert in range(EXPERTS):
        losses[expert] = SHARPNESS * weight * abs(sgd.errors[expert]) / unit
    reweigh(sgd.mixer, losses, 1.0 - 1.0 / LOSS_MEMORY, math.inf)


@assess.register(SgdStep)
def _assess(sgd: SgdStep, row: Row) -> Assessment:
    fewest = sgd.totals.rows
    for entry in range(sgd.first, len(row.values)):
        column = sgd.columns[row.columns[entry]]
        if row.values[entry] != 0.0 and not column.muted:
            fewest = min(fewest, column.count)
    prediction = _predict(sgd, row) if sgd.totals.rows else math.nan
    return Assessment(prediction, 0.0, fewest < FAMILIAR, sgd.targets.variance)


@learn_row.register(SgdStep)
def _learn_row(sgd: SgdStep, row: Row, weight: float, outcome: Outcome) -> None:
    totals, prediction = sgd.totals, _predict(sgd, row)
    outcome.prediction = outcome.ahead = prediction if totals.rows else math.nan
    outcome.spread = outcome.dof = math.nan
    outcome.slow, outcome.weight = sgd.errors[0], weight
    if not (weight > 0.0 and len(sgd.columns)):
        return
    features = Row(row.columns[sgd.first :], row.values[sgd.first :], row.target, weight, row.time)
    listing = sgd.listing[: list_row(sgd.columns, sgd.listing, totals.listed, features)]
    for place in range(len(listing)):
        column = sgd.columns[listing[place].column]
        standardise(listing[place], column, totals.rows, totals.rows >= sgd.first)
    totals.rows += 1.0
    totals.weight += weight
    count_value(sgd.targets, row.target)
    for expert in range(EXPERTS):
        sgd.errors[expert] = row.target - sgd.errors[expert]
    if sgd.rate:
        _plain_step(sgd, listing, weight)
    else:
        relative = weight * totals.rows / totals.weight
        _adaptive_step(sgd, listing, relative)
        _mix(sgd, min(relative, 1.0))
    error = abs(row.target - prediction)
    if totals.rows > 1.0 and error < LARGEST_STEP:
        rate = max(2.0 / totals.rows, 1.0 / SIZE_MEMORY)
        totals.usual_error += rate * (error - totals.usual_error)
    centring = sgd.first > 0 and not sgd.rate
    totals.listed = keep_common(sgd.columns, listing, totals.rows / 2 if centring else math.inf)


@write_weights.register(SgdStep)
def _write_weights(sgd: SgdStep, out: Floats) -> None:
    for column in range(len(out)):
        out[column] = _mixed(sgd.mixer.shares, sgd.columns[column].weights)


@uncounted
def predict_rows(columns: Records[SgdColumn], shares: Floats, design: Design, out: Floats) -> None:
    for index in range(len(out)):
        row, out[index] = features_of(design, index), 0.0
        for entry in range(len(row.values)):
            out[index] += _mixed(shares, columns[row.columns[entry]].weights) * row.values[entry]
