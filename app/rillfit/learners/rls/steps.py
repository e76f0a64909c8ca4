"""One row of recursive least squares, in the QR form (Gentleman 1973; Miller 1992, AS 274)."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Design, Floats, Indices
from rillfit.compiled import inlined, kernel
from rillfit.learners.rls.forgetting import (
    LEAD_STRIDE,
    Clock,
    PerColumn,
    follow_lead,
    follow_usual,
    hold_up,
    renew_by_count,
    renew_by_time,
    tick,
)
from rillfit.learners.rows import Row, dot, features_of
from rillfit.learners.stepwise import Assessment, assess, learn_row, write_weights
from rillfit.linalg import solutions
from rillfit.linalg.factor import (
    Factor,
    absorb,
    back_substitute,
    count_row,
    fade,
    probe,
    target_variance,
)
from rillfit.scoring.outcome import SLOW_ROWS, Outcome

# Past this many dependent columns, the shortest solution costs too much for every sample.
CHEAP_NULLITY = 64


class RlsStep(NamedTuple):
    """A factor that the learner does not hold has no columns here, not even the target's."""

    live: Factor
    kept: Factor
    whole: Factor
    unfaded: Factor
    columns: PerColumn
    seen: Indices  # one number
    decay: float  # at each row
    half_span: float  # or else, in days; 0 for none
    clock: Clock
    intercept: bool
    guarded: bool  # while the model is young, its weights are cautious ones
    work: Floats  # room for a row of [x y]
    nulls: Floats  # room for a null basis
    nulls_of: Indices  # one number: the rank plus the used columns, when that basis was made


@inlined
def spread_out(row: Row, work: Floats) -> Floats:
    work[:] = 0.0
    for entry in range(len(row.values)):
        work[row.columns[entry]] = row.values[entry]
    work[-1] = row.target
    return work


@inlined
def masked(work: Floats, active: Floats) -> Floats:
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
def _is_young(rls: RlsStep) -> bool:
    spare, width = rls.live.tally.rows - rls.live.tally.rank, len(rls.work) - 1
    return (
        rls.guarded and spare < solutions.ample_spare_rows(width) and solutions.is_young(rls.live)
    )


@inlined
def _predict(rls: RlsStep, row: Row, young: bool) -> tuple[float, float, bool]:
    """As `probe`. A row that the samples leave open gets the weights that /predict would use."""
    live, weights = rls.live, rls.work[:-1]
    if live.tally.rows == 0:
        return np.nan, np.nan, False
    work = masked(spread_out(row, rls.work), rls.columns.active)
    prediction, leverage, novel = probe(live, work)
    if not (young or novel):
        return prediction, leverage, novel
    if young or solutions.count_nulls(live) > CHEAP_NULLITY:
        solutions.write_cautious(live, int(rls.intercept), weights)
    else:
        solutions.write_shortest(live, rls.columns.metric, weights)
    return dot(weights, row), leverage, novel


@inlined
def _predict_slowly(rls: RlsStep, row: Row) -> float:
    """The all-history prediction, and a slow average of how far the live one is from it."""
    prediction = probe(rls.unfaded, spread_out(row, rls.work))[0]
    if rls.seen[0] % LEAD_STRIDE == 0 and rls.seen[0] > SLOW_ROWS:
        follow_lead(rls.live, rls.unfaded, rls.columns.lead, rls.work)
    return prediction + dot(rls.columns.lead, row)


@inlined
def _take(
    rls: RlsStep, factor: Factor, row: Row, weight: float, fading: tuple[float, float], live: bool
) -> tuple[float, float]:
    """Fade a factor and add the row, as `tick` says; returns what `absorb` does."""
    error = leverage = np.nan
    (decay, left), forgets = fading, len(rls.unfaded.norms) > 0
    if decay < 1.0:
        fade(factor, decay)
    if weight * left > 0.0:
        work = spread_out(row, rls.work)
        error, leverage = absorb(
            factor, masked(work, rls.columns.active) if live else work, weight * left
        )
        count_row(factor.tally, weight * left)
        factor.tally.count += left - 1.0
        if live and forgets:
            follow_usual(rls.columns, row, work, decay, factor.tally.count)
    if forgets:
        hold_up(factor, rls.columns.usual)
    return error, leverage


