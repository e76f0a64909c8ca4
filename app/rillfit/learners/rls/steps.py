"""One row of RLS with all its options: forgetting, a screen before it, and the weights after it."""

from typing import NamedTuple

from rillfit.arrays import Floats, Indices
from rillfit.compiled import inlined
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
from rillfit.learners.rls.live import (
    LiveFit,
    add_row,
    is_young,
    predict_and_add,
    predict_row,
    spread_out,
)
from rillfit.learners.rows import Row, dot
from rillfit.learners.stepwise import Assessment, assess, learn_row, write_weights
from rillfit.linalg import solutions
from rillfit.linalg.factor import Factor, back_substitute, probe, target_variance
from rillfit.scoring.outcome import SLOW_ROWS, Outcome


class RlsStep(NamedTuple):
    """A factor that the learner does not hold has no columns here, not even the target's."""

    live: LiveFit
    kept: Factor
    whole: Factor
    unfaded: Factor
    columns: PerColumn
    seen: Indices  # one number
    decay: float  # at each row
    half_span: float  # or else, in days; 0 for none
    clock: Clock
    nulls: Floats  # room for a null basis
    nulls_of: Indices  # one number: the rank plus the used columns, when that basis was made


@assess.register(RlsStep)
def _assess(rls: RlsStep, row: Row) -> Assessment:
    live = rls.live
    prediction, leverage, novel = predict_row(live, row, is_young(live))
    return Assessment(prediction, leverage, novel, target_variance(live.factor, live.intercept))


@learn_row.register(RlsStep)
def _learn_row(rls: RlsStep, row: Row, weight: float, outcome: Outcome) -> None:
    live, work, forgets = rls.live.factor, rls.live.work, len(rls.unfaded.norms) > 0
    decay, left = tick(rls.clock, row.time, rls.half_span) if rls.half_span else (rls.decay, 1.0)
    slow = _predict_slowly(rls, row) if forgets else 0.0
    predict_and_add(rls.live, row, weight * left, decay, outcome)
    outcome.weight = weight
    if forgets:
        outcome.slow = slow
        if weight * left > 0.0:
            live.tally.count += left - 1.0
            follow_usual(rls.columns, row, work, decay, live.tally.count)
        hold_up(live, rls.columns.usual)
    for factor, own_weight in (rls.kept, weight), (rls.whole, row.weight):
        if len(factor.norms):
            add_row(factor, spread_out(row, work), own_weight * left, decay)
            factor.tally.count += (left - 1.0) * (own_weight * left > 0.0)
            if forgets:
                hold_up(factor, rls.columns.usual)
    if forgets:
        add_row(rls.unfaded, spread_out(row, work), weight, 1.0)
        if rls.half_span:
            renew_by_time(live, rls.columns, decay, rls.clock, work)
        else:
            renew_by_count(live, rls.columns, rls.decay, rls.seen[0], work)
    rls.seen[0] += 1


@inlined
def _predict_slowly(rls: RlsStep, row: Row) -> float:
    """The all-history prediction, and a slow average of how far the live one is from it."""
    prediction = probe(rls.unfaded, spread_out(row, rls.live.work))[0]
    if rls.seen[0] % LEAD_STRIDE == 0 and rls.seen[0] > SLOW_ROWS:
        follow_lead(rls.live.factor, rls.unfaded, rls.columns.lead, rls.live.work)
    return prediction + dot(rls.columns.lead, row)


@write_weights.register(RlsStep)
def _write_weights(rls: RlsStep, out: Floats) -> None:
    """The null space changes only with the rank or the used columns, so its basis is kept."""
    factor, metric = rls.live.factor, rls.live.metric
    if is_young(rls.live):
        solutions.write_cautious(factor, int(rls.live.intercept), out)
        return
    back_substitute(factor, len(out), out)
    nullity = solutions.count_nulls(factor)
    if 0 < nullity <= len(rls.nulls):
        nulls, stamp = rls.nulls[:nullity], nullity + 2 * int(factor.tally.rank)
        if stamp != rls.nulls_of[0]:
            solutions.write_nulls(factor, metric, nulls)
            rls.nulls_of[0] = stamp
        solutions.project_off(out, nulls, metric)
