"""The loop that learns a fleet's rows."""

import numpy as np

from rillfit.compiled import inlined, shared, uncounted
from rillfit.learners.fleet import correction
from rillfit.learners.fleet.correction import OWN_CLUES, Offer
from rillfit.learners.fleet.member import MOST, Member, fade, take_row
from rillfit.learners.fleet.predicting import (
    gather,
    look,
    make_offer,
    row_in_tables,
    shared_drift,
    spread_of,
    standardised,
    time_of,
)
from rillfit.learners.fleet.state import Recent, State
from rillfit.learners.rows import Examples
from rillfit.scoring.outcome import Outcome
from rillfit.state import Records

MOST_SURPRISE = 4.0  # in spreads: a larger error moves μ less, not more
SMOOTHING = 0.3  # of a member's residuals
# In a member's rows. Less follows the size of its errors sooner, and makes its intervals jitter.
SIZE_MEMORY, MOST_SQUARE, MOST_SIZE = 30.0, 9.0, 60.0
DRIFT_RATE, SLOPE_RATE, MOST_DRIFT = 0.15, 0.045, 10.0  # higher rates are quicker, and noisier
FEWEST_TO_SCREEN = 8  # of the fleet's rows
YOUNG_ROWS = 6.0  # a member with so few gets twice the room, as its spread is less sure
WILD_SCALES = 1000.0  # less would pass over the rows of a member that is far larger than the rest
FAR_SPANS = 2.0  # a time so many half-lives ahead of the fleet's is believed on its second row


@uncounted
def learn_rows(
    state: State, examples: Examples, start: int, late: Records[Offer], outcomes: Records[Outcome]
) -> int:
    """Stops after a row that makes pooling due, or before one that is the first to use a column."""
    design, tables, work = examples.design, state.tables, state.work
    for index in range(start, len(outcomes)):
        number, outcome = row_in_tables(state, design, index), outcomes[index]
        recent, time = tables.recent[number], time_of(design, index)
        target = examples.targets[index]
        nameless = number == len(tables.recent) - 1
        outcome.weight = 0.0 if nameless else examples.weights[index]
        if not gather(state, design, index) and outcome.weight > 0.0:
            return index
        _predict(state, number, time, outcome)
        if outcome.weight > 0.0 and _is_outlier(state, number, target, outcome):
            outcome.weight, outcome.rejected = 0.0, True
        if outcome.weight > 0.0:
            if index < len(late) and late[index].variance > 0.0:
                _judge(state, number, late[index], target)
            elif not np.isnan(outcome.ahead):
                _judge(state, number, work.offer, target)
            _remember(state, recent, target, outcome.weight, time)
            _learn(state, number, target, outcome.weight, time)
        if not nameless:
            _keep_outlook(state, number)
            recent.rows += 1
        if state.progress.learned >= state.progress.next_pooling:
            return index + 1
    return len(outcomes)


@inlined
def _predict(state: State, number: int, time: float, outcome: Outcome) -> None:
    """The offer that is left is the one to judge: that of `horizon` rows ago."""
    tables, work, offer = state.tables, state.work, state.work.offer
    look(state, number)
    make_offer(state, work.outlook, work.weights, time)
    outcome.slow = offer.base if state.progress.learned else np.nan
    outcome.prediction = outcome.ahead = outcome.slow + offer.blended
    horizon = tables.past_weights.shape[1]
    if horizon:
        slot = tables.recent[number].rows % horizon
        outlook = tables.past_outlooks[number][slot]
        make_offer(state, outlook, tables.past_weights[number, slot], time)
        outcome.ahead = offer.base + offer.blended if outlook.known else np.nan
    outcome.spread = spread_of(state, number, offer) if state.progress.learned else np.nan
    outcome.dof = np.inf


@inlined
def _keep_outlook(state: State, number: int) -> None:
    tables, work = state.tables, state.work
    horizon = tables.past_weights.shape[1]
    if horizon:
        look(state, number)
        slot = tables.recent[number].rows % horizon
        tables.past_outlooks[number][slot] = work.outlook
        for fit in range(len(work.weights)):
            for i in range(len(work.x)):
                tables.past_weights[number, slot, fit, i] = work.weights[fit, i]


@inlined
def _is_outlier(state: State, number: int, target: float, outcome: Outcome) -> bool:
    """A few in a row are faults, and more are real."""
    rules, recent = state.rules, state.tables.recent[number]
    if not rules.longest_run or state.progress.learned < FEWEST_TO_SCREEN:
        return False
    bound = rules.outlying * (1.0 + YOUNG_ROWS / (recent.learned + 1.0))
    far = abs(target - outcome.prediction) > bound * outcome.spread
    for i in range(1, len(state.work.x)):
        away = abs(state.work.centred[i]) - 2.0 * abs(state.work.posterior.shifts[i])
        far |= away > WILD_SCALES * state.columns.scales[i]
    recent.outliers = recent.outliers + 1.0 if far else recent.outliers * rules.run_kept
    return far and recent.outliers < min(rules.longest_run, 2 + recent.learned) + 0.5