@assess.register(RlsStep)
def _assess(rls: RlsStep, row: Row) -> Assessment:
    prediction, leverage, novel = _predict(rls, row, _is_young(rls))
    return Assessment(prediction, leverage, novel, target_variance(rls.live, rls.intercept))


@learn_row.register(RlsStep)
def _learn_row(rls: RlsStep, row: Row, weight: float, outcome: Outcome) -> None:
    """The spread is sqrt(σ² (1 / the mean weight + x (XᵀX)⁻¹ x))."""
    live, young = rls.live, _is_young(rls)
    variance, dof, unit = _noise(live)
    forgets = len(rls.unfaded.norms) > 0
    fading = tick(rls.clock, row.time, rls.half_span) if rls.half_span else (rls.decay, 1.0)
    # At full rank, learning a row yields its prediction on the way.
    fused = live.tally.rank == len(rls.work) - 1 and live.tally.rows and not young
    fused = fused and weight * fading[1] > 0.0
    prediction = leverage = slow = np.nan
    if not fused:
        prediction, leverage, _ = _predict(rls, row, young)
    if forgets:
        slow = _predict_slowly(rls, row)
    error, reach = _take(rls, live, row, weight, fading, True)
    if fused:
        prediction, leverage = row.target - error, reach
    if len(rls.kept.norms):
        _take(rls, rls.kept, row, weight, fading, False)
    if len(rls.whole.norms):
        _take(rls, rls.whole, row, row.weight, fading, False)
    if forgets:
        if weight > 0.0:
            absorb(rls.unfaded, spread_out(row, rls.work), weight)
            count_row(rls.unfaded.tally, weight)
        if rls.half_span:
            renew_by_time(live, rls.columns, fading[0], rls.clock, rls.work)
        else:
            renew_by_count(live, rls.columns, rls.decay, rls.seen[0], rls.work)
    rls.seen[0] += 1
    outcome.prediction = outcome.ahead = prediction
    outcome.spread = np.nan if young else np.sqrt(variance * (unit + leverage))
    outcome.dof, outcome.weight = dof, weight
    outcome.slow = slow if forgets else prediction


@write_weights.register(RlsStep)
def _write_weights(rls: RlsStep, out: Floats) -> None:
    """The null space changes only with the rank or the used columns, so its basis is kept."""
    live, metric = rls.live, rls.columns.metric
    if _is_young(rls):
        solutions.write_cautious(live, int(rls.intercept), out)
        return
    back_substitute(live, len(out), out)
    nullity = solutions.count_nulls(live)
    if 0 < nullity <= len(rls.nulls):
        nulls, stamp = rls.nulls[:nullity], nullity + 2 * int(live.tally.rank)
        if stamp != rls.nulls_of[0]:
            solutions.write_nulls(live, metric, nulls)
            rls.nulls_of[0] = stamp
        solutions.project_off(out, nulls, metric)


@kernel
def predict_rows(
    factor: Factor, active: Floats, weights: Floats, design: Design
) -> tuple[Floats, Floats, float]:
    """x·weights, its standard error as a prediction, and the degrees of freedom of that."""
    count = len(design.starts) - 1
    predictions, spreads, work = np.empty(count), np.empty(count), np.empty(len(weights) + 1)
    variance, dof, unit = _noise(factor)
    for index in range(count):
        row = features_of(design, index)
        predictions[index] = dot(weights, row)
        leverage = probe(factor, masked(spread_out(row, work), active))[1]
        spreads[index] = np.sqrt(variance * (unit + leverage))
    return predictions, spreads, dof
