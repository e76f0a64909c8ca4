"""One row of recursive least squares, in the QR form (Gentleman 1973; Miller 1992, AS 274)."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Design, Floats
from rillfit.compiled import inlined, shared, uncounted
from rillfit.learners.rows import Examples, Row, dot, features_of, row_of
from rillfit.linalg import solutions
from rillfit.linalg.factor import Factor, absorb, count_row, fade, probe
from rillfit.scoring.outcome import Outcome
from rillfit.state import Records

# Past this many dependent columns, the shortest solution costs too much for every sample.
CHEAP_NULLITY = 64


class LiveFit(NamedTuple):
    """A factor, and how its weights are read from it."""

    factor: Factor
    active: Floats  # this and the next are as in `PerColumn`
    metric: Floats
    intercept: bool
    guarded: bool  # while the model is young, its weights are cautious ones
    work: Floats  # room for a row of [x y]


@inlined
def spread_out(row: Row, work: Floats) -> Floats:
    solutions.clear(work)
    for entry in range(len(row.values)):
        work[row.columns[entry]] = row.values[entry]
    work[-1] = row.target
    return work


@inlined
def _masked(work: Floats, active: Floats) -> Floats:
    for column in range(len(active)):
        work[column] *= active[column]
    return work


@inlined
def _noise(factor: Factor) -> tuple[float, float, float]:
    """Residual variance at unit weight, its degrees of freedom, and 1 / the mean weight."""
    dof = factor.tally.count - factor.tally.rank
    variance = factor.upper[-1, -1] / dof if dof >= 1 else np.nan
    return variance, dof, factor.tally.count / factor.tally.weight


@inlined
def is_young(fit: LiveFit) -> bool:
    spare, width = fit.factor.tally.rows - fit.factor.tally.rank, len(fit.work) - 1
    few = fit.guarded and spare < solutions.ample_spare_rows(width)
    return few and solutions.is_young(fit.factor)


@shared
def predict_row(fit: LiveFit, row: Row, young: bool) -> tuple[float, float, bool]:
    """As `probe`. A row that the samples leave open gets the weights that /predict would use."""
    factor, weights = fit.factor, fit.work[:-1]
    if factor.tally.rows == 0:
        return np.nan, np.nan, False
    prediction, leverage, novel = probe(factor, _masked(spread_out(row, fit.work), fit.active))
    if not (young or novel):
        return prediction, leverage, novel
    if young or solutions.count_nulls(factor) > CHEAP_NULLITY:
        solutions.write_cautious(factor, int(fit.intercept), weights)
    else:
        solutions.write_shortest(factor, fit.metric, weights)
    return dot(weights, row), leverage, novel


@inlined
def add_row(factor: Factor, work: Floats, weight: float, decay: float) -> tuple[float, float]:
    """Fade a factor, and add the row that `work` holds; returns what `absorb` does."""
    if decay < 1.0:
        fade(factor, decay)
    if not weight > 0.0:
        return np.nan, np.nan
    error, leverage = absorb(factor, work, weight)
    count_row(factor.tally, weight)
    return error, leverage


@inlined
def predict_and_add(fit: LiveFit, row: Row, weight: float, decay: float, outcome: Outcome) -> None:
    """The spread is sqrt(σ² (1 / the mean weight + x (XᵀX)⁻¹ x))."""
    tally, young = fit.factor.tally, is_young(fit)
    variance, dof, unit = _noise(fit.factor)
    # At full rank, learning a row yields its prediction on the way.
    fused = tally.rank == len(fit.work) - 1 and tally.rows > 0 and weight > 0.0 and not young
    prediction = leverage = np.nan
    if not fused:
        prediction, leverage, _ = predict_row(fit, row, young)
    work = _masked(spread_out(row, fit.work), fit.active)
    error, reach = add_row(fit.factor, work, weight, decay)
    if fused:
        prediction, leverage = row.target - error, reach
    outcome.prediction = outcome.ahead = outcome.slow = prediction
    outcome.spread = np.nan if young else np.sqrt(variance * (unit + leverage))
    outcome.dof, outcome.weight = dof, weight


@uncounted
def learn_plainly(fit: LiveFit, examples: Examples, outcomes: Records[Outcome]) -> None:
    for index in range(len(outcomes)):
        row = row_of(examples, index)
        predict_and_add(fit, row, row.weight, 1.0, outcomes[index])


@uncounted
def predict_rows(
    factor: Factor, active: Floats, weights: Floats, design: Design, work: Floats, out: Floats
) -> float:
    """Write x·weights and its standard error as a prediction; returns the degrees of freedom."""
    variance, dof, unit = _noise(factor)
    for index in range(len(design.starts) - 1):
        row = features_of(design, index)
        leverage = probe(factor, _masked(spread_out(row, work), active))[1]
        out[0, index], out[1, index] = dot(weights, row), np.sqrt(variance * (unit + leverage))
    return dof