@shared
def _judge(state: State, number: int, offer: Offer, target: float) -> None:
    """Learn how to correct, and how far to trust the model's spread, from what was served."""
    stack, recent = state.stack, state.tables.recent[number]
    unit, residual = spread_of(state, number, offer), target - offer.base
    if not (0.0 < unit < MOST and abs(residual) + abs(offer.blended) < MOST * unit):
        return
    if len(stack.coefficients):
        correction.charge(stack.usual, recent.regrets, offer, residual, unit)
        correction.regress(stack, offer, residual, unit, state.work.system)
    if recent.learned:
        correction.follow_pace(stack.usual, offer, unit, recent.parts)
        square = min(((residual - offer.blended) / unit) ** 2, MOST_SQUARE)
        step = np.log1p((square - 1.0) / min(recent.learned + 5.0, SIZE_MEMORY))
        recent.size = min(max(recent.size + step, -MOST_SIZE), MOST_SIZE)


@inlined
def _remember(state: State, recent: Recent, target: float, weight: float, time: float) -> None:
    """The residual is that of the fit once it has learned the row."""
    sight, x = state.work.sights[0], state.work.x
    error, left = target - sight.prediction, sight.noise / (sight.noise + weight * sight.doubt)
    if not abs(error * left) < MOST:
        return
    recent.previous, recent.residual = recent.residual, error * left
    recent.smoothed += (recent.residual - recent.smoothed) * (SMOOTHING if recent.learned else 1.0)
    recent.target, recent.time = target, time if abs(time) < MOST else recent.time
    if len(state.stack.coefficients) > OWN_CLUES:
        noise, length = np.sqrt(sight.noise), 0.0
        bound = MOST_DRIFT / np.sqrt(weight)
        step = left * min(max(error / noise - shared_drift(state), -bound), bound)
        for i in range(len(x)):
            length += standardised(state, i) ** 2
        slope_rate = SLOPE_RATE / max(2.0 * SLOPE_RATE * length, 1.0)
        for i in range(len(x)):
            state.drift[i] += (slope_rate if i else DRIFT_RATE) * step * standardised(state, i)
        recent.drift = shared_drift(state) * noise


@inlined
def _learn(state: State, number: int, target: float, weight: float, time: float) -> None:
    work, progress, recent = state.work, state.progress, state.tables.recent[number]
    progress.weight = progress.weight if progress.learned else weight
    aged, lateness = _ages(state, recent, time) if state.rules.half_span else (1.0, 1.0)
    for fit in range(len(work.sights)):
        standing, sight = state.tables.standings[number][fit], work.sights[fit]
        member = Member(fit, state.tables.moments[number, fit], standing)
        decay, wander = state.rules.forgetting[fit, 0], state.rules.forgetting[fit, 1]
        _follow_mean(state, fit, target - sight.prediction, weight * lateness)
        fade(member, len(work.x), decay * aged, wander / progress.weight)
        take_row(member.moments, work.x, target, weight * lateness, work.vectors[0])
        standing.count += lateness
        standing.noise, standing.reach = sight.next_noise, sight.next_reach
    recent.learned += 1
    progress.learned += 1
    for i in range(1, len(work.x)):
        if work.x[i] != state.columns.firsts[i]:
            state.columns.changes[i] += 1.0
            if state.columns.changes[i] == 1.0:
                progress.next_pooling = progress.learned


@inlined
def _follow_mean(state: State, fit: int, error: float, weight: float) -> None:
    """Kalman's update, which keeps μ at its generalised least squares between poolings."""
    sight, gain = state.work.sights[fit], state.work.gains[fit]
    variance = max(sight.noise / weight + sight.doubt, (error / MOST_SURPRISE) ** 2)
    if not (0.0 < variance < MOST * MOST and abs(error) < MOST):
        return
    for i in range(len(gain)):
        share = gain[i] / variance
        state.populations.means[fit, i] += share * error
        for j in range(len(gain)):
            state.populations.doubts[fit, i, j] -= share * gain[j]


@inlined
def _ages(state: State, recent: Recent, time: float) -> tuple[float, float]:
    """What time leaves of the member's past, and of this row if it comes out of order."""
    progress, span = state.progress, state.rules.half_span
    if not abs(time) < MOST:
        return 1.0, 1.0
    reached = min(time, progress.last_time) if progress.learned else time
    progress.clock = max(progress.clock, reached) if progress.learned > 1 else reached
    progress.last_time, horizon = time, progress.clock + FAR_SPANS * span
    time = time if time <= horizon else progress.clock
    clock = recent.clock if recent.learned and recent.clock <= horizon else time
    recent.clock, halvings = max(clock, time), min(abs(time - clock) / span, 200.0)
    return (0.5**halvings, 1.0) if time > clock else (1.0, 0.5**halvings)
